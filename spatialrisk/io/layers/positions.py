"""Where the rows of a plain table are: from two columns of coordinates, or from one of geometries."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import could_be_degrees
from spatialrisk.geo.shapes import plain_shapes
from spatialrisk.io.tables.column_types import as_numbers_if_all

_USUAL = [
    ("x", "y"),
    ("easting", "northing"),
    ("east", "north"),
    *((east, north) for east in ("lon", "long", "lng", "longitude") for north in ("lat", "latitude")),
    ("decimallongitude", "decimallatitude"),
]
# These match a name's letters and digits. They count only where they leave no choice.
_LONGITUDE, _LATITUDE = (
    rf"(gps|dec|decimal|dd)?({axis})(dd|deg|degrees|dec|decimal|wgs84)?"
    for axis in ("lon|long|lng|longitude", "lat|latitude")
)
_EAST, _NORTH = (
    rf"(point|coord|utm)?({axis})(coord|coordinate|utm|m)?|utm{letter}"
    for axis, letter in (("x|easting", "e"), ("y|northing", "n"))
)
_SHAPE_COLUMNS = (
    "wkt",
    "geometry",
    ".geo",
    "geom",
    "the_geom",
    "wkt_geom",
    "wkb_geometry",
    "wkb",
    "geojson",
    "shape",
)
_WKT = r"(?i)(SRID=\d+;)?\s*((MULTI)?(POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)[ ZM]*(\(|EMPTY)"
_WKB = r"(\\x)?0[01][0-9A-Fa-f]{16,}$"
_GEOJSON = r'(?s)\{.*"(coordinates|geometries)"'


def _is_named(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower())))


def _usual_pair(names: list[str], what: str, notes: list[str]) -> tuple[str, ...]:
    pairs = []
    for usual in _USUAL:
        easts, norths = ([name for name in names if name.lower() == axis] for axis in usual)
        found = list(product(easts, norths))
        # R calls its row numbers X, which is no partner for y where there is an x.
        pairs += [(east, north) for east, north in found if east[0].islower() == north[0].islower()] or found
    if len(pairs) > 1 and pairs[0][0].lower() == "x":
        notes.append(
            f"The coordinates of {what} were taken from {' and '.join(pairs[0])}, not from "
            f"{' and '.join(pairs[1])}."
        )
    return pairs[0] if pairs else ()


def _rarer_pair(table: pd.DataFrame, names: list[str], what: str, notes: list[str]) -> tuple[str, ...]:
    pairs = [
        (east, north)
        for east_like, north_like in ((_EAST, _NORTH), (_LONGITUDE, _LATITUDE))
        for east in names
        if _is_named(east, east_like) and as_numbers_if_all(table[east]) is not None
        for north in names
        if _is_named(north, north_like) and as_numbers_if_all(table[north]) is not None
    ]
    if len(pairs) > 1:
        notes.append(
            f"No coordinates were taken for {what}, since they could be {' and '.join(pairs[0])} or "
            f"{' and '.join(pairs[1])}. Name the two columns to use them."
        )
    return pairs[0] if len(pairs) == 1 else ()


def _axis(column: pd.Series, what: str) -> np.ndarray:
    numbers = as_numbers_if_all(column)
    if numbers is None:
        numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
        bad = column[column.notna() & numbers.isna()]
    else:
        bad = column[np.isinf(numbers)]
    if len(bad):
        kind = "is infinite" if np.isinf(numbers[bad.index[0]]) else "is not a plain number"
        raise InputError(
            f"The coordinate {str(bad.iloc[0])!r} in column {column.name!r} of {what} {kind}; write it as a "
            "decimal number."
        )
    return numbers.to_numpy()


def _points(
    table: pd.DataFrame, pair: tuple[str, ...], what: str, notes: list[str]
) -> tuple[gpd.GeoSeries, bool]:
    """The points, and whether the columns' names mean degrees."""
    east, north = pair
    x = _axis(table[east], what)
    y = _axis(table[north], what)
    degrees = _is_named(east, _LONGITUDE) and _is_named(north, _LATITUDE)
    if _is_named(east, _LATITUDE) and _is_named(north, _LONGITUDE):
        degrees = True
        notes.append(
            f"As asked, {east!r} of {what} was read as longitude and {north!r} as latitude, though by their "
            "names they seem swapped."
        )
    elif degrees and could_be_degrees(y, x) and not could_be_degrees(x, y):
        notes.append(f"The columns {east!r} and {north!r} of {what} seem swapped: a latitude is beyond 90.")
    points = np.where(np.isnan(x) | np.isnan(y), None, shapely.points(x, y))
    return gpd.GeoSeries(points, table.index), degrees


def _holds_shapes(column: pd.Series) -> bool:
    first = column.dropna().head(20).astype(str)
    return any(re.match(form, cell) for cell in first for form in (_WKT, _WKB, _GEOJSON))


def _parsed(cell: str) -> tuple[shapely.Geometry | None, str | None]:
    """A geometry, and the CRS that it names."""
    if cell.startswith("{"):
        named = re.search(r'"name"\s*:\s*"([^"]+)"', cell) if '"crs"' in cell else None
        return shapely.from_geojson(cell, on_invalid="ignore"), named[1] if named else None
    if re.match(_WKB, cell):
        shape = shapely.from_wkb(cell.removeprefix("\\x"), on_invalid="ignore")
        srid = shapely.get_srid(shape)
    else:
        prefix, _, wkt = cell.rpartition(";")
        shape = shapely.from_wkt(wkt, on_invalid="ignore")
        srid = int(re.sub(r"\D", "", prefix) or 0)
    return shape, f"EPSG:{srid}" if srid > 0 else None


