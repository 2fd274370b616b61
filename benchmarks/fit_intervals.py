"""The multipliers of the intervals and the widths of the verdict, and their results on folds of areas."""

from __future__ import annotations

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from measure import LEVEL, figure_table
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import expit, logit, stdtrit
from scipy.stats import lognorm
from scipy.stats import t as student
from sklearn.linear_model import LogisticRegression

from spatialrisk.risk.fitted import Multipliers, Widths
from spatialrisk.risk.matched.uncertainty import Terms, tail_weight
from spatialrisk.risk.verdict import VERDICTS, verdict_of_score, verdict_of_width

SCORES = ("auc", "f1")
FAR_OFF = {"error": 0.25, "auc": 0.05, "f1": 0.05}
_CHANCES = (1 / 10, 1 / 3)  # of being far off, at the narrow width and at the wide one
_TAIL_DRAWS, _TAIL_CELLS = 200, 20_000
_LEAST_FIGURE = 1e-4  # so that an error rate of 0 has a logarithm


def _terms(results: pd.DataFrame) -> Terms:
    table = pd.DataFrame(results["terms"].tolist())
    return Terms(**{name: column.to_numpy() for name, column in table.items()})


def interval_score(low: np.ndarray, high: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The width, plus 2/(1 − level) times any miss (Gneiting and Raftery 2007)."""
    return high - low + 2 / (1 - LEVEL) * np.abs(truth - np.clip(truth, low, high))


def log_score(results: pd.DataFrame) -> pd.Series:
    return interval_score(*(np.log(results[name].clip(_LEAST_FIGURE)) for name in ("low", "high", "truth")))


def with_intervals(results: pd.DataFrame, by: Multipliers) -> pd.DataFrame:
    ends = np.array([Terms(**terms).interval(LEVEL, by) for terms in results["terms"]])
    low, high = ends.T ** (1 / results["power"].to_numpy())
    high = np.where(results["power"] == 1, np.minimum(high, 1), high)
    extrapolation = np.sqrt(_terms(results).extrapolation_variances(by)[1])
    return results.assign(low=low, high=high, extrapolation=extrapolation)


@cache
def _heavy_tailed() -> tuple[Terms, np.ndarray]:
    """Random samples of log-normal and Student's errors; and the log of each true MSE over the sample's."""
    rng = np.random.default_rng(0)
    rows = []
    for errors, size in product((lognorm(1), lognorm(1.5), student(3)), (100, 300, 1000)):
        for _ in range(_TAIL_DRAWS):
            squares = (errors.rvs(_TAIL_CELLS, random_state=rng) - errors.mean()) ** 2
            seen = squares[:size]
            rows.append(
                {
                    "sampling": seen.std() / seen.mean() / np.sqrt(size),
                    "tail": tail_weight(seen, size),
                    "size": size,
                    "miss": np.log(squares.mean() / seen.mean()),
                }
            )
    table = pd.DataFrame(rows)
    unused = dict.fromkeys(("shift", "correction", "nearer", "far", "gap"), 0.0)
    terms = Terms(**table.drop(columns="miss"), **unused, excess=1.0, binary=False)
    return terms, table["miss"].to_numpy()


def fit_tail(by: Multipliers) -> float:
    """The least interval score on simulated heavy tails. The areas have too few of them to tell."""
    terms, miss = _heavy_tailed()

    def cost(tail: float) -> float:
        below, above = terms.log_margins(LEVEL, by._replace(tail=tail))
        return interval_score(-below, above, miss).mean()

    return round(float(minimize_scalar(cost, bounds=(0, 10)).x), 2)


def fit_multipliers(results: pd.DataFrame) -> Multipliers:
    """The least interval score on the log scale; then one factor, under which they cover at the level.

    The areas' scores are joined by their geometric mean, so that the hardest few do not decide.
    """
    results = results[(results["estimate"] > 0) & (results["truth"] > 0)]
    terms = _terms(results)
    power = results["power"].to_numpy()
    miss = np.log(results["truth"] / results["estimate"]).to_numpy()
    areas = pd.factorize(results["area"])[0]

    def cost(values: np.ndarray) -> float:
        below, above = terms.log_margins(LEVEL, Multipliers(*values))
        return np.log(np.bincount(areas, interval_score(-below / power, above / power, miss))).mean()

    def shortfall(factor: float) -> float:
        found = with_intervals(results, Multipliers(*factor * best))
        return LEVEL - found["truth"].between(found["low"], found["high"]).mean()

    best = np.abs(minimize(cost, np.full(len(Multipliers._fields), 0.5), method="BFGS").x)
    found = Multipliers(*np.round(brentq(shortfall, 0.3, 3, xtol=1e-3) * best, 2).tolist())
    return found._replace(tail=fit_tail(found))


def _linked(figures: pd.DataFrame) -> pd.DataFrame:
    """The figures on the scales where their margins are added: the logit, and −log(1 − R²)."""
    linked = figures[["value", "low", "high", "truth"]].copy()
    shares = ~figures["figure"].isin(["bias", "r2"])
    linked[shares] = logit(linked[shares].clip(_LEAST_FIGURE, 1 - _LEAST_FIGURE))
    linked[figures["figure"] == "r2"] = -np.log(1 - linked[figures["figure"] == "r2"])
    return linked


def figures_of(results: pd.DataFrame) -> pd.DataFrame:
    """Each further figure, with the margin that a multiplier of 1 adds, and the multiplier that it needs."""
    figures = figure_table(results, "sampling alone")
    cases = results.loc[figures.index]
    unit = stdtrit(np.maximum(_terms(cases).size - 1, 1), (1 + LEVEL) / 2) * cases["extrapolation"]
    unit = unit * np.where(figures["figure"] == "bias", cases["estimate"] / cases["truth"], 1)
    linked = _linked(figures)
    miss = linked["truth"] - linked["value"]
    sampling = np.where(miss > 0, linked["high"], linked["low"]) - linked["value"]
    return figures.assign(unit=unit, needed=np.sqrt((miss**2 - sampling**2).clip(lower=0)) / unit)


def fit_figure_multipliers(figures: pd.DataFrame) -> dict[str, float]:
    return figures.groupby("figure")["needed"].quantile(LEVEL).round(2).to_dict()


def _scores(results: pd.DataFrame, name: str, multiplier: float) -> pd.DataFrame:
    """The cases that have this score, with its estimate, ends and truth in place of the error's."""
    figures = figures_of(results).query("figure == @name")
    linked = _linked(figures)
    added = multiplier * figures["unit"]
    low, high = (
        expit(linked["value"] + sign * np.hypot(linked[end] - linked["value"], added))
        for sign, end in ((-1, "low"), (1, "high"))
    )
    found = results.loc[figures.index]
    return found.assign(estimate=figures["value"], low=low, high=high, truth=figures["truth"])


def misses(results: pd.DataFrame, name: str) -> pd.Series:
    miss = (results["estimate"] - results["truth"]).abs()
    return miss if name in SCORES else miss / results["truth"]


def fit_widths(results: pd.DataFrame, name: str) -> Widths:
    """From a logistic regression of being far off on the logarithm of the interval's width."""
    width = results["high"] - results["low"] if name in SCORES else np.log(results["high"] / results["low"])
    usable = np.isfinite(width) & (width > 0)
    far_off = misses(results, name) > FAR_OFF[name]
    curve = LogisticRegression(C=np.inf).fit(np.log(width[usable].to_numpy())[:, None], far_off[usable])
    widths = np.exp((logit(_CHANCES) - curve.intercept_[0]) / curve.coef_[0, 0])
    return Widths(*(widths if name in SCORES else np.exp(widths)).round(2).tolist())


def with_verdicts(results: pd.DataFrame, name: str, by: Widths) -> pd.DataFrame:
    def gravest(row: pd.Series) -> str:
        if name in SCORES:
            own = verdict_of_score(row["low"], row["high"], by)
        else:
            own = verdict_of_width(row["low"], row["high"], rate=row["power"] == 1, by=by)
        return max([own, *row["other_doubts"]], key=VERDICTS.index)

    return results.assign(verdict=results.apply(gravest, axis="columns"))


class Constants(NamedTuple):
    multipliers: Multipliers
    of_figures: dict[str, float]
    widths: dict[str, Widths]

    @classmethod
    def fit(cls, results: pd.DataFrame) -> Constants:
        multipliers = fit_multipliers(results)
        results = with_intervals(results, multipliers)
        of_figures = fit_figure_multipliers(figures_of(results))
        widths = {"error": fit_widths(results, "error")}
        widths |= {name: fit_widths(_scores(results, name, of_figures[name]), name) for name in SCORES}
        return cls(multipliers, of_figures, widths)

    def apply(self, results: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """The error and each score with their intervals and verdicts, and the further figures' coverage."""
        results = with_intervals(results, self.multipliers)
        judged = {"error": results} | {name: _scores(results, name, self.of_figures[name]) for name in SCORES}
        figures = figures_of(results)
        covered = 100.0 * (figures["needed"] <= figures["figure"].map(self.of_figures))
        found = {
            name: with_verdicts(table, name, self.widths[name])
            for name, table in judged.items()
            if len(table)
        }
        return found | {"figures": figures.assign(covered=covered)}


def out_of_fold(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each fold of areas under the constants that were fitted on the others."""
    parts = [Constants.fit(results.drop(own.index)).apply(own) for _, own in results.groupby("fold")]
    return {
        name: pd.concat([part.get(name) for part in parts]).sort_index()
        for name in ("error", *SCORES, "figures")
    }


def typical_misses(judged: dict[str, pd.DataFrame]) -> dict[str, dict[str, tuple[float, ...]]]:
    typical = {}
    for name in FAR_OFF:
        by_verdict = misses(judged[name], name).groupby(judged[name]["verdict"]).quantile([0.5, 0.9])
        by_verdict = by_verdict.round(3 if name in SCORES else 2)
        typical[name] = {verdict: tuple(by_verdict[verdict].tolist()) for verdict in VERDICTS}
    return typical
