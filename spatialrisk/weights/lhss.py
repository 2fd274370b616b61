"""Least-squares hetero-distributional subspace search (Sugiyama et al. 2011)."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.numerics.grassmann import minimise
from spatialrisk.numerics.kernels.projected import pull_back
from spatialrisk.numerics.parallel import serial_blas
from spatialrisk.weights.base import Weighter
from spatialrisk.weights.basis import Domains
from spatialrisk.weights.rulsif import Tuned
from spatialrisk.weights.sufficient import dimensions_up_to


def fit_error(domains: Domains, tuned: Tuned, W: np.ndarray) -> tuple[float, np.ndarray]:
    """Minus the Pearson divergence that uLSIF finds in the projection, less ½, and its gradient."""
    seen = domains.projected(W)
    source = seen.bumps(seen.source, tuned.bandwidth)
    target = seen.bumps(seen.target, tuned.bandwidth)
    heights = tuned.heights(source, target, 0)
    at_source = pull_back(
        domains.source,
        domains.centres,
        W,
        tuned.bandwidth,
        np.outer(source @ heights / len(source), heights) * source,
    )
    at_target = pull_back(domains.target, domains.centres, W, tuned.bandwidth, heights / len(target) * target)
    return -float(target.mean(axis=0) @ heights) / 2, at_source - at_target


def _subspace(domains: Domains, dimension: int) -> tuple[np.ndarray, bool]:
    """Start where the means and covariances differ most, and climb the divergence."""
    shift = domains.target.mean(axis=0) - domains.source.mean(axis=0)
    spread = np.atleast_2d(np.cov(domains.target.T) - np.cov(domains.source.T))
    start = np.linalg.eigh(np.outer(shift, shift) + spread @ spread / 2)[1][:, ::-1][:, :dimension]
    return minimise(partial(fit_error, domains, Tuned.on(domains.projected(start), 0)), start, 200, 3e-3)


def _held_out_error(domains: Domains, dimension: int) -> float:
    halves = [Domains(domains.source[half::2][:1500], domains.target[half::2][:1500]) for half in (0, 1)]
    return sum(
        Tuned.on(test.projected(_subspace(train, dimension)[0]), 0).error
        for train, test in (halves, halves[::-1])
    )


class LHSS(Weighter):
    """uLSIF in the subspace where the two domains differ most.

    `components_` holds its axes, in units of each feature's standard deviation.

    Args:
        n_components: That subspace's dimension; by default the one with the lowest held-out error.
        pca: Weigh on this many principal components of both domains, or this share of the variance.
        normalize: Scale the weights to a mean of 1.
        random_state: The seed.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(200, 1))
        >>> weights = LHSS().fit(X, X_target=X + 1).weights_
        >>> bool(np.average(X[:, 0], weights=weights) > 0.5)
        True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        pca: float | None = None,
        normalize: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.pca = pca
        self.normalize = normalize
        self.random_state = random_state

    def _dimension(self, domains: Domains) -> int:
        features = domains.source.shape[1]
        if self.n_components is not None:
            if not 1 <= self.n_components <= features:
                raise InputError(
                    f"n_components is {self.n_components}, but there are {features} features; choose from "
                    f"1 to {features}."
                )
            return self.n_components
        best = 1
        lowest = np.inf
        for dimension in (
            dimensions_up_to(features) if min(len(domains.source), len(domains.target)) >= 20 else []
        ):
            error = _held_out_error(domains, dimension)
            if error >= lowest - 0.01 * abs(error):
                break
            best = dimension
            lowest = error
        return best

    def _ratio(self, X: np.ndarray, y: Any, X_target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        scale = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
        source, target = ((rows - X.mean(axis=0)) / scale for rows in (X, X_target))
        domains = Domains.drawn(source, target, rng)
        with serial_blas():
            W, self.converged_ = _subspace(domains, self._dimension(domains))
            self.components_ = W.T
            seen = domains.projected(W)
            return Tuned.on(seen, 0).ratio(seen, source @ W, 0)
