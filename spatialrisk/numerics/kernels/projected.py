"""A Gaussian kernel between projected rows, and its derivative in the projection."""

from __future__ import annotations

import numpy as np

from spatialrisk.numerics.kernels.gaussian import Points, gram


def kernel(rows: np.ndarray, centres: np.ndarray, bandwidth: float) -> np.ndarray:
    middle = centres.mean(axis=0)
    return gram(Points.scaled(rows, middle, bandwidth), Points.scaled(centres, middle, bandwidth))


def pull_back(
    X: np.ndarray, C: np.ndarray, W: np.ndarray, bandwidth: float, weighted: np.ndarray
) -> np.ndarray:
    """The gradient in W of Σ G·K, with K = kernel(XW, CW), given `weighted` = G·K entry by entry."""
    rows = X @ W
    centres = C @ W
    from_rows = X.T @ (weighted @ centres - weighted.sum(axis=1)[:, None] * rows)
    return (from_rows + C.T @ (weighted.T @ rows - weighted.sum(axis=0)[:, None] * centres)) / bandwidth**2
