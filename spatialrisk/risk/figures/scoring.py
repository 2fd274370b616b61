"""From an estimate of the error rate to one of F1 or AUC."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from spatialrisk.metrics import scores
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


def _trained_shares(held: HeldOut) -> np.ndarray:
    """For each held-out row and class, the share of that class's samples that the row's model had.

    A fold that holds out most of a rare class ranks it far worse than the map does.
    """
    survey = held.survey
    width = survey.task.width
    if survey.given:
        return np.ones((len(held.table), width))
    counts = np.array([np.bincount(survey.y[split.train], minlength=width) for split in held.splits])
    shares = counts / np.bincount(survey.y, minlength=width).clip(1)
    return shares.repeat([len(split.test) for split in held.splits], axis=0)


def _matched_auc(held: HeldOut, estimate: Estimate, classes: ClassFit, at_cells: float) -> Score:
    """What the calibrated probabilities imply at the cells, less what they overstate at the held-out rows."""
    rows = classes.rows
    weights = estimate.weights[rows] + 1e-6 / len(rows)  # so that no class drops out
    auc = partial(
        scores.auc,
        held.predicted[rows],
        shares=weights / weights.sum(),
        relevance=_trained_shares(held)[rows],
    )
    implied = auc(classes.at_rows).value
    observed, at_rows = auc(held.observed[rows, None] == np.arange(held.survey.task.width))
    # As a ratio of shortfalls, since a sum could pass 1.
    smoothing = 1 / estimate.ess
    value = 1 - (1 - at_cells) * (1 - observed + smoothing) / (1 - implied + smoothing)
    return Score(max(value, 0), at_rows)


def shortfall_factor(held: HeldOut, scored: Estimate, metric: Metric, classes: ClassFit) -> float:
    """What makes one minus the score that the probabilities imply agree with the estimate.

    A part of the target takes the same factor as the whole.
    """
    assert held.at_cells is not None
    implied = 1 - metric.score_cells(held.at_cells, classes.at_cells)
    return scored.mean / implied if implied > 0 else 1.0


def as_scored(margins: Margins, metric: Metric, classes: ClassFit | None = None) -> Estimate:
    """The estimate with one minus the metric's score as its mean. For a metric without one, as it is."""
    held = margins.held
    estimate = margins.estimate
    if metric.score is None:
        return estimate
    rows = np.flatnonzero(estimate.weights)
    value, at_rows = score_rows(held, metric, rows, estimate.weights[rows])
    if classes and held.at_cells is not None:
        value = metric.score_cells(held.at_cells, classes.at_cells)
        if (
            metric.name == "auc"
        ):  # F1 is the confusion matrix's, to which the probabilities are already fitted
            rows = classes.rows
            value, at_rows = _matched_auc(held, estimate, classes, at_cells=value)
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
