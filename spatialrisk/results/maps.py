"""An assessment's maps, computed from its model."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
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

from spatialrisk.cells.error import ErrorSurface, Surfaces
from spatialrisk.cells.likeness import Likeness
from spatialrisk.cells.mapping import PredictionSource, map_outputs
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import moved
from spatialrisk.io.output.destinations import Destination
from spatialrisk.io.output.layers import save_layer
from spatialrisk.io.output.maps import Thumbnail, is_rotated
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.models.fitting import Fitted
from spatialrisk.progress import Progress
from spatialrisk.registry import MAPS, MOST_CLASS_BANDS, PER_CLASS, choice
from spatialrisk.results.record import Record
from spatialrisk.results.training import Training
from spatialrisk.scans.lazy import lazy_maps, preview
from spatialrisk.scans.targets import LayerTarget, Target
from spatialrisk.scans.writer import (
    Mapper,
    Measure,
    Output,
    folder_of_maps,
    map_layer,
    write_maps,
    write_rasters,
)
from spatialrisk.study.new_target import Cells, fill_notes, open_target
from spatialrisk.study.study import Study
from spatialrisk.study.template import Template
from spatialrisk.tasks.base import Task
from spatialrisk.totals.conditioning import Update
from spatialrisk.tuning.candidates import Recipe
from spatialrisk.validation.heldout import HeldOut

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


def mapped(cells: Cells, mapper_in: Callable[[CRS | None], Mapper]) -> xr.Dataset | pd.DataFrame:
    """The maps of some cells. `mapper_in` takes the CRS of a raster."""
    if isinstance(cells, LayerTarget):
        return as_given(map_layer(cells, mapper_in(None)), cells)
    return lazy_maps(cells.stack, cells.area, mapper_in(cells.stack.grid.crs))


def save_mapped(
    cells: Cells, mapper_in: Callable[[CRS | None], Mapper], destination: Destination, progress: Progress
) -> None:
    """The same as a layer, or as a folder of rasters."""
    if isinstance(cells, LayerTarget):
        save_layer(map_layer(cells, mapper_in(None)), destination)
        return
    with folder_of_maps(destination) as folder:
        write_rasters(cells.stack, cells.area, mapper_in(cells.stack.grid.crs), folder, progress)


@dataclass(frozen=True, kw_only=True)
class LiveMaps:
    template: Template
    task: Task
    colours: Mapping[str, str] | None
    width: int  # see `Mapper`
    source: PredictionSource
    training: Training | None  # of its model, if it has one
    surface: ErrorSurface
    likeness: Likeness
    columns: frozenset[str]  # all that the surface gives
    updates: tuple[Update, ...] = ()  # by later labels

    @classmethod
    def of(cls, study: Study, held: HeldOut, surfaces: Surfaces, recipe: Recipe | None) -> LiveMaps:
        return cls(
            template=Template.of(study),
            task=study.task,
            colours=study.colours,
            width=study.width + study.task.width,
            source=PredictionSource.of(study, held),
            training=Training.of(held, recipe),
            surface=surfaces.at,
            likeness=Likeness.of(study, surfaces.cells),
            columns=frozenset(surfaces.cells),
        )

    @property
    def target(self) -> Target:
        assert self.template.target is not None
        return self.template.target

    @property
    def live(self) -> LiveMaps:
        """Itself, as `StoredMaps` has it."""
        return self

    @property
    def fitted(self) -> Fitted | None:
        return self.source.model

    def storable(self) -> LiveMaps:
        """Without the model and the first target."""
        return replace(self, template=self.template.without_files(), source=replace(self.source, model=None))

    def updated(self, update: Update) -> LiveMaps:
        return replace(self, updates=(*self.updates, update))

    @property
    def _outputs(self) -> dict[str, Output]:
        """The maps that the surface fills. A model need not have probabilities, for one."""
        outputs = map_outputs(self.task, self.colours, self.surface)
        return {name: output for name, output in outputs.items() if output.columns(name)[0] in self.columns}

    @property
    def _usual_maps(self) -> list[str]:
        return [
            name for name in self._outputs if name not in PER_CLASS or self.task.width <= MOST_CLASS_BANDS
        ]

    def _mapper(self, names: Sequence[str] | None = None, crs: CRS | None = None) -> Mapper:
        outputs = self._outputs
        if names is not None:
            outputs = {name: outputs[name] for name in chosen_maps(names, list(outputs))}
        surface = self.surface if _OF_UNCERTAINTY & set(outputs) else replace(self.surface, uncertainty=None)
        return Mapper(
            measure=partial(_measure, source=self.source, surface=surface, updates=self.updates, crs=crs),
            outputs=outputs,
            width=self.width,
            thread_safe=self.source.thread_safe,
        )

    def measure(self, names: Sequence[str]) -> Measure:
        """It gives the prediction, the expected loss and these maps, at cells of the assessed target."""
        return self._mapper(names).measure

    def write(self, folder: Path, names: Sequence[str] | None, progress: Progress) -> None:
        write_maps(self.target, self._mapper(self._usual_maps if names is None else names), folder, progress)

    def thumbnail(self, record: Record, column: str) -> Thumbnail | None:
        target = self.target
        if isinstance(target, LayerTarget) or target.xy is None or is_rotated(target.stack.grid.transform):
            return None
        outputs = self._outputs
        names = [name for name, output in outputs.items() if column in output.columns(name)]
        if not names:
            return None
        target.check_unchanged()
        return preview(target.stack, target.area, self._mapper(names), column=column, xy=target.xy)

    def _notes(self, new: Cells, crs: CRS | None) -> list[str]:
        xy = None if new.xy is None else moved(new.xy, crs, self.template.schema.plane.crs)
        rows, predicted = self.source(new.cells, xy)
        measured = replace(self.surface, uncertainty=None)(rows, predicted)
        notes = list(fill_notes(self.template, new.cells))
        if found := list(self.likeness.differences(rows, measured)):
            notes.append(
                f"The new target is unlike the one that was assessed: {'; '.join(found)}. The estimate does "
                "not hold for it, and the figures for each cell may not. For its own error, assess "
                "again with it as the target. If it is another date or a scenario, give the present rasters "
                "as sample_predictors= too, or the model would be trained on the new ones."
            )
        return notes

    def _cells(self, target: Any, **options: Any) -> tuple[Cells, list[str]]:
        """The cells of a target, and notes on any new one. `options` are those of `open_target`."""
        cells = open_target(self.template, target, **options)
        is_new = target is not None or options.get("map_raster") is not None
        crs = None if isinstance(cells, LayerTarget) else cells.stack.grid.crs
        notes = self._notes(cells, crs) if is_new else []
        for note in notes:
            warnings.warn(note, stacklevel=4)
        return cells, notes

    def opened(self, names: Sequence[str], target: Any = None) -> RasterMaps | gpd.GeoDataFrame:
        cells = self._cells(target)[0]
        if isinstance(cells, LayerTarget):
            return map_layer(cells, self._mapper(names))
        return RasterMaps(cells.stack, cells.area, self._mapper(names, cells.stack.grid.crs))

    def predict(self, target: Any, **options: Any) -> xr.Dataset | pd.DataFrame:
        cells, notes = self._cells(target, **options)
        found = mapped(cells, partial(self._mapper, None))
        if notes:
            found.attrs["note"] = " ".join(notes)
        return found

    def save_predictions(
        self, target: Any, destination: Destination, progress: Progress, **options: Any
    ) -> list[str]:
        """Returns the notes on the target."""
        cells, notes = self._cells(target, **options)
        save_mapped(cells, partial(self._mapper, self._usual_maps), destination, progress)
        return notes
