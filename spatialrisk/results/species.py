"""The result of `map_species`."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr

from spatialrisk.arguments import AreaLike, CRSLike, PathLike, TargetLike
from spatialrisk.io.output.destinations import Destination, FolderKind, files_named
from spatialrisk.io.output.layers import write_layer, write_table
from spatialrisk.io.output.manifest import write_description
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import choice
from spatialrisk.results.base import plot_points
from spatialrisk.results.json_types import plain
from spatialrisk.results.report import species as words
from spatialrisk.results.report.notebook import Summarised
from spatialrisk.results.report.pictures.shading import APPLICABLE
from spatialrisk.results.species_cells import OUTPUTS, CellMaps
from spatialrisk.risk.verdict import Verdict
from spatialrisk.species.cells import SpeciesSurface
from spatialrisk.species.ranges import Ground, in_ranges
from spatialrisk.study.new_target import fill_notes
from spatialrisk.study.occurrences import GROUP, PRESENCES, Occurrences, count_left_out
from spatialrisk.version import __version__

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SPECIES_FOLDER = FolderKind("folder of species maps", "species.json")
FORMAT = {"format_version": 1, "spatialrisk_version": __version__}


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
    _occurrences: Occurrences
    _presences: pd.Index  # the species' own rows of their layer
    _surface: SpeciesSurface
    _ground: Ground
    _thread_safe: bool

    @property
    def threshold(self) -> float:
        """The suitability from which a cell is in the range."""
        return self._surface.threshold

    @property
    def omission(self) -> float:
        """The share of the held-out records that lie outside the range."""
        return float(self.thresholds["omission"][self.rule])

    @property
    def layer(self) -> gpd.GeoDataFrame:
        """Every record, with its `source`, its `species` and any `cause` for leaving it out."""
        layer = self._occurrences.layer.drop(columns="site")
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
        return self._occurrences.study.inputs

    @property
    def notes(self) -> list[str]:
        """Remarks on the input."""
        return self._occurrences.notes

    @property
    def _maps(self) -> CellMaps:
        study = self._occurrences.study
        return CellMaps(study=study, surface=self._surface, outputs=OUTPUTS, thread_safe=self._thread_safe)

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
        cells = self._maps.opened(target, area=area, coords=coords, crs=crs, encoding=encoding)
        for note in () if target is None else fill_notes(self._occurrences.study, cells.cells):
            warnings.warn(note, stacklevel=2)
        return self._maps.predict(cells)

    def range_change(self, target: TargetLike) -> pd.DataFrame:
        """How much of the range a scenario keeps, gains and loses.

        Args:
            target: The same predictors for another date or climate, on the same ground.

        Returns:
            The rows "kept", "gained" and "lost". Each has its `share` of the target and its `area_ha`, with
            their intervals, and the `outside_share` and `outside_ha` that the scenario takes outside the area
            of applicability.
        """
        study = self._occurrences.study
        known, rows = self._maps.in_scenario(target)
        for note in fill_notes(study, rows.features):
            warnings.warn(note, stacklevel=2)
        surface = self._surface
        before, after = (
            in_ranges(surface.fit.suitability(own), surface.cuts) for own in (study.cells[known], rows)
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
        return plain(figures | tables)

    def __repr__(self) -> str:
        return words.summary(self)

    def _write_report(self, folder: Path, title: str | None, change: pd.DataFrame | None) -> None:
        cells = self._maps.sampled()
        maps: dict[str, tuple[Any, ...]] = {
            "Relative suitability, with the records in orange.": (
                "suitability",
                words.SUITABILITY,
                self.presences,
            ),
            "The range.": ("in_range", words.RANGE),
            "The area of applicability: ground that is like some where people looked.": (
                "applicability",
                APPLICABLE,
            ),
            "The range in the scenario.": ("scenario_in_range", words.RANGE),
            "The area of applicability in the scenario.": ("scenario_applicability", APPLICABLE),
        }
        words.write_page(
            folder,
            {caption: words.drawn_map(folder, cells, *shown) for caption, shown in maps.items()},
            title=title or f"Suitable ground for {self.species or 'the species'}",
            answers=words.answers(self),
            verdict=Verdict(self.verdict, self.reasons),
            sections=words.sections(self, change),
            notes=self.notes,
            offered=self.inputs,
        )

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
        destination = Destination.at(path, overwrite, (*self._occurrences.files, *files_named(scenario)))
        change = None if scenario is None else self.range_change(scenario)
        with destination.folder(SPECIES_FOLDER) as folder:
            self._maps.write(folder, progress)
            write_table(self.thresholds.reset_index(), folder / "thresholds.csv")
            own = self.layer.index.isin(self.presences.index)
            write_layer(self.layer.assign(is_presence=own), folder / "records.gpkg")
            if change is not None:
                write_table(change.reset_index(), folder / "range_change.csv")
                self._maps.write_scenario(scenario, folder, progress)
            self._write_report(folder, title, change)
            write_description(folder / SPECIES_FOLDER.description, FORMAT | self.to_dict())
        return destination.path
