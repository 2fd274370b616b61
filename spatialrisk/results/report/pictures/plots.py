"""Charts and maps on a user's Matplotlib axes. Matplotlib is slow to load, so that waits for a call."""

from __future__ import annotations

from typing import Any

import geopandas as gpd
import numpy as np

from spatialrisk.colours import BLUE, GREY, ORANGE
from spatialrisk.io.output.maps import Thumbnail
from spatialrisk.patterns.curve import shown_radii
from spatialrisk.results.record import Record
from spatialrisk.results.report.pictures import shading
from spatialrisk.results.report.pictures.intervals import Intervals
from spatialrisk.results.report.pictures.shading import LISTED, Ramp
from spatialrisk.results.report.words import LCF_TITLE
from spatialrisk.wording import short


def new_axes(ax: Any) -> Any:
    import matplotlib.pyplot as plt

    return ax or plt.subplots(layout="constrained")[1]


def literal(text: Any) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def _tick_format(percent: bool) -> Any:
    from matplotlib.ticker import PercentFormatter, ScalarFormatter

    return PercentFormatter(1) if percent else ScalarFormatter()


def intervals(ax: Any, chart: Intervals) -> Any:
    table = chart.table
    for place, (estimate, low, high) in enumerate(table[["estimate", "low", "high"]].to_numpy()):
        colour = ORANGE if place == chart.chosen else BLUE
        ax.plot([low, high], [place, place], color=colour, linewidth=2)
        ax.plot(estimate, place, "o", color=colour)
    if chart.reference is not None:
        ax.axvline(chart.reference, color=ORANGE, linewidth=0.8)
    ax.set_yticks(range(len(table)), list(map(literal, table.index)))
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    ax.set_xlabel(literal("\n".join(chart.title)))
    ax.xaxis.set_major_formatter(_tick_format(chart.percent))
    return ax


def lcf_curve(
    ax: Any, r: Any, lcf: Any, unit: str, label: str, envelope: Any = None, colour: str | None = BLUE
) -> Any:
    shown = shown_radii(r)
    if envelope is not None:
        low, high = (end[shown] for end in envelope)
        ax.fill_between(r[shown], low, high, color=GREY, alpha=0.3, linewidth=0, label="random patterns")
    ax.plot(r[shown], lcf[shown], color=colour, label=literal(label))
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set(xlabel=f"Distance ({unit})", ylabel=LCF_TITLE, ylim=(-1.05, 1.05))
    ax.legend(loc="lower right")
    return ax


def map_axes(ax: Any, layer: gpd.GeoDataFrame) -> None:
    east, north = shading.axis_titles(layer.crs)
    ax.set(xlabel=east, ylabel=north, aspect=shading.aspect(layer))
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.locator_params(nbins=3, prune="lower")  # or the two labels at the corner would overlap
    for label in ax.get_yticklabels():
        label.set(rotation=90, verticalalignment="center")


def _draw_cells(ax: Any, record: Record, raster: Thumbnail | None, column: str, **style: Any) -> Any:
    values = shading.values(record, raster, column)
    if raster:
        drawn = ax.imshow(values, extent=raster.extent, interpolation="nearest", **style)
        ax.set(xlim=sorted(raster.extent[:2]), ylim=sorted(raster.extent[2:]))
        return drawn
    room = 6000 * np.prod(ax.get_position().size * ax.figure.get_size_inches())  # in square points
    size = np.clip(room / len(values), 1, 30)
    return ax.scatter(*shading.places(record.cells, record.cells).T, c=values, s=size, linewidths=0, **style)


def draw_map(ax: Any, record: Record, raster: Thumbnail | None, column: str) -> Any:
    from matplotlib.collections import LineCollection
    from matplotlib.colors import LinearSegmentedColormap, ListedColormap
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator

    key = shading.key_of(record, column)
    if isinstance(key, Ramp):
        palette: Any = LinearSegmentedColormap.from_list(column, key.stops)
        if key.whole:
            steps = round(key.high - key.low)
            palette = ListedColormap(palette((np.arange(steps) + 0.5) / steps))
        ax.figure.colorbar(
            _draw_cells(ax, record, raster, column, cmap=palette, vmin=key.low, vmax=key.high),
            ax=ax,
            shrink=0.8,
            extend="both" if key.open_ended else "neither",
            label=literal(key.title),
            format=_tick_format(key.percent),
            ticks=MaxNLocator(integer=True) if key.whole else None,
        )
    else:
        colours = list(key.values())
        _draw_cells(ax, record, raster, column, cmap=ListedColormap(colours), vmin=-0.5, vmax=len(key) - 0.5)
        ax.legend(
            [Patch(color=colour) for colour in colours[:LISTED]],
            [literal(short(name, 25)) for name in list(key)[:LISTED]],
            title=f"{LISTED} of {len(key)} classes" if len(key) > LISTED else None,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
        )
    if rings := shading.outlines(record, column, np.mean(ax.get_xlim())):
        ax.add_collection(LineCollection(rings, color=BLUE, linewidth=0.6), autolim=False)
    map_axes(ax, record.cells)
    return ax
