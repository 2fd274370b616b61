"""The bias and R² of a map of amounts, over the target."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from spatialrisk.metrics.losses import squared_error
from spatialrisk.risk.figures.margins import Margins
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.totals.estimator import Whole
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM


class _Bounded(NamedTuple):
    value: float
    interval: tuple[float, float]


def mapped_amounts(held: HeldOut) -> np.ndarray | None:
    """The cells' predictions, within the range of the labels and the tested predictions."""
    if held.at_cells is None:
        return None
    return held.at_cells.values.clip(*held.tested_range())


def _estimates(held: HeldOut, matched: MatchedEstimate) -> list[float]:
    """Matching makes rows as hard as the target, which says little of an error's sign. These do."""
    assert held.pool is not None
    errors = held.predicted.values - held.observed
    cells = held.pool.cell_view
    local = cells.surrogates.local_means(cells.view, held.by_sample(errors))
    return [*(float(means.mean()) for means in local.values()), float(matched.weights @ errors)]


def estimate_bias(margins: Margins, mse: float) -> _Bounded:
    """The mean of predicted − observed, from the samples. With a map, `ModelMeans` knows better."""
    held = margins.held
    errors = held.predicted.values - held.observed
    if margins.design:
        found = margins.design.ratio(errors[held.rows_of(RANDOM)], level=margins.level)
        return _Bounded(found.estimate, found.interval)
    estimates = [float(margins.estimate.weights @ errors)]
    if isinstance(margins.estimate, MatchedEstimate):
        estimates = _estimates(held, margins.estimate)
    bias = float(np.mean(estimates))
    error = float(np.hypot(margins.sampling_error(errors), np.std(estimates)))
    margin = margins.margin("bias", error, scale=np.sqrt(mse))
    return _Bounded(bias, (bias - margin, bias + margin))


def estimate_r2(margins: Margins, mse: float) -> _Bounded | None:
    """1 − `mse` / the labels' variance over the target. None if they have none."""
    held = margins.held
    weights = margins.estimate.weights
    y = held.observed
    predicted = held.predicted.values
    squares = (predicted - y) ** 2
    deviations = (y - weights @ y) ** 2
    if not np.ptp(y[weights > 0]):
        return None
    if not weights @ squares:
        return _Bounded(1.0, (1.0, 1.0))

    variance = float(weights @ deviations)
    # A design-based figure rests on the sample alone.
    mapped = None if margins.design else mapped_amounts(held)
    if mapped is not None and np.ptp(predicted[weights > 0]):
        # The labels are a line in the predictions, whose spread over the target is known, plus noise.
        moments = np.cov(predicted, y, aweights=weights, ddof=0)
        slope = moments[0, 1] / moments[0, 0]
        noise = max(moments[1, 1] - slope * moments[0, 1], 0) * mse / (weights @ squares)
        variance = slope**2 * mapped.var() + noise or variance
    unexplained = mse / variance
    error = margins.sampling_error(squares / (weights @ squares) - deviations / (weights @ deviations))
    factor = float(np.exp(min(margins.margin("r2", error), 20)))
    return _Bounded(1 - unexplained, (1 - unexplained * factor, 1 - unexplained / factor))


def bias_and_r2(margins: Margins, whole: Whole | None) -> dict[str, Any]:
    held = margins.held
    estimate = margins.estimate
    mse = float(estimate.weights @ squared_error(held.observed, held.predicted))
    if isinstance(estimate, MatchedEstimate):
        mse = estimate.mean
    if whole and whole.mapped:
        value, high, low = (float(whole.mapped.value[0] - mean[0]) for mean in whole.means[:3])
        bias = _Bounded(value, (low, high))
    else:
        bias = estimate_bias(margins, mse)
    found = {"bias": bias.value, "bias_interval": bias.interval}
    if r2 := estimate_r2(margins, mse):
        found |= {"r2": r2.value, "r2_interval": r2.interval}
    return found
