"""CSV and xlsx files as people save them: any separator, titles above the header, notes below."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_path

from spatialrisk.errors import InputError
from spatialrisk.geodata.cells import typed

_HEAD = 200
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")


def _alike(*rows: Iterable[str]) -> bool:
    """Whether the rows have numbers, and in the same places, as data do and a header above them does not."""
    places = {tuple(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows}
    return len(places) == 1 and any(places.pop())


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _regularity(text: str, separator: str) -> float:
    """How many of the first rows this separator cuts into the same number of cells. Spaces count less."""
    widths = Counter(len(row) for row in islice(_rows(text, separator), _HEAD) if len(row) > 1)
    return max(widths.values(), default=0) * (0.7 if separator == " " else 1)


def _has_row_names(rows: list[list[str]]) -> bool:
    """R's write.table starts each row with a name of its own, for which the header has no cell."""
    body = [row for row in rows[1:] if row]
    longer = all(len(row) == len(rows[0]) + 1 and row[-1] for row in body)
    return longer and len({row[0] for row in body}) == len(body) and _alike(*body[:2])


def read_csv(path: Path) -> pd.DataFrame:
    text = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None:
        raise InputError(f"Cannot read {path}: it is not text. Save it as CSV UTF-8.")
    content = str(text).replace("\ufeff", "")  # files that were joined each bring their mark
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))  # a polygon's WKT can be long
    separator = max("\t;|, ", key=lambda mark: _regularity(content, mark))
    rows = list(_rows(content, separator))
    if content.count('"') % 2 and (run_on := next((c for row in rows for c in row if "\n" in c), None)):
        raise InputError(f"A quotation mark in {path}, before {run_on[:30]!r}, is never closed; remove it.")
    if _has_row_names(rows):
        rows[0].insert(0, "")
    columns = zip_longest(*rows, fillvalue="")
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
    if first and 2 * counts[first - 1] > usual and _alike(*grid.iloc[first : first + 2].to_numpy()):
        first -= not _alike(grid.iloc[first - 1])  # that was data, under a header with some names missing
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
