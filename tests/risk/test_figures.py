"""The bias, R², class accuracies, F1 and AUC: their values over a shifted target, and their intervals."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy.spatial import KDTree
from scipy.special import expit, ndtri, softmax
from sklearn.metrics import f1_score, roc_auc_score

import spatialrisk as sr
from spatialrisk.metrics import scores
from spatialrisk.tasks.predictions import Predictions

QUICK = {"compare": False, "threshold_folds": "random"}


def holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def test_the_bias_is_predicted_minus_observed_over_the_target(places, assess_errors, rng):
    samples = places(rng, 1000)
    target = places(rng, 500, a=rng.uniform(0.6, 0.9, 500))
    found = assess_errors(samples, target, 4 * samples["a"] + rng.normal(0, 0.1, 1000), method="kmm")
    assert found.bias == pytest.approx(-3, abs=0.15)


def test_the_confusion_matrix_has_the_maps_own_class_shares(places, rng):
    samples = places(rng, 400, guess=["oak", "elm"] * 200)
    samples["seen"] = np.where(rng.random(400) < 0.2, "oak", samples["guess"])
    target = places(rng, 500, guess=["oak"] * 450 + ["elm"] * 50)
    found = sr.assess(samples, target, label="seen", predicted="guess", compare=False)
    assert found.confusion.sum(axis="columns").to_dict() == pytest.approx({"elm": 0.1, "oak": 0.9}, abs=0.01)


def test_r2_is_of_the_labels_spread_over_the_target(places, assess_errors, rng):
    """The target's labels have a variance of 9 + 1, and the samples' only 1 + 1."""
    samples = places(rng, 1000, guess=rng.normal(0, 1, 1000))
    found = assess_errors(samples, places(rng, 2000, guess=rng.normal(0, 3, 2000)), rng.normal(size=1000))
    assert found.r2 == pytest.approx(0.9, abs=0.04)


def test_plots_where_the_label_is_high_give_a_map_that_is_too_high_elsewhere(places, rng):
    """A model that ignores the place predicts the plots' mean, and random folds show no bias at all."""
    x = np.append(rng.random(150), rng.uniform(0.8, 1, 350))
    samples = places(rng, 500, x=x, v=rng.normal(10 * x, 1))
    found = sr.assess(samples, places(rng, 1000), label="v", model="linear", features=["a", "b"], **QUICK)
    truth = found.cells["prediction"].mean() - 5
    assert truth > 2.5
    assert found.bias > 0.4 * truth
    assert holds(found.bias_interval, truth)


@pytest.mark.parametrize(("design", "draws", "most"), [(False, 30, 0.95), (True, 150, 0.8)])
@pytest.mark.long
def test_the_intervals_of_bias_and_r2_cover(design, draws, most, places, assess_errors, rng):
    """The map is 0.5 too high, with noise of 1, on a spread of 2."""
    target = None if design else places(rng, 400, guess=2 * ndtri(np.linspace(0.001, 0.999, 400)))
    found = []
    for _ in range(draws):
        samples = places(rng, 150, guess=rng.normal(0, 2, 150))
        if design:
            samples = samples.drop(columns=["x", "y"])  # so that no map is made
        errors = rng.normal(-0.5, 1, 150)
        found.append(assess_errors(samples, target, errors, level=0.7, simple_random=design))
    assert 0.6 <= np.mean([holds(each.bias_interval, 0.5) for each in found]) <= most
    assert 0.6 <= np.mean([holds(each.r2_interval, 1 - 1.25 / 5) for each in found]) <= most


@pytest.mark.parametrize("stray", [-5000, 1e6])
def test_one_stray_cell_changes_no_figure_and_is_named(stray, places, assess_errors, rng):
    samples = places(rng, 300, guess=rng.normal(size=300))
    target = places(rng, 1500, guess=rng.normal(size=1500))
    errors = rng.normal(size=300)
    clean = assess_errors(samples, target, errors)
    target.loc[0, "guess"] = stray
    found = assess_errors(samples, target, errors)
    assert (found.r2, found.bias) == pytest.approx((clean.r2, clean.bias), abs=0.02)
    assert clean.verdict == "reliable" != found.verdict
    assert "far beyond the labels" in " ".join(found.reasons)


def test_the_summary_says_what_has_no_skill(places, assess_errors, rng):
    samples = places(rng, 300, guess=rng.normal(size=300))
    noise = rng.normal(size=300)
    useless = assess_errors(
        samples,
        places(rng, 500, guess=rng.normal(size=500)),
        noise - noise.mean() - samples["guess"] + samples["guess"].mean(),
    )
    text = " ".join(str(useless).split())
    assert useless.r2 == pytest.approx(-1, abs=0.3)
    assert "worse than one that gave every cell the target's true mean" in text
    assert "its sign is not known" in text


