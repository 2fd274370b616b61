"""Open NetCDF with netCDF4 or, on Apple silicon, where that has no wheel for macOS 13, with h5netcdf."""

from __future__ import annotations

import io
import warnings
from importlib.util import find_spec
from typing import Any
from zipfile import ZipFile

import numpy as np
import xarray as xr

from spatialrisk.io.rasters.addresses import Address

DECODING: dict[str, Any] = {"decode_coords": "all", "decode_times": False, "decode_timedelta": False}
# What the format puts in cells that were never written. Its guide says to assume none for bytes.
_DEFAULT_FILLS = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -9223372036854775806,
    "u8": 18446744073709551614,
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
}
_MARK = "original_shape"  # xarray puts it in the encoding of what netCDF4 or h5netcdf has read


def default_fill(variable: xr.Variable) -> float | None:
    """The fill value of a NetCDF variable that states none. netCDF4 and GDAL mask it, and xarray does not."""
    facts = variable.encoding | variable.attrs
    if _MARK not in facts or "_FillValue" in facts or "_Unsigned" in facts:
        return None
    return _DEFAULT_FILLS.get(np.dtype(facts.get("dtype", variable.dtype)).str[1:])


def _store(address: Address, group: str | None) -> Any:
    content = None
    if address.member:
        with ZipFile(str(address.file)) as archive:
            content = archive.read(address.member)
    if find_spec("netCDF4"):
        import netCDF4

        if content is None:
            return xr.backends.NetCDF4DataStore.open(str(address.file), group=group)
        return xr.backends.NetCDF4DataStore(netCDF4.Dataset(address.origin, memory=content), group=group)
    source = str(address.file) if content is None else io.BytesIO(content)
    if xr.backends.H5netcdfBackendEntrypoint().guess_can_open(source):
        return xr.backends.H5NetCDFStore.open(source, group=group, phony_dims="sort")
    return xr.backends.ScipyDataStore(source)  # the classic format


def open_netcdf(address: Address, group: str) -> tuple[xr.Dataset, list[str]]:
    """The variables of `group`, and the names of the groups in it."""
    with warnings.catch_warnings(action="ignore"):  # of several fill values, or bounds that are not there
        store = _store(address, group or None)
        dataset = xr.open_dataset(store, cache=False, **DECODING)
        groups = list(getattr(store.ds, "groups", ()))
        if address.member:  # it cannot be opened again by name
            dataset = dataset.load()
        store.close()
    for variable in dataset.variables.values():  # SciPy's reader leaves no mark
        variable.encoding.setdefault(_MARK, variable.shape)
    return dataset, groups
