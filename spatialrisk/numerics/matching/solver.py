"""Choose a strategy for a kernel mean matching problem, and solve it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.numerics.kernels.gaussian import gram
from spatialrisk.numerics.matching.problem import Discrepancy, Iterate, Matching, project
from spatialrisk.numerics.matching.proximal import LEEWAY, solve_dense
from spatialrisk.numerics.matching.working_set import solve_sparse
from spatialrisk.numerics.parallel import serial_blas

TOLERANCE = 9e-3
SMALL = 1500  # up to this many rows, double precision and a far tighter tolerance cost little
_SPREAD_ROWS = 20_000


@dataclass(frozen=True)
class Solution:
    weights: np.ndarray
    gap: float
    converged: bool
    iterations: int
    strategy: str


def _automatic(problem: Matching, rng: np.random.Generator) -> tuple[Iterate, int, str]:
    n = problem.n
    start = problem.even()
    if problem.solved(start):
        return start, 0, "equal weights"
    rounds = 0
    at_least = 1 / problem.upper[0]  # the bound forces this many non-zero weights
    if problem.ridge < 0.01 and at_least <= min(n / 4, 500):
        # Where the target can be matched perfectly, many solutions are optimal. The dense path
        # finds a spread-out one, whose risk estimate is far less noisy than a sparse one's.
        matched = 1e-3 * problem.tol if n <= _SPREAD_ROWS else 0.0
        sparse, rounds = solve_sparse(problem, int(np.clip(n / 6, SMALL + 1, 4000)), matched, rng)
        if sparse.objective >= matched:
            if problem.solved(sparse):
                return sparse, rounds, "working set"
            if sparse.objective < start.objective / 5:
                start = sparse
    dense, steps = solve_dense(problem, start, rng)
    return dense, rounds + steps, "proximal"


def _with_cvxpy(problem: Matching) -> tuple[Iterate, int, str]:
    import cvxpy as cp

    n = problem.n
    source = problem.discrepancy.source
    w = cp.Variable(n)
    kernel = cp.psd_wrap(gram(source, source) + problem.ridge * np.eye(n))
    objective = cp.quad_form(w, kernel) / n - 2 * problem.discrepancy.target_mean @ w
    off = cp.sum(w) / n - 1
    constraints = [
        w >= 0,
        w <= n * problem.upper[0],
        cp.abs(off) <= problem.slack if problem.slack else off == 0,
    ]
    program = cp.Problem(cp.Minimize(objective), constraints)
    program.solve(solver=cp.CLARABEL)
    if w.value is None:
        raise RuntimeError(f"cvxpy ended with the status {program.status!r}; use solver='auto'.")
    found = np.asarray(w.value) / n
    shares = np.append(found, problem.total - found.sum())
    shares = project(shares, np.ones(n + 1), problem.upper, problem.total)
    return problem.evaluate(shares), program.solver_stats.num_iters or 0, "cvxpy"


def solve(
    discrepancy: Discrepancy,
    bound: float,
    slack: float,
    ridge: float,
    reference: bool,
    rng: np.random.Generator,
) -> Solution:
    """The optimal weights, by the package's solver or, with `reference`, by cvxpy."""
    n = len(discrepancy.source)
    tol = TOLERANCE if n > SMALL else 1e-7 if ridge >= 0.01 else 1e-4
    problem = Matching(discrepancy, bound, slack, ridge, tol)
    with serial_blas():
        best, iterations, strategy = _with_cvxpy(problem) if reference else _automatic(problem, rng)
    converged = best.gap <= LEEWAY * TOLERANCE * best.scale
    return Solution(np.minimum(n * best.shares[:-1], bound), best.gap, converged, iterations, strategy)
