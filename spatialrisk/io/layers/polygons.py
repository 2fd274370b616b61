"""Polygons that cut a target or divide it: read, repaired, and brought to the target's CRS."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS
from pyproj.exceptions import ProjError

from spatialrisk.errors import InputError
from spatialrisk.geo import globe
from spatialrisk.geo.crs import fallback_crs, with_crs
from spatialrisk.geo.grid import full_turn
from spatialrisk.io.layers.opening import as_layer, warn_of_notes
from spatialrisk.wording import listed


def is_bounds(source: Any) -> bool:
    return (
        isinstance(source, tuple | list)
        and len(source) == 4
        and all(isinstance(side, Real) for side in source)
    )


def _box(west: float, south: float, east: float, north: float) -> shapely.Polygon:
    if not (np.isfinite([west, south, east, north]).all() and west != east and south < north):
        raise InputError(
            f"The bounds {west:g}, {south:g}, {east:g}, {north:g} enclose nothing; give west, south, east "
            "and north, in that order."
        )
    crosses_180 = -180 <= east < 0 < west <= 180 and max(-south, north) <= 90  # as GeoJSON writes such bounds
    return shapely.box(west, south, east + 360 if crosses_180 else east, north)


def _rows(layer: gpd.GeoDataFrame, chosen: Any) -> str:
    return f"row {listed(layer.index[chosen] + 1)}"


def as_polygons(source: Any, what: str, encoding: str | None = None) -> gpd.GeoDataFrame:
    """A layer of valid polygons, from a file, a layer, a shapely polygon or four bounds.

    Its index holds each row's position in `source`. The notes in its `attrs` say what was mended.
    """
    if is_bounds(source):
        source = _box(*source)
    bare = isinstance(source, shapely.Geometry)
    layer = as_layer(gpd.GeoSeries([source]) if bare else source, what, encoding=encoding)
    has_shape = layer.geometry.notna()
    if not (has_shape.any() and layer.geom_type[has_shape].isin(["Polygon", "MultiPolygon"]).all()):
        raise InputError(f"Every feature of {what} must be a polygon; give a polygon layer.")
    notes = list(layer.attrs["notes"])
    if not has_shape.all():
        notes.append(f"Rows of {what} with no geometry were left out: {_rows(layer, ~has_shape)}.")
    layer = layer[has_shape]

    shapes = layer.geometry.to_numpy().copy()
    if layer.crs is not None and layer.crs.is_geographic:
        turn = full_turn(layer.crs)
        wide = np.flatnonzero(layer.bounds["maxx"] - layer.bounds["minx"] > turn / 2)
        if crossing := [row for row in wide if globe.jumps_across_180(shapes[row], turn)]:
            shapes[crossing] = [globe.on_globe(shape, turn) for shape in shapes[crossing]]
            notes.append(f"Polygons of {what} were taken to cross 180 degrees: {_rows(layer, crossing)}.")
    invalid = ~shapely.is_valid(shapes)
    if invalid.any():
        reason = shapely.is_valid_reason(shapes[invalid][0])
        shapes[invalid] = globe.repaired(shapes[invalid])
        notes.append(f"Invalid polygons of {what} were repaired: {_rows(layer, invalid)} ({reason}).")

    found = layer.set_geometry(shapes, crs=layer.crs)
    found.attrs = layer.attrs | {"bare": bare, "notes": tuple(notes)}
    return found


def read_polygons(source: Any, what: str, encoding: str | None) -> gpd.GeoDataFrame:
    """The same, for a result that has no notes of its own. What was mended is given as warnings."""
    polygons = as_polygons(source, what, encoding)
    warn_of_notes(polygons)
    return polygons


def shapes_in(
    polygons: gpd.GeoDataFrame, crs: CRS | None, extent: Sequence[float] | None, what: str
) -> np.ndarray:
    """The shape of each row in `crs`, as far as it lies near the bounds `extent` there."""
    shapes = polygons.geometry.to_numpy()
    if crs is None or polygons.crs is None or polygons.crs == crs:
        return shapes
    try:
        return globe.to_crs(shapes, polygons.crs, crs, extent)
    except ProjError as error:
        raise InputError(
            f"Cannot bring {what} from {polygons.crs.name} to {crs.name} ({error}); check both CRSs."
        ) from error


def outline_of(
    polygons: gpd.GeoDataFrame,
    fallback: CRS | None,
    crs: CRS | None,
    *,
    extent: Sequence[float] | None = None,
    what: str = "the area",
) -> shapely.Geometry:
    """One shape for them all, in `crs`. Polygons without a CRS of their own are in `fallback`."""
    return shapely.union_all(shapes_in(with_crs(polygons, fallback, crs, what), crs, extent, what))


def read_area(area: Any, cells: gpd.GeoDataFrame, crs: Any, encoding: str | None = None) -> shapely.Geometry:
    """`area` beside the `cells` of a result, in their CRS."""
    polygons = read_polygons(area, "the area", encoding)
    fallback = fallback_crs({"the results": cells, "the area": polygons}, crs)
    extent = cells.total_bounds if cells.geometry.notna().any() else None
    return outline_of(polygons, fallback, cells.crs, extent=extent)
