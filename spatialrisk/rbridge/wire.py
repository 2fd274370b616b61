"""Tables as plain vectors, which reticulate and rpy2 both carry unchanged. `wire.R` is the other end.

A table is {"names", "kinds", "values", "levels", "crs"}: for each column a kind, a vector of doubles,
and the strings that those number from 1 (for times their zone, and none for other numbers).
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta, timezone
from typing import Any
from zoneinfo import available_timezones

import geopandas as gpd
import numpy as np
import pandas as pd
from pandas.api import types

_TEXT = ("text", "factor", "geometry")


def _unpacked(kind: str, values: np.ndarray, levels: list[str]) -> Any:
    if kind in _TEXT:
        codes = np.nan_to_num(values).astype(int) - 1
        column = pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))
        return column if kind == "factor" else pd.Series(column).astype(object).where(column.codes >= 0, None)
    if kind == "time":
        times = pd.to_datetime(values, unit="s")
        if levels[0] == "UTC" or levels[0] not in available_timezones():  # the instants hold in any zone
            return times
        return times.tz_localize("UTC").tz_convert(levels[0])
    if kind == "date":
        return pd.Series(pd.to_datetime(values, unit="D")).dt.date
    if kind == "logical":
        return pd.Series(values).map({0: False, 1: True})
    return values.astype("int64") if kind == "integer" and np.isfinite(values).all() else values


def unpack(wire: Mapping[str, Any]) -> pd.DataFrame:
    parts = zip(wire["names"], wire["kinds"], wire["values"], wire["levels"], strict=True)
    columns = {}
    shapes = []
    for name, kind, values, levels in parts:
        # R's NA is a signalling NaN, which would warn in every later operation.
        column = _unpacked(kind, np.where(np.isnan(values), np.nan, values), list(levels))
        if kind == "geometry":
            shapes.append(column)
        else:
            columns[name] = column
    table = pd.DataFrame(columns)
    if not shapes:
        return table
    return gpd.GeoDataFrame(table, geometry=gpd.GeoSeries.from_wkb(shapes[0]), crs=wire["crs"] or None)


def _zone(times: pd.Series) -> str:
    """The time zone by name, or for a fixed offset as POSIX writes it, which counts westward."""
    zone = times.dt.tz
    if not isinstance(zone, timezone):
        return "UTC" if zone is None else str(zone)
    minutes = zone.utcoffset(None) // timedelta(minutes=1)
    if minutes % 60 == 0:
        return f"Etc/GMT{-minutes // 60:+d}" if minutes else "UTC"
    return f"LOCAL{'-' if minutes > 0 else '+'}{abs(minutes) // 60}:{abs(minutes) % 60:02d}"


def _packed(column: pd.Series) -> tuple[str, np.ndarray, list[str]]:
    if isinstance(column, gpd.GeoSeries):
        _, codes, shapes = _packed(pd.Series(column.to_wkb(hex=True)))
        return "geometry", codes, shapes
    if types.is_datetime64_any_dtype(column):
        elapsed = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        return "time", (elapsed / pd.Timedelta(seconds=1)).to_numpy(float), [_zone(column)]
    if column.dtype == object and types.infer_dtype(column.dropna()) == "date":
        return "date", ((pd.to_datetime(column) - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(float), []
    if types.is_numeric_dtype(column):
        small = types.is_integer_dtype(column) and (column.dropna().abs() < 2**31).all()
        kind = "logical" if types.is_bool_dtype(column) else "integer" if small else "number"
        return kind, column.to_numpy(float, na_value=np.nan, copy=True), []
    factor = pd.Categorical(column)
    kind = "factor" if isinstance(column.dtype, pd.CategoricalDtype) else "text"
    return kind, np.where(factor.codes < 0, np.nan, factor.codes + 1.0), list(map(str, factor.categories))


def pack(table: pd.DataFrame) -> dict[str, Any]:
    """A named index becomes the first column. A layer without coordinates becomes a plain table."""
    table = table.rename(columns=str).reset_index(drop=table.index.name is None)
    if isinstance(table, gpd.GeoDataFrame) and table.geometry.isna().all():
        table = pd.DataFrame(table.drop(columns=table.geometry.name))
    kinds, values, levels = map(list, zip(*(_packed(table[name]) for name in table), strict=True))
    crs = table.crs.to_wkt() if isinstance(table, gpd.GeoDataFrame) and table.crs else ""
    return {"names": list(table), "kinds": kinds, "values": values, "levels": levels, "crs": crs}
