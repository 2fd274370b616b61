"""By how much the true amount is expected to exceed the map's, at any cell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.cells.disagreement import opinions_at, pooled_opinions, trend_residuals
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.validation.descriptors import Columns, StandIns, View
from spatialrisk.validation.heldout import HeldOut

_RIDGE = 0.3  # of the mean squared error


def _gaps(opinions: Columns, predicted: np.ndarray) -> np.ndarray:
    guesses = [values for name, values in opinions.items() if name not in ("lowest", "highest")]
    return np.column_stack(guesses) - predicted[:, None]


@dataclass(frozen=True, kw_only=True)
class Correction:
    """A regression of the held-out residuals on the stand-ins' disagreement with the map, plus a level.

    The level is the mean of four views of what the regression leaves: none, the matched mean, and the
    residuals of like samples and of near ones. Biased samples make each of them a poor guide alone.
    """

    stand_ins: StandIns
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
        stand_ins = held.pool.cell_view.stand_ins
        all_residuals = held.observed - held.predicted.values
        rows = matched.pooled.index
        residuals = all_residuals[rows]
        X = _gaps(pooled_opinions(held), held.predicted.values[rows])
        slopes = np.zeros(X.shape[1])
        if residuals.any():
            shares = matched.shares / np.sqrt(matched.model.fitted(matched.pooled))  # noisy rows count less
            curvature = (X.T * shares) @ X + _RIDGE * max(shares @ residuals**2, 1e-300) * np.eye(X.shape[1])
            slopes = np.linalg.solve(curvature, (X.T * shares) @ residuals)
        unexplained = residuals - X @ slopes
        return cls(
            stand_ins=stand_ins,
            above_trend=trend_residuals(held.survey, stand_ins),
            tested=held.tested_range(),
            bounds=(X.min(axis=0), X.max(axis=0)),
            slopes=slopes,
            remainder=float(matched.weights[rows] @ unexplained),
            by_sample=held.by_sample(all_residuals),
            unexplained=unexplained,
        )

    def __call__(self, view: View, predicted: np.ndarray) -> np.ndarray:
        opinions = opinions_at(self.stand_ins, view, self.above_trend)
        X = _gaps(opinions, predicted.clip(*self.tested)).clip(*self.bounds)
        local = self.stand_ins.local_means(view, self.by_sample).values()
        return X @ self.slopes + (self.remainder + sum(local)) / (len(local) + 2)
