"""A raster's cells: where they are, and how much of each a polygon covers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS
from rasterio.windows import Window, intersect
from shapely.affinity import affine_transform

_NOISE = 1e-6  # of a cell: what rounding leaves where a polygon's edge follows a cell's
_CORNERS = ((-0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0.5, -0.5))


def full_turn(crs: CRS | None) -> float:
    """The longitude of one turn of the globe: 360 in degrees, 400 in grads."""
    if crs is None or not crs.is_geographic:
        return 360.0
    return round(2 * np.pi / crs.axis_info[0].unit_conversion_factor, 9)


def shifted(shapes: Any, east: float) -> Any:
    return shapely.transform(shapes, lambda xy: xy + np.array([east, 0])) if east else shapes


def polygonal(shapes: np.ndarray) -> np.ndarray:
    """The shapes without the lines and points that are left where two polygons only touch."""
    mixed = ~np.isin(
        shapely.get_type_id(shapes), [shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON]
    )
    found = shapes.copy()
    found[mixed] = shapely.buffer(shapes[mixed], 0)
    return found


def longitude_shifts(crs: CRS | None) -> tuple[float, ...]:
    """What may be added to an east coordinate without moving the place."""
    return (0, -full_turn(crs), full_turn(crs)) if crs is not None and crs.is_geographic else (0,)


def clipped(shapes: np.ndarray, frame: shapely.Geometry, crs: CRS | None) -> np.ndarray:
    """The part of each shape in `frame`, even if one counts longitude from 0 and the other from −180."""
    found = np.full(len(shapes), shapely.Polygon())
    west, south, east, north = shapely.bounds(shapes).T
    left, bottom, right, top = frame.bounds
    for shift in longitude_shifts(crs):
        near = (west + shift < right) & (east + shift > left) & (south < top) & (north > bottom)
        parts = polygonal(shapely.intersection(shifted(shapes[near], shift), frame))
        found[near] = shapely.union(found[near], parts) if shift else parts
    return found


def overlap(shape: shapely.Geometry, frame: shapely.Geometry | None, crs: CRS | None) -> shapely.Geometry:
    """The same for one shape. No frame means everywhere."""
    return shape if frame is None else clipped(np.array([shape]), frame, crs)[0]


@dataclass(frozen=True)
class Grid:
    crs: CRS | None
    transform: Affine
    height: int
    width: int

    @property
    def geographic(self) -> bool:
        return self.crs is not None and self.crs.is_geographic

    @property
    def turn(self) -> float:
        return full_turn(self.crs)

    @property
    def periodic(self) -> bool:
        """Whether the last column adjoins the first, around the globe."""
        if not self.geographic or self.transform.b or self.transform.d:
            return False
        return abs(self.turn / abs(self.transform.a) - self.width) < 0.05

    def within_one_turn(self) -> Grid:
        """The grid without the last column, where a global grid has one at both −180° and 180°."""
        narrower = replace(self, width=self.width - 1)
        return narrower if narrower.periodic else self

    def matches(self, other: Grid) -> bool:
        shift = np.subtract(self.transform[:6], other.transform[:6]) * [
            self.width,
            self.height,
            1,
            self.width,
            self.height,
            1,
        ]
        aligned = np.abs(shift).max() < 1e-3 * abs(self.transform.determinant) ** 0.5
        return bool(aligned and (self.height, self.width, self.crs) == (other.height, other.width, other.crs))

    def part(self, window: Window) -> Grid:
        moved = self.transform @ Affine.translation(window.col_off, window.row_off)
        return Grid(self.crs, moved, int(window.height), int(window.width))

    def centres(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.column_stack(self.transform @ (columns + 0.5, rows + 0.5))

    def outline(self) -> shapely.Polygon:
        corners = [(0, 0), (self.width, 0), (self.width, self.height), (0, self.height)]
        return shapely.Polygon([self.transform @ corner for corner in corners])

    def position(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of each point, with their fractions."""
        x, y = np.nan_to_num(xy, nan=1e30, posinf=1e30, neginf=1e30).T
        if self.geographic:  # the grid may count longitude from 0 to 360
            west = self.outline().centroid.x - self.turn / 2
            x = x - self.turn * np.floor((x - west) / self.turn)
        columns, rows = np.clip(~self.transform @ (x, y), -1e9, 1e9)
        return rows, columns

    def locate(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of each point, which may be off the grid."""
        rows, columns = np.floor(self.position(xy)).astype(np.int64)
        return rows, columns

    def holds(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return (rows >= 0) & (rows < self.height) & (columns >= 0) & (columns < self.width)

    def covered_cells(self, shapes: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each shape that covers any cell: its position, those cells' flat indices, and its share of each."""
        from exactextract import exact_extract  # slow to load, and most jobs have no polygons
        from exactextract.raster import NumPyRasterSource

        # It takes the lower left corner as the origin, and a cell's side as the unit.
        to_cells = Affine(1, 0, 0, 0, -1, self.height) @ ~self.transform
        raster = NumPyRasterSource(np.zeros((self.height, self.width), np.uint8))
        parts = clipped(shapes, self.outline(), self.crs)
        for position in np.flatnonzero(shapely.area(parts) > 0):
            part = affine_transform(parts[position], to_cells.to_shapely())
            if part.area > self.height * self.width - _NOISE:
                yield int(position), np.arange(self.height * self.width), np.ones(self.height * self.width)
                continue
            feature = {"type": "Feature", "geometry": part.__geo_interface__, "properties": {}}
            found = exact_extract(raster, [feature], ["cell_id", "coverage"])[0]["properties"]
            real = found["coverage"] > _NOISE * min(part.area, 1)
            if real.any():
                shares = found["coverage"][real]
                yield int(position), found["cell_id"][real], np.where(shares > 1 - _NOISE, 1, shares)

    def coverage(self, shape: shapely.Geometry | None) -> np.ndarray:
        """The share of each cell that `shape` covers. No shape means everywhere."""
        if shape is None:
            return np.ones((self.height, self.width))
        found = np.zeros((self.height, self.width))
        for _, cells, shares in self.covered_cells(np.array([shape])):
            found.flat[cells] = shares
        return found

    def _boxes(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        corners = [self.centres(rows + down, columns + across) for down, across in _CORNERS]
        return shapely.polygons(np.stack(corners, axis=1))

    def touches(self, xy: np.ndarray, shape: shapely.Geometry) -> np.ndarray:
        """Whether `shape` covers any of the cell that each point is in."""
        part = overlap(shape, self.outline(), self.crs)
        boxes = self._boxes(*self.locate(xy))
        shapely.prepare(part)
        return shapely.intersects(part, boxes) & ~shapely.touches(part, boxes)

    def places(self, rows: np.ndarray, columns: np.ndarray, shape: shapely.Geometry | None) -> np.ndarray:
        """A point in each cell that is in `shape` too: the centre, where that is."""
        xy = self.centres(rows, columns)
        if shape is None or not len(xy):
            return xy
        part = overlap(shape, self.outline(), self.crs)
        outside = np.flatnonzero(~shapely.contains_xy(part, *xy.T))
        pieces = shapely.intersection(self._boxes(rows[outside], columns[outside]), part)
        points, found = shapely.get_coordinates(shapely.point_on_surface(pieces), return_index=True)
        xy[outside[found]] = points
        return xy

    def cropped(self, windows: list[Window], shape: shapely.Geometry | None) -> list[Window]:
        """The parts of `windows` within the bounds of `shape`. No shape means everywhere."""
        if shape is None:
            return windows
        corners = shapely.get_coordinates(overlap(shape, self.outline(), self.crs).envelope)
        if not len(corners):
            return []
        columns, rows = np.floor(~self.transform @ tuple(corners.T)).astype(int)
        box = Window(int(columns.min()), int(rows.min()), int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1)
        return [window.intersection(box) for window in windows if intersect(window, box)]
