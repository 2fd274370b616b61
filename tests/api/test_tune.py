import json
import zlib

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

import spatialrisk as sr
from spatialrisk.cli import main
from spatialrisk.models.fitting import Fitted
from spatialrisk.tuning.scorer import CandidateScorer


def region(seed, n=200, noise_features=1):
    """A trend in `rain`, and a smooth field on the ground that no predictor shows."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((n + 600, 2)) * 1000, columns=["x", "y"])
    table["rain"] = rng.normal(size=len(table))
    table = table.join(pd.DataFrame(rng.normal(size=(noise_features, len(table))).T).add_prefix("noise"))
    ground = np.sin(table["x"] / 90) + np.cos(table["y"] / 120)
    table["mass"] = 2 * table["rain"] + ground + rng.normal(0, 0.3, len(table))
    return table[:n], table[n:]


def rmse(assessment, target):
    return np.sqrt(np.mean((assessment.predict()["prediction"] - target["mass"]) ** 2))


@pytest.fixture(scope="module")
def tuned():
    samples, target = region(0)
    return sr.tune(samples, target, label="mass", max_fits=150), samples, target


def test_the_winner_is_truly_better_by_about_what_it_says(tuned):
    found, samples, target = tuned
    default = sr.assess(samples, target, label="mass", compare=False)
    truth = rmse(found.assessment, target)
    assert truth < 0.5 * rmse(default, target)
    assert found.assessment.estimate == pytest.approx(truth, rel=0.2)
    assert 0 < found.gain_interval[0] < found.gain < found.gain_interval[1]
    assert found.gain == pytest.approx(rmse(default, target) - truth, rel=0.25)
    assert found.table.index[0] == found.winner
    assert found.table["estimate"].iloc[0] == pytest.approx(found.assessment.estimate)
    assert found.table["estimate"]["forest"] - found.gain == pytest.approx(found.assessment.estimate)


def test_the_winner_goes_back_into_assess_and_gives_the_same_map(tuned):
    found, samples, target = tuned
    again = sr.assess(samples, target, label="mass", model=found.model, features=found.features, max_refits=4)
    assert again.predict()["prediction"].to_numpy() == pytest.approx(found.assessment.predict()["prediction"])


def test_importance_is_the_share_of_the_maps_variance(tuned):
    """Rain has a variance of 4 in the label, and the ground of about 1."""
    importance = tuned[0].importance
    assert dict(importance) == pytest.approx({"rain": 0.8, "(location)": 0.2, "noise0": 0}, abs=0.05)


def test_the_report_shows_the_search_and_so_does_a_loaded_result(tuned, tmp_path):
    found = tuned[0]
    sr.load(found.save(tmp_path / "first")).save(tmp_path / "second")
    page = (tmp_path / "second/report.html").read_text(encoding="utf-8")
    for text in (
        "Which predictors matter over the target",
        "paired interval",
        "by stacking",
        "forest-kriging",
    ):
        assert text in page
    assert [label.get_text() for label in found.plot().get_yticklabels()] == list(found.table.index)


class Lucky(RegressorMixin, BaseEstimator):
    """It knows nothing, but gives a row the same guess in every fold, so the best of many looks skilled."""

    def __init__(self, number=0):
        self.number = number

    def fit(self, X, y):
        return self

    def predict(self, X):
        return 0.7 * np.sign(np.sin(1e4 * X["rain"] * (1 + zlib.crc32(bytes([self.number])) / 2**32)))


@pytest.mark.long
def test_the_estimate_allows_for_the_search():
    """The labels are noise of deviation 1, so no blend can be better than that."""
    blends = []
    for seed in range(3):
        samples, target = region(seed, n=40)
        noise = np.random.default_rng(seed).normal(size=40)
        samples = samples.assign(mass=noise / np.sqrt(np.mean(noise**2)))
        models = [Lucky(number) for number in range(60)]
        found = sr.tune(samples, target, label="mass", models=models, max_fits=62 * 20)
        blends.append(found.assessment.naive)
    assert np.mean(blends) > 0.97


def test_the_simpler_model_stays_where_others_never_improve():
    samples, target = region(1)
    found = sr.tune(
        samples, target, label="mass", models={"line": LinearRegression(), "mean": DummyRegressor()}
    )
    assert (found.winner, type(found.model)) == ("line", LinearRegression)
    assert "The search keeps line" in str(found)
    own = sr.assess(samples, target, label="mass", model=LinearRegression(), compare=False)
    assert found.assessment.estimate == pytest.approx(own.estimate)

    found = sr.tune(samples, target, label="mass", models=[DummyRegressor(), "forest"], max_fits=30)
    assert (found.winner, found.gain, found.gain_interval) == ("forest", 0, (0, 0))
    assert "better model" in str(sr.tune(samples, target, label="mass", models=DummyRegressor(), max_fits=20))


@pytest.mark.parametrize(("standard_errors", "winner"), [(0.7, "mean"), (1.3, "line")])
def test_a_gain_must_pass_one_standard_error(standard_errors, winner, monkeypatch):
    monkeypatch.setattr(CandidateScorer, "standard_errors_gained", lambda *losses: standard_errors)
    samples, target = region(1)
    samples = samples.assign(mass=samples["mass"] + 20 * samples["rain"])
    models = {"mean": DummyRegressor(), "line": LinearRegression()}
    assert sr.tune(samples, target, label="mass", models=models, max_fits=30).winner == winner


@pytest.mark.parametrize(("max_fits", "select"), [(12, False), (50, False), (130, False), (90, True)])
def test_the_budget_holds_and_the_count_is_true(max_fits, select, monkeypatch):
    fits = []

    def counted(original):
        def fit(model, *arguments):
            found = original(model, *arguments)
            if type(model).__name__ != "Blend" and not any(each is found for each in fits):
                fits.append(found)
            return found

        return fit

    monkeypatch.setattr(Fitted, "fit", counted(Fitted.fit))
    monkeypatch.setattr(Fitted, "refit", counted(Fitted.refit))
    found = sr.tune(*region(2, n=80), label="mass", max_fits=max_fits, select_features=select)
    assert max_fits / 2 < len(fits) == found.n_fits <= max_fits


def test_it_drops_noise_and_then_needs_only_what_it_kept():
    samples, target = region(3, noise_features=20)
    found = sr.tune(samples, target, label="mass", models=["forest"], select_features=True, max_fits=360)
    assert "rain" in found.features
    assert len(found.features) <= 3
    assert found.gain_interval[0] > 0
    roles = found.assessment.inputs.query("source == 'samples'").set_index("name")["role"]
    assert set(roles.index[roles == "feature"]) == set(found.features)
    narrow = found.assessment.predict(target[["x", "y", *found.features]])
    assert narrow["prediction"].to_numpy() == pytest.approx(found.assessment.predict()["prediction"])


@pytest.mark.long
def test_choosing_among_noise_shows_no_skill():
    naive = []
    for seed in range(3):
        samples, target = region(seed, n=60, noise_features=200)
        noise = np.random.default_rng(seed).normal(size=60)
        samples = samples.assign(mass=(noise - noise.mean()) / noise.std())
        found = sr.tune(samples, target, label="mass", models=["forest"], select_features=True, max_fits=360)
        naive.append(found.assessment.naive)
    assert np.mean(naive) > 0.95


def test_it_drops_a_predictor_that_helps_only_near_the_samples(rng):
    """Within each cluster `site` gives away the cluster's offset. Elsewhere it means nothing."""
    centres = rng.random((12, 2)) * 1000
    cluster = np.repeat(np.arange(12), 20)
    samples = pd.DataFrame(centres[cluster] + rng.normal(0, 3, (240, 2)), columns=["x", "y"])
    samples = samples.assign(rain=rng.normal(size=240), site=rng.random(12)[cluster])
    samples["mass"] = 2 * samples["rain"] + rng.normal(0, 1, 12)[cluster]
    target = pd.DataFrame(rng.random((500, 3)) * [1000, 1000, 1], columns=["x", "y", "site"])
    found = sr.tune(
        samples, target.assign(rain=rng.normal(size=500)), label="mass", models="forest", select_features=True
    )
    assert found.features == ["rain"]


