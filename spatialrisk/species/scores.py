"""How well a map ranks held-out records, and where to cut it into a range."""

from __future__ import annotations

import numpy as np
from scipy.stats import spearmanr

_WINDOWS = 101
_BOOTSTRAPS = 50


def _weight_below(values: np.ndarray, weights: np.ndarray, cuts: np.ndarray, *, or_at: bool) -> np.ndarray:
    order = np.argsort(values, kind="stable")
    sums = np.append(0, np.cumsum(weights[order])) / weights.sum()
    return sums[np.searchsorted(values[order], cuts, "right" if or_at else "left")]


def placements(at_presences: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of the `others` that each presence outranks. Their mean is the AUC."""
    below, up_to = (_weight_below(others, weights, at_presences, or_at=each) for each in (False, True))
    return (below + up_to) / 2


def boyce_index(at_presences: np.ndarray, others: np.ndarray, weights: np.ndarray) -> float:
    """Whether records grow steadily denser as suitability rises, from −1 to 1 (Hirzel et al. 2006)."""
    known = np.append(at_presences, others[weights > 0])
    width = np.ptp(others[weights > 0]) / 10
    lows = np.linspace(known.min(), known.max() - width, _WINDOWS)
    highs = np.linspace(known.min() + width, known.max(), _WINDOWS)
    observed, expected = (
        _weight_below(values, own, highs, or_at=True) - _weight_below(values, own, lows, or_at=False)
        for values, own in ((at_presences, np.ones(len(at_presences))), (others, weights))
    )
    ratios = (observed[expected > 0] / expected[expected > 0]).round(10)
    ratios = ratios[np.append(np.diff(ratios) != 0, True)]  # a run of equal windows counts once
    return float(spearmanr(ratios, np.arange(len(ratios))).statistic) if len(ratios) > 2 else np.nan


def usual_thresholds(at_presences: np.ndarray, others: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """By the names of `registry.THRESHOLDS`. A cell at a threshold is in the range."""
    cuts = np.sort(at_presences)
    sensitivities = 1 - np.searchsorted(cuts, cuts) / len(cuts)
    specificities = _weight_below(others, weights, cuts, or_at=False)
    return {
        "max_sss": float(cuts[np.argmax(sensitivities + specificities)]),
        "p10": float(cuts[len(cuts) // 10]),
        "minimum": float(cuts[0]),
    }


def resampled_thresholds(
    at_presences: np.ndarray, others: np.ndarray, weights: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Each of the `usual_thresholds`, and then its values in bootstrap samples of the presences."""
    draws = np.random.default_rng(seed).choice(at_presences, (_BOOTSTRAPS, len(at_presences)))
    looked = np.flatnonzero(weights)
    looked = looked[np.argsort(others[looked])]  # once, and not for each sample
    found = [usual_thresholds(own, others[looked], weights[looked]) for own in (at_presences, *draws)]
    return {rule: np.array([own[rule] for own in found]) for rule in found[0]}
