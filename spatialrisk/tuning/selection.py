"""Backward elimination of predictors, several at a time, by what each does for the error over the target.

A forest's held-out rows are predicted again with one predictor drawn anew from the target. The predictors
whose loss is missed least are dropped, and the forest is refitted. Each split makes its own choice, from the
rows of its own training samples, so that its test rows score the choosing too.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from spatialrisk.models.fitting import Fitted
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.parallel import thread_map
from spatialrisk.progress import Progress
from spatialrisk.tuning.candidates import DEFAULT, as_model
from spatialrisk.tuning.scorer import Scorer
from spatialrisk.validation.plan import Split

_KEPT = 0.6  # of the predictors, in each round
_MOST_ROUNDS = 9
_PROBED = 12_000  # rows × predictors, in each split
_LEAST_ROWS = 20


@dataclass(frozen=True, kw_only=True)
class Selection:
    features: tuple[str, ...]
    splits: list[Split]  # each with the features of its own choice
    squares: np.ndarray  # the forest's squared error at each held-out row


def round_sizes(n_features: int) -> list[int]:
    """From all of the predictors down to one."""
    if n_features < 2:
        return []
    rounds = min(int(np.ceil(np.log(n_features) / -np.log(_KEPT))) + 1, _MOST_ROUNDS)
    return sorted({round(size) for size in np.geomspace(n_features, 1, rounds)}, reverse=True)


def _shuffled(rows: Rows, cells: Rows, rng: np.random.Generator) -> Rows:
    """A copy of `rows` for each feature in turn, which takes the values of random cells."""
    width = rows.features.shape[1]
    copies = rows[np.tile(np.arange(len(rows)), width)]
    drawn = rng.integers(len(cells), size=len(rows))
    columns = {}
    for place, name in enumerate(rows.features):
        own = copies.features[name].to_numpy()
        new = cells.features[name].iloc[drawn].to_numpy()
        columns[name] = np.concatenate([own[: place * len(rows)], new, own[(place + 1) * len(rows) :]])
    return replace(copies, features=copies.features.assign(**columns))


def _probe(scorer: Scorer, split: Split, span: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The test rows' squared errors; the held-out rows that were probed; and there, rows × the split's
    features, how far the error rises without each."""
    survey = scorer.held.survey
    task = survey.task
    assert split.features is not None
    samples = survey.samples.only(split.features)
    fitted = Fitted.refit(
        as_model(DEFAULT, survey), samples[split.train], survey.y[split.train], task
    ).for_many_rows()
    truth = task.truth(survey.y[split.test])
    squares = ((task.outputs(fitted.predict(samples[split.test])) - truth) ** 2).sum(axis=1)
    width = len(split.features)
    probed = np.argsort(-scorer.weights[span], kind="stable")[: max(_PROBED // width, _LEAST_ROWS)]
    rng = np.random.default_rng([survey.seed, span.start])
    outputs = task.outputs(fitted.predict(_shuffled(samples[split.test[probed]], survey.cells, rng)))
    worse = ((outputs.reshape(width, len(probed), -1) - truth[probed]) ** 2).sum(axis=2)
    return squares, span.start + probed, (worse - squares[probed]).T


def choose_features(scorer: Scorer, *, parallel: bool, progress: Progress) -> Selection:
    """The round with the least error. A survey with one predictor has nothing to choose."""
    names = list(scorer.held.survey.samples.features)
    sizes = round_sizes(len(names))
    splits, spans = map(list, zip(*scorer.spans(), strict=True))
    choosers: list[Split | None] = [*splits, None]  # the last stands for the model on all samples
    kept = [np.arange(len(names))] * len(choosers)
    rounds = []
    for done, next_size in enumerate([*sizes[1:], 1]):
        progress("Choosing predictors", done / len(sizes))
        chosen = [tuple(names[place] for place in places) for places in kept]
        splits = [replace(split, features=features) for split, features in zip(splits, chosen, strict=False)]
        jobs = list(zip(splits, spans, strict=True))
        probes = (
            thread_map(lambda job: _probe(scorer, *job), jobs)
            if parallel
            else [_probe(scorer, *job) for job in jobs]
        )
        rounds.append(
            Selection(
                features=chosen[-1], splits=splits, squares=np.concatenate([probe[0] for probe in probes])
            )
        )
        rankings = []
        for chooser, own in zip(choosers, kept, strict=True):
            weights = scorer.known_to(chooser)
            importance = np.zeros(len(names))  # one that a split has dropped gains nothing there
            for (_, rows, rises), places in zip(probes, kept, strict=False):
                importance[places] += weights[rows] @ rises
            rankings.append(np.sort(own[np.argsort(-importance[own], kind="stable")[:next_size]]))
        kept = rankings
    return min(reversed(rounds), key=lambda found: float(scorer.weights @ found.squares))
