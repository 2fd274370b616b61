"""The expected error, the interval or class set, and the applicability of any cell."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from spatialrisk.cells.applicability import ApplicabilityModel
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.encoding import Encoder
from spatialrisk.models.limits import Limits
from spatialrisk.models.rows import Rows
from spatialrisk.risk.estimate import JUDGED_LEVEL, Estimate
from spatialrisk.risk.figures.class_model import ClassFit
from spatialrisk.risk.matched.estimator import MatchedEstimate, MatchedMean
from spatialrisk.risk.matched.local_loss import LocalLoss
from spatialrisk.risk.matched.loss_model import LossModel
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.descriptors import Surrogates, View
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import NamedFolds, named_folds

_THRESHOLD_ROWS = 5000


@dataclass(frozen=True)
class ExpectedLoss:
    local_loss: LocalLoss
    model: LossModel

    def __call__(self, descriptors: pd.DataFrame, view: View, X: np.ndarray) -> np.ndarray:
        return self.model.expected(descriptors.assign(local_loss=self.local_loss(view, X)))


class Uncertainty(Protocol):
    """Each cell's interval, or its set of plausible classes."""

    @property
    def level(self) -> float: ...

    def __call__(
        self, surrogates: Surrogates, view: View, predicted: Predictions, standard_loss: np.ndarray, /
    ) -> pd.DataFrame: ...


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """What a task fits its `Uncertainty` on."""

    standard: MatchedEstimate  # of the task's default metric, with the rows' shares of the target
    loss_model: LossModel  # of that metric, scaled to the estimate that is reported
    extrapolation: float  # see `Terms.extrapolation`
    by_design: bool  # the shares are those of a probability sample
    level: float
    limits: Limits | None  # as the user stated them


@dataclass(frozen=True, kw_only=True)
class ErrorSurface:
    """Holds all that it needs, and no more, since it is sent to the workers of a cluster."""

    encoder: Encoder
    surrogates: Surrogates
    loss: ExpectedLoss  # the metric's
    standard_loss: ExpectedLoss  # the squared error, or the chance of a wrong class
    uncertainty: Uncertainty | None  # None where the cells have no prediction
    applicability: ApplicabilityModel
    one_search: bool  # the applicability and the descriptors measure to the same rows
    metric: Metric

    def __call__(self, rows: Rows, predicted: Predictions | None) -> pd.DataFrame:
        X = self.encoder.transform(rows.features)
        return self.table(rows, X, self.surrogates.view(rows, X), predicted)

    def table(self, rows: Rows, X: np.ndarray, view: View, predicted: Predictions | None) -> pd.DataFrame:
        """The same, given the rows' standardised features and the surrogates' view of them."""
        descriptors = self.surrogates.describe(view, predicted)
        loss = self.loss(descriptors, view, X)
        distance = descriptors["feature_distance"].to_numpy() if self.one_search else None
        parts = [
            pd.DataFrame({"expected_loss": loss, "expected_error": self.metric.figure(loss)}),
            self.applicability.locate(rows.features, distance),
        ]
        if predicted is not None:
            parts.insert(0, pd.DataFrame({"prediction": predicted.values}))
        if predicted is not None and self.uncertainty:
            standard = loss if self.standard_loss is self.loss else self.standard_loss(descriptors, view, X)
            parts.append(self.uncertainty(self.surrogates, view, predicted, standard))
        return pd.concat(parts, axis=1)


@dataclass(frozen=True, kw_only=True)
class Surfaces:
    at: ErrorSurface  # any cells
    cells: pd.DataFrame  # its values at the target's sampled cells
    judged: ErrorSurface  # the same at `JUDGED_LEVEL`, so that no standard error depends on the level
    matched: MatchedEstimate  # which shapes the error map, whichever estimate scales it
    standard: MatchedEstimate  # the same, of the task's default metric
    classes: ClassFit | None
    importance: dict[str, float]  # by feature
    threshold_folds: NamedFolds

    @property
    def outside_share(self) -> float:
        return float(1 - self.cells["applicability"].mean())


def _by_feature(encoder: Encoder, importances: np.ndarray) -> dict[str, float]:
    """A category's importance is that of its levels together."""
    squares = pd.Series(importances**2).groupby(np.array(encoder.owners_), sort=False).mean()
    return {str(name): float(np.sqrt(square)) for name, square in squares.items()}


def fit_surfaces(
    held: HeldOut,
    estimate: Estimate,
    metric: Metric,
    *,
    level: float,
    threshold_folds: str,
    limits: Limits | None = None,
) -> Surfaces | None:
    """Surfaces whose expected loss averages `estimate` over the target. None if no rows were described."""
    if held.pool is None:
        return None
    survey = held.survey
    if isinstance(estimate, MatchedEstimate):
        matched = estimate
    else:
        matched = MatchedMean(level=level, metric=metric).mean(held, metric.losses(held))
    loss = ExpectedLoss(matched.local_loss, matched.model.calibrated(matched.cells, estimate.mean))
    standard = matched
    standard_loss = loss
    default = Metric.for_task(None, survey.task)
    if metric.loss is not default.loss:
        standard = MatchedMean(level=level, metric=default).mean(held, default.losses(held))
        standard_loss = ExpectedLoss(standard.local_loss, standard.model)
    weighted = standard
    extrapolation = standard.terms.extrapolation
    if estimate.method == "design":  # the samples speak for the target as the design weighs them
        weighted = replace(standard, shares=estimate.weights[standard.pooled.index])
        extrapolation = 0.0
    calibration = Calibration(
        standard=weighted,
        loss_model=standard_loss.model,
        extrapolation=extrapolation,
        by_design=estimate.method == "design",
        level=level,
        limits=limits,
    )
    uncertainty, classes = survey.task.fit_cells(held, calibration)
    judged = uncertainty
    if level != JUDGED_LEVEL and classes is None:  # the classes' probabilities have no level
        judged = survey.task.fit_cells(held, replace(calibration, level=JUDGED_LEVEL))[0]

    surrogates = held.pool.cell_view.surrogates
    importance = _by_feature(survey.encoder, surrogates.importances)
    folds = named_folds(threshold_folds, survey, surrogates.importances)
    applicability = ApplicabilityModel(
        survey.samples.features,
        categorical=survey.encoder.categorical,
        importance=importance,
        folds=folds.labels,
        most_rows=_THRESHOLD_ROWS,
    )
    surface = ErrorSurface(
        encoder=survey.encoder,
        surrogates=surrogates,
        loss=loss,
        standard_loss=standard_loss,
        uncertainty=uncertainty,
        applicability=applicability,
        one_search=np.array_equal(applicability.rows, surrogates.space),
        metric=metric,
    )
    return Surfaces(
        at=surface,
        cells=surface.table(survey.cells, survey.X_target, held.pool.cell_view.view, held.at_cells),
        judged=surface if judged is uncertainty else replace(surface, uncertainty=judged),
        matched=matched,
        standard=standard,
        classes=classes,
        importance=importance,
        threshold_folds=folds,
    )
