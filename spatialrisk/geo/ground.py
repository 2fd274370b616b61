"""True areas on the ellipsoid, whatever the projection."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import ProjError
from rasterio.windows import Window
from scipy.ndimage import distance_transform_edt

from spatialrisk.geo.grid import Grid

_WGS84 = Geod(ellps="WGS84")
_STEP = 50.0  # metres: half the side of the square on which a scale is measured
_NODE_SPACING = 25_000.0  # metres: interpolation over this errs by a few parts in a million
_MOST_NODES = 257
_EVEN = 1.02


def nearly_even(areas: np.ndarray) -> bool:
    """Whether `areas` differ too little to matter as weights, as in UTM or an equal-area projection."""
    return bool(areas.max() <= _EVEN * areas.min())


def _ellipsoid(crs: CRS) -> Geod:
    """WGS84 for any figure of the Earth: grids on a sphere, such as MODIS's, hold WGS84 latitudes."""
    own = crs.get_geod()
    return own if own and abs(own.a / _WGS84.a - 1) > 0.01 else _WGS84


def _geocentric(radians: np.ndarray, ellipsoid: Geod) -> np.ndarray:
    longitude, latitude = radians
    normal = ellipsoid.a / np.sqrt(1 - ellipsoid.es * np.sin(latitude) ** 2)
    radius = normal * np.cos(latitude)
    height = normal * (1 - ellipsoid.es) * np.sin(latitude)
    return np.column_stack([radius * np.cos(longitude), radius * np.sin(longitude), height])


def _metres(crs: CRS | None) -> float:
    return crs.axis_info[0].unit_conversion_factor if crs and crs.axis_info else 1.0


def ground_per_unit(crs: CRS | None, xy: np.ndarray) -> np.ndarray:
    """The m² of ground in one squared unit of a planar `crs`, at each point. NaN is off the globe.

    A CRS that is not tied to the globe, such as a site's own grid, is taken at its word.
    """
    nominal = np.full(len(xy), _metres(crs) ** 2)
    if crs is None or not crs.is_projected or crs.geodetic_crs is None:
        return nominal
    try:
        inverse = Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)
    except ProjError:
        return nominal
    radians = crs.geodetic_crs.axis_info[0].unit_conversion_factor
    ellipsoid = _ellipsoid(crs)
    step = _STEP / _metres(crs)
    # Differences of geocentric coordinates have no break at the poles or the antimeridian.
    with np.errstate(invalid="ignore"):
        east, west, north, south = (
            _geocentric(np.multiply(inverse.transform(*(xy + shift).T), radians), ellipsoid)
            for shift in step * np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
        )
    areas = np.linalg.norm(np.cross(east - west, north - south), axis=1) / (2 * step) ** 2
    if np.isnan(areas).all():
        return nominal
    return np.where(areas > 0, areas, np.nan)


def _interpolated(values: np.ndarray, cells: np.ndarray, length: int) -> np.ndarray:
    """Rows of `values`, which are spread evenly from the first to the last of `length` cells, at `cells`."""
    position = cells * (len(values) - 1) / max(length - 1, 1)
    below = np.minimum(position.astype(int), len(values) - 2)
    share = (position - below)[:, None]
    return values[below] * (1 - share) + values[below + 1] * share


@dataclass(frozen=True)
class CellAreas:
    """The ground area of a grid's cells: in m², or in squared units where there is no CRS."""

    grid: Grid
    lattice: np.ndarray | None  # the logarithm of the area at evenly spread cells, unless geographic

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Rows × columns."""
        if self.lattice is None:
            return np.broadcast_to(self._geographic(rows, columns), (len(rows), len(columns)))
        along = _interpolated(self.lattice, rows, self.grid.height)
        return np.exp(_interpolated(along.T, columns, self.grid.width).T)

    def within(self, window: Window) -> np.ndarray:
        (top, bottom), (left, right) = window.toranges()
        return self.at(np.arange(top, bottom), np.arange(left, right))

    def survey(self, window: Window) -> np.ndarray:
        """The areas of enough cells of `window` to show their range."""
        rows, columns = (
            np.linspace(start, stop - 1, min(stop - start, 4 * _MOST_NODES)).round()
            for start, stop in window.toranges()
        )
        return self.at(rows, columns)

    def _geographic(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        assert self.grid.crs is not None
        transform = self.grid.transform
        ellipsoid = _ellipsoid(self.grid.crs)
        radians = 2 * np.pi / self.grid.turn
        latitude = transform.f + transform.e * (rows[:, None] + 0.5)
        if transform.d:
            latitude = latitude + transform.d * (columns + 0.5)
        latitude = latitude * radians
        radii = ellipsoid.a**2 * (1 - ellipsoid.es) / (1 - ellipsoid.es * np.sin(latitude) ** 2) ** 2
        mean_cosine = np.cos(latitude).clip(0) * np.sinc(transform.e / self.grid.turn)
        return abs(transform.determinant) * radians**2 * radii * mean_cosine


@lru_cache(maxsize=8)
def cell_areas(grid: Grid) -> CellAreas:
    if grid.geographic:
        return CellAreas(grid, lattice=None)
    cell = abs(grid.transform.determinant)
    extent = max(grid.height, grid.width) * cell**0.5 * _metres(grid.crs)
    nodes = int(np.clip(extent / _NODE_SPACING + 2, 3, _MOST_NODES))
    rows, columns = np.meshgrid(
        np.linspace(0, grid.height - 1, nodes), np.linspace(0, grid.width - 1, nodes), indexing="ij"
    )
    areas = cell * ground_per_unit(grid.crs, grid.centres(rows.ravel(), columns.ravel())).reshape(rows.shape)
    # The corners of a world map are off the globe, and take the nearest area that is on it.
    nearest = distance_transform_edt(np.isnan(areas), return_distances=False, return_indices=True)
    return CellAreas(grid, lattice=np.log(areas[tuple(nearest)]))
