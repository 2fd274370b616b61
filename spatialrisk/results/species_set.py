"""The result of `map_all_species`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from spatialrisk.arguments import PathLike, TargetLike
from spatialrisk.colours import VIRIDIS
from spatialrisk.io.output.destinations import Destination
from spatialrisk.io.output.layers import write_layer, write_table
from spatialrisk.io.output.manifest import write_description
from spatialrisk.io.output.maps import BandFormat
from spatialrisk.models.encoding import level_name
from spatialrisk.models.rows import Rows
from spatialrisk.progress import Progress, silent
from spatialrisk.results.base import plot_points
from spatialrisk.results.json_types import plain
from spatialrisk.results.report import species as words
from spatialrisk.results.report.lead import Lead, bullets
from spatialrisk.results.report.notebook import Summarised
from spatialrisk.results.report.pictures.shading import Ramp
from spatialrisk.results.report.summary import as_text
from spatialrisk.results.report.words import Section
from spatialrisk.results.species import FORMAT, SPECIES_FOLDER, SpeciesMap
from spatialrisk.results.species_cells import CellMaps
from spatialrisk.scans.writer import Output
from spatialrisk.species.cells import SpeciesSurface
from spatialrisk.study.occurrences import count_left_out
from spatialrisk.wording import readable

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _measure(surfaces: Mapping[str, SpeciesSurface], rows: Rows) -> pd.DataFrame:
    suitability = pd.DataFrame({name: own.fit.suitability(rows)[:, 0] for name, own in surfaces.items()})
    in_range = (suitability >= [own.threshold for own in surfaces.values()]).astype(np.uint8)
    parts = [suitability.add_prefix("suitability_"), in_range.add_prefix("in_range_")]
    applicability = next(iter(surfaces.values())).applicability.locate(rows.features)  # which all share
    return pd.concat([in_range.sum(axis=1).rename("n_species"), *parts, applicability], axis="columns")


def _row(found: SpeciesMap) -> dict[str, Any]:
    low, high = found.interval
    figures = {"n_presences": found.n_presences, "estimate": found.estimate, "low": low, "high": high}
    figures |= {"naive": found.naive, "boyce": found.boyce, **found.thresholds.loc[found.rule]}
    return figures | {"verdict": found.verdict, "reasons": " ".join(found.reasons), "error": ""}


class SpeciesMaps(Summarised, Mapping[str, SpeciesMap]):
    """The map of each species by its name. `table` also has those that could not be mapped."""

    def __init__(self, maps: Mapping[str, SpeciesMap], errors: Mapping[str, str]) -> None:
        self._by_name = maps
        self._first = next(iter(maps.values()))
        self._records = self._first._setting.records
        rows = {name: _row(found) for name, found in maps.items()}
        rows |= {name: {"error": error} for name, error in errors.items()}
        self.table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("species")

    def __getitem__(self, name: str) -> SpeciesMap:
        name = level_name(name)  # a code may be given as a number
        if name not in self._by_name and name in self.table.index:
            raise KeyError(f"{name} has no map. {self.table['error'][name]}")
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    @property
    def _maps(self) -> CellMaps:
        names = tuple(self)
        return CellMaps(
            setting=self._first._setting,
            applicability=self._first._fitted.applicability,
            surface=partial(_measure, {name: found._fitted for name, found in self.items()}),
            outputs={
                "n_species": Output(BandFormat("uint16", nodata=65535)),
                "suitability": Output(BandFormat(bands=names)),
                "in_range": Output(BandFormat("uint8", nodata=255, bands=names)),
                "applicability": self._first._maps.outputs["applicability"],
            },
            thread_safe=self._first._thread_safe,
        )

    def predict(self, target: TargetLike | None = None) -> xr.Dataset | pd.DataFrame:
        """`n_species`, whose ranges hold each cell; `suitability_NAME`, `in_range_NAME` and `applicability`.

        Args:
            target: Other rasters or points with the same predictors. By default, the target that was mapped.
        """
        return self._maps.predict(target)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the number of species at the target's sampled cells, on `ax` or on new axes."""
        return plot_points(self._maps.sampled(), "n_species", ax)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        shared = self._first.to_dict()
        found = {"table": self.table, "left_out": count_left_out(self._records).to_dict("records")}
        return plain(found) | {name: shared[name] for name in ("inputs", "notes", "layer_titles")}

    def _answer(self) -> str:
        return f"{len(self):,} of {len(self.table):,} species were mapped."

    def _sections(self) -> list[Section]:
        rows = {
            name: {
                "cells": f"{found.n_presences:,}",
                "AUC of a survey": "{:.2f} ({:.2f} to {:.2f})".format(found.estimate, *found.interval),
                "verdict": found.verdict,
                "suitable ground": words.ground(found.thresholds.loc[found.rule]),
            }
            for name, found in self.items()
        }
        text = f"Each interval is at {readable(100 * self._first.level)}%. {words.NOT_OCCUPIED}"
        used = f"Each species was set against the sites of all of them. The model is {self._first.model}."
        return [
            Section("The species", text, pd.DataFrame(rows).T),
            words.records_section(count_left_out(self._records), used),
        ]

    def _notes(self) -> list[str]:
        failed = (f"{name} has no map. {error}" for name, error in self.table["error"].items() if error)
        return [*failed, *self._first.notes]

    def __repr__(self) -> str:
        parts = [self._answer(), *map(as_text, self._sections()), bullets(self._notes())]
        return "\n\n".join(filter(None, parts))

    def save(
        self,
        path: PathLike,
        *,
        overwrite: bool = False,
        title: str | None = None,
        progress: Progress = silent,
    ) -> Path:
        """Write a folder with the maps, the table and a report.

        Args:
            path: The folder.
            overwrite: Replace an earlier one. Files of your own in it stay.
            title: The report's heading.
            progress: A function of a step's name and the share of it that is done.
        """
        destination = Destination.at(path, overwrite, self._first._setting.files)
        with destination.folder(SPECIES_FOLDER) as folder:
            self._maps.write(folder, progress)
            write_table(self.table.reset_index(), folder / "species.csv")
            write_layer(self._records, folder / "records.gpkg")
            cells = self._maps.sampled()
            key = Ramp(VIRIDIS, -0.5, max(cells["n_species"].max(), 1) + 0.5, "species", whole=True)
            shown = {"n_species": ("How many species' ranges hold each place.", key)}
            words.write_page(
                folder,
                title=title or "Suitable ground for each species",
                leads=[
                    Lead(
                        title="Species mapped",
                        value=f"{len(self):,} of {len(self.table):,}",
                        interval="",
                        verdict=None,
                    )
                ],
                map=words.Maps(folder, cells).viewer(shown, self._records.query("cause == ''")),
                drawn=None,
                sections=self._sections(),
                notes=self._notes(),
                offered=self._first.inputs,
            )
            write_description(folder / SPECIES_FOLDER.description, FORMAT | self.to_dict())
        return destination.path
