"""The interval of the default estimator: sampling noise, and the uncertainty of extrapolating."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from spatialrisk.numerics.neighbours import nearest
from spatialrisk.risk.fitted import MULTIPLIERS, Multipliers
from spatialrisk.risk.intervals import wilson_interval
from spatialrisk.risk.matched.coverage import Coverage
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM
from spatialrisk.validation.survey import Survey

_NORMAL_TAIL = 0.4  # the Hill index of the squares of normal errors
_HEAVIEST_TAIL = 1.5
_USUAL_SIZE = 200
_PURE = 0.8  # the agreement of neighbouring samples' classes, beyond chance, from which they form patches
_PATCH_MATES = 3


@dataclass(frozen=True, kw_only=True)
class Terms:
    """Each, times its multiplier, is a part of the standard error of the log mean loss."""

    independent: float  # from the noise between units
    spatial: float  # its excess between blocks of units
    shift: float  # standard deviations between the descriptors of the target and of the random folds
    beyond: float  # the square of the share of the target that no fold reached, on the ground or in time
    nearer: float  # the correction for cells nearer to samples than held-out samples were
    # Upward only: what was not tested is more often worse than better.
    gap: float
    far: float
    untested: float
    tail: float  # rare, huge errors, of which the sample may hold none
    purity: float  # samples in patches of one class vouch for each other, even across folds
    binary: bool
    degrees_of_freedom: float

    def variances(self, by: Multipliers = MULTIPLIERS) -> tuple[Any, Any, Any]:
        """The variances of sampling, and of extrapolation downward and upward. The terms may be arrays."""
        scale = np.where(self.binary, by.bounded, 1) ** 2
        sampling = (by.independent * self.independent) ** 2 + (by.spatial * self.spatial) ** 2
        downward = scale * (by.shift * self.shift) ** 2
        downward = downward + (by.beyond * self.beyond) ** 2 + (by.nearer * self.nearer) ** 2
        unreached = (by.gap * self.gap) ** 2 + (by.far * self.far) ** 2 + (by.untested * self.untested) ** 2
        upward = downward + scale * unreached + (by.purity * self.purity) ** 2
        return sampling, downward, upward

    def log_margins(self, level: float, by: Multipliers = MULTIPLIERS) -> tuple[Any, Any]:
        """How far the interval reaches down and up."""
        sampling, downward, upward = self.variances(by)
        quantile = stdtrit(self.degrees_of_freedom, (1 + level) / 2)
        below = quantile * np.sqrt(sampling + downward)
        above = quantile * np.sqrt(sampling + upward + (by.tail * self.tail) ** 2)
        return np.minimum(below, 20), np.minimum(above, 20)

    @property
    def extrapolation(self) -> float:
        """The standard error that more samples of the same kind would not remove."""
        return float(np.sqrt(self.variances()[2]))


def sampling_variances(by_unit: np.ndarray, blocks: np.ndarray, size: float) -> tuple[float, float]:
    """The variance between units, and its excess between blocks, from each unit's influence."""
    independent = float(by_unit @ by_unit) * size / max(size - 1, 0.5)
    by_block = np.bincount(blocks, by_unit)
    clustered = float(by_block @ by_block) * len(by_block) / max(len(by_block) - 1, 1)
    return independent, max(clustered - independent, 0)


def tail_weight(losses: np.ndarray, size: float) -> float:
    """The term for rare, huge errors, from Hill's index of the largest losses.

    A larger sample has seen more of its tail.
    """
    ranked = np.sort(losses - min(losses.min(), 0))
    count = min(max(5, len(ranked) // 15), len(ranked) - 1)
    if ranked[-1] == 0 or not count:
        return 0.0
    top = ranked[-count - 1 :].clip(1e-12 * ranked[-1])
    hill = min(float(np.log(top[1:] / top[0]).mean()), _HEAVIEST_TAIL)
    return max(hill - _NORMAL_TAIL, 0) ** 2 * (_USUAL_SIZE / size) ** 0.25


def class_purity(survey: Survey) -> float:
    """A score from 0 where neighbouring units often differ in class, to 1 where they never do."""
    if survey.samples.xy is None:
        return 0.0
    first = np.unique(survey.units, return_index=True)[1]
    xy = survey.samples.xy[first]
    y = survey.y[first]
    shares = np.bincount(y) / len(y)
    if shares.max() == 1:
        return 0.0
    mates = nearest(xy, xy, _PATCH_MATES + 1)[1][:, 1:]
    kappa = 1 - np.mean(y[mates] != y[:, None]) / (1 - shares @ shares)
    return max(float(kappa - _PURE) / (1 - _PURE), 0)


def measure_terms(
    held: HeldOut,
    losses: np.ndarray,
    *,
    by_unit: np.ndarray,
    blocks: np.ndarray,
    size: float,
    shift: float,
    nearer: float,
    coverage: Coverage,
    binary: bool,
) -> Terms:
    """`by_unit` is each unit's influence on the log mean loss, and `size` the effective sample size."""
    task = held.survey.task
    independent, spatial = sampling_variances(by_unit, blocks, size)
    # A variance that rests on a few huge losses is itself uncertain, which Student's t allows for.
    satterthwaite = independent**2 / max(float((by_unit**4).sum()), 1e-300)
    return Terms(
        independent=independent**0.5,
        spatial=spatial**0.5,
        shift=shift,
        beyond=max(coverage.far, coverage.later) ** 2,
        nearer=nearer,
        gap=coverage.gap,
        far=max(coverage.far, coverage.feature_far, coverage.later),
        untested=coverage.untested,
        tail=task.tail_weight(losses[held.rows_of(RANDOM)], size),
        purity=task.purity(held.survey) * coverage.gap,
        binary=binary,
        degrees_of_freedom=min(max(satterthwaite, 4), max(size - 1, 1)),
    )


def matched_interval(
    mean: float, terms: Terms, *, size: float, level: float, by: Multipliers = MULTIPLIERS
) -> tuple[float, float]:
    """Around a `mean` loss that is not negative."""
    if mean <= 0:
        return wilson_interval(0, size, level) if terms.binary else (0.0, 0.0)
    below, above = terms.log_margins(level, by)
    low = mean / float(np.exp(below))
    high = mean * float(np.exp(above))
    if terms.binary and min(mean, 1 - mean) * size < 10:  # a handful of errors shows too little spread
        score_low, score_high = wilson_interval(min(mean, 1), size, level)
        return min(low, score_low), max(high, score_high)
    return low, high
