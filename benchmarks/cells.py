"""Each cell's interval or class set, beside MAPIE, quantile-forest and geoconformal.

python benchmarks/cells.py [--no-peers] [--seeds 6]

Install the peers with `uv sync --inexact --group peers`.
"""

from __future__ import annotations

import argparse
from functools import partial
from typing import Any

import cell_peers
import numpy as np
import pandas as pd
from cases import SEEDS, Case, held_out, truth_of, wide_cases
from cell_peers import BASELINE, LEVELS, scored_cells
from common import each, remembered, show
from measure import mean_auc

from spatialrisk.cells.class_sets import class_columns
from spatialrisk.cells.error import fit_surfaces
from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.matched.estimator import MatchedMean
from spatialrisk.tasks.classification.task import Classification
from spatialrisk.validation.heldout import HeldOut

OURS = "spatialrisk"
_LEAST_CELLS = 30  # of a class, for its coverage to count
_SHARES = {"under 5%": 0.05, "5 to 20%": 0.2, "over 20%": 1}  # of the target, that a class has
_ENOUGH_SAMPLES = 10  # of a rare class


def _our_cells(held: HeldOut) -> dict[float, pd.DataFrame]:
    metric = Metric.for_task(None, held.survey.task)
    estimate = MatchedMean(level=LEVELS[0], metric=metric).mean(held, metric.losses(held))
    fit = partial(fit_surfaces, held, estimate, metric, threshold_folds="random")
    return {level: fit(level=level).cells.iloc[scored_cells(held)] for level in LEVELS}


def _coverage(held: HeldOut, covered: np.ndarray, level: float) -> dict[str, float]:
    distance = held.pool.cells["distance"].iloc[scored_cells(held)]
    return {
        "covered": 100 * covered.mean(),
        "miss": 100 * abs(covered.mean() - level),
        "farthest fifth": 100 * covered[distance >= distance.quantile(0.8)].mean(),
    }


def score_intervals(held: HeldOut, y: np.ndarray, ends: np.ndarray, level: float) -> dict[str, Any]:
    """The interval score is the width, plus 2/(1 − level) times any miss."""
    low, high = ends.T
    covered = (low <= y) & (y <= high)
    mapped = held.at_cells.values[scored_cells(held)]
    deciles = pd.qcut(pd.Series(mapped).rank(method="first"), 10, labels=False) + 1
    return _coverage(held, covered, level) | {
        "score": np.mean(high - low + 2 / (1 - level) * np.abs(y - y.clip(low, high))),
        "width": np.mean(high - low),
        "parts": (100 * pd.Series(covered).groupby(deciles).mean()).to_dict(),
    }


def score_sets(held: HeldOut, y: np.ndarray, sets: np.ndarray, level: float) -> dict[str, Any]:
    """A class that no sample has is in no set. A case whose map alone covers `level` has no miss."""
    covered = sets[np.arange(len(y)), y] & (y >= 0)
    found = _coverage(held, covered, level)
    if np.mean(held.at_cells.values[scored_cells(held)] == y) >= level:
        found["miss"] = np.nan
    classes = pd.Series(100.0 * covered).groupby(y).agg(["mean", "size"]).query(f"size >= {_LEAST_CELLS}")
    kinds = pd.cut(classes["size"] / len(y), [0, *_SHARES.values()], labels=list(_SHARES))
    by_class = classes["mean"].groupby(kinds, observed=False).mean().to_dict()
    sampled = np.isin(classes.index, np.flatnonzero(np.bincount(held.survey.y) >= _ENOUGH_SAMPLES))
    by_class["under 5%, ten samples"] = classes["mean"][(kinds == "under 5%") & sampled].mean()
    return found | {
        "size": sets.sum(axis=1).mean(),
        "empty": 100 * np.mean(~sets.any(axis=1)),
        "parts": by_class | {"worst class": classes["mean"].min()},
    }


def brier(probabilities: np.ndarray, y: np.ndarray) -> float:
    truth = y[:, None] == np.arange(probabilities.shape[1])
    return float(np.mean(((probabilities - truth) ** 2).sum(axis=1) + (y < 0)))


