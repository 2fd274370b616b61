"""KMM-W (Stojanov et al. 2019): kernel mean matching on the directions that matter to the label."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from spatialrisk.errors import InputError
from spatialrisk.numerics.grassmann import orthonormal
from spatialrisk.numerics.matrices import as_matrix
from spatialrisk.numerics.parallel import serial_blas
from spatialrisk.registry import TASKS, choice
from spatialrisk.weights.base import Weighter
from spatialrisk.weights.kmm import KMM
from spatialrisk.weights.shrinkage import warn_of_shrinkage
from spatialrisk.weights.sufficient import (
    choose_dimension,
    clearly_lower,
    find_projection,
    response_factor,
    unprojected_costs,
)

_SEARCH_ROWS = 8000
_LEAST_ROWS = 5
_CROSS_FOLDS = 3
_AMPLE_ROWS = 50  # for each free number of a projection


def _in_span(X: np.ndarray) -> np.ndarray:
    """The rows at the same distances from each other, in no more columns than there are rows."""
    left, sizes, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    return left * sizes


def _supported(costs: np.ndarray, rivals: list[np.ndarray], free_numbers: int) -> bool:
    """Whether to keep a projection, from each row's held-out cost with it and with all the features.

    With ample rows a tie is enough, since it is then well estimated, and its weights are the less noisy.
    """
    if free_numbers and len(costs) >= _AMPLE_ROWS * free_numbers:
        return not any(clearly_lower(rival, costs) for rival in rivals)
    return all(clearly_lower(costs, rival) for rival in rivals)


class KMMW(Weighter):
    """Find the projection given which `y` is independent of the features, and run KMM on it.

    Beyond every weighter's attributes, `fit` sets `components_` (d × features, orthonormal rows),
    `n_components_`, `cv_costs_` (by dimension), `feature_importances_` (each feature's share of
    the standardised projection) and `projection_dropped_`. The MMD is measured in the projection.

    Args:
        n_components: The projection's dimension (d); by default chosen by five-fold cross-validation.
        task: "regression" or "classification". By default text, booleans and up to 20 distinct whole
            numbers are classes.
        bound: The largest raw weight (B). The slack is the paper's B/√n, kept below 1.
        ridge: Added to the kernel's diagonal, to spread the weight over more rows.
        shrink: Keep all the features unless held-out rows support a projection (or
            `n_components` is given), use a ridge of at least 1, and move the weights toward equal as far
            as the samples are too few for them. A warning says what was done. False is the paper's method.
        pca: Weigh on this many principal components of both domains, or this share of the variance.
        normalize: Scale the weights to a mean of 1.
        random_state: The seed.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(300, 5))
        >>> int(KMMW().fit(X, X[:, 3] ** 2, X_target=X + 0.3).feature_importances_.argmax())
        3
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        task: str | None = None,
        bound: float = 1000,
        ridge: float = 0,
        shrink: bool = True,
        pca: float | None = None,
        normalize: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.n_components = n_components
        self.task = task
        self.bound = bound
        self.ridge = ridge
        self.shrink = shrink
        self.pca = pca
        self.normalize = normalize
        self.random_state = random_state

    def _response(self, y: Any, n: int) -> tuple[np.ndarray, bool]:
        labels = pd.Series(np.ravel(np.asarray(y, object))).infer_objects()
        if y is None or len(labels) != n or labels.isna().any():
            raise InputError("KMM-W needs a label for every row; pass y (label=) without missing values.")
        if labels.nunique() < 2:
            raise InputError(
                "The label is constant, so no direction matters to it; check the label, or use KMM."
            )
        text = pd.api.types.is_bool_dtype(labels) or not pd.api.types.is_numeric_dtype(labels)
        classes = text or (labels.nunique() <= 20 and bool((labels % 1 == 0).all()))
        classes = choice(self.task, TASKS, "task") == "classification" if self.task else classes
        return pd.factorize(labels)[0] if classes else as_matrix(labels, "y").ravel(), classes

    def _project(self, X: np.ndarray, y: Any, rng: np.random.Generator) -> np.ndarray:
        (n, features) = X.shape
        wanted = self.n_components
        if wanted is not None and not (isinstance(wanted, int | np.integer) and 1 <= wanted <= features):
            raise InputError(
                f"n_components is {wanted}, but there are {features} features; choose a dimension from 1 "
                f"to {features}."
            )
        response, classes = self._response(y, n)
        varies = np.ptp(X, axis=0) > 0
        if n < _LEAST_ROWS or not varies.any():
            raise InputError(f"Too few samples: KMM-W needs at least {_LEAST_ROWS} rows whose features vary.")
        rows = rng.permutation(n)[:_SEARCH_ROWS]
        scale = np.where(varies, X.std(axis=0), 1)
        standard = (X[rows] - X.mean(axis=0)) / scale
        # Search only within the rows' span, which is all that collinear or very many features have.
        _, sizes, axes = np.linalg.svd(standard, full_matrices=False)
        axes = axes[: max(np.count_nonzero(sizes > 1e-7 * sizes[0]), wanted or 1)]
        if len(axes) < (wanted or 1):
            raise InputError(
                f"n_components is {wanted}, but there are only {n} rows; choose a lower dimension."
            )
        inside = standard @ axes.T
        factor = response_factor(response, classes, rng)[rows]
        self.n_components_, costs = (wanted, {}) if wanted else choose_dimension(inside, factor)
        self.cv_costs_ = {dimension: float(cost.mean()) for dimension, cost in costs.items()}
        if self.shrink and costs:
            # Where the features share a unit, as principal components do, standardising them does harm.
            rivals = [unprojected_costs(view, factor) for view in (inside, _in_span(X[rows]))]
            free = self.n_components_ * (len(axes) - self.n_components_)
            if not _supported(costs[self.n_components_], rivals, free_numbers=free):
                return self._all_features(X)
        found = find_projection(inside, factor, self.n_components_)
        self.projection_dropped_ = False
        self.converged_ = found.converged
        return orthonormal(axes.T @ found.W / scale[:, None])

    def _all_features(self, X: np.ndarray) -> np.ndarray:
        """What stands for the projection where there is none."""
        kept = np.eye(X.shape[1])[:, np.ptp(X, axis=0) > 0]
        self.n_components_ = kept.shape[1]
        self.projection_dropped_ = self.n_features_in_ > 1
        return kept

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, *, X_target: ArrayLike) -> KMMW:
        """Find the projection of `X` that matters to `y`, and weigh the rows toward `X_target` in it."""
        self._shrinks = self.shrink
        super().fit(X, y, X_target=X_target)
        if self._axes is not None:
            self.components_: np.ndarray = self.components_ @ self._axes
        spread = as_matrix(X, "X").std(axis=0)
        shares = (orthonormal((self.components_ * spread).T) ** 2).mean(axis=1)
        self.feature_importances_ = pd.Series(shares, getattr(self, "feature_names_in_", None))
        warn_of_shrinkage(self)
        return self

    def _ratio(self, X: np.ndarray, y: Any, X_target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        with serial_blas():
            W = self._project(X, y, rng)
        self.components_ = W.T
        slack = min(self.bound, np.sqrt(len(X)) - 1) / np.sqrt(len(X))
        matcher = KMM(bound=self.bound, slack=slack, ridge=self.ridge)
        matcher.converged_ = True
        matcher._shrinks = self.shrink
        weights = matcher._ratio(X @ W, None, X_target @ W, rng)
        self._discrepancy = matcher._discrepancy
        self.converged_ = self.converged_ and matcher.converged_
        return weights

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The rows of `X` in the projection."""
        check_is_fitted(self, "components_")
        matrix = as_matrix(X, "X", getattr(self, "feature_names_in_", None))
        if matrix.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {matrix.shape[1]} columns, but KMM-W was fitted on {self.n_features_in_}."
            )
        return matrix @ self.components_.T


class Unprojected(KMMW):
    """KMM-W for a learner that its projection does not help."""

    def _project(self, X: np.ndarray, y: Any, rng: np.random.Generator) -> np.ndarray:
        self.cv_costs_ = {}
        return self._all_features(X)


class CrossFitted(Weighter):
    """KMM-W for losses. Each fold is matched in a projection found from the other folds' losses,
    so that no loss chooses its own weight."""

    def __init__(self, weighter: KMMW, units: np.ndarray) -> None:
        self.weighter = weighter
        self.units = units
        self.pca = weighter.pca
        self.normalize = weighter.normalize
        self.random_state = weighter.random_state

    def _ratio(self, X: np.ndarray, y: Any, X_target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.units.max() + 1 < 3 * _CROSS_FOLDS:
            raise InputError(
                f"Too few samples: kmm-w needs {3 * _CROSS_FOLDS} independent ones; set method= to kmm."
            )
        folds = (rng.permutation(self.units.max() + 1) % _CROSS_FOLDS)[self.units]
        weights = np.empty(len(X))
        for fold, stream in enumerate(rng.spawn(_CROSS_FOLDS)):
            own = folds == fold
            finder = clone(self.weighter).set_params(task="regression", shrink=False)
            finder.converged_ = True
            with serial_blas():  # equal losses favour no direction
                W = finder._project(X[~own], y[~own], stream) if np.ptp(y[~own]) else np.eye(X.shape[1])
            matcher = KMM(bound=finder.bound, ridge=finder.ridge, random_state=self.random_state)
            weights[own] = matcher.fit(X[own] @ W, X_target=X_target @ W).weights_
            self.converged_ &= finder.converged_ and matcher.converged_
        return weights
