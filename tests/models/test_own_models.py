"""A user's model gets the user's labels and weights, and is asked only through its own methods."""

import threading

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

import spatialrisk as sr
from spatialrisk.tasks.classification.task import Classification
from spatialrisk.tasks.predictions import Predictions

FEATURES = ["rain", "heat"]
QUICK = {"features": FEATURES, "compare": False, "max_refits": 4, "threshold_folds": "random"}


def shift_predictions(monkeypatch, by):
    """Only an answer that comes from the forest's own `predict` has the shift."""
    predict = RandomForestRegressor.predict
    monkeypatch.setattr(RandomForestRegressor, "predict", lambda self, X: predict(self, X) + by)


def test_a_forest_is_asked_through_its_predict(field, monkeypatch):
    shift_predictions(monkeypatch, 1000)
    model = RandomForestRegressor(5)
    for found in (
        sr.assess(*field, label="mass", model=model, **QUICK),
        sr.tune(*field, label="mass", models=[model], select_features=True, max_fits=40).assessment,
    ):
        assert found.naive == pytest.approx(1000, rel=0.01)
        assert found.predict()["prediction"].min() > 1000


def test_a_classifying_forest_is_asked_for_its_classes(field, monkeypatch):
    monkeypatch.setattr(RandomForestClassifier, "predict", lambda self, X: np.full(len(X), "wood"))
    found = sr.assess(*field, label="cover", model=make_pipeline(RandomForestClassifier(5)), **QUICK)
    assert set(found.predict()["prediction"]) == {"wood"}
    assert found.naive == pytest.approx(np.mean(field[0]["cover"] != "wood"))


@pytest.mark.parametrize(
    ("name", "prefix"),
    [("forest", "randomforestregressor"), ("forest-kriging", "forest__randomforestregressor")],
)
def test_a_named_model_with_changed_settings_is_the_users_own(name, prefix, field):
    """Trees that cannot split are no better than the mean, on the folds as in the map."""
    samples, cells = field
    samples = samples.assign(mass=100 * samples["rain"])
    named = sr.assess(samples, cells, label="mass", model=name, **QUICK)
    stumps = clone(named.model).set_params(**{f"{prefix}__min_samples_split": 999})
    found = sr.assess(samples, cells, label="mass", model=stumps, **QUICK)
    assert named.naive < 0.5 * samples["mass"].std()
    assert found.naive == pytest.approx(samples["mass"].std(), rel=0.15)


def test_a_named_model_handed_back_gives_the_same_map(field):
    named = sr.assess(*field, label="mass", **QUICK)
    again = sr.assess(*field, label="mass", model=named.model, **QUICK)
    assert again.estimate == named.estimate
    assert again.predict().equals(named.predict())


class Cautious(XGBClassifier):
    def predict(self, X):
        return (self.predict_proba(X)[:, 1] > 0.8).astype(int)


@pytest.mark.parametrize(
    "model", [FixedThresholdClassifier(LogisticRegression(), threshold=0.8), Cautious(n_estimators=5)]
)
def test_a_threshold_holds_in_a_search_that_drops_features(model, field):
    rng = np.random.default_rng(0)
    samples, cells = (
        table.assign(**{f"noise{at}": rng.random(len(table)) for at in range(4)}) for table in field
    )
    samples["cover"] = np.where(samples["rain"] + rng.normal(0, 0.1, 90) > 0.5, "wood", "grass")
    best = sr.tune(samples, cells, label="cover", models=[model], select_features=True, max_fits=80)
    assert len(best.features) < 6
    features = list(best.features)
    own = clone(model).fit(samples[features], (samples["cover"] == "wood").astype(int))
    chances = own.predict_proba(cells[features])[:, 1]
    assert ((chances > 0.5) & (chances < 0.8)).any()
    np.testing.assert_array_equal(best.assessment.predict()["prediction"] == "wood", chances > 0.8)


def test_a_member_of_a_blend_votes_for_its_own_class():
    task = Classification(np.array(["grass", "wood"]))
    cautious = Predictions(np.array([0, 1]), np.array([[0.3, 0.7], [0.1, 0.9]]))
    usual = Predictions(np.array([1, 0]), np.array([[0.4, 0.6], [0.6, 0.4]]))
    blended = task.blend([cautious, usual], np.array([0.8, 0.2]))
    assert blended.values.tolist() == [0, 1]
    assert blended.probabilities[:, 1] == pytest.approx([0.68, 0.8])


def test_a_users_model_gets_the_labels_and_weights_unchanged(field):
    samples, cells = field
    samples = samples.assign(w=1 / 90)
    own = Ridge().fit(samples[FEATURES], samples["mass"], sample_weight=samples["w"])
    options = {"label": "mass", "case_weights": "w"}
    found = sr.assess(samples, cells, model=Ridge(), **options, **QUICK)
    best = sr.tune(samples, cells, models=[Ridge()], features=FEATURES, max_fits=20, **options)
    for model in (found.model, best.assessment.model):
        assert model.coef_ == pytest.approx(own.coef_)


class Renames(RegressorMixin, BaseEstimator):
    def __init__(self, sizes=(1, 2)):
        self.sizes = list(sizes)

    def fit(self, X, y, sample_weight=None):
        return self

    def predict(self, X):
        return np.zeros(len(X))


class Locked:
    def __init__(self):
        self.lock = threading.Lock()

    fit = Renames.fit
    predict = Renames.predict


VERBS = {
    "assess": lambda model, field: sr.assess(*field, label="mass", model=model, **QUICK),
    "adapt": lambda model, field: sr.adapt(*field, label="mass", model=model),
    "tune": lambda model, field: sr.tune(*field, label="mass", models=[model], max_fits=12),
    "select_models": lambda model, field: sr.select_models(
        {"own": model}, *field, label="mass", max_refits=3
    ),
}


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize(
    ("model", "message"),
    [(Renames(), "cannot be copied"), (Locked(), "cannot be copied"), (Ridge(alpha=-1), "failed on .*alpha")],
)
def test_a_model_that_cannot_be_copied_or_fitted_is_refused(verb, model, message, field):
    with pytest.raises(sr.InputError, match=message):
        VERBS[verb](model, field)
