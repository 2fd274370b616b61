"""The experiments of Serov, Koldasbayeva and Zaytsev (2026), each repeated with several seeds.

python benchmarks/serov.py [--rounds 4] [--n 5000] [--parts synthetic sweep species cells selection]

A model is trained on 70% of the source. Every estimator, `auto` too, sees only its losses on the other 30%.
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from common import SHARED, show
from sklearn import ensemble, linear_model, neural_network
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import spatialrisk as sr

WEIGHTERS = {
    "IW": sr.KDERatio(normalize=False),
    "Classifier": sr.ClassifierRatio(normalize=False),
    "KMM": sr.KMM(normalize=False),
}
METHODS = ["NW", *WEIGHTERS, "auto"]
FAMILIES = {
    "boosting": ensemble.GradientBoostingClassifier(random_state=0),
    "logistic": linear_model.LogisticRegression(),
    "forest": ensemble.RandomForestClassifier(random_state=0),
    "network": neural_network.MLPClassifier(max_iter=60, learning_rate_init=0.01, random_state=0),
}
REAL_ROWS = 2000
Rows = Iterator[dict[str, Any]]


class Experiment:
    """A shuffled source and a target, both with features and a `label`."""

    def __init__(self, source: pd.DataFrame, target: pd.DataFrame, classes: bool) -> None:
        self.features, cut = [name for name in source if name != "label"], int(0.7 * len(source))
        self.train, self.test, self.target, self.classes = source[:cut], source[cut:], target, classes
        X, cells = self.test[self.features], target[self.features]
        self.weights = {"NW": 1} | {
            name: clone(weighter).fit(X, X_target=cells).weights_ for name, weighter in WEIGHTERS.items()
        }

    def predicted(self, model: Any) -> list[pd.DataFrame]:
        fitted = clone(model).fit(self.train[self.features], self.train["label"])
        ask = (
            (lambda X: fitted.predict_proba(X)[:, 1].clip(1e-6, 1 - 1e-6)) if self.classes else fitted.predict
        )
        return [side.assign(guess=ask(side[self.features])) for side in (self.test, self.target)]

    def losses(self, side: pd.DataFrame) -> pd.Series:
        return (
            -np.log((1 - side["label"] - side["guess"]).abs())
            if self.classes
            else (side["guess"] - side["label"]) ** 2
        )

    def risks(self, test: pd.DataFrame, target: pd.DataFrame, auto: bool = True) -> dict[str, float]:
        found = {name: np.mean(weights * self.losses(test)) for name, weights in self.weights.items()}
        if auto:
            options = {
                "label": "label",
                "predicted": "guess",
                "metric": "log_loss" if self.classes else "mse",
                "max_refits": 6,
            }
            found["auto"] = sr.assess(
                test, target.drop(columns="label"), compare=False, threshold_folds="random", **options
            ).estimate
        return found | {"truth": self.losses(target).mean()}


def drawn_risks(
    name: str, dimensions: int, n: int, seed: int, largest: float | None = None
) -> dict[str, float]:
    drawn = sr.synthetic.scenario(name, dimensions=dimensions, n=n, max_covariance=largest, random_state=seed)
    source, target = (
        pd.DataFrame(X).add_prefix("f").assign(label=y)
        for X, y in ((drawn.X, drawn.y), (drawn.X_target, drawn.y_target))
    )
    experiment = Experiment(source, target, False)
    return experiment.risks(*experiment.predicted(ensemble.GradientBoostingRegressor(random_state=0)))


def synthetic(n: int, seed: int) -> Rows:
    for name in sr.synthetic.SCENARIOS:
        for dimensions in (2, 3, 4):
            yield {"case": f"{name}, {dimensions}-d"} | drawn_risks(name, dimensions, n, seed)


def sweep(n: int, seed: int) -> Rows:
    for target, name in (("uniform", "mixture_to_uniform"), ("mixture", "extrapolation")):
        for dimensions in (2, 3, 4):
            for largest in (10, 150, 400):  # 50 is in the synthetic table
                yield {"case": f"to {target}, {dimensions}-d, Σmax {largest}"} | drawn_risks(
                    name, dimensions, n, seed, largest
                )


def real(source: pd.DataFrame, target: pd.DataFrame, columns: list[str], seed: int) -> Experiment:
    source, target = (
        pd.DataFrame(side[[*columns, "label"]]).sample(min(REAL_ROWS, len(side)), random_state=seed)
        for side in (source, target)
    )
    return Experiment(source, target, True)


@cache
def plant_split(name: str) -> Any:
    """Early years against late ones, cut at the median year."""
    records = pd.read_parquet(SHARED / "data/serov_species/occurrences.parquet").dropna()
    records = records[records["species"] == name].assign(
        label=lambda t: t["presence"], east=lambda t: t["long"], north=lambda t: t["lat"]
    )
    split = sr.split_by_time(
        records, time="year", at=records["year"].median(), features=["east", "north"], crs=4326
    )
    print(f"{name}: {split}".replace("\n", " "))
    return split


def plants(seed: int) -> Iterator[tuple[str, Experiment]]:
    for name in ("anemone", "caltha", "tussilago"):
        yield "plants", real(plant_split(name).source, plant_split(name).target, ["east", "north"], seed)


@cache
def cell_split(dimensions: int) -> Any:
    cells = pd.read_parquet(SHARED / "data/serov_cells/cells.parquet")
    cells = cells[cells["cell_type"].isin(["B cell", "Myeloid cell"])].assign(
        label=lambda t: (t["cell_type"] == "B cell") * 1, east=lambda t: t["x"], north=lambda t: t["y"]
    )
    features = ["east", "north", *(f"feature{number}" for number in range(1, 6))]
    split = sr.split_by_clustering(cells, by="image_id", rule="paper", features=features, pca=dimensions)
    print(f"cells: {split}".replace("\n", " "))
    return split


def image_pairs(seed: int) -> Iterator[tuple[str, Experiment]]:
    """A clustered image against a dispersed one, both with at least 50 cells of each type."""
    for dimensions in (2, 3, 4):
        rng, sides = np.random.default_rng(seed), []
        for side in (cell_split(dimensions).source, cell_split(dimensions).target):
            counts = pd.crosstab(side["image_id"], side["label"])
            sides.append(side[side["image_id"] == rng.choice(counts.index[counts.min(axis=1) >= 50])])
        yield (
            f"cells, {dimensions}-d",
            real(*sides, [f"pc{number + 1}" for number in range(dimensions)], seed),
        )


def families(experiments: Iterator[tuple[str, Experiment]]) -> Rows:
    for name, experiment in experiments:
        for family, model in FAMILIES.items():
            yield {"case": f"{name}, {family}"} | experiment.risks(*experiment.predicted(model))


def selection(n: int, seed: int) -> Rows:
    """The mean true risk of the five of 200 candidates that each method ranks best."""
    rng = np.random.default_rng(seed)
    for name, experiment in (list(plants(seed))[seed % 3], next(image_pairs(seed))):
        rows, usable = [], []
        for number in range(200):
            size = {
                "n_estimators": int(rng.integers(5, 21)),
                "max_depth": int(rng.integers(1, 5)),
                "random_state": number,
            }
            boosted = ensemble.GradientBoostingClassifier(learning_rate=rng.uniform(0.01, 0.3), **size)
            test, target = experiment.predicted(
                boosted if number % 2 else ensemble.RandomForestClassifier(**size)
            )
            rows.append(experiment.risks(test, target, auto=False))
            usable.append(roc_auc_score(target["label"], target["guess"]) > 0.7)
        table = pd.DataFrame(rows)[usable] if sum(usable) >= 20 else pd.DataFrame(rows)
        picks = {method: table.nsmallest(5, method)["truth"].mean() for method in table}
        yield {"case": name, "AUC over 0.7": sum(usable), "all candidates": table["truth"].mean()} | picks


PARTS = {
    "synthetic": synthetic,
    "sweep": sweep,
    "species": lambda n, seed: families(plants(seed)),
    "cells": lambda n, seed: families(image_pairs(seed)),
    "selection": selection,
}


def with_error(values: pd.Series, root: bool = False) -> str:
    mean, error = values.mean(), values.sem()
    return f"{mean**0.5:.3g} ± {error / (2 * mean**0.5):.2g}" if root else f"{mean:.3g} ± {error:.2g}"


def report(part: str, table: pd.DataFrame, rounds: int) -> None:
    table = table.set_index("case")
    if part == "selection":
        return show(
            f"selection, {rounds} rounds",
            table.rename(columns={"truth": "best five"}).groupby("case").agg(with_error),
        )
    errors = table[METHODS].sub(table["truth"], axis=0)
    percent = 100 * errors.div(table["truth"], axis=0)
    for title, values, root in (
        ("MAPE", percent.abs(), False),
        ("RMSE", errors**2, True),
        ("RMSPE", percent**2, True),
    ):
        show(f"{part}: {title}, {rounds} rounds", values.groupby("case", sort=False).agg(with_error, root))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--n", type=int, default=5000)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.parts:
        rows = [row for seed in range(options.rounds) for row in PARTS[part](options.n, seed)]
        report(part, pd.DataFrame(rows), options.rounds)


if __name__ == "__main__":
    main()
