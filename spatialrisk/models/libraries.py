"""What XGBoost, LightGBM, CatBoost and PyKrige need beyond scikit-learn's conventions. None is imported."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.metaestimators import available_if

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.models.rows import Rows

_BOOSTERS = {"xgboost", "lightgbm", "catboost"}
# Each setting is made only if the user made none of the names beside it. Forty refits would otherwise fill
# the screen, and CatBoost's would write over each other's logs in the working folder.
_QUIET: dict[str, list[tuple[str, Any, set[str]]]] = {
    "lightgbm": [("verbose", -1, {"verbosity"})],
    "catboost": [
        ("verbose", False, {"silent", "logging_level", "verbose_eval"}),
        ("allow_writing_files", False, {"train_dir"}),
    ],
}


def libraries_of(model: Any) -> set[str]:
    """The packages that its class and its ancestors come from."""
    return {kind.__module__.partition(".")[0] for kind in type(model).__mro__}


def parts_of(model: Any) -> list[Any]:
    """`model`, and every estimator in it, as in a pipeline or a search."""
    settings = model.get_params() if hasattr(model, "get_params") else {}
    return [model, *(value for value in settings.values() if hasattr(value, "get_params"))]


def quieten(model: Any) -> None:
    for part in parts_of(model):
        for library in libraries_of(part) & set(_QUIET):
            for name, value, synonyms in _QUIET[library]:
                if not {name, *synonyms} & set(part.get_params()):
                    part.set_params(**{name: value})


def _catboost_categories(model: Any, X: pd.DataFrame) -> list[str]:
    stated = model.get_params().get("cat_features")
    return [] if stated is None else [name if isinstance(name, str) else X.columns[name] for name in stated]


class Recoded(BaseEstimator):
    """A booster, given labels and categories in the only form that it takes. It answers in the user's labels.

    XGBoost wants classes numbered from 0 with none missing. All three want a category to have the same
    type and levels in every table, where a raster gives 3.0 for the samples' "3".
    """

    def __init__(self, estimator: Any, levels: dict[str, list[Any]], classes: np.ndarray | None) -> None:
        self.estimator = estimator
        self.levels = levels
        self.classes = classes

    @classmethod
    def where_needed(cls, model: Any, X: pd.DataFrame, labels: np.ndarray, *, is_classes: bool) -> Any:
        """`model` itself, if it takes these features and labels as they are."""
        levels = {}
        if libraries_of(model) & _BOOSTERS:
            names = [name for name in X if X[name].dtype.kind not in "biuf"]
            if "catboost" in libraries_of(model):
                names += _catboost_categories(model, X)
            levels = {name: list(pd.Categorical(X[name]).categories) for name in names}
        classes = None
        if is_classes and any("xgboost" in libraries_of(part) for part in parts_of(model)):
            classes = np.unique(labels)
            if classes.dtype.kind in "iuf" and np.array_equal(classes, np.arange(max(len(classes), 2))):
                classes = None
        return cls(model, levels, classes) if levels or classes is not None else model

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator.classes_ if self.classes is None else self.classes

    def _table(self, X: pd.DataFrame) -> pd.DataFrame:
        if "catboost" in libraries_of(self.estimator):
            return X.assign(**{name: X[name].astype(object).map(level_name) for name in self.levels})
        columns = {
            name: pd.Categorical.from_codes(level_positions(X[name], levels), levels)
            for name, levels in self.levels.items()
        }
        return X.assign(**columns)

    def fit(self, X: pd.DataFrame, y: np.ndarray, **options: Any) -> Self:
        if "catboost" in libraries_of(self.estimator) and not _catboost_categories(self.estimator, X):
            options["cat_features"] = list(self.levels)
        if "xgboost" in libraries_of(self.estimator) and self.levels:
            self.estimator.set_params(enable_categorical=True)
        labels = y if self.classes is None else np.searchsorted(self.classes, y)
        self.estimator.fit(self._table(X), labels, **options)
        return self

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        if len(self.classes_) == 1:  # XGBoost would still give two columns
            return np.ones((len(X), 1))
        return self.estimator.predict_proba(self._table(X))

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        if self.classes is None:
            return self.estimator.predict(self._table(X))
        return self.classes[self.predict_proba(X).argmax(axis=1)]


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
