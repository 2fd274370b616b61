"""Several models' estimates from the same folds, and paired intervals for their differences."""

from __future__ import annotations

import numpy as np

from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.estimate import Estimate
from spatialrisk.risk.intervals import t_quantile

# Sampling noise alone held a search's true gain in two cases of three. With these, chosen on the development
# areas, it is nearly nine in ten.
_WIDER_MARGIN = 1.5
_UNSURE_SIZE = 1.5


def with_extrapolation(difference: float, low: float, high: float) -> tuple[float, float, float]:
    """A paired interval, widened for the target's being unlike the folds: both its sign and its size."""
    margin = _WIDER_MARGIN * (high - low) / 2
    near = abs(difference) - margin
    far = abs(difference) + margin
    near = min(near, near / _UNSURE_SIZE)
    far *= _UNSURE_SIZE
    return (difference, near, far) if difference >= 0 else (difference, -far, -near)


def within_range(difference: tuple[float, float, float], metric: Metric) -> tuple[float, float, float]:
    """Two figures that lie between 0 and 1 cannot differ by more than 1."""
    value, low, high = difference
    return (value, max(low, -1.0), min(high, 1.0)) if metric.binary else difference


def block_standard_error(influence: np.ndarray, blocks: np.ndarray) -> float:
    """The standard error from each unit's `influence`, where `blocks` of units are independent."""
    by_block = np.bincount(blocks, influence)
    return float(np.linalg.norm(by_block) * np.sqrt(len(by_block) / max(len(by_block) - 1, 1)))


def paired_difference(
    one: Estimate, other: Estimate, metric: Metric, *, blocks: np.ndarray, level: float
) -> tuple[float, float, float]:
    """`one` minus `other` in the metric's units, and its interval. `blocks` of units are independent."""
    influence = metric.derivative(one.mean) * one.influence - metric.derivative(other.mean) * other.influence
    degrees_of_freedom = int(blocks.max())  # they are numbered from 0
    margin = float(t_quantile(level, degrees_of_freedom) * block_standard_error(influence, blocks))
    difference = float(metric.figure(one.mean) - metric.figure(other.mean))
    return within_range((difference, difference - margin, difference + margin), metric)
