"""Which class each mapped value stands for."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import level_name
from spatialrisk.registry import MOST_CLASSES
from spatialrisk.study.columns.values import is_text, near_miss
from spatialrisk.study.legends.given import Legend, translated, unnamed


def listing(names: Collection[str]) -> str:
    return ", ".join(list(names)[:5]) + (", ..." if len(names) > 5 else "")


def legend_of_file(values: pd.Series, names: Mapping[int, str], classes: list[str]) -> Legend:
    """The names that the map's file gives its classes, unless the labels are its codes."""
    legend = {str(code): name for code, name in names.items()}
    as_codes, as_names = (len(set(translated(values, each, classes)) & set(classes)) for each in ({}, legend))
    return legend if as_names >= as_codes else {}


def probability_scale(values: pd.Series, legend: Legend, classes: list[str]) -> int | None:
    """The value that means "certain", if `values` are the probabilities of one of two classes."""
    tops = set(legend) - {"0"}
    top = tops.pop() if len(tops) == 1 else ""
    certain = int(top) if top.isdigit() and int(top) >= 100 else 1
    if len(classes) != 2 or is_text(values):
        return None
    return certain if values.between(0, certain).all() and not values.isin([0, certain]).all() else None


def probable_class(legend: Legend, classes: list[str], certain: int) -> int:
    """The position of the class whose probability is mapped: by the legend, or else the second."""
    if not legend:
        return 1
    names = {key: level_name(name) for key, name in legend.items()}
    if set(names) <= {"0", str(certain)} and set(names.values()) <= set(classes):
        # The class at 0 is the other one of the two.
        stated = {
            classes.index(name) if key != "0" else 1 - classes.index(name) for key, name in names.items()
        }
        if len(stated) == 1:
            return stated.pop()
    first, second = classes
    raise InputError(
        f"The predictions are probabilities, so legend= must say which label ({first} or {second}) {certain} "
        f"stands for, such as {certain}={first}; it has {listing([f'{k}={v}' for k, v in names.items()])}."
    )


def _check_named(values: pd.Series, legend: Legend, classes: list[str]) -> None:
    if missing := unnamed(values, [*legend, *classes]):
        raise InputError(
            f"The predictions have the value {listing(missing)}, which legend= does not name. Add it, or "
            f"declare it with nodata=.{_percent_hint(values, classes)}"
        )


def _percent_hint(values: pd.Series, classes: list[str]) -> str:
    if len(classes) != 2 or is_text(values) or len(values) < 10:
        return ""
    return f" For scaled probabilities, name the ends, as for percent: 0={classes[0]},100={classes[1]}."


def match_classes(
    classes: list[str], *, at_samples: pd.Series, everywhere: pd.Series, legend: Legend, stated: bool
) -> tuple[list[str], list[str]]:
    """The classes that only the map has, and notes. A partial match is refused."""
    mapped = set(translated(everywhere, legend, classes))
    listed = set(map(level_name, legend.values()))
    only_mapped = sorted(mapped - set(classes))
    only_labels = [name for name in classes if name not in mapped | listed]
    if pair := near_miss(only_mapped, classes):
        raise InputError(
            f"The predictions have the class {pair[0]!r} and the labels {pair[1]!r}; spell them alike, or "
            "say which value is which label with legend=."
        )
    if stated:
        _check_named(everywhere, legend, classes)
    sampled = sorted(set(translated(at_samples, legend, classes)) - set(classes))
    too_many = len(only_mapped) > MOST_CLASSES or (not legend and len(sampled) > max(len(classes), 3))
    if len(only_mapped) == len(mapped) or too_many:
        raise InputError(
            f"The labels ({listing(classes)}) do not match the mapped values ({listing(only_mapped)}); "
            "say which value is which class with legend=, such as 1=forest,2=water, and declare fill values "
            f"with nodata=.{_percent_hint(everywhere, classes)}"
        )
    if sampled and only_labels:
        raise InputError(
            f"The classes match only in part: the predictions have {listing(sampled)}, and the labels "
            f"{listing(only_labels)}. Say which value is which label with legend=. If they really differ, "
            "list every class there, giving those that are never mapped an unused value."
        )
    notes = []
    if only_mapped:
        notes.append(f"The map has the class {listing(only_mapped)}, but no sample does.")
    if only_labels and legend:
        notes.append(
            f"The legend has no {listing(only_labels)}, so those samples count as wrongly mapped. Leave a "
            "label blank where the point could not be judged."
        )
    return only_mapped, notes
