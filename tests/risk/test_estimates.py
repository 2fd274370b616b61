import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

import spatialrisk as sr
from spatialrisk.metrics.metric import Metric
from spatialrisk.registry import METHODS
from spatialrisk.tasks.predictions import Predictions


@pytest.mark.parametrize("method", [name for name in METHODS if name != "nw"])
def test_risk_approaches_its_closed_form(method, rng):
    X, T = rng.normal(size=(900, 2)), rng.normal([0.6, 0], 0.7, (900, 2))
    found = sr.estimate_risk(np.exp(X[:, 0] / 2), X, X_target=T, method=method)
    truth = np.exp(0.3 + 0.35**2 / 2)
    assert abs(found.estimate - truth) < 0.4 * abs(found.naive - truth)
    assert found.estimate == pytest.approx(np.mean(found.weights * np.exp(X[:, 0] / 2)))
    assert found.interval[0] < found.estimate < found.interval[1]


@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_equal_scikit_learn(classes, rng):
    y, chances, numbers = (
        rng.integers(0, classes, 99),
        rng.dirichlet(np.ones(classes), 99),
        rng.normal(size=99),
    )
    votes, values = Predictions(chances.argmax(axis=1), chances), Predictions(numbers)
    for name, predicted, expected in [
        ("rmse", values, metrics.root_mean_squared_error(y, numbers)),
        ("mse", values, metrics.mean_squared_error(y, numbers)),
        ("mae", values, metrics.mean_absolute_error(y, numbers)),
        ("accuracy", votes, metrics.accuracy_score(y, votes.values)),
        ("error_rate", votes, metrics.zero_one_loss(y, votes.values)),
        ("log_loss", votes, metrics.log_loss(y, chances)),
        ("brier", votes, metrics.brier_score_loss(y, chances[:, 1] if classes == 2 else chances)),
    ]:
        metric = Metric.named(name)
        assert metric.figure(metric.loss(y, predicted).mean()) == pytest.approx(expected)


def survey(rng, n=300, **columns):
    table = pd.DataFrame(rng.random((n, 4)), columns=["x", "y", "a", "b"])
    return table.assign(value=table["a"] + rng.normal(0, 0.2, n)).assign(**columns)


def assess(samples, target, **options):
    found = sr.assess(
        samples,
        target,
        **{"label": "value", "model": "linear", "features": ["a", "b"], "compare": False} | options,
    )
    assert np.isfinite(
        [
            found.estimate,
            *found.interval,
            found.naive,
            *found.weights,
            *found.table.astype(float).to_numpy().ravel(),
        ]
    ).all()
    assert found.interval[0] <= found.estimate <= found.interval[1]
    return found


def test_auto_sees_the_distance_that_random_folds_hide(rng):
    def field(xy):
        return np.sin(12 * xy[:, 0]) * np.cos(9 * xy[:, 1])

    xy, cells = rng.random((40, 2)).repeat(12, axis=0) + rng.normal(0, 0.008, (480, 2)), rng.random((3000, 2))
    samples, target = (
        pd.DataFrame(xy, columns=["x", "y"]).assign(value=field(xy)),
        pd.DataFrame(cells, columns=["x", "y"]),
    )
    found = assess(samples, target, model="knn", features=None)
    truth = np.sqrt(np.mean((found.cells["prediction"] - field(cells)) ** 2))
    assert found.naive < 0.3 * truth
    assert found.interval[0] < truth < found.interval[1]
    assert found.estimate == pytest.approx(truth, rel=0.25)
    assert found.verdict != "reliable"
    assert found.lcf_auc > 0.15


def test_a_random_sample_is_reliable_and_another_region_is_not(rng):
    samples, target = survey(rng, 500), survey(rng, 2000)
    near, far = assess(samples, target), assess(samples, target.assign(x=target["x"] + 30))
    assert (near.verdict, far.verdict) == ("reliable", "unreliable")
    assert near.estimate == pytest.approx(0.2, rel=0.1)
    assert (near.bias, near.r2) == (
        pytest.approx(0, abs=0.03),
        pytest.approx(1 / 12 / (1 / 12 + 0.04), abs=0.06),
    )
    assert far.estimate >= far.naive
    assert np.ptp(far.interval) > 3 * np.ptp(near.interval)
    assert "farther from the samples" in far.reasons[0]


@pytest.mark.long
def test_interval_covers_a_known_error_under_shift():
    covered = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        samples, target = survey(rng, a=rng.beta(1, 2, 300), guess=0.0), survey(rng, 600)
        found = assess(
            samples.assign(value=rng.normal(0, 0.2 + samples["a"])), target, model=None, predicted="guess"
        )
        covered.append(found.interval[0] < np.sqrt(np.mean((0.2 + target["a"]) ** 2)) < found.interval[1])
        assert np.ptp(found.interval) < 0.6 * found.estimate
    assert sum(covered) >= 16


class Counting(LinearRegression):
    fits = 0

    def fit(self, X, y):
        Counting.fits += 1
        return super().fit(X, y)


@pytest.mark.parametrize("budget", [3, 12, 40])
def test_refits_stay_within_the_budget(budget, rng):
    Counting.fits = 0
    samples, target = survey(rng, 400, year=rng.integers(2000, 2010, 400)), survey(rng, year=2011)
    found = assess(samples, target, model=Counting(), max_refits=budget, time="year", parallel=False)
    assert budget - 2 <= Counting.fits == found.diagnostics["refits"] <= budget


