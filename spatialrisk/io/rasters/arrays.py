"""xarray objects, and the NetCDF files that xarray opens, as sources."""

from __future__ import annotations

import os
import warnings
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from rasterio.windows import Window

from spatialrisk.errors import InputError
from spatialrisk.io.rasters.axes import Layout, layout_of, load_rioxarray, spatial_dimensions
from spatialrisk.io.rasters.netcdf import default_fill
from spatialrisk.io.rasters.packing import Packing, numbers
from spatialrisk.io.rasters.remote import reading
from spatialrisk.io.rasters.sources import IN_MEMORY, Skipped, Source, SourceBand, numbered
from spatialrisk.io.rasters.thematic import classes_in_tags

_BOUNDS = "it holds the bounds of an axis"
_NUMERIC = "iufb"


@dataclass(frozen=True, kw_only=True)
class ArraySource(Source):
    array: xr.Variable  # y and x, after the bands if it has them

    def stored(self, window: Window, bands: list[int]) -> np.ndarray:
        at = (bands, *window.toslices())[-self.array.ndim :]
        with reading(self.location, "check what it is read from, and copy a damaged file again"):
            part = self.array[at].compute(scheduler="synchronous").to_numpy()
        return part.reshape(-1, window.height, window.width).astype(float)


def _packings(array: xr.Variable, count: int) -> list[Packing]:
    """What xarray has applied is in the encoding; what is left to apply is in the attributes."""
    attributes = array.attrs
    encoding = array.encoding
    pending = {"scale_factor", "add_offset", "scales", "offsets", "_Unsigned"} & set(attributes)
    facts = attributes if pending else encoding | attributes
    fills = (attributes.get(key) for key in ("_FillValue", "fill_value", "nodata", "nodatavals"))
    nodata = next((fill for fill in fills if fill is not None), default_fill(array))
    if "missing_value" not in attributes and "_Unsigned" not in encoding:  # xarray misses it if unsigned
        facts = facts | {"missing_value": None}

    def each(several: str, one: str, default: float) -> list[float]:
        values = numbers(facts.get(several))  # rioxarray's name, where the bands differ
        return values if len(values) == count else (numbers(facts.get(one)) or [default])[:1] * count

    scales = each("scales", "scale_factor", 1)
    offsets = each("offsets", "add_offset", 0)
    dtype = encoding.get("dtype", array.dtype)
    return [
        Packing.of(dtype, facts, scale=scale, offset=offset, nodata=nodata, decoded=not pending)
        for scale, offset in zip(scales, offsets, strict=True)
    ]


def _band_names(array: xr.Variable, name: Hashable, axes: Mapping[Any, xr.Variable]) -> list[str] | None:
    """The names that the array gives its bands one by one, if it does."""
    layered = array.ndim == 3
    if layered and array.dims[0] in axes and axes[array.dims[0]].dtype.kind in "OUT":
        return list(map(str, axes[array.dims[0]].to_numpy()))
    described = np.atleast_1d(array.attrs.get("long_name", []) if layered or not name else [])
    return list(map(str, described)) if len(described) == (len(array) if layered else 1) else None


def _files(raster: xr.Variable | xr.Dataset) -> tuple[Path, ...]:
    source = str(raster.encoding.get("source", ""))
    return (Path(source).resolve(),) if os.path.isfile(source) else ()  # noqa: PTH113  Path's raises on a long URL.


def _called(name: Hashable, location: str | None) -> str:
    return f"{name!r} in {location}" if location else f"the array {name or 'band'!r}"


def _source(
    variable: xr.Variable,
    name: Hashable,
    *,
    layout: Layout,
    axes: Mapping[Any, xr.Variable],
    location: str | None,
) -> Source:
    stem = str(name or "band")
    array = layout.arranged(variable)
    array = array.squeeze([other for other in array.dims[:-2] if array.sizes[other] == 1 and other != "band"])
    if array.ndim > 3:
        raise InputError(
            f"The dimensions of {_called(name, location)} are {array.dims}; select until only bands, y and x "
            "are left."
        )
    own_names = _band_names(array, name, axes)
    names = own_names or numbered(stem, len(array) if array.ndim == 3 else 1)
    bands = (
        SourceBand(
            name=band,
            described=bool(own_names or name),
            packing=packing,
            classes=classes_in_tags(variable.attrs, packing),
        )
        for band, packing in zip(names, _packings(variable, len(names)), strict=True)
    )
    return ArraySource(
        title=stem,
        origin=Path(location).name if location else IN_MEMORY,
        location=location or stem,
        grid=layout.grid,
        bands=tuple(bands),
        georeferenced=layout.georeferenced,
        files=_files(variable),
        notes=layout.notes,
        array=array,
    )


