"""report.html: one file, with its pictures inside."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from markupsafe import Markup

from spatialrisk.models.encoding import level_name
from spatialrisk.registry import MAPS
from spatialrisk.results.record import Record
from spatialrisk.results.report import audit, tuning
from spatialrisk.results.report.notebook import render
from spatialrisk.results.report.paragraph import methods_paragraph, references
from spatialrisk.results.report.pictures import intervals, shading, svg_charts, svg_maps
from spatialrisk.results.report.words import shows_applicability
from spatialrisk.study.columns.values import as_numbers

_MOST_PANELS = 120
_MOST_PROBABILITIES = 12
_MOST_IMPORTANT = 25
_RESULT_COLUMNS = (*MAPS, "expected_loss", "loss", "fold", "weight", "unit", "input_row")
_CAPTIONS = {
    "prediction": "The prediction.",
    "expected_error": "The error to expect at each place.",
    "low": "The low end of each place's interval.",
    "high": "The high end, in the same colours.",
    "n_plausible": "How many classes are plausible at each place.",
    "dissimilarity": "How unlike the samples each place is.",
    "applicability": "The area of applicability.",
}


def _stored_as(name: str, table: Any) -> str:
    """A feature's column, which was renamed if a result column took its name."""
    return f"{name}_input" if f"{name}_input" in table and name.lower() in _RESULT_COLUMNS else name


def _distribution(record: Record, name: str) -> Markup:
    samples, cells = (side[_stored_as(name, side)] for side in (record.samples, record.cells))
    if name not in record.facts.categorical:
        amounts = as_numbers(samples, "the samples")  # they are stored as the user wrote them
        return svg_charts.histogram(name, amounts, record.weights, cells)
    samples, cells = (side.astype(object).map(level_name).str.strip() for side in (samples, cells))
    return svg_charts.levels(name, samples, record.weights, cells)


def _clustering(record: Record) -> Markup | None:
    if record.lcf is None:
        return None
    r = record.lcf["r"].to_numpy()
    lcf = record.lcf["lcf"].to_numpy()
    if record.facts.unit == "m" and r.max() >= 5000:
        return svg_charts.lcf_curve(r / 1000, lcf, "km")
    return svg_charts.lcf_curve(r, lcf, record.facts.unit)


def _probabilities(record: Record, rasters: shading.Rasters, columns: list[str]) -> tuple[list[Markup], str]:
    """The small maps, and their caption."""
    commonest = record.cells[columns].mean().nlargest(_MOST_PROBABILITIES).index
    shown = [column for column in columns if column in commonest]
    maps = [
        svg_maps.small_map(record, rasters(record, column), column, with_key=column == shown[-1])
        for column in shown
    ]
    which = "each class" if shown == columns else f"the {len(shown)} commonest classes"
    return maps, f"The probability of {which}, calibrated for the target."


def _search(record: Record) -> dict[str, Markup] | None:
    search = record.facts.tuning
    if search is None:
        return None
    return {
        "candidates": svg_charts.intervals(intervals.of_candidates(record)),
        "importance": svg_charts.importance(dict(list(search.importance.items())[:_MOST_IMPORTANT])),
    }


def _pictures(record: Record, folder: Path, features: list[str]) -> dict[str, Any]:
    placed = record.cells.geometry.notna().all() and record.samples.geometry.notna().all()
    rasters = partial(shading.stored_thumbnail, {file.name: file for file in folder.iterdir()}.get)
    drawable = shading.drawable(record) if placed else []
    if not shows_applicability(record):
        drawable = [name for name in drawable if name not in ("dissimilarity", "applicability")]
    maps = [
        (caption, svg_maps.one_map(record, rasters(record, name), name))
        for name, caption in _CAPTIONS.items()
        if name in drawable
    ]
    probable = [column for column in drawable if column.startswith("probability_")]
    return {
        "maps": maps,
        "search": _search(record),
        "probabilities": probable and _probabilities(record, rasters, probable),
        "weights": placed and svg_maps.weights_map(record),
        "methods": svg_charts.intervals(intervals.of_methods(record)),
        "distributions": [_distribution(record, name) for name in features],
        "series": svg_charts.SERIES,
        "lcf": _clustering(record),
    }


def write_page(record: Record, folder: Path) -> None:
    """Write report.html into `folder`, from the record and the maps that are already there."""
    importance = record.facts.importance
    features = sorted(importance, key=lambda name: -importance[name]) if shows_applicability(record) else []
    methods = methods_paragraph(record)
    text = render(
        "report.html",
        record,
        pictures=_pictures(record, folder, features[:_MOST_PANELS]),
        tuning=tuning,
        audit=audit,
        methods=methods,
        references=references(methods),
        hidden=max(0, len(features) - _MOST_PANELS),
    )
    (folder / "report.html").write_text(text, encoding="utf-8")
