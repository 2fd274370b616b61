import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeRegressor

import spatialrisk as sr
from spatialrisk.weights import shrinkage
from spatialrisk.weights.shrinkage import ShrinkageWarning, supported_strength

pytestmark = pytest.mark.filterwarnings("ignore::spatialrisk.weights.shrinkage.ShrinkageWarning")


def tables(X, y, X_target):
    return pd.DataFrame(X).add_prefix("f").assign(v=y), pd.DataFrame(X_target).add_prefix("f")


def test_the_strength_minimises_the_shift_left_plus_the_price_of_variance(rng):
    n = 200
    for _ in range(20):
        size, before = rng.uniform(2, n - 1), rng.uniform(0.2, 0.6)
        after = before * rng.uniform(0, 0.5)
        weights = np.r_[1 + np.sqrt(n / size - 1), 1 - np.sqrt(n / size - 1)]  # with that effective size

        def cost(s, weights=weights, removable=before**2 - after**2 - 1 / n):
            variance = np.mean((1 - s + s * weights) ** 2) / n
            return (1 - s) ** 2 * removable + shrinkage._VARIANCE_PRICE * variance

        best = minimize_scalar(cost, bounds=(0, 1), method="bounded").x
        assert supported_strength(n, size, before, after) == pytest.approx(best, abs=1e-4)


def test_more_samples_support_more_of_the_same_shift(rng):
    X, T = rng.normal(size=(2000, 2)), rng.normal(0.8, 1, (2000, 2))
    few, many = (sr.KMMW(2).fit(X[:n], X[:n].sum(axis=1), X_target=T).strength_ for n in (40, 2000))
    assert few < 0.7 < 0.9 < many


@pytest.mark.parametrize("method", ["kmm", "kliep", "classifier"])
def test_samples_from_the_target_itself_are_left_almost_unweighted(method, rng):
    X, T = rng.normal(size=(300, 8)), rng.normal(size=(3000, 8))
    model = sr.ShiftAdapted(LinearRegression(), method, shrink=True).fit(X, X[:, 0], X_target=T)
    assert model.weighter_.ess_ > 297


def test_the_figures_describe_the_shrunk_weights(rng):
    X, T = rng.normal(size=(60, 3)), rng.normal(0.7, 1, (400, 3))
    with pytest.warns(ShrinkageWarning, match="too few"):
        model = sr.ShiftAdapted(LinearRegression(), shrink=True).fit(X, X[:, 0] ** 2, X_target=T)
    fit = model.weighter_
    full = sr.KMM(ridge=1).fit(X, X_target=T).weights_
    assert 0 < fit.strength_ < 0.9
    np.testing.assert_allclose(model.weights_, 1 - fit.strength_ + fit.strength_ * full)
    both, signed = np.vstack([X, T]), np.append(model.weights_ / 60, np.full(400, -1 / 400))
    kernel = np.exp(-cdist(both, both, "sqeuclidean") / (2 * fit.bandwidth_**2))
    assert fit.mmd_after_ == pytest.approx(np.sqrt(signed @ kernel @ signed))
    assert fit.ess_ == pytest.approx(60 / np.mean(model.weights_**2))
    by_hand = LinearRegression().fit(X, X[:, 0] ** 2, model.weights_)
    np.testing.assert_allclose(model.predict(T), by_hand.predict(T))


def few_rows_of_many_classes(rng):
    y = np.arange(120) % 24
    return np.c_[rng.normal(size=(24, 20))[y] + rng.normal(size=(120, 20)), np.ones(120)], y


def test_too_few_rows_for_a_projection_keep_every_feature_that_varies(rng):
    X, y = few_rows_of_many_classes(rng)
    with pytest.warns(ShrinkageWarning, match="No projection"):
        fit = sr.KMMW().fit(X, y, X_target=X + 0.3)
    assert (fit.projection_dropped_, fit.n_components_) == (True, 20)
    np.testing.assert_array_equal(fit.transform(X), X[:, :20])
    assert sr.KMMW(3).fit(X, y, X_target=X + 0.3).transform(X).shape == (120, 3)


@pytest.mark.parametrize("seed", range(4))
def test_ample_rows_keep_a_projection_that_only_ties_with_all_the_features(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1000, 2))
    fit = sr.KMMW().fit(X, X[:, 0] + rng.normal(size=1000), X_target=X + 0.3)
    assert fit.n_components_ == 1
    assert fit.feature_importances_[0] > 0.95


