"""An assessment's maps, computed from its model."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import xarray as xr
from pyproj import CRS

from spatialrisk.cells.error import ErrorSurface
from spatialrisk.cells.likeness import differences
from spatialrisk.cells.mapping import PredictionSource, map_outputs
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import moved
from spatialrisk.io.output.maps import Thumbnail, is_rotated
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.progress import Progress
from spatialrisk.registry import MAPS, MOST_CLASS_BANDS, PER_CLASS, choice
from spatialrisk.results.record import Record
from spatialrisk.scans.lazy import lazy_maps, preview
from spatialrisk.scans.targets import LayerTarget, RasterTarget
from spatialrisk.scans.writer import Mapper, Measure, Output, map_layer, write_maps
from spatialrisk.study.new_target import NewRaster, fill_notes, read_new_target
from spatialrisk.study.study import Study
from spatialrisk.totals.conditioning import Update

_OF_UNCERTAINTY = {"adjusted", "direction", "low", "high", *PER_CLASS, "n_plausible"}


class RasterMaps(NamedTuple):
    """Maps that are yet to be made from the cells of a stack."""

    stack: Stack
    area: shapely.Geometry | None
    mapper: Mapper


def chosen_maps(names: Sequence[str], offered: Sequence[str]) -> list[str]:
    chosen = [choice(name, MAPS, "maps") for name in names]
    for name in chosen:
        if name not in offered:
            raise InputError(
                f"This result has no map {name!r}; give maps= some of these: {', '.join(offered) or 'none'}."
            )
    return [name for name in offered if name in chosen]


def _measure(
    table: pd.DataFrame,
    xy: np.ndarray | None,
    *,
    source: PredictionSource,
    surface: ErrorSurface,
    updates: Sequence[Update],
    crs: CRS | None,
) -> pd.DataFrame:
    """`crs` is that of `xy`."""
    rows, predicted = source(table, None if xy is None else moved(xy, crs, source.schema.plane.crs))
    found = surface(rows, predicted)
    for update in updates:
        found = update(found, rows.xy)
    return found


def as_given(layer: gpd.GeoDataFrame, target: LayerTarget) -> pd.DataFrame:
    """The layer under the user's own index and in their CRS. A table without coordinates gets no geometry."""
    shapes = target.layer.geometry if target.own_shapes is None else target.own_shapes
    frame = layer.set_axis(shapes.index)
    frame = (
        pd.DataFrame(frame.drop(columns="geometry"))
        if shapes.isna().all()
        else frame.set_geometry(shapes.values)
    )
    frame.attrs = {}
    return frame


@dataclass(frozen=True, kw_only=True)
class LiveMaps:
    study: Study
    source: PredictionSource
    surface: ErrorSurface
    assessed: pd.DataFrame  # the surface's dissimilarity and expected loss at the sampled cells
    columns: frozenset[str]  # all that it gives
    updates: tuple[Update, ...] = ()  # by later labels

    def updated(self, update: Update) -> LiveMaps:
        return replace(self, updates=(*self.updates, update))

    @property
    def _outputs(self) -> dict[str, Output]:
        """The maps that the surface fills. A model need not have probabilities, for one."""
        outputs = map_outputs(self.study, self.surface)
        return {name: output for name, output in outputs.items() if output.columns(name)[0] in self.columns}

    def _mapper(self, names: Sequence[str] | None = None, crs: CRS | None = None) -> Mapper:
        outputs = self._outputs
        if names is not None:
            outputs = {name: outputs[name] for name in chosen_maps(names, list(outputs))}
        surface = self.surface if _OF_UNCERTAINTY & set(outputs) else replace(self.surface, uncertainty=None)
        return Mapper(
            measure=partial(_measure, source=self.source, surface=surface, updates=self.updates, crs=crs),
            outputs=outputs,
            width=self.study.width + self.study.task.width,
            thread_safe=self.source.thread_safe,
        )

    def measure(self, names: Sequence[str]) -> Measure:
        """It gives the prediction, the expected loss and these maps, at cells of the assessed target."""
        return self._mapper(names).measure

    def write(self, folder: Path, names: Sequence[str] | None, progress: Progress) -> None:
        if names is None and self.study.task.width > MOST_CLASS_BANDS:
            names = [name for name in self._outputs if name not in PER_CLASS]
        write_maps(self.study.target, self._mapper(names), folder, progress)

    def thumbnail(self, record: Record, column: str) -> Thumbnail | None:
        target = self.study.target
        if isinstance(target, LayerTarget) or target.xy is None or is_rotated(target.stack.grid.transform):
            return None
        outputs = self._outputs
        names = [name for name, output in outputs.items() if column in output.columns(name)]
        if not names:
            return None
        target.check_unchanged()
        return preview(target.stack, target.area, self._mapper(names), column=column, xy=target.xy)

    def _notes(self, new: NewRaster | LayerTarget, crs: CRS | None) -> list[str]:
        xy = None if new.xy is None else moved(new.xy, crs, self.study.schema.plane.crs)
        rows, predicted = self.source(new.cells, xy)
        measured = replace(self.surface, uncertainty=None)(rows, predicted)
        notes = list(fill_notes(self.study, new.cells))
        if found := list(differences(self.study, self.assessed, rows, measured)):
            notes.append(
                f"The new target is unlike the one that was assessed: {'; '.join(found)}. The estimate does "
                "not hold for it, and the figures for each cell may not. To assess it, give it to "
                "assess as the target. If it is another date or a scenario, give the present rasters as "
                "sample_predictors= too, or the model would be trained on the new ones."
            )
        return notes

    def _cells(self, target: Any, options: dict[str, Any]) -> tuple[Any, list[str]]:
        """The cells of a target, and notes on any new one. `options` are those of `read_new_target`."""
        cells: Any = self.study.target
        is_new = target is not None or options["map_raster"] is not None
        if target is None and isinstance(cells, RasterTarget):
            cells.check_unchanged()
        if is_new or options["area"] is not None:
            cells = read_new_target(self.study, target, **options)
        crs = None if isinstance(cells, LayerTarget) else cells.stack.grid.crs
        notes = self._notes(cells, crs) if is_new else []
        for note in notes:
            warnings.warn(note, stacklevel=4)
        return cells, notes

    def opened(self, names: Sequence[str], target: Any = None) -> RasterMaps | gpd.GeoDataFrame:
        cells = self._cells(target, dict.fromkeys(("map_raster", "area", "coords", "crs", "encoding")))[0]
        if isinstance(cells, LayerTarget):
            return map_layer(cells, self._mapper(names))
        return RasterMaps(cells.stack, cells.area, self._mapper(names, cells.stack.grid.crs))

    def predict(self, target: Any, **options: Any) -> xr.Dataset | pd.DataFrame:
        cells, notes = self._cells(target, options)
        found: xr.Dataset | pd.DataFrame
        if isinstance(cells, LayerTarget):
            found = as_given(map_layer(cells, self._mapper()), cells)
        else:
            found = lazy_maps(cells.stack, cells.area, self._mapper(crs=cells.stack.grid.crs))
        if notes:
            found.attrs["note"] = " ".join(notes)
        return found
