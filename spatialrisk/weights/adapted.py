"""Train any learner on samples that are weighted toward the target."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from spatialrisk.errors import InputError
from spatialrisk.numerics.matrices import as_matrices
from spatialrisk.registry import make_weighter
from spatialrisk.weights.argument import weighted_part
from spatialrisk.weights.base import Weighter
from spatialrisk.weights.kmmw import KMMW, Unprojected
from spatialrisk.weights.shrinkage import warn_of_shrinkage, without_shrinkage_warnings
from spatialrisk.weights.trial import projection_helps


def weight_argument(estimator: Any) -> str:
    """The keyword by which `estimator.fit` takes weights."""
    part, keyword = weighted_part(estimator)
    if keyword is None:
        raise InputError(
            f"{type(part).__name__} takes no sample_weight, so it cannot be adapted; use a forest, "
            f"boosting or a linear model."
        )
    return keyword


def _has(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, method))


class ShiftAdapted(MetaEstimatorMixin, BaseEstimator):
    """`estimator`, fitted with the weights of `weighter` and, for KMM-W, on its projection.

    In a Pipeline, pass `transform_input=["X_target"]` with metadata routing on, so that the target
    goes through the same scaler.

    Args:
        estimator: A model whose `fit` takes `sample_weight`.
        weighter: A weighter, or a method's name.
        shrink: Do as `adapt` does. Any weighter's weights move toward equal as far as the samples are too
            few for them, and a projection is kept only if `estimator` does better on it in
            cross-validation, which takes ten more fits. A warning says what was done.

    Example:
        >>> from sklearn.linear_model import Ridge
        >>> X = np.random.default_rng(0).normal(size=(100, 2))
        >>> ShiftAdapted(Ridge(), "kmm").fit(X, X[:, 0], X_target=X + 1).predict(X).shape
        (100,)
    """

    __metadata_request__fit: ClassVar = {"X_target": True}

    def __init__(
        self, estimator: BaseEstimator, weighter: str | Weighter = "kmm", *, shrink: bool = False
    ) -> None:
        self.estimator = estimator
        self.weighter = weighter
        self.shrink = shrink

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, BaseEstimator):
            inner = get_tags(self.estimator)
            tags.estimator_type = inner.estimator_type
            tags.target_tags = inner.target_tags
            tags.classifier_tags = inner.classifier_tags
            tags.regressor_tags = inner.regressor_tags
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, *, X_target: ArrayLike) -> Self:
        """Train on `X` and `y`, with the rows weighted toward `X_target`."""
        weight_argument(self.estimator)  # refused before any work is done
        weighter = make_weighter(self.weighter, 0)
        if isinstance(weighter, KMMW) and weighter.task is None:
            weighter.task = (
                "classification" if is_classifier(self) else "regression" if is_regressor(self) else None
            )
        if self.shrink:
            self.weighter_ = self._shrunk(weighter, X, y, X_target)
        else:
            self.weighter_ = weighter.fit(X, y, X_target=X_target)
        self.weights_: np.ndarray = self.weighter_.weights_
        self.n_features_in_ = self.weighter_.n_features_in_
        self.estimator_ = self._trained(self._seen(X), y, self.weights_)
        return self

    def _trained(self, X: Any, y: ArrayLike, weights: np.ndarray) -> Any:
        model = clone(self.estimator, safe=False)
        with config_context(enable_metadata_routing=False):  # the learner need not ask for its weights
            model.fit(X, y, **{weight_argument(model): weights})
        return model

    def _shrunk(self, weighter: Weighter, X: ArrayLike, y: ArrayLike, X_target: ArrayLike) -> Weighter:
        if isinstance(weighter, KMMW):
            weighter.shrink = True
        else:
            weighter._shrinks = True
        with without_shrinkage_warnings():  # only the last fit counts
            weighter.fit(X, y, X_target=X_target)
            if (
                isinstance(weighter, KMMW)
                and weighter.n_features_in_ > 1
                and not weighter.projection_dropped_
            ):
                source, target = as_matrices(X, X_target)
                if not projection_helps(self._trained, weighter, source, np.ravel(y), target):
                    weighter = Unprojected(**weighter.get_params()).fit(X, y, X_target=X_target)
        warn_of_shrinkage(weighter)
        return weighter

    def _seen(self, X: Any) -> Any:
        if isinstance(self.weighter_, KMMW) and not self.weighter_.projection_dropped_:
            return self.weighter_.transform(X)
        named = hasattr(X, "columns") and hasattr(self.weighter_, "feature_names_in_")
        return X[list(self.weighter_.feature_names_in_)] if named else X

    def _ask(self, method: str, X: Any, *more: Any, **options: Any) -> Any:
        check_is_fitted(self, "estimator_")
        return getattr(self.estimator_, method)(self._seen(X), *more, **options)

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """A value or a class for each row of `X`."""
        return self._ask("predict", X)

    @_has("predict_proba")
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's probability, for each row of `X`."""
        return self._ask("predict_proba", X)

    @_has("decision_function")
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The estimator's decision function at each row of `X`."""
        return self._ask("decision_function", X)

    @_has("score")
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The estimator's own score on `X` and `y`, with rows weighted by `sample_weight`."""
        return self._ask("score", X, y, sample_weight=sample_weight)
