"""The probability of each true class at any cell, calibrated for the target.

It is a logarithmic pool of the model's probabilities and the surrogates'. No weight is negative, so a
class that they all find likelier at one cell than at another stays so, within each mapped class.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit, softmax

from spatialrisk.numerics.glm import conditional_logit, raking_offsets, tilted
from spatialrisk.numerics.parallel import spans
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.risk.matched.loss_model import LossModel
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.descriptors import Columns
from spatialrisk.validation.heldout import HeldOut

_FLOOR = 0.02  # added to a share before its logarithm, since a share of 0 proves little
_MOST_ENTRIES = 1_000_000  # rows × classes, to fit on or to hold at a time
_PRIOR_CASES = 5  # a confusion between two classes is believed as far as it has more cases than this
_PRIOR_ROWS = 100  # the prior weighs as much as this many samples, so that the model's own ranking is kept
_TILTING_ROUNDS = 30
_RAKING_TURNS = 4  # between the error rate and the classes' shares, each of which moves the other


def _with_probabilities(
    predicted: Predictions | None, error_rates: np.ndarray, size: int
) -> Predictions | None:
    """A map of classes alone gets the probabilities that its error map implies."""
    if predicted is None or predicted.probabilities is not None:
        return predicted
    wrong = error_rates.clip(0, 1)[:, None]
    is_mapped = predicted.values[:, None] == np.arange(size)
    return replace(predicted, probabilities=np.where(is_mapped, 1 - wrong, wrong / max(size - 1, 1)))


def _terms(surrogate_shares: Columns, predicted: Predictions | None) -> np.ndarray:
    """The logarithms of the probabilities, as rows × classes × sources. The model's come last."""
    sources = list(surrogate_shares.values())
    if predicted is not None:
        assert predicted.probabilities is not None
        sources.append(predicted.probabilities)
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

    def __call__(
        self, surrogate_shares: Columns, predicted: Predictions | None, error_rates: np.ndarray
    ) -> np.ndarray:
        predicted = _with_probabilities(predicted, error_rates, len(self.factors))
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
    picked: bool  # the samples were picked by class, so the probabilities keep the map's own shares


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


def fit_classes(held: HeldOut, matched: MatchedEstimate, errors: LossModel, *, picked: bool) -> ClassFit:
    """`matched` weighs the held-out rows. The cells' probabilities imply the mean error rate of `errors`."""
    assert held.pool is not None
    positions, surrogate_shares = _fitting_rows(held, matched)
    rows = matched.pooled.index.to_numpy()[positions]
    y = held.observed[rows]
    size = held.survey.task.width
    error_rates = errors.expected(matched.pooled.iloc[positions])
    predicted = _with_probabilities(held.at_cells and held.predicted[rows], error_rates, size)
    shares = matched.shares[positions] / matched.shares[positions].sum()

    one_row = 1 / held.survey.n_units
    has_ranking = held.predicted.probabilities is not None
    slopes, intercepts = conditional_logit(
        _terms(surrogate_shares, predicted),
        y,
        shares,
        prior=_prior(len(surrogate_shares), has_model=predicted is not None),
        ridges=(one_row * (_PRIOR_ROWS if has_ranking else 1), one_row),
    )
    model = ClassModel(slopes, intercepts, factors=np.ones((size, size)))
    if predicted is not None:
        observed = joint_shares(predicted.values, y[:, None] == np.arange(size), shares)
        fitted = joint_shares(predicted.values, model(surrogate_shares, predicted, error_rates), shares)
        smoothing = _PRIOR_CASES / matched.ess
        model = replace(model, factors=(observed + smoothing) / (fitted + smoothing))
    at_rows = model(surrogate_shares, predicted, error_rates)

    cells = held.pool.cell_view
    cell_rates = errors.expected(matched.cells)
    of_cells = (cells.surrogates.predict(cells.view), held.at_cells, cell_rates)
    at_cells = model(*of_cells)
    for _ in range(_RAKING_TURNS if picked else 1):
        if held.at_cells is None:
            break
        factor = _tilt(at_cells, held.at_cells.values, float(cell_rates.mean()))
        model = replace(model, factors=model.factors * np.where(np.eye(size, dtype=bool), factor, 1))
        at_cells = model(*of_cells)
        if picked:
            guesses = held.survey.task.best_guess(held.at_cells)
            offsets = raking_offsets(at_cells, np.bincount(guesses, minlength=size) / len(guesses))
            model = replace(model, intercepts=model.intercepts + offsets)
            at_rows = tilted(at_rows, offsets)
            at_cells = tilted(at_cells, offsets)
    return ClassFit(model=model, rows=rows, shares=shares, at_rows=at_rows, at_cells=at_cells, picked=picked)
