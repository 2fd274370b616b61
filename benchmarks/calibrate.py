"""Refit the constants of `spatialrisk/risk/fitted.py`, on the development areas alone.

python benchmarks/calibrate.py

It prints them, and how they do on each area when they are fitted on the others.
"""

from __future__ import annotations

from functools import cache
from itertools import chain, product

import numpy as np
import pandas as pd
from cases import SEEDS, grid_cases, wide_cases
from common import by_area, each, show
from measure import LEVEL, figure_table, measure
from scipy.optimize import minimize
from scipy.special import expit, logit, stdtrit

from spatialrisk.risk import fitted
from spatialrisk.risk.fitted import Multipliers
from spatialrisk.risk.matched.uncertainty import Terms, matched_interval, tail_weight
from spatialrisk.risk.verdict import VERDICTS, verdict_of_width

# Counted with soft edges, which lowers it by a point or two. It is below the level since the development
# areas are hard: two of the twelve have tails that no sample of their size can show.
_SOFT_COVERAGE = 0.85
_SOFTNESS = 0.15
_RIDGE = 0.03  # toward the prior, on a log scale: some terms are large in only a few cases
_PRIOR = Multipliers(*[0.3] * len(Multipliers._fields))._replace(
    independent=1.2, spatial=1.2, beyond=0.5, nearer=0.5, bounded=0.5
)
_TAIL_SPREADS = (1.25, 1.5)  # of the log label. With less, sampling noise alone covers
_TAIL_CELLS = 20_000
_FAR_OFF = 0.25
_MOST_FAR_OFF = 0.03  # among the reliable: a margin below the one in twenty that is promised
_OFTEN_FAR_OFF = 0.45  # among the unreliable


def _terms(results: pd.DataFrame) -> Terms:
    return Terms(
        **{name: column.to_numpy() for name, column in pd.DataFrame(results["terms"].tolist()).items()}
    )


@cache
def fit_tail() -> float:
    """On simulated log-normal errors, since only two areas have such tails: the least that covers."""
    rng = np.random.default_rng(0)
    needed = []
    for spread, size in product(_TAIL_SPREADS, (100, 200, 500, 1000)):
        for _ in range(500):
            labels = rng.lognormal(sigma=spread, size=_TAIL_CELLS)
            losses = (labels - labels.mean()) ** 2
            sample = losses[:size]
            influence = (sample / sample.mean() - 1) / size
            variance = influence @ influence
            quantile = stdtrit(max(variance**2 / np.sum(influence**4), 4), (1 + LEVEL) / 2)
            above = max(np.log(losses.mean() / sample.mean()), 0)
            lacking = max((above / quantile) ** 2 - _PRIOR.independent**2 * variance, 0)
            needed.append(np.sqrt(lacking) / max(tail_weight(sample, size), 1e-9))
    return float(np.quantile(needed, (1 + LEVEL) / 2))


def fit_multipliers(results: pd.DataFrame) -> Multipliers:
    """The narrowest intervals, by their geometric mean, that cover often enough."""
    results = results[results["estimate"] > 0]
    terms = _terms(results)
    power = results["power"].to_numpy()
    log_ratio = np.log(results["truth"] / results["estimate"]).to_numpy() * power

    def multipliers(logs: np.ndarray) -> Multipliers:
        return Multipliers(*np.exp(logs))._replace(tail=fit_tail())

    def cost(logs: np.ndarray) -> float:
        below, above = terms.log_margins(LEVEL, multipliers(logs))
        width = np.exp(above / power) - np.exp(-below / power)
        reach = np.abs(log_ratio) / np.where(log_ratio > 0, above, below)
        covered = expit(-np.log(reach) / _SOFTNESS).mean()
        penalty = 1000 * (covered - _SOFT_COVERAGE) ** 2 + _RIDGE * np.sum((logs - np.log(_PRIOR)) ** 2)
        return np.log(width).mean() + penalty

    best = multipliers(minimize(cost, np.log(_PRIOR), method="L-BFGS-B").x)
    return Multipliers(*np.round(best, 2).tolist())


def with_intervals(results: pd.DataFrame, by: Multipliers) -> pd.DataFrame:
    ends = np.array(
        [
            matched_interval(row.estimate**row.power, Terms(**row.terms), size=row.size, level=LEVEL, by=by)
            for row in results.itertuples()
        ]
    )
    low, high = ends.T ** (1 / results["power"].to_numpy())
    high = np.where(results["power"] == 1, np.minimum(high, 1), high)
    return results.assign(low=low, high=high, extrapolation=np.sqrt(_terms(results).variances(by)[2]))


def _off(results: pd.DataFrame) -> pd.Series:
    return (results["estimate"] / results["truth"] - 1).abs()


