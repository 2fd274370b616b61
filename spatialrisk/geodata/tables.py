"""CSV and xlsx files as people save them: any separator, titles above the header, notes below."""

from __future__ import annotations

import csv
import io
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_path

from spatialrisk.errors import InputError
from spatialrisk.geodata.cells import typed

_HEAD = 200


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows this separator cuts into the same number of cells."""
    widths = Counter(len(row) for row in islice(_rows(text, separator), _HEAD) if len(row) > 1)
    return max(widths.values(), default=0)


def read_csv(path: Path) -> pd.DataFrame:
    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise InputError(f"Cannot read {path}: it is not text. Save it as CSV UTF-8.")
    content = str(text)
    separator = max("\t;|,", key=lambda mark: _regularity(content, mark))
    columns = zip_longest(*_rows(content, separator), fillvalue="")
    return _from_grid(pd.DataFrame(dict(enumerate(columns)), dtype="str"), path, separator == ";")


def read_xlsx(path: Path, sheet: str | None) -> pd.DataFrame:
    sheets = pd.read_excel(
        path, sheet_name=[sheet] if sheet else None, header=None, dtype="str", na_filter=False
    )
    name = max(sheets, key=lambda name: sheets[name].size)
    if sum(not grid.empty for grid in sheets.values()) > 1:
        warnings.warn(
            f"Reading the largest sheet of {path.name}, {name!r}; for another, add |layername=NAME.",
            stacklevel=2,
        )
    return _from_grid(sheets[name], path, False)


def _from_grid(grid: pd.DataFrame, path: Path, comma_is_decimal: bool) -> pd.DataFrame:
    grid = grid.fillna("").apply(lambda column: column.str.strip())
    filled = grid.ne("")
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if len(grid) < 2:
        raise InputError(f"{path} has no rows of data; give a table with a header and a row per sample.")
    counts = grid.ne("").sum(axis=1).to_numpy()
    usual = np.quantile(counts[:_HEAD], 0.5, method="higher")
    # A header names nearly every column: R and pandas leave only the first blank.
    first = int(np.argmax(counts + ((grid.iloc[:, 0] == "") & (counts > 1)) >= usual))
    end = int(np.flatnonzero(counts > (usual > 2))[-1]) + 1
    if end < len(grid):
        note = "".join(grid.iloc[end])
        warnings.warn(
            f"{path.name}: left out {len(grid) - end} lines below the table ({note[:40]!r}).", stacklevel=2
        )
    header, body = grid.iloc[first], grid.iloc[first + 1 : end]
    body = body[body.ne(header).any(axis=1)]  # files that were joined repeat their header
    body = body.loc[:, header.ne("") | body.ne("").any(axis=0)]
    names = [header[column] or f"Unnamed: {column}" for column in body]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{path} has two columns named {repeated[0]!r}; rename one, or add a header row.")
    return typed(body.set_axis(names, axis=1).reset_index(drop=True), comma_is_decimal)
