"""The interval of the default estimator: sampling noise, and doubt about the correction itself."""

from __future__ import annotations

import numpy as np
from scipy import stats

from spatialrisk.risk.coverage import Coverage
from spatialrisk.risk.intervals import wilson

# Each multiplies a term of the standard error of the log mean loss. They were fitted to the errors
# made on the accuracy suite's development seeds.
_INDEPENDENT, _SPATIAL, _SHIFT = 1.25, 1.0, 0.24
_GAP, _FAR, _FEATURE_GAP, _FEATURE_FAR = 0.12, 0.7, 0.3, 0.5
_UNTESTED = 0.4  # upward only: a map made elsewhere may be worse in the gaps, and no loss would show it
_BOUNDED = 0.3  # losses of 0 or 1 cannot run away, so doubt about them weighs less


def auto_interval(
    mean: float,
    naive: float,
    by_unit: np.ndarray,
    by_block: np.ndarray,
    size: float,
    coverage: Coverage,
    binary: bool,
    level: float,
) -> tuple[float, float]:
    """Around a `mean` loss that is not negative. `by_unit` and `by_block` are pulls on its logarithm."""
    if mean <= 0 or naive <= 0:
        return wilson(mean, size, level) if binary else (0.0, mean * 2)
    blocks = len(by_block)
    independent, spatial = (
        float(by_unit @ by_unit) * size / max(size - 1, 0.5),
        float(by_block @ by_block) * blocks / (blocks - 1),
    )
    sampling = _INDEPENDENT**2 * independent + _SPATIAL**2 * max(spatial - independent, 0)
    doubts = [
        _SHIFT * np.log(mean / naive),
        _GAP * coverage.gap,
        _FAR * max(coverage.far, coverage.later),
        _FEATURE_GAP * coverage.feature_gap,
        _FEATURE_FAR * coverage.feature_far,
    ]
    # A variance that rests on a few huge losses is itself uncertain, which Student's t allows for.
    freedom = max(independent**2 / max(float((by_unit**4).sum()), 1e-300), 4)
    quantile = stats.t.ppf((1 + level) / 2, min(freedom, max(size - 1, 1)))
    squares = np.dot(doubts, doubts) + np.array([0, (_UNTESTED * coverage.untested) ** 2])
    reach = quantile * np.sqrt(sampling + squares * (_BOUNDED if binary else 1))
    down, up = np.exp(np.minimum(reach, 20)).tolist()
    if not binary:
        return mean / down, mean * up
    low, high = wilson(min(mean, 1), size, level)  # a handful of errors shows too little spread
    few = min(mean, 1 - mean) * size < 10
    return min(mean / down, low if few else 1), max(mean * up, high if few else 0)
