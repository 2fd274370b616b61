import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gaussian_kde, norm
from sklearn.base import clone

import spatialrisk as sr
from spatialrisk.registry import METHODS, make_weighter

WEIGHTERS = [name for name in METHODS if name != "auto"]


@pytest.mark.parametrize("name", WEIGHTERS)
def test_every_weighter_keeps_the_contract(name, rng):
    X, T = (pd.DataFrame(rng.normal([shift, 0], 1, (300, 2)), columns=["a", "b"]) for shift in (0, 0.8))
    X, T = (side.assign(constant=5.0, twice=2 * side["b"]) for side in (X, T))
    fit = make_weighter(name, 0).fit(X, X["a"] + rng.normal(0, 0.1, 300), X_target=T)
    w = fit.weights_
    assert w.shape == (300,)
    assert w.min() >= 0
    assert w.mean() == pytest.approx(1)
    assert (fit.ess_, fit.max_weight_, fit.converged_) == (
        pytest.approx(w.sum() ** 2 / (w @ w)),
        w.max(),
        True,
    )
    if name != "nw":
        assert abs(np.average(X["a"], weights=w) - T["a"].mean()) < 0.35
        assert fit.mmd_after_ < fit.mmd_before_
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).weights_, w)
    first, again = (
        clone(fit).fit(X[:90], X["a"][:90], X_target=target).weights_
        for target in (T[:90], T.iloc[:90, ::-1])
    )
    np.testing.assert_allclose(again, first, atol=1e-6)
    assert clone(fit).set_params(pca=1).fit(
        X[:90], X["a"][:90], X_target=T[:90]
    ).weights_.mean() == pytest.approx(1)
    for bad, message in [
        (T.drop(columns="b"), "lacks the columns b"),
        (T.assign(a=np.inf), "infinite"),
        (T.to_numpy()[:, :2], "columns"),
    ]:
        with pytest.raises(sr.InputError, match=message):
            clone(fit).fit(X, X["a"], X_target=bad)


@pytest.mark.parametrize(
    ("weighter", "alpha"),
    [
        (sr.KDERatio(), 0),
        (sr.ClassifierRatio(), 0),
        (sr.KMM(ridge=1), 0),
        (sr.KLIEP(), 0),
        (sr.RuLSIF(alpha=0), 0),
        (sr.RuLSIF(alpha=0.5), 0.5),
        (sr.LHSS(), 0),
    ],
)
def test_raw_weights_follow_a_known_density_ratio(weighter, alpha, rng):
    X, T = rng.normal(size=(1500, 1)), rng.normal(0.5, 0.6, (1500, 1))
    p, q = norm.pdf(X[:, 0], 0.5, 0.6), norm.pdf(X[:, 0])
    weights = clone(weighter).set_params(normalize=False).fit(X, X_target=T).weights_
    assert np.abs(weights - p / (alpha * p + (1 - alpha) * q)).mean() < (
        0.3 if isinstance(weighter, sr.ClassifierRatio) else 0.15
    )


def test_kde_ratio_equals_scipy_and_survives_disjoint_domains(rng):
    X, T = rng.normal(size=(200, 3)) * [1, 50, 0.01], rng.normal(0.3, 1, (150, 3)) * [1, 50, 0.01]
    expected = gaussian_kde(T.T)(X.T) / gaussian_kde(X.T)(X.T)
    np.testing.assert_allclose(sr.KDERatio(normalize=False).fit(X, X_target=T).weights_, expected, 1e-6)
    assert sr.KDERatio().fit(X[:, :1], X_target=T[:, :1] + 500).weights_.argmax() == X[:, 0].argmax()


def test_lhss_finds_the_one_shifted_direction(rng):
    X, T = rng.normal(size=(2, 600, 6))
    T[:, 4] = 0.5 * T[:, 4] + 0.7
    fit = sr.LHSS().fit(X, X_target=T)
    assert np.linalg.norm(fit.components_[:, 4]) > 0.95
    assert np.corrcoef(fit.weights_, norm.pdf(X[:, 4], 0.7, 0.5) / norm.pdf(X[:, 4]))[0, 1] > 0.9


def test_pca_is_shared_and_drops_a_small_direction(rng):
    X, T = rng.normal(size=(200, 2)) * [10, 0.01], rng.normal(1, 1, (200, 2)) * [10, 0.01]
    expected = sr.KDERatio().fit(X[:, :1], X_target=T[:, :1]).weights_
    np.testing.assert_allclose(sr.KDERatio(pca=0.95).fit(X, X_target=T).weights_, expected, 1e-3)
