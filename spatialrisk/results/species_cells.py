"""A species' maps of its own target or of another."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr
from pyproj import CRS

from spatialrisk.cells.applicability import ApplicabilityModel
from spatialrisk.cells.mapping import APPLICABILITY
from spatialrisk.colours import BLUE
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import moved
from spatialrisk.io.output.destinations import Destination
from spatialrisk.io.output.maps import BandFormat
from spatialrisk.io.output.palettes import Swatch
from spatialrisk.models.rows import Rows
from spatialrisk.progress import Progress
from spatialrisk.results.maps import mapped, save_mapped
from spatialrisk.scans.extract import values_at
from spatialrisk.scans.targets import LayerTarget
from spatialrisk.scans.writer import Mapper, Output, write_maps, write_rasters
from spatialrisk.study.new_target import Cells, NewRaster, fill_notes, open_target
from spatialrisk.study.occurrences import Occurrences
from spatialrisk.study.schema import Schema
from spatialrisk.study.template import Template

IN_RANGE = BandFormat("uint8", nodata=255, swatches={0: Swatch("", "#e8e8e8"), 1: Swatch("", BLUE)})
OUTPUTS = {name: Output() for name in ("suitability", "low", "high")} | {"in_range": Output(IN_RANGE)}
OUTPUTS |= APPLICABILITY
_WIDTH = 600  # about as many numbers as a model makes of a cell
_OUTSIDE = 0.15  # as for the verdict
_UNKNOWN = 0.02  # of the target, that a scenario may lack

Surface = Callable[[Rows], pd.DataFrame]


@dataclass(frozen=True, kw_only=True)
class Setting:
    """The target and the records, which all the species of a job share."""

    template: Template
    cells: Rows  # that stand for the target
    xy: np.ndarray | None  # theirs, in its CRS
    width: int
    records: gpd.GeoDataFrame  # each with its `source`, its `species` and any `cause` for leaving it out
    inputs: pd.DataFrame
    notes: list[str]
    files: tuple[Path, ...]

    @classmethod
    def of(cls, occurrences: Occurrences) -> Setting:
        study = occurrences.study
        return cls(
            template=Template.of(study),
            cells=study.cells,
            xy=study.target.xy,
            width=study.width,
            records=occurrences.layer.drop(columns="site"),
            inputs=study.inputs,
            notes=occurrences.notes,
            files=occurrences.files,
        )

    def without_files(self) -> Setting:
        return replace(self, template=self.template.without_files(), files=())


def _measure(
    table: pd.DataFrame,
    xy: np.ndarray | None,
    *,
    schema: Schema,
    surface: Surface,
    crs: CRS | None,
    prefix: str,
) -> pd.DataFrame:
    rows = schema.rows(table, None if xy is None else moved(xy, crs, schema.plane.crs))
    return surface(rows).add_prefix(prefix)


@dataclass(frozen=True, kw_only=True)
class CellMaps:
    setting: Setting
    surface: Surface
    outputs: Mapping[str, Output]
    thread_safe: bool
    applicability: ApplicabilityModel

    @property
    def _template(self) -> Template:
        return self.setting.template

    def _mapper(self, crs: CRS | None = None, prefix: str = "") -> Mapper:
        return Mapper(
            measure=partial(
                _measure, schema=self._template.schema, surface=self.surface, crs=crs, prefix=prefix
            ),
            outputs={prefix + name: output for name, output in self.outputs.items()},
            width=self.setting.width + _WIDTH,
            thread_safe=self.thread_safe,
        )

    def _opened(self, target: Any, **options: Any) -> Cells:
        """`options` are those of `open_target`."""
        cells = open_target(self._template, target, **options)
        for note in () if target is None else fill_notes(self._template, cells.cells):
            warnings.warn(note, stacklevel=4)
        return cells

    def _judged(self, target: Any, **options: Any) -> Cells:
        """The same, with a warning if a new target is unlike the ground where people looked."""
        cells = self._opened(target, **options)
        if target is None:
            return cells
        features = self._template.schema.rows(cells.cells, None).features
        outside = 1 - self.applicability.locate(features)["applicability"].mean()
        if outside > _OUTSIDE:
            warnings.warn(
                f"About {outside:.0%} of the new target is unlike any ground where people looked, and its "
                "map is a guess there. Check that its predictors have the same units as the first ones.",
                stacklevel=4,
            )
        return cells

    def predict(self, target: Any, **options: Any) -> xr.Dataset | pd.DataFrame:
        return mapped(self._judged(target, **options), self._mapper)

    def save_predictions(
        self, target: Any, destination: Destination, progress: Progress, **options: Any
    ) -> None:
        save_mapped(self._judged(target, **options), self._mapper, destination, progress)

    def sampled(self) -> gpd.GeoDataFrame:
        """The target's sampled cells, with a column for each map."""
        setting = self.setting
        places = [None] * len(setting.cells) if setting.xy is None else gpd.points_from_xy(*setting.xy.T)
        return gpd.GeoDataFrame(
            self.surface(setting.cells), geometry=places, crs=self._template.schema.plane.crs
        )

    def in_scenario(self, scenario: Any) -> tuple[np.ndarray, Rows]:
        """Which of the target's sampled cells the scenario has, and those with its values."""
        own = self._template.target
        schema = self._template.schema
        xy = self.setting.xy
        new = self._opened(scenario)
        if isinstance(new, NewRaster) and xy is not None:
            table = values_at(new.stack, moved(xy, schema.plane.crs, new.stack.grid.crs))[0]
        elif isinstance(new, LayerTarget) and isinstance(own, LayerTarget) and _are_same_rows(new, own):
            table = new.layer[list(new.cells)].iloc[own.drawn]
        else:
            raise InputError(
                "The scenario must be of the target's own ground: rasters that cover it, or its table with "
                "the same rows in the same order. A saved result takes only rasters."
            )
        known = table.notna().all(axis=1).to_numpy()
        if 1 - known.mean() > _UNKNOWN:
            raise InputError(
                f"The scenario has no value in {1 - known.mean():.0%} of the target, so the ranges cannot be "
                "compared; map the species again with area= set to the ground that both cover."
            )
        return known, schema.rows(table[known], None if xy is None else xy[known])

    def write(self, folder: Path, progress: Progress) -> None:
        assert self._template.target is not None
        write_maps(self._template.target, self._mapper(), folder, progress)

    def write_scenario(self, scenario: Any, folder: Path, progress: Progress) -> None:
        """Rasters' maps, on the scenario's own grid."""
        assert self._template.target is not None
        area = self._template.target.area
        outline = None if area is None else gpd.GeoSeries([area], crs=self._template.schema.plane.crs)
        new = open_target(self._template, scenario, area=outline)
        if isinstance(new, NewRaster):
            write_rasters(
                new.stack, new.area, self._mapper(new.stack.grid.crs, "scenario_"), folder, progress
            )


def _are_same_rows(new: LayerTarget, own: LayerTarget) -> bool:
    return len(new.layer) == len(own.layer) and np.allclose(
        new.layer_xy, own.layer_xy, rtol=1e-7, equal_nan=True
    )
