"""Write maps, chunk by chunk, as Cloud-Optimised GeoTIFFs; and read them back small."""

from __future__ import annotations

import errno
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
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

_BATCH = 32_768

Measure = Callable[[pd.DataFrame, np.ndarray], pd.DataFrame]


@dataclass(frozen=True)
class Layer:
    dtype: str
    nodata: float
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Painter:
    stack: Stack
    area: shapely.Geometry | None
    measure: Measure
    layers: Mapping[str, Layer]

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
            for start in range(0, len(rows), _BATCH):
                at = rows[start : start + _BATCH], columns[start : start + _BATCH]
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


def write_maps(
    folder: Path,
    stack: Stack,
    area: shapely.Geometry | None,
    measure: Measure,
    layers: Mapping[str, Layer],
    progress: Callable[[float], None],
    serial: bool = False,
) -> None:
    """Write NAME.tif for each of `layers`, from the columns that `measure` gives for valid cells.

    With `serial`, `measure` runs on the calling thread alone.
    """
    grid, windows = stack.grid, stack.windows()
    with rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES):
        with ExitStack() as files:  # a COG cannot be written in pieces, so each starts as a plain draft
            drafts = {
                name: files.enter_context(
                    rasterio.open(
                        folder / f"{name}.draft",
                        "w",
                        "GTiff",
                        dtype=layer.dtype,
                        nodata=layer.nodata,
                        **_profile(grid, 1),
                    )
                )
                for name, layer in layers.items()
            }
            for name, draft in drafts.items():
                draft.set_band_description(1, name)
                draft.update_tags(**layers[name].tags)
            painter = _Painter(stack, area, measure, layers)
            for done, painted in enumerate(map(painter, windows) if serial else map_chunks(painter, windows)):
                for name, cells in painted.items():
                    drafts[name].write(cells, 1, window=windows[done])
                progress((done + 1) / len(windows))
        for name, layer in layers.items():
            draft, path = folder / f"{name}.draft", folder / f"{name}.tif"
            _check_whole(draft)
            blend = "average" if layer.dtype == "float32" else "nearest"
            rasterio.shutil.copy(
                draft,
                path,
                "COG",
                compress="deflate",
                level=1,
                overview_resampling=blend,
                num_threads="all_cpus",
                bigtiff="if_safer",
            )
            _check_whole(path)
            draft.unlink()


def save_maps(
    path: Path,
    overwrite: bool,
    stack: Stack,
    area: shapely.Geometry | None,
    measure: Measure,
    layers: Mapping[str, Layer],
    progress: Callable[[float], None],
) -> None:
    """Write one layer as the GeoTIFF `path`, or several into the folder `path`."""
    files = [f"{name}.tif" for name in layers]
    if len(layers) == 1:
        check_destination(path, overwrite, (".tif", ".tiff"))
    elif path.suffix.lower() in (".tif", ".tiff", *LAYER_SUFFIXES):
        raise InputError(f"A raster target gives {len(layers)} maps; give --out a folder, not {path.name}.")
    else:
        check_own_folder(path, overwrite, files)
    with staged(path) as scratch:
        folder = scratch.parent / "maps.partial"
        folder.mkdir()
        write_maps(folder, stack, area, measure, layers, progress)
        (folder / files[0] if len(layers) == 1 else folder).rename(scratch)


def write_bands(rasters: Any, path: Path | str) -> None:
    """Any rasters as one GeoTIFF of named bands, a chunk at a time."""
    stack = Stack.open(rasters)
    with rasterio.open(
        path, "w", "GTiff", dtype="float64", nodata=np.nan, **_profile(stack.grid, len(stack.bands))
    ) as file:
        file.descriptions = tuple(stack.names)
        for window in stack.windows():
            file.write(stack.read(window), window=window)


def thumbnail(path: Path, side: int = 700) -> tuple[np.ma.MaskedArray, tuple[float, float, float, float]]:
    """A map at no more than `side` cells across, with its left, right, bottom and top."""
    with rasterio.open(path) as file:
        shrink = max(1, max(file.shape) / side)
        shape = tuple(max(1, round(size / shrink)) for size in file.shape)
        left, bottom, right, top = file.bounds
        return file.read(1, out_shape=shape, masked=True), (left, right, bottom, top)