@pytest.mark.parametrize("n_classes", [2, 4])
def test_weighted_scores_equal_scikit_learns(n_classes, rng):
    probabilities = rng.multinomial(10, np.ones(n_classes) / n_classes, 300) / 10  # with ties
    y = (probabilities + rng.random((300, n_classes)) / 2).argmax(axis=1)
    predicted = Predictions(probabilities.argmax(axis=1), probabilities)
    shares = rng.dirichlet(np.ones(300))
    truth = y[:, None] == np.arange(n_classes)
    f1 = f1_score(y, predicted.values, average="macro", sample_weight=shares)
    auc = np.mean(
        [roc_auc_score(y == k, probabilities[:, k], sample_weight=shares) for k in range(n_classes)]
    )
    for score, expected in ((scores.f1, f1), (scores.auc, auc)):
        found = score(predicted, truth, shares)
        assert found.value == pytest.approx(expected)
        nudged = score(predicted, truth, (1 - 1e-6) * shares + 1e-6 * (np.arange(300) == 7))
        assert found.influence[7] == pytest.approx((nudged.value - found.value) / 1e-6, rel=1e-3)


def presences(places, rng, n, a):
    """The species is easy to tell where `a` is far from a half."""
    rows = places(rng, n, a=a)
    return rows.assign(seen=(rng.random(n) < expit(12 * (rows["a"] - 0.5))).astype(int))


@pytest.mark.parametrize("method", ["auto", "kmm"])
@pytest.mark.parametrize("metric", ["auc", "f1"])
def test_scores_are_corrected_for_the_shift(metric, method, places, rng):
    samples = presences(places, rng, 1500, a=rng.random(1500))
    target = presences(places, rng, 5000, a=rng.uniform(0.35, 0.65, 5000))
    truth = {
        "auc": roc_auc_score(target["seen"], target["a"]),
        "f1": f1_score(target["seen"], target["a"] > 0.5, average="macro"),
    }[metric]
    options = {"label": "seen", "model": "linear", "features": ["a", "b"], "max_refits": 8}
    found = sr.assess(samples, target.drop(columns="seen"), metric=metric, method=method, **options, **QUICK)
    assert found.naive > truth + 0.12
    assert found.estimate == pytest.approx(truth, abs=0.06)
    assert holds(found.interval, truth)


def test_a_score_reaches_zones_the_comparison_and_the_ranking(scene):
    halves = gpd.GeoSeries(
        [shapely.box(x, 5_000_000, x + 4000, 5_006_000) for x in (500_000, 504_000)], crs=32632
    )
    options = {"label": "cover", "metric": "f1", "max_refits": 8}
    found = sr.assess(scene.plots, scene.predictors, model="linear", zones=halves, **options)
    classes = found.classes
    harmonic = 2 / (1 / classes["users_accuracy"] + 1 / classes["producers_accuracy"])
    assert found.estimate == pytest.approx(harmonic.mean())
    by_hand = f1_score(found.samples["cover"], found.samples["prediction"], average="macro")
    assert (found.naive, found.table.loc["random_cv", "estimate"]) == pytest.approx((by_hand, by_hand))
    assert found.zones["estimate"].between(0.3, 1).all()
    ranked = sr.select_models(["linear", "knn"], scene.plots, scene.predictors, **options)
    assert ranked["estimate"].is_monotonic_decreasing
    assert tuple(ranked.loc["linear", ["estimate", "verdict"]]) == (
        pytest.approx(found.estimate),
        found.verdict,
    )


@pytest.mark.long
def test_a_probability_samples_auc_covers(places, rng):
    def draw(n):
        rows = presences(places, rng, n, a=rng.random(n))
        return rows.assign(chance=rows["a"])[["seen", "chance"]]

    everything = draw(50_000)
    truth = roc_auc_score(everything["seen"], everything["chance"])
    options = {"label": "seen", "predicted": "chance", "metric": "auc", "simple_random": True, "level": 0.7}
    covered = [holds(sr.assess(draw(300), **options).interval, truth) for _ in range(80)]
    assert np.mean(covered) == pytest.approx(0.7, abs=0.13)


