"""Turn the text cells of a table into numbers, booleans and dates."""

from __future__ import annotations

import pandas as pd

from spatialrisk.errors import InputError

_BLANK = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"}
# These mean "missing" only among numbers: "None" or "-" can be a class.
_NO_NUMBER = {
    "na",
    "n.a.",
    "none",
    "nd",
    "n.d.",
    "missing",
    "-",
    "--",
    "–",
    "—",
    "?",
    ".",
    "#div/0!",
    "#value!",
}
_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2}(\d\d)?"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ,]+\d{2,4})([ T].*)?"
)


def _numbers(text: pd.Series, decimal: str) -> pd.Series | None:
    """`text` read with this decimal mark, or None if a cell does not fit."""
    group = f"[{'.' if decimal == ',' else ','} '’\u00a0\u202f]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    pattern = rf"[-+−]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?|[Ii]nf(inity)?)"
    if not text.str.fullmatch(pattern).all():
        return None
    plain = text.str.replace(group, "", regex=True).str.replace(decimal, ".").str.replace("−", "-")
    return plain.astype(float)


def typed(table: pd.DataFrame, comma_is_decimal: bool) -> pd.DataFrame:
    """Each text column as the type that all its cells fit.

    Cells like 1,234 follow the file's other numbers; where those do not tell, `comma_is_decimal`
    decides for them, or else they stay text, which is an error if they are ever used as numbers.
    """
    table = table.mask(table.isin(_BLANK))
    readings = {}
    for name, column in table.items():
        text = column[column.notna() & ~column.str.lower().isin(_NO_NUMBER)]
        readings[name] = {mark: read for mark in ".," if (read := _numbers(text, mark)) is not None}
    seen = {next(iter(options)) for options in readings.values() if len(options) == 1}
    for name, options in readings.items():
        column = table[name]
        if len(options) == 2:
            if len(seen) == 1:
                options = {mark: options[mark] for mark in seen}
            elif not column.str.contains(",").any():
                options = {".": options["."]}
            else:
                options = {",": options[","]} if comma_is_decimal else {}
        if options:
            numbers = next(iter(options.values())).reindex(column.index)
            whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
            table[name] = numbers.astype("int64") if whole else numbers
        elif column.dropna().str.lower().isin({"true", "false"}).all():
            table[name] = column.str.lower().map({"true": True, "false": False})
    return table


def is_date(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return False
    first = column.dropna().head(200).astype(str)
    return len(first) > 0 and bool(first.str.fullmatch(_DATE).all())


def stray_text(column: pd.Series) -> str | None:
    """A cell that keeps a column of numbers from being read as numbers, if that is what it is."""
    if not (pd.api.types.is_object_dtype(column) or isinstance(column.dtype, pd.StringDtype)):
        return None
    levels = pd.Series(column.dropna().unique()).astype(str)
    numeric = levels.str.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")
    if len(levels) <= 20 or numeric.mean() < 0.8:
        return None
    return str([*levels[~numeric], *levels[levels.str.contains(",")], levels[0]][0])


def as_dates(column: pd.Series) -> pd.Series:
    """Timestamps without a zone. Dates that can be read two ways are refused."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    text = pd.Series(column.dropna().unique())
    words = text.astype(str)
    parts = words.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]\d").dropna().astype(int)
    day_first, month_first = (parts[0] > 12).any(), (parts[1] > 12).any()
    unclear = parts.index[parts[0] != parts[1]]
    if day_first == month_first and len(unclear):
        raise InputError(
            f"The date {words[unclear[0]]!r} in {column.name!r} is ambiguous: it can be read day first or "
            "month first. Write dates as YYYY-MM-DD."
        )
    if day_first:
        words = words.str.replace(r"^(\d\d?)[-/.](\d\d?)[-/.]", r"\2/\1/", regex=True)
    dates = pd.to_datetime(words, format="mixed", utc=True, errors="coerce").dt.tz_localize(None)
    if dates.isna().any():
        raise InputError(
            f"{words[dates.isna()].iloc[0]!r} in {column.name!r} is not a date; write YYYY-MM-DD."
        )
    return pd.to_datetime(column.astype(object).map(dict(zip(text, dates, strict=True))))
