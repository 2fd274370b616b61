"""Join a first estimate with a few labels from a probability sample. Where they conflict, the labels win."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtri, xlogy

from spatialrisk.risk.design import Design
from spatialrisk.risk.intervals import wilson_interval
from spatialrisk.totals.means import Means, Scale
from spatialrisk.weights.base import effective_size

_CONFLICT = 0.01  # the chance of a false alarm
_MISTRUST = 0.1  # the prior chance that the first interval is far too narrow
_WIDENING = 3
_UNSURE_WEIGHTS = 1.0  # both variances are estimates, each as if from 8 degrees of freedom (Meier 1953)
_GRID = 4000


class MeanLoss(NamedTuple):
    mean: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class RateEvidence:
    """What the labels say of an error rate: as much as `size` independent trials would."""

    figure: MeanLoss
    size: float

    def deviance(self, rates: np.ndarray, extra_variance: float) -> np.ndarray:
        """`extra_variance` is of the log, and comes from carrying the evidence to other ground."""
        found = self.figure.mean
        size = 1 / (1 / self.size + extra_variance * found / max(1 - found, 0.01))
        return 2 * size * (xlogy(found, found / rates) + xlogy(1 - found, (1 - found) / (1 - rates)))


@dataclass(frozen=True, kw_only=True)
class AmountEvidence:
    """What the labels say of a mean loss with a long tail. The variances are of its logarithm."""

    figure: MeanLoss
    below: float  # toward a lower truth, where one huge error proves little
    above: float  # toward a higher one, of which the labels may hold no sign

    def deviance(self, mean_losses: np.ndarray, extra_variance: float) -> np.ndarray:
        ratio = max(self.figure.mean, 1e-300) / mean_losses
        log_normal = np.log(ratio) ** 2 / (self.below + extra_variance)
        gamma = 2 * (ratio - 1 - np.log(ratio)) / (self.above + extra_variance)
        return np.where(ratio > 1, log_normal, gamma)


Evidence: TypeAlias = RateEvidence | AmountEvidence


def _jackknife_variance(losses: np.ndarray, expected: np.ndarray) -> float:
    """The jackknife variance of log(Σ losses / Σ expected)."""
    if not (losses.any() and expected.all()):
        return 1.0
    without = (losses.sum() - losses).clip(1e-6 * losses.sum()) / (expected.sum() - expected)
    return float(np.log(without).var() * (len(losses) - 1))


def loss_evidence(
    design: Design,
    losses: np.ndarray,
    *,
    expected: np.ndarray,
    mean_expected: float | None,
    usual_variances: np.ndarray,
    binary: bool,
    level: float,
) -> Evidence:
    """The design-based mean loss, aided by the loss that was `expected` if its mean over all cells is known.

    A few labels seldom hold one of the rare, huge errors, and so understate their own variance. As evidence
    they never count for more than losses with the `usual_variances` would.
    """
    shares = design.shares
    plain = float(shares @ losses)
    at_samples = float(shares @ expected)
    slope = plain / at_samples if at_samples > 0 and mean_expected is not None else 0.0
    if binary:  # a rate cannot grow in proportion for ever
        slope = min(slope, (1 - plain) / max(1 - at_samples, 1e-9))
    mean = max(plain + slope * ((mean_expected or 0) - at_samples), 0)
    found = design.ratio(losses - slope * expected, level=level)
    error = found.standard_error
    if binary:
        mean = min(mean, 1)
        size = effective_size(shares)
        if error > 1e-9 and min(mean, 1 - mean) * size >= 2:
            size = mean * (1 - mean) / error**2
        return RateEvidence(figure=MeanLoss(mean, *wilson_interval(mean, size, level)), size=size)
    relative_error = error / (plain or 1)
    usual = max(float(shares**2 @ usual_variances) / (at_samples**2 or 1), 1e-12)
    return AmountEvidence(
        figure=MeanLoss(mean, *found.around(mean, relative_error * mean, signed=False)),
        below=max(_jackknife_variance(shares * losses, shares * expected), usual),
        above=max(relative_error**2, usual),
    )


def join_losses(first: MeanLoss, evidence: Evidence, *, cover: float, level: float) -> tuple[MeanLoss, bool]:
    """The posterior mean loss, and whether the two conflict. The labels are of `cover` of the target."""
    largest = max(first.high, evidence.figure.high)
    if first.high <= 0:  # it saw no loss at all, and so has no scale
        return evidence.figure, evidence.figure.mean > 0
    # After no error at all, the median of Jeffreys' posterior is about a twelfth of Wilson's upper end.
    centre = max(first.mean or first.high / 12, 1e-6 * largest, first.high / 100)
    quantile = ndtri((1 + level) / 2)
    spreads = np.log([centre / max(first.low, centre / 100), first.high / centre]).clip(1e-3) / quantile
    ends = np.log([min(centre, evidence.figure.mean or centre), largest]) + np.array([-5, 3])
    if isinstance(evidence, RateEvidence):
        ends[1] = -1e-6
    logs = np.linspace(ends[0], ends[1], _GRID)
    standardised = (logs - np.log(centre)) / np.where(logs < np.log(centre), *spreads)
    deviance = evidence.deviance(np.exp(logs), spreads.mean() ** 2 * (1 - cover) / cover)

    conflict = bool((standardised**2 + deviance).min() > ndtri(_CONFLICT / 2) ** 2)
    if conflict and cover == 1:
        return evidence.figure, True
    prior = (1 - _MISTRUST) * np.exp(-(standardised**2) / 2)
    prior += _MISTRUST / _WIDENING * np.exp(-((standardised / _WIDENING) ** 2) / 2)
    prior /= np.where(logs < np.log(centre), *spreads)  # so that the first estimate is its median
    mass = np.cumsum((1 if conflict else prior) * np.exp(-(deviance - deviance.min()) / 2))
    return MeanLoss(
        *np.exp(np.interp([0.5, (1 - level) / 2, (1 + level) / 2], mass / mass[-1], logs))
    ), conflict


def variance_of(low: np.ndarray, high: np.ndarray, level: float) -> np.ndarray:
    return ((high - low) / (2 * ndtri((1 + level) / 2))) ** 2


class Noisy(NamedTuple):
    value: np.ndarray
    variance: np.ndarray

    def conflicts_with(self, other: Noisy, n_pairs: int = 1) -> bool:
        """Whether the two conflict in any class, at one chance of a false alarm for so many pairs."""
        limit = ndtri(_CONFLICT / 2 / len(self.value) / n_pairs) ** 2
        rounding = 1e-9 * np.abs([self.value, other.value]).max()
        allowed = limit * (self.variance + other.variance) + rounding**2
        return bool(np.any((self.value - other.value) ** 2 > allowed))

    def joined(self, other: Noisy) -> Noisy:
        """Each counts by its precision."""
        total = self.variance + other.variance
        weight = np.divide(self.variance, total, out=np.ones(len(total)), where=total > 0)
        variance = weight * other.variance * (1 + _UNSURE_WEIGHTS * weight * (1 - weight))
        return Noisy(self.value + weight * (other.value - self.value), variance)

    def as_means(self, scale: Scale, level: float) -> Means:
        value = self.value
        if scale.is_share:
            value = value.clip(0) / value.clip(0).sum()
        return scale.around(value, np.sqrt(self.variance), level)
