"""Write maps, chunk by chunk, as Cloud-Optimised GeoTIFFs; and read them back small."""

from __future__ import annotations

import errno
from collections.abc import Callable, Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window, intersect

from spatialrisk.geo.grid import Grid
from spatialrisk.io.output.palettes import Swatch, write_class_names
from spatialrisk.io.rasters.gdal import open_quietly
from spatialrisk.io.stacks.chunks import GDAL_CACHE_BYTES, map_chunks
from spatialrisk.io.stacks.stack import Stack, class_tags
from spatialrisk.numerics.parallel import forked
from spatialrisk.progress import Progress

THUMBNAIL_SIDE = 700
_TILE = 256
_PALETTED = ("uint8", "uint16")  # a GeoTIFF of any other type cannot hold a colour table


@dataclass(frozen=True)
class BandFormat:
    dtype: str = "float32"
    nodata: float = np.nan
    tags: Mapping[str, str] = field(default_factory=dict)
    bands: tuple[str, ...] = ()  # their names, if there are several
    swatches: Mapping[int, Swatch] = field(default_factory=dict)  # by value

    @property
    def count(self) -> int:
        return len(self.bands) or 1


def profile(grid: Grid, bands: int) -> dict[str, Any]:
    return {
        "driver": "GTiff",
        "height": grid.height,
        "width": grid.width,
        "count": bands,
        "crs": grid.crs,
        "transform": grid.transform,
        "tiled": True,
        "bigtiff": "if_safer",
    }


def format_of(path: Path) -> BandFormat:
    """That of a map which was written here, without its colours."""
    with open_quietly(path) as file:
        bands = file.descriptions if file.descriptions != (path.stem,) else ()
        return BandFormat(file.dtypes[0], nodata=file.nodata, tags=file.tags(), bands=bands)


