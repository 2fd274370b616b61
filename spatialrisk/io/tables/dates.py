"""Dates that are written as text."""

from __future__ import annotations

import pandas as pd

from spatialrisk.errors import InputError

_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2}(\d\d)?"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ,]+\d{2,4})([ T].*)?"
)


def is_date(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return False
    first = column.dropna().head(200).astype(str)
    return len(first) > 0 and bool(first.str.fullmatch(_DATE).all())


def as_dates(column: pd.Series) -> pd.Series:
    """Timestamps without a zone. Dates that can be read two ways are refused."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    text = pd.Series(column.dropna().unique())
    words = text.astype(str)
    parts = words.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]\d").dropna().astype(int)
    day_first = (parts[0] > 12).any()
    month_first = (parts[1] > 12).any()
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
