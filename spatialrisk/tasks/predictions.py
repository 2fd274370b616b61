"""What a model says of some rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Predictions:
    """Amounts, or positions in the task's classes, with probabilities where there are any."""

    values: np.ndarray
    probabilities: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray | slice) -> Predictions:
        return Predictions(
            self.values[rows], None if self.probabilities is None else self.probabilities[rows]
        )

    @classmethod
    def likeliest(cls, probabilities: np.ndarray) -> Predictions:
        """The rule of this package's own models. A user's model may have another."""
        return cls(probabilities.argmax(axis=1), probabilities)

    @classmethod
    def concatenate(cls, parts: Sequence[Predictions]) -> Predictions:
        values = np.concatenate([part.values for part in parts])
        known = [part.probabilities for part in parts if part.probabilities is not None]
        return cls(values, np.vstack(known) if len(known) == len(parts) else None)


class OnePassModel:
    """A base for this package's classes that find the classes and their probabilities together."""

    def predictions(self, X: Any) -> Predictions:
        """Classes are positions in the model's own `classes_`."""
        raise NotImplementedError
