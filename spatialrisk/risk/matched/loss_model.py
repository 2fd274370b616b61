"""The loss to expect at any cell, from its descriptors."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatialrisk.numerics.glm import GLM
from spatialrisk.validation.plan import RANDOM

_BOOKKEEPING = ("sample", "scale", "fold", "loss")
_DISTANCES = ("distance", "sparseness", "feature_distance", "time_gap")
_SHARES = ("tree_disagreement", "neighbour_disagreement")  # for classes
# For amounts, variances are compared on a log scale, above these shares of the mean squared error.
_VARIANCE_FLOORS = {
    "local_variance": 0.05,
    "ground_variance": 0.05,
    "tree_spread": 0.02,
    "trend_disagreement": 0.25,
    "tree_disagreement": 0.25,
    "neighbour_disagreement": 0.25,
}
# A slope is not followed into the last few samples, or the last share of a small survey: it is noise there.
_EDGE_SAMPLES = 5
_EDGE_SHARE = 0.02
_HEADROOM = 3  # the factor by which a cell may top the pooled rows' fits: an exponential can run away
_LEAST_RIDGE = 3e-3
_PRIOR_ROWS = 25  # the ridge weighs as much as this many rows without a slope
_ALIKE = 0.3  # standard deviations by which the descriptors' means may differ, and be about the same
_WHOLLY_FAR = 5  # a cell this many times as far as any held-out sample is beyond all evidence


@dataclass(frozen=True, kw_only=True)
class Scaler:
    """Puts descriptors on scales where the log of the loss is about linear, and standardises them."""

    names: list[str]
    floors: dict[str, float]  # of those on a log scale
    logits: tuple[str, ...]
    mean: np.ndarray | float = 0.0
    spread: np.ndarray | float = 1.0
    bounds: tuple[np.ndarray, np.ndarray] | tuple[float, float] = (-np.inf, np.inf)

    @classmethod
    def fit(cls, rows: pd.DataFrame, counted: np.ndarray, squared_error: float | None) -> Scaler:
        """`squared_error` is a regression's typical one, and None for classes."""
        floors = {"local_loss": float(rows["local_loss"].mean() / 10) or 1.0}
        for name in set(_DISTANCES) & set(rows):  # a distance can be zero
            usual = rows[name][rows["scale"] == RANDOM].median() or rows[name].mean()
            floors[name] = float(usual / 4 + 1e-3 * rows[name].mean()) or 1.0
        if squared_error is not None:
            floors |= {name: share * (squared_error or 1.0) for name, share in _VARIANCE_FLOORS.items()}
        names = [name for name in rows if name not in _BOOKKEEPING]
        raw = cls(names=names, floors=floors, logits=_SHARES if squared_error is None else ())
        values = raw(rows[counted])
        varies = np.ptp(values, axis=0) > 1e-9 * np.abs(values).max(axis=0)
        mean = values.mean(axis=0)
        spread = np.where(varies, values.std(axis=0), np.inf)
        edge = min(_EDGE_SAMPLES / rows["sample"][counted].nunique(), _EDGE_SHARE)
        low, high = np.quantile((values - mean) / spread, [edge, 1 - edge], axis=0)
        return replace(raw, mean=mean, spread=spread, bounds=(low, high))

    def _column(self, table: pd.DataFrame, name: str) -> np.ndarray:
        if name not in table:  # `off_target`, which no cell is
            return np.zeros(len(table))
        values = table[name].to_numpy()
        if name in self.logits:
            return np.log((values + 0.05) / (1.05 - values))
        return np.log(values + self.floors[name]) if name in self.floors else values

    def __call__(self, table: pd.DataFrame) -> np.ndarray:
        return (np.column_stack([self._column(table, name) for name in self.names]) - self.mean) / self.spread

    def clipped(self, table: pd.DataFrame) -> np.ndarray:
        """The standardised descriptors, kept within the range where the held-out rows are not too few."""
        return self(table).clip(*self.bounds)


