"""The models that can be named, and one way to fit and ask any model."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neighbors, neural_network
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from spatialrisk.errors import InputError
from spatialrisk.registry import MODELS, choice
from spatialrisk.risk.encoding import Encoder, level_positions
from spatialrisk.risk.forest import FORESTS, Forest
from spatialrisk.risk.survey import Predictions

_ROWS_PER_TREE = 10_000


def named_learner(name: str, classification: bool, n: int, seed: int) -> Any:
    """One of `MODELS`, for `n` standardised rows."""
    name = choice(name, MODELS, "--model")
    if name == "forest":
        shared = {"random_state": seed, "max_samples": _ROWS_PER_TREE if n > 2 * _ROWS_PER_TREE else None}
        if classification:
            return ensemble.RandomForestClassifier(**shared)
        return ensemble.RandomForestRegressor(max_features=0.34, min_samples_leaf=3, **shared)
    if name == "boosting":
        kind = (
            ensemble.HistGradientBoostingClassifier
            if classification
            else ensemble.HistGradientBoostingRegressor
        )
        return kind(min_samples_leaf=int(np.clip(n // 20, 2, 20)), early_stopping=False, random_state=seed)
    if name == "linear":
        return linear_model.LogisticRegression(max_iter=1000) if classification else linear_model.Ridge()
    if name == "knn":
        kind = neighbors.KNeighborsClassifier if classification else neighbors.KNeighborsRegressor
        return kind(int(np.clip(n // 8, 1, 10)), weights="distance")
    if classification:
        return neural_network.MLPClassifier((64,), alpha=0.1, learning_rate_init=0.005, random_state=seed)
    network = neural_network.MLPRegressor(
        hidden_layer_sizes=(64,), alpha=0.1, learning_rate_init=0.005, random_state=seed
    )
    return TransformedTargetRegressor(network, transformer=StandardScaler())


def make_model(model: Any, classification: bool, categorical: Sequence[str], n: int, seed: int) -> Any:
    """An unfitted copy of `model`, or the learner that it names, seeded wherever it was not."""
    if model is None or isinstance(model, str):
        return make_pipeline(Encoder(categorical), named_learner(model or "forest", classification, n, seed))
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InputError(f"The model must be an object with fit and predict, or one of {', '.join(MODELS)}.")
    model = clone(model, safe=False)
    if hasattr(model, "get_params") and hasattr(model, "set_params"):
        unset = [
            key for key, value in model.get_params().items() if key.endswith("random_state") and value is None
        ]
        model.set_params(**dict.fromkeys(unset, seed))
    return model


@dataclass(frozen=True)
class Fitted:
    """A fitted model that answers in the survey's terms."""

    model: Any
    classes: np.ndarray | None
    forest: Forest | None = None  # the same model, faster

    @classmethod
    def fit(cls, model: Any, X: pd.DataFrame, labels: np.ndarray, classes: np.ndarray | None) -> Fitted:
        copy = clone(model, safe=False)
        if (
            classes is not None and getattr(copy, "task", "") is None
        ):  # an R model, which cannot tell codes from amounts
            copy.task = "classification"
        copy.fit(X, labels)
        return cls(copy, classes)

    def _positions(self, labels: Any, classes: np.ndarray) -> np.ndarray:
        positions = level_positions(np.ravel(labels), classes)
        if (positions < 0).any():
            raise ValueError(
                f"it predicted {np.ravel(labels)[positions < 0][0]}, which is not one of the classes"
            )
        return positions

    def for_many_rows(self) -> Fitted:
        return replace(self, forest=Forest.of(self.model))

    def predict(self, X: pd.DataFrame) -> Predictions:
        if self.classes is None:
            values = np.asarray((self.forest or self.model.predict)(X), float).reshape(len(X))
            if not np.isfinite(values).all():
                raise ValueError("it predicted NaN or infinite values")
            return Predictions(values)
        if not (hasattr(self.model, "predict_proba") and hasattr(self.model, "classes_")):
            return Predictions(self._positions(self.model.predict(X), self.classes))
        chances = np.zeros((len(X), len(self.classes)))  # a class that the fold lacked has none
        known = self._positions(self.model.classes_, self.classes)
        chances[:, known] = (self.forest or self.model.predict_proba)(X)
        if not np.isfinite(chances).all():
            raise ValueError("it predicted NaN or infinite probabilities")
        last = self.model[-1] if hasattr(self.model, "steps") else self.model
        if type(last) in FORESTS:  # its `predict` would walk the trees again
            return Predictions(chances.argmax(axis=1), chances)
        return Predictions(self._positions(self.model.predict(X), self.classes), chances)

    def predict_target(self, X: pd.DataFrame) -> Predictions:
        try:
            return self.predict(X)
        except Exception as error:  # a user's model may raise anything
            raise InputError(
                f"The model failed on part of the target ({cause(error)}); check the predictors for stray "
                "values, and that the model takes every category."
            ) from error


def cause(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def quiet_learners() -> warnings.catch_warnings[None]:
    """Hide a learner's warning about its iteration limit, which forty refits would repeat."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
