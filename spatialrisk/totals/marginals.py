"""The distribution of one cell's true value, as a function of standard normal scores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numba import njit
from scipy.special import eval_hermitenorm, factorial, log_ndtr, ndtr, ndtri

from spatialrisk.models.limits import Limits
from spatialrisk.numerics.glm import raking_offsets, tilted

SCORES = np.linspace(-3, 3, 25)  # at which the errors' quantiles are kept
NODES = np.linspace(-4.5, 4.5, 91)  # and those over which means are taken, with their chances
CHANCES = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
ORDERS = np.arange(1, 7)  # of the Hermite polynomials, in which a cell's value is expanded
_STRENGTHS = np.geomspace(1e-3, 1e3, 121)
_NORMAL_PART = 0.05  # keeps the quantiles rising where many errors tie
_LONGEST_TAIL = 5  # in widths of a cell's interval, which say little where many errors tie
_ROUNDS = 30
_GUMBEL_SCORES = np.linspace(-8, 8, 1025)


class Marginals(Protocol):
    """`cells` has a row for each cell, and the `columns` of the `maps`. A quantity is an amount or class."""

    @property
    def maps(self) -> Sequence[str]: ...

    @property
    def columns(self) -> Sequence[str]: ...

    def means(self, cells: np.ndarray) -> np.ndarray:
        """Cells × quantities."""

    def spreads(self, cells: np.ndarray) -> np.ndarray:
        """The same of anything that is about proportional to the standard deviations."""

    def moved(self, cells: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """`cells`, with an offset added to the amount, or to each class's log odds."""

    def offsets(self, cells: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Those with which the cells have these means."""

    def expansion(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Hermite coefficients, as orders × cells × quantities, and the variances."""

    def draw(self, cells: np.ndarray, scores: Callable[[int], np.ndarray]) -> np.ndarray:
        """Cells × draws, from the like `scores` of each quantity. A class is its position."""


def expand(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Marginals.expansion` of one quantity, from each cell's `values` at the `NODES`."""
    centred = values - (values @ CHANCES)[:, None]
    polynomials = eval_hermitenorm(ORDERS[:, None], NODES) / np.sqrt(factorial(ORDERS))[:, None]
    return ((polynomials * CHANCES) @ centred.T)[:, :, None], (centred**2 @ CHANCES)[:, None]


def expand_chances(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Marginals.expansion` of events that happen where a score passes a threshold."""
    chances = chances.clip(1e-12, 1 - 1e-12)
    thresholds = -ndtri(chances)
    orders = ORDERS[:, None, None]
    densities = np.exp(-(thresholds**2) / 2) / np.sqrt(2 * np.pi * factorial(orders))
    return densities * eval_hermitenorm(orders - 1, thresholds), chances * (1 - chances)


def error_shape(residuals: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The quantiles of standardised held-out `residuals` at the `SCORES`."""
    quantiles = np.quantile(residuals, ndtr(SCORES), weights=shares, method="inverted_cdf")
    return quantiles / (quantiles.std() or 1) + _NORMAL_PART * SCORES


@njit(nogil=True, cache=True, inline="always")
def _looked_up(table: np.ndarray, reach: float, score: float) -> float:
    """Interpolate in a `table` of values at even steps from −`reach` to `reach`."""
    place = min(max((score / reach + 1) / 2, 0.0), 1 - 1e-9) * (len(table) - 1)
    below = int(place)
    return table[below] + (place - below) * (table[below + 1] - table[below])


@njit(nogil=True, cache=True, error_model="numpy")
def _leaning(scores: np.ndarray, table: np.ndarray, strengths: np.ndarray, heaps: np.ndarray) -> np.ndarray:
    """The position at each score. A cell's strength moves those within its interval up, if it is above 1."""
    found = np.empty(scores.shape)
    for cell, strength in enumerate(strengths):
        for draw in range(scores.shape[1]):
            position = _looked_up(table, SCORES[-1], scores[cell, draw])
            inside = min(max(position, 0.0), 1.0)
            if not heaps[cell]:
                leant = strength * inside / (1 + (strength - 1) * inside)
            elif strength < 1:
                leant = max(1 - (1 - inside) / strength, 0.0)
            else:
                leant = min(inside * strength, 1.0)
            found[cell, draw] = position - inside + leant
    return found


def _at_nodes(n_cells: int) -> np.ndarray:
    return np.tile(NODES.astype(np.float32), (n_cells, 1))


@dataclass(frozen=True, kw_only=True)
class Amounts:
    """A cell's distribution has the held-out errors' shape, and the cell's own interval and mean.

    A position is 0 at the interval's low end and 1 at its high end. Between those the shape leans as far as
    the mean needs. Toward a limit it leans by heaping values there, as true zeros do.
    """

    shape: Sequence[float]  # from `error_shape`
    level: float
    limits: Limits
    maps = columns = ("adjusted", "low", "high")

    @cached_property
    def _positions(self) -> np.ndarray:
        low, high = np.interp(ndtri((1 + self.level) / 2) * np.array([-1, 1]), SCORES, self.shape)
        return ((np.asarray(self.shape) - low) / (high - low)).clip(-_LONGEST_TAIL, 1 + _LONGEST_TAIL)

    @cached_property
    def _typical(self) -> np.ndarray:
        return np.interp(NODES, SCORES, self._positions)

    @cached_property
    def _means_inside(self) -> dict[bool, np.ndarray]:
        """The mean position without the tails under each of the `_STRENGTHS`, by whether it heaps."""
        scores = _at_nodes(len(_STRENGTHS))
        return {
            heaps: _leaning(scores, self._positions, _STRENGTHS, np.full(len(scores), heaps)).clip(0, 1)
            @ CHANCES
            for heaps in (False, True)
        }

    def _tails(self, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        """What the tails add to the mean position, if they have this much room before the limits."""
        added = np.zeros(len(below))
        for sign, room, beyond in ((-1, below, -self._typical), (1, above, self._typical - 1)):
            steps = np.unique(beyond.clip(0))
            added += sign * np.interp(room, steps, beyond.clip(0, steps[:, None]) @ CHANCES)
        return added

    def _values(self, cells: np.ndarray, scores: np.ndarray) -> np.ndarray:
        mean, low, high = cells.T
        width = np.maximum(high - low, 1e-12 * np.abs(mean).clip(1e-100))
        tails = self._tails((low - self.limits.low) / width, (self.limits.high - high) / width)
        wanted = (mean - low) / width - tails
        leans_down = wanted < self._typical.clip(0, 1) @ CHANCES
        margin = 1e-6 * width  # a stored map has single precision
        heaps = np.where(leans_down, low - margin <= self.limits.low, high + margin >= self.limits.high)
        strengths = np.empty(len(cells))
        for is_heaping, means in self._means_inside.items():
            own = heaps == is_heaping
            strengths[own] = np.interp(wanted[own], means, _STRENGTHS)
        # A mean that no lean can reach moves the whole distribution.
        start = low + width * (wanted - wanted.clip(*self._means_inside[False][[0, -1]]))
        values = _leaning(scores, self._positions, strengths, heaps)
        values *= width[:, None]
        values += start[:, None]
        return values.clip(*self.limits, out=values)

    def means(self, cells: np.ndarray) -> np.ndarray:
        return cells[:, :1]

    def spreads(self, cells: np.ndarray) -> np.ndarray:
        return np.diff(cells[:, 1:])

    def moved(self, cells: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """An end of an interval that lies on a limit stays there."""
        stays = np.isin(cells, self.limits) & [False, True, True]
        return np.where(stays, cells, cells + offsets).clip(*self.limits)

    def offsets(self, cells: np.ndarray, means: np.ndarray) -> np.ndarray:
        offsets = np.zeros(1)
        for _ in range(_ROUNDS):  # the limits hold some cells back
            offsets += means - (self.means(cells) + offsets).clip(*self.limits).mean(axis=0)
        return offsets

    def expansion(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return expand(self._values(cells, _at_nodes(len(cells))))

    def draw(self, cells: np.ndarray, scores: Callable[[int], np.ndarray]) -> np.ndarray:
        return self._values(cells, scores(0))


@njit(nogil=True, cache=True)
def _keep_largest(
    largest: np.ndarray,
    winners: np.ndarray,
    position: int,
    logs: np.ndarray,
    scores: np.ndarray,
    gumbel: np.ndarray,
) -> None:
    for cell in range(len(logs)):
        for draw in range(scores.shape[1]):
            value = logs[cell] + _looked_up(gumbel, _GUMBEL_SCORES[-1], scores[cell, draw])
            wins = value > largest[cell, draw]
            winners[cell, draw] = position if wins else winners[cell, draw]
            largest[cell, draw] = max(value, largest[cell, draw])


@dataclass(frozen=True)
class Classes:
    """The class with the largest log probability plus Gumbel noise wins, with just that probability."""

    columns: Sequence[str]
    maps = ("probability",)

    def means(self, cells: np.ndarray) -> np.ndarray:
        return cells

    def spreads(self, cells: np.ndarray) -> np.ndarray:
        return np.sqrt((cells * (1 - cells)).clip(0))

    def moved(self, cells: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return tilted(cells, offsets)

    def offsets(self, cells: np.ndarray, means: np.ndarray) -> np.ndarray:
        return raking_offsets(cells, means)

    def expansion(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return expand_chances(cells)

    def draw(self, cells: np.ndarray, scores: Callable[[int], np.ndarray]) -> np.ndarray:
        gumbel = -np.log(-log_ndtr(_GUMBEL_SCORES))
        logs = np.log(cells.T.clip(1e-300))
        for position, own in enumerate(logs):
            field = scores(position)
            if not position:
                largest = np.full(field.shape, -np.inf)
                winners = np.zeros(field.shape, np.int16)
            _keep_largest(largest, winners, position, own, field, gumbel)
        return winners
