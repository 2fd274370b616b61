"""Maxent (Phillips et al. 2017), with the default features and penalties of the R package maxnet."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import entr, expit, logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.models.rows import Rows
from spatialrisk.species.records import TARGET_GROUP, Records

_BACKGROUND_WEIGHT = 100
_KNOTS = np.linspace(0, 1, 50)
_SQUARES, _HINGES, _PRODUCTS = 10, 15, 80  # the numbers of presences from which each is used
# A plain term's penalty at some numbers of presences, by the richest kind in use (Phillips and Dudík 2008).
_PENALTIES = {
    0: {0: 1, 10: 1, 30: 0.2, 100: 0.05},
    _SQUARES: {0: 1.3, 10: 0.8, 17: 0.5, 30: 0.25, 100: 0.05},
    _PRODUCTS: {0: 2.6, 10: 1.6, 17: 0.9, 30: 0.55, 100: 0.05},
}
_OF_LEVELS = {0: 0.65, 10: 0.5, 17: 0.25}
_OF_HINGES = 0.5
_MOST_FEATURES = 40
_ROUNDS = 200
_NEW_TERMS = 15  # in each round
_SLACK = 0.01  # of a penalty, by which a gradient may pass it


def _looked_up(table: dict[int, float], n_presences: int) -> float:
    return float(np.interp(n_presences, list(table), list(table.values())))


@dataclass(frozen=True, kw_only=True)
class _Terms:
    """Beyond the range that was trained on, a feature counts as at its end."""

    amounts: list[str]
    ranges: np.ndarray  # their least values, and their greatest
    levels: dict[str, list[str]]
    n_presences: int

    @classmethod
    def fit(cls, rows: Rows, categorical: Sequence[str], n_presences: int) -> _Terms:
        table = rows.features
        amounts = [name for name in table if name not in categorical and table[name].nunique() > 1]
        if len(amounts) > _MOST_FEATURES:
            raise InputError(
                f"Maxent takes up to {_MOST_FEATURES} predictors, and there are {len(amounts)}; choose some "
                "with features=, or use the default model."
            )
        values = table[amounts].to_numpy(float)
        return cls(
            amounts=amounts,
            ranges=np.array([values.min(axis=0), values.max(axis=0)]),
            levels={name: sorted(set(map(level_name, table[name].unique()))) for name in categorical},
            n_presences=n_presences,
        )

    def by_kind(self, rows: Rows, hinges: np.ndarray | slice = np.s_[:]) -> list[np.ndarray]:
        """The plain terms, the categories' levels, and the chosen `hinges`."""
        values = rows.features[self.amounts].to_numpy(float).clip(*self.ranges)
        plain = [values]
        if self.n_presences >= _SQUARES:
            plain.append(values**2)
        if self.n_presences >= _PRODUCTS:
            first, second = np.triu_indices(len(self.amounts), 1)
            plain.append(values[:, first] * values[:, second])
        levels = [
            level_positions(rows.features[name], own)[:, None] == np.arange(len(own))
            for name, own in self.levels.items()
        ]
        # A hinge rises from a knot to the top of the range, or from its bottom to a knot.
        count = len(self.amounts) * (self.n_presences >= _HINGES)
        starts = np.tile(np.append(_KNOTS[:-1], 0 * _KNOTS[1:]), count)[hinges]
        ends = np.tile(np.append(0 * _KNOTS[1:] + 1, _KNOTS[1:]), count)[hinges]
        owners = np.repeat(np.arange(count), 2 * len(_KNOTS) - 2)[hinges]
        ramps = ((values - self.ranges[0]) / np.ptp(self.ranges, axis=0))[:, owners]
        ramps -= starts
        ramps /= ends - starts
        return [np.hstack(plain), np.hstack([values[:, :0], *levels]), ramps.clip(0, 1, out=ramps)]

    def penalties(self, at_presences: np.ndarray, spans: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
        """For terms that have these `spans`, with so many of each kind."""
        count = len(at_presences)
        plain = _PENALTIES[max(least for least in _PENALTIES if least <= self.n_presences)]
        factors = np.repeat([_looked_up(plain, count), _looked_up(_OF_LEVELS, count), _OF_HINGES], sizes)
        deviations = np.maximum(at_presences.std(axis=0, ddof=1), np.repeat([0, 0, count**-0.5], sizes))
        return np.maximum(factors * deviations / np.sqrt(count), 0.001 * spans)


def _lasso_logistic(terms: np.ndarray, ones: np.ndarray, zeros: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The slopes under a penalty of 1 on each one's size. A row weighs `ones` as a 1, and `zeros` as a 0.

    Each round takes one proximal Newton step, in the terms that are in use and those most wanted.
    """
    slopes = start.copy()
    totals = ones + zeros
    linear = terms @ slopes
    linear += np.log(ones.sum()) - logsumexp(linear, b=zeros)

    def cost(linear: np.ndarray, slopes: np.ndarray) -> float:
        return float(totals @ np.logaddexp(0, linear) - ones @ linear + np.abs(slopes).sum())

    for _ in range(_ROUNDS):
        chances = expit(linear)
        residuals = ones - totals * chances
        gradients = residuals @ terms
        excess = np.where(slopes == 0, np.abs(gradients) - 1, np.abs(gradients - np.sign(slopes)))
        if excess.max(initial=0) < _SLACK:
            break
        at = np.union1d(np.flatnonzero(slopes), np.argsort(-excess)[:_NEW_TERMS])
        weights = (totals * chances * (1 - chances)).clip(1e-9 * (totals > 0) + 1e-300)
        model = Lasso(alpha=1 / weights.sum(), precompute=True, warm_start=True, tol=1e-8, max_iter=2000)
        model.coef_ = slopes[at].copy()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the next round goes on
            model.fit(terms[:, at], linear + residuals / weights, sample_weight=weights)
        step = -slopes
        step[at] += model.coef_
        change = model.predict(terms[:, at]) - linear
        before = cost(linear, slopes)
        size = next(
            (
                each
                for each in 0.5 ** np.arange(20)
                if cost(linear + each * change, slopes + each * step) < before
            ),
            0.0,
        )
        slopes += size * step
        linear += size * change
        if before - cost(linear, slopes) < 1e-4:
            break
    return slopes


@dataclass(frozen=True, kw_only=True)
class Maxent:
    terms: _Terms
    hinges: np.ndarray  # the positions of those in use
    ranges: np.ndarray  # of the terms in use
    slopes: np.ndarray  # those terms × fits
    intercepts: np.ndarray

    @classmethod
    def fit(cls, records: Records, subsets: Sequence[np.ndarray], seed: int) -> Maxent:
        looked = records.effort > 0
        background = 1.0 * looked
        if records.correction != TARGET_GROUP:  # whose sites count once each
            background *= records.effort / records.effort[looked].mean()
        # A presence joins the background, unless its like is there already.
        hashes = pd.util.hash_pandas_object(records.rows.features, index=False)
        background[records.present & ~hashes.isin(hashes[looked])] = 1
        used = np.flatnonzero(background + records.present)
        rows = records.rows[used]
        terms = _Terms.fit(rows, records.categorical, int(records.present.sum()))
        kinds = terms.by_kind(rows)
        sizes = [kind.shape[1] for kind in kinds]
        values = np.hstack(kinds)
        ranges = np.array([values.min(axis=0), values.max(axis=0)])
        slopes: list[np.ndarray] = []
        intercepts = []
        for subset in subsets:
            ones = (records.present & subset)[used]
            zeros = (background * subset)[used]
            penalties = ones.sum() * terms.penalties(values[ones], np.ptp(ranges, axis=0), sizes).clip(1e-300)
            start = slopes[0] * penalties if slopes else 0 * penalties
            scaled = (values - values[ones].mean(axis=0)) / penalties
            slopes.append(_lasso_logistic(scaled, 1.0 * ones, _BACKGROUND_WEIGHT * zeros, start) / penalties)
            linear = values @ slopes[-1]
            total = logsumexp(linear, b=zeros)
            intercepts.append(zeros @ entr(np.exp((linear - total).clip(max=0))) - total)
        kept = np.any(slopes, axis=0) | (np.arange(sum(sizes)) < sizes[0] + sizes[1])
        return cls(
            terms=terms,
            hinges=np.flatnonzero(kept[sizes[0] + sizes[1] :]),
            ranges=ranges[:, kept],
            slopes=np.column_stack(slopes)[kept],
            intercepts=np.array(intercepts),
        )

    def __call__(self, rows: Rows) -> np.ndarray:
        """The usual output, on the complementary log-log scale."""
        values = np.hstack(self.terms.by_kind(rows, self.hinges)).clip(*self.ranges)
        return -np.expm1(-np.exp((values @ self.slopes + self.intercepts).clip(max=30)))
