"""PyKrige's `Krige` as a model like any other. The library is not imported."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin

from spatialrisk.errors import InputError
from spatialrisk.models.libraries.parts import libraries_of
from spatialrisk.models.rows import Rows


class AtCoordinates(RegressorMixin, BaseEstimator):
    """PyKrige's `Krige`, which takes an array of coordinates where other models take features.

    It gets them as the user has them, since its settings may be in their units. Only in three dimensions, or
    for tables without coordinates, do the features stand for them.
    """

    uses_location = True

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def _coordinates(self, X: pd.DataFrame) -> np.ndarray:
        rows = Rows.from_table(X)
        dimensions = 3 if self.estimator.method.endswith("3d") else 2
        if rows.xy is None or dimensions == 3:
            if rows.features.shape[1] != dimensions:
                raise InputError(
                    f"This Krige needs {dimensions} coordinates; name their columns in features=."
                )
            return rows.features.to_numpy(float)
        if rows.xy.shape[1] == 2:
            return rows.xy
        x, y, z = rows.xy.T
        return np.degrees(np.column_stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.estimator.fit(self._coordinates(X), np.asarray(y, float))
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return np.asarray(self.estimator.predict(self._coordinates(X)))


def with_usual_interface(model: Any) -> Any:
    is_krige = "pykrige" in libraries_of(model) and hasattr(model, "variogram_model")
    return AtCoordinates(model) if is_krige else model
