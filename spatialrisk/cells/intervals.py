"""An interval for the true amount at any cell, and the amount to expect there.

Each end is a quantile regression of the held-out residuals, in units of their expected error. So an
interval leans toward where the surrogates say that the model is off, and is lopsided where the errors are.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatialrisk.cells.correction import Correction
from spatialrisk.cells.disagreement import pooled_regressors, regressors_at, trend_residuals
from spatialrisk.models.limits import Limits
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.quantiles import quantile_regression, weighted_quantile
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.descriptors import Columns, Surrogates, View
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.weights.base import effective_size

_MOST_ROWS = 50_000
_PRIOR_SAMPLES = 4  # the ridge weighs as much as this many samples without a slope
_SMOOTHING = 0.15
_POWER = 0.85  # of the expected error: part of its variation between cells is noise
_FARTHEST = 9  # expected errors: a surrogate that is farther off than this says no more
# A fitted quantile q covers about (q − ½)·d/n too little of new data (Bai et al. 2021). This is d.
_DEGREES_OF_FREEDOM = 3.5
_TAIL_SCALE = 0.7  # of Laplace's distribution with a variance of 1
_MEAN_SIZE = 0.8  # of a standard normal error
_RANKS = np.linspace(-1, 1, 21)


def _error_scale(squared_error: np.ndarray, least_error: float) -> np.ndarray:
    return np.sqrt(squared_error).clip(least_error) ** _POWER


@dataclass(frozen=True, kw_only=True)
class _Basis:
    """What both ends start from."""

    limits: Limits
    gain: float  # makes the residuals' mean size that of standard normal ones
    least_error: float
    typical_error: float
    ranked: np.ndarray  # predictions, at even steps of rank

    def centre(self, predicted: np.ndarray) -> np.ndarray:
        return predicted.clip(*self.limits)

    def error(self, squared_error: np.ndarray) -> np.ndarray:
        return self.gain * _error_scale(squared_error, self.least_error)

    def shared_terms(self, centre: np.ndarray, error: np.ndarray) -> list[np.ndarray]:
        return [np.interp(centre, self.ranked, _RANKS), np.log(error / self.typical_error).clip(-2, 2)]


@dataclass(frozen=True, kw_only=True)
class _End:
    ignored: str  # the neighbours' extreme on the other side
    label_quantile: float
    coefficients: np.ndarray  # the intercept first

    def terms(
        self, regressors: Columns, centre: np.ndarray, error: np.ndarray, shared: list[np.ndarray]
    ) -> list[np.ndarray]:
        values = [values for name, values in regressors.items() if name != self.ignored]
        gaps = [(value - centre) / error for value in (*values, self.label_quantile)]
        return [*(gap.clip(-_FARTHEST, _FARTHEST) for gap in gaps), *shared]

    def __call__(
        self, regressors: Columns, centre: np.ndarray, error: np.ndarray, shared: list[np.ndarray]
    ) -> np.ndarray:
        terms = self.terms(regressors, centre, error, shared)
        intercept, *slopes = self.coefficients
        # Not a matrix product, whose rounding would depend on the rows that come together.
        return centre + error * sum((b * term for b, term in zip(slopes, terms, strict=True)), intercept)


@dataclass(frozen=True, kw_only=True)
class CellIntervals:
    level: float
    basis: _Basis
    trend_residuals: np.ndarray | None
    low: _End
    high: _End
    correction: Correction
    with_direction: bool = False  # of a change: 1 or −1 where the interval excludes 0, and else 0

    @property
    def limits(self) -> Limits:
        return self.basis.limits

    def __call__(
        self, surrogates: Surrogates, view: View, predicted: Predictions, squared_error: np.ndarray
    ) -> pd.DataFrame:
        """Each holds the prediction, unless that is itself beyond the limits."""
        centre = self.basis.centre(predicted.values)
        error = self.basis.error(squared_error)
        regressors = regressors_at(surrogates, view, self.trend_residuals)
        known = (regressors, centre, error, self.basis.shared_terms(centre, error))
        low = self.low(*known).clip(self.limits.low, centre)
        high = self.high(*known).clip(centre, self.limits.high)
        adjusted = self.correction(surrogates, view, regressors, predicted.values).clip(*self.limits)
        found = pd.DataFrame({"adjusted": adjusted, "low": low, "high": high})
        return found.assign(direction=1 * (low > 0) - (high < 0)) if self.with_direction else found


def conformal_offset(misses: np.ndarray, shares: np.ndarray, *, quantile: float, size: float) -> float:
    """What an end must move by to be this `quantile` of new data, from `size` effective samples."""
    side = np.sign(quantile - 0.5)
    offset = weighted_quantile(misses, shares, quantile + (quantile - 0.5) * _DEGREES_OF_FREEDOM / size)
    # The samples show no tail rarer than one in size + 1. Beyond that it is taken to be exponential.
    unseen = 1 / (size + 1) / min(quantile, 1 - quantile)
    return offset + side * _TAIL_SCALE * np.log(max(unseen, 1))


def _independent_size(
    scores: np.ndarray, shares: np.ndarray, *, units: np.ndarray, blocks: np.ndarray
) -> float:
    """Kish's size, less where neighbours err alike. They share a mean more than a tail, hence the root."""
    bounded = scores.clip(-2, 2)
    by_unit = np.bincount(units, shares * (bounded - shares @ bounded), len(blocks))
    by_block = np.bincount(blocks, by_unit)
    design_effect = max(float(by_block @ by_block) / (float(by_unit @ by_unit) or 1), 1)
    return max(effective_size(np.bincount(units, shares)) / np.sqrt(design_effect), 1)


