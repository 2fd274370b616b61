"""The interval of the default estimator: sampling noise, and the uncertainty of extrapolating."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from spatialrisk.risk.fitted import MULTIPLIERS, Multipliers
from spatialrisk.risk.intervals import wilson_interval

_NORMAL_TAIL = 0.4  # the Hill index of the squares of normal errors
_HEAVIEST_TAIL = 1.5


@dataclass(frozen=True, kw_only=True)
class Terms:
    """The first seven, each times its multiplier, are the parts of the standard error of the log mean loss.

    The fields may be arrays, with an entry for each estimate, except in `interval` and `extrapolation`.
    """

    sampling: float  # from the noise between units, or between blocks of them
    shift: float  # standard deviations between the descriptors of the target and of the random folds
    correction: float  # how far the regression moves the log loss from the random folds to the target
    nearer: float  # the gain in log loss for cells nearer to samples than any fold got
    far: float  # the share of the target that no fold reached: on the ground, in the features or in time
    # Upward only: what was not tested is more often worse than better.
    gap: float  # the share of the target in gaps between the samples
    tail: float  # rare, huge errors, of which the sample may hold none

    excess: float  # the mean loss, over the least loss if that is negative
    size: float  # the effective sample size
    binary: bool

    def extrapolation_variances(self, by: Multipliers) -> tuple[Any, Any]:
        """What more samples of the same kind would not remove, downward and upward."""
        # These causes act on the odds of a rate, so they move it the less, the nearer it is to 1.
        room = np.where(self.binary, 1 - self.excess, 1)
        downward = (by.correction * self.correction) ** 2 + (by.nearer * self.nearer) ** 2
        downward = downward + room**2 * ((by.shift * self.shift) ** 2 + (by.far * self.far) ** 2)
        return downward, downward + (room * by.gap * self.gap) ** 2

    def log_margins(self, level: float, by: Multipliers) -> tuple[Any, Any]:
        """How far the interval reaches down and up."""
        downward, upward = self.extrapolation_variances(by)
        sampling = (by.sampling * self.sampling) ** 2
        # A sample that lacks the largest losses shows both too low a mean and too little spread.
        unseen = (by.skew * self.sampling) ** 2 + (by.tail * self.tail) ** 2
        quantile = stdtrit(np.maximum(self.size - 1, 1), (1 + level) / 2)
        below = quantile * np.sqrt(sampling + downward)
        above = quantile * np.sqrt(sampling + upward + unseen)
        return np.minimum(below, 20), np.minimum(above, 20)

    @property
    def extrapolation(self) -> float:
        """The standard error that more samples of the same kind would not remove."""
        return float(np.sqrt(self.extrapolation_variances(MULTIPLIERS)[1]))

    def interval(self, level: float, by: Multipliers = MULTIPLIERS) -> tuple[float, float]:
        """The interval of the `excess`."""
        mean = self.excess
        if mean <= 0:
            return wilson_interval(0, self.size, level) if self.binary else (0.0, 0.0)
        below, above = self.log_margins(level, by)
        low = mean / float(np.exp(below))
        high = mean * float(np.exp(above))
        if self.binary and min(mean, 1 - mean) * self.size < 10:  # so few errors show too little spread
            score_low, score_high = wilson_interval(min(mean, 1), self.size, level)
            return min(low, score_low), max(high, score_high)
        return low, high


def sampling_error(by_unit: np.ndarray, blocks: np.ndarray, size: float) -> float:
    """The standard error from each unit's influence: between units, or between `blocks` if that is more."""
    independent = float(by_unit @ by_unit) * size / max(size - 1, 0.5)
    by_block = np.bincount(blocks, by_unit)
    clustered = float(by_block @ by_block) * len(by_block) / max(len(by_block) - 1, 1)
    return float(np.sqrt(max(independent, clustered)))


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
    return max(hill - _NORMAL_TAIL, 0) ** 2 / size**0.25