def test_classes_without_coordinates_and_with_weights():
    samples, target = (side.drop(columns=["x", "y"]) for side in region(4))
    samples = samples.assign(cover=np.where(samples["rain"] + samples["noise0"] > 0, "wood", "grass"), w=2.0)
    options = {"features": ["rain", "noise0"], "metric": "accuracy", "case_weights": "w"}
    found = sr.tune(samples, target, label="cover", max_fits=48, **options)
    assert not found.table["error"].any()
    assert found.gain == pytest.approx(found.assessment.estimate - found.table["estimate"]["forest"])
    assert found.gain > 0
    assert found.table["estimate"][1:].is_monotonic_decreasing


class Broken(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        raise ValueError("no luck")

    def predict(self, X):
        return np.zeros(len(X))


def test_a_failing_candidate_and_a_lone_predictor_are_explained():
    samples, target = region(5, n=60)
    fitted = LinearRegression().fit(samples[["rain"]], samples["mass"] ** 2)
    models = {"broken": Broken(), "other": fitted, "linear": "linear"}
    found = sr.tune(
        samples, target, label="mass", models=models, features="rain", select_features=True, max_fits=40
    )
    assert found.winner == "linear"
    assert "no luck" in found.table["error"]["broken"]
    assert "not the one that you fitted" in found.table["error"]["other"]
    summary = " ".join(str(found).split())
    assert "The candidate broken was left out" in summary
    assert "only one predictor" in summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_fits": 5}, "needs at least 12"),
        ({"models": []}, "models= is empty"),
        ({"models": ["forrest"]}, "cannot be 'forrest'"),
        ({"models": [Broken()], "max_fits": 20}, "Every candidate failed"),
        ({"label": "high", "metric": "auc"}, "row by row"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    samples, target = region(6, n=40)
    with pytest.raises(sr.InputError, match=message):
        sr.tune(
            samples.assign(high=samples["mass"] > 0),
            target.drop(columns="mass"),
            **{"label": "mass"} | options,
        )


def test_the_command_writes_the_winner_or_after_an_interrupt_nothing(scene, tmp_path, capsys, monkeypatch):
    line = [
        "tune",
        "--samples",
        str(scene.samples),
        "--predictors",
        str(scene.predictors),
        "--label",
        "biomass",
    ]
    line += ["--max-fits", "40", "--json", "--out"]
    assert main([*line, str(tmp_path / "best")]) == 0
    facts = json.loads(capsys.readouterr().out)
    expected = sr.tune(scene.samples, scene.predictors, label="biomass", max_fits=40)
    assert (facts["winner"], facts["gain"]) == (expected.winner, pytest.approx(expected.gain))
    assert (tmp_path / "best/prediction.tif").exists()

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("spatialrisk.models.own.spatial.Process._fit", interrupt)
    assert main([*line, str(tmp_path / "stopped")]) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["best"]