def check_whole(path: Path) -> None:
    """GDAL only logs a write that fails as a file closes, so make sure that every tile is there."""
    with open_quietly(path) as file:
        for (row, column), _ in file.block_windows(1):
            offset = int(file.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", bidx=1) or 0)
            if not offset or offset + file.block_size(1, row, column) > path.stat().st_size:
                raise OSError(errno.ENOSPC, "a map was cut short")


def _compress(draft: Path, path: Path, band: BandFormat) -> None:
    check_whole(draft)
    options = {
        "compress": "deflate",
        "level": 1,
        "blocksize": 2 * _TILE if band.count == 1 else _TILE // 2,  # a tile holds every band
        "overview_resampling": "average" if band.dtype == "float32" else "nearest",
        "num_threads": 1 if forked() else "all_cpus",
        "bigtiff": "if_safer",
    }
    with open_quietly(draft) as file:
        try:
            rasterio.shutil.copy(file, path, "COG", **options)
        except Exception as error:  # GDAL's errors have no public class
            raise OSError(str(error)) from error
    check_whole(path)
    draft.unlink()


def open_draft(path: Path, name: str, band: BandFormat, grid: Grid, chunk: tuple[int, int]) -> Any:
    # Tiles no larger than the chunks, so that few wait in the cache half filled. Their sides are sixteens.
    height, width = (int(np.clip(side // 16 * 16, 16, _TILE)) for side in chunk)
    layout = profile(grid, band.count) | {"blockxsize": width, "blockysize": height}
    # Without `photometric`, three or four bands of bytes would be taken for red, green, blue and alpha.
    draft = open_quietly(path, "w", dtype=band.dtype, nodata=band.nodata, photometric="minisblack", **layout)
    draft.descriptions = band.bands or (name,)
    draft.update_tags(**band.tags)
    if band.swatches and band.dtype in _PALETTED:
        draft.write_colormap(1, {code: swatch.rgba for code, swatch in band.swatches.items()})
    return draft


def write_cogs(
    folder: Path,
    stack: Stack,
    *,
    paint: Callable[[Window], dict[str, np.ndarray]],
    formats: Mapping[str, BandFormat],
    progress: Progress,
    serial: bool,
    frame: Window | None = None,
) -> None:
    """Write NAME.tif, on the stack's grid, for each of `formats`. With `serial`, on this thread alone.

    With `frame`, on only that part of the grid.
    """
    progress("Writing the maps", 0)
    n_bands = sum(band.count for band in formats.values())
    frame = frame or Window(0, 0, stack.grid.width, stack.grid.height)
    windows = [window.intersection(frame) for window in stack.windows(n_bands) if intersect(window, frame)]
    with rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES):
        # A COG cannot be written in pieces, so each map starts as a plain GeoTIFF.
        with ExitStack() as files:
            drafts = {}
            for name, band in formats.items():
                draft = open_draft(
                    folder / f"{name}.draft", name, band, stack.grid.part(frame), stack.chunk_shape(n_bands)
                )
                drafts[name] = files.enter_context(draft)
            for done, painted in enumerate(map(paint, windows) if serial else map_chunks(paint, windows)):
                at = windows[done]
                place = Window(at.col_off - frame.col_off, at.row_off - frame.row_off, at.width, at.height)
                for name, cells in painted.items():
                    drafts[name].write(cells, window=place)
                progress("Writing the maps", (done + 1) / len(windows))
        for done, (name, band) in enumerate(formats.items()):
            progress("Compressing the maps", done / len(formats))
            _compress(folder / f"{name}.draft", folder / f"{name}.tif", band)
            if any(swatch.name for swatch in band.swatches.values()):
                write_class_names(folder / f"{name}.tif", band.swatches)


def write_bands(rasters: Any, path: Path | str) -> None:
    """Any rasters as one GeoTIFF of named bands, a chunk at a time."""
    stack = Stack.open(rasters)
    with open_quietly(
        path, "w", dtype="float64", nodata=np.nan, **profile(stack.grid, len(stack.bands))
    ) as file:
        file.descriptions = tuple(stack.names)
        for index, band in enumerate(stack.bands, 1):
            file.update_tags(index, **class_tags(band))
        for window in stack.windows():
            file.write(stack.read(window), window=window)


class Thumbnail(NamedTuple):
    values: np.ma.MaskedArray
    extent: tuple[float, float, float, float]  # left, right, bottom and top


def is_rotated(transform: Affine) -> bool:
    return bool(transform.b or transform.d)


def window_around(transform: Affine, shape: tuple[int, int], xy: np.ndarray) -> Window:
    at = np.array(~transform @ tuple(xy.T))[::-1]
    margin = 1 + np.ptp(at, axis=1) / 30
    first = (at.min(axis=1) - margin).clip(0).astype(int)
    size = np.minimum(at.max(axis=1) + margin + 1, shape).astype(int) - first
    return Window(*first[::-1], *size[::-1])


def extent_of(transform: Affine, window: Window) -> tuple[float, float, float, float]:
    left, top = transform @ (window.col_off, window.row_off)
    right, bottom = transform @ (window.col_off + window.width, window.row_off + window.height)
    return left, right, bottom, top


def thumbnail(path: Path, xy: np.ndarray, band: int = 1, crs: Any = None) -> Thumbnail | None:
    """The map around `xy`, small enough to draw, in any other `crs`. A rotated grid has none."""
    with (
        open_quietly(path) as own,
        WarpedVRT(own, crs=crs) if crs and own.crs != crs else nullcontext(own) as file,
    ):
        if is_rotated(file.transform):
            return None
        window = window_around(file.transform, file.shape, xy)
        size = np.array([window.height, window.width])
        shape = tuple(np.ceil(size / max(1, size.max() / THUMBNAIL_SIDE)).astype(int))
        values = file.read(band, window=window, out_shape=shape, masked=True)
        return Thumbnail(values, extent_of(file.transform, window))
