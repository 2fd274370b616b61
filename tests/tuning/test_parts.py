import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from spatialrisk.numerics import gaussian_process
from spatialrisk.numerics.gaussian_process import GaussianProcess
from spatialrisk.tuning.blending import blend_shares, simplex_minimum
from spatialrisk.tuning.selection import round_sizes


@pytest.mark.parametrize("seed", range(5))
def test_the_simplex_minimum_is_cvxpys(seed):
    rng = np.random.default_rng(seed)
    errors = rng.normal(size=(40, 6)) * rng.uniform(0.2, 2, 6) + rng.normal(size=(40, 1)) * rng.uniform(
        0, 3, 6
    )
    shares = cp.Variable(6, nonneg=True)
    cp.Problem(cp.Minimize(cp.sum_squares(errors @ shares)), [cp.sum(shares) == 1]).solve()
    assert simplex_minimum(errors.T @ errors) == pytest.approx(shares.value, abs=1e-4)


def test_a_blend_follows_the_weights_and_drops_what_is_far_worse(rng):
    near = np.arange(2000) < 1000
    errors = rng.normal(size=(4, 2000, 1))
    errors[0, ~near] *= 10
    errors[1, near] *= 10
    errors[2] *= 1e9
    errors[3] *= 10
    assert blend_shares(errors, near / 1000) == pytest.approx([1, 0, 0, 0])
    assert blend_shares(errors, ~near / 1000) == pytest.approx([0, 1, 0, 0])
    assert blend_shares(errors[[0, 0]], near / 1000) == pytest.approx([0.5, 0.5])
    assert blend_shares(errors * [[[1]], [[0]], [[1]], [[1]]], near / 1000) == pytest.approx([0, 1, 0, 0])


def test_the_rounds_go_from_all_predictors_to_one():
    assert round_sizes(1) == []
    for width in (2, 3, 20, 64, 5000):
        sizes = round_sizes(width)
        assert width > sizes[0] >= sizes[-1] == 1
        assert len(sizes) <= 8


def test_the_gaussian_process_predicts_as_scikit_learns(rng):
    X = rng.normal(size=(120, 2))
    Y = np.sin(2 * X[:, :1]) + X[:, 1:] + rng.normal(0, 0.3, (120, 1))
    found = GaussianProcess.fit(X, None, Y)
    smooth, linear, noise = found.variances
    kernel = smooth * kernels.Matern(0.67 * 3**0.5, nu=1.5) + linear * kernels.DotProduct(1e-9) + 1

    def theirs(rows):
        return GaussianProcessRegressor(kernel, alpha=noise + 1e-3, optimizer=None).fit(X[rows], Y[rows])

    assert found.predict(X + 0.1, None)[:, 0] == pytest.approx(theirs(slice(None)).predict(X + 0.1), abs=1e-6)
    left_out = [Y[row, 0] - theirs(np.arange(120) != row).predict(X[[row]])[0] for row in range(120)]
    assert found.noise == pytest.approx(np.mean(np.square(left_out)))


def test_its_variances_converge_to_the_likeliest(rng, monkeypatch):
    monkeypatch.setattr(gaussian_process, "_STEPS", 200)
    monkeypatch.setattr(gaussian_process, "_PRIOR_WEIGHT", 0)
    groups = rng.integers(20, size=150)
    parts = np.array([groups[:, None] == groups, np.eye(150)], float)
    Y = rng.normal(0, 0.8, (20, 2))[groups] + rng.normal(0, 0.5, (150, 2))

    def deviance(logs):
        matrix = np.tensordot(np.exp(logs), parts, axes=1) + 1
        return 2 * np.linalg.slogdet(matrix)[1] + np.sum(Y * np.linalg.solve(matrix, Y))

    best = np.exp(minimize(deviance, [0, 0]).x)
    assert gaussian_process._likeliest_variances(parts, Y) == pytest.approx(best, rel=1e-3)
