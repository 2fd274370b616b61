"""The base of this package's models that take rows with their locations: blends and the spatial models."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from spatialrisk.errors import InputError
from spatialrisk.models.rows import Rows
from spatialrisk.registry import CLASSIFICATION, REGRESSION
from spatialrisk.tasks.base import task_type
from spatialrisk.tasks.predictions import OnePassModel, Predictions


class OwnModel(OnePassModel, BaseEstimator):
    is_classes: bool
    uses_location = True

    def _fit(self, rows: Rows, y: np.ndarray) -> None:
        """`y` holds amounts, or positions in `classes_`."""
        raise NotImplementedError

    def _predict(self, rows: Rows) -> Predictions:
        raise NotImplementedError

    def describe(self, unit: str) -> str:
        """The fitted model, in words. `unit` is that of distances."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if self.is_classes else "regressor"
        tags.classifier_tags = ClassifierTags() if self.is_classes else None
        tags.regressor_tags = None if self.is_classes else RegressorTags()
        return tags

    def fit(self, X: pd.DataFrame, y: Any, sample_weight: Any = None, origins: Any = None) -> Self:
        rows = Rows.from_table(X, sample_weight, origins)
        self.located_ = rows.xy is not None
        self.task_, numbers = task_type(CLASSIFICATION if self.is_classes else REGRESSION).of_array(y)
        if self.is_classes:
            self.classes_ = np.unique(y)
        self._fit(rows, numbers)
        return self

    def predictions(self, X: pd.DataFrame) -> Predictions:
        rows = Rows.from_table(X)
        if self.located_ and rows.xy is None:
            raise InputError("This model needs to know where each row is; use the assessment's predict.")
        return self._predict(rows)

    @available_if(lambda self: self.is_classes)
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.task_.outputs(self.predictions(X))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.task_.labels(self.predictions(X).values)
