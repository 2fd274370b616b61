"""The kernel mean matching problem: its objective, gradient and duality gap.

With shares p = w/n, minimise MMD²(p) + ridge·|p|² over 0 ≤ p ≤ bound/n and |Σp − 1| ≤ slack.
The solvers see one more variable, last in every vector, that takes up the slack at no cost.
The sum constraint is then always an equality.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.numerics.kernels.gaussian import Points, kernel_product, self_product
from spatialrisk.numerics.kernels.stored import StoredKernel, worth_storing

_PROBE_ROWS = 10_000
_PRECISE_TARGET = 3000


def project(values: np.ndarray, scale: np.ndarray, upper: np.ndarray, total: float) -> np.ndarray:
    """clip(values + t·scale, 0, upper), with the t that makes it sum to `total`."""
    low = float(np.min(-values / scale))
    high = float(np.max((upper - values) / scale))
    shift = min(max(0.0, low), high)
    for _ in range(200):
        moved = values + shift * scale
        shares = np.clip(moved, 0, upper)
        excess = shares.sum() - total
        if abs(excess) < 1e-13 or high - low < 1e-16 * abs(shift):
            break
        low, high = (low, shift) if excess > 0 else (shift, high)
        slope = scale @ (shares == moved)
        shift = shift - excess / slope if slope else np.inf
        if not low < shift < high:
            shift = (low + high) / 2
    return shares


@dataclass(frozen=True)
class Iterate:
    """Feasible shares with half the objective's gradient there, and how good they are."""

    shares: np.ndarray
    gradient: np.ndarray
    mmd2: float
    objective: float
    gap: float

    @property
    def scale(self) -> float:
        """What tolerances are relative to. Differences far below 1e-4 are under the sampling noise."""
        return max(self.objective, 1e-4)


class Discrepancy:
    """The squared maximum mean discrepancy between weighted source rows and the target."""

    def __init__(
        self,
        X: np.ndarray,
        X_target: np.ndarray,
        bandwidth: float,
        rng: np.random.Generator,
        precise: bool = False,
    ) -> None:
        centre = X.mean(axis=0)
        self.source = Points.scaled(X, centre, bandwidth)
        target = Points.scaled(X_target, centre, bandwidth)
        self.dtype = np.float64 if precise else self.source.precision()
        self._stored: StoredKernel | None = None
        self._storing = False
        n = len(X)
        m = len(target)
        even = np.full(m, 1 / m)
        self.target_mean = kernel_product(self.source, target, even, self.dtype)
        self.even_product = self.product(np.full(n, 1 / n))
        # The target's own term is a constant that would cost m². For a large target it is read
        # at a subsample, where `mmd2` cancels nearly all of the sampling error.
        self.exact = m <= 2 * _PROBE_ROWS
        dtype = np.float64 if precise and m <= _PRECISE_TARGET else target.precision()
        if self.exact:
            self._constant = float(self_product(target, even, dtype).mean())
        else:
            self._probe = target[rng.choice(m, _PROBE_ROWS, replace=False)]
            self._constant = float(kernel_product(self._probe, target, even, dtype).mean())

    def product(self, vector: np.ndarray) -> np.ndarray:
        """K @ vector over the source, at a cost that follows the vector's non-zeros."""
        used = np.flatnonzero(vector)
        if 2 * len(used) > len(vector):
            return self._dense_product(vector)
        return kernel_product(self.source, self.source[used], vector[used], self.dtype)

    def expect_many_products(self) -> None:
        """Let the next dense product keep K in memory, where that pays."""
        self._storing = worth_storing(self.source, self.dtype)

    def _dense_product(self, vector: np.ndarray) -> np.ndarray:
        if self._storing and self._stored is None:
            self._stored = StoredKernel(self.source, self.dtype)
        if self._stored is not None:
            return self._stored.product(vector)
        return self_product(self.source, vector, self.dtype)

    def mmd2(self, shares: np.ndarray, product: np.ndarray) -> float:
        """MMD² of `shares`, given K @ shares."""
        cross = probed = float(shares @ self.target_mean)
        if not self.exact and shares.any():
            used = np.flatnonzero(shares)
            probed = float(kernel_product(self._probe, self.source[used], shares[used], self.dtype).mean())
        return max(0.0, float(shares @ product) - cross + self._constant - probed)

    def before(self) -> float:
        """MMD² with equal weights."""
        n = len(self.source)
        return self.mmd2(np.full(n, 1 / n), self.even_product)


class Matching:
    """One problem, with the tolerance at which it counts as solved."""

    def __init__(
        self, discrepancy: Discrepancy, bound: float, slack: float, ridge: float, tol: float
    ) -> None:
        self.discrepancy = discrepancy
        self.n = len(discrepancy.source)
        self.ridge = ridge
        self.slack = slack
        self.tol = tol
        self.total = 1 + slack
        self.upper = np.append(np.full(self.n, min(bound / self.n, self.total)), slack + min(slack, 1))

    def even(self) -> Iterate:
        """Equal weights, as near to 1 as the bound allows."""
        scale = min(1.0, self.n * self.upper[0])
        shares = np.append(np.full(self.n, scale / self.n), self.total - scale)
        return self.evaluate(shares, scale * self.discrepancy.even_product)

    def _linear_gap(self, shares: np.ndarray, gradient: np.ndarray) -> float:
        """Frank-Wolfe's duality gap: the fall along the gradient to the lowest feasible corner."""
        count = min(self.n + 1, int(self.total / self.upper[0]) + 2)
        order = np.argpartition(gradient, count - 1)[:count]
        order = order[np.argsort(gradient[order])]
        room = self.upper[order]
        corner = np.clip(self.total - (np.cumsum(room) - room), 0, room)
        return max(0.0, 2 * float(gradient @ shares - gradient[order] @ corner))

    def evaluate(self, shares: np.ndarray, product: np.ndarray | None = None) -> Iterate:
        """Score `shares`. The gap is a proven bound on the distance to the optimum."""
        p = shares[:-1]
        if product is None:
            product = self.discrepancy.product(p)
        gradient = np.append(product + self.ridge * p - self.discrepancy.target_mean, 0.0)
        mmd2 = self.discrepancy.mmd2(p, product)
        objective = mmd2 + self.ridge * float(p @ p)
        gap = self._linear_gap(shares, gradient)
        if self.ridge and not self.slack:  # the ridge's curvature proves a much tighter bound
            scale = np.ones(self.n + 1)
            move = project(shares - gradient / self.ridge, scale, self.upper, self.total) - shares
            gap = min(gap, max(0.0, -float(move @ (2 * gradient + self.ridge * move))))
        if self.discrepancy.exact:
            # The optimum is not negative, so the objective itself is a bound, give or take rounding.
            gap = min(gap, objective + 1.3 * float(np.finfo(self.discrepancy.dtype).eps))
        return Iterate(shares, gradient, mmd2, objective, gap)

    def allowed_gap(self, iterate: Iterate) -> float:
        return self.tol * iterate.scale

    def solved(self, iterate: Iterate) -> bool:
        return iterate.gap <= self.allowed_gap(iterate)
