"""One pass over a raster target: its valid area, and a seeded sample of cells that stands for it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from affine import Affine
from rasterio.features import shapes
from rasterio.windows import Window

from spatialrisk.errors import InputError
from spatialrisk.geo.grid import Grid
from spatialrisk.geo.ground import cell_areas, nearly_even
from spatialrisk.io.stacks.chunks import map_chunks
from spatialrisk.io.stacks.stack import Stack

_FOOTPRINT_SIDE = 200
_LISTED = 2000  # distinct values: more than a map may have classes


class NoCells(InputError):
    """The area holds no valid cell."""


@dataclass(frozen=True)
class Census:
    values: pd.DataFrame  # the sampled cells' bands
    xy: np.ndarray
    cells: int  # where the area covers only a part of one, that part counts
    area: float
    nodata_share: float
    empty_share: float  # the part of that which has no data in any band
    footprint: shapely.Geometry  # the valid area, at up to 200 cells a side
    class_areas: pd.Series  # of the tallied band; NaN stands for valid cells without a class
    distinct: np.ndarray  # the values of the listed band, however rare


@dataclass(frozen=True)
class Bands:
    """The bands that have a special part in a census."""

    tallied: str | None = None
    listed: str | None = None
    optional: str | None = None  # a cell is valid without it


class _Count(NamedTuple):
    sample: np.ndarray  # each drawn cell's key, row, column and bands
    largest: float  # of the sizes that the keys were divided by
    totals: np.ndarray  # valid cells, their area, the area wanted, and how much of that is empty
    coarse: np.ndarray
    classes: pd.Series
    distinct: np.ndarray


def cell_keys(index: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) for each cell (SplitMix64), the same however the raster is cut into chunks."""
    state = (index.astype(np.uint64) + np.uint64((seed * 0xD1B54A32D192ED03 + 1) % 2**64)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    return (state >> np.uint64(11)) / 2**53


def lowest(table: np.ndarray, size: int) -> np.ndarray:
    """The `size` rows with the lowest keys, which are in the first column."""
    return table if len(table) <= size else table[np.argpartition(table[:, 0], size)[:size]]


def _listed(values: np.ndarray) -> np.ndarray:
    """The distinct values or, if they are too many, some that include the least and the greatest."""
    if not len(values):
        return values
    return pd.unique(np.append([values.min(), values.max()], pd.unique(values)[:_LISTED]))


def _is_even(grid: Grid, area: shapely.Geometry | None) -> bool:
    """Whether the cells that are wanted are all of about one size."""
    whole = [Window(0, 0, grid.width, grid.height)]
    wanted = grid.cropped(whole, area) or whole
    return not grid.geographic and nearly_even(cell_areas(grid).survey(wanted[0]))


@dataclass(frozen=True, kw_only=True)
class _Counter:
    stack: Stack
    area: shapely.Geometry | None
    size: int
    seed: int
    bands: Bands
    step: int
    is_even: bool

    def __call__(self, window: Window) -> _Count | None:
        grid = self.stack.grid
        names = self.stack.names
        shares = grid.part(window).coverage(self.area)
        wanted = shares > 0
        if not wanted.any():
            return None
        values = self.stack.read(window)
        areas = cell_areas(grid).within(window) * shares
        missing = np.isnan(values)[[name != self.bands.optional for name in names]]
        valid = wanted & ~missing.any(axis=0)
        empty = wanted & missing.all(axis=0) & bool(len(missing))
        rows, columns = np.nonzero(valid)
        down = rows + window.row_off
        across = columns + window.col_off
        valid_areas = areas[valid]
        # A cell's chance is in proportion to its ground.
        sizes = shares[valid] if self.is_even else np.maximum(valid_areas, 1e-280)
        keys = cell_keys(down * grid.width + across, self.seed) / sizes
        drawn = lowest(np.column_stack([keys, np.arange(len(keys))]), self.size)[:, 1].astype(int)
        sample = np.column_stack(
            [keys[drawn], down[drawn], across[drawn], values[:, rows[drawn], columns[drawn]].T]
        )
        totals = np.array([shares[valid].sum(), valid_areas.sum(), areas[wanted].sum(), areas[empty].sum()])
        coarse = np.flatnonzero(np.bincount(down // self.step * _FOOTPRINT_SIDE + across // self.step))
        classes = pd.Series(dtype=float)
        distinct = np.empty(0)
        if self.bands.tallied:
            tallied = values[names.index(self.bands.tallied)][valid]
            classes = pd.Series(valid_areas).groupby(tallied, dropna=False).sum()
        if self.bands.listed:
            distinct = _listed(values[names.index(self.bands.listed)][valid])
        return _Count(sample, sizes.max(initial=0), totals, coarse, classes, distinct)


def take_census(
    stack: Stack,
    area: shapely.Geometry | None,
    size: int,
    seed: int,
    progress: Callable[[float], None],
    bands: Bands,
) -> Census:
    """Count the cells of `stack` in `area` that have data, and draw up to `size`."""
    grid = stack.grid
    windows = grid.cropped(stack.windows(), area)
    step = -(-max(grid.height, grid.width) // _FOOTPRINT_SIDE)
    sample = np.empty((0, 3 + len(stack.bands)))
    totals = np.zeros(4)
    coarse = np.zeros((_FOOTPRINT_SIDE, _FOOTPRINT_SIDE), np.uint8)
    classes = pd.Series(dtype=float)
    counter = _Counter(
        stack=stack, area=area, size=size, seed=seed, bands=bands, step=step, is_even=_is_even(grid, area)
    )
    largest = 0.0
    distinct = np.empty(0)
    for done, found in enumerate(map_chunks(counter, windows), 1):
        progress(done / len(windows))
        if found:
            sample = lowest(np.vstack([sample, found.sample]), size)
            largest = max(largest, found.largest)
            totals += found.totals
            coarse.flat[found.coarse] = 1
            classes = pd.concat([classes, found.classes]).groupby(level=0, dropna=False).sum()
            distinct = _listed(np.append(distinct, found.distinct))
    if not totals[2]:
        raise NoCells(
            "The area does not overlap the rasters; check area= and its CRS. Four bounds are in the "
            "rasters' CRS."
        )
    if not len(sample):
        raise NoCells(
            "No cell of the target has data in every band; check that the rasters overlap, and their "
            "nodata values and valid ranges."
        )
    # Where the cells are few, the largest are all drawn, and a smaller one still only by its share of that.
    sample = sample[sample[:, 0] * largest <= 1]
    sample = sample[np.argsort(sample[:, 0])]
    patches = shapes(coarse, coarse > 0, transform=grid.transform @ Affine.scale(step))
    footprint = shapely.union_all([shapely.geometry.shape(patch) for patch, _ in patches]) & grid.outline()
    return Census(
        values=pd.DataFrame(sample[:, 3:], columns=stack.names),
        xy=grid.places(sample[:, 1], sample[:, 2], area),
        cells=math.ceil(round(totals[0], 3)) or 1,
        area=float(totals[1]),
        nodata_share=max(0.0, round(float(1 - totals[1] / totals[2]), 12)),
        empty_share=round(float(totals[3] / totals[2]), 12),
        footprint=footprint,
        class_areas=classes,
        distinct=distinct,
    )
