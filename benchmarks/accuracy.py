"""How near each estimate is to the true error, on the accuracy suite, through `assess`.

python benchmarks/accuracy.py [--seed 3] [--repeats 3] [--cases forest knn linear no-refit surveys suggest]

Predictions are cached, so a second run refits nothing. Each task's scores are kept until the source changes.
"""

from __future__ import annotations

import argparse
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import rivals
from cached import CachedClassifier, CachedRegressor
from common import SHARED, remembered, show
from rich.console import Console
from rich.progress import track
from sklearn import linear_model, neighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import spatialrisk as sr

sys.path.insert(0, str(SHARED / "bench"))
import tasks

CASES = ("forest", "knn", "linear", "no-refit", "surveys", "suggest")
NEW_LABELS = 50


def learner(task: tasks.Task, kind: str) -> Any:
    classes = task.classification
    others = {
        "knn": (neighbors.KNeighborsClassifier if classes else neighbors.KNeighborsRegressor)(7),
        "linear": linear_model.LogisticRegression(max_iter=300) if classes else linear_model.Ridge(),
    }
    model = make_pipeline(StandardScaler(), others[kind]) if kind in others else task.learner()
    return (CachedClassifier if classes else CachedRegressor)(model)


def predictions(task: tasks.Task, kind: str, train: pd.DataFrame, rows: pd.DataFrame) -> np.ndarray:
    columns = list(task.features)
    return learner(task, kind).fit(train[columns], train["label"].to_numpy()).predict(rows[columns])


def losses(task: tasks.Task, predicted: np.ndarray) -> np.ndarray:
    labels = task.target["label"].to_numpy()
    return (predicted != labels) * 1.0 if task.classification else (predicted - labels) ** 2


def finish(task: tasks.Task, mean_loss: Any) -> Any:
    return mean_loss if task.classification else np.sqrt(mean_loss)


def assess(task: tasks.Task, **options: Any) -> sr.Assessment:
    kind = "classification" if task.classification else "regression"
    columns = {"features": task.features, "categorical": task.categorical, "coords": ("x", "y")}
    return sr.assess(
        task.source, task.target.drop(columns="label"), label="label", task=kind, **columns, **options
    )


def scores(task: tasks.Task, found: sr.Assessment, true_losses: np.ndarray) -> dict[str, Any]:
    estimates = {name: tuple(row[["estimate", "low", "high"]]) for name, row in found.table.iterrows()}
    estimates.setdefault("nw", (found.naive, np.nan, np.nan))
    deciles = None
    if len(found.cells) == len(true_losses):
        expected = found.cells["expected_loss"]
        deciles = (
            pd.DataFrame({"expected": expected, "true": true_losses})
            .groupby(pd.qcut(expected.rank(method="first"), 10, labels=False))
            .mean()
        )
        deciles = finish(task, deciles) / finish(task, true_losses.mean())
    design = (
        task.design
        if task.design in (*tasks.DESIGNS, "next year", "unseen loggers", "small part")
        else "survey"
    )
    facts = {
        "area": task.name,
        "design": design,
        "name": task.design,
        "verdict": found.verdict,
        "reasons": found.reasons,
    }
    return facts | {"truth": finish(task, true_losses.mean()), "estimates": estimates, "deciles": deciles}


def refitted(kind: str, task: tasks.Task) -> dict[str, Any]:
    """The forest is set beside every rival; the other learners beside those that cost no more work."""
    found = assess(task, model=learner(task, kind), compare=kind == "forest")
    result = scores(task, found, losses(task, predictions(task, kind, task.source, task.target)))
    X, cells, pooled = task.source[list(task.features)], found.cells[list(task.features)], found.pooled
    more = {"nearest scale": rivals.nearest_scale(found), "raking": rivals.raking(found, X, cells)}
    more["loss regression"] = rivals.loss_regression(found, X, cells)
    if kind == "forest":
        more["prototype"], more["prototype, no spread"] = rivals.prototypes(
            found, X, task.source["label"], cells
        )
    else:
        more["spatial_cv"] = pooled["loss"][pooled["scale"] == "spatial 10"].mean()
    result["estimates"] |= {name: (finish(task, loss), np.nan, np.nan) for name, loss in more.items()}
    return result


def not_refitted(task: tasks.Task) -> dict[str, Any]:
    """A forest made elsewhere from half of the samples, and assessed on the other half."""
    shuffled = task.source.sample(frac=1, random_state=0)
    train, test = shuffled.iloc[::2], shuffled.iloc[1::2]
    test, target = (
        side.assign(mapped=predictions(task, "forest", train, side)) for side in (test, task.target)
    )
    given = replace(task, source=test, target=target)
    return scores(
        task,
        assess(given, predicted="mapped", training=train, compare=False),
        losses(task, target["mapped"].to_numpy()),
    )


def survey_tasks(seed: int, repeats: int) -> Iterator[tasks.Task]:
    """Cookfarm's next year and unseen loggers, and targets that are a small part of the sampled region."""
    farm = pd.read_parquet(SHARED / "data/cookfarm/cookfarm.parquet").rename(
        columns={"VW": "label", "Easting": "x", "Northing": "y"}
    )
    features = tuple(name for name in farm if name not in ("SOURCEID", "label", "x", "y", "Date"))
    for repeat in range(repeats):
        rng = np.random.default_rng([seed, repeat])
        rows = farm.dropna().sample(12_000, random_state=rng)
        early, seen = (
            rows["Date"] < "2012",
            rows["SOURCEID"].isin(rng.choice(rows["SOURCEID"].unique(), 28, replace=False)),
        )
        for design, source in (("next year", early), ("unseen loggers", seen)):
            yield tasks.Task("cookfarm", design, rows[source][:4000], rows[~source], features, (), False)
        for area in (tasks.biomass(), tasks.walker(), tasks.housing()):
            drawn = tasks.draw(area, "random", rng)
            apart = np.hypot(*(drawn.target[["x", "y"]] - drawn.target[["x", "y"]].iloc[0]).to_numpy().T)
            yield replace(drawn, design="small part", target=drawn.target[apart < np.quantile(apart, 0.08)])


