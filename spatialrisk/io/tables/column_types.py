"""Turn the columns of text in a table into numbers, booleans and names."""

from __future__ import annotations

import re
from collections.abc import Collection

import pandas as pd

from spatialrisk.io.tables.dates import is_date
from spatialrisk.io.tables.decimal_mark import is_number, plainly_written

MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
QUOTED = "\ue000"  # put before one of those that stood in quotation marks, which pandas forgets
# These mean "missing" only among numbers, since "-" can be a class. ND never does: it is a low amount.
_NO_NUMBER = ("na", "n.a.", "missing", "-", "--", "–", "—", "?", ".", "#div/0!", "#value!")
_CODE = re.compile(r"(.*[_ .-])?(id|code|plot|site|no|nr)", re.IGNORECASE)


def _stated(column: pd.Series) -> pd.Series:
    """The cells that say something, if `column` is one of numbers."""
    gaps = column.str.removeprefix(QUOTED).isin(["", "None", *MISSING]) | column.str.lower().isin(_NO_NUMBER)
    return column[~gaps]


def as_numbers_if_all(column: pd.Series) -> pd.Series | None:
    """`column` as floats if every filled cell is a number with a decimal point, and else None."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    cells = column.reset_index(drop=True)
    text = _stated(cells.dropna().astype(str).str.strip())
    if text.empty or not is_number(text).all():
        return None
    return plainly_written(text).astype(float).reindex(cells.index).set_axis(column.index)


def are_codes(text: pd.Series, numbers: pd.Series) -> bool:
    """Whether this plainly written `text` says more than its `numbers` do, as 007 does."""
    # A zero-padded number with a sign or many decimals, such as the latitude -08.0354, is no code.
    if text.str.fullmatch(r"0\d+(\.\d\d?)?|\+\d{7,}").any():  # the second is a telephone number
        return True
    digits = text.str.lstrip("+-0")
    sizes = numbers.abs()
    if not digits.str.contains(".", regex=False).any():
        too_long = digits.str.isdigit() & (sizes >= 2**53)
        return bool(too_long.any() or digits.str.fullmatch(r"\d+[eE]\d+").any())  # 12E3
    if _CODE.fullmatch(str(text.name)) and digits.str.fullmatch(r"\d+\.\d*[1-9]0+").any():
        return True
    # 1.10 beside 1.1. Zero is left out, since amounts often have it both as 0 and as 0.00.
    return digits[sizes != 0].nunique() > sizes[sizes != 0].nunique()


def _numbers_among(column: pd.Series) -> pd.Series | None:
    """The distinct numbers of a column that holds numbers, be it beside words such as ND."""
    cells = column.drop_duplicates()
    numeric = is_number(cells, ".")
    if len(cells) and numeric.all():
        return cells
    numbers = cells[numeric | is_number(cells, ",")]
    return numbers if len(numbers) and 2 * len(numbers) >= len(_stated(cells)) else None


def numbers_in(table: pd.DataFrame) -> list[pd.Series]:
    """What a file's decimal mark is judged from."""
    found = (_numbers_among(column) for _, column in table.items())
    return [numbers for numbers in found if numbers is not None]


def _with_plain_numbers(column: pd.Series, decimal: str | None) -> pd.Series:
    """The numbers beside a word such as ND lose the file's dialect too, for when it is declared missing."""
    numbers = _numbers_among(column)
    if numbers is None or not is_number(numbers, decimal).all():
        return column
    return column.mask(is_number(column, decimal), plainly_written(column, decimal))


def _amounts_or_codes(text: pd.Series, index: pd.Index) -> pd.Series:
    numbers = text.astype(float)
    if are_codes(text, numbers):
        return text.reindex(index)
    whole = len(text) > 0 and ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    if whole and len(text) == len(index):
        return numbers.astype("int64")
    if whole and not text.str.contains(".", regex=False).any():
        return numbers.astype("Int64").reindex(index)
    return numbers.reindex(index)


def _names(column: pd.Series) -> pd.Series:
    names = column.str.removeprefix(QUOTED)
    composed = names.str.normalize("NFC")
    if composed.nunique() < names.nunique():  # macOS may write é as two characters, which look the same
        names = composed
    return names.mask(names == "")


def _names_and_gaps(column: pd.Series, gap_words: Collection[str], file: str, notes: list[str]) -> pd.Series:
    """Text, in which NA and its like may be names, unless they are among the file's `gap_words`."""
    names = _names(column)
    others = names.mask(names.isin(MISSING))
    if others.dropna().str.lower().isin(["true", "false"]).all():
        return others.str.lower().map({"true": True, "false": False})
    if is_date(others):
        return others
    for word in sorted(set(names[names.isin(MISSING)])):
        unquoted = column == word
        # Among codes such as EU and SA, NA is likely one more.
        like_a_code = word == "NA" and others.dropna().str.fullmatch("[A-Z][A-Z0-9]").all()
        is_gap_word = word in gap_words and not (column == "").any()
        if is_gap_word or not (like_a_code or word == "null"):
            names = names.mask(unquoted)
            if unquoted.any() and word in ("NA", "NULL") and (like_a_code or not is_gap_word):
                notes.append(
                    f"In the column {column.name!r} of {file}, {word} was read as a missing value "
                    f"({unquoted.sum():,} of the rows). If it is a class, rename it or put it in quotation "
                    "marks."
                )
        if (names == word).any():
            notes.append(
                f"In the column {column.name!r} of {file}, {word} was read as a name. If it means a missing "
                "value, leave those cells empty."
            )
    return names


def typed(
    table: pd.DataFrame, decimal: str | None, *, file: str, lookup: bool, quotes_text: bool, notes: list[str]
) -> pd.DataFrame:
    """Each column as the type that all its cells fit.

    In a `lookup` table, such as a legend, no word stands for a missing name. In a file that `quotes_text`, as
    R does, a bare NA always does.
    """
    columns = {}
    gap_words: set[str] = set()
    for name, column in table.items():
        numeric = is_number(column, decimal)
        if numeric.all() or _stated(column[~numeric]).empty:
            columns[name] = _amounts_or_codes(plainly_written(column[numeric], decimal), table.index)
            gap_words.update(column[~numeric].unique())
    for name in [name for name in table if name not in columns]:
        text = _with_plain_numbers(table[name], decimal)
        if quotes_text and not lookup:
            text = text.mask(text.isin(MISSING), "")
        columns[name] = _names(text) if lookup else _names_and_gaps(text, gap_words, file, notes)
    return pd.DataFrame({name: columns[name] for name in table})
