"""Whether a column holds amounts or classes, and whether its values can be used."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_bool_dtype, is_numeric_dtype

from spatialrisk.errors import InputError
from spatialrisk.io.tables.column_types import as_numbers_if_all
from spatialrisk.io.tables.dates import as_dates, is_date

MOST_SAMPLES = 2_000_000
MOST_COLUMNS = 5000  # numeric features plus category levels
MOST_VALUES = 400_000_000  # samples × those columns
FEW_LEVELS = 20  # distinct whole numbers that could be classes as well as amounts
_ZONE = re.compile(r"(\d:\d\d[\d:.]*)\s*(Z|UTC|[-+]\d\d:?\d*)$")
_NUMBER_WITH_MARKS = (
    r"^(?P<before>[<>≤≥~≈(=]*)\s*(?P<number>[-+−]?[\d.,]*\d([eE][-+]?\d+)?)\s*(?P<after>\D{0,6})$"
)
# What laboratories write for an amount that is too low to measure.
_NOT_DETECTED = re.compile(
    r"n[./ ]?[dnq]\.?|n(ot|on)[- ]?detect(ed|able)?|undetected|tr(aces?|\.)?|<.*"
    r"|b\.?[dq]\.?l?\.?|blq|(b|below )?(lo[dqr]|m?dl)|below (the )?detection( limit)?",
    re.IGNORECASE,
)


def is_text(column: pd.Series) -> bool:
    return is_bool_dtype(column) or not is_numeric_dtype(column)


def is_strings(column: pd.Series) -> bool:
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype)


def tidy(column: pd.Series) -> pd.Series:
    """Blank text as missing, and objects as the type that they all have."""
    if not is_strings(column):
        return column
    return column.map(lambda cell: (cell.strip() or None) if isinstance(cell, str) else cell).infer_objects()


def folded(name: str) -> str:
    """A name without what programs and typists vary: case, spacing, and a whole number's decimal."""
    spaced = re.sub(
        r"(?<=\S)[\s_]+|(?<=[^\W\d])[.-]+|[.-]+(?=[^\W\d])", "", unicodedata.normalize("NFC", name)
    )
    return re.sub(r"(?<=\d)\.0$", "", spaced.casefold())


def near_miss(names: Iterable[str], others: Iterable[str]) -> tuple[str, str] | None:
    """One of `names` and one of `others` that are spelled almost alike. Short codes may differ in case."""
    spellings: dict[str, list[str]] = {}
    for other in others:
        spellings.setdefault(folded(other), []).append(other)
    for name in names:
        for other in spellings.get(folded(name), []):
            if other != name and not (len(name) <= 2 and name.isalpha()):
                return name, other
    return None


def _number_parts(column: pd.Series) -> pd.DataFrame | None:
    """Each distinct cell's number and the marks around it, if most rows or values are numbers."""
    if not is_strings(column):
        return None
    counts = column.dropna().astype(str).value_counts(sort=False)
    parts = counts.index.to_series().str.extract(_NUMBER_WITH_MARKS)
    numeric = parts["number"].notna()
    mostly = counts[numeric].sum() > counts.sum() / 2 or numeric.mean() > 0.8
    # Many kinds of letter after a number make codes, as in 2a and 2b.
    return parts if mostly and parts["number"].nunique() >= 3 and parts["after"].nunique() <= 3 else None


def _non_detect(column: pd.Series) -> str | None:
    """A word such as ND, if only such words stand among the numbers of `column`, however few those are."""
    if not is_strings(column):
        return None
    cells = pd.Series(column.dropna().unique(), dtype=object).astype(str)
    words = [cell for cell in cells if _NOT_DETECTED.fullmatch(cell)]
    if words and as_numbers_if_all(cells[~cells.isin(words)]) is not None:
        return words[0]
    return None


def odd_number(column: pd.Series) -> str | None:
    """The cell to blame, if `column` is text that looks like amounts."""
    if word := _non_detect(column):
        return word
    parts = _number_parts(column)
    if parts is None:
        return None
    plain = parts["number"] == parts.index
    fractions = parts["number"].str.contains("[.,]", na=False).any()
    censored = plain.sum() >= 3 and (parts["before"].str.len() > 0).any()
    if parts["number"].nunique() > FEW_LEVELS or censored or (fractions and not plain.all()):
        return str([*parts.index[~plain], *parts.index[parts.index.str.contains(",")], parts.index[0]][0])
    return None


def _correction(cell: str) -> str:
    return "write the numbers with a decimal point and no comma" if "," in cell else "correct it"


