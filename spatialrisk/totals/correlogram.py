"""How alike the errors of two places are, by the distance between them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import pdist, squareform

from spatialrisk.numerics.matrices import subsample
from spatialrisk.validation.heldout import HeldOut

_RANGES = np.array([0.02, 0.06, 0.2, 0.6, 2])  # of the target's radius
_FOLD_ROWS = 120
_CELLS = 300
_FARTHEST = 3  # standard deviations: one huge error would otherwise set the whole curve


@dataclass(frozen=True)
class Correlogram:
    """A sum of exponentials. What their sills leave of 1 is the nugget."""

    ranges: np.ndarray
    sills: np.ndarray

    @classmethod
    def fit(cls, held: HeldOut, rows: np.ndarray, residuals: np.ndarray, shares: np.ndarray) -> Correlogram:
        """Fit it from the standardised `residuals` of held-out `rows`, which have a column for each class.

        Only rows of one fold are paired: neither then helped to predict the other, as with two cells.
        """
        survey = held.survey
        if survey.samples.xy is None or survey.cells.xy is None:
            return cls(ranges=np.empty(0), sills=np.empty(0))
        ranges = _RANGES * (np.sqrt(survey.cells.xy.var(axis=0).sum()) or 1)
        spread = np.sqrt(np.average((residuals**2).sum(axis=1), weights=shares)) or 1
        scores = (residuals / spread).clip(-_FARTHEST, _FARTHEST)
        samples = held.samples[rows]
        rng = np.random.default_rng(survey.seed)
        curvature = np.zeros((len(ranges), len(ranges)))
        moments = np.zeros(len(ranges))
        for fold in held.table.iloc[rows].groupby(["scale", "fold"]).indices.values():
            at = subsample(fold, _FOLD_ROWS, rng)
            first, second = np.triu_indices(len(at), 1)
            units = survey.units[samples[at]]
            weights = np.sqrt(shares[at][first] * shares[at][second]) * (units[first] != units[second])
            basis = np.exp(-pdist(survey.samples.xy[samples[at]]) / ranges[:, None])
            curvature += (basis * weights) @ basis.T
            moments += (basis * weights) @ (scores[at] @ scores[at].T)[first, second]
        root = np.linalg.cholesky(curvature + (1e-6 * np.trace(curvature) or 1) * np.eye(len(ranges)))
        sills = nnls(root.T, np.linalg.solve(root, moments))[0]
        return cls(ranges=ranges, sills=sills / max(sills.sum(), 1))

    def mean_covariance(self, xy: np.ndarray | None, deviations: np.ndarray) -> np.ndarray:
        """The mean of σ(s)·σ(u)·ρ(|s − u|) over pairs of distinct cells, for each column of σ.

        It is the variance that does not average out (Wadoux and Heuvelink 2023).
        """
        if xy is None or len(xy) < 2:
            return np.zeros(deviations.shape[1])
        at = subsample(np.arange(len(xy)), _CELLS, np.random.default_rng(0))
        correlations = squareform(self.sills @ np.exp(-pdist(xy[at]) / self.ranges[:, None]))
        return (deviations[at] * (correlations @ deviations[at])).sum(axis=0) / (len(at) * (len(at) - 1))
