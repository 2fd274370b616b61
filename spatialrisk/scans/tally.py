"""Passes over the zones of a raster: for the mean of what a map says in each, and for a sample of its cells.

A cell counts in a zone by the ground of it that the zone covers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window

from spatialrisk.geo.grid import clipped
from spatialrisk.geo.ground import cell_areas
from spatialrisk.io.stacks.chunks import map_chunks
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.numerics.parallel import spans
from spatialrisk.scans.census import cell_keys, lowest

_BATCH_VALUES = 2_000_000


@dataclass(frozen=True, kw_only=True)
class MapReader:
    predict: Callable[[pd.DataFrame, np.ndarray | None], np.ndarray]  # from cells and their places
    sums: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of predictions, by their weights
    width: int  # how many numbers it makes of a cell
    chance: float  # of each cell being read
    seed: int
    thread_safe: bool = True

    def read(self, table: pd.DataFrame, xy: np.ndarray | None) -> np.ndarray:
        batches = spans(len(table), max(_BATCH_VALUES // self.width, 1))
        return np.concatenate(
            [self.predict(table.iloc[at], None if xy is None else xy[at]) for at in batches]
        )


class Tally(NamedTuple):
    """Sums over some ground, which add up over its parts."""

    sums: np.ndarray | float = 0.0
    weight: float = 0.0  # of the cells that were read
    n_read: int = 0
    n_cells: int = 0

    def plus(self, other: Tally) -> Tally:
        return Tally(
            sums=self.sums + other.sums,
            weight=self.weight + other.weight,
            n_read=self.n_read + other.n_read,
            n_cells=self.n_cells + other.n_cells,
        )


class Drawn(NamedTuple):
    """A simple random sample of the valid cells that a zone touches."""

    table: pd.DataFrame
    xy: np.ndarray
    weights: np.ndarray  # the ground of each in the zone
    size: float  # of the whole zone, in cells
    square_metres: float | None


class _Chunk:
    """The cells of one window, in a flat order."""

    def __init__(self, stack: Stack, window: Window, area: shapely.Geometry | None) -> None:
        self.grid = stack.grid.part(window)
        self.shares = self.grid.coverage(area).ravel()
        shape = (len(stack.bands), len(self.shares))
        self.values = stack.read(window).reshape(shape) if self.shares.any() else np.full(shape, np.nan)
        self.valid = (self.shares > 0) & ~np.isnan(self.values).any(axis=0)
        self.areas = cell_areas(stack.grid).within(window).ravel()
        self._window = window
        self._width = stack.grid.width

    def centres(self, cells: np.ndarray) -> np.ndarray:
        return self.grid.centres(*np.divmod(cells, self.grid.width))

    def keys(self, cells: np.ndarray, seed: int) -> np.ndarray:
        rows, columns = np.divmod(cells, self.grid.width)
        return cell_keys((rows + self._window.row_off) * self._width + columns + self._window.col_off, seed)

    def zones(self, shapes: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each zone that is here, its valid cells, and its share of each."""
        for zone, cells, shares in self.grid.covered_cells(shapes) if self.valid.any() else ():
            if (valid := self.valid[cells]).any():
                yield zone, cells[valid], shares[valid]


def _tally_chunk(
    stack: Stack, area: shapely.Geometry | None, zones: np.ndarray, reader: MapReader, window: Window
) -> dict[int, Tally]:
    """Tally one chunk, under the position of each zone, and the whole target under −1."""
    chunk = _Chunk(stack, window, area)
    valid = np.flatnonzero(chunk.valid)
    read = valid if reader.chance >= 1 else valid[chunk.keys(valid, reader.seed) < reader.chance]
    if not len(read):
        return {-1: Tally(n_cells=len(valid))}
    predicted = reader.read(pd.DataFrame(chunk.values[:, read].T, columns=stack.names), chunk.centres(read))
    positions = np.full(len(chunk.valid), -1)
    positions[read] = np.arange(len(read))

    def tally(cells: np.ndarray, shares: np.ndarray) -> Tally:
        is_read = positions[cells] >= 0
        weights = (shares * chunk.areas[cells])[is_read]
        sums = reader.sums(predicted[positions[cells[is_read]]], weights)
        return Tally(sums, weight=weights.sum(), n_read=len(weights), n_cells=len(cells))

    in_zones = {zone: tally(cells, shares) for zone, cells, shares in chunk.zones(zones)}
    return in_zones | {-1: tally(valid, chunk.shares[valid])}


def tally_raster(
    stack: Stack, area: shapely.Geometry | None, zones: np.ndarray, reader: MapReader
) -> list[Tally]:
    """Tally the map over each of the `zones`, which lie in `area`, and last over all of that."""
    windows = stack.grid.cropped(stack.windows(), area)
    work = partial(_tally_chunk, stack, area, zones, reader)
    tallies = [Tally()] * (len(zones) + 1)
    for found in map_chunks(work, windows) if reader.thread_safe else map(work, windows):
        for zone, tally in found.items():
            tallies[zone] = tallies[zone].plus(tally)
    return tallies


def _draw_chunk(
    stack: Stack, zones: np.ndarray, size: int, seed: int, window: Window
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each zone, the key, ground, place and bands of some cells; and the cells and ground of them all."""
    if not shapely.area(
        clipped(shapely.envelope(zones), stack.grid.part(window).outline(), stack.grid.crs)
    ).any():
        return {}
    chunk = _Chunk(stack, window, None)
    found = {}
    for zone, cells, shares in chunk.zones(zones):
        keys = chunk.keys(cells, seed)
        ground = shares * chunk.areas[cells]
        kept = lowest(np.column_stack([keys, np.arange(len(keys))]), size)[:, 1].astype(int)
        sample = [keys[kept], ground[kept], chunk.centres(cells[kept]), chunk.values[:, cells[kept]].T]
        found[zone] = np.column_stack(sample), np.array([shares.sum(), ground.sum()])
    return found


def draw_raster(stack: Stack, zones: np.ndarray, size: int, seed: int) -> Iterator[Drawn]:
    """Draw up to `size` cells of each zone."""
    samples = [np.empty((0, 4 + len(stack.bands)))] * len(zones)
    totals = np.zeros((len(zones), 2))
    for found in map_chunks(partial(_draw_chunk, stack, zones, size, seed), stack.windows()):
        for zone, (sample, sums) in found.items():
            samples[zone] = lowest(np.vstack([samples[zone], sample]), size)
            totals[zone] += sums
    names = pd.Index(stack.names)
    for sample, (n_cells, ground) in zip(samples, totals, strict=True):
        sample = sample[np.argsort(sample[:, 0])]  # an order that does not depend on the chunks
        table = pd.DataFrame(sample[:, 4:], columns=names)
        yield Drawn(table, sample[:, 2:4], sample[:, 1], n_cells, ground if stack.grid.crs else None)
