"""sf, terra and data frames, to and from their Python counterparts."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from spatialrisk.arguments import PathLike
from spatialrisk.errors import InputError
from spatialrisk.io.output.destinations import Destination
from spatialrisk.io.output.maps import write_bands
from spatialrisk.io.stacks.stack import read_stack
from spatialrisk.rbridge.session import call, plain_to_r, robjects, wire_from_r
from spatialrisk.rbridge.wire import pack, unpack

if TYPE_CHECKING:
    from rpy2.rinterface import Sexp

    RValue: TypeAlias = Sexp | str | float  # rpy2 takes scalars as they are
    PythonValue: TypeAlias = (
        pd.DataFrame | xr.Dataset | np.ndarray | dict[str, Any] | list[Any] | RValue | None
    )


def _table_to_r(table: pd.DataFrame) -> Sexp:
    return call("unpack_table", plain_to_r(pack(table)))


def _table_from_r(table: Sexp) -> pd.DataFrame:
    return unpack(wire_from_r(call("pack_table", table)))


def to_r(value: object) -> RValue:
    """A GeoDataFrame as sf, a DataFrame as a data frame, xarray as a SpatRaster.

    Args:
        value: One of those, a scalar, or a container of them.

    Example:
        >>> list(to_r(pd.DataFrame({"rain": [1.5]})).rclass)  # doctest: +SKIP
        ['data.frame']
    """
    if isinstance(value, pd.DataFrame):
        return _table_to_r(value)
    if isinstance(value, xr.Dataset | xr.DataArray):
        path = call("tempfile", fileext=".tif")[0]  # R clears it away when it ends
        write_bands(value, Path(path))
        return call("terra::rast", path)
    if isinstance(value, dict):
        return plain_to_r({name: to_r(item) for name, item in value.items()})
    if isinstance(value, list | tuple | np.ndarray | pd.Series):
        if all(np.isscalar(item) for item in value) and len(value):
            return _table_to_r(pd.DataFrame({"value": pd.Series(value)}).reset_index(drop=True))[0]
        return plain_to_r(list(map(to_r, value)))
    return plain_to_r(value)


def from_r(value: Sexp) -> PythonValue:
    """The reverse of `to_r`. A vector becomes a list, a scalar or, with names, a dict.

    Args:
        value: An R object, from rpy2.

    Example:
        >>> from_r(to_r([1.5, 2.5]))  # doctest: +SKIP
        [1.5, 2.5]
    """
    if value is robjects().NULL:
        return None
    classes = set(call("class", value))
    if classes & {"PackedSpatRaster", "PackedSpatVector"}:
        return from_r(call("terra::unwrap", value))
    if "SpatRaster" in classes:
        return read_stack(call("raster_file", value)[0])
    if classes & {"data.frame", "sfc", "SpatVector"}:
        return _table_from_r(value)
    if "matrix" in classes:
        return _table_from_r(call("as.data.frame", value)).to_numpy()
    if "list" in classes:
        items = list(map(from_r, value))
    elif call("is.atomic", value)[0]:
        items = _table_from_r(call("function(x) data.frame(value = unname(x))", value))["value"].tolist()
    else:
        return value
    names = call("names", value)
    if names is not robjects().NULL:
        return dict(zip(names, items, strict=True))
    return items[0] if len(items) == 1 and "list" not in classes else items


def read_rds(path: PathLike) -> PythonValue:
    """The object in an .rds file, through `from_r`.

    Args:
        path: The file. R can run code from one, so trust its source.

    Example:
        >>> plots = read_rds("plots.rds")  # doctest: +SKIP
    """
    if not Path(path).is_file():
        raise InputError(f"The file {path} does not exist; check the path.")
    return from_r(call("readRDS", os.fspath(path)))


def write_rds(value: object, path: PathLike, *, overwrite: bool = False) -> None:
    """Write an .rds file. A raster is stored with its cells, for terra's `readRDS` or `unwrap`.

    Args:
        value: Whatever `to_r` takes.
        path: The file.
        overwrite: Replace an earlier file.

    Example:
        >>> write_rds(pd.DataFrame({"rain": [1.5]}), "plots.rds")  # doctest: +SKIP
    """
    converted = to_r(value)
    if isinstance(value, xr.Dataset | xr.DataArray):
        converted = call("function(x) terra::wrap(x, proxy = FALSE)", converted)
    destination = Destination.at(path, overwrite, inputs=())
    destination.check()
    with destination.file() as scratch:
        call("saveRDS", converted, str(scratch))
