"""KMM-W's search, choice of dimension included, beside the paper's dense n³ algorithm.

python benchmarks/kmmw.py
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from common import show, timed
from scipy.linalg import cho_factor, cho_solve

import spatialrisk as sr
from spatialrisk.numerics.kernels.projected import kernel, pull_back
from spatialrisk.numerics.parallel import serial_blas
from spatialrisk.weights import sufficient


@dataclass(frozen=True)
class DenseCost(sufficient.ConditionalCovariance):
    """ε·Tr[G_Y (G_W + nεI)⁻¹] with the whole centred Gram matrix."""

    def fit(self, W: np.ndarray) -> sufficient.Fit:
        n, gram = len(self.X), kernel(self.X @ W, self.X @ W, self.bandwidth)
        means, centred = gram.mean(axis=0), self.F - self.F.mean(axis=0)
        system = gram - means - means[:, None] + means.mean()
        system.flat[:: n + 1] += n * sufficient.epsilon(n)
        solved = cho_solve(cho_factor(system.T, overwrite_a=True, check_finite=False), centred)
        cost, intercept = (
            sufficient.epsilon(n) * float(np.vdot(centred, solved)),
            self.F.mean(axis=0) - means @ solved,
        )
        return sufficient.Fit(cost, solved, intercept, n * sufficient.epsilon(n) * solved, gram, gram)

    def __call__(self, W: np.ndarray) -> tuple[float, np.ndarray]:
        fit = self.fit(W)
        weighted = (-sufficient.epsilon(len(self.X)) * fit.coefficients) @ fit.coefficients.T * fit.cross
        return fit.cost, pull_back(self.X, self.X, W, self.bandwidth, weighted)


class DenseSearch(sufficient.ProjectionSearch):
    """It gets the same starts, steps and stopping rule, which the paper's algorithm lacks."""

    def cost_near(self, W: np.ndarray) -> DenseCost:
        return DenseCost(self.X, self.F, self.X, super().cost_near(W).bandwidth)


def data(n: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    planted, X = np.linalg.qr(rng.normal(size=(40, 2)))[0], rng.normal(size=(n, 40))
    z = X @ planted
    return X, np.sin(z[:, 0]) + z[:, 1] ** 2 / 2 + rng.normal(0, 0.3, n)


def dense(X: np.ndarray, F: np.ndarray) -> np.ndarray:
    with serial_blas():
        return sufficient.find_projection(
            X, F, sufficient.choose_dimension(X, F, DenseSearch)[0], DenseSearch
        ).W


def main() -> None:
    X, y = data(20_000)
    F = sufficient.response_factor(y, False, np.random.default_rng(0))
    fits = {
        n: timed(sr.KMMW().fit, X[:n], y[:n], X_target=X[-n:] + 0.3) for n in (200, 2000, 20_000)
    }  # the first warms up
    found = {f"KMMW, n = {n:,}": (fit.components_.T, seconds) for n, (fit, seconds) in list(fits.items())[1:]}
    found["dense, n = 2,000"] = timed(dense, X[:2000], F[:2000])
    rows = {
        name: {
            "d": W.shape[1],
            "s": seconds,
            "held-out cost": DenseSearch(X[:2000], F[:2000])
            .cost_near(W)
            .held_out(W, X[-5000:], F[-5000:])
            .mean(),
        }
        for name, (W, seconds) in found.items()
    }
    show("KMM-W with 40 features", pd.DataFrame(rows).T, ".4g")


if __name__ == "__main__":
    main()