def fit_thresholds(results: pd.DataFrame) -> tuple[float, float]:
    """The highest ratio of ends below which few are far off, and the lowest above which many are."""
    ratio = (results["high"] / results["low"]).sort_values()
    far_off = _off(results)[ratio.index] > _FAR_OFF
    undoubted = far_off[results["other_doubts"].map(len)[ratio.index] == 0]
    narrow = ratio[undoubted.index][undoubted.expanding().mean() <= _MOST_FAR_OFF].max()
    wide = ratio[(far_off[::-1].expanding().mean() >= _OFTEN_FAR_OFF)[::-1]].min()
    return round(float(narrow), 2), round(float(wide), 2)


def with_verdicts(results: pd.DataFrame, narrow: float, wide: float) -> pd.DataFrame:
    def gravest(row: pd.Series) -> str:
        own = verdict_of_width(row["low"], row["high"], rate=row["power"] == 1, narrow=narrow, wide=wide)
        return max([own, *row["other_doubts"]], key=VERDICTS.index)

    return results.assign(verdict=results.apply(gravest, axis="columns"))


def needed_doubt(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """For each further figure, the least multiplier of the extrapolation under which it is covered."""
    table = figure_table(before, "without totals")
    shares = ~table["figure"].isin(["bias", "r2"])
    scaled = table[["value", "low", "high", "truth"]].copy()
    scaled[shares] = logit(scaled[shares].clip(1e-4, 1 - 1e-4))
    scaled[table["figure"] == "r2"] = -np.log(1 - scaled[table["figure"] == "r2"])
    miss = scaled["truth"] - scaled["value"]
    margin = np.where(miss > 0, scaled["high"], scaled["low"]) - scaled["value"]

    unit = stdtrit(before["size"] - 1, (1 + LEVEL) / 2)[table.index]
    unit = unit * np.where(table["figure"] == "bias", (before["estimate"] / before["truth"])[table.index], 1)
    used = table["figure"].map(fitted.FIGURE_MULTIPLIERS) * before["extrapolation"][table.index] * unit
    sampling = (margin**2 - used**2).clip(lower=0)
    needed = np.sqrt((miss**2 - sampling).clip(lower=0)) / (after["extrapolation"][table.index] * unit)
    return table.assign(needed=needed)


def fit_figure_multipliers(needed: pd.DataFrame) -> dict[str, float]:
    return needed.groupby("figure")["needed"].quantile(LEVEL).round(2).to_dict()


def main() -> None:
    cases = chain(wide_cases(set_aside=False, seeds=SEEDS), grid_cases(set_aside=False, seeds=SEEDS))
    measured = pd.DataFrame(each(measure, cases, "Measuring"))
    before = with_intervals(measured, fitted.MULTIPLIERS)

    left_out = []
    covered = []
    for area, own in measured.groupby("area"):
        others = measured["area"] != area
        results = with_intervals(measured, fit_multipliers(measured[others]))
        left_out.append(with_verdicts(results.loc[own.index], *fit_thresholds(results[others])))
        needed = needed_doubt(before, results)
        multipliers = fit_figure_multipliers(needed[needed["area"] != area])
        needed = needed[needed["area"] == area]
        covered.append(needed.assign(covered=100.0 * (needed["needed"] <= needed["figure"].map(multipliers))))
    scored = pd.concat(left_out)
    scored["covered"] = 100.0 * scored["truth"].between(scored["low"], scored["high"])
    scored["half-width"] = 50 * (scored["high"] - scored["low"]) / scored["estimate"]
    scored["over 25% off"] = 100.0 * (_off(scored) > _FAR_OFF)
    print(f"With each area left out: covered {by_area(scored, 'covered')}%, median half-width", end=" ")
    print(f"{scored['half-width'].median():.1f}%")
    show("Coverage by design", scored.groupby("design")[["covered"]].mean().T)
    show("Percent over 25% off", scored.groupby("verdict")["over 25% off"].agg(["size", "mean"]))
    show("Coverage of the further figures", pd.concat(covered).groupby("figure")[["covered"]].mean().T)

    multipliers = fit_multipliers(measured)
    results = with_intervals(measured, multipliers)
    narrow, wide = fit_thresholds(results)
    # From the areas that took no part, and so not flattered by the fit.
    misses = _off(scored).groupby(scored["verdict"]).quantile([0.5, 0.9]).round(2)
    print(f"\nMULTIPLIERS = {multipliers}\nDOUBT = {fit_figure_multipliers(needed_doubt(before, results))}")
    print(f"NARROW = {narrow}\nWIDE = {wide}")
    print(f"TYPICAL_MISS = { {verdict: tuple(misses[verdict].tolist()) for verdict in VERDICTS} }")


if __name__ == "__main__":
    main()
