"""Numbers and lists as they are read aloud."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np


def readable(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, with thousands marked and, for any usual size, no exponent."""
    if not 1e-9 < abs(value) < 1e15:
        return f"{value:.{digits}g}"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 10**digits else f"{rounded:,.{_decimals(rounded)}f}"


def _decimals(value: float) -> int:
    return len(np.format_float_positional(value, trim="-").partition(".")[2])


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few, and how many more there are."""
    every = list(map(str, names))
    more = f", and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def short(text: str, most: int) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) :]}"
