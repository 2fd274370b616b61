"""Maps of species, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.colours import BLUE, ORANGE
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.output.maps import Thumbnail, thumbnail
from spatialrisk.registry import THRESHOLDS
from spatialrisk.results.report.lead import Lead, bullets, in_lines
from spatialrisk.results.report.notebook import render
from spatialrisk.results.report.pictures import shading
from spatialrisk.results.report.pictures.shading import Key, Ramp
from spatialrisk.results.report.pictures.viewer import Frame, Layer, viewer
from spatialrisk.results.report.summary import as_text
from spatialrisk.results.report.words import Section
from spatialrisk.risk.verdict import UNRELIABLE
from spatialrisk.species.records import EFFORT, TARGET_GROUP
from spatialrisk.wording import in_words

if TYPE_CHECKING:
    from spatialrisk.results.species import SpeciesMap

_SUITABILITY = Ramp(shading.PROBABILITY.stops, 0, 1, "relative suitability")
_RANGE = {"unsuitable": "#e8e8e8", "suitable": BLUE}
_CHANGE = {"never suitable": "#e8e8e8", "lost": ORANGE, "gained": "#56b4e9", "kept": "#004c77"}
_LIKE = ("Outside it, the ground is unlike any where people looked.", shading.APPLICABLE)
MAPS: dict[str, tuple[str, Key]] = {
    "suitability": ("It ranks places, and is no probability of presence.", _SUITABILITY),
    "in_range": ("The ground at or above the threshold.", _RANGE),
    "applicability": _LIKE,
    "scenario_suitability": ("", _SUITABILITY),
    "scenario_in_range": ("", _RANGE),
    "scenario_applicability": _LIKE,
}
LAYER_TITLES = {
    "suitability": "Relative suitability",
    "low": "Low end of the suitability",
    "high": "High end of the suitability",
    "in_range": "The range",
    "applicability": "Area of applicability",
    "scenario_suitability": "Suitability in the scenario",
    "scenario_in_range": "The range in the scenario",
    "scenario_applicability": "Applicability in the scenario",
    "n_species": "Number of species",
    "target": "Target points: relative suitability",
}
NOT_OCCUPIED = (
    "This is suitable ground, and not occupied ground. Records of presence alone cannot show how common a "
    "species is, or a map's accuracy. A survey of presence and absence can."
)
UNTESTED = (
    "Much of the scenario is unlike any ground where people looked, so its range is a guess. Check that its "
    "predictors have the same units as today's."
)
_BACKGROUNDS = {
    TARGET_GROUP: "the sites of its target group (Phillips et al. 2009)",
    EFFORT: "random cells, weighted by the raster of effort",
    None: "random cells, with no correction for where people looked",
}


def _extent(row: Mapping[str, float]) -> tuple[list[float], str]:
    """A row's hectares or share, with the ends of its interval; and their unit."""
    name, factor, unit = ("area_ha", 1, "ha") if "area_ha" in row else ("share", 100, "%")
    return [factor * row[f"{name}{end}"] for end in ("", "_low", "_high")], unit


def ground(row: Mapping[str, float]) -> str:
    return "{} ({})".format(*in_words(*_extent(row)))


def leads(found: SpeciesMap, change: pd.DataFrame | None = None) -> list[Lead]:
    """The range is no better than the map, so it shares the verdict on the estimate."""
    figures, unit = _extent(found.thresholds.loc[found.rule])
    title = "Suitable ground" + ", as a share of the target" * (unit == "%")
    remark = "That is not the ground which the species occupies."
    cards = [Lead.of(title, figures, unit, found.level, found.verdict, found.reasons, remark)]
    if change is not None:
        verdict = UNRELIABLE if is_untested(change) else None
        cards += [
            Lead.of(f"{name.capitalize()} in the scenario", *_extent(change.loc[name]), found.level, verdict)
            for name in ("lost", "gained")
        ]
    auc = [found.estimate, *found.interval]
    value, low, high = (f"{each:.2f}" for each in auc)
    return [
        *cards,
        Lead(
            title="AUC that an independent survey would find",
            value=value,
            interval=f"{found.level * 100:g}% interval: {low} to {high}",
            verdict=found.verdict,
            remark="0.5 is guessing, and 1 is perfect.",
        ),
    ]


