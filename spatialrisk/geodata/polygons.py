"""Polygons that cut a target or divide it."""

from __future__ import annotations

from typing import Any

import geopandas as gpd
import numpy as np
import shapely

from spatialrisk.errors import InputError
from spatialrisk.geodata.layers import as_layer


def as_polygons(source: Any, what: str) -> gpd.GeoDataFrame:
    """A layer of valid polygons, from a file, a layer, a shapely polygon or four bounds."""
    if isinstance(source, tuple | list) and len(source) == 4 and all(np.isreal(source)):
        source = shapely.box(*source)
    bare = isinstance(source, shapely.Geometry)
    layer = as_layer(gpd.GeoSeries([source]) if bare else source, what)
    if not layer.geom_type.isin(["Polygon", "MultiPolygon"]).all():
        raise InputError(f"Every feature of {what} must be a polygon; give a polygon layer.")
    if not layer.is_valid.all():
        reason = layer.geometry[~layer.is_valid].is_valid_reason().iloc[0]
        raise InputError(
            f"There is an invalid polygon in {what} ({reason}); repair it with Fix Geometries or make_valid."
        )
    layer.attrs["bare"] = bare
    return layer


def dissolved(polygons: gpd.GeoDataFrame) -> shapely.Geometry:
    """One shape for them all, with any that cross themselves repaired."""
    return shapely.union_all(polygons.make_valid().values)
