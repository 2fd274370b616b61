"""The unit of an amount, and whether it is one per area."""

from __future__ import annotations

import re
import unicodedata
from typing import NamedTuple

from spatialrisk.errors import InputError

_SQUARED = r" ?\^?2"
_METRE = r"met(?:er|re)s?"
# How many of each area, and of the square of each length, make a hectare.
_AREAS = {r"ha|hectares?": 1.0, r"ac|acres?": 1 / 0.40468564224}
_LENGTHS = {
    rf"km|kilo{_METRE}": 0.01,
    rf"m|{_METRE}": 1e4,
    r"mi|miles?": 1e4 / 1609.344**2,
    r"dm": 1e6,
    r"cm": 1e8,
    r"ft|foot|feet": 1e4 / 0.3048**2,
}
_OVER = r"(?:/|\bper\b) ?"
_COUNT = r"(?P<count>\d+(?:\.\d\d?)?|0\.\d+)? ?"  # as in stems per 100 m2; 1.000 could be either
_NOT_ADDITIVE = re.compile(r"\b(log\d*|ln|sqrt|root|squared|percent|index)\b|[%√]|\) ?\^?\d", re.IGNORECASE)
_END = r"(?![\w^-])"


class PerArea(NamedTuple):
    per_hectare: float  # how many of the unit's areas make a hectare
    total: str  # the unit without its area


def _spellings() -> dict[str, float]:
    """Patterns for "per" an area, each with how many of that area make a hectare."""
    found = {}
    for names, size in _AREAS.items():
        found[rf"{_OVER}{_COUNT}(?:{names}){_END}"] = size
        found[rf"(?<![a-z])(?:{names})\^?-1{_END}"] = size
    for names, size in _LENGTHS.items():
        found[rf"{_OVER}{_COUNT}(?:(?:{names}){_SQUARED}|(?:sq\.?|square) ?(?:{names})){_END}"] = size
        found[rf"(?<![a-z])(?:{names})\^?-2{_END}"] = size
    return found


def per_area(unit: str | None) -> PerArea | None:
    """Read a unit such as t/ha, g C m-2 yr-1 or stems per acre. None for any other."""
    if unit is None:
        return None
    text = unicodedata.normalize("NFKC", unit).replace("−", "-")  # which writes raised digits on the line
    if _NOT_ADDITIVE.search(text):
        return None
    text = re.sub(r"/ ?\((.*)\)", lambda under: "/" + "/".join(re.split(r"[ .*·⋅]+", under[1])), text)
    for pattern, size in _spellings().items():
        if found := re.search(pattern, text, re.IGNORECASE):
            count = float(found.groupdict().get("count") or 1)
            rest = text[: found.start()].rstrip(" .*·⋅") + text[found.end() :]
            return PerArea(size / count, total=rest.strip()) if count else None
    return None


def check_unit(unit: object) -> None:
    if unit is not None and not (isinstance(unit, str) and unit.strip() and len(unit) <= 60):
        raise InputError(f"unit= must be a short text, such as t/ha, not {unit!r}.")
