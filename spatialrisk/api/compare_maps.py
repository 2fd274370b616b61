"""Rank finished maps on one sample."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spatialrisk.arguments import (
    AreaLike,
    CRSLike,
    LayerLike,
    LegendsLike,
    Loss,
    NodataLike,
    PairsLike,
    PathLike,
    RasterLike,
    as_seed,
)
from spatialrisk.cells.error import fit_surfaces
from spatialrisk.conclusion.figures import naive_figure
from spatialrisk.conclusion.ranking import ClassComparison, Outcome, ranking
from spatialrisk.conclusion.steps import judge
from spatialrisk.declarations.change import COMPARE_MAPS
from spatialrisk.errors import InputError
from spatialrisk.metrics.metric import Metric
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import METRICS
from spatialrisk.risk.choice import choose_estimator
from spatialrisk.risk.design import Design
from spatialrisk.risk.intervals import check_level
from spatialrisk.risk.ranking import paired_difference, paired_margins
from spatialrisk.study.design.stated import with_own_design
from spatialrisk.study.inputs import open_inputs, with_label
from spatialrisk.study.legends.several import check_codes_agree, legend_of_each
from spatialrisk.study.request import MAPPED, Request, StatedDesign
from spatialrisk.study.study import Study, read_study
from spatialrisk.validation.heldout import Predictor
from spatialrisk.validation.plan import MOST_REFITS, RANDOM, plan_folds, spatial_blocks
from spatialrisk.wording import listed

_MOST_MAPS = 20
_SAME_GROUND = 0.02


@dataclass(frozen=True, kw_only=True)
class _Assessed:
    """One map. Its arrays have a row for each used sample."""

    study: Study
    metric: Metric
    outcome: Outcome
    mapped: np.ndarray
    losses: np.ndarray
    shares: np.ndarray  # of the target


@COMPARE_MAPS.documents
def compare_maps(
    samples: LayerLike,
    maps: Mapping[str, RasterLike | Sequence[RasterLike]] | Sequence[PathLike],
    *,
    label: str | ArrayLike,
    legend: LegendsLike | None = None,
    area: AreaLike | None = None,
    strata: RasterLike | None = None,
    stratum_areas: PairsLike | None = None,
    design_weights: str | None = None,
    simple_random: bool = False,
    task: str | None = None,
    metric: str | Loss | None = None,
    training: LayerLike | None = None,
    group: str | None = None,
    level: float = 0.9,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    nodata: NodataLike | None = None,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Rank finished maps by their error at the samples where all of them have a value.

    Returns:
        A row for each map, the best first. `difference` is its estimate minus the best one, with a paired
        interval: if that holds 0, the two cannot be told apart. For classes, `attrs["classes"]` holds the
        rows of such a table for each class's accuracies.

    Example:
        >>> import numpy as np, spatialrisk as sr, xarray as xr
        >>> axis = np.arange(20) * 100.0
        >>> good = xr.DataArray(np.arange(400).reshape(20, 20) // 200, {"y": axis, "x": axis + 500_000})
        >>> points = sr.design_sample(good, n=60, crs=32632)
        >>> maps = {"poor": good.where(good.y > 450, 1), "good": good}
        >>> list(compare_maps(points, maps, label=points["mapped"], crs=32632).index)
        ['good', 'poor']
    """
    maps = _by_name(maps)
    check_level(level)
    if isinstance(metric, str) and metric.lower() in METRICS and METRICS[metric.lower()].score:
        raise InputError(f"The {metric} has no paired interval; compare the maps by their accuracy.")
    samples, label = with_label(samples, label, encoding)
    if isinstance(strata, str) and stratum_areas is None and design_weights is None:
        if strata == "map" and strata not in maps:
            raise InputError(f"Name the map whose classes were the strata in strata=: {listed(maps)}.")
        strata = maps.get(strata, strata)
    request = Request.of(locals(), design=StatedDesign.of(locals(), has_map=False))
    seed = as_seed(random_state)

    legends = legend_of_each(legend, list(maps))
    each: dict[str, _Assessed] = {}
    for name, own in zip(maps, legends, strict=True):
        progress(f"Assessing {name}", len(each) / len(maps))
        try:
            own_request = replace(request, map_raster=maps[name], legend=own)
            each[name] = _assess(samples, own_request, metric, level=level, seed=seed)
        except InputError as error:
            raise InputError(f"With the map {name!r}: {error}") from error
    first = _check_comparable(each, shared_legend=all(own is legends[0] for own in legends))

    outcomes = {name: found.outcome for name, found in each.items()}
    table = ranking(outcomes, {}, first.metric, partial(_difference, each, level)).rename_axis("map")
    facts = first.study.facts()
    notes = [f"{name}: {note}" for name, found in each.items() for note in found.study.facts()["notes"]]
    shared = [note for note in facts["notes"] if all(f"{name}: {note}" in notes for name in each)]
    notes = [*_notes(each), *shared, *(note for note in notes if not note.endswith(tuple(shared)))]
    table.attrs = (
        {"metric": first.metric.name, "method": first.outcome.estimate.method} | facts | {"notes": notes}
    )
    if first.study.task.is_classes:
        table.attrs["classes"] = list(_class_comparison(each, level).rows(list(table.index)))
    return table


