"""How near each figure is to the truth, beside the rivals.

python benchmarks/accuracy.py [--suite] [--quick] [--buffered] [--steadiness]

Each fold of areas is scored with constants that were fitted on the other folds. Try ideas with --quick.
A run takes about half an hour on two cores, and one that is stopped goes on where it left off.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import rivals
from cases import SEEDS, Case, grid_cases, suite_cases, tasks, wide_cases
from common import by_area, each, show
from fit_intervals import FAR_OFF, fit_multipliers, log_score, misses, out_of_fold, with_intervals
from measure import figure_table, measure, measure_estimate


def _off(estimates: pd.Series, results: pd.DataFrame) -> pd.Series:
    return 100 * (estimates / results["truth"] - 1).abs()


def report_methods(results: pd.DataFrame, mean_losses: pd.DataFrame) -> None:
    estimates = {"auto": results["estimate"]}
    estimates |= {name: losses ** (1 / results["power"]) for name, losses in mean_losses.items()}
    rows = {}
    for name, found in estimates.items():
        scored = results.assign(off=_off(found, results))
        scored["behind"] = scored["off"] - _off(results["estimate"], results)
        rows[name] = {
            "off": by_area(scored, "off"),
            "behind auto": by_area(scored, "behind") if name != "auto" else "",
            "log ratio": 100 * np.log((found / results["truth"]).clip(0.1)).mean(),
            **scored.groupby("design")["off"].mean(),
            **scored.groupby("learner")["off"].mean(),
        }
    show(f"Percent off, in {len(results)} cases", pd.DataFrame(rows).T.infer_objects(), ".1f")


def report_lead(results: pd.DataFrame, mean_losses: pd.DataFrame) -> None:
    """Beside the rival that is best over all areas."""
    rivals_off = mean_losses.pow(1 / results["power"], axis="index").apply(_off, results=results)
    best = rivals_off.mean().idxmin()
    table = results.assign(auto=_off(results["estimate"], results), rival=rivals_off[best])
    more = table["area"].isin([area.name for area in tasks.more_areas()])
    for title, part in (("all areas", table), ("more_areas", table[more])):
        by = part.groupby("area")[["auto", "rival"]].mean()
        ratio = by["auto"].mean() / by["rival"].mean()
        error = (by["auto"] - ratio * by["rival"]).sem() / by["rival"].mean()
        print(f"\nOn {title}, auto is {ratio:.3f} ± {error:.3f} as far off as {best}.")
    table["behind"] = table["auto"] - table["rival"]
    by = table.groupby("area").agg(
        auto=("auto", "mean"), rival=("rival", "mean"), behind=("behind", "mean"), error=("behind", "sem")
    )
    show("By area", by.assign(covered=_covered(table).groupby(table["area"]).mean()), ".1f")


def _covered(results: pd.DataFrame) -> pd.Series:
    return 100.0 * results["truth"].between(results["low"], results["high"])


def report_intervals(results: pd.DataFrame) -> None:
    scored = results.assign(
        covered=_covered(results),
        width=50 * (results["high"] - results["low"]) / results["estimate"],
        score=100 * log_score(results),
    )
    table = scored.groupby("design").agg(
        covered=("covered", "mean"), half_width=("width", "median"), score=("score", "mean")
    )
    show("The interval, with its score on the log scale in hundredths", table.T, ".1f")
    print(f"\nIn all: covered {by_area(scored, 'covered')}, score {by_area(scored, 'score')},", end=" ")
    print(f"median half-width {scored['width'].median():.1f}")


def report_verdicts(results: pd.DataFrame, name: str) -> None:
    off = misses(results, name).groupby(results["verdict"])
    table = {
        "cases": off.size(),
        "median off": 100 * off.median(),
        "ninth decile": 100 * off.quantile(0.9),
        f"over {FAR_OFF[name]} off": off.agg(lambda own: (own > FAR_OFF[name]).sum()),
    }
    show(f"The verdict on the {name}", pd.DataFrame(table), ".0f")


def report_figures(results: pd.DataFrame, coverage: pd.DataFrame) -> None:
    """In hundredths: of the true RMSE for the bias, and of 1 for the others."""
    table = figure_table(results)
    table["off"] = 100 * (table["value"] - table["truth"]).abs()
    table["naive off"] = 100 * (table["naive"] - table["truth"]).abs()
    table["gain"] = table["naive off"] - table["off"]
    rows = {
        name: {
            **own[["off", "naive off"]].mean(),
            "gain": by_area(own, "gain"),
            "covered": by_area(coverage[coverage["figure"] == name], "covered"),
        }
        for name, own in table.groupby("figure", sort=False)
    }
    show("The further figures", pd.DataFrame(rows).T.infer_objects(), ".1f")
    deciles = pd.concat(results["deciles"].tolist()).groupby(level=0).mean()
    show("The error by decile of the error map, over the whole map's", deciles.T, ".2f")


def report_steadiness(cases: list[Case]) -> None:
    """The rows in another order, and another seed: so the folds change, and a forest's map a little too."""
    first = pd.DataFrame(each(measure_estimate, cases, "Measuring"))
    again = pd.DataFrame(each(measure_estimate, [replace(case, shuffle=1) for case in cases], "Shuffling"))
    moved = (again["estimate"] - first["estimate"]).abs() / ((first["high"] - first["low"]) / 2)
    print(
        f"\nMoved by under a third of the half-width in {(moved < 1 / 3).sum()} of {len(moved)} cases;",
        end=" ",
    )
    print(f"the median move is {moved.median():.2f} of it.")


def _intervals_out_of_fold(results: pd.DataFrame) -> pd.DataFrame:
    folds = (own for _, own in results.groupby("fold"))
    return pd.concat(
        with_intervals(own, fit_multipliers(results.drop(own.index))) for own in folds
    ).sort_index()


def _beside_rivals(case: Case, work: Callable[[Case], Any], buffered: bool) -> tuple[Any, dict[str, float]]:
    return work(case), rivals.mean_losses(case, buffered=buffered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="store_true", help="easier tasks, with the constants as they are")
    parser.add_argument("--quick", action="store_true", help="only the estimate and its interval")
    parser.add_argument("--buffered", action="store_true", help="add TWCV, which refits 200 times")
    parser.add_argument("--steadiness", action="store_true", help="repeat one seed with shuffled rows")
    options = parser.parse_args()
    cases = list(suite_cases(3) if options.suite else wide_cases())
    work = measure_estimate if options.quick or options.suite else measure
    both = each(partial(_beside_rivals, work=work, buffered=options.buffered), cases, "Measuring")
    ours, theirs = zip(*both, strict=True)
    mean_losses = pd.DataFrame(theirs)
    if options.suite:
        report_methods(pd.DataFrame(ours), mean_losses)
        report_intervals(pd.DataFrame(ours))
        return

    measured = pd.DataFrame([*ours, *each(work, grid_cases(), "Measuring on grids")])
    judged = {"error": _intervals_out_of_fold(measured)} if options.quick else out_of_fold(measured)
    results = judged["error"].iloc[: len(cases)]
    report_methods(results, mean_losses)
    report_lead(results, mean_losses)
    report_intervals(results)
    grids = judged["error"].iloc[len(cases) :]
    off = 100 * misses(grids, "error").mean()
    print(f"\nOn grids it is {off:.1f}% off, and covers {_covered(grids).mean():.1f}%.")
    if not options.quick:
        for name in FAR_OFF:
            report_verdicts(judged[name], name)
        report_figures(results, judged["figures"])
    if options.steadiness:
        report_steadiness(list(wide_cases(SEEDS[:1])))


if __name__ == "__main__":
    main()
