"""Rows that are not independent: units, replicates and exact copies."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.models.rows import Rows
from spatialrisk.validation.splitter import codes, joined, row_codes


def find_units(
    samples: pd.DataFrame, xy: np.ndarray | None, *, polygons: pd.Index, group: str | None
) -> np.ndarray:
    """Rows are one unit if they share a location, a group, or the index of one of the `polygons`."""
    labelings = [np.where(samples.index.isin(polygons), samples.index, -1 - np.arange(len(samples)))]
    if xy is not None:
        labelings.append(row_codes(xy))
    if group:
        labelings.append(samples[group].to_numpy())
    return joined(*labelings)


def _alike_in(columns: Iterable[Any]) -> np.ndarray:
    return row_codes(np.column_stack([codes(column) for column in columns]))


@dataclass(frozen=True, kw_only=True)
class Repeats:
    rows: np.ndarray  # each sample's row in the survey
    first: np.ndarray  # each row's first sample
    replicates: np.ndarray
    frequencies: np.ndarray

    @classmethod
    def none(cls, n: int) -> Repeats:
        return cls(rows=np.arange(n), first=np.arange(n), replicates=np.arange(n), frequencies=np.ones(n))

    @classmethod
    def find(cls, samples: Rows, units: np.ndarray, y: np.ndarray, predicted: pd.Series) -> Repeats:
        """Exact copies become one row, which keeps how often it was seen.

        Replicates share a unit, place, time and features. Their total weight is 1 whether or not their
        labels agree, so that neither copies nor disagreement give a place more say.
        """
        conditions = [units, *(column for _, column in samples.features.items())]
        if samples.time is not None:
            conditions.append(samples.time)
        if samples.xy is not None:
            conditions.extend(samples.xy.T)
        replicates = _alike_in(conditions)
        rows = _alike_in([replicates, y, predicted])
        first = np.unique(rows, return_index=True)[1]
        frequencies = np.bincount(rows) / np.bincount(replicates)[replicates[first]]
        return cls(rows=rows, first=first, replicates=replicates[first], frequencies=frequencies)
