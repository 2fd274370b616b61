"""A scikit-learn estimator that fits and predicts by calling R."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from spatialrisk.rbridge.wire import pack, unpack
from spatialrisk.tasks.predictions import OnePassModel, Predictions

_OWN_CLASS = "(class)"  # the column beside the probabilities in which `models.R` gives the model's own class


def _answer(value: Any) -> Any:
    if isinstance(value, str):
        raise RuntimeError(f"R said: {value}")
    return value


def _frame(X: Any) -> pd.DataFrame:
    return X.reset_index(drop=True) if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")


class RemoteModel(OnePassModel, BaseEstimator):
    """`task` says whether R gets the labels as a factor; by default it does unless they are numbers."""

    thread_safe = False  # R runs on the main thread only
    task: str | None
    random_state: int

    def _fit_in_r(self) -> Callable[..., Any]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.task == "classification":
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags()
        elif self.task == "regression":
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags()
        return tags

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        origins: ArrayLike | None = None,
    ) -> Self:
        """Fit the model in R.

        Args:
            X: The features.
            y: The labels.
            sample_weight: Case weights, which the fitting function gets as `weights`.
            origins: Each row's position in the user's own table, in which a model's call may find more.
        """
        labels = np.ravel(np.asarray(y))
        self.classified_ = self.task == "classification" if self.task else labels.dtype.kind not in "iuf"
        if self.classified_:
            self.classes_ = np.unique(labels)
        response = pd.DataFrame({"y": labels.astype(str) if self.classified_ else labels.astype(float)})
        for name, values in (("weight", sample_weight), ("origin", origins)):
            if values is not None:
                response[name] = np.asarray(values, float)
        self.predictor_ = _answer(self._fit_in_r()(pack(_frame(X)), pack(response), self.random_state))
        self.description_ = unpack(self.predictor_())["description"].iloc[0]
        self.gives_chances_ = self.classified_ and self._ask(_frame(X).iloc[:2]).shape[1] > 1
        return self

    def _ask(self, X: Any) -> pd.DataFrame:
        return unpack(_answer(self.predictor_(pack(_frame(X)))))

    def _positions(self, found: pd.Series) -> np.ndarray:
        positions = pd.Index(self.classes_.astype(str)).get_indexer(found.astype(str))
        if (positions < 0).any():
            raise RuntimeError(
                f"R predicted {found[positions < 0].iloc[0]}, which is not one of the classes."
            )
        return positions

    def predictions(self, X: ArrayLike) -> Predictions:
        """The amounts, or the positions in `classes_` with any probabilities, from one call to R.

        Args:
            X: The features.
        """
        found = self._ask(X)
        if not self.classified_:
            return Predictions(found.iloc[:, 0].to_numpy(float))
        if not self.gives_chances_:
            return Predictions(self._positions(found.iloc[:, 0]))
        probabilities = found[self.classes_.astype(str)].to_numpy(float)
        if _OWN_CLASS in found:
            return Predictions(self._positions(found[_OWN_CLASS]), probabilities)
        return Predictions.likeliest(probabilities)  # such as glm, which has no rule of its own

    @available_if(lambda self: getattr(self, "gives_chances_", False))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's probability, for each row of `X`."""
        return np.asarray(self.predictions(X).probabilities)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """A value or a class for each row of `X`."""
        values = self.predictions(X).values
        return self.classes_[values] if self.classified_ else values

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The accuracy, or for amounts R², on `X` and `y`."""
        measure = accuracy_score if self.classified_ else r2_score
        return float(measure(y, self.predict(X)))


class CallbackModel(RemoteModel):
    """A model for R, which hands over its own function. `given` answers with the user's own fit."""

    def __init__(
        self,
        callback: Callable[..., Any],
        task: str | None = None,
        given: Callable[..., Any] | None = None,
        random_state: int = 1,
    ) -> None:
        self.callback = callback
        self.task = task
        self.given = given
        self.random_state = random_state

    def __sklearn_clone__(self) -> CallbackModel:
        return CallbackModel(self.callback, self.task, self.given, self.random_state)

    def as_given(self) -> CallbackModel | None:
        """A model whose `fit` changes nothing, if the user fitted it."""
        return None if self.given is None else CallbackModel(self.given, self.task)

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return "an R model"

    def _fit_in_r(self) -> Callable[..., Any]:
        return self.callback
