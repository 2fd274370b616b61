"""The confusion matrix of a map of classes, and each class's accuracies."""

from __future__ import annotations

from typing import Any

import numpy as np

from spatialrisk.cells.error import Surfaces
from spatialrisk.metrics.losses import zero_one
from spatialrisk.risk.figures import breakdown
from spatialrisk.risk.figures.class_model import joint_shares
from spatialrisk.risk.figures.margins import Margins
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.study.study import Study
from spatialrisk.totals.estimator import Whole
from spatialrisk.validation.plan import RANDOM


def _confusion(margins: Margins, surfaces: Surfaces | None) -> np.ndarray:
    held = margins.held
    estimate = margins.estimate
    matched = isinstance(estimate, MatchedEstimate)
    # A design-based figure rests on the sample alone.
    mapped = None if held.at_cells is None or margins.design else held.at_cells.values
    if matched and mapped is not None and surfaces and surfaces.classes:
        return joint_shares(mapped, surfaces.classes.at_cells, np.ones(len(mapped)))
    return breakdown.weighted_confusion(
        held.observed,
        held.predicted.values,
        estimate.weights,
        size=held.survey.task.width,
        mapped=mapped,
        error_rate=estimate.mean if matched else estimate.weights @ zero_one(held.observed, held.predicted),
    )


def confusion_and_accuracies(
    study: Study, margins: Margins, surfaces: Surfaces | None, whole: Whole | None
) -> dict[str, Any]:
    held = margins.held
    level = margins.level
    names = study.task.names
    shares = _confusion(margins, surfaces)
    if whole and whole.mapped:
        shares = breakdown.raked(
            shares, mapped=whole.mapped.value, real=whole.means.value, error_rate=1 - np.trace(shares)
        )
    matrix = breakdown.labelled(shares, names)
    rows = held.rows_of(RANDOM)
    copies = np.repeat(rows, np.bincount(study.rows)[held.samples[rows]])  # exact copies were one row
    counts = breakdown.sample_counts(held.observed[copies], held.predicted.values[copies], names)
    if not study.design:
        classes = breakdown.class_accuracies(matrix, margins)
        if whole:
            classes = classes.assign(**whole.means.columns("area_share"))
        return {"confusion": matrix, "counts": counts, "classes": classes}
    predicted = held.predicted.values[rows]
    assert whole is not None
    classes = breakdown.design_class_accuracies(study.design, study.y, predicted, names, level)
    classes = classes.assign(**whole.means.columns("area_share"))
    if study.design.hectares:
        classes = classes.assign(**whole.means.columns("area_ha", study.design.hectares))
    return {
        "confusion": matrix,
        "counts": counts,
        "classes": classes,
        "confusion_intervals": breakdown.design_confusion_intervals(
            study.design, study.y, predicted, names, level
        ),
    }
