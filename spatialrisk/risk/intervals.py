"""Intervals for a weighted mean of losses."""

from __future__ import annotations

import numpy as np
from scipy import stats

from spatialrisk.errors import InputError
from spatialrisk.weights.base import effective_size


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"--level must lie between 0 and 1, such as 0.9, not {level}.")


def wilson(share: float, size: float, level: float) -> tuple[float, float]:
    """The score interval of a proportion, which stays honest at 0 and 1."""
    pull = stats.norm.ppf((1 + level) / 2) ** 2 / size
    reach = np.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    low, high = (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def lopsided(mean: float, error: float, quantile: float) -> tuple[float, float]:
    """Symmetric in the logarithm: a mean of heavy-tailed losses is more often too low than too high."""
    if mean <= 0:
        return mean - quantile * error, mean + quantile * error
    factor = np.exp(min(quantile * error / mean, 20))
    return float(mean / factor), float(mean * factor)


def sampling_interval(
    losses: np.ndarray, weights: np.ndarray, units: np.ndarray, level: float
) -> tuple[float, float]:
    """Allows for the noise of these losses, with `units` independent, but not for bias in the weights."""
    scale, shares = weights.mean(), weights / weights.sum()
    mean, size = float(shares @ losses), effective_size(np.bincount(units, shares))
    error = float(
        np.linalg.norm(np.bincount(units, shares * (losses - mean))) * np.sqrt(size / max(size - 1, 0.5))
    )
    quantile = stats.t.ppf((1 + level) / 2, max(size - 1, 1))
    if np.isin(losses, (0, 1)).all():
        low, high = wilson(min(mean, 1), mean * (1 - mean) / error**2 if error > 1e-12 else size, level)
    elif size < 1.5:  # one unit shows no spread between units: the losses' own range is all there is
        low, high = float(losses.min()), float(losses.max())
    elif losses.min() < 0:
        low, high = mean - quantile * error, mean + quantile * error
    else:
        low, high = lopsided(mean, error, quantile)
    return float(scale * low), float(scale * high)
