"""One way to make, fit and ask any model."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import has_fit_parameter

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import Encoder
from spatialrisk.models.failures import model_failures
from spatialrisk.models.forest import Forest
from spatialrisk.models.libraries.boosters import adapted_to, quieten
from spatialrisk.models.libraries.copying import seeded, unfitted_copy
from spatialrisk.models.libraries.pykrige import with_usual_interface
from spatialrisk.models.pipeline import NamedPipeline, case_weight_keyword
from spatialrisk.models.rows import Rows
from spatialrisk.registry import CLASSIFICATION, MODELS, REGRESSION, choice, resolve
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.predictions import Predictions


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
    """The named learner, which takes standardised features alone."""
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
    return NamedPipeline.of(Encoder(categorical), named_learner(name, task, n, seed))


def make_model(model: Any, task: Task, *, categorical: Sequence[str], n: int, seed: int) -> Any:
    """An unfitted copy of `model`, or the learner that it names, seeded wherever it was not."""
    if isinstance(model, str):
        return _named_model(model, task, categorical=categorical, n=n, seed=seed)
    predicts = hasattr(model, "predict") or hasattr(type(model), "predict")  # a stack hides it until fitted
    if isinstance(model, type) or not (hasattr(model, "fit") and predicts):
        raise InputError(f"model= must be an object with fit and predict, or one of {', '.join(MODELS)}.")
    if isinstance(model, FrozenEstimator):
        raise InputError(
            "A frozen model cannot be refitted, so no sample could be held out from it; give the model "
            "inside it, or its predictions as predicted= or map_raster=."
        )
    model = seeded(model, seed)
    quieten(model)
    if task.is_classes and getattr(model, "task", "") is None:
        model.task = CLASSIFICATION  # an R model, which cannot tell codes from amounts
    return with_usual_interface(model)


def is_thread_safe(model: Any) -> bool:
    return getattr(model, "thread_safe", True)


@dataclass(frozen=True)
class Fitted:
    """A fitted model that answers in the task's terms."""

    model: Any
    task: Task
    forest: Forest | None = None  # the same model, faster, if it is the named forest

    @classmethod
    def fit(cls, model: Any, rows: Rows, y: np.ndarray, task: Task) -> Fitted:
        options = {}
        if rows.weights is not None:
            options[case_weight_keyword(model)] = rows.weights
        if rows.origins is not None and has_fit_parameter(model, "origins"):  # as an R model's call needs
            options["origins"] = rows.origins
        X = rows.table_for(model)
        labels = task.for_learner(y)
        copy = adapted_to(unfitted_copy(model), X, labels)
        copy.fit(X, labels, **options)
        return cls(copy, task)

    @classmethod
    def refit(cls, model: Any, rows: Rows, y: np.ndarray, task: Task) -> Fitted:
        """The same, for a model that is only asked about one fold and never handed to the user."""
        grown = Forest.grow(model, rows.features, task.for_learner(y), rows.weights)
        return cls(grown, task) if grown else cls.fit(model, rows, y, task)

    def for_many_rows(self) -> Fitted:
        return replace(self, forest=Forest.of(self.model))

    def predict(self, rows: Rows | np.ndarray) -> Predictions:
        """An array holds standardised features."""
        X = rows.table_for(self.model) if isinstance(rows, Rows) else rows
        return self.task.predict(self.forest or self.model, X)

    def predict_target(self, rows: Rows | np.ndarray) -> Predictions:
        fix = "check the predictors for stray values, and that the model takes every category"
        with model_failures("part of the target", fix):
            return self.predict(rows)

    def outputs(self, rows: Rows) -> np.ndarray:
        """A column for the amount, or for each class's probability."""
        return self.task.outputs(self.predict_target(rows))


@contextmanager
def quiet_learners() -> Iterator[None]:
    """Hide the warnings that forty refits would repeat, and that their user can do nothing about."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", message="Some inputs do not have OOB scores")
        yield
