"""Nearest rows, and counts within a radius, in memory that grows only with the answer."""

from __future__ import annotations

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from spatialrisk.numerics.parallel import spans, thread_map

_TREE_DIMENSIONS = 3  # above this a tree visits most rows anyway, and a vectorised scan is faster
_TILE = 512


@njit(nogil=True, cache=True, fastmath={"contract"})
def _scan(
    query: np.ndarray,
    columns: np.ndarray,
    query_fold: np.ndarray,
    fold: np.ndarray,
    limit: float,
    best: np.ndarray,
    index: np.ndarray,
    counts: np.ndarray,
) -> None:
    last = best.shape[1] - 1
    buffer = np.empty(_TILE)
    for start in range(0, columns.shape[1], _TILE):
        size = min(_TILE, columns.shape[1] - start)
        labels = fold[start : start + size]
        for row in range(len(query)):
            own = query_fold[row]
            for j in range(size):
                buffer[j] = np.inf if labels[j] == own else 0.0
            for axis in range(columns.shape[0]):
                value, others = query[row, axis], columns[axis, start : start + size]
                for j in range(size):
                    buffer[j] += (others[j] - value) ** 2
            inside, worst = 0, best[row, last]
            for j in range(size if limit > 0 else 0):
                inside += buffer[j] < limit
            counts[row] += inside
            for j in range(size):
                if buffer[j] < worst:
                    place = last
                    while place and best[row, place - 1] > buffer[j]:
                        best[row, place], index[row, place] = best[row, place - 1], index[row, place - 1]
                        place -= 1
                    best[row, place], index[row, place] = buffer[j], start + j
                    worst = best[row, last]


def scan(
    query: np.ndarray,
    rows: np.ndarray,
    k: int = 1,
    squared_radius: float = 0.0,
    folds: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Squared distances to the `k` nearest rows, their indices, and the count strictly within a radius.

    `folds` numbers the queries and the rows; a query does not see rows with its own number.
    """
    query, columns = np.array(query, float, order="C"), np.array(rows.T, float, order="C")
    own, theirs = (
        np.array(side, np.int64) for side in folds or (np.full(len(query), -1), np.zeros(len(rows)))
    )
    best, index = np.full((len(query), k), np.inf), np.zeros((len(query), k), np.int64)
    counts = np.zeros(len(query), np.int64)
    thread_map(
        lambda at: _scan(
            query[at], columns, own[at], theirs, float(squared_radius), best[at], index[at], counts[at]
        ),
        spans(len(query), 1024),
    )
    return best, index, counts


def nearest(query: np.ndarray, rows: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Distances to the `k` nearest rows (all, if they are fewer), and their indices."""
    k = min(k, len(rows))
    if rows.shape[1] <= _TREE_DIMENSIONS:
        return KDTree(rows).query(query, range(1, k + 1))
    squares, index, _ = scan(query, rows, k)
    return np.sqrt(squares), index
