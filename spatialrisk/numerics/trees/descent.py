"""Send many rows down many trees.

Each node splits its whole list of rows at once. Taking the rows one by one is several times slower,
since the processor cannot guess which way each will turn.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from spatialrisk.numerics.parallel import spans

_TILE = 4096  # rows at a time, which the cache holds


@njit(nogil=True, cache=True)
def _descend(
    columns: np.ndarray, links: np.ndarray, cuts: np.ndarray, roots: np.ndarray, offset: int, out: np.ndarray
) -> None:
    size = columns.shape[1]
    # A node's rows are a range of one list, and its children's are the same range of the other.
    lists = np.empty((2, size), np.uint16)
    todo = np.empty((size, 4), np.int64)
    for tree in range(len(roots)):
        for row in range(size):
            lists[0, row] = row
        todo[0] = (roots[tree], 0, size, 0)
        last = 0
        leaves = out[tree, offset:]
        while last >= 0:
            node = todo[last, 0]
            start = todo[last, 1]
            stop = todo[last, 2]
            side = todo[last, 3]
            rows = lists[side, start:stop]
            last = last - 1
            if not links[node, 1]:
                for row in rows:
                    leaves[row] = node
                continue
            values = columns[links[node, 0]]
            cut = cuts[node]
            other = lists[1 - side]
            left = np.uint64(start)
            right = np.uint64(stop - 1)
            for place in range(len(rows)):
                other[left] = other[right] = row = rows[place]
                low = np.uint64(values[row] <= cut)
                left = left + low
                right = right + low - np.uint64(1)
            middle = np.int64(left)
            if middle > start:
                last += 1
                todo[last] = (np.int64(links[node, 1]), start, middle, 1 - side)
            if middle < stop:
                last += 1
                todo[last] = (np.int64(links[node, 2]), middle, stop, 1 - side)


@njit(nogil=True, cache=True)
def _add(values: np.ndarray, leaves: np.ndarray, totals: np.ndarray) -> None:
    for start in range(0, len(totals), 256):
        for tree in range(len(leaves)):
            part = leaves[tree, start : start + 256]
            sums = totals[start:]
            if values.shape[1] == 1:  # a loop of unknown length costs more than its one addition
                for row in range(len(part)):
                    sums[row, 0] += values[part[row], 0]
                continue
            for row in range(len(part)):
                for output in range(values.shape[1]):
                    sums[row, output] += values[part[row], output]


def _usual(array: np.ndarray) -> np.ndarray:
    """Arrays reach a cluster's workers read-only, and each new kind would be compiled for again."""
    return np.require(array, requirements=["C", "W"])


def over_trees(values: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Each row's mean, over the trees in order, of the `values` of its `leaves`. A value may be a vector."""
    if leaves.dtype != np.uint32 or leaves.max(initial=0) >= len(values):  # the compiled loop checks no index
        raise IndexError("A leaf has no value.")
    totals = np.zeros((leaves.shape[1], values[0].size))
    _add(_usual(values.reshape(len(values), -1)), _usual(leaves), totals)
    return totals.reshape(-1, *values.shape[1:]) / len(leaves)


@dataclass(frozen=True)
class Nodes:
    """The nodes of some trees, numbered across all of them."""

    links: np.ndarray  # the feature; the child for values up to the cut, or 0 for a leaf; the other child
    cuts: np.ndarray
    roots: np.ndarray

    @classmethod
    def join(cls, links: list[np.ndarray], cuts: list[np.ndarray]) -> Nodes:
        """Join the nodes from trees that each number their own nodes, and give a leaf no positive child."""
        roots = np.cumsum([0, *map(len, cuts[:-1])], dtype=np.int64)
        joined = np.vstack(links)
        joined[:, 1:] += np.repeat(roots, list(map(len, cuts)))[:, None]
        joined[np.concatenate([tree[:, 1] for tree in links]) <= 0] = 0
        return cls(joined.astype(np.int32), np.concatenate(cuts), roots)

    @cached_property
    def _width(self) -> int:
        """The features that the trees need. Nodes may come from a file, and compiled loops check nothing."""
        count = len(self.cuts)
        inner = self.links[:, 1] != 0
        children = self.links[inner, 1:]
        is_sound = self.links.shape == (count, 3) and ((self.roots >= 0) & (self.roots < count)).all()
        if not (
            is_sound
            and self.links.min() >= 0
            and ((children > np.flatnonzero(inner)[:, None]) & (children < count)).all()
        ):
            raise IndexError("The nodes form no trees.")
        return int(self.links[inner, 0].max(initial=-1)) + 1

    def leaves(self, X: np.ndarray) -> np.ndarray:
        """Trees × rows: the leaf that each row falls in."""
        if X.shape[1] < self._width:
            raise IndexError("The rows lack a feature of the trees.")
        out = np.empty((len(self.roots), len(X)), np.uint32)
        links, cuts, roots = map(_usual, (self.links, self.cuts, self.roots))
        for span in spans(len(X), _TILE):
            _descend(np.array(X[span].T, float, order="C"), links, cuts, roots, span.start, out)
        return out
