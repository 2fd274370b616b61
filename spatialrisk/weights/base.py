"""The contract that every weighting method keeps."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from spatialrisk.errors import InputError
from spatialrisk.numerics.kernels.gaussian import median_distance
from spatialrisk.numerics.matching.problem import Discrepancy
from spatialrisk.numerics.matrices import as_matrices, principal_axes
from spatialrisk.weights.shrinkage import supported_strength


def effective_size(weights: np.ndarray) -> float:
    """Kish's effective sample size: how many equal weights would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights))


def default_bandwidth(X: np.ndarray, X_target: np.ndarray, rng: np.random.Generator) -> float:
    """Serov et al.'s σ: the median source distance over √(ln n)."""
    distance = median_distance(X, rng) or median_distance(np.vstack([X[:1], X_target]), rng) or 1.0
    return distance / float(np.sqrt(np.log(len(X))))


def default_discrepancy(X: np.ndarray, X_target: np.ndarray, seed: int | None) -> Discrepancy:
    rng = np.random.default_rng(seed)
    return Discrepancy(X, X_target, default_bandwidth(X, X_target, rng), rng)


def measured(measure: Discrepancy, weights: np.ndarray) -> tuple[float, float]:
    """The MMD with equal weights, and with `weights`."""
    shares = weights / len(weights)
    return float(np.sqrt(measure.before())), float(np.sqrt(measure.mmd2(shares, measure.product(shares))))


class Weighter(BaseEstimator):
    """`fit(X, y=None, *, X_target)` sets these attributes.

    weights_: one non-negative weight per row of X, with mean 1 unless `normalize=False`.
    ess_, max_weight_: the effective sample size and the largest weight.
    mmd_before_, mmd_after_: the MMD between source and target, with equal weights and with these.
    converged_: False, with a warning, if the method's optimiser stopped short.
    strength_: 1, or less where the weights were shrunk toward equal.

    With `pca`, a number of components or a share of the variance, both domains are first put
    through one principal component analysis.
    """

    _shrinks = False  # KMM-W sets it from its argument, and `ShiftAdapted` on its copy of any other weighter

    def __init__(
        self, *, pca: float | None = None, normalize: bool = True, random_state: int | None = 0
    ) -> None:
        self.pca = pca
        self.normalize = normalize
        self.random_state = random_state

    def _ratio(self, X: np.ndarray, y: Any, X_target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The raw weights. May set `converged_`, and `_discrepancy` if it has built one."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, *, X_target: ArrayLike) -> Self:
        """Weigh the rows of `X` so that they resemble the rows of `X_target`. Only KMM-W uses `y`.

        Sets `weights_`, `ess_`, `max_weight_`, `mmd_before_`, `mmd_after_` and `converged_`.
        """
        source, target = as_matrices(X, X_target)
        self.n_features_in_ = source.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = X.columns.to_numpy(object)
        self._axes = None if self.pca is None else principal_axes(source, target, self.pca)
        if self._axes is not None:
            source = source @ self._axes.T
            target = target @ self._axes.T
        self.converged_ = True
        self._discrepancy: Discrepancy | None = None
        weights = self._ratio(source, y, target, np.random.default_rng(self.random_state))
        name = type(self).__name__
        if not (np.isfinite(weights).all() and weights.max() > 0):
            raise InputError(
                f"{name} found no sample that resembles the target; use KMM, or add samples there."
            )
        if not self.converged_:
            warnings.warn(f"{name} did not converge: its weights are approximate.", ConvergenceWarning, 2)
        measure = self._discrepancy or default_discrepancy(source, target, self.random_state)
        self._discrepancy = None  # it holds both data sets
        self._take(weights, measure)
        self.strength_ = 1.0
        if self._shrinks:
            self.strength_ = supported_strength(len(source), self.ess_, self.mmd_before_, self.mmd_after_)
            self._take(1 - self.strength_ + self.strength_ * self.weights_, measure)
        return self

    def _take(self, weights: np.ndarray, measure: Discrepancy) -> None:
        """Set `weights_`, and the figures that describe them."""
        relative = weights / weights.max()  # a raw ratio can be too small to square
        self.weights_ = relative / relative.mean() if self.normalize else weights
        self.ess_ = effective_size(relative)
        self.max_weight_ = float(self.weights_.max())
        self.mmd_before_, self.mmd_after_ = measured(measure, self.weights_)


class Unweighted(Weighter):
    """NW: every row counts the same."""

    def _ratio(self, X: np.ndarray, y: Any, X_target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.ones(len(X))
