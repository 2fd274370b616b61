"""k-fold nearest neighbour distance matching (Linnenbrink et al. 2024)."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import nsmallest

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import ks_2samp, wasserstein_distance

from spatialrisk.errors import InputError
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.parallel import spans, thread_map
from spatialrisk.validation.splitter import SpatialSplitter, centroids, codes, deal, planar, row_codes

_LEAVES = 1500
_CUTS = 100
_PROBES = 2000


def _leaves(centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Make at most `_LEAVES` tight groups, by one k-means step, because Ward's tree is quadratic."""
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


def _held_out(xy: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each sample's distance to the nearest sample of another fold."""
    distances = np.empty(len(xy))
    for fold in np.unique(folds):
        distances[folds == fold] = KDTree(xy[folds != fold]).query(xy[folds == fold])[0]
    return distances


class _Probes:
    """The same for a subsample and for folds of whole leaves, from one table of distances to leaves."""

    def __init__(self, xy: np.ndarray, leaves: np.ndarray, rng: np.random.Generator) -> None:
        self.rows = subsample(np.arange(len(xy)), _PROBES, rng)
        order = np.argsort(leaves)
        ordered = xy[order]
        starts = np.flatnonzero(np.diff(leaves[order], prepend=-1))

        def to_leaves(span: slice) -> np.ndarray:
            return np.minimum.reduceat(cdist(xy[self.rows[span]], ordered), starts, axis=1).astype(np.float32)

        self.members = order[starts]
        self.table = np.vstack(thread_map(to_leaves, spans(len(self.rows), 1 + 200_000 // len(xy)))).T.copy()

    def __call__(self, folds: np.ndarray) -> np.ndarray:
        by_fold = np.array(
            [self.table[folds[self.members] == fold].min(axis=0) for fold in range(folds.max() + 1)]
        )
        by_fold[folds[self.rows], np.arange(len(self.rows))] = np.inf
        return by_fold.min(axis=0)


class KNNDM(SpatialSplitter):
    """Folds in which held-out samples are as far from the training samples as the target is.

    After a split, `wasserstein_` is the distance between those two distributions of distances,
    and `n_clusters_` is the number of clusters dealt, or None if random folds were enough.

    Args:
        n_splits: The number of folds.
        target: The coordinates of points spread over the area to be mapped.
        coordinates: Each row's planar location, if `X` holds features and not coordinates.
        max_share: The largest share of the locations that one fold may hold.
        random_state: The seed.

    Example:
        >>> xy, target = np.random.default_rng(0).random((2, 200, 2))
        >>> len(list(KNNDM(n_splits=5, target=target).split(xy / 3)))
        5
    """

    def __init__(
        self,
        n_splits: int = 10,
        *,
        target: ArrayLike,
        coordinates: ArrayLike | None = None,
        max_share: float = 0.5,
        random_state: int | None = 0,
    ) -> None:
        self.n_splits = n_splits
        self.target = target
        self.coordinates = coordinates
        self.max_share = max_share
        self.random_state = random_state

    def _cuts(self, xy: np.ndarray, leaves: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        tree = ward(centroids(xy, leaves))
        tree[:, 2] = np.arange(1, len(tree) + 1)  # heights as ranks, so that a cut needs no search
        centred = xy - xy.mean(axis=0)
        position = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        for count in np.unique(np.geomspace(self.n_splits, max(self.n_splits, len(tree) - 1), _CUTS).round()):
            labels = codes(fcluster(tree, len(tree) - count + 1.5, "distance"))[leaves]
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
        xy = xy[first]
        units = codes(units[first])
        tree = KDTree(xy)
        wanted = tree.query(target)[0]
        spacing = tree.query(xy, [2])[0][:, 0]
        options: list[tuple[int | None, np.ndarray]] = [(None, deal(units, self.n_splits, rng))]
        if ks_2samp(spacing, wanted, alternative="greater", method="asymp").pvalue < 0.05:
            options += self._best_cut(xy, _leaves(centroids(xy, units), rng)[units], wanted, rng)
        scores = [wasserstein_distance(_held_out(xy, folds), wanted) for _, folds in options]
        self.wasserstein_ = float(min(scores))
        self.n_clusters_, best = options[int(np.argmin(scores))]
        return best[place]

    def _best_cut(
        self, xy: np.ndarray, leaves: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
    ) -> list[tuple[int, np.ndarray]]:
        """The cut of Ward's tree that matches best, unless none gives balanced folds."""

        def balanced(cut: tuple[int, np.ndarray]) -> bool:
            sizes = np.bincount(cut[1], minlength=self.n_splits)
            return sizes.min() > 0 and sizes.max() <= max(self.max_share, 1.2 / self.n_splits) * len(xy)

        probes = _Probes(xy, leaves, rng)
        cuts = filter(balanced, self._cuts(xy, leaves))
        return nsmallest(1, cuts, key=lambda cut: wasserstein_distance(probes(cut[1]), wanted))
