"""Model-based means over the target or a zone: the map's own, corrected by what its cells are like."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spatialrisk.cells.error import ErrorSurface, Surfaces
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.risk.figures.class_model import ClassModel, joint_shares
from spatialrisk.risk.fitted import OF_AMOUNTS, OF_SHARES, MeanMultipliers
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.totals.correction import Correction
from spatialrisk.totals.correlogram import Correlogram
from spatialrisk.totals.means import Mapped, Means, Scale
from spatialrisk.validation.descriptors import View
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.survey import Survey
from spatialrisk.weights.base import effective_size

_PROBES = 3000
_LEAST_IMPURITY = 0.02  # added to a row's variance, so that one sure and wrong row does not set the scale


@dataclass(frozen=True, kw_only=True)
class Cells:
    """The cells that were drawn to stand for the target, or for some zones."""

    rows: Rows
    X: np.ndarray
    view: View
    predicted: Predictions | None

    @classmethod
    def of(cls, surface: ErrorSurface, rows: Rows, predicted: Predictions | None) -> Cells:
        X = surface.encoder.transform(rows.features)
        return cls(rows=rows, X=X, view=surface.surrogates.view(rows, X), predicted=predicted)

    @classmethod
    def of_target(cls, held: HeldOut) -> Cells:
        assert held.pool is not None
        survey = held.survey
        return cls(
            rows=survey.cells, X=survey.X_target, view=held.pool.cell_view.view, predicted=held.at_cells
        )

    def nearest_units(self, survey: Survey) -> np.ndarray:
        """The unit of each cell's nearest sample: on the ground, or else in the features."""
        if survey.samples.xy is None or self.rows.xy is None:
            return survey.units[nearest(self.X, survey.X)[1][:, 0]]
        return survey.units[nearest(self.rows.xy, survey.samples.xy)[1][:, 0]]


def effective_units(nearest_units: np.ndarray) -> float:
    """The effective number of units that are some cell's nearest: 1 for a zone far from all samples."""
    probes = subsample(nearest_units, _PROBES, np.random.default_rng(0))
    return effective_size(np.unique(probes, return_counts=True)[1])


class Expected(NamedTuple):
    """What to expect of the true value at each of some cells."""

    predicted: np.ndarray
    best_guess: np.ndarray  # the same, unless a threshold makes the map
    truth: np.ndarray  # a column for the correction of an amount, or one for each class's probability
    variances: np.ndarray
    nearest_units: np.ndarray
    xy: np.ndarray | None

    def at(self, cells: slice) -> Expected:
        return Expected(
            predicted=self.predicted[cells],
            best_guess=self.best_guess[cells],
            truth=self.truth[cells],
            variances=self.variances[cells],
            nearest_units=self.nearest_units[cells],
            xy=None if self.xy is None else self.xy[cells],
        )


@dataclass(frozen=True, kw_only=True)
class MeanTerms:
    """Variances of a mean. All but the last count by the square of the multiplier that has their name."""

    spatial: Any  # from errors that neighbouring cells share
    local: Any  # from how few samples speak for this ground
    overall: Any  # from the noise in the map's overall bias
    extrapolation: Any  # from the shift from the samples to the target
    correction: Any  # a large one is the less certain
    known: Any  # from the cells' own noise, and from reading only some of them

    def error(self, by: MeanMultipliers) -> Any:
        return np.sqrt(self.known + sum(getattr(self, name) * size**2 for name, size in by._asdict().items()))


