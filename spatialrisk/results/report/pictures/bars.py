"""Charts with a row for each name. They are made of the page's own text, which wraps to any screen."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from spatialrisk.results.report.pictures.intervals import Intervals
from spatialrisk.results.report.pictures.svg import Axis
from spatialrisk.results.report.words import rounded

_NARROWEST = 260  # pixels, in which the ticks' labels must not touch


class Bar(NamedTuple):
    """Its places are in percent of the axis."""

    name: str
    text: str
    start: float | None
    end: float | None
    dot: float | None = None
    mark: float | None = None  # what the map alone says
    is_chosen: bool = False


class Bars(NamedTuple):
    title: str
    rows: list[Bar]
    ticks: dict[float, str]
    line: float | None = None


def _place(axis: Axis, value: float | None) -> float | None:
    return None if value is None or not np.isfinite(value) else round(100 * axis(value) / axis.length, 2)


def ticks_in_percent(axis: Axis) -> dict[float, str]:
    return {round(100 * axis(value) / axis.length, 2): label for value, label in axis.ticks().items()}


def intervals(chart: Intervals) -> Bars | None:
    table = chart.table.reindex(columns=["estimate", "low", "high", "mapped"]).astype(float)
    if table["estimate"].isna().all():
        return None
    has_zero = chart.chosen is None  # amounts are compared with nothing, and estimates with each other
    axis = Axis.around([*table.to_numpy().ravel(), *[0] * has_zero], _NARROWEST, percent=chart.percent)
    rows = [
        Bar(
            name=str(name),
            text=rounded(estimate, low, high, metric="accuracy" if chart.percent else "")[0],
            start=_place(axis, low),
            end=_place(axis, high),
            dot=_place(axis, estimate),
            mark=_place(axis, mapped),
            is_chosen=place == chart.chosen,
        )
        for place, (name, estimate, low, high, mapped) in enumerate(table.itertuples())
    ]
    return Bars(
        ", ".join(chart.title), rows, ticks_in_percent(axis), _place(axis, 0 if has_zero else chart.reference)
    )


def shares(values: pd.Series, title: str) -> Bars:
    axis = Axis(0, 1.04 * values.max() or 1, _NARROWEST, percent=True)
    rows = [Bar(str(name), f"{share:.0%}", 0, _place(axis, share)) for name, share in values.items()]
    return Bars(title, rows, ticks_in_percent(axis))
