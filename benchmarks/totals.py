"""Model-based means and class shares, and zones' errors, against the truth.

python benchmarks/totals.py [--seeds N]
"""

from __future__ import annotations

import argparse

import numpy as np
import pandas as pd
from cases import Case, assessed, even_cases, wide_cases, zone_numbers
from common import by_area, each, show

from spatialrisk.models.encoding import level_name


def _beside_truth(case: Case) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The totals and the zones of `assess`, with the truth. Amounts are in units of the labels' SD."""
    task = case.task()
    found = assessed(case)
    labels = task.target["label"]
    zones = pd.Series(zone_numbers(task.target[["x", "y"]].to_numpy(), 3).astype(str), labels.index)
    if task.classification:
        values = pd.get_dummies(labels.map(level_name)).reindex(columns=found.classes.index, fill_value=0)
        losses = found.cells["prediction"].to_numpy() != labels.map(level_name)
    else:
        values = labels.to_frame()
        losses = (found.cells["prediction"].to_numpy() - labels) ** 2
    true = pd.concat([values.mean().to_frame("all").T, values.groupby(zones).mean()])
    totals = found.totals.dropna(subset="mean")
    totals = totals.assign(truth=true.loc[totals["zone"].unique()].to_numpy(float).ravel())
    # A task's classes share one part: half their summed misses is the share of the area that is misplaced.
    unit = 2 if task.classification else labels.std()
    facts = {"area": task.name, "design": task.design, "task": found.task}
    table = totals.assign(
        off=100 * (totals["mean"] - totals["truth"]).abs() / unit,
        mapped_off=100 * (totals["mapped"] - totals["truth"]).abs() / unit,
        covered=100.0 * totals["truth"].between(totals["low"] - 1e-9, totals["high"] + 1e-9),
    )
    errors = found.zones.set_index("zone").dropna(subset="estimate")
    true_errors = losses.groupby(zones).mean()[errors.index] ** (1 if task.classification else 0.5)
    covered = 100.0 * true_errors.between(errors["low"], errors["high"])
    return table.assign(**facts), covered.to_frame("covered").assign(**facts)


def scored(case: Case) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The same, with a row for each zone."""
    table, errors = _beside_truth(case)
    facts = dict.fromkeys(["note", "area", "design", "task"], "first")
    table = table.groupby("zone").agg({"off": "sum", "mapped_off": "sum", "covered": "mean"} | facts)
    return table.assign(kind=np.where(table.index == "all", "whole", "3 × 3")), errors


def of_classes(case: Case) -> pd.DataFrame:
    whole = _beside_truth(case)[0].query("zone == 'all'")
    return whole.assign(rare=whole["truth"] < 0.05)


def _summary(table: pd.DataFrame) -> pd.Series:
    by = table.groupby("area")[["off", "mapped_off"]].mean()
    ratio = table["off"].mean() / table["mapped_off"].mean()
    error = (by["off"] - ratio * by["mapped_off"]).sem() / by["mapped_off"].mean()
    return pd.Series(
        {
            "off": f"{table['off'].mean():.1f}",
            "the map alone": f"{table['mapped_off'].mean():.1f}",
            "ratio": f"{ratio:.2f} ± {error:.2f}",
            "covered, %": by_area(table, "covered"),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    seeds = range(parser.parse_args().seeds)
    found = each(scored, wide_cases(seeds), "Assessing")
    totals, errors = (pd.concat(tables, ignore_index=True) for tables in zip(*found, strict=True))
    for keys in (["kind"], ["kind", "task"], ["kind", "design"], ["kind", "task", "design"], ["note"]):
        show(f"By {' and '.join(keys)}", totals.groupby(keys)[list(totals)].apply(_summary))
    print(f"\nThe zones' errors are covered in {by_area(errors, 'covered')}%.")
    show("By task", errors.groupby("task")[["covered"]].mean())
    patches = (case for case in wide_cases(seeds) if case.drawn().design == "by label")
    cases = [case for case in (*patches, *even_cases(seeds)) if case.drawn().classification]
    picked = pd.concat(each(of_classes, cases, "Picking by class"))
    show("Samples picked by class", picked.groupby(["design", "rare"])[list(picked)].apply(_summary))


if __name__ == "__main__":
    main()
