"""The ground that is suitable for a species, and how a scenario changes it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.risk.intervals import t_quantile
from spatialrisk.species.fit import FOLDS, jackknife_error


def in_ranges(suitability: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Cells × ranges: the mapped one, one without each fold, and one for each further threshold of `cuts`."""
    return np.hstack([suitability >= cuts[0], suitability[:, :1] >= cuts[1:]])


@dataclass(frozen=True, kw_only=True)
class Ground:
    """What the drawn cells stand for."""

    hectares: float | None
    n_cells: int
    level: float

    def _extent(self, cells: np.ndarray) -> dict[str, float]:
        """`cells` is like the result of `in_ranges`."""
        shares = cells.mean(axis=0)
        share = shares[0]
        variance = jackknife_error(shares[1 : FOLDS + 1]) ** 2 + np.append(share, shares[FOLDS + 1 :]).var()
        variance += share * (1 - share) * max(1 / len(cells) - 1 / self.n_cells, 0)
        margin = t_quantile(self.level, FOLDS - 1) * np.sqrt(variance)
        ends = {"": share, "_low": max(share - margin, 0), "_high": min(share + margin, 1)}
        found = {f"share{end}": value for end, value in ends.items()}
        return found | {
            f"area_ha{end}": value * self.hectares for end, value in ends.items() if self.hectares
        }

    def thresholds(
        self, cuts: dict[str, np.ndarray], at_presences: np.ndarray, at_cells: np.ndarray
    ) -> pd.DataFrame:
        """A row for each rule, with the held-out records that it omits and the range that it gives."""
        rows = {
            rule: {"threshold": own[0], "omission": np.mean(at_presences < own[0])}
            | self._extent(in_ranges(at_cells, own))
            for rule, own in cuts.items()
        }
        return pd.DataFrame(rows).T.rename_axis("rule")

    def change(self, before: np.ndarray, after: np.ndarray, outside: np.ndarray) -> pd.DataFrame:
        """`before` and `after` are from `in_ranges`, and `outside` says where the scenario is untested."""
        rows = {}
        for name, cells in {
            "kept": before & after,
            "gained": after & ~before,
            "lost": before & ~after,
        }.items():
            untested = np.mean(cells[:, 0] & outside)
            rows[name] = self._extent(cells)
            rows[name]["outside_share"] = untested / (rows[name]["share"] or 1)
            if self.hectares:
                rows[name]["outside_ha"] = untested * self.hectares
        return pd.DataFrame(rows).T.rename_axis("change")
