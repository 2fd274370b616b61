"""From an estimate of the error rate to one of F1 or AUC."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spatialrisk.metrics.metric import Metric
from spatialrisk.metrics.scores import Score
from spatialrisk.risk.estimate import Estimate
from spatialrisk.risk.figures.class_model import ClassFit
from spatialrisk.risk.figures.margins import Margins
from spatialrisk.validation.heldout import HeldOut


def score_rows(held: HeldOut, metric: Metric, rows: np.ndarray, weights: np.ndarray) -> Score:
    assert metric.score is not None
    truth = held.observed[rows, None] == np.arange(held.survey.task.width)
    return metric.score(held.predicted[rows], truth, weights / weights.sum())


def _over_cells(held: HeldOut, estimate: Estimate, metric: Metric, classes: ClassFit) -> float:
    """What the calibrated probabilities imply at the cells, less what they overstate at the held-out rows."""
    assert metric.score is not None and held.at_cells is not None
    at_cells = metric.score_cells(held.at_cells, classes.at_cells)
    if metric.name == "f1":  # it is the confusion matrix's, to which the probabilities are already fitted
        return at_cells
    weights = estimate.weights[classes.rows] + 1e-6 / len(classes.rows)  # so that no class drops out
    implied = metric.score(held.predicted[classes.rows], classes.at_rows, weights / weights.sum()).value
    observed = score_rows(held, metric, classes.rows, weights).value
    # As a ratio of shortfalls, since a sum could pass 1.
    smoothing = 1 / estimate.ess
    return max(1 - (1 - at_cells) * (1 - observed + smoothing) / (1 - implied + smoothing), 0)


def as_scored(margins: Margins, metric: Metric, classes: ClassFit | None = None) -> Estimate:
    """The estimate with one minus the metric's score as its mean. For a metric without one, as it is."""
    held = margins.held
    estimate = margins.estimate
    if metric.score is None:
        return estimate
    rows = np.flatnonzero(estimate.weights)
    value, at_rows = score_rows(held, metric, rows, estimate.weights[rows])
    if classes and held.at_cells is not None:
        value = _over_cells(held, estimate, metric, classes)
    influence = np.zeros(len(estimate.weights))
    influence[rows] = at_rows
    error = margins.sampling_error(influence)

    def interval_at(level: float) -> tuple[float, float]:
        low, high = replace(margins, level=level).of_share(metric.name, value, error, among=1.0)
        return 1 - high, 1 - low

    return replace(
        estimate,
        mean=1 - value,
        level=margins.level,
        interval_at=interval_at,
        influence=-margins.by_unit(influence),
    )
