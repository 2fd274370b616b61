"""sf, terra and data frames, to and from their Python counterparts."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from spatialrisk.errors import InputError
from spatialrisk.geodata.maps import write_bands
from spatialrisk.geodata.output import check_destination, staged
from spatialrisk.geodata.stack import read_stack
from spatialrisk.rbridge.session import call, plain_to_r, robjects, wire_from_r
from spatialrisk.rbridge.wire import pack, unpack


def to_r(value: Any) -> Any:
    """A GeoDataFrame as sf, a DataFrame as a data frame, xarray as a SpatRaster; and containers of them."""
    if isinstance(value, pd.DataFrame):
        return call("unpack_table", plain_to_r(pack(value)))
    if isinstance(value, xr.Dataset | xr.DataArray):
        path = call("tempfile", fileext=".tif")[0]  # R clears it away when it ends
        write_bands(value, Path(path))
        return call("terra::rast", path)
    if isinstance(value, dict):
        return plain_to_r({name: to_r(item) for name, item in value.items()})
    if isinstance(value, list | tuple | np.ndarray | pd.Series):
        if all(np.isscalar(item) for item in value) and len(value):
            return to_r(pd.DataFrame({"value": pd.Series(value)}).reset_index(drop=True))[0]
        return plain_to_r(list(map(to_r, value)))
    return plain_to_r(value)


def from_r(value: Any) -> Any:
    """The reverse of `to_r`. A vector becomes a list, a scalar or, with names, a dict."""
    if value is robjects().NULL:
        return None
    classes = set(call("class", value))
    if classes & {"PackedSpatRaster", "PackedSpatVector"}:
        return from_r(call("terra::unwrap", value))
    if "SpatRaster" in classes:
        return read_stack(call("raster_file", value)[0])
    if classes & {"data.frame", "sfc", "SpatVector"}:
        return unpack(wire_from_r(call("pack_table", value)))
    if "matrix" in classes:
        return from_r(call("as.data.frame", value)).to_numpy()
    if "list" in classes:
        items = list(map(from_r, value))
    elif call("is.atomic", value)[0]:
        items = from_r(call("function(x) data.frame(value = unname(x))", value))["value"].tolist()
    else:
        return value
    names = call("names", value)
    if names is not robjects().NULL:
        return dict(zip(names, items, strict=True))
    return items[0] if len(items) == 1 and "list" not in classes else items


def read_rds(path: str | os.PathLike[str]) -> Any:
    """The object in an .rds file, through `from_r`. R can run code from one, so trust its source."""
    if not Path(path).is_file():
        raise InputError(f"The file {path} does not exist; check the path.")
    return from_r(call("readRDS", os.fspath(path)))


def write_rds(value: Any, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write `to_r(value)`. A raster is stored with its cells, for terra's `readRDS` or `unwrap`."""
    converted = to_r(value)
    if isinstance(value, xr.Dataset | xr.DataArray):
        converted = call("function(x) terra::wrap(x, proxy = FALSE)", converted)
    check_destination(Path(path), overwrite)
    with staged(Path(path)) as scratch:
        call("saveRDS", converted, str(scratch))
