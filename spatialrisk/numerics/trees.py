"""A small forest of extremely randomised trees (Geurts et al. 2006), for use as a stand-in model.

One is grown for every fold. scikit-learn's set-up for each tree would cost more than growing it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from spatialrisk.numerics.descent import Nodes

_LEAF = 3
_MOST_ROWS, _MOST_TRIED = 10_000, 16


@njit(nogil=True, cache=True)
def _gain(
    values: np.ndarray, Y: np.ndarray, rows: np.ndarray, cut: float, total: np.ndarray, left: np.ndarray
) -> float:
    """How much a cut lowers the squared error; nothing, if it leaves a side too small."""
    left[:], count = 0.0, 0
    for row in rows:
        if values[row] <= cut:
            count += 1
            for output in range(len(left)):
                left[output] += Y[row, output]
    if min(count, len(rows) - count) < _LEAF:
        return 0.0
    gain = 0.0
    for output in range(len(left)):
        gain += (left[output] - total[output] * count / len(rows)) ** 2
    return gain * len(rows) / (count * (len(rows) - count))


@njit(nogil=True, cache=True)
def _grow(
    columns: np.ndarray,
    Y: np.ndarray,
    rows: np.ndarray,
    tried: int,
    seed: int,
    gains: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """One tree's links and cuts. What each feature gains is added to `gains`."""
    np.random.seed(seed)
    most = 2 * len(rows) // _LEAF + 1
    links, cuts = np.zeros((most, 3), np.int32), np.zeros(most)
    order, total, left = np.arange(len(columns)), np.empty(Y.shape[1]), np.empty(Y.shape[1])
    ends, node, nodes = np.zeros((len(cuts), 2), np.int64), 0, 1
    ends[0, 1] = len(rows)
    while node < nodes:
        start, stop = ends[node, 0], ends[node, 1]
        part, best, found = rows[start:stop], 1e-9, 0
        total[:] = 0.0
        for row in part:
            for output in range(len(total)):
                total[output] += Y[row, output]
        for place in range(len(order) if len(part) >= 2 * _LEAF else 0):
            swap = place + int(np.random.random() * (len(order) - place))
            order[place], order[swap] = order[swap], order[place]
            values, low, high = columns[order[place]], np.inf, -np.inf
            for row in part:
                low, high = min(low, values[row]), max(high, values[row])
            if low < high:
                cut, found = low + np.random.random() * (high - low), found + 1
                gain = _gain(values, Y, part, cut, total, left)
                if gain > best:
                    best, cuts[node], links[node, 0], links[node, 1] = gain, cut, order[place], nodes
                if found >= tried and (links[node, 1] or found >= 3 * tried):
                    break
        if links[node, 1]:
            gains[links[node, 0]] += best
            middle = start
            for place in range(start, stop):
                if columns[links[node, 0], rows[place]] <= cuts[node]:
                    rows[place], rows[middle], middle = rows[middle], rows[place], middle + 1
            ends[nodes, 0], ends[nodes, 1], ends[nodes + 1, 0], ends[nodes + 1, 1] = (
                start,
                middle,
                middle,
                stop,
            )
            links[node, 2], nodes = nodes + 1, nodes + 2
        node += 1
    return links[:nodes], cuts[:nodes]


@dataclass(frozen=True)
class Trees:
    nodes: Nodes
    importances: np.ndarray  # each feature's share of the error removed

    @classmethod
    def grow(cls, X: np.ndarray, Y: np.ndarray, count: int, rng: np.random.Generator) -> Trees:
        """`Y` has a column for each output, on about unit scale."""
        size, columns, gains = min(len(X), _MOST_ROWS), np.array(X.T, float, order="C"), np.zeros(X.shape[1])
        tried = int(np.clip(X.shape[1] // 2, 1, max(_MOST_TRIED, X.shape[1] ** 0.5)))
        outputs, links, cuts = np.array(Y, float, order="C"), [], []
        for _ in range(count):
            rows = np.sort(rng.permutation(len(X))[:size])
            tree = _grow(columns, outputs, rows, tried, int(rng.integers(2**31)), gains)
            links.append(tree[0])
            cuts.append(tree[1])
        shares = gains / gains.sum() if gains.any() else np.full(len(gains), 1 / len(gains))
        return cls(Nodes.join(links, cuts), shares)

    def leaves(self, X: np.ndarray) -> np.ndarray:
        return self.nodes.leaves(X)

    def means(self, leaves: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Each leaf's mean of `values`, over the rows whose `leaves` these are."""
        totals = np.bincount(leaves.ravel(), np.tile(values, len(leaves)), len(self.nodes.cuts))
        return totals / np.maximum(np.bincount(leaves.ravel(), minlength=len(totals)), 1)
