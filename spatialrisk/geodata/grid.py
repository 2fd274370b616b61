"""A raster's cells: where they are, how large, and which lie in a polygon."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS
from rasterio.features import geometry_mask
from rasterio.windows import Window, intersect
from shapely.affinity import translate


@dataclass(frozen=True)
class Grid:
    crs: CRS | None
    transform: Affine
    height: int
    width: int

    @property
    def geographic(self) -> bool:
        return self.crs is not None and self.crs.is_geographic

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

    def locate(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and column of each point, which may be off the grid."""
        x, y = np.nan_to_num(xy, nan=1e30, posinf=1e30, neginf=1e30).T
        if self.geographic:  # the grid may count longitude from 0 to 360
            middle = self.outline().centroid.x
            x = x - 360 * np.round((x - middle) / 360)
        columns, rows = np.floor(np.clip(~self.transform @ (x, y), -1e9, 1e9)).astype(np.int64)
        return rows, columns

    def holds(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return (rows >= 0) & (rows < self.height) & (columns >= 0) & (columns < self.width)

    def row_areas(self) -> np.ndarray:
        """The area of one cell in each row: in m², or in squared units where there is no CRS."""
        size = abs(self.transform.determinant)
        if not self.geographic:
            metres = self.crs.axis_info[0].unit_conversion_factor if self.crs else 1.0
            return np.full(self.height, size * metres**2)
        latitude = np.radians(self.centres(np.arange(self.height), np.zeros(self.height))[:, 1])
        flattening = 0.00669438  # the square of WGS84's eccentricity
        radii = 6_378_137.0**2 * (1 - flattening) / (1 - flattening * np.sin(latitude) ** 2) ** 2
        return size * np.radians(1) ** 2 * radii * np.cos(latitude).clip(0)

    def _copies(self, shape: shapely.Geometry) -> list[shapely.Geometry]:
        """`shape`, at each turn of longitude at which it may touch the grid."""
        copies = [translate(shape, turn) for turn in (-360, 0, 360)] if self.geographic else [shape]
        return [copy for copy in copies if copy.area and copy.envelope.intersects(self.outline())]

    def covered(self, shape: shapely.Geometry | None) -> np.ndarray:
        """Whether each cell's centre lies in `shape`. No shape means everywhere."""
        near = [] if shape is None else self._copies(shape)
        if not near:
            return np.full((self.height, self.width), shape is None)
        return geometry_mask(near, (self.height, self.width), self.transform, invert=True)

    def cropped(self, windows: list[Window], shape: shapely.Geometry) -> list[Window]:
        """The parts of `windows` within the bounds of `shape`."""
        corners = shapely.get_coordinates(shapely.envelope(self._copies(shape)))
        if not len(corners):
            return []
        columns, rows = np.floor(~self.transform @ tuple(corners.T)).astype(int)
        box = Window(int(columns.min()), int(rows.min()), int(np.ptp(columns)) + 1, int(np.ptp(rows)) + 1)
        return [window.intersection(box) for window in windows if intersect(window, box)]
