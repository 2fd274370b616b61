"""The least and the greatest value that an amount can take."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError

_FULL_SCALES = (1.0, 100.0)  # of a share, and of a percentage
_TOP = 0.95  # of a full scale: labels above this press against it
_PRESSING_SHARE = 0.02
_PILED_SHARE = 0.05
_LEAST_COUNT = 5


class Limits(NamedTuple):
    low: float = -np.inf
    high: float = np.inf


def _end(stated: Any, unbounded: float) -> float:
    if pd.isna(stated) or str(stated).strip().lower() in ("", "none", "na"):
        return unbounded
    return float(stated)


def read_limits(stated: Any) -> Limits | None:
    """Read the limits from a pair, either of which may be None."""
    if stated is None:
        return None
    try:
        low, high = [] if isinstance(stated, str) else stated
        limits = Limits(_end(low, -np.inf), _end(high, np.inf))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"limits= takes two numbers, the least and the greatest possible value, not {stated!r}; give "
            "none for a side that is open."
        ) from error
    if not limits.low < limits.high:
        raise InputError(f"In limits=, {limits.low:g} is not below {limits.high:g}; give the least first.")
    return limits


def _is_piled(counts: np.ndarray) -> bool:
    """Whether the first of these counts of distinct labels is a pile, as at a detection limit."""
    least = max(_LEAST_COUNT, _PILED_SHARE * counts.sum())
    return bool(len(counts) > 1 and counts[0] >= least and counts[0] > counts[1])


def plain_limits(y: np.ndarray, units: np.ndarray) -> Limits:
    """The limits that the labels plainly have: zero, a full share or percentage, or a pile at either end."""
    labels = pd.DataFrame({"y": y, "unit": units}).drop_duplicates()["y"]  # a polygon is no pile
    values, counts = np.unique(labels, return_counts=True)
    least = values[0]
    greatest = values[-1]
    low = 0.0 if least >= 0 else -np.inf
    high = 0.0 if least < 0 and greatest <= 0 else np.inf
    for full in _FULL_SCALES:
        pressing = np.sum(labels > _TOP * full) >= max(_LEAST_COUNT, _PRESSING_SHARE * len(labels))
        if least >= 0 and greatest <= full and pressing:
            high = full
    return Limits(
        low=float(least) if _is_piled(counts) else low,
        high=float(greatest) if _is_piled(counts[::-1]) else high,
    )
