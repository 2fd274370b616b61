"""The main job: a map's error over its whole target."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from spatialrisk.arguments import (
    AreaLike,
    CRSLike,
    LayerLike,
    Loss,
    Model,
    NodataLike,
    PairsLike,
    RasterLike,
    TargetLike,
    as_seed,
)
from spatialrisk.cells.error import fit_surfaces
from spatialrisk.conclusion.steps import compare_methods, judge, write_up
from spatialrisk.declarations.assessing import ASSESS
from spatialrisk.errors import InputError
from spatialrisk.metrics.metric import Metric
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import METHODS, METRICS, MODELS, SPLITTERS, choice
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.record import describe_options
from spatialrisk.risk.choice import choose_estimator
from spatialrisk.risk.intervals import check_level
from spatialrisk.study.design.stated import with_own_design
from spatialrisk.study.inputs import open_inputs, with_label
from spatialrisk.study.request import Request, StatedDesign
from spatialrisk.study.study import read_study
from spatialrisk.tuning.candidates import Variant
from spatialrisk.validation.heldout import Predictor
from spatialrisk.validation.plan import MOST_REFITS, check_refits, plan_folds
from spatialrisk.weights.base import Weighter


@ASSESS.documents
def assess(
    samples: LayerLike,
    target: TargetLike | None = None,
    *,
    label: str | ArrayLike,
    model: str | Model | None = None,
    predicted: str | None = None,
    map_raster: RasterLike | Sequence[RasterLike] | None = None,
    legend: PairsLike | None = None,
    training: LayerLike | None = None,
    area: AreaLike | None = None,
    zones: AreaLike | None = None,
    zone_name: str | None = None,
    unit: str | None = None,
    sample_predictors: RasterLike | Sequence[RasterLike] | None = None,
    sample_values: str | None = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    task: str | None = None,
    threshold: float | None = None,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    nodata: NodataLike | None = None,
    case_weights: str | None = None,
    group: str | None = None,
    time: str | None = None,
    target_time: str | float | datetime.date | None = None,
    strata: RasterLike | None = None,
    stratum_areas: PairsLike | None = None,
    design_weights: str | None = None,
    simple_random: bool = False,
    method: str | Weighter = "auto",
    pca: float | None = None,
    compare: bool = True,
    metric: str | Loss | None = None,
    level: float = 0.9,
    limits: tuple[float | None, float | None] | None = None,
    colours: PairsLike | None = None,
    max_refits: int = MOST_REFITS,
    threshold_folds: str = "knndm",
    parallel: bool = True,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> Assessment:
    """Estimate the error, over `target`, of a model fitted on all of `samples`, or of a finished map.

    Returns:
        The estimate, its interval, a verdict and the totals. Print it for a summary. `predict` gives the
        maps, and `save` writes them with a report.

    Example:
        >>> import spatialrisk as sr
        >>> drawn = sr.synthetic.scenario("extrapolation", n=300)
        >>> found = sr.assess(drawn.X, drawn.X_target, label=drawn.y, model="knn", compare=False)
        >>> found.estimate > found.naive
        True
    """
    samples, label = with_label(samples, label, encoding)
    model = _model_to_refit(
        model, predicted=predicted, map_raster=map_raster, legend=legend, training=training
    )
    if case_weights is not None and model is None:
        raise InputError(
            "case_weights= is for fitting a model, and none is fitted here; for a probability sample, pass "
            "design_weights=."
        )
    method = _method(method, pca)
    metric = choice(metric, METRICS, "metric") if isinstance(metric, str) else metric
    threshold_folds = choice(threshold_folds, SPLITTERS, "threshold_folds")
    random_state = as_seed(random_state)
    check_level(level)
    check_refits(max_refits)
    arguments = dict(locals())

    request = Request.of(arguments, design=StatedDesign.of(arguments, has_map=map_raster is not None))
    inputs = open_inputs(samples, target, request)

    study = read_study(inputs, with_own_design(request, inputs.samples), seed=random_state, progress=progress)
    measure = Metric.for_task(metric, study.task)
    predictor = Predictor(model, parallel=parallel, progress=progress)
    estimator = choose_estimator(method, measure, level=level, design=study.design, pca=pca)

    progress("Making folds", 0)
    folds = plan_folds(study, budget=max_refits, describe=study.mappable)
    held = predictor.hold_out(study, folds)
    progress("Matching errors to the target", 0)
    estimate = estimator.mean(held, measure.losses(held))
    progress("Finding the area of applicability", 0)
    surfaces = fit_surfaces(
        held, estimate, measure, level=level, threshold_folds=threshold_folds, limits=request.limits
    )
    others = []
    if compare:
        others = compare_methods(study, held, estimate, surfaces, measure, predictor, level=level)
    verdict = judge(study, held, estimate, surfaces, measure)
    return write_up(
        study,
        held,
        estimate,
        surfaces,
        measure,
        verdict,
        others,
        level=level,
        options=describe_options(arguments),
        progress=progress,
        recipe=[(Variant(model), 1.0)] if isinstance(model, str) else None,
    )


def _model_to_refit(model: Any, *, predicted: Any, map_raster: Any, legend: Any, training: Any) -> Any:
    """The model or its name, or None if the predictions were made elsewhere."""
    sources = {"model=": model, "predicted=": predicted, "map_raster=": map_raster}
    given = [option for option, value in sources.items() if value is not None]
    if len(given) > 1:
        raise InputError(f"{' and '.join(given)} each say where the predictions come from; give only one.")
    if given and model is None:
        return None
    for option, value in (("legend=", legend), ("training=", training)):
        if value is not None:
            raise InputError(
                f"{option} describes predictions made elsewhere; pass it with predicted= or map_raster=."
            )
    if model is None:
        return "forest"
    return choice(model, MODELS, "model") if isinstance(model, str) else model


def _method(method: Any, pca: float | None) -> Any:
    if hasattr(method, "fit"):
        return method
    method = choice(method, METHODS, "method")
    if pca is not None and method == "auto":
        raise InputError("pca= is for the weighting methods; set method= to one, such as kmm.")
    return method
