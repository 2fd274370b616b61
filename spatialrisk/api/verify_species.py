"""Check a species' range with a survey of presence and absence."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.api.assess import assess
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import moved
from spatialrisk.io.layers.opening import coordinates, read_points, require_columns
from spatialrisk.io.output.manifest import read_description
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.species import SPECIES_FOLDER, SpeciesMap
from spatialrisk.scans.extract import values_at
from spatialrisk.species.scores import placements
from spatialrisk.study.design.sheet import open_samples
from spatialrisk.study.downloads import presence

_WHAT = "the survey"


@dataclass(frozen=True, kw_only=True)
class _Range:
    in_range: Any  # a raster, or a table of cells
    suitability: Any
    presences: gpd.GeoDataFrame
    estimate: float

    @classmethod
    def of_result(cls, found: SpeciesMap) -> _Range:
        maps = found.predict()
        is_table = isinstance(maps, pd.DataFrame)
        return cls(
            in_range=maps if is_table else maps["in_range"],
            suitability=maps["suitability"],
            presences=found.presences,
            estimate=found.estimate,
        )

    @classmethod
    def of_folder(cls, folder: Path) -> _Range:
        try:
            estimate = read_description(folder / SPECIES_FOLDER.description).get("estimate")
        except ValueError as error:
            raise InputError(f"Cannot open {folder} ({error}); map the species again.") from error
        if estimate is None or not (folder / "in_range.tif").exists():
            raise InputError(
                f"{folder} does not hold rasters of one species; map that species alone, on rasters."
            )
        records = read_points(folder / "records.gpkg")
        return cls(
            in_range=folder / "in_range.tif",
            suitability=folder / "suitability.tif",
            presences=records[records["is_presence"]],
            estimate=estimate,
        )


def _check_independent(found: Assessment, label: str, presences: gpd.GeoDataFrame) -> None:
    """A few points in cells with a record must stay, since the occupied area would fall without them."""
    seen = found.samples[found.samples[label] == 1]
    if found.method == "design" or seen.geometry.isna().any() or presences.geometry.isna().any():
        return
    distances = nearest(coordinates(seen), moved(coordinates(presences), presences.crs, seen.crs))[0]
    if np.median(distances) <= 1e-9 * np.abs(coordinates(seen)).max():
        raise InputError(
            "Most of the survey's presences are the records that the map was trained on, so they cannot "
            "check it; give an independent survey."
        )


def _auc_note(found: Assessment, label: str, suitability: np.ndarray, estimate: float) -> str:
    samples = found.samples
    weights = samples["weight"].to_numpy() if found.method == "design" else np.ones(len(samples))
    present = samples[label].to_numpy(float) == 1
    ranks = placements(suitability[present], suitability[~present], weights[~present])
    return (
        f"On this survey the suitability has an AUC of {np.average(ranks, weights=weights[present]):.2f}. "
        f"From the records alone the estimate was {estimate:.2f}."
    )


def verify_species(result: Any, checked: Any, *, label: str, **reading: Any) -> Assessment:
    """Assess the range as a finished map of the classes 0 and 1, with the `reading` options of `assess`."""
    is_live = isinstance(result, SpeciesMap)
    mapped = _Range.of_result(result) if is_live else _Range.of_folder(Path(result).expanduser())
    survey = open_samples(checked, _WHAT, reading["coords"], reserved=[label], encoding=reading["encoding"])
    require_columns(survey, [label], _WHAT, "label")
    survey[label] = presence(survey[label])
    if survey[label].nunique() < 2:
        raise InputError(f"The label {label!r} must have both presences and absences; survey more places.")
    options: dict[str, Any] = reading | {"label": label, "task": "classification", "compare": False}
    if isinstance(mapped.in_range, pd.DataFrame):
        at_survey = result.predict(survey, crs=reading["crs"])
        features = [*result.inputs.query("role in ('feature', 'category')")["name"].unique(), "suitability"]
        survey[["in_range", "suitability"]] = at_survey[["in_range", "suitability"]].to_numpy()
        found = assess(survey, mapped.in_range, predicted="in_range", features=features, **options)
        suitability = found.samples["suitability"].to_numpy()
    else:
        found = assess(survey, map_raster=mapped.in_range, **options)
        stack = Stack.open_map(mapped.suitability)
        xy = moved(coordinates(found.samples), found.samples.crs, stack.grid.crs)
        suitability = values_at(stack, xy)[0].iloc[:, 0].to_numpy()
    _check_independent(found, label, mapped.presences)
    classes = (
        "The class 1 is presence, so its adjusted share and area are the ground that the species occupies."
    )
    return replace(
        found, notes=(_auc_note(found, label, suitability, mapped.estimate), classes, *found.notes)
    )
