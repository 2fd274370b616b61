"""Every figure that `assess` reports for a case, beside its true value."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from cases import Case, held_out, truth_of
from common import remembered
from sklearn.metrics import f1_score, roc_auc_score

from spatialrisk.cells.error import Surfaces, fit_surfaces
from spatialrisk.conclusion import figures
from spatialrisk.conclusion.steps import judge
from spatialrisk.metrics.metric import Metric
from spatialrisk.risk import verdict as rules
from spatialrisk.risk.matched.estimator import MatchedEstimate, MatchedMean
from spatialrisk.totals.estimator import Whole
from spatialrisk.totals.means import Scale
from spatialrisk.totals.model_means import Cells, ModelMeans
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM

LEVEL = 0.9
_SOURCE = ("spatialrisk", "benchmarks/measure.py")


def _row(
    figure: str, value: float, ends: Any, *, truth: float, naive: float, scale: float = 1
) -> dict[str, Any]:
    numbers = {"value": value, "low": ends[0], "high": ends[1], "truth": truth, "naive": naive}
    return {"figure": figure} | {name: number / scale for name, number in numbers.items()}


def _of_amounts(held: HeldOut, found: dict[str, Any], y: np.ndarray) -> list[dict[str, Any]]:
    """The bias is in units of the true RMSE, and its naive figure is 0."""
    errors = held.at_cells.values - y
    mse = np.mean(errors**2)
    tested = (held.predicted.values - held.observed)[held.rows_of(RANDOM)]
    naive_r2 = 1 - np.mean(tested**2) / held.survey.y.var()
    return [
        _row("bias", found["bias"], found["bias_interval"], truth=errors.mean(), naive=0, scale=mse**0.5),
        _row("r2", found["r2"], found["r2_interval"], truth=1 - mse / y.var(), naive=naive_r2),
    ]


def _class_figures(y: np.ndarray, predicted: np.ndarray, label: int) -> dict[str, float]:
    right = pd.Series(y == predicted)
    return {
        "users_accuracy": right[predicted == label].mean(),
        "producers_accuracy": right[y == label].mean(),
        "area_share": np.mean(y == label),
    }


def _of_classes(held: HeldOut, found: dict[str, Any], y: np.ndarray) -> list[dict[str, Any]]:
    random = held.rows_of(RANDOM)
    rows = []
    for label, (_, own) in enumerate(found["classes"].iterrows()):
        naive = _class_figures(held.observed[random], held.predicted.values[random], label)
        for name, truth in _class_figures(y, held.at_cells.values, label).items():
            ends = own[[f"{name}_low", f"{name}_high"]].to_numpy()
            rows.append(_row(name, own[name], ends, truth=truth, naive=naive[name]))
    return rows


def _scores(
    held: HeldOut, estimate: MatchedEstimate, surfaces: Surfaces, y: np.ndarray
) -> list[dict[str, Any]]:
    labels = np.arange(held.survey.task.width)
    truths = {"f1": f1_score(y, held.at_cells.values, labels=labels, average="macro", zero_division=np.nan)}
    if (probabilities := held.at_cells.probabilities) is not None:
        present = np.intersect1d(labels, y)
        truths["auc"] = np.mean([roc_auc_score(y == label, probabilities[:, label]) for label in present])
    rows = []
    for name, truth in truths.items():
        metric = Metric.named(name)
        shown = figures.reported(held.survey, held, estimate, surfaces, metric, LEVEL)
        ends = metric.interval(shown.interval)
        rows.append(_row(name, 1 - shown.mean, ends, truth=truth, naive=figures.naive_figure(held, metric)))
    return rows


def _deciles(metric: Metric, expected: np.ndarray, losses: np.ndarray) -> pd.DataFrame:
    """The error by decile of the error map, as a multiple of the whole map's true error."""
    decile = pd.qcut(pd.Series(expected).rank(method="first"), 10, labels=False) + 1
    means = pd.DataFrame({"expected": expected, "true": losses}).groupby(decile).mean()
    return metric.figure(means) / metric.figure(losses.mean())


def _measure(case: Case, whole: bool) -> dict[str, Any]:
    held = held_out(case)
    study = held.survey
    metric = Metric.for_task(None, study.task)
    truth = truth_of(case)
    y = truth.as_seen_by(study.task)
    true_losses = metric.loss(y, held.at_cells)
    estimate = MatchedMean(level=LEVEL, metric=metric).mean(held, metric.losses(held))
    low, high = metric.interval(estimate.interval)
    found = {
        "area": truth.area,
        "design": truth.design,
        "learner": case.learner,
        "power": 1 if metric.binary else 2,  # from the figure to the mean loss
        "truth": float(metric.figure(true_losses.mean())),
        "estimate": float(metric.figure(estimate.mean)),
        "low": low,
        "high": high,
        "size": estimate.ess,
        "terms": asdict(estimate.terms),
    }
    if not whole:
        return found

    surfaces = fit_surfaces(held, estimate, metric, level=LEVEL, threshold_folds="knndm")
    scores = _scores(held, estimate, surfaces, y) if metric.binary else []

    def rows(whole: Whole | None) -> list[dict[str, Any]]:
        further = figures.further_figures(study, held, estimate, surfaces, LEVEL, whole)
        return (_of_classes if metric.binary else _of_amounts)(held, further, y) + scores

    mapped = held.survey.task.quantities(held).of_cells(held.at_cells, len(y))
    means = ModelMeans.fit(held, surfaces, scale=Scale(is_share=metric.binary), level=LEVEL)
    verdict = judge(study, held, estimate, surfaces, metric)
    of_width = [doubt.reason for doubt in rules.doubts_of_width(estimate, study.schema.plane.unit)]
    return found | {
        "verdict": verdict.word,
        "other_doubts": [doubt.verdict for doubt in verdict.doubts if doubt.reason not in of_width],
        "figures": rows(Whole(mapped, means(means.expect(Cells.of_target(held)), mapped))),
        "without totals": rows(None),  # whose intervals rest on `fitted.FIGURE_MULTIPLIERS` alone
        "deciles": _deciles(metric, surfaces.cells["expected_loss"].to_numpy(), true_losses),
    }


def measure(case: Case) -> dict[str, Any]:
    return remembered(_measure, case, True, until=_SOURCE)


def measure_estimate(case: Case) -> dict[str, Any]:
    """Only the estimate and its interval, which is several times as quick."""
    return remembered(_measure, case, False, until=_SOURCE)


def figure_table(results: pd.DataFrame, column: str = "figures") -> pd.DataFrame:
    """A row for each further figure of each case, under the case's index."""
    rows = results[column].explode()
    return pd.DataFrame(rows.tolist(), rows.index).dropna().join(results[["area", "design"]])
