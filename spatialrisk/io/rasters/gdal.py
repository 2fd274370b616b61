"""One dataset that GDAL opens, as a source."""

from __future__ import annotations

import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import xarray as xr
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import as_crs
from spatialrisk.geo.grid import Grid
from spatialrisk.io.rasters.addresses import Address, address_of
from spatialrisk.io.rasters.arrays import ArraySource
from spatialrisk.io.rasters.packing import Packing
from spatialrisk.io.rasters.remote import reading
from spatialrisk.io.rasters.sources import IN_MEMORY, Skipped, Source, SourceBand, numbered
from spatialrisk.io.rasters.thematic import classes_in_tables, classes_in_tags

_PREVIEW_SIDE = 256
_filters = threading.RLock()  # warning filters belong to the process, not to a thread


@contextmanager
def _quiet() -> Iterator[None]:
    with _filters, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        yield


def open_quietly(name: Any, mode: str = "r", **profile: Any) -> Any:
    """`rasterio.open`, without its warning about a grid of plain columns and rows."""
    with _quiet():
        return rasterio.open(name, mode, **profile)


@dataclass(frozen=True, kw_only=True)
class FileSource(Source):
    path: str = field(repr=False)  # it may hold a key
    indexes: tuple[int, ...]
    alphas: tuple[int, ...]
    masks: tuple[int | None, ...]  # for each band, the one whose mask band it shares, if it has one

    def stored(self, window: Window, bands: list[int]) -> np.ndarray:
        quiet: AbstractContextManager[None] = nullcontext() if self.georeferenced else _quiet()
        fix = "if the file is damaged, copy it again. A cluster's workers need it under the same path"
        # Each read opens the file, since a handle is not safe to share between threads.
        with quiet, reading(self.path, fix), rasterio.open(self.path) as file:
            return self.stored_in(file, window, bands)

    def colours(self, band: int) -> dict[int, tuple[int, ...]]:
        with reading(self.path, "if the file is damaged, copy it again"), open_quietly(self.path) as file:
            return file.colormap(self.indexes[band])

    def stored_in(self, file: DatasetReader, window: Window, bands: list[int]) -> np.ndarray:
        by_type = defaultdict(list)
        by_mask = defaultdict(list)
        for place, band in enumerate(bands):
            by_type[self.bands[band].packing.dtype].append(place)  # rasterio reads one type at a time
            by_mask[self.masks[band]].append(place)
        values = np.empty((len(bands), window.height, window.width))
        for places in by_type.values():
            indexes = [self.indexes[bands[place]] for place in places]
            if len(by_type) == 1:
                file.read(indexes, window=window, out=values)
            else:
                values[places] = file.read(indexes, window=window)
        for index, places in by_mask.items():
            if index is not None:
                hidden = file.read_masks(index, window=window) == 0
                for place in places:
                    values[place][hidden] = np.nan
        for index in self.alphas:  # GDAL applies one only in a file of two or four bands
            values[:, file.read(index, window=window) == 0] = np.nan
        return values


def _preview(file: DatasetReader, index: int) -> np.ndarray:
    return file.read(index, out_shape=(min(file.height, _PREVIEW_SIDE), min(file.width, _PREVIEW_SIDE)))


def _opaque_share(file: DatasetReader, index: int) -> float:
    """Of the cells that a band tagged alpha would show, the share that it would show in full."""
    cells = _preview(file, index)
    shown = cells[cells > 0]
    if not len(shown):
        return 1.0
    # GDAL tags the last of four byte bands as alpha unless told not to, whatever it holds.
    opaque = 255 if file.count == 4 and cells.dtype == np.uint8 else shown.max()
    return float(np.mean(shown == opaque))


def _is_grey(file: DatasetReader) -> bool:
    """A GeoPackage may give one byte band back as red, green and blue."""
    if file.driver != "GPKG" or file.count != 4:
        return False
    red, green, blue = (_preview(file, index) for index in (1, 2, 3))
    return bool(red.any() and (red == green).all() and (red == blue).all())


def _check_usable(file: DatasetReader, address: Address) -> None:
    if any("complex" in dtype for dtype in file.dtypes):
        raise InputError(f"{address.location} holds complex numbers; give their amplitude as a raster.")
    if not file.transform.is_identity:
        return
    ties = {
        "ground control points": file.gcps[0],
        "a sensor model (RPCs)": file.tags(ns="RPC"),
        "arrays of longitude and latitude (an uneven or curvilinear grid)": file.tags(ns="GEOLOCATION"),
    }
    for name, present in ties.items():
        if present:
            raise InputError(
                f"{address.location} is georeferenced only by {name}; warp it to a regular grid first, with "
                "gdalwarp or QGIS's Warp."
            )


