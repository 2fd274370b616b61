"""Draw a sample of fixed size, with known chances, that is spread along an order of the cells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_EVEN_PART = 0.15  # of the chances: the error map may be wrong about where the map is good


def inclusion_probabilities(sizes: np.ndarray, n: int) -> np.ndarray:
    """Chances in proportion to `sizes`, but none above 1, and adding up to `n`."""
    certain = np.zeros(len(sizes), bool)
    while not certain.all():
        chances = np.where(certain, 1, (n - certain.sum()) * sizes / sizes[~certain].sum())
        if chances.max() <= 1:
            return chances
        certain = chances >= 1
    return np.ones(len(sizes))


def pivotal_sample(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The ordered pivotal method (Deville and Tillé 1998): neighbours compete, so few are drawn together."""
    chosen = []
    holder = 0  # of the chance that is still undecided
    held = float(chances[0])
    draws = rng.random(len(chances))
    for cell, chance in enumerate(chances[1:].tolist(), start=1):
        together = held + chance
        if together < 1:
            holder = cell if draws[cell] * together < chance else holder
            held = together
            continue
        if draws[cell] * (2 - together) < 1 - chance:
            chosen.append(holder)
            holder = cell
        else:
            chosen.append(cell)
        held = together - 1
    return np.array([*chosen, holder] if held > 0.5 else chosen, int)


@dataclass(frozen=True, kw_only=True)
class Guide:
    """What an error map expects of the cells' losses."""

    expected: np.ndarray
    binary: bool
    dispersion: float  # a loss's variance, over the square of its mean; unused if `binary`

    @property
    def deviations(self) -> np.ndarray:
        if self.binary:
            return np.sqrt((self.expected * (1 - self.expected)).clip(0))
        return np.sqrt(self.dispersion) * np.abs(self.expected)

    @property
    def sizes(self) -> np.ndarray:
        """The chances that make the estimate most precise, mixed with even ones. Their mean is 1."""
        if not self.deviations.any():
            return np.ones(len(self.expected))
        return _EVEN_PART + (1 - _EVEN_PART) * self.deviations / self.deviations.mean()

    @property
    def deviation(self) -> float:
        """The standard error of the mean loss, from one label."""
        return float(np.sqrt(np.mean(self.deviations**2 / self.sizes)))


def dispersion_of(losses: np.ndarray, expected: np.ndarray, weights: np.ndarray) -> float:
    """The dispersion of held-out losses about what was expected of them.

    It is 2 for the squares of normal errors.
    """
    size = np.abs(expected)
    if not size.all():
        return 2.0
    return float(weights @ ((losses - expected) ** 2 / size) / (weights @ size))
