"""The report's charts."""

from __future__ import annotations

from collections.abc import Mapping
from textwrap import wrap

import numpy as np
import pandas as pd
from markupsafe import Markup

from spatialrisk.colours import BLUE, GREY, ORANGE
from spatialrisk.numerics.matrices import subsample
from spatialrisk.patterns.curve import shown_radii
from spatialrisk.results.report.pictures.shading import usual_range
from spatialrisk.results.report.pictures.svg import Axis, Panel
from spatialrisk.results.report.words import LCF_TITLE
from spatialrisk.wording import short

SERIES = {"target": GREY, "samples": BLUE, "samples, weighted": ORANGE}  # of a distribution
_WIDTH = 300
_CURVE_WIDTH = 190
_MOST_DOTS = 1500
_SAMPLED = "#e3eef6"
_SMALL_WIDTH = 150
_SMALL_HEIGHT = 100
_BINS = 20
_MOST_LEVELS = 10


def observed_and_predicted(observed: np.ndarray, predicted: np.ndarray, title: str) -> Markup:
    """On equal axes, with the line on which a perfect map's points would lie."""
    axis = Axis.around([observed, predicted], _WIDTH)
    panel = Panel(axis, axis)
    panel.line([0, _WIDTH], [_WIDTH, 0], GREY)
    shown = subsample(np.arange(len(observed)), _MOST_DOTS, np.random.default_rng(0))
    dots = zip(axis(predicted[shown]), panel.down(observed[shown]), strict=True)
    for x, y in dots:
        panel.add("circle", cx=x, cy=y, r=2.2, fill=BLUE, fill_opacity=0.4)
    panel.x_axis(*wrap(f"Predicted {title}", 42))
    panel.y_axis(short(f"Observed {title}", 42))
    return panel.markup()


def response(name: str, by_class: Mapping[str, pd.DataFrame], colours: Mapping[str, str], y: Axis) -> Markup:
    """One predictor's curves, over a band as wide as the samples' range."""
    first = next(iter(by_class.values()))
    is_category = first["value"].isna().all()
    steps = np.arange(len(first)) if is_category else first["value"].to_numpy()
    x = Axis(-0.5, len(first) - 0.5, _CURVE_WIDTH) if is_category else Axis.around(steps, _CURVE_WIDTH)
    panel = Panel(x, y)
    sampled = first["sampled"].to_numpy(bool)
    spans = [(step - 0.5, step + 0.5) for step in steps[sampled]]
    for span in spans if is_category else [tuple(first[["sample_low", "sample_high"]].iloc[0])]:
        left, right = x(np.clip(span, x.low, x.high))
        panel.add("rect", x=left, y=0, width=right - left, height=y.length, fill=_SAMPLED)
    for own, curve in by_class.items():
        down = panel.down(curve["response"].to_numpy())
        if is_category:
            for across, each in zip(x(steps), down, strict=True):
                panel.add("circle", cx=across, cy=each, r=3.5, fill=colours[own])
            continue
        panel.line(x(steps), down, colours[own], stroke_dasharray="3 3")
        panel.line(x(steps[sampled]), down[sampled], colours[own], stroke_width=2.5)
    levels = {float(at): short(level, 15) for at, level in enumerate(first["level"])} if is_category else None
    panel.x_axis(*wrap(name, 28), ticks=levels)
    panel.y_axis()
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
    panel = Panel(Axis(0, r.max(), _WIDTH), Axis(-1.05, 1.05, 270))
    shown = shown_radii(r) & np.isfinite(lcf)
    panel.line([0, _WIDTH], panel.down(0), GREY)
    panel.line(panel.x(r[shown]), panel.down(lcf[shown]), BLUE, stroke_width=2)
    panel.x_axis(f"Distance ({unit})")
    panel.y_axis(LCF_TITLE)
    return panel.markup()
