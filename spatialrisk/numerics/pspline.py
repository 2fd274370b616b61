"""A rising cubic P-spline, smoothed by generalised cross-validation."""

from __future__ import annotations

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import nnls

from spatialrisk.numerics.parallel import serial_blas


def rising_spline(x: np.ndarray, y: np.ndarray, splines: int) -> BSpline:
    """The fit to `y`, at sorted `x`, with `splines` (4 or more) evenly spaced basis functions."""
    knots = x[0] + (x[-1] - x[0]) / (splines - 3) * np.arange(-3, splines + 1)
    basis = BSpline.design_matrix(x, knots, 3, extrapolate=True).toarray()
    # The unknowns are the rises from each coefficient to the next; centring frees the intercept.
    steps = np.cumsum(basis[:, ::-1], axis=1)[:, -2::-1]
    centred = steps - steps.mean(axis=0)
    scale = float(np.ptp(y)) or 1.0
    goal = (y - y.mean()) / scale
    bends = np.diff(np.eye(splines - 1), axis=0)
    fits = []
    with serial_blas():
        orthogonal, triangle = np.linalg.qr(centred)
        for smoothing in np.logspace(-4, 6, 21):
            system = np.vstack([triangle, np.sqrt(smoothing) * bends])
            rises = nnls(system, np.append(goal @ orthogonal, np.zeros(len(bends))), maxiter=100 * splines)[0]
            freedom = 1 + (np.linalg.qr(system[:, rises > 0])[0][: len(triangle)] ** 2).sum()
            fits.append((((centred @ rises - goal) ** 2).sum() / max(len(x) - freedom, 1e-9) ** 2, rises))
    rises = scale * min(fits, key=lambda fit: fit[0])[1]
    return BSpline(knots, y.mean() - steps.mean(axis=0) @ rises + np.append(0, np.cumsum(rises)), 3)
