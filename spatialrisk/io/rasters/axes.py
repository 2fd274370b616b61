"""From the coordinates of an xarray object to a regular grid, or the reason that they make none."""

from __future__ import annotations

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from affine import Affine
from pyproj import CRS

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import as_crs
from spatialrisk.geo.grid import Grid

_LONGITUDE = {"lon", "long", "longitude", "degrees_east", "degree_east"}
_LATITUDE = {"lat", "latitude", "degrees_north", "degree_north"}
_EAST = {"x", "easting", "projection_x_coordinate", "grid_longitude", *_LONGITUDE}
_NORTH = {"y", "northing", "projection_y_coordinate", "grid_latitude", *_LATITUDE}
_KILOMETRES = {"km", "kilometer", "kilometers", "kilometre", "kilometres"}
_UNEVEN = 0.05  # of a cell: more than rounded coordinates or a Gaussian grid stray from even steps
_REGRID = "resample it to a regular grid first, with gdalwarp, cdo remapbil or xarray's interp"


def _words(array: xr.DataArray, name: Hashable) -> set[str]:
    """What a dimension or coordinate is called, by its name and by its CF attributes."""
    attributes = array.coords.variables[name].attrs if name in array.coords else {}
    said = (attributes.get(key, "") for key in ("axis", "standard_name", "units"))
    return {str(word).lower() for word in (name, *said)}


def _indexed(array: xr.DataArray) -> xr.DataArray:
    """The array with longitude and latitude as its axes, where they are vectors along bare dimensions."""
    swaps = {
        coordinate.dims[0]: name
        for name, coordinate in array.coords.variables.items()
        if coordinate.ndim == 1
        and coordinate.dims[0] not in array.coords
        and _words(array, name) & (_LONGITUDE | _LATITUDE)
    }
    return array.swap_dims(swaps) if len(swaps) == 2 else array


def load_rioxarray() -> type[Exception]:
    """Add the `rio` accessor, and give its errors' class. It is slow to load, and plain files need none."""
    from rioxarray.exceptions import RioXarrayError

    return RioXarrayError


def spatial_dimensions(array: xr.DataArray) -> tuple[Hashable, Hashable] | None:
    """The names of y and x."""
    array = _indexed(array)
    north = [name for name in array.dims if _words(array, name) & _NORTH]
    east = [name for name in array.dims if _words(array, name) & _EAST]
    if len(north) == len(east) == 1 and north != east:
        return north[0], east[0]
    failure = load_rioxarray()
    try:
        return array.rio.y_dim, array.rio.x_dim
    except failure:
        return None


def _even(axis: np.ndarray) -> bool:
    if len(axis) < 2:
        return True
    line, step = np.linspace(float(axis[0]), float(axis[-1]), len(axis), retstep=True)
    rounding = np.spacing(np.abs(axis).max()) if axis.dtype.kind == "f" else 0
    return bool(step and np.abs(axis - line).max() <= _UNEVEN * abs(step) + rounding)


def _regular(array: xr.DataArray, name: Hashable, *, wraps: bool, what: str) -> tuple[Any, np.ndarray]:
    """The indexer that puts the axis `name` in even steps, and those steps. With `wraps`, it is longitude."""
    axis = array[name].to_numpy()
    if axis.dtype.kind not in "iuf":
        raise InputError(f"The axis {name!r} of {what} does not hold numbers; give it coordinates.")
    if wraps and len(axis) > 2 and abs(abs(axis[-1] - axis[0]) - 360) < 1e-4:  # one meridian, twice
        axis = axis[:-1]
    if _even(axis):
        return slice(len(axis)), axis
    candidates = [axis]
    if wraps:  # a region that the numbering cuts in two starts after its widest gap
        ordered = np.sort(axis)
        turned = np.where(axis > ordered[np.diff(ordered).argmax()], axis - 360.0, axis)
        candidates.append(turned + 360 if turned.min() < -180 else turned)
    for values in candidates:
        order = np.argsort(values)
        if _even(values[order]):
            return order, values[order]
    steps = np.abs(np.diff(axis))
    raise InputError(
        f"The axis {name!r} of {what} is unevenly spaced (steps from {steps.min():.4g} to "
        f"{steps.max():.4g}); {_REGRID}."
    )


def _curvilinear(array: xr.DataArray) -> bool:
    coordinates = array.coords.variables
    return any(each.ndim >= 2 and _words(array, name) & _LONGITUDE for name, each in coordinates.items())


def _counts_cells(array: xr.DataArray, name: Hashable) -> bool:
    """Whether the axis `name` says nothing of place, without a CRS."""
    axis = array[name].to_numpy()
    return "grid_longitude" in _words(array, name) or (axis[0] in (0, 1) and bool((np.diff(axis) == 1).all()))


