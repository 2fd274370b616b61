"""A risk estimate from losses and importance weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.registry import METHODS, METRICS, choice, make_weighter
from spatialrisk.risk.intervals import check_level, sampling_interval
from spatialrisk.risk.metrics import Metric
from spatialrisk.splits.folds import codes
from spatialrisk.weights.base import effective_size
from spatialrisk.weights.inputs import as_matrices, as_matrix
from spatialrisk.weights.kmmw import KMMW, CrossFitted


@dataclass(frozen=True, repr=False, eq=False)
class RiskEstimate:
    method: str
    estimate: float
    interval: tuple[float, float]
    naive: float
    weights: np.ndarray
    ess: float
    max_weight: float
    mmd_before: float
    mmd_after: float
    converged: bool

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"RiskEstimate({self.method}: {self.estimate:.4g}, from {low:.4g} to {high:.4g}; "
            f"unweighted {self.naive:.4g}; ess={self.ess:.0f}, converged={self.converged})"
        )

    def plot(self, ax: Any = None) -> Any:
        """The share of the weight that the heaviest rows hold."""
        import matplotlib.pyplot as plt

        ax = ax or plt.subplots()[1]
        ax.plot(np.append(0, np.cumsum(np.sort(self.weights)[::-1]) / self.weights.sum()))
        ax.set(
            xlabel="Samples, heaviest first",
            ylabel="Share of the total weight",
            title=f"Effective size {self.ess:.0f}",
        )
        return ax


def weighted_risk(
    name: str, losses: np.ndarray, fitted: Any, units: np.ndarray, metric: Metric, level: float
) -> RiskEstimate:
    """The estimate that a fitted weighter gives."""
    weights = fitted.weights_
    return RiskEstimate(
        method=name,
        estimate=float(metric.finish(np.mean(weights * losses))),
        interval=metric.interval(sampling_interval(losses, weights, units, level)),
        naive=float(metric.finish(losses.mean())),
        weights=weights,
        ess=effective_size(np.bincount(units, weights / weights.max())),
        max_weight=fitted.max_weight_,
        mmd_before=fitted.mmd_before_,
        mmd_after=fitted.mmd_after_,
        converged=bool(fitted.converged_),
    )


def fit_weighter(
    method: Any,
    losses: np.ndarray,
    X: np.ndarray,
    X_target: np.ndarray,
    units: np.ndarray,
    seed: int | None,
    pca: float | None,
) -> Any:
    weighter = make_weighter(method, seed, pca)
    weighter = CrossFitted(weighter, units) if isinstance(weighter, KMMW) else weighter
    return weighter.fit(X, losses, X_target=X_target)


def estimate_risk(
    losses: Any,
    X: Any,
    *,
    X_target: Any,
    method: Any = "kmm",
    metric: str | None = None,
    groups: Any = None,
    pca: float | None = None,
    level: float = 0.9,
    random_state: int | None = 0,
) -> RiskEstimate:
    """The mean loss over the target: mean(w·e), from a held-out loss e for each row of `X`.

    method: a method's name, or a weighter such as `KMM(ridge=0.1)`. `X` is used unscaled.
    metric: what the losses are. "rmse" takes squared errors and reports the root; "accuracy" takes
        0/1 errors and reports one minus their mean. Any other is the mean itself.
    groups: rows with one label are not independent, which widens the interval.
    pca: match on this many principal components, or this share of the variance.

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
    measure = Metric(choice(metric, METRICS, "metric") if metric else "mean")
    fitted = fit_weighter(method, values, source, target, units, random_state, pca)
    return weighted_risk(name, values, fitted, units, measure, level)
