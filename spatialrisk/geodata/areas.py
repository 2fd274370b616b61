"""Points in polygons, where longitude may wrap."""

from __future__ import annotations

import numpy as np
import shapely

from spatialrisk.geodata.crs import Plane
from spatialrisk.geodata.grid import full_turn
from spatialrisk.geodata.ground import ground_per_unit, nearly_even
from spatialrisk.patterns.window import uniform_points

HECTARE = 1e4  # square metres
_SCALE_POINTS = 5000


def within(shape: shapely.Geometry, xy: np.ndarray, plane: Plane) -> np.ndarray:
    """Whether each point is in `shape` or on its edge."""
    shapely.prepare(shape)
    turns = (0,) if plane.local is None else (0, -full_turn(plane.crs), full_turn(plane.crs))
    return np.any([shapely.intersects_xy(shape, xy[:, 0] + turn, xy[:, 1]) for turn in turns], axis=0)


def _spread_on_sphere(
    shape: shapely.Geometry, count: int, turn: float, rng: np.random.Generator
) -> np.ndarray:
    """Longitude against the sine of latitude keeps areas."""
    radians = 2 * np.pi / turn
    flat = shapely.transform(
        shapely.segmentize(shape, turn / 720), lambda xy: np.c_[xy[:, 0], np.sin(xy[:, 1] * radians)]
    )
    xy = uniform_points(shapely.make_valid(flat), count, rng)
    return np.c_[xy[:, 0], np.arcsin(xy[:, 1]) / radians]


def spread_over(shape: shapely.Geometry, count: int, plane: Plane, rng: np.random.Generator) -> np.ndarray:
    """`count` random points, even by true area."""
    if plane.local is not None:
        return _spread_on_sphere(shape, count, full_turn(plane.crs), rng)
    shape = shapely.make_valid(shape)
    xy = uniform_points(shape, count, rng)
    ground = np.nan_to_num(ground_per_unit(plane.crs, xy))
    if nearly_even(ground):
        return xy
    # Rejection sampling: a point is kept in proportion to the ground under a unit of the map there.
    largest = ground.max()
    kept = xy[rng.random(count) * largest < ground]
    while len(kept) < count:
        xy = uniform_points(shape, count, rng)
        kept = np.vstack([kept, xy[rng.random(count) * largest < ground_per_unit(plane.crs, xy)]])
    return kept[:count]


def square_metres(shape: shapely.Geometry, plane: Plane) -> float | None:
    """The true area of `shape`, if it has a CRS."""
    if plane.crs is None:
        return None
    if plane.local is not None:  # which keeps areas
        return float(plane.flat_shape(shape).area)
    xy = uniform_points(shapely.make_valid(shape), _SCALE_POINTS, np.random.default_rng(0))
    return float(shape.area * np.nanmean(ground_per_unit(plane.crs, xy)))