def read_text(column: pd.Series, fix: str) -> tuple[pd.Series, str | None]:
    """A column of unstated kind, as numbers if it plainly holds amounts; and a note on any choice."""
    parts = _number_parts(column)
    numbers = None if parts is None else as_numbers_if_all(column)
    if numbers is not None and numbers.nunique() > FEW_LEVELS:
        respelled = numbers.nunique() < column.nunique()  # as 2 and 2.0
        if respelled or (numbers.dropna() % 1 != 0).any():
            return numbers, f"The column {column.name!r} holds numbers as text, which were read as amounts."
    if odd := odd_number(column):
        raise InputError(
            f"Column {column.name!r} of the samples holds numbers as text, such as {odd!r}; "
            f"{_correction(odd)}, declare it with nodata=, or {fix}."
        )
    if parts is None:
        return column, None
    words = parts.index[parts["number"] != parts.index]
    if 0 < len(words) < len(parts) / 2:
        return (
            column,
            f"The column {column.name!r} was read as classes, since it has {words[0]!r} among numbers.",
        )
    if parts["number"].str.contains(r"[.,]\d*[1-9]", na=False).any():
        return column, f"The column {column.name!r} holds a few numbers as text, which were read as classes."
    return column, None


def as_numbers(column: pd.Series, what: str) -> pd.Series:
    """Refuses text among the numbers, and infinite ones."""
    numbers = as_numbers_if_all(column)
    if numbers is None or numbers.count() < column.count():
        numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
    bad = column[numbers.isna() & column.notna()]
    if len(bad):
        odd = str(bad.iloc[0])
        raise InputError(
            f"Column {column.name!r} of {what} must hold numbers, but has {odd!r}; {_correction(odd)}."
        )
    if count := np.isinf(numbers).sum():
        raise InputError(
            f"Column {column.name!r} of {what} is infinite in {count} rows; correct them or leave them empty."
        )
    return numbers


def as_weights(column: pd.Series) -> np.ndarray:
    weights = as_numbers(column, "the samples").to_numpy(float)
    if weights.min() < 0 or not weights.any():
        fault = f"has {weights.min():g}" if weights.any() else "is 0 throughout"
        raise InputError(
            f"Case weights must be 0 or more, and not all 0, but {column.name!r} {fault}; correct it."
        )
    return weights


def categorical_features(
    table: pd.DataFrame, features: Sequence[str], declared: Collection[str]
) -> tuple[str, ...]:
    """The declared ones and the text columns, after checking that the rest are clean numbers."""
    for name in declared:
        if name not in features:
            raise InputError(
                f"categorical= names {name!r}, which is not a feature; they are {', '.join(features)}."
            )
    categorical = tuple(name for name in features if name in declared or is_text(table[name]))
    widths = {name: table[name].nunique() if name in categorical else 1 for name in features}
    width = sum(widths.values())
    most = min(MOST_COLUMNS, MOST_VALUES // len(table))
    if width > most:
        widest = max(widths, key=lambda name: widths[name])
        raise InputError(
            f"The features make {width:,} columns ({widest!r} makes {widths[widest]:,}), which is over the "
            f"limit of {most:,} for {len(table):,} samples; name fewer in features=."
        )
    for name in features:
        if name not in categorical:
            as_numbers(table[name], "the samples")
        elif name not in declared and is_date(table[name]):
            raise InputError(f"The feature {name!r} is a date; pass it as time=, or turn it into a number.")
    return categorical


def as_days(column: pd.Series, what: str) -> pd.Series:
    """Dates as days since 1970. Numbers, such as years, stay as they are."""
    if not is_text(column):
        return as_numbers(column, what)
    return (as_dates(column) - pd.Timestamp(0)) / pd.Timedelta(days=1)


def as_moment(value: Any, column: pd.Series, option: str) -> float:
    """One time, on the scale that `as_days` gives `column`."""
    if is_text(column):
        moment = as_dates(pd.Series([str(value)], name=option))
        zone = getattr(column.dtype, "tz", None)
        if zone and not _ZONE.search(str(value)):  # midnight is the one at which the column's days begin
            moment = moment.dt.tz_localize(zone, ambiguous=np.array([True]), nonexistent="shift_forward")
        elif column.dtype == object and infer_dtype(column.dropna()) == "date":  # days are in no zone
            moment = as_dates(pd.Series([_ZONE.sub(r"\1", str(value))], name=option))
        return float(as_days(moment, "the options").iloc[0])
    number = pd.to_numeric(pd.Series([value], dtype=object), errors="coerce").iloc[0]
    numbers = as_numbers(column.dropna(), "the samples")
    # A spreadsheet's day numbers, seconds since 1970 and 20210106 are all far beyond any year.
    if not np.isfinite(number) or (number < 3000 and numbers.min() > 20_000):
        raise InputError(
            f"The times in {column.name!r} are plain numbers, such as {numbers.iloc[0]:.15g}, but {option}= "
            f"is {value}; write both as YYYY-MM-DD, or both as numbers on one scale."
        )
    return float(number)
