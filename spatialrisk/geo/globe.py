"""Polygons in another CRS, where their edges bend, longitude wraps, and a projection reaches only so far."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from spatialrisk.geo.grid import full_turn, polygonal, shifted

_LONGEST_EDGE = 1000.0  # metres: an edge of this length bends by centimetres
_LEAST_EDGES = 200  # across a layer
_METRES_PER_TURN = 4e7
_LATTICE = 65
_MARGIN = 0.05  # of an extent's size, and a degree more
_NEAR_POLE = 0.9999  # of the latitude: a pole itself has no longitude to shift from one datum to another


def _transformed(shapes: np.ndarray, transformer: Transformer) -> np.ndarray:
    """Raises a `ProjError` for a corner that the transformation cannot reach."""
    return shapely.transform(shapes, partial(transformer.transform, errcheck=True), interleaved=False)


def repaired(shapes: np.ndarray) -> np.ndarray:
    """Valid polygons, which hold all the ground that any ring encloses."""
    return polygonal(shapely.make_valid(shapes, method="structure", keep_collapsed=False))


def _ring_on_globe(ring: shapely.LinearRing, turn: float) -> shapely.Geometry:
    """What the ring encloses if each edge goes the short way round, cut at 180°."""
    x, y = shapely.get_coordinates(ring).T
    x = np.unwrap(x, period=turn)
    if abs(x[-1] - x[0]) > turn / 2:  # it circles a pole
        pole = np.copysign(turn / 4, y.mean())
        x = np.append(x, [x[-1], x[0]])
        y = np.append(y, [pole, pole])
    inside = repaired(np.array([shapely.Polygon(np.column_stack([x, y]))]))
    world = shapely.box(-turn / 2, -turn / 4, turn / 2, turn / 4)
    copies = np.concatenate([shifted(inside, turns * turn) for turns in (-2, -1, 0, 1, 2)])
    return shapely.union_all(polygonal(shapely.intersection(copies, world)))


def on_globe(shape: shapely.Geometry, turn: float) -> shapely.Geometry:
    """A polygon in longitude and latitude whose edges may jump across 180°, as one that does not."""
    parts = []
    for polygon in shapely.get_parts(shape):
        shell, *holes = (_ring_on_globe(ring, turn) for ring in shapely.get_rings(polygon))
        parts.append(shell - shapely.union_all(holes))
    return shapely.union_all(parts)


def _has_jump(ring: shapely.LinearRing, turn: float) -> bool:
    x, y = shapely.get_coordinates(ring).T * 360 / turn
    steps = np.abs(np.diff(x))
    is_meridian = steps == 0
    is_world_wide = steps > 360 - 1e-6
    is_along_pole = np.minimum(np.abs(y[:-1]), np.abs(y[1:])) > 89
    closes_tall_box = np.roll(is_meridian, 1) & np.roll(is_meridian, -1) & (np.ptp(y) > 20)
    return bool(np.any((steps > 270) & ~(is_world_wide | is_along_pole | closes_tall_box)))


def jumps_across_180(shape: shapely.Geometry, turn: float) -> bool:
    """Whether an edge that a GIS would draw right round the world plainly means the short way."""
    return any(_has_jump(ring, turn) for ring in shapely.get_rings(shapely.get_parts(shape)))


def _densified(shapes: np.ndarray, crs: CRS) -> np.ndarray:
    metres = (
        _METRES_PER_TURN / full_turn(crs) if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
    )
    west, south, east, north = shapely.total_bounds(shapes)
    fine = max(east - west, north - south) / _LEAST_EDGES
    return shapely.segmentize(shapes, np.fmin(_LONGEST_EDGE / metres, fine))


def _in_degrees(shapes: np.ndarray, origin: CRS, goal: CRS) -> np.ndarray:
    """The shapes in the geographic system `goal`."""
    if origin.is_geographic:
        if origin.equals(goal, ignore_axis_order=True):
            return shapes
        turn = full_turn(origin)
        reach = _NEAR_POLE * turn / 4
        shapes = polygonal(shapely.intersection(shapes, shapely.box(-2 * turn, -reach, 2 * turn, reach)))
    found = _transformed(_densified(shapes, origin), Transformer.from_crs(origin, goal, always_xy=True))
    turn = full_turn(goal)
    west, _, east, _ = shapely.bounds(found).T
    for row in np.flatnonzero(east - west > turn / 2):
        found[row] = on_globe(found[row], turn)
    return repaired(found)


def _surroundings(extent: Sequence[float], crs: CRS, inverse: Transformer) -> shapely.Polygon:
    """A box of longitude and latitude around the bounds `extent`. Its longitudes may run past 180°."""
    west, south, east, north = extent
    x, y = np.meshgrid(np.linspace(west, east, _LATTICE), np.linspace(south, north, _LATTICE))
    points = np.column_stack(inverse.transform(x.ravel(), y.ravel()))
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        raise ProjError("the target is off the globe")
    turn = full_turn(crs)
    margin = _MARGIN * np.ptp(points, axis=0) + turn / 360
    farthest = np.array([1.5 * turn, (1 - 1e-9) * turn / 4])  # many projections cannot draw a pole
    low = np.maximum(points.min(axis=0) - margin, -farthest)
    high = np.minimum(points.max(axis=0) + margin, farthest)
    return shapely.box(*low, *high)


def to_crs(shapes: np.ndarray, origin: CRS, goal: CRS, extent: Sequence[float] | None) -> np.ndarray:
    """Valid polygons in `goal`. What lies far from the bounds `extent` there may be cut away.

    A projection throws distant ground to infinity, or folds it back over the map.
    """
    if goal.is_geographic:
        return _in_degrees(shapes, origin, goal)
    geographic = goal.geodetic_crs
    if extent is None or geographic is None:
        found = _transformed(_densified(shapes, origin), Transformer.from_crs(origin, goal, always_xy=True))
        return repaired(found)

    # With `force_over` longitudes never wrap, so no edge can leap from one side of the map to the other.
    between = partial(Transformer.from_crs, always_xy=True, force_over=True)
    near = _surroundings(extent, geographic, between(goal, geographic))
    degrees = _in_degrees(shapes, origin, geographic)
    found = np.full(len(shapes), shapely.Polygon())
    for turns in (-1, 0, 1):
        parts = polygonal(shapely.intersection(shifted(degrees, turns * full_turn(geographic)), near))
        parts = _transformed(_densified(parts, geographic), between(geographic, goal))
        found = shapely.union(found, repaired(parts))
    return polygonal(found)
