"""Write maps, chunk by chunk, as Cloud-Optimised GeoTIFFs; and read them back small."""

from __future__ import annotations

import errno
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import rasterio.shutil
import shapely
from rasterio.windows import Window

from spatialrisk.errors import InputError
from spatialrisk.geodata.chunks import GDAL_CACHE_BYTES, map_chunks
from spatialrisk.geodata.grid import Grid
from spatialrisk.geodata.output import LAYER_SUFFIXES, check_destination, check_own_folder, staged
from spatialrisk.geodata.stack import Stack
from spatialrisk.numerics.parallel import spans

_BATCH_ROWS, _BATCH_VALUES = 32_768, 2_000_000

Measure = Callable[[pd.DataFrame, np.ndarray], pd.DataFrame]


def batches(length: int, width: int) -> list[slice]:
    """Rows to measure at a time, if each makes `width` numbers."""
    return spans(length, min(_BATCH_ROWS, _BATCH_VALUES // width))


@dataclass(frozen=True)
class Layer:
    dtype: str
    nodata: float
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Painter:
    """Makes `layers` from the columns that `measure` gives for the valid cells of `stack` in `area`."""

    stack: Stack
    area: shapely.Geometry | None
    measure: Measure
    layers: Mapping[str, Layer]
    width: int  # how many numbers `measure` makes of a cell

    def __call__(self, window: Window) -> dict[str, np.ndarray]:
        part = self.stack.grid.part(window)
        out = {
            name: np.full((part.height, part.width), layer.nodata, layer.dtype)
            for name, layer in self.layers.items()
        }
        wanted = part.covered(self.area)
        if wanted.any():
            values = self.stack.read(window)
            rows, columns = np.nonzero(wanted & ~np.isnan(values).any(axis=0))
            for batch in batches(len(rows), self.width):
                at = rows[batch], columns[batch]
                table = pd.DataFrame(values[:, at[0], at[1]].T, columns=self.stack.names)
                measured = self.measure(table, part.centres(*at))
                for name, cells in out.items():
                    cells[at] = measured[name]
        return out


def _profile(grid: Grid, bands: int) -> dict[str, Any]:
    return {
        "height": grid.height,
        "width": grid.width,
        "count": bands,
        "crs": grid.crs,
        "transform": grid.transform,
        "tiled": True,
    }


def _check_whole(path: Path) -> None:
    """GDAL only logs a write that fails as a file closes, so make sure that every tile is there."""
    with rasterio.open(path) as file:
        for (row, column), _ in file.block_windows(1):
            offset = int(file.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", bidx=1) or 0)
            if not offset or offset + file.block_size(1, row, column) > path.stat().st_size:
                raise OSError(errno.ENOSPC, "a map was cut short")


def _write_drafts(folder: Path, painter: Painter, progress: Callable[[float], None], serial: bool) -> None:
    """A COG cannot be written in pieces, so each map starts as a plain GeoTIFF."""
    windows, drafts = painter.stack.windows(), {}
    with ExitStack() as files:
        for name, layer in painter.layers.items():
            profile = _profile(painter.stack.grid, 1) | {"dtype": layer.dtype, "nodata": layer.nodata}
            drafts[name] = files.enter_context(
                rasterio.open(folder / f"{name}.draft", "w", "GTiff", **profile)
            )
            drafts[name].set_band_description(1, name)
            drafts[name].update_tags(**layer.tags)
        for done, painted in enumerate(map(painter, windows) if serial else map_chunks(painter, windows)):
            for name, cells in painted.items():
                drafts[name].write(cells, 1, window=windows[done])
            progress((done + 1) / len(windows))


def write_maps(
    folder: Path, painter: Painter, progress: Callable[[str, float], None], serial: bool = False
) -> None:
    """Write NAME.tif for each of the painter's layers. With `serial`, it runs on the calling thread alone."""
    progress("Writing the maps", 0)
    with rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES):
        _write_drafts(folder, painter, partial(progress, "Writing the maps"), serial)
        for done, (name, layer) in enumerate(painter.layers.items()):
            progress("Compressing the maps", done / len(painter.layers))
            draft, path = folder / f"{name}.draft", folder / f"{name}.tif"
            _check_whole(draft)
            rasterio.shutil.copy(
                draft,
                path,
                "COG",
                compress="deflate",
                level=1,
                overview_resampling="average" if layer.dtype == "float32" else "nearest",
                num_threads="all_cpus",
                bigtiff="if_safer",
            )
            _check_whole(path)
            draft.unlink()


def save_maps(path: Path, overwrite: bool, painter: Painter, progress: Callable[[str, float], None]) -> None:
    """Write one layer as the GeoTIFF `path`, or several into the folder `path`."""
    files = [f"{name}.tif" for name in painter.layers]
    if len(files) == 1:
        check_destination(path, overwrite, (".tif", ".tiff"))
    elif path.suffix.lower() in (".tif", ".tiff", *LAYER_SUFFIXES):
        raise InputError(f"A raster target gives {len(files)} maps; give --out a folder, not {path.name}.")
    else:
        check_own_folder(path, overwrite, files)
    with staged(path) as scratch:
        folder = scratch.parent / "maps.partial"
        folder.mkdir()
        write_maps(folder, painter, progress)
        (folder / files[0] if len(files) == 1 else folder).rename(scratch)


def write_bands(rasters: Any, path: Path | str) -> None:
    """Any rasters as one GeoTIFF of named bands, a chunk at a time."""
    stack = Stack.open(rasters)
    with rasterio.open(
        path, "w", "GTiff", dtype="float64", nodata=np.nan, **_profile(stack.grid, len(stack.bands))
    ) as file:
        file.descriptions = tuple(stack.names)
        for window in stack.windows():
            file.write(stack.read(window), window=window)


def thumbnail(
    path: Path, xy: np.ndarray, side: int = 700
) -> tuple[np.ma.MaskedArray, tuple[float, float, float, float]]:
    """The map around `xy`, at no more than `side` cells across, with its left, right, bottom and top."""
    with rasterio.open(path) as file:
        at = np.array(~file.transform @ tuple(xy.T))[::-1]
        margin = 1 + np.ptp(at, axis=1) / 30
        first = (at.min(axis=1) - margin).clip(0).astype(int)
        size = np.minimum(at.max(axis=1) + margin + 1, file.shape).astype(int) - first
        window = Window(*first[::-1], *size[::-1])
        shape = tuple(np.ceil(size / max(1, size.max() / side)).astype(int))
        (left, top), (right, bottom) = (file.transform @ tuple(at[::-1]) for at in (first, first + size))
        return file.read(1, window=window, out_shape=shape, masked=True), (left, right, bottom, top)
