"""The figures of an assessment: the one in the user's metric, and those that it hides."""

from __future__ import annotations

from typing import Any

import numpy as np

from spatialrisk.cells.error import Surfaces
from spatialrisk.metrics.losses import squared_error, zero_one
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.task import Classification
from spatialrisk.risk.estimate import Estimate, naive_mean
from spatialrisk.risk.figures import breakdown
from spatialrisk.risk.figures.bias import Figure, estimate_bias, estimate_r2
from spatialrisk.risk.figures.class_model import joint_shares
from spatialrisk.risk.figures.margins import Margins
from spatialrisk.risk.figures.scoring import as_scored, score_rows
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.study.study import Study
from spatialrisk.totals.estimator import Whole
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM


def margins_of(
    study: Study, held: HeldOut, estimate: Estimate, surfaces: Surfaces | None, level: float
) -> Margins:
    if surfaces is None or estimate.method == "design":
        return Margins(held=held, estimate=estimate, level=level, design=study.design)
    standard = surfaces.standard
    return Margins(
        held=held,
        estimate=standard if isinstance(estimate, MatchedEstimate) else estimate,
        level=level,
        blocks=standard.blocks,
        doubt=standard.terms.doubt,
    )


def reported(
    study: Study, held: HeldOut, estimate: Estimate, surfaces: Surfaces | None, metric: Metric, level: float
) -> Estimate:
    """The estimate whose mean and interval `metric` turns into the figures that users read."""
    if metric.score is None:
        return estimate
    classes = surfaces.classes if surfaces and isinstance(estimate, MatchedEstimate) else None
    return as_scored(margins_of(study, held, estimate, surfaces, level), metric, classes)


def naive_figure(held: HeldOut, metric: Metric) -> float:
    if metric.score is None:
        return float(metric.figure(naive_mean(held, metric.losses(held))))
    rows = held.rows_of(RANDOM)
    return score_rows(held, metric, rows, held.survey.frequencies[held.samples[rows]]).value


def inside_figure(held: HeldOut, surfaces: Surfaces | None, metric: Metric) -> float | None:
    """Over the cells inside the area of applicability."""
    if surfaces is None or not surfaces.cells["applicability"].any():
        return None
    inside = np.flatnonzero(surfaces.cells["applicability"] == 1)
    if metric.score is None:
        return float(metric.figure(surfaces.cells["expected_loss"].iloc[inside].mean()))
    if held.at_cells is None or surfaces.classes is None:
        return None
    return metric.score_cells(held.at_cells[inside], surfaces.classes.at_cells[inside])


def _of_amounts(margins: Margins, whole: Whole | None) -> dict[str, Any]:
    held = margins.held
    estimate = margins.estimate
    mse = float(estimate.weights @ squared_error(held.observed, held.predicted))
    if isinstance(estimate, MatchedEstimate):
        mse = estimate.mean
    if whole:
        value, high, low = (float(whole.mapped.value[0] - mean[0]) for mean in whole.means)
        bias = Figure(value, (low, high))
    else:
        bias = estimate_bias(margins, mse)
    found = {"bias": bias.value, "bias_interval": bias.interval}
    if r2 := estimate_r2(margins, mse):
        found |= {"r2": r2.value, "r2_interval": r2.interval}
    return found


def _confusion(margins: Margins, surfaces: Surfaces | None) -> np.ndarray:
    held = margins.held
    estimate = margins.estimate
    matched = isinstance(estimate, MatchedEstimate)
    # A design-based figure rests on the sample alone.
    mapped = None if held.at_cells is None or margins.design else held.at_cells.values
    if matched and mapped is not None and surfaces and surfaces.classes:
        return joint_shares(mapped, surfaces.classes.at_cells, np.ones(len(mapped)))
    return breakdown.weighted_confusion(
        held.observed,
        held.predicted.values,
        estimate.weights,
        size=held.survey.task.width,
        mapped=mapped,
        error_rate=estimate.mean if matched else estimate.weights @ zero_one(held.observed, held.predicted),
    )


def further_figures(
    study: Study,
    held: HeldOut,
    estimate: Estimate,
    surfaces: Surfaces | None,
    level: float,
    whole: Whole | None,
) -> dict[str, Any]:
    """The bias and R² of amounts, or the confusion and accuracies of classes."""
    whole = whole if isinstance(estimate, MatchedEstimate) else None  # other methods have their own weights
    margins = margins_of(study, held, estimate, surfaces, level)
    if not isinstance(study.task, Classification):
        return _of_amounts(margins, whole)
    names = study.task.names
    shares = _confusion(margins, surfaces)
    if whole:
        shares = breakdown.raked(
            shares, mapped=whole.mapped.value, real=whole.means.value, error_rate=1 - np.trace(shares)
        )
    matrix = breakdown.labelled(shares, names)
    rows = held.rows_of(RANDOM)
    copies = np.repeat(rows, np.bincount(study.rows)[held.samples[rows]])  # exact copies were one row
    counts = breakdown.sample_counts(held.observed[copies], held.predicted.values[copies], names)
    if not study.design:
        classes = breakdown.class_accuracies(matrix, margins)
        if whole:
            value, low, high = whole.means
            classes = classes.assign(area_share=value, area_share_low=low, area_share_high=high)
        return {"confusion": matrix, "counts": counts, "classes": classes}
    predicted = held.predicted.values[rows]
    return {
        "confusion": matrix,
        "counts": counts,
        "classes": breakdown.design_class_accuracies(study.design, study.y, predicted, names, level),
        "confusion_intervals": breakdown.design_confusion_intervals(
            study.design, study.y, predicted, names, level
        ),
    }