class NeedsTheExtreme(LinearRegression):
    def fit(self, X, y):
        if y.max() < 5:
            raise RuntimeError("no luck")
        return super().fit(X, y)


def test_a_model_that_fails_on_a_fold_gives_a_reason(rng):
    samples = survey(rng)
    with pytest.raises(sr.InputError, match="no luck"):
        assess(samples, survey(rng), model=NeedsTheExtreme())
    samples.loc[0, "value"] = 6
    for method in ("auto", "kmm"):
        assert any(
            "no luck" in reason
            for reason in assess(samples, survey(rng), model=NeedsTheExtreme(), method=method).reasons
        )


def test_awkward_samples_give_a_reason_or_an_error(rng):
    target = survey(rng)
    assert "effective sample size" in " ".join(assess(survey(rng, 30), target, compare=True).reasons)
    exact = assess(survey(rng, value=2.5), target, model=DummyRegressor(), compare=True)
    assert (exact.estimate, exact.verdict != "reliable") == (0, True)
    assert "zero" in " ".join(exact.reasons)
    perfect = assess(
        survey(rng, value=["a", "b"] * 150, guess=["a", "b"] * 150), target, model=None, predicted="guess"
    )
    assert perfect.estimate == 0 < perfect.interval[1] < 0.03
    rare = survey(rng, value=["rare", *["a", "b"] * 149, "a"])
    assert "class rare is missing" in " ".join(assess(rare, target, metric="log_loss").reasons)
    huddled = survey(rng, x=rng.normal(0.5, 1e-4, 300), y=rng.normal(0.5, 1e-4, 300))
    assert assess(huddled, target).verdict == "unreliable"
    with pytest.raises(sr.InputError, match="one location"):
        assess(survey(rng, x=0.5, y=0.5), target)


def test_classification_tables_and_metrics_agree(rng):
    samples, target = survey(rng), survey(rng, 1000)
    samples["value"] = np.digitize(samples["value"], [0.3, 0.7])
    errors, accuracy = (
        assess(samples, target, model=LogisticRegression(), metric=metric) for metric in (None, "accuracy")
    )
    truth = pd.crosstab(errors.cells["prediction"], np.digitize(target["value"], [0.3, 0.7]), normalize=True)
    np.testing.assert_allclose(errors.confusion, truth, atol=0.05)
    assert np.trace(errors.confusion) == pytest.approx(accuracy.estimate) == 1 - errors.estimate
    np.testing.assert_allclose(
        errors.classes["users_accuracy"], np.diag(truth) / truth.sum(axis=1), atol=0.12
    )
    assert 0 < assess(samples, target, model=LogisticRegression(), metric="brier").estimate < 2 / 3
    assert assess(samples, target, model=LinearSVC()).estimate < 0.5
    with pytest.raises(sr.InputError, match="probabilities"):
        assess(samples, target, model=LinearSVC(), metric="log_loss")


def test_no_cell_is_expected_to_lose_more_than_any_sample_did(rng):
    samples = survey(rng, value=lambda table: np.exp(8 * table["a"]) * rng.normal(size=300), guess=0.0)
    found = assess(samples, survey(rng, a=3.0, b=-3.0, guess=1e4), model=None, predicted="guess")
    assert found.naive < found.estimate <= samples["value"].abs().max()


def test_a_random_sample_is_judged_by_its_random_folds(rng):
    """Folds at a distance lose far more on a rough field, and must not leak into the estimate."""
    samples, target = (
        survey(rng, n, value=lambda t: np.sin(25 * t["x"]) * np.cos(20 * t["y"])) for n in (800, 3000)
    )
    found = assess(samples, target, model="knn", features=["x", "y"])
    by_scale = found.pooled.groupby("scale").agg({"loss": "mean", "weight": "sum"})
    assert by_scale["loss"]["spatial 10"] > 4 * by_scale["loss"]["random"]
    assert by_scale["weight"]["random"] > 0.95
    assert found.estimate == pytest.approx(found.naive, rel=0.05)


def test_a_slope_is_not_followed_past_the_samples(rng):
    samples = survey(rng, value=lambda table: np.exp(table["a"]) * rng.normal(size=300), guess=0.0)
    target = survey(rng, a=np.tile([3.0, 300.0], 150), b=0.5, x=0.5, y=0.5)
    losses = assess(samples, target, model=None, predicted="guess").cells["expected_loss"]
    np.testing.assert_allclose(losses[::2], losses[1::2])


def test_untested_gaps_widen_a_finished_maps_interval_upward(rng):
    xy = rng.random((15, 2)).repeat(20, axis=0) + rng.normal(0, 0.003, (300, 2))
    target, options = survey(rng, 1000), {"model": None, "predicted": "guess"}
    spread = survey(rng, guess=lambda table: table["a"])
    reaches = [
        np.abs(np.log(np.divide(found.interval, found.estimate)))
        for samples in (spread, spread.assign(x=xy[:, 0], y=xy[:, 1]))
        for found in [assess(samples, target, **options)]
    ]
    assert reaches[0][1] < 1.25 * reaches[0][0]
    assert reaches[1][1] > 1.4 * reaches[1][0]


def test_a_custom_loss_may_be_signed(rng):
    samples = survey(rng, guess=lambda table: table["a"] + 1)
    found = assess(
        samples, survey(rng), model=None, predicted="guess", metric=lambda y, predicted: y - predicted
    )
    assert found.estimate == pytest.approx(-1, abs=0.05)
