"""Where a species was recorded, beside where it could have been."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from spatialrisk.models.rows import Rows

TARGET_GROUP, EFFORT = "target_group", "effort"
_RANDOM_SHARE = 0.07  # of the background, so that ground which nobody visited has some say

Suitability: TypeAlias = Callable[[Rows], np.ndarray]  # from 0 to 1, with a column for each fit


@dataclass(frozen=True, kw_only=True)
class Records:
    """The rows are the sites that have a record, and then cells of the target that were drawn at random."""

    rows: Rows
    categorical: Sequence[str]
    present: np.ndarray
    is_cell: np.ndarray
    effort: np.ndarray  # in proportion to how much people looked at each row
    correction: str | None  # what says where they looked, if anything does

    @property
    def background(self) -> np.ndarray:
        """Each row's share of what the presences are set against."""
        random = self.is_cell / self.is_cell.sum()
        return (1 - _RANDOM_SHARE) * self.effort / self.effort.sum() + _RANDOM_SHARE * random

    @property
    def elsewhere(self) -> np.ndarray:
        """The weights of the rows that stand in for absences when a map is scored."""
        return 1.0 * (self.effort > 0) * ~self.present if self.correction == TARGET_GROUP else self.effort


# From records, the rows that each fit may use, and a seed.
Learner: TypeAlias = Callable[[Records, Sequence[np.ndarray], int], Suitability]


def resampled(weights: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """The positions of a systematic sample with repeats, in which each row counts by its weight."""
    order = rng.permutation(np.flatnonzero(weights))
    ends = np.cumsum(weights[order])
    return order[np.searchsorted(ends, ends[-1] * (np.arange(size) + rng.random()) / size)]
