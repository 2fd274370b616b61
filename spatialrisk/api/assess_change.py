"""Change between two maps, and its emissions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from spatialrisk.arguments import (
    AreaLike,
    CRSLike,
    LayerLike,
    LegendsLike,
    NodataLike,
    PairsLike,
    PathLike,
    RasterLike,
    as_names,
    as_seed,
)
from spatialrisk.cells.error import fit_surfaces
from spatialrisk.change.figures import ChangeFigures
from spatialrisk.change.reading import read_change
from spatialrisk.conclusion.steps import judge, write_up
from spatialrisk.declarations.change import ASSESS_CHANGE
from spatialrisk.errors import InputError
from spatialrisk.io.output.destinations import files_named
from spatialrisk.metrics.metric import Metric
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import CLASSIFICATION
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.record import describe_options
from spatialrisk.risk.choice import choose_estimator
from spatialrisk.risk.intervals import check_level
from spatialrisk.scans.dates import DATES
from spatialrisk.study.design.stated import with_own_design
from spatialrisk.study.inputs import open_inputs
from spatialrisk.study.request import Request, StatedDesign
from spatialrisk.validation.heldout import Predictor
from spatialrisk.validation.plan import MOST_REFITS, plan_folds


@ASSESS_CHANGE.documents
def assess_change(
    samples: LayerLike,
    *,
    before: RasterLike | Sequence[RasterLike],
    after: RasterLike | Sequence[RasterLike],
    labels: Sequence[str],
    factors: Assessment | Mapping[Any, Any] | pd.DataFrame | PathLike | None = None,
    legend: LegendsLike | None = None,
    area: AreaLike | None = None,
    zones: AreaLike | None = None,
    zone_name: str | None = None,
    unit: str | None = None,
    task: str | None = None,
    strata: RasterLike | None = None,
    stratum_areas: PairsLike | None = None,
    design_weights: str | None = None,
    simple_random: bool = False,
    training: LayerLike | None = None,
    group: str | None = None,
    colours: PairsLike | None = None,
    level: float = 0.9,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    nodata: NodataLike | None = None,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> Assessment:
    """Estimate how much changed between two maps, from samples that are labelled at both dates.

    Returns:
        The assessment of the map of change, whose classes are named as "forest -> other". It also has
        `change`, and with factors `emissions`.

    Example:
        >>> import numpy as np, spatialrisk as sr, xarray as xr
        >>> axis = np.arange(20) * 100.0
        >>> old = xr.DataArray(np.ones((20, 20), int), {"y": axis, "x": axis + 500_000})
        >>> new = old.where(old.y > 450, 2)
        >>> maps = {"after": new, "legend": {1: "forest", 2: "other"}, "crs": 32632}
        >>> points = sr.design_sample(old, n=60, **maps)
        >>> points[["then", "now"]] = points["mapped"].str.split(" -> ", expand=True)
        >>> factors = {"forest -> other": (300, 30)}
        >>> found = assess_change(points, before=old, labels=["then", "now"], factors=factors, **maps)
        >>> round(found.emissions["total"][0], -3)
        np.float64(30000.0)
    """
    labels = as_names(labels)
    if len(labels) != 2 or labels[0] == labels[1]:
        raise InputError("labels= takes two columns: the true value at the first date, and at the second.")
    random_state = as_seed(random_state)
    check_level(level)
    arguments = dict(locals())

    design = StatedDesign.of(arguments, has_map=True)
    request = Request.of(arguments, design=design, maps=dict(zip(DATES, (before, after), strict=True)))
    inputs = open_inputs(samples, None, request)
    if factors is not None:
        request = replace(request, likely_task=CLASSIFICATION)
        inputs = replace(inputs, files=(*inputs.files, *files_named(factors)))
    request = with_own_design(request, inputs.samples)
    study, dates = read_change(inputs, request, seed=random_state, progress=progress)
    figures = ChangeFigures.of(study, dates, factors, unit=unit, level=level)

    measure = Metric.for_task(None, study.task)
    held = Predictor(None, progress=progress).hold_out(study, plan_folds(study, budget=MOST_REFITS))
    estimate = choose_estimator("auto", measure, level=level, design=study.design).mean(
        held, measure.losses(held)
    )
    surfaces = fit_surfaces(
        held, estimate, measure, level=level, threshold_folds="knndm", limits=study.request.limits
    )
    options = {"label": study.request.label, "unit": study.request.unit, "model": None}
    found = write_up(
        study,
        held,
        estimate,
        surfaces,
        measure,
        judge(study, held, estimate, surfaces, measure),
        [],
        level=level,
        options=describe_options(arguments) | options,
        progress=progress,
        visit=figures.add,
    )
    return figures.joined_to(found)
