"""k-fold nearest neighbour distance matching (Linnenbrink et al. 2024)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial import KDTree
from scipy.stats import ks_2samp, wasserstein_distance

from spatialrisk.errors import InputError
from spatialrisk.numerics.parallel import thread_map
from spatialrisk.splits.folds import SpatialSplitter, centroids, codes, deal, planar, row_codes
from spatialrisk.weights.inputs import subsample

_LEAVES = 1500
_CUTS = 100
_PROBES = 2000


def _leaves(centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At most `_LEAVES` tight groups, by one k-means step, because Ward's tree is quadratic."""
    if len(centres) <= _LEAVES:
        return np.arange(len(centres))
    seeds = centroids(centres, codes(KDTree(subsample(centres, _LEAVES, rng)).query(centres)[1]))
    return codes(KDTree(seeds).query(centres)[1])


def _along_axis(labels: np.ndarray, position: np.ndarray, k: int) -> np.ndarray:
    """Large clusters get a fold each; the rest are dealt in their order along the axis."""
    sizes = np.bincount(labels)
    order = np.argsort(np.bincount(labels, position) / sizes, kind="stable")
    large = sizes[order] >= len(labels) / k
    fold = np.empty(len(sizes), int)
    fold[order[large]] = np.arange(large.sum())
    fold[order[~large]] = large.sum() + np.arange((~large).sum()) % max(k - large.sum(), 1)
    return fold[labels]


class _HeldOut:
    """Distances from samples to the nearest sample of another fold, for many sets of folds."""

    def __init__(self, xy: np.ndarray, rng: np.random.Generator) -> None:
        self.xy = xy
        self.probes = subsample(np.arange(len(xy)), 2 * _PROBES, rng)
        self.near, self.index = KDTree(xy).query(xy[self.probes], range(1, min(len(xy), 24) + 1))

    def __call__(self, folds: np.ndarray) -> np.ndarray:
        own = folds[self.probes]
        other = folds[self.index] != own[:, None]
        distances = self.near[np.arange(len(own)), other.argmax(axis=1)]
        deep = ~other.any(axis=1)
        for fold in np.unique(own[deep]):
            rows = deep & (own == fold)
            tree = KDTree(self.xy[folds != fold], leafsize=32, balanced_tree=False)
            distances[rows] = tree.query(self.xy[self.probes[rows]])[0]
        return distances


class KNNDM(SpatialSplitter):
    """Folds in which held-out samples are as far from the training samples as the target is.

    target: the coordinates of points spread over the area to be mapped.
    max_share: the largest share of the locations that one fold may hold.

    After a split, `wasserstein_` is the distance between those two distributions of distances,
    and `n_clusters_` is the number of clusters dealt, or None if random folds were enough.

    >>> xy, target = np.random.default_rng(0).random((2, 200, 2))
    >>> len(list(KNNDM(n_splits=5, target=target).split(xy / 3)))
    5
    """

    def __init__(
        self,
        n_splits: int = 10,
        *,
        target: Any,
        coordinates: Any = None,
        max_share: float = 0.5,
        random_state: int | None = 0,
    ) -> None:
        self.n_splits = n_splits
        self.target = target
        self.coordinates = coordinates
        self.max_share = max_share
        self.random_state = random_state

    def _cuts(
        self, xy: np.ndarray, units: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[int, np.ndarray]]:
        leaves = _leaves(centroids(xy, units), rng)[units]
        tree = ward(centroids(xy, leaves))
        centred = xy - xy.mean(axis=0)
        position = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        for count in np.unique(np.geomspace(self.n_splits, max(self.n_splits, len(tree) - 1), _CUTS).round()):
            labels = codes(fcluster(tree, count, "maxclust"))[leaves]
            for direction in (1, -1) if count < 10 * self.n_splits else (1,):  # the axis has no sign
                yield int(count), _along_axis(labels, direction * position, self.n_splits)

    def _assign(self, xy: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        target = subsample(planar(self.target, "target"), _PROBES, rng)
        if target.shape[1] != xy.shape[1]:
            raise InputError(
                f"The samples have {xy.shape[1]} columns and the target {target.shape[1]}; "
                "pass the samples' locations as coordinates=."
            )
        place = row_codes(xy)  # repeats of a location count once
        first = np.unique(place, return_index=True)[1]
        xy, units = xy[first], codes(units[first])
        wanted, held_out = KDTree(xy).query(target)[0], _HeldOut(xy, rng)
        options: list[tuple[int | None, np.ndarray]] = []
        if ks_2samp(held_out.near[:, 1], wanted, alternative="greater", method="asymp").pvalue < 0.05:
            for count, folds in self._cuts(xy, units, rng):
                sizes = np.bincount(folds, minlength=self.n_splits)
                if sizes.min() > 0 and sizes.max() <= self.max_share * len(xy):
                    options.append((count, folds))
        options.append((None, deal(units, self.n_splits, rng)))
        scores = thread_map(lambda option: wasserstein_distance(held_out(option[1]), wanted), options)
        self.wasserstein_ = float(min(scores))
        self.n_clusters_, best = options[int(np.argmin(scores))]
        return best[place]
