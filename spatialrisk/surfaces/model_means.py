"""Model-based means over the target or a zone: the map's own, corrected by what its cells are like."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialrisk.estimators.class_model import ClassModel, joint_shares
from spatialrisk.estimators.correction import Correction
from spatialrisk.estimators.correlogram import Correlogram
from spatialrisk.estimators.fitted import OF_AMOUNTS, OF_SHARES, MeanMultipliers
from spatialrisk.estimators.matched import MatchedEstimate
from spatialrisk.estimators.means import Mapped, Means, Scale
from spatialrisk.models.rows import Rows
from spatialrisk.models.task import Predictions
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.surfaces.error import ErrorSurface, Surfaces
from spatialrisk.validation.descriptors import View
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.survey import Survey
from spatialrisk.weights.base import effective_size

_PROBES = 3000
_LEAST_IMPURITY = 0.02  # added to a row's variance, so that one sure and wrong row does not set the scale


@dataclass(frozen=True, kw_only=True)
class Cells:
    """Those that were drawn to stand for the target or a zone."""

    rows: Rows
    X: np.ndarray
    view: View
    predicted: Predictions | None
    n_cells: int  # that they stand for

    @classmethod
    def of(cls, surface: ErrorSurface, rows: Rows, predicted: Predictions | None, n_cells: int) -> Cells:
        X = surface.encoder.transform(rows.features)
        return cls(rows=rows, X=X, view=surface.stand_ins.view(rows, X), predicted=predicted, n_cells=n_cells)

    @classmethod
    def of_target(cls, held: HeldOut, n_cells: int) -> Cells:
        assert held.pool is not None
        survey = held.survey
        view = held.pool.cell_view.view
        return cls(rows=survey.cells, X=survey.X_target, view=view, predicted=held.at_cells, n_cells=n_cells)


def witnesses(survey: Survey, cells: Cells) -> float:
    """The effective number of units that are some cell's nearest: 1 for a zone far from all samples."""
    if survey.samples.xy is None or cells.rows.xy is None:
        own, wanted = survey.X, cells.X
    else:
        own, wanted = survey.samples.xy, cells.rows.xy
    probes = subsample(wanted, _PROBES, np.random.default_rng(0))
    return effective_size(np.bincount(survey.units[nearest(probes, own)[1][:, 0]]))


@dataclass(frozen=True, kw_only=True)
class MeanTerms:
    """Variances of a mean. All but the last count by the square of the multiplier that has their name."""

    spatial: Any  # from errors that neighbouring cells share
    local: Any  # from how few samples speak for this ground
    overall: Any  # from the noise in the map's overall bias
    doubt: Any  # about the shift from the samples to the target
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
            shares = shares[np.searchsorted(rows, classes.rows)]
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

    def _corrected(self, cells: Cells, mapped: Mapped) -> tuple[np.ndarray, np.ndarray]:
        """The correction of the map's mean, and the variance of each cell's true value."""
        predicted = cells.predicted
        assert predicted is not None
        stand_ins = self.surface.stand_ins
        expected = self.surface.standard_loss(stand_ins.describe(cells.view, predicted), cells.view, cells.X)
        if isinstance(self.truth, Correction):
            return self.truth(cells.view, predicted.values).mean(keepdims=True), expected[:, None]
        probabilities = self.truth(stand_ins.labels.guesses(cells.view), predicted, expected)
        joint = joint_shares(predicted.values, probabilities, np.ones(len(probabilities)))
        joint += 1e-12 * np.eye(len(joint))  # a class that no drawn cell has stays as it is mapped
        shares = mapped.value @ (joint / joint.sum(axis=1, keepdims=True))
        unseen = 1 / (len(shares) * (self.standard.ess + 2))  # samples without an error prove no perfect map
        return shares - mapped.value, np.maximum(probabilities * (1 - probabilities), unseen / len(shares))

    def measure(self, cells: Cells, mapped: Mapped) -> tuple[np.ndarray, MeanTerms]:
        correction, variances = self._corrected(cells, mapped)
        variance = variances.mean(axis=0)
        terms = MeanTerms(
            spatial=self.correlogram.mean_covariance(cells.rows.xy, np.sqrt(variances)),
            local=variance / witnesses(self.survey, cells),
            overall=variance / self.standard.ess,
            doubt=variance * self.standard.terms.doubt**2,
            correction=correction**2,
            known=variance / len(variances) + mapped.variance,
        )
        # Patches of one class are picked by class, so their mix says nothing of the target's.
        trust = 1 - self.standard.terms.purity
        return mapped.value + trust * correction, terms

    def __call__(self, cells: Cells, mapped: Mapped) -> Means:
        value, terms = self.measure(cells, mapped)
        error = terms.error(OF_SHARES if self.scale.is_share else OF_AMOUNTS)
        return self.scale.around(value, error, self.level)
