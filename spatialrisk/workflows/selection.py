"""Rank candidate models by their estimated error over the target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.registry import METHODS, choice
from spatialrisk.risk.intervals import check_level
from spatialrisk.risk.learners import make_model
from spatialrisk.risk.metrics import Metric
from spatialrisk.risk.ranking import Contest
from spatialrisk.risk.scales import MOST_REFITS, check_refits
from spatialrisk.workflows.evaluation import build_context
from spatialrisk.workflows.inputs import as_seed, with_label
from spatialrisk.workflows.labels import model_task
from spatialrisk.workflows.progress import Progress, silent
from spatialrisk.workflows.schema import Roles
from spatialrisk.workflows.study import open_study


def select_models(
    candidates: Mapping[str, Any] | Sequence[str],
    samples: Any,
    target: Any = None,
    *,
    label: str | np.ndarray,
    method: str = "auto",
    metric: Any = None,
    area: Any = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    task: str | None = None,
    coords: Sequence[str] | None = None,
    crs: Any = None,
    group: str | None = None,
    time: str | None = None,
    level: float = 0.9,
    max_refits: int = MOST_REFITS,
    parallel: bool = True,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A row for each candidate (a mapping of name to model, or model names), the best first.

    All share one set of folds and, where the method allows, one set of weights. `difference` is
    each estimate minus the best one, with a paired interval: if that holds 0, the two cannot be
    told apart. A candidate that fails comes last, with its `error`.
    """
    models = dict(candidates) if isinstance(candidates, Mapping) else {str(name): name for name in candidates}
    if not models:
        raise InputError("There are no candidates; give a mapping of name to model.")
    method, seed = choice(method, METHODS, "--method"), as_seed(random_state)
    check_level(level)
    check_refits(max_refits)
    samples, label = with_label(samples, label)
    tasks = {model_task(model) for model in models.values()} - {None}
    task = task or (tasks.pop() if len(tasks) == 1 else None)
    roles = Roles(label, features, categorical, group=group, time=time)
    study = open_study(
        samples,
        target,
        roles,
        coords=coords,
        crs=crs,
        area=area,
        task=task,
        metric=metric,
        seed=seed,
        progress=progress,
    )
    survey, classification = study.survey, study.survey.classes is not None
    contest = Contest(
        build_context(survey, max_refits, method == "auto", seed),
        method,
        Metric.resolve(metric, classification),
        level,
        parallel,
    )
    scores, errors = {}, {}
    for done, (name, model) in enumerate(models.items()):
        progress(f"Refitting {name}", done / len(models))
        try:
            scores[name] = contest.score(
                make_model(model, classification, survey.categorical, len(survey.y), seed)
            )
        except InputError as error:
            errors[name] = str(error)
    if not scores:
        raise InputError("Every candidate failed. {}: {}".format(*next(iter(errors.items()))))
    table = contest.ranking(scores).reindex([*contest.order(scores), *errors]).rename_axis("model")
    table = table.assign(
        rank=table["rank"].astype("Int64"), error=[errors.get(name, "") for name in table.index]
    )
    table.attrs = {"metric": contest.metric.name, "method": method, "notes": list(study.notes)}
    return table