def _ours(held: HeldOut) -> tuple[dict[float, np.ndarray], np.ndarray | None]:
    """The ends or the sets at each level, and any probabilities."""
    task = held.survey.task
    cells = _our_cells(held)
    if not isinstance(task, Classification):
        return {level: table[["low", "high"]].to_numpy() for level, table in cells.items()}, None
    plausible = class_columns("plausible", task.names)
    sets = {level: table[plausible].to_numpy(bool) for level, table in cells.items()}
    return sets, cells[LEVELS[0]][class_columns("probability", task.names)].to_numpy()


def _measure(case: Case, peers: bool) -> list[dict[str, Any]]:
    held = held_out(case)
    truth = truth_of(case)
    y = truth.as_seen_by(held.survey.task)[scored_cells(held)]
    ours, probabilities = _ours(held)
    answers = {OURS: ours} | (cell_peers.answers(case) if peers else {})
    facts = {"area": truth.area, "design": truth.design, "learner": case.learner}
    facts["classes"] = probabilities is not None
    if probabilities is not None and held.at_cells.probabilities is not None:
        own = held.at_cells.probabilities[scored_cells(held)]
        facts["brier"] = brier(probabilities, y) / brier(own, y)
        facts["auc gain"] = 100 * (mean_auc(probabilities, y) - mean_auc(own, y))
    score = score_sets if facts["classes"] else score_intervals
    rows = []
    for level in LEVELS:
        scored = {method: score(held, y, found[level], level) for method, found in answers.items()}
        for method, own in scored.items():
            row = facts | own | {"method": method, "level": level}
            for name in {"score", "width"} & set(own):
                row[name] = own[name] / scored.get(BASELINE, own)[name]
            if "score" in own:
                row["ours over it"] = scored[OURS]["score"] / own["score"]
            rows.append(row)
    return rows


def measure(case: Case, peers: bool) -> list[dict[str, Any]]:
    return remembered(_measure, case, peers)


def _with_error(table: pd.DataFrame, column: str, digits: int) -> str:
    """The mean, with its standard error between areas."""
    error = table.groupby("area")[column].mean().sem()
    return f"{table[column].mean():.{digits}f}" + (f" ± {error:.{digits}f}" if np.isfinite(error) else "")


def report(results: pd.DataFrame, title: str, digits: dict[str, int]) -> None:
    rows = {
        f"{level:.0%}: {method}": {name: _with_error(own, name, places) for name, places in digits.items()}
        for (level, method), own in results.groupby(["level", "method"], sort=False)
    }
    usual = results[results["level"] == LEVELS[0]]
    ours = usual[usual["method"] == OURS]
    show(f"{title}, in {len(ours)} cases", pd.DataFrame(rows).T)
    parts = pd.DataFrame(usual["parts"].tolist(), usual["method"]).groupby(level=0, sort=False).mean()
    show("Covered, by decile of the prediction or by the class's share of the target", parts, ".0f")
    for factor in ("design", "learner"):
        show(f"Ours, by {factor}", ours.groupby(factor)[list(digits)].mean().T, ".2f")


def report_all(measured: list[list[dict[str, Any]]]) -> None:
    results = pd.DataFrame([row for rows in measured for row in rows])
    coverage = {"covered": 1, "miss": 1, "farthest fifth": 1}
    report(results[~results["classes"]], "Intervals", coverage | {"width": 2, "score": 3, "ours over it": 3})
    sets = results[results["classes"]]
    report(sets, "Class sets", coverage | {"size": 2, "empty": 1})
    ours = sets[(sets["method"] == OURS) & (sets["level"] == LEVELS[0])].dropna(subset="brier")
    print(
        f"\nThe Brier score is {_with_error(ours, 'brier', 3)} of the model's own, and lower in "
        f"{(ours['brier'] < 1).sum()} of {len(ours)} cases."
    )
    gain = ours["auc gain"]
    print(f"The AUC gains {_with_error(ours, 'auc gain', 1)} points. It loses over 3 in", end=" ")
    print(f"{100 * (gain < -3).mean():.1f}% of the cases, and at most {-gain.min():.1f}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=len(SEEDS))
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()
    report_all(each(partial(measure, peers=options.peers), wide_cases(range(options.seeds)), "Measuring"))


if __name__ == "__main__":
    main()
