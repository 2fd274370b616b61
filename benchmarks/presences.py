"""Species maps beside Maxent and a down-sampled forest, scored on independent surveys.

uv run --group peers python benchmarks/presences.py [--peers maxnet elapid forest] [--speed]

maxnet needs R with that package, whose `Rscript` is on the path or in the variable RSCRIPT.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import SHARED, each, remembered, show, timed
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import spatialrisk as sr
from spatialrisk.risk.fitted import SurveyLine
from spatialrisk.species.estimate import CHANCE, Evidence
from spatialrisk.totals.means import to_angle

sys.path.insert(0, str(SHARED / "bench"))
import species

LEVEL = 0.9
_TREES = 500
_MAXNET = """
library(maxnet)
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1])
for (name in arguments[-(1:2)]) rows[[name]] <- factor(rows[[name]])
train <- rows[!is.na(rows$present), ]
fit <- function(rows) maxnet(rows$present, rows[-1], addsamplestobackground = FALSE)
folds <- train$present * sample(rep_len(1:5, nrow(train)))  # the background is in every fit
if (arguments[2] == "time") {
  cat(system.time(for (k in 1:5) predict(fit(train[folds != k, ]), train[folds == k, -1]))[["elapsed"]])
} else {
  cat(predict(fit(train), rows[is.na(rows$present), -1], type = "cloglog"))
}
"""
Case = tuple[str, bool]  # a species, and whether it has its target group


@cache
def tasks() -> dict[str, species.Species]:
    return {task.name: task for task in species.species()}


def _map(case: Case, model: str | None = None) -> Any:
    task = tasks()[case[0]]
    group = {"target_group": task.target_group, "species": "species"} if case[1] else {}
    return sr.map_species(
        task.presences, task.landscape, categorical=task.categorical, crs=task.crs, model=model, **group
    )


def _ours(case: Case, model: str | None) -> dict[str, Any]:
    try:
        found = _map(case, model)
    except sr.InputError:
        return {"at survey": None}
    survey = tasks()[case[0]].survey.drop(columns="present")
    figures = {name: getattr(found, name) for name in ("naive", "held_out_auc", "n_presences")}
    return figures | {"at survey": found.predict(survey)["suitability"].to_numpy()}


def _training(case: Case) -> pd.DataFrame:
    """The presences, and the same background as ours with them added."""
    task = tasks()[case[0]]
    own = task.presences.drop_duplicates(["x", "y"])
    background = pd.concat([task.target_group if case[1] else task.landscape, own]).drop_duplicates(
        ["x", "y"]
    )
    return pd.concat([own.assign(present=1), background.assign(present=0)])[["present", *task.features]]


def maxnet(case: Case, job: str = "predict") -> np.ndarray:
    task = tasks()[case[0]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        pd.concat([_training(case), task.survey[list(task.features)]]).to_csv(path, index=False)
        line = [os.environ.get("RSCRIPT", "Rscript"), "-", path, job, *task.categorical]
        printed = subprocess.run(line, input=_MAXNET, capture_output=True, text=True, check=True).stdout
    return np.array(printed.split(), float)


def elapid(case: Case) -> np.ndarray:
    from elapid import MaxentModel

    task = tasks()[case[0]]
    rows = _training(case)
    survey = task.survey[list(task.features)]
    for name in task.categorical:  # elapid refuses a level that it was not trained on
        survey = survey.assign(
            **{name: survey[name].where(survey[name].isin(rows[name]), rows[name].mode()[0])}
        )
    categorical = [task.features.index(name) for name in task.categorical] or None
    model = MaxentModel(n_cpus=1)
    model.fit(
        rows.drop(columns="present").to_numpy(float), rows["present"].to_numpy(), categorical=categorical
    )
    return np.ravel(model.predict(survey.to_numpy(float)))


def forest(case: Case) -> np.ndarray:
    """Each tree gets as many background rows as presences (Valavi et al. 2021)."""
    task = tasks()[case[0]]
    rows = _training(case)
    both = pd.concat([rows.drop(columns="present"), task.survey[list(task.features)]])
    X = pd.get_dummies(both, columns=list(task.categorical)).to_numpy(np.float32)
    y = rows["present"].to_numpy()
    rng = np.random.default_rng(0)
    votes = np.zeros(len(task.survey))
    for seed in range(_TREES):
        at = np.concatenate([rng.choice(np.flatnonzero(y == label), y.sum()) for label in (0, 1)])
        votes += (
            DecisionTreeClassifier(max_features="sqrt", random_state=seed)
            .fit(X[at], y[at])
            .predict(X[len(y) :])
        )
    return votes / _TREES


_PEERS = {"maxnet": maxnet, "elapid": elapid, "forest": forest}


def _peer(case: Case, name: str) -> dict[str, Any]:
    try:
        return {"at survey": _PEERS[name](case)}
    except (subprocess.CalledProcessError, ValueError):
        return {"at survey": None}


def run(case: Case, method: str) -> dict[str, Any]:
    if method in _PEERS:
        found = remembered(_peer, case, method, until=("benchmarks/common.py",))
    else:
        found = remembered(_ours, case, method, until=("spatialrisk/species", "spatialrisk/conclusion"))
    task = tasks()[case[0]]
    scores = found["at survey"]
    truth = np.nan if scores is None else roc_auc_score(task.survey["present"], scores)
    return found | {
        "species": task.name,
        "region": task.region,
        "group": case[1],
        "method": method,
        "AUC": truth,
    }


def fit_line(rows: pd.DataFrame) -> SurveyLine:
    """The spread is that of each region about the other regions' line, since a new one will differ too."""
    gains, truths = (to_angle(rows[name]) - CHANCE for name in ("held_out_auc", "AUC"))

    def slope(at: Any) -> float:
        return float(gains[at] @ truths[at] / (gains[at] @ gains[at]))

    residuals = truths - gains * rows["region"].map(lambda region: slope(rows["region"] != region))

    def deviance(parts: np.ndarray) -> float:
        variances = parts[0] ** 2 + parts[1] ** 2 / rows["n_presences"]
        return float(np.mean(residuals**2 / variances + np.log(variances)))

    spread, of_few = np.abs(minimize(deviance, [0.1, 0.5], method="Nelder-Mead").x)
    return SurveyLine(*np.round([slope(rows.index), spread, of_few], 3).tolist())


