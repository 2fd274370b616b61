"""The model and the predictors that give the best map of the target."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace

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
from spatialrisk.conclusion.steps import judge, write_up
from spatialrisk.errors import InputError
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.fitting import shared_task
from spatialrisk.models.limits import read_limits
from spatialrisk.progress import Progress, silent
from spatialrisk.results.record import describe_options
from spatialrisk.results.tuning import Search, Tuning
from spatialrisk.risk.intervals import check_level
from spatialrisk.risk.matched.estimator import MatchedMean
from spatialrisk.study.columns.labels import stated_task, task_of_metric
from spatialrisk.study.columns.nodata import Nodata
from spatialrisk.study.columns.roles import Roles
from spatialrisk.study.inputs import open_inputs, with_label
from spatialrisk.study.study import read_study
from spatialrisk.tuning.candidates import DEFAULT, plan_budget, read_models
from spatialrisk.tuning.scorer import Scorer
from spatialrisk.tuning.search import choose, try_candidates, winning_model
from spatialrisk.tuning.selection import Selection, choose_features, passes
from spatialrisk.validation.heldout import Predictor
from spatialrisk.validation.plan import described, plan_folds


def tune(
    samples: LayerLike,
    target: TargetLike | None = None,
    *,
    label: str | ArrayLike,
    models: Mapping[str, str | Model] | Sequence[str | Model] | None = None,
    select_features: bool = False,
    max_fits: int | None = None,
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
    metric: str | Loss | None = None,
    level: float = 0.9,
    limits: tuple[float | None, float | None] | None = None,
    colours: PairsLike | None = None,
    parallel: bool = True,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> Tuning:
    """Search models, settings and predictors by their error over the target, and blend the best.

    Args:
        samples: Labelled points or polygons, as a path or a (Geo)DataFrame.
        target: Rasters (paths or xarray), or points or a table with the same feature columns.
        label: The samples' column that holds the truth, or a value for each sample.
        models: A list or a mapping of the models that `assess` takes. A name stands for several settings. By
            default, all names. "forest", or else the first, is kept unless the others really gain on it.
        select_features: Also choose among the features.
        max_fits: The most fits in all. By default 400, and up to 1,320 more to choose features. A smaller
            budget has fewer folds and candidates, and a larger one more candidates.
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
        case_weights: The column of weights to fit the models with. They do not weigh their errors.
        group: The column of the unit that was measured repeatedly. A unit stays in one fold.
        time: The column of dates or years, for folds that test on later dates.
        target_time: The date or year of a target that has no such column.
        metric: As for `assess`, but not "auc" or "f1". A blend is fitted to the squared error, or for classes
            the Brier score, and must gain in this metric too.
        level: The level of the intervals, and of each cell's interval or set of classes.
        limits: The least and the greatest value that an amount can take, such as (0, None).
        colours: Of the classes: a mapping, a two-column table, or "forest=#117733,water=blue".
        parallel: Refit on several threads.
        random_state: The seed, or None for a new one.
        progress: A function of a step's name and the share of it that is done.

    Returns:
        The winner, what it gained over the default forest, and its assessment, which allows for the search.

    Example:
        >>> import spatialrisk as sr
        >>> drawn = sr.synthetic.scenario("focusing", n=200)
        >>> found = sr.tune(drawn.X, drawn.X_target, label=drawn.y, max_fits=60)
        >>> found.gain >= 0, len(found.assessment.predict()) == len(drawn.X_target)
        (True, True)
    """
    samples, label = with_label(samples, label, encoding)
    asked = read_models(models)
    random_state = as_seed(random_state)
    check_level(level)
    options = describe_options({name: value for name, value in locals().items() if name != "asked"})

    roles = Roles(
        label=label,
        task=stated_task(task) or shared_task((asked or {}).values()),
        likely_task=task_of_metric(metric),
        features=features,
        categorical=categorical,
        colours=colours,
        limits=read_limits(limits),
        case_weights=case_weights,
        group=group,
        time=time,
        target_time=target_time,
        nodata=Nodata.read(nodata),
        encoding=encoding,
        zone_name=zone_name,
        unit=unit,
        sample_predictors=sample_predictors,
        sample_values=sample_values,
    )
    inputs = open_inputs(samples, target, coords=coords, crs=crs, roles=roles, area=area, zones=zones)

    study = read_study(inputs, roles, seed=random_state, progress=progress)
    measure = _mean_loss(Metric.for_task(metric, study.task))
    estimator = MatchedMean(level=level, metric=measure)
    choosing = passes(len(study.schema.features)) if select_features else 0
    budget = plan_budget(study, asked, max_fits=max_fits, choosing=choosing)

    progress("Making folds", 0)
    folds = plan_folds(study, budget=budget.refits)
    default = Predictor(DEFAULT, parallel=parallel, progress=progress).hold_out(study, folds)
    scorer = Scorer.of(default, estimator.mean(default, measure.losses(default)))
    selection = Selection(features=None, splits=default.splits)
    if select_features:
        selection = choose_features(scorer, parallel=parallel, progress=progress)
    trials = try_candidates(budget.candidates, scorer, selection.splits, parallel=parallel, progress=progress)
    choice = choose(trials, scorer, measure)
    model = winning_model(choice, budget.candidates, scorer, features=selection.features)

    progress("Fitting the winner", 0)
    if selection.features:
        study = study.with_features(selection.features)
        folds = described(study, folds.splits)
    held = Predictor(model).with_predictions(study, folds, choice.predicted)
    estimate = estimator.mean(held, measure.losses(held))
    progress("Finding the area of applicability", 0)
    surfaces = fit_surfaces(
        held, estimate, measure, level=level, threshold_folds="knndm", limits=roles.limits
    )
    verdict = judge(study, held, estimate, surfaces, measure)
    search = Search(
        budget=budget,
        scorer=scorer,
        trials=trials,
        choice=choice,
        held=held,
        estimate=estimate,
        metric=measure,
        level=level,
        selection=selection,
        select_features=select_features,
    )
    record = write_up(
        replace(study, notes=[*study.notes, *search.notes()]),
        held,
        estimate,
        surfaces,
        measure,
        verdict,
        [],
        level=level,
        options=options | {"model": search.winner, "training": None},
        progress=progress,
    )
    return Tuning.of(model, replace(record, facts=record.facts.updated(tuning=search.facts())))


def _mean_loss(metric: Metric) -> Metric:
    if metric.score:
        raise InputError(
            f"A search compares models row by row, which {metric.name} does not allow; set metric= to "
            "brier or error_rate, and then give the winner to assess."
        )
    return metric
