"""Which two columns of a table are a legend, the strata's areas, colours, importances or accuracies."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.tables.column_types import as_numbers_if_all
from spatialrisk.models.encoding import level_name

# Each pattern is looked for among the words of a header.
_ROW_NAMES = r"^(unnamed \d+|x|1|index|system index|o?fid|oid|objectid|rowid)$"
_COLOUR = r"colou?rs?|hex|rgba?|opacity|^(red|green|blue|alpha|[rgb])$"
_COUNT = r"n|n?pix|pixels|pixel$|px|n?cells?|counts?|freq|frequency|histogram"
_SHARE = r"%|percent|percentage|pct|perc|share|prop|proportion|fraction|weights?"
_CODE = r"values?|codes?|gridcode|dn|id"
_NAME = r"names?|labels?|class|classname|category|cover"
_STRATUM = r"strat(um|a)"
_MAPPED = r"map|mapped|predicted|raster|from"
_HEADERS = {
    "importance": r"importances?|gain|overall",
    "accuracy": r"accuracy|accuracies|ua",
    "counts": r"n|counts?|points|samples|size",
}
_AREA = r"areas?"
_HECTARES_IN = {
    r"ha|hectares?": 1.0,
    r"(km|kilomet(er|re)s?) ?2|sq ?km|(square|sq) kilomet(er|re)s?": 100.0,
    r"(m|met(er|re)s?) ?2|sq ?m|(square|sq) met(er|re)s?": 1e-4,
    r"acres?|ac": 0.40468564224,
}
_UNIT = "|".join(_HECTARES_IN)
_OTHER_UNIT = r"[km]ha|k?m|mi ?2?|sq ?mi|miles?|ft ?2?|feet|1? ?000|thousands?|millions?|shape"
_TOTAL = r"(?i)((grand )?totals?|sum|summe|gesamt|all)\b.*|"


def _says(header: str, pattern: str) -> bool:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header.replace("²", "2").replace("%", " % "))
    words = " ".join(re.findall(r"[^\W_]+|%", spaced.lower()))
    return bool(re.search(rf"(?<!\S)({pattern})(?!\S)", words))


def _saying(headers: list[str], pattern: str) -> list[str]:
    return [header for header in headers if _says(header, pattern)]


def _numeric(table: pd.DataFrame, headers: list[str]) -> list[str]:
    return [header for header in headers if as_numbers_if_all(table[header]) is not None]


def _without(headers: list[str], unwanted: list[str]) -> list[str]:
    return [header for header in headers if header not in unwanted]


def _only(*candidates: list[str], role: str, option: str) -> str:
    """The one column in the first of the `candidates` that has any."""
    found = next(filter(None, candidates), [])
    if not found:
        raise InputError(f"The table for {option}= has no column of {role}; add one, under a header.")
    if len(found) > 1:
        raise InputError(
            f"In the table for {option}=, the {role} could be {' or '.join(map(repr, found))}; keep only one "
            "of those columns."
        )
    return found[0]


def _holding(table: pd.DataFrame, headers: list[str], keys: set[str]) -> list[str]:
    return [header for header in headers if keys and keys <= set(map(level_name, table[header].dropna()))]


def _painted(table: pd.DataFrame) -> list[str]:
    return [header for header in table if table[header].astype(str).str.fullmatch("#[0-9A-Fa-f]+").all()]


def _legend_columns(table: pd.DataFrame, keys: set[str]) -> tuple[str, str]:
    headers = list(table)
    painted = _painted(table)
    for unwanted in (painted, *(_saying(headers, each) for each in (_COLOUR, _COUNT, _AREA, _ROW_NAMES))):
        if len(_without(headers, unwanted)) >= 2:
            headers = _without(headers, unwanted)
    numeric = _numeric(table, headers)
    coded = _saying(headers, _CODE)
    # With two columns the first is the key, unless it is plainly the names.
    names_first = _says(headers[0], _NAME) and headers[0] not in numeric
    holding = _holding(table, headers, keys)
    key = _only(
        holding if len(holding) == 1 else [],
        _saying(headers, _MAPPED) if len(headers) == 2 else [],
        _saying(numeric, "values?|gridcode|dn"),
        [] if len(headers) == 2 and not names_first and len(coded) != 1 else _numeric(table, coded) or coded,
        numeric[:1] if names_first else headers[:1],
        headers[:1],
        role="map values",
        option="legend",
    )
    others = _without(headers, [key])
    text = _without(others, numeric)
    return key, _only(_saying(text, _NAME), text, others, role="class names", option="legend")


def _colour_columns(table: pd.DataFrame, keys: set[str]) -> tuple[str, str]:
    headers = list(table)
    text = _without(headers, _numeric(table, headers))
    value = _only(
        _painted(table), _saying(text, _COLOUR), _without(text, headers[:1]), role="colours", option="colours"
    )
    others = _without(headers, [value])
    naming = [header for header in others if keys & set(map(level_name, table[header].dropna()))]
    return _only(_holding(table, naming, keys), naming, others[:1], role="classes", option="colours"), value


def _not_areas(header: str) -> InputError:
    return InputError(
        f"The column {header!r} for stratum_areas= holds counts or shares, not areas; give a column of "
        "hectares, under the header 'ha'."
    )


def _amount_columns(table: pd.DataFrame, option: str, keys: set[str]) -> tuple[str, str]:
    areas = option == "stratum_areas"
    row_names = _saying(list(table)[:1], _ROW_NAMES) + _saying(list(table), r"^geo$")
    headers = _without(list(table), row_names)
    tallies = _without(_saying(headers, f"{_COUNT}|{_SHARE}"), _saying(headers, _UNIT)) if areas else []
    free = _without(headers, tallies)
    named = _saying(free, f"{_AREA}|{_UNIT}" if areas else _HEADERS[option])
    named = _without(named, _saying(named, "name|id|code"))
    if tallies and not named:
        raise _not_areas(tallies[0])
    # Under headers that say nothing, the first column holds the names, unless it alone has numbers.
    numeric = _numeric(table, free)
    unnamed = (
        numeric[1:] if numeric == free and len(free) > 1 and not _text_names(table, row_names) else numeric
    )
    role = "areas" if areas else {"importance": "importances", "accuracy": "accuracies"}.get(option, option)
    value = _only(_numeric(table, named), named, unnamed, free[1:], role=role, option=option)

    others = _without(free, [value])
    text = _without(others, numeric)
    holding = _holding(table, others, keys)
    key = _only(
        holding if len(holding) == 1 else [],
        _saying(others, _STRATUM)[:1],
        others[:1] if others[:1] == text[:1] else [],
        _saying(_numeric(table, others), f"values?|codes?|gridcode|{_NAME}|{_MAPPED}"),
        _text_names(table, row_names),
        _numeric(table, others),
        row_names[:1],
        role="names",
        option=option,
    )
    return key, value


def _text_names(table: pd.DataFrame, row_names: list[str]) -> list[str]:
    """Row names that are words are the table's keys, as R writes a named vector."""
    return _without(row_names[:1], _numeric(table, row_names))


