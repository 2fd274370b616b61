"""What the stand-in models make of an amount: where they disagree with the map, it tends to be off."""

from __future__ import annotations

import numpy as np

from spatialrisk.validation.descriptors import Columns, StandIns, View
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.survey import Survey


def trend_residuals(survey: Survey, stand_ins: StandIns) -> np.ndarray | None:
    """At each place that has samples, how far their labels are above the linear trend."""
    if stand_ins.places is None or stand_ins.trend is None:
        return None
    return stand_ins.places.means(survey.y[stand_ins.rows] - stand_ins.trend(survey.X[stand_ins.rows]))


def opinions_at(stand_ins: StandIns, view: View, above_trend: np.ndarray | None) -> Columns:
    """Each stand-in's guess, and the range of the neighbours' labels."""
    found = stand_ins.labels.guesses(view)
    found |= {"lowest": view.neighbours.min(axis=1), "highest": view.neighbours.max(axis=1)}
    if above_trend is not None and view.nearby is not None:
        # A rough regression kriging, in which the kth nearest place weighs 1/k.
        weights = 1 / np.arange(1, len(view.nearby) + 1)
        nearby = sum(weight * above_trend[at] for weight, at in zip(weights, view.nearby, strict=True))
        found["kriged"] = found["trend"] + nearby / weights.sum()
    return found


def pooled_opinions(held: HeldOut) -> Columns:
    """At each of the pool's rows, from the stand-ins of its fold."""
    assert held.pool is not None
    by_fold = [
        opinions_at(fold.stand_ins, fold.view, trend_residuals(held.survey, fold.stand_ins))
        for fold in held.pool.fold_views
    ]
    return {name: np.concatenate([fold[name] for fold in by_fold]) for name in by_fold[0]}
