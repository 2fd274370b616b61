import json
import subprocess
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr

import spatialrisk as sr
from spatialrisk.cli import main

QUICK = {"model": "linear", "compare": False, "max_refits": 8}
ZONES = {"all": np.s_[:], "west": np.s_[:40], "east": np.s_[40:]}


@pytest.fixture(scope="module")
def of_amounts(scene, halves):
    return sr.assess(scene.plots, scene.predictors, label="biomass", zones=halves, **QUICK)


@pytest.fixture(scope="module")
def of_classes(scene, halves):
    return sr.assess(
        scene.plots, label="cover", map_raster=scene.class_map, legend="1=grass,2=forêt", zones=halves
    )


@pytest.fixture(scope="module")
def rows(scene):
    def table(at):
        x, y = scene.transform @ (at[1] + 0.5, at[0] + 0.5)
        return pd.DataFrame({"rain": scene.rain[at], "heat": scene.heat[at], "x": x, "y": y})

    return table(scene.at).assign(biomass=scene.biomass[scene.at]), table(np.nonzero(scene.valid))


def assert_agree(draws, totals, tolerance=0.2):
    """The zones' means over the draws have the totals' means and standard errors."""
    for row in totals.itertuples():
        means = draws.isel(x=ZONES[row.zone]).mean(["y", "x"])
        assert float(means.mean()) == pytest.approx(row.mean, abs=row.se / 4)
        assert float(means.std()) == pytest.approx(row.se, rel=tolerance)


def test_draws_of_amounts_agree_with_the_cells_and_the_totals(of_amounts, scene):
    draws = of_amounts.simulate(n=400).load()
    maps = of_amounts.predict()
    assert draws.dims == ("draw", "y", "x")
    np.testing.assert_array_equal(draws.notnull().all("draw"), scene.valid)
    inside = ((maps["low"] <= draws) & (draws <= maps["high"])).mean("draw").to_numpy()[scene.valid]
    assert inside.mean() == pytest.approx(0.9, abs=0.015)
    assert inside.min() > 0.8
    assert_agree(draws, of_amounts.totals)


def test_draws_of_classes_agree_with_the_cells_and_the_totals(of_classes, scene):
    draws = of_classes.simulate(n=400).load()
    assert (draws.attrs["class_1"], draws.attrs["class_2"]) == ("grass", "forêt")
    is_forest = (draws == 2).where(draws.notnull())
    chances = of_classes.predict()["probability_forêt"]
    assert float(abs(is_forest.mean("draw") - chances).max()) < 0.12
    assert_agree(is_forest, of_classes.totals[of_classes.totals["class"] == "forêt"])


def test_draws_from_a_probability_sample_have_its_standard_error(scene, labelled):
    points = labelled(sr.design_sample(scene.map, n=100))
    found = sr.assess(points, label="biomass", map_raster=scene.map, compare=False)
    assert_agree(found.simulate(n=400).load(), found.totals)


def test_verified_draws_follow_the_labels(of_amounts, labelled, tmp_path):
    points = labelled(sr.design_sample(of_amounts, n=80))
    verified = sr.verify(of_amounts, points.assign(biomass=points["biomass"] + 3), label="biomass")
    assert verified.totals["mean"][0] == pytest.approx(of_amounts.totals["mean"][0] + 3, abs=0.5)
    draws = verified.simulate(n=400).load()
    assert_agree(draws, verified.totals[:1])
    for row in verified.totals.itertuples():
        assert row.low < draws.isel(x=ZONES[row.zone]).mean() < row.high
    again = sr.load(verified.save(tmp_path / "out")).simulate(n=400)
    np.testing.assert_allclose(again, draws, atol=1e-4)


@pytest.mark.parametrize("kind", ["of_amounts", "of_classes"])
def test_draws_are_the_same_in_any_chunks_and_from_a_folder(kind, request, tmp_path, monkeypatch):
    found = request.getfixturevalue(kind)
    draws = found.simulate(n=6).load()
    xr.testing.assert_equal(found.simulate(n=3), draws[:3])
    assert not found.simulate(n=6, random_state=1).equals(draws)
    loaded = sr.load(found.save(tmp_path / "out"))
    np.testing.assert_array_equal(loaded.simulate(n=6), draws)
    monkeypatch.setattr("spatialrisk.io.stacks.stack.Stack.chunk_shape", lambda *_: (16, 32))
    for result in (found, loaded):
        small = result.simulate(n=6)
        assert small.data.npartitions > 8
        np.testing.assert_array_equal(small, draws)


