"""A Gaussian process whose covariance is a sum of parts: of the features, of the ground, and of both."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

from spatialrisk.numerics.parallel import spans

_FEATURE_RANGE = 0.67  # where the features' variances sum to 1
_SHORT_RANGE = 0.008  # of the samples' extent
_LONG_RANGE = 0.08  # of the samples' extent
_CHOOSING_ROWS = 300
_STEPS = 6
_PRIOR_WEIGHT = 0.5  # so that few samples switch no part off for good
_PRIOR_VARIANCE = 0.15
_JITTER = 1e-3
_PAIRS = 2**16  # at a time, which the cache holds


def _parts(
    X: np.ndarray, xy: np.ndarray | None, known: np.ndarray, known_xy: np.ndarray | None
) -> list[np.ndarray]:
    apart = cdist(X, known) / _FEATURE_RANGE
    alike = (1 + apart) * np.exp(-apart)  # Matérn 3/2
    parts = [alike, X @ known.T]
    if xy is None:
        return parts
    distances = cdist(xy, known_xy)
    regional = np.exp(distances / -_LONG_RANGE)
    return [*parts, np.exp(distances / -_SHORT_RANGE), regional, regional * alike]


def _likeliest_variances(parts: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Iterate to a fixed point: scale each by what its part explains, over what it is expected to."""
    flat = parts.reshape(len(parts), -1)
    variances = np.full(len(parts), 1 / len(parts))
    for _ in range(_STEPS):
        precision = np.linalg.inv(np.tensordot(variances, parts, axes=1) + 1)  # the 1 is an unknown mean
        dual = precision @ Y
        explained = flat @ (dual @ dual.T).ravel() + _PRIOR_WEIGHT / variances
        expected = Y.shape[1] * flat @ precision.ravel() + _PRIOR_WEIGHT / _PRIOR_VARIANCE
        variances = variances * explained / expected
    return variances


def _covariance(parts: list[np.ndarray], variances: np.ndarray) -> np.ndarray:
    total = np.ones(parts[0].shape)
    for part, variance in zip(parts, variances[:-1], strict=True):
        part *= variance
        total += part
    return total


@dataclass(frozen=True)
class GaussianProcess:
    X: np.ndarray
    xy: np.ndarray | None  # in units of the samples' extent
    variances: np.ndarray  # of each part, and then of the noise
    dual: np.ndarray
    noise: float  # the mean square of the residuals, with each row left out in turn

    @classmethod
    def fit(cls, X: np.ndarray, xy: np.ndarray | None, Y: np.ndarray) -> GaussianProcess:
        """The rows are in random order, and `Y` has a column for each output, on about unit scale."""
        parts = _parts(X, xy, X, xy)
        some = slice(_CHOOSING_ROWS)
        among = [part[some, some] for part in parts]
        variances = _likeliest_variances(np.array([*among, np.eye(len(Y[some]))]), Y[some])
        matrix = _covariance(parts, variances)
        matrix[np.diag_indices(len(matrix))] += variances[-1] + _JITTER
        factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
        dual = cho_solve(factor, Y, check_finite=False)
        probes = np.eye(len(Y), len(Y[some]))
        precisions = np.diag(cho_solve(factor, probes, check_finite=False))
        return cls(
            X, xy, variances=variances, dual=dual, noise=float(np.mean((dual[some].T / precisions) ** 2))
        )

    def predict(self, X: np.ndarray, xy: np.ndarray | None) -> np.ndarray:
        out = np.empty((len(X), self.dual.shape[1]))
        for span in spans(len(X), max(_PAIRS // len(self.X), 1)):
            parts = _parts(X[span], None if xy is None else xy[span], self.X, self.xy)
            out[span] = _covariance(parts, self.variances) @ self.dual
        return out
