import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from sklearn.linear_model import Ridge

import spatialrisk as sr

MAPS = ["prediction", "expected_error", "dissimilarity", "applicability"]
QUICK = {"model": "linear", "compare": False, "max_refits": 6}


def read(path):
    with rasterio.open(path) as file:
        return file.read(1, masked=True)


def test_maps_are_cogs_on_the_grid_that_agree_with_the_estimate(saved, assessed, scene):
    for name in MAPS:
        with rasterio.open(saved / f"{name}.tif") as file:
            assert (file.transform, file.crs, file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"]) == (
                scene.transform,
                "EPSG:32632",
                "COG",
            )
        np.testing.assert_array_equal(~read(saved / f"{name}.tif").mask, scene.valid)
    prediction, error, dissimilarity, inside = (read(saved / f"{name}.tif") for name in MAPS)
    assert np.sqrt(np.mean(error**2)) == pytest.approx(assessed.estimate, rel=1e-5)
    assert np.sqrt(np.mean(error[inside == 1] ** 2)) == pytest.approx(assessed.estimate_inside, rel=1e-5)
    assert error[:, 60:].mean() > 1.8 * error[:, :20].mean()
    assert np.abs(prediction - scene.mapped).mean() < 0.3
    np.testing.assert_array_equal(inside, dissimilarity <= assessed.diagnostics["threshold"])


def test_zones_are_the_error_maps_means(scene, tmp_path):
    boxes = [shapely.box(x, 5_000_000, x + 4000, 5_006_000) for x in (500_000, 504_000, 600_000)]
    zones = gpd.GeoDataFrame({"district": ["west", "east", "away"]}, geometry=boxes, crs=32632)
    found = sr.assess(scene.plots, scene.predictors, label="biomass", zones=zones, **QUICK)
    error = read(found.save(tmp_path / "out") / "expected_error.tif")
    expected = [np.sqrt(np.mean(half**2)) for half in (error[:, :40], error[:, 40:])]
    np.testing.assert_allclose(found.zones["estimate"], [*expected, np.nan], 1e-5)
    assert (list(found.zones["zone"]), list(found.zones["n_cells"]), found.zones["n_samples"].sum()) == (
        ["west", "east", "away"],
        [2360, 2400, 0],
        300,
    )


@pytest.fixture
def few_cells(monkeypatch):
    """As on a large raster, most cells are first seen when the maps are written."""
    monkeypatch.setattr("spatialrisk.scans.targets.CELLS", 100)


@pytest.mark.parametrize("source", ["map", "band", "column"])
def test_a_class_too_rare_to_be_drawn_keeps_its_value(source, few_cells, scene, write_raster, tmp_path):
    classes = 1.0 + (scene.mapped > 4)
    classes[59, 79] = 9
    raster = write_raster(tmp_path / "classes.tif", {"guess": classes})
    plots = scene.plots.assign(cover=1 + (scene.plots["biomass"] > 4), guess=classes[scene.at])
    points = pd.DataFrame({"guess": classes.ravel(), "heat": scene.heat.ravel()})
    options = {
        "map": {"map_raster": raster},
        "band": {"target": raster, "predicted": "guess"},
        "column": {"target": points, "predicted": "guess"},
    }[source]
    plots = plots.assign(heat=scene.heat[scene.at])
    found = sr.assess(plots, label="cover", task="classification", compare=False, **options)
    assert "9" not in set(found.cells["prediction"])
    folder = found.save(tmp_path / "out")
    if source == "column":
        np.testing.assert_array_equal(gpd.read_file(folder / "target.gpkg")["prediction"], classes.ravel())
    else:
        np.testing.assert_array_equal(read(folder / "prediction.tif"), classes)


class Fussy(Ridge):
    def predict(self, X):
        return np.where(X["heat"] > 50, np.nan, super().predict(X))


def test_a_model_that_fails_at_one_cell_is_a_clear_error(few_cells, scene, write_raster, tmp_path):
    heat = scene.heat.copy()
    heat[59, 79] = 99
    raster = write_raster(tmp_path / "hot.tif", {"heat": heat})
    with pytest.warns(UserWarning, match="totals rest on the sampled cells"):
        found = sr.assess(scene.plots, raster, label="biomass", **QUICK | {"model": Fussy()})
    assert found.totals["mapped"][0] == pytest.approx(found.cells["prediction"].mean())
    with pytest.raises(sr.InputError, match=r"failed on part of the target .*NaN"):
        found.save(tmp_path / "out")
    assert list(tmp_path.iterdir()) == [raster]


@pytest.mark.parametrize("categorical", [(), ["soil"]])
def test_maps_repeat_the_sampled_cells_however_they_are_cut(
    categorical, scene, write_raster, tmp_path, monkeypatch, rng
):
    bands = {"rain": scene.rain, "heat": scene.heat, "dust": rng.random((60, 80))}
    raster = write_raster(tmp_path / "four.tif", bands | {"soil": rng.integers(0, 3, (60, 80)) * 1.0})
    options = QUICK | {"model": "forest", "max_refits": 3, "categorical": categorical}
    found = sr.assess(scene.plots, raster, label="biomass", **options)
    monkeypatch.setattr("spatialrisk.io.stacks.stack._CHUNK_VALUES", 1)
    monkeypatch.setattr("spatialrisk.scans.writer._BATCH_VALUES", 5000)
    folder = found.save(tmp_path / "out")
    at = rasterio.transform.rowcol(scene.transform, *found.cells.get_coordinates().to_numpy().T)
    for name in MAPS:
        np.testing.assert_allclose(read(folder / f"{name}.tif")[at], found.cells[name], 1e-6, 1e-9)
    names = list(found.diagnostics["importance"])
    alone = sr.applicability(
        found.samples[names],
        found.cells[names],
        importance=found.diagnostics["importance"],
        categorical=categorical,
    )
    np.testing.assert_allclose(found.cells["dissimilarity"], alone.di, 1e-9)
