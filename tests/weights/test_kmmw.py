import pickle
from functools import partial

import numpy as np
import pytest
import sklearn
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import spatialrisk as sr
from spatialrisk.numerics.grassmann import orthonormal
from spatialrisk.weights import lhss, sufficient
from spatialrisk.weights.basis import Domains
from spatialrisk.weights.rulsif import Tuned


def test_cost_equals_the_papers_trace(rng):
    X, y, W = rng.normal(size=(60, 4)), rng.integers(0, 3, 60), orthonormal(rng.normal(size=(4, 2)))
    centring = np.eye(60) - 1 / 60
    labels, rows = (
        centring @ K @ centring for K in (y[:, None] == y, np.exp(-cdist(X @ W, X @ W, "sqeuclidean") / 2))
    )
    trace = np.trace(labels @ np.linalg.inv(rows + 60 * sufficient.epsilon(60) * np.eye(60)))
    cost = sufficient.ConditionalCovariance(X, sufficient.response_factor(y, True, rng), X, 1.0)(W)[0]
    assert cost == pytest.approx(sufficient.epsilon(60) * trace / (np.trace(labels) / 60), rel=1e-3)


@pytest.mark.parametrize("method", ["kmm-w", "lhss"])
def test_gradient_equals_finite_differences(method, rng):
    X, W = rng.normal(size=(80, 5)), orthonormal(rng.normal(size=(5, 2)))
    cost = sufficient.ConditionalCovariance(
        X, sufficient.response_factor(X[:, 0] ** 2, False, rng), X[:15], 1.0
    )
    cost = (
        cost
        if method == "kmm-w"
        else partial(lhss.fit_error, Domains(X[:50], X[50:] + 0.5), Tuned(1.0, 0.1, 0))
    )
    numeric = approx_fprime(W.ravel(), lambda w: cost(w.reshape(5, 2))[0], 1e-6)
    np.testing.assert_allclose(cost(W)[1].ravel(), numeric, atol=1e-4)


@pytest.mark.parametrize(
    ("label", "dimension"),
    [
        (lambda z: np.sin(z[:, 0]), 1),
        (lambda z: z[:, 0] ** 2, 1),
        (lambda z: z[:, 0] + z[:, 1] ** 2, 2),
        (lambda z: np.hypot(*z.T) > 1.2, 2),
    ],
)
def test_recovers_a_planted_subspace(label, dimension, rng):
    X, planted = rng.normal(size=(600, 10)), orthonormal(rng.normal(size=(10, 2)))
    y = label(X @ planted + rng.normal(0, 0.1, (600, 2)))
    fit = sr.KMMW().fit(X, y, X_target=X + 0.2)
    assert fit.n_components_ == dimension
    np.testing.assert_allclose(fit.components_ @ fit.components_.T, np.eye(dimension), atol=1e-9)
    assert np.linalg.svd(fit.components_ @ planted[:, :dimension])[1].min() > 0.97
    np.testing.assert_allclose(fit.transform(X), X @ fit.components_.T)


def test_ignores_a_shifted_but_irrelevant_feature(rng):
    X, T = rng.normal(size=(500, 5)), rng.normal([0.5, 0, 0, 0, 4], 1, (500, 5))
    fit = sr.KMMW().fit(X, X[:, 0] + rng.normal(0, 0.2, 500), X_target=T)
    assert fit.feature_importances_[4] < 0.01
    assert np.average(X[:, 0], weights=fit.weights_) == pytest.approx(T[:, 0].mean(), abs=0.15)
    assert fit.ess_ > 1.5 * sr.KMM().fit(X, X_target=T).ess_


def test_more_features_than_rows(rng):
    signal = rng.normal(size=(100, 1))
    X = signal * rng.normal(size=150) + rng.normal(0, 0.5, (100, 150))
    fit = sr.KMMW(1).fit(X[:50], signal[:50, 0], X_target=X[50:])
    assert abs(np.corrcoef(fit.transform(X[50:])[:, 0], signal[50:, 0])[0, 1]) > 0.9


def test_no_loss_chooses_its_own_weight(rng):
    X = rng.normal(size=(150, 3))
    losses = X[:, 0] ** 2
    heavy = sr.estimate_risk(losses, X, X_target=X + 0.3, method="kmm-w").weights
    row = heavy.argmax()
    changed = sr.estimate_risk(
        losses + 50 * (np.arange(150) == row), X, X_target=X + 0.3, method="kmm-w"
    ).weights
    assert changed[row] == pytest.approx(heavy[row])
    assert not np.allclose(changed, heavy)


def test_adapted_model_is_the_weighted_fit_and_beats_the_plain_one(rng):
    X, T = rng.normal(size=(400, 1)), rng.normal(1.2, 0.4, (400, 1))
    y = X[:, 0] ** 2
    model = pickle.loads(
        pickle.dumps(clone(sr.ShiftAdapted(LinearRegression(), sr.KMM())).fit(X, y, X_target=T))
    )
    by_hand = LinearRegression().fit(X, y, sr.KMM().fit(X, X_target=T).weights_)
    np.testing.assert_allclose(model.predict(T), by_hand.predict(T))
    assert model.score(T, T[:, 0] ** 2) > 0.8 > LinearRegression().fit(X, y).score(T, T[:, 0] ** 2)


@pytest.mark.parametrize("weighter", [sr.KMM(ridge=1), sr.KMMW(1)])
def test_adapted_model_behind_a_scaler_gets_a_scaled_target(weighter, rng):
    X, T = rng.normal(100, [1, 30], (200, 2)), rng.normal([100.5, 100], [1, 30], (200, 2))
    y, scaler = X[:, 0] + rng.normal(0, 0.5, 200) > 100, StandardScaler().fit(X)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [("scale", StandardScaler()), ("model", sr.ShiftAdapted(LogisticRegression(), weighter))]
        pipeline = Pipeline(steps, transform_input=["X_target"]).fit(X, y, X_target=T)
    direct = clone(pipeline[-1]).fit(scaler.transform(X), y, X_target=scaler.transform(T))
    assert is_classifier(pipeline)
    np.testing.assert_allclose(pipeline.predict_proba(T), direct.predict_proba(scaler.transform(T)))


def test_bad_input_is_named(rng):
    X = rng.normal(size=(50, 3))
    for model, y, message in [
        (sr.KMMW(), np.ones(50), "constant"),
        (sr.KMMW(), None, "label"),
        (sr.KMMW(4), X[:, 0], "3 features"),
        (sr.ShiftAdapted(KNeighborsRegressor()), X[:, 0], "sample_weight"),
    ]:
        with pytest.raises(sr.InputError, match=message):
            model.fit(X, y, X_target=X)
