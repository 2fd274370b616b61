"""The samples and the target as the methods see them: clean rows in planar coordinates."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from spatialrisk.risk.encoding import Encoder
from spatialrisk.splits.folds import row_codes


@dataclass(frozen=True)
class Rows:
    features: pd.DataFrame
    xy: np.ndarray | None = None
    time: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, index: np.ndarray | slice) -> Rows:
        return Rows(
            self.features.iloc[index],
            *(None if part is None else part[index] for part in (self.xy, self.time)),
        )


@dataclass(frozen=True)
class Predictions:
    """Numbers, or positions in the survey's classes, with probabilities where there are any."""

    values: np.ndarray
    probabilities: np.ndarray | None = None

    def __getitem__(self, index: np.ndarray) -> Predictions:
        return Predictions(
            self.values[index], None if self.probabilities is None else self.probabilities[index]
        )


@dataclass(frozen=True)
class Survey:
    samples: Rows
    target: Rows
    y: np.ndarray  # numbers, or positions in `classes`
    classes: np.ndarray | None  # None for regression
    units: np.ndarray  # rows of one unit are not independent, and stay in one fold
    categorical: tuple[str, ...]

    @property
    def labels(self) -> np.ndarray:
        """The labels as the user gave them."""
        return self.y if self.classes is None else self.classes[self.y]

    @property
    def located(self) -> bool:
        return self.samples.xy is not None and self.target.xy is not None

    @property
    def width(self) -> int:
        """About how many numbers it takes to describe a row and its prediction."""
        return len(self.encoder.owners_) + (1 if self.classes is None else len(self.classes))

    def positions(self, weights: np.ndarray | float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """The samples and the target on the ground or, without coordinates, in their weighted features."""
        if self.samples.xy is None or self.target.xy is None:
            return self.encoded[0] * weights, self.encoded[1] * weights
        return self.samples.xy, self.target.xy

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.categorical).fit(self.samples.features)

    @cached_property
    def encoded(self) -> tuple[np.ndarray, np.ndarray]:
        """The standardised samples and target."""
        return self.encoder.transform(self.samples.features), self.encoder.transform(self.target.features)

    @cached_property
    def places(self) -> np.ndarray:
        """A number for each distinct location."""
        return self.units if self.samples.xy is None else row_codes(self.samples.xy)
