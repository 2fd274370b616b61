"""CSV files and spreadsheets as people save them: titles above the header, notes below."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyogrio

from spatialrisk.errors import InputError
from spatialrisk.io.tables.column_types import QUOTED, numbers_in, typed
from spatialrisk.io.tables.decimal_mark import is_number, settle_decimal_mark
from spatialrisk.io.tables.decoding import decode
from spatialrisk.io.tables.delimited import HEAD, NUMBER, Delimited, long_row, read_delimited

_SUMMARY = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[].*[)\]]|[-%°]")


class _Found(NamedTuple):
    """The table in a grid of cells."""

    body: pd.DataFrame  # its rows of data, under their names and the grid's row numbers
    header: int  # the grid's row that holds the names
    columns: pd.Index  # the grid's columns that it fills


def _alike(*rows: Iterable[str]) -> bool:
    """Whether the rows have numbers, and in the same places, as data do and a header above them does not."""
    places = {tuple(bool(NUMBER.fullmatch(cell)) for cell in row) for row in rows}
    return len(places) == 1 and any(places.pop())


def _has_row_names(table: Delimited) -> bool:
    """R's write.table starts each row with a name of its own, for which the header has no cell."""
    width = table.widths[0]
    body = table.grid.iloc[1:, : width + 1]
    body = body[body.ne("").any(axis=1)]
    if body.empty or max(table.widths) != width + 1 or body[width].eq("").any():
        return False
    if body[width - 1].iloc[0].startswith("c("):  # R also writes a point as c(1, 2), unquoted
        return False
    return body[0].is_unique and _alike(*body.head(2).to_numpy())


def _check_widths(rows: pd.DataFrame, width: int, name: str) -> None:
    """A separator inside a cell moves every later cell of its row into the wrong column."""
    beyond = rows.iloc[:, width:]
    filled = beyond.loc[:, beyond.ne("").any(axis=0)].apply(lambda column: column.str.strip())
    longer = rows[filled.ne("").any(axis=1)]
    if 0 < len(longer) < len(rows):
        raise long_row(" ".join(longer.iloc[0]).strip(), name)


def read_csv(path: Path, *, lookup: bool = False, encoding: str | None = None) -> pd.DataFrame:
    """The table, with `attrs["notes"]`. A `lookup` table, such as a legend, may lack a header."""
    notes: list[str] = []
    text = decode(path.read_bytes(), encoding, path.name, notes)
    delimited = read_delimited(text, path.name)
    grid, separator, widths = delimited
    if _has_row_names(delimited):
        grid.iloc[0] = grid.iloc[0].shift(fill_value="")
        widths[0] += 1
    body, header, _ = _find_table(grid, path.name, lookup=lookup, notes=notes)
    _check_widths(grid.loc[body.index], widths[min(header, len(widths) - 1)], path.name)
    start = text[:100_000]
    quotes_text = all(f'"{name}"' in start for name in grid.loc[header] if name)
    decimal = settle_decimal_mark(numbers_in(body), separator, path.name, notes)
    table = typed(body, decimal, file=path.name, lookup=lookup, quotes_text=quotes_text, notes=notes)
    table.attrs["notes"] = tuple(notes)
    return table.reset_index(drop=True)


def _sheets(path: Path) -> dict[str, pd.DataFrame]:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False)
    grids = {}
    for name, _ in pyogrio.list_layers(path):
        grid = pyogrio.read_dataframe(path, layer=name, HEADERS="DISABLE", FIELD_TYPES="STRING").fillna("")
        grids[name] = grid.set_axis(range(grid.shape[1]), axis=1)
    return grids


