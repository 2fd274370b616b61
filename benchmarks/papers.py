"""What the two reproductions share: rounds that are kept on disk, a CSV of results, and a figure."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
from common import each, remembered, show
from matplotlib.axes import Axes

HERE = Path(__file__).resolve().parent
DOCS = HERE.parent / "docs"
KEY = ["part", "case", "measure", "method"]
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#999999")
Rows = Iterator[dict[str, Any]]


def means(rounds: pd.DataFrame, measure: str) -> pd.DataFrame:
    """From a row for each case and round, with a column for each method: means and their standard errors."""
    values = rounds.melt("case", var_name="method").dropna().groupby(["case", "method"], sort=False)["value"]
    return values.agg(ours="mean", standard_error="sem", rounds="size").reset_index().assign(measure=measure)


@dataclass(frozen=True)
class Part:
    """One experiment. `work` takes a seed, and yields a row for each case."""

    work: Callable[[int], Rows]
    rounds: int
    summarise: Callable[[pd.DataFrame], pd.DataFrame]


def _rows(paper: str, name: str, seed: int) -> list[dict[str, Any]]:
    # By name, since much that a running script holds cannot be pickled for another process.
    return list(import_module(paper).PARTS[name].work(seed))


def _show(name: str, summary: pd.DataFrame) -> None:
    for measure, table in summary.groupby("measure", sort=False):
        text = table["ours"].map("{:.3g}".format) + table["standard_error"].map(" ± {:.2g}".format)
        cells = table.assign(text=text).pivot_table("text", "case", "method", aggfunc="first", sort=False)
        show(f"{name}: {measure}", cells)


def reproduce(paper: str, parts: Mapping[str, Part], description: str | None) -> pd.DataFrame:
    """Run the parts that the command line names, and put their rows in the paper's CSV, which is returned."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rounds", type=int, help="in place of each part's own number")
    parser.add_argument("--parts", nargs="*", choices=parts, default=list(parts))
    options = parser.parse_args()
    path = HERE / f"{paper}.csv"
    published = pd.read_csv(HERE / f"{paper}_published.csv")
    published = published.melt(KEY[:-1], var_name="method", value_name="paper")
    for name in options.parts:
        seeds = range(options.rounds or parts[name].rounds)
        rounds = each(partial(remembered, _rows, paper, name), seeds, name)
        summary = parts[name].summarise(pd.DataFrame([row for rows in rounds for row in rows]))
        _show(name, summary)
        summary = summary.assign(part=name).merge(published, on=KEY, how="left")
        others = pd.read_csv(path).query("part != @name") if path.exists() else None
        table = pd.concat([others, summary]).sort_values("part", key=_in_order(parts), kind="stable")
        table.set_index(KEY).to_csv(path, float_format="%.4g", lineterminator="\n")
    return pd.read_csv(path)


def _in_order(parts: Mapping[str, Part]) -> Callable[[pd.Series], pd.Series]:
    return lambda names: names.map(list(parts).index)


def against_paper(ax: Axes, table: pd.DataFrame, by: str) -> None:
    """Our figures with their standard errors, over the paper's, in a colour for each value of `by`."""
    for colour, (name, rows) in zip(COLOURS, table.groupby(by, sort=False), strict=False):
        ax.errorbar(
            rows["paper"], rows["ours"], rows["standard_error"], fmt="o", ms=4, color=colour, label=name
        )
    ax.axline((0, 0), slope=1, color="grey", linewidth=0.7, zorder=0)
    ax.set_xlabel("the paper")
    ax.spines[["top", "right"]].set_visible(False)
