"""The estimators that users would otherwise reach for. TWCV and de Bruin's are short versions of our own."""

from __future__ import annotations

import numpy as np
from cases import HOLDING_OUT, Case, held_out
from common import remembered
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.estimate import naive_mean
from spatialrisk.risk.weighted import WeightedMean
from spatialrisk.validation.heldout import HeldOut, Predictor
from spatialrisk.validation.plan import RANDOM, Split, named_folds, splits_of
from spatialrisk.validation.survey import Survey

_BUFFERED_CASES = 200
_CANDIDATES = 5  # samples tried for each wanted distance
_RAKING_ROUNDS = 30
_SOURCE = (*HOLDING_OUT, "benchmarks/rivals.py")


def _buffered_splits(survey: Survey, wanted: np.ndarray) -> tuple[list[Split], np.ndarray]:
    """Single samples, each with a buffer of at most a fifth of the data, and their distances."""
    rng = np.random.default_rng(survey.seed)
    xy = survey.samples.xy
    splits, reached = [], []
    for number, distance in enumerate(
        np.quantile(wanted, (np.arange(_BUFFERED_CASES) + 0.5) / _BUFFERED_CASES)
    ):
        candidates = rng.choice(len(xy), _CANDIDATES)
        apart = cdist(xy[candidates], xy)
        ranked = np.sort(apart, axis=1)[:, 1 : len(xy) // 5 + 1]
        which, rank = np.unravel_index(np.abs(ranked - distance).argmin(), ranked.shape)
        train = np.flatnonzero((apart[which] >= ranked[which, rank]) & (apart[which] > 0))
        splits.append(Split("buffered", number, train=train, test=candidates[[which]]))
        reached.append(ranked[which, rank])
    return splits, np.array(reached)


def _raked(own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Weights with a mean of 1 that give each column of `own` the quintiles of `wanted`."""
    margins = []
    for values, target in zip(own.T, wanted.T, strict=True):
        edges = np.unique(np.quantile(target, [0.2, 0.4, 0.6, 0.8]))
        margins.append(
            (np.searchsorted(edges, values), np.bincount(np.searchsorted(edges, target), minlength=5))
        )
    weights = np.ones(len(own))
    for bins, counts in margins * _RAKING_ROUNDS:
        weights *= (counts.clip(1) / np.bincount(bins, weights, 5).clip(1e-12))[bins]
        weights /= weights.mean()
    return weights


def _twcv(case: Case) -> dict[str, float]:
    """Buffered target-weighted cross-validation (Brenning and Suesse), with and without its raking."""
    survey = held_out(case).survey
    if survey.given:
        return {}
    wanted = KDTree(survey.samples.xy).query(survey.cells.xy)[0]
    splits, reached = _buffered_splits(survey, wanted)
    held = Predictor(case.model()).cross_predict(survey, splits, step="")
    losses = Metric.for_task(None, survey.task).losses(held)
    own = np.column_stack([survey.samples.features.iloc[held.samples], reached[held.table["fold"]]])
    weights = 0.8 * _raked(own, np.column_stack([survey.cells.features, wanted])) + 0.2
    return {"TWCV": np.average(losses, weights=weights), "TWCV, unraked": losses.mean()}


def _de_bruin(held: HeldOut, losses: np.ndarray) -> float:
    """Random folds over the sampling intensity, with Cronie and van Lieshout's bandwidth."""
    rows = held.rows_of(RANDOM)
    xy = held.survey.samples.xy[held.samples[rows]]
    cells = np.unique(held.survey.cells.xy, axis=0)
    area = np.pi * np.sum(KDTree(cells).query(cells, [9])[0] ** 2) / 8
    squares = cdist(xy, xy, "sqeuclidean")

    def area_missed(bandwidth: float) -> float:
        intensity = np.exp(-squares / (2 * bandwidth**2)).sum(axis=1) / (2 * np.pi * bandwidth**2)
        return abs(np.sum(1 / intensity) - area)

    bandwidth = min(np.sqrt(area) * np.geomspace(0.005, 0.5, 16), key=area_missed)
    near_samples = np.exp(-squares / (2 * bandwidth**2)).sum(axis=1)
    near_cells = np.exp(-cdist(xy, cells[::4], "sqeuclidean") / (2 * bandwidth**2)).sum(axis=1)  # for edges
    return float(np.average(losses[rows], weights=near_cells / near_samples + 1e-12))


def _usual(case: Case) -> dict[str, float]:
    held = held_out(case)
    survey = held.survey
    metric = Metric.for_task(None, survey.task)
    losses = metric.losses(held)
    found = {
        "random folds": naive_mean(held, losses),
        "KMM": WeightedMean(method="kmm", level=0.9).mean(held, losses).mean,
        "de Bruin": _de_bruin(held, losses),
    }
    # Without refits there are no other folds, and the plain mean is all that these two can give.
    found["spatial folds"] = found["kNNDM"] = found["random folds"]
    if survey.given:
        return found
    found["spatial folds"] = losses[held.rows_of("spatial 10")].mean()
    folds = named_folds("knndm", survey)
    if not folds.random:
        more = Predictor(case.model()).cross_predict(survey, splits_of("knndm", folds.labels), step="")
        found["kNNDM"] = metric.losses(more).mean()
    return found


def mean_losses(case: Case, *, buffered: bool) -> dict[str, float]:
    """Each rival's estimate of the default metric's mean loss."""
    found = remembered(_usual, case, until=_SOURCE)
    if buffered:
        plain = dict.fromkeys(["TWCV", "TWCV, unraked"], found["random folds"])
        found = found | plain | remembered(_twcv, case, until=_SOURCE)
    return found
