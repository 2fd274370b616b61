"""What the charts of estimates with their intervals show."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from spatialrisk.registry import WHOLE
from spatialrisk.results.record import Record
from spatialrisk.results.report.words import (
    RATES,
    compared,
    error_label,
    method_title,
    titled,
    total_unit,
    unit_of,
)
from spatialrisk.scans.dates import ARROW
from spatialrisk.units import per_area

_MOST_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class Intervals:
    table: pd.DataFrame  # `estimate`, `low`, `high` and any `mapped`, by each row's label
    chosen: int | None  # the position of the row to highlight
    title: tuple[str, ...]  # of the axis, a line each
    percent: bool
    reference: float | None = None  # where to draw a line through all the rows


def of_methods(record: Record) -> Intervals:
    table = compared(record)
    return Intervals(
        table=table.rename(index=lambda name: method_title(name, record)),
        chosen=list(table.index).index(record.method),
        title=(f"{error_label(record.metric, record)}, with {record.level * 100:g}% intervals",),
        percent=record.metric in RATES,
    )


def of_candidates(record: Record) -> Intervals:
    """A search's models. Each bar is the paired interval of a difference from the winner, which is first."""
    table = pd.DataFrame(record.facts.search.candidates).set_index("model").dropna(subset="estimate")
    best = table["estimate"].iloc[0]
    return Intervals(
        table=table.assign(low=best + table["difference_low"], high=best + table["difference_high"]),
        chosen=0,
        title=(
            error_label(record.metric, record),
            f"with {record.level * 100:g}% intervals of the difference from the winner",
        ),
        percent=record.metric in RATES,
        reference=best,
    )


def _of_rows(
    rows: pd.DataFrame, names: pd.Series, title: str, *, factor: float | None, percent: bool
) -> Intervals:
    """The largest rows of a table like the totals. With a `factor` per hectare, their totals."""
    table = rows[["mean", "low", "high", "mapped"]].rename(columns={"mean": "estimate"})
    if factor:
        table = table.mul(factor * rows["area_ha"], axis="index")
    table = table.set_axis(list(names)).dropna(subset="estimate")
    largest = table["estimate"].abs().to_numpy().argsort()[::-1][:_MOST_ROWS]
    return Intervals(table=table.iloc[largest], chosen=None, title=(title,), percent=percent)


def of_totals(record: Record) -> Iterator[Intervals]:
    """Emissions or an amount by zone, and the classes of the whole target."""
    totals = record.totals
    if totals is None:
        return
    if record.emissions is not None and len(record.emissions) > 1:
        zones = record.emissions.iloc[1:]
        rows = zones.assign(
            mean=zones["total"], low=zones["total_low"], high=zones["total_high"], mapped=None
        )
        title = titled("Emissions by zone", zones["unit"].iloc[0])
        yield _of_rows(rows, zones["zone"], title, factor=None, percent=False)
    has_totals = "total" in totals
    if record.facts.class_names:
        rows = totals[totals["zone"] == WHOLE]
        if record.facts.is_change:
            rows = rows[[len(set(name.split(ARROW))) > 1 for name in rows["class"]]]
        title = "Area (ha)" if has_totals else "Share of the target"
        yield _of_rows(rows, rows["class"], title, factor=1.0 if has_totals else None, percent=not has_totals)
        return
    rows = totals if record.zones is None else totals[totals["zone"] != WHOLE]
    density = per_area(unit_of(record)) if has_totals else None
    title = titled("Total", total_unit(record)) if density else titled("Mean", unit_of(record))
    names = rows["zone"].replace(WHOLE, "the whole target")
    yield _of_rows(rows, names, title, factor=density.per_hectare if density else None, percent=False)
