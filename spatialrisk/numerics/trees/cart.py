"""Breiman's random forest: CART trees on bootstrap samples, with the splitting rules of scikit-learn.

scikit-learn sorts at every node, and holds Python's lock while it sets up each tree. Here each feature is
sorted once for the forest, and a split keeps every feature's order.

Row i adds `values[i]` to output `outputs[i]`: an amount to output 0, or 1 to the output of its class.
The least squared error over the outputs is then the least variance, or the least Gini impurity.
"""

from __future__ import annotations

import numpy as np
from numba import njit

from spatialrisk.numerics.trees.descent import Nodes


@njit(nogil=True, cache=True, error_model="numpy")
def _best_cut(
    feature: np.ndarray,
    rows: np.ndarray,
    outputs: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    totals: np.ndarray,
    total_count: float,
    least: int,
    left: np.ndarray,
) -> tuple[float, int]:
    """The best score, and how many of the sorted `rows` go left for it. The score is −1 without a cut."""
    left_squares = 0.0
    right_squares = 0.0
    for output in range(len(totals)):
        left[output] = 0.0
        right_squares += totals[output] ** 2
    left_count = 0.0
    best_score = -1.0
    best_size = 0
    for size in range(1, len(rows) - least + 1):
        row = rows[size - 1]
        output = outputs[row]
        moved = sums[row]
        left_squares += moved * (2 * left[output] + moved)
        right_squares -= moved * (2 * (totals[output] - left[output]) - moved)
        left[output] += moved
        left_count += counts[row]
        score = left_squares / left_count + right_squares / (total_count - left_count)
        if score > best_score and size >= least and feature[row] < feature[rows[size]]:
            best_score = score
            best_size = size
    return best_score, best_size


@njit(nogil=True, cache=True)
def _partition(rows: np.ndarray, goes_left: np.ndarray, spare: np.ndarray) -> None:
    """Move the rows that go left to the front, in order. It has no branch for the processor to guess."""
    n_left = np.uint64(0)
    n_right = np.uint64(0)
    for place in range(len(rows)):
        row = rows[place]
        rows[n_left] = row
        spare[n_right] = row
        n_left += goes_left[row]
        n_right += np.uint64(1) - goes_left[row]
    for place in range(n_right):
        rows[n_left + np.uint64(place)] = spare[place]


@njit(nogil=True, cache=True)
def _grow(
    features: np.ndarray,
    orders: np.ndarray,
    outputs: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    tried: int,
    least: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One tree's links, cuts and means, on the rows as often as `counts` says."""
    np.random.seed(seed)
    sums = counts * values
    goes_left = (counts > 0).astype(np.uint64)
    n_drawn = int(goes_left.sum())
    spare = np.empty(len(counts), np.uint32)
    orders = orders.copy()
    for order in orders:
        _partition(order, goes_left, spare)

    links = np.zeros((2 * n_drawn, 3), np.int32)
    cuts = np.zeros(len(links))
    means = np.zeros((len(links), outputs.max() + 1))
    ranges = np.zeros((len(links), 2), np.int64)  # of each node's rows, in every order
    ranges[0, 1] = n_drawn
    candidates = np.arange(len(features))
    left = np.empty(means.shape[1])
    n_nodes = 1
    for node in range(len(links)):
        if node == n_nodes:
            break
        start = ranges[node, 0]
        stop = ranges[node, 1]
        first = orders[0, start]
        count = 0.0
        pure = True
        for row in orders[0, start:stop]:
            means[node, outputs[row]] += sums[row]
            count += counts[row]
            pure &= outputs[row] == outputs[first] and values[row] == values[first]

        best_score = -1.0
        best_size = 0
        varied = False
        for place in range(0 if pure or stop - start < 2 * least else len(candidates)):
            if place >= tried and varied:
                break
            swap = np.random.randint(place, len(candidates))
            candidates[place], candidates[swap] = candidates[swap], candidates[place]
            feature = features[candidates[place]]
            rows = orders[candidates[place], start:stop]
            if feature[rows[0]] == feature[rows[-1]]:
                continue
            varied = True
            score, size = _best_cut(feature, rows, outputs, sums, counts, means[node], count, least, left)
            if score > best_score:
                best_score = score
                best_size = size
                links[node, 0] = candidates[place]
                cuts[node] = feature[rows[size - 1]] / 2 + feature[rows[size]] / 2
        means[node] /= count
        if not best_size:
            continue

        for place in range(start, stop):
            goes_left[orders[links[node, 0], place]] = place < start + best_size
        both_leaves = max(best_size, stop - start - best_size) < 2 * least  # their means need only one order
        for order in orders[: 1 if both_leaves else len(orders)]:
            _partition(order[start:stop], goes_left, spare)
        links[node, 1] = n_nodes
        links[node, 2] = n_nodes + 1
        ranges[n_nodes] = (start, start + best_size)
        ranges[n_nodes + 1] = (start + best_size, stop)
        n_nodes += 2
    return links[:n_nodes].copy(), cuts[:n_nodes].copy(), means[:n_nodes].copy()


def grow_forest(
    X: np.ndarray,
    *,
    outputs: np.ndarray,
    values: np.ndarray,
    counts: np.ndarray,
    tried: int,
    least: int,
    rng: np.random.Generator,
) -> tuple[Nodes, np.ndarray]:
    """The nodes and their means. `counts` is trees × rows: how often each row is in each tree's sample.

    A node tries `tried` features, and a leaf has at least `least` distinct rows.
    """
    features = np.array(X.T, float, order="C")
    orders = np.argsort(features, axis=1).astype(np.uint32)
    outputs = outputs.astype(np.uint32)
    trees = [
        _grow(features, orders, outputs, values, drawn, tried, least, int(rng.integers(2**31)))
        for drawn in counts.astype(float)
    ]
    links, cuts, means = map(list, zip(*trees, strict=True))
    return Nodes.join(links, cuts), np.vstack(means)
