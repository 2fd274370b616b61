"""Settle how a file of delimited text is written, and let pandas cut it into cells."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.tables.column_types import MISSING, QUOTED

HEAD = 200  # the lines from which a table's layout is judged
NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")  # under any decimal mark
FORMULA = r"'*[-=+@\t\r]"  # text that starts so is written behind an apostrophe, which keeps it inert
_SEPARATORS = "\t;|, "
_QUOTED_CELL = re.compile(rf'(?<![^\n{_SEPARATORS}])"[^"]*(""[^"]*)*"(?![^\n{_SEPARATORS}])')
_OPEN_BETWEEN_TABS = re.compile(r'(?<![^\n\t])"(?![^"\t\n]*(""[^"\t\n]*)*"(?![^\n\t]))')
_LONG_ROW = "more cells than the header; put quotation marks around a cell that holds the separator"


class Delimited(NamedTuple):
    grid: pd.DataFrame  # every row, blank or not, padded with empty cells
    separator: str
    widths: list[int]  # the number of cells that each of the first rows has in the file


def _width(line: str, separator: str) -> int:
    return len(line.split()) if separator == " " else line.count(separator) + 1


def _usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """The most common number of cells in these lines, and how many lines have it."""
    widths = Counter(_width(line, separator) for line in lines)
    several = [(width, count) for width, count in widths.most_common() if width > 1]
    return several[0] if several else (1, 0)


def _separator(lines: list[str]) -> str:
    """The mark that cuts most lines into the same number of cells. Spaces count less."""
    return max(_SEPARATORS, key=lambda mark: _usual_width(lines, mark)[1] * (0.7 if mark == " " else 1))


def _never_quotes(text: str) -> bool:
    """Whether quotation marks are plain text, as between GBIF's tabs, where every line is a whole row."""
    if '"' not in text or not _OPEN_BETWEEN_TABS.search(text):
        return False
    rows = [line for line in text.split("\n") if "\t" in line]
    return len({row.count("\t") for row in rows}) == 1 and '"' not in rows[0]


def _open_quote(text: str, number: int, name: str) -> InputError:
    after = text.split("\n")[number].rpartition('"')[2].strip()
    return InputError(
        f"A quotation mark on line {number + 1} of {name}, before {after[:30]!r}, is never closed in its "
        "cell; remove it."
    )


def _check_no_row_is_swallowed(text: str, table: Delimited, width: int, name: str) -> None:
    """A cell may hold line breaks. But where its lines are whole rows, two stray quotation marks met."""
    if len(table.grid) == text.count("\n"):
        return
    lines = text.split("\n")
    breaks = table.grid.apply(lambda column: column.str.count("\n")).sum(axis=1).to_numpy(int)
    starts = np.arange(len(breaks)) + np.cumsum(breaks) - breaks
    for start, more in zip(starts[breaks > 0], breaks[breaks > 0], strict=True):
        pieces = [line.split(table.separator) for line in lines[start : start + more + 1]]
        rows = [cells for cells in pieces if len(cells) >= width and any(map(NUMBER.fullmatch, cells))]
        if len(rows) > 1:
            raise _open_quote(text, start, name)


def long_row(start: str, name: str) -> InputError:
    return InputError(f"The row of {name} that starts {start[:40]!r} has {_LONG_ROW}, or name every column.")


def _parse(text: str, separator: str, width: int, name: str) -> pd.DataFrame:
    unquoted = separator == "\t" and _never_quotes(text)
    if not unquoted:
        words = "|".join(map(re.escape, MISSING))
        edge = rf"[^\n {re.escape(separator)}]"
        text = re.sub(rf'"(?<!{edge}")({words})"(?!{edge})', rf'"{QUOTED}\1"', text)
    try:
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            names=range(width),
            index_col=False,
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise InputError(f"Row {found[1]} of {name} has {_LONG_ROW}.") from error
        if "EOF inside string" in str(error):
            # The cells that are closed are blanked, so that the first mark to open one is the culprit.
            blanked = _QUOTED_CELL.sub(lambda cell: "\n" * cell[0].count("\n"), text)
            opening = re.search(rf'(?<![^\n {re.escape(separator)}])"', blanked)
            raise _open_quote(
                text, blanked.count("\n", 0, opening.start() if opening else 0), name
            ) from error
        raise


def read_delimited(text: str, name: str) -> Delimited:
    """The cells of `text`, from the file `name`. No row is ever lost or merged with another."""
    text = text.replace("\ufeff", "")  # files that were joined each bring a byte-order mark
    text = text.replace("\r\n", "\n").replace("\r", "\n") + "\n"
    stated = re.match(r'"?sep=([^\n"]).*', text)  # Excel's way to name the separator
    if stated:
        text = text[stated.end() :]
    head = "\n".join(text.split("\n", HEAD)[:HEAD])
    lines = _QUOTED_CELL.sub("cell", head).split("\n")
    separator = stated[1] if stated else _separator(lines)
    widths = [_width(line, separator) for line in lines]
    # Spreadsheets may end any row, however far down, with separators that the first rows lack.
    mark = re.escape(separator)
    trailing = max(map(len, re.findall(rf"{mark}(?<!{mark}{mark}){mark}*\n", text)), default=1)
    table = Delimited(_parse(text, separator, max(widths) + trailing, name), separator, widths)
    _check_no_row_is_swallowed(text, table, _usual_width(lines, separator)[0], name)
    if "'" in text:
        return table._replace(grid=table.grid.replace(f"^'({FORMULA})", r"\1", regex=True))
    return table
