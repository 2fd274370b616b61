"""Ripley's K, with pairs found on a grid and each weighed for the window's edge."""

from __future__ import annotations

import numpy as np
from numba import njit

from spatialrisk.numerics.parallel import spans, thread_map
from spatialrisk.patterns.window import Window

_LEAST_SHARE = 0.01  # no pair weighs more than 100, as in spatstat
_EXACT_EDGES = 32  # with more edges in reach, a point's correction is interpolated between the radii
_TURN = 2 * np.pi


@njit(nogil=True, cache=True)
def _edges_near(x: float, y: float, edges: np.ndarray, reach: float, out: np.ndarray) -> int:
    """Describe the edges within reach: nearest and farthest distance, height, both angles, and side."""
    count = 0
    for edge in range(len(edges)):
        ax = edges[edge, 0] - x
        ay = edges[edge, 1] - y
        bx = edges[edge, 2] - x
        by = edges[edge, 3] - y
        if min(ax, bx) > reach or max(ax, bx) < -reach or min(ay, by) > reach or max(ay, by) < -reach:
            continue
        length = np.sqrt((bx - ax) ** 2 + (by - ay) ** 2)
        height = (ax * by - ay * bx) / length
        start = (ax * (bx - ax) + ay * (by - ay)) / length
        near = np.sqrt(height**2 + max(start, -start - length, 0.0) ** 2)
        if near < reach and abs(height) > 1e-12 * length:
            out[count, 0] = near
            out[count, 1] = np.sqrt(height**2 + max(start**2, (start + length) ** 2))
            out[count, 2] = abs(height)
            out[count, 5] = np.sign(height)
            out[count, 3] = np.arctan(start / abs(height))
            out[count, 4] = np.arctan((start + length) / abs(height))
            count += 1
    return count


@njit(nogil=True, cache=True)
def _hidden(near: np.ndarray, edge: int, radius: float) -> float:
    """The signed angle of the circle that lies behind one edge."""
    if radius <= near[edge, 0]:
        return 0.0
    half = np.arccos(near[edge, 2] / radius)
    return near[edge, 5] * (min(near[edge, 4], half) - max(near[edge, 3], -half))


@njit(nogil=True, cache=True)
def _add_isotropic(
    x: float,
    y: float,
    interior: bool,
    edges: np.ndarray,
    near: np.ndarray,
    distances: np.ndarray,
    step: float,
    counts: np.ndarray,
) -> None:
    """Count each distance as one over the share of its circle that is inside the window."""
    last = len(counts) - 1
    whole = _TURN
    if not interior:
        whole = 0.0
        for edge in range(_edges_near(x, y, edges, np.inf, near)):
            whole += _hidden(near, edge, np.inf)
    count = _edges_near(x, y, edges, step * last, near)
    table = np.zeros(last + 2 if count > _EXACT_EDGES else 0)
    if len(table):
        for edge in range(count):
            before = 0.0
            for node in range(int(near[edge, 0] / step), min(int(near[edge, 1] / step), last) + 2):
                angle = _hidden(near, edge, node * step)
                table[node] += angle - before
                before = angle
        table = np.cumsum(table)
    for distance in distances:
        place = distance / step
        angle = whole
        if len(table):
            node = int(place)
            angle -= table[node] + (place - node) * (table[node + 1] - table[node])
        else:
            for edge in range(count):
                angle -= _hidden(near, edge, distance)
        counts[min(int(np.ceil(place)), last)] += _TURN / max(angle, _LEAST_SHARE * _TURN)


@njit(nogil=True, cache=True)
def _shifted_share(
    centres: np.ndarray, i: int, points: np.ndarray, j: int, sides: np.ndarray, overlap: np.ndarray
) -> float:
    """The share of the window that still overlaps it when shifted by a pair's difference."""
    if not overlap.size:
        share = 1.0
        for axis in range(len(sides)):
            share *= 1 - abs(points[j, axis] - centres[i, axis]) / sides[axis]
        return share
    middle = len(overlap) // 2
    u = min(max(middle * (1 + (points[j, 0] - centres[i, 0]) / sides[0]), 0), 2 * middle - 1e-6)
    v = min(max(middle * (1 + (points[j, 1] - centres[i, 1]) / sides[1]), 0), 2 * middle - 1e-6)
    row = int(u)
    column = int(v)
    u = u - row
    v = v - column
    top = overlap[row, column] * (1 - v) + overlap[row, column + 1] * v
    return top * (1 - u) + (overlap[row + 1, column] * (1 - v) + overlap[row + 1, column + 1] * v) * u


