"""Data that can be read, but probably do not mean what they say."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from spatialrisk.numerics.matrices import subsample
from spatialrisk.risk.verdict import CAUTION, UNRELIABLE, Doubt
from spatialrisk.study.columns.values import FEW_LEVELS, is_text
from spatialrisk.tasks.base import Task

_NINES = [sign * (10**digits - last) for sign in (-1, 1) for digits in range(3, 8) for last in (1, 0.1, 0.01)]
_TYPE_LIMITS = [-128, 255, -32768, -32767, 32767, 65535, -(2**31), 2**31, 2**32]
_USUAL_FILLS = np.array([-99, -99.9, -99.99, -8888, *_NINES, *_TYPE_LIMITS], np.float32)
_HUGE = 1e19
_LEAST_SPIKE = 3  # rows
_YEARS = (1500, 2200)
_MOST_FLAGS = 10
_COMPARED_ROWS = 2000
_DECLARE = "If it marks missing data, declare it with the nodata option."


def _gap(value: float, rest: np.ndarray) -> float:
    """How far `value` lies outside the range of the `rest`, in multiples of that range."""
    beyond = max(rest.min() - value, value - rest.max(), 0)
    return beyond / (np.ptp(rest) or abs(value) or 1)


def _is_usual_fill(value: float, rest: np.ndarray) -> bool:
    could_be_measured = -999 < value < 9999
    return value < 0 <= rest.min() or _gap(value, rest) > (1 if could_be_measured else 0.25)


def _is_spike(value: float, rest: np.ndarray, zero_is_data: bool) -> bool:
    """Whether an extreme that recurs stands apart from the continuous `rest`."""
    if value == 0:
        is_year = (
            rest.min() >= _YEARS[0] and rest.max() <= _YEARS[1] and (rest % 1 == 0).all()
        )  # 0 is "never"
        apart = not (zero_is_data or is_year) and _gap(value, rest) > 1
    else:
        apart = _gap(value, rest) > 10 or (value == -1 and rest.min() >= 0)
    return bool(apart) and len(np.unique(rest)) > FEW_LEVELS


def fill_values(values: np.ndarray, *, zero_is_data: bool = False) -> list[float]:
    """Those of `values` that look like a mark for missing data."""
    huge = np.abs(values) > _HUGE
    usual = huge | np.isin(np.where(huge, 0, values).astype(np.float32), _USUAL_FILLS)
    rest = values[~usual]
    if not len(rest):
        return []
    found = [value for value in np.unique(values[usual]) if _is_usual_fill(value, rest)]
    for value in (rest.min(), rest.max()):
        others = rest[rest != value]
        if len(others) and len(rest) - len(others) >= _LEAST_SPIKE and _is_spike(value, others, zero_is_data):
            found.append(value)
    return found


def _flag_codes(mapped: np.ndarray, labels: np.ndarray) -> list[float]:
    """The few whole numbers, far above all else in a map, by which products mark water, cloud or towns."""
    distinct, counts = np.unique(mapped, return_counts=True)
    if len(distinct) <= FEW_LEVELS:
        return []
    first = int(np.diff(distinct).argmax()) + 1
    codes = distinct[first:]
    are_codes = len(codes) <= _MOST_FLAGS and (codes % 1 == 0).all() and counts[first:].max() >= _LEAST_SPIKE
    return list(codes) if are_codes and _gap(codes[0], np.append(distinct[:first], labels)) > 0.5 else []


def doubts_of_fill(
    title: str,
    samples: pd.Series,
    cells: pd.Series | None,
    *,
    verdict: str,
    zero_is_data: bool = False,
    labels: np.ndarray | None = None,
) -> Iterator[Doubt]:
    """`labels` are given where the values are predictions of them."""
    if is_text(samples) or (cells is not None and is_text(cells)):
        return
    at_samples = samples.to_numpy(float)
    at_cells = np.empty(0) if cells is None else cells.to_numpy(float)
    zero_is_data = (
        zero_is_data or np.mean(at_samples == 0) > 0.5
    )  # nobody samples mostly where data are missing
    values = np.append(at_samples, at_cells)
    found = fill_values(values, zero_is_data=zero_is_data)
    if labels is not None:
        found = found or _flag_codes(values, labels)
    for value in found[:3]:
        counts = {"samples": np.sum(at_samples == value), "sampled cells": np.sum(at_cells == value)}
        where = " and ".join(f"{count:,} of the {side}" for side, count in counts.items() if count)
        yield Doubt(
            verdict, f"The value {value:.10g} in {title} ({where}) looks like a fill value. {_DECLARE}"
        )


def doubts_of_blank_cells(cells: pd.DataFrame) -> Iterator[Doubt]:
    """Exports often write 0 in every band where the image has no data."""
    zero = (cells == 0).to_numpy()
    blank = zero.all(axis=1).sum()
    only_there = (zero.sum(axis=0) <= 1.1 * blank).all()
    if cells.shape[1] >= 3 and blank >= _LEAST_SPIKE and only_there and cells.nunique().min() > FEW_LEVELS:
        yield Doubt(CAUTION, f"Every feature is 0 in {blank / len(cells):.1%} of the target. {_DECLARE}")


def doubts_of_copies(features: pd.DataFrame, y: np.ndarray, task: Task) -> Iterator[Doubt]:
    rows = subsample(np.arange(len(y)), _COMPARED_ROWS, np.random.default_rng(0))
    for name, feature in features.iloc[rows].items():
        if task.is_copy(feature, y[rows]):
            yield Doubt(
                UNRELIABLE,
                f"The feature {name!r} is a copy of the label, so the model is told its answer. Leave it out "
                "with the features option.",
            )


def doubts_of_class_names(classes: Sequence[str]) -> Iterator[Doubt]:
    for name in classes:
        if re.fullmatch(r"(?i)<(null|na)>|#[a-z/0]+[!?]?|no ?data|\?+|--+", name):  # as programs write a gap
            yield Doubt(CAUTION, f"The label {name!r} was read as a class. {_DECLARE}")
