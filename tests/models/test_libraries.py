"""The usual models, each from its real package."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from pykrige.compat import Krige
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import spatialrisk as sr

NUMBERS = ["a", "b"]


@pytest.fixture(scope="module")
def tables():
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(rng.random((500, 4)) * [1000, 1000, 1, 1], columns=["x", "y", "a", "b"])
    cells["soil"] = rng.choice(["clay", "peat", "sand"], 500)
    samples = cells[:200].copy()
    slope = np.where(samples["b"] > 0.5, 4, -2)
    samples["mass"] = slope * samples["a"] + 3 * (samples["soil"] == "sand") + rng.normal(0, 0.2, 200)
    samples["w"] = np.where(samples["b"] > 0.5, 20.0, 1.0)
    samples["cover"] = np.where(samples["a"] > 0.5, "wood", "grass")
    samples.loc[0, "cover"] = "bog"  # so some folds lack the first class
    samples["code"] = samples["cover"].map({"bog": 1, "grass": 2, "wood": 5})
    return samples, cells[200:].query("soil != 'clay'")  # the target has other levels than the samples


def assess(tables, model, label="mass", **options):
    quick = {"features": NUMBERS, "compare": False, "max_refits": 6, "threshold_folds": "random"}
    return sr.assess(*tables, label=label, model=model, **quick | options)


@pytest.mark.parametrize("label", ["cover", "code"])
@pytest.mark.parametrize(
    "model",
    [
        XGBClassifier(n_estimators=10),
        make_pipeline(StandardScaler(), XGBClassifier(n_estimators=10)),
        LGBMClassifier(n_estimators=20),
        CatBoostClassifier(iterations=20),
    ],
)
def test_boosters_take_any_labels_and_folds_that_lack_a_class(
    model, label, tables, capfd, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    cells = tables[1]
    found = assess(tables, model, label)
    assert not any("failed" in reason for reason in found.reasons)
    assert found.estimate < 0.1
    wood, grass = ("wood", "grass") if label == "cover" else (5, 2)
    truth = np.where(cells["a"] > 0.5, wood, grass)
    assert np.mean(found.predict()["prediction"] == truth) > 0.95
    assert np.mean(np.ravel(found.model.predict(cells[NUMBERS])) == truth) > 0.95
    assert capfd.readouterr().out == ""
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(n_estimators=30),
        LGBMRegressor(n_estimators=60, min_child_samples=5),
        CatBoostRegressor(iterations=100, cat_features=["soil"]),
        CatBoostRegressor(iterations=100),
    ],
)
def test_boosters_get_categories_and_weights_as_in_the_users_own_fit(model, tables):
    features = [*NUMBERS, "soil"]
    found = assess(tables, model, features=features, case_weights="w")
    samples, cells = (
        table.astype({"soil": pd.CategoricalDtype(["clay", "peat", "sand"])}) for table in tables
    )
    own = type(model)(**model.get_params())
    if isinstance(own, XGBRegressor):
        own.set_params(enable_categorical=True)
    if isinstance(own, CatBoostRegressor):
        own.set_params(cat_features=["soil"], allow_writing_files=False, verbose=False)
    own.fit(samples[features], samples["mass"], sample_weight=samples["w"])
    assert found.predict()["prediction"].to_numpy() == pytest.approx(own.predict(cells[features]), abs=1e-4)
    assert assess(tables, own, features=features, case_weights="w").estimate == pytest.approx(found.estimate)
    summary = " ".join(str(found).split())
    assert f"Model: {type(model).__name__}(" in summary
    assert "case weights in 'w'" in summary
    assert "n_estimators=" in summary or "iterations=100" in summary


@pytest.mark.parametrize("degrees", [False, True])
def test_pykrige_gets_the_coordinates(degrees, tables):
    samples, cells = (table.assign(x=table["x"] / 100, y=table["y"] / 100 + 45) for table in tables)
    samples["mass"] = np.sin(samples["x"]) + np.cos(samples["y"])
    model = Krige(variogram_model="exponential", coordinates_type="geographic" if degrees else "euclidean")
    found = assess((samples, cells), model, crs=4326 if degrees else None)
    model.fit(samples[["x", "y"]].to_numpy(), samples["mass"].to_numpy())
    own = model.predict(cells[["x", "y"]].to_numpy())
    assert found.predict()["prediction"].to_numpy() == pytest.approx(np.asarray(own), abs=1e-4)
    assert assess((samples, cells), model, crs=4326 if degrees else None).estimate == found.estimate


@pytest.mark.parametrize(
    "model",
    [
        "linear",
        LinearRegression(),
        make_pipeline(StandardScaler(), LinearRegression()),
        GridSearchCV(LinearRegression(), {"fit_intercept": [True]}, cv=2),
    ],
)
def test_case_weights_reach_the_model_and_are_no_feature(model, tables):
    samples, cells = tables
    found = assess(
        (samples, cells.drop(columns="soil").assign(w=1.0)), model, case_weights="w", features=None
    )
    own = LinearRegression().fit(samples[NUMBERS], samples["mass"], sample_weight=samples["w"])
    assert found.predict()["prediction"].to_numpy() == pytest.approx(own.predict(cells[NUMBERS]), abs=0.04)
    assert found.inputs.set_index(["name", "source"])["role"]["w", "samples"] == "weight"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "knn"}, "takes no case weights"),
        ({"model": "kriging"}, "takes no case weights"),
        ({"model": None, "predicted": "a"}, "none is fitted here"),
        ({"case_weights": "mass", "label": "cover"}, "must be 0 or more"),
        ({"case_weights": "cover"}, "must hold numbers"),
    ],
)
def test_case_weights_that_cannot_be_used_are_refused(options, message, tables):
    with pytest.raises(sr.InputError, match=message):
        assess(tables, **{"model": "linear", "case_weights": "w"} | options)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("model", "label"),
    [(RandomForestRegressor(30), "mass"), (SGDRegressor(), "mass"), (RandomForestClassifier(30), "cover")],
)
def test_a_fitted_model_passes_whatever_its_seed_and_order(model, label, seed, tables):
    samples = tables[0].sample(frac=1, random_state=seed)
    fitted = (
        clone(model)
        .set_params(random_state=np.random.RandomState(seed))
        .fit(samples[["b", "a"]], samples[label])
    )
    assert assess(tables, fitted, label).n_samples == 200


def test_a_fitted_model_passes_though_some_of_its_samples_are_left_out(tables):
    samples, cells = tables
    fitted = LinearRegression().fit(samples[NUMBERS], samples["mass"])
    assert assess((samples.assign(x=samples["x"].mask(samples.index < 5)), cells), fitted).n_samples == 195


def test_a_fitted_xgboost_passes_with_the_labels_that_its_codes_stand_for(tables):
    samples = tables[0]
    fitted = XGBClassifier(n_estimators=10).fit(
        samples[NUMBERS], pd.factorize(samples["cover"], sort=True)[0]
    )
    assert assess(tables, fitted, "cover").estimate < 0.1


def test_a_fitted_model_that_a_refit_does_not_reproduce_is_refused(tables):
    samples = tables[0]
    X, y = samples[NUMBERS], samples["mass"]
    others = [
        LinearRegression().fit(X, y, sample_weight=samples["w"]),
        LinearRegression().fit(X[["a"]], y),
        LinearRegression().fit(samples[["x", "y"]], y),
        RandomForestRegressor(50, random_state=0).fit(X[:120], y[:120]),
        XGBRegressor(n_estimators=10).fit(X, np.exp(y / 5)),
    ]
    for fitted in others:
        with pytest.raises(sr.InputError, match="give it unfitted"):
            assess(tables, fitted)
    with pytest.raises(sr.InputError, match="frozen"):
        assess(tables, FrozenEstimator(LinearRegression().fit(X, y)))
