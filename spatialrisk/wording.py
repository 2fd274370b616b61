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


def supported(value: float, low: float, high: float) -> tuple[str, str, str]:
    """A figure and its interval's ends, to the digits that two of the interval's half-width need."""
    half_width = (high - low) / 2
    if not 1e-9 * abs(value) < half_width < np.inf:
        return readable(value), readable(low), readable(high)
    decimals = 1 - int(np.floor(np.log10(half_width)))

    def written(number: float) -> str:
        if number and abs(number) < 10.0**-decimals:  # it is small, and not nothing
            return readable(number, 1)
        return f"{round(number, decimals) + 0.0:,.{max(decimals, 0)}f}" if number else "0"

    return written(value), written(low), written(high)


def in_words(figures: Iterable[float], unit: str = "") -> tuple[str, str]:
    """A figure and its interval, such as "10.2 million t" and "9.1 to 11.4 million"."""
    value, low, high = figures
    sizes = {1e12: " trillion", 1e9: " billion", 1e6: " million"}
    size = next((each for each in sizes if max(abs(low), abs(high)) >= 2 * each), 1)
    word = sizes.get(size, "")
    shown, start, end = supported(value / size, low / size, high / size)
    if unit == "%":
        return f"{shown}%", f"{start}% to {end}%"
    return f"{shown}{word} {unit}".rstrip(), f"{start} to {end}{word}"


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few, and how many more there are."""
    every = list(map(str, names))
    more = f", and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def short(text: str, most: int) -> str:
    """Cut in the middle, since long names often differ only at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2) :]}"
