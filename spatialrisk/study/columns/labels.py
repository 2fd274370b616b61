"""What kind of task the labels make."""

from __future__ import annotations

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.registry import CLASSIFICATION, REGRESSION
from spatialrisk.study.columns.features import why_unusable
from spatialrisk.study.columns.values import FEW_LEVELS, as_numbers, is_text
from spatialrisk.study.request import Request
from spatialrisk.tasks.base import Task, task_type

_LEAST_ROWS = 10


def _infer_task(labels: pd.Series, likely: str | None) -> str:
    if is_text(labels):
        return CLASSIFICATION
    values = as_numbers(labels, "the samples").unique()
    if not (values % 1 == 0).all():
        return REGRESSION
    if likely:
        return likely
    if set(values) <= {0, 1}:
        return CLASSIFICATION
    if len(values) <= FEW_LEVELS:
        raise InputError(
            f"The label {labels.name!r} has {len(values)} distinct whole numbers, which could be classes or "
            "amounts; set task= to classification or regression."
        )
    return REGRESSION


def check_not_row_numbers(labels: pd.Series) -> None:
    own = labels[~labels.index.duplicated()]  # the pixels of one polygon share its row
    if is_text(own) or len(own) < _LEAST_ROWS or not (own.is_unique and (own.dropna() % 1 == 0).all()):
        return
    counts_rows = own.iloc[0] in (0, 1) and (own.diff().iloc[1:] == 1).all()
    if counts_rows or why_unusable(own):
        raise InputError(
            f"The label {labels.name!r} only numbers the rows; set label= to the column of what was observed."
        )


def read_labels(
    layer: pd.DataFrame, used: np.ndarray, request: Request
) -> tuple[Task, np.ndarray, list[str]]:
    """The task, the `used` labels as numbers, and the classes that only unused rows have."""
    if not (request.labelled and request.label):
        return *task_type(REGRESSION).of_array(np.zeros(used.sum())), []
    labels = layer[request.label]
    check_not_row_numbers(labels)
    likely = request.likely_task or (None if request.legend is None else CLASSIFICATION)
    name = request.task or _infer_task(labels.dropna(), likely)
    return task_type(name).read(labels, used, request)