def files_of(file: DatasetReader, seen: set[str] | None = None) -> set[str]:
    """GDAL's names for the files of a dataset and, through any VRT, for those of its members."""
    seen = set() if seen is None else seen
    fresh = [name for name in file.files if name not in seen]
    seen.update(fresh)
    for name in fresh if file.driver == "VRT" else ():
        with suppress(InputError, RasterioError):  # a missing member is reported when it is read
            if name != file.name and address_of(name).file:
                with open_quietly(name) as member:
                    files_of(member, seen)
    return seen


def _local_files(names: set[str]) -> tuple[Path, ...]:
    found = []
    for name in sorted(names):
        with suppress(InputError):
            found.append(address_of(name).file)
    return tuple(dict.fromkeys(filter(None, found)))


def _bands(file: DatasetReader, indexes: list[int], stem: str, address: Address) -> tuple[SourceBand, ...]:
    # Each of these properties visits every band, so each is read once.
    dtypes = file.dtypes
    scales = file.scales
    offsets = file.offsets
    nodata = file.nodatavals
    descriptions = file.descriptions
    colours = file.colorinterp
    shared_tags = file.tags()
    tables = classes_in_tables(file, address.sidecar(".vat.dbf"))
    variable = file.tags(1).get("NETCDF_VARNAME") if file.driver == "netCDF" else None
    bands = []
    for index, default in zip(indexes, numbered(variable or stem, len(indexes)), strict=True):
        at = index - 1
        tags = shared_tags | file.tags(index)
        packing = Packing.of(dtypes[at], tags, scale=scales[at], offset=offsets[at], nodata=nodata[at])
        description = descriptions[at]
        if file.driver == "GPKG" and address.part and description == "Height":  # the format's placeholder
            description = None
        tagged = classes_in_tags(tags, packing)
        band = SourceBand(
            name=description or default,
            described=bool(description or variable),
            packing=packing,
            classes=tagged if tables[at] is None or (tagged and not tables[at]) else tables[at],
            paletted=colours[at] == ColorInterp.palette,
        )
        bands.append(band)
    return tuple(bands)


def _mask_owner(index: int, flags: list[MaskFlags]) -> int | None:
    """Nodata and alpha are applied here, so GDAL is asked only for a mask that is stored as one."""
    if MaskFlags.per_dataset in flags:
        return None if MaskFlags.alpha in flags else 1
    return None if flags else index


def from_gdal(file: DatasetReader, address: Address) -> FileSource:
    _check_usable(file, address)
    tagged = [index for index, colour in enumerate(file.colorinterp, 1) if colour == ColorInterp.alpha]
    shares = {index: _opaque_share(file, index) for index in tagged if file.count > 1}
    alphas = [index for index, share in shares.items() if share > 0.5]
    indexes = [1] if _is_grey(file) else [index for index in file.indexes if index not in alphas]
    stem = address.part if address.part and file.driver in ("GPKG", "HDF5Image") else address.stem
    notes = []
    for index, share in shares.items():
        band = f"Band {index} of {address.origin} is tagged as alpha (transparency)"
        if index not in alphas:
            notes.append(
                f"{band}, but its values are those of data, such as infrared, so it was kept as data."
            )
        elif share < 0.9:
            notes.append(
                f"{band} and was used as a mask, though it has many values; if it is data, untag it."
            )
    skipped = (
        Skipped(
            name=file.descriptions[index - 1] or f"{stem}_{index}",
            origin=address.origin,
            role="mask",
            reason="it is an alpha band, whose transparent cells count as nodata",
        )
        for index in alphas
    )
    flags = file.mask_flag_enums
    dbase = address.sidecar(".vat.dbf")
    return FileSource(
        title=stem,
        origin=address.origin,
        location=address.location,
        grid=Grid(
            as_crs(file.crs.to_wkt() if file.crs else None), file.transform, file.height, file.width
        ).within_one_turn(),
        bands=_bands(file, indexes, stem, address),
        georeferenced=not file.transform.is_identity,
        striped=file.block_shapes[0][0] < 64,
        files=_local_files(files_of(file) | {address.name, dbase or address.name}),
        skipped=tuple(skipped),
        notes=tuple(notes),
        path=address.name,
        indexes=tuple(indexes),
        alphas=tuple(alphas),
        masks=tuple(_mask_owner(index, flags[index - 1]) for index in indexes),
    )


def loaded(file: DatasetReader) -> Source:
    """An open dataset that no name would open again, such as one in memory or a warped view, read whole."""
    source = from_gdal(file, Address(name="band", origin=IN_MEMORY, stem="band"))
    values = source.stored_in(file, Window(0, 0, file.width, file.height), list(range(len(source.bands))))
    shared = {each.name: getattr(source, each.name) for each in fields(Source)}
    shared["files"] = _local_files(files_of(getattr(file, "src_dataset", file)))
    return ArraySource(**shared, array=xr.Variable(("band", "y", "x"), values))
