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
from spatialrisk.risk.intervals import wilson_interval
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.weights.base import effective_size


def _indicators(held: HeldOut) -> np.ndarray:
    return held.observed[:, None] == np.arange(held.survey.task.width)


def score_rows(held: HeldOut, metric: Metric, rows: np.ndarray, weights: np.ndarray) -> Score:
    assert metric.score is not None
    return metric.score(held.predicted[rows], _indicators(held)[rows], weights / weights.sum())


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


def _corrected_auc(held: HeldOut, estimate: Estimate, classes: ClassFit, auc: float) -> float:
    """The `auc` that the calibrated probabilities imply, less what they overstate at the held-out rows."""
    rows = classes.rows
    weights = estimate.weights[rows] + 1e-6 / len(rows)  # so that no class drops out
    relevance = _trained_shares(held)[rows]
    implied, observed = (
        scores.auc(held.predicted[rows], truth, weights / weights.sum(), relevance).value
        for truth in (classes.at_rows, _indicators(held)[rows])
    )
    # As a ratio of shortfalls, since a sum could pass 1.
    smoothing = 1 / estimate.ess
    return max(1 - (1 - auc) * (1 - observed + smoothing) / (1 - implied + smoothing), 0)


def _few_samples_margin(margins: Margins) -> float:
    """A class with a few samples may show no spread at all, and still has a full part in the mean.

    Each class adds what Wilson's interval reaches after as many samples that all agree.
    """
    by_class = (margins.by_unit(real) for real in _indicators(margins.held).T)
    sizes = [effective_size(weights) for weights in by_class if weights.any()]
    reaches = [wilson_interval(0, size, margins.level)[1] for size in sizes]
    return float(np.linalg.norm(reaches) / len(reaches))


def shortfall_factor(held: HeldOut, scored: Estimate, metric: Metric, classes: ClassFit) -> float:
    """What makes one minus the score that the probabilities imply agree with the estimate.

    A part of the target takes the same factor as the whole.
    """
    assert held.at_cells is not None
    implied = 1 - metric.score_cells(held.at_cells, classes.at_cells)
    return scored.mean / implied if implied > 0 else 1.0


def as_scored(
    margins: Margins, metric: Metric, classes: ClassFit | None = None, *, every_fold: bool = False
) -> Estimate:
    """The estimate with one minus the metric's score as its mean. For a metric without one, as it is.

    A class's AUC leaves out the folds that had no sample of it, unless `every_fold` is set.
    """
    held = margins.held
    estimate = margins.estimate
    if metric.score is None:
        return estimate
    score = metric.score
    if metric.name == "auc" and not every_fold:
        score = partial(scores.auc, relevance=_trained_shares(held) > 0)
    value, influence = score(held.predicted, _indicators(held), estimate.weights / estimate.weights.sum())
    if classes and held.at_cells is not None:
        value = metric.score_cells(held.at_cells, classes.at_cells)
        if metric.name == "auc":  # F1 is the confusion matrix's, which the probabilities already fit
            value = _corrected_auc(held, estimate, classes, value)
    error = margins.sampling_error(influence)

    def interval_at(level: float) -> tuple[float, float]:
        own = replace(margins, level=level)
        low, high = own.of_share(metric.name, value, error, among=1.0, unseen=_few_samples_margin(own))
        return 1 - high, 1 - low

    return replace(
        estimate,
        mean=1 - value,
        level=margins.level,
        interval_at=interval_at,
        influence=-margins.by_unit(influence),
    )
