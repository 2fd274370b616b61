import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.linear_model import LinearRegression

import spatialrisk as sr
from spatialrisk.registry import METHODS, MODELS

QUICK = {"label": "biomass", "model": "linear", "compare": False, "max_refits": 6}


def test_corrects_a_biased_sample(scene, assessed):
    X = np.column_stack([scene.rain[scene.valid], scene.heat[scene.valid]])
    model = LinearRegression().fit(
        np.column_stack([scene.rain[scene.at], scene.heat[scene.at]]), scene.plots["biomass"]
    )
    truth = np.sqrt(np.mean((model.predict(X) - scene.biomass[scene.valid]) ** 2))
    assert assessed.naive < assessed.interval[0] < truth < assessed.interval[1]
    assert abs(assessed.estimate - truth) < abs(assessed.naive - truth) / 2
    assert list(assessed.table.index) == [
        "auto",
        "random_cv",
        "spatial_cv",
        "knndm",
        "nw",
        "iw",
        "classifier",
        "kmm",
    ]
    assert (
        assessed.naive
        == pytest.approx(np.sqrt(assessed.samples["loss"].mean()))
        == assessed.table.loc["nw", "estimate"]
    )
    assert assessed.estimate == pytest.approx(np.sqrt(assessed.cells["expected_loss"].mean()))
    assert assessed.weights.mean() == pytest.approx(1)
    assert np.corrcoef(assessed.weights, scene.at[1])[0, 1] > 0.3
    assert assessed.diagnostics["nodata_share"] == pytest.approx(40 / 4800)


def test_predictions_made_elsewhere(scene):
    truth = np.sqrt(np.mean((scene.mapped - scene.biomass)[scene.valid] ** 2))
    outline = shapely.box(500_000, 5_000_000, 508_000, 5_006_000)
    for way in (
        {"target": scene.predictors, "predicted": "guess"},
        {"target": scene.predictors, "map_raster": scene.map},
        {"map_raster": scene.map},
        {"area": outline, "predicted": "guess"},
    ):
        found = sr.assess(scene.plots, label="biomass", compare=False, **way)
        assert found.naive == pytest.approx(
            np.sqrt(np.mean((scene.plots["guess"] - scene.plots["biomass"]) ** 2))
        )
        assert abs(found.estimate - truth) < abs(found.naive - truth) * 0.6


@pytest.mark.parametrize("method", [name for name in METHODS if name != "auto"])
def test_every_method_is_its_weighted_mean(method, scene):
    found = sr.assess(scene.plots[:120], scene.predictors, method=method, **QUICK)
    assert found.estimate == pytest.approx(np.sqrt(np.mean(found.weights * found.samples["loss"])))
    assert found.estimate == pytest.approx(np.sqrt(found.cells["expected_loss"].mean()))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("label", "limit"), [("biomass", 2.2), ("cover", 0.25)])
def test_every_named_model_learns(model, label, limit, scene):
    assert (
        0
        < sr.assess(
            scene.plots, scene.predictors, label=label, model=model, compare=False, max_refits=3
        ).naive
        < limit
    )


def test_the_same_data_in_other_forms_give_the_same_numbers(scene):
    plots, expected = scene.plots, sr.assess(scene.samples, scene.predictors, **QUICK).estimate
    table = pd.DataFrame(
        {"biomass": plots["biomass"], "E": plots.geometry.x, "N": plots.geometry.y}
    ).set_axis([7] * 300)
    for samples, target, options in [
        (plots.to_crs(4326), [scene.predictors], {}),
        (table, sr.read_stack(scene.predictors), {"coords": ("E", "N"), "crs": 32632, "parallel": False}),
    ]:
        assert sr.assess(samples, target, **QUICK, **options).estimate == pytest.approx(expected, rel=1e-6)
    assert sr.assess(plots, scene.predictors, random_state=1, **QUICK).estimate != expected


def test_area_cuts_the_target_but_never_the_samples(scene):
    east = gpd.GeoSeries([shapely.box(504_000, 5_000_000, 508_000, 5_006_000)], crs=32632).to_crs(4326)
    found = sr.assess(scene.plots, scene.predictors, area=east, **QUICK)
    assert (found.n_samples, found.diagnostics["target_size"]) == (300, 2400)
    assert f"{np.sum(scene.at[1] < 40)} of the 300 sample locations lie outside" in repr(found)


def test_unusable_samples_are_counted_by_cause_with_their_class(scene):
    plots = scene.plots.copy()
    plots.loc[:1, ["cover", "geometry"]] = [
        ["water", shapely.Point(0, 0)],
        ["water", shapely.Point(500_050, 5_005_950)],
    ]
    plots.loc[2, "cover"], plots.loc[3, "geometry"] = " ", None
    found = sr.assess(plots, scene.predictors, **QUICK | {"label": "cover"})
    assert found.dropped == {
        "outside the rasters": 1,
        "on nodata or infinite cells": 1,
        "with no label": 1,
        "with no coordinates": 1,
    }
    assert (found.n_samples, found.n_dropped, list(found.left_out["input_row"])) == (296, 4, [1, 2, 3, 4])
    assert found.verdict != "reliable"
    assert "class water" in " ".join(found.reasons)


def test_own_values_count_even_off_the_raster(scene):
    plots = scene.plots.assign(rain=scene.rain[scene.at], heat=scene.heat[scene.at])
    found = sr.assess(plots.assign(geometry=plots.translate(-8000, 0)), scene.predictors, **QUICK)
    assert found.n_samples == 300
    assert "their own values" in repr(found)


