"""Relative unconstrained least-squares importance fitting (Yamada et al. 2013)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.numerics.parallel import serial_blas
from spatialrisk.weights.base import Weighter
from spatialrisk.weights.basis import FOLDS, WIDTHS, Domains, in_fold

_PENALTIES = np.logspace(-3, 1, 9)


def moments(source: np.ndarray, target: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """H and h of the squared error ½θᵀHθ − hᵀθ, from the bumps' values in each domain."""
    second = (1 - alpha) / len(source) * (source.T @ source)
    return second + alpha / len(target) * (target.T @ target) if alpha else second, target.mean(axis=0)


@dataclass(frozen=True)
class Tuned:
    bandwidth: float
    penalty: float
    error: float  # held out, up to a constant

    @classmethod
    def on(cls, domains: Domains, alpha: float) -> Tuned:
        """The bandwidth and penalty with the lowest five-fold squared error."""
        options = []
        for bandwidth in domains.distance() * np.array(WIDTHS):
            source = domains.bumps(domains.source, bandwidth)
            target = domains.bumps(domains.target, bandwidth)
            parts = [moments(source[fold::FOLDS], target[fold::FOLDS], alpha) for fold in range(FOLDS)]
            totals = [sum(part) for part in zip(*parts, strict=True)]
            errors = np.zeros((FOLDS, len(_PENALTIES)))
            for fold, (second, first) in enumerate(parts):
                kept = ~in_fold(domains.centres, fold)  # a held-out row must not be a centre
                values, vectors = np.linalg.eigh(((totals[0] - second) / (FOLDS - 1))[kept][:, kept])
                along = ((totals[1] - first) / (FOLDS - 1))[kept] @ vectors
                heights = vectors @ (along[:, None] / (values[:, None] + _PENALTIES))
                errors[fold] = (heights * (second[kept][:, kept] @ heights)).sum(axis=0) / 2 - first[
                    kept
                ] @ heights
            # The held-out error of a rough fit is noisy, so each must win by its standard error.
            cautious = errors.mean(axis=0) + errors.std(axis=0) / np.sqrt(FOLDS - 1)
            options.append(cls(float(bandwidth), float(_PENALTIES[cautious.argmin()]), float(cautious.min())))
        return min(options, key=lambda option: option.error)

    def heights(self, source: np.ndarray, target: np.ndarray, alpha: float) -> np.ndarray:
        second, first = moments(source, target, alpha)
        return np.linalg.solve(second + self.penalty * np.eye(len(first)), first)

    def ratio(self, domains: Domains, rows: np.ndarray, alpha: float) -> np.ndarray:
        source, target, wanted = (
            domains.bumps(part, self.bandwidth) for part in (domains.source, domains.target, rows)
        )
        return (wanted @ self.heights(source, target, alpha)).clip(0)


class RuLSIF(Weighter):
    """The relative ratio p / (αp + (1 − α)q) of the target's density p to the source's q.

    The bumps' width and the penalty are chosen by five-fold cross-validation (`bandwidth_`, `penalty_`).

    Args:
        alpha: Keeps the weights under 1/α; 0 gives the plain ratio (uLSIF).
        pca: Weigh on this many principal components of both domains, or this share of the variance.
        normalize: Scale the weights to a mean of 1.
        random_state: The seed.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(200, 1))
        >>> weights = RuLSIF().fit(X, X_target=X + 1).weights_
        >>> bool(np.average(X[:, 0], weights=weights) > 0.5)
        True
    """

    def __init__(
        self,
        *,
        alpha: float = 0.1,
        pca: float | None = None,
        normalize: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.alpha = alpha
        self.pca = pca
        self.normalize = normalize
        self.random_state = random_state

    def _ratio(self, X: np.ndarray, y: Any, X_target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not 0 <= self.alpha < 1:
            raise InputError(f"alpha must be at least 0 and below 1, not {self.alpha}.")
        domains = Domains.drawn(X, X_target, rng)
        with serial_blas():
            tuned = Tuned.on(domains, self.alpha)
        self.bandwidth_ = tuned.bandwidth
        self.penalty_ = tuned.penalty
        return tuned.ratio(domains, X, self.alpha)
