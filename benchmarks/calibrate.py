"""Refit the constants of `spatialrisk/risk/fitted.py`, and print them.

python benchmarks/calibrate.py [settings | intervals | gains]

Without an argument it does all three. Each part rests on those before it, so copy any change into
`fitted.py` before you go on.
"""

from __future__ import annotations

import argparse
from functools import partial

import fit_totals
import pandas as pd
import tuning
from cases import grid_cases, wide_cases
from common import each, show
from fit_intervals import Constants, misses, out_of_fold, typical_misses
from measure import measure, measure_estimates

from spatialrisk.risk.fitted import SETTINGS, Settings

_REAL_GAIN = 2  # standard errors between areas, by which a setting must gain to be moved


def _best_settings(gains: pd.DataFrame, variants: list[Settings]) -> Settings:
    """`gains` has a row for each area, and a column for each variant."""
    is_real = gains.mean() > _REAL_GAIN * gains.sem()
    return variants[gains.mean()[is_real].idxmax()] if is_real.any() else SETTINGS


def fit_settings() -> None:
    """One step of a coordinate search: halve and double each. Repeat it until nothing moves."""
    changes = [(name, value * factor) for name, value in SETTINGS._asdict().items() for factor in (0.5, 2)]
    variants = [SETTINGS._replace(**{name: value}) for name, value in changes]
    cases = [*wide_cases(range(1)), *grid_cases(range(1))]
    measured = each(partial(measure_estimates, settings=(SETTINGS, *variants)), cases, "Varying")
    own, *varied = (pd.DataFrame(rows) for rows in zip(*measured, strict=True))
    gains = pd.DataFrame([100 * (misses(own, "error") - misses(table, "error")) for table in varied]).T
    gains = gains.groupby([own["fold"], own["area"]]).mean()
    table = gains.agg(["mean", "sem"]).T.set_axis([f"{name} = {value:g}" for name, value in changes])
    show("Points gained by each change", table, ".2f")
    for fold in gains.index.unique("fold"):
        print(f"# Without fold {fold}: {_best_settings(gains.drop(fold), variants)}")
    print(f"SETTINGS = {_best_settings(gains, variants)}")


def fit_intervals() -> None:
    results = pd.DataFrame(each(measure, [*wide_cases(), *grid_cases()], "Measuring"))
    constants = Constants.fit(results)
    print(f"MULTIPLIERS = {constants.multipliers}")
    print(f"FIGURE_MULTIPLIERS = {constants.of_figures}")
    print(f"WIDTHS = {constants.widths}")
    print(f"TYPICAL_MISS = {typical_misses(out_of_fold(results))}")  # and so not flattered by the fit
    print(f"FIELD = {fit_totals.report(results)}")


def main() -> None:
    parts = {"settings": fit_settings, "intervals": fit_intervals, "gains": tuning.fit_gains}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    asked = parser.parse_args().part
    for name, fit in parts.items():
        if asked in (None, name):
            fit()


if __name__ == "__main__":
    main()
