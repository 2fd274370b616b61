"""What the spatial splitters share: whole units, clusters, and dealing them into folds."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import BaseCrossValidator

from spatialrisk.errors import InputError
from spatialrisk.numerics.matrices import as_matrix, subsample
from spatialrisk.numerics.parallel import serial_libraries


def codes(labels: Any) -> np.ndarray:
    """Labels of any kind as 0, 1, 2, … in order of appearance."""
    return pd.factorize(pd.Series(np.asarray(labels)), use_na_sentinel=False)[0]


def row_codes(rows: np.ndarray) -> np.ndarray:
    return codes(np.unique(rows, axis=0, return_inverse=True)[1].ravel())


def joined(*labelings: ArrayLike) -> np.ndarray:
    """Units: rows are in one if they share a label in any of the `labelings`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n = np.shape(labelings[0])[0]
    firsts = np.concatenate([np.unique(c, return_index=True)[1][c] for c in map(codes, labelings)])
    links = coo_array((np.ones(len(firsts)), (np.tile(np.arange(n), len(labelings)), firsts)), (n, n))
    return codes(connected_components(links, directed=False)[1])


def centroids(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(labels, axis) for axis in points.T]) / np.bincount(labels)[:, None]


def clusters(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """k-means labels, or a label for each distinct point where there are no more than `count`."""
    distinct = row_codes(points)
    if distinct.max() < count:
        return distinct
    means = KMeans(count, n_init=1, max_iter=30, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), serial_libraries():
        return codes(means.fit(subsample(points, max(10_000, 3 * count), rng)).predict(points))


def deal(labels: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Whole labels into at most `k` folds of about one size, at random. None is empty."""
    sizes = np.bincount(labels)
    fold = rng.permutation(len(sizes)) % k
    if len(sizes) <= 10_000 and np.ptp(sizes):
        totals = np.zeros(k)
        for label in np.argsort(-sizes * rng.uniform(0.5, 1, len(sizes))):
            fold[label] = np.argmin(totals)
            totals[fold[label]] += sizes[label]
    return fold[labels]


class SpatialSplitter(BaseCrossValidator):
    """`split(X)` reads the coordinates from `coordinates` if they were given, or else from X.

    Rows that share a location, or a label in `groups`, stay in one fold.
    """

    n_splits: int
    coordinates: ArrayLike | None
    random_state: int | None

    def _assign(self, xy: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def labels(self, X: ArrayLike | None = None, groups: ArrayLike | None = None) -> np.ndarray:
        """The fold, from 0, of each row of `X`. Rows with one label in `groups` share a fold."""
        xy = planar(X if self.coordinates is None else self.coordinates, "coordinates")
        if X is not None and np.shape(X)[0] != len(xy):
            raise InputError(
                f"X has {np.shape(X)[0]} rows and coordinates {len(xy)}; give a location for each row."
            )
        units = row_codes(xy) if groups is None else joined(row_codes(xy), groups)
        if not 2 <= self.n_splits <= units.max() + 1:
            raise InputError(
                f"Cannot make {self.n_splits} folds from {units.max() + 1} separate locations or groups; "
                "n_splits= must be at least 2 and at most their number."
            )
        return self._assign(xy, units, np.random.default_rng(self.random_state))

    def split(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each fold's training and test rows of `X`, keeping `groups` whole. `y` is ignored."""
        folds = self.labels(X, groups)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def get_n_splits(
        self, X: ArrayLike | None = None, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> int:
        """The number of folds. `X`, `y` and `groups` are ignored."""
        return self.n_splits


class RandomFolds(SpatialSplitter):
    def __init__(self, n_splits: int, random_state: int | None) -> None:
        self.n_splits = n_splits
        self.random_state = random_state
        self.coordinates = None

    def _assign(self, xy: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return deal(units, self.n_splits, rng)


def planar(points: Any, name: str) -> np.ndarray:
    if hasattr(points, "get_coordinates"):
        if getattr(points.crs, "is_geographic", False):
            raise InputError(f"{name} is in longitude and latitude; project it with to_crs, or use sr.folds.")
        points = points.representative_point().get_coordinates()
    return as_matrix(points, name)