@dataclass(frozen=True, kw_only=True)
class ModelMeans:
    survey: Survey
    surface: ErrorSurface
    standard: MatchedEstimate
    truth: Correction | ClassModel  # what to expect of the true values at any cell
    correlogram: Correlogram
    scale: Scale
    level: float

    @classmethod
    def fit(cls, held: HeldOut, surfaces: Surfaces, *, scale: Scale, level: float) -> ModelMeans:
        standard = surfaces.standard
        rows = standard.pooled.index.to_numpy()
        shares = standard.shares
        truth: Correction | ClassModel
        if classes := surfaces.classes:
            truth = classes.model
            shares = classes.shares
            rows = classes.rows
            observed = held.observed[rows, None] == np.arange(held.survey.task.width)
            impurity = 1 - np.vecdot(classes.at_rows, classes.at_rows)
            residuals = (observed - classes.at_rows) / np.sqrt(impurity + _LEAST_IMPURITY)[:, None]
        else:
            truth = Correction.fit(held, standard)
            expected = standard.model.expected(standard.pooled)
            residuals = (truth.unexplained / np.sqrt(expected.clip(1e-300)))[:, None]
        return cls(
            survey=held.survey,
            surface=surfaces.at,
            standard=standard,
            truth=truth,
            correlogram=Correlogram.fit(held, rows, residuals, shares),
            scale=scale,
            level=level,
        )

    def expect(self, cells: Cells) -> Expected:
        predicted = cells.predicted
        assert predicted is not None
        surrogates = self.surface.surrogates
        loss = self.surface.standard_loss(surrogates.describe(cells.view, predicted), cells.view, cells.X)
        if isinstance(self.truth, Correction):
            truth = self.truth(cells.view, predicted.values)[:, None]
            variances = loss[:, None]
        else:
            truth = self.truth(surrogates.predict(cells.view), predicted, loss)
            # A sample without an error does not prove a perfect map.
            unseen = 1 / (truth.shape[1] ** 2 * (self.standard.ess + 2))
            variances = np.maximum(truth * (1 - truth), unseen)
        return Expected(
            predicted=predicted.values,
            best_guess=self.survey.task.best_guess(predicted),
            truth=truth,
            variances=variances,
            nearest_units=cells.nearest_units(self.survey),
            xy=cells.rows.xy,
        )

    def _lean(self, expected: Expected, weights: np.ndarray) -> np.ndarray | float:
        """The share that a threshold adds to each class. It is there on purpose, and so is no error."""
        if isinstance(self.truth, Correction):
            return 0.0
        width = self.survey.task.width
        mapped = np.bincount(expected.predicted, weights, width)
        return (mapped - np.bincount(expected.best_guess, weights, width)) / weights.sum()

    def _correction(self, expected: Expected, weights: np.ndarray, mapped: Mapped) -> np.ndarray:
        """The correction of the map's mean."""
        if isinstance(self.truth, Correction):
            return np.average(expected.truth, axis=0, weights=weights)
        joint = joint_shares(expected.predicted, expected.truth, weights)
        joint += 1e-12 * np.eye(len(joint))  # a class that no drawn cell has stays as it is mapped
        return mapped.value @ (joint / joint.sum(axis=1, keepdims=True)) - mapped.value

    def measure(
        self, expected: Expected, mapped: Mapped, weights: np.ndarray | None = None
    ) -> tuple[np.ndarray, MeanTerms]:
        """`weights` holds the ground of each cell, if they are not all alike."""
        weights = np.ones(len(expected.truth)) if weights is None else weights
        lean = self._lean(expected, weights)
        correction = self._correction(expected, weights, mapped) + lean
        variance = np.average(expected.variances, axis=0, weights=weights)
        terms = MeanTerms(
            spatial=self.correlogram.mean_covariance(expected.xy, np.sqrt(expected.variances)),
            local=variance / effective_units(expected.nearest_units),
            overall=variance / self.standard.ess,
            extrapolation=variance * self.standard.terms.extrapolation**2,
            correction=correction**2,
            known=variance / effective_size(weights) + mapped.variance,
        )
        # Patches of one class are picked by class, so their mix says nothing of the target's.
        trust = 1 - self.standard.coverage.patches
        return mapped.value - lean + trust * correction, terms

    def __call__(self, expected: Expected, mapped: Mapped, weights: np.ndarray | None = None) -> Means:
        value, terms = self.measure(expected, mapped, weights)
        error = terms.error(OF_SHARES if self.scale.is_share else OF_AMOUNTS)
        return self.scale.around(value, error, self.level)