def test_points_keep_their_order_and_their_labels(rows, tmp_path):
    plots, cells = rows
    plots = plots.assign(cover=np.where(plots["biomass"] > 4, "forêt", "grass")).drop(columns="biomass")
    cells = cells.assign(rain=cells["rain"].where(cells.index != 3))
    found = sr.assess(plots, cells, label="cover", coords=("x", "y"), crs=32632, **QUICK)
    draws = found.simulate(n=50)
    assert draws.shape == (50, len(cells))
    assert draws[:, 3].isnull().all()
    assert ((draws == "forêt").mean("draw") > 0.5).to_numpy()[cells["rain"] > 0.8].all()
    xr.testing.assert_equal(sr.load(found.save(tmp_path / "out")).simulate(n=50), draws)


def test_the_command_writes_a_band_for_each_draw(of_classes, command, tmp_path):
    folder = of_classes.save(tmp_path / "results")
    line = [command, "simulate", "--results", folder, "--n", "5", "--seed", "7", "--out", tmp_path / "d.tif"]
    done = subprocess.run([*line, "--json"], capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["n"] == 5
    with rasterio.open(tmp_path / "d.tif") as file:
        assert (file.crs.to_epsg(), file.descriptions[4], file.tags()["class_2"]) == (
            32632,
            "draw_5",
            "forêt",
        )
        values = file.read(masked=True).astype(float).filled(np.nan)
    np.testing.assert_array_equal(values, of_classes.simulate(n=5, random_state=7))


def test_more_draws_than_the_disk_holds_are_refused(saved, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=10**6))
    assert main(["simulate", "--results", str(saved), "--out", str(tmp_path / "draws.tif")]) == 2
    assert "are free" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_command_writes_points(rows, tmp_path):
    found = sr.assess(*rows, label="biomass", coords=("x", "y"), crs=32632, **QUICK)
    folder = found.save(tmp_path / "results")
    assert main(["simulate", "--results", str(folder), "--n", "3", "--out", str(tmp_path / "d.gpkg")]) == 0
    layer = gpd.read_file(tmp_path / "d.gpkg")
    assert layer.crs.to_epsg() == 32632
    np.testing.assert_allclose(layer[["draw_1", "draw_2", "draw_3"]].T, found.simulate(n=3))


def test_draws_that_may_mislead_come_with_the_reason(rows, scene):
    plots, cells = (table.drop(columns=["x", "y"]) for table in rows)
    with pytest.warns(UserWarning, match="Without coordinates"):
        assert sr.assess(plots, cells, label="biomass", **QUICK).simulate(n=2).notnull().all()
    constant = sr.assess(scene.plots.assign(biomass=2.5), scene.predictors, label="biomass", **QUICK)
    with pytest.warns(UserWarning, match="Every label is the same"):
        np.testing.assert_allclose(constant.simulate(n=2).to_numpy()[:, scene.valid], 2.5)


def test_what_cannot_be_simulated_says_why(of_amounts, halves, scene, root, tmp_path):
    for n in (0, 2.5, True, 10**6):
        with pytest.raises(sr.InputError, match="whole number of maps"):
            of_amounts.simulate(n=n)
    with pytest.raises(sr.InputError, match="no map of its target"):
        sr.assess(scene.plots, area=halves, label="biomass", predicted="guess", compare=False).simulate()
    with pytest.raises(sr.InputError, match="earlier spatialrisk"):
        sr.load(root / "tests/results/format_2").simulate()
    with pytest.raises(sr.InputError, match="save those maps"):
        sr.load(of_amounts.save(tmp_path / "out", maps=["prediction"])).simulate()


def test_an_amount_that_is_mostly_zero_is_drawn_so(write_raster, tmp_path, rng):
    is_lost = rng.random((100, 100)) < 0.1
    truth = is_lost * rng.lognormal(5.3, 0.4, is_lost.shape)
    mapped = 200.0 * (is_lost ^ (rng.random(is_lost.shape) < 0.03))
    path = write_raster(tmp_path / "map.tif", {"lost": mapped})
    points = sr.design_sample(path, n=400, strata="none")
    at = rasterio.transform.rowcol(rasterio.open(path).transform, points.geometry.x, points.geometry.y)
    found = sr.assess(points.assign(lost=truth[at]), label="lost", map_raster=path, compare=False)
    draws = sr.load(found.save(tmp_path / "out")).simulate(n=300).load()
    assert_agree(draws, found.totals)
    assert draws.max() < 2 * truth.max()
    for threshold in (0, 150):
        assert float((draws > threshold).mean()) == pytest.approx(np.mean(truth > threshold), abs=0.025)


def test_draws_beyond_the_sampled_part_come_with_a_warning(scene, labelled, halves):
    points = labelled(sr.design_sample(scene.map, n=50, area=halves[:1]))
    found = sr.assess(points, label="biomass", map_raster=scene.map, compare=False)
    with pytest.warns(UserWarning, match="totals are for the sampled part"):
        found.simulate(n=1)


def test_the_mean_of_the_draws_can_be_plotted(of_amounts):
    drawn = of_amounts.plot("adjusted").images[0].get_array()
    assert drawn.mean() == pytest.approx(of_amounts.totals["mean"][0], rel=1e-3)
