"""From opened inputs to clean rows: the step that every workflow with samples and a target shares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.arguments import as_names
from spatialrisk.errors import InputError
from spatialrisk.geo.areas import within
from spatialrisk.geo.crs import Plane
from spatialrisk.io.layers.opening import coordinates, require_columns
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.models.encoding import Encoder
from spatialrisk.progress import Progress, silent
from spatialrisk.risk.design import Design
from spatialrisk.risk.verdict import Doubt
from spatialrisk.scans.targets import Target
from spatialrisk.study.checks import agreement
from spatialrisk.study.checks.sample_values import bands_to_read
from spatialrisk.study.columns.cleaning import clean_samples, with_values
from spatialrisk.study.columns.features import Features, choose_features
from spatialrisk.study.columns.labels import read_labels
from spatialrisk.study.columns.offered import Offered
from spatialrisk.study.columns.values import as_weights, categorical_features
from spatialrisk.study.design.identity import copies, on_training
from spatialrisk.study.design.repeats import Repeats, find_units
from spatialrisk.study.design.stated import design_notes, read_design
from spatialrisk.study.inputs import Inputs
from spatialrisk.study.legends.colours import class_colours, map_colours
from spatialrisk.study.legends.given import Decoder
from spatialrisk.study.legends.pairs import read_pairs
from spatialrisk.study.request import MAPPED, Request
from spatialrisk.study.samples import (
    COPY,
    LEAST_SAMPLES,
    OFF_AREA,
    ON_TRAINING,
    Ledger,
    read_samples,
)
from spatialrisk.study.schema import Schema, with_time
from spatialrisk.study.target import joint_stack, read_target
from spatialrisk.study.zones import Zones
from spatialrisk.tasks.base import Task
from spatialrisk.validation.survey import Given, Survey
from spatialrisk.wording import listed


@dataclass(frozen=True, kw_only=True, eq=False)
class Study(Survey):
    """The arrays that the methods take, with what they were read from, and every decision made in reading."""

    layer: gpd.GeoDataFrame  # every sample, a row per pixel for polygons, as given and with its predictors
    ledger: Ledger
    rows: np.ndarray  # each used sample's row in the arrays, where exact copies are one
    target: Target
    has_target: bool  # if not, the samples of a design stand in for one
    mappable: bool  # not so for a probability sample with no target and no coordinates
    zones: Zones | None
    training: gpd.GeoDataFrame | None  # where a model that was made elsewhere was trained
    schema: Schema
    decoder: Decoder | None  # of the given predictions
    design: Design | None
    request: Request
    map: Stack | None  # a finished one
    colours: dict[str, str] | None  # of the classes
    lost_classes: list[str]
    inputs: pd.DataFrame  # each column and band that was offered, its role, and why
    notes: list[str]
    suspects: list[Doubt]
    files: tuple[Path, ...]

    @cached_property
    def used(self) -> gpd.GeoDataFrame:
        return self.layer[self.ledger.used]

    def with_features(self, names: Sequence[str]) -> Study:
        """The same rows and target, with only these of the features."""
        axes, categorical = (
            tuple(name for name in group if name in names)
            for group in (self.schema.axes, self.schema.categorical)
        )
        samples = self.samples.only(names)
        cells = self.cells.only(names)
        encoder = Encoder(categorical).fit(samples.features)
        inputs = self.inputs.copy()
        dropped = inputs["role"].isin(["feature", "category"]) & ~inputs["name"].isin(names)
        inputs.loc[dropped, ["role", "reason"]] = ["unused", "the search found the map no better with it"]
        return replace(
            self,
            samples=samples,
            cells=cells,
            encoder=encoder,
            X=encoder.transform(samples.features),
            X_target=encoder.transform(cells.features),
            schema=replace(self.schema, features=tuple(names), axes=axes, categorical=categorical),
            inputs=inputs,
        )

    def facts(self) -> dict[str, Any]:
        """What every result says of its input."""
        return {
            "n_samples": len(self.rows),
            "n_dropped": len(self.layer) - len(self.rows),
            "features": list(self.schema.features),
            "inputs": self.inputs.to_dict("records"),
            "notes": [*(doubt.reason for doubt in self.suspects), *self.notes],
        }


def _checked(inputs: Inputs, request: Request) -> tuple[Inputs, Request]:
    if not inputs.has_target:
        if not request.design:
            raise InputError("There is no target; pass target=, map_raster= or area=.")
        # A probability sample needs no target, and must not lose rows to gaps in columns that it never uses.
        inputs = replace(inputs, points=inputs.samples)
        request = replace(request, features=request.features or as_names(request.predicted) or None)
    if inputs.sample_predictors and inputs.points is not None:
        request = replace(request, features=request.features or inputs.sample_predictors.names)
    elif inputs.sample_predictors and not inputs.predictors:
        raise InputError("sample_predictors= needs a target with the same predictors; pass it with target=.")
    for option, name in request.columns().items():
        require_columns(inputs.samples, [name], "the samples", option)
    return inputs, request


def _categorical(
    inputs: Inputs, request: Request, used: pd.DataFrame, stored: list[str], task: Task
) -> tuple[str, ...]:
    declared = set(request.categorical)
    for stack in filter(None, (inputs.predictors, inputs.sample_predictors)):
        declared |= {band.name for band in stack.bands if band.thematic} & set(stored)
    if MAPPED in stored and task.is_categorical(used[MAPPED]):
        declared.add(MAPPED)
    return categorical_features(used, stored, declared)


def _read_given(
    inputs: Inputs, request: Request, used: pd.DataFrame, target: Target, task: Task
) -> Decoder | None:
    column = MAPPED if inputs.map else request.predicted
    if column is None:
        return None
    in_target = target.distinct(column) if column in target.cells else None
    own_names = inputs.map.bands[0].classes if inputs.map else {}
    values = pd.concat([used[column], in_target]).drop_duplicates()
    legend = None
    if request.legend is not None:
        legend = read_pairs(request.legend, "legend", keys=values, encoding=request.encoding)
    return task.decoder(used[column], values, legend, own_names)


def _feature_notes(inputs: Inputs, features: Features, categorical: tuple[str, ...]) -> Iterator[str]:
    if features.unused:
        unused = (f"{name!r} ({reason})" for name, reason in features.unused.items())
        yield f"Not used as features: {listed(unused)}."
    bands = inputs.predictors.bands if inputs.predictors else ()
    for band in bands:
        if band.paletted and band.name in features.names and band.name not in categorical:
            yield (
                f"The band {band.name!r} has a colour table, and was read as amounts. If it holds classes, "
                "name it as categorical."
            )


def _notes(request: Request, schema: Schema, ledger: Ledger, target: Target, located: bool) -> Iterator[str]:
    """What could not be used, in words."""
    if request.time and not schema.time:
        yield (
            f"The target has no {request.time!r} or stated time, so it is taken to share the samples' period."
        )
    if located == (target.xy is None):
        yield "Only one of the samples and the target has coordinates, so ground distances were not used."
    yield from ledger.notes()
    if target.empty_share:
        whole = "the rasters' extent" if target.area is None else "the area"
        yield (
            f"{target.empty_share:.1%} of {whole} is blank in every band, as sea would be, and is not part "
            "of the target."
        )
    if (partly := (target.nodata_share - target.empty_share) / (1 - target.empty_share)) > 1e-9:
        yield f"{partly:.1%} of the target has nodata in some predictor and is not assessed."


def read_study(
    inputs: Inputs, request: Request, *, seed: int, least: int = LEAST_SAMPLES, progress: Progress = silent
) -> Study:
    progress("Reading the samples", 0)
    has_target = inputs.has_target
    inputs, request = _checked(inputs, request)
    features = choose_features(inputs, request)
    stack = joint_stack(inputs, features.names)
    bands, value_notes = bands_to_read(inputs, request, features.stored)
    own = [name for name in features.stored if name not in bands and name != MAPPED]
    cleaned, notes = clean_samples(inputs.samples, request, own)
    swapped = agreement.doubts_of_axes(inputs, stack, needs_rasters=bool(bands or inputs.map))

    working = replace(inputs, samples=with_values(inputs.samples, cleaned))
    layer, ledger, shape_notes = read_samples(working, request, stack=stack, bands=bands, seed=seed)
    xy = coordinates(layer)
    located = bool(np.isfinite(xy).any())
    if features.axes and not located:
        raise InputError("The features would be the coordinates, but the samples have none; pass coords=.")
    plane = Plane.around(inputs.crs, xy)
    ledger.drop_gaps(layer[features.stored], "with a missing feature")
    if inputs.training is not None:
        cells_of = inputs.map or inputs.predictors
        ledger.drop(on_training(xy, inputs.training, plane, cells_of.grid if cells_of else None), ON_TRAINING)
    if request.design and not request.group:  # elsewhere the rows of one place count once together
        ledger.drop(copies(layer, request.time), COPY)
    if request.design and inputs.area is not None:  # a probability sample speaks only for where it lies
        ledger.drop(~within(inputs.area, xy, plane), OFF_AREA)
    ledger.check_enough(least)
    used = layer[ledger.used]
    task, y, lost_classes = read_labels(layer, ledger.used, request)

    categorical = _categorical(inputs, request, used, features.stored, task)
    schema = Schema(
        features=tuple(features.names), axes=tuple(features.axes), categorical=categorical, plane=plane
    )
    target = read_target(inputs, request, schema, stack=stack, seed=seed, progress=progress)
    schema = with_time(schema, request, used, target.cells)
    agreement.check_levels(used, target.cells, categorical)
    on_ground = located and target.xy is not None
    samples = replace(
        schema.rows(used, xy[ledger.used] if on_ground else None),
        weights=None if request.case_weights is None else as_weights(used[request.case_weights]),
        origins=used.index.to_numpy(),
    )
    cells = schema.rows(target.cells, target.xy if on_ground else None)

    polygons = inputs.samples.index[inputs.samples.geom_type.isin(["Polygon", "MultiPolygon"])]
    units = find_units(used, xy[ledger.used] if located else None, polygons=polygons, group=request.group)
    design = None
    if request.design:
        design = read_design(
            request.design,
            layer,
            ledger=ledger,
            units=units,
            target=target,
            has_target=has_target,
            encoding=request.encoding,
        )
        notes += design_notes(request.design, layer, ledger)
    decoder = _read_given(inputs, request, used, target, task)
    # A refit must see the user's own rows, and a design has a weight for each of them.
    repeats = Repeats.none(len(used))
    if decoder and not design:
        repeats = Repeats.find(samples, units, y, used[decoder.column])
    given = None
    if decoder:
        given = Given(
            at_samples=decoder(used)[repeats.first],
            at_cells=decoder(target.cells) if decoder.column in target.cells else None,
            training_xy=None if inputs.training is None else plane.metric(coordinates(inputs.training)),
            by_design=design is not None,
        )
    suspects = agreement.doubts_of_data(
        used, target, request=request, schema=schema, task=task, y=y, decoder=decoder
    )
    if has_target and design:
        known = {}
        if samples.xy is not None and target.xy is not None:
            places = (plane.flat(xy[ledger.used]).T, plane.flat(target.xy).T)
            known = dict(zip(("their eastings", "their northings"), zip(*places, strict=True), strict=True))
        if given and given.at_cells:
            known["their mapped values"] = (given.at_samples.values, given.at_cells.values)
            for position, name in enumerate(task.names):  # a rank says little of a class in the middle
                known[f"the share that is mapped as {name!r}"] = (
                    given.at_samples.values == position,
                    given.at_cells.values == position,
                )
        suspects += agreement.doubts_of_balance(design, known)
    notes += [*inputs.notes, *value_notes, *shape_notes, *_feature_notes(inputs, features, categorical)]
    notes += [*(decoder.notes if decoder else ()), *_notes(request, schema, ledger, target, located)]
    notes += [*agreement.training_notes(inputs), *task.mapping_notes()]
    if design and request.design.areas is not None:
        notes.append(f"The strata's areas were read as {design.hectares:,.10g} ha in all.")
    offered = Offered(
        inputs=inputs, request=request, features=features, categorical=categorical, from_rasters=bands
    )
    final_task = decoder.task if decoder else task  # a map may have classes that no sample has
    samples = samples[repeats.first]
    encoder = Encoder(categorical).fit(samples.features)
    return Study(
        samples=samples,
        cells=cells,
        y=y[repeats.first],
        task=final_task,
        units=units[repeats.first],
        replicates=repeats.replicates,
        frequencies=repeats.frequencies,
        encoder=encoder,
        X=encoder.transform(samples.features),
        X_target=encoder.transform(cells.features),
        given=given,
        seed=seed,
        n_left_out=len(layer) - len(used),
        layer=with_values(layer, {name: inputs.samples[name] for name in cleaned}),
        ledger=ledger,
        rows=repeats.rows,
        target=target,
        has_target=has_target,
        mappable=has_target or located,
        zones=inputs.zones,
        training=inputs.training,
        schema=schema,
        decoder=decoder,
        design=design,
        request=request,
        map=inputs.map,
        colours=class_colours(
            request.colours,
            final_task,
            of_map=map_colours(inputs.map, decoder, used, target),
            encoding=request.encoding,
        ),
        lost_classes=lost_classes,
        inputs=offered.table(),
        notes=notes,
        suspects=[*swapped, *suspects, *agreement.doubts_of_areas(design, target)],
        files=inputs.files,
    )
