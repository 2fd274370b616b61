"""Each step of `auto`, on a case that only that step gets right."""

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.dummy import DummyRegressor
from sklearn.neighbors import KNeighborsRegressor

import spatialrisk as sr
from spatialrisk.risk.fitted import SETTINGS
from spatialrisk.risk.matched.estimator import correct_by_matching, log_influence, trust_in_matching
from spatialrisk.risk.matched.loss_model import Scaler, regress_losses


def test_matching_makes_the_fitted_loss_that_of_the_samples_like_the_target(places, assess_errors, rng):
    """The map errs most at middling values. No slope shows that, and the target is all middling."""
    samples = places(rng, 4000, guess=rng.uniform(0, 10, 4000))
    target = places(rng, 1000, guess=rng.normal(7, 0.5, 1000))
    spread = 0.3 + 2 * np.exp(-(((samples["guess"] - 7) / 1.5) ** 2))
    found = assess_errors(samples, target, rng.normal(0, spread))
    fitted = np.average(found.pooled["expected_loss"], weights=found.pooled["weight"])
    assert fitted == pytest.approx(found.diagnostics["weighted_loss"], rel=0.03)
    assert np.average(samples["guess"], weights=found.weights) > 5.4  # from 5, toward the target


def regress(rows, binary=False):
    scaler = Scaler.fit(rows, np.ones(len(rows), bool), 1, SETTINGS)
    shares = np.full(len(rows), 1 / len(rows))
    return regress_losses(rows, scaler, shares, binary=binary, squared=False, prior_rows=12)


def pooled_rows(rng, n, **columns):
    return pd.DataFrame({"sample": range(n), "scale": "random", "local_loss": rng.uniform(1, 2, n)} | columns)


def test_the_loss_cannot_fall_with_distance_but_may_with_the_prediction(rng):
    rows = pooled_rows(rng, 1000, distance=rng.uniform(1, 5, 1000), level=rng.random(1000))
    model = regress(rows.assign(loss=np.exp(-rows["level"]) / rows["distance"]))
    assert model.expected(rows.assign(distance=5)) == pytest.approx(model.expected(rows.assign(distance=1)))
    ratio = model.expected(rows.assign(level=0.75)) / model.expected(rows.assign(level=0.25))
    assert ratio == pytest.approx(np.exp(-0.5), abs=0.04)


@pytest.mark.parametrize("trust", [0, 0.5, 1])
def test_the_influences_give_the_spread_of_the_estimate_over_new_losses(trust, rng):
    """The cells lie at one end of the rows, so that the slope's noise counts as well as the mean's."""
    rows = pooled_rows(rng, 400, level=rng.random(400))
    cells = pooled_rows(rng, 100, level=rng.uniform(0.8, 0.95, 100))
    weights = np.exp(3 * rows["level"].to_numpy())
    weights /= weights.sum()
    logs = []
    errors = []
    for _ in range(300):
        rows["loss"] = rng.exponential(np.exp(rows["level"]))
        model = correct_by_matching(regress(rows), rows, weights, trust)
        logs.append(np.log(model.expected(cells).mean()))
        even = np.full(400, 1 / 400)
        errors.append(
            np.linalg.norm(log_influence(model, rows, cells, weights=weights, shares=even, trust=trust))
        )
    assert np.std(logs) > 1.3 / np.sqrt(400)
    assert np.mean(errors) == pytest.approx(np.std(logs), rel=0.12)


@pytest.mark.parametrize(("size", "likeness", "power"), [(150, 0, 0.5), (1350, 0, 0.9), (10, 1, 1)])
def test_a_correction_from_few_samples_is_only_partly_applied(size, likeness, power):
    """A flat regression fits 2, while the rows that have the weight lose 3."""
    rows = pd.DataFrame(
        {"sample": range(2000), "scale": "random", "local_loss": 1.0, "loss": [1.0, 3] * 1000}
    )
    model = regress(rows)
    trust = trust_in_matching(size, likeness, half_trust=150)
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


def test_ground_beyond_every_fold_gets_a_wider_interval_and_no_trust(places, rng):
    samples = places(rng, 400, v=lambda t: rng.normal(t["x"], 0.05 + 2 * t["a"]))
    options = {"label": "v", "model": DummyRegressor(), "max_refits": 12, "compare": False}
    near, far = (sr.assess(samples, places(rng, 300, x=x), **options) for x in (0.5, 50.0))
    assert far.verdict == "unreliable"
    assert np.ptp(np.log(far.interval)) > 1.5 * np.ptp(np.log(near.interval))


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
