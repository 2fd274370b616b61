"""Does `adapt` do harm? Its true loss over the target, against the unweighted model's.

python benchmarks/adapt.py [--development]

The constants of `weights/shrinkage.py` were chosen on the development sets. Without the flag, the others run.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

import cases
import numpy as np
import pandas as pd
from common import each, show
from sklearn.svm import SVC
from stojanov import DOMAINS, SETS, PapersRidge, Shifted, biased_draw, image_draw

import spatialrisk as sr
from spatialrisk.models.encoding import Encoder
from spatialrisk.models.fitting import named_learner
from spatialrisk.tasks.classification.task import Classification
from spatialrisk.tasks.regression.task import Regression

DEVELOPMENT = ("ailerons", "bank8fm", "abalone", "california", "A", "D")  # and the areas not named below
TEST_AREAS = (
    "africa_vegetation",
    "plum_island_landuse",
    "scotland_magnetic",
    "slovenia_landcover",
    "us_county_homicide",
)
AREA_LEARNERS = ("forest", "boosting", "forest", "linear", "forest")
PAPERS_LEARNERS = {"kernel ridge": PapersRidge(), "SVM": SVC(C=10)}
IN_FULL = {"kmm": sr.KMM(), "kmm-w": sr.KMMW(shrink=False)}


class Problem(NamedTuple):
    group: str
    name: str  # of the data set; standard errors are between these
    learner: str
    draw: Callable[[], Any]


def problems(development: bool) -> Iterator[Problem]:
    seeds = range(100, 110) if development else range(10)
    names = [name for name in cases.areas() if (name in TEST_AREAS) != development]
    for number, case in enumerate(cases.wide_cases(range(3), names)):
        learner = AREA_LEARNERS[number % len(AREA_LEARNERS)]
        yield Problem("areas", str(case.area), learner, replace(case, learner="forest").task)
    for name in SETS:
        if (name in DEVELOPMENT) == development:
            for seed in seeds:
                yield Problem("regression sets", name, "kernel ridge", partial(biased_draw, name, seed))
            for seed in seeds[:3]:
                yield Problem("regression sets", name, "forest", partial(biased_draw, name, seed))
    for source, target in permutations(DOMAINS, 2):
        if (source in DEVELOPMENT) == development:
            for seed in seeds:
                learner = "SVM" if seed % 2 else "forest"
                yield Problem("images", source + target, learner, partial(image_draw, source, target, seed))


def _tables(drawn: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    if isinstance(drawn, Shifted):
        source, target = (pd.DataFrame(X).add_prefix("f") for X in (drawn.X, drawn.X_target))
        return source.assign(label=drawn.y), target.assign(label=drawn.y_target)
    columns = [*drawn.features, "label"]
    return drawn.source[columns], drawn.target[columns]


def losses(problem: Problem) -> dict[str, float]:
    """The mean squared error or the error rate, of each method."""
    drawn = problem.draw()
    source, target = _tables(drawn)
    truth = target.pop("label").to_numpy()
    classes = getattr(drawn, "classification", problem.group == "images")
    categorical = getattr(drawn, "categorical", ())
    task = Classification(np.unique(source["label"])) if classes else Regression()
    model = PAPERS_LEARNERS.get(problem.learner) or named_learner(problem.learner, task, len(source), seed=0)

    def loss(predicted: Any) -> float:
        predicted = np.asarray(predicted)
        return float(np.mean(predicted != truth if classes else (predicted - truth) ** 2))

    options = {"label": "label", "task": task.name, "features": list(target), "categorical": categorical}
    found = {
        method: loss(sr.adapt(source, target, model=model, method=method, **options).layer["prediction"])
        for method in ("nw", *IN_FULL)
    }
    encoder = Encoder(categorical).fit(source[list(target)])
    X, X_target = (encoder.transform(side[list(target)]) for side in (source, target))
    for method, weighter in IN_FULL.items():
        fit = sr.ShiftAdapted(model, weighter).fit(X, source["label"].to_numpy(), X_target=X_target)
        found[f"{method} in full"] = loss(fit.predict(X_target))
    return found


def _changes(problem: Problem) -> dict[str, Any]:
    found = losses(problem)
    unweighted = found.pop("nw")
    changes = {method: 100 * np.log(value / unweighted) for method, value in found.items()}
    return {"group": problem.group, "name": problem.name, "learner": problem.learner} | changes


def _summary(rows: pd.DataFrame) -> pd.Series:
    by_set = rows.groupby("name").mean(numeric_only=True)
    text = by_set.mean().map("{:+.1f}".format) + by_set.sem().map(" ± {:.1f}".format)
    return pd.Series({"tasks": len(rows), **text})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true")
    table = pd.DataFrame(each(_changes, problems(parser.parse_args().development), "adapt"))
    show("100·ln(loss / unweighted loss)", table.groupby("group").apply(_summary))
    show("By learner", table.groupby(["group", "learner"]).apply(_summary))
    show("The worst task", table.groupby("group").max(numeric_only=True))


if __name__ == "__main__":
    main()
