"""Folds at several scales, so that some held-out rows are as far from the training rows as the target."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.parallel import thread_map
from spatialrisk.validation.blocks import SpatialBlocks
from spatialrisk.validation.descriptors import Surrogates, View, feature_importances
from spatialrisk.validation.knndm import KNNDM
from spatialrisk.validation.splitter import centroids, clusters, deal, joined, row_codes
from spatialrisk.validation.survey import Survey

LEAST_REFITS = 3
MOST_REFITS = 40
GIVEN_FOLDS = 10  # for predictions that were made elsewhere
RANDOM = "random"
LATER = "later"
_LEAST_TRAINING = 5
_POOLED_ROWS = 8000  # for each scale but the random one
_BLOCKS = 25
_MOST_RANDOM_FOLDS = 16
_FEW_UNITS = 2000


@dataclass(frozen=True)
class Split:
    scale: str
    fold: int
    train: np.ndarray
    test: np.ndarray
    features: tuple[str, ...] | None = None  # where a search has chosen some for this split


@dataclass(frozen=True)
class Viewed:
    """Surrogates, and their view of the rows at `kept` among a split's test rows, or among the cells."""

    surrogates: Surrogates
    kept: np.ndarray
    view: View


@dataclass(frozen=True)
class FoldPlan:
    """All that does not depend on the model, so that several models can share it."""

    splits: list[Split]
    views: list[Viewed] = field(default_factory=list)  # of each split, then of the cells; or none


class _Scale(NamedTuple):
    name: str
    folds: int
    clusters: int = 0
    points: np.ndarray | None = None  # to cluster


def check_refits(refits: int) -> None:
    if not LEAST_REFITS <= refits <= MOST_REFITS:
        raise InputError(f"max_refits= must be from {LEAST_REFITS} to {MOST_REFITS}, not {refits}.")


def splits_of(scale: str, folds: np.ndarray) -> list[Split]:
    splits = [
        Split(scale, int(fold), train=np.flatnonzero(folds != fold), test=np.flatnonzero(folds == fold))
        for fold in np.unique(folds)
    ]
    least = 1 if scale == RANDOM else _LEAST_TRAINING
    return [split for split in splits if len(split.train) >= least]


def held_out_spans(splits: list[Split]) -> list[slice]:
    """Where each split's test rows lie among all the held-out rows."""
    ends = np.cumsum([len(split.test) for split in splits])
    return [slice(end - len(split.test), end) for split, end in zip(splits, ends, strict=True)]


def _stream(seed: int, scale: str) -> np.random.Generator:
    """A random stream for each scale, so that its folds do not depend on which others are made."""
    return np.random.default_rng([seed, *scale.encode()])


def ranked_units(survey: Survey) -> np.ndarray:
    """Each row's unit, numbered by what the units hold, so that folds do not depend on the rows' order."""
    place = survey.X if survey.samples.xy is None else survey.samples.xy
    centres = centroids(np.column_stack([survey.y, place]), survey.units)
    return np.argsort(np.lexsort(centres.round(9).T))[survey.units]


def random_splits(units: np.ndarray, k: int, seed: int) -> list[Split]:
    return splits_of(RANDOM, deal(units, k, _stream(seed, RANDOM)))


def _forward_splits(scale: str, time: np.ndarray, places: np.ndarray, k: int) -> list[Split]:
    """Train before a date and test after it: at the same places, or at places left out."""
    splits = []
    for fold, share in enumerate(np.linspace(0.8, 0.5, k)):
        train = time < np.quantile(time, share, method="higher")
        test = ~train
        if scale != LATER:
            train &= places != fold
            test &= places == fold
        if train.sum() >= _LEAST_TRAINING and test.any():
            splits.append(Split(scale, fold, train=np.flatnonzero(train), test=np.flatnonzero(test)))
    return splits


def _distant_scales(survey: Survey, importances: np.ndarray) -> list[_Scale]:
    """The most useful first, since a small budget does not reach the last."""
    space = survey.X * importances
    ground = survey.samples.xy
    kind, points = ("feature", space) if ground is None else ("spatial", ground)
    scales = []
    if survey.samples.time is not None and np.ptp(survey.samples.time):
        scales += [_Scale(LATER, folds=3), _Scale(f"{LATER}, elsewhere", folds=3)]
    scales.append(_Scale(f"{kind} 10", folds=5, clusters=10, points=points))
    scales.append(_Scale(f"{kind} 40", folds=5, clusters=40, points=points))
    if ground is not None:
        scales.append(_Scale("feature 10", folds=5, clusters=10, points=space))
    scales.append(_Scale(f"{kind} 3", folds=3, clusters=3, points=points))
    scales.append(_Scale(f"{kind} 150", folds=5, clusters=150, points=points))
    # Clusters of fewer than two units would be random folds again.
    return [scale for scale in scales if scale.clusters <= 10 or 2 * scale.clusters < survey.n_units]


