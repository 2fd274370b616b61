"""Several models' estimates from the same folds, and paired intervals for their differences."""

from __future__ import annotations

import numpy as np

from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.estimate import Estimate
from spatialrisk.risk.intervals import t_quantile


def block_standard_error(influence: np.ndarray, blocks: np.ndarray) -> float:
    """The standard error from each unit's `influence`, where `blocks` of units are independent."""
    by_block = np.bincount(blocks, influence)
    return float(np.linalg.norm(by_block) * np.sqrt(len(by_block) / max(len(by_block) - 1, 1)))


def paired_difference(
    one: Estimate, other: Estimate, metric: Metric, *, blocks: np.ndarray, level: float, widening: float = 1.0
) -> tuple[float, float, float]:
    """`one` minus `other` in the metric's units, and its interval. `blocks` of units are independent.

    The interval is that of sampling noise, times `widening`.
    """
    influence = metric.derivative(one.mean) * one.influence - metric.derivative(other.mean) * other.influence
    degrees_of_freedom = int(blocks.max())  # they are numbered from 0
    margin = widening * float(t_quantile(level, degrees_of_freedom) * block_standard_error(influence, blocks))
    difference = float(metric.figure(one.mean) - metric.figure(other.mean))
    limit = 1.0 if metric.binary else np.inf  # two rates cannot differ by more than 1
    return difference, max(difference - margin, -limit), min(difference + margin, limit)
