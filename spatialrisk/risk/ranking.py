"""Estimates from the same samples, and paired intervals for their differences."""

from __future__ import annotations

import numpy as np

from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.design import Design
from spatialrisk.risk.estimate import Estimate
from spatialrisk.risk.intervals import t_quantile
from spatialrisk.weights.base import effective_size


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


def ratio_residuals(
    design: Design, numerator: np.ndarray, denominator: np.ndarray
) -> tuple[float, np.ndarray]:
    """A design-based ratio, and the values whose mean varies as it does."""
    total = design.shares @ denominator or np.nan
    ratio = float(design.shares @ numerator / total)
    return ratio, (numerator - ratio * denominator) / total


def paired_margins(
    design: Design, residuals: np.ndarray, *, among: np.ndarray | None, level: float
) -> tuple[float, float]:
    """How far the interval of a difference reaches down and up, from the difference of its `residuals`.

    For two rates, `among` marks the samples that count in either. Few disagreements prove no tie, so one
    more is allowed for (Agresti and Min 2005).
    """
    if np.isnan(residuals).any():
        return np.nan, np.nan
    found = design.ratio(residuals, level=level)
    unseen = 0 if among is None else 1 / effective_size(design.shares[among])
    error = design.local_error(residuals) or found.standard_error
    low, high = found.around(0, np.hypot(error, unseen), signed=True)
    return -low, high