@njit(nogil=True, cache=True)
def _count(
    centres: np.ndarray,
    selves: np.ndarray,
    interior: np.ndarray,
    points: np.ndarray,
    starts: np.ndarray,
    shape: np.ndarray,
    cell: np.ndarray,
    sides: np.ndarray,
    edges: np.ndarray,
    overlap: np.ndarray,
    step: float,
    counts: np.ndarray,
) -> None:
    reach = step * (len(counts) - 1)
    dimensions = len(sides)
    distances = np.empty(len(points))
    near = np.empty((len(edges), 6))
    at = np.zeros(3)
    for i in range(len(centres)):
        for axis in range(min(dimensions, 3)):
            at[axis] = centres[i, axis]
        found = 0
        for c in range(
            max(int((at[2] - reach) / cell[2]), 0), min(int((at[2] + reach) / cell[2]) + 1, shape[2])
        ):
            for b in range(
                max(int((at[1] - reach) / cell[1]), 0), min(int((at[1] + reach) / cell[1]) + 1, shape[1])
            ):
                left = reach**2 - max(c * cell[2] - at[2], at[2] - (c + 1) * cell[2], 0.0) ** 2
                left -= max(b * cell[1] - at[1], at[1] - (b + 1) * cell[1], 0.0) ** 2
                along = np.sqrt(max(left, 0.0))
                row = (c * shape[1] + b) * shape[0]
                first = starts[row + min(max(int((at[0] - along) / cell[0]), 0), shape[0])]
                for j in range(
                    first, starts[row + min(max(int((at[0] + along) / cell[0]), 0) + 1, shape[0])]
                ):
                    square = 0.0
                    for axis in range(dimensions):
                        square += (points[j, axis] - centres[i, axis]) ** 2
                    if square > reach**2 or j == selves[i]:
                        continue
                    distances[found] = np.sqrt(square)
                    if len(edges):
                        found += 1
                    else:
                        share = _shifted_share(centres, i, points, j, sides, overlap)
                        counts[min(int(np.ceil(distances[0] / step)), len(counts) - 1)] += 1 / max(
                            share, _LEAST_SHARE
                        )
        if found:
            _add_isotropic(at[0], at[1], interior[i], edges, near, distances[:found], step, counts)


def ripley_k(
    points: np.ndarray, other: np.ndarray | None, window: Window, radii: np.ndarray, isotropic: bool
) -> np.ndarray:
    """K at even `radii` from 0, from `points` to each other or to `other`."""
    axes = min(points.shape[1], 3)
    extent = np.append(window.sides[:axes], np.ones(3 - axes)) * (1 + 1e-9)
    # Cells along the first axis lie together in memory, so they can be narrow at no cost.
    shape = np.clip(extent / radii[-1] * [12, 4, 2], 1, 2048 if axes < 3 else 160).astype(np.int64)
    shape[axes:] = 1
    cell = extent / shape

    def by_cell(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        index = ((rows - window.low)[:, :axes] // cell[:axes]).astype(np.int64)
        keys = np.ravel_multi_index(index.T, shape[:axes], mode="clip", order="F")
        return np.ascontiguousarray(rows[np.argsort(keys)]), np.append(
            0, np.cumsum(np.bincount(keys, minlength=shape.prod()))
        )

    neighbours, starts = by_cell(points if other is None else other)
    centres = neighbours if other is None else by_cell(points)[0]
    selves = np.arange(len(centres)) if other is None else np.full(len(centres), -1)
    interior = window.holds(centres, strictly=True)
    centres = centres - window.low
    neighbours = neighbours - window.low
    edges = window.edges if isotropic else np.empty((0, 4))
    overlap = np.empty((0, 0)) if isotropic or window.polygon is None else window.overlap

    def count(at: slice) -> np.ndarray:
        counts = np.zeros(len(radii))
        _count(
            centres[at],
            selves[at],
            interior[at],
            neighbours,
            starts,
            shape,
            cell,
            window.sides,
            edges,
            overlap,
            radii[1],
            counts,
        )
        return counts

    counts = np.sum(thread_map(count, spans(len(centres), 2048)), axis=0)
    return np.cumsum(counts) * window.volume / (len(centres) * (len(neighbours) - (other is None)))