def _unit_scale(array: xr.DataArray, name: Hashable, crs: CRS | None, what: str) -> float:
    """The units of `crs` in one unit of the axis."""
    if crs is None or not crs.is_projected:
        return 1.0
    if _words(array, name) & {"rad", "radian", "radians"}:
        raise InputError(f"The axes of {what} are a satellite's scan angles; {_REGRID}.")
    return 1000 / crs.axis_info[0].unit_conversion_factor if _words(array, name) & _KILOMETRES else 1.0


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How the variables with one set of dimensions lie on a grid."""

    grid: Grid
    georeferenced: bool  # otherwise they have no coordinates
    order: dict[Hashable, Any]  # an indexer for y, and one for x
    notes: tuple[str, ...]

    def arranged(self, variable: xr.Variable) -> xr.Variable:
        """The variable with y and x last, and in the grid's order."""
        return variable.isel(self.order).transpose(..., *self.order)


def _stated_crs(array: xr.DataArray) -> Any:
    """The CRS as CF states it, or GDAL in a Zarr store, or stackstac."""
    with warnings.catch_warnings(action="ignore"):
        if crs := array.rio.crs:
            return crs
    if isinstance(spellings := array.attrs.get("_CRS"), dict):
        return spellings.get("wkt") or spellings.get("projjson") or spellings.get("url")
    return _stackstac_epsg(array)


def _stackstac_epsg(array: xr.DataArray) -> int | None:
    """stackstac leaves this coordinate on its arrays, and it outlives their attributes."""
    epsg = array.coords.variables.get("epsg")
    return int(epsg) if epsg is not None and not epsg.ndim and epsg.dtype.kind in "iu" else None


def _placed(array: xr.DataArray, transform: Affine) -> tuple[Affine, tuple[str, ...]]:
    """`transform`, moved if the coordinates are the cells' corners, as stackstac's are by default; and notes.

    The stated transform was made before any cut, so it can tell only how the coordinates lie in its cells.
    """
    cell = np.abs([transform.a, transform.e])
    stated = array.attrs.get("transform")
    notes: tuple[str, ...] = ()
    if not isinstance(stated, Affine):
        if _stackstac_epsg(array) is None:
            return transform, ()
        stated = Affine.scale(cell[0], -cell[1])  # by default, its cells' edges are multiples of their size
        notes = (
            "An array from stackstac has lost its attribute 'transform', so its cells were placed as "
            "stackstac places them by default. If it was made with snap_bounds=False, they may be half a "
            "cell off: compute with keep_attrs=True.",
        )
    offsets = np.array(~stated @ (transform.c, transform.f)) % 1
    if np.allclose(cell, np.abs([stated.a, stated.e])) and np.allclose(offsets, 0.5, atol=1e-3):
        return Affine.translation(stated.a / 2, stated.e / 2) @ transform, notes
    return transform, notes


def layout_of(array: xr.DataArray, crs: Any, what: str) -> Layout:
    """`crs` serves if the array has none."""
    load_rioxarray()
    dimensions = spatial_dimensions(array)
    curved = InputError(
        f"The longitude and latitude of {what} are two-dimensional (a curvilinear grid or swath); {_REGRID}."
    )
    if dimensions is None:
        unnamed = InputError(f"The dimensions of {what} are {array.dims}; name the spatial ones x and y.")
        raise curved if _curvilinear(array) else unnamed
    y, x = dimensions
    if not array.size:
        raise InputError(f"There are no cells in {what}; check how it was cut.")
    order: dict[Hashable, Any] = {array[name].dims[0]: slice(None) for name in (y, x)}
    array = _indexed(array)
    crs = as_crs(_stated_crs(array) or crs)
    if crs is None and _words(array, x) & _LONGITUDE:
        crs = as_crs(4326)
    has_axes = y in array.coords and x in array.coords
    if has_axes and crs is None and _curvilinear(array) and _counts_cells(array, x):
        raise curved
    scale = _unit_scale(array, x, crs, what)
    for name, dimension in zip((y, x), order, strict=True) if has_axes else ():
        wraps = name == x and crs is not None and crs.is_geographic
        order[dimension], steps = _regular(array, name, wraps=wraps, what=what)
        array = array.isel({name: order[dimension]}).assign_coords({name: steps})
    array = array.transpose(..., y, x)
    with warnings.catch_warnings(action="ignore"):  # of a rotated grid, whose transform is kept as it is
        transform = array.rio.set_spatial_dims(x_dim=x, y_dim=y).rio.transform(recalc=True)
    if has_axes and transform.is_identity and 1 in array.shape[-2:]:
        raise InputError(f"The size of the cells of {what} is unknown; it needs two along each axis.")
    georeferenced = has_axes or not transform.is_identity
    if not georeferenced and _curvilinear(array):
        raise curved
    transform, notes = _placed(array, transform) if has_axes else (transform, ())
    grid = Grid(crs, Affine.scale(scale) @ transform, array.sizes[y], array.sizes[x])
    return Layout(grid=grid, georeferenced=georeferenced, order=order, notes=notes)
