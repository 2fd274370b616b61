"""Importance weights as the ratio of two kernel density estimates."""

from __future__ import annotations

from typing import Any

import numpy as np

from spatialrisk.numerics.kernels.gaussian import Points
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.parallel import spans, thread_map
from spatialrisk.weights.base import Weighter

_KERNELS = 20_000


def _log_density(at: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """A Gaussian KDE with Scott's rule, up to a constant. `sample` has about unit scale."""
    n, dimensions = sample.shape
    covariance = np.atleast_2d(np.cov(sample.T, ddof=int(n > 1))) * n ** (-2 / (dimensions + 4))
    values, vectors = np.linalg.eigh(covariance)
    values = np.maximum(values, 1e-8)  # a domain can be flat along an axis that the other uses
    whiten = vectors / np.sqrt(values)
    centre = sample.mean(axis=0)
    rows = Points.scaled((at - centre) @ whiten, 0, 1).left
    columns = Points.scaled((sample - centre) @ whiten, 0, 1).right

    def block(span: slice) -> np.ndarray:
        exponents = rows[span] @ columns
        top = exponents.max(axis=1)
        exponents -= top[:, None]
        return top + np.log2(np.exp2(exponents.clip(-900, 0, out=exponents), out=exponents).mean(axis=1))

    return (
        np.log(2) * np.concatenate(thread_map(block, spans(len(at), 1 + 131_072 // n)))
        - np.log(values).sum() / 2
    )


class KDERatio(Weighter):
    """IW: the target's density over the source's, each a Gaussian KDE with Scott's rule.

    Args:
        pca: Weigh on this many principal components of both domains, or this share of the variance.
        normalize: Scale the weights to a mean of 1.
        random_state: The seed.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(200, 1))
        >>> weights = KDERatio().fit(X, X_target=X + 1).weights_
        >>> bool(np.average(X[:, 0], weights=weights) > 0.5)
        True
    """

    def _ratio(self, X: np.ndarray, y: Any, X_target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # The ratio does not change under a linear map, so drop the axes along which nothing varies.
        source = subsample(X, _KERNELS, rng)
        target = subsample(X_target, _KERNELS, rng)
        both = np.vstack([source, target])
        centre = both.mean(axis=0)
        scale = np.where(np.ptp(both, axis=0) > 0, both.std(axis=0), np.inf)
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(((both - centre) / scale).T)))
        if not values[-1]:
            return np.ones(len(X))
        kept = values > 1e-10 * values[-1]
        basis = vectors[:, kept] / np.sqrt(values[kept]) / scale[:, None]
        at, source, target = ((rows - centre) @ basis for rows in (X, source, target))
        log_ratio = _log_density(at, target) - _log_density(at, source)
        return np.exp(log_ratio - log_ratio.max()) if self.normalize else np.exp(log_ratio.clip(-700, 700))
