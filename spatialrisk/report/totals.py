"""The table of means and totals: its rows, and its forms for a layer and for a reader."""

from __future__ import annotations

import numpy as np
import pandas as pd

from spatialrisk.estimators.means import Means
from spatialrisk.registry import MOST_CLASS_BANDS
from spatialrisk.report.record import WHOLE

DESIGN, MODEL, JOINED = "design", "model", "joined"
_TOTALS = {"total": "mean", "total_low": "low", "total_high": "high"}
_ORDER = ["zone", "class", "mapped", "mean", "low", "high", "area_ha", *_TOTALS, "basis", "n_samples", "note"]
_IN_LAYER = {"mapped": "mapped", "mean": "mean", "low": "mean_low", "high": "mean_high"} | {
    name: name for name in _TOTALS
}


def total_rows(
    zone: str,
    classes: list[str] | None,
    *,
    mapped: np.ndarray | None,
    means: Means | None,
    hectares: float | None,
    basis: str,
    n_samples: int,
    note: str,
) -> pd.DataFrame:
    value, low, high = means or (np.nan,) * 3
    return pd.DataFrame(
        {
            "zone": zone,
            "class": pd.Series([None] if classes is None else classes, dtype=object),
            "mapped": np.nan if mapped is None else mapped,
            "mean": value,
            "low": low,
            "high": high,
            "area_ha": np.nan if hectares is None else hectares,
            "basis": basis,
            "n_samples": n_samples,
            "note": note,
        }
    )


def with_totals(table: pd.DataFrame) -> pd.DataFrame:
    """Each mean times its area. Where no area is known, those columns go."""
    if "area_ha" not in table or table["area_ha"].isna().all():
        return table[[name for name in _ORDER if name not in ("area_ha", *_TOTALS)]]
    return table.assign(**{total: table[mean] * table["area_ha"] for total, mean in _TOTALS.items()})[_ORDER]


def by_zone(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each zone, as a layer needs. A class's columns end in its name."""
    rows = table[table["zone"] != WHOLE].set_index("zone")
    figures = rows[[name for name in _IN_LAYER if name in rows]].rename(columns=_IN_LAYER)
    parts = []
    if "area_ha" in rows:  # under a name that the user's own areas are unlikely to have
        parts.append(rows["area_ha"][~rows.index.duplicated()].rename("assessed_ha").to_frame())
    names = rows["class"].dropna().unique()
    if not len(names):
        parts.append(figures)
    elif len(names) <= MOST_CLASS_BANDS:  # a GeoPackage has room for 2,000 columns
        parts += [figures[(rows["class"] == name).to_numpy()].add_suffix(f"_{name}") for name in names]
    return pd.concat([pd.DataFrame(index=rows.index.unique()), *parts], axis="columns")