def _by_name(maps: Any) -> dict[str, Any]:
    if isinstance(maps, Mapping):
        named = {str(name): raster for name, raster in maps.items()}
    elif isinstance(maps, list | tuple) and all(isinstance(path, str | os.PathLike) for path in maps):
        named = {Path(os.fspath(path).partition("?")[0]).stem: path for path in maps}
        if len(named) < len(maps):
            raise InputError("Two of the maps have the same file name; give each map once, or name them.")
    else:
        raise InputError("Give maps= as a mapping from each map's name to its raster, or as a list of paths.")
    if not 2 <= len(named) <= _MOST_MAPS:
        raise InputError(f"maps= takes 2 to {_MOST_MAPS} maps, not {len(named)}; for one, use assess.")
    return named


def _assess(samples: Any, request: Request, metric: Any, *, level: float, seed: int) -> _Assessed:
    inputs = open_inputs(samples, None, request)
    study = read_study(inputs, with_own_design(request, inputs.samples), seed=seed)
    measure = Metric.for_task(metric, study.task)
    held = Predictor(None).hold_out(study, plan_folds(study, budget=MOST_REFITS, describe=not study.design))
    losses = measure.losses(held)
    estimate = choose_estimator("auto", measure, level=level, design=study.design).mean(held, losses)
    surfaces = fit_surfaces(held, estimate, measure, level=level, threshold_folds="knndm")
    verdict = judge(study, held, estimate, surfaces, measure)
    rows = held.rows_of(RANDOM)
    rows = rows[np.argsort(held.samples[rows])][study.rows]
    shares = np.bincount(held.samples, estimate.weights, len(study.y)) / np.bincount(study.rows)
    return _Assessed(
        study=study,
        metric=measure,
        outcome=Outcome(estimate, naive_figure(held, measure), verdict),
        mapped=study.task.for_table(held.predicted.values[rows]),
        losses=losses[rows],
        shares=shares[study.rows],
    )


def _check_comparable(each: Mapping[str, _Assessed], *, shared_legend: bool) -> _Assessed:
    """Returns the first map's."""
    first, *others = each.values()
    if any(found.study.task.name != first.study.task.name for found in others):
        raise InputError("Some maps were read as classes and others as amounts; set task=.")
    if not all(found.study.used.index.equals(first.study.used.index) for found in others):
        raise InputError(
            "On these maps' grids, different samples or cells of polygons can be used; give points, and "
            "none near a training location."
        )
    if shared_legend and first.study.task.is_classes:
        bands = {name: found.study.map.bands[0] for name, found in each.items() if found.study.map}
        read_as = [dict(zip(found.study.used[MAPPED], found.mapped, strict=True)) for found in each.values()]
        check_codes_agree(bands, read_as)
    return first


def _notes(each: Mapping[str, _Assessed]) -> list[str]:
    notes = [
        f"{one} and {other} agree at every sample, so nothing tells them apart. Check that they are two maps."
        for one, other in combinations(each, 2)
        if np.array_equal(each[one].mapped, each[other].mapped)
    ]
    grounds = [found.study.target.square_metres or 1 for found in each.values()]
    if min(grounds) < (1 - _SAME_GROUND) * max(grounds):
        notes.append(
            "The maps cover different ground. They are compared only at samples where all have a value."
        )
    return notes


def _difference(each: Mapping[str, _Assessed], level: float, *names: str) -> tuple[float, float, float]:
    one, other = (each[name] for name in names)
    metric = one.metric
    estimates = (one.outcome.estimate, other.outcome.estimate)
    design = one.study.design
    if design is None:
        return paired_difference(*estimates, metric, blocks=spatial_blocks(one.study), level=level)
    residuals = [
        metric.derivative(estimate.mean) * (found.losses - estimate.mean)
        for found, estimate in zip((one, other), estimates, strict=True)
    ]
    among = np.ones(len(design.shares), bool) if metric.binary else None
    below, above = paired_margins(design, np.subtract(*residuals), among=among, level=level)
    difference = float(metric.figure(estimates[0].mean) - metric.figure(estimates[1].mean))
    return difference, difference - below, difference + above


def _class_comparison(each: Mapping[str, _Assessed], level: float) -> ClassComparison:
    """Without a design, the samples count by their mean weight, and blocks of them are independent."""
    study = next(iter(each.values())).study
    design = study.design or Design(
        "weighted",
        shares=np.mean([found.shares for found in each.values()], axis=0),
        strata=np.zeros(len(study.rows), int),
        names=["all"],
        units=spatial_blocks(study)[study.units[study.rows]],
    )
    return ClassComparison(
        design=design,
        observed=study.task.for_table(study.y[study.rows]),
        mapped={name: found.mapped for name, found in each.items()},
        level=level,
    )
