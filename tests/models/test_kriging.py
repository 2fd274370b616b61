import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pykrige import OrdinaryKriging
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import spatialrisk as sr
from spatialrisk.numerics import kriging
from spatialrisk.numerics.kriging import Covariance, Kriging

QUICK = {"compare": False, "max_refits": 6, "threshold_folds": "random"}


def field(rng, n, covariance):
    xy = rng.random((n, 2)) * 1000
    matrix = covariance(cdist(xy, xy)) + covariance.nugget * np.eye(n)
    return xy, 50 + 3 * np.linalg.cholesky(matrix) @ rng.normal(size=(n, 1))


def by_pykrige(xy, Y, new, covariance):
    # Its exponential's range is where the correlation has fallen to e⁻³.
    settings = {"sill": 1, "range": 3 * covariance.range, "nugget": covariance.nugget}
    theirs = OrdinaryKriging(*xy.T, Y[:, 0], "exponential", settings, exact_values=False)
    return np.asarray(theirs.execute("points", *new.T)[0])


def test_it_is_pykriges_ordinary_kriging(rng, monkeypatch):
    covariance = Covariance(range=120, nugget=0.2, smoothness=0)
    xy, Y = field(rng, 500, covariance)
    new = rng.uniform(-100, 1100, (300, 2))
    theirs = by_pykrige(xy, Y, new, covariance)
    assert Kriging.fit(xy, Y, covariance).predict(new)[:, 0] == pytest.approx(theirs, abs=1e-8)
    monkeypatch.setattr(kriging, "MOST_EXACT", 100)
    local = Kriging.fit(xy, Y, covariance)
    assert local.tree
    assert np.sqrt(np.mean((local.predict(new)[:, 0] - theirs) ** 2)) < 0.02 * Y.std()


def test_the_smooth_end_is_scikit_learns_matern(rng):
    covariance = Covariance(range=80, nugget=0.1, smoothness=1)
    xy, Y = field(rng, 200, covariance)
    kernel = 0.9 * kernels.Matern(80 * 3**0.5, nu=1.5) + 1e7  # an unknown mean is a constant of huge variance
    theirs = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(xy, Y)
    assert Kriging.fit(xy, Y, covariance).predict(xy + 9)[:, 0] == pytest.approx(
        theirs.predict(xy + 9), abs=1e-4
    )


@pytest.mark.parametrize("truth", [Covariance(60, 0.3, 0), Covariance(30, 0.05, 1)])
def test_the_fitted_covariance_predicts_as_well_as_the_true_one(truth, rng):
    xy, Y = field(rng, 1500, truth)
    fitted = Kriging.fit(xy[:800], Y[:800])
    errors = [
        np.mean((k.predict(xy[800:]) - Y[800:]) ** 2) for k in (fitted, Kriging.fit(xy[:800], Y[:800], truth))
    ]
    assert errors[0] < 1.02 * errors[1]
    assert fitted.covariance.nugget == pytest.approx(truth.nugget, abs=0.12)
    assert Kriging.fit(xy[799::-1], Y[799::-1]).covariance.range == pytest.approx(
        fitted.covariance.range, rel=1e-3
    )


def test_shared_places_and_constant_labels_are_solvable(rng):
    xy = np.repeat(rng.random((20, 2)), 3, axis=0)
    Y = np.repeat(rng.normal(size=(20, 1)), 3, axis=0)
    assert Kriging.fit(xy, Y).predict(xy) == pytest.approx(Y, abs=0.02)
    assert Kriging.fit(xy, 0 * Y + 7).predict(xy + 1) == pytest.approx(7)
    assert Kriging.fit(0 * xy, Y).predict(xy) == pytest.approx(Y.mean())


def test_memory_is_far_from_quadratic(rng):
    xy = rng.random((50_000, 2))
    Y = np.sin(30 * xy[:, :1])
    Kriging.fit(xy[:50], Y[:50])
    tracemalloc.start()
    found = Kriging.fit(xy, Y).predict(xy[:2000] + 1e-3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6
    assert found == pytest.approx(np.sin(30 * (xy[:2000, :1] + 1e-3)), abs=0.02)


@pytest.fixture
def polar(rng):
    """Across the antimeridian at 80° north, where a degree east is a sixth of a degree north."""
    east = rng.uniform(-15, 15, 900)
    table = pd.DataFrame(
        {"lon": east % 360 - 180, "lat": rng.uniform(78, 83, 900), "rain": rng.normal(size=900)}
    )
    ground = np.sin(east / 4) + np.cos(2 * table["lat"])
    return table.assign(ground=ground, mass=ground + table["rain"], cover=np.where(ground > 0, "ice", "rock"))


def true_error(table, label, model, **options):
    found = sr.assess(
        table[:300], table[300:], label=label, model=model, features=["rain"], crs=4326, **QUICK | options
    )
    mapped = found.predict()["prediction"]
    truth = table[label][300:]
    return found, np.mean(mapped != truth) if label == "cover" else np.sqrt(np.mean((mapped - truth) ** 2))


def test_the_named_models_work_on_longitude_and_latitude(polar):
    found, error = true_error(polar, "ground", "kriging")
    assert error < 0.06
    assert (
        "ordinary kriging, which uses no features, with a Matérn covariance of range"
        in found.diagnostics["model"]
    )
    assert true_error(polar, "cover", "kriging")[1] < 0.08
    assert true_error(polar, "cover", "forest-kriging")[1] < 0.7 * true_error(polar, "cover", "forest")[1]


@pytest.mark.parametrize("options", [{}, {"case_weights": "w"}])
def test_a_forest_with_kriged_residuals_beats_either_part(options, polar):
    errors = [true_error(polar, "mass", model)[1] for model in ("forest", "kriging")]
    found, error = true_error(polar.assign(w=1.0), "mass", "forest-kriging", **options)
    assert error < 0.7 * min(errors)
    assert found.interval[0] < error < found.interval[1]


def test_kriging_needs_coordinates_and_cannot_be_adapted(polar):
    plain = polar[["rain", "mass"]]
    with pytest.raises(sr.InputError, match="Kriging needs to know where"):
        sr.assess(plain, plain[["rain"]], label="mass", model="kriging")
    with pytest.raises(sr.InputError, match="cannot be a spatial model"):
        sr.adapt(plain, plain[["rain"]], label="mass", model="forest-kriging")


@pytest.mark.filterwarnings("error")
def test_a_sample_that_every_tree_draws_keeps_a_true_residual():
    """The forest explains all, so there is nothing to add near the heavy samples."""
    rng = np.random.default_rng(0)
    cells = pd.DataFrame(rng.random((300, 2)) * 1000, columns=["x", "y"])
    cells["wet"] = np.arange(300) % 2
    samples = cells[:150].assign(mass=100.0 * cells["wet"], w=np.where(cells["x"][:150] < 40, 40, 1))
    options = {"features": ["wet"], "case_weights": "w", "task": "regression", "max_refits": 3}
    found = sr.assess(samples, cells[150:], label="mass", model="forest-kriging", compare=False, **options)
    np.testing.assert_allclose(found.predict()["prediction"], 100 * cells["wet"][150:], atol=1)
