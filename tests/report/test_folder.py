import json
import os
import resource
import shutil
import subprocess
from html import unescape
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from distributed import Client, LocalCluster

import spatialrisk as sr
from spatialrisk.cli import main

MAPS = ["prediction", "expected_error", "dissimilarity", "applicability"]
QUICK = {"model": "linear", "compare": False, "max_refits": 6}


def read(path):
    with rasterio.open(path) as file:
        return file.read(1, masked=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def saved(assessed, tmp_path_factory):
    return assessed.save(tmp_path_factory.mktemp("saved") / "results")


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


def test_load_gives_back_everything_and_saves_again(saved, assessed, tmp_path):
    loaded = sr.load(saved)
    assert (loaded.to_dict(), repr(loaded), loaded.options) == (
        assessed.to_dict(),
        repr(assessed),
        assessed.options,
    )
    pd.testing.assert_frame_equal(loaded.pooled, assessed.pooled)
    pd.testing.assert_frame_equal(sr.suggest_samples(saved, n=3), sr.suggest_samples(assessed, n=3))
    assert (loaded.save(tmp_path / "copy") / "prediction.tif").read_bytes() == (
        saved / "prediction.tif"
    ).read_bytes()
    np.testing.assert_allclose(gpd.read_file(saved / "samples.gpkg")["weight"], assessed.weights)


def test_format_version_1_opens_whole(tmp_path):
    folder = Path(__file__).parent / "format_1"
    stored, loaded = json.loads((folder / "result.json").read_text(encoding="utf-8")), sr.load(folder)
    assert stored["format_version"] == 1
    assert all(stored[key] == value for key, value in loaded.to_dict().items() if key in stored)
    assert loaded.cells["expected_loss"].mean() == pytest.approx(stored["estimate"])
    assert len(sr.suggest_samples(loaded, n=2)) == 2
    assert {path.name for path in loaded.save(tmp_path / "copy").iterdir()} >= {
        path.name for path in folder.iterdir()
    }


def test_only_results_are_replaced_and_only_on_request(saved, assessed, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(sr.InputError, match="--overwrite"):
        assessed.save(saved)
    with pytest.raises(sr.InputError, match="not a results folder"):
        assessed.save(tmp_path, overwrite=True)
    with pytest.raises(sr.InputError, match="results folder"):
        sr.load(tmp_path)
    shutil.copytree(saved, tmp_path / "again")
    assert not (assessed.save(tmp_path / "again", overwrite=True, maps=False) / "prediction.tif").exists()


@pytest.mark.parametrize("room", [2_000, 100_000, 250_000])
def test_a_full_disk_leaves_earlier_results_whole(room, saved, assessed):
    before, limits = contents(saved.parent), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(sr.InputError, match="Cannot write"):
            assessed.save(saved, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(saved.parent) == before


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


def test_a_point_target_gets_columns_and_the_page_escapes_names(scene, tmp_path):
    label, feature, kind = "<script>document.write('hacked')</script>", "$\\frac{$", "<img src=x>"
    plots = scene.plots.assign(
        **{
            label: np.where(scene.plots["biomass"] > 4, kind, "b"),
            feature: scene.rain[scene.at],
            "weight": scene.heat[scene.at],
        }
    )
    target = plots[[feature, "weight", "geometry"]].copy()
    target.loc[0, "weight"] = np.nan
    found = sr.assess(plots, target, label=label, **QUICK)
    folder = found.save(tmp_path / "out")
    points, page = gpd.read_file(folder / "target.gpkg"), (folder / "report.html").read_text(encoding="utf-8")
    assert points[MAPS].isna().sum().tolist() == [1] * 4
    assert points["expected_error"].mean() == pytest.approx(found.estimate)
    assert set(points["prediction"].dropna()) == {kind, "b"}
    assert label not in page
    assert kind not in page
    assert label in unescape(page)


def test_the_page_renders_offline_in_chromium(saved, assessed, tmp_path, need):
    probe = (
        "<script>onload = () => document.title = [...document.images].map(image => +(image.naturalWidth > "
        "0)).join('')</script>"
    )
    page = (saved / "report.html").read_text(encoding="utf-8")
    assert "://" not in page
    (tmp_path / "page.html").write_text(page + probe, encoding="utf-8")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync"
    )
    command = [
        need(shutil.which("chromium"), "Chromium"),
        *flags.split(),
        f"--user-data-dir={tmp_path}/profile",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    dom = subprocess.run(
        [*command, "--dump-dom", (tmp_path / "page.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=180,
    ).stdout
    assert "<title>11111111</title>" in dom
    assert (
        dom.index(f"about {assessed.estimate:.2f}")
        < dom.index(assessed.verdict + ".")
        < dom.index("<h2>Maps")
    )


def test_a_cluster_gives_the_same_maps_though_a_worker_dies(
    scene, write_raster, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("spatialrisk.geodata.stack._CHUNK_VALUES", 1)
    bands = {name: np.kron(getattr(scene, name), np.ones((4, 4))) for name in ("rain", "heat")}
    fine = write_raster(
        tmp_path / "fine.tif", bands, scene.transform @ scene.transform.scale(0.25), tiled=True
    )
    local = sr.assess(scene.plots, fine, label="biomass", **QUICK)
    local.save(tmp_path / "local")
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1", silence_logs=50
        ) as cluster,
        Client(cluster) as client,
    ):
        victims = list(client.run(os.getpid).values())[:1]

        def kill_one(step, done):
            if step == "Writing the maps" and victims:
                os.kill(victims.pop(), 9)

        remote = sr.assess(scene.plots, fine, label="biomass", **QUICK)
        remote.save(tmp_path / "remote", progress=kill_one)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 10
        line = [
            "--samples",
            scene.samples,
            "--predictors",
            fine,
            "--label",
            "biomass",
            "--model",
            "linear",
            "--no-compare",
            "--max-refits",
            6,
        ]
        assert main(["assess", *map(str, line), "--json", "--scheduler", cluster.scheduler_address]) == 0
    assert json.loads(capsys.readouterr().out) == local.to_dict()
    assert not victims
    assert remote.to_dict() == local.to_dict()
    for name in MAPS:
        assert (tmp_path / f"remote/{name}.tif").read_bytes() == (tmp_path / f"local/{name}.tif").read_bytes()
