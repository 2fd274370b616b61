"""report.html: one file, with its pictures inside."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from spatialrisk.report import atlas, charts, words
from spatialrisk.report.folder import MAPS
from spatialrisk.report.record import Record
from spatialrisk.risk.encoding import level_name

_PANELS = 24
_RESULT_COLUMNS = (*MAPS, "expected_loss", "loss", "fold", "weight", "unit", "input_row")
_CAPTIONS = {
    "prediction": "The prediction.",
    "expected_error": "The error to expect at each place.",
    "dissimilarity": "How unlike the samples each place is.",
    "applicability": "The area of applicability.",
}


def _source(figure: Figure) -> str:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format="png", dpi=130, bbox_inches="tight", metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _picture(draw: Callable[[Any], Any], width: float = 4.8, height: float = 3.8) -> str:
    figure = Figure((width, height))
    draw(figure.subplots())
    return _source(figure)


def _stored_as(name: str, table: Any) -> str:
    """A feature's column, which was renamed if a result column took its name."""
    return f"{name}_input" if f"{name}_input" in table and name.lower() in _RESULT_COLUMNS else name


def _distributions(record: Record, names: list[str]) -> str:
    rows = -(-len(names) // 4)
    figure = Figure((9.6, 1.8 * rows + 0.4), layout="constrained")
    for place, name in enumerate(names):
        categorical = name in record.diagnostics["categorical"]
        samples, cells = (side[_stored_as(name, side)] for side in (record.samples, record.cells))
        if categorical:
            samples, cells = (side.astype(object).map(level_name) for side in (samples, cells))
        ax = figure.add_subplot(rows, 4, place + 1, ylabel="" if place % 4 else "Share")
        charts.distribution(ax, name, samples, record.weights, cells, categorical)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return _source(figure)


def _pictures(record: Record, folder: Path, features: list[str]) -> dict[str, Any]:
    placed = record.cells.geometry.notna().all() and record.samples.geometry.notna().all()
    maps = [
        (_CAPTIONS[name], _picture(partial(atlas.draw_map, record=record, folder=folder, name=name)))
        for name in MAPS
        if placed and name in record.cells
    ]
    curve = record.lcf
    return {
        "maps": maps,
        "weights": placed and _picture(partial(atlas.draw_weights, record=record), 6, 4.4),
        "methods": _picture(partial(charts.methods, record=record), 6.5, 0.6 + 0.3 * len(record.table)),
        "distributions": _distributions(record, features[:_PANELS]),
        "lcf": curve is not None
        and _picture(
            lambda ax: charts.lcf_curve(
                ax, curve["r"], curve["lcf"], record.diagnostics["unit"], f"samples, AUC {record.lcf_auc:.2f}"
            ),
            6,
            3,
        ),
    }


def write_page(record: Record, folder: Path) -> None:
    """Write report.html into `folder`, from the record and the maps that are already there."""
    importance = record.diagnostics["importance"]
    features = sorted(importance, key=importance.get, reverse=True)
    with rc_context({"font.size": 9, "axes.spines.top": False, "axes.spines.right": False}):
        pictures = _pictures(record, folder, features)
    pages = Environment(
        loader=PackageLoader("spatialrisk.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    text = pages.get_template("report.html").render(
        record=record, words=words, pictures=pictures, hidden=max(0, len(features) - _PANELS)
    )
    (folder / "report.html").write_text(text, encoding="utf-8")
