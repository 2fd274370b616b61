"""How alike the errors of two places are, by the distance between them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import pdist
from scipy.special import ndtri

from spatialrisk.numerics.matrices import subsample
from spatialrisk.validation.heldout import HeldOut

_RANGES = 3.0 ** np.arange(1, -6, -1)  # of the target's radius
_FOLD_ROWS = 200
_FARTHEST = 3  # standard deviations: one huge error would otherwise set the whole curve
_PRIOR_PAIRS = 50  # a range with fewer pairs than this keeps an even share: no pair shows that it has none


class Residuals(NamedTuple):
    """The standardised errors of some held-out rows."""

    rows: np.ndarray
    shares: np.ndarray  # of the target, that each stands for
    scores: np.ndarray  # a column for the amount, or one for each class
    shape: np.ndarray  # their quantiles, as `marginals.error_shape` gives them
    bias: float = 0.0  # of an amount: the matched mean of its residuals, which is well known


def normal_scores(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The standard normal values of the same weighted rank. Ties share one."""
    ranks = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(ranks, shares) / shares.sum()
    return ndtri((np.cumsum(mass) - mass / 2).clip(1e-6, 1 - 1e-6))[ranks]


def correlations(distances: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Those of a field of each range, along a new first axis."""
    return np.exp(-(np.multiply.outer(1 / np.asarray(ranges), distances) ** 2).clip(max=50))


def even_correlogram(xy: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The ranges for a target whose cells are at `xy`, and their sills before any error is seen."""
    if xy is None:
        return np.empty(0), np.empty(0)
    return _RANGES * (np.sqrt(xy.var(axis=0).sum()) or 1), np.full(len(_RANGES), 1 / (len(_RANGES) + 1))


def fit_correlogram(held: HeldOut, residuals: Residuals) -> tuple[np.ndarray, np.ndarray]:
    """The ranges and sills of a sum of Gaussian models. What the sills leave of 1 is the nugget.

    Only rows of one fold are paired: neither then helped to predict the other, as with two cells.
    """
    survey = held.survey
    if survey.samples.xy is None or survey.cells.xy is None:
        return even_correlogram(None)
    rows, shares, scores = residuals[:3]
    shares = shares / shares.mean()
    ranges, prior = even_correlogram(survey.cells.xy)
    spread = np.sqrt(np.average((scores**2).sum(axis=1), weights=shares)) or 1
    scores = (scores / spread).clip(-_FARTHEST, _FARTHEST)
    samples = held.samples[rows]
    rng = np.random.default_rng(survey.seed)
    curvature = _PRIOR_PAIRS * np.eye(len(ranges))
    moments = _PRIOR_PAIRS * prior
    for fold in held.table.iloc[rows].groupby(["scale", "fold"]).indices.values():
        at = subsample(fold, _FOLD_ROWS, rng)
        first, second = np.triu_indices(len(at), 1)
        weights = np.sqrt(shares[at][first] * shares[at][second])
        units = survey.units[samples[at]]
        weights *= units[first] != units[second]
        basis = correlations(pdist(survey.samples.xy[samples[at]]), ranges)
        curvature += (basis * weights) @ basis.T
        moments += (basis * weights) @ (scores[at] @ scores[at].T)[first, second]
    root = np.linalg.cholesky(curvature)
    sills = nnls(root.T, np.linalg.solve(root, moments))[0]
    return ranges, sills / max(sills.sum(), 1)
