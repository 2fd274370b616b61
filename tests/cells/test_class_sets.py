import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import spatialrisk as sr
from spatialrisk.cells.class_sets import class_thresholds

NAMES = ["bog", "fen", "heath", "wood"]


def field(rng, n):
    """Points, and the true probabilities of their classes."""
    table = pd.DataFrame(rng.random((n, 4)), columns=["x", "y", "a", "b"])
    chances = softmax(2.5 * (table[["a", "b"]].to_numpy() - 0.5) @ [[2, -2, 0, 0], [0, 0, 2, -2]], axis=1)
    drawn = (chances.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)
    return table.assign(label=np.array(NAMES)[drawn]), chances


def assess(samples, target, **options):
    found = sr.assess(samples, target.drop(columns="label"), label="label", compare=False, **options)
    return found, found.predict()


def by_class(cells, kind):
    return cells[[f"{kind}_{name}" for name in NAMES]].to_numpy()


def covered(cells, labels):
    return by_class(cells, "plausible")[labels.to_numpy()[:, None] == np.array(NAMES)].mean()


@pytest.mark.parametrize("level", [0.7, 0.9, 0.95])
@pytest.mark.parametrize("model", ["linear", RidgeClassifier()], ids=["probabilities", "none"])
def test_sets_hold_the_true_class_at_the_level(rng, model, level):
    samples, target = field(rng, 1000)[0], field(rng, 4000)[0]
    _, cells = assess(samples, target, model=model, level=level, max_refits=16)
    assert covered(cells, target["label"]) == pytest.approx(level, abs=0.035)
    assert (by_class(cells, "plausible").sum(axis=1) == cells["n_plausible"]).all()
    assert covered(cells, cells["prediction"]) == 1
    assert by_class(cells, "probability").sum(axis=1) == pytest.approx(1)


def test_an_overconfident_model_is_calibrated(rng):
    samples = field(rng, 800)[0]
    target, chances = field(rng, 3000)
    found, cells = assess(samples, target, model=KNeighborsClassifier(2), max_refits=16)
    own = found.model.predict_proba(target[["a", "b"]])
    ours = by_class(cells, "probability")
    assert np.mean((ours - chances) ** 2) < 0.2 * np.mean((own - chances) ** 2)
    right = ours[cells["prediction"].to_numpy()[:, None] == np.array(NAMES)]
    assert 1 - right.mean() == pytest.approx(found.estimate, abs=1e-3)


def test_each_classs_threshold_is_the_highest_that_keeps_the_level(rng):
    claims = rng.dirichlet(np.full(4, 0.7), 200)
    y = rng.integers(3, size=200)
    shares = rng.dirichlet(np.ones(200))
    thresholds = class_thresholds(claims, y, shares, missed=0.1)
    for label in range(3):
        own = claims[y == label, label]
        kept = [value for value in own if np.average(own >= value, weights=shares[y == label]) >= 0.9]
        assert thresholds[label] == max(kept)
    assert thresholds[3] == 1


def with_a_rare_class(rng, n):
    """Mires are 3% of the area, and nowhere the likeliest class."""
    table = field(rng, n)[0]
    return table.assign(label=table["label"].mask(rng.random(n) < 0.18 * table["a"] ** 5, "mire"))


def test_a_rare_class_is_in_its_own_cells_sets(rng):
    target = with_a_rare_class(rng, 8000)
    _, cells = assess(with_a_rare_class(rng, 1500), target, model="linear", max_refits=16)
    assert (cells["prediction"] != "mire").mean() > 0.99
    assert cells["plausible_mire"][target["label"] == "mire"].mean() == pytest.approx(0.9, abs=0.08)
    assert cells["plausible_mire"].mean() < 0.55


@pytest.mark.parametrize("seed", range(3))
def test_calibration_keeps_the_ranking_of_a_class_with_few_samples(seed):
    rng = np.random.default_rng(seed)
    target = with_a_rare_class(rng, 8000)
    _, cells = assess(with_a_rare_class(rng, 300), target, model="linear", max_refits=16)
    own, calibrated = (
        roc_auc_score(target["label"] == "mire", cells[name])
        for name in ("model_probability_mire", "probability_mire")
    )
    assert calibrated > own - 0.04


def test_a_finished_map_gets_sets(rng):
    (samples, at_samples), (target, at_cells) = field(rng, 800), field(rng, 3000)
    samples["mapped"] = np.array(NAMES)[at_samples.argmax(axis=1)]
    target["mapped"] = np.array(NAMES)[at_cells.argmax(axis=1)]
    _, cells = assess(samples, target, predicted="mapped")
    assert covered(cells, target["label"]) == pytest.approx(0.9, abs=0.035)


def test_a_probability_sample_calibrates_by_its_design_weights(rng):
    """Nothing but the weights tells that bogs were sampled five times as densely."""
    samples, at_samples = field(rng, 6000)
    target, at_cells = field(rng, 3000)
    samples["mapped"] = np.array(NAMES)[at_samples.argmax(axis=1)]
    target["mapped"] = np.array(NAMES)[at_cells.argmax(axis=1)]
    samples["w"] = np.where(samples["label"] == "bog", 1, 5)
    kept = samples[rng.random(6000) < 1 / samples["w"]]
    _, cells = assess(kept, target, predicted="mapped", design_weights="w")
    assert cells["probability_bog"].mean() == pytest.approx(0.25, abs=0.03)


def test_a_class_of_two_samples_gets_an_answer_with_its_reason(rng):
    samples, target = field(rng, 200)[0], field(rng, 300)[0]
    samples.loc[:1, "label"] = "mire"
    found, cells = assess(samples, target, model="linear", max_refits=8)
    assert 0 < cells["probability_mire"].mean() < 0.05
    assert cells["n_plausible"].min() >= 1
    assert "under 5 independent samples (mire)" in " ".join(found.notes)
    with pytest.raises(sr.InputError, match="limits= is for amounts"):
        assess(samples, target, limits=(0, 1))
