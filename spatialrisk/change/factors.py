"""Emission factors, however the user gives them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.layers.opening import is_layer
from spatialrisk.models.encoding import level_name
from spatialrisk.results.assessment import Assessment, load_assessment
from spatialrisk.results.storage.folder import RESULTS
from spatialrisk.scans.dates import ARROW, as_transition, matching
from spatialrisk.study.columns.values import as_numbers, tidy
from spatialrisk.study.legends.pairs import lookup_table, read_pairs
from spatialrisk.units import per_area
from spatialrisk.wording import listed

_PLUS_MINUS = r"±|\+/?-"
_HEADERS = {
    "transition": "transitions?|change|class",
    "before": "before|from",
    "after": "after|to",
    "factor": "(emission )?factors?|ef|value|mean",
    "se": "(factor )?(se|standard error|std error|stderr)",
    "unit": "units?",
}
_COLUMNS = "transition (or before and after), factor and se"


class Factor(NamedTuple):
    value: float
    se: float


@dataclass(frozen=True)
class Stated:
    """A factor, and the transitions that it holds for. Without any, a stock's are yet to be chosen."""

    transitions: tuple[str, ...]
    factor: Factor | Assessment
    units: tuple[str, ...] = ()  # that its table states


def _as_assessment(value: Any) -> Assessment | None:
    if isinstance(value, str | os.PathLike) and os.path.isfile(  # noqa: PTH113  It takes any text.
        Path(value, RESULTS.description).expanduser()
    ):
        return load_assessment(value)
    return value if isinstance(value, Assessment) else None


def _role(header: str) -> str | None:
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", header).lower()))
    return next((role for role, pattern in _HEADERS.items() if re.fullmatch(pattern, words)), None)


def _units(table: pd.DataFrame) -> tuple[str, ...]:
    """Those in a column of units, or in brackets in the factors' header."""
    found = [
        str(unit) for header in table if _role(header) == "unit" for unit in tidy(table[header]).dropna()
    ]
    headers = " ".join(header for header in table if _role(header) == "factor")
    return (*found, *filter(per_area, re.findall(r"[(\[](.*)[)\]]", headers)))


def _from_table(table: pd.DataFrame) -> list[tuple[Any, Any]]:
    roles = {header: role for header in table if (role := _role(header)) and role != "unit"}
    found = list(roles.values())
    has_names = "transition" in found or {"before", "after"} <= set(found)
    if len(set(found)) < len(found) or not (has_names and {"factor", "se"} <= set(found)):
        raise InputError(
            f"The table for factors= needs the columns {_COLUMNS}, each once; it has {listed(table)}. The "
            "standard error is in the factor's own unit, and 0 for a factor that is exact."
        )
    table = table[list(roles)].rename(columns=roles).apply(tidy).dropna(how="all")
    if table.empty:
        return []
    if len(gaps := table.columns[table.isna().any()]):
        raise InputError(f"A row of the table for factors= has no {gaps[0]}; fill it in or remove the row.")
    names = table[["transition"] if "transition" in table else ["before", "after"]].map(level_name)
    numbers = [as_numbers(table[name], "the table for factors=") for name in ("factor", "se")]
    return list(zip(names.agg(ARROW.join, axis="columns"), zip(*numbers, strict=True), strict=True))


def _factor(name: Any, value: Any) -> Factor | Assessment:
    if stock := _as_assessment(value):
        return stock
    parts = re.split(_PLUS_MINUS, value) if isinstance(value, str) else value
    try:
        if isinstance(parts, Mapping):
            by_role = {_role(str(key)): part for key, part in parts.items()}
            parts = [by_role["factor"], by_role["se"]]
        factor = Factor(*map(float, parts))
    except (KeyError, TypeError, ValueError):
        factor = Factor(np.nan, np.nan)
    if not (np.isfinite(factor).all() and factor.se >= 0):
        raise InputError(
            f"{as_transition(name)!r} in factors= needs a factor and its standard error, such as 350+-40, "
            f"and has {value!r}. Give 0 as the standard error of a factor that is exact."
        )
    return factor


def read_factors(source: Any, transitions: Sequence[str], encoding: str | None) -> list[Stated]:
    """`transitions` are all that the classes allow.

    Those with the same factor and standard error are taken to share one estimate, and so its error.
    """
    if stock := _as_assessment(source):
        return [Stated((), stock)]
    units: tuple[str, ...] = ()
    if isinstance(source, Mapping):
        pairs = list(source.items())
    elif isinstance(source, str) and "=" in source and not is_layer(source):
        pairs = list(read_pairs(source, "factors").items())
    elif isinstance(source, str | os.PathLike | pd.DataFrame):
        table = lookup_table(source, encoding)
        pairs = _from_table(table)
        units = _units(table)
    else:
        raise InputError(
            f"Cannot use a {type(source).__name__} as factors=; give a table with the columns {_COLUMNS}, a "
            "mapping, or an assessment of a stock."
        )
    if not pairs:
        raise InputError("factors= is empty; give a factor for at least one transition.")
    by_factor: dict[Factor | Assessment, list[str]] = {}
    seen: set[str] = set()
    for name, value in pairs:
        own = matching(name, transitions)
        if not own:
            classes = dict.fromkeys(each.split(ARROW)[0] for each in transitions)
            raise InputError(
                f"factors= has the unknown transition {as_transition(name)!r}. Write one as "
                f"{transitions[1]!r}, with two of the classes {listed(classes)}."
            )
        if twice := seen.intersection(own):
            raise InputError(
                f"{min(twice)!r} has two factors in factors=; give it one, which holds in every zone."
            )
        seen.update(own)
        by_factor.setdefault(_factor(name, value), []).extend(own)
    return [Stated(tuple(own), factor, units) for factor, own in by_factor.items()]
