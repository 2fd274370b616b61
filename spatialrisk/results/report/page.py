"""report.html: one file, with its pictures inside."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from spatialrisk.models.encoding import level_name
from spatialrisk.registry import MAPS
from spatialrisk.results.explanation import Explanation
from spatialrisk.results.record import Record
from spatialrisk.results.report import audit, change, explaining, tables, tuning, words
from spatialrisk.results.report.change import MEAN, TOTAL
from spatialrisk.results.report.lead import leads
from spatialrisk.results.report.notebook import render
from spatialrisk.results.report.paragraph import methods_paragraph, references
from spatialrisk.results.report.pictures import bars, intervals, shading, svg_charts
from spatialrisk.results.report.pictures.viewer import Frame, Layer, viewer
from spatialrisk.study.columns.values import as_numbers
from spatialrisk.wording import in_words

_MOST_PANELS = 120
_MOST_PROBABILITIES = 8
_RESULT_COLUMNS = (*MAPS, "expected_loss", "loss", "fold", "weight", "unit", "input_row")
_CAPTIONS = {
    "prediction": "",
    "direction": "A change is clear where the cell's interval does not hold 0.",
    "expected_error": "The error to expect at each place.",
    "low": "The true value should lie between this and the high end.",
    "high": "It has the same colours as the low end.",
    "n_plausible": "Where one class is plausible, the map is sure of it.",
    "applicability": "Outside it, the predictors are unlike any sample's, and the map is untested.",
    "dissimilarity": "The distance to the most similar sample, in the predictors.",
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


def _zones(record: Record) -> list[tuple[str, Any]]:
    """Each zone's shape, with its name and its main figure."""
    if record.zones is None:
        return []
    figures = words.metric_title(record) + " " + tables.zone_table(record).iloc[:, 0]
    if record.emissions is not None:
        rows = record.emissions.set_index("zone")
        figures = rows.apply(
            lambda row: "emissions {} ({})".format(*in_words(row[TOTAL], row["unit"])), axis=1
        )
    elif record.totals is not None and not record.facts.class_names:
        rows = record.totals.dropna(subset="mean").set_index("zone")
        unit = words.unit_of(record)
        figures = rows.apply(lambda row: "mean {} ({})".format(*in_words(row[MEAN], unit)), axis=1)
    texts = [f"{name}: {figures[name]}" if name in figures else str(name) for name in record.zones["zone"]]
    return list(zip(texts, shading.zone_shapes(record), strict=True))


def _map(record: Record, folder: Path) -> dict[str, Any] | None:
    if record.cells.geometry.isna().any() or record.samples.geometry.isna().any():
        return None
    drawable = shading.drawable(record)
    if not words.shows_applicability(record):
        drawable = [name for name in drawable if name not in ("dissimilarity", "applicability")]
    titles = words.layer_titles(record)
    shown = {name: (titles[name], caption) for name, caption in _CAPTIONS.items() if name in drawable}
    probable = [column for column in drawable if column.startswith("probability_")]
    for column in record.cells[probable].mean().nlargest(_MOST_PROBABILITIES).index:
        shown[column] = (f"Probability of {column.partition('_')[2]}", "It is calibrated for the target.")
    if not shown:
        return None
    find = {file.name: file for file in folder.iterdir()}.get
    rasters = {column: shading.stored_thumbnail(find, record, column) for column in shown}
    frame = Frame.of(record.cells, next(filter(None, rasters.values()), None))
    units = dict.fromkeys(("prediction", "low", "high"), words.unit_of(record))
    units["expected_error"] = words.unit_of(record, record.metric)
    layers = []
    for column, raster in rasters.items():
        values = shading.values(record, raster, column)
        values = frame.of_raster(raster._replace(values=values)) if raster else frame.of_cells(values)
        layers.append(Layer(*shown[column], shading.key_of(record, column), values, units.get(column, "")))
    points = {"Samples": record.samples}
    if record.checked is not None and record.checked.geometry.notna().all():
        points["Checked points"] = (
            record.checked.to_crs(record.cells.crs) if record.cells.crs else record.checked
        )
    return viewer(frame, layers, points=points, zones=_zones(record))


def _scatter(record: Record) -> Markup | None:
    if record.facts.class_names:
        return None
    samples = record.samples.dropna(subset="prediction")
    observed = as_numbers(samples[_stored_as(record.options["label"], samples)], "the samples").to_numpy()
    title = words.response_title(record)
    return svg_charts.observed_and_predicted(observed, samples["prediction"].to_numpy(float), title)


def _pictures(record: Record, features: list[str]) -> dict[str, Any]:
    explained = None
    if record.importance is not None and record.curves is not None:
        explanation = Explanation(
            importance=record.importance, curves=record.curves, title=words.response_title(record)
        )
        explained = explaining.drawn(explanation, record.facts.class_colours)
    return {
        "totals": list(filter(None, map(bars.intervals, intervals.of_totals(record)))),
        "scatter": _scatter(record),
        "explained": explained,
        "candidates": record.facts.tuning and bars.intervals(intervals.of_candidates(record)),
        "methods": bars.intervals(intervals.of_methods(record)),
        "distributions": [_distribution(record, name) for name in features],
        "series": svg_charts.SERIES,
        "lcf": _clustering(record),
    }


def _with_arrows_rightward(page: str, transitions: Sequence[str]) -> str:
    """In a script that runs from right to left, a transition's arrow would be turned round."""
    if not {"R", "AL"} & set(map(unicodedata.bidirectional, "".join(transitions))):
        return page
    for arrow in (" -&gt; ", r" -\u003e "):  # in the text, and in the map's JSON
        page = page.replace(arrow, "\N{LEFT-TO-RIGHT MARK}" + arrow)
    return page.replace("</style>", "bdi, output strong { direction: ltr; }\n</style>", 1)


def write_page(record: Record, folder: Path) -> None:
    """Write report.html into `folder`, from the record and the maps that are already there."""
    importance = record.facts.importance
    features = (
        sorted(importance, key=lambda name: -importance[name]) if words.shows_applicability(record) else []
    )
    methods = methods_paragraph(record)
    usual_title = (
        "Change between two dates" if record.facts.is_change else f"The map of {record.options['label']}"
    )
    if record.facts.class_names and not (record.facts.refits or record.facts.is_change):
        usual_title = "The accuracy of a map, and its areas"  # its label is the reference's column
    text = render(
        "report.html",
        record,
        title=record.options.get("title") or usual_title,
        leads=leads(record),
        map=_map(record, folder),
        sections=list(change.sections(record)),
        pictures=_pictures(record, features[:_MOST_PANELS]),
        tuning=tuning,
        audit=audit,
        methods=methods,
        references=references(methods),
        hidden=max(0, len(features) - _MOST_PANELS),
    )
    if record.facts.is_change:
        text = _with_arrows_rightward(text, record.facts.class_names)
    (folder / "report.html").write_text(text, encoding="utf-8")
