"""Points in polygons, where longitude may wrap."""

from __future__ import annotations

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from spatialrisk.geo.crs import Plane
from spatialrisk.geo.grid import full_turn, longitude_shifts
from spatialrisk.geo.ground import ground_per_unit, nearly_even
from spatialrisk.patterns.window import uniform_points

HECTARE = 1e4  # square metres
_SOUTH_EAST = np.array([1, -0.618])  # a direction that no border is likely to follow


def within(shape: shapely.Geometry, xy: np.ndarray, plane: Plane) -> np.ndarray:
    """Whether each point is in `shape` or on its edge."""
    shapely.prepare(shape)
    shifts = longitude_shifts(plane.crs)
    return np.any([shapely.intersects_xy(shape, xy[:, 0] + shift, xy[:, 1]) for shift in shifts], axis=0)


def _pairs(shapes: np.ndarray, xy: np.ndarray, crs: CRS | None) -> pd.DataFrame:
    """Each point with each shape that it is in."""
    found = [
        shapely.STRtree(shapely.points(xy + np.array([shift, 0]))).query(shapes, predicate="intersects")
        for shift in longitude_shifts(crs)
    ]
    return pd.DataFrame(np.hstack(found).T, columns=["shape", "point"]).drop_duplicates()


def members(shapes: np.ndarray, xy: np.ndarray, crs: CRS | None) -> list[np.ndarray]:
    """The points in each shape. One on the border between two goes to only one, as it goes to one cell."""
    nudge = 1e-12 * np.abs(xy[np.isfinite(xy)]).max(initial=0) * _SOUTH_EAST
    inside = _pairs(shapes, xy + nudge, crs)
    rest = np.setdiff1d(np.arange(len(xy)), inside["point"])
    on_rim = _pairs(shapes, xy[rest], crs).drop_duplicates("point")
    pairs = pd.concat([inside, on_rim.assign(point=rest[on_rim["point"]])]).sort_values(["shape", "point"])
    return np.split(pairs["point"].to_numpy(), np.searchsorted(pairs["shape"], np.arange(1, len(shapes))))


def overlap_much(shapes: np.ndarray) -> bool:
    """Whether any of `shapes` overlap, by more than the slivers that digitising leaves."""
    return bool(shapely.area(shapes).sum() > 1.001 * shapely.union_all(shapes).area)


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


def square_metres(shape: shapely.Geometry, plane: Plane, n_points: int = 5000) -> float | None:
    """The true area of `shape`, if it has a CRS. A projection's scale is measured at so many points."""
    if plane.crs is None:
        return None
    if plane.local is not None:  # which keeps areas
        return float(plane.flat_shape(shape).area)
    xy = uniform_points(shapely.make_valid(shape), n_points, np.random.default_rng(0))
    return float(shape.area * np.nanmean(ground_per_unit(plane.crs, xy)))
