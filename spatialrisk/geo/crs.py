"""Bring layers to one CRS, and longitude and latitude to coordinates that distances can use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from spatialrisk.errors import InputError
from spatialrisk.geo.utm_zones import check_utm_zones

EARTH_RADIUS = 6_371_007.2  # of the sphere with the Earth's area
_WITNESSES = 50  # points that are remembered as given, since a swap can throw a projection to infinity


def as_crs(crs: Any) -> CRS | None:
    try:
        return None if crs is None else CRS.from_user_input(crs)
    except CRSError:
        raise InputError(f"Unknown CRS {crs!r}; give crs= a code such as EPSG:4326.") from None


def fallback_crs(layers: Mapping[str, Any], crs: Any) -> CRS | None:
    """The CRS of those `layers` that have none. Tables without coordinates need none."""
    if crs is not None:
        return as_crs(crs)
    placed = {
        name: layer
        for name, layer in layers.items()
        if layer is not None
        and not (
            isinstance(layer, gpd.GeoDataFrame) and (layer.geometry.isna().all() or layer.attrs.get("bare"))
        )
    }
    without = [name for name, layer in placed.items() if layer.crs is None]
    known = [name for name in placed if name not in without]
    if without and known:
        raise InputError(
            f"There is no CRS for {without[0]}, but there is one for {known[0]}; name the missing one with "
            "crs= (EPSG:4326 for longitude and latitude)."
        )
    if any(getattr(placed[name], "attrs", {}).get("degrees") for name in without):
        return CRS.from_epsg(4326)
    return None


def could_be_degrees(east: Any, north: Any) -> bool:
    return not (np.any(np.abs(east) > 360.001) or np.any(np.abs(north) > 90.001))


def _check_degrees(layer: gpd.GeoDataFrame, what: str) -> None:
    east, north = layer.total_bounds.reshape(2, 2).T
    if could_be_degrees(east, north):
        return
    if could_be_degrees(north, east):
        raise InputError(
            f"The longitude and latitude of {what} seem swapped, since a latitude is "
            f"{max(north, key=abs):g}; exchange them, or name the column of longitudes first in coords=."
        )
    columns = f" (from {' and '.join(layer.attrs['coords'])})" if "coords" in layer.attrs else ""
    raise InputError(
        f"The coordinates of {what}{columns} are not longitude and latitude, as their CRS says; "
        "check crs=, and that coords= names east before north."
    )


def _effective_units(layer: gpd.GeoDataFrame) -> shapely.MultiPoint:
    xy = shapely.get_coordinates(layer.geometry.values)
    xy = xy[np.isfinite(xy).all(axis=1)]
    return shapely.MultiPoint(xy[:: len(xy) // _WITNESSES + 1])


def seem_swapped(layer: gpd.GeoDataFrame, outline: shapely.Geometry | Sequence[float], crs: Any) -> bool:
    """Whether `layer` misses `outline`, a shape or four bounds in `crs`, but meets it with x and y exchanged.

    They are exchanged in the CRS that the layer came in, even if it has been `reprojected` since.
    """
    shape = outline if isinstance(outline, shapely.Geometry) else shapely.box(*outline)

    def meets(shapes: gpd.GeoSeries) -> bool:
        placed = shapes if crs is None or shapes.crs is None else shapes.to_crs(crs)
        return bool(placed[np.isfinite(placed.bounds).all(axis=1)].intersects(shape).any())

    own_crs, points = layer.attrs.get("as_given") or (layer.crs, _effective_units(layer).wkt)
    x, y = shapely.get_coordinates(shapely.from_wkt(points)).T
    return meets(gpd.GeoSeries.from_xy(y, x, crs=own_crs)) and not meets(layer.geometry)


def with_crs(
    layer: gpd.GeoDataFrame, fallback: CRS | None, common: CRS | None, what: str
) -> gpd.GeoDataFrame:
    """`layer`, taken to be in `fallback` if it has no CRS of its own. A bare shape is in the `common` one."""
    if layer.crs is None:
        layer = layer.set_crs(common if layer.attrs.get("bare") else fallback or common)
    if layer.crs is not None and layer.crs.is_geographic and layer.geometry.notna().any():
        _check_degrees(layer, what)
    check_utm_zones(layer, what)
    return layer


def reprojected(
    layer: gpd.GeoDataFrame, fallback: CRS | None, crs: CRS | None, what: str
) -> gpd.GeoDataFrame:
    """`layer` in `crs`, taking it to be in `fallback` if it has no CRS of its own."""
    layer = with_crs(layer, fallback, crs, what)
    if crs is None or layer.crs == crs:
        return layer
    as_given = (layer.crs.to_string(), _effective_units(layer).wkt)
    if layer.geom_type.isin(["Polygon", "MultiPolygon"]).any():  # a long straight edge bends
        bounds = layer.total_bounds
        layer = layer.assign(geometry=layer.segmentize(max(bounds[2:] - bounds[:2]) / 100))
    found = layer.to_crs(crs)
    found.attrs = layer.attrs | {"as_given": as_given}
    return found


def moved(xy: np.ndarray, origin: CRS | None, goal: CRS | None) -> np.ndarray:
    """Coordinates in `goal`. Without both systems they stay as they are."""
    if origin is None or goal is None or origin == goal:
        return xy
    return np.column_stack(Transformer.from_crs(origin, goal, always_xy=True).transform(*xy.T))


def _on_sphere(lonlat: np.ndarray) -> np.ndarray:
    lon, lat = np.radians(lonlat).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


@dataclass(frozen=True)
class Plane:
    """Turns coordinates in `crs` into ones in which straight lines measure distance."""

    crs: CRS | None
    local: CRS | None  # an equal-area projection about the data, where `crs` is geographic

    @classmethod
    def around(cls, crs: CRS | None, xy: np.ndarray) -> Plane:
        if crs is None or not crs.is_geographic or not np.isfinite(xy).any():
            return cls(crs, None)
        x, y, z = np.nanmean(_on_sphere(xy), axis=0)
        lon, lat = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        return cls(crs, CRS.from_dict({"proj": "laea", "lon_0": lon, "lat_0": lat, "datum": "WGS84"}))

    @property
    def unit(self) -> str:
        name = "metre" if self.local else self.crs.axis_info[0].unit_name if self.crs else "unit"
        return {"metre": "m", "unit": "units"}.get(name, name)

    def flat(self, xy: np.ndarray) -> np.ndarray:
        """Two planar coordinates."""
        return moved(xy, self.crs, self.local)

    def bounding_box(self, xy: np.ndarray) -> shapely.Geometry:
        """The bounding box of the points, in `crs`.

        Longitudes go the short way round, even if that runs past 180.
        """
        x, y = xy.T
        if self.local is not None:
            around = np.sort(x % 360)
            west = around[(np.diff(around, append=around[0] + 360).argmax() + 1) % len(x)]
            x = (x % 360 - west) % 360 + (west + 180) % 360 - 180
        margin = 1e-9 * max(np.ptp(x), np.ptp(y))
        return shapely.box(x.min() - margin, y.min() - margin, x.max() + margin, y.max() + margin)

    def flat_shape(self, shape: shapely.Geometry) -> shapely.Geometry:
        if self.local is None:
            return shape
        parts = shapely.get_parts(shapely.transform(shapely.segmentize(shape, 0.5), self.flat))
        # Parts that the antimeridian cut meet again, to within rounding.
        return shapely.union_all(shapely.make_valid(parts, method="structure"), grid_size=0.001)

    def metric(self, xy: np.ndarray) -> np.ndarray:
        """Coordinates for distances. Degrees become three, on the sphere, which holds worldwide."""
        if self.local is not None:
            return EARTH_RADIUS * _on_sphere(xy)
        # To the centimetre, so that what a reprojection rounds does not break the ties of a regular grid.
        return xy.round(2) if self.unit == "m" else xy
