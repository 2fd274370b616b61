"""Kernel mean matching (Huang et al. 2007), as Serov et al. (2026) use it for spatial risk."""

from __future__ import annotations

from typing import Any

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.numerics.matching.problem import Discrepancy
from spatialrisk.numerics.matching.solver import SMALL, solve
from spatialrisk.weights.base import Weighter, default_bandwidth
from spatialrisk.weights.shrinkage import RIDGE

_CVXPY_ROWS = 5000


class KMM(Weighter):
    """The weights that minimise the MMD between the weighted source and the target.

    Beyond every weighter's attributes, `fit` sets `bandwidth_`, `duality_gap_` (a proven bound on
    how far MMD² is above its optimum), `n_iter_` and `solver_` (the strategy that was chosen).

    Args:
        bound: The largest raw weight (B).
        bandwidth: σ of the kernel exp(−d²/2σ²); by default the median source distance over √(ln n).
        slack: How far the mean raw weight may be from 1 (ε).
        ridge: Added to the kernel's diagonal, to spread the weight over more rows.
        solver: "auto", or "cvxpy" for the slow, dense reference.
        pca: Weigh on this many principal components of both domains, or this share of the variance.
        normalize: Scale the weights to a mean of 1.
        random_state: The seed.

    Example:
        >>> KMM().fit([[0.0], [1.0], [5.0]], X_target=[[0.0], [0.0], [1.0]]).weights_.round(2)
        array([2., 1., 0.])
    """

    def __init__(
        self,
        *,
        bound: float = 1000,
        bandwidth: float | None = None,
        slack: float = 0,
        ridge: float = 0,
        solver: str = "auto",
        pca: float | None = None,
        normalize: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.bound = bound
        self.bandwidth = bandwidth
        self.slack = slack
        self.ridge = ridge
        self.solver = solver
        self.pca = pca
        self.normalize = normalize
        self.random_state = random_state

    def _check(self, n: int) -> None:
        if not (0 <= self.slack < np.inf and 0 <= self.ridge < np.inf):
            raise InputError(f"slack and ridge must be 0 or more, not {self.slack} and {self.ridge}.")
        if not (self.bound > 0 and self.bound >= 1 - self.slack):
            raise InputError(f"No weights under bound={self.bound} can have a mean of 1; raise bound.")
        if self.bandwidth is not None and not 0 < self.bandwidth < np.inf:
            raise InputError(
                f"bandwidth must be positive, not {self.bandwidth}; leave it out for the default."
            )
        if self.solver not in ("auto", "cvxpy"):
            raise InputError(f"Unknown solver {self.solver!r}; choose auto or cvxpy.")
        if self.solver == "cvxpy" and n > _CVXPY_ROWS:
            raise InputError(
                f"solver='cvxpy' takes up to {_CVXPY_ROWS:,} rows, not {n:,}; use solver='auto'."
            )

    def _ratio(self, X: np.ndarray, y: Any, X_target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        self._check(len(X))
        reference = self.solver == "cvxpy"
        self.bandwidth_ = self.bandwidth or default_bandwidth(X, X_target, rng)
        self._discrepancy = Discrepancy(X, X_target, self.bandwidth_, rng, reference or len(X) <= SMALL)
        ridge = max(self.ridge, RIDGE) if self._shrinks else self.ridge
        solution = solve(self._discrepancy, self.bound, self.slack, ridge, reference, rng)
        self.duality_gap_ = solution.gap
        self.converged_ = solution.converged
        self.n_iter_ = solution.iterations
        self.solver_ = solution.strategy
        # Copies of a row share its weight evenly, which leaves the MMD as it is.
        copies = np.unique(X, axis=0, return_inverse=True)[1].ravel()
        return np.minimum(np.bincount(copies, solution.weights) / np.bincount(copies), self.bound)[copies]
