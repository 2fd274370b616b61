"""A small forest of extremely randomised trees (Geurts et al. 2006), for use as a surrogate model.

One is grown for every fold. scikit-learn's set-up for each tree would cost more than growing it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit

from spatialrisk.numerics.trees.descent import Nodes

_LEAF = 3
_LEAST_GAIN = 1e-9
_MOST_ROWS = 10_000
_MOST_TRIED = 16


@njit(nogil=True, cache=True)
def _gain(
    values: np.ndarray, Y: np.ndarray, rows: np.ndarray, cut: float, total: np.ndarray, left: np.ndarray
) -> float:
    """How much a cut lowers the squared error; nothing, if it leaves a side too small."""
    left[:] = 0.0
    count = 0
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
    columns: np.ndarray, Y: np.ndarray, rows: np.ndarray, tried: int, seed: int, gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One tree's links and cuts. What each feature gains is added to `gains`."""
    np.random.seed(seed)
    links = np.zeros((2 * len(rows) // _LEAF + 1, 3), np.int32)
    cuts = np.zeros(len(links))
    ranges = np.zeros((len(links), 2), np.int64)  # of each node's `rows`
    ranges[0, 1] = len(rows)
    candidates = np.arange(len(columns))
    total = np.empty(Y.shape[1])
    left = np.empty(Y.shape[1])
    n_nodes = 1
    for node in range(len(links)):
        if node == n_nodes:
            break
        start = ranges[node, 0]
        stop = ranges[node, 1]
        part = rows[start:stop]
        if len(part) < 2 * _LEAF:
            continue
        total[:] = 0.0
        for row in part:
            for output in range(len(total)):
                total[output] += Y[row, output]

        best = _LEAST_GAIN
        n_tried = 0
        for place in range(len(candidates)):
            swap = place + int(np.random.random() * (len(candidates) - place))
            candidates[place], candidates[swap] = candidates[swap], candidates[place]
            values = columns[candidates[place]]
            low = np.inf
            high = -np.inf
            for row in part:
                low = min(low, values[row])
                high = max(high, values[row])
            if low == high:
                continue
            n_tried += 1
            cut = low + np.random.random() * (high - low)
            gain = _gain(values, Y, part, cut, total, left)
            if gain > best:
                best = gain
                cuts[node] = cut
                links[node, 0] = candidates[place]
            if n_tried >= (tried if best > _LEAST_GAIN else 3 * tried):
                break
        if best == _LEAST_GAIN:
            continue

        gains[links[node, 0]] += best
        middle = start
        for place in range(start, stop):
            if columns[links[node, 0], rows[place]] <= cuts[node]:
                rows[place], rows[middle] = rows[middle], rows[place]
                middle += 1
        links[node, 1] = n_nodes
        links[node, 2] = n_nodes + 1
        ranges[n_nodes] = (start, middle)
        ranges[n_nodes + 1] = (middle, stop)
        n_nodes += 2
    return links[:n_nodes], cuts[:n_nodes]


@dataclass(frozen=True)
class Trees:
    nodes: Nodes
    importances: np.ndarray  # each feature's share of the error removed

    @classmethod
    def grow(cls, X: np.ndarray, Y: np.ndarray, count: int, rng: np.random.Generator) -> Trees:
        """`Y` has a column for each output, on about unit scale."""
        columns = np.array(X.T, float, order="C")
        outputs = np.array(Y, float, order="C")
        gains = np.zeros(len(columns))
        tried = int(np.clip(len(columns) // 2, 1, max(_MOST_TRIED, len(columns) ** 0.5)))
        trees = []
        for _ in range(count):
            rows = np.sort(rng.permutation(len(X))[:_MOST_ROWS])
            trees.append(_grow(columns, outputs, rows, tried, int(rng.integers(2**31)), gains))
        links, cuts = map(list, zip(*trees, strict=True))
        shares = gains / gains.sum() if gains.any() else np.full(len(gains), 1 / len(gains))
        return cls(Nodes.join(links, cuts), shares)

    def leaves(self, X: np.ndarray) -> np.ndarray:
        return self.nodes.leaves(X)

    def means(self, leaves: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Each leaf's mean of `values`, over the rows whose `leaves` these are."""
        totals = np.bincount(leaves.ravel(), np.tile(values, len(leaves)), len(self.nodes.cuts))
        return totals / np.maximum(np.bincount(leaves.ravel(), minlength=len(totals)), 1)
