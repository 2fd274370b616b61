"""Boosters take any band name, and give the map that they would give under plain names."""

import pickle

import numpy as np
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import StackingRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import spatialrisk as sr

QUICK = {"compare": False, "max_refits": 3, "threshold_folds": "random", "parallel": False}
ODD = ("Rain [mm] <2020", 'bio1: {"heat", °C}')


def xgboost(**settings):
    return XGBRegressor(n_estimators=5, random_state=0, **settings)


def lightgbm():
    return LGBMRegressor(n_estimators=5, min_child_samples=5, random_state=0, verbose=-1)


def catboost(**settings):
    return CatBoostRegressor(iterations=8, verbose=False, allow_writing_files=False, **settings)


def scaler(name):
    columns = make_column_transformer((StandardScaler(), [name]), remainder="passthrough")
    return columns.set_output(transform="pandas")


MODELS = {
    "XGBoost": lambda rain, heat: xgboost(),
    "LightGBM": lambda rain, heat: lightgbm(),
    "constraints": lambda rain, heat: xgboost(
        monotone_constraints={heat: -1}, interaction_constraints=[[rain], [heat]]
    ),
    "CatBoost's constraints": lambda rain, heat: make_pipeline(catboost(monotone_constraints={heat: -1})),
    "columns by name": lambda rain, heat: make_pipeline(scaler(heat), lightgbm()),
    "a search of a pipeline": lambda rain, heat: GridSearchCV(
        make_pipeline(scaler(rain), xgboost()), {"xgbregressor__max_depth": [1, 2]}, cv=2
    ),
    "a search of constraints": lambda rain, heat: GridSearchCV(
        xgboost(), {"monotone_constraints": [{rain: -1}, {heat: -1}]}, cv=2
    ),
    "a search of models": lambda rain, heat: GridSearchCV(
        Pipeline([("model", Ridge())]), {"model": [xgboost(), lightgbm()]}, cv=2, error_score="raise"
    ),
    "a stack": lambda rain, heat: StackingRegressor([("a", xgboost()), ("b", lightgbm())], cv=2),
    "a selector": lambda rain, heat: make_pipeline(SelectFromModel(xgboost()), Ridge()),
    "a transformed label": lambda rain, heat: TransformedTargetRegressor(
        lightgbm(), func=np.log1p, inverse_func=np.expm1
    ),
}


def renamed(field, names):
    return [table.rename(columns=dict(zip(["rain", "heat"], names, strict=True))) for table in field]


@pytest.mark.parametrize(
    ("kind", "names"), [*((kind, ODD) for kind in MODELS), ("LightGBM", ("bio 1", "bio_1"))]
)
def test_the_map_is_that_of_the_same_model_under_plain_names(kind, names, field):
    samples, cells = renamed(field, names)
    model = MODELS[kind](*names)
    before = repr(model)
    found = sr.assess(samples, cells, label="mass", model=model, features=names, **QUICK)
    plain = MODELS[kind]("rain", "heat").fit(field[0][["rain", "heat"]], field[0]["mass"])
    expected = plain.predict(field[1][["rain", "heat"]])
    np.testing.assert_allclose(found.predict()["prediction"], expected, rtol=1e-5)
    restored = pickle.loads(pickle.dumps(found.model))
    np.testing.assert_allclose(restored.predict(cells[list(names)]), expected, rtol=1e-5)
    assert not any("failed" in reason for reason in found.reasons)
    assert repr(model) == before
    assert "Adapter" not in str(found)
    again = sr.assess(samples, cells, label="mass", model=found.model, features=names, **QUICK)
    assert again.estimate == found.estimate


@pytest.mark.parametrize("cat_features", [[ODD[1]], [1]])
@pytest.mark.parametrize("wrap", [make_pipeline, lambda model: GridSearchCV(model, {"depth": [6]}, cv=2)])
def test_catboost_keeps_its_categories_inside_another_model(wrap, cat_features, field):
    samples, cells = renamed([table.assign(heat=(table["heat"] * 4).astype(int)) for table in field], ODD)
    own = catboost(cat_features=cat_features).fit(samples[list(ODD)], samples["mass"])
    as_in_a_raster = cells.astype(float)
    model = wrap(catboost(cat_features=cat_features))
    found = sr.assess(samples, as_in_a_raster, label="mass", model=model, features=ODD, **QUICK)
    np.testing.assert_allclose(found.predict()["prediction"], own.predict(cells[list(ODD)]), rtol=1e-5)


def test_a_fitted_pipeline_of_catboost_is_compared_with_its_refit(field):
    samples, cells = field
    fitted = make_pipeline(catboost()).fit(samples[["rain", "heat"]], -samples["mass"])
    with pytest.raises(sr.InputError, match="not the one that you fitted"):
        sr.assess(samples, cells, label="mass", model=fitted, features=["rain", "heat"], **QUICK)


def test_a_booster_that_needs_no_help_stays_the_librarys_own_object(field):
    assert type(sr.assess(*field, label="mass", model=xgboost(), **QUICK).model) is XGBRegressor


def test_xgboost_is_adapted_with_the_users_classes(field):
    found = sr.adapt(*renamed(field, ODD), label="cover", model=XGBClassifier(n_estimators=5))
    assert set(found.layer["prediction"]) == {"grass", "wood"}
