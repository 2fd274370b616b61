"""Maps to look at: from the rasters where there are any, and else from the target's sampled cells."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from spatialrisk.cells.class_sets import class_columns
from spatialrisk.colours import BLUE, ORANGE
from spatialrisk.errors import InputError
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.layers.polygons import shapes_in
from spatialrisk.io.output.maps import Thumbnail, thumbnail
from spatialrisk.registry import PER_CLASS, mapped_metric
from spatialrisk.results.record import Record
from spatialrisk.results.report.charts import error_label, error_ticks, literal, map_axes, short
from spatialrisk.results.report.words import titled, unit_of
from spatialrisk.study.legends.colours import with_defaults

Rasters = Callable[[Record, str], Thumbnail | None]  # a column's picture, if it has a raster

_LISTED = 20
_PALE = "#e8e8e8"


def _parts(record: Record, column: str) -> tuple[str, str | None]:
    """The map that holds `column`, and the class if it has a band for each."""
    kind, _, name = column.partition("_")
    return (kind, name) if kind in PER_CLASS and name in record.facts.class_names else (column, None)


def drawable(record: Record) -> list[str]:
    """The columns of the sampled cells that are maps."""
    columns = ["prediction", "expected_error", "dissimilarity", "applicability"]
    if record.facts.median_width is not None:  # or else "low" may be the name of a feature
        columns += ["low", "high"]
    if record.facts.mean_plausible is not None:
        columns.append("n_plausible")
        columns += [column for kind in PER_CLASS for column in class_columns(kind, record.facts.class_names)]
    return [column for column in columns if column in record.cells and record.cells[column].notna().any()]


def stored_thumbnail(find: Callable[[str], Path | None], record: Record, column: str) -> Thumbnail | None:
    """`find` gives the path of a file of the record's run, if it wrote one of that name."""
    name, label = _parts(record, column)
    path = find(f"{name}.tif")
    if path is None or (name in PER_CLASS and label is None):
        return None
    band = 1 if label is None else 1 + record.facts.class_names.index(label)
    return thumbnail(path, coordinates(record.cells), band)


def _draw(ax: Any, record: Record, raster: Thumbnail | None, column: str, **style: Any) -> Any:
    xy = coordinates(record.cells)
    codes = record.facts.class_codes if column == "prediction" else None
    if raster:
        values = raster.values
        if codes:
            positions = pd.Index(codes.values()).get_indexer(values.data.ravel())
            values = np.ma.array(positions.reshape(values.shape), mask=values.mask)
        drawn = ax.imshow(values, extent=raster.extent, interpolation="nearest", **style)
        ax.set_ylim(sorted(raster.extent[2:]))
    else:
        shades = pd.Index(codes).get_indexer(record.cells[column]) if codes else record.cells[column]
        room = 6000 * np.prod(ax.get_position().size * ax.figure.get_size_inches())  # in square points
        drawn = ax.scatter(*xy.T, c=shades, s=np.clip(room / len(xy), 1, 30), linewidths=0, **style)
    map_axes(ax, record.cells.crs, float(xy[:, 1].mean()))
    return drawn


def _legend_of(record: Record, column: str) -> dict[str, str] | None:
    """The colour of each value, in their order, for a map of classes."""
    name, label = _parts(record, column)
    colours = with_defaults(record.facts.class_names, record.facts.class_colours or {})
    if name == "applicability":
        return {"outside": ORANGE, "inside": BLUE}
    if name == "plausible" and label is not None:
        return {f"not {label}": _PALE, f"may be {label}": colours[label]}
    return colours if name == "prediction" and colours else None


def _draw_classes(ax: Any, draw: Callable[..., Any], legend: dict[str, str]) -> None:
    colours = list(legend.values())
    draw(cmap=ListedColormap(colours), vmin=-0.5, vmax=len(colours) - 0.5)
    ax.legend(
        [Patch(color=colour) for colour in colours[:_LISTED]],
        [short(label, 25) for label in list(legend)[:_LISTED]],
        title=f"{_LISTED} of {len(legend)} classes" if len(legend) > _LISTED else None,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
    )


