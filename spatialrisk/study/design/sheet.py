"""The sheet of a probability sample: the columns by which it carries its own design through any program."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.layers.opening import as_layer
from spatialrisk.io.output.layers import with_columns
from spatialrisk.models.encoding import level_name
from spatialrisk.study.columns.values import MOST_SAMPLES
from spatialrisk.study.design.blinding import Hidden, seal, unseal
from spatialrisk.wording import listed

ID = "id"
STRATUM = "stratum"
WEIGHT = "design_weight"
TAG = "design"
TARGET_ROW = "target_row"
DEGREES = ("longitude", "latitude")
_SHAPEFILE_LETTERS = 10
_SHAPEFILE_WEIGHT = WEIGHT[:_SHAPEFILE_LETTERS]
_OWN = (ID, STRATUM, WEIGHT, TAG, TARGET_ROW, *DEGREES)
_TAG = (
    r"^spatialrisk sample=(?P<sample>\w+) n=(?P<n>\d+) cover=(?P<cover>[\d.e+-]+) "
    r"hectares=(?P<hectares>[\d.e+-]+) map=(?P<map>\w+) part=(?P<part>\d+) quota=(?P<quota>\d+)$"
)
_OPENING = "spatialrisk sample="
_SEALED = r"^(?P<frame>spatialrisk sample=(?P<sample>\w+) .*) sealed=(?P<sealed>\w*)$"
NO_MAP = "any"
HIDDEN = "hidden"  # every stratum of a blind sheet


@dataclass(frozen=True, kw_only=True)
class Frame:
    """What a sample was drawn from."""

    sample: str  # tells it from any other sample
    n: int
    cover: float  # the share of the source that was accessible
    hectares: float  # of that share; 0 if unknown
    map: str = NO_MAP  # the fingerprint of the assessment that guided it

    def _text(self) -> str:
        """No spreadsheet rounds text."""
        facts = asdict(self) | {"cover": f"{self.cover:.4g}", "hectares": f"{self.hectares:.10g}"}
        return " ".join(["spatialrisk", *(f"{name}={value}" for name, value in facts.items())])

    def tag(self, part: int, quota: int) -> str:
        """The design's text for a row of the stratum numbered `part`, which got `quota` points."""
        return f"{self._text()} part={part} quota={quota}"

    def blind_tag(self, hidden: Hidden) -> str:
        return f"{self._text()} sealed={seal(hidden, self.sample)}"


@dataclass(frozen=True, kw_only=True)
class Sheet:
    weights: str  # the column
    frame: Frame | None = None  # None if the tags were removed
    is_unstated: bool = False  # it is taken for a probability sample by its columns alone
    n_deleted: int = 0
    inflation: pd.Series | None = None  # by which each row's weight makes up for its stratum's deleted rows


def weight_column(table: pd.DataFrame) -> str | None:
    return next((name for name in (WEIGHT, _SHAPEFILE_WEIGHT) if name in table), None)


def _tags(table: pd.DataFrame) -> pd.DataFrame:
    text = table[TAG].astype(str).str.strip() if TAG in table else pd.Series(dtype=str)
    return text.str.extract(_TAG).dropna()


def is_sheet(table: pd.DataFrame) -> bool:
    return weight_column(table) is not None and ({ID, STRATUM} <= set(table) or len(_tags(table)) > 0)


def _tag_column(table: pd.DataFrame) -> str | None:
    """Found by its text, whatever it is called now."""
    texts = table.select_dtypes(["object", "string", "category"])
    for name in sorted(texts, key=lambda name: name != TAG):
        if texts[name].dropna().head(100).astype(str).str.strip().str.startswith(_OPENING).any():
            return name
    return None


def _spelled(name: str) -> str:
    return re.sub(r"[ .-]", "_", name.lower())


def _own_names(table: pd.DataFrame, tags: str | None) -> dict[str, str]:
    """The column that holds each of a sheet's own, after a tool has changed their case or added to them."""
    weights = next((name for name in table if WEIGHT in _spelled(name)), "")
    before, found, after = _spelled(tags or weights).partition(TAG if tags else WEIGHT)
    affixed = {own: f"{before}{own}{after}" if found else own for own in _OWN}
    by_lower = {_spelled(name): name for name in sorted(table, key=str.islower)}
    names = {}
    for own, spelling in affixed.items():
        spellings = (spelling, spelling[:_SHAPEFILE_LETTERS], own, own[:_SHAPEFILE_LETTERS])
        if name := next(filter(None, map(by_lower.get, spellings)), None):
            names[own] = name
    return names | ({TAG: tags} if tags else {})


