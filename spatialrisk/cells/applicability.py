"""The area of applicability (Meyer and Pebesma 2021)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import Encoder
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.neighbours import scan
from spatialrisk.numerics.parallel import spans, thread_map
from spatialrisk.validation.splitter import codes

_EXACT_ROWS = 10_000


def _mean_distance(rows: np.ndarray) -> float:
    """The mean over all pairs, or over those of a subsample where the rows are very many."""
    rows = subsample(rows, _EXACT_ROWS, np.random.default_rng(0))

    def total(span: slice) -> float:
        return cdist(rows[span], rows[span]).sum() + 2 * cdist(rows[span], rows[span.stop :]).sum()

    return sum(thread_map(total, spans(len(rows), 128))) / (len(rows) * (len(rows) - 1))


class ApplicabilityModel:
    """With `most_rows`, the threshold comes from the dissimilarity of a subsample of the training rows."""

    def __init__(
        self,
        train: pd.DataFrame,
        *,
        categorical: Sequence[str],
        importance: Mapping[str, float] | None,
        folds: np.ndarray,
        most_rows: int | None = None,
    ) -> None:
        labels = codes(folds)
        if not labels.any():
            raise InputError(
                "The area of applicability needs at least two training rows, in at least two folds."
            )
        self.encoder = Encoder(categorical, scale_levels=True).fit(train)
        self.importances = np.array([importance[name] if importance else 1 for name in self.encoder.owners_])
        self.rows = self.encoder.transform(train) * self.importances
        self.mean_distance = _mean_distance(self.rows) or 1.0
        probes = subsample(np.arange(len(train)), most_rows or len(train), np.random.default_rng(0))
        squares = scan(self.rows[probes], self.rows, folds=(labels[probes], labels))[0][:, 0]
        low, high = np.quantile(np.sqrt(squares), [0.25, 0.75])
        # The threshold is kept in the form that is compared, so that ties are exact.
        self.squared_radius = min(float(high + 1.5 * (high - low)) ** 2, float(squares.max()))
        self.threshold = float(np.sqrt(self.squared_radius) / self.mean_distance)
        self.train_di = np.sqrt(squares) / self.mean_distance

    def _scan(self, features: pd.DataFrame, squared_radius: float) -> tuple[np.ndarray, np.ndarray]:
        space = self.encoder.transform(features) * self.importances
        squares, _, density = scan(space, self.rows, k=1, squared_radius=squared_radius)
        return np.sqrt(squares[:, 0]), density

    def locate(self, features: pd.DataFrame, distance: np.ndarray | None = None) -> pd.DataFrame:
        """Each complete row's dissimilarity index, and 1 if it is inside.

        `distance` is that to the nearest of `rows`, if it is known already.
        """
        if distance is None:
            distance, _ = self._scan(features, squared_radius=0)
        inside = ~self.encoder.unseen(features) & (distance <= np.sqrt(self.squared_radius))
        return pd.DataFrame(
            {"dissimilarity": distance / self.mean_distance, "applicability": inside.astype(int)}
        )

    def measure(self, features: pd.DataFrame) -> pd.DataFrame:
        """The same, and each row's local point density."""
        distance, density = self._scan(features, self.squared_radius)
        return self.locate(features, distance).assign(lpd=density)
