"""How much better `tune` makes a map, how well it knows that, and what it costs.

python benchmarks/tuning.py              # the search, beside the default forest
python benchmarks/tuning.py --features   # the choice of predictors, beside forward selection
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from cases import Case, fold_of, wide_cases
from common import by_area, each, remembered, show, timed
from measure import LEVEL

import spatialrisk as sr
from spatialrisk.api import tune as workflow
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.fitting import Fitted
from spatialrisk.results import tuning as results
from spatialrisk.study.inputs import open_inputs
from spatialrisk.study.request import Request
from spatialrisk.study.study import read_study
from spatialrisk.tuning.candidates import DEFAULT
from spatialrisk.tuning.search import choose, winning_model
from spatialrisk.validation.heldout import as_model
from spatialrisk.validation.plan import RANDOM, named_folds, splits_of

WIDE = 64  # predictors
WIDE_AREAS = ("maipo_crops", "africa_vegetation")


def _inputs(task: Any) -> dict[str, Any]:
    return {
        "samples": task.source,
        "target": task.target.drop(columns="label"),
        "label": "label",
        "task": "classification" if task.classification else "regression",
        "features": task.features,
        "categorical": task.categorical,
        "coords": ("x", "y"),
    }


def _true_error(task: Any, predicted: Any) -> float:
    labels = task.target["label"].to_numpy()
    if task.classification:
        return float(np.mean(np.asarray(predicted).astype(str) != labels.astype(str)))
    return float(np.sqrt(np.mean((np.asarray(predicted, float) - labels) ** 2)))


def _error_of_model(task: Any, survey: Any, model: Any, features: Any = None) -> float:
    fitted = Fitted.fit(model, survey.samples.only(features), survey.y, survey.task).for_many_rows()
    return _true_error(task, survey.task.labels(fitted.predict(survey.cells.only(features)).values))


def _figures(name: str, task: Any, found: sr.Assessment) -> dict[str, float]:
    truth = _true_error(task, found.cells["prediction"])  # its cells are the whole target
    return {
        name: truth,
        f"{name}_off": 100 * abs(found.estimate / truth - 1),
        f"{name}_sign": 100 * np.log(max(found.estimate, 1e-4) / truth),
        f"{name}_covered": 100 * (found.interval[0] <= truth <= found.interval[1]),
    }


def _search(case: Case) -> dict[str, Any]:
    task = case.task()
    default, assessing = timed(sr.assess, **_inputs(task))
    with (
        mock.patch.object(workflow, "choose", wraps=choose) as chose,
        mock.patch.object(workflow, "winning_model", wraps=winning_model) as built,
        mock.patch.object(results, "GAIN_WIDENING", 1),
    ):
        found, tuning = timed(sr.tune, **_inputs(task))
    trials, scorer, metric = chose.call_args.args
    random = (scorer.held.table["scale"] == RANDOM).to_numpy()
    scorer = replace(scorer, weights=random / random.sum())
    rival = winning_model(choose(trials, scorer, metric), built.call_args.args[1], scorer, features=None)
    figures = _figures("default", task, default) | _figures("winner", task, found.assessment)
    return figures | {
        "area": case.area,
        "fold": fold_of(case.area),
        "design": task.design,
        "task": "classes" if task.classification else "amounts",
        "random": _error_of_model(task, scorer.held.survey, rival),
        "kept": 100 * (found.winner == DEFAULT),
        "paired": (found.gain, *found.gain_interval),  # with sampling noise alone
        "assessing": assessing,
        "tuning": tuning,
        "fits": found.n_fits,
    }


def search(case: Case) -> dict[str, Any]:
    return remembered(_search, case)


def searches(seeds: int = 1) -> pd.DataFrame:
    cases = [replace(case, learner=DEFAULT) for case in wide_cases(range(seeds))]
    return pd.DataFrame(each(search, cases, "Searching"))


def _needed_widening(table: pd.DataFrame) -> pd.Series:
    """That under which each gain is just covered. A search that kept the forest has none."""
    gain, low, high = np.array(table["paired"].tolist()).T
    miss = (table["default"] - table["winner"] - gain).abs()
    return (miss / ((high - low) / 2))[high > low]


def _gains_covered(table: pd.DataFrame) -> pd.Series:
    """Each fold of areas, under the widening that the others need."""
    needed = _needed_widening(table)
    folds = (own for _, own in needed.groupby(table["fold"]))
    return 100.0 * pd.concat(own <= needed.drop(own.index).quantile(LEVEL) for own in folds)


def fit_gains() -> None:
    print(f"GAIN_WIDENING = {_needed_widening(searches()).quantile(LEVEL):.2f}")


def _widened(case: Case) -> Any:
    """An area with fewer predictors gets more, each a shuffled copy of one of its own."""
    task = case.task()
    rng = np.random.default_rng(case.seed)
    numeric = [name for name in task.features if name not in task.categorical]
    extra = {f"shuffled_{name}": name for name in numeric[: WIDE - len(task.features)]}
    source, target = (
        side.assign(**{new: rng.permutation(side[name].to_numpy()) for new, name in extra.items()})
        for side in (task.source, task.target)
    )
    return replace(task, source=source, target=target, features=(*task.features, *extra))


def forward_selection(survey: Any) -> tuple[tuple[str, ...], int]:
    """Meyer et al. (2018), on kNNDM folds: the best pair, then the best addition while one helps."""
    splits = splits_of("knndm", named_folds("knndm", survey).labels)
    metric = Metric.for_task(None, survey.task)
    forest = as_model(DEFAULT, survey)
    errors: dict[tuple[str, ...], float] = {}

    def error(names: tuple[str, ...]) -> float:
        rows = survey.samples.only(names)
        errors[names] = 0
        for split in splits:
            fitted = Fitted.refit(forest, rows[split.train], survey.y[split.train], survey.task)
            errors[names] += metric.loss(survey.y[split.test], fitted.predict(rows[split.test])).sum()
        return errors[names]

    offered = list(survey.samples.features)
    best = min(combinations(offered, 2), key=error)
    while len(best) < len(offered):
        wider = min(((*best, name) for name in offered if name not in best), key=error)
        if errors[wider] >= errors[best]:
            break
        best = wider
    return best, len(errors) * len(splits)


def _forward(case: Case) -> dict[str, float]:
    task = _widened(case)
    given = _inputs(task)
    request = Request.of(given)
    inputs = open_inputs(given["samples"], given["target"], request)
    survey = read_study(inputs, request, seed=0)
    names, fits = forward_selection(survey)
    forest = as_model(DEFAULT, survey)
    return {
        "forward": _error_of_model(task, survey, forest, names),
        "forward_fits": fits,
        "forward_kept": len(names),
    }


def forward(case: Case) -> dict[str, float]:
    return remembered(
        _forward, case, until=("spatialrisk/models/forest.py", "spatialrisk/validation/knndm.py")
    )


def _selection(case: Case) -> dict[str, Any]:
    task = _widened(case)
    found = sr.tune(**_inputs(task), select_features=True)
    alone = sr.assess(
        **_inputs(task)
        | {"features": found.features, "categorical": set(task.categorical) & set(found.features)},
        max_refits=3,
    )
    default = sr.assess(**_inputs(task), compare=False)
    figures = _figures("default", task, default) | _figures("winner", task, found.assessment)
    return figures | {
        "area": case.area,
        "design": task.design,
        "forest": _true_error(task, alone.cells["prediction"]),
        "fits": found.n_fits,
        "kept": len(found.features),
    }


def selection(case: Case, peer: bool) -> dict[str, Any]:
    return remembered(_selection, case) | (forward(case) if peer else {})


def _percent_below(table: pd.DataFrame, name: str, other: str) -> pd.Series:
    return 100 * (1 - table[name] / table[other])


def report_search(table: pd.DataFrame) -> None:
    table = table.assign(
        gain=_percent_below(table, "winner", "default"),
        random_gain=_percent_below(table, "random", "default"),
        worse=100 * (table["winner"] > 1.05 * table["default"]),
        gain_covered=_gains_covered(table),
        extra_off=table["winner_off"] - table["default_off"],
    )
    table["lead"] = table["gain"] - table["random_gain"]
    parts = {**dict(list(table.groupby("task"))), "all": table}
    names = ["gain", "random_gain", "lead", "worse", "kept", "winner_off", "default_off", "extra_off"]
    names += ["winner_sign", "default_sign", "winner_covered", "default_covered", "gain_covered"]
    show(
        f"{len(table)} cases, in percent",
        pd.DataFrame({title: {name: by_area(part, name) for name in names} for title, part in parts.items()}),
    )
    for key in ("area", "design"):
        show(
            f"By {key}",
            table.groupby(key)[["gain", "random_gain", "winner_off", "default_off", "winner_covered"]].mean(),
        )
    cost = table["tuning"] / table["assessing"]
    print(
        f"\nCost in default assessments: median {cost.median():.1f}, most {cost.max():.1f}. "
        f"Most fits: {table['fits'].max()}."
    )


def report_selection(table: pd.DataFrame) -> None:
    table = table.assign(gain=_percent_below(table, "winner", "default"))
    if "forward" in table:
        table = table.assign(
            share_of_fits=table["fits"] / table["forward_fits"],
            winner_lead=_percent_below(table, "winner", "forward"),
            forest_lead=_percent_below(table, "forest", "forward"),
        )
    show("Each case", table.set_index(["area", "design"]))
    for area, own in table.groupby("area"):
        show(f"{area}: means, and standard errors", own.select_dtypes("number").agg(["mean", "sem"]).T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", action="store_true", help="on the areas with the most predictors")
    parser.add_argument("--no-peer", dest="peer", action="store_false", help="without forward selection")
    parser.add_argument("--seeds", type=int, help="1, or 3 with --features")
    options = parser.parse_args()
    if not options.features:
        report_search(searches(options.seeds or 1))
        return
    # Forward selection takes minutes even on the smallest samples.
    cases = [
        replace(case, learner=DEFAULT)
        for case in wide_cases(range(options.seeds or 3), WIDE_AREAS)
        if len(case.drawn().source) <= 200
    ]
    report_selection(pd.DataFrame(each(partial(selection, peer=options.peer), cases, "Choosing predictors")))


if __name__ == "__main__":
    main()
