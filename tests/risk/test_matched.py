"""Each step of `auto`, on a case that only that step gets right."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

import spatialrisk as sr
from spatialrisk.risk.matched.estimator import correct_by_matching, trust_in_matching
from spatialrisk.risk.matched.loss_model import RandomFoldPrior, Scaler, regress_losses


def test_matching_makes_the_fitted_loss_that_of_the_samples_like_the_target(places, assess_errors, rng):
    """The map errs most at middling values. No slope shows that, and the target is all middling."""
    samples = places(rng, 4000, guess=rng.uniform(0, 10, 4000))
    target = places(rng, 1000, guess=rng.normal(7, 0.5, 1000))
    spread = 0.3 + 2 * np.exp(-(((samples["guess"] - 7) / 1.5) ** 2))
    found = assess_errors(samples, target, rng.normal(0, spread))
    fitted = np.average(found.pooled["expected_loss"], weights=found.pooled["weight"])
    assert fitted == pytest.approx(found.diagnostics["weighted_loss"], rel=0.03)
    assert np.average(samples["guess"], weights=found.weights) > 5.6  # from 5, toward the target


@pytest.mark.parametrize(("size", "likeness", "power"), [(150, 0, 0.5), (1350, 0, 0.9), (10, 1, 1)])
def test_a_correction_from_few_samples_is_only_partly_applied(size, likeness, power):
    """A flat regression fits 2, while the rows that have the weight lose 3."""
    rows = pd.DataFrame(
        {"sample": range(2000), "scale": "random", "local_loss": 1.0, "loss": [1.0, 3] * 1000}
    )
    every = np.ones(2000, bool)
    scaler = Scaler.fit(rows, every, squared_error=1)
    prior = RandomFoldPrior.fit(scaler, rows, rows, every)
    model = regress_losses(
        rows, scaler, counted=every, shares=prior.shares, frequencies=every, binary=False, squared=False
    )
    trust = trust_in_matching(size, replace(prior, likeness=likeness))
    corrected = correct_by_matching(model, rows, np.tile([0, 1e-3], 1000), trust)
    assert corrected.expected(rows) == pytest.approx(2 * 1.5**power, rel=1e-3)


def test_samples_in_a_small_target_speak_for_it(places, assess_errors, rng):
    samples = places(rng, 2000)
    target = places(rng, 500, x=rng.random(500) / 3, y=rng.random(500) / 3)
    inside = (samples["x"] < 0.4) & (samples["y"] < 0.4)
    found = assess_errors(samples, target, rng.normal(0, np.where(inside, 3, 1)))
    assert found.naive < 1.7
    assert found.estimate == pytest.approx(3, rel=0.15)


def test_a_finished_map_may_fail_where_the_label_shows_nothing(places, assess_errors, rng):
    """The errors peak in a band of `b`, while the label follows ten other features."""
    names = list("cdefghijkl")
    samples, target = (places(rng, n, **{name: rng.random(n) for name in names}) for n in (1500, 600))
    errors = rng.normal(0, np.where(np.abs(samples["b"] - 0.5) < 0.1, 3, 0.5))
    samples["guess"] = 100 * samples[names].sum(axis=1) - errors
    found = assess_errors(samples, target, errors, features=["b", *names])
    band = np.abs(found.cells["b"] - 0.5) < 0.08
    assert found.cells["expected_error"][band].mean() > 2 * found.cells["expected_error"][~band].median()


def test_ground_beyond_every_fold_gets_the_worst_scales_loss(places, rng):
    """Holding out a large region costs most, but the quiet cells would otherwise be taken for easy."""
    samples = places(rng, 400, v=lambda t: rng.normal(t["x"], 0.05 + 2 * t["a"]))
    target = places(rng, 300, a=0.05, x=50.0)
    found = sr.assess(samples, target, label="v", model=DummyRegressor(), max_refits=12, compare=False)
    assert found.estimate**2 == pytest.approx(found.pooled.groupby("scale")["loss"].mean().max())


def test_a_large_correction_comes_with_a_wider_interval_that_covers(places, assess_errors, rng):
    samples = places(rng, 3000)
    errors = rng.normal(0, np.exp(3 * samples["a"]))
    found = assess_errors(samples, places(rng, 500, a=rng.uniform(0.1, 0.3, 500)), errors, metric="mse")
    truth = (np.exp(1.8) - np.exp(0.6)) / 1.2
    assert found.naive > 10 * truth
    assert found.interval[0] < truth < found.interval[1]
    sampling_alone = 1.645 * np.sqrt(2 / found.diagnostics["ess"])
    assert np.log(found.estimate / found.interval[0]) > 2 * sampling_alone


def test_one_huge_error_does_not_set_the_slopes(places, assess_errors, rng):
    """The errors are alike everywhere, but for one at the highest prediction."""
    samples = places(rng, 500, guess=np.linspace(0, 1, 500))
    errors = np.append(rng.normal(size=499), 40)
    found = assess_errors(samples, places(rng, 1000, guess=np.linspace(0, 1, 1000)), errors)
    mapped = found.cells["expected_error"]
    assert mapped[-100:].mean() < 2 * mapped[:100].mean()


def test_plots_on_a_grid_are_not_judged_by_a_whole_step(rng):
    """A held-out plot is a step from the rest, and the cells are well under half a step."""
    field = gaussian_filter(rng.normal(size=(120, 120)), 4)
    cells = pd.DataFrame(np.argwhere(np.isfinite(field)), columns=["x", "y"]).assign(v=field.ravel())
    plots = cells.query("x % 6 == 3 and y % 6 == 3")
    target = cells.sample(2000, random_state=0)
    model = KNeighborsRegressor(3, weights="distance")
    found = sr.assess(plots, target[["x", "y"]], label="v", model=model, compare=False)
    truth = np.sqrt(np.mean((found.cells["prediction"] - target["v"].to_numpy()) ** 2))
    assert found.naive > 1.5 * truth
    assert found.estimate < 0.8 * found.naive


def test_another_seed_and_row_order_hardly_move_the_estimate(places, rng):
    xy = rng.random((30, 2)).repeat(10, axis=0) + rng.normal(0, 0.02, (300, 2))
    samples = places(
        rng, 300, x=xy[:, 0], y=xy[:, 1], v=lambda t: rng.normal(np.sin(6 * t["x"]) + t["a"], 0.3)
    )
    target = places(rng, 500)
    first, *others = (
        sr.assess(
            samples.sample(frac=1, random_state=seed),
            target,
            label="v",
            model="linear",
            random_state=seed,
            compare=False,
        )
        for seed in range(4)
    )
    assert max(abs(other.estimate - first.estimate) for other in others) < np.ptp(first.interval) / 6


def test_the_order_of_the_rows_changes_no_fold(places, rng):
    samples = places(rng, 300, v=lambda t: rng.normal(t["x"] + t["a"], 0.3), site=np.arange(300) // 2)
    target = places(rng, 300)
    options = {"label": "v", "model": "linear", "group": "site", "compare": False}
    first, shuffled = (
        sr.assess(rows, target, **options) for rows in (samples, samples.sample(frac=1, random_state=1))
    )
    np.testing.assert_allclose(np.sort(first.pooled["loss"]), np.sort(shuffled.pooled["loss"]), atol=1e-9)
    assert (shuffled.estimate, *shuffled.interval) == pytest.approx(
        (first.estimate, *first.interval), rel=0.01
    )
