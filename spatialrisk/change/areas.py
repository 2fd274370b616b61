"""Each class's gain, loss and net change; and where an amount's change is clear."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.geo.areas import members
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.registry import WHOLE
from spatialrisk.results.record import Record
from spatialrisk.risk.estimate import JUDGED_LEVEL
from spatialrisk.risk.verdict import Verdict
from spatialrisk.scans.dates import ARROW
from spatialrisk.study.study import Study
from spatialrisk.totals.means import Means
from spatialrisk.totals.sums import RegionTotals

GAIN, LOSS, NET = "gain", "loss", "net"
_LEAST_CELLS = 100  # in a zone, for its share to be within a few points


@dataclass(frozen=True, kw_only=True)
class ClassChanges:
    """It gathers rows as it is shown the target and its zones."""

    classes: Sequence[str]
    transitions: Sequence[str]
    level: float
    rows: list[dict[str, Any]] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)

    def _weights(self, name: str) -> np.ndarray:
        """1 for each transition by which the class gains, and −1 for each by which it loses."""
        before, after = np.array([own.split(ARROW) for own in self.transitions]).T
        return 1.0 * (after == name) - (before == name)

    def _figures(self, found: RegionTotals, weights: np.ndarray, level: float) -> Means:
        parts = found.shares(np.array([weights > 0, weights < 0], float), level)
        return Means(*np.hstack([parts, found.weighted(weights, (1, 1), level)]))

    def add(self, found: RegionTotals) -> None:
        region = found.region
        mapped = np.full(len(self.transitions), np.nan) if region.mapped is None else region.mapped.value
        for name in self.classes:
            weights = self._weights(name)
            means = self._figures(found, weights, self.level)
            judged = means if self.level == JUDGED_LEVEL else self._figures(found, weights, JUDGED_LEVEL)
            sizes = [*means.value[:2], means.value[:2].sum()]
            verdicts = list(map(found.judge.of_sum, (judged.high - judged.low) / 2, sizes))
            columns = {
                "figure": [GAIN, LOSS, NET],
                "mapped": np.array([weights > 0, weights < 0, weights]) @ mapped,
                "mean": means.value,
                "se": means.se,
                "low": means.low,
                "high": means.high,
            }
            if region.hectares:
                columns |= {"area_ha": region.hectares, **means.columns("total", region.hectares)}
            columns |= {"basis": found.basis, "verdict": [verdict.word for verdict in verdicts]}
            self.rows.extend(pd.DataFrame({"zone": region.name, "class": name, **columns}).to_dict("records"))
            self.verdicts.extend(verdicts)


def clear_change(study: Study, record: Record) -> pd.DataFrame:
    """The shares of the ground where a cell's interval lies wholly above 0, and wholly below."""
    direction = record.cells["direction"].to_numpy()
    regions = {WHOLE: np.arange(len(direction))}
    if study.zones:
        inside = members(study.zones.shapes, coordinates(record.cells), record.cells.crs)
        least = 1 if len(direction) >= study.target.size else _LEAST_CELLS
        regions |= {name: at for name, at in zip(study.zones.names, inside, strict=True) if len(at) >= least}
    return pd.DataFrame(
        {
            "zone": name,
            "rising_share": np.mean(direction[at] > 0),
            "falling_share": np.mean(direction[at] < 0),
        }
        for name, at in regions.items()
    )
