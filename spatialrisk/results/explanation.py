"""The result of `explain`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from spatialrisk.colours import BLUE, GREY
from spatialrisk.models import explaining
from spatialrisk.models.rows import Rows
from spatialrisk.results.json_types import plain
from spatialrisk.results.report.notebook import Summarised
from spatialrisk.results.report.pictures.plots import literal
from spatialrisk.study.legends.colours import with_defaults
from spatialrisk.wording import short

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEANING = (
    "A predictor's importance is how far the map moves when its values are shuffled among the target's "
    "cells. Predictors that say the same thing share their importance, and none is shown to be a cause."
)
_PANELS = 8


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Explanation(Summarised):
    """What moves a map over its target.

    Attributes:
        importance: A row for each predictor, the largest first. The column `importance` adds up to 1.
        curves: For the 30 most important: the map's mean (`response`) if a `predictor` had one `value` or
            `level` everywhere. For classes it is the probability of each `class`. `sampled` says whether the
            samples, which reach from `sample_low` to `sample_high`, cover that value.
    """

    importance: pd.DataFrame
    curves: pd.DataFrame
    title: str  # of the response

    @classmethod
    def of(
        cls,
        outputs: explaining.Outputs,
        cells: Rows,
        samples: pd.DataFrame,
        *,
        categorical: Sequence[str],
        level_names: Mapping[str, Mapping[int, str]],
        classes: Sequence[str] = (),
        title: str,
    ) -> Explanation:
        shares = explaining.importances(outputs, cells)
        names = [name for name in shares if name in cells.features][: explaining.MOST_CURVES]
        curves = explaining.response_curves(
            outputs, cells, samples, names=names, categorical=categorical, classes=classes
        )
        importance = pd.Series(shares, name="importance").rename_axis("predictor").to_frame()
        for name, own in level_names.items():
            rows = curves["predictor"] == name
            curves.loc[rows, "level"] = curves.loc[rows, "level"].replace(
                {str(code): text for code, text in own.items()}
            )
        return cls(importance=importance, curves=curves, title=title)

    def __repr__(self) -> str:
        shares = self.importance["importance"].map("{:.0%}".format).rename_axis(None)
        return f"{fill(MEANING, 100)}\n{shares.to_string(max_rows=30)}"

    def to_dict(self) -> dict[str, Any]:
        """The tables, in JSON's types."""
        tables = {"importance": self.importance.reset_index(), "curves": self.curves}
        return plain(
            {name: table.to_dict("records") for name, table in tables.items()} | {"title": self.title}
        )

    def panels(self, most: int) -> dict[str, dict[str, pd.DataFrame]]:
        """The curves of the first predictors, each by its class. Two classes need only the second's."""
        curves = self.curves.assign(**{"class": self.curves.get("class", "")})
        classes = curves.groupby("class", sort=False)["response"].mean()
        shown = classes.index[1:] if len(classes) == 2 else classes.nlargest(_PANELS).index
        by_name = list(curves[curves["class"].isin(shown)].groupby("predictor", sort=False))[:most]
        return {str(name): dict(list(own.groupby("class", sort=False))) for name, own in by_name}

    def plot(self) -> Figure:
        """Draw the importances and the first curves. A curve is dashed beyond the samples."""
        import matplotlib.pyplot as plt

        panels = self.panels(_PANELS)
        n_rows = -(-(len(panels) + 1) // 3)
        figure = plt.figure(figsize=(10, 2.8 * n_rows), layout="constrained")
        first = figure.add_subplot(n_rows, 3, 1)
        shares = self.importance["importance"].head(12)[::-1]
        first.barh([literal(short(name, 25)) for name in shares.index], 100 * shares, color=BLUE)
        first.set_xlabel("Importance (%)")
        ax = None
        for place, (name, by_class) in enumerate(panels.items(), 2):
            ax = figure.add_subplot(n_rows, 3, place, sharey=ax)
            colours = with_defaults(list(by_class), {"": BLUE})
            for own, curve in by_class.items():
                _draw_curve(ax, curve, colours[own], own)
            ax.set(xlabel=literal(name), ylabel=literal(self.title))
            if place == 2 and any(by_class):
                ax.legend(frameon=False, fontsize="small")
        return figure


def _draw_curve(ax: Any, curve: pd.DataFrame, colour: str, name: str) -> None:
    if curve["value"].isna().all():
        levels = [literal(short(level, 12)) for level in curve["level"]]
        ax.scatter(
            levels, curve["response"], color=np.where(curve["sampled"], colour, GREY), label=literal(name)
        )
        return
    ax.plot(curve["value"], curve["response"], color=colour, linestyle="--", linewidth=1)
    ax.plot(
        curve["value"],
        curve["response"].where(curve["sampled"]),
        color=colour,
        linewidth=2,
        label=literal(name),
    )
