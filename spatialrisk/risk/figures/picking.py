"""Whether samples were picked by their class. Their mix then says nothing of the target's."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import chdtr, chdtrc, rel_entr

from spatialrisk.risk.matched.coverage import Coverage
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.splitter import row_codes
from spatialrisk.validation.survey import Survey

_CHANCE = 0.01  # of a false alarm, in each test
_COMPONENTS = 8  # of the features
_MOST_CELLS = 5000
_FARTHEST = 3  # standard deviations
_MOST = 0.5


def _are_polygons(survey: Survey) -> bool:
    """Whether most rows are of units that have several places and one class."""
    if survey.samples.xy is None:
        return False
    places = row_codes(survey.samples.xy)
    distinct = pd.DataFrame({"places": places, "classes": survey.y}).groupby(survey.units).nunique()
    spread = distinct[distinct["places"] > 1]
    return bool(
        np.isin(survey.units, spread.index).mean() > _MOST and (spread["classes"] == 1).mean() > 1 - _CHANCE
    )


def _unevenness(shares: np.ndarray) -> float:
    return float(rel_entr(shares, 1 / len(shares)).sum())


def _traits(held: HeldOut, predicted: np.ndarray) -> np.ndarray:
    """Numbers whose means describe where rows lie, for the samples and then for the target's cells."""
    survey = held.survey
    assert held.at_cells is not None
    centred = np.vstack([survey.X, survey.X_target]) - survey.X_target.mean(axis=0)
    axes = np.linalg.svd(centred[len(survey.X) :][:_MOST_CELLS], full_matrices=False)[2][:_COMPONENTS]
    parts = [centred @ axes.T]
    if survey.samples.xy is not None and survey.cells.xy is not None:
        parts.append(np.vstack([survey.samples.xy, survey.cells.xy]) - survey.cells.xy.mean(axis=0))
    scaled = np.hstack(parts)
    scaled = (scaled / scaled[len(survey.X) :].std(axis=0).clip(1e-6)).clip(-_FARTHEST, _FARTHEST)
    is_mapped = np.append(predicted, held.at_cells.values)[:, None] == np.arange(survey.task.width)
    return np.hstack([scaled, scaled**2, is_mapped])


def _differ_by_class_alone(traits: np.ndarray, y: np.ndarray) -> bool:
    """Whether the samples are unlike the target, and like it once each class has a weight (a label shift).

    Samples that favour some habitat or region stay unlike it.
    """
    samples, cells = traits[: len(y)], traits[len(y) :]
    variances, axes = np.linalg.eigh((np.cov(samples.T) + np.cov(cells.T)) / 2)
    kept = variances > 1e-6 * variances.max()
    whitened = axes[:, kept] / np.sqrt(variances[kept])
    by_class = pd.DataFrame((samples - samples.mean(axis=0)) @ whitened).groupby(y)
    means = by_class.mean().to_numpy()
    counts = by_class.size().to_numpy()
    gap = (cells.mean(axis=0) - samples.mean(axis=0)) @ whitened
    change = np.linalg.lstsq(means.T, gap, rcond=1e-6)[0]
    left = np.sum((gap - change @ means) ** 2)
    shares = (change + (1 - change.sum()) * counts / len(y)).clip(0)
    effective_size = 1 / (np.sum((shares / shares.sum()) ** 2 / counts) + 1 / len(cells))
    n_weights = len(counts) - 1
    explained = chdtrc(n_weights, max(gap @ gap - left, 0) / (1 / len(y) + 1 / len(cells)))
    unexplained = chdtrc(max(kept.sum() - n_weights, 1), effective_size * left)
    return bool(explained < _CHANCE and unexplained > _CHANCE / 10)


def _are_picked_points(held: HeldOut) -> bool:
    """Whether the counts are too even for chance, or the classes' mix alone sets the samples apart."""
    survey = held.survey
    size = survey.task.width
    weights = 1 / np.bincount(survey.units)[survey.units] / survey.n_units
    predicted = held.by_sample(held.predicted.values).astype(int)
    unevenness = _unevenness(np.bincount(survey.y, weights, size))
    if survey.given and _unevenness(np.bincount(predicted, weights, size)) < unevenness:
        return False  # they were picked by the mapped class, within which they are a fair sample
    is_too_even = chdtr(size - 1, 2 * survey.n_units * max(unevenness, 0)) < _CHANCE
    return bool(is_too_even) or _differ_by_class_alone(_traits(held, predicted), survey.y)


def picked_by_class(held: HeldOut, coverage: Coverage) -> bool:
    if held.at_cells is None:
        return False
    return coverage.patches > _MOST or _are_polygons(held.survey) or _are_picked_points(held)
