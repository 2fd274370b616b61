"""A risk estimate from the user's own losses and features."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from spatialrisk.declarations.weighting import ESTIMATE_RISK
from spatialrisk.errors import InputError
from spatialrisk.metrics.metric import Metric
from spatialrisk.numerics.matrices import as_matrices, as_matrix
from spatialrisk.registry import METHODS, choice
from spatialrisk.results.weighting import RiskEstimate
from spatialrisk.risk.intervals import check_level, sampling_interval
from spatialrisk.risk.weighted import loss_weighter
from spatialrisk.validation.splitter import codes
from spatialrisk.weights.base import Weighter, effective_size


@ESTIMATE_RISK.documents
def estimate_risk(
    losses: ArrayLike,
    X: ArrayLike,
    *,
    X_target: ArrayLike,
    method: str | Weighter = "kmm",
    metric: str | None = None,
    groups: ArrayLike | None = None,
    pca: float | None = None,
    level: float = 0.9,
    random_state: int | None = 0,
) -> RiskEstimate:
    """The mean loss over the target: mean(w·e), from a held-out loss e for each row of `X`.

    Example:
        >>> X, target = [[0.0], [1.0], [5.0]], [[0.0], [0.0], [1.0]]
        >>> round(estimate_risk([3, 6, 90], X, X_target=target).estimate, 2)
        4.0
    """
    check_level(level)
    source, target = as_matrices(X, X_target)
    values = as_matrix(losses, "losses").ravel()
    units = np.arange(len(source)) if groups is None else codes(groups)
    if not len(values) == len(units) == len(source):
        raise InputError(
            f"X has {len(source)} rows; give as many losses (not {len(values)}), and as many groups."
        )
    name = type(method).__name__ if hasattr(method, "fit") else choice(method, METHODS, "method")
    measure = Metric.named(metric or "mse")  # whose figure is the mean itself
    if measure.score:
        raise InputError(f"{measure.name} is no mean of losses; for that metric, use assess with predicted=.")
    fitted = loss_weighter(method, units, pca=pca, seed=random_state).fit(source, values, X_target=target)
    weights = fitted.weights_
    return RiskEstimate(
        method=name,
        estimate=float(measure.figure(np.mean(weights * values))),
        interval=measure.interval(sampling_interval(values, weights, units, level)),
        naive=float(measure.figure(values.mean())),
        weights=weights,
        ess=effective_size(np.bincount(units, weights / weights.max())),
        max_weight=fitted.max_weight_,
        mmd_before=fitted.mmd_before_,
        mmd_after=fitted.mmd_after_,
        converged=bool(fitted.converged_),
    )
