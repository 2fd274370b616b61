"""The bias and R² of a map of amounts, over the target."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spatialrisk.risk.figures.margins import Margins
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM


class Figure(NamedTuple):
    value: float
    interval: tuple[float, float]


def mapped_amounts(held: HeldOut) -> np.ndarray | None:
    """The cells' predictions, within the range of the labels and the tested predictions."""
    if held.at_cells is None:
        return None
    return held.at_cells.values.clip(*held.tested_range())


def _opinions(held: HeldOut, matched: MatchedEstimate) -> list[float]:
    """Matching makes rows as hard as the target, which says little of an error's sign. These do."""
    assert held.pool is not None
    errors = held.predicted.values - held.observed
    cells = held.pool.cell_view
    local = cells.stand_ins.local_means(cells.view, held.by_sample(errors))
    return [*(float(means.mean()) for means in local.values()), float(matched.weights @ errors)]


def estimate_bias(margins: Margins, mse: float) -> Figure:
    """The mean of predicted − observed, from the samples. With a map, `ModelMeans` knows better."""
    held = margins.held
    errors = held.predicted.values - held.observed
    if margins.design:
        found = margins.design.ratio(errors[held.rows_of(RANDOM)], level=margins.level)
        return Figure(found.estimate, found.interval)
    opinions = [float(margins.estimate.weights @ errors)]
    if isinstance(margins.estimate, MatchedEstimate):
        opinions = _opinions(held, margins.estimate)
    bias = float(np.mean(opinions))
    error = float(np.hypot(margins.sampling_error(errors), np.std(opinions)))
    margin = margins.margin("bias", error, scale=np.sqrt(mse))
    return Figure(bias, (bias - margin, bias + margin))


def estimate_r2(margins: Margins, mse: float) -> Figure | None:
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
        return Figure(1.0, (1.0, 1.0))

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
    return Figure(1 - unexplained, (1 - unexplained * factor, 1 - unexplained / factor))
