"""One way to make, fit and ask any model."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import has_fit_parameter

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import Encoder
from spatialrisk.models.forest import Forest
from spatialrisk.models.libraries import Recoded, libraries_of, quieten, with_usual_interface
from spatialrisk.models.rows import Rows
from spatialrisk.models.task import Classification, Predictions, Task
from spatialrisk.registry import CLASSIFICATION, MODELS, REGRESSION, choice, resolve


def task_of(model: Any) -> str | None:
    """The name of the only task that `model` can do, if it says."""
    if isinstance(model, BaseEstimator) and is_regressor(model):
        return REGRESSION
    if hasattr(model, "predict_proba") or (isinstance(model, BaseEstimator) and is_classifier(model)):
        return CLASSIFICATION
    return None


def shared_task(models: Iterable[Any]) -> str | None:
    """The task of those that say, if they agree."""
    tasks = {task_of(model) for model in models} - {None}
    return tasks.pop() if len(tasks) == 1 else None


def named_learner(name: str, task: Task, n: int, seed: int) -> Any:
    """Of standardised features alone."""
    row = MODELS[choice(name, MODELS, "model")]
    if row.spatial:
        plain = [name for name, row in MODELS.items() if not row.spatial]
        raise InputError(
            f"model= cannot be a spatial model such as {name} here; choose from {', '.join(plain)}."
        )
    return resolve(row.learner)(task, n, seed)


def _named_model(name: str, task: Task, *, categorical: Sequence[str], n: int, seed: int) -> Any:
    row = MODELS[choice(name, MODELS, "model")]
    if row.spatial:
        return resolve(row.learner)(task, n, seed, categorical)
    return make_pipeline(Encoder(categorical), named_learner(name, task, n, seed))


def _seeds(model: Any) -> dict[str, Any]:
    """The settings that seed `model` and its parts."""
    if not (hasattr(model, "get_params") and hasattr(model, "set_params")):
        return {}
    return {
        key: value
        for key, value in model.get_params().items()
        if key.endswith(("random_state", "random_seed"))
    }


def _copy(model: Any) -> Any:
    if "catboost" in libraries_of(model):  # it copies its lists of settings, which `clone` takes for a fault
        return type(model)(**model.get_params())
    return clone(model, safe=False)


def reseeded(model: Any, seed: int) -> Any:
    copy = _copy(model)
    if seeds := _seeds(copy):
        copy.set_params(**dict.fromkeys(seeds, seed))
    return copy


def make_model(model: Any, task: Task, *, categorical: Sequence[str], n: int, seed: int) -> Any:
    """An unfitted copy of `model`, or the learner that it names, seeded wherever it was not."""
    if isinstance(model, str):
        return _named_model(model, task, categorical=categorical, n=n, seed=seed)
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InputError(f"model= must be an object with fit and predict, or one of {', '.join(MODELS)}.")
    if isinstance(model, FrozenEstimator):
        raise InputError(
            "A frozen model cannot be refitted, so no sample could be held out from it; give the model "
            "inside it, or its predictions as predicted= or map_raster=."
        )
    model = _copy(model)
    if unset := [key for key, value in _seeds(model).items() if value is None]:
        model.set_params(**dict.fromkeys(unset, seed))
    quieten(model)
    if task.name == CLASSIFICATION and getattr(model, "task", "") is None:
        model.task = CLASSIFICATION  # an R model, which cannot tell codes from amounts
    return with_usual_interface(model)


def _weight_argument(model: Any) -> str:
    """The name under which its `fit` takes case weights."""
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        return f"{step}__{_weight_argument(last)}"
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if isinstance(model, TransformedTargetRegressor) and model.regressor is not None:
        return _weight_argument(model.regressor)
    if hasattr(model, "refit") and hasattr(model, "estimator"):  # a search hands them on
        return _weight_argument(model.estimator)
    raise InputError(
        f"{type(model).__name__} takes no case weights; leave out case_weights=, or use a model whose fit "
        "takes sample_weight."
    )


def is_thread_safe(model: Any) -> bool:
    return getattr(model, "thread_safe", True)


@dataclass(frozen=True)
class Fitted:
    """A fitted model that answers in the task's terms."""

    model: Any
    task: Task
    forest: Forest | None = None  # the same model, faster

    @classmethod
    def fit(cls, model: Any, rows: Rows, y: np.ndarray, task: Task) -> Fitted:
        options = {}
        if rows.weights is not None:
            options[_weight_argument(model)] = rows.weights
        if rows.origins is not None and has_fit_parameter(model, "origins"):  # as an R model's call needs
            options["origins"] = rows.origins
        X = rows.table_for(model)
        labels = task.for_learner(y)
        copy = Recoded.where_needed(_copy(model), X, labels, is_classes=isinstance(task, Classification))
        copy.fit(X, labels, **options)
        return cls(copy, task)

    @classmethod
    def refit(cls, model: Any, rows: Rows, y: np.ndarray, task: Task) -> Fitted:
        """The same, for a model that is only asked about one fold and never handed to the user."""
        grown = Forest.grow(model, rows.features, task.for_learner(y)) if rows.weights is None else None
        return cls(grown, task) if grown else cls.fit(model, rows, y, task)

    def for_many_rows(self) -> Fitted:
        return replace(self, forest=Forest.of(self.model))

    def predict(self, rows: Rows | np.ndarray) -> Predictions:
        """An array holds standardised features."""
        X = rows.table_for(self.model) if isinstance(rows, Rows) else rows
        return self.task.predict(self.forest or self.model, X)

    def predict_target(self, rows: Rows | np.ndarray) -> Predictions:
        try:
            return self.predict(rows)
        except InputError:
            raise
        except Exception as error:  # a user's model may raise anything
            raise InputError(
                f"The model failed on part of the target ({cause(error)}); check the predictors for stray "
                "values, and that the model takes every category."
            ) from error


def cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error).rstrip(".")
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def quiet_learners() -> warnings.catch_warnings[None]:
    """Hide a learner's warning about its iteration limit, which forty refits would repeat."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)
