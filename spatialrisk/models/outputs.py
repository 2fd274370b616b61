"""The base of our own models, which treat an amount and the indicators of classes alike."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if

from spatialrisk.errors import InputError
from spatialrisk.models.rows import Rows


class OutputModel(BaseEstimator):
    is_classes: bool
    uses_location = True
    predicts_likeliest = True

    def _fit(self, rows: Rows, y: np.ndarray, outputs: np.ndarray) -> None:
        """`outputs` is `y` as a column, or as a column of 0 and 1 for each class."""
        raise NotImplementedError

    def _outputs(self, rows: Rows) -> np.ndarray:
        raise NotImplementedError

    def describe(self, unit: str) -> str:
        """Once it is fitted. `unit` is that of distances."""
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
        if self.is_classes:
            self.classes_, codes = np.unique(y, return_inverse=True)
            self._fit(rows, np.asarray(y), outputs=np.eye(len(self.classes_))[codes])
        else:
            amounts = np.asarray(y, float)
            self._fit(rows, amounts, outputs=amounts[:, None])
        return self

    def _rows(self, X: pd.DataFrame) -> Rows:
        rows = Rows.from_table(X)
        if self.located_ and rows.xy is None:
            raise InputError("This model needs to know where each row is; use the assessment's predict.")
        return rows

    @available_if(lambda self: self.is_classes)
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        # They sum to 1, but negative weights can take one below 0.
        shares = self._outputs(self._rows(X)).clip(0)
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        if self.is_classes:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return self._outputs(self._rows(X))[:, 0]


def refuse_weights(rows: Rows, name: str) -> None:
    if rows.weights is not None:
        raise InputError(f"{name} takes no case weights; leave out case_weights=, or use forest-kriging.")
