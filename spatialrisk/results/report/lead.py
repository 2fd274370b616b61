"""The few figures that answer a reader's question, each with the verdict on it. The first leads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import fill

import numpy as np
import pandas as pd

from spatialrisk.registry import WHOLE
from spatialrisk.results.record import Record
from spatialrisk.results.report import words
from spatialrisk.results.report.change import MEAN, TOTAL, greatest_loss
from spatialrisk.totals.table import DESIGN
from spatialrisk.wording import in_words, listed

MEANINGS = {
    "reliable": "This figure can be trusted.",
    "caution": "Use this figure with care.",
    "unreliable": "This figure may be far off.",
}
_MOST_AREAS = 3
_MODEL_BASED = "The points are no probability sample, so this rests on a model of the maps' errors."


@dataclass(frozen=True, kw_only=True)
class Lead:
    title: str
    value: str  # with its unit
    interval: str
    verdict: str | None  # a folder of format 2 has none on its totals
    reasons: Sequence[str] = ()
    remark: str = ""

    @classmethod
    def of(
        cls,
        title: str,
        figures: Sequence[float] | pd.Series,
        unit: str,
        level: float,
        verdict: str | None,
        reasons: Sequence[str] | None = None,
        remark: str = "",
    ) -> Lead:
        value, ends = in_words(figures, unit)
        interval = f"{level * 100:g}% interval: {ends}" if np.isfinite(list(figures)).all() else ""
        return cls(
            title=title, value=value, interval=interval, verdict=verdict, reasons=reasons or (), remark=remark
        )

    def sentence(self) -> str:
        interval = f" ({self.interval})" if self.interval else ""
        return f"{self.title}: {self.value}{interval}. {self.remark}".rstrip()


def bullets(lines: Sequence[str]) -> str:
    return "\n".join(
        fill(line, 100, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False)
        for line in lines
    )


def _with_verdict(lead: Lead) -> str:
    return lead.sentence() + (f" Verdict: {lead.verdict}." if lead.verdict else "")


def answer(leads: Sequence[Lead]) -> str:
    """Each figure with its verdict, and the reasons for the first. Its lines are for a window to wrap."""
    first, *others = map(_with_verdict, leads)
    return "\n".join([first, *(f"- {reason}" for reason in leads[0].reasons), *others])


def in_lines(leads: Sequence[Lead]) -> str:
    """The same for a terminal."""
    first, *others = (fill(_with_verdict(lead), 100) for lead in leads)
    return "\n".join(filter(None, [first, bullets(leads[0].reasons), *others]))


def _extent(title: str, row: pd.Series, level: float, reasons: Sequence[str] | None = None) -> Lead:
    if "total" in row:
        return Lead.of(title, row[TOTAL], "ha", level, row.get("verdict"), reasons)
    return Lead.of(
        f"{title}, as a share of the target", 100 * row[MEAN], "%", level, row.get("verdict"), reasons
    )


def _error(record: Record) -> Lead:
    figures = np.array([record.estimate, *record.interval])
    if record.metric in words.RATES:
        accuracy = words.overall_accuracy(record)
        assert accuracy is not None
        remark = words.beside_trivial_map(record, *accuracy[:2])
        title = "Overall accuracy" + " of the map of change" * record.facts.is_change
        return Lead.of(
            title, 100 * np.array(accuracy), "%", record.level, record.verdict, record.reasons, remark
        )
    title = f"The map's {words.metric_name(record.metric)}"
    remark = "That is the typical error of one cell." if record.metric in ("rmse", "mae") else ""
    unit = words.unit_of(record, record.metric)
    return Lead.of(title, figures, unit, record.level, record.verdict, record.reasons, remark)


def _of_class_change(record: Record, change: pd.DataFrame) -> Iterator[Lead]:
    reasons = record.change_reasons
    if (change["basis"] != DESIGN).iloc[0]:
        reasons = (*(reasons or ()), _MODEL_BASED)
    if record.emissions is not None:
        whole = record.emissions.iloc[0]
        half_width = whole["half_width_percent"]
        remark = "" if pd.isna(half_width) else f"Half its width is {half_width:,.{int(half_width < 10)}f}%."
        if record.factors is not None and (stocks := list(filter(None, record.factors["stock"].unique()))):
            remark += f" The figure is of {listed(stocks)} itself, and was not converted to CO2."
        yield Lead.of(
            "Emissions", whole[TOTAL], whole["unit"], record.level, whole["verdict"], reasons, remark.strip()
        )
        reasons = None
    loss = greatest_loss(change)
    yield _extent(f"Loss of {loss['class']}", loss, record.level, reasons)
    yield _extent(f"Net change of {loss['class']}", change.loc[loss.name + 1], record.level)


def _of_amount(record: Record, whole: pd.Series) -> Iterator[Lead]:
    label = record.options["label"]
    titles = (f"Total {label}", f"Mean {label}")
    if record.facts.is_change:
        titles = ("Change in the total", "Change in the mean")
    judged = (record.level, record.totals_verdict, record.totals_reasons)
    if "total" in whole and words.unit_of(record):
        yield Lead.of(titles[0], whole[TOTAL], words.total_unit(record), *judged)
    yield Lead.of(titles[1], whole[MEAN], words.unit_of(record), *judged)


def leads(record: Record) -> list[Lead]:
    """An amount that adds up leads with its total, and change with its tonnes or hectares."""
    error = _error(record)
    if record.totals is None:
        return [error]
    whole = record.totals[record.totals["zone"] == WHOLE].dropna(subset="mean")
    if record.facts.class_names and record.change is not None:
        return list(_of_class_change(record, record.change))
    if record.facts.class_names:
        is_shown = len(whole) <= _MOST_AREAS and (whole["basis"] == DESIGN).all()
        smallest = whole.sort_values("mean").head(max(len(whole) - 1, 0) * is_shown)
        return [
            error,
            *(_extent(f"Area of {row['class']}", row, record.level) for _, row in smallest.iterrows()),
        ]
    amounts = list(_of_amount(record, whole.iloc[0])) if len(whole) else []
    return [*amounts, error] if len(amounts) > 1 or record.facts.is_change else [error, *amounts]
