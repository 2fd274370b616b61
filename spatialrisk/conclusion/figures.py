"""The figures of an assessment: the one in the user's metric, and those that it hides."""

from __future__ import annotations

from typing import Any

import numpy as np

from spatialrisk.cells.error import Surfaces
from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.estimate import Estimate, naive_mean
from spatialrisk.risk.figures.margins import Margins
from spatialrisk.risk.figures.scoring import as_scored, score_rows, shortfall_factor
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
        extrapolation=standard.terms.extrapolation,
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


def inside_figure(held: HeldOut, shown: Estimate, surfaces: Surfaces | None, metric: Metric) -> float | None:
    """The metric over the cells inside the area of applicability."""
    if surfaces is None or not surfaces.cells["applicability"].any():
        return None
    inside = np.flatnonzero(surfaces.cells["applicability"] == 1)
    if metric.score is None:
        return float(metric.figure(surfaces.cells["expected_loss"].iloc[inside].mean()))
    if held.at_cells is None or surfaces.classes is None:
        return None
    implied = metric.score_cells(held.at_cells[inside], surfaces.classes.at_cells[inside])
    return max(1 - (1 - implied) * shortfall_factor(held, shown, metric, surfaces.classes), 0)


def further_figures(
    study: Study,
    held: HeldOut,
    estimate: Estimate,
    surfaces: Surfaces | None,
    level: float,
    whole: Whole | None,
) -> dict[str, Any]:
    """The figures that one mean loss hides, such as the bias or the confusion between classes."""
    if not (study.design or isinstance(estimate, MatchedEstimate)):  # other methods have their own weights
        whole = None
    margins = margins_of(study, held, estimate, surfaces, level)
    return study.task.figures(study, margins, surfaces, whole)
