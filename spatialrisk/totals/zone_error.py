"""The interval of a zone's error, where the zone's own samples do not give one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from spatialrisk.risk.fitted import ZONE_SPREAD
from spatialrisk.totals.means import from_angle, to_angle


def _log(losses: Any) -> Any:
    return np.log(np.maximum(losses, 1e-300))


@dataclass(frozen=True, kw_only=True)
class ZoneLoss:
    """The fields may be arrays, with an entry for each zone."""

    mean: Any  # of the error map over the zone
    whole: Any  # the target's mean loss, and the ends of its interval
    low: Any
    high: Any
    effective_units: Any  # how many samples speak for the zone
    part: Any  # the zone's share of the target
    n_cells: Any
    binary: bool

    def interval(self, level: float, spread: float | None = None) -> tuple[Any, Any]:
        """The whole target's margins, and more for what the error map misses in one part of it."""
        spread = ZONE_SPREAD["rate" if self.binary else "amount"] if spread is None else spread
        # Each halving of the ground adds as much that the error map has not seen.
        unseen = spread**2 * -np.log(self.part) / np.sqrt(self.effective_units)
        # The variance of one loss: of a squared normal error's log, or of a trial on the angular scale.
        noise = (0.25 if self.binary else 2) * (1 - self.part) / self.n_cells
        own = ndtri((1 + level) / 2) * np.sqrt(unseen + noise)
        scaled, unscaled = (to_angle, from_angle) if self.binary else (_log, np.exp)
        below = np.hypot(scaled(self.whole) - scaled(self.low), own).clip(max=20)
        above = np.hypot(scaled(self.high) - scaled(self.whole), own).clip(max=20)
        low = unscaled(scaled(self.mean) - below)
        high = unscaled(scaled(self.mean) + above)
        return np.minimum(low, self.mean), np.maximum(high, self.mean)
