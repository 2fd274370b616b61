"""CSV files and spreadsheets as people save them: titles above the header, notes below."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
from charset_normalizer import from_path

from spatialrisk.errors import InputError
from spatialrisk.geodata.cells import QUOTED, Dialect, typed
from spatialrisk.geodata.delimited import HEAD, split_rows

_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_SUMMARY = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_UNIT = re.compile(r"[(\[].*[)\]]|[-%°]")


def _alike(*rows: Iterable[str]) -> bool:
    """Whether the rows have numbers, and in the same places, as data do and a header above them does not."""
    places = {tuple(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows}
    return len(places) == 1 and any(places.pop())


def _has_row_names(rows: list[list[str]]) -> bool:
    """R's write.table starts each row with a name of its own, for which the header has no cell."""
    body = [row for row in rows[1:] if row]
    longer = all(len(row) == len(rows[0]) + 1 and row[-1] for row in body)
    if not longer or not body or body[0][-2].startswith("c("):  # R also writes a point as c(1, 2), unquoted
        return False
    return len({row[0] for row in body}) == len(body) and _alike(*body[:2])


def _check_widths(rows: list[list[str]], header: int, name: str) -> None:
    """A separator inside a cell moves every later cell of its row into the wrong column."""
    body = [row for row in rows[header + 1 :] if row]
    longer = [row for row in body if "".join(row[len(rows[header]) :]).strip()]
    if 0 < len(longer) < len(body):
        raise InputError(
            f"The row of {name} that starts {' '.join(longer[0])[:40]!r} has more cells than the header; put "
            "quotation marks around a cell that holds the separator, or name every column."
        )


def read_csv(path: Path, *, lookup: bool = False, encoding: str | None = None) -> pd.DataFrame:
    """The table, with `attrs["notes"]`. A `lookup` table, such as a legend, may lack a header."""
    text = from_path(path, cp_isolation=["utf_8", "utf_16", encoding or "cp1252"], threshold=1.0).best()
    if text is None:
        raise InputError(f"Cannot read {path.name}: it is not text. Save it as CSV UTF-8.")
    content = str(text).replace("\ufeff", "")  # files that were joined each bring their mark
    rows, separator = split_rows(content, path.name)
    if rows[0] and _has_row_names(rows):
        rows[0].insert(0, "")
    grid = pd.DataFrame(dict(enumerate(zip_longest(*rows, fillvalue=""))), dtype="str")
    notes: list[str] = []
    body, header = _find_table(grid, path.name, lookup=lookup, notes=notes)
    _check_widths(rows[: body.index.max() + 1] if len(body) else rows, header, path.name)
    quotes_text = all(f'"{name}"' in content[:100_000] for name in rows[header] if name)
    dialect = Dialect(file=path.name, separator=separator, quotes_text=quotes_text, all_names=lookup)
    return _finish(body, dialect, notes)


def _sheets(path: Path) -> dict[str, pd.DataFrame]:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return pd.read_excel(path, sheet_name=None, header=None, dtype="str", na_filter=False)
    grids = {
        name: pyogrio.read_dataframe(path, layer=name, HEADERS="DISABLE", FIELD_TYPES="STRING")
        for name, _ in pyogrio.list_layers(path)
    }
    return {name: grid.set_axis(range(grid.shape[1]), axis=1) for name, grid in grids.items()}


def read_sheet(path: Path, sheet: str | None, *, lookup: bool = False) -> pd.DataFrame:
    """As `read_csv`, for the named sheet or else the largest."""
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
    body, _ = _find_table(sheets[name], path.name, lookup=lookup, notes=notes)
    return _finish(body, Dialect(file=path.name, separator=None, all_names=lookup), notes)


def _finish(body: pd.DataFrame, dialect: Dialect, notes: list[str]) -> pd.DataFrame:
    table, decided = typed(body.reset_index(drop=True), dialect)
    table.attrs["notes"] = (*notes, *decided)
    return table


def _extent(grid: pd.DataFrame) -> tuple[int, int]:
    """The position of the header, and the end of the rows below it."""
    counts = grid.ne("").sum(axis=1).to_numpy()
    usual = np.quantile(counts[:HEAD], 0.5, method="higher")
    # A header names nearly every column: R and pandas leave only the first blank.
    blank_corner = (grid.iloc[:, 0] == "") & ((counts > 1) | (usual == 2))
    first = int(np.argmax(counts + blank_corner >= usual))
    if first and 2 * counts[first - 1] > usual and _alike(*grid.iloc[first : first + 2].to_numpy()):
        first -= not _alike(grid.iloc[first - 1])  # that was data, under a header with some names missing
    return first, int(np.flatnonzero(counts > (usual > 2))[-1]) + 1


def _without_margins(body: pd.DataFrame, name: str, notes: list[str]) -> pd.DataFrame:
    """Without a row of units below the header, or rows of totals at the end."""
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


def _find_table(grid: pd.DataFrame, name: str, *, lookup: bool, notes: list[str]) -> tuple[pd.DataFrame, int]:
    """The rows of data under their names, and which row of `grid` the header is."""
    grid = grid.fillna("").apply(lambda column: column.str.strip())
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
        return grid.iloc[first:end].rename(columns=lambda column: f"column {column + 1}"), grid.index[first]
    body = grid.iloc[first + 1 : end]
    body = body[body.ne(header).any(axis=1)]  # files that were joined repeat their header
    if not lookup:
        body = _without_margins(body, name, notes)
    body = body.loc[:, header.ne("") | body.ne("").any(axis=0)]
    names = [header[column] or f"Unnamed: {column}" for column in body]
    repeated = [each for each, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{name} has two columns named {repeated[0]!r}; rename one, or add a header row.")
    return body.set_axis(names, axis=1), grid.index[first]
