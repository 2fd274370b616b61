"""Intervals for a weighted mean."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri, stdtrit

from spatialrisk.errors import InputError
from spatialrisk.weights.base import effective_size


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"level= must lie between 0 and 1, such as 0.9, not {level}.")


def t_quantile(level: float, degrees_of_freedom: float) -> float:
    """The standard errors to either side that hold `level` of Student's t."""
    return float(stdtrit(degrees_of_freedom, (1 + level) / 2))


def wilson_interval(share: float, size: float, level: float) -> tuple[float, float]:
    """The score interval of a proportion, which stays honest at 0 and 1."""
    ratio = ndtri((1 + level) / 2) ** 2 / size  # z²/n
    centre = (share + ratio / 2) / (1 + ratio)
    half_width = np.sqrt(ratio * max(share * (1 - share), 0) + ratio**2 / 4) / (1 + ratio)
    return float(np.clip(centre - half_width, 0, share)), float(np.clip(centre + half_width, share, 1))


def mean_interval(mean: float, margin: float, *, signed: bool) -> tuple[float, float]:
    """An interval on the log scale, unless the values are `signed`: a heavy-tailed mean is often too low."""
    if signed or mean <= 0:
        return mean - margin, mean + margin
    factor = np.exp(min(margin / mean, 20))
    return float(mean / factor), float(mean * factor)


def sampling_interval(
    values: np.ndarray, weights: np.ndarray, units: np.ndarray, level: float
) -> tuple[float, float]:
    """The interval for mean(weights·values).

    It allows for noise between `units`, but not for bias in the weights.
    """
    shares = weights / weights.sum()
    mean = float(shares @ values)
    size = effective_size(np.bincount(units, shares))
    influence = np.bincount(units, shares * (values - mean))
    error = float(np.linalg.norm(influence) * np.sqrt(size / max(size - 1, 0.5)))
    if np.isin(values, (0, 1)).all():
        binomial_size = mean * (1 - mean) / error**2 if error > 1e-12 else size
        low, high = wilson_interval(min(mean, 1), binomial_size, level)
    elif size < 1.5:  # one unit shows no spread between units: the values' own range is all there is
        low = values.min()
        high = values.max()
    else:
        low, high = mean_interval(mean, t_quantile(level, max(size - 1, 1)) * error, signed=values.min() < 0)
    return float(weights.mean() * low), float(weights.mean() * high)
