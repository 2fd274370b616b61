"""The projection that keeps what the features say about a response (Fukumizu, Bach and Jordan).

With G_Y = FFᵀ, nε·Tr[G_Y (G_W + nεI)⁻¹] is the penalised residual of a kernel ridge regression of F
on the projected rows. Restricting that regression to a fixed set of landmark rows is Nyström's
approximation of G_W: it costs n·landmarks² in place of n³, and stays smooth in W.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from spatialrisk.numerics.grassmann import minimise, orthonormal
from spatialrisk.numerics.kernels.gaussian import Points, median_distance, pivoted_cholesky
from spatialrisk.numerics.kernels.projected import kernel, pull_back
from spatialrisk.numerics.parallel import thread_map

FOLDS = 5
_STEPS = 25
_TOLERANCE = 2e-3


def epsilon(n: int) -> float:
    """The regulariser ε. Few rows need more, or every dimension after the first seems to overfit."""
    return float(np.clip((25 / n) ** 3, 1e-4, 1e-2))


def response_factor(y: np.ndarray, classes: bool, rng: np.random.Generator) -> np.ndarray:
    """F with G_Y ≈ FFᵀ, scaled to unit variance: a delta kernel for classes, else a Gaussian one."""
    if classes:
        factor = np.eye(y.max() + 1)[y]
    else:
        width = max(median_distance(y[:, None], rng), float(y.std()))
        factor = pivoted_cholesky(Points.scaled(y[:, None], y.mean(), width), 30, 1e-4, rng)
    factor = factor - factor.mean(axis=0)
    return factor / np.sqrt((factor**2).sum(axis=1).mean())


@dataclass(frozen=True)
class Fit:
    cost: float
    coefficients: np.ndarray
    intercept: np.ndarray
    residual: np.ndarray
    cross: np.ndarray
    inner: np.ndarray


@dataclass(frozen=True)
class ConditionalCovariance:
    """ε·Tr[G_Y (G_W + nεI)⁻¹]: the share of the response that the projection leaves unexplained."""

    X: np.ndarray
    F: np.ndarray
    landmarks: np.ndarray
    bandwidth: float

    @classmethod
    def near(cls, X: np.ndarray, F: np.ndarray, W: np.ndarray) -> ConditionalCovariance:
        """One with the bandwidth and landmarks that suit projections like `W`. Rows must be shuffled."""
        bandwidth = median_distance(X[:200] @ W, np.random.default_rng(0)) or 1.0
        return cls(X, F, X[: min(15 + 25 * W.shape[1], 150)], bandwidth)

    def fit(self, W: np.ndarray) -> Fit:
        n = len(self.X)
        centres = self.landmarks @ W
        cross = kernel(self.X @ W, centres, self.bandwidth)
        inner = kernel(centres, centres, self.bandwidth)
        middle = cross.mean(axis=0)
        mean = self.F.mean(axis=0)
        penalty = n * epsilon(n) * (inner + 1e-7 * np.eye(len(inner)))
        system = cross.T @ cross - n * np.outer(middle, middle) + penalty
        coefficients = cho_solve(
            cho_factor(system, check_finite=False), cross.T @ (self.F - mean), check_finite=False
        )
        intercept = mean - middle @ coefficients
        residual = self.F - intercept - cross @ coefficients
        cost = (np.vdot(residual, residual) + np.vdot(coefficients, penalty @ coefficients)) / n
        return Fit(float(cost), coefficients, intercept, residual, cross, inner)

    def __call__(self, W: np.ndarray) -> tuple[float, np.ndarray]:
        fit = self.fit(W)
        marks = self.landmarks
        weighted = fit.residual @ (fit.coefficients.T * (-2 / len(self.X)))
        weighted *= fit.cross
        gradient = pull_back(self.X, marks, W, self.bandwidth, weighted)
        inner = epsilon(len(self.X)) * (fit.coefficients @ fit.coefficients.T) * fit.inner
        return fit.cost, gradient + pull_back(marks, marks, W, self.bandwidth, inner)

    def held_out(self, W: np.ndarray, X: np.ndarray, F: np.ndarray) -> np.ndarray:
        """The same cost, without its penalty, at each of some other rows."""
        fit = self.fit(W)
        predicted = fit.intercept + kernel(X @ W, self.landmarks @ W, self.bandwidth) @ fit.coefficients
        return ((F - predicted) ** 2).sum(axis=1)


def _leading(matrix: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(matrix)[1][:, ::-1]


def _main_parts(F: np.ndarray, count: int) -> np.ndarray:
    return _leading(F.T @ F)[:, :count]


class ProjectionSearch:
    """Fits projections of growing dimension to one set of rows, each starting from the last."""

    def __init__(self, X: np.ndarray, F: np.ndarray) -> None:
        self.X = X
        self.F = F
        self.W = np.empty((X.shape[1], 0))
        self.residual = F - F.mean(axis=0)
        self.converged = True
        # Gradient-based kernel dimension reduction (Fukumizu and Leng): the directions in which a
        # regression on all the features is steepest. One eigenproblem serves every dimension.
        everything = np.eye(X.shape[1])
        cost = ConditionalCovariance.near(X, F, everything)
        fit = cost.fit(everything)
        steepness = np.zeros_like(everything)
        for coefficients in (fit.coefficients @ _main_parts(F, 12)).T:
            slopes = (
                fit.cross[:1000] @ (coefficients[:, None] * cost.landmarks)
                - (fit.cross[:1000] @ coefficients)[:, None] * X[:1000]
            )
            steepness += slopes.T @ slopes
        self.steepest = _leading(steepness)

    def _starts(self, dimension: int) -> Iterator[np.ndarray]:
        yield self.steepest[:, :dimension]
        # What is still unexplained may rise along a direction, or bend along it as a square does.
        parts = self.residual @ _main_parts(self.residual, 4)
        rest = self.X - self.X @ self.W @ self.W.T
        bends = [rest.T @ (part[:, None] * self.X) for part in parts.T]
        known = self.steepest[:, :dimension] - self.W @ (self.W.T @ self.steepest[:, :dimension])
        for moments in (np.hstack(bends), known):
            new = _leading(moments @ moments.T)[:, : dimension - self.W.shape[1]]
            yield orthonormal(np.hstack([self.W, new]))

    def cost_near(self, W: np.ndarray) -> ConditionalCovariance:
        return ConditionalCovariance.near(self.X, self.F, W)

    def grow(self, dimension: int, steps: int = _STEPS, tolerance: float = _TOLERANCE) -> None:
        start = min(self._starts(dimension), key=lambda W: self.cost_near(W).fit(W).cost)
        self.W, self.converged = minimise(self.cost_near(start), start, steps, tolerance)
        self.residual = self.cost_near(self.W).fit(self.W).residual


def dimensions_up_to(most: int) -> list[int]:
    """1, 2, 3, 4, 6, 9, 13, … and `most` itself."""
    found = [1]
    while found[-1] < most:
        found.append(min(max(found[-1] + 1, found[-1] * 3 // 2), most))
    return found


def _folds(n: int) -> list[np.ndarray]:
    return [np.arange(n) % FOLDS == fold for fold in range(FOLDS)]


def unprojected_costs(X: np.ndarray, F: np.ndarray) -> np.ndarray:
    """The held-out costs with all the features, in the same order as those of `choose_dimension`.

    They are at the best of three bandwidths: the median distance oversmooths many features, and a projection
    would win for that reason alone.
    """
    everything = np.eye(X.shape[1])

    def held_out(test: np.ndarray) -> np.ndarray:
        cost = ConditionalCovariance.near(X[~test], F[~test], everything)
        narrower = (replace(cost, bandwidth=share * cost.bandwidth) for share in (1, 0.6, 0.35))
        return np.array([one.held_out(everything, X[test], F[test]) for one in narrower])

    return min(np.hstack(thread_map(held_out, _folds(len(X)))), key=np.mean)


def clearly_lower(costs: np.ndarray, rival: np.ndarray) -> bool:
    """Whether these rows' costs are below the same rows' `rival` costs by a standard error."""
    gain = rival - costs
    return bool(gain.mean() >= gain.std() / np.sqrt(len(gain)) + 1e-3)


def choose_dimension(
    X: np.ndarray, F: np.ndarray, search: type[ProjectionSearch] = ProjectionSearch
) -> tuple[int, dict[int, np.ndarray]]:
    """The dimension with the lowest five-fold held-out cost, and each tried dimension's cost at each row.

    A larger one must win by a standard error, and the search ends when two in a row do not.
    """
    tests = _folds(len(X))
    searches = thread_map(lambda test: search(X[~test], F[~test]), tests)

    def advance(task: tuple[ProjectionSearch, np.ndarray, int]) -> np.ndarray:
        one, test, dimension = task
        one.grow(dimension)
        return one.cost_near(one.W).held_out(one.W, X[test], F[test])

    costs: dict[int, np.ndarray] = {}
    best = 1
    misses = 0
    for dimension in dimensions_up_to(X.shape[1]):
        costs[dimension] = np.concatenate(
            thread_map(advance, [(*pair, dimension) for pair in zip(searches, tests, strict=True)])
        )
        won = dimension == 1 or clearly_lower(costs[dimension], costs[best])
        best, misses = (dimension, 0) if won else (best, misses + 1)
        if misses == 2:
            break
    return best, costs


def find_projection(
    X: np.ndarray, F: np.ndarray, dimension: int, search: type[ProjectionSearch] = ProjectionSearch
) -> ProjectionSearch:
    found = search(X, F)
    for smaller in dimensions_up_to(dimension)[:-1]:
        found.grow(smaller)
    found.grow(dimension, 8 * _STEPS, _TOLERANCE / 4)
    return found
