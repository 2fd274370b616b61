"""Labels and case weights as a named model sees them: the same numbers, whatever their unit.

Learners hold fixed tolerances and penalties, so they fit labels of 1e-10 or weights of 1/120 in another way
than those near 1. Dividing by a scale is not quite enough, because the last binary digit decides between
a tree's equally good cuts. So the scaled numbers are also rounded.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_STEP = 2.0**-30  # of the labels' standard deviation: about a billionth


@dataclass(frozen=True)
class LabelScale:
    origin: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, amounts: np.ndarray, *, keep_zero: bool = False) -> LabelScale:
        """The origin is the least label, so that a mean of labels that are all 0 comes back as exactly 0."""
        least = float(amounts.min())
        spread = float((amounts - least).std())
        return cls(origin=0.0 if keep_zero else least, unit=spread or abs(least) or 1.0)

    def standardise(self, amounts: np.ndarray) -> np.ndarray:
        return np.round((amounts - self.origin) / self.unit / _STEP) * _STEP

    def restore(self, standardised: np.ndarray) -> np.ndarray:
        return self.origin + self.unit * standardised


def relative_weights(weights: ArrayLike | None) -> np.ndarray | None:
    """The weights with a mean of 1, or None if they are all alike."""
    if weights is None:
        return None
    given = np.asarray(weights, float)
    if not given.any():
        raise ValueError("the case weights of its samples are all 0")
    relative = (given / given.mean()).astype(np.float32).astype(float)
    return relative if np.ptp(relative) > 0 else None