def _scale_of(record: Record, column: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """How to colour a map of amounts, and how to draw its colour bar."""
    name, class_name = _parts(record, column)
    if name == "probability":
        bar = {"label": f"probability of {short(str(class_name), 30)}", "format": PercentFormatter(1)}
        return {"cmap": "Blues", "vmin": 0, "vmax": 1}, bar
    if name == "n_plausible":
        most = max(int(record.cells[name].max()), 2)
        style = {"cmap": colormaps["magma_r"].resampled(most), "vmin": 0.5, "vmax": most + 0.5}
        return style, {
            "label": f"plausible classes, at {record.level * 100:g}%",
            "ticks": MaxNLocator(integer=True),
        }
    label = titled(record.options["label"], unit_of(record))
    metric = mapped_metric(record.metric)
    palette, title = {
        "prediction": ("viridis", literal(label)),
        "low": ("viridis", literal(f"{label}: low end of the {record.level * 100:g}% interval")),
        "high": ("viridis", literal(f"{label}: high end of the {record.level * 100:g}% interval")),
        "expected_error": ("magma" if metric == "accuracy" else "magma_r", error_label(metric, record)),
        "dissimilarity": ("cividis", "dissimilarity index (no unit)"),
    }[name]
    together = ["low", "high"] if name in ("low", "high") else [name]  # one scale, so that they compare
    low, high = np.quantile(record.cells[together], [0.01, 0.99])
    bar = {
        "label": title,
        "extend": "both",
        "format": error_ticks(metric) if name == "expected_error" else None,
    }
    return {"cmap": palette, "vmin": low, "vmax": high}, bar


def _draw_zones(ax: Any, record: Record) -> None:
    assert record.zones is not None
    limits = ax.axis()
    shapes = shapes_in(record.zones, record.cells.crs, record.cells.total_bounds, "the zones")
    rings = shapely.get_parts(shapely.boundary(shapes))
    ax.add_collection(LineCollection(list(map(shapely.get_coordinates, rings)), color=BLUE, linewidth=0.6))
    ax.axis(limits)


def find_map(record: Record, rasters: Rasters, column: str) -> Thumbnail | None:
    """The picture of `column`, or None if the sampled cells must serve. It is an error if they cannot."""
    if record.cells.geometry.isna().any():
        raise InputError("The target has no coordinates, so there is no map to draw; assess with coords=.")
    raster = rasters(record, column)
    if raster is None and column not in drawable(record):
        raise InputError(f"There is no map {column!r} to draw; choose from {', '.join(drawable(record))}.")
    return raster


def draw_map(ax: Any, record: Record, raster: Thumbnail | None, column: str) -> Any:
    def draw(**style: Any) -> Any:
        return _draw(ax, record, raster, column, **style)

    if legend := _legend_of(record, column):
        _draw_classes(ax, draw, legend)
        return ax
    style, bar = _scale_of(record, column)
    ax.figure.colorbar(draw(**style), ax=ax, shrink=0.8, **bar)
    if column == "expected_error" and record.zones is not None:
        _draw_zones(ax, record)
    return ax


def draw_probabilities(figure: Any, record: Record, rasters: Rasters, columns: list[str]) -> None:
    """A small map for each class, in rows of four."""
    across = min(len(columns), 4)
    gaps = {"left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.05, "hspace": 0.15}
    panels = figure.subplots(-(-len(columns) // across), across, squeeze=False, gridspec_kw=gaps).ravel()
    for ax in panels:
        ax.set_axis_off()
    for ax, column in zip(panels, columns, strict=False):
        style, bar = _scale_of(record, column)
        drawn = _draw(ax, record, rasters(record, column), column, **style)
        ax.set_title(short(str(_parts(record, column)[1]), 22), fontsize=9)
    figure.colorbar(drawn, ax=panels, shrink=0.7, format=bar["format"], label="probability")


def draw_weights(ax: Any, record: Record) -> None:
    cells, xy, weights = coordinates(record.cells), coordinates(record.samples), record.weights
    ax.scatter(*cells.T, color="#dddddd", s=6, linewidths=0, label="target")
    top = max(weights.max(), 2)
    ax.scatter(*xy.T, s=1 + 120 * weights / max(top, 8), color=BLUE, alpha=0.5, linewidths=0)
    for weight in (1, top):
        ax.scatter(
            [],
            [],
            s=1 + 120 * weight / max(top, 8),
            color=BLUE,
            alpha=0.5,
            linewidths=0,
            label=f"weight {weight:.0f}",
        )
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    map_axes(ax, record.cells.crs, float(cells[:, 1].mean()))