def _unsealed(layer: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A blind sheet as an open one."""
    sealed = layer[TAG].astype(str).str.strip().str.extract(_SEALED).dropna()
    if sealed.empty:
        return layer
    rows = [unseal(text, sample) for text, sample in zip(sealed["sealed"], sealed["sample"], strict=True)]
    if damaged := [row for row, found in zip(sealed.index, rows, strict=True) if found is None]:
        raise InputError(
            f"The column {TAG!r} of the sheet was changed ({named_rows(layer, layer.index.isin(damaged))}); "
            "copy it again from the sheet as it was drawn."
        )
    hidden = pd.DataFrame(rows, sealed.index).convert_dtypes()
    part = hidden["part"].astype(str)
    tags = sealed["frame"] + " part=" + part + " quota=" + hidden["quota"].astype(str)
    return layer.assign(
        **{ID: hidden["id"], STRATUM: "S" + part, WEIGHT: hidden["weight"].astype(float), TAG: tags}
    )


def _restored(layer: gpd.GeoDataFrame, what: str, reserved: Collection[str]) -> gpd.GeoDataFrame:
    """The layer with a sheet's columns under their own names. Any other layer stays as it is."""
    tags = _tag_column(layer)
    names = _own_names(layer, tags)
    if not (tags or {ID, STRATUM, WEIGHT} <= set(names)):
        return layer
    changed = {own: name for own, name in names.items() if name not in (own, _SHAPEFILE_WEIGHT)}
    recased = {name: own for own, name in changed.items() if name.lower() == own and name not in reserved}
    copied = {own: name for own, name in changed.items() if name not in recased}
    found = with_columns(
        layer.rename(columns=recased),
        pd.DataFrame({own: layer[name] for own, name in copied.items()}, layer.index),
        any_case=False,
    )
    found = _unsealed(found) if tags else found
    notes = (
        [f"The sheet's design was read from the columns {listed(map(repr, copied.values()))}."]
        if copied
        else []
    )
    found.attrs = layer.attrs | {"notes": (*layer.attrs["notes"], *notes)}
    weights = weight_column(found)
    if tags and (weights is None or found[weights].isna().all()):
        raise InputError(
            f"The column {tags!r} of {what} shows a probability sample, but the column {WEIGHT!r} is lost; "
            "copy it from the sheet as it was drawn. To use the points as ordinary samples, remove "
            f"{tags!r}."
        )
    if not tags and found[STRATUM].eq(HIDDEN).all():
        raise InputError(
            f"This blind sheet has lost its column {TAG!r}, which holds its strata, weights and area; copy "
            "it from the sheet as it was drawn."
        )
    return found


def open_samples(
    source: Any, what: str, coords: Any, *, reserved: Collection[str], encoding: str | None
) -> gpd.GeoDataFrame:
    """Any samples. A sheet gets back what other programs take from it: its CRS, and its columns' names."""
    layer = as_layer(source, what, coords, reserved=reserved, encoding=encoding, most_rows=MOST_SAMPLES)
    restored = _restored(layer, what, reserved)
    if not is_sheet(restored):
        return layer
    if layer.crs is not None:
        return restored
    if not set(DEGREES) <= set(restored):
        return restored.set_crs(4326) if restored.attrs.get("degrees") else restored
    table = pd.DataFrame(restored.drop(columns="geometry"))
    notes = [note for note in restored.attrs["notes"] if note not in layer.attrs.get("guesses", ())]
    table.attrs = layer.attrs | {"notes": notes}
    return as_layer(table, what, DEGREES).set_crs(4326)


def named_rows(table: pd.DataFrame, chosen: np.ndarray | pd.Series) -> str:
    """Name the chosen rows by their ids if they all have one, and else by their numbers."""
    rows = table[np.asarray(chosen)]
    rows = rows[~rows.index.duplicated()]
    has_ids = ID in rows and rows[ID].notna().all()
    names = [level_name(name) for name in (rows[ID] if has_ids else rows.index + 1)]
    return f"{'id' if has_ids else 'row'} {listed(names)}"


def _check_rows(table: pd.DataFrame, tags: pd.DataFrame, visits: pd.DataFrame) -> None:
    if tags["sample"].nunique() > 1:
        raise InputError(
            f"The sheet holds rows of {tags['sample'].nunique()} different samples (see its column {TAG!r}), "
            "whose weights do not go together; use one at a time, or give verify one after the other."
        )
    repeated = table.index.isin(visits.index[visits.duplicated()])
    if repeated.any():
        raise InputError(
            f"The sheet has a point more than once ({named_rows(table, repeated)}); keep one row for each, "
            "or name the column of the visits' dates with time=."
        )


def _points(table: gpd.GeoDataFrame) -> pd.Series:
    """What tells the sheet's points apart: their ids, or else their places, or else their rows."""
    for name in (ID, TARGET_ROW):
        if name in table and table[name].notna().all():
            return table[name]
    return table.geometry.to_wkb() if table.geometry.notna().all() else table.index.to_series()


def read_sheet(table: gpd.GeoDataFrame, time: str | None = None) -> Sheet:
    """`table` must have a column of design weights. With `time`, a point may have several visits."""
    weights = weight_column(table)
    assert weights is not None
    tags = _tags(table[table[weights].notna()])
    if tags.empty:
        return Sheet(weights=weights, is_unstated=is_sheet(table))
    tagged = table.loc[tags.index]
    points = _points(tagged)
    _check_rows(table, tags, pd.DataFrame({"point": points, "time": tagged.get(time)}))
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
    n_points = points.groupby(tags["part"]).transform("nunique")
    n_visits = points.groupby(points).transform("size")  # which share their point's weight
    inflation = quotas.transform("first") / n_points / n_visits
    return replace(sheet, n_deleted=max(frame.n - points.nunique(), 0), inflation=inflation)