def surveyed(task: tasks.Task) -> dict[str, Any]:
    structure = {"group": "SOURCEID", "time": "Date"} if task.name == "cookfarm" else {}
    found = assess(task, model=learner(task, "forest"), compare=False, **structure)
    result = scores(task, found, losses(task, predictions(task, "forest", task.source, task.target)))
    source, folds = task.source, np.random.default_rng(0).permutation(len(task.source)) % 10
    by_row = np.concatenate(
        [
            losses(
                replace(task, target=source[folds == k]),
                predictions(task, "forest", source[folds != k], source[folds == k]),
            )
            for k in range(10)
        ]
    )
    result["estimates"]["leave location out"] = result["estimates"].pop("nw")
    result["estimates"]["random rows"] = (finish(task, by_row.mean()), np.nan, np.nan)
    return result


def with_more_labels(task: tasks.Task) -> dict[str, Any]:
    """The estimate's error and the map's, before and after labelling suggested or random cells."""

    def outcome(added: np.ndarray) -> tuple[sr.Assessment, dict[str, float]]:
        grown = replace(task, source=pd.concat([task.source, task.target[added]]), target=task.target[~added])
        found = assess(grown, model=learner(task, "forest"), compare=False)
        truth = finish(task, losses(grown, predictions(task, "forest", grown.source, grown.target)).mean())
        return found, {
            "estimate off, %": 100 * abs(found.estimate / truth - 1),
            "half-width, %": 50 * np.ptp(found.interval) / found.estimate,
            "covered, %": 100.0 * (found.interval[0] <= truth <= found.interval[1]),
            "map error": truth,
        }

    found, before = outcome(np.zeros(len(task.target), bool))
    places = pd.MultiIndex.from_frame(task.target[["x", "y"]].astype(float))
    suggested = (
        places.isin(pd.MultiIndex.from_frame(sr.suggest_samples(found, n=NEW_LABELS).get_coordinates()))
        & ~places.duplicated()
    )
    rows = {
        "before": before,
        "suggested": outcome(suggested)[1],
        "random": outcome(np.arange(len(places)) < NEW_LABELS)[1],
    }
    rows = {
        name: row | {"map error": 100 * row["map error"] / before["map error"]} for name, row in rows.items()
    }
    return rows | {
        "suggested − random": {key: rows["suggested"][key] - rows["random"][key] for key in before}
    }


def report_labels(results: list[dict[str, Any]]) -> None:
    """Means with their standard errors. The map's error is in percent of what it was before."""
    changes = pd.concat([pd.DataFrame(result).T for result in results]).groupby(level=0, sort=False)
    table = changes.mean().map("{:.1f}".format) + changes.sem().map(" ± {:.1f}".format)
    show(f"{NEW_LABELS} more labels: {len(results)} tasks", table)


def report(case: str, results: list[dict[str, Any]]) -> None:
    rows = [
        r | dict(zip(("method", "estimate", "low", "high"), (name, *ends), strict=True))
        for r in results
        for name, ends in r["estimates"].items()
    ]
    table = pd.DataFrame(rows).assign(off=lambda t: 100 * (t["estimate"] / t["truth"] - 1).abs())
    ranged = table.dropna(subset="low")
    summary = {
        "off, %": table.groupby("method")["off"].mean(),
        "log ratio": 100
        * np.log(table["estimate"].clip(1e-9) / table["truth"]).groupby(table["method"]).mean(),
        "covered, %": 100
        * ranged["truth"].between(ranged["low"], ranged["high"]).groupby(ranged["method"]).mean(),
        "half-width, %": (50 * (ranged["high"] - ranged["low"]) / ranged["estimate"])
        .groupby(ranged["method"])
        .median(),
    }
    splits = [table.pivot_table("off", "method", by) for by in ("design", "area")]
    show(
        f"{case}: {len(results)} tasks",
        pd.concat([pd.DataFrame(summary), *splits], axis=1).sort_values("off, %"),
        ".1f",
    )
    auto = table[table["method"] == "auto"].assign(reliable=lambda t: t["verdict"] == "reliable")
    random, wrong = auto[auto["design"] == "random"], auto[auto["off"] > 25]
    print(
        f"\nreliable: {random['reliable'].sum()} of {len(random)} random samples, "
        f"{wrong['reliable'].sum()} of {len(wrong)} tasks over 25% off"
    )
    print(
        "Washington to Georgia:",
        *auto.loc[auto["name"] == "other state", ["verdict", "truth", "estimate", "low", "high"]].to_numpy(),
    )
    maps = [result["deciles"] for result in results if result["deciles"] is not None]
    show(
        f"{case}: error by decile of expected error, over the map's true error",
        pd.concat(maps).groupby(level=0).mean().T,
        ".2f",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for case in options.cases:
        suite = (
            survey_tasks(options.seed, options.repeats)
            if case == "surveys"
            else tasks.suite(options.repeats, options.seed)
        )
        if case == "suggest":  # the real surveys have up to thousands of samples, beside which 50 are few
            suite = (task for task in suite if task.design in tasks.DESIGNS)
        work = {"no-refit": not_refitted, "surveys": surveyed, "suggest": with_more_labels}.get(
            case, partial(refitted, case)
        )
        results = [remembered(case, work, task) for task in track(suite, case, console=Console(stderr=True))]
        (report_labels if case == "suggest" else partial(report, case))(results)


if __name__ == "__main__":
    main()