def _shapes(column: pd.Series, what: str, notes: list[str]) -> gpd.GeoSeries:
    """Read shapes from WKT, EWKT, hexadecimal WKB or GeoJSON."""
    text = column.dropna().astype(str).str.strip()
    text = text[text != ""]
    parsed = pd.DataFrame([_parsed(cell) for cell in text], index=text.index, columns=["shape", "crs"])
    if unread := parsed["shape"].isna().sum():
        notes.append(
            f"In the column {column.name!r} of {what}, {unread:,} of the cells hold no readable geometry."
        )
    shapes = plain_shapes(gpd.GeoSeries(parsed["shape"]).reindex(column.index))
    systems = parsed["crs"][shapes[text.index].notna()].fillna("").unique()
    if len(systems) > 1:
        raise InputError(
            f"The geometries in column {column.name!r} of {what} are in several CRSs; export them in one."
        )
    if not any(systems):
        # GeoJSON is in degrees by its specification, but databases also write it in projections.
        geojson = len(systems) and text.str.startswith("{").any()
        x, y = shapes.total_bounds.reshape(2, 2).T if geojson else (np.inf, np.inf)
        return shapes.set_crs(4326) if could_be_degrees(x, y) or could_be_degrees(y, x) else shapes
    try:
        return shapes.set_crs(CRS.from_user_input(systems[0]))
    except CRSError:
        notes.append(f"The CRS {systems[0]} that {what} names is unknown, and was not used.")
        return shapes


def locate(
    table: pd.DataFrame,
    coords: Sequence[str] | None,
    *,
    reserved: Collection[str],
    what: str,
    notes: list[str],
) -> tuple[pd.DataFrame, gpd.GeoSeries, dict[str, Any]]:
    """The table's other columns, its geometries, and the `attrs` that say which columns made them."""
    free = [name for name in table if name not in reserved]
    written = [name for usual in _SHAPE_COLUMNS for name in free if name.lower() == usual]
    written = [name for name in written if _holds_shapes(table[name])]
    pair = tuple(coords) if coords is not None else _usual_pair(free, what, notes)
    if coords is None and not pair and not written:
        pair = _rarer_pair(table, free, what, notes)
    if not pair and written:
        shapes = _shapes(table[written[0]], what, notes)
        table = table.drop(columns=written[0])
        if shapes.isna().all():  # Earth Engine writes empty MultiPoints when told to drop the geometries
            return locate(table, coords, reserved=reserved, what=what, notes=notes)
        return table, shapes, {}
    if "geometry" in table and ("geometry" in written or table["geometry"].isna().all()):
        table = table.drop(columns="geometry")
    if not pair:
        return table, gpd.GeoSeries([None] * len(table), table.index), {}
    points, degrees = _points(table, pair, what, notes)
    return table, points, {"coords": pair, "degrees": degrees}


def coordinate_columns(layer: gpd.GeoDataFrame) -> set[str]:
    """The columns that say where the rows are, also in a layer that was saved with its points beside them."""
    if "coords" in layer.attrs or layer.geometry.isna().all():
        return set(layer.attrs.get("coords", ()))
    table = pd.DataFrame(layer.drop(columns="geometry"))
    found = set(_usual_pair(list(table), "", []) or _rarer_pair(table, list(table), "", []))
    points = layer.geometry.to_numpy()
    x = shapely.get_x(points)
    y = shapely.get_y(points)
    numbers = table.select_dtypes("number")
    easts = [name for name, column in numbers.items() if _repeats(column, x)]
    norths = [name for name, column in numbers.items() if _repeats(column, y)]
    return found.union(easts, norths) if easts and norths else found


def _repeats(column: pd.Series, axis: np.ndarray) -> bool:
    placed = np.isfinite(axis)
    values = column.to_numpy(float, na_value=np.nan)
    return bool(placed.any() and np.allclose(values[placed], axis[placed], rtol=1e-9, atol=0))


def _stranded_zeros(xy: np.ndarray) -> int:
    """How many points are at (0, 0), if the others keep away from it by several times their spacing."""
    zero = (xy == 0).all(axis=1)
    others = xy[~zero & np.isfinite(xy).all(axis=1)]
    if not zero.any() or len(others) < 5:
        return 0
    spacing = np.ptp(others, axis=0).max() / np.sqrt(len(others))
    return int(zero.sum()) if np.hypot(*others.T).min() > 3 * spacing else 0


def position_notes(layer: gpd.GeoDataFrame, coords: Sequence[str] | None, what: str) -> list[str]:
    """What is doubtful about where the rows are."""
    notes = []
    xy = np.column_stack([shapely.get_x(layer.geometry.values), shapely.get_y(layer.geometry.values)])
    if zeros := _stranded_zeros(xy):
        notes.append(
            f"In {what}, {zeros:,} of the rows are at exactly (0, 0), far from all the others. If that "
            "stands for an unknown place, leave those coordinates empty."
        )
    if coords is not None and len(coords) == 2 and set(coords) <= set(layer):
        stated = layer[list(coords)].apply(pd.to_numeric, errors="coerce").astype(float).to_numpy()
        if (np.abs(stated - xy) > 1e-6 * np.abs(xy)).any():
            notes.append(f"The geometries of {what} were used, not the columns {' and '.join(coords)}.")
    return notes
