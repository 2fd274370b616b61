"""The table of means and totals: its rows, and its forms for a layer and for a reader."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.registry import MOST_CLASS_BANDS, REGRESSION, WHOLE
from spatialrisk.totals.means import Means
from spatialrisk.units import per_area

DESIGN = "design"
MODEL = "model"
JOINED = "joined"
# What the column `note` can say of a zone.
NO_CELL = "no cell of the target"
NO_SAMPLES = "no samples"
FEW_SAMPLES = "few samples"
_TOTALS = {"total": "mean", "total_se": "se", "total_low": "low", "total_high": "high"}
_FIGURES = ["mapped", "mean", "se", "low", "high"]
_ORDER = ["zone", "class", *_FIGURES, "area_ha", *_TOTALS, "basis", "n_samples", "note", "verdict"]
_IN_LAYER = {"mapped": "mapped", "mean": "mean", "se": "mean_se", "low": "mean_low", "high": "mean_high"} | {
    name: name for name in _TOTALS
}


def total_rows(
    zone: str,
    classes: list[str],
    *,
    mapped: np.ndarray | None,
    means: Means | None,
    hectares: float | None,
    basis: str,
    n_samples: int,
    note: str,
    verdicts: list[str] | None,
) -> list[dict[str, Any]]:
    """One for an amount, or one for each class."""
    names: list[Any] = classes or [None]
    unknown = np.full(len(names), np.nan)
    figures = (means or Means(*[unknown] * 4))._asdict()
    figures["mean"] = figures.pop("value")
    figures["mapped"] = unknown if mapped is None else mapped
    figures["verdict"] = verdicts or [""] * len(names)
    shared = {
        "area_ha": np.nan if hectares is None else hectares,
        "basis": basis,
        "n_samples": n_samples,
        "note": note,
    }
    return [
        {"zone": zone, "class": name} | {column: values[at] for column, values in figures.items()} | shared
        for at, name in enumerate(names)
    ]


def hectare_factor(task: str, unit: str | None) -> float | None:
    """The total of one hectare with a mean of 1. An amount that is not per area has none."""
    if task != REGRESSION:
        return 1.0
    density = per_area(unit)
    return density.per_hectare if density else None


def table_of_totals(rows: list[dict[str, Any]], factor: float | None) -> pd.DataFrame:
    """`rows`, with their totals where there are any. `factor` is that of `hectare_factor`."""
    table = pd.DataFrame(rows).astype({"class": object})
    if table["area_ha"].isna().all():
        table = table.drop(columns="area_ha")
    elif factor:
        table = table.assign(
            **{total: table[mean] * table["area_ha"] * factor for total, mean in _TOTALS.items()}
        )
    return table[[name for name in _ORDER if name in table]]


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
