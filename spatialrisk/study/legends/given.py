"""Predictions that were made elsewhere, in the labels' terms."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.predictions import Predictions

Legend = Mapping[str, Any]  # by the `level_name` of each value


def translated(values: pd.Series, legend: Legend, classes: Sequence[str] = ()) -> pd.Series:
    """Each value's name in the legend, or else its own; spelled as in `classes`, where it is one of them."""
    distinct = values.dropna().unique()
    entries = list(legend.values())
    at = level_positions(distinct, list(legend))
    names = [
        level_name(entries[entry] if entry >= 0 else value) for value, entry in zip(distinct, at, strict=True)
    ]
    at = level_positions(names, classes)
    names = [classes[position] if position >= 0 else name for name, position in zip(names, at, strict=True)]
    return values.astype(object).map(dict(zip(distinct, names, strict=True)))


def unnamed(values: pd.Series, names: Sequence[str]) -> list[str]:
    return sorted(map(level_name, values[level_positions(values, names) < 0]))


@dataclass(frozen=True, kw_only=True)
class Decoder(ABC):
    """Reads the predictions in `column` of any table. Each task has its own."""

    column: str
    task: Task  # with any classes that only the map has
    legend: Legend
    notes: tuple[str, ...] = ()
    has_codes = False  # whether each value stands for a class

    @abstractmethod
    def __call__(self, table: pd.DataFrame) -> Predictions: ...

    def _is_unknown(self, predicted: Predictions) -> np.ndarray:
        return np.zeros(len(predicted.values), bool)

    def checked(self, table: pd.DataFrame) -> Predictions:
        """The same, for a table that may hold values which the decoder was not fitted on."""
        predicted = self(table)
        unknown = self._is_unknown(predicted)
        if unknown.any():
            raise InputError(
                f"The new predictions hold {level_name(table[self.column][unknown].iloc[0])}, which the "
                "assessed ones give no meaning; use the same codes and scale, or assess the new ones."
            )
        return predicted
