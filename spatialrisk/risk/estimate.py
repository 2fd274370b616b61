"""What every estimator takes and gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM

JUDGED_LEVEL = 0.9  # the verdict is on the evidence, and so must not depend on the level that was asked for


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimate:
    """The mean of a quantity over the target."""

    method: str
    mean: float
    level: float
    interval_at: Callable[[float], tuple[float, float]]  # any level
    weights: np.ndarray  # of the held-out rows; they sum to 1
    influence: np.ndarray  # how far each unit moves the mean
    ess: float  # the effective sample size, in units
    max_weight: float  # of a sample, where the mean weight is 1
    mmd_before: float
    mmd_after: float
    converged: bool = True

    @property
    def interval(self) -> tuple[float, float]:
        return self.interval_at(self.level)

    @property
    def judged_interval(self) -> tuple[float, float]:
        return self.interval_at(JUDGED_LEVEL)


class Estimator(Protocol):
    def mean(self, held: HeldOut, values: np.ndarray) -> Estimate:
        """From a value for each held-out row: a loss, a residual, a class indicator."""


def naive_mean(held: HeldOut, values: np.ndarray) -> float:
    """What random cross-validation reports."""
    rows = held.rows_of(RANDOM)
    return float(np.average(values[rows], weights=held.survey.frequencies[held.samples[rows]]))


def on_all_rows(held: HeldOut, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The `weights` of `rows`, made to sum to 1, with 0 for every other held-out row."""
    spread = np.zeros(len(held.table))
    spread[rows] = weights / weights.sum()
    return spread
