"""Which class each mapped value stands for."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.models.task import Classification
from spatialrisk.study.columns.labels import MOST_CLASSES
from spatialrisk.study.columns.values import is_text, near_miss

Legend = Mapping[str, Any]  # by the `level_name` of each value


def listing(names: Collection[str]) -> str:
    return ", ".join(list(names)[:5]) + (", ..." if len(names) > 5 else "")


def translated(values: pd.Series, legend: Legend, classes: Sequence[str] = ()) -> pd.Series:
    """Each value's name in the legend, or else its own; spelled as in `classes`, where it is one of them."""
    distinct = values.dropna().unique()
    entries = list(legend.values())
    at = level_positions(distinct, list(legend))
    names = [
        level_name(entries[entry] if entry >= 0 else value) for value, entry in zip(distinct, at, strict=True)
    ]
    at = level_positions(names, classes)
    names = [classes[position] if position >= 0 else name for name, position in zip(names, at, strict=True)]
    return values.astype(object).map(dict(zip(distinct, names, strict=True)))


def unnamed(values: pd.Series, names: Sequence[str]) -> list[str]:
    return sorted(map(level_name, values[level_positions(values, names) < 0]))


def legend_of_file(values: pd.Series, names: Mapping[int, str], task: Classification) -> Legend:
    """The names that the map's file gives its classes, unless the labels are its codes."""
    legend = {str(code): name for code, name in names.items()}
    as_codes, as_names = (
        len(set(translated(values, each, task.names)) & set(task.names)) for each in ({}, legend)
    )
    return legend if as_names >= as_codes else {}


def probability_scale(values: pd.Series, legend: Legend, task: Classification) -> int | None:
    """The value that means "certain", if `values` are the probabilities of one of two classes."""
    tops = set(legend) - {"0"}
    certain = int(top) if len(tops) == 1 and (top := tops.pop()).isdigit() and int(top) >= 100 else 1
    if task.width != 2 or is_text(values):
        return None
    return certain if values.between(0, certain).all() and not values.isin([0, certain]).all() else None


def probable_class(legend: Legend, task: Classification, certain: int) -> int:
    """The position of the class whose probability is mapped: by the legend, or else the second."""
    if not legend:
        return 1
    ends = {"0": 0, str(certain): 1}
    names = {key: level_name(name) for key, name in legend.items()}
    if set(names) <= set(ends) and set(names.values()) <= set(task.names):
        stated = {task.names.index(name) ^ (1 - ends[key]) for key, name in names.items()}
        if len(stated) == 1:
            return stated.pop()
    first, second = task.names
    raise InputError(
        f"The predictions are probabilities, so legend= must say which label ({first} or {second}) {certain} "
        f"stands for, such as {certain}={first}; it has {listing([f'{k}={v}' for k, v in names.items()])}."
    )


def _check_named(values: pd.Series, legend: Legend, task: Classification) -> None:
    if missing := unnamed(values, [*legend, *task.names]):
        raise InputError(
            f"The predictions have the value {listing(missing)}, which legend= does not name. Add it, or "
            f"declare it with nodata=.{_percent_hint(values, task)}"
        )


def _percent_hint(values: pd.Series, task: Classification) -> str:
    if task.width != 2 or is_text(values) or len(values) < 10:
        return ""
    return f" For scaled probabilities, name the ends, as for percent: 0={task.names[0]},100={task.names[1]}."


def match_classes(
    task: Classification, *, at_samples: pd.Series, everywhere: pd.Series, legend: Legend, stated: bool
) -> tuple[Classification, list[str]]:
    """`task` with the classes that only the map has added, and notes. A partial match is refused."""
    mapped = set(translated(everywhere, legend, task.names))
    listed = set(map(level_name, legend.values()))
    only_mapped = sorted(mapped - set(task.names))
    only_labels = [name for name in task.names if name not in mapped | listed]
    if pair := near_miss(only_mapped, task.names):
        raise InputError(
            f"The predictions have the class {pair[0]!r} and the labels {pair[1]!r}; spell them alike, or "
            "say which value is which label with legend=."
        )
    if stated:
        _check_named(everywhere, legend, task)
    sampled = sorted(set(translated(at_samples, legend, task.names)) - set(task.names))
    too_many = len(only_mapped) > MOST_CLASSES or (not legend and len(sampled) > max(task.width, 3))
    if len(only_mapped) == len(mapped) or too_many:
        raise InputError(
            f"The labels ({listing(task.names)}) do not match the mapped values ({listing(only_mapped)}); "
            "say which value is which class with legend=, such as 1=forest,2=water, and declare fill values "
            f"with nodata=.{_percent_hint(everywhere, task)}"
        )
    if sampled and only_labels:
        raise InputError(
            f"The classes match only in part: the predictions have {listing(sampled)}, and the labels "
            f"{listing(only_labels)}. Say which value is which label with legend=. If they really differ, "
            "list every class there, giving those that are never mapped an unused value."
        )
    notes = []
    if only_mapped:
        notes.append(f"No sample is labelled {listing(only_mapped)}, which the predictions have.")
    if only_labels and legend:
        notes.append(f"The legend has no {listing(only_labels)}, so those samples count as wrongly mapped.")
    numbers = pd.to_numeric(pd.Series(only_mapped), errors="coerce")
    if not only_mapped:
        return task, notes
    if task.classes.dtype.kind in "if" and numbers.notna().all():
        return Classification(np.append(task.classes, numbers)), notes
    return Classification(np.array([*task.classes, *only_mapped], object)), notes
