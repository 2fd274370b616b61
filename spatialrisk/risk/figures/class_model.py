"""The probability of each true class at any cell, calibrated for the target.

It is a logarithmic pool of the model's probabilities and the surrogates'. No weight is negative, so a
class that they all find likelier at one cell than at another stays so, within each mapped class.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit, softmax

from spatialrisk.numerics.glm import conditional_logit
from spatialrisk.numerics.parallel import spans
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.descriptors import Columns
from spatialrisk.validation.heldout import HeldOut

_FLOOR = 0.02  # added to a share before its logarithm, since a share of 0 proves little
_MOST_ENTRIES = 1_000_000  # rows × classes, to fit on or to hold at a time
_PRIOR_CASES = 5  # a confusion between two classes is believed as far as it has more cases than this
_PRIOR_ROWS = 100  # the pool's weights are drawn to their prior as strongly as by this many samples
_TILTING_ROUNDS = 30


def _terms(surrogate_shares: Columns, predicted: Predictions | None) -> np.ndarray:
    """The logarithms of the probabilities, as rows × classes × sources. The model's come last."""
    sources = list(surrogate_shares.values())
    if predicted is not None:
        certain = predicted.values[:, None] == np.arange(sources[0].shape[1])
        sources.append(certain if predicted.probabilities is None else predicted.probabilities)
    return np.log(np.stack(sources, axis=-1, dtype=float) + _FLOOR)


def _prior(n_surrogates: int, has_model: bool) -> np.ndarray:
    """The model has as much say as the surrogates together."""
    even = np.full(n_surrogates, 1 / n_surrogates)
    return np.append(even, 1) / 2 if has_model else even


def joint_shares(mapped: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The confusion matrix of rows whose `truth` is a probability for each class."""
    size = truth.shape[1]
    return (
        np.column_stack([np.bincount(mapped, weights * column, size) for column in truth.T]) / weights.sum()
    )


@dataclass(frozen=True)
class ClassModel:
    slopes: np.ndarray
    intercepts: np.ndarray
    factors: np.ndarray  # of the odds: mapped class × true class

    def __call__(self, surrogate_shares: Columns, predicted: Predictions | None) -> np.ndarray:
        parts = []
        for part in spans(len(surrogate_shares["tree"]), _MOST_ENTRIES // len(self.factors)):
            shares = {name: values[part] for name, values in surrogate_shares.items()}
            parts.append(self._of_part(shares, predicted and predicted[part]))
        return np.vstack(parts)

    def _of_part(self, surrogate_shares: Columns, predicted: Predictions | None) -> np.ndarray:
        log_odds = _terms(surrogate_shares, predicted) @ self.slopes + self.intercepts
        if predicted is not None:
            log_odds += np.log(self.factors)[predicted.values]
        return softmax(log_odds, axis=1)


@dataclass(frozen=True, kw_only=True)
class ClassFit:
    model: ClassModel
    rows: np.ndarray  # the held-out rows that it was fitted on
    shares: np.ndarray  # of the target, that each stands for
    at_rows: np.ndarray  # their probabilities, before the tilt to the target's error rate
    at_cells: np.ndarray


def _fitting_rows(held: HeldOut, matched: MatchedEstimate) -> tuple[np.ndarray, Columns]:
    """Positions among the pool's rows, and the surrogates' probabilities there."""
    assert held.pool is not None
    usable = matched.shares > 1e-6 * matched.shares.mean()
    chance = _MOST_ENTRIES / (usable.sum() * held.survey.task.width)
    chosen = usable & (np.random.default_rng(held.survey.seed).random(len(usable)) < chance)
    folds = held.pool.fold_views
    by_fold = np.split(chosen, np.cumsum([len(fold.kept) for fold in folds])[:-1])
    parts = [
        {name: shares[kept] for name, shares in fold.surrogates.predict(fold.view).items()}
        for fold, kept in zip(folds, by_fold, strict=True)
    ]
    return np.flatnonzero(chosen), {name: np.vstack([part[name] for part in parts]) for name in parts[0]}


def _tilt(probabilities: np.ndarray, mapped: np.ndarray, error_rate: float) -> float:
    """The factor on the mapped class's odds under which the cells have this `error_rate`."""
    right = probabilities[np.arange(len(mapped)), mapped].clip(1e-9, 1 - 1e-9)
    wanted = float(np.clip(1 - error_rate, 1e-6, 1 - 1e-6))
    factor = 1.0
    for _ in range(_TILTING_ROUNDS):
        found = np.mean(factor * right / (factor * right + 1 - right))
        factor *= float(np.exp(logit(wanted) - logit(found)))
    return factor


def fit_classes(held: HeldOut, matched: MatchedEstimate, error_rate: float) -> ClassFit:
    """`matched` weighs the held-out rows, and the cells' probabilities are made to imply `error_rate`."""
    assert held.pool is not None
    positions, surrogate_shares = _fitting_rows(held, matched)
    rows = matched.pooled.index.to_numpy()[positions]
    y = held.observed[rows]
    predicted = None if held.at_cells is None else held.predicted[rows]
    shares = matched.shares[positions] / matched.shares[positions].sum()

    one_row = 1 / held.survey.n_units
    slopes, intercepts = conditional_logit(
        _terms(surrogate_shares, predicted),
        y,
        shares,
        prior=_prior(len(surrogate_shares), has_model=predicted is not None),
        ridges=(_PRIOR_ROWS * one_row, one_row),
    )
    size = held.survey.task.width
    model = ClassModel(slopes, intercepts, factors=np.ones((size, size)))
    if predicted is not None:
        observed = joint_shares(predicted.values, y[:, None] == np.arange(size), shares)
        fitted = joint_shares(predicted.values, model(surrogate_shares, predicted), shares)
        smoothing = _PRIOR_CASES / matched.ess
        model = replace(model, factors=(observed + smoothing) / (fitted + smoothing))
    at_rows = model(surrogate_shares, predicted)

    cells = held.pool.cell_view
    of_cells = (cells.surrogates.predict(cells.view), held.at_cells)
    if held.at_cells is not None:
        factor = _tilt(model(*of_cells), held.at_cells.values, error_rate)
        model = replace(model, factors=model.factors * np.where(np.eye(size, dtype=bool), factor, 1))
    return ClassFit(model=model, rows=rows, shares=shares, at_rows=at_rows, at_cells=model(*of_cells))
