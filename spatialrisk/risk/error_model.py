"""The loss to expect at any cell, from its descriptors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.numerics.glm import GLM
from spatialrisk.risk.pool import BOOKKEEPING, Describer, Pool
from spatialrisk.risk.scales import RANDOM

_DISTANCES = ("distance", "sparseness", "feature_distance", "time_gap")
# Variances are compared on a log scale, above these shares of the mean squared error.
_FLOORS = {
    "local_variance": 0.05,
    "tree_spread": 0.02,
    "tree_disagreement": 0.25,
    "neighbour_disagreement": 0.25,
}
# A slope is not followed into the last few samples, or the last share of a small survey: it is noise there.
_EDGE_SAMPLES, _EDGE_SHARE = 5, 0.02
_HEADROOM = 3  # the factor by which a cell may top the pooled rows' fits: an exponential can run away
_RIDGE, _PRIOR_ROWS = 3e-3, 25  # the penalty is the first, or that of so many imagined rows without a slope
_ALIKE = 0.3  # standard deviations by which the descriptors' means may differ, and be about the same
_WHOLLY_FAR = 5  # a cell this many times as far as any held-out sample is beyond all evidence


@dataclass(frozen=True)
class Scaler:
    """Puts descriptors on scales where the log of the loss is about linear, and standardises them."""

    floors: dict[str, float]
    odds: tuple[str, ...]
    names: list[str]
    mean: np.ndarray | float = 0.0
    spread: np.ndarray | float = 1.0

    @classmethod
    def fit(cls, pool: Pool, squared_error: float | None) -> Scaler:
        """`squared_error` is a regression's typical one, and None for classes."""
        rows, floors = pool.rows, {}
        for name in set(_DISTANCES) & set(rows):  # a distance can be zero
            usual = rows[name][rows["scale"] == RANDOM].median() or rows[name].mean()
            floors[name] = float(usual / 4 + 1e-3 * rows[name].mean()) or 1.0
        floors["local_loss"] = float(rows["local_loss"].mean() / 10) or 1.0
        if squared_error is not None:
            floors |= {name: share * (squared_error or 1.0) for name, share in _FLOORS.items()}
        odds = ("tree_disagreement", "neighbour_disagreement") if squared_error is None else ()
        unscaled = cls(floors, odds, [name for name in rows if name not in BOOKKEEPING])
        values = unscaled(rows[pool.counted])
        varies = np.ptp(values, axis=0) > 1e-9 * np.abs(values).max(axis=0)
        return cls(
            floors, odds, unscaled.names, values.mean(axis=0), np.where(varies, values.std(axis=0), np.inf)
        )

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        def column(name: str) -> np.ndarray:
            values = (
                table[name].to_numpy() if name in table else np.zeros(len(table))
            )  # no cell is off the target
            if name in self.odds:
                return np.log((values + 0.05) / (1.05 - values))
            return np.log(values + self.floors[name]) if name in self.floors else values

        return (np.column_stack(list(map(column, self.names))) - self.mean) / self.spread


def _likeness(random: np.ndarray, cells: np.ndarray) -> float:
    if not len(random):
        return 0.0
    apart = np.sqrt(np.mean((random.mean(axis=0) - cells.mean(axis=0)) ** 2))
    return float(np.exp(-((apart / _ALIKE) ** 4)))  # flat near 0, where the difference is chance


def toward_random_folds(shares: np.ndarray | float, rows: pd.DataFrame, likeness: float) -> np.ndarray:
    """Where random folds already test the model as the target will, other scales could only add bias."""
    random = (rows["scale"] == RANDOM).to_numpy()
    return (1 - likeness) * shares + likeness * random / max(random.sum(), 1)


@dataclass(frozen=True)
class ErrorModel:
    describer: Describer
    scaler: Scaler
    regression: GLM
    bounds: tuple[np.ndarray, np.ndarray]
    likeness: float  # from 0 to 1: how far the target's descriptors are those of the random folds
    base: float  # the regression sees (loss − base) / unit
    unit: float
    reach: float  # how far from their training rows the held-out samples got
    ceiling: float  # no cell is expected to lose more than this, over the base
    worst: float  # the highest mean loss of any scale
    correction: float = 1.0
    calibration: float = 1.0

    @classmethod
    def fit(cls, pool: Pool, binary: bool, squared_error: float | None) -> ErrorModel:
        scaler, rows = Scaler.fit(pool, squared_error), pool.rows[pool.counted]
        X, losses = scaler(rows), rows["loss"].to_numpy()
        base = min(float(losses.min()), 0.0)
        unit = float(losses.mean() - base)
        unit = float(unit > 0) if binary else unit
        edge = min(_EDGE_SAMPLES / rows["sample"].nunique(), _EDGE_SHARE)
        bounds = np.quantile(X, edge, axis=0), np.quantile(X, 1 - edge, axis=0)
        likeness = _likeness(X[rows["scale"] == RANDOM], scaler(pool.target).clip(*bounds))
        shares = toward_random_folds(1 / len(rows), rows, likeness)
        ridge = max(_RIDGE, _PRIOR_ROWS * float(shares @ shares))
        regression = GLM.fit(X, (losses - base) / (unit or 1), shares, binary, ridge)
        reach = float(rows["distance"].quantile(0.99)) if "distance" in rows else 0.0
        worst = float(pool.rows.groupby("scale")["loss"].mean().max())
        return cls(
            pool.describer,
            scaler,
            regression,
            bounds,
            likeness,
            base,
            unit,
            reach or np.inf,
            1.0 if binary else min(float(losses.max() - base), _HEADROOM * unit * regression(X).max()),
            worst,
        )

    def inputs(self, table: pd.DataFrame) -> np.ndarray:
        return self.scaler(table).clip(*self.bounds)

    def farness(self, table: pd.DataFrame) -> np.ndarray:
        """0 within the reach of the held-out samples, rising to 1 far beyond it."""
        if "distance" not in table:
            return np.zeros(len(table))
        return np.log(np.clip(table["distance"].to_numpy() / self.reach, 1, _WHOLLY_FAR)) / np.log(
            _WHOLLY_FAR
        )

    def expected(self, table: pd.DataFrame) -> np.ndarray:
        """Ground that no held-out sample speaks for is never taken to be easy."""
        loss = np.minimum(self.unit * self.correction * self.regression(self.inputs(table)), self.ceiling)
        loss = self.base + self.calibration * (
            loss + self.farness(table) * np.maximum(self.worst - self.base - loss, 0)
        )
        return np.minimum(loss, 1) if self.regression.logistic else loss