def from_array(array: xr.DataArray) -> Source:
    what = _called(array.name, None)
    if array.dtype.kind not in _NUMERIC:
        raise InputError(f"The values of {what} are not real numbers; give its classes as codes.")
    layout = layout_of(array, None, what)
    return _source(array.variable, array.name, layout=layout, axes=array.coords.variables, location=None)


def _kind(variable: xr.Variable) -> tuple[Hashable, ...]:
    """What variables on one grid have in common."""
    facts = variable.attrs | variable.encoding
    return variable.dims, str(facts.get("grid_mapping")), str(facts.get("crs")), str(facts.get("_CRS"))


def _with_coordinates(dataset: xr.Dataset) -> xr.Dataset:
    """Grid mappings, longitude and latitude are often plain variables, which nothing marks as coordinates."""
    variables = dataset.variables
    mappings = {"grid_mapping_name", "crs_wkt", "spatial_ref"}
    names = [name for name, each in variables.items() if not each.ndim and mappings & set(each.attrs)]
    for pair in (("lon", "lat"), ("longitude", "latitude")):
        if set(pair) <= set(dataset.data_vars) and not set(variables[pair[0]].dims) & set(dataset.indexes):
            names.extend(pair)
    return dataset.set_coords(names)


def _layouts(dataset: xr.Dataset, names: list[Hashable], location: str | None) -> dict[Hashable, Layout]:
    """The layout for each kind of variable that is on a grid.

    One stands for its kind, since there may be thousands.
    """
    examples = {_kind(dataset.variables[name]): name for name in reversed(names)}
    arrays = {kind: dataset[name] for kind, name in examples.items()}
    arrays = {kind: array for kind, array in arrays.items() if spatial_dimensions(array)}
    # Where an array was split into variables, its attributes went to the dataset.
    placement = {name: value for name, value in dataset.attrs.items() if name == "transform"}
    crs = None
    with warnings.catch_warnings(action="ignore"), suppress(load_rioxarray()):  # if the variables differ
        crs = dataset[[array.name for array in arrays.values()]].rio.crs
    return {
        kind: layout_of(array.assign_attrs(placement | array.attrs), crs, _called(array.name, location))
        for kind, array in arrays.items()
    }


def from_dataset(dataset: xr.Dataset, location: str | None = None, *, only: str = "") -> list[Source]:
    """A source for each variable on a grid, or `only` one. `location` is the file that it was opened from."""
    dataset = _with_coordinates(dataset)
    variables = dataset.variables
    declared = {str((each.attrs | each.encoding).get("bounds")) for each in variables.values()}
    names = [name for name in dataset.data_vars if name not in declared and only in ("", name)]
    layouts = _layouts(dataset, names, location)
    sources = []
    reasons: dict[Hashable, str] = {name: _BOUNDS for name in variables if name in declared}
    for name in names:
        layout = layouts.get(_kind(variables[name]))
        if layout is None:
            bounds = str(name).endswith(("_bnds", "_bounds"))
            reasons[name] = _BOUNDS if bounds else "it does not have both spatial dimensions"
        elif variables[name].dtype.kind not in _NUMERIC:
            reasons[name] = "it does not hold numbers"
        else:
            sources.append(_source(variables[name], name, layout=layout, axes=variables, location=location))
    if sources:
        first = sources[0]
        skipped = (
            Skipped(name=str(name), origin=first.origin, role="unused", reason=reason)
            for name, reason in reasons.items()
        )
        sources[0] = replace(first, skipped=tuple(skipped), files=(*first.files, *_files(dataset)))
    return sources


def no_grid(dataset: xr.Dataset, what: str) -> InputError:
    """Why `dataset` gave no source."""
    for array in _with_coordinates(dataset).data_vars.values():
        if array.ndim >= 2:
            try:
                layout_of(array, None, what)
            except InputError as error:
                return error
    return InputError(f"No variable of {what} lies on a grid; it needs dimensions x and y, or lon and lat.")
