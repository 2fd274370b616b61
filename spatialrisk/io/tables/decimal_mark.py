"""The one decimal mark of a file. The other of point and comma then marks its thousands."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from spatialrisk.errors import InputError

_OTHER = {".": ",", ",": "."}
_SPACES = " '’\u00a0\u202f"  # these can only mark thousands
_DEGREES = ("lat", "latitude", "decimallatitude", "lon", "long", "lng", "longitude", "decimallongitude")


def _thousands(decimal: str | None) -> str:
    return f"[{_OTHER[decimal] if decimal else ''}{_SPACES}]"


def is_number(cells: pd.Series, decimal: str | None = None) -> pd.Series:
    """Whether each cell is a number under that decimal mark. Under None, no number has a comma.

    pandas cannot be asked this: it drops thousands marks wherever they stand, and so reads 1,3 as 13.
    """
    point = f"[{decimal or '.'}]"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({_thousands(decimal)}[0-9]{{3}})+)"
    digits = rf"({whole}({point}[0-9]*)?|{point}[0-9]+)"
    return cells.str.fullmatch(rf"[-+−]?({digits}([eE][-+]?[0-9]+)?|[Ii]nf(inity)?)").astype(bool)


def plainly_written(numbers: pd.Series, decimal: str | None = None) -> pd.Series:
    """Numbers as Python writes them: 1.234,5 becomes 1234.5."""
    ungrouped = numbers.str.replace(_thousands(decimal), "", regex=True)
    return ungrouped.str.replace(",", ".").str.replace("−", "-")


def _possible_marks(numbers: pd.Series) -> list[str]:
    marks = [mark for mark in ".," if is_number(numbers, mark).all()]
    if len(marks) == 2 and str(numbers.name).lower() in _DEGREES:  # no angle runs to thousands
        return [mark for mark in marks if numbers.str.contains(mark, regex=False).any()]
    return marks


class _TwoWays(NamedTuple):
    """A column whose numbers can be read under either decimal mark, as 1.234 can."""

    name: str
    example: str
    mark: str  # the one in the example
    has_hundreds: bool  # a bare 990 stands among them, which makes that mark look like one for thousands
    is_grouped: bool  # so does a 1.010, and a program that pads its decimals would not write 990 bare

    @classmethod
    def of(cls, numbers: pd.Series, example: str) -> _TwoWays:
        has_hundreds = numbers.str.fullmatch(r"[-+−]?[0-9]{3}").any()
        is_grouped = has_hundreds and numbers.str.contains("[.,][0-9]{2}0$").any()
        return cls(str(numbers.name), example, "," if "," in example else ".", has_hundreds, is_grouped)

    def ambiguity(self, file: str) -> str:
        return (
            f"The number {self.example} in the column {self.name!r} of {file} is ambiguous: its mark could "
            "stand for thousands or decimals. Save the numbers without thousands marks, or with another "
            "count of decimals than three."
        )


def _evidence(columns: Sequence[pd.Series]) -> tuple[Counter[str], list[_TwoWays]]:
    """How many columns need each decimal mark, and those that could have either."""
    needs: Counter[str] = Counter()
    two_ways = []
    for numbers in columns:
        marks = _possible_marks(numbers)
        if len(marks) == 1:
            needs[marks[0]] += 1
        elif marks:
            marked = numbers[numbers.str.contains("[.,]")]
            if len(marked):
                two_ways.append(_TwoWays.of(numbers, marked.iloc[0]))
    return needs, two_ways


def _has_sure_decimals(columns: Sequence[pd.Series], decimal: str) -> bool:
    """Whether some number needs that mark and can be neither a list, as 1,3 can, nor a code such as 2.10."""
    for numbers in columns:
        needing = numbers[is_number(numbers, decimal) & ~is_number(numbers, _OTHER[decimal])]
        if not needing.str.fullmatch("[1-9][0-9]?[.,][0-9]{1,2}").all():
            return True
    return False


def settle_decimal_mark(
    columns: Sequence[pd.Series], separator: str, file: str, notes: list[str]
) -> str | None:
    """The mark, from the numbers in each column. It is None if commas such as that of 1,234 stay unclear."""
    needs, two_ways = _evidence(columns)
    with_points = [column for column in two_ways if column.mark == "."]
    if separator == "," and (needs["."] or with_points):
        return "."
    customary = "," if separator == ";" else "."
    votes = needs or Counter(_OTHER[column.mark] for column in two_ways if column.is_grouped)
    if not votes:
        doubtful = [column for column in two_ways if column.mark != customary or column.has_hundreds]
        if not doubtful:
            return customary
        if with_points:
            raise InputError(with_points[0].ambiguity(file))
        # With its comma, such a cell can stay text: it is refused wherever a number is needed.
        notes.append(f"{doubtful[0].ambiguity(file)} It was kept as text.")
        return None

    decimal = max([customary, _OTHER[customary]], key=lambda mark: votes[mark])
    for column in two_ways:
        if column.mark == decimal:
            if column.is_grouped:
                raise InputError(column.ambiguity(file))
        elif votes[column.mark]:  # the file has decimals of both kinds
            raise InputError(column.ambiguity(file))
        elif not (needs and column.has_hundreds):
            # Only other columns speak for thousands, or only this one's shape does.
            if needs and ((column.mark, separator) == (",", ";") or not _has_sure_decimals(columns, decimal)):
                raise InputError(column.ambiguity(file))
            notes.append(
                f"In the column {column.name!r} of {file}, {column.example} was read as "
                f"{column.example.replace(column.mark, '')}. If its mark is for decimals, give every number "
                "in the file that decimal mark."
            )
    return decimal
