"""Working copies of the columns that a job uses. The user's own come back as they were."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import geopandas as gpd
import pandas as pd

from spatialrisk.io.tables.column_types import as_numbers_if_all
from spatialrisk.registry import REGRESSION
from spatialrisk.study.columns.values import is_strings, read_text, tidy
from spatialrisk.study.request import Request

Columns = dict[str, pd.Series]


def _tidied(
    layer: pd.DataFrame, request: Request, features: Sequence[str]
) -> Iterator[tuple[str, pd.Series]]:
    measured = {
        *features,
        request.label,
        request.predicted,
    }  # a code of 0 is no gap because a band's 0 is one
    for name in dict.fromkeys([*features, *request.columns().values()]):
        if name in layer:
            column = tidy(layer[name])
            if name in measured or name in request.nodata.by_name:
                column = request.nodata.in_column(column)
            if name in measured and column.dtype == "Int64":  # few learners take whole numbers with gaps
                column = column.astype(float)
            yield name, column


def _amounts(column: pd.Series) -> pd.Series:
    numbers = as_numbers_if_all(column) if is_strings(column) else None
    return column if numbers is None else numbers


def clean_samples(
    layer: pd.DataFrame, request: Request, features: Sequence[str]
) -> tuple[Columns, list[str]]:
    """The columns in use, each of its right type, and notes."""
    cleaned = dict(_tidied(layer, request, features))
    unstated = {
        name: "name the column in categorical=" for name in features if name not in request.categorical
    }
    if request.labelled and request.label and not request.task:
        unstated[request.label] = "set task="
    elif request.labelled and request.label and request.task == REGRESSION:
        cleaned[request.label] = _amounts(cleaned[request.label])
    notes = []
    for name, fix in unstated.items():
        if name != request.predicted:
            cleaned[name], note = read_text(cleaned[name], fix)
            notes.append(note)
    return cleaned, list(filter(None, notes))


def clean_target(
    layer: pd.DataFrame, request: Request, features: Sequence[str], amounts: Iterable[str]
) -> Columns:
    cleaned = dict(_tidied(layer, request, features))
    return cleaned | {name: _amounts(cleaned[name]) for name in amounts}


def with_values(layer: gpd.GeoDataFrame, columns: Columns) -> gpd.GeoDataFrame:
    """`layer` with these in place of its own columns. Rows that came from one shape share its index."""
    replaced = {
        name: column[~column.index.duplicated()].loc[layer.index]
        for name, column in columns.items()
        if not column.equals(layer[name])
    }
    return layer.assign(**replaced)
