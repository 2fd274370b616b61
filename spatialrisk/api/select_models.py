"""Rank candidate models by their estimated error over the target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import pandas as pd
from numpy.typing import ArrayLike

from spatialrisk.arguments import (
    AreaLike,
    CRSLike,
    LayerLike,
    Loss,
    Model,
    NodataLike,
    RasterLike,
    TargetLike,
    as_seed,
)
from spatialrisk.cells.error import fit_surfaces
from spatialrisk.conclusion.figures import naive_figure, reported
from spatialrisk.conclusion.ranking import Outcome, ranking
from spatialrisk.conclusion.steps import judge
from spatialrisk.declarations.assessing import SELECT_MODELS
from spatialrisk.errors import InputError
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.fitting import shared_task
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import METHODS, choice
from spatialrisk.risk.choice import choose_estimator
from spatialrisk.risk.intervals import check_level
from spatialrisk.risk.ranking import paired_difference
from spatialrisk.study.inputs import open_inputs, with_label
from spatialrisk.study.request import Request
from spatialrisk.study.study import read_study
from spatialrisk.validation.heldout import Predictor
from spatialrisk.validation.plan import MOST_REFITS, check_refits, plan_folds, spatial_blocks


@SELECT_MODELS.documents
def select_models(
    candidates: Mapping[str, str | Model] | Sequence[str],
    samples: LayerLike,
    target: TargetLike | None = None,
    *,
    label: str | ArrayLike,
    method: str = "auto",
    metric: str | Loss | None = None,
    area: AreaLike | None = None,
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
    level: float = 0.9,
    max_refits: int = MOST_REFITS,
    parallel: bool = True,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Rank models by their error over the target, on shared folds. Each estimate is that of `assess`.

    Returns:
        A row for each candidate, the best first. `difference` is its estimate minus the best one, with a
        paired interval: if that holds 0, the two cannot be told apart. A candidate that fails comes last,
        with its `error`. The `verdict` and its `reasons` are on each estimate, as in `assess`.

    Example:
        >>> import spatialrisk as sr
        >>> drawn = sr.synthetic.scenario("focusing", n=300)
        >>> sr.select_models(["linear", "knn"], drawn.X, drawn.X_target, label=drawn.y).index[0]
        'knn'
    """
    models = dict(candidates) if isinstance(candidates, Mapping) else {str(name): name for name in candidates}
    if not models:
        raise InputError("There are no candidates; give a mapping of name to model.")
    method = choice(method, METHODS, "method")
    check_level(level)
    check_refits(max_refits)
    samples, label = with_label(samples, label, encoding)
    request = Request.of(locals(), task=task or shared_task(models.values()))
    inputs = open_inputs(samples, target, request)

    study = read_study(inputs, request, seed=as_seed(random_state), progress=progress)
    measure = Metric.for_task(metric, study.task)
    estimator = choose_estimator(method, measure, level=level)
    folds = plan_folds(study, budget=max_refits)
    outcomes = {}
    errors = {}
    for done, (name, model) in enumerate(models.items()):
        progress(f"Refitting {name}", done / len(models))
        try:
            held = Predictor(model, parallel=parallel).hold_out(study, folds)
            if held.failures:  # estimates from different folds could not be compared
                raise InputError(f"The model failed on {len(held.failures)} folds ({held.failures[0]}).")
            estimate = estimator.mean(held, measure.losses(held))
            surfaces = fit_surfaces(held, estimate, measure, level=level, threshold_folds="knndm")
            outcomes[name] = Outcome(
                estimate=reported(study, held, estimate, surfaces, measure, level),
                naive=naive_figure(held, measure),
                verdict=judge(study, held, estimate, surfaces, measure),
            )
        except InputError as error:
            errors[name] = str(error)
    if not outcomes:
        name, reason = next(iter(errors.items()))
        raise InputError(f"Every candidate failed. {name}: {reason}")

    blocks = spatial_blocks(study)

    def difference(one: str, other: str) -> tuple[float, float, float]:
        estimates = (outcomes[one].estimate, outcomes[other].estimate)
        return paired_difference(*estimates, measure, blocks=blocks, level=level)

    table = ranking(outcomes, errors, measure, difference).rename_axis("model")
    table.attrs = {"metric": measure.name, "method": method} | study.facts()
    return table
