"""Whether samples were picked by their class. Their mix then says nothing of the target's."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import chdtr, chdtrc, rel_entr

from spatialrisk.risk.matched.coverage import Coverage
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.survey import Survey

_CHANCE = 0.01  # of a false alarm, in each test
_EVENED = 0.25  # of the map's divergence from an even mix, below which the samples were evened out
_MOST = 0.5


def _are_polygons(survey: Survey) -> bool:
    """Whether most rows are of units that have several places and one class."""
    if survey.samples.xy is None:
        return False
    places = np.unique(survey.samples.xy, axis=0, return_inverse=True)[1].ravel()
    distinct = pd.DataFrame({"places": places, "classes": survey.y}).groupby(survey.units).nunique()
    spread = distinct[distinct["places"] > 1]
    return bool(
        np.isin(survey.units, spread.index).mean() > _MOST and (spread["classes"] == 1).mean() > 1 - _CHANCE
    )


def _unevenness(shares: np.ndarray) -> float:
    return float(rel_entr(shares, 1 / len(shares)).sum())


def _are_evened(held: HeldOut, mapped: np.ndarray) -> bool:
    """Whether the counts are too even for chance, or much more even than the ground that they lie on."""
    survey = held.survey
    size = len(mapped)
    weights = 1 / np.bincount(survey.units)[survey.units] / survey.n_units
    labels = np.bincount(survey.y, weights, size)
    predicted = np.bincount(held.by_sample(held.predicted.values).astype(int), weights, size)
    if survey.given and _unevenness(predicted) < _unevenness(labels):
        return False  # they were picked by the mapped class, within which they are a fair sample
    is_too_even = chdtr(size - 1, 2 * survey.n_units * max(_unevenness(labels), 0)) < _CHANCE
    deviance = 2 * survey.n_units * rel_entr(predicted, mapped.clip(1e-3)).sum()
    is_unlike_map = chdtrc(size - 1, max(deviance, 0)) < _CHANCE
    return bool(is_too_even or (is_unlike_map and _unevenness(labels) < _EVENED * _unevenness(mapped)))


def picked_by_class(held: HeldOut, coverage: Coverage) -> bool:
    if held.at_cells is None:
        return False
    mapped = np.bincount(held.at_cells.values, minlength=held.survey.task.width) / len(held.at_cells.values)
    return coverage.patches > _MOST or _are_polygons(held.survey) or _are_evened(held, mapped)
