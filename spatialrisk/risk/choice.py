"""Which estimator a job gets."""

from __future__ import annotations

from typing import Any

from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.design import Design, DesignMean
from spatialrisk.risk.estimate import Estimator
from spatialrisk.risk.matched.estimator import MatchedMean
from spatialrisk.risk.weighted import WeightedMean


def choose_estimator(
    method: Any, metric: Metric, *, level: float, design: Design | None = None, pca: float | None = None
) -> Estimator:
    """A probability sample's design outranks any `method`."""
    if design:
        return DesignMean(design=design, level=level)
    if method == "auto":
        return MatchedMean(level=level, metric=metric)
    return WeightedMean(method=method, level=level, pca=pca)
