"""Kriging of the label, or of a forest's residuals. A class is kriged as its indicator."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier

from spatialrisk.errors import InputError
from spatialrisk.models.forest import Forest
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.kriging import Kriging


def _fit_forest(named: Any, rows: Rows, y: np.ndarray) -> tuple[Forest, np.ndarray]:
    """With its out-of-bag predictions, since its own fit follows the samples too closely for residuals."""
    if rows.weights is None and (grown := Forest.grow(named, rows.features, y)):
        return grown, grown.out_of_bag(rows.features)
    pipeline = clone(named)
    encoder, trees = pipeline
    trees.set_params(oob_score=True).fit(encoder.fit_transform(rows.features), y, sample_weight=rows.weights)
    forest = Forest.of(pipeline)
    assert forest is not None
    return forest, trees.oob_decision_function_ if is_classifier(trees) else trees.oob_prediction_[:, None]


class _Kriged(BaseEstimator):
    """`forest` is the named one, unfitted. Without it, this is ordinary kriging."""

    uses_location = True

    def __init__(self, forest: Any = None) -> None:
        self.forest = forest

    def _fit(self, X: pd.DataFrame, y: np.ndarray, outputs: np.ndarray, weights: Any) -> Self:
        rows = Rows.from_table(X, weights)
        places = rows.places()
        self.forest_ = None
        if self.forest is not None:
            self.forest_, out_of_bag = _fit_forest(self.forest, rows, y)
            outputs = outputs - out_of_bag
        elif weights is not None:
            raise InputError(
                "Ordinary kriging takes no case weights; leave out case_weights=, or use forest-kriging."
            )
        self.kriging_ = Kriging.fit(places, outputs)
        return self

    def _outputs(self, X: pd.DataFrame) -> np.ndarray:
        rows = Rows.from_table(X)
        kriged = self.kriging_.predict(rows.places())
        return kriged + self.forest_.predict_proba(rows.features) if self.forest_ else kriged


class KrigedAmounts(RegressorMixin, _Kriged):
    def fit(self, X: pd.DataFrame, y: Any, sample_weight: Any = None) -> Self:
        amounts = np.asarray(y, float)
        return self._fit(X, amounts, outputs=amounts[:, None], weights=sample_weight)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self._outputs(X)[:, 0]


class KrigedClasses(ClassifierMixin, _Kriged):
    predicts_likeliest = True

    def fit(self, X: pd.DataFrame, y: Any, sample_weight: Any = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, np.asarray(y), outputs=np.eye(len(self.classes_))[codes], weights=sample_weight)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        shares = self._outputs(X).clip(0)  # they sum to 1, but negative weights can take one below 0
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