@dataclass(frozen=True, kw_only=True)
class LossModel:
    scaler: Scaler
    regression: GLM  # of (loss − base) / unit
    base: float
    unit: float
    ceiling: float  # no cell is expected to lose more than this, over the base
    reach: float  # how far from their training rows the held-out samples got
    worst: float  # the highest mean loss of any scale
    correction: float = 1.0  # by matching, and for nearness
    calibration: float = 1.0  # to another estimate

    def fitted(self, table: pd.DataFrame) -> np.ndarray:
        """The regression alone, on its own scale."""
        return self.regression(self.scaler.clipped(table))

    def raise_far_cells(self, loss: np.ndarray, table: pd.DataFrame) -> np.ndarray:
        """Step 7 of `auto`: ground that no held-out sample speaks for is never taken to be easy."""
        if "distance" not in table:
            return loss
        beyond = np.clip(table["distance"].to_numpy() / self.reach, 1, _WHOLLY_FAR)
        return loss + np.log(beyond) / np.log(_WHOLLY_FAR) * np.maximum(self.worst - self.base - loss, 0)

    def expected(self, table: pd.DataFrame) -> np.ndarray:
        loss = np.minimum(self.unit * self.correction * self.fitted(table), self.ceiling)
        loss = self.base + self.calibration * self.raise_far_cells(loss, table)
        return np.minimum(loss, 1) if self.regression.logistic else loss

    def calibrated(self, cells: pd.DataFrame, mean_loss: float) -> LossModel:
        """Scaled so that it averages `mean_loss` over `cells`."""
        model = self
        wanted = mean_loss - self.base
        for _ in range(20):  # once is exact, unless probabilities are capped at 1
            found = model.expected(cells).mean() - self.base
            if found <= 0 or np.isclose(found, wanted, rtol=1e-9, atol=0):
                break
            model = replace(model, calibration=model.calibration * wanted / found)
        return model


@dataclass(frozen=True)
class RandomFoldPrior:
    """Where random folds already test the model as the target will, other scales could only add bias."""

    shares: np.ndarray  # of the counted rows, on random folds alone
    likeness: float  # from 0 to 1: how far the target's descriptors are those of the random folds
    shift: float  # standard deviations between the two

    @classmethod
    def fit(
        cls, scaler: Scaler, rows: pd.DataFrame, cells: pd.DataFrame, frequencies: np.ndarray
    ) -> RandomFoldPrior:
        random = frequencies * (rows["scale"] == RANDOM).to_numpy()
        tested = random if random.any() else frequencies
        centre = np.average(scaler(rows), axis=0, weights=tested)
        shift = float(np.sqrt(np.mean((centre - scaler.clipped(cells).mean(axis=0)) ** 2)))
        if not random.any():
            return cls(random, likeness=0.0, shift=shift)
        likeness = float(np.exp(-((shift / _ALIKE) ** 4)))  # flat near 0, which is chance
        return cls(random / random.sum(), likeness=likeness, shift=shift)

    def shrink(self, weights: np.ndarray) -> np.ndarray:
        return (1 - self.likeness) * weights / weights.sum() + self.likeness * self.shares


def _regress_roots(X: np.ndarray, squares: np.ndarray, shares: np.ndarray, ridge: float) -> GLM:
    """A few huge squared errors would set the slopes, so these come from the errors' sizes."""
    roots = np.sqrt(squares)
    slopes = 2 * GLM.fit(X, roots / roots.mean(), shares, logistic=False, ridge=ridge).coefficients[1:]
    shape = GLM(np.append(0, slopes), logistic=False)
    scale = max(shares @ squares, 1e-12) / (shares @ shape(X))
    return GLM(np.append(np.log(scale), slopes), logistic=False)


def regress_losses(
    pooled: pd.DataFrame,
    scaler: Scaler,
    *,
    counted: np.ndarray,
    shares: np.ndarray,
    frequencies: np.ndarray,
    binary: bool,
    squared: bool,
) -> LossModel:
    """Step 4 of `auto`: a Poisson regression of the counted losses, or a logistic one if `binary`."""
    rows = pooled[counted]
    X = scaler(rows)
    losses = rows["loss"].to_numpy()
    base = min(float(losses.min()), 0.0)
    unit = float(losses.any()) if binary else float(losses.mean() - base)
    response = (losses - base) / (unit or 1)
    ridge = max(_LEAST_RIDGE, _PRIOR_ROWS * float(shares @ shares))
    if squared and unit:
        regression = _regress_roots(X, response, shares, ridge)
    else:
        regression = GLM.fit(X, response, shares, logistic=binary, ridge=ridge)

    reach = float(rows["distance"].quantile(0.99)) if "distance" in rows else 0.0
    scales = pd.factorize(pooled["scale"])[0]
    scale_means = np.bincount(scales, frequencies * pooled["loss"]) / np.bincount(scales, frequencies)
    return LossModel(
        scaler=scaler,
        regression=regression,
        base=base,
        unit=unit,
        ceiling=1.0 if binary else min(float(losses.max() - base), _HEADROOM * unit * regression(X).max()),
        reach=reach or np.inf,
        worst=float(scale_means.max()),
    )
