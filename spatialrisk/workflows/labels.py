"""What kind of task the labels make, and a map's values in the labels' terms."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geodata.layers import as_layer, is_layer
from spatialrisk.registry import REGRESSION_METRICS, TASKS, choice
from spatialrisk.risk.encoding import level_name, level_positions
from spatialrisk.risk.survey import Predictions
from spatialrisk.workflows.columns import as_numbers, check_numbers, is_text

MOST_CLASSES = 1000
_AMBIGUOUS = 20


def model_task(model: Any) -> str | None:
    from sklearn.base import BaseEstimator, is_classifier, is_regressor

    if isinstance(model, BaseEstimator) and (is_classifier(model) or is_regressor(model)):
        return TASKS[is_classifier(model)]
    return "classification" if hasattr(model, "predict_proba") else None


def is_classification(labels: pd.Series, task: str | None, model: Any, metric: Any) -> bool:
    labels, fixed = labels.dropna(), model_task(model)
    if task is not None and fixed not in (None, choice(task, TASKS, "--task")):
        raise InputError(f"--task is {task}, but the model is for {fixed}; change one of them.")
    if task or fixed:
        return choice(task or fixed, TASKS, "--task") == "classification"
    check_numbers(labels, "the samples", "correct it, or pass --task")
    if is_text(labels):
        return True
    values = labels.astype(float).unique()
    if isinstance(metric, str) and (values % 1 == 0).all():
        return metric.lower() not in REGRESSION_METRICS
    if set(values) <= {0, 1}:
        return True
    if len(values) <= _AMBIGUOUS and (values % 1 == 0).all():
        raise InputError(
            f"The label {labels.name!r} has {len(values)} distinct whole numbers, which could be classes or "
            "amounts; pass --task classification or --task regression."
        )
    return False


def read_pairs(source: Any, flag: str) -> dict[str, Any]:
    """A mapping, from itself, from the first two columns of a table, or from "1=forest,2=water"."""
    if isinstance(source, Mapping | pd.Series):
        pairs = list(source.items())
    elif isinstance(source, str) and "=" in source and not is_layer(source):
        pairs = [tuple(part.strip() for part in pair.partition("=")[::2]) for pair in source.split(",")]
    elif isinstance(source, str | os.PathLike | pd.DataFrame):
        table = as_layer(source, flag).drop(columns="geometry")
        if table.shape[1] < 2:
            raise InputError(f"The table for {flag} needs two columns; give a row for each value.")
        pairs = list(table.iloc[:, :2].itertuples(index=False))
    else:
        raise InputError(
            f"Cannot use a {type(source).__name__} as {flag}; give a mapping or a two-column table."
        )
    return {level_name(key): value for key, value in pairs}


def translated(values: pd.Series, legend: Mapping[str, Any]) -> pd.Series:
    """Each value's name in the legend, or else its own."""
    named = {value: level_name(legend.get(level_name(value), value)) for value in values.dropna().unique()}
    return values.astype(object).map(named)


def plain_labels(labels: pd.Series) -> np.ndarray:
    """Labels in a type that sorts, and that any learner takes."""
    values = pd.Series(labels.astype(object).tolist())
    return (
        values.astype(str).to_numpy(object)
        if not pd.api.types.is_numeric_dtype(values)
        else values.to_numpy()
    )


def class_list(labels: pd.Series) -> np.ndarray:
    classes = np.unique(plain_labels(labels))
    if len(classes) < 2:
        raise InputError(
            f"The usable samples have only one class ({classes[0]}); at least two classes are needed."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The label {labels.name!r} has {len(classes):,} classes, over the limit of {MOST_CLASSES:,}; "
            "check --label, or pass --task regression."
        )
    return classes


def read_labels(
    labels: pd.Series, used: np.ndarray, task: str | None, model: Any, metric: Any
) -> tuple[np.ndarray | None, np.ndarray, tuple[str, ...]]:
    """The classes (None for regression), the `used` labels as numbers, and the classes lost."""
    if not is_classification(labels, task, model, metric):
        return None, as_numbers(labels[used], "the samples").to_numpy(), ()
    classes, every = class_list(labels[used]), np.unique(plain_labels(labels.dropna()))
    lost = tuple(map(level_name, every[level_positions(every, classes) < 0]))
    return classes, level_positions(plain_labels(labels[used]), classes), lost


@dataclass(frozen=True)
class Reading:
    """Turns predictions that were made elsewhere into the survey's terms."""

    classes: np.ndarray | None
    legend: Mapping[str, Any]
    chances: bool = False  # the values are probabilities of the second of two classes

    @classmethod
    def of(cls, classes: np.ndarray | None, values: pd.Series, legend: Any) -> Reading:
        """`values` are all those seen. Classes that only they have are added after the labels'."""
        pairs = {} if legend is None else read_pairs(legend, "--legend")
        if classes is None:
            return cls(None, pairs)
        fractions = not is_text(values) and values.between(0, 1).all() and (values % 1 != 0).any()
        if fractions and len(classes) == 2:
            return cls(classes, pairs, chances=True)
        found = translated(values, pairs).unique()
        new = sorted(found[level_positions(found, classes) < 0])
        if len(new) == len(found) or len(new) > MOST_CLASSES:
            raise InputError(
                f"The labels ({', '.join(map(level_name, classes[:4]))}) do not match the mapped values "
                f"({', '.join(new[:4])}); say which value is which class with --legend, such as "
                f"1=forest,2=water."
            )
        if (
            new
            and classes.dtype.kind in "if"
            and pd.to_numeric(pd.Series(new), errors="coerce").notna().all()
        ):
            return cls(np.append(classes, pd.to_numeric(pd.Series(new))), pairs)
        return cls(np.array([*classes, *new], object) if new else classes, pairs)

    def __call__(self, values: pd.Series) -> Predictions:
        if self.classes is not None and not self.chances:
            return Predictions(level_positions(translated(values, self.legend), self.classes))
        numbers = as_numbers(values, "the predictions").to_numpy()
        if self.classes is None:
            return Predictions(numbers)
        return Predictions((numbers > 0.5).astype(int), np.column_stack([1 - numbers, numbers]))
