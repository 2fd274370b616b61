"""A comparison of maps, in words."""

from __future__ import annotations

from textwrap import fill

import pandas as pd

from spatialrisk.results.report.lead import bullets
from spatialrisk.results.report.words import RATES, metric_name, ranged

_ESTIMATE = ["estimate", "low", "high"]
_DIFFERENCE = ["difference", "difference_low", "difference_high"]
_FIGURES = {"users_accuracy": "user's", "producers_accuracy": "producer's"}


def _shown(table: pd.DataFrame, metric: str, best: str, is_best: list[bool]) -> pd.DataFrame:
    differences = [ranged(*row, metric=metric) for row in table[_DIFFERENCE].to_numpy(float)]
    shown = {
        metric_name(metric): [ranged(*row, metric=metric) for row in table[_ESTIMATE].to_numpy(float)],
        f"minus {best}": ["" if own else text for own, text in zip(is_best, differences, strict=True)],
    }
    return pd.DataFrame(shown, table.index)


def comparison(table: pd.DataFrame) -> str:
    """`table` is from `compare_maps`."""
    metric = table.attrs["metric"]
    best, *others = table.index
    ties = [name for name in others if table["difference_low"][name] <= 0 <= table["difference_high"][name]]
    answer = f"{best} is the best map, by more than chance can explain."
    if ties:
        answer = f"{best} comes first, but this sample cannot tell it from {' or '.join(ties)}."
    overall = _shown(table, metric, best, list(table.index == best)).assign(verdict=table["verdict"])
    points = " Differences are in percentage points." if metric in RATES else ""
    parts = [
        fill(f"{answer} A difference is real where its paired interval does not hold 0.{points}", 100),
        overall.rename_axis(None).to_string(),
        fill(f"Verdict on the estimate for {best}: {table['verdict'][best]}. {table['reasons'][best]}", 100),
    ]
    if "classes" in table.attrs:
        classes = pd.DataFrame(table.attrs["classes"]).replace({"figure": _FIGURES})
        classes = classes.set_index(["class", "figure", "map"], drop=False)
        shown = _shown(classes, "accuracy", best, list(classes["map"] == best))
        parts.append(shown.rename_axis([None] * 3).to_string(max_rows=60))
    return "\n\n".join(filter(None, [*parts, bullets(table.attrs["notes"])]))
