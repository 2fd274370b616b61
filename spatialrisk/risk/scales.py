"""Folds at several scales, so that some held-out rows are as far from the training rows as the target."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.risk.survey import Survey
from spatialrisk.splits.folds import centroids, clusters, deal

MOST_REFITS = 40
LEAST_REFITS = 3
RANDOM, LATER = "random", "later"
_LEAST_TRAINING = 5


@dataclass(frozen=True)
class Split:
    scale: str
    fold: int
    train: np.ndarray
    test: np.ndarray


def check_refits(refits: int) -> None:
    if not LEAST_REFITS <= refits <= MOST_REFITS:
        raise InputError(f"--max-refits must be from {LEAST_REFITS} to {MOST_REFITS}, not {refits}.")


def splits_of(scale: str, folds: np.ndarray) -> list[Split]:
    parts = [
        Split(scale, int(f), np.flatnonzero(folds != f), np.flatnonzero(folds == f)) for f in np.unique(folds)
    ]
    return [part for part in parts if len(part.train) >= (1 if scale == RANDOM else _LEAST_TRAINING)]


def cluster_folds(
    points: np.ndarray, units: np.ndarray, count: int, k: int, rng: np.random.Generator
) -> np.ndarray:
    """`count` clusters of whole units, dealt into `k` folds."""
    return deal(clusters(centroids(points, units), count, rng)[units], k, rng)


def _forward(time: np.ndarray, places: np.ndarray, k: int, new_places: bool) -> list[Split]:
    """Train before a date and test after it: at the same places, or at places left out."""
    splits = []
    for fold, share in enumerate(np.linspace(0.8, 0.5, k)):
        early = time < np.quantile(time, share, method="higher")
        left_out = places == fold
        train, test = (early & ~left_out, ~early & left_out) if new_places else (early, ~early)
        name = f"{LATER}, elsewhere" if new_places else LATER
        splits.append(Split(name, fold, np.flatnonzero(train), np.flatnonzero(test)))
    return [split for split in splits if len(split.train) >= _LEAST_TRAINING and len(split.test)]


def plan(survey: Survey, space: np.ndarray, refits: int, seed: int, all_scales: bool = True) -> list[Split]:
    """Splits for fewer than `refits` fits, the last being the model on all samples.

    `space` is the samples' features as distances should see them. With a small budget the later
    scales go, and the first ones get fewer folds.
    """
    units, xy, time = survey.units, survey.samples.xy, survey.samples.time
    ground, kind = (space, "feature") if xy is None else (xy, "spatial")
    wanted = [(RANDOM, ground, 0, 10), (f"{kind} 10", ground, 10, 5), (f"{kind} 40", ground, 40, 5)]
    wanted += [(f"{kind} 3", ground, 3, 3), (f"{kind} 150", ground, 150, 5)]
    if xy is not None:
        wanted.insert(3, ("feature 10", space, 10, 5))
    if time is not None and np.ptp(time):
        wanted[1:1] = [(LATER, ground, 0, 3), (f"{LATER}, elsewhere", ground, 0, 3)]
    left, splits = refits - 1, []
    for name, points, count, k in wanted if all_scales else wanted[:1]:
        rng = np.random.default_rng([seed, *name.encode()])
        k = min(k, left, max(2, refits // 4 if name == RANDOM else refits // 6) if all_scales else k)
        if k < 2 or (count > 10 and 2 * count > units.max()):  # so many clusters are random folds again
            continue
        if time is not None and name.startswith(LATER):
            splits += _forward(time, deal(units, k, rng), k, name != LATER)
        else:
            splits += splits_of(
                name, cluster_folds(points, units, count, k, rng) if count else deal(units, k, rng)
            )
        left = refits - 1 - len(splits)
    return splits
