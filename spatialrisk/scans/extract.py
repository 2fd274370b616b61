"""Read a raster stack at points, and at the pixels of polygons."""

from __future__ import annotations

from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window

from spatialrisk.geo.grid import Grid
from spatialrisk.io.stacks.alignment import not_georeferenced
from spatialrisk.io.stacks.chunks import map_chunks
from spatialrisk.io.stacks.stack import Stack

PIXELS_PER_POLYGON = 1000
_POLYGON_PIXELS = 50_000
_CANDIDATES = 250_000


def _pick(stack: Stack, task: tuple[Window, np.ndarray, np.ndarray]) -> np.ndarray:
    window, rows, columns = task
    return stack.read(window)[:, rows - window.row_off, columns - window.col_off].T


def values_at(stack: Stack, xy: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Each point's band values, and whether it is on the grid at all."""
    rows, columns = stack.grid.locate(xy)
    on_grid = stack.grid.holds(rows, columns)
    if len(xy) and not (on_grid.any() or stack.sources[0].georeferenced):
        raise not_georeferenced(stack.sources[0])
    (height, width) = stack.chunk_shape()
    windows = stack.windows()
    chunk = rows // height * -(-stack.grid.width // width) + columns // width
    held = np.flatnonzero(on_grid)
    members = {number: held[at] for number, at in pd.Series(held).groupby(chunk[held]).indices.items()}
    tasks = [(windows[number], rows[at], columns[at]) for number, at in members.items()]
    values = np.full((len(xy), len(stack.bands)), np.nan)
    for at, picked in zip(members.values(), map_chunks(partial(_pick, stack), tasks), strict=True):
        values[at] = picked
    return pd.DataFrame(values, columns=stack.names), on_grid


def _pixels(polygon: shapely.Geometry, grid: Grid, most: int, rng: np.random.Generator) -> np.ndarray:
    columns, rows = ~grid.transform @ tuple(shapely.get_coordinates(polygon.envelope).T)
    stride = int(np.sqrt((np.ptp(rows) + 1) * (np.ptp(columns) + 1) / _CANDIDATES)) + 1
    lattice = np.meshgrid(*(np.arange(np.floor(axis.min()), axis.max(), stride) for axis in (rows, columns)))
    centres = grid.centres(lattice[0].ravel(), lattice[1].ravel())
    centres = centres[shapely.contains_xy(polygon, *centres.T)]
    if len(centres) > most:
        centres = centres[np.sort(rng.choice(len(centres), most, replace=False))]
    return centres if len(centres) else shapely.get_coordinates(polygon.representative_point())


def as_pixels(layer: gpd.GeoDataFrame, grid: Grid, rng: np.random.Generator) -> gpd.GeoDataFrame:
    """A point for each pixel centre in a polygon, under the polygon's index. Large ones are thinned."""
    polygons = layer.geom_type.isin(["Polygon", "MultiPolygon"]).to_numpy() & np.isfinite(layer.bounds).all(
        axis=1
    )
    if not polygons.any():
        return layer
    most = int(np.clip(_POLYGON_PIXELS // polygons.sum(), 10, PIXELS_PER_POLYGON))
    points = [
        shapely.points(_pixels(shapely.make_valid(shape), grid, most, rng)) if polygon else [shape]
        for shape, polygon in zip(layer.geometry, polygons, strict=True)
    ]
    repeated = layer.iloc[np.repeat(np.arange(len(layer)), [len(part) for part in points])]
    return repeated.set_geometry(np.concatenate(points), crs=layer.crs)
