"""Whatever is given as rasters, as sources: files, the containers that hold several, and objects."""

from __future__ import annotations

import glob
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import rasterio
import xarray as xr
from rasterio.drivers import raster_driver_extensions
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader, DatasetWriter, MemoryFile
from rasterio.vrt import WarpedVRT

from spatialrisk.errors import InputError
from spatialrisk.io.rasters.addresses import Address, address_of, in_zip, matching
from spatialrisk.io.rasters.arrays import from_array, from_dataset, no_grid
from spatialrisk.io.rasters.gdal import files_of, from_gdal, loaded, open_quietly
from spatialrisk.io.rasters.netcdf import open_netcdf
from spatialrisk.io.rasters.remote import is_remote, reading
from spatialrisk.io.rasters.sources import IN_MEMORY, Skipped, Source

_NETCDF = (".nc", ".nc4", ".cdf", ".netcdf")
_ZARR_MARKS = ("zarr.json", ".zgroup")
_BY_XARRAY = ("netCDF", "HDF5", "HDF5Image")
_RAW = ("", ".bil", ".bin", ".bip", ".bsq", ".dat", ".envi", ".flt", ".img", ".raw")
_NOT_RASTERS = (".aux", ".csv", ".hdr", ".json", ".kml", ".msk", ".ovr", ".pdf", ".rrd", ".xml")


def _from_netcdf(address: Address) -> list[Source]:
    """Open it by xarray, since GDAL ignores axes that lack CF attributes.

    GDAL gets what xarray finds no grid in.
    """
    assert address.file is not None
    group, _, variable = (address.part or "").rpartition("/")
    try:
        dataset, groups = open_netcdf(address, group)
    except (OSError, LookupError, TypeError, ValueError):
        return _from_file(address)
    if variable and variable not in dataset.data_vars:
        return _from_file(address)
    location = str(address.file / (address.member or ""))
    sources = from_dataset(dataset, location, only=variable)
    netcdf = Path(address.origin).suffix.lower() in _NETCDF
    if not sources and netcdf and not (group or groups):
        raise no_grid(dataset, location)
    if not sources or (group and not sources[0].georeferenced):  # a group may use its parent's axes
        return _from_file(address)
    reason = "it is a group of variables, which are read only by name"
    unread = [Skipped(name=name, origin=address.origin, role="unused", reason=reason) for name in groups]
    sources[0] = replace(sources[0], files=(address.file,), skipped=(*sources[0].skipped, *unread))
    return sources


def _is_zarr(address: Address) -> bool:
    if address.file is None:
        return is_remote(address.name) and address.origin.lower().endswith(".zarr")
    return address.member is None and any((address.file / mark).is_file() for mark in _ZARR_MARKS)


def _from_zarr(address: Address) -> list[Source]:
    from spatialrisk.io.rasters.zarr_arrays import from_zarr  # zarr is slow to load

    with reading(address.name, "give a Zarr store that xarray opens"):
        return from_zarr(address)


def _georeferenced_only(sources: list[Source]) -> list[Source]:
    """Of the rasters in one container, leave out previews and tables of numbers."""
    kept = [source for source in sources if source.georeferenced]
    if not kept:
        return sources
    skipped = (
        Skipped(name=source.title, origin=source.origin, role="unused", reason="it is not georeferenced")
        for source in sources
        if not source.georeferenced
    )
    return [replace(kept[0], skipped=(*kept[0].skipped, *skipped)), *kept[1:]]


def _from_parts(file: DatasetReader, address: Address) -> list[Source]:
    """The subdatasets of a container, or the one that `address` names."""
    names = [name for key, name in file.tags(ns="SUBDATASETS").items() if key.endswith("_NAME")]
    parts = [address_of(name) for name in names]
    if address.part:
        wanted = [part for part in parts if part.part == address.part]
        if not wanted:
            held = ", ".join(str(part.part) for part in parts) or file.tags().get("IDENTIFIER", address.stem)
            raise InputError(f"{address.location} has no raster {address.part!r}; it holds {held}.")
        parts = wanted
    read = _from_netcdf if file.driver in _BY_XARRAY and address.file else _from_file
    return _georeferenced_only([source for part in parts for source in read(part)])


def _from_file(address: Address) -> list[Source]:
    with reading(address.name, "give a file that GDAL opens as a raster, such as a GeoTIFF"):
        by_layer_name = address.part and address.name == address_of(address.file or address.name).name
        if by_layer_name and address.origin.lower().endswith(".gpkg"):
            with suppress(RasterioError), open_quietly(f'GPKG:"{address.name}":{address.part}') as file:
                return [from_gdal(file, replace(address, name=file.name))]
        with open_quietly(address.name) as file:
            if file.count and not by_layer_name:
                return [from_gdal(file, address)]
            return _from_parts(file, address if by_layer_name else replace(address, part=None))


