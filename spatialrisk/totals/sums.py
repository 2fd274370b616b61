"""Weighted sums of the classes' shares, such as a net change. The shares come from one sample, and covary."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spatialrisk.totals.means import Means
from spatialrisk.totals.model_means import Cells
from spatialrisk.totals.verdict import TotalsJudge
from spatialrisk.totals.zones import Region

Sums = Callable[[np.ndarray, float], Means]  # from rows of weights between 0 and 1, and a level


@dataclass(frozen=True, kw_only=True)
class RegionTotals:
    """What was found of the target or of one zone."""

    region: Region
    cells: Cells | None
    basis: str
    means: Means
    sums: Sums
    judge: TotalsJudge

    def shares(self, worths: np.ndarray, level: float) -> Means:
        """Sums with weights from 0 to 1. Each is that of the classes' own figures, so that tables add up."""
        found = self.sums(worths, level)
        value = (worths @ self.means.value).clip(0, 1)
        low, high = (np.array([found.low, found.high]) + value - found.value).clip(0, 1)
        return Means(value, low, high, found.se)

    def weighted(self, weights: np.ndarray, sizes: tuple[float, float], level: float) -> Means:
        """One sum with any `weights`, from the intervals of its positive and its negative part.

        That keeps their skew (Zou and Donner 2008). `sizes` holds the greatest weight of each sign that
        unseen ground could have.
        """
        up, down = ((sign * weights).clip(0) / (size or 1) for sign, size in zip((1, -1), sizes, strict=True))
        parts = self.shares(np.array([up, down, up + down]), level)
        first, second, both = parts.se
        correlation = np.clip((both**2 - first**2 - second**2) / (2 * first * second or np.inf), -1, 1)

        def margin(of_up: float, of_down: float) -> float:
            of_up, of_down = np.multiply([of_up, of_down], sizes)
            return float(np.sqrt(max(of_up**2 + of_down**2 - 2 * correlation * of_up * of_down, 0)))

        below = parts.value - parts.low
        above = parts.high - parts.value
        value = np.array([weights @ self.means.value])
        low = value - margin(below[0], above[1])
        high = value + margin(above[0], below[1])
        return Means(value, low, high, np.array([margin(first, second)]))
