"""Nearest rows, and counts within a radius, in memory that grows only with the answer.

A matrix product in single precision rules out most rows. The rest are measured in double precision,
so the answer is that of a plain search, with ties going to the earlier row.
"""

from __future__ import annotations

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from spatialrisk.numerics.parallel import spans, thread_map

_TREE_DIMENSIONS = 3  # above this a tree visits most rows anyway, and a vectorised scan is faster
_SCORES = 2**16  # at a time, which the cache holds
_RANKED = 32  # candidates are sorted this many at a time, by counting those ahead of each
_NEVER = np.float32(1e38)  # the score of a row that must not be found


@njit(nogil=True, cache=True, inline="always")
def _square(query: np.ndarray, row: int, rows: np.ndarray, other: int) -> float:
    total = 0.0
    for axis in range(rows.shape[1]):
        total += (rows[other, axis] - query[row, axis]) ** 2
    return total


@njit(nogil=True, cache=True, inline="always")
def _count(scores: np.ndarray, limit: np.float32) -> np.int32:
    count = np.int32(0)
    for j in range(len(scores)):
        count = np.int32(count + np.int32(scores[j] <= limit))
    return count


@njit(nogil=True, cache=True, fastmath=True)
def _bound(scores: np.ndarray, k: int, lowest: np.ndarray) -> np.float32:
    """A score that at least `k` rows reach. `lowest` gets the least of every len(lowest)-th score."""
    width = len(lowest)
    for j in range(width):
        lowest[j] = scores[j]
    for start in range(width, len(scores), width):
        for j in range(width):
            lowest[j] = min(lowest[j], scores[np.uint64(start + j)])
    low = _NEVER
    high = -_NEVER
    for j in range(width):
        low = min(low, lowest[j])
        high = max(high, lowest[j])
    if k == 1:
        return low
    for _ in range(40):
        middle = low + (high - low) * np.float32(0.5)
        count = _count(lowest, middle)
        low, high = (low, middle) if count >= k else (middle, high)
        if count == k:
            break
    return high


@njit(nogil=True, cache=True, inline="always")
def _reaching(
    scores: np.ndarray, lowest: np.ndarray, limit: np.float32, groups: np.ndarray, near: np.ndarray
) -> np.int64:
    """List in `near` the rows that reach `limit`. Storing each one first avoids an unpredictable branch."""
    width = np.uint64(len(lowest))
    promising = np.uint64(0)
    found = np.uint64(0)
    for j in range(width):
        groups[promising] = j
        promising += np.uint64(lowest[j] <= limit)
    for start in range(np.uint64(0), np.uint64(len(scores)), width):
        for group in range(promising):
            near[found] = j = start + groups[group]
            found += np.uint64(scores[j] <= limit)
    return np.int64(found)


@njit(nogil=True, cache=True)
def _scan(
    query: np.ndarray,
    rows: np.ndarray,
    rough_query: np.ndarray,
    rough_rows: np.ndarray,
    slack: np.ndarray,
    edge: np.ndarray,
    query_fold: np.ndarray,
    fold: np.ndarray,
    squared_radius: float,
    width: int,
    best: np.ndarray,
    index: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Each query's scores are within its `slack` of the truth, and its `edge` is the radius as a score."""
    k = best.shape[1]
    padded = rough_rows.shape[1]
    tile = np.empty((max(_SCORES // padded, 16), padded), np.float32)
    lowest = np.empty(width, np.float32)
    groups = np.empty(width, np.uint64)
    near = np.empty(padded, np.uint64)
    squares = np.empty(k + _RANKED)
    others = np.empty(k + _RANKED, np.int64)
    for row in range(len(query)):
        if row % len(tile) == 0:
            part = rough_query[row : row + len(tile)]
            np.dot(part, rough_rows, tile[: len(part)])
        scores = tile[row % len(tile)]
        own = query_fold[row]
        for j in range(len(fold) if own >= 0 else 0):
            scores[j] = _NEVER if fold[j] == own else scores[j]
        if squared_radius > 0:
            low = np.float32(edge[row] - slack[row])
            high = np.float32(min(edge[row] + slack[row], 1e37))
            counts[row] = _count(scores, min(low, high))
            for j in range(len(rows) if _count(scores, high) > counts[row] else 0):
                if low < scores[j] <= high:
                    counts[row] += _square(query, row, rows, j) < squared_radius
        limit = np.float32(min(_bound(scores, k, lowest) + 2 * slack[row], 1e37))
        found = _reaching(scores, lowest, limit, groups, near)
        for start in range(0, found, _RANKED):
            kept = min(start, k)
            size = kept + min(int(found) - start, _RANKED)
            for j in range(kept):
                squares[j] = best[row, j]
                others[j] = index[row, j]
            for j in range(kept, size):
                others[j] = near[start + j - kept]
                squares[j] = _square(query, row, rows, near[start + j - kept])
            for j in range(size):
                rank = 0
                for i in range(size):
                    rank += (squares[i] < squares[j]) | ((squares[i] == squares[j]) & (others[i] < others[j]))
                if rank < k:
                    best[row, rank] = squares[j]
                    index[row, rank] = others[j]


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
    query = np.array(query, float, order="C")
    rows = np.array(rows, float, order="C")
    if query.shape[1] != rows.shape[1]:  # the compiled loop checks no index
        raise IndexError("The queries and the rows differ in their features.")
    own, theirs = (np.array(side, np.int64) for side in folds or (np.full(len(query), -1), ()))
    # A score is the squared distance less the query's squared length, with the rows in the unit ball.
    centre = rows.mean(axis=0)
    unit = np.linalg.norm(rows - centre, axis=1).max() or 1.0
    width = 64 * -(-max(4 * k, int((k * len(rows)) ** 0.5)) // 64)
    rough_rows = np.zeros((rows.shape[1] + 1, -(-len(rows) // width) * width), np.float32)
    rough_rows[:-1, : len(rows)] = (rows - centre).T * (-2 / unit)
    rough_rows[-1] = _NEVER
    rough_rows[-1, : len(rows)] = (((rows - centre) / unit) ** 2).sum(axis=1)
    best = np.full((len(query), k), np.inf)
    index = np.zeros((len(query), k), np.int64)
    counts = np.zeros(len(query), np.int64)

    def search(at: slice) -> None:
        moved = (query[at] - centre) / unit
        rough = np.ones((len(moved), len(rough_rows)), np.float32)
        squares = np.vecdot(moved, moved)
        rough[:, :-1] = moved.clip(-1e12, 1e12)  # that far out, the slack covers every row
        slack = (len(rough_rows) + 4) * 2.0**-23 * (1 + np.sqrt(squares)) ** 2
        edge = squared_radius / unit**2 - squares
        known = (rough, rough_rows, slack, edge, own[at], theirs, float(squared_radius), width)
        _scan(query[at], rows, *known, best[at], index[at], counts[at])

    thread_map(search, spans(len(query), 2048))
    return best, index, counts


def nearest(query: np.ndarray, rows: np.ndarray, k: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Distances to the `k` nearest rows (all, if they are fewer), and their indices."""
    k = min(k, len(rows))
    if rows.shape[1] <= _TREE_DIMENSIONS:
        return KDTree(rows).query(query, range(1, k + 1))
    squares, index, _ = scan(query, rows, k)
    return np.sqrt(squares), index
