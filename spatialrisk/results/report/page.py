"""report.html: one file, with its pictures inside."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from textwrap import wrap
from typing import Any

from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from spatialrisk.models.encoding import level_name
from spatialrisk.numerics.parallel import spans
from spatialrisk.registry import MAPS
from spatialrisk.results.record import Record
from spatialrisk.results.report import atlas, charts, tuning
from spatialrisk.results.report.notebook import render
from spatialrisk.results.report.paragraph import methods_paragraph, references
from spatialrisk.results.report.words import shows_applicability
from spatialrisk.study.columns.values import as_numbers

_DPI, _EMS_PER_INCH = 170, 6
_PANELS, _MOST_PANELS = 20, 120  # to a picture, which fits a page; and in all
_MOST_PROBABILITIES = 12
_MOST_IMPORTANT = 25
_PANEL_HEIGHT = 1.15  # inches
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


def _source(figure: Figure) -> dict[str, Any]:
    """An image's attributes. All are shown at one scale, so that their lettering matches."""
    figure.set_dpi(_DPI)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        # Measured here, since `bbox_inches="tight"` would lay the whole figure out once more.
        box = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer()).padded(0.1)
        figure.savefig(
            buffer,
            format="png",
            bbox_inches=box,
            metadata={"Software": None},
            pil_kwargs={"compress_level": 3},
        )
    return {
        "src": "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode(),
        "style": f"width: {box.width * _EMS_PER_INCH:.1f}em",
    }


def _picture(draw: Callable[[Any], Any], width: float = 4.2, height: float = 3.4) -> dict[str, Any]:
    figure = Figure((width, height))
    draw(figure.subplots())
    return _source(figure)


def _stored_as(name: str, table: Any) -> str:
    """A feature's column, which was renamed if a result column took its name."""
    return f"{name}_input" if f"{name}_input" in table and name.lower() in _RESULT_COLUMNS else name


def _distributions(record: Record, names: list[str]) -> dict[str, Any]:
    categorical = record.facts.categorical
    # Gaps in inches, for the longest labels. Matplotlib's layout engines would triple the time to draw.
    gap = 0.35 + max(
        0.16 * len(wrap(name, charts.LABEL_WIDTH)) + 0.7 * (name in categorical) for name in names
    )
    rows = -(-len(names) // 4)
    height = rows * (_PANEL_HEIGHT + gap) - gap
    figure = Figure((7.7, height))
    grid = figure.add_gridspec(
        rows, 4, left=0, right=1, bottom=0, top=1, wspace=0.35, hspace=gap / _PANEL_HEIGHT
    )
    for place, name in enumerate(names):
        samples, cells = (side[_stored_as(name, side)] for side in (record.samples, record.cells))
        if name in categorical:
            samples, cells = (side.astype(object).map(level_name).str.strip() for side in (samples, cells))
        else:
            samples = as_numbers(samples, "the samples")  # they are stored as the user wrote them
        ax = figure.add_subplot(grid[place], ylabel="" if place % 4 else "Share")
        charts.distribution(ax, name, samples, record.weights, cells, name in categorical)
    above = (0.5, 1 + 0.1 / height)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="lower center", bbox_to_anchor=above, ncols=3, frameon=False
    )
    return _source(figure)


def _clustering(ax: Any, record: Record) -> None:
    assert record.lcf is not None
    r, unit = record.lcf["r"], record.facts.unit
    if unit == "m" and r.max() >= 5000:
        r, unit = r / 1000, "km"
    charts.lcf_curve(ax, r, record.lcf["lcf"], unit, f"samples, mean {record.lcf_auc:.2f}")


def _probabilities(record: Record, rasters: atlas.Rasters, columns: list[str]) -> tuple[dict[str, Any], str]:
    """The picture, and its caption."""
    commonest = record.cells[columns].mean().nlargest(_MOST_PROBABILITIES).index
    shown = [column for column in columns if column in commonest]
    figure = Figure((min(len(shown), 4) * 1.9 + 1, 2.1 * -(-len(shown) // 4)))
    atlas.draw_probabilities(figure, record, rasters, shown)
    which = "each class" if shown == columns else f"the {len(shown)} commonest classes"
    return _source(figure), f"The probability of {which}, calibrated for the target."


def _search(record: Record) -> dict[str, Any] | None:
    search = record.facts.tuning
    if search is None:
        return None
    shares = dict(list(search.importance.items())[:_MOST_IMPORTANT])
    return {
        "candidates": _picture(
            partial(charts.candidates, record=record), 6, 0.6 + 0.3 * len(search.candidates)
        ),
        "importance": _picture(partial(charts.importance, shares=shares), 6, 0.6 + 0.25 * len(shares)),
    }


def _pictures(record: Record, folder: Path, features: list[str]) -> dict[str, Any]:
    placed = record.cells.geometry.notna().all() and record.samples.geometry.notna().all()
    rasters = partial(atlas.stored_thumbnail, {file.name: file for file in folder.iterdir()}.get)
    drawable = atlas.drawable(record) if placed else []
    if not shows_applicability(record):
        drawable = [name for name in drawable if name not in ("dissimilarity", "applicability")]
    maps = [
        (caption, _picture(partial(atlas.draw_map, record=record, raster=rasters(record, name), column=name)))
        for name, caption in _CAPTIONS.items()
        if name in drawable
    ]
    probable = [column for column in drawable if column.startswith("probability_")]
    return {
        "maps": maps,
        "search": _search(record),
        "probabilities": probable and _probabilities(record, rasters, probable),
        "weights": placed and _picture(partial(atlas.draw_weights, record=record), 6, 4),
        "methods": _picture(partial(charts.methods, record=record), 6.5, 0.6 + 0.3 * len(record.table)),
        "distributions": [_distributions(record, features[at]) for at in spans(len(features), _PANELS)],
        "lcf": record.lcf is not None and _picture(partial(_clustering, record=record), 6, 3),
    }


def write_page(record: Record, folder: Path) -> None:
    """Write report.html into `folder`, from the record and the maps that are already there."""
    importance = record.facts.importance
    features = sorted(importance, key=lambda name: -importance[name]) if shows_applicability(record) else []
    with rc_context({"font.size": 9, "axes.spines.top": False, "axes.spines.right": False}):
        pictures = _pictures(record, folder, features[:_MOST_PANELS])
    methods = methods_paragraph(record)
    text = render(
        "report.html",
        record,
        pictures=pictures,
        tuning=tuning,
        methods=methods,
        references=references(methods),
        hidden=max(0, len(features) - _MOST_PANELS),
    )
    (folder / "report.html").write_text(text, encoding="utf-8")
