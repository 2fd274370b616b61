import cvxpy as cp
import numpy as np
import pytest

from spatialrisk.numerics.glm import GLM, conditional_logit
from spatialrisk.numerics.grassmann import minimise
from spatialrisk.numerics.pspline import rising_spline
from spatialrisk.numerics.trees.randomised import Trees


@pytest.mark.parametrize("logistic", [False, True])
def test_a_glm_solves_its_penalised_score_equations(logistic, rng):
    X = rng.normal(size=(500, 3))
    shares = rng.dirichlet(np.ones(500))
    counts = rng.poisson(np.exp(X[:, 0] / 2))
    y = np.minimum(counts, 1) if logistic else counts
    model = GLM.fit(X, y, shares, logistic=logistic, ridge=0.01, rising=np.zeros(X.shape[1], bool))
    residuals = shares * (y - model(X))
    assert residuals.sum() == pytest.approx(0, abs=1e-7)
    np.testing.assert_allclose(residuals @ X, 0.01 * model.coefficients[1:], atol=1e-7)


@pytest.mark.parametrize(("logistic", "value"), [(False, 0), (True, 0), (True, 1)])
def test_a_glm_of_a_response_at_its_bound_predicts_that_bound(logistic, value, rng):
    X = rng.normal(size=(20, 2))
    model = GLM.fit(
        X,
        np.full(20, value),
        np.full(20, 0.05),
        logistic=logistic,
        ridge=0.01,
        rising=np.zeros(X.shape[1], bool),
    )
    np.testing.assert_allclose(model(X), value, atol=1e-9)


def test_a_glm_with_rising_slopes_is_cvxpys(rng):
    X = rng.normal(size=(200, 3))
    y = rng.poisson(np.exp(X @ [0.5, -0.4, -0.3]))
    shares = rng.dirichlet(np.ones(200))
    slopes = cp.Variable(3)
    linear = X @ slopes + cp.Variable()
    cost = shares @ (cp.exp(linear) - cp.multiply(y, linear)) + 0.01 * cp.sum_squares(slopes) / 2
    cp.Problem(cp.Minimize(cost), [slopes[:2] >= 0]).solve()
    model = GLM.fit(X, y, shares, logistic=False, ridge=0.01, rising=np.array([True, True, False]))
    np.testing.assert_allclose(model.coefficients[1:], slopes.value, atol=1e-3)
    assert model.coefficients[2] == 0


def test_a_conditional_logit_is_cvxpys(rng):
    X = rng.normal(size=(150, 3, 2))
    chosen = np.argmax(X @ [1, -1] + [1, 0, -2] + rng.gumbel(size=(150, 3)), axis=1)
    shares = rng.dirichlet(np.ones(150))
    slopes = cp.Variable(2, nonneg=True)
    intercepts = cp.Variable(3)
    linear = cp.vstack([X[:, label] @ slopes + intercepts[label] for label in range(3)]).T
    deviance = shares @ (cp.log_sum_exp(linear, axis=1) - linear[np.arange(150), chosen])
    penalty = 0.1 * cp.sum_squares(slopes - 0.5) + 0.01 * cp.sum_squares(intercepts)
    cp.Problem(cp.Minimize(deviance + penalty / 2)).solve()
    found = conditional_logit(X, chosen, shares, prior=np.full(2, 0.5), ridges=(0.1, 0.01))
    np.testing.assert_allclose(np.hstack(found), np.append(slopes.value, intercepts.value), atol=1e-3)


def test_trees_learn_a_step_and_find_its_feature(rng):
    X, new = rng.random((2, 800, 4))
    trees = Trees.grow(X, (X[:, 2:3] > 0.5) * 1.0, 20, rng)
    predicted = trees.means(trees.leaves(X), X[:, 2] > 0.5)[trees.leaves(new)].mean(axis=0)
    assert np.mean((predicted > 0.5) == (new[:, 2] > 0.5)) > 0.97
    assert trees.importances[2] > 0.9


def test_grassmann_finds_the_leading_eigenvectors(rng):
    matrix = np.diag([9.0, 7, 3, 2, 1])
    W, converged = minimise(
        lambda W: (-np.trace(W.T @ matrix @ W), -2 * matrix @ W), rng.normal(size=(5, 2)), 200, 1e-12
    )
    assert converged
    np.testing.assert_allclose(W @ W.T, np.diag([1, 1, 0, 0, 0]), atol=1e-4)


def test_spline_follows_a_square_and_never_falls(rng):
    x = np.linspace(1, 2, 200)
    np.testing.assert_allclose(rising_spline(x, x**2, 20)(x, 1), 2 * x, rtol=0.01)
    assert rising_spline(x, rng.normal(size=200), 20)(x, 1).min() > -1e-9