def fit_intervals(
    held: HeldOut,
    *,
    squared_error: np.ndarray,
    shares: np.ndarray,
    blocks: np.ndarray,
    level: float,
    limits: Limits,
    correction: Correction,
) -> CellIntervals:
    """`squared_error` is what to expect at each of the pool's rows, `shares` their weights, and `blocks`
    the spatial block of each unit.
    """
    assert held.pool is not None
    survey = held.survey
    usable = np.flatnonzero(shares > 1e-6 * shares.mean())
    positions = subsample(usable, _MOST_ROWS, np.random.default_rng(survey.seed))
    rows = held.pool.rows.index.to_numpy()[positions]
    shares = shares[positions] / shares[positions].sum()

    centre = held.predicted.values[rows].clip(*limits)
    residuals = held.observed[rows] - centre
    least_error = 1e-12 * (np.abs(survey.y).max() or 1)
    error = _error_scale(squared_error[positions], least_error)
    gain = float(shares @ np.abs(residuals / error)) / _MEAN_SIZE or 1.0
    error = gain * error
    basis = _Basis(
        limits=limits,
        gain=gain,
        least_error=least_error,
        typical_error=float(np.sqrt(shares @ error**2)),
        ranked=np.quantile(centre, (_RANKS + 1) / 2),
    )
    regressors = {name: values[positions] for name, values in pooled_regressors(held).items()}
    known = (regressors, centre, error, basis.shared_terms(centre, error))
    scores = residuals / error
    size = _independent_size(scores, shares, units=survey.units[held.samples[rows]], blocks=blocks)

    def fit_end(quantile: float, ignored: str) -> _End:
        label_quantile = float(np.quantile(survey.y, quantile))
        end = _End(ignored=ignored, label_quantile=label_quantile, coefficients=np.empty(0))
        X = np.column_stack(end.terms(*known))
        slopes = quantile_regression(
            X, scores, shares, quantile=quantile, ridge=_PRIOR_SAMPLES / size, smoothing=_SMOOTHING
        )[1:]
        offset = conformal_offset(scores - X @ slopes, shares, quantile=quantile, size=size)
        return replace(end, coefficients=np.append(offset, slopes))

    return CellIntervals(
        level=level,
        basis=basis,
        trend_residuals=trend_residuals(survey, held.pool.cell_view.surrogates),
        low=fit_end((1 - level) / 2, ignored="highest"),
        high=fit_end((1 + level) / 2, ignored="lowest"),
        correction=correction,
    )
