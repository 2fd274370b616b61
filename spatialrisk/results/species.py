"""The result of `map_species`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr

from spatialrisk.arguments import AreaLike, CRSLike, PathLike, TargetLike
from spatialrisk.errors import InputError
from spatialrisk.io.output.destinations import Destination, FolderKind, files_named
from spatialrisk.io.output.layers import write_layer, write_table
from spatialrisk.io.output.manifest import write_description
from spatialrisk.io.stacks.stack import read_stack
from spatialrisk.models.explaining import probe_cells
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import choice
from spatialrisk.results.base import plot_points
from spatialrisk.results.explanation import Explanation
from spatialrisk.results.json_types import plain
from spatialrisk.results.report import explaining
from spatialrisk.results.report import species as words
from spatialrisk.results.report.lead import answer
from spatialrisk.results.report.notebook import Summarised
from spatialrisk.results.species_cells import OUTPUTS, CellMaps, Setting
from spatialrisk.results.storage.arrays import MODEL_FILE, write_arrays
from spatialrisk.results.storage.folder import StoredRun
from spatialrisk.results.training import needs_own_model
from spatialrisk.scans.writer import POINT_MAPS
from spatialrisk.species.cells import SpeciesSurface
from spatialrisk.species.ranges import Ground, in_ranges
from spatialrisk.study.occurrences import GROUP, PRESENCES, count_left_out
from spatialrisk.version import __version__

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SPECIES_FOLDER = FolderKind("folder of species maps", "species.json")
FORMAT = {"format_version": 1, "spatialrisk_version": __version__}


def is_species_folder(path: Any) -> bool:
    return (
        isinstance(path, str | os.PathLike) and Path(path, SPECIES_FOLDER.description).expanduser().exists()
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SpeciesMap(Summarised):
    """A species' relative suitability, its range, and the AUC that an independent survey would find."""

    species: str | None
    estimate: float
    interval: tuple[float, float]
    level: float
    verdict: str
    reasons: tuple[str, ...]
    naive: float
    held_out_auc: float
    boyce: float
    rule: str
    thresholds: pd.DataFrame
    correction: str | None
    model: str
    n_presences: int
    outside_share: float
    _setting: Setting
    _presences: np.ndarray  # the species' own rows of the records
    _surface: SpeciesSurface | None  # none where a saved result lacks its user's own model
    _ground: Ground
    _model_name: str | None  # none for a user's own
    _thread_safe: bool
    _run: StoredRun | None = None  # that it was loaded from

    @property
    def threshold(self) -> float:
        """The suitability from which a cell is in the range."""
        return float(self.thresholds["threshold"][self.rule])

    @property
    def omission(self) -> float:
        """The share of the held-out records that lie outside the range."""
        return float(self.thresholds["omission"][self.rule])

    @property
    def layer(self) -> gpd.GeoDataFrame:
        """Every record, with its `source`, its `species` and any `cause` for leaving it out."""
        layer = self._setting.records
        return layer.assign(source=np.where(layer.index.isin(self._presences), PRESENCES, GROUP))

    @property
    def presences(self) -> gpd.GeoDataFrame:
        """Those of the species itself that were used."""
        return self.layer.loc[self._presences].query("cause == ''")

    @property
    def left_out(self) -> pd.DataFrame:
        """The records that were left out, counted by their source and cause."""
        return count_left_out(self.layer)

    @property
    def inputs(self) -> pd.DataFrame:
        """Each band or column that was offered, the role that it got, and why."""
        return self._setting.inputs

    @property
    def notes(self) -> list[str]:
        """Remarks on the input."""
        return self._setting.notes

    @property
    def _level_names(self) -> Mapping[str, Mapping[int, str]]:
        return self._setting.template.level_names

    @property
    def _fitted(self) -> SpeciesSurface:
        if self._surface is None:
            raise needs_own_model()
        return self._surface

    @property
    def _maps(self) -> CellMaps:
        return CellMaps(
            setting=self._setting,
            surface=self._fitted,
            outputs=OUTPUTS,
            thread_safe=self._thread_safe,
            applicability=self._fitted.applicability,
        )

    def predict(
        self,
        target: TargetLike | None = None,
        *,
        area: AreaLike | None = None,
        coords: Sequence[str] | None = None,
        crs: CRSLike | None = None,
        encoding: str | None = None,
    ) -> xr.Dataset | pd.DataFrame:
        """The maps `suitability`, `low`, `high`, `in_range`, `dissimilarity` and `applicability`.

        Args:
            target: Other rasters or points with the same predictors. By default, the target that was mapped.
            area: An area to cut it to.
            coords: The coordinate columns of a plain table.
            crs: The CRS of a target that has none.
            encoding: That of a table which does not state its own.

        Returns:
            For rasters a lazy Dataset, and otherwise the target's own rows with those columns.
        """
        if self._run and target is None and area is None:
            if points := self._run.file(POINT_MAPS):
                return gpd.read_file(points)
            if rasters := list(filter(None, (self._run.file(f"{name}.tif") for name in OUTPUTS))):
                return read_stack(rasters)
        return self._maps.predict(target, area=area, coords=coords, crs=crs, encoding=encoding)

    def _save_predictions(
        self, target: Any, destination: Destination, progress: Progress, **options: Any
    ) -> list[str]:
        self._maps.save_predictions(target, destination, progress, **options)
        return []

    def explain(self) -> Explanation:
        """Each predictor's importance over the target, and the suitability's response to it.

        The samples of a curve are the records, and the background against which they were set.
        """
        fit = self._fitted.fit
        records = fit.records
        return Explanation.of(
            lambda rows: fit.suitability(rows)[:, :1],
            probe_cells(self._setting.cells, self._setting.template.seed),
            records.rows.features[records.present | (records.effort > 0)],
            categorical=records.categorical,
            level_names=self._level_names,
            title="relative suitability",
        )

    def range_change(self, target: TargetLike) -> pd.DataFrame:
        """How much of the range a scenario keeps, gains and loses.

        Args:
            target: The same predictors for another date or climate, on the same ground.

        Returns:
            The rows "kept", "gained" and "lost". Each has its `share` of the target and its `area_ha`, with
            their intervals, and the `outside_share` and `outside_ha` that the scenario takes outside the area
            of applicability.
        """
        known, rows = self._maps.in_scenario(target)
        surface = self._fitted
        before, after = (
            in_ranges(surface.fit.suitability(own), surface.cuts)
            for own in (self._setting.cells[known], rows)
        )
        outside = surface.applicability.locate(rows.features)["applicability"].to_numpy() == 0
        hectares = self._ground.hectares and self._ground.hectares * known.mean()
        change = replace(self._ground, hectares=hectares).change(before, after, outside)
        if words.is_untested(change):
            warnings.warn(words.UNTESTED, stacklevel=2)
        return change

    def plot(self, name: str = "suitability", ax: Axes | None = None) -> Axes:
        """Draw the map `name` at the target's sampled cells, on `ax` or on new axes."""
        return plot_points(self._maps.sampled(), choice(name, OUTPUTS, "name"), ax)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        further = ("threshold", "omission", "left_out", "inputs", "notes")
        figures = {name: getattr(self, name) for name in (*vars(self), *further) if not name.startswith("_")}
        tables = {name: figures[name].to_dict("records") for name in ("left_out", "inputs")}
        return plain(
            figures | tables | {"answer": answer(words.leads(self)), "layer_titles": words.LAYER_TITLES}
        )

    def __repr__(self) -> str:
        return words.summary(self)

    def _write_report(self, folder: Path, title: str | None, change: pd.DataFrame | None) -> None:
        words.write_page(
            folder,
            title=title or f"Suitable ground for {self.species or 'the species'}",
            leads=words.leads(self, change),
            map=words.Maps(folder, self._maps.sampled()).viewer(words.MAPS, self.presences),
            sections=words.sections(self, change),
            drawn=explaining.drawn(self.explain()),
            notes=self.notes,
            offered=self.inputs,
        )

    def _store(self, folder: Path, *, for_people: bool) -> dict[str, Any]:
        """Write all that `load` needs but the description, and return that."""
        surface = self._fitted
        fields = vars(self) | {"_setting": self._setting.without_files(), "_surface": None, "_run": None}
        parts = {"records": surface.fit.records, "cuts": surface.cuts, "applicability": surface.applicability}
        write_arrays({"fields": fields, "at_rows": surface.fit.at_rows[:, 0], **parts}, folder / MODEL_FILE)
        if for_people:
            write_table(self.thresholds.reset_index(), folder / "thresholds.csv")
            own = self.layer.index.isin(self.presences.index)
            write_layer(self.layer.assign(is_presence=own), folder / "records.gpkg")
        return FORMAT | self.to_dict()

    def save(
        self,
        path: PathLike,
        *,
        overwrite: bool = False,
        scenario: TargetLike | None = None,
        title: str | None = None,
        progress: Progress = silent,
    ) -> Path:
        """Write a folder with the maps, the tables and a report.

        Args:
            path: The folder.
            overwrite: Replace an earlier one. Files of your own in it stay.
            scenario: A target for `range_change`, whose table and maps are written too.
            title: The report's heading.
            progress: A function of a step's name and the share of it that is done.
        """
        if self._run:
            raise InputError("A species' map that was loaded cannot be saved again; copy its folder instead.")
        destination = Destination.at(path, overwrite, (*self._setting.files, *files_named(scenario)))
        change = None if scenario is None else self.range_change(scenario)
        with destination.folder(SPECIES_FOLDER) as folder:
            self._maps.write(folder, progress)
            description = self._store(folder, for_people=True)
            if change is not None:
                write_table(change.reset_index(), folder / "range_change.csv")
                self._maps.write_scenario(scenario, folder, progress)
            self._write_report(folder, title, change)
            write_description(folder / SPECIES_FOLDER.description, description)
        return destination.path
