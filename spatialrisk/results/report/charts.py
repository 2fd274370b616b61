"""Charts, each drawn on axes that it is given."""

from __future__ import annotations

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.colours import BLUE, GREY, ORANGE
from spatialrisk.registry import METRICS
from spatialrisk.results.record import Record
from spatialrisk.results.report.words import RATES, compared, method_title, metric_name, titled, unit_of

LABEL_WIDTH = 24  # letters, under a small panel


def new_axes(ax: Any) -> Any:
    import matplotlib.pyplot as plt

    return ax or plt.subplots(layout="constrained")[1]


def literal(text: Any) -> str:
    """A user's text, which matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def short(text: str, most: int) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    return literal(text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) :]}")


def error_label(metric: str, record: Record) -> str:
    pattern = METRICS[metric].unit if metric in METRICS else None
    unit = unit_of(record) or f"units of {record.options['label']}"
    return literal(titled(metric_name(metric), pattern.format(unit) if pattern else ""))


def error_ticks(metric: str) -> Any:
    from matplotlib.ticker import PercentFormatter, ScalarFormatter

    return PercentFormatter(1) if metric in RATES else ScalarFormatter()


def intervals(ax: Any, table: pd.DataFrame, labels: list[str], chosen: Any) -> Any:
    """A dot and a bar for each row's estimate, low and high."""
    for place, (name, row) in enumerate(table.iterrows()):
        colour = ORANGE if name == chosen else BLUE
        ax.plot([row["low"], row["high"]], [place, place], color=colour, linewidth=2)
        ax.plot(row["estimate"], place, "o", color=colour)
    ax.set_yticks(range(len(table)), list(map(literal, labels)))
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    return ax


def methods(ax: Any, record: Record) -> Any:
    table = compared(record)
    intervals(ax, table, [method_title(name, record) for name in table.index], record.method)
    ax.set_xlabel(f"{error_label(record.metric, record)}, with {record.level * 100:g}% intervals")
    ax.xaxis.set_major_formatter(error_ticks(record.metric))
    return ax


def candidates(ax: Any, record: Record) -> Any:
    """A search's models. Each bar is the paired interval of a difference from the winner."""
    search = record.facts.search
    table = pd.DataFrame(search.candidates).set_index("model").dropna(subset="estimate")
    level = table["estimate"].iloc[0]
    table = table.assign(low=level + table["difference_low"], high=level + table["difference_high"])
    intervals(ax, table, list(table.index), search.winner)
    ax.axvline(level, color=ORANGE, linewidth=0.8)
    ax.set_xlabel(
        f"{error_label(record.metric, record)}\n"
        f"with {record.level * 100:g}% intervals of the difference from the winner"
    )
    ax.xaxis.set_major_formatter(error_ticks(record.metric))
    return ax


def importance(ax: Any, shares: dict[str, float]) -> Any:
    ax.barh(range(len(shares)), list(shares.values()), color=BLUE)
    ax.set_yticks(range(len(shares)), [short(name, 30) for name in shares])
    ax.set_ylim(len(shares) - 0.5, -0.5)
    ax.set_xlabel("Share of the change in the map")
    ax.xaxis.set_major_formatter(error_ticks("accuracy"))
    return ax


def distribution(
    ax: Any, name: str, samples: pd.Series, weights: np.ndarray, target: pd.Series, categorical: bool
) -> None:
    """One predictor at the samples, before and after weighting, beside the target."""
    series = [
        ("target", target, None, GREY),
        ("samples", samples, None, BLUE),
        ("samples, weighted", samples, weights, ORANGE),
    ]
    if categorical:
        levels = pd.concat([target, samples]).value_counts().index[:10]
        for offset, (label, values, mass, colour) in enumerate(series):
            shares = [np.average(values == level, weights=mass) for level in levels]
            ax.bar(np.arange(len(levels)) + (offset - 1) * 0.28, shares, 0.28, color=colour, label=label)
        ax.set_xticks(range(len(levels)), [short(level, 15) for level in levels], rotation=45, ha="right")
    else:
        edges = np.histogram_bin_edges(
            [], 20, tuple(np.quantile(np.append(samples, target).astype(float), [0.002, 0.998]))
        )
        for label, values, mass, colour in series:
            counts = np.histogram(values.astype(float).clip(edges[0], edges[-1]), edges, weights=mass)[0]
            ax.stairs(
                counts / counts.sum(),
                edges,
                color=colour,
                label=label,
                fill=label == "target",
                alpha=0.35 if label == "target" else 1,
                linewidth=1.5,
            )
        ax.locator_params(axis="x", nbins=3)
    ax.locator_params(axis="y", nbins=3)
    ax.set_xlabel(literal(fill(name, LABEL_WIDTH)))


def lcf_curve(
    ax: Any, r: Any, lcf: Any, unit: str, label: str, envelope: Any = None, colour: str | None = BLUE
) -> Any:
    shown = np.asarray(r) >= np.max(r) / 50  # below this, a few pairs decide the curve
    if envelope is not None:
        ax.fill_between(
            r[shown],
            envelope[0][shown],
            envelope[1][shown],
            color=GREY,
            alpha=0.3,
            linewidth=0,
            label="random patterns",
        )
    ax.plot(r[shown], lcf[shown], color=colour, label=literal(label))
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set(xlabel=f"Distance ({unit})", ylabel="LCF (−1 regular, 0 random, 1 clustered)", ylim=(-1.05, 1.05))
    ax.legend(loc="lower right")
    return ax


def map_axes(ax: Any, crs: Any, latitude: float) -> None:
    degrees = crs is not None and crs.is_geographic
    unit = f" ({crs.axis_info[0].unit_name})" if crs else ""
    ax.set(
        xlabel=("Longitude" if degrees else "East") + unit, ylabel=("Latitude" if degrees else "North") + unit
    )
    ax.set_aspect(1 / max(np.cos(np.radians(latitude)), 0.2) if degrees else 1)
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.locator_params(nbins=3)
    for label in ax.get_yticklabels():
        label.set(rotation=90, verticalalignment="center")
