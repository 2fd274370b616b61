"""Point and polygon layers, from files or from memory."""

from __future__ import annotations

import difflib
import os
import warnings
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from spatialrisk.arguments import CRSLike, PathLike
from spatialrisk.declarations.reading import READ_POINTS
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import as_crs
from spatialrisk.geo.shapes import plain_shapes, single_points
from spatialrisk.geo.utm_zones import check_utm_zones
from spatialrisk.io.layers.fields import plain_fields
from spatialrisk.io.layers.files import holds_layer, read_file, too_many_rows
from spatialrisk.io.layers.positions import locate, position_notes

__all__ = [
    "as_layer",
    "coordinates",
    "is_layer",
    "located",
    "read_points",
    "require_columns",
    "single_points",
]
_OF_DOWNLOADS = {"gbifID", "coordinates_obscured"}  # GBIF and iNaturalist give every record in WGS84


def is_layer(source: Any) -> bool:
    """Whether `source` is a table or vector layer, as opposed to rasters."""
    if isinstance(source, str | os.PathLike):
        return holds_layer(source)
    return isinstance(source, pd.DataFrame | gpd.GeoSeries | np.ndarray)


def require_columns(
    table: pd.DataFrame | Iterable[str], names: Iterable[str], what: str, option: str
) -> None:
    have = [str(column) for column in table if column != "geometry"]
    for name in names:
        if name not in table:
            close = difflib.get_close_matches(str(name), have, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(have[:30])}."
            raise InputError(f"No column {name!r} ({option}=) in {what}; {hint}")


def _as_table(source: Any, what: str, encoding: str | None, most_rows: int | None) -> pd.DataFrame:
    if isinstance(source, str | os.PathLike):
        table = read_file(source, encoding=encoding, most_rows=most_rows)
    elif isinstance(source, gpd.GeoSeries):
        table = gpd.GeoDataFrame(geometry=source)
    elif isinstance(source, pd.DataFrame):
        table = source
    elif isinstance(source, np.ndarray | list):
        table = pd.DataFrame(source).add_prefix("x")
    else:
        raise InputError(f"Cannot use a {type(source).__name__} as {what}; give a path or a (Geo)DataFrame.")
    if len(table) == 0:
        raise InputError(f"There are no rows in {what}; check the file and any filter or selection.")
    if most_rows is not None and len(table) > most_rows:
        raise too_many_rows(what, most_rows)
    if table.columns.has_duplicates:
        raise InputError(
            f"Two columns of {what} are named {table.columns[table.columns.duplicated()][0]!r}; rename one."
        )
    return table.reset_index(drop=True).rename(columns=str)


def _own_shapes(table: pd.DataFrame) -> gpd.GeoSeries | None:
    name = table.active_geometry_name if isinstance(table, gpd.GeoDataFrame) else None
    column = table.get(name or "geometry")
    return gpd.GeoSeries(column) if column is not None and column.dtype == "geometry" else None


def _crs_beside(path: PathLike) -> CRS | None:
    """QGIS and GDAL keep a CSV's CRS in a .prj file, unless that belongs to a Shapefile of the same name."""
    prj = Path(path).expanduser().with_suffix(".prj")
    if Path(path).suffix.lower() != ".csv" or not prj.is_file() or prj.with_suffix(".shp").exists():
        return None
    return as_crs(prj.read_text(encoding="utf-8"))


def as_layer(
    source: Any,
    what: str,
    coords: Sequence[str] | None = None,
    *,
    reserved: Collection[str] = (),
    encoding: str | None = None,
    most_rows: int | None = None,
) -> gpd.GeoDataFrame:
    """`source` with a fresh index and a `geometry` column, which is empty if it has no coordinates.

    The `reserved` columns have another job, and are never guessed to be coordinates. `attrs` holds the
    `notes` on what was decided and the `files` that were read. Points made from two columns add the names of
    those `coords`, whether they are `degrees`, and which of the notes are `guesses` at the location.

    The `encoding` is that of a table or Shapefile that does not state its own. A file with more than
    `most_rows` is refused before it is read.
    """
    table = _as_table(source, what, encoding, most_rows)
    attrs = {key: value for key, value in table.attrs.items() if key != "as_given"}  # of an earlier job
    notes = list(attrs.get("notes", ()))
    own = _own_shapes(table)
    shapes = None if own is None else plain_shapes(own)
    table = plain_fields(pd.DataFrame(table if own is None else table.drop(columns=own.name)), notes)
    if shapes is None or shapes.isna().all():
        if coords is not None and len(coords) not in (0, 2):
            raise InputError(f"coords= takes two column names, east then north, not {coords!r}.")
        require_columns(table, coords if coords is not None else (), what, "coords")
        guesses: list[str] = []
        table, shapes, found = locate(table, coords, reserved=reserved, what=what, notes=guesses)
        notes += guesses
        if guesses:
            attrs["guesses"] = tuple(guesses)
        attrs = {key: value for key, value in attrs.items() if key not in ("coords", "degrees")} | found
    if "geometry" in table:
        table = table.rename(columns={"geometry": "geometry_input"})
        notes.append(f"The column 'geometry' of {what} is not its location, and is kept as 'geometry_input'.")
    if shapes.crs is None and not attrs.get("degrees") and isinstance(source, str | os.PathLike):
        shapes = shapes.set_crs(_crs_beside(source))
    if shapes.crs is None and attrs.get("degrees") and _OF_DOWNLOADS & set(table):
        shapes = shapes.set_crs(4326)
    layer = gpd.GeoDataFrame(table, geometry=shapes.rename("geometry"))
    notes += position_notes(layer, coords, what)
    layer.attrs = attrs | {"notes": tuple(dict.fromkeys(notes)), "files": tuple(attrs.get("files", ()))}
    check_utm_zones(layer, what)
    return layer


def warn_of_notes(layer: gpd.GeoDataFrame) -> None:
    for note in layer.attrs["notes"]:
        warnings.warn(note, stacklevel=3)


@READ_POINTS.documents
def read_points(
    path: PathLike,
    *,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
) -> gpd.GeoDataFrame:
    """Read points or polygons from GeoPackage, Shapefile, GeoJSON, (Geo)Parquet, CSV, xlsx and the like.

    What had to be decided in reading is given as warnings, and kept in `attrs["notes"]`.

    Example:
        >>> pd.DataFrame({"E": [500_100], "N": [5_000_200]}).to_csv("plots.csv", index=False)
        >>> read_points("plots.csv", coords=("E", "N"), crs=32632).geometry[0]
        <POINT (500100 5000200)>
    """
    layer = as_layer(path, str(path), coords, encoding=encoding)
    warn_of_notes(layer)
    if layer.crs is None and crs is not None:
        layer = layer.set_crs(as_crs(crs))
        check_utm_zones(layer, str(path))
    return layer


def coordinates(layer: gpd.GeoDataFrame) -> np.ndarray:
    """A point for each row: for a polygon, one inside it. NaN where there is no geometry."""
    shapes = layer.geometry
    points = shapes if (shapes.dropna().geom_type == "Point").all() else shapes.representative_point()
    return np.column_stack([shapely.get_x(points.values), shapely.get_y(points.values)])


def located(layer: gpd.GeoDataFrame, what: str) -> np.ndarray:
    """`coordinates`, which every row must have."""
    xy = coordinates(layer)
    missing = ~np.isfinite(xy).all(axis=1)
    if missing.any():
        fix = "name the columns with coords=" if missing.all() else "remove those rows or locate them"
        raise InputError(f"{missing.sum():,} of {what} have missing or infinite coordinates; {fix}.")
    return xy
