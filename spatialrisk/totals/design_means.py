"""Means and class shares from a probability sample, with the map as an aid (Särndal et al. 1992).

Each is the mean over all cells of a guess made from the map, plus the design-weighted mean of what the guess
missed at the samples. A poor map costs precision, and biases nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.risk.design import Design
from spatialrisk.risk.intervals import wilson_interval
from spatialrisk.totals.means import Mapped, Means, Scale
from spatialrisk.weights.base import effective_size

LEAST_DRAWS = 15  # in a zone, for its own samples to give an honest interval
_PRIOR_SAMPLES = 2  # a mapped class starts as right in this many samples, and a slope as 1


def _slope(y: np.ndarray, predicted: np.ndarray, shares: np.ndarray) -> float:
    """The slope of the labels on the map, drawn toward 1 as far as chance could explain the difference."""
    centred = predicted - shares @ predicted
    spread = shares @ centred**2
    if not spread > 1e-12 * (shares @ predicted**2):
        return 1.0
    errors = y - predicted - shares @ (y - predicted)
    excess = shares @ (centred * errors) / spread
    variance = np.sum((shares * centred * errors) ** 2) / spread**2
    return float(1 + excess**3 / (excess**2 + _PRIOR_SAMPLES * variance or 1))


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

    def _aid(self, mapped: Mapped | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The guess's mean over the cells, that mean's variance, and the guess's coefficients."""
        width = self.n_classes or 1
        if mapped is None:
            return np.zeros(width), np.zeros(width), np.zeros((width, width))
        shares = self.design.shares
        if self.n_classes is None:
            coefficients = np.array([[_slope(self.y, self.predicted, shares)]])
        else:
            coefficients = _rows_of_confusion(self.y, self.predicted, shares, self.n_classes)
        return mapped.value @ coefficients, mapped.variance @ coefficients**2, coefficients

    def _share_interval(
        self, share: float, variance: float, *, chances: np.ndarray, inside: np.ndarray
    ) -> tuple[float, float]:
        """Wilson's. `chances` are those of the class at each sample, by its mapped class."""
        weights = self.design.shares * inside / (self.design.shares @ inside)
        if not inside.all():  # a zone's few samples may show none of the errors that the others do
            variance = max(variance, (variance + weights**2 @ (chances * (1 - chances))) / 2)
        size = effective_size(weights)
        if variance > 1e-24:
            # A share that its own error could undo says too little of the binomial variance.
            rarer = np.clip(min(share, 1 - share), min(np.sqrt(variance), 0.5), 0.5)
            binomial = rarer * (1 - rarer)
            # Errors that the samples happened to miss: the variance is never below that of one of them.
            size = binomial / max(variance, min(np.sum(weights**3), binomial / size))
        return wilson_interval(share, size, self.level)

    def __call__(self, mapped: Mapped | None, inside: np.ndarray) -> Means:
        """The means over the ground that holds the samples `inside`. Without `mapped` they stand alone."""
        base, base_variance, coefficients = self._aid(mapped)
        rows = []
        for position, column in enumerate(coefficients.T):
            if self.n_classes is None:
                missed = self.y - column * self.predicted
            else:
                missed = (self.y == position) - column[self.predicted]
            found = self.design.ratio(missed * inside, inside.astype(float), level=self.level)
            value = base[position] + found.estimate
            variance = found.standard_error**2 + base_variance[position]
            if self.n_classes is None:
                ends = found.around(value, np.sqrt(variance), signed=True)
            else:
                value = float(np.clip(round(value, 12), 0, 1))
                ends = self._share_interval(value, variance, chances=column[self.predicted], inside=inside)
            rows.append((value, *ends))
        return self.scale.bounded(Means(*np.array(rows).T))
