"""The text that an assessment prints."""

from __future__ import annotations

from textwrap import fill

from spatialrisk.results.record import Record
from spatialrisk.results.report import change
from spatialrisk.results.report.lead import bullets, in_lines, leads
from spatialrisk.results.report.tables import (
    class_table,
    method_table,
    totals_caption,
    totals_table,
    zone_table,
)
from spatialrisk.results.report.words import (
    RISING,
    Section,
    details,
    headline,
    method_title,
    metric_title,
    track_record,
    unweighted,
    verdict_meaning,
    why_methods_differ,
)


def task_line(record: Record) -> str:
    facts = record.facts
    checked = f", joined with {facts.n_checked:,} checked labels" if facts.n_checked else ""
    return (
        f"Task: {record.task} of {record.options['label']!r} from {record.n_samples:,} samples. Method: "
        f"{method_title(facts.first_method or record.method, record)}{checked}."
    )


def worst_zones(record: Record) -> str:
    assert record.zones is not None
    ranked = record.zones.sort_values("estimate", ascending=record.metric in RISING)
    figures = zone_table(record).iloc[:, 0]
    worst = ranked.dropna(subset="estimate")["zone"][:5]
    return "\n".join(
        [f"Worst zones, by {metric_title(record)}:", *(f"  {zone}: {figures[zone]}" for zone in worst)]
    )


def as_text(section: Section) -> str:
    return fill(section.text, 100) + (
        "" if section.table is None else f"\n{section.table.to_string(max_rows=60)}"
    )


def summary(record: Record) -> str:
    parts = [
        f"{fill(headline(record), 100)}\n{fill(unweighted(record), 100)}",
        f"Verdict: {record.verdict}\n{fill(verdict_meaning(record), 100)}\n"
        f"{bullets(record.reasons)}\n{fill(track_record(record), 100)}",
        f"{fill(task_line(record), 100)}\n{bullets(details(record))}",
    ]
    if record.change is not None:
        parts[:0] = [in_lines(leads(record)), *map(as_text, change.sections(record))]
    if len(record.table) > 1:
        parts.append(f"{method_table(record).to_string()}\n{fill(why_methods_differ(record), 100)}")
    if record.classes is not None:
        parts.append(class_table(record).to_string(max_rows=30))
    if record.totals is not None:
        parts.append(f"{fill(totals_caption(record), 100)}\n{totals_table(record).to_string(max_rows=30)}")
    if record.totals_verdict:
        parts.append(
            f"Verdict on the totals: {record.totals_verdict}\n{bullets(record.totals_reasons or ())}"
        )
    if record.zones is not None:
        parts.append(worst_zones(record))
    return "\n\n".join(part.rstrip() for part in parts)
