import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.exceptions import ConvergenceWarning

import spatialrisk as sr
from spatialrisk.numerics.kernels import gaussian as kernels
from spatialrisk.numerics.matching import proximal


def rbf(a, b, sigma):
    return np.exp(-cdist(a, b, "sqeuclidean") / (2 * sigma**2))


def objective(w, X, T, sigma, ridge=0):
    p = w / len(w)
    return (
        p @ rbf(X, X, sigma) @ p
        - 2 * p @ rbf(X, T, sigma).mean(axis=1)
        + rbf(T, T, sigma).mean()
        + ridge * p @ p
    )


def problem(case, rng):
    X, T = rng.normal(size=(150, 3)), rng.normal(0.7, 0.8, (120, 3))
    return {
        "shifted": (X, T, {}),
        "tight bound": (X, T, {"bound": 1.5}),
        "bound of ten": (X, T + 1, {"bound": 10}),
        "slack": (X, T + 1, {"slack": 0.3}),
        "ridge": (X, T, {"ridge": 0.5}),
        "ridge, slack and bound": (X, T, {"ridge": 0.1, "slack": 0.1, "bound": 4}),
        "duplicated rows": (np.tile(X[:30], (5, 1)), T, {}),
        "one feature": (X[:, :1], T[:, :1], {}),
        "identical": (X, X, {}),
        "disjoint": (X, T + 40, {}),
        "many features": (rng.normal(size=(100, 200)), rng.normal(0.1, 1, (80, 200)), {}),
    }[case]


@pytest.mark.parametrize(
    "case",
    [
        "shifted",
        "tight bound",
        "bound of ten",
        "slack",
        "ridge",
        "ridge, slack and bound",
        "duplicated rows",
        "one feature",
        "identical",
        "disjoint",
        "many features",
    ],
)
def test_agrees_with_cvxpy_within_its_own_gap(case, rng):
    X, T, options = problem(case, rng)
    ours, theirs = (
        sr.KMM(solver=solver, normalize=False, **options).fit(X, X_target=T) for solver in ("auto", "cvxpy")
    )
    value, best = (
        objective(fit.weights_, X, T, ours.bandwidth_, options.get("ridge", 0)) for fit in (ours, theirs)
    )
    assert ours.converged_
    assert value == pytest.approx(best, rel=1e-3, abs=1e-7)
    assert value - best <= ours.duality_gap_ + 1e-10
    assert 0 <= ours.weights_.min() <= ours.weights_.max() <= options.get("bound", 1000)
    assert abs(ours.weights_.mean() - 1) <= options.get("slack", 0) + 1e-9
    if "ridge" in options:
        np.testing.assert_allclose(ours.weights_, theirs.weights_, atol=0.01)


def test_reference_solver_solves_the_papers_problem(rng):
    X, T, _ = problem("shifted", rng)
    fit = sr.KMM(bound=5, solver="cvxpy").fit(X, X_target=T)
    sigma, w = np.sqrt(np.median(pdist(X) ** 2) / np.log(len(X))), cp.Variable(len(X))
    cost = cp.quad_form(w, cp.psd_wrap(rbf(X, X, sigma))) / 2 - len(X) * rbf(X, T, sigma).mean(axis=1) @ w
    cp.Problem(cp.Minimize(cost), [w >= 0, w <= 5, cp.sum(w) == len(X)]).solve(cp.CLARABEL)
    assert fit.bandwidth_ == pytest.approx(sigma)
    assert fit.mmd_after_**2 == pytest.approx(objective(w.value, X, T, sigma), rel=1e-4)
    assert fit.mmd_before_**2 == pytest.approx(objective(np.ones(len(X)), X, T, sigma))


@pytest.mark.parametrize(("dimensions", "shift"), [(2, 0.0), (2, 2.0), (4, 1.5), (30, 0.1)])
def test_single_precision_path_is_optimal_by_a_dense_gap(dimensions, shift, rng):
    X, T = rng.normal(size=(2500, dimensions)), rng.normal(shift, 1, (1500, dimensions))
    fit = sr.KMM().fit(X, X_target=T)
    p, value = fit.weights_ / len(X), objective(fit.weights_, X, T, fit.bandwidth_)
    gradient = 2 * (rbf(X, X, fit.bandwidth_) @ p - rbf(X, T, fit.bandwidth_).mean(axis=1))
    gap = min(gradient @ p - np.sort(gradient)[:3] @ [0.4, 0.4, 0.2], value)
    assert gap <= 0.05 * max(value, 1e-4)
    assert fit.duality_gap_ == pytest.approx(gap, abs=4e-7)
    assert fit.mmd_after_**2 == pytest.approx(value, abs=2e-7)


@pytest.mark.parametrize(("n", "m", "dimensions"), [(1, 1, 1), (7, 33, 2), (2001, 1700, 5), (300, 500, 150)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_streamed_products_equal_dense_ones(n, m, dimensions, dtype, rng):
    X, T, sigma = rng.normal(size=(n, dimensions)), rng.normal(size=(m, dimensions)), dimensions**0.5
    T[0] += 100  # far enough to underflow
    rows, columns, vector = (
        kernels.Points.scaled(X, 0, sigma),
        kernels.Points.scaled(T, 0, sigma),
        rng.random(m),
    )
    np.testing.assert_allclose(
        kernels.kernel_product(rows, columns, vector, dtype), rbf(X, T, sigma) @ vector, 1e-5, 1e-12
    )
    np.testing.assert_allclose(
        kernels.self_product(columns, vector, dtype)[1:], (rbf(T, T, sigma) @ vector)[1:], 1e-5
    )


def test_memory_is_far_below_a_kernel_matrix(rng):
    X, T = rng.normal(size=(15_000, 3)), rng.normal(2, 1, (25_000, 3))
    tracemalloc.start()
    fit = sr.KMM().fit(X, X_target=T)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.converged_
    assert peak < 0.1 * 4 * len(X) ** 2


def test_copies_share_their_weight_and_identical_domains_need_none(rng):
    X = rng.normal(size=(40, 2))
    np.testing.assert_allclose(sr.KMM().fit(X, X_target=X).weights_, 1)
    weights = sr.KMM().fit(np.tile(X, (2, 1)), X_target=X + 1).weights_
    np.testing.assert_array_equal(weights[:40], weights[40:])


def test_stopping_short_is_reported(monkeypatch, rng):
    monkeypatch.setattr(proximal, "_STEPS", 0)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        fit = sr.KMM(ridge=1).fit(rng.normal(size=(50, 2)), X_target=rng.normal(2, 1, (50, 2)))
    assert not fit.converged_


@pytest.mark.parametrize("options", [{"bound": 0.5}, {"ridge": -1}, {"bandwidth": 0}, {"solver": "magic"}])
def test_bad_options_are_named(options):
    with pytest.raises(sr.InputError, match=next(iter(options))):
        sr.KMM(**options).fit([[0], [1]], X_target=[[1]])
