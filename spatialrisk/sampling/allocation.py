"""How many points a stratified sample needs, and how many each stratum gets (Cochran 1977)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from spatialrisk.errors import InputError

_USUAL_MINIMUM = 30
LEAST_PER_STRATUM = 2  # or it has no variance
_BESIDE = 0.8  # of what a map misses of a class. Precision hardly depends on the exact share.
_UNLIKELY = 0.2  # how often a transition is missed where the first date is mapped wrongly too


def expected_shares(
    shares: np.ndarray, accuracies: np.ndarray, *, is_likely: np.ndarray, has_buffer: bool
) -> np.ndarray:
    """How much of each stratum is truly of the class in focus, before any label shows it.

    `accuracies` holds the user's accuracy of its own strata, and 0 for the others. Any buffer is the last.
    The map is taken to miss as much of the class as it adds: mostly in the buffer (Olofsson et al. 2020), and
    else in the strata that `is_likely` marks.
    """
    is_focus = accuracies > 0
    missed = shares[is_focus] @ (1 - accuracies[is_focus])
    odds = np.where(is_likely, 1, _UNLIKELY) * ~is_focus
    expected = missed * odds / (shares @ odds or 1)
    if has_buffer:
        expected *= 1 - _BESIDE
        expected[-1] += _BESIDE * missed / shares[-1]
    return np.where(is_focus, accuracies, expected.clip(max=0.5))


@dataclass(frozen=True, kw_only=True)
class Strata:
    shares: np.ndarray  # of the area
    deviations: np.ndarray  # the standard deviation to expect in each
    cells: np.ndarray
    spare: float = 0.5  # the share of the sample that the usual minimum may take

    def sample_size(self, standard_error: float) -> int:
        """The sample size under Neyman's allocation: equation 13 of Olofsson et al. (2014)."""
        return int(np.ceil(round((self.shares @ self.deviations / standard_error) ** 2, 6)))

    def standard_error(self, sizes: np.ndarray) -> float:
        return float(np.sqrt(np.sum((self.shares * self.deviations) ** 2 / sizes)))

    def _least(self, n: int, minimum: int | None) -> np.ndarray:
        """The fewest points in each stratum."""
        usual = int(np.clip(self.spare * n // len(self.shares), LEAST_PER_STRATUM, _USUAL_MINIMUM))
        least = np.minimum(usual if minimum is None else minimum, self.cells).astype(int)
        if least.sum() > n:
            fix = "raise n=" if minimum is None else "raise n=, or lower minimum="
            raise InputError(
                f"{len(least)} strata with {least.max()} points each need {least.sum():,} points, more than "
                f"the {n:,} of this sample; {fix}."
            )
        return least

    def allocate(self, n: int, allocation: str, minimum: int | None) -> np.ndarray:
        """Whole numbers that add up to `n`, each between the minimum and the stratum's cells."""
        claims = {
            "neyman": self.shares * self.deviations,
            "proportional": self.shares,
            "equal": np.ones(len(self.shares)),
        }[allocation]
        claims = claims + 1e-12 * (claims.max() or 1)
        least = self._least(n, minimum)

        def sizes(log_factor: float) -> np.ndarray:
            return np.clip(np.exp(log_factor) * claims / claims.sum(), least, self.cells)

        exact = sizes(brentq(lambda log_factor: sizes(log_factor).sum() - n, -10, 60))
        whole = np.floor(exact + 1e-6).astype(int)
        by_remainder = np.argsort(whole - exact, kind="stable")
        whole[by_remainder[: n - whole.sum()]] += 1
        return whole
