"""Kernel mean matching for dense solutions: accelerated steps in a low-rank metric.

A pivoted Cholesky factor gives K ≤ ΦΦᵀ + δI. Each step minimises the objective with that matrix
in place of K, exactly, by Newton's method on its small dual. Where the kernel has low rank, δ falls
to almost nothing and the steps are Newton's; elsewhere Φ removes the large eigenvalues that would
stall a gradient method.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from spatialrisk.numerics.kernels.gaussian import pivoted_cholesky, sharpened
from spatialrisk.numerics.matching.problem import Iterate, Matching, project

_STEPS = 600
_RANK = 352
_NEWTON_STEPS = 50
LEEWAY = 5  # how far above the tolerance a gap may end, once the objective has settled


class _Metric:
    """Minimises gᵀd + ½dᵀ(ΦΦᵀ + δ/scale)d over feasible centre + d."""

    def __init__(self, problem: Matching, factor: np.ndarray, scale: np.ndarray) -> None:
        self.problem = problem
        self.factor = factor
        self.scale = np.append(scale, problem.n)  # the slack moves n times as far as a share
        self.free = np.zeros(problem.n, bool)
        self.curvature = np.zeros((factor.shape[1],) * 2)
        self.sums = np.zeros(factor.shape[1])

    def gather(self, vector: np.ndarray) -> np.ndarray:
        """Φᵀ @ vector."""
        return (vector[:-1].astype(self.factor.dtype) @ self.factor).astype(float)

    def _direction(self, free: np.ndarray, residual: np.ndarray, delta: float) -> np.ndarray:
        """Newton's direction. ΦᵀΦ over the free rows is kept, and updated for the few that change."""
        rows = free[:-1]
        if np.count_nonzero(rows != self.free) > np.count_nonzero(rows):
            self.free[:] = False
            self.curvature[:] = 0
            self.sums[:] = 0
        for sign, changed in ((1, rows & ~self.free), (-1, self.free & ~rows)):
            if changed.any():
                roots = np.sqrt(self.scale[:-1][changed], dtype=self.factor.dtype)
                part = self.factor[changed]
                part *= roots[:, None]
                self.curvature += sign * (part.T @ part)
                self.sums += sign * (roots @ part)
        self.free = rows
        hessian = self.curvature - np.outer(self.sums, self.sums / max(self.scale @ free, 1e-300))
        hessian.flat[:: len(residual) + 1] += delta
        factored = cho_factor(hessian.T, overwrite_a=True, check_finite=False)
        return delta * cho_solve(factored, residual, check_finite=False)

    def _push(self, dual: np.ndarray) -> np.ndarray:
        return np.append(self.factor @ dual.astype(self.factor.dtype), 0.0)

    def step(self, last: np.ndarray, centre: np.ndarray, gradient: np.ndarray, delta: float) -> np.ndarray:
        upper = self.problem.upper
        total = self.problem.total
        scale = self.scale
        # The first guess is that the rows at a bound in `last` stay there.
        free = (last > 0) & (last < upper)
        values = centre - scale * gradient / delta
        shift = (total - np.where(free, values, last).sum()) / (scale @ free) if free.any() else 0
        values += shift * scale
        dual = self._direction(free, self.gather(np.where(free, values, last) - centre), delta)
        values -= scale * self._push(dual) / delta
        shares = project(values, scale, upper, total)
        for _ in range(_NEWTON_STEPS):
            moved = shares - centre
            residual = self.gather(moved) - dual
            if residual @ residual <= 0.05 * (delta * (moved @ (moved / scale)) + dual @ dual):
                break
            direction = self._direction((shares > 0) & (shares < upper), residual, delta)
            push = self._push(direction)
            before = shares
            first = direction @ residual
            # The dual is concave, so its slope along the direction only falls: find where it is near 0.
            length = 1.0
            short = 0.0
            long = 1.0
            for _ in range(30):
                trial = values - length / delta * scale * push
                shares = project(trial, scale, upper, total)
                slope = first + push @ (shares - before) - length * (direction @ direction)
                if -0.5 * first <= slope and (slope <= 0.5 * first or length == 1):
                    break
                short, long = (length, long) if slope > 0 else (short, length)
                length = (short + long) / 2 if short else long / 4
            dual = dual + length * direction
            values = trial
        return shares


def _metric(problem: Matching, rng: np.random.Generator) -> tuple[_Metric, float]:
    """The metric, and a first guess at its δ."""
    source = problem.discrepancy.source
    dtype = problem.discrepancy.dtype
    factor = pivoted_cholesky(source, _RANK, 1e-4 * problem.tol + 1e-3 * problem.ridge, rng)

    def left_out() -> np.ndarray:
        return np.maximum(1 - np.einsum("ij,ij->i", factor, factor), 0)

    # Sharpening costs a few steps. It pays where much is left out, and no ridge outweighs that.
    if left_out().mean() > 0.005 + problem.ridge / 10:
        factor = sharpened(source, factor, dtype, rng)
    shape = np.sqrt(left_out() + 1e-12)
    excess = max(10 * float(left_out().mean()), 0.3 - problem.ridge, 1e-9)
    diagonal = excess * (shape / shape.mean() + 0.1) + problem.ridge
    return _Metric(problem, factor, diagonal.mean() / diagonal), float(diagonal.mean())


def solve_dense(problem: Matching, start: Iterate, rng: np.random.Generator) -> tuple[Iterate, int]:
    """The best point found from `start`, and the steps taken."""
    problem.discrepancy.expect_many_products()
    metric, delta = _metric(problem, rng)
    best = now = start
    centre = now.shares
    gradient = now.gradient
    momentum = 1.0
    history: list[float] = []
    for done in range(_STEPS):
        # Near the optimum the gap overstates the error tenfold or more. The error itself falls at
        # least as 1/steps, so it is below the progress made over the last half of the steps.
        history.append(now.objective)
        allowed = problem.allowed_gap(best)
        settled = done >= 8 and history[done // 2] - best.objective < allowed and best.gap < LEEWAY * allowed
        if settled or problem.solved(best):
            return best, done
        after = problem.evaluate(metric.step(now.shares, centre, gradient, delta))
        best = min(best, after, key=lambda iterate: iterate.gap)
        moved = after.shares - centre
        seen = metric.gather(moved)
        needed = (moved @ (after.gradient - gradient) - seen @ seen) / max(
            moved @ (moved / metric.scale), 1e-300
        )
        needed = min(needed, problem.n + problem.ridge)  # more than this is rounding error
        if (now.gradient + after.gradient) @ (after.shares - now.shares) > 0:  # it went uphill
            delta = max(delta * (2 if momentum == 1 else 1), needed)
            centre = now.shares
            gradient = now.gradient
            momentum = 1.0
            continue
        delta = max(delta / (3 if delta > 30 * needed else 1.05), 1.3 * needed, 1e-9)
        following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        push = (momentum - 1) / following
        momentum = following
        # The gradient is linear in the shares, so the extrapolated one costs no kernel product.
        centre = after.shares + push * (after.shares - now.shares)
        gradient = after.gradient + push * (after.gradient - now.gradient)
        now = after
    return best, _STEPS
