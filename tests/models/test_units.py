"""A named model's map and error depend on neither the label's unit nor the scale of the case weights."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import spatialrisk as sr
from spatialrisk.registry import MODELS
from spatialrisk.verification.joining import Noisy

QUICK = {"features": ["rain", "heat"], "compare": False, "max_refits": 4, "threshold_folds": "random"}
ADAPTABLE = [name for name, row in MODELS.items() if row.takes_weights and not row.spatial]


def units(seed):
    """Pairs of a factor and an offset: a tiny unit, a huge one, and one with another zero."""
    tiny, huge, shifted = np.random.default_rng(list(seed.encode())).uniform(1, 10, 3)
    return [(tiny * 1e-10, 0.0), (huge * 1e10, 0.0), (shifted, 273.15)]


def converted(field, factor=1.0, offset=0.0, weight=1.0):
    samples, cells = field
    return samples.assign(mass=factor * samples["mass"] + offset, w=weight * samples["w"]), cells


def assert_same(found, expected, factor=1.0, offset=0.0):
    assert found.verdict == expected.verdict
    errors = np.array([found.estimate, *found.interval, found.naive]) / factor
    assert errors == pytest.approx([expected.estimate, *expected.interval, expected.naive], rel=2e-3)
    maps, expected_maps = found.predict(), expected.predict()
    np.testing.assert_allclose((maps["prediction"] - offset) / factor, expected_maps["prediction"], atol=1e-4)
    np.testing.assert_allclose(maps["expected_error"] / factor, expected_maps["expected_error"], rtol=5e-3)
    widths, expected_widths = (each["high"] - each["prediction"] for each in (maps, expected_maps))
    np.testing.assert_allclose(widths / factor, expected_widths, rtol=2e-2)


@pytest.mark.parametrize("name", MODELS)
def test_the_unit_of_the_label_changes_nothing(name, field):
    options = {"label": "mass", "model": name, "limits": (None, None), **QUICK}
    expected = sr.assess(*field, **options)
    for factor, offset in units(name):
        assert_same(sr.assess(*converted(field, factor, offset), **options), expected, factor, offset)


@pytest.mark.parametrize("name", [name for name, row in MODELS.items() if row.takes_weights])
def test_the_scale_of_the_case_weights_changes_nothing(name, field):
    options = {"label": "mass", "model": name, **QUICK}
    expected = sr.assess(*field, case_weights="w", **options)
    unweighted = sr.assess(*field, **options)
    assert np.abs(expected.predict()["prediction"] - unweighted.predict()["prediction"]).max() > 0.1
    for factor, _ in units(name)[:2]:
        found = sr.assess(*converted(field, factor, weight=factor), case_weights="w", **options)
        assert_same(found, expected, factor)


@pytest.mark.parametrize("label", ["mass", "cover"])
@pytest.mark.parametrize("name", MODELS)
def test_case_weights_that_are_all_alike_give_the_unweighted_map(name, label, field):
    samples, cells = field
    found = sr.assess(samples.assign(w=1 / 90), cells, label=label, model=name, case_weights="w", **QUICK)
    expected = sr.assess(samples, cells, label=label, model=name, **QUICK)
    assert found.estimate == expected.estimate
    assert found.predict().equals(expected.predict())


def test_a_search_finds_the_same_blend_in_any_unit(field):
    samples, cells = field
    options = {"label": "mass", "features": ["rain", "heat"], "max_fits": 130}
    expected = sr.tune(samples, cells, **options)
    shares = expected.table["share"].dropna().to_dict()
    assert "blend" in shares
    for factor in (3e-10, 7e10):
        found = sr.tune(
            samples.assign(mass=factor * samples["mass"], w=factor), cells, case_weights="w", **options
        )
        assert found.table["share"].dropna().to_dict() == pytest.approx(shares, abs=1e-5)
        assert_same(found.assessment, expected.assessment, factor)


@pytest.mark.parametrize(("name", "method"), [*((name, "kmm") for name in ADAPTABLE), ("forest", "kmm-w")])
def test_an_adapted_map_is_the_same_in_any_unit(name, method, field):
    options = {"label": "mass", "model": name, "method": method, "features": ["rain", "heat"]}
    expected = sr.adapt(*field, **options).layer["prediction"]
    for factor, offset in units(name):
        found = sr.adapt(*converted(field, factor, offset), **options).layer["prediction"]
        np.testing.assert_allclose((found - offset) / factor, expected, atol=1e-4)


def test_the_fitted_model_answers_and_scores_in_the_users_unit(field):
    samples, cells = converted(field, 1e-10)
    found = sr.assess(samples, cells, label="mass", model="linear", **QUICK)
    X = samples[["rain", "heat"]]
    X_standard = (X - X.mean()) / X.std()
    ridge = Ridge().fit(X_standard, samples["mass"])
    np.testing.assert_allclose(found.model.predict(X), ridge.predict(X_standard), rtol=1e-6)
    assert found.model.score(X, samples["mass"]) == pytest.approx(ridge.score(X_standard, samples["mass"]))


def test_a_forest_maps_exactly_zero_among_labels_of_zero(field):
    samples, cells = field
    samples = samples.assign(mass=samples["mass"].where(samples["rain"] > 0.7, 0) * 0.37)
    found = sr.assess(samples, cells, label="mass", **QUICK | {"features": ["rain"]})
    assert found.predict()["prediction"].min() == 0


@pytest.mark.parametrize("unit", [1e-10, 1, 1e10])
def test_two_means_conflict_in_any_unit(unit):
    first, near, far = (Noisy(np.array([mean * unit]), np.array([(0.1 * unit) ** 2])) for mean in (5, 5.1, 7))
    assert first.conflicts_with(far)
    assert not first.conflicts_with(near)
