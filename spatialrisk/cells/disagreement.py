"""What the surrogate models make of an amount: where they disagree with the map, it tends to be off."""

from __future__ import annotations

import numpy as np

from spatialrisk.validation.descriptors import Columns, Surrogates, View
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.survey import Survey


def trend_residuals(survey: Survey, surrogates: Surrogates) -> np.ndarray | None:
    """How far the labels lie above the linear trend, at each place that has samples."""
    if surrogates.places is None or surrogates.labels.trend is None:
        return None
    return surrogates.places.means(
        survey.y[surrogates.rows] - surrogates.labels.trend(survey.X[surrogates.rows])
    )


def regressors_at(surrogates: Surrogates, view: View, above_trend: np.ndarray | None) -> Columns:
    """Each surrogate's prediction, and the range of the neighbours' labels."""
    found = surrogates.predict(view)
    found |= {"lowest": view.neighbours.min(axis=1), "highest": view.neighbours.max(axis=1)}
    if above_trend is not None and view.nearby is not None:
        # A rough regression kriging, in which the kth nearest place weighs 1/k.
        weights = 1 / np.arange(1, len(view.nearby) + 1)
        nearby = sum(weight * above_trend[at] for weight, at in zip(weights, view.nearby, strict=True))
        found["kriged"] = found["trend"] + nearby / weights.sum()
    return found


def pooled_regressors(held: HeldOut) -> Columns:
    """The regressors at each of the pool's rows, from the surrogates of its fold."""
    assert held.pool is not None
    by_fold = [
        regressors_at(fold.surrogates, fold.view, trend_residuals(held.survey, fold.surrogates))
        for fold in held.pool.fold_views
    ]
    return {name: np.concatenate([fold[name] for fold in by_fold]) for name in by_fold[0]}
