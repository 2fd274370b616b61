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
from spatialrisk.declarations.assessing import TUNE
from spatialrisk.errors import InputError
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.fitting import shared_task
from spatialrisk.progress import Progress, silent
from spatialrisk.results.record import describe_options
from spatialrisk.results.tuning import Search, Tuning
from spatialrisk.risk.intervals import check_level
from spatialrisk.risk.matched.estimator import MatchedMean
from spatialrisk.study.inputs import open_inputs, with_label
from spatialrisk.study.request import Request
from spatialrisk.study.study import read_study
from spatialrisk.tuning.candidates import DEFAULT, plan_budget, read_models, recipe_of
from spatialrisk.tuning.scorer import CandidateScorer
from spatialrisk.tuning.search import choose, try_candidates, winning_model
from spatialrisk.tuning.selection import Selection, choose_features, passes
from spatialrisk.validation.heldout import Predictor
from spatialrisk.validation.plan import described, plan_folds


@TUNE.documents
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
    threshold: float | None = None,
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
    random_state = as_seed(random_state)
    check_level(level)
    arguments = dict(locals())

    asked = read_models(models)
    request = Request.of(arguments, task=task or shared_task((asked or {}).values()))
    inputs = open_inputs(samples, target, request)

    study = read_study(inputs, request, seed=random_state, progress=progress)
    measure = _mean_loss(Metric.for_task(metric, study.task))
    estimator = MatchedMean(level=level, metric=measure)
    choosing = passes(len(study.schema.features)) if select_features else 0
    budget = plan_budget(study, asked, max_fits=max_fits, choosing=choosing)

    progress("Making folds", 0)
    folds = plan_folds(study, budget=budget.refits)
    default = Predictor(DEFAULT, parallel=parallel, progress=progress).hold_out(study, folds)
    scorer = CandidateScorer.of(default, estimator.mean(default, measure.losses(default)))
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
        held, estimate, measure, level=level, threshold_folds="knndm", limits=request.limits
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
        options=describe_options(arguments) | {"model": search.winner, "training": None},
        progress=progress,
        recipe=recipe_of(choice.shares, budget.candidates),
    )
    return Tuning.of(model, replace(record, facts=record.facts.updated(tuning=search.facts())))


def _mean_loss(metric: Metric) -> Metric:
    if metric.score:
        raise InputError(
            f"A search compares models row by row, which {metric.name} does not allow; set metric= to "
            "brier or error_rate, and then give the winner to assess."
        )
    return metric
