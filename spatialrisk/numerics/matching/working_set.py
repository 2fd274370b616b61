"""Kernel mean matching for sparse solutions: exact steps on a few rows at a time."""

from __future__ import annotations

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from spatialrisk.numerics.kernels.gaussian import gram
from spatialrisk.numerics.matching.problem import Iterate, Matching

_FIRST_ROWS = 200
_ROUNDS = 100
_LEAST_DAMPING = 1e-10
_RELEASING_PASSES = 6


def box_step(hessian: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Nearly minimise ½dᵀHd + gᵀd over low ≤ d ≤ high and Σd = 0, by block pivoting.

    H is factored once, in place. Entries held at a bound enter as equality constraints, so each
    pass solves only a system of their number. Late passes release nothing, which ends cycling.
    """
    size = len(gradient)
    lower = cholesky(hessian.T, lower=True, overwrite_a=True, check_finite=False)

    def solve(right: np.ndarray, trans: int = 0) -> np.ndarray:
        return solve_triangular(lower, right, lower=True, trans=trans, check_finite=False)

    goal = solve(-gradient)
    normals = np.empty((size + 1, size))  # L⁻¹ times each constraint's normal, the sum's first
    products = np.empty((size + 1, size + 1))
    normals[0] = solve(np.ones(size))
    products[0, 0] = normals[0] @ normals[0]
    slot = np.zeros(size, int)
    known = 1
    side = np.zeros(size, int)  # −1 at the lower bound, 1 at the upper
    for done in range(size + _RELEASING_PASSES):
        held = np.flatnonzero(side)
        if len(held) == size:
            break
        new = held[slot[held] == 0]
        if len(new):
            units = np.zeros((size, len(new)), order="F")
            units[new, np.arange(len(new))] = 1
            added = slice(known, known + len(new))
            slot[new] = np.arange(added.start, added.stop)
            known = added.stop
            normals[added] = solve(units).T
            products[added, :known] = normals[added] @ normals[:known].T
            products[:known, added] = products[added, :known].T
        active = np.append(0, slot[held])
        values = np.where(side[held] < 0, low[held], high[held])
        system = cho_factor(products[active][:, active].T, overwrite_a=True, check_finite=False)
        forces = np.zeros(known)
        forces[active] = cho_solve(
            system, np.append(0, values) - (normals[:known] @ goal)[active], check_finite=False
        )
        step = solve(goal + forces @ normals[:known], trans=1)
        step[held] = values
        moved = np.where(step < low, -1, np.where(step > high, 1, side))
        if done < _RELEASING_PASSES:
            moved[held[forces[slot[held]] * side[held] > 0]] = 0
        if np.array_equal(moved, side):
            return step
        side = moved
    return np.zeros(size)


def _entering(problem: Matching, now: Iterate, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows at a bound that would rather leave it: drawn, so that they are not all neighbours."""
    empty = now.shares <= 0
    full = now.shares >= problem.upper
    free = ~(empty | full)
    price = np.median(now.gradient[free]) if free.any() else now.gradient[~empty].max()
    violation = np.where(empty, price - now.gradient, now.gradient - price) * (empty != full)
    rows = np.flatnonzero(violation > 0)
    if len(rows) > count:
        keys = rng.exponential(size=len(rows)) / violation[rows] ** 2
        keys[np.argmax(violation[rows])] = 0
        rows = rows[np.argpartition(keys, count)[:count]]
    return rows if free.any() else np.append(rows, np.flatnonzero(~empty & (now.gradient == price))[:1])


def _improve(problem: Matching, now: Iterate, rows: np.ndarray, damping: float) -> np.ndarray | None:
    """Better shares that differ only at `rows`, or None if this step finds none."""
    real = np.count_nonzero(rows < problem.n)
    points = problem.discrepancy.source[rows[:real]]
    hessian = gram(points, points)
    hessian.flat[:: real + 1] += problem.ridge + damping
    if real < len(rows):  # the slack has no curvature; a constant adds none along Σd = 0
        hessian = np.pad(hessian, (0, 1)) + 1
    shares = now.shares[rows]
    upper = problem.upper[rows]
    gradient = now.gradient[rows] - np.median(now.gradient[rows])
    try:
        step = box_step(hessian, gradient, -shares, upper - shares)
    except np.linalg.LinAlgError:
        return None
    if not step.any() or abs(step.sum()) > 1e-9:
        return None
    better = now.shares.copy()
    better[rows] = np.where(step == upper - shares, upper, shares + step)
    return better


def solve_sparse(
    problem: Matching, largest: int, enough: float, rng: np.random.Generator
) -> tuple[Iterate, int]:
    """The best point found, and the rounds taken, with at most `largest` rows in a step.

    It also stops once the objective is below `enough`.
    """
    n = problem.n
    start = min(n, max(_FIRST_ROWS, int(2 / problem.upper[0])))
    shares = np.zeros(n + 1)
    shares[rng.choice(n, start, replace=False)] = 1 / start
    shares[-1] = problem.slack
    now = problem.evaluate(shares)
    damping = 1e-3
    for done in range(_ROUNDS):
        free = np.flatnonzero((now.shares > 0) & (now.shares < problem.upper))
        rows = np.union1d(free, _entering(problem, now, max(_FIRST_ROWS // 2, len(free) * 2 // 3), rng))
        if problem.solved(now) or now.objective < enough or len(rows) > largest or damping > 1:
            return now, done
        better = _improve(problem, now, rows, damping)
        after = None if better is None else problem.evaluate(better)
        # The mean of the two gradients gives the exact change of a quadratic.
        if after and (now.gradient + after.gradient) @ (after.shares - now.shares) < 0:
            now = after
            damping = max(damping / 5, _LEAST_DAMPING)
        else:
            damping *= 30
    return now, _ROUNDS
