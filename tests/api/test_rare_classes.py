"""A rare class: the trivial map to compare with, the threshold, and the model's own probabilities."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, brier_score_loss

import spatialrisk as sr
from spatialrisk.risk.fitted import TYPICAL_MISS

QUICK = {"label": "present", "compare": False, "max_refits": 6, "threshold_folds": "random"}


@pytest.fixture(scope="module")
def ground():
    """Samples and a target, in about 7% of which a species is present with a known chance."""
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(rng.random((4000, 3)), columns=["x", "y", "wet"])
    cells["chance"] = 0.3 / (1 + np.exp(12 * (0.78 - cells["wet"])))
    cells["present"] = (rng.random(4000) < cells["chance"]).astype(int)
    return cells[:800].drop(columns="chance"), cells[800:]


def assess(ground, **options):
    samples, target = ground
    return sr.assess(samples, target[["x", "y", "wet"]], features=["wet"], **QUICK | options)


def words(result):
    return " ".join(str(result).split())


def test_a_map_without_skill_is_called_no_better_than_the_trivial_one(ground):
    found = assess(ground, model="linear")
    assert found.baseline_accuracy == pytest.approx(1 - ground[1]["present"].mean(), abs=0.02)
    assert f"everywhere would be {found.baseline_accuracy:.1%} accurate, so this one is no better" in words(
        found
    )


def test_a_good_map_is_set_beside_the_trivial_one_without_that_remark(scene):
    found = sr.assess(scene.plots, scene.predictors, model="linear", **QUICK | {"label": "cover"})
    assert found.baseline_accuracy == pytest.approx(np.mean(scene.biomass[scene.valid] > 4), abs=0.05)
    assert "everywhere would be" in words(found)
    assert "no better" not in words(found)
    assert "threshold=" not in words(found)


@pytest.mark.parametrize("rare", [1, 0])
def test_the_suggested_threshold_does_what_the_note_says(rare, ground):
    samples, target = (
        side.assign(present=side["present"] == rare).astype({"present": int}) for side in ground
    )
    first = assess((samples, target), model="linear")
    (note,) = [note for note in first.notes if "threshold=" in note]
    threshold = float(note.split("threshold= to ")[1].split(",")[0])
    found = assess((samples, target), model="linear", threshold=threshold)
    mapped = found.predict()["prediction"].to_numpy()
    assert np.array_equal(mapped, found.model.predict_proba(target[["wet"]])[:, 1] >= threshold)
    before, after = (
        balanced_accuracy_score(target["present"], each.predict()["prediction"]) for each in (first, found)
    )
    assert after > before + 0.2
    assert found.estimate == pytest.approx(np.mean(mapped != target["present"]), abs=0.04)


def test_a_threshold_reaches_given_probabilities_and_the_other_verbs(ground):
    samples, target = ground
    chance = 0.3 / (1 + np.exp(12 * (0.78 - samples["wet"])))
    given = sr.assess(samples.assign(chance=chance), target, predicted="chance", threshold=0.1, **QUICK)
    assert np.array_equal(given.predict()["prediction"], target["chance"] >= 0.1)
    options = {"label": "present", "features": ["wet"], "threshold": 0.1}
    tuned = sr.tune(samples, target, models=["linear", "knn"], max_fits=20, **options).assessment.predict()
    assert np.array_equal(tuned["prediction"], tuned["model_probability_1"] >= 0.1 - 1e-7)
    adapted = sr.adapt(samples, target, model="linear", **options)
    assert 0.15 < adapted.layer["prediction"].mean() < 0.4
    assert "wherever its probability is 0.1 or more" in words(adapted)
    assert sr.select_models(["linear"], samples, target, max_refits=4, **options)["estimate"].iloc[0] > 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 10}, "between 0 and 1"),
        ({"threshold": 0.1, "model": RidgeClassifier()}, "needs probabilities"),
        ({"threshold": 0.1, "predicted": "guess"}, "needs probabilities"),
        ({"threshold": 0.1, "task": "regression"}, "is for classes"),
        ({"threshold": 0.1, "label": "kind"}, "for two classes"),
    ],
)
def test_a_threshold_that_cannot_apply_is_refused(options, message, ground):
    samples, target = ground
    samples = samples.assign(guess=samples["present"], kind=np.resize(list("abc"), len(samples)))
    with pytest.raises(sr.InputError, match=message):
        assess((samples, target), **options)


def test_the_brier_score_is_that_of_a_map_that_is_delivered(ground):
    found = assess(ground, model=LogisticRegression(class_weight="balanced"), metric="brier")
    maps = found.predict()
    own = found.model.predict_proba(ground[1][["wet"]])[:, 1]
    np.testing.assert_allclose(maps["model_probability_1"], own)
    assert found.estimate == pytest.approx(brier_score_loss(ground[1]["present"], own), rel=0.15)
    assert brier_score_loss(ground[1]["present"], maps["probability_1"]) < found.interval[0]
    assert "scores the model's own probabilities" in words(found)
    assert "model_probability_1" not in assess(ground, model=RidgeClassifier()).predict()


def test_an_auc_has_the_verdict_of_its_own_interval(ground):
    samples, target = ground
    found = assess((samples[:450], target), model="linear", metric="auc")
    assert 0.1 < np.ptp(found.interval) <= 0.19
    assert found.verdict == "caution"
    assert f"typically {TYPICAL_MISS['auc']['caution'][0]} off the true AUC" in words(found)


def test_a_threshold_leaves_the_estimated_area_and_its_interval_alone(ground):
    columns = ["area_share", "area_share_low", "area_share_high"]
    plain, generous = (assess(ground, model="linear", threshold=cut).classes[columns] for cut in (None, 0.02))
    np.testing.assert_allclose(generous, plain, atol=0.025)
