"""Columns of types that models and output formats cannot take become numbers or text."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

_NUMBERS = ("integer", "floating", "mixed-integer-float", "boolean")
_PLAIN = (*_NUMBERS, "string", "datetime64", "datetime", "date", "empty")


def _jsonable(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.hex() if isinstance(value, bytes) else str(value)


def _text(cell: Any) -> str:
    if isinstance(cell, dict | list | tuple | set | frozenset | np.ndarray):
        return json.dumps(cell, default=_jsonable, ensure_ascii=False)
    if isinstance(cell, float) and cell.is_integer():  # so that 3.0 and "3" are one class
        return str(int(cell))
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def _from_decimals(column: pd.Series) -> pd.Series:
    """Databases keep both amounts and long identifiers as decimals."""
    numbers = column.map(float, na_action="ignore").astype(float)
    if (numbers.dropna() % 1 != 0).any():
        return numbers
    if numbers.abs().max() < 2**53:
        return numbers.astype("Int64" if numbers.hasnans else "int64")
    return column.map(lambda cell: f"{cell:f}", na_action="ignore")


def plain_fields(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """`table` with durations in seconds, decimals as numbers, and nested or mixed cells as (JSON) text."""
    changed = {}
    for name, column in table.items():
        if column.dtype.kind in "biuf":
            continue
        kind = infer_dtype(column.cat.categories if column.dtype == "category" else column, skipna=True)
        if kind in _PLAIN:
            continue
        cells = column.astype(object)
        if kind.startswith("timedelta"):
            changed[name] = pd.to_timedelta(cells).dt.total_seconds()
            notes.append(f"The durations in the column {name!r} were read as seconds.")
        elif kind == "decimal":
            changed[name] = _from_decimals(cells)
        else:
            changed[name] = cells.map(_text, na_action="ignore")
    return table.assign(**changed)
