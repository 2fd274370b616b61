"""Means and class shares from a probability sample: alone, or with the map as an aid (Särndal et al. 1992).

An aided one is the mean over all cells of a guess made from the map, plus the design-weighted mean of what
the guess missed at the samples. A poor map costs precision, and biases nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.risk.design import Design
from spatialrisk.risk.intervals import wilson_interval
from spatialrisk.totals.hidden import Hidden, hidden_in_strata
from spatialrisk.totals.means import Mapped, Means, Scale

LEAST_DRAWS = 15  # in a zone, for its own samples to give an honest interval
_PRIOR_SAMPLES = 2  # a mapped class starts as right in this many samples, and a slope as 1


def beyond_chance(excess: float, variance: float) -> float:
    """An estimated `excess`, shrunk toward 0 as far as its sampling `variance` could explain it."""
    return float(excess**3 / (excess**2 + _PRIOR_SAMPLES * variance or 1))


def _slope(y: np.ndarray, predicted: np.ndarray, shares: np.ndarray) -> float:
    """The slope of the labels on the map, drawn toward 1 as far as chance could explain the difference."""
    centred = predicted - shares @ predicted
    spread = shares @ centred**2
    if not spread > 1e-12 * (shares @ predicted**2):
        return 1.0
    errors = y - predicted - shares @ (y - predicted)
    excess = shares @ (centred * errors) / spread
    variance = np.sum((shares * centred * errors) ** 2) / spread**2
    return 1 + beyond_chance(excess, variance)


def _rows_of_confusion(y: np.ndarray, predicted: np.ndarray, shares: np.ndarray, size: int) -> np.ndarray:
    """The share of each true class, in a row for each mapped class."""
    weighted = np.bincount(predicted * size + y, shares, size**2).reshape(size, size)
    counts = np.bincount(predicted, minlength=size)[:, None]
    observed = weighted / weighted.sum(axis=1, keepdims=True).clip(1e-300)
    return (counts * observed + _PRIOR_SAMPLES * np.eye(size)) / (counts + _PRIOR_SAMPLES)


@dataclass(frozen=True, kw_only=True)
class DesignMeans:
    design: Design
    y: np.ndarray
    predicted: np.ndarray
    n_classes: int | None
    scale: Scale
    level: float

    def coefficients(self, mapped: Mapped | None) -> np.ndarray:
        """What turns the map into the guess: a slope, or a row for each mapped class. All 0 without a map."""
        if mapped is None:
            return np.zeros((self.n_classes or 1,) * 2)
        if self.n_classes is None:
            return np.array([[_slope(self.y, self.predicted, self.design.shares)]])
        return _rows_of_confusion(self.y, self.predicted, self.design.shares, self.n_classes)

    def _values(self, worth: np.ndarray) -> np.ndarray:
        return self.y if self.n_classes is None else worth[self.y]

    def hidden(self, worth: np.ndarray, inside: np.ndarray) -> Hidden:
        values = self._values(worth)
        return hidden_in_strata(self.design, values, inside, level=self.level, is_share=self.scale.is_share)

    def _borrowed_variance(self, missed: np.ndarray, spreads: np.ndarray, inside: np.ndarray) -> float:
        """The variance if a zone's samples erred as those of the whole stratum, or mapped class, do.

        `spreads` holds the variance in each sample's mapped class, where a map of classes is an aid.
        """
        weights = self.design.shares * inside / (self.design.shares @ inside)
        if spreads.any():
            return float(weights**2 @ spreads)
        strata = self.design.strata
        centred = missed - self.design.shares @ missed
        return float(weights**2 @ (np.bincount(strata, centred**2) / np.bincount(strata))[strata])

    def _share_interval(self, share: float, variance: float) -> tuple[float, float]:
        """Wilson's, for as many trials as would have this variance."""
        if not variance:
            return share, share
        # A share that its own error could undo says too little of the binomial variance.
        rarer = np.clip(min(share, 1 - share), min(np.sqrt(variance), 0.5), 0.5)
        return wilson_interval(share, rarer * (1 - rarer) / variance, self.level)

    def _mean(
        self, worth: np.ndarray, coefficients: np.ndarray, mapped: Mapped | None, inside: np.ndarray
    ) -> tuple[float, ...]:
        column = coefficients @ worth
        guess = column * self.predicted if self.n_classes is None else column[self.predicted]
        missed = self._values(worth) - guess
        found = self.design.ratio(missed * inside, inside.astype(float), level=self.level)
        value = found.estimate
        variance = found.standard_error**2
        if not inside.all():  # a zone's few samples may show none of the errors that the others do
            spreads = np.zeros(1)
            if self.n_classes is not None:
                spreads = (coefficients @ worth**2 - column**2).clip(0)[self.predicted]
            variance = max(variance, (variance + self._borrowed_variance(missed, spreads, inside)) / 2)
        if mapped is not None:
            value += mapped.value @ column
            variance += mapped.variance @ column**2
        if self.n_classes is None:
            low, high = found.around(value, np.sqrt(variance), signed=True)
        else:
            value = float(np.clip(round(value, 12), 0, 1))
            variance = round(variance, 24)
            low, high = self._share_interval(value, variance)
        hidden = self.hidden(worth, inside)
        low = value - np.hypot(value - low, hidden.below.max())
        high = value + np.hypot(high - value, hidden.above.max())
        return value, low, high, np.sqrt(variance)

    def __call__(self, mapped: Mapped | None, inside: np.ndarray, worths: np.ndarray | None = None) -> Means:
        """The means over the ground that holds the samples `inside`. Without `mapped` they stand alone.

        A row of `worths` says how much each class counts in a sum of shares, from 0 to 1. By default each
        class counts alone.
        """
        coefficients = self.coefficients(mapped)
        worths = np.eye(len(coefficients)) if worths is None else worths
        rows = [self._mean(worth, coefficients, mapped, inside) for worth in worths]
        return self.scale.bounded(Means(*np.array(rows).T))