def _by_region(values: pd.Series, regions: pd.Series) -> str:
    return f"{values.mean():.3f} ± {values.groupby(regions).mean().sem():.3f}"


def estimates(rows: pd.DataFrame, corrected: bool) -> pd.Series:
    """Each region's, with a line from the others."""
    lines = {region: fit_line(rows[rows["region"] != region]) for region in rows["region"].unique()}
    found = [
        Evidence(row.held_out_auc, row.n_presences, corrected).survey_auc(LEVEL, lines[row.region])
        for row in rows.itertuples()
    ]
    estimate, low, high = np.transpose(found)
    figures = {
        "off": (rows["AUC"] - estimate).abs(),
        "usual cross-validation off": (rows["AUC"] - rows["naive"]).abs(),
        "covered": rows["AUC"].between(low, high),
        "width": pd.Series(high - low, rows.index),
    }
    return pd.Series({name: _by_region(values, rows["region"]) for name, values in figures.items()})


def show_accuracy(results: pd.DataFrame) -> None:
    for group, rows in results.groupby("group"):
        scores = rows.pivot(index=["region", "species"], columns="method", values="AUC")
        print(f"\nWithout a map: {scores.isna().sum().to_dict()}")
        scores = scores.dropna()
        regions = scores.index.to_frame()["region"]
        behind = scores.rsub(scores["ensemble"], axis="index").apply(_by_region, regions=regions)
        table = scores.groupby("region").mean().T.assign(all=scores.mean(), behind=behind)
        show(f"AUC of {len(scores)} species, {'with' if group else 'without'} a target group", table, ".3f")
        ours = rows[rows["method"] == "ensemble"].dropna(subset="AUC")
        show("The estimated AUC", estimates(ours, group).to_frame("regions left out"))
        print(f"SURVEY_AUC: {fit_line(ours)}")


def show_agreement(cases: list[Case]) -> None:
    maps = (each(partial(run, method=name), cases, name) for name in ("maxent", "maxnet"))
    pairs = [[row["at survey"] for row in rows] for rows in zip(*maps, strict=True)]
    pairs = [pair for pair in pairs if all(values is not None for values in pair)]
    table = pd.DataFrame([(np.corrcoef(*pair)[0, 1], np.abs(np.subtract(*pair)).mean()) for pair in pairs])
    show("maxent beside maxnet", table.set_axis(["correlation", "mean difference"], axis=1).describe(), ".4f")


def show_speed() -> None:
    """On the species with the median number of records in each region."""
    counts = pd.Series({(task.region, task.name): len(task.presences) for task in tasks().values()})
    names = [own.sort_values().index[len(own) // 2][1] for _, own in counts.groupby(level=0)]
    _map((names[0], True))  # the first use compiles a few loops
    cases = [(name, group) for name in names for group in (True, False)]
    rows = {case: {"s": timed(_map, case)[1], "maxnet, s": maxnet(case, "time")[0]} for case in cases}
    table = pd.DataFrame(rows).T
    show(
        "A species with its estimate, and five folds of maxnet",
        table.assign(ratio=table.iloc[:, 0] / table.iloc[:, 1]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="*", choices=_PEERS, default=list(_PEERS))
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    if options.speed:
        show_speed()
        return
    cases = [(name, group) for group in (True, False) for name in tasks()]
    methods = ["ensemble", *options.peers]
    results = pd.DataFrame([row for name in methods for row in each(partial(run, method=name), cases, name)])
    show_accuracy(results)
    if "maxnet" in methods:
        show_agreement(cases[::5])


if __name__ == "__main__":
    import presences  # so that the workers can find the cached functions by name

    presences.main()