def _distant_splits(survey: Survey, units: np.ndarray, scale: _Scale, k: int) -> list[Split]:
    rng = _stream(survey.seed, scale.name)
    if scale.points is None:
        assert survey.samples.time is not None
        return _forward_splits(scale.name, survey.samples.time, places=deal(units, k, rng), k=k)
    labels = clusters(centroids(scale.points, units), scale.clusters, rng)
    return splits_of(scale.name, deal(labels[units], k, rng))


def _view_all(survey: Survey, splits: list[Split], importances: np.ndarray) -> list[Viewed]:
    def view(split: Split | None) -> Viewed:
        if split is None:
            surrogates = Surrogates(survey, np.arange(len(survey.y)), importances)
            everything = np.arange(len(survey.cells))
            return Viewed(surrogates, everything, surrogates.view(survey.cells, survey.X_target))
        kept = np.arange(len(split.test))
        if split.scale != RANDOM:
            most = -(-len(kept) * _POOLED_ROWS // len(survey.y))
            kept = subsample(kept, most, np.random.default_rng(survey.seed))
        rows = split.test[kept]
        surrogates = Surrogates(survey, split.train, importances)
        return Viewed(surrogates, kept, surrogates.view(survey.samples[rows], survey.X[rows]))

    return [*thread_map(view, splits), view(None)]


def described(survey: Survey, splits: list[Split]) -> FoldPlan:
    """The same splits, as a survey with other features sees them."""
    return FoldPlan(splits, _view_all(survey, splits, feature_importances(survey)))


def _as_far_as_cells(survey: Survey) -> list[Split] | None:
    """Folds in place of the random ones, where clustered samples check a map that was made without them.

    The surrogates correct such a map far from the samples, and would look too good if tested beside them.
    """
    given = survey.given
    if given is None or given.by_design or given.training_xy is not None or survey.samples.xy is None:
        return None
    folds = named_folds("knndm", survey)
    return None if folds.random else splits_of(RANDOM, folds.labels)


def plan_folds(survey: Survey, *, budget: int, describe: bool = True) -> FoldPlan:
    """Step 1 of `auto`: splits for `budget` fits, the last of which is the model on all samples.

    Without `describe` there are only the random folds, and no surrogates.
    """
    if survey.n_units < 2:
        raise InputError(
            "All samples are in a single group or at one location, so none can be held out from the others; "
            "add samples from other places, or check group= and coords=."
        )
    units = ranked_units(survey)
    k = GIVEN_FOLDS if survey.given else min(10, max(2, budget // 4))
    if not describe:
        return FoldPlan(random_splits(units, k, survey.seed))
    importances = feature_importances(survey)
    distant: list[Split] = []
    if not survey.given:  # given predictions are the same whatever is held out
        for scale in _distant_scales(survey, importances):
            folds = min(scale.folds, budget - 1 - min(k, survey.n_units) - len(distant), max(2, budget // 6))
            if folds >= 2:
                distant += _distant_splits(survey, units, scale, folds)
        if survey.n_units <= _FEW_UNITS:  # smaller folds depend less on the seed, so they get what is left
            k = min(budget - 1 - len(distant), _MOST_RANDOM_FOLDS)
    splits = _as_far_as_cells(survey) or random_splits(units, k, survey.seed) + distant
    return FoldPlan(splits, _view_all(survey, splits, importances))


def spatial_blocks(survey: Survey) -> np.ndarray:
    """Each unit's block of neighbours, whose losses may be alike by chance."""
    if survey.samples.xy is not None:
        units = ranked_units(survey)
        blocks = clusters(centroids(survey.samples.xy, units), _BLOCKS, np.random.default_rng(survey.seed))
        if blocks.any():
            return blocks[units[np.unique(survey.units, return_index=True)[1]]]
    return np.arange(survey.n_units)


@dataclass(frozen=True)
class NamedFolds:
    name: str  # one of `SPLITTERS`
    labels: np.ndarray
    random: bool  # as they turned out


def named_folds(name: str, survey: Survey, importances: np.ndarray | float = 1.0) -> NamedFolds:
    """Make up to ten folds of whole units."""
    xy, target_xy = survey.positions(importances)
    k = min(10, int(joined(row_codes(xy), survey.units).max()) + 1)  # a splitter keeps equal rows together
    if name == "random" or k < 2:
        labels = deal(ranked_units(survey), int(np.clip(survey.n_units, 2, 10)), _stream(survey.seed, RANDOM))
        return NamedFolds(name, labels, random=True)
    if name == "blocks":
        labels = SpatialBlocks(k, random_state=survey.seed).labels(xy, survey.units)
        return NamedFolds(name, labels, random=False)
    splitter = KNNDM(k, target=target_xy, random_state=survey.seed)
    labels = splitter.labels(xy, survey.units)
    return NamedFolds(name, labels, random=splitter.n_clusters_ is None)
