"""What the charts of estimates with their intervals show."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from spatialrisk.results.record import Record
from spatialrisk.results.report.words import RATES, compared, error_label, method_title


@dataclass(frozen=True, kw_only=True)
class Intervals:
    table: pd.DataFrame  # `estimate`, `low` and `high`, by each row's label
    chosen: int  # the position of the row to highlight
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
