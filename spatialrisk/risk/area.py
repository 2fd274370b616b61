"""The area of applicability (Meyer and Pebesma 2021)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from spatialrisk.errors import InputError
from spatialrisk.numerics.neighbours import scan
from spatialrisk.numerics.parallel import spans, thread_map
from spatialrisk.risk.encoding import Encoder
from spatialrisk.splits.folds import codes
from spatialrisk.weights.inputs import subsample

_EXACT_ROWS = 10_000


def _mean_distance(rows: np.ndarray) -> float:
    """The mean over all pairs, or over those of a subsample where the rows are very many."""
    rows = subsample(rows, _EXACT_ROWS, np.random.default_rng(0))

    def total(span: slice) -> float:
        return cdist(rows[span], rows[span]).sum() + 2 * cdist(rows[span], rows[span.stop :]).sum()

    return sum(thread_map(total, spans(len(rows), 128))) / (len(rows) * (len(rows) - 1))


@dataclass(frozen=True)
class Area:
    encoder: Encoder
    weights: np.ndarray
    rows: np.ndarray
    mean_distance: float
    squared_radius: float  # the threshold, kept in the form that is compared, so that ties are exact
    train_di: np.ndarray

    @classmethod
    def fit(
        cls,
        train: pd.DataFrame,
        categorical: Sequence[str],
        importance: Mapping[str, float] | None,
        folds: np.ndarray | None,
        most: int | None = None,
    ) -> Area:
        """With `most`, the threshold comes from the DI of a subsample of the training rows."""
        encoder = Encoder(categorical, scale_levels=True).fit(train)
        weights = np.array([1.0 if importance is None else importance[name] for name in encoder.owners_])
        rows = encoder.transform(train) * weights
        labels = np.arange(len(rows)) if folds is None else codes(folds)
        if not labels.any():
            raise InputError(
                "The area of applicability needs at least two training rows, in at least two folds."
            )
        probes = subsample(np.arange(len(rows)), most or len(rows), np.random.default_rng(0))
        squares = scan(rows[probes], rows, folds=(labels[probes], labels))[0][:, 0]
        mean = _mean_distance(rows) or 1.0
        low, high = np.quantile(np.sqrt(squares), [0.25, 0.75])
        radius = min(float(high + 1.5 * (high - low)) ** 2, float(squares.max()))
        return cls(encoder, weights, rows, mean, radius, np.sqrt(squares) / mean)

    @property
    def threshold(self) -> float:
        return float(np.sqrt(self.squared_radius) / self.mean_distance)

    def _scan(self, target: pd.DataFrame, squared_radius: float) -> tuple[np.ndarray, np.ndarray]:
        space = self.encoder.transform(target) * self.weights
        squares, _, density = scan(space, self.rows, 1, squared_radius)
        return np.sqrt(squares[:, 0]), density

    def locate(self, target: pd.DataFrame, apart: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each complete row's dissimilarity index, and whether it is inside.

        `apart` is its distance to the nearest of `rows`, if that is known already.
        """
        apart = self._scan(target, 0)[0] if apart is None else apart
        inside = ~self.encoder.unseen(target) & (apart <= np.sqrt(self.squared_radius))
        return apart / self.mean_distance, inside

    def measure(self, target: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The same, and each row's local point density."""
        apart, density = self._scan(target, self.squared_radius)
        return *self.locate(target, apart), density
