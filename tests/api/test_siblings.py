import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import StandardScaler

import spatialrisk as sr


@pytest.mark.parametrize("method", ["auto", "kmm"])
def test_selection_prefers_the_model_that_suits_the_target(method, rng):
    a = rng.normal(size=400)
    samples, target = (
        pd.DataFrame({"a": a, "v": np.where(a > 1, 3.0, 0) + rng.normal(0, 0.3, 400)}),
        pd.DataFrame({"a": rng.uniform(1.1, 2, 300)}),
    )
    low, high = (DummyRegressor(strategy="constant", constant=value) for value in (0, 3))
    table = sr.select_models(
        {"broken": Ridge(alpha=-1), "low": low, "high": high, "twin": high},
        samples,
        target,
        label="v",
        method=method,
        max_refits=8,
    )
    assert list(table.index) == ["high", "twin", "low", "broken"]
    assert table.loc["low", "naive"] < table.loc["high", "naive"]
    assert table.loc["low", "difference_low"] > 0
    assert list(table.loc["twin", ["difference_low", "difference_high"]]) == [0, 0]
    assert "alpha" in table.loc["broken", "error"]


def test_weights_and_adapt_use_the_standardised_features(scene, tmp_path):
    plots = pd.concat([scene.plots, scene.plots[:1].set_geometry([shapely.Point(0, 0)], crs=32632)])
    weights = sr.sample_weights(plots, scene.predictors).layer["weight"]
    assert np.isnan(weights.iloc[-1])
    assert np.average(scene.rain[scene.at], weights=weights[:300]) == pytest.approx(
        np.nanmean(scene.rain), abs=0.02
    )
    sr.adapt(plots, scene.predictors, label="biomass", model=LinearRegression()).save(tmp_path / "p.tif")
    X = np.c_[scene.rain[scene.at], scene.heat[scene.at]]
    cells = np.c_[scene.rain.ravel(), scene.heat.ravel()]
    standard, target = (
        StandardScaler().fit(X).transform(rows) for rows in (X, cells[np.isfinite(cells).all(axis=1)])
    )
    shrunk = sr.ShiftAdapted(Ridge(), shrink=True).fit(standard, X[:, 0], X_target=target).weights_
    model = LinearRegression().fit(X, scene.plots["biomass"], shrunk)
    with rasterio.open(tmp_path / "p.tif") as file:
        np.testing.assert_allclose(
            file.read(1), model.intercept_ + np.stack([scene.rain, scene.heat], -1) @ model.coef_, atol=1e-4
        )


def test_suggestions_go_where_samples_are_few_and_errors_large(assessed, scene):
    places = sr.suggest_samples(assessed, n=20)
    assert (len(places), places.crs, places.geometry.duplicated().any()) == (20, scene.plots.crs, False)
    assert places.geometry.x.median() > 504_000 > scene.plots.geometry.x.median()
    assert places["variance_reduction"].is_monotonic_increasing
    reachable = shapely.box(500_000, 5_000_000, 503_000, 5_003_000)
    assert sr.suggest_samples(assessed, n=5, area=reachable).within(reachable).all()
    with pytest.raises(sr.InputError, match="enlarge area="):
        sr.suggest_samples(assessed, area=shapely.box(0, 0, 1, 1))


@pytest.fixture
def records(rng):
    tight = np.repeat(rng.random((6, 2)), 40, axis=0) + rng.normal(0, 0.005, (240, 2))
    lattice = np.mgrid[:15, :16].reshape(2, -1).T / 15 + rng.normal(0, 0.001, (240, 2))
    table = pd.DataFrame(np.vstack([tight, rng.random((240, 2)), lattice]), columns=["x", "y"])
    return table.assign(
        year=np.repeat([2001, 2002, 2003], 240),
        a=rng.random(720),
        b=100 * rng.random(720),
        c=table["x"],
        v=rng.random(720),
    )


def test_splits_report_both_sides_and_feed_assess(records, tmp_path):
    by_pattern, by_time = (
        sr.split_by_clustering(records, by="year"),
        sr.split_by_time(records, time="year", at=2002, features=["a", "b", "c"], pca=2),
    )
    for split in (by_pattern, by_time):
        assert (set(split.source["year"]), set(split.target["year"])) == ({2001}, {2002, 2003})
        assert split.source_auc > 0.3 > split.target_auc
    both = pd.concat([by_time.source, by_time.target])[["pc1", "pc2"]]
    np.testing.assert_allclose([*both.mean(), both.corr().iloc[0, 1]], 0, atol=1e-9)
    by_time.save(tmp_path / "split")
    found = sr.assess(
        tmp_path / "split/source.gpkg",
        tmp_path / "split/target.gpkg",
        label="v",
        model="linear",
        compare=False,
        max_refits=3,
    )
    assert {"pc1", "pc2"} <= set(found.diagnostics["importance"])
    region = sr.split_by_region(records, area=gpd.GeoSeries([shapely.box(-1, -1, 0.5, 2)]))
    assert region.source["x"].max() < 0.5 < region.target["x"].min()
    assert len(region.source) + len(region.target) == 720


def test_an_empty_side_is_named(records):
    for split, options in (
        (sr.split_by_time, {"time": "year", "at": 1990}),
        (sr.split_by_region, {"area": (-9, -9, 9, 9)}),
        (sr.split_by_clustering, {"by": "year", "threshold": 1}),
    ):
        with pytest.raises(sr.InputError, match="side empty"):
            split(records, **options)


@pytest.mark.parametrize("name", sr.synthetic.SCENARIOS)
def test_scenarios_are_seeded_and_in_the_domain(name):
    drawn, again, other = (
        sr.synthetic.scenario(name, dimensions=3, n=400, random_state=seed) for seed in (0, 0, 1)
    )
    assert drawn.X.shape == drawn.X_target.shape == (400, 3)
    assert np.ptp([0, 100, *drawn.X.ravel(), *drawn.X_target.ravel()]) == 100
    assert np.array_equal(drawn.y, again.y)
    assert not np.array_equal(drawn.y, other.y)
    assert (drawn.X[:, 1].max() <= 50) == (name == "cropped_to_full")
    assert (drawn.X_target[:, 1].max() <= 50) == (name == "full_to_cropped")


@pytest.mark.parametrize(
    "options",
    [
        {"label": "biomass"},
        {"label": "cover", "metric": "brier", "level": 0.8, "random_state": 3},
        {"label": "biomass", "method": "kmm"},
        {"label": "biomass", "method": "kmm-w", "metric": "mae"},
    ],
)
def test_a_ranked_model_has_the_figures_that_assess_gives_it(options, scene):
    shared = {"samples": scene.plots[:150], "target": scene.predictors, "max_refits": 12, **options}
    table = sr.select_models(["knn", "linear"], **shared)
    found = sr.assess(model="linear", compare=False, **shared)
    ranked = table.loc["linear", ["estimate", "low", "high", "naive"]]
    assert tuple(ranked) == pytest.approx((found.estimate, *found.interval, found.naive))
