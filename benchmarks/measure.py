"""Every figure that `assess` reports for a case, beside its true value."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from cases import Case, fold_of, held_out, truth_of
from common import remembered
from fit_totals import covers_high_share, zone_scores
from sklearn.metrics import f1_score, roc_auc_score

from spatialrisk.cells.error import Surfaces, fit_surfaces
from spatialrisk.conclusion import figures
from spatialrisk.conclusion.steps import judge
from spatialrisk.metrics.metric import Metric
from spatialrisk.risk import verdict as rules
from spatialrisk.risk.fitted import FIGURE_MULTIPLIERS, SETTINGS, Settings
from spatialrisk.risk.matched.estimator import MatchedEstimate, MatchedMean
from spatialrisk.totals.estimator import Whole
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


def mean_auc(probabilities: np.ndarray, y: np.ndarray) -> float:
    """Over the classes that both the samples and the target have."""
    present = np.unique(y[y >= 0])
    return float(np.mean([roc_auc_score(y == label, probabilities[:, label]) for label in present]))


def _scores(
    held: HeldOut, estimate: MatchedEstimate, surfaces: Surfaces, y: np.ndarray
) -> list[dict[str, Any]]:
    labels = np.arange(held.survey.task.width)
    truths = {"f1": f1_score(y, held.at_cells.values, labels=labels, average="macro", zero_division=np.nan)}
    if (probabilities := held.at_cells.probabilities) is not None:
        truths["auc"] = mean_auc(probabilities, y)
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


def _estimated(case: Case, held: HeldOut, estimate: MatchedEstimate, metric: Metric) -> dict[str, Any]:
    truth = truth_of(case)
    true_losses = metric.loss(truth.as_seen_by(held.survey.task), held.at_cells)
    low, high = metric.interval(estimate.interval)
    return {
        "area": truth.area,
        "fold": fold_of(case.area) if case.area else None,
        "design": truth.design,
        "learner": case.learner,
        "power": 1 if metric.binary else 2,  # from the figure to the mean loss
        "truth": float(metric.figure(true_losses.mean())),
        "estimate": float(metric.figure(estimate.mean)),
        "low": low,
        "high": high,
        "terms": asdict(estimate.terms),
    }


def _measure_estimates(case: Case, settings: tuple[Settings, ...]) -> list[dict[str, Any]]:
    held = held_out(case)
    metric = Metric.for_task(None, held.survey.task)
    estimators = (MatchedMean(level=LEVEL, metric=metric, settings=each) for each in settings)
    return [_estimated(case, held, each.mean(held, metric.losses(held)), metric) for each in estimators]


def _measure(case: Case) -> dict[str, Any]:
    held = held_out(case)
    study = held.survey
    metric = Metric.for_task(None, study.task)
    y = truth_of(case).as_seen_by(study.task)
    estimate = MatchedMean(level=LEVEL, metric=metric).mean(held, metric.losses(held))
    surfaces = fit_surfaces(held, estimate, metric, level=LEVEL, threshold_folds="knndm")

    def rows(whole: Whole | None) -> list[dict[str, Any]]:
        further = figures.further_figures(study, held, estimate, surfaces, LEVEL, whole)
        if not metric.binary:
            return _of_amounts(held, further, y)
        return _of_classes(held, further, y) + _scores(held, estimate, surfaces, y)

    cells = Cells.of_target(held, surfaces)
    model = ModelMeans.fit(held, surfaces, study.task.scale(study)).settled(cells)
    mapped = model.quantities.of_cells(held.at_cells, len(y))
    error = np.sqrt(model.variances(model.probes(cells), mapped).total)
    means = model.scale.around(model.mean(cells, mapped), error, LEVEL)
    verdict = judge(study, held, estimate, surfaces, metric)
    of_width = [doubt.reason for doubt in rules.doubts_of_width(estimate, study.schema.plane.unit)]
    with mock.patch.dict(FIGURE_MULTIPLIERS, dict.fromkeys(FIGURE_MULTIPLIERS, 0)):
        sampling_alone = rows(None)
    return _estimated(case, held, estimate, metric) | {
        "other_doubts": [doubt.verdict for doubt in verdict.doubts if doubt.reason not in of_width],
        "figures": rows(Whole(mapped, means)),
        "sampling alone": sampling_alone,  # from which any multipliers' intervals follow
        "deciles": _deciles(
            metric, surfaces.cells["expected_loss"].to_numpy(), metric.loss(y, held.at_cells)
        ),
        "high share": covers_high_share(held, model, cells, y),
        "zones": zone_scores(held, surfaces, model, y),
    }


def measure(case: Case) -> dict[str, Any]:
    return remembered(_measure, case, until=_SOURCE)


def measure_estimates(case: Case, settings: tuple[Settings, ...]) -> list[dict[str, Any]]:
    """Only the estimate and its interval under each of the `settings`, which is several times as quick."""
    return remembered(_measure_estimates, case, settings, until=_SOURCE)


def measure_estimate(case: Case) -> dict[str, Any]:
    return measure_estimates(case, (SETTINGS,))[0]


def figure_table(results: pd.DataFrame, column: str = "figures") -> pd.DataFrame:
    """A row for each further figure of each case, under the case's index."""
    rows = results[column].explode()
    return pd.DataFrame(rows.tolist(), rows.index).dropna().join(results[["area", "fold", "design"]])
