"""How alike the errors of two places are, by the distance between them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import pdist
from scipy.special import ndtri

from spatialrisk.numerics.matrices import subsample
from spatialrisk.totals.hurdle import Hurdle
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
    hurdle: Hurdle | None = None


def normal_scores(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The standard normal values of the same weighted rank. Ties share one."""
    ranks = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(ranks, shares) / shares.sum()
    return ndtri((np.cumsum(mass) - mass / 2).clip(1e-6, 1 - 1e-6))[ranks]


def correlations(distances: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Those of a field of each range, along a new first axis."""
    return np.exp(-(np.multiply.outer(1 / np.asarray(ranges), distances) ** 2).clip(max=50))


def _even_sills(count: int) -> np.ndarray:
    return np.full(count, 1 / (count + 1))


def even_correlogram(xy: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The ranges for a target whose cells are at `xy`, and their sills before any error is seen."""
    if xy is None:
        return np.empty(0), np.empty(0)
    return _RANGES * (np.sqrt(xy.var(axis=0).sum()) or 1), _even_sills(len(_RANGES))


def fit_sills(
    xy: np.ndarray,
    scores: np.ndarray,
    shares: np.ndarray,
    *,
    units: np.ndarray,
    groups: Iterable[np.ndarray],
    ranges: np.ndarray,
) -> np.ndarray:
    """Those of a sum of Gaussian models, by least squares. What they leave of 1 is the nugget.

    Rows are paired within `groups`, and never within a unit.
    """
    shares = shares / shares.mean()
    spread = np.sqrt(np.average((scores**2).sum(axis=1), weights=shares)) or 1
    scores = (scores / spread).clip(-_FARTHEST, _FARTHEST)
    rng = np.random.default_rng(0)
    curvature = _PRIOR_PAIRS * np.eye(len(ranges))
    moments = _PRIOR_PAIRS * _even_sills(len(ranges))
    for group in groups:
        at = subsample(group, _FOLD_ROWS, rng)
        first, second = np.triu_indices(len(at), 1)
        weights = np.sqrt(shares[at][first] * shares[at][second]) * (units[at][first] != units[at][second])
        basis = correlations(pdist(xy[at]), ranges)
        curvature += (basis * weights) @ basis.T
        moments += (basis * weights) @ (scores[at] @ scores[at].T)[first, second]
    root = np.linalg.cholesky(curvature)
    sills = nnls(root.T, np.linalg.solve(root, moments))[0]
    return sills / max(sills.sum(), 1)


def fit_correlogram(held: HeldOut, residuals: Residuals) -> tuple[np.ndarray, np.ndarray]:
    """The ranges and sills of the held-out errors.

    Only rows of one fold are paired: neither then helped to predict the other, as with two cells.
    """
    survey = held.survey
    if survey.samples.xy is None or survey.cells.xy is None:
        return even_correlogram(None)
    ranges = even_correlogram(survey.cells.xy)[0]
    samples = held.samples[residuals.rows]
    return ranges, fit_sills(
        survey.samples.xy[samples],
        residuals.scores,
        residuals.shares,
        units=survey.units[samples],
        groups=held.table.iloc[residuals.rows].groupby(["scale", "fold"]).indices.values(),
        ranges=ranges,
    )
