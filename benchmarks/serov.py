"""The experiments of Serov, Koldasbayeva and Zaytsev (2026). They write serov.csv and docs/serov.png.

python benchmarks/serov.py [--rounds N] [--parts table1 probes solvers sweep species cells selection]

A model is trained on 70% of the source. Every estimator, `auto` too, sees only its losses on the other 30%.
Rounds are kept on disk, so a run that was stopped goes on from there.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from common import SHARED
from kmm import dense_cvxopt
from matplotlib.figure import Figure
from papers import DOCS, Part, Rows, against_paper, means, reproduce
from serov_scenarios import PROBES, SWEEP, TABLE_1, Scenario
from sklearn import ensemble, linear_model, neural_network
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import spatialrisk as sr
from spatialrisk.numerics.kernels.gaussian import median_distance

TRAINING_SHARE = 0.7
CAP = 200  # on a round's percentage error
DIMENSIONS = (2, 3, 4)
FAMILIES = {
    "boosting": ensemble.GradientBoostingClassifier(random_state=0),
    "logistic": linear_model.LogisticRegression(),
    "forest": ensemble.RandomForestClassifier(random_state=0),
    "network": neural_network.MLPClassifier(max_iter=60, learning_rate_init=0.01, random_state=0),
}
REAL_ROWS = 2000


def coded_kmm(X: pd.DataFrame) -> sr.KMM:
    """As their code has it: σ is half the median distance, and a slack of B/√n leaves the sum free."""
    bandwidth = median_distance(X.to_numpy(), np.random.default_rng(0)) / 2
    return sr.KMM(bandwidth=bandwidth, slack=1000 / np.sqrt(len(X)), normalize=False)


class Experiment:
    """A shuffled source and a target, both with features and a `label`."""

    def __init__(self, source: pd.DataFrame, target: pd.DataFrame, classes: bool) -> None:
        self.features = [name for name in source if name != "label"]
        self.classes = classes
        cut = int(TRAINING_SHARE * len(source))
        self.source, self.train, self.test = source, source[:cut], source[cut:]
        self.whole_target = target
        # Drawn targets are split as the source is. Real ones are small, and are scored whole.
        self.target = target if classes else target[cut:]

    @cached_property
    def weights(self) -> dict[str, Any]:
        """Of the test rows. Density ratios learn from all the rows, and KMM matches the test rows alone."""
        found: dict[str, Any] = {"NW": 1}
        for name, ratio in (("IW", sr.KDERatio), ("Classifier", sr.ClassifierRatio)):
            fit = ratio(normalize=False).fit(self.source[self.features], X_target=self.whole_target)
            found[name] = fit.weights_[len(self.train) :]
        X = self.test[self.features]
        for name, matcher in (("KMM", coded_kmm(X)), ("KMM as written", sr.KMM(normalize=False))):
            found[name] = matcher.fit(X, X_target=self.target).weights_
        return found

    def predicted(self, model: Any) -> list[pd.DataFrame]:
        fitted = clone(model).fit(self.train[self.features], self.train["label"])
        ask = (
            (lambda X: fitted.predict_proba(X)[:, 1].clip(1e-6, 1 - 1e-6)) if self.classes else fitted.predict
        )
        return [side.assign(guess=ask(side[self.features])) for side in (self.test, self.target)]

    def losses(self, side: pd.DataFrame) -> pd.Series:
        if self.classes:
            return -np.log((1 - side["label"] - side["guess"]).abs())
        return (side["guess"] - side["label"]).abs()

    def risks(self, test: pd.DataFrame, target: pd.DataFrame, power: int = 1) -> dict[str, float]:
        """Each weighting's estimate of the mean loss, raised to `power`, and the truth."""
        losses = self.losses(test) ** power
        found = {name: np.mean(weights * losses) for name, weights in self.weights.items()}
        return found | {"truth": np.mean(self.losses(target) ** power)}

    def auto(self, test: pd.DataFrame, target: pd.DataFrame) -> dict[str, float]:
        found = sr.assess(
            test,
            target.drop(columns="label"),
            label="label",
            predicted="guess",
            metric="log_loss" if self.classes else "mae",
            max_refits=6,
            compare=False,
            threshold_folds="random",
        )
        return {"auto": found.estimate}


def drawn(scenarios: Mapping[str, Scenario], seed: int) -> Iterator[tuple[str, Experiment, list[Any]]]:
    """Each case's name, its experiment, and the test rows and target with the model's predictions."""
    for name, scenario in scenarios.items():
        for dimensions in DIMENSIONS:
            sides = [
                pd.DataFrame(X).add_prefix("f").assign(label=y) for X, y in scenario.draw(dimensions, seed)
            ]
            experiment = Experiment(*sides, classes=False)
            model = ensemble.GradientBoostingRegressor(random_state=0)
            yield f"{name}, {dimensions}-d", experiment, experiment.predicted(model)