def _scores(found: SpeciesMap) -> Section:
    corrected = ""
    if found.correction:
        corrected = f" Against where people looked, the same records give {found.held_out_auc:.2f}."
    boyce = "" if np.isnan(found.boyce) else f" Their Boyce index is {found.boyce:.2f}, where 1 is best."
    return Section(
        "How good the map is",
        "The AUC is the chance that the map ranks a place with the species above one without it; 0.5 is "
        f"guessing. The usual cross-validation, of held-out records against random cells, would claim "
        f"{found.naive:.2f}.{corrected}{boyce}",
    )


def _range(found: SpeciesMap) -> Section:
    rows = {
        f"{rule} (used)" if rule == found.rule else rule: {
            "threshold": f"{row['threshold']:.3f}",
            "records omitted": f"{row['omission']:.0%}",
            "suitable ground": ground(row),
        }
        for rule, row in found.thresholds.iterrows()
    }
    rules = "; ".join(f"{name}, {meaning}" for name, meaning in THRESHOLDS.items())
    text = f"The range is the ground at or above a threshold. The rules are: {rules}. {NOT_OCCUPIED}"
    return Section("The range", text, pd.DataFrame(rows).T)


def is_untested(change: pd.DataFrame) -> bool:
    """Whether a scenario takes most of the range, old and new, outside the area of applicability."""
    return bool(change["outside_share"] @ change["share"] > change["share"].sum() / 2)


def change_section(change: pd.DataFrame) -> Section:
    rows = {
        name: {
            "suitable ground": ground(row),
            "outside the area of applicability": f"{row['outside_share']:.0%}",
        }
        for name, row in change.iterrows()
    }
    text = (
        "The scenario's range, beside today's. It assumes that the species keeps its needs, and says nothing "
        "of whether it can get there. Outside the area of applicability the model has seen no such "
        "conditions."
    )
    if is_untested(change):
        text = f"{UNTESTED} {text}"
    return Section("Change in the range", text, pd.DataFrame(rows).T)


def records_section(left_out: pd.DataFrame, used: str) -> Section:
    if left_out.empty:
        return Section("The records", f"{used} None was left out.")
    table = left_out.pivot(index="cause", columns="source", values="records").fillna(0).map("{:,.0f}".format)
    return Section("The records", f"{used} These were left out:", table.rename_axis(index=None, columns=None))


def sections(found: SpeciesMap, change: pd.DataFrame | None = None) -> Iterator[Section]:
    yield _scores(found)
    yield _range(found)
    if change is not None:
        yield change_section(change)
    used = (
        f"{found.n_presences:,} cells have a record of the species. They were set against "
        f"{_BACKGROUNDS[found.correction]}. The model is {found.model}."
    )
    yield records_section(found.left_out, used)


def summary(found: SpeciesMap) -> str:
    parts = [
        "\n".join(filter(None, [found.species, in_lines(leads(found))])),
        *map(as_text, sections(found)),
        bullets(found.notes),
    ]
    return "\n\n".join(filter(None, parts))


@dataclass(frozen=True)
class Maps:
    """A result's maps: from their rasters in a folder, or else from the target's sampled cells."""

    folder: Path
    cells: gpd.GeoDataFrame

    def _raster(self, name: str) -> Thumbnail | None:
        path = self.folder / f"{name}.tif"
        return thumbnail(path, coordinates(self.cells), crs=self.cells.crs) if path.exists() else None

    @cached_property
    def _frame(self) -> Frame:
        return Frame.of(self.cells, self._raster("applicability"))

    def _values(self, name: str) -> np.ma.MaskedArray | None:
        if raster := self._raster(name):
            return self._frame.of_raster(raster)
        return (
            self._frame.of_cells(np.ma.array(self.cells[name].to_numpy(float)))
            if name in self.cells
            else None
        )

    def viewer(self, keys: Mapping[str, tuple[str, Key]], records: gpd.GeoDataFrame) -> dict[str, Any] | None:
        """`keys` holds each map's caption and colours, by its name."""
        if self.cells.geometry.isna().any():
            return None
        maps = {name: values for name in keys if (values := self._values(name)) is not None}
        layers = [Layer(LAYER_TITLES[name], *keys[name], values) for name, values in maps.items()]
        if "scenario_in_range" in maps:
            change = maps["in_range"] + 2 * maps["scenario_in_range"]
            layers.insert(
                0, Layer("Change in the range", "The scenario's range, beside today's.", _CHANGE, change)
            )
        return viewer(self._frame, layers, points={"Records": records})


def write_page(folder: Path, **parts: Any) -> None:
    (folder / "report.html").write_text(render("species.html", None, **parts), encoding="utf-8")
