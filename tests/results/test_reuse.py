"""A saved result maps other targets, and says why its model predicts what it does."""

import io
import shutil
import subprocess
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import spatialrisk as sr
from spatialrisk.results.storage.arrays import read_arrays

QUICK = {"compare": False, "max_refits": 3, "threshold_folds": "random"}
FORMAT_3 = Path(__file__).parent / "format_3"


@pytest.fixture(scope="module")
def warmer(scene, write_raster, tmp_path_factory):
    bands = {"heat": scene.heat[10:40] + 0.05, "rain": scene.rain[10:40]}
    return write_raster(tmp_path_factory.mktemp("warmer") / "warmer.tif", bands, nodata=np.nan)


@pytest.mark.filterwarnings("ignore:.*unlike")
@pytest.mark.parametrize(("label", "model"), [("biomass", "forest-kriging"), ("cover", None)])
def test_the_command_gives_the_same_maps_without_the_first_rasters(
    label, model, scene, warmer, command, tmp_path
):
    first = shutil.copy(scene.predictors, tmp_path)
    found = sr.assess(scene.plots, first, label=label, model=model, **QUICK)
    folder = found.save(tmp_path / "saved", maps=False)
    expected = found.predict(warmer).compute()
    Path(first).unlink()
    subprocess.run(
        [command, "predict", "--results", folder, "--predictors", warmer, "--out", tmp_path / "new"],
        check=True,
    )
    for name in (
        "prediction",
        "expected_error",
        "applicability",
        "n_plausible" if label == "cover" else "low",
    ):
        (values,) = sr.read_stack(tmp_path / "new" / f"{name}.tif").values()
        np.testing.assert_allclose(values, expected[name], rtol=1e-5, atol=1e-5)


def test_a_users_own_model_is_asked_for_and_checked(scene, tmp_path):
    model = DecisionTreeRegressor(max_depth=4)
    found = sr.assess(scene.plots, scene.predictors, label="biomass", model=model, **QUICK)
    folder = found.save(tmp_path / "saved", maps=False)
    with pytest.raises(sr.InputError, match="your own model"):
        sr.load(folder).predict(scene.predictors)
    with pytest.raises(sr.InputError, match="not the model"):
        sr.load(folder, DecisionTreeRegressor(max_depth=3))
    pd.testing.assert_frame_equal(sr.load(folder).explain().importance, found.explain().importance)
    for given in (model, found.model):
        xr.testing.assert_allclose(sr.load(folder, given).predict(scene.predictors), found.predict())


def test_new_labels_count_in_a_saved_results_other_maps(assessed, labelled, scene, tmp_path):
    points = labelled(sr.design_sample(assessed, n=40))
    checked = sr.verify(assessed, points.assign(biomass=points["biomass"] + 2), label="biomass")
    again = sr.load(checked.save(tmp_path / "checked", maps=False)).predict(scene.predictors)
    xr.testing.assert_allclose(again, checked.predict(), atol=1e-4)
    assert (again["adjusted"] - assessed.predict()["adjusted"]).mean() > 1


def test_a_saved_species_maps_a_scenario(scene, warmer, tmp_path):
    found = sr.map_species(scene.plots[scene.plots["cover"] == "forêt"], scene.predictors)
    loaded = sr.load(found.save(tmp_path / "saved"))
    assert loaded.to_dict() == found.to_dict()
    xr.testing.assert_allclose(loaded.predict(warmer), found.predict(warmer))
    with pytest.warns(UserWarning, match="same units"):
        loaded.predict(10 * sr.read_stack(warmer))


def test_a_folder_of_format_3_predicts_what_it_did():
    stored = gpd.read_file(FORMAT_3 / "target.gpkg")
    again = sr.load(FORMAT_3).predict(stored[["rain", "soil", "geometry"]])
    columns = ["prediction", "low", "high", "adjusted", "expected_error", "dissimilarity", "applicability"]
    np.testing.assert_allclose(again[columns].astype(float), stored[columns].astype(float), rtol=1e-4)


def test_the_arrays_can_name_no_other_class_and_hold_no_pickle(tmp_path):
    with np.load(FORMAT_3 / "model.npz") as archive:
        arrays = dict(archive)
    index = arrays["index"].tobytes()
    assert b"LiveMaps" in index
    for name, change in {
        "class.npz": np.frombuffer(index.replace(b"LiveMaps", b"Popen"), np.uint8),
        "pickle.npz": np.array([io.StringIO("any object")], object),
    }.items():
        np.savez(tmp_path / name, **arrays | {"index": change})
        with pytest.raises(sr.InputError, match="damaged"):
            read_arrays(tmp_path / name)


def test_a_linear_models_explanation_has_its_closed_form(rng):
    target = pd.DataFrame(rng.normal(size=(4000, 3)) * [1, 3, 1], columns=["a", "b", "idle"])
    samples = pd.DataFrame(rng.uniform(-1, 1, (200, 3)), columns=target.columns)
    label = 2 * samples["a"] - samples["b"]
    found = sr.assess(
        samples, target, label=label + rng.normal(0, 0.01, 200), model=LinearRegression(), **QUICK
    )
    explained = found.explain()
    # A term's share is its variance over the target, where b varies most, and not over the samples.
    assert list(explained.importance.index) == ["b", "a", "idle"]
    np.testing.assert_allclose(explained.importance["importance"], [9 / 13, 4 / 13, 0], atol=0.04)
    curve = explained.curves.query("predictor == 'a'")
    assert np.polyfit(curve["value"], curve["response"], 1)[0] == pytest.approx(2, abs=0.01)
    assert list(curve["sampled"]) == list(curve["value"].between(samples["a"].min(), samples["a"].max()))
    assert len(explained.plot().axes) == 4


def test_a_finished_map_has_nothing_to_explain(scene):
    with pytest.raises(sr.InputError, match="no model to explain"):
        sr.assess(scene.plots, label="biomass", map_raster=scene.map, compare=False).explain()