def table_1(seed: int) -> Rows:
    for case, experiment, sides in drawn(TABLE_1, seed):
        yield {"case": case} | experiment.risks(*sides) | experiment.auto(*sides)
        yield {"case": f"{case}, squared error"} | experiment.risks(*sides, power=2)


def weighted(scenarios: Mapping[str, Scenario], seed: int) -> Rows:
    for case, experiment, sides in drawn(scenarios, seed):
        yield {"case": case} | experiment.risks(*sides)


def solvers(seed: int) -> Rows:
    """The same KMM problem, solved by the package and by cvxopt, which their code calls."""
    for case, experiment, (test, target) in drawn(TABLE_1, seed):
        X, cells = (side[experiment.features].to_numpy() for side in (test, target))
        ours = coded_kmm(test[experiment.features]).fit(X, X_target=cells)
        theirs = dense_cvxopt(X, cells, ours.bandwidth_, ridge=0, fixed_sum=False)
        losses = experiment.losses(test)
        yield {
            "case": case,
            "KMM": np.mean(ours.weights_ * losses),
            "cvxopt": np.mean(theirs * losses),
            "truth": experiment.losses(target).mean(),
        }


def real(source: pd.DataFrame, target: pd.DataFrame, columns: list[str], seed: int) -> Experiment:
    source, target = (
        pd.DataFrame(side[[*columns, "label"]]).sample(min(REAL_ROWS, len(side)), random_state=seed)
        for side in (source, target)
    )
    return Experiment(source, target, classes=True)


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
            sides = experiment.predicted(model)
            yield {"case": f"{name}, {family}"} | experiment.risks(*sides) | experiment.auto(*sides)


def selection(seed: int) -> Rows:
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
            rows.append(experiment.risks(test, target))
            usable.append(roc_auc_score(target["label"], target["guess"]) > 0.7)
        table = pd.DataFrame(rows)[usable] if sum(usable) >= 20 else pd.DataFrame(rows)
        picks = {method: table.nsmallest(5, method)["truth"].mean() for method in table}
        picks["best five"] = picks.pop("truth")
        yield {"case": name, "all candidates": table["truth"].mean()} | picks


def _root(squares: pd.DataFrame) -> pd.DataFrame:
    """The roots of mean squares, with standard errors by the delta method."""
    roots = np.sqrt(squares["ours"])
    return squares.assign(ours=roots, standard_error=squares["standard_error"] / (2 * roots))


def errors(rounds: pd.DataFrame) -> pd.DataFrame:
    """The paper's three measures."""
    estimates = rounds.set_index("case")
    truth = estimates.pop("truth")
    missed = estimates.sub(truth, axis=0)
    percent = (100 * missed.div(truth, axis=0)).abs().clip(upper=CAP)
    mape = means(percent.reset_index(), "MAPE")
    rmse = _root(means((missed**2).reset_index(), "RMSE"))
    rmspe = _root(means((percent**2).reset_index(), "RMSPE"))
    return pd.concat([mape, rmse, rmspe])


def mape_alone(rounds: pd.DataFrame) -> pd.DataFrame:
    return errors(rounds).query("measure == 'MAPE'")


def species(seed: int) -> Rows:
    return families(plants(seed))


def cells(seed: int) -> Rows:
    return families(image_pairs(seed))


PARTS = {
    "table1": Part(table_1, rounds=20, summarise=errors),
    "probes": Part(partial(weighted, PROBES), rounds=10, summarise=errors),
    "solvers": Part(solvers, rounds=2, summarise=mape_alone),
    "sweep": Part(partial(weighted, SWEEP), rounds=4, summarise=mape_alone),
    "species": Part(species, rounds=4, summarise=mape_alone),
    "cells": Part(cells, rounds=4, summarise=mape_alone),
    "selection": Part(selection, rounds=4, summarise=partial(means, measure="true log loss")),
}


def draw(results: pd.DataFrame) -> None:
    table = results.query("part == 'table1' and measure == 'MAPE'").dropna(subset="paper")
    table = table.assign(scenario=table["case"].str.split(",").str[0])
    figure = Figure((11, 3.7), layout="constrained")
    panels = figure.subplots(1, 4, sharex=True, sharey=True)
    for ax, method in zip(panels, ("NW", "IW", "Classifier", "KMM"), strict=True):
        against_paper(ax, table[table["method"] == method], by="scenario")
        ax.set_title(method)
    panels[0].set_ylabel("ours")
    figure.suptitle("MAPE of the estimated risk, in percent: Table 1 in 2, 3 and 4 dimensions")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(DOCS / "serov.png", dpi=90)


if __name__ == "__main__":
    draw(reproduce("serov", PARTS, __doc__))
