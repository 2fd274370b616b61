"""A pass over a map that counts its strata, and draws a simple random sample of cells in each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely
from rasterio.windows import Window
from scipy.ndimage import maximum_filter

from spatialrisk.geo.ground import cell_areas
from spatialrisk.io.stacks.chunks import map_chunks
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.scans.census import cell_keys

_COLUMNS = ["stratum", "key", "x", "y", "mapped", "area"]


@dataclass(frozen=True)
class StratifiedMap:
    stack: Stack  # of one band
    area: shapely.Geometry | None
    edges: np.ndarray  # a stratum holds the values from the edge before it to just below its own
    focus: Sequence[float] = ()  # values, around which other cells are in a last stratum of their own
    buffer: int = 0  # in cells, diagonals too
    likely: Sequence[float] = ()  # the values of those other cells

    @property
    def n_strata(self) -> int:
        return len(self.edges) + 1 + bool(self.buffer)

    def _read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The values, and which lie in the buffer. A cell beyond the window may put them there."""
        grid = self.stack.grid
        reach = self.buffer
        wider = Window(
            window.col_off - reach,
            window.row_off - reach,
            window.width + 2 * reach,
            window.height + 2 * reach,
        ).crop(grid.height, grid.width)
        values = self.stack.read(wider)[0]
        is_focus = np.isin(values, self.focus)
        is_near = maximum_filter(is_focus, 2 * reach + 1) & np.isin(values, self.likely)
        top = window.row_off - wider.row_off
        left = window.col_off - wider.col_off
        inner = np.s_[top : top + window.height, left : left + window.width]
        return values[inner], is_near[inner]

    def _cells(self, window: Window) -> tuple[np.ndarray, ...]:
        """The valid cells' rows and columns in `window`, their values, their strata and their ground."""
        shares = self.stack.grid.part(window).coverage(self.area)
        values, is_near = self._read(window) if shares.any() else (shares, shares > 0)
        at = np.nonzero((shares > 0) & ~np.isnan(values))
        strata = np.searchsorted(self.edges, values[at], side="right")
        strata[is_near[at]] = self.n_strata - 1
        ground = cell_areas(self.stack.grid).within(window)[at] * shares[at]
        return *at, values[at], strata, ground

    def _windows(self) -> list[Window]:
        return self.stack.grid.cropped(self.stack.windows(), self.area)

    def _count(self, window: Window) -> np.ndarray:
        *_, strata, ground = self._cells(window)
        return np.array([np.bincount(strata, weights, self.n_strata) for weights in (None, ground)])

    def count(self) -> tuple[np.ndarray, np.ndarray]:
        """Each stratum's cells that the area touches, and its ground."""
        cells, areas = np.sum(list(map_chunks(self._count, self._windows())), axis=0)
        return cells.astype(int), areas

    def candidates(self, sizes: np.ndarray, cells: np.ndarray, seed: int) -> pd.DataFrame:
        """Draw up to `sizes` of each stratum's `cells`. The lowest keys win, however the map is chunked."""
        grid = self.stack.grid
        # No key above this can be among the lowest, short of a chance far below one in a billion.
        ceilings = (sizes + 10 * np.sqrt(sizes) + 50) / cells.clip(1)

        def draw(window: Window) -> np.ndarray:
            rows, columns, values, strata, areas = self._cells(window)
            keys = cell_keys((rows + window.row_off) * grid.width + columns + window.col_off, seed)
            kept = keys < ceilings[strata]
            xy = grid.part(window).places(rows[kept], columns[kept], self.area)
            return np.column_stack([strata[kept], keys[kept], xy, values[kept], areas[kept]])

        found = pd.DataFrame(np.vstack(list(map_chunks(draw, self._windows()))), columns=_COLUMNS)
        found = found.astype({"stratum": int}).sort_values("key")
        return found[found.groupby("stratum").cumcount() < sizes[found["stratum"]]].reset_index(drop=True)
