"""From opened inputs to clean rows: the step that every workflow with samples and a target shares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import geopandas as gpd
import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.geodata.areas import within
from spatialrisk.geodata.crs import Plane
from spatialrisk.geodata.extract import as_pixels
from spatialrisk.geodata.layers import coordinates, require_columns
from spatialrisk.geodata.stack import Stack
from spatialrisk.risk.survey import Survey
from spatialrisk.splits.folds import joined, row_codes
from spatialrisk.workflows import columns
from spatialrisk.workflows import target as targets
from spatialrisk.workflows.inputs import Inputs, open_inputs
from spatialrisk.workflows.labels import read_labels
from spatialrisk.workflows.progress import Progress, silent
from spatialrisk.workflows.samples import (
    LEAST_SAMPLES,
    OFF_AREA,
    ON_TRAINING,
    Ledger,
    on_training,
    require_filled,
    with_raster_values,
)
from spatialrisk.workflows.schema import Roles, Schema, choose_features, with_time
from spatialrisk.workflows.target import MAPPED, STRATUM, Target


@dataclass(frozen=True)
class Study:
    layer: gpd.GeoDataFrame  # every sample, a row per pixel for polygons, with its predictors
    ledger: Ledger
    target: Target
    schema: Schema
    survey: Survey  # the samples that are used
    lost_classes: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def used(self) -> gpd.GeoDataFrame:
        return self.layer[self.ledger.used]


def _rasters(inputs: Inputs, features: Sequence[str]) -> Stack | None:
    """One stack of the predictors in use, the map and the strata."""
    stack = inputs.predictors and inputs.predictors.select(
        [name for name in features if name in inputs.predictors.names]
    )
    for name, extra in ((MAPPED, inputs.map), (STRATUM, inputs.strata)):
        if extra:
            stack = (stack or Stack((), ())).with_classes(name, extra)
    return stack


def _read_samples(
    inputs: Inputs, roles: Roles, stack: Stack | None, notes: list[str], seed: int
) -> tuple[gpd.GeoDataFrame, Ledger]:
    layer = inputs.samples
    bands = [name for name in stack.names if name not in (MAPPED, STRATUM)] if stack else []
    own = bool(bands) and all(name in layer for name in bands)
    if own:
        notes.append(
            "The samples hold every predictor by name, so their own values were used, not the rasters'."
        )
    if stack and (inputs.map or (bands and not own)):
        layer = as_pixels(layer, stack.grid, np.random.default_rng(seed))
        if len(layer) != len(inputs.samples):
            notes.append(f"The samples' {len(inputs.samples):,} shapes gave {len(layer):,} pixels.")
    ledger = Ledger.of(len(layer))
    placed = np.isfinite(coordinates(layer)).all(axis=1)
    ledger.drop(~placed & placed.any(), "with no coordinates")
    require_filled(layer, roles.named() | ({} if roles.labelled else {"label": None}), ledger)
    if stack and bands and not own:
        layer = with_raster_values(layer, stack.select(bands), ledger)
    for name, extra in ((MAPPED, inputs.map), (STRATUM, inputs.strata)):
        if extra:  # on its own grid: the value at the very point
            layer = with_raster_values(layer, Stack((), ()).with_classes(name, extra), ledger)
    return layer, ledger


def _read_target(
    inputs: Inputs,
    roles: Roles,
    schema: Schema,
    stack: Stack | None,
    tally: str | None,
    seed: int,
    progress: Progress,
) -> Target:
    if stack and inputs.points is None:
        return targets.from_rasters(stack, inputs.area, seed, progress, tally, roles.predicted)
    layer = targets.points_over(inputs.area, schema.plane, seed) if inputs.points is None else inputs.points
    if stack:
        layer = with_raster_values(layer, stack)
    needed = [name for name in schema.features if name not in schema.from_coordinates]
    numeric = [name for name in needed if name not in schema.categorical and columns.is_text(layer[name])]
    layer = layer.assign(**{name: columns.as_numbers(layer[name], "the target") for name in numeric})
    for name in needed:
        if name not in schema.categorical:
            columns.check_numbers(layer[name], "the target")
    extra = [
        name
        for name in (MAPPED, roles.predicted, roles.time)
        if name and name in layer and layer[name].notna().any()
    ]
    return targets.from_layer(layer, list(dict.fromkeys(needed + extra)), inputs.area, schema.plane, seed)


def _tidied(layer: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    return layer.assign(**{name: columns.tidy(layer[name]) for name in layer if name != "geometry"})


def _units(used: gpd.GeoDataFrame, xy: np.ndarray | None, group: str | None) -> np.ndarray:
    """Rows are one unit if they share a polygon, a location or a group."""
    shared = (
        [used.index.to_numpy()]
        + ([] if xy is None else [row_codes(xy)])
        + ([used[group].to_numpy()] if group else [])
    )
    return joined(*shared)


def _losses(ledger: Ledger, target: Target, located: np.ndarray | None) -> Iterator[str]:
    """What could not be used, in words."""
    if (located is None) != (target.xy is None):
        yield "Only one of the samples and the target has coordinates, so ground distances were not used."
    if ledger.counts():
        yield f"Samples left out: {ledger.describe()}."
    if target.nodata_share:
        yield f"{target.nodata_share:.1%} of the target has nodata in some predictor and is not assessed."


def prepare(
    inputs: Inputs,
    roles: Roles,
    *,
    task: str | None = None,
    model: Any = None,
    metric: Any = None,
    tally: str | None = None,
    only_in_area: bool = False,
    least: int = LEAST_SAMPLES,
    seed: int = 0,
    progress: Progress = silent,
) -> Study:
    """Read the samples and the target. `tally` names a band whose class areas are wanted.

    A probability sample speaks only for where it lies, so it is cut with `only_in_area`.
    """
    if not (
        inputs.predictors
        or inputs.map
        or inputs.strata
        or inputs.area is not None
        or inputs.points is not None
    ):
        raise InputError(
            "There is no target; pass rasters (--predictors), points (--target), --map or --area."
        )
    for role, name in roles.named().items():
        require_columns(inputs.samples, columns.names(name), "the samples", f"--{role.replace(' ', '-')}")
    progress("Reading the samples", 0)
    inputs = replace(
        inputs,
        samples=_tidied(inputs.samples),
        points=None if inputs.points is None else _tidied(inputs.points),
    )
    features, axes = choose_features(inputs, roles)
    stack, notes = _rasters(inputs, features), list[str]()
    layer, ledger = _read_samples(inputs, roles, stack, notes, seed)
    xy = coordinates(layer)
    if axes and not np.isfinite(xy).any():
        raise InputError(
            "The features would be the coordinates, but the samples have none; pass --coords EAST NORTH."
        )
    stored = [name for name in features if name not in axes]
    ledger.drop_gaps(layer[stored], "with a missing feature")
    plane = Plane.around(inputs.crs, xy)
    if inputs.training is not None:
        ledger.drop(on_training(xy, inputs.training, plane, inputs.map or inputs.predictors), ON_TRAINING)
    if only_in_area and inputs.area is not None:
        ledger.drop(~within(inputs.area, xy, plane), OFF_AREA)
    ledger.check_enough(least)
    used, located = layer[ledger.used], xy[ledger.used] if np.isfinite(xy).any() else None

    classes, y, lost = None, np.zeros(len(used)), tuple[str, ...]()
    if roles.labelled and roles.label:
        classes, y, lost = read_labels(layer[roles.label], ledger.used, task, model, metric)
    declared = list(roles.categorical)
    if MAPPED in features and classes is not None and (used[MAPPED] % 1 == 0).all():
        declared.append(MAPPED)
    schema = Schema(
        tuple(features),
        tuple(axes),
        columns.categorical_features(used, stored, declared, "the samples"),
        plane,
    )
    target = _read_target(inputs, roles, schema, stack, tally, seed, progress)
    if axes and target.xy is None:
        raise InputError(
            "The features would be the coordinates, but the target has none; pass --coords EAST NORTH."
        )
    schema = with_time(schema, roles, used, target, notes)
    if inputs.zones is not None and target.xy is None:
        raise InputError("--zones needs a target with coordinates; name them with --coords.")
    both = located is not None and target.xy is not None
    samples = schema.rows(used, located if both else None)
    cells = schema.rows(target.cells, target.xy if both else None)
    survey = Survey(samples, cells, y, classes, _units(used, located, roles.group), schema.categorical)
    return Study(layer, ledger, target, schema, survey, lost, (*notes, *_losses(ledger, target, located)))


def open_study(
    samples: Any,
    target: Any,
    roles: Roles,
    *,
    coords: Sequence[str] | None,
    crs: Any,
    area: Any,
    **options: Any,
) -> Study:
    """`prepare`, with its `options`, from the inputs that most workflows share."""
    inputs = open_inputs(samples, target, coords=coords, crs=crs, categorical=roles.categorical, area=area)
    return prepare(inputs, roles, **options)
