"""Poisson and logistic regression with a small ridge, by Newton's method."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

_STEPS = 50


def _design(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


@dataclass(frozen=True)
class GLM:
    coefficients: np.ndarray  # the intercept first
    logistic: bool
    curvature: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, shares: np.ndarray, logistic: bool, ridge: float) -> GLM:
        """`y` is 0 or 1, or else not negative with a mean near 1. `X` is standardised. `shares` sum to 1."""
        design, penalty = _design(X), np.diag([1e-9, *[ridge] * X.shape[1]])
        model = cls(np.zeros(len(penalty)), logistic, penalty)
        for _ in range(_STEPS):
            fitted = model(X)
            curvature = (design.T * (shares * model._slope(fitted))) @ design + penalty
            gradient = (shares * (y - fitted)) @ design - penalty @ model.coefficients
            step = np.linalg.solve(curvature, gradient)
            model = cls(model.coefficients + step / max(1, np.abs(step).max()), logistic, curvature)
            if np.abs(step).max() < 1e-6:
                break
        return model

    def _slope(self, fitted: np.ndarray) -> np.ndarray:
        return fitted * (1 - fitted) if self.logistic else fitted

    def __call__(self, X: np.ndarray) -> np.ndarray:
        linear = (self.coefficients[0] + X @ self.coefficients[1:]).clip(-30, 30)
        return expit(linear) if self.logistic else np.exp(linear)

    def leverage(self, X: np.ndarray, shares: np.ndarray, X_new: np.ndarray) -> np.ndarray:
        """How far the mean prediction over `X_new` moves with each training row's response."""
        direction = self._slope(self(X_new)) @ _design(X_new) / len(X_new)
        return _design(X) @ np.linalg.solve(self.curvature, direction) * shares