def _files_opened(name: str) -> set[str]:
    """The files of the raster `name`, and none if it is not one."""
    with suppress(RasterioError), open_quietly(name) as file:
        # GDAL would read any file that shares a header's stem, even a style or a note, as its cells.
        raw = Path(name).suffix.lower() in _RAW or f"{name}.hdr" in file.files
        if raw or file.driver not in ("ENVI", "EHdr"):
            return files_of(file)
    return set()


def _driver(address: Address) -> str | None:
    with suppress(RasterioError), open_quietly(address.name) as file:
        return file.driver
    return None


def _from_zip(address: Address) -> list[Source]:
    """Every raster in a zip, or in one of its folders."""
    assert address.file is not None
    suffixes = {f".{suffix}" for suffix in raster_driver_extensions()} - {".gpkg", ".sqlite", ".dat", ".bin"}
    found: dict[str, tuple[Address, set[str]]] = {}
    for name in address.members():
        path = PurePosixPath(name)
        hidden = any(part.startswith((".", "__MACOSX")) for part in path.parts)
        if hidden or path.suffix.lower() in _NOT_RASTERS or not path.is_relative_to(address.member or ""):
            continue
        member = in_zip(address.file, name)
        files = _files_opened(member.name)
        if files or path.suffix.lower() in (*suffixes, *_NETCDF):  # a damaged raster must not go unnoticed
            found[member.name] = member, files
    for name in list(found):  # a VRT stands for its members, and one file of an ArcInfo grid for the rest
        for other in found[name][1] - {name} if name in found else ():
            found.pop(other, None)
    if not found:
        listed = ", ".join(address.members()[:10]) or "no files"
        raise InputError(f"GDAL finds no raster at {address.location}; the zip holds {listed}.")
    return _georeferenced_only([source for member, _ in found.values() for source in _from_address(member)])


def _beside_header(header: Address) -> Address:
    """The data file that an ENVI or ESRI header describes."""
    assert header.file is not None
    if header.member:
        stem = header.member[: -len(".hdr")]
        names = [in_zip(header.file, name).name for name in header.members() if name.startswith(stem)]
    else:
        names = sorted(map(str, header.file.parent.glob(f"{glob.escape(header.file.stem)}*")))
    data = [name for name in names if header.name in _files_opened(name)]
    if len(data) != 1:
        found = " and ".join(Path(name).name for name in data) or "no data file beside it"
        raise InputError(f"The header {header.location} describes {found}; give the data file itself.")
    return address_of(data[0])


def _from_address(address: Address) -> list[Source]:
    suffix = Path(address.origin).suffix.lower()
    if _is_zarr(address):
        return _from_zarr(address)
    if address.file is None:
        return _from_file(address)
    if address.member is not None and not address.part and address.member not in address.members():
        # GDAL knows some zips as products, such as Sentinel-2's.
        if not address.member and _files_opened(str(address.file)):
            return _from_file(replace(address, name=str(address.file)))
        return _from_zip(address)
    if suffix == ".hdr":
        return _from_file(_beside_header(address))
    if suffix in _NETCDF or _driver(address) in _BY_XARRAY:
        return _from_netcdf(address)
    return _from_file(address)


def _from_open_dataset(file: Any) -> list[Source]:
    if isinstance(file, DatasetReader) and not file.options and not file.name.startswith("/vsimem"):
        with suppress(RasterioError), open_quietly(file.name) as again:
            if again.shape == file.shape:  # not so at an overview's level
                return open_sources(file.name)
    if file.closed:
        raise InputError(f"The rasterio dataset {file.name} is closed; give its path, or keep it open.")
    return [loaded(file)]


def open_sources(raster: Any) -> list[Source]:
    """The sources in a path or pattern, an xarray object, or an open rasterio dataset."""
    if isinstance(raster, xr.DataArray):
        return [from_array(raster)]
    if isinstance(raster, xr.Dataset):
        if sources := from_dataset(raster):
            return sources
        raise no_grid(raster, "the dataset")
    if isinstance(raster, DatasetReader | DatasetWriter | WarpedVRT):
        with reading(getattr(raster, "src_dataset", raster).name, "check what it is read from"):
            return _from_open_dataset(raster)
    if isinstance(raster, MemoryFile):
        with reading(IN_MEMORY, "check what was written to it"), open_quietly(raster.name) as file:
            return [loaded(file)]
    if isinstance(raster, str | os.PathLike):
        with rasterio.Env():  # outside one, GDAL prints its complaints
            return [source for name in matching(raster) for source in _from_address(address_of(name))]
    raise InputError(
        f"Cannot use a {type(raster).__name__} as a raster; give a path, or an xarray or rasterio object."
    )
