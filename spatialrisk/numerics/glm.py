"""Poisson, logistic and conditional logistic regression, with a ridge and with slopes that cannot fall."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit, log_softmax

_FARTHEST = 30  # of a linear predictor, so that its exponential stays finite
_RAKING_ROUNDS = 200


def _with_intercept(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


@dataclass(frozen=True)
class GLM:
    coefficients: np.ndarray  # the intercept first
    logistic: bool
    ridge: float

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        shares: np.ndarray,
        *,
        logistic: bool,
        ridge: float,
        rising: np.ndarray,
    ) -> GLM:
        """`y` is 0 or 1, or else not negative with a mean near 1. `X` is standardised. `shares` sum to 1.

        The columns that are `rising` get no negative slope.
        """
        counted = y[shares > 0]
        if not counted.any() or (logistic and counted.all()):  # the best intercept is then infinite
            intercept = _FARTHEST if counted.any() else -_FARTHEST
            return cls(np.append(intercept, np.zeros(X.shape[1])), logistic, ridge)
        terms = _with_intercept(X)

        def cost(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            linear = terms @ coefficients
            mean = expit(linear) if logistic else np.exp(linear)
            cumulant = np.logaddexp(0, linear) if logistic else mean
            slopes = np.append(0, coefficients[1:])
            value = shares @ (cumulant - y * linear) + ridge * (slopes @ slopes) / 2
            return value, (shares * (mean - y)) @ terms + ridge * slopes

        bounds = Bounds(np.append(-np.inf, np.where(rising, 0, -np.inf)))
        precision = {"ftol": 0, "gtol": 1e-9}
        start = np.zeros(terms.shape[1])
        best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=precision)
        return cls(best.x, logistic, ridge)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        linear = (self.coefficients[0] + X @ self.coefficients[1:]).clip(-_FARTHEST, _FARTHEST)
        return expit(linear) if self.logistic else np.exp(linear)

    def _variances(self, X: np.ndarray) -> np.ndarray:
        mean = self(X)
        return mean * (1 - mean) if self.logistic else mean

    def log_gradient(self, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """How the logarithm of the weighted mean prediction at `X` changes with each coefficient."""
        return (weights * self._variances(X)) @ _with_intercept(X) / (weights @ self(X))

    def leverages(self, X: np.ndarray, shares: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """How far a unit of each fitted row's response moves a figure that has this `gradient`."""
        terms = _with_intercept(X)
        penalty = self.ridge * np.diag(np.append(0, np.ones(X.shape[1])))
        curvature = (terms.T * (shares * self._variances(X))) @ terms + penalty
        return shares * (terms @ np.linalg.solve(curvature, gradient))


def conditional_logit(
    X: np.ndarray, chosen: np.ndarray, shares: np.ndarray, *, prior: np.ndarray, ridges: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """The slopes b, none negative, and the classes' intercepts a, of P(class) = softmax(X·b + a).

    `X` is rows × classes × terms. The two `ridges` draw the slopes to `prior` and the intercepts to 0.
    """
    _, n_classes, n_terms = X.shape
    start = np.append(prior, np.zeros(n_classes))
    ridge = np.repeat(ridges, [n_terms, n_classes])
    # The cost hardly curves along a rare class's intercept, so the search takes longer steps there.
    stride = np.append(np.ones(n_terms), (np.bincount(chosen, shares, n_classes) + ridges[1]) ** -0.5)
    observed = np.arange(len(X)), chosen

    def cost(steps: np.ndarray) -> tuple[float, np.ndarray]:
        moved = stride * steps
        slopes, intercepts = np.split(start + moved, [n_terms])
        logs = log_softmax(X @ slopes + intercepts, axis=1)
        residuals = shares[:, None] * np.exp(logs)
        residuals[observed] -= shares
        gradient = np.append(np.tensordot(residuals, X), residuals.sum(axis=0)) + ridge * moved
        return ridge @ moved**2 / 2 - shares @ logs[observed], stride * gradient

    bounds = Bounds(np.append(-prior, np.full(n_classes, -np.inf)))
    precision = {"ftol": 0, "gtol": 1e-7}
    best = minimize(cost, 0 * start, jac=True, method="L-BFGS-B", bounds=bounds, options=precision)
    slopes, intercepts = np.split(start + stride * best.x, [n_terms])
    return slopes, intercepts


def tilted(probabilities: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Rows × classes, with `offsets` added to the log odds."""
    odds = probabilities.clip(1e-30) * np.exp(offsets)
    return odds / odds.sum(axis=1, keepdims=True)


def raking_offsets(probabilities: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The offsets with which the rows' `tilted` probabilities average `shares`, or half a row at least."""
    probabilities = probabilities.clip(1e-30)
    shares = shares.clip(0.5 / len(probabilities))
    shares = shares / shares.sum()
    factors = np.ones(len(shares))
    for _ in range(_RAKING_ROUNDS):
        found = factors * ((1 / (probabilities @ factors)) @ probabilities) / len(probabilities)
        factors *= shares / found
        if np.allclose(found, shares, rtol=1e-5, atol=0):
            break
    return np.log(factors)