def hectares_in(header: str) -> float:
    """The hectares in one of the units that a column's header names."""
    units = [pattern for pattern in _HECTARES_IN if _says(header, pattern)]
    if not units and not _says(header, _AREA) and _says(header, f"{_COUNT}|{_SHARE}"):
        raise _not_areas(header)
    scaled = _says(header, r"1? ?000|thousands?|millions?|[km] ha")
    if scaled or len(units) > 1 or (not units and _says(header, _OTHER_UNIT)):
        raise InputError(
            f"The unit of the column {header!r} for stratum_areas= is unclear; give ha, km2, m2 or acres, "
            "and name it in the header."
        )
    return _HECTARES_IN[units[0]] if units else 1.0


def _without_total(names: pd.Series, areas: pd.Series) -> pd.Series:
    totals = names.map(lambda name: bool(re.fullmatch(_TOTAL, "" if pd.isna(name) else str(name))))
    if totals.sum() != 1 or len(areas) == 1:
        return areas
    total = areas[totals].iloc[0]
    parts = areas[~totals].sum()
    if np.isclose(total, parts, rtol=0.005):  # each part may be rounded
        return areas[~totals]
    if str(names[totals].iloc[0]).lower() in ("total", "grand total"):
        raise InputError(
            f"The total in stratum_areas= is {total:,g}, but the other rows add up to {parts:,g}; correct "
            "the table, or remove that row."
        )
    return areas


def table_pairs(table: pd.DataFrame, option: str, keys: set[str]) -> list[tuple[Any, Any]]:
    if table.shape[1] < 2 or table.empty:
        raise InputError(f"The table for {option}= needs two columns; give a row for each value.")
    if option in ("legend", "colours"):
        key, value = _legend_columns(table, keys) if option == "legend" else _colour_columns(table, keys)
        values = table[value].dropna()  # an attribute table lists unused codes too
    else:
        key, value = _amount_columns(table, option, keys)
        values = as_numbers_if_all(table[value])
        if values is None:
            cells = table[value].dropna()
            odd = next(iter(cells[pd.to_numeric(cells, errors="coerce").isna()]), "")
            raise InputError(
                f"The column {value!r} for {option}= must hold plain numbers, but has {odd!r}; write them "
                "with a decimal point and no thousands marks or units."
            )
    if option == "stratum_areas":
        values = _without_total(table[key], values) * hectares_in(value)
    names = table[key][values.index]
    if names.isna().any():
        raise InputError(f"A row of the table for {option}= has no {key!r}; fill it in or remove the row.")
    return list(zip(names, values, strict=True))