def test_a_polygons_pixels_stay_in_one_fold(scene):
    corners = [(x, y) for x in range(501_000, 507_000, 1000) for y in range(5_000_500, 5_005_000, 1500)]
    polygons = gpd.GeoDataFrame(
        {"kind": ["a", "b"] * 9},
        geometry=[shapely.box(x, y, x + 300, y + 200) for x, y in corners],
        crs=32632,
    )
    found = sr.assess(polygons, scene.predictors, **QUICK | {"label": "kind"})
    assert (found.n_samples, found.diagnostics["n_units"]) == (18 * 6, 18)
    assert (
        found.pooled.groupby(["scale", found.samples["input_row"][found.pooled["sample"]].to_numpy()])["fold"]
        .nunique()
        .max()
        == 1
    )


class Checking(LinearRegression):
    def fit(self, X, y):
        assert list(X) == ["a", "soil", "flat"]
        assert set(X["soil"]) == {"clay", "sand"}
        return super().fit(X[["a"]], y)

    def predict(self, X):
        return super().predict(X[["a"]])


def test_features_by_name_and_unseen_levels(rng):
    def table(soils):
        columns = {
            "plot_id": range(200),
            "a": rng.random(200),
            "soil": rng.choice(soils, 200),
            "flat": 1.0,
            "biomass": rng.random(200),
        }
        return pd.DataFrame(columns | {"name": [f"p{i}" for i in range(200)], "visited": "2020-01-31"})

    target = table(["clay", "sand", "peat"])
    found = sr.assess(table(["clay", "sand"]), target.iloc[:, ::-1], **QUICK | {"model": Checking()})
    assert not found.cells["applicability"][target["soil"] == "peat"].any()
    assert found.cells["applicability"][target["soil"] != "peat"].mean() > 0.7


@pytest.mark.parametrize(
    ("values", "options", "task"),
    [
        ([0, 1], {}, "classification"),
        ([True, False], {}, "classification"),
        ([0.5, 1], {}, "regression"),
        ([1, 2, 3], {"model": LinearRegression()}, "regression"),
        ([1, 2, 3], {"task": "classification"}, "classification"),
    ],
)
def test_the_labels_name_the_task(values, options, task, scene):
    assert (
        sr.assess(
            scene.plots.assign(biomass=np.resize(values, 300)), scene.predictors, **QUICK | options
        ).task
        == task
    )


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda p: p, {"label": "biomas"}, "did you mean 'biomass'"),
        (lambda p: p.set_geometry(p.translate(1e5, 0)), {}, "do not overlap"),
        (lambda p: p.set_crs(None, allow_override=True), {}, "crs="),
        (lambda p: p.set_crs(4326, allow_override=True), {}, "not longitude and latitude"),
        (lambda p: p.assign(biomass="oak"), {}, "only one class"),
        (lambda p: p[:4], {}, "Too few samples"),
        (lambda p: p.assign(biomass=[np.inf, *p["biomass"][1:]]), {}, "infinite"),
        (lambda p: p.assign(biomass=["<0.1", *p["biomass"][1:]]), {}, "'<0.1'"),
        (lambda p: p.assign(biomass=p["plot_id"] % 5), {}, "task="),
        (lambda p: p, {"label": "cover", "model": None, "predicted": "plot_id"}, "legend="),
        (lambda p: p, {"predicted": "guess"}, "only one"),
        (lambda p: p, {"metric": "brier"}, "does not fit a regression"),
        (lambda p: p, {"method": "best"}, "choose from auto"),
        (lambda p: p, {"features": ["snow"]}, "snow"),
        (lambda p: p, {"area": (0, 0, 1, 1)}, "area does not overlap"),
    ],
)
def test_bad_input_is_named(change, options, message, scene):
    with pytest.raises(sr.InputError, match=message):
        sr.assess(change(scene.plots), scene.predictors, **QUICK | options)


def test_real_degrees_with_own_values(shared):
    folder = shared / "data/splot_chile"
    found = sr.assess(
        folder / "splotdata.gpkg", folder / "predictors_chile.tif", **QUICK | {"label": "Species_richness"}
    )
    assert (found.n_samples, len(found.diagnostics["importance"]), found.diagnostics["unit"]) == (
        703,
        11,
        "m",
    )
    assert 1e4 < found.cell_descriptors["distance"].median() < 1e6


@pytest.mark.parametrize("options", [{"method": "kmm"}, {"method": "auto"}, {"simple_random": True}])
def test_comparing_methods_changes_nothing_else(options, scene):
    alone, compared = (
        sr.assess(scene.plots, scene.predictors, **QUICK | options | {"compare": compare, "max_refits": 12})
        for compare in (False, True)
    )
    assert len(alone.table) == 1 < len(compared.table)
    assert alone.to_dict() | {"methods": None} == compared.to_dict() | {"methods": None}


def test_a_few_kinds_of_row_without_coordinates_are_enough(rng):
    soil = rng.choice(["clay", "sand", "silt"], 200)
    samples = pd.DataFrame({"soil": soil, "biomass": (soil == "clay") + rng.normal(0, 0.5, 200)})
    found = sr.assess(samples, samples[["soil"]], **QUICK | {"compare": True})
    assert found.estimate == pytest.approx(0.5, rel=0.15)
