"""Predictions that were made elsewhere, in the labels' terms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.models.task import Classification, Predictions, Task
from spatialrisk.study.columns.values import as_numbers
from spatialrisk.study.legends import legend as legends
from spatialrisk.study.legends.pairs import read_pairs

_ROUNDING = 1e-4  # by which a stored probability may pass 0 or 1


def _check_amounts(values: pd.Series, legend: legends.Legend) -> None:
    if legends.unnamed(values, list(legend)) or pd.to_numeric(pd.Series(legend), errors="coerce").hasnans:
        raise InputError(
            "The labels were read as amounts, so legend= must give an amount for every mapped value; correct "
            "it, leave it out, or set task= to classification."
        )


@dataclass(frozen=True, kw_only=True)
class Decoder:
    """Reads the predictions in `column` of any table."""

    column: str
    task: Task
    legend: legends.Legend
    probable: int | None = None  # the position of the class whose probability the values are, of two
    certain: int = 1  # the value of a probability of 1
    notes: tuple[str, ...] = ()

    @classmethod
    def fit(
        cls,
        at_samples: pd.Series,
        in_target: pd.Series | None,
        task: Task,
        *,
        legend: Any,
        own_names: Mapping[int, str],
        encoding: str | None = None,
    ) -> Decoder:
        """`own_names` are those that a map's file gives its classes."""
        column = str(at_samples.name)
        values = pd.concat([at_samples, in_target]).drop_duplicates()
        pairs: legends.Legend = (
            {} if legend is None else read_pairs(legend, "legend", keys=values, encoding=encoding)
        )
        if not isinstance(task, Classification):
            if pairs:
                _check_amounts(values, pairs)
            return cls(column=column, task=task, legend=pairs)
        codes = set(legends.translated(values, pairs, task.names)) <= set(task.names)
        if not codes and (certain := legends.probability_scale(values, pairs, task)):
            probable = legends.probable_class(pairs, task, certain)
            note = f"The predictions were read as the probability of the class {task.names[probable]}."
            return cls(
                column=column, task=task, legend=pairs, probable=probable, certain=certain, notes=(note,)
            )
        pairs = pairs or legends.legend_of_file(values, own_names, task)
        task, notes = legends.match_classes(
            task, at_samples=at_samples, everywhere=values, legend=pairs, stated=legend is not None
        )
        return cls(column=column, task=task, legend=pairs, notes=tuple(notes))

    def __call__(self, table: pd.DataFrame) -> Predictions:
        values = table[self.column]
        if self.probable is not None:
            chance = as_numbers(values, "the predictions").to_numpy() / self.certain
            probabilities = np.column_stack([1 - chance, chance] if self.probable else [chance, 1 - chance])
            return Predictions(np.where(chance > 0.5, self.probable, 1 - self.probable), probabilities)
        if isinstance(self.task, Classification):
            return Predictions(level_positions(legends.translated(values, self.legend), self.task.classes))
        amounts = legends.translated(values, self.legend) if self.legend else values
        return Predictions(as_numbers(amounts, "the predictions").to_numpy())

    def checked(self, table: pd.DataFrame) -> Predictions:
        """The same, for a table that may hold values which the decoder was not fitted on."""
        predicted = self(table)
        unknown: Any = np.zeros(len(table), bool)
        if predicted.probabilities is not None:
            unknown = (predicted.probabilities < -_ROUNDING).any(axis=1)
        elif isinstance(self.task, Classification):
            unknown = predicted.values < 0
        if unknown.any():
            raise InputError(
                f"The new predictions hold {level_name(table[self.column][unknown].iloc[0])}, which the "
                "assessed ones give no meaning; use the same codes and scale, or assess the new ones."
            )
        return predicted
