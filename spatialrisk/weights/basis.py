"""What the direct density-ratio methods share: Gaussian bumps on target rows, and folds to tune on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.numerics.kernels.gaussian import median_distance
from spatialrisk.numerics.kernels.projected import kernel

FOLDS = 5
WIDTHS = (0.125, 0.25, 0.4, 0.6, 1, 2, 4)  # times the median distance
_CENTRES = 100
_ROWS = 5000


@dataclass(frozen=True)
class Domains:
    """Shuffled subsamples of both domains, so that every fifth row makes a random fold."""

    source: np.ndarray
    target: np.ndarray

    @classmethod
    def drawn(cls, X: np.ndarray, X_target: np.ndarray, rng: np.random.Generator) -> Domains:
        if min(len(X), len(X_target)) < FOLDS:
            raise InputError(
                f"Too few samples: this method tunes itself on {FOLDS} folds of each domain; use KMM."
            )
        return cls(*(rows[rng.permutation(len(rows))[:_ROWS]] for rows in (X, X_target)))

    def projected(self, W: np.ndarray) -> Domains:
        return Domains(self.source @ W, self.target @ W)

    @property
    def centres(self) -> np.ndarray:
        return self.target[:_CENTRES]

    def distance(self) -> float:
        return (
            median_distance(np.vstack([self.source[:200], self.target[:200]]), np.random.default_rng(0))
            or 1.0
        )

    def bumps(self, rows: np.ndarray, bandwidth: float) -> np.ndarray:
        return kernel(rows, self.centres, bandwidth)


def in_fold(rows: np.ndarray, fold: int) -> np.ndarray:
    return np.arange(len(rows)) % FOLDS == fold
