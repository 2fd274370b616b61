"""The true mean of an amount, or the true share of each class, over some ground."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from spatialrisk.risk.figures.class_model import joint_shares
from spatialrisk.tasks.predictions import Predictions


class Means(NamedTuple):
    """Each has one entry for an amount, and else one for each class."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    se: np.ndarray  # the standard error

    def columns(self, name: str, factor: float = 1.0) -> dict[str, np.ndarray]:
        parts = {"": self.value, "_se": self.se, "_low": self.low, "_high": self.high}
        return {name + suffix: factor * part for suffix, part in parts.items()}


class Mapped(NamedTuple):
    """What the map alone says."""

    value: np.ndarray  # with the amounts winsorised to the credible range
    variance: np.ndarray  # 0, unless it comes from a sample of the cells
    excess: float = 0.0  # what that took off the mean

    @property
    def as_it_stands(self) -> np.ndarray:
        return self.value + self.excess


@dataclass(frozen=True, kw_only=True)
class Quantities:
    """What a map has a mean of: its amount, or an indicator of each class."""

    n_classes: int | None
    credible: tuple[float, float] = (-np.inf, np.inf)  # one cell beyond these could outweigh all the others

    def sums(self, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Weighted sums that add up over chunks: of each quantity, of its square, and of its excess."""
        if self.n_classes is not None:
            shares = np.bincount(predicted, weights, self.n_classes)
            return np.array([shares, shares, 0 * shares])
        values = predicted.clip(*self.credible)
        return np.array([[weights @ values], [weights @ values**2], [weights @ (predicted - values)]])

    def corrected(
        self, mapped: Mapped, predicted: np.ndarray, expected: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """The mean to expect, from the map's own and from what is `expected` at some of its cells."""
        if self.n_classes is None:
            return mapped.value + np.average(expected[:, 0] - predicted.clip(*self.credible), weights=weights)
        joint = joint_shares(predicted, expected, weights)
        joint += 1e-12 * np.eye(len(joint))  # a class that no drawn cell has stays as it is mapped
        return mapped.value @ (joint / joint.sum(axis=1, keepdims=True))

    def of_cells(self, predicted: Predictions, n_cells: int) -> Mapped:
        """The map's mean, from a random sample of `n_cells`, or from them all."""
        n_read = len(predicted.values)
        return as_mapped(
            self.sums(predicted.values, np.full(n_read, 1 / n_read)), n_read=n_read, n_cells=n_cells
        )


def as_mapped(means: np.ndarray, *, n_read: int, n_cells: float) -> Mapped:
    """The map's mean, from `Quantities.sums`, over weights that add up to 1."""
    mean, mean_square, excess = means
    variance = (mean_square - mean**2).clip(0) * max(1 / n_read - 1 / n_cells, 0)
    return Mapped(mean, variance=variance, excess=float(excess.sum()))


def to_angle(shares: np.ndarray) -> np.ndarray:
    """The scale on which a share's sampling error does not depend on the share."""
    return np.arcsin(np.sqrt(np.clip(shares, 0, 1)))


def from_angle(angles: np.ndarray) -> np.ndarray:
    return np.sin(np.clip(angles, 0, np.pi / 2)) ** 2


@dataclass(frozen=True, kw_only=True)
class Scale:
    """The values that a mean can take, and so the shape of its interval."""

    is_share: bool
    limits: tuple[float, float] = (-np.inf, np.inf)

    def around(self, value: np.ndarray, error: np.ndarray, level: float) -> Means:
        """The normal interval for a standard `error`. A share's can reach 0, as a class can be absent."""
        margin = ndtri((1 + level) / 2) * error
        if not self.is_share:
            return self.bounded(Means(value, value - margin, value + margin, error))
        # The angle's slope is endless at 0. With this floor, a share of 0 reaches as far as the margin.
        rarer = np.maximum(np.minimum(value, 1 - value), np.clip(margin / 4, 1e-300, 0.5))
        reach = margin / (2 * np.sqrt(rarer * (1 - rarer)))
        low = from_angle(to_angle(value) - reach)
        high = from_angle(to_angle(value) + reach)
        return Means(value, np.minimum(low, value), np.maximum(high, value), error)

    def bounded(self, means: Means) -> Means:
        limits = (0, 1) if self.is_share else self.limits
        value, low, high = np.clip(means[:3], *limits)
        return Means(value, low, high, means.se)
