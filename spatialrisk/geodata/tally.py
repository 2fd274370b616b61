"""One pass over a raster for the area-weighted mean of anything that can be made of its cells."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window

from spatialrisk.geodata.census import cell_keys
from spatialrisk.geodata.chunks import map_chunks
from spatialrisk.geodata.ground import cell_areas
from spatialrisk.geodata.stack import Stack
from spatialrisk.numerics.parallel import spans

_BATCH_VALUES = 2_000_000


@dataclass(frozen=True, kw_only=True)
class Summer:
    sums: Callable[[pd.DataFrame, np.ndarray | None, np.ndarray], np.ndarray]  # of cells, places and weights
    width: int  # how many numbers it makes of a cell
    chance: float  # of each cell being read
    seed: int
    thread_safe: bool = True

    def __call__(self, table: pd.DataFrame, xy: np.ndarray | None, weights: np.ndarray) -> np.ndarray | float:
        batches = spans(len(table), _BATCH_VALUES // self.width)
        return sum(self.sums(table.iloc[at], None if xy is None else xy[at], weights[at]) for at in batches)


class Tally(NamedTuple):
    means: np.ndarray
    n_read: int
    square_metres: float | None  # of all the valid cells


@dataclass(frozen=True)
class _Chunk:
    stack: Stack
    area: shapely.Geometry | None
    summer: Summer

    def __call__(self, window: Window) -> tuple[np.ndarray | float, np.ndarray]:
        """The sums; and the number of cells read, their area, and that of all valid cells."""
        grid = self.stack.grid
        part = grid.part(window)
        valid = part.covered(self.area)
        if not valid.any():
            return 0.0, np.zeros(3)
        values = self.stack.read(window)
        rows, columns = np.nonzero(valid & ~np.isnan(values).any(axis=0))
        areas = cell_areas(grid).within(window)[rows, columns]
        whole = areas.sum()
        if self.summer.chance < 1:
            keys = cell_keys(
                (rows + window.row_off) * grid.width + columns + window.col_off, self.summer.seed
            )
            rows, columns, areas = (each[keys < self.summer.chance] for each in (rows, columns, areas))
        sizes = np.array([len(rows), areas.sum(), whole])
        if not len(rows):
            return 0.0, sizes
        table = pd.DataFrame(values[:, rows, columns].T, columns=self.stack.names)
        return self.summer(table, part.centres(rows, columns), areas), sizes


def tally_raster(stack: Stack, area: shapely.Geometry | None, summer: Summer) -> Tally:
    """Over the valid cells in `area`, of which there must be some."""
    windows = stack.windows() if area is None else stack.grid.cropped(stack.windows(), area)
    work = _Chunk(stack, area, summer)
    sums: np.ndarray | float = 0.0
    sizes = np.zeros(3)
    for chunk_sums, chunk_sizes in map_chunks(work, windows) if summer.thread_safe else map(work, windows):
        sums = sums + chunk_sums
        sizes += chunk_sizes
    n_read, area_read, whole = sizes
    return Tally(np.asarray(sums) / area_read, int(n_read), square_metres=whole if stack.grid.crs else None)
