"""What kind of task the labels make."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.models.task import Classification, Regression, Task
from spatialrisk.registry import CLASSIFICATION, REGRESSION
from spatialrisk.study.columns.features import why_unusable
from spatialrisk.study.columns.values import FEW_LEVELS, as_numbers, is_text, near_miss
from spatialrisk.study.request import Request

MOST_CLASSES = 1000
_LEAST_ROWS = 10
# Of a class or its column, without marks between the words.
_BACKGROUND = re.compile(
    r"(pres(ence)?|occ(urrence)?|random)?(backgrounds?|bg|backg|bkg|pseudoabs(ent|ences?)?)(points?)?"
)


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


def _plain(labels: pd.Series) -> np.ndarray:
    """Labels in a type that sorts, and that any learner takes."""
    values = pd.Series(labels.astype(object).tolist())
    return values.to_numpy() if pd.api.types.is_numeric_dtype(values) else values.astype(str).to_numpy(object)


def _classes(labels: pd.Series) -> np.ndarray:
    classes = np.unique(_plain(labels))
    if len(classes) < 2:
        raise InputError(
            f"The usable samples have only one class ({classes[0]}); at least two classes are needed."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The label {labels.name!r} has {len(classes):,} classes, over the limit of {MOST_CLASSES:,}; "
            "check label=, or set task= to regression."
        )
    names = [level_name(label) for label in classes]
    if pair := near_miss(names, names):
        raise InputError(
            f"The label {labels.name!r} has both {pair[0]!r} and {pair[1]!r}; spell one class one way, or "
            "give two classes distinct names."
        )
    return classes


def check_not_row_numbers(labels: pd.Series) -> None:
    own = labels[~labels.index.duplicated()]  # the pixels of one polygon share its row
    if is_text(own) or len(own) < _LEAST_ROWS or not (own.is_unique and (own.dropna() % 1 == 0).all()):
        return
    counts_rows = own.iloc[0] in (0, 1) and (own.diff().iloc[1:] == 1).all()
    if counts_rows or why_unusable(own):
        raise InputError(
            f"The label {labels.name!r} only numbers the rows; set label= to the column of what was observed."
        )


def _check_not_background(label: str, classes: list[str], *, is_probability_sample: bool) -> None:
    """Points that were drawn to contrast with a species' records say nothing of where it is absent."""
    names = [re.sub(r"[\W_]", "", name.lower()) for name in (label, *classes)]
    found = [
        name for name, plain in zip((label, *classes), names, strict=True) if _BACKGROUND.fullmatch(plain)
    ]
    if names[1:].count("bg") and not re.search("pres|occ", " ".join(names)):  # it may be bare ground
        return
    if found and len(classes) == 2 and not is_probability_sample:
        raise InputError(
            f"{found[0]!r} suggests background points or pseudo-absences. Those are no absences: any error, "
            "share or area would only reflect how many of them were drawn. Use places that were surveyed. If "
            "they all were, rename it."
        )


def read_labels(
    layer: pd.DataFrame, used: np.ndarray, request: Request
) -> tuple[Task, np.ndarray, list[str]]:
    """The task, the `used` labels as numbers, and the classes that only unused rows have."""
    if not (request.labelled and request.label):
        return Regression(), np.zeros(used.sum()), []
    labels = layer[request.label]
    check_not_row_numbers(labels)
    likely = request.likely_task or (None if request.legend is None else CLASSIFICATION)
    if (request.task or _infer_task(labels.dropna(), likely)) == REGRESSION:
        return Regression(), as_numbers(labels[used], "the samples").to_numpy(), []
    classes = _classes(labels[used])
    _check_not_background(
        request.label, list(map(level_name, classes)), is_probability_sample=bool(request.design)
    )
    every = np.unique(_plain(labels.dropna()))
    lost = [level_name(label) for label in every[level_positions(every, classes) < 0]]
    return Classification(classes), level_positions(_plain(labels[used]), classes), lost
