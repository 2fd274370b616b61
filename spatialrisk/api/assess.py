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
from spatialrisk.errors import InputError
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.limits import read_limits
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import METHODS, METRICS, MODELS, SPLITTERS, choice
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.record import describe_options
from spatialrisk.risk.choice import choose_estimator
from spatialrisk.risk.intervals import check_level
from spatialrisk.study.columns.labels import stated_task, task_of_metric
from spatialrisk.study.columns.nodata import Nodata
from spatialrisk.study.columns.roles import Roles, StatedDesign
from spatialrisk.study.design.stated import with_own_design
from spatialrisk.study.inputs import open_inputs, with_label
from spatialrisk.study.study import read_study
from spatialrisk.validation.heldout import Predictor
from spatialrisk.validation.plan import MOST_REFITS, check_refits, plan_folds
from spatialrisk.weights.base import Weighter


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

    Args:
        samples: Labelled points or polygons, as a path or a (Geo)DataFrame. Those from `design_sample`
            carry their own design.
        target: Rasters (paths or xarray), or points or a table with the same feature columns. Without it,
            the valid cells of `map_raster` or the inside of `area`. A probability sample needs none.
        label: The samples' column that holds the truth, or a value for each sample.
        model: "forest" (the default), "boosting", "linear", "knn", "mlp", "kriging", "forest-kriging",
            "gaussian-process", or an object with `fit` and `predict`, which gets the features as a DataFrame.
            One that is already fitted is refused unless a refit on the samples reproduces it.
        predicted: In place of a model, the samples' column of held-out predictions.
        map_raster: In place of a model, a finished map, or its tiles.
        legend: The label of each mapped value: a mapping, a two-column table, or "1=forest,2=water".
        training: Where the model behind `predicted` or `map_raster` was trained. Samples there are left out.
        area: Polygons, or four bounds, that cut the target.
        zones: Polygons that each get an estimate and totals.
        zone_name: The zones' column of names. Polygons that share a name are one zone.
        unit: The label's unit, such as "t/ha". An amount has totals only if its unit is per area.
        sample_predictors: Rasters to read at the samples, where the target is another date or a scenario.
        sample_values: "columns" or "rasters": which to use where the samples' columns and the rasters differ.
        features: The columns or bands to use. By default every band, or every column that both sides have.
        categorical: Features whose numbers are class codes.
        task: "regression" or "classification", where the label could mean either.
        coords: A plain table's east and north columns, unless they have usual names such as x and y.
        crs: The CRS of any input that has none.
        encoding: The encoding of a table or Shapefile that does not state its own, such as "cp1250".
        nodata: Values that mean "missing", in every band and column or by name: -9999, or {"depth": 0}.
        case_weights: The column of weights to fit the model with. They do not weigh its errors.
        group: The column of the unit that was measured repeatedly. A unit stays in one fold.
        time: The column of dates or years, for folds that test on later dates.
        target_time: The date or year of a target that has no such column.
        strata: A probability sample's strata: a column, a raster, or "map" for the map's classes.
        stratum_areas: The hectares of each stratum in a column of `strata`: a column, a mapping, a table,
            or "a=120,b=80".
        design_weights: A probability sample's column of weights, each 1 / inclusion probability.
        simple_random: The samples are a simple random sample of the target.
        method: "auto", "nw", "iw", "classifier", "kmm", "kmm-w", "kliep", "rulsif", "lhss", or a weighter.
        pca: For a weighting method, the principal components to keep, or their share of the variance.
        compare: Also give the usual cross-validations (up to ten more refits) and weighting methods.
        metric: "rmse" (the default for amounts), "mse", "mae", "error_rate" (the default for classes),
            "accuracy", "log_loss", "brier", "auc", "f1" (both are means over the classes), or a function
            of the arrays (y, predicted) that gives each loss.
        level: The level of the intervals, and of each cell's interval or set of classes.
        limits: The least and the greatest value that an amount can take, such as (0, None). By default,
            those that the labels plainly have.
        colours: Of the classes: a mapping, a two-column table, or "forest=#117733,water=blue". By default,
            those of `map_raster`.
        max_refits: The most fits of the model, from 3 to 40.
        threshold_folds: The folds behind the applicability threshold: "knndm", "blocks" or "random".
        parallel: Refit on several threads.
        random_state: The seed, or None for a new one.
        progress: A function of a step's name and the share of it that is done.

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
    options = describe_options(locals())  # for the record only

    design = StatedDesign(
        strata=strata,
        areas=stratum_areas,
        weights=design_weights,
        simple_random=simple_random,
        has_map=map_raster is not None,
    )
    design.check_target(has_area=area is not None)
    roles = Roles(
        label=label,
        task=stated_task(task, model),
        likely_task=task_of_metric(metric),
        features=features,
        categorical=categorical,
        predicted=predicted,
        legend=legend,
        colours=colours,
        limits=read_limits(limits),
        case_weights=case_weights,
        group=group,
        time=time,
        target_time=target_time,
        design=design,
        nodata=Nodata.read(nodata),
        encoding=encoding,
        zone_name=zone_name,
        unit=unit,
        sample_predictors=sample_predictors,
        sample_values=sample_values,
    )
    inputs = open_inputs(
        samples,
        target,
        coords=coords,
        crs=crs,
        roles=roles,
        area=area,
        map_raster=map_raster,
        training=training,
        zones=zones,
    )

    study = read_study(inputs, with_own_design(roles, inputs.samples), seed=random_state, progress=progress)
    measure = Metric.for_task(metric, study.task)
    predictor = Predictor(model, parallel=parallel, progress=progress)
    estimator = choose_estimator(method, measure, level=level, design=study.design, pca=pca)

    progress("Making folds", 0)
    folds = plan_folds(study, budget=max_refits, describe=study.mappable)
    held = predictor.hold_out(study, folds)
    progress("Matching losses to the target", 0)
    estimate = estimator.mean(held, measure.losses(held))
    progress("Finding the area of applicability", 0)
    surfaces = fit_surfaces(
        held, estimate, measure, level=level, threshold_folds=threshold_folds, limits=roles.limits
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
        options=options,
        progress=progress,
    )


def _model_to_refit(model: Any, *, predicted: Any, map_raster: Any, legend: Any, training: Any) -> Any:
    """None if the predictions were made elsewhere."""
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
