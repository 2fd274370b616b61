"""Backward elimination of predictors, several at a time, by what each does for the error over the target.

Held-out rows are predicted again with one predictor drawn anew from the target, and the predictors that are
missed least are dropped. Each split does that on inner folds of its own training samples. A ranking that had
seen its test samples, even through the models of other splits, would find skill in pure noise.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from spatialrisk.models.fitting import Fitted
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.parallel import thread_map
from spatialrisk.progress import Progress
from spatialrisk.tuning.candidates import DEFAULT
from spatialrisk.tuning.scorer import CandidateScorer
from spatialrisk.validation.heldout import as_model
from spatialrisk.validation.plan import LATER, RANDOM, Split, ranked_units
from spatialrisk.validation.survey import Survey

_INNER_FOLDS = 3
_KEPT = 0.6  # of the predictors, in each round
_MOST_ROUNDS = 8
_RANKING_TREES = 30
_PROBED = 8000  # rows × predictors, in each inner fold
_LEAST_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class Selection:
    features: tuple[str, ...] | None  # None if all of them are best
    splits: list[Split]  # each with the features of its own choice
    fits: int = 0


def round_sizes(n_features: int) -> list[int]:
    """How many predictors each round keeps, down to one."""
    rounds = min(int(np.ceil(np.log(n_features) / -np.log(_KEPT))), _MOST_ROUNDS)
    return sorted(
        {round(size) for size in np.geomspace(n_features, 1, rounds + 1)} - {n_features}, reverse=True
    )


def passes(n_features: int) -> int:
    """The most passes over the folds that choosing takes, with one to refit the forest on what it keeps."""
    rounds = len(round_sizes(n_features))
    return rounds * (_INNER_FOLDS + 1) + bool(rounds)


def _groups_like_the_target(scorer: CandidateScorer) -> np.ndarray:
    """Each sample's fold at the scale that is as far from its training rows as the median weighted row."""
    held = scorer.held
    assert held.pool is not None
    rows = held.pool.rows.assign(weight=scorer.weights[held.pool.rows.index])
    rows = rows[~rows["scale"].str.startswith(LATER)]
    distance = "distance" if "distance" in rows else "feature_distance"
    scales = (
        rows.groupby("scale")
        .agg(distance=(distance, "median"), weight=("weight", "sum"))
        .sort_values("distance")
    )
    scale = scales.index[np.searchsorted(scales["weight"].cumsum(), scales["weight"].sum() / 2)]
    if scale == RANDOM:
        return ranked_units(held.survey)
    groups = np.full(len(held.survey.y), -1)  # for any fold that was too large to hold out
    at_scale = held.table[held.table["scale"] == scale]
    groups[at_scale["sample"]] = at_scale["fold"]
    return groups


def _squares(fitted: Fitted, rows: Rows, y: np.ndarray) -> np.ndarray:
    return ((fitted.task.outputs(fitted.predict(rows)) - fitted.task.truth(y)) ** 2).sum(axis=1)


def _shuffled(rows: Rows, cells: Rows, rng: np.random.Generator) -> Rows:
    """A copy of `rows` for each feature in turn, which there takes the values of random cells."""
    size = len(rows)
    copies = rows[np.tile(np.arange(size), rows.features.shape[1])]
    drawn = cells.features.iloc[rng.integers(len(cells), size=size)]
    columns = {}
    for place, name in enumerate(rows.features):
        own = copies.features[name].to_numpy()
        columns[name] = np.concatenate(
            [own[: place * size], drawn[name].to_numpy(), own[(place + 1) * size :]]
        )
    return replace(copies, features=pd.DataFrame(columns))


@dataclass(frozen=True, kw_only=True)
class _Eliminator:
    survey: Survey
    groups: np.ndarray  # of the samples; a group stays in one inner fold
    weights: np.ndarray  # of the samples, toward the target

    def _inner_folds(self, train: np.ndarray) -> np.ndarray:
        groups = self.groups[train]
        if np.ptp(groups) == 0:
            groups = self.survey.units[train]
        return np.unique(groups, return_inverse=True)[1] % _INNER_FOLDS

    def _importances(self, split: Split) -> tuple[np.ndarray, int]:
        """How far the weighted error rises without each of the split's features; and the fits taken."""
        survey = self.survey
        samples = survey.samples.only(split.features)
        width = samples.features.shape[1]
        model = as_model(DEFAULT, survey).variant(n_estimators=_RANKING_TREES)
        rng = np.random.default_rng([survey.seed, split.fold])
        folds = self._inner_folds(split.train)
        numbers = range(folds.max() + 1 if folds.any() else 0)
        rises = np.zeros(width)
        for number in numbers:
            train = split.train[folds != number]
            test = split.train[folds == number]
            test = test[np.argsort(-self.weights[test], kind="stable")[: max(_PROBED // width, _LEAST_ROWS)]]
            fitted = Fitted.refit(model, samples[train], survey.y[train], survey.task).for_many_rows()
            worse = _squares(
                fitted, _shuffled(samples[test], survey.cells, rng), np.tile(survey.y[test], width)
            )
            rises += (
                worse.reshape(width, -1) - _squares(fitted, samples[test], survey.y[test])
            ) @ self.weights[test]
        return rises, len(numbers)

    def step(self, split: Split, size: int) -> _Step:
        survey = self.survey
        names = split.features or tuple(survey.samples.features)
        rises, fits = self._importances(split)
        importances = dict(zip(names, rises, strict=True))
        split = replace(split, features=_best(names, importances, size))
        samples = survey.samples.only(split.features)
        fitted = Fitted.refit(
            as_model(DEFAULT, survey), samples[split.train], survey.y[split.train], survey.task
        )
        return _Step(
            split, importances, _squares(fitted, samples[split.test], survey.y[split.test]), fits + 1
        )


@dataclass(frozen=True)
class _Step:
    split: Split  # with fewer features
    importances: dict[str, float]  # of those that it had
    squares: np.ndarray  # at its test rows
    fits: int


def _best(names: tuple[str, ...], importances: dict[str, float], size: int) -> tuple[str, ...]:
    """The `size` most important features, in their own order."""
    kept = set(sorted(names, key=lambda name: -importances[name])[:size])
    return tuple(name for name in names if name in kept)


def choose_features(scorer: CandidateScorer, *, parallel: bool, progress: Progress) -> Selection:
    """The round with the least error. The model on all samples takes the splits' importances together."""
    held = scorer.held
    survey = held.survey
    matched = np.bincount(held.samples, scorer.weights, len(survey.y))
    eliminator = _Eliminator(
        survey=survey,
        groups=_groups_like_the_target(scorer),
        weights=matched + 1 / len(matched),  # half even, since a ranking needs many rows
    )
    best = Selection(features=None, splits=held.splits)
    least = scorer.weights @ (
        (survey.task.outputs(held.predicted) - survey.task.truth(held.observed)) ** 2
    ).sum(axis=1)
    names = tuple(survey.samples.features)
    splits = held.splits
    fits = 0
    sizes = round_sizes(len(names))
    for done, size in enumerate(sizes):
        progress("Choosing predictors", done / len(sizes))
        step = partial(eliminator.step, size=size)
        steps = thread_map(step, splits) if parallel else list(map(step, splits))
        splits = [each.split for each in steps]
        fits += sum(each.fits for each in steps)
        names = _best(
            names, {name: sum(each.importances.get(name, 0) for each in steps) for name in names}, size
        )
        error = scorer.weights @ np.concatenate([each.squares for each in steps])
        if error <= least:
            least = error
            best = Selection(features=names, splits=splits)
    return replace(best, fits=fits)
