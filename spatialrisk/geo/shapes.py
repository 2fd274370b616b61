"""Geometries in the few forms that the rest of the package knows."""

from __future__ import annotations

import geopandas as gpd
import numpy as np
import shapely
from shapely import GeometryType


def _members(shape: shapely.Geometry) -> list[shapely.Geometry]:
    if not hasattr(shape, "geoms"):
        return [] if shape.is_empty else [shape]
    return [member for part in shape.geoms for member in _members(part)]


def _uncollected(collection: shapely.GeometryCollection) -> shapely.Geometry:
    """A collection's polygons, without the slivers that clipping leaves beside them; or else its points."""
    members = _members(collection)
    polygons = [member for member in members if member.geom_type == "Polygon"]
    if polygons:
        return (
            shapely.union_all(polygons)
            if shapely.is_valid(polygons).all()
            else shapely.MultiPolygon(polygons)
        )
    if all(member.geom_type == "Point" for member in members):
        return shapely.MultiPoint(members)
    return collection


def plain_shapes(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    """The shapes in two dimensions, without collections. An empty one is None, and one point a Point."""
    values = shapely.force_2d(shapes.to_numpy())
    values[shapely.is_empty(values)] = None
    for row in np.flatnonzero(shapely.get_type_id(values) == GeometryType.GEOMETRYCOLLECTION):
        values[row] = _uncollected(values[row])
    single = (shapely.get_type_id(values) == GeometryType.MULTIPOINT) & (
        shapely.get_num_geometries(values) == 1
    )
    values[single] = shapely.get_geometry(values[single], 0)
    return gpd.GeoSeries(values, index=shapes.index, crs=shapes.crs)


def single_points(layer: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """A row for each point of a MultiPoint, under its row's index. Other rows stay as they are."""
    if not layer.geom_type.isin(["MultiPoint", "GeometryCollection"]).any():
        return layer
    parts = [
        _members(shape) if isinstance(shape, shapely.MultiPoint) else [shape]
        for shape in plain_shapes(layer.geometry)
    ]
    repeated = layer.iloc[np.repeat(np.arange(len(layer)), [len(part) for part in parts])]
    return repeated.set_geometry([shape for part in parts for shape in part], crs=layer.crs)
