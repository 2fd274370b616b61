"""The Kullback-Leibler importance estimation procedure (Sugiyama et al. 2008)."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.optimize import minimize

from spatialrisk.numerics.parallel import serial_blas
from spatialrisk.weights.base import Weighter
from spatialrisk.weights.basis import FOLDS, WIDTHS, Domains, in_fold


def _most_likely(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, bool]:
    """Heights ≥ 0 that maximise the target's mean log ratio, with a mean ratio of 1 over the source."""
    # One imagined source row under every bump keeps a bump that no real row touches finite.
    masses = source.mean(axis=0) + 1 / len(source)
    scaled = target / masses

    def cost(shares: np.ndarray) -> tuple[float, np.ndarray]:
        ratio = scaled @ shares + 1e-4
        return shares.sum() - np.log(ratio).mean(), 1 - (1 / ratio) @ scaled / len(ratio)

    shares = np.full(len(masses), 1 / len(masses))
    result = minimize(
        cost, shares, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(masses), options={"ftol": 1e-6}
    )
    return result.x / masses, bool(result.success)


class KLIEP(Weighter):
    """A sum of Gaussian bumps, fitted to the density ratio by maximum likelihood.

    Args:
        bandwidth: The bumps' σ; by default chosen by five-fold cross-validation (`bandwidth_`).
        pca: Weigh on this many principal components of both domains, or this share of the variance.
        normalize: Scale the weights to a mean of 1.
        random_state: The seed.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(200, 1))
        >>> weights = KLIEP().fit(X, X_target=X + 1).weights_
        >>> bool(np.average(X[:, 0], weights=weights) > 0.5)
        True
    """

    def __init__(
        self,
        *,
        bandwidth: float | None = None,
        pca: float | None = None,
        normalize: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.pca = pca
        self.normalize = normalize
        self.random_state = random_state

    @staticmethod
    def _likelihood(domains: Domains, bandwidth: float) -> float:
        source, target = (domains.bumps(rows[:2500], bandwidth) for rows in (domains.source, domains.target))
        at_source = np.empty(len(source))
        at_target = np.empty(len(target))
        for fold in range(FOLDS):
            left = in_fold(source, fold)
            right = in_fold(target, fold)
            bumps = ~in_fold(domains.centres, fold)
            heights = _most_likely(source[~left][:, bumps], target[~right][:, bumps])[0]
            at_source[left] = source[left][:, bumps] @ heights
            at_target[right] = target[right][:, bumps] @ heights
        return float(np.log(at_target + 1e-4).mean() - at_source.mean())

    def _ratio(self, X: np.ndarray, y: Any, X_target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        domains = Domains.drawn(X, X_target, rng)
        with serial_blas():
            widths = domains.distance() * np.array(WIDTHS)
            width = self.bandwidth_ = self.bandwidth or float(
                max(widths, key=lambda one: self._likelihood(domains, one))
            )
            heights, self.converged_ = _most_likely(
                domains.bumps(domains.source, width), domains.bumps(domains.target, width)
            )
        ratio = domains.bumps(X, width) @ heights
        return ratio / ratio.mean()
