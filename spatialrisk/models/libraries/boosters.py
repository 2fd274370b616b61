"""What XGBoost, LightGBM and CatBoost need beyond scikit-learn's conventions. None of them is imported."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.models.libraries.parts import find_parts, libraries_of, replace_parts

_LIBRARIES = {"xgboost", "lightgbm", "catboost"}
_REFUSED_IN_NAMES = re.compile(r'[\[\]<{}":,\x00-\x1f]|^$')  # by XGBoost or by LightGBM
# Each setting is made only if the user made none of the names beside it. Forty refits would otherwise fill
# the screen, and CatBoost's would write over each other's logs in the working folder.
_QUIET: dict[str, list[tuple[str, Any, set[str]]]] = {
    "lightgbm": [("verbose", -1, {"verbosity"})],
    "catboost": [
        ("verbose", False, {"silent", "logging_level", "verbose_eval"}),
        ("allow_writing_files", False, {"train_dir"}),
    ],
}


def is_booster(part: Any) -> bool:
    """Whether it is a model of one of the three libraries, with or without an adapter."""
    if isinstance(part, Adapter):
        return True
    return bool(libraries_of(part) & _LIBRARIES) and hasattr(part, "fit") and hasattr(part, "get_params")


def _copy(booster: Any) -> Any:
    if "catboost" in libraries_of(
        booster
    ):  # it copies its lists of settings, which `clone` takes for a fault
        return type(booster)(**booster.get_params())
    return clone(booster)


def _accepted_names(booster: Any, X: pd.DataFrame) -> dict[Any, str]:
    """A name for each column that the booster takes. It is empty if the booster takes their own."""
    names = [str(name) for name in X]
    are_distinct = len({name.replace(" ", "_") for name in names}) == len(names)  # as LightGBM stores them
    if "catboost" in libraries_of(booster) or (
        are_distinct and not any(map(_REFUSED_IN_NAMES.search, names))
    ):
        return {}
    return {name: re.sub(r"\W+", "_", f"{place}_{name}") for place, name in enumerate(X)}


def _renamed_constraints(booster: Any, names: dict[Any, str]) -> dict[str, Any]:
    """XGBoost's two settings that refer to columns by name, in the new names."""
    if "xgboost" not in libraries_of(booster):
        return {}
    renamed: dict[str, Any] = {}
    monotone = booster.get_params().get("monotone_constraints")
    if isinstance(monotone, dict):
        renamed["monotone_constraints"] = {names.get(name, name): sign for name, sign in monotone.items()}
    groups = booster.get_params().get("interaction_constraints")
    if isinstance(groups, list | tuple):
        renamed["interaction_constraints"] = [[names.get(name, name) for name in group] for group in groups]
    return renamed


def _stated_categories(booster: Any) -> list[Any]:
    """CatBoost's `cat_features`, which are names or positions."""
    stated = booster.get_params().get("cat_features") if "catboost" in libraries_of(booster) else None
    return [] if stated is None else list(stated)


def _levels(booster: Any, X: pd.DataFrame) -> dict[Any, list[Any]]:
    """The levels of each column that is a category."""
    names = [name for name in X if X[name].dtype.kind not in "biuf"]
    names += [name if isinstance(name, str) else X.columns[name] for name in _stated_categories(booster)]
    return {name: list(pd.Categorical(X[name]).categories) for name in names}


def _category_settings(booster: Any, names: list[Any]) -> dict[str, Any]:
    """What the booster must be told before it takes those columns as categories."""
    if names and "xgboost" in libraries_of(booster):
        return {"enable_categorical": True}
    if names and "catboost" in libraries_of(booster) and not _stated_categories(booster):
        return {"cat_features": names}
    return {}


def _classes_to_number(booster: Any, labels: Any) -> np.ndarray | None:
    """The classes, if XGBoost would refuse them: it wants them numbered from 0, with none missing."""
    if not ("xgboost" in libraries_of(booster) and hasattr(booster, "predict_proba")):
        return None
    classes = np.unique(labels)
    if classes.dtype.kind in "iuf" and np.array_equal(classes, np.arange(max(len(classes), 2))):
        return None
    return classes


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, float) and np.isnan(value))


def _has(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, method))


