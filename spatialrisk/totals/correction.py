"""By how much the true amount is expected to exceed the map's, at any cell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.cells.disagreement import pooled_regressors, regressors_at, trend_residuals
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.validation.descriptors import Columns, Surrogates, View
from spatialrisk.validation.heldout import HeldOut

_RIDGE = 0.3  # of the mean squared error


def _gaps(regressors: Columns, predicted: np.ndarray) -> np.ndarray:
    predictions = [values for name, values in regressors.items() if name not in ("lowest", "highest")]
    return np.column_stack(predictions) - predicted[:, None]


@dataclass(frozen=True, kw_only=True)
class Correction:
    """A regression of the held-out residuals on the surrogates' disagreement with the map, plus a level.

    The level is the mean of four views of what the regression leaves: none, the matched mean, and the
    residuals of like samples and of near ones. Biased samples make each of them a poor guide alone.
    """

    surrogates: Surrogates
    above_trend: np.ndarray | None
    tested: tuple[float, float]  # no prediction beyond this range was tested
    bounds: tuple[np.ndarray, np.ndarray]  # nor any disagreement beyond these
    slopes: np.ndarray
    remainder: float
    by_sample: np.ndarray  # the residuals in the random folds
    unexplained: np.ndarray  # at the pool's rows

    @classmethod
    def fit(cls, held: HeldOut, matched: MatchedEstimate) -> Correction:
        assert held.pool is not None
        surrogates = held.pool.cell_view.surrogates
        all_residuals = held.observed - held.predicted.values
        rows = matched.pooled.index
        residuals = all_residuals[rows]
        X = _gaps(pooled_regressors(held), held.predicted.values[rows])
        slopes = np.zeros(X.shape[1])
        if residuals.any():
            shares = matched.shares / np.sqrt(matched.model.fitted(matched.pooled))  # noisy rows count less
            curvature = (X.T * shares) @ X + _RIDGE * max(shares @ residuals**2, 1e-300) * np.eye(X.shape[1])
            slopes = np.linalg.solve(curvature, (X.T * shares) @ residuals)
        unexplained = residuals - X @ slopes
        return cls(
            surrogates=surrogates,
            above_trend=trend_residuals(held.survey, surrogates),
            tested=held.tested_range(),
            bounds=(X.min(axis=0), X.max(axis=0)),
            slopes=slopes,
            remainder=float(matched.weights[rows] @ unexplained),
            by_sample=held.by_sample(all_residuals),
            unexplained=unexplained,
        )

    def __call__(self, view: View, predicted: np.ndarray) -> np.ndarray:
        regressors = regressors_at(self.surrogates, view, self.above_trend)
        X = _gaps(regressors, predicted.clip(*self.tested)).clip(*self.bounds)
        local = self.surrogates.local_means(view, self.by_sample).values()
        return X @ self.slopes + (self.remainder + sum(local)) / (len(local) + 2)
