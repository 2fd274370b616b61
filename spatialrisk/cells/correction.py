"""The true amount to expect at any cell: the map's, corrected by what the held-out errors show."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.cells.disagreement import pooled_regressors
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.validation.descriptors import Columns, Surrogates, View
from spatialrisk.validation.heldout import HeldOut

_RIDGE = 0.3  # of the mean squared error


def _gaps(regressors: Columns, predicted: np.ndarray) -> np.ndarray:
    predictions = [values for name, values in regressors.items() if name not in ("lowest", "highest")]
    return np.column_stack(predictions) - predicted[:, None]


def credible_range(held: HeldOut) -> tuple[float, float]:
    """One cell beyond this could outweigh all the others in a mean, and so counts as no farther."""
    low, high = held.tested_range()
    return 2 * low - high, 2 * high - low


@dataclass(frozen=True, kw_only=True)
class Correction:
    """The map's bias, a regression on the surrogates' disagreement with the map, and a local level.

    That level is the mean of four views of what the regression leaves: none, the matched mean, and the
    residuals of like samples and of near ones. Biased samples make each of them a poor guide alone.
    """

    credible: tuple[float, float]
    tested: tuple[float, float]  # no prediction beyond this range was tested
    bounds: tuple[np.ndarray, np.ndarray]  # nor any disagreement beyond these
    bias: float  # the matched mean of the residuals
    slopes: np.ndarray
    remainder: float
    by_sample: np.ndarray  # what is left of the residuals in the random folds

    @classmethod
    def fit(cls, held: HeldOut, matched: MatchedEstimate) -> Correction:
        rows = matched.pooled.index
        residuals = held.observed - held.predicted.values
        bias = float(matched.weights @ residuals)
        residuals = residuals - bias
        X = _gaps(pooled_regressors(held), held.predicted.values[rows] + bias)
        slopes = np.zeros(X.shape[1])
        if residuals[rows].any():
            shares = matched.shares / np.sqrt(matched.model.fitted(matched.pooled))  # noisy rows count less
            ridge = _RIDGE * max(shares @ residuals[rows] ** 2, 1e-300)
            curvature = (X.T * shares) @ X + ridge * np.eye(X.shape[1])
            slopes = np.linalg.lstsq(curvature, (X.T * shares) @ residuals[rows])[0]
        residuals[rows] -= X @ slopes
        return cls(
            credible=credible_range(held),
            tested=held.tested_range(),
            bounds=(X.min(axis=0), X.max(axis=0)),
            bias=bias,
            slopes=slopes,
            remainder=float(matched.weights @ residuals),
            by_sample=held.by_sample(residuals),
        )

    def __call__(
        self, surrogates: Surrogates, view: View, regressors: Columns, predicted: np.ndarray
    ) -> np.ndarray:
        X = _gaps(regressors, predicted.clip(*self.tested) + self.bias).clip(*self.bounds)
        # Not a matrix product, whose rounding would depend on the rows that come together.
        explained = sum(slope * gap for slope, gap in zip(self.slopes, X.T, strict=True))
        local = surrogates.local_means(view, self.by_sample).values()
        level = (self.remainder + sum(local)) / (len(local) + 2)
        return predicted.clip(*self.credible) + self.bias + explained + level
