"""The sheet of a probability sample: the columns by which it carries its own design through any program."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geodata.layers import as_layer
from spatialrisk.models.encoding import level_name
from spatialrisk.study.columns import MOST_SAMPLES

ID, STRATUM, WEIGHT, TAG, TARGET_ROW = "id", "stratum", "design_weight", "design", "target_row"
DEGREES = ("longitude", "latitude")
_SHAPEFILE_WEIGHT = WEIGHT[:10]
_OWN = (ID, STRATUM, WEIGHT, _SHAPEFILE_WEIGHT, TAG, TARGET_ROW, *DEGREES)
_TAG = (
    r"^spatialrisk sample=(?P<sample>\w+) n=(?P<n>\d+) cover=(?P<cover>[\d.e+-]+) "
    r"hectares=(?P<hectares>[\d.e+-]+) map=(?P<map>\w+) part=(?P<part>\d+) quota=(?P<quota>\d+)$"
)
_LISTED = 8
NO_MAP = "any"


@dataclass(frozen=True, kw_only=True)
class Frame:
    """What a sample was drawn from."""

    sample: str  # tells it from any other sample
    n: int
    cover: float  # the share of the source that was accessible
    hectares: float  # of that share; 0 if unknown
    map: str = NO_MAP  # the fingerprint of the assessment that guided it

    def tag(self, part: int, quota: int) -> str:
        """For a row of the stratum numbered `part`, which got `quota` points. No spreadsheet rounds text."""
        facts = asdict(self) | {"cover": f"{self.cover:.4g}", "hectares": f"{self.hectares:.10g}"}
        pairs = [f"{name}={value}" for name, value in (facts | {"part": part, "quota": quota}).items()]
        return " ".join(["spatialrisk", *pairs])


@dataclass(frozen=True, kw_only=True)
class Sheet:
    weights: str  # the column
    frame: Frame | None = None  # None if the tags were removed
    n_deleted: int = 0
    inflation: pd.Series | None = None  # by which each row's weight makes up for its stratum's deleted rows


def weight_column(table: pd.DataFrame) -> str | None:
    return next((name for name in (WEIGHT, _SHAPEFILE_WEIGHT) if name in table), None)


def _tags(table: pd.DataFrame) -> pd.DataFrame:
    text = table[TAG].astype(str).str.strip() if TAG in table else pd.Series(dtype=str)
    return text.str.extract(_TAG).dropna()


def is_sheet(table: pd.DataFrame) -> bool:
    return weight_column(table) is not None and ({ID, STRATUM} <= set(table) or len(_tags(table)) > 0)


def open_samples(
    source: Any, what: str, coords: Any, *, reserved: Collection[str], encoding: str | None
) -> gpd.GeoDataFrame:
    """Any samples. A sheet gets back what other programs take from it: its CRS, and its headers' case."""
    layer = as_layer(source, what, coords, reserved=reserved, encoding=encoding, most_rows=MOST_SAMPLES)
    lowered = {
        name: name.lower() for name in layer if name.lower() in set(_OWN) - {*layer} and name not in reserved
    }
    restored = layer.rename(columns=lowered)
    if not is_sheet(restored):
        if len(_tags(restored)):
            layer.attrs["notes"] += (
                f"Without their column {WEIGHT!r}, the samples are no probability sample.",
            )
        return layer
    if layer.crs is not None or not set(DEGREES) <= set(restored):
        return restored
    table = pd.DataFrame(restored.drop(columns="geometry"))
    notes = [note for note in layer.attrs["notes"] if not note.startswith("The coordinates of")]
    table.attrs = layer.attrs | {"notes": notes}
    return as_layer(table, what, DEGREES).set_crs(4326)


def named_rows(table: pd.DataFrame, chosen: np.ndarray | pd.Series) -> str:
    """By their ids if they all have one, and else by their numbers."""
    rows = table[np.asarray(chosen)]
    rows = rows[~rows.index.duplicated()]
    has_ids = ID in rows and rows[ID].notna().all()
    names = [level_name(name) for name in (rows[ID] if has_ids else rows.index + 1)]
    more = f", and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return f"{'id' if has_ids else 'row'} {', '.join(names[:_LISTED])}{more}"


def _check_rows(table: pd.DataFrame, tags: pd.DataFrame) -> None:
    if tags["sample"].nunique() > 1:
        raise InputError(
            f"The sheet holds rows of {tags['sample'].nunique()} different samples (see its column {TAG!r}), "
            "whose weights do not go together; use one at a time, or give verify one after the other."
        )
    repeated = table[ID].duplicated() & table[ID].notna() if ID in table else np.zeros(len(table), bool)
    repeated = repeated & table.index.isin(tags.index)
    if repeated.any():
        raise InputError(
            f"The sheet has a point more than once ({named_rows(table, repeated)}); keep one row for each."
        )


def read_sheet(table: pd.DataFrame) -> Sheet:
    """`table` must have a column of design weights."""
    weights = weight_column(table)
    assert weights is not None
    tags = _tags(table[table[weights].notna()])
    if tags.empty:
        return Sheet(weights=weights)
    _check_rows(table, tags)
    first = tags.iloc[0]
    frame = Frame(
        sample=first["sample"],
        n=int(first["n"]),
        cover=float(first["cover"]),
        hectares=float(first["hectares"]),
        map=first["map"],
    )
    sheet = Sheet(weights=weights, frame=frame)
    if table[weights].count() > len(tags):  # some tags were edited, so deleted rows cannot be counted
        if table[weights].count() > frame.n:
            strangers = table[weights].notna() & ~table.index.isin(tags.index)
            raise InputError(
                f"The sheet has rows that were not drawn with it ({named_rows(table, strangers)}); remove "
                "them, or clear their design weights."
            )
        return sheet
    quotas = tags["quota"].astype(int).groupby(tags["part"])
    if lacking := frame.n - quotas.first().sum():
        raise InputError(
            f"Every row of a stratum has gone from the sheet ({lacking:,} of its {frame.n:,} points), so "
            "that ground has no sample; put them back, and label at least two."
        )
    inflation = quotas.transform("first") / quotas.transform("size")
    return replace(sheet, n_deleted=max(frame.n - len(tags), 0), inflation=inflation)
