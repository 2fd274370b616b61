"""The zones of a job: what each is called, and the ground that it covers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from spatialrisk.errors import InputError
from spatialrisk.io.layers.opening import require_columns
from spatialrisk.io.layers.polygons import shapes_in
from spatialrisk.models.encoding import level_name
from spatialrisk.registry import WHOLE
from spatialrisk.study.columns.values import is_text, near_miss, tidy
from spatialrisk.wording import listed

_NAME = re.compile(r"(zone_?)?name|zone", re.IGNORECASE)
_MEASURE = re.compile(
    r"(.*[_ .])?(area|ha|hectares|km2|m2|perimeter|len|leng|length)([_ .].*)?", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class Zones:
    layer: gpd.GeoDataFrame  # a row for each zone, with the user's columns and in the user's CRS
    names: list[str]
    shapes: np.ndarray  # in the target's CRS
    column: str | None  # of the names
    reason: str  # why that one
    notes: list[str]


def _could_name(column: pd.Series) -> bool:
    """Text or codes, in most rows."""
    filled = tidy(column).dropna()
    if 2 * len(filled) < len(column) or filled.dtype.kind in "bM":
        return False
    return is_text(filled) or bool((filled % 1 == 0).all() and not _MEASURE.fullmatch(str(column.name)))


def _choose_column(layer: gpd.GeoDataFrame) -> tuple[str | None, str]:
    """The column that names the zones, and why. One that would join polygons is the last choice."""
    columns = {
        name: tidy(layer[name]).dropna()
        for name in layer.drop(columns="geometry")
        if _could_name(layer[name])
    }
    distinct = [name for name, column in columns.items() if column.is_unique]
    varied = [name for name, column in columns.items() if column.nunique() > 1]
    choices = {
        "it is the first column of text that tells the zones apart": [
            name for name in distinct if is_text(columns[name])
        ],
        "its name says so": [name for name in columns if _NAME.fullmatch(name)],
        "it is the first column of codes that tells the zones apart": distinct,
        "no other column could name the zones": varied if len(varied) == 1 else [],
    }
    for reason, names in choices.items():
        if names:
            return names[0], reason
    if varied:
        raise InputError(
            "No column of the zones tells them all apart, and their names could be in "
            f"{listed(map(repr, varied))}; choose one with zone_name=. Polygons that share a name are one "
            "zone."
        )
    return None, "no column could name the zones"


def _names(layer: gpd.GeoDataFrame, column: str | None) -> pd.Series:
    numbers = pd.Series(layer.index + 1, layer.index).astype(str)
    if column is None:
        return numbers
    names = (
        tidy(layer[column])
        .astype(object)
        .map(level_name, na_action="ignore")
        .replace(WHOLE, f"{WHOLE} (zone)")
    )
    spellings = list(names.dropna().unique())
    if len(spellings) < names.count() and (pair := near_miss(spellings, spellings)):
        raise InputError(
            f"The zones' column {column!r} has both {pair[0]!r} and {pair[1]!r}; spell one zone one way, or "
            "choose a column of codes with zone_name=."
        )
    return names.where(names.notna(), "unnamed (row " + numbers + ")")


def _dissolved(layer: gpd.GeoDataFrame, names: pd.Series) -> gpd.GeoDataFrame:
    """A row for each name. It keeps the values on which the polygons agree."""
    if names.is_unique:
        return layer.reset_index(drop=True)
    by_name = layer.drop(columns="geometry").groupby(names, sort=False)
    shapes = [shapely.union_all(parts.to_numpy()) for _, parts in layer.geometry.groupby(names, sort=False)]
    agreed = by_name.first().where(by_name.nunique(dropna=False) == 1)
    return gpd.GeoDataFrame(agreed.reset_index(drop=True), geometry=shapes, crs=layer.crs)


def _notes(layer: gpd.GeoDataFrame, names: pd.Series, column: str | None) -> Iterator[str]:
    if column and (blank := tidy(layer[column]).isna()).any():
        yield f"Zones with no name in {column!r} are called by their rows: {listed(names[blank])}."
    if not names.is_unique:
        shared = names[names.duplicated()].unique()
        yield f"Polygons that share a name in {column!r} are one zone: {listed(shared)}."


def read_zones(
    polygons: gpd.GeoDataFrame, stated: str | None, crs: CRS | None, extent: Sequence[float] | None
) -> Zones:
    """`stated` is the column of names, if the user gave one. `extent` holds the target's bounds in `crs`."""
    column: str | None
    if stated is None:
        column, reason = _choose_column(polygons)
    else:
        require_columns(polygons.drop(columns="geometry"), [stated], "the zones", "zone_name")
        column = stated
        reason = "it was named by the option zone name"
    names = _names(polygons, column)
    layer = _dissolved(polygons, names)
    return Zones(
        layer=layer,
        names=list(names.unique()),
        shapes=shapes_in(layer, crs, extent, "the zones"),
        column=column,
        reason=reason,
        notes=list(_notes(polygons, names, column)),
    )
