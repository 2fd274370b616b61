"""Points in polygons, where longitude may wrap."""

from __future__ import annotations

import numpy as np
import shapely

from spatialrisk.geodata.crs import Plane
from spatialrisk.patterns.window import uniform_points


def within(shape: shapely.Geometry, xy: np.ndarray, plane: Plane) -> np.ndarray:
    """Whether each point is in `shape` or on its edge."""
    shapely.prepare(shape)
    turns = (0,) if plane.local is None else (0, -360, 360)
    return np.any([shapely.intersects_xy(shape, xy[:, 0] + turn, xy[:, 1]) for turn in turns], axis=0)


def spread_over(shape: shapely.Geometry, count: int, plane: Plane, rng: np.random.Generator) -> np.ndarray:
    """`count` random points, even by true area."""
    spherical = plane.local is not None
    if spherical:  # longitude against the sine of latitude keeps areas
        shape = shapely.transform(
            shapely.segmentize(shape, 0.5), lambda xy: np.c_[xy[:, 0], np.sin(np.radians(xy[:, 1]))]
        )
    xy = uniform_points(shapely.make_valid(shape), count, rng)
    return np.c_[xy[:, 0], np.degrees(np.arcsin(xy[:, 1]))] if spherical else xy
