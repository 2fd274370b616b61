"""A species' maps of its own target or of another."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr
from pyproj import CRS

from spatialrisk.cells.mapping import APPLICABILITY
from spatialrisk.colours import BLUE
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import moved
from spatialrisk.io.output.maps import BandFormat
from spatialrisk.io.output.palettes import Swatch
from spatialrisk.models.rows import Rows
from spatialrisk.progress import Progress
from spatialrisk.results.maps import as_given
from spatialrisk.scans.extract import values_at
from spatialrisk.scans.lazy import lazy_maps
from spatialrisk.scans.targets import LayerTarget, RasterTarget
from spatialrisk.scans.writer import Mapper, Output, map_layer, write_maps, write_rasters
from spatialrisk.study.new_target import NewRaster, read_new_target
from spatialrisk.study.schema import Schema
from spatialrisk.study.study import Study

IN_RANGE = BandFormat("uint8", nodata=255, swatches={0: Swatch("", "#e8e8e8"), 1: Swatch("", BLUE)})
OUTPUTS = {name: Output() for name in ("suitability", "low", "high")} | {"in_range": Output(IN_RANGE)}
OUTPUTS |= APPLICABILITY
_WIDTH = 600  # about as many numbers as a model makes of a cell
_UNKNOWN = 0.02  # of the target, that a scenario may lack

Surface = Callable[[Rows], pd.DataFrame]


def _measure(
    table: pd.DataFrame,
    xy: np.ndarray | None,
    *,
    schema: Schema,
    surface: Surface,
    crs: CRS | None,
    prefix: str,
) -> pd.DataFrame:
    return surface(schema.rows(table, None if xy is None else moved(xy, crs, schema.plane.crs))).add_prefix(
        prefix
    )


@dataclass(frozen=True, kw_only=True)
class CellMaps:
    study: Study
    surface: Surface
    outputs: Mapping[str, Output]
    thread_safe: bool

    def _mapper(self, crs: CRS | None = None, prefix: str = "") -> Mapper:
        return Mapper(
            measure=partial(_measure, schema=self.study.schema, surface=self.surface, crs=crs, prefix=prefix),
            outputs={prefix + name: output for name, output in self.outputs.items()},
            width=self.study.width + _WIDTH,
            thread_safe=self.thread_safe,
        )

    def opened(self, target: Any, **options: Any) -> RasterTarget | LayerTarget | NewRaster:
        """`options` are some of `read_new_target`'s."""
        options = dict.fromkeys(("map_raster", "area", "coords", "crs", "encoding")) | options
        if target is None and isinstance(self.study.target, RasterTarget):
            self.study.target.check_unchanged()
        if target is None and options["area"] is None:
            return self.study.target
        return read_new_target(self.study, target, **options)

    def predict(self, cells: RasterTarget | LayerTarget | NewRaster) -> xr.Dataset | pd.DataFrame:
        if isinstance(cells, LayerTarget):
            return as_given(map_layer(cells, self._mapper()), cells)
        return lazy_maps(cells.stack, cells.area, self._mapper(cells.stack.grid.crs))

    def sampled(self) -> gpd.GeoDataFrame:
        """The target's sampled cells, with a column for each map."""
        target = self.study.target
        places = [None] * len(target.cells) if target.xy is None else gpd.points_from_xy(*target.xy.T)
        return gpd.GeoDataFrame(
            self.surface(self.study.cells), geometry=places, crs=self.study.schema.plane.crs
        )

    def in_scenario(self, scenario: Any) -> tuple[np.ndarray, Rows]:
        """Which of the target's sampled cells the scenario has, and those with its values."""
        own = self.study.target
        new = self.opened(scenario)
        if isinstance(new, NewRaster) and own.xy is not None:
            table = values_at(new.stack, moved(own.xy, self.study.schema.plane.crs, new.stack.grid.crs))[0]
        elif isinstance(new, LayerTarget) and isinstance(own, LayerTarget) and _are_same_rows(new, own):
            table = new.layer[list(new.cells)].iloc[own.drawn]
        else:
            raise InputError(
                "The scenario must be of the target's own ground: rasters that cover it, or its table with "
                "the same rows in the same order."
            )
        known = table.notna().all(axis=1).to_numpy()
        if 1 - known.mean() > _UNKNOWN:
            raise InputError(
                f"The scenario has no value in {1 - known.mean():.0%} of the target, so the ranges cannot be "
                "compared; map the species again with area= set to the ground that both cover."
            )
        return known, self.study.schema.rows(table[known], None if own.xy is None else own.xy[known])

    def write(self, folder: Path, progress: Progress) -> None:
        write_maps(self.study.target, self._mapper(), folder, progress)

    def write_scenario(self, scenario: Any, folder: Path, progress: Progress) -> None:
        """Rasters' maps, on the scenario's own grid."""
        new = self.opened(scenario, area=self.study.request.area)
        if isinstance(new, NewRaster):
            write_rasters(
                new.stack, new.area, self._mapper(new.stack.grid.crs, "scenario_"), folder, progress
            )


def _are_same_rows(new: LayerTarget, own: LayerTarget) -> bool:
    return len(new.layer) == len(own.layer) and np.allclose(
        new.layer_xy, own.layer_xy, rtol=1e-7, equal_nan=True
    )
