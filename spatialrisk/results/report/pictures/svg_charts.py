"""The report's charts."""

from __future__ import annotations

from collections.abc import Mapping
from textwrap import wrap

import numpy as np
import pandas as pd
from markupsafe import Markup

from spatialrisk.colours import BLUE, GREY, ORANGE
from spatialrisk.patterns.curve import shown_radii
from spatialrisk.results.report.pictures.intervals import Intervals
from spatialrisk.results.report.pictures.shading import usual_range
from spatialrisk.results.report.pictures.svg import Axis, Panel
from spatialrisk.results.report.words import LCF_TITLE
from spatialrisk.wording import short

SERIES = {"target": GREY, "samples": BLUE, "samples, weighted": ORANGE}  # of a distribution
_WIDTH = 420
_ROW = 26  # the height of a row in a chart of rows
_SMALL_WIDTH = 150
_SMALL_HEIGHT = 100
_BINS = 20
_MOST_LEVELS = 10


def _rows(labels: list[str], x: Axis) -> Panel:
    """A panel with a row at 0, 1, 2 and so on, from the top."""
    panel = Panel(x, Axis(len(labels) - 0.5, -0.5, _ROW * len(labels)))
    for value in x.ticks():
        panel.line(x(value), [0, panel.y.length], "#e4e4e4")
    panel.y_axis(ticks=dict(enumerate(short(label, 45) for label in labels)))
    return panel


def intervals(chart: Intervals) -> Markup:
    figures = chart.table[["estimate", "low", "high"]].to_numpy(float)
    x = Axis.around(figures, _WIDTH, percent=chart.percent)
    panel = _rows(list(chart.table.index), x)
    if chart.reference is not None:
        panel.line(x(chart.reference), [0, panel.y.length], ORANGE)
    for row, (estimate, low, high) in enumerate(x(figures)):
        colour = ORANGE if row == chart.chosen else BLUE
        if np.isfinite([low, high]).all():
            panel.line([low, high], panel.down(row), colour, stroke_width=2.5)
        if np.isfinite(estimate):
            panel.add("circle", cx=estimate, cy=panel.down(row), r=4, fill=colour)
    panel.x_axis(*chart.title)
    return panel.markup()


def importance(shares: Mapping[str, float]) -> Markup:
    x = Axis(0, 1.04 * max(shares.values()) or 1, _WIDTH, percent=True)
    panel = _rows(list(shares), x)
    for row, share in enumerate(shares.values()):
        panel.line([0, x(share)], panel.down(row), BLUE, stroke_width=0.7 * _ROW)
    panel.x_axis("Share of the change in the map")
    return panel.markup()


def _shares(bins: np.ndarray, n_bins: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The share of the rows in each bin. A row in none of them has the bin −1."""
    counts = np.bincount(bins + 1, weights, n_bins + 1)
    return counts[1:] / counts.sum()


def _small_panel(x: Axis, shares: list[np.ndarray]) -> Panel:
    panel = Panel(x, Axis(0, 1.05 * np.max(shares), _SMALL_HEIGHT, percent=True))
    panel.y_axis()
    return panel


def levels(name: str, samples: pd.Series, weights: np.ndarray, target: pd.Series) -> Markup:
    """The commonest levels of a category, for each of `SERIES`."""
    common = pd.concat([target, samples]).value_counts().index[:_MOST_LEVELS]
    sides = ((target, None), (samples, None), (samples, weights))
    shares = [_shares(common.get_indexer(values), len(common), mass) for values, mass in sides]
    panel = _small_panel(Axis(-0.5, len(common) - 0.5, _SMALL_WIDTH), shares)
    bar = 0.28  # of the room for a level
    for offset, colour, heights in zip((-bar, 0, bar), SERIES.values(), shares, strict=True):
        for level, height in enumerate(heights):
            ends = panel.down(np.array([0, height]))
            panel.line(panel.x(level + offset), ends, colour, stroke_width=bar * _SMALL_WIDTH / len(common))
    panel.x_axis(*wrap(name, 24), ticks=dict(enumerate(short(level, 15) for level in common)))
    return panel.markup()


def histogram(name: str, samples: pd.Series, weights: np.ndarray, target: pd.Series) -> Markup:
    """An amount, for each of `SERIES`. The few most extreme values count in the outer bins."""
    edges = np.linspace(*usual_range(np.append(samples, target), 0.002), _BINS + 1)
    sides = ((target, None), (samples, None), (samples, weights))
    shares = [_shares(np.digitize(values.astype(float), edges[1:-1]), _BINS, mass) for values, mass in sides]
    panel = _small_panel(Axis(edges[0], edges[-1], _SMALL_WIDTH), shares)
    across = panel.x(edges.repeat(2))
    filled, *outlined = (panel.down(np.pad(heights.repeat(2), 1)) for heights in shares)
    panel.line(across, filled, "none", fill=GREY, fill_opacity=0.35)
    for down, colour in zip(outlined, (BLUE, ORANGE), strict=True):
        panel.line(across, down, colour, stroke_width=1.5)
    panel.x_axis(*wrap(name, 24))
    return panel.markup()


def lcf_curve(r: np.ndarray, lcf: np.ndarray, unit: str) -> Markup:
    panel = Panel(Axis(0, r.max(), _WIDTH), Axis(-1.05, 1.05, 260))
    shown = shown_radii(r) & np.isfinite(lcf)
    panel.line([0, _WIDTH], panel.down(0), GREY)
    panel.line(panel.x(r[shown]), panel.down(lcf[shown]), BLUE, stroke_width=2)
    panel.x_axis(f"Distance ({unit})")
    panel.y_axis(LCF_TITLE)
    return panel.markup()