class Adapter(BaseEstimator):
    """A booster that takes any column names, categories and labels, and answers in the user's labels.

    It stands in the booster's own place and has the booster's settings. So the steps before it in a pipeline
    see the user's names, and a search's grid reaches it unchanged. The fitted booster is `estimator_`.
    """

    _known_levels: dict[Any, list[Any]] | None = None  # of the table that it was fitted on
    _numbered_classes: np.ndarray | None = None  # if the booster knows them by their positions

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self.estimator.get_params()

    def set_params(self, **settings: Any) -> Self:
        self.estimator.set_params(**settings)
        return self

    def __sklearn_clone__(self) -> Adapter:
        return Adapter(_copy(self.estimator))

    def __sklearn_tags__(self) -> Any:
        if hasattr(self.estimator, "__sklearn_tags__"):
            return get_tags(self.estimator)
        return super().__sklearn_tags__()

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        """The model as Python code, without the settings that were left alone, which XGBoost would print."""
        if "lightgbm" in libraries_of(self.estimator):
            return repr(self.estimator)
        stated = [f"{name}={value!r}" for name, value in self.get_params().items() if not _is_unset(value)]
        return f"{type(self.estimator).__name__}({', '.join(stated)})"

    @property
    def _booster(self) -> Any:
        """The one that answers. Where the user fitted it, that is `estimator` itself."""
        return vars(self).get("estimator_", self.estimator)

    def __sklearn_is_fitted__(self) -> bool:
        if "catboost" in libraries_of(self._booster):
            return self._booster.is_fitted()
        return self._booster.__sklearn_is_fitted__()

    def __getattr__(self, name: str) -> Any:
        """The booster's other attributes, such as the `feature_importances_` by which a selector chooses."""
        if name.startswith("_") or name == "estimator":
            raise AttributeError(name)
        return getattr(self._booster, name)

    def _table(self, X: Any) -> Any:
        """A category must have the same type and levels in every table, where a raster has 3.0 for "3"."""
        if not isinstance(X, pd.DataFrame):
            return X
        if self._known_levels is None:
            table = X.copy()
            categories = _levels(self.estimator, X)
        else:
            table = X[list(self.feature_names_in_)].copy()
            categories = self._known_levels
        for name, levels in categories.items():
            if "catboost" in libraries_of(self.estimator):
                table[name] = X[name].astype(object).map(level_name)
            else:
                table[name] = pd.Categorical.from_codes(level_positions(X[name], levels), levels)
        return table.rename(columns=_accepted_names(self.estimator, table))

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **options: Any) -> Self:
        booster = _copy(self.estimator)
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = X.columns.to_numpy(object)
            self._known_levels = _levels(booster, X)
            booster.set_params(**_renamed_constraints(booster, _accepted_names(booster, X)))
            booster.set_params(**_category_settings(booster, list(self._known_levels)))
        self._numbered_classes = _classes_to_number(booster, y)
        if self._numbered_classes is not None:
            y = np.searchsorted(self._numbered_classes, y)
        if sample_weight is not None:
            options["sample_weight"] = sample_weight
        booster.fit(self._table(X), y, **options)
        self.estimator_ = booster
        return self

    @property
    def classes_(self) -> np.ndarray:
        return self._booster.classes_ if self._numbered_classes is None else self._numbered_classes

    def predict(self, X: Any, **options: Any) -> np.ndarray:
        predicted = self._booster.predict(self._table(X), **options)
        if self._numbered_classes is None:
            return predicted
        return self._numbered_classes[np.asarray(predicted, int)]

    @_has("predict_proba")
    def predict_proba(self, X: Any, **options: Any) -> np.ndarray:
        if len(self.classes_) == 1:  # XGBoost would still give two columns
            return np.ones((X.shape[0], 1))
        return self._booster.predict_proba(self._table(X), **options)

    @_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        return self._booster.decision_function(self._table(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, or for amounts R², as in all three libraries."""
        measure = accuracy_score if hasattr(self, "predict_proba") else r2_score
        return float(measure(y, np.ravel(self.predict(X)), sample_weight=sample_weight))


def with_adapters(model: Any, needs_one: Callable[[Any], bool] = is_booster) -> Any:
    """`model`, with an adapter around each booster in it that `needs_one`."""

    def adapted(booster: Any) -> Any:
        return Adapter(booster) if not isinstance(booster, Adapter) and needs_one(booster) else booster

    return replace_parts(model, is_booster, adapted)


def without_adapters(model: Any) -> Any:
    return replace_parts(
        model, is_booster, lambda part: part.estimator if isinstance(part, Adapter) else part
    )


def adapted_to(model: Any, X: pd.DataFrame | np.ndarray, labels: np.ndarray) -> Any:
    """`model`, ready for these data. A booster that takes them as they are stays the library's own object."""
    table = pd.DataFrame(X)
    has_text = any(dtype.kind not in "biuf" for dtype in table.dtypes)

    def needs_one(booster: Any) -> bool:
        if "catboost" in libraries_of(booster):  # a search or an ensemble could not clone its lists
            settings = booster.get_params().values()
            return has_text or not all(value is None or np.isscalar(value) for value in settings)
        has_odd_names = bool(_accepted_names(booster, table))
        return has_text or has_odd_names or _classes_to_number(booster, labels) is not None

    return with_adapters(model, needs_one)


def has_xgboost(model: Any) -> bool:
    return any("xgboost" in libraries_of(booster) for booster in find_parts(model, is_booster))


def quieten(model: Any) -> None:
    for booster in find_parts(model, is_booster):
        for library in libraries_of(booster) & set(_QUIET):
            for name, value, synonyms in _QUIET[library]:
                if not {name, *synonyms} & set(booster.get_params()):
                    booster.set_params(**{name: value})
