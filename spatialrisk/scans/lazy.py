"""Maps of a raster that are computed only where and when they are asked for."""

from __future__ import annotations

import math
from functools import partial
from itertools import accumulate, pairwise, product
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import rasterio
import shapely
import xarray as xr
from rasterio.windows import Window, intersect

from spatialrisk.io.output.maps import (
    THUMBNAIL_SIDE,
    BandFormat,
    Thumbnail,
    check_whole,
    extent_of,
    open_draft,
    profile,
    window_around,
)
from spatialrisk.io.rasters.gdal import open_quietly
from spatialrisk.io.stacks.chunks import GDAL_CACHE_BYTES, map_chunks
from spatialrisk.io.stacks.stack import Stack, on_grid
from spatialrisk.progress import Progress
from spatialrisk.scans.writer import Mapper, paint


def _layers(mapper: Mapper, painted: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each band under its column's name, with NaN for nodata."""
    layers = {}
    for name, output in mapper.outputs.items():
        for column, cells in zip(output.columns(name), painted[name], strict=True):
            layers[column] = np.where(cells == output.format.nodata, np.nan, cells)
    return layers


def _paint_block(
    stack: Stack, area: shapely.Geometry | None, mapper: Mapper, block_info: dict[Any, Any]
) -> np.ndarray:
    wanted = block_info[None]
    with rasterio.Env():  # outside one, GDAL prints its complaints
        painted = paint(stack, area, mapper, Window.from_slices(*wanted["array-location"]))
    block = np.empty(wanted["chunk-shape"], wanted["dtype"])
    for column, cells in _layers(mapper, painted).items():
        block[column] = cells
    return block


def lazy_maps(stack: Stack, area: shapely.Geometry | None, mapper: Mapper) -> xr.Dataset:
    """A variable for each band of each output. They share one task a chunk, so a cell is measured once."""
    import dask.array  # slow to load

    outputs = {column: output for name, output in mapper.outputs.items() for column in output.columns(name)}
    # Single precision would round a large class code.
    dtype = np.dtype(
        [(column, np.promote_types(each.format.dtype, "f4")) for column, each in outputs.items()]
    )
    shape = (stack.grid.height, stack.grid.width)
    records = dask.array.map_blocks(
        partial(_paint_block, stack, area, mapper),
        name=f"predict-{uuid4().hex}",  # or Dask would hash the whole model
        chunks=dask.array.core.normalize_chunks(stack.chunk_shape(mapper.n_bands), shape),
        dtype=dtype,
        meta=np.empty((0, 0), dtype),
    )
    variables = {
        column: xr.Variable(("y", "x"), records[column], attrs=dict(output.format.tags))
        for column, output in outputs.items()
    }
    maps = on_grid(variables, stack.grid)
    # Dask would call such a model from other threads.
    return maps if mapper.thread_safe else maps.compute(scheduler="synchronous")


def _paint_bands(
    stack: Stack, area: shapely.Geometry | None, mapper: Mapper, block_info: dict[Any, Any]
) -> np.ndarray:
    with rasterio.Env():
        (bands,) = paint(
            stack, area, mapper, Window.from_slices(*block_info[None]["array-location"][1:])
        ).values()
    return bands


def lazy_bands(stack: Stack, area: shapely.Geometry | None, mapper: Mapper) -> xr.DataArray:
    """The bands of a single output, numbered from 1 along an axis of its name."""
    import dask.array  # slow to load

    ((name, output),) = mapper.outputs.items()
    count = output.format.count
    shape = (count, stack.grid.height, stack.grid.width)
    values = dask.array.map_blocks(
        partial(_paint_bands, stack, area, mapper),
        name=f"{name}-{uuid4().hex}",
        chunks=dask.array.core.normalize_chunks((count, *stack.chunk_shape(count)), shape),
        meta=np.empty((0, 0, 0), output.format.dtype),
    )
    variable = xr.Variable((name, "y", "x"), values, attrs=dict(output.format.tags))
    bands = on_grid({"simulated": variable}, stack.grid)["simulated"].assign_coords(
        {name: range(1, count + 1)}
    )
    return bands if mapper.thread_safe else bands.compute(scheduler="synchronous")


def _windows(maps: xr.Dataset | xr.DataArray, stack: Stack) -> list[Window]:
    """Any other windows than their own chunks would compute a chunk several times."""
    if not maps.chunksizes:
        return stack.windows()
    rows, columns = (list(pairwise([0, *accumulate(maps.chunksizes[axis])])) for axis in ("y", "x"))
    return [Window.from_slices(*edges) for edges in product(rows, columns)]


def write_lazy_bands(bands: xr.DataArray, band: BandFormat, path: Path, progress: Progress) -> None:
    """What `lazy_bands` gave, as one GeoTIFF."""
    stack = Stack.open(bands.isel({bands.dims[0]: 0}, drop=True))
    windows = _windows(bands, stack)

    def compute(window: Window) -> np.ndarray:
        values = bands.data[(slice(None), *window.toslices())]
        values = values.compute(scheduler="synchronous") if bands.chunks else values
        return np.nan_to_num(values, nan=band.nodata).astype(band.dtype, copy=False)

    chunk = (windows[0].height, windows[0].width)
    with (
        rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES),
        open_draft(path, path.stem, band, stack.grid, chunk) as file,
    ):
        for done, values in enumerate(map_chunks(compute, windows)):
            file.write(values, window=windows[done])
            progress("Writing the maps", (done + 1) / len(windows))
    check_whole(path)


def write_dataset(maps: xr.Dataset, path: Path | str) -> None:
    """What `lazy_maps` gave, as one GeoTIFF of named bands."""
    stack = Stack.open(maps)
    windows = _windows(maps, stack)

    def compute(window: Window) -> np.ndarray:
        rows, columns = window.toslices()
        return maps.isel(y=rows, x=columns).compute(scheduler="synchronous").to_dataarray().to_numpy()

    dtype = np.result_type(*maps.dtypes.values())
    with open_quietly(path, "w", dtype=dtype, nodata=np.nan, **profile(stack.grid, len(maps))) as file:
        file.descriptions = tuple(maps)
        for window, values in zip(windows, map_chunks(compute, windows), strict=True):
            file.write(values, window=window)


def preview(
    stack: Stack, area: shapely.Geometry | None, mapper: Mapper, *, column: str, xy: np.ndarray
) -> Thumbnail:
    """One band around `xy`, from every so many of its rows and columns."""
    grid = stack.grid
    shown = window_around(grid.transform, (grid.height, grid.width), xy)
    step = math.ceil(max(shown.height, shown.width) / THUMBNAIL_SIDE)
    windows = [each.intersection(shown) for each in stack.windows(mapper.n_bands) if intersect(each, shown)]

    def thinned(window: Window) -> np.ndarray:
        return _layers(mapper, paint(stack, area, mapper, window, step=step))[column]

    kept_rows, kept_columns = (
        np.arange(math.ceil(start / step) * step, stop, step) for start, stop in shown.toranges()
    )
    values = np.full((len(kept_rows), len(kept_columns)), np.nan)
    parts = map_chunks(thinned, windows) if mapper.thread_safe else map(thinned, windows)
    for window, part in zip(windows, parts, strict=True):
        top = np.searchsorted(kept_rows, window.row_off)
        left = np.searchsorted(kept_columns, window.col_off)
        values[top : top + part.shape[0], left : left + part.shape[1]] = part
    return Thumbnail(np.ma.masked_invalid(values), extent_of(grid.transform, shown))
