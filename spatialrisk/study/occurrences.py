"""Records of species, read into sites: the cells that have any."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geo.areas import within
from spatialrisk.geo.crs import moved
from spatialrisk.geo.ground import cell_areas
from spatialrisk.io.layers.opening import coordinates, require_columns
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.models.encoding import level_name
from spatialrisk.progress import Progress
from spatialrisk.registry import RASTERS
from spatialrisk.scans.extract import values_at
from spatialrisk.study import downloads
from spatialrisk.study.columns.values import tidy
from spatialrisk.study.inputs import Inputs, open_inputs
from spatialrisk.study.request import Request
from spatialrisk.study.samples import OFF_AREA, Ledger
from spatialrisk.study.study import Study, read_study
from spatialrisk.validation.splitter import row_codes

PRESENCES, GROUP = "presences", "target group"
_REPEAT = "repeats in a cell"


@dataclass(frozen=True, kw_only=True)
class Occurrences:
    study: Study
    # Every record, with its `source`, `species`, `site` and any `cause` for leaving it out. A site is the
    # position of its first record among the study's samples.
    layer: gpd.GeoDataFrame
    effort: tuple[np.ndarray, np.ndarray] | None  # from a raster: at the study's samples, and at its cells
    notes: list[str]
    files: tuple[Path, ...]

    @property
    def used(self) -> gpd.GeoDataFrame:
        return self.layer[self.layer["cause"] == ""]


def _cell_metres(inputs: Inputs) -> float | None:
    """The side of a square as large as the raster's middle cell."""
    if not (inputs.predictors and inputs.predictors.grid.crs):
        return None
    grid = inputs.predictors.grid
    return float(
        np.sqrt(cell_areas(grid).at(np.array([grid.height // 2]), np.array([grid.width // 2]))[0, 0])
    )


def _described(layer: gpd.GeoDataFrame, source: str, column: str | None, inputs: Inputs) -> gpd.GeoDataFrame:
    ledger = Ledger.of(len(layer))
    for cause, rows in downloads.flaws(layer, _cell_metres(inputs)):
        ledger.drop(rows, cause)
    names = (
        tidy(layer[column]).map(level_name, na_action="ignore").astype("string")
        if column in layer
        else downloads.species_column(layer)
    )
    if source == PRESENCES and names is not None and names.notna().any():
        ledger.drop(names.isna(), "not named to species")
    table = {"source": source, "species": None if names is None else names.to_numpy(), "cause": ledger.causes}
    return gpd.GeoDataFrame(table, geometry=layer.geometry.to_numpy(), crs=layer.crs)


def _sites(study: Study, inputs: Inputs) -> np.ndarray:
    xy = coordinates(study.used)
    keys = study.X if study.samples.xy is None else xy
    if inputs.predictors:
        keys = np.column_stack(inputs.predictors.grid.locate(xy))
    labels = row_codes(keys)
    return np.unique(labels, return_index=True)[1][labels]


def _read_effort(raster: Any, study: Study, inputs: Inputs) -> tuple[Stack, tuple[np.ndarray, np.ndarray]]:
    """Where the raster has no value, nobody looked."""
    if study.samples.xy is None or study.target.xy is None:
        raise InputError("effort= needs records and a target with coordinates; name them with coords=.")
    stack = study.request.nodata.in_stack(Stack.open(raster).with_crs(inputs.crs), "effort")
    if len(stack.bands) > 1:
        raise InputError(
            f"effort= has {len(stack.bands)} bands; give one raster of one band, such as their sum."
        )
    at_samples, at_cells = (
        values_at(stack, moved(xy, inputs.crs, stack.grid.crs))[0].iloc[:, 0].fillna(0).to_numpy()
        for xy in (coordinates(study.used), study.target.xy)
    )
    if at_cells.min() < 0:
        raise InputError(
            f"The effort is as low as {at_cells.min():g}. Give visits, hours or the like, which are 0 where "
            "nobody looked, and name any fill value with nodata=."
        )
    return stack, (at_samples, at_cells)


def _offered(layers: dict[str, gpd.GeoDataFrame], inputs: Inputs) -> gpd.GeoDataFrame:
    """All records in one layer. Beside rasters their own columns, such as GBIF's elevation, play no part."""
    first = layers[PRESENCES]
    columns = list(first) if inputs.points is not None else ["geometry"]
    offered = pd.concat([layer.filter(columns) for layer in layers.values()], ignore_index=True)
    offered.attrs = first.attrs
    return offered


def _notes(study: Study, inputs: Inputs) -> Iterator[str]:
    of_ledger = study.ledger.notes()  # we count those records by source
    yield from (note for note in study.notes if note not in of_ledger)
    if _cell_metres(inputs) is None:
        yield "The size of the target's cells is not known, so no record was left out as too vague."


def read_occurrences(
    records: Any, target: Any, request: Request, *, effort: Any, seed: int, progress: Progress
) -> Occurrences:
    """The request's label is the column of the species' names, in the target group or else in `records`."""
    column = request.label
    request = replace(request, label=None, labelled=False)
    inputs = open_inputs(records, target, request)
    if inputs.predictors is None and inputs.points is None:
        raise InputError("There are no predictors; pass rasters, or a table of cells, with target=.")
    layers = {PRESENCES: inputs.samples}
    if inputs.target_group is not None:
        layers[GROUP] = inputs.target_group
    if column:
        source = list(layers)[-1]
        require_columns(layers[source], [column], f"the {source}", "species")
    described = [_described(layer, source, column, inputs) for source, layer in layers.items()]
    layer = pd.concat(described, ignore_index=True)
    offered = _offered(layers, inputs).drop(columns=column or [], errors="ignore")[layer["cause"] == ""]
    if not offered.index.isin(range(len(inputs.samples))).any():
        raise InputError(f"No record can be used: {describe(described[0]) or 'there are none'}.")
    request = replace(request, sample_values=RASTERS if inputs.predictors else None)
    study = read_study(replace(inputs, samples=offered), request, seed=seed, least=1, progress=progress)

    # A polygon has a row for each of its pixels.
    read = layer.loc[study.layer.index].set_geometry(study.layer.geometry.to_numpy(), crs=inputs.crs)
    ledger = Ledger(study.ledger.causes.copy())
    if inputs.area is not None:  # or they would be set against a background that is not theirs
        ledger.drop(~within(inputs.area, coordinates(read), study.schema.plane), OFF_AREA)
    read["site"] = -1
    read.loc[study.ledger.used, "site"] = _sites(study, inputs)
    ledger.drop(read.assign(cause=ledger.causes).duplicated(["source", "species", "site", "cause"]), _REPEAT)
    layer = pd.concat([read.assign(cause=ledger.causes), layer[layer["cause"] != ""].assign(site=-1)])
    stack, values = (None, None) if effort is None else _read_effort(effort, study, inputs)
    return Occurrences(
        study=study,
        layer=layer.sort_index(kind="stable").reset_index(drop=True),
        effort=values,
        notes=list(_notes(study, inputs)),
        files=(*study.files, *(stack.files if stack else ())),
    )


def describe(records: pd.DataFrame) -> str:
    """Those of `records` that were left out, counted by cause."""
    return Ledger(records["cause"].to_numpy(object)).describe()


def count_left_out(records: pd.DataFrame) -> pd.DataFrame:
    causes = pd.DataFrame(records.loc[records["cause"] != "", ["source", "cause"]])
    return causes.value_counts().rename("records").reset_index()
