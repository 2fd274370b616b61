"""The distribution of an amount that lies on a limit in most cells, as emissions and counts are mostly 0."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from spatialrisk.models.limits import Limits
from spatialrisk.totals.marginals import Amounts

_HEAPED = 0.4  # of the labels
_LEAST_OTHERS = 3
_RANKS = (np.arange(50) + 0.5) / 50  # at which the sizes' quantiles are kept


@dataclass(frozen=True, kw_only=True)
class Hurdle:
    """How far the other cells lie from the limit. That size is a line in the cell's mean, times a ratio."""

    limit: float
    sign: float  # 1 if the other cells lie above the limit, and else -1
    intercept: float
    slope: float
    ratios: Sequence[float]  # their quantiles, whose mean is 1
    are_counts: bool

    @classmethod
    def fit(cls, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, limits: Limits) -> Hurdle | None:
        """None unless many of the held-out labels `y` lie on one of the `limits`."""
        for limit, sign in zip(limits, (1.0, -1.0), strict=True):
            other = (y != limit) & (weights > 0)
            if np.average(y == limit, weights=weights) <= _HEAPED or other.sum() < _LEAST_OTHERS:
                continue
            sizes = sign * (y[other] - limit)
            means = (sign * (predicted[other] - limit)).clip(0)
            shares = weights[other] / weights[other].sum()
            centred = means - shares @ means
            slope = shares @ (centred * sizes) / (shares @ centred**2 or 1)
            slope = float(np.clip(slope, 0, 0.9 * (shares @ sizes) / (shares @ means or 1)))
            intercept = float(shares @ (sizes - slope * means))
            ratios = np.quantile(
                sizes / np.maximum(intercept + slope * means, means),
                _RANKS,
                weights=shares,
                method="inverted_cdf",
            )
            return cls(
                limit=float(limit),
                sign=sign,
                intercept=intercept,
                slope=slope,
                ratios=(ratios / ratios.mean()).tolist(),
                are_counts=not (sizes % 1).any(),
            )
        return None


@dataclass(frozen=True, kw_only=True)
class HurdleAmounts(Amounts):
    """A cell leaves the limit with the chance that gives it its mean. Its interval plays no part."""

    hurdle: Hurdle

    def _values(self, cells: np.ndarray, scores: np.ndarray) -> np.ndarray:
        hurdle = self.hurdle
        means = (hurdle.sign * (cells[:, :1] - hurdle.limit)).clip(1e-30)
        sizes = np.maximum(hurdle.intercept + hurdle.slope * means, means)
        ranks = 1 - ndtr(-hurdle.sign * scores) * sizes / means  # among the values off the limit
        sizes = sizes * np.interp(ranks, _RANKS, hurdle.ratios) * (ranks > 0)
        sizes = sizes.round() if hurdle.are_counts else sizes
        return (hurdle.limit + hurdle.sign * sizes).clip(*self.limits)

    def spreads(self, cells: np.ndarray) -> np.ndarray:
        return np.sqrt(np.abs(cells[:, :1] - self.hurdle.limit))
