"""Model-based means over the target or a zone, from the joint model of the map's errors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from spatialrisk.cells.error import Surfaces
from spatialrisk.risk.estimate import JUDGED_LEVEL
from spatialrisk.risk.fitted import FIELD, FieldSettings
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.totals.correlogram import even_correlogram, fit_correlogram
from spatialrisk.totals.joint import MOST_OVERALL, ErrorField, JointModel, Probes, Variances
from spatialrisk.totals.marginals import SCORES
from spatialrisk.totals.means import Mapped, Means, Quantities, Scale
from spatialrisk.validation.heldout import HeldOut

_MOST_SCALE = 0.5


class Cells(NamedTuple):
    """The cells that were drawn to stand for the target, or for some zones."""

    table: pd.DataFrame  # what the error surface says of them
    xy: np.ndarray | None
    predicted: Predictions | None

    @classmethod
    def of_target(cls, held: HeldOut, surfaces: Surfaces) -> Cells:
        assert held.pool is not None
        survey = held.survey
        table = surfaces.cells
        if surfaces.judged is not surfaces.at:
            view = held.pool.cell_view.view
            table = surfaces.judged.table(survey.cells, survey.X_target, view, held.at_cells)
        return cls(table, survey.cells.xy, held.at_cells)

    def at(self, cells: slice | np.ndarray) -> Cells:
        return Cells(
            self.table.iloc[cells],
            None if self.xy is None else self.xy[cells],
            self.predicted and self.predicted[cells],
        )


def unfitted_field(xy: np.ndarray | None, n_quantities: int) -> ErrorField:
    """The field of a target whose cells are at `xy`, before any error is seen."""
    ranges, sills = even_correlogram(xy)
    zeros = [0.0] * n_quantities
    return ErrorField(
        overall=zeros,
        ranges=ranges.tolist(),
        sills=sills.tolist(),
        reach=FIELD.reach,
        scale=0.0,
        shape=SCORES.tolist(),
        hurdle=None,
        offsets=zeros,
    )


def widened(field: ErrorField, sills: np.ndarray, settings: FieldSettings = FIELD) -> ErrorField:
    """`field` with the `sills` that some errors show, and room for the ranges that they may not."""
    return replace(field, sills=(sills + settings.spread * sills.sum()).tolist(), reach=settings.reach)


def _scale_between_draws(surfaces: Surfaces) -> float:
    """The doubt about the RMSE. Classes and hurdles need none: their fields move the error rate."""
    low, high = surfaces.standard.judged_interval
    if surfaces.classes or not 0 < low <= high:
        return 0.0
    return min(float(np.log(high / low) / 4 / ndtri((1 + JUDGED_LEVEL) / 2)), _MOST_SCALE)


@dataclass(frozen=True, kw_only=True)
class ModelMeans:
    joint: JointModel
    sills: np.ndarray  # of the held-out errors' own correlogram
    quantities: Quantities
    scale: Scale
    ess: float
    bias: float
    far: float  # see `Terms.far`
    picked: bool
    best_guess: Callable[[Predictions], np.ndarray]

    @classmethod
    def fit(cls, held: HeldOut, surfaces: Surfaces, scale: Scale) -> ModelMeans:
        """It has no doubt about the map's overall level until it is `settled`."""
        task = held.survey.task
        residuals = task.residuals(held, surfaces, scale)
        ranges, sills = fit_correlogram(held, residuals)
        field = replace(
            unfitted_field(None, residuals.scores.shape[1]),
            ranges=ranges.tolist(),
            sills=sills.tolist(),
            scale=0.0 if residuals.hurdle else _scale_between_draws(surfaces),
            shape=residuals.shape.tolist(),
            hurdle=residuals.hurdle,
        )
        marginals = task.marginals(task.names, field, JUDGED_LEVEL, scale.limits)
        places = held.survey.samples.xy
        return cls(
            joint=JointModel(
                field=field, marginals=marginals, places=None if places is None else np.unique(places, axis=0)
            ),
            sills=sills,
            quantities=task.quantities(held),
            scale=scale,
            ess=surfaces.standard.ess,
            bias=residuals.bias,
            far=surfaces.standard.terms.far,
            picked=bool(surfaces.classes and surfaces.classes.picked),
            best_guess=task.best_guess,
        )

    def settled(self, target: Cells, settings: FieldSettings = FIELD) -> ModelMeans:
        field = widened(self.joint.field, self.sills, settings)
        if target.predicted:
            probes = self.probes(target)
            weights = np.full(len(target.table), 1 / len(target.table))
            # A threshold's own shift is there on purpose, and is no error.
            mapped = self.quantities.sums(self.best_guess(target.predicted), weights)[0]
            correction = weights @ self.joint.marginals.means(self.values(target)) - mapped - self.bias
            doubt = 1 / self.ess + settings.far * self.far**2 + settings.picked * self.picked
            variance = probes.variances * doubt
            variance += settings.correction * correction**2
            overall = variance / (variance + probes.slopes**2)
            field = replace(field, overall=overall.clip(max=MOST_OVERALL).tolist())
        return replace(self, joint=replace(self.joint, field=field))

    def values(self, cells: Cells) -> np.ndarray:
        return cells.table[list(self.joint.marginals.columns)].to_numpy(float)

    def probes(self, cells: Cells, weights: np.ndarray | None = None) -> Probes:
        return self.joint.probes(self.values(cells), cells.xy, weights)

    def mean(self, cells: Cells, mapped: Mapped, weights: np.ndarray | None = None) -> np.ndarray:
        """`weights` holds the ground of each cell, if they are not all alike."""
        assert cells.predicted is not None
        weights = np.ones(len(cells.table)) if weights is None else weights
        expected = self.joint.marginals.means(self.values(cells))
        return self.quantities.corrected(mapped, cells.predicted.values, expected, weights)

    def sums(
        self, cells: Cells, weights: np.ndarray, means: Means, worths: np.ndarray, level: float
    ) -> Means:
        """Sums of the classes' shares, as in `DesignMeans`.

        All classes' errors have one correlogram, so their shares correlate as the classes of a cell do.
        """
        chances = self.values(cells)
        covariances = np.diag(weights @ chances) - (chances.T * weights) @ chances
        deviations = np.sqrt(np.diag(covariances).clip(1e-300))
        correlations = covariances / np.outer(deviations, deviations)
        np.fill_diagonal(correlations, 1)
        scaled = worths * means.se
        variances = np.vecdot(scaled @ correlations, scaled).clip(0)
        # A transition that nothing has shown is as little known as the best known of the others.
        errors = np.where(worths.any(axis=1), np.sqrt(variances), means.se.min())
        return self.scale.around(worths @ means.value, errors, level)

    def variances(self, probes: Probes, mapped: Mapped) -> Variances:
        found = self.joint.variances(probes)
        size = self.quantities.n_classes
        unseen = 1 / (size * (self.ess + 2)) if size else 0  # a sample without an error proves no perfect map
        return Variances(found.overall + unseen**2, found.spatial, found.cells + mapped.variance)