def test_the_auc_of_small_classes_is_that_of_a_map_which_has_seen_them(places, rng):
    """Each class has a corner of its own, so a spatial fold holds all of it out."""

    def draw(n):
        rows = places(rng, n)
        ground = rows[["x", "y"]].rank(pct=True).to_numpy()
        rows = rows.assign(a=ground[:, 0] + rng.normal(0, 0.1, n), b=ground[:, 1] + rng.normal(0, 0.1, n))
        return rows.assign(seen=(ground * 3.999).astype(int) @ [4, 1])

    samples, target = draw(4000), draw(3000)
    camps = KDTree(samples[["x", "y"]]).query(samples.groupby("seen")[["x", "y"]].first(), 12)[1]
    options = {"label": "seen", "task": "classification", "model": "linear", "features": ["a", "b"]}
    zones = gpd.GeoDataFrame(
        geometry=[shapely.box(*target[["x", "y"]].min() - 1, *target[["x", "y"]].max() + 1)]
    )
    found = sr.assess(
        samples.iloc[np.unique(camps)],
        target.drop(columns="seen"),
        metric="auc",
        zones=zones,
        **options,
        **QUICK,
    )
    chances = found.model.predict_proba(target[["a", "b"]])
    truth = roc_auc_score(target["seen"], chances, multi_class="ovr")
    assert found.estimate == pytest.approx(truth, abs=0.07)
    assert found.zones["estimate"].iloc[0] == pytest.approx(found.estimate, abs=0.005)


def test_a_class_with_one_sample_is_not_scored_by_a_model_that_lacks_it(places, rng):
    samples = presences(places, rng, 300, a=rng.random(300))
    samples.loc[samples["b"].idxmax(), "seen"] = 2
    options = {"label": "seen", "task": "classification", "model": "linear", "features": ["a", "b"]}
    found = sr.assess(samples, places(rng, 500), metric="auc", simple_random=True, **options, **QUICK)
    assert found.naive < 0.7 < 0.9 < found.estimate
    assert found.interval[0] < 0.75


def test_a_rare_class_without_a_hit_does_not_make_f1_sure(places, rng):
    seen = np.array(["oak"] * 200 + ["elm"] * 197 + ["yew"] * 3)
    samples = places(rng, 400, seen=seen, guess=np.where(seen == "yew", "oak", seen))
    found = sr.assess(samples, label="seen", predicted="guess", metric="f1", simple_random=True)
    assert found.estimate == pytest.approx(2 / 3, abs=0.01)
    assert holds(found.interval, (2 + 0.4) / 3)  # three misses are likely enough if 40% of yews are found
    assert found.verdict != "reliable"


def test_a_zones_auc_comes_from_its_own_probability_sample(places, rng):
    samples, target = (presences(places, rng, n, a=rng.random(n)) for n in (400, 2000))
    left, bottom, right, top = *target[["x", "y"]].min() - 1, *target[["x", "y"]].max() + 1
    middle = (left + right) / 2
    for side in (samples, target):
        side["chance"] = np.where(side["x"] < middle, side["a"], side["b"])
    halves = [shapely.box(left, bottom, middle, top), shapely.box(middle, bottom, right, top)]
    options = {"label": "seen", "predicted": "chance", "metric": "auc", "simple_random": True}
    found = sr.assess(
        samples, target.drop(columns="seen"), zones=gpd.GeoDataFrame(geometry=halves), **options
    )
    own = [roc_auc_score(half["seen"], half["chance"]) for _, half in samples.groupby(samples["x"] > middle)]
    assert found.zones["estimate"].tolist() == pytest.approx(own)


def test_auc_needs_probabilities_and_is_no_loss(places, rng):
    samples = places(rng, 100, guess=["oak", "elm"] * 50, seen=rng.choice(["oak", "elm"], 100))
    with pytest.raises(sr.InputError, match="needs class probabilities"):
        sr.assess(samples, places(rng, 100), label="seen", predicted="guess", metric="auc", **QUICK)
    with pytest.raises(sr.InputError, match="no mean of losses"):
        sr.estimate_risk([0, 1], [0, 1], X_target=[1], metric="auc")


@pytest.mark.long
def test_class_accuracies_follow_the_target_and_their_intervals_cover(places, rng):
    def draw(n, top):
        rows = places(rng, n, a=top * rng.random(n))
        chances = softmax(6 * np.column_stack([rows["a"], rows["b"], np.full(n, 0.5)]), axis=1)
        return rows.assign(guess=chances.argmax(axis=1), seen=rng.multinomial(1, chances).argmax(axis=1))

    def scored():
        target = draw(4000, top=0.7)  # a new one each time, since its own figures are noisy too
        right = target["guess"] == target["seen"]
        options = {"label": "seen", "predicted": "guess", "features": ["a", "b"], "task": "classification"}
        return sr.assess(draw(500, top=1), target.drop(columns="seen"), **options, **QUICK).classes.assign(
            users_accuracy_true=right.groupby(target["guess"]).mean().to_numpy(),
            producers_accuracy_true=right.groupby(target["seen"]).mean().to_numpy(),
            area_share_true=np.bincount(target["seen"]) / len(target),
        )

    tables = pd.concat(scored() for _ in range(40))
    for name in ("users_accuracy", "producers_accuracy", "area_share"):
        found, low, high, true = (tables[name + end] for end in ("", "_low", "_high", "_true"))
        assert (found - true).groupby("class").mean().abs().max() < 0.055
        assert true.between(low, high).mean() >= 0.8
        assert np.median(high - low) < 0.3
