"""What a stratum may hide, when all or most of its samples show the same label.

The textbook's standard error is 0 there, although a large stratum with few samples can hold much of a rare
class, or of an amount that is mostly 0.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from spatialrisk.risk.design import Design


class Hidden(NamedTuple):
    """By how much the mean could be lower and higher, on account of each stratum."""

    below: np.ndarray
    above: np.ndarray


def _usual(values: np.ndarray) -> float:
    """The value that most of several samples have, or NaN."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()] if counts.max() > max(len(values) / 2, 1) else np.nan


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2))) if len(values) else 0.0


def hidden_in_strata(
    design: Design, values: np.ndarray, inside: np.ndarray, *, level: float, is_share: bool
) -> Hidden:
    """For the mean of `values` over the ground that holds the samples `inside`.

    The share of a stratum that differs from its samples is at most Jeffreys' upper limit. An amount is taken
    to differ there by as much as the other labels do. It gets this allowance even if a few of the stratum's
    samples differ, since so few show neither how often nor by how much the map misses.
    """
    draws = design.n_draws(inside)
    ground = np.bincount(design.strata, design.shares * inside) / (design.shares @ inside)
    unseen = ground * betaincinv(0.5, draws + 0.5, (1 + level) / 2)
    sizes = np.zeros((2, len(draws)))
    for stratum in np.flatnonzero(draws):
        own = design.strata == stratum
        usual = _usual(values[own])
        if (values[own & inside] == usual).all() or not (is_share or np.isnan(usual)):
            gaps = np.array([-usual, 1 - usual]) if is_share else values - usual
            sizes[:, stratum] = _root_mean_square(gaps[gaps < 0]), _root_mean_square(gaps[gaps > 0])
    return Hidden(*(sizes * unseen))
