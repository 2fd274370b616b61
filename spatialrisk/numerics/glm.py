"""Poisson, logistic and conditional logistic regression with a small ridge."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, PoissonRegressor

_STEPS = 50
_SETTLED = 1e-6
_FARTHEST = 30  # of a linear predictor, so that its exponential stays finite


@dataclass(frozen=True)
class GLM:
    coefficients: np.ndarray  # the intercept first
    logistic: bool

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, shares: np.ndarray, logistic: bool, ridge: float) -> GLM:
        """`y` is 0 or 1, or else not negative with a mean near 1. `X` is standardised. `shares` sum to 1."""
        counted = y[shares > 0]
        if not counted.any() or (logistic and counted.all()):  # the best intercept is then infinite
            intercept = _FARTHEST if counted.any() else -_FARTHEST
            return cls(np.append(intercept, np.zeros(X.shape[1])), logistic)
        settings = {"solver": "newton-cholesky", "tol": 1e-8}
        if logistic:
            fitted = LogisticRegression(C=1 / ridge, **settings).fit(X, y, sample_weight=shares)
        else:
            fitted = PoissonRegressor(alpha=ridge, **settings).fit(X, y, sample_weight=shares)
        return cls(np.append(fitted.intercept_, fitted.coef_), logistic)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        linear = (self.coefficients[0] + X @ self.coefficients[1:]).clip(-_FARTHEST, _FARTHEST)
        return expit(linear) if self.logistic else np.exp(linear)


def conditional_logit(
    X: np.ndarray, chosen: np.ndarray, shares: np.ndarray, *, prior: np.ndarray, ridge: float
) -> np.ndarray:
    """The b of P(class) = softmax(X·b), shrunk toward `prior`, by Newton's method.

    `X` is rows × classes × terms.
    """
    observed = shares @ X[np.arange(len(X)), chosen]
    terms = X.reshape(-1, len(prior))
    coefficients = prior.copy()
    for _ in range(_STEPS):
        probabilities = softmax(X @ coefficients, axis=1)
        expected = np.einsum("ik,ikp->ip", probabilities, X)
        second_moments = (terms.T * (shares[:, None] * probabilities).ravel()) @ terms
        curvature = second_moments - (expected.T * shares) @ expected + ridge * np.eye(len(prior))
        gradient = observed - shares @ expected - ridge * (coefficients - prior)
        step = np.linalg.solve(curvature, gradient)
        coefficients += step / max(1, np.abs(step).max())
        if np.abs(step).max() < _SETTLED:
            break
    return coefficients
