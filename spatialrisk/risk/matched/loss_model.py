"""The loss to expect at any cell, from its descriptors."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatialrisk.numerics.glm import GLM
from spatialrisk.risk.fitted import Settings
from spatialrisk.validation.plan import RANDOM

_BOOKKEEPING = ("sample", "scale", "fold", "loss")
_DISTANCES = ("distance", "sparseness", "feature_distance", "time_gap")
_VARIANCES = ("local_variance", "ground_variance", "tree_spread")
# Every other descriptor says how hard a row is, so a falling slope could only be noise.
_EITHER_WAY = ("level", "margin", "off_target")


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
    def fit(
        cls, rows: pd.DataFrame, counted: np.ndarray, squared_error: float | None, settings: Settings
    ) -> Scaler:
        """`squared_error` is a regression's typical one, and None for classes."""
        floors = {"local_loss": float(rows["local_loss"].mean() / 10) or 1.0}
        for name in set(_DISTANCES) & set(rows):  # a distance can be zero
            usual = rows[name][rows["scale"] == RANDOM].median() or rows[name].mean()
            floors[name] = float(usual / 4 + 1e-3 * rows[name].mean()) or 1.0
        names = [name for name in rows if name not in _BOOKKEEPING]
        disagreements = tuple(name for name in names if name.endswith("_disagreement"))
        if squared_error is not None:
            floors |= dict.fromkeys(_VARIANCES + disagreements, settings.floor * (squared_error or 1.0))
        raw = cls(names=names, floors=floors, logits=disagreements if squared_error is None else ())
        values = raw(rows[counted])
        varies = np.ptp(values, axis=0) > 1e-9 * np.abs(values).max(axis=0)
        mean = values.mean(axis=0)
        spread = np.where(varies, values.std(axis=0), np.inf)
        edge = settings.edge / np.sqrt(rows["sample"][counted].nunique())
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
    correction: float = 1.0  # by matching, and for nearness
    calibration: float = 1.0  # to another estimate

    def fitted(self, table: pd.DataFrame) -> np.ndarray:
        """The regression alone, on its own scale."""
        return self.regression(self.scaler.clipped(table))

    def expected(self, table: pd.DataFrame) -> np.ndarray:
        loss = np.minimum(self.unit * self.correction * self.fitted(table), self.ceiling)
        loss = self.base + self.calibration * loss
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

    shares: np.ndarray  # of the counted rows: on random folds alone, where any count
    likeness: float  # from 0 to 1: how far the target's descriptors are those of the random folds
    shift: float  # standard deviations between the two

    @classmethod
    def fit(
        cls, scaler: Scaler, rows: pd.DataFrame, cells: pd.DataFrame, frequencies: np.ndarray, *, alike: float
    ) -> RandomFoldPrior:
        random = frequencies * (rows["scale"] == RANDOM).to_numpy()
        tested = random if random.any() else frequencies
        centre = np.average(scaler(rows), axis=0, weights=tested)
        shift = float(np.sqrt(np.mean((centre - scaler.clipped(cells).mean(axis=0)) ** 2)))
        likeness = float(np.exp(-((shift / alike) ** 4)))  # flat near 0, which is chance
        return cls(tested / tested.sum(), likeness=likeness if random.any() else 0.0, shift=shift)

    def shrink(self, weights: np.ndarray) -> np.ndarray:
        return (1 - self.likeness) * weights / weights.sum() + self.likeness * self.shares


def _regress_roots(
    X: np.ndarray, squares: np.ndarray, shares: np.ndarray, *, ridge: float, rising: np.ndarray
) -> GLM:
    """A few huge squared errors would set the slopes, so these come from the errors' sizes."""
    roots = np.sqrt(squares)
    of_roots = GLM.fit(X, roots / roots.mean(), shares, logistic=False, ridge=ridge, rising=rising)
    slopes = 2 * of_roots.coefficients[1:]
    shape = replace(of_roots, coefficients=np.append(0, slopes))
    scale = max(shares @ squares, 1e-12) / (shares @ shape(X))
    return replace(of_roots, coefficients=np.append(np.log(scale), slopes))


def regress_losses(
    rows: pd.DataFrame, scaler: Scaler, shares: np.ndarray, *, binary: bool, squared: bool, prior_rows: float
) -> LossModel:
    """Step 4 of `auto`: a monotone Poisson regression of the losses, or a logistic one if `binary`."""
    X = scaler(rows)
    losses = rows["loss"].to_numpy()
    base = min(float(losses.min()), 0.0)
    unit = float(losses.any()) if binary else float(losses.mean() - base)
    response = (losses - base) / (unit or 1)
    ridge = prior_rows * float(shares @ shares)
    rising = ~np.isin(scaler.names, _EITHER_WAY)
    if squared and unit:
        regression = _regress_roots(X, response, shares, ridge=ridge, rising=rising)
    else:
        regression = GLM.fit(X, response, shares, logistic=binary, ridge=ridge, rising=rising)
    ceiling = 1.0 if binary else float(losses.max() - base)
    return LossModel(scaler=scaler, regression=regression, base=base, unit=unit, ceiling=ceiling)
