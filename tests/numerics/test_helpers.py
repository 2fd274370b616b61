import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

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
    model = GLM.fit(X, y, shares, logistic, ridge=0.01)
    residuals = shares * (y - model(X))
    assert residuals.sum() == pytest.approx(0, abs=1e-7)
    np.testing.assert_allclose(residuals @ X, 0.01 * model.coefficients[1:], atol=1e-7)


@pytest.mark.parametrize(("logistic", "value"), [(False, 0), (True, 0), (True, 1)])
def test_a_glm_of_a_response_at_its_bound_predicts_that_bound(logistic, value, rng):
    X = rng.normal(size=(20, 2))
    model = GLM.fit(X, np.full(20, value), np.full(20, 0.05), logistic, ridge=0.01)
    np.testing.assert_allclose(model(X), value, atol=1e-9)


def test_a_conditional_logit_of_two_classes_is_the_logistic_regression_on_their_difference(rng):
    X = rng.normal(size=(300, 2, 3))
    chosen = (rng.logistic(size=300) < (X[:, 1] - X[:, 0]) @ [1, -2, 0]).astype(int)
    shares = rng.dirichlet(np.ones(300))
    expected = LogisticRegression(C=100, tol=1e-10, fit_intercept=False).fit(
        X[:, 1] - X[:, 0], chosen, shares
    )
    found = conditional_logit(X, chosen, shares, prior=np.zeros(3), ridge=0.01)
    np.testing.assert_allclose(found, expected.coef_[0], atol=1e-4)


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