def _stored_numbers(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Which cells a spreadsheet holds as numbers. GDAL gives those of an ods file as text with a point."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return cells.map(lambda cell: isinstance(cell, float))
    return cells.apply(lambda column: is_number(column) & column.str.contains(".", regex=False))


def read_sheet(path: Path, sheet: str | None, *, lookup: bool = False) -> pd.DataFrame:
    """Read the named sheet, or else the largest, as `read_csv` reads text."""
    sheets = _sheets(path)
    if sheet and sheet not in sheets:
        raise InputError(f"{path.name} has no sheet {sheet!r}; its sheets are {', '.join(sheets)}.")
    name = sheet or max(sheets, key=lambda name: sheets[name].size)
    notes = []
    if not sheet and sum(not grid.empty for grid in sheets.values()) > 1:
        notes.append(
            f"The largest sheet of {path.name}, {name!r}, was read. For another, put its name after the "
            "file's, as a layer's."
        )
    cells = sheets[name]
    body, _, columns = _find_table(cells.astype("str"), path.name, lookup=lookup, notes=notes)
    # Only numbers that were typed as text have a decimal mark. The stored ones are written with it too.
    stored = _stored_numbers(cells.loc[body.index, columns], path).to_numpy(bool)
    decimal = settle_decimal_mark(numbers_in(body.mask(stored, "")), "\t", path.name, notes)
    if decimal == ",":
        body = body.mask(stored, body.replace(r"\.", ",", regex=True))
    table = typed(body, decimal, file=path.name, lookup=lookup, quotes_text=False, notes=notes)
    table.attrs["notes"] = tuple(notes)
    return table.reset_index(drop=True)


def _extent(grid: pd.DataFrame) -> tuple[int, int]:
    """The position of the header, and the end of the rows below it."""
    counts = grid.ne("").sum(axis=1).to_numpy()
    usual = np.quantile(counts[:HEAD], 0.5, method="higher")
    # A header names nearly every column: R and pandas leave only the first blank.
    blank_corner = (grid.iloc[:, 0] == "") & ((counts > 1) | (usual == 2))
    first = int(np.argmax(counts + blank_corner >= usual))
    is_data = _alike(*grid.iloc[first : first + 2].to_numpy())
    if first and is_data and 2 * counts[first - 1] > usual and not _alike(grid.iloc[first - 1]):
        first -= 1  # to a header with some names missing
    # A line with one cell at the end of a wider table is a note.
    least = 2 if usual > 2 else 1
    return first, int(np.flatnonzero(counts >= least)[-1]) + 1


def _without_margins(body: pd.DataFrame, name: str, notes: list[str]) -> pd.DataFrame:
    """The table without a row of units below the header, or rows of totals at the end."""
    if len(body) > 2:
        cells = [cell for cell in body.iloc[0] if cell]
        if all(map(_UNIT.fullmatch, cells)):
            notes.append(f"The row of units below the header of {name} was left out.")
            body = body.iloc[1:]
    while len(body) > 2:
        title = body.iloc[-1][body.iloc[-1] != ""].head(1)
        # A word that other rows have too is a class, such as "total" for damage.
        if not _SUMMARY.fullmatch(title.item()) or body[title.index[0]].eq(title.item()).sum() > 1:
            break
        notes.append(f"The row {title.item()!r} at the end of {name} was left out, since it is no sample.")
        body = body.iloc[:-1]
    return body


def _find_table(grid: pd.DataFrame, name: str, *, lookup: bool, notes: list[str]) -> _Found:
    grid = grid.fillna("")
    grid = grid.loc[:, grid.ne("").any(axis=0)].apply(lambda column: column.str.strip())
    filled = grid.ne("")
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if len(grid) < (1 if lookup else 2):
        raise InputError(f"{name} has no rows of data; give a table with a header and a row per sample.")
    first, end = _extent(grid)
    if end < len(grid):
        line = "".join(grid.iloc[end])
        notes.append(f"Lines below the table in {name} were left out: {len(grid) - end}, from {line[:40]!r}.")
    header = grid.iloc[first].str.removeprefix(QUOTED)
    if lookup and header.iloc[0] and _alike(*grid.iloc[first : first + 2].to_numpy()):
        body = grid.iloc[first:end].rename(columns=lambda column: f"column {column + 1}")
        return _Found(body, grid.index[first], grid.columns)
    body = grid.iloc[first + 1 : end]
    body = body[body.ne(header).any(axis=1)]  # files that were joined repeat their header
    if not lookup:
        body = _without_margins(body, name, notes)
    body = body.loc[:, header.ne("") | body.ne("").any(axis=0)]
    names = [header[column] or f"Unnamed: {column}" for column in body]
    repeated = [each for each, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{name} has two columns named {repeated[0]!r}; rename one, or add a header row.")
    return _Found(body.set_axis(names, axis=1), grid.index[first], body.columns)
