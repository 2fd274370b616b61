"""Where new samples would most reduce the uncertainty of the target's mean loss.

The loss is taken as a Gaussian process, smooth on the ground and in the features, whose spread
follows the expected loss. Each pick is the cell whose label would cut the variance of the mean the
most, given the samples and the earlier picks (greedy Bayesian quadrature).
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from spatialrisk.numerics.kernels import median_distance
from spatialrisk.numerics.projected import kernel
from spatialrisk.weights.inputs import subsample

_KNOWN, _CELLS = 1500, 3000
_NOISE = 2.0  # a single loss varies about its mean more than the mean does from place to place


def choose_cells(
    samples: list[np.ndarray],
    cells: list[np.ndarray],
    expected: np.ndarray,
    allowed: np.ndarray,
    n: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """`n` of the `allowed` cells, best first, and the share of the variance gone after each.

    `samples` and `cells` hold the same spaces: the ground and the features.
    """
    known, spread = (
        subsample(np.arange(len(samples[0])), _KNOWN, rng),
        subsample(np.arange(len(expected)), _CELLS, rng),
    )
    candidates = subsample(np.flatnonzero(allowed), max(_CELLS, 2 * n), rng)
    widths = [median_distance(space, rng) / 4 or 1.0 for space in cells]

    def between(
        left: list[np.ndarray], rows: np.ndarray, right: list[np.ndarray], columns: np.ndarray
    ) -> np.ndarray:
        return np.prod(
            [kernel(a[rows], b[columns], width) for a, b, width in zip(left, right, widths, strict=True)],
            axis=0,
        ) ** (1 / len(widths))

    scale = expected[spread] - min(expected.min(), 0)
    shares = scale / scale.sum() if scale.sum() else np.full(len(spread), 1 / len(spread))
    noise = _NOISE * len(known) / len(samples[0])
    lower = cholesky(between(samples, known, samples, known) + noise * np.eye(len(known)), lower=True)
    factor = solve_triangular(lower, between(samples, known, cells, candidates), lower=True)
    told = solve_triangular(lower, between(samples, known, cells, spread) @ shares, lower=True)
    covariance = between(cells, candidates, cells, spread) @ shares - told @ factor  # with the mean
    total = max(float(shares @ between(cells, spread, cells, spread) @ shares - told @ told), 1e-12)
    variance, picks, gains = 1 - (factor**2).sum(axis=0), list[int](), []
    for _ in range(n):
        gain = covariance**2 / (variance + _NOISE)
        gain[picks] = -1
        pick = int(gain.argmax())
        spread_of_label = np.sqrt(variance[pick] + _NOISE)
        row = (
            between(cells, candidates[[pick]], cells, candidates)[0] - factor[:, pick] @ factor
        ) / spread_of_label
        covariance, variance = covariance - row * covariance[pick] / spread_of_label, variance - row**2
        factor = np.vstack([factor, row])
        picks.append(pick)
        gains.append(gain[pick])
    return candidates[picks], np.minimum(np.cumsum(gains) / total, 1)
