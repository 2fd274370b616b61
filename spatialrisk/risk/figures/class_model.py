"""The probability of each true class at any cell, calibrated for the target."""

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
_TILTING_ROUNDS = 30


def _terms(
    surrogate_shares: Columns, predicted: Predictions | None, error_rate: np.ndarray
) -> list[np.ndarray]:
    """Each is rows × classes. The first, with a coefficient of 1, is a fair guess alone."""
    terms = [np.log(shares + _FLOOR) for shares in surrogate_shares.values()]
    if predicted is None:
        return terms
    if predicted.probabilities is not None:
        terms.append(np.log(predicted.probabilities + _FLOOR))
    mapped = (predicted.values[:, None] == np.arange(terms[0].shape[1])).astype(float)
    return [mapped * -logit(error_rate.clip(1e-3, 1 - 1e-3))[:, None], mapped, *terms]


def joint_shares(mapped: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The confusion matrix of rows whose `truth` is a probability for each class."""
    size = truth.shape[1]
    return (
        np.column_stack([np.bincount(mapped, weights * column, size) for column in truth.T]) / weights.sum()
    )


@dataclass(frozen=True)
class ClassModel:
    coefficients: np.ndarray
    factors: np.ndarray  # of the odds: mapped class × true class

    def __call__(
        self, surrogate_shares: Columns, predicted: Predictions | None, error_rate: np.ndarray
    ) -> np.ndarray:
        """Combine the surrogates' probabilities, the predictions, and their chance of being wrong."""
        parts = [
            self._of_part(
                {name: shares[part] for name, shares in surrogate_shares.items()},
                predicted and predicted[part],
                error_rate[part],
            )
            for part in spans(len(error_rate), _MOST_ENTRIES // len(self.factors))
        ]
        return np.vstack(parts)

    def _of_part(
        self, surrogate_shares: Columns, predicted: Predictions | None, error_rate: np.ndarray
    ) -> np.ndarray:
        terms = _terms(surrogate_shares, predicted, error_rate)
        log_odds = sum(slope * term for slope, term in zip(self.coefficients, terms, strict=True))
        if predicted is not None:
            log_odds = log_odds + np.log(self.factors)[predicted.values]
        return softmax(log_odds, axis=1)


@dataclass(frozen=True, kw_only=True)
class ClassFit:
    model: ClassModel
    rows: np.ndarray  # the held-out rows that it was fitted on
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


def fit_classes(held: HeldOut, matched: MatchedEstimate, at_cells: np.ndarray) -> ClassFit:
    """`matched` is the estimate of the error rate, and `at_cells` each cell's chance of an error."""
    assert held.pool is not None
    positions, surrogate_shares = _fitting_rows(held, matched)
    rows = matched.pooled.index.to_numpy()[positions]
    y = held.observed[rows]
    predicted = None if held.at_cells is None else held.predicted[rows]
    expected = matched.model.expected(matched.pooled.iloc[positions])
    shares = matched.shares[positions] / matched.shares[positions].sum()

    X = np.stack(_terms(surrogate_shares, predicted, expected), axis=-1)
    prior = np.eye(X.shape[-1])[0]
    coefficients = conditional_logit(X, y, shares, prior=prior, ridge=1 / held.survey.n_units)
    size = held.survey.task.width
    model = ClassModel(coefficients, factors=np.ones((size, size)))
    if predicted is not None:
        observed = joint_shares(predicted.values, y[:, None] == np.arange(size), shares)
        fitted = joint_shares(predicted.values, model(surrogate_shares, predicted, expected), shares)
        smoothing = _PRIOR_CASES / matched.ess
        model = replace(model, factors=(observed + smoothing) / (fitted + smoothing))
    at_rows = model(surrogate_shares, predicted, expected)

    cells = held.pool.cell_view
    of_cells = (cells.surrogates.predict(cells.view), held.at_cells, at_cells)
    if held.at_cells is not None:
        factor = _tilt(model(*of_cells), held.at_cells.values, float(at_cells.mean()))
        model = replace(model, factors=model.factors * np.where(np.eye(size, dtype=bool), factor, 1))
    return ClassFit(model=model, rows=rows, at_rows=at_rows, at_cells=model(*of_cells))
