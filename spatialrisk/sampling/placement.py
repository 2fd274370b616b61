"""Where new samples would most reduce the uncertainty of the target's mean loss.

The loss is taken as a Gaussian process, smooth on the ground and in the features, whose spread
follows the expected loss. Each pick is the cell whose label would cut the variance of the mean the
most, given the samples and the earlier picks (greedy Bayesian quadrature).
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from spatialrisk.numerics.kernels.gaussian import median_distance
from spatialrisk.numerics.kernels.projected import kernel
from spatialrisk.numerics.matrices import subsample

_KNOWN = 1500
_CELLS = 3000
_NOISE = 2.0  # a single loss varies about its mean more than the mean does from place to place

Places = list[np.ndarray]  # the same rows in each space: the ground, and the features


def _rows(places: Places, rows: np.ndarray | list[int]) -> Places:
    return [space[rows] for space in places]


def choose_cells(
    samples: Places,
    cells: Places,
    expected: np.ndarray,
    allowed: np.ndarray,
    n: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """`n` of the `allowed` cells, best first, and the share of the variance gone after each."""
    known = _rows(samples, subsample(np.arange(len(samples[0])), _KNOWN, rng))
    node_rows = subsample(np.arange(len(expected)), _CELLS, rng)
    candidate_rows = subsample(np.flatnonzero(allowed), max(_CELLS, 2 * n), rng)
    nodes = _rows(cells, node_rows)  # of the quadrature
    candidates = _rows(cells, candidate_rows)
    widths = [median_distance(space, rng) / 4 or 1.0 for space in cells]

    def prior(left: Places, right: Places) -> np.ndarray:
        kernels = [kernel(a, b, width) for a, b, width in zip(left, right, widths, strict=True)]
        return np.prod(kernels, axis=0) ** (1 / len(widths))

    scale = expected[node_rows] - min(expected.min(), 0)
    shares = scale / scale.sum() if scale.sum() else np.full(len(scale), 1 / len(scale))

    # Condition on the samples. A subsample of them stands for all, by being less noisy.
    noise = _NOISE * len(known[0]) / len(samples[0])
    lower = cholesky(prior(known, known) + noise * np.eye(len(known[0])), lower=True)
    factor = solve_triangular(lower, prior(known, candidates), lower=True)
    mean_factor = solve_triangular(lower, prior(known, nodes) @ shares, lower=True)
    mean_variance = max(float(shares @ prior(nodes, nodes) @ shares - mean_factor @ mean_factor), 1e-12)
    covariance = prior(candidates, nodes) @ shares - mean_factor @ factor  # of each candidate with the mean
    variance = 1 - (factor**2).sum(axis=0)

    picks: list[int] = []
    gains = []
    for _ in range(n):
        gain = covariance**2 / (variance + _NOISE)
        gain[picks] = -1
        pick = int(gain.argmax())
        picks.append(pick)
        gains.append(gain[pick])
        # Condition on the pick: one more row of the Cholesky factor.
        deviation = np.sqrt(variance[pick] + _NOISE)
        row = (prior(_rows(candidates, [pick]), candidates)[0] - factor[:, pick] @ factor) / deviation
        covariance = covariance - row * covariance[pick] / deviation
        variance = variance - row**2
        factor = np.vstack([factor, row])
    return candidate_rows[picks], np.minimum(np.cumsum(gains) / mean_variance, 1)
