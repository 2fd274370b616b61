import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier

import spatialrisk as sr
from spatialrisk.cells.class_sets import fit_sets
from spatialrisk.risk.figures.class_model import ClassFit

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


def test_the_threshold_is_the_highest_that_keeps_the_level(rng):
    chances = rng.dirichlet(np.full(4, 0.7), 200)
    fit = ClassFit(model=None, rows=None, at_rows=None, at_cells=chances)
    mapped = chances.argmax(axis=1)

    def kept(threshold):
        return (chances * ((chances >= threshold) | (np.arange(4) == mapped[:, None]))).sum() / 200

    best = max(value for value in chances.ravel() if kept(value) >= 0.9)
    assert fit_sets(fit, mapped, names=NAMES, level=0.9, extrapolation=0).threshold == pytest.approx(best)
    assert fit_sets(fit, mapped, names=NAMES, level=0.9, extrapolation=0.3).threshold < 0.9 * best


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