def test_the_papers_method_never_shrinks(rng):
    X, y = few_rows_of_many_classes(rng)
    with warnings.catch_warnings(action="error", category=ShrinkageWarning):
        fit = sr.KMMW(shrink=False).fit(X, y, X_target=X + 0.3)
    assert fit.n_components_ < 20
    assert (fit.strength_, fit.projection_dropped_) == (1, False)


class Informed(RegressorMixin, BaseEstimator):
    """It knows the true function, but only of the features as they were given."""

    def fit(self, X, y, sample_weight):
        return self

    def predict(self, X):
        return np.sin(X.sum(axis=1) / 2)


@pytest.mark.parametrize(("learner", "kept"), [(DecisionTreeRegressor(random_state=0), 1), (Informed(), 8)])
def test_a_projection_is_kept_only_for_a_learner_that_it_helps(learner, kept, rng):
    X, T = rng.normal(size=(400, 8)), rng.normal(0.2, 1, (400, 8))
    y = np.sin(X.sum(axis=1) / 2) + rng.normal(0, 0.1, 400)
    assert sr.KMMW().fit(X, y, X_target=T).n_components_ == 1
    model = sr.ShiftAdapted(learner, "kmm-w", shrink=True).fit(X, y, X_target=T)
    assert model.weighter_.n_components_ == kept
    assert np.mean((model.predict(T) - np.sin(T.sum(axis=1) / 2)) ** 2) < 0.05


@pytest.mark.parametrize("labels", [["a"] * 29 + ["b"], ["a", "b"] * 14 + ["c", "d"], ["a"] * 28 + ["b"] * 2])
def test_rare_classes_do_not_break_the_trial(labels, rng):
    X = rng.normal(size=(30, 3))
    model = sr.ShiftAdapted(LogisticRegression(), sr.KMMW(1), shrink=True).fit(X, labels, X_target=X + 1)
    assert set(model.classes_) == set(labels)


def test_without_a_projection_the_learner_sees_the_features_and_not_their_principal_components(rng):
    X = rng.normal(size=(200, 8))
    y = np.sin(X.sum(axis=1) / 2)
    model = sr.ShiftAdapted(Informed(), sr.KMMW(pca=2), shrink=True).fit(X, y, X_target=X + 0.3)
    np.testing.assert_allclose(model.predict(X), y)


def test_adapt_and_weights_say_what_they_gave_up_in_their_notes(rng):
    X, y = few_rows_of_many_classes(rng)
    samples, target = tables(X[:, :20], y, X[:, :20] + 0.5)
    options = {"label": "v", "task": "classification", "method": "kmm-w"}
    with warnings.catch_warnings(action="error", category=ShrinkageWarning):
        results = (
            sr.adapt(samples, target, model="linear", **options),
            sr.sample_weights(samples, target, **options),
        )
    for result in results:
        facts = result.to_dict()
        assert (facts["projection_dropped"], facts["n_components"]) == (True, 20)
        assert f"to {facts['strength']:.0%} of their strength" in repr(result)
        assert "No projection is used" in repr(result)
        assert "The projection has" not in repr(result)


def test_adapt_keeps_the_gain_of_weights_that_the_samples_support(rng):
    X, T = rng.normal(size=(1000, 1)), rng.normal(1.2, 0.4, (400, 1))
    plain, weighted = (
        sr.adapt(*tables(X, X[:, 0] ** 2, T), label="v", model="linear", method=method)
        for method in ("nw", "kmm")
    )
    before, after = (np.mean((one.layer["prediction"] - T[:, 0] ** 2) ** 2) for one in (plain, weighted))
    assert after < before / 4
    assert plain.to_dict()["notes"] == weighted.to_dict()["notes"]


def test_adapt_without_a_shift_is_the_unweighted_model(rng):
    X = rng.normal(size=(200, 6))
    y = X[:, 0] + rng.normal(size=200)
    T = rng.normal(size=(5000, 6))
    found = sr.adapt(*tables(X, y, T), label="v", model=LinearRegression())
    assert "All samples count the same" in repr(found)
    np.testing.assert_allclose(found.layer["prediction"], LinearRegression().fit(X, y).predict(T), atol=1e-5)
