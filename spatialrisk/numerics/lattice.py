"""Gaussian random fields whose value at a place follows from its coordinates and a key.

Each is a quadratic B-spline over a lattice of independent normal values, as in LatticeKrig (Nychka et al.
2015). Its correlation at a distance h is close to exp(−(h/spacing)²). A node's values are hashed from its
position, so no part of a map needs to know of another.
"""

from __future__ import annotations

from functools import cache

import numpy as np
from numba import njit
from scipy.special import ndtri

_LEVELS = 2**16  # of a normal value, so that one hash of 64 bits gives four of them


@cache
def _normal_values() -> np.ndarray:
    return ndtri((np.arange(_LEVELS) + 0.5) / _LEVELS).astype(np.float32)


@njit(nogil=True, cache=True, inline="always")
def _mixed(key: np.uint64, number: int) -> np.uint64:
    """A new key from a key and a number (SplitMix64)."""
    state = key + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@njit(nogil=True, cache=True)
def _fill(values: np.ndarray, key: np.uint64, first: int, normal: np.ndarray) -> None:
    """A node's value in each draw from `first` on. Both that and their number are multiples of four."""
    for group in range(len(values) // 4):
        bits = _mixed(key, first // 4 + group)
        for part in range(4):
            values[4 * group + part] = normal[(bits >> np.uint64(16 * part)) & np.uint64(_LEVELS - 1)]


@njit(nogil=True, cache=True)
def _add_noise(
    out: np.ndarray, cells: np.ndarray, amplitudes: np.ndarray, key: np.uint64, first: int, normal: np.ndarray
) -> None:
    values = np.empty(out.shape[1], np.float32)
    for row in range(len(out)):
        _fill(values, _mixed(key, cells[row]), first, normal)
        for draw in range(len(values)):
            out[row, draw] += amplitudes[row] * values[draw]


@njit(nogil=True, cache=True)
def _add_spline(
    out: np.ndarray,
    places: np.ndarray,
    amplitudes: np.ndarray,
    key: np.uint64,
    first: int,
    normal: np.ndarray,
) -> None:
    axes = places.shape[1]
    # A node keeps its slot while it is in reach, so neighbouring rows seldom hash anew.
    nodes = np.zeros((3**axes, out.shape[1]), np.float32)
    node_keys = np.zeros(len(nodes), np.uint64)
    keys = np.empty(len(nodes), np.uint64)
    weights = np.empty(len(nodes))
    for row in range(len(out)):
        keys[0] = key
        weights[0] = amplitudes[row]
        for axis in range(axes):
            centre = int(np.floor(places[row, axis] + 0.5))
            offset = places[row, axis] - centre
            spline = ((offset - 0.5) ** 2 / 2, 0.75 - offset**2, (offset + 0.5) ** 2 / 2)
            norm = np.sqrt(spline[0] ** 2 + spline[1] ** 2 + spline[2] ** 2)
            filled = 3**axis
            for slot in (2, 1, 0):  # the first is read by all three, so it is written last
                step = (slot - centre + 1) % 3
                for earlier in range(filled):
                    keys[slot * filled + earlier] = _mixed(keys[earlier], centre + step)
                    weights[slot * filled + earlier] = weights[earlier] * spline[step] / norm
        sums = out[row]
        for slot in range(len(nodes)):
            values = nodes[slot]
            if node_keys[slot] != keys[slot]:
                node_keys[slot] = keys[slot]
                _fill(values, keys[slot], first, normal)
            weight = np.float32(weights[slot])
            for draw in range(len(values)):
                sums[draw] += weight * values[draw]


class FieldSum:
    """A sum of independent fields at some rows, for a range of draws."""

    def __init__(self, n_rows: int, draws: range) -> None:
        self._first = draws.start // 4 * 4
        self._sums = np.zeros((n_rows, -(-(draws.stop - self._first) // 4) * 4), np.float32)
        self.values = self._sums[:, draws.start - self._first : draws.stop - self._first]

    def _arguments(
        self, amplitudes: np.ndarray | float, name: tuple[int, ...]
    ) -> tuple[np.ndarray, np.uint64, int, np.ndarray]:
        key = np.random.SeedSequence([len(name), *name]).generate_state(1, np.uint64)[0]
        return np.full(len(self._sums), amplitudes, np.float32), key, self._first, _normal_values()

    def add_noise(self, cells: np.ndarray, amplitudes: np.ndarray | float, name: tuple[int, ...]) -> None:
        """Rows with one number in `cells` share a value. Fields of another `name` are independent."""
        _add_noise(self._sums, cells.astype(np.int64), *self._arguments(amplitudes, name))

    def add_smooth(self, places: np.ndarray, amplitudes: np.ndarray | float, name: tuple[int, ...]) -> None:
        """`places` are coordinates, in units of the lattice's spacing."""
        _add_spline(self._sums, np.ascontiguousarray(places, float), *self._arguments(amplitudes, name))
