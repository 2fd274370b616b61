"""The one writer of values for every cell of a target: as rasters, or as columns of its layer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window

from spatialrisk.errors import InputError
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.output.destinations import Destination, FolderKind
from spatialrisk.io.output.layers import (
    LAYER_SUFFIXES,
    RASTER_SUFFIXES,
    save_layer,
    with_columns,
    write_layer,
)
from spatialrisk.io.output.manifest import write_description
from spatialrisk.io.output.maps import BandFormat, write_cogs
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.numerics.parallel import spans
from spatialrisk.progress import Progress
from spatialrisk.scans.targets import LayerTarget, RasterTarget, Target
from spatialrisk.tasks.base import Task

POINT_MAPS = "target.gpkg"
_MAP_FOLDER = FolderKind("folder of earlier maps", "maps.json")
_MOST_PADDED = 500_000_000  # cells
_BATCH_ROWS = 32_768
_BATCH_VALUES = 2_000_000

Measure = Callable[[pd.DataFrame, np.ndarray | None], pd.DataFrame]  # from cells and their coordinates


@dataclass(frozen=True)
class Output:
    """One map. With `classes`, its values are positions there: a raster gets codes, and a layer labels."""

    format: BandFormat = field(default_factory=BandFormat)
    classes: Task | None = None

    def columns(self, name: str) -> list[str]:
        """The column behind each band of the map `name`."""
        return [f"{name}_{band}" for band in self.format.bands] or [name]


@dataclass(frozen=True, kw_only=True)
class Mapper:
    measure: Measure
    outputs: Mapping[str, Output]  # the maps to make of the columns of `measure`
    width: int  # how many numbers `measure` makes of a cell
    thread_safe: bool = True

    @property
    def columns(self) -> list[str]:
        return [column for name, output in self.outputs.items() for column in output.columns(name)]

    @property
    def n_bands(self) -> int:
        return len(self.columns)

    def batches(self, length: int) -> list[slice]:
        return spans(length, min(_BATCH_ROWS, _BATCH_VALUES // self.width))


def paint(
    stack: Stack, area: shapely.Geometry | None, mapper: Mapper, window: Window, step: int = 1
) -> dict[str, np.ndarray]:
    """Each output's bands × rows × columns in `window`. With `step`, only every so many of the raster's."""
    grid = stack.grid.part(window)
    kept_rows = np.arange(-window.row_off % step, grid.height, step)
    kept_columns = np.arange(-window.col_off % step, grid.width, step)
    shape = (len(kept_rows), len(kept_columns))
    painted = {
        name: np.full((output.format.count, *shape), output.format.nodata, output.format.dtype)
        for name, output in mapper.outputs.items()
    }
    wanted = grid.coverage(area) > 0
    if not wanted.any():
        return painted
    values = stack.read(window)
    valid = wanted & ~np.isnan(values).any(axis=0)
    places = np.argwhere(valid[np.ix_(kept_rows, kept_columns)])
    for batch in mapper.batches(len(places)):
        down, across = places[batch].T
        rows = kept_rows[down]
        columns = kept_columns[across]
        table = pd.DataFrame(values[:, rows, columns].T, columns=stack.names)
        measured = mapper.measure(table, grid.centres(rows, columns))
        for name, output in mapper.outputs.items():
            found = measured[output.columns(name)].to_numpy().T
            if output.classes and (codes := output.classes.codes):
                found = np.array(list(codes.values()))[found]
            painted[name][:, down, across] = found
    return painted


def map_layer(target: Target, mapper: Mapper) -> gpd.GeoDataFrame:
    """A layer target, or a raster's sampled cells, with a column for each output. Invalid rows get gaps."""
    layer, valid = target.as_layer()
    rows = np.flatnonzero(valid)
    parts = []
    for batch in mapper.batches(len(rows)):
        part = layer.iloc[rows[batch]]
        parts.append(mapper.measure(part, None if target.xy is None else coordinates(part))[mapper.columns])
    measured = pd.concat(parts).set_axis(rows)
    for name, output in mapper.outputs.items():
        if output.classes:
            measured[name] = output.classes.labels(measured[name].to_numpy())
    if len(rows) < len(layer):  # or the gaps would turn true and false into objects, and so into text
        measured = measured.astype(dict.fromkeys(measured.select_dtypes(bool), "boolean"))
    return with_columns(layer.assign(**target.as_given), measured.reindex(range(len(layer))))


def _frame(target: RasterTarget) -> Window | None:
    """Maps keep the rasters' grid, but for an area in a mosaic too large to fill with nodata."""
    grid = target.stack.grid
    if target.area is None or grid.width * grid.height <= _MOST_PADDED:
        return None
    return grid.cropped([Window(0, 0, grid.width, grid.height)], target.area)[0]


def write_rasters(
    stack: Stack,
    area: shapely.Geometry | None,
    mapper: Mapper,
    folder: Path,
    progress: Progress,
    frame: Window | None = None,
) -> None:
    write_cogs(
        folder,
        stack,
        paint=partial(paint, stack, area, mapper),
        formats={name: output.format for name, output in mapper.outputs.items()},
        progress=progress,
        serial=not mapper.thread_safe,
        frame=frame,
    )


def write_maps(target: Target, mapper: Mapper, folder: Path, progress: Progress) -> None:
    """Write NAME.tif for each output, or one layer with them all."""
    if isinstance(target, LayerTarget):
        write_layer(map_layer(target, mapper), folder / POINT_MAPS)
        return
    target.check_unchanged()
    write_rasters(target.stack, target.area, mapper, folder, progress, _frame(target))


@contextmanager
def folder_of_maps(destination: Destination) -> Iterator[Path]:
    if destination.path.suffix.lower() in (*RASTER_SUFFIXES, *LAYER_SUFFIXES):
        raise InputError(
            f"A raster target gives several maps; give path= a folder, not {destination.path.name}."
        )
    with destination.folder(_MAP_FOLDER) as folder:
        yield folder
        write_description(folder / _MAP_FOLDER.description, {})


def save_maps(target: Target, mapper: Mapper, destination: Destination, progress: Progress) -> None:
    """Write a layer, the GeoTIFF of a single output, or a folder of several."""
    files = [f"{name}.tif" for name in mapper.outputs]
    if isinstance(target, LayerTarget):
        save_layer(map_layer(target, mapper), destination)
    elif len(files) == 1:
        destination.check(RASTER_SUFFIXES)
        with destination.file() as path:
            write_maps(target, mapper, path.parent, progress)
            for file in list(path.parent.iterdir()):  # the map, and the names of any classes
                file.rename(path.with_name(path.name + file.name.removeprefix(files[0])))
    else:
        with folder_of_maps(destination) as folder:
            write_maps(target, mapper, folder, progress)
