"""Output never destroys what it did not write."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import rasterio.shutil

import spatialrisk as sr
from spatialrisk.io.output.layers import with_columns


@pytest.fixture(scope="module")
def dealt(scene):
    return sr.folds(scene.plots, method="random")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_geopackage_keeps_its_other_layers_even_while_it_is_open(dealt, scene, tmp_path):
    path = tmp_path / "field.gpkg"
    scene.plots[:5].to_file(path, layer="pits")
    with closing(sqlite3.connect(path)) as other_program:
        other_program.executescript("pragma journal_mode=wal; delete from pits where fid = 1")
        for _ in range(2):
            dealt.save(path, overwrite=True)
        assert other_program.execute("select count(*) from field").fetchone() == (len(scene.plots),)
    assert sorted(pyogrio.list_layers(path)[:, 0]) == ["field", "pits"]
    assert len(gpd.read_file(path, layer="pits")) == 4


def test_a_geopackage_keeps_its_raster(dealt, write_raster, tmp_path):
    values = np.arange(400, dtype="float32").reshape(20, 20)
    rasterio.shutil.copy(write_raster(tmp_path / "a.tif", {"a": values}), tmp_path / "a.gpkg", "GPKG")
    path = (tmp_path / "a.gpkg").rename(tmp_path / "field.gpkg")
    dealt.save(path, overwrite=True)
    with rasterio.open(path) as file:
        np.testing.assert_array_equal(file.read(1), values)
    assert "fold" in gpd.read_file(path)


def test_one_of_the_users_layers_is_not_replaced_for_its_name(dealt, scene, tmp_path):
    for name in ("Field", "pits"):
        scene.plots[:5].to_file(tmp_path / "field.gpkg", layer=name)
    with pytest.raises(sr.InputError, match="did not write"):
        dealt.save(tmp_path / "field.gpkg", overwrite=True)


def test_the_users_files_stay_in_a_results_folder(saved, assessed, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "results")
    mine = ["notes.txt", "prediction.qml", "tables/mine.csv", ".DS_Store"]
    for name in (*mine, "prediction.tif.aux.xml"):
        (folder / name).write_text("<PAMDataset/>")
    assessed.save(folder, overwrite=True, maps=False)
    assert all((folder / name).exists() for name in mine)
    assert not list(folder.glob("*.tif*"))


@pytest.mark.parametrize("name", ["samples.gpkg", "prediction.tif"])
def test_the_users_data_under_one_of_our_names_stops_the_save(name, saved, assessed, scene, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "results")
    if name == "samples.gpkg":
        scene.plots[:5].to_file(folder / name, layer="mine")
    else:
        shutil.copy(scene.map, folder / name)
    before = contents(folder)
    with pytest.raises(sr.InputError, match=f"{name} holds data that spatialrisk did not write"):
        assessed.save(folder, overwrite=True)
    assert contents(folder) == before


def test_a_file_managers_clutter_blocks_nothing(assessed, scene, tmp_path):
    split = sr.split_by_time(scene.plots, time="biomass", at=scene.plots["biomass"].median())
    for name, save in {"results": assessed.save, "sides": split.save}.items():
        (tmp_path / name).mkdir()
        for clutter in (".DS_Store", "Thumbs.db", "desktop.ini", "._source.gpkg"):
            (tmp_path / name / clutter).touch()
        save(tmp_path / name)
        save(tmp_path / name, overwrite=True)


def test_a_move_that_fails_leaves_the_earlier_results(saved, assessed, tmp_path, monkeypatch):
    folder = shutil.copytree(saved, tmp_path / "results")
    before = contents(folder)
    rename = Path.rename

    def refuse_one(path, goal):
        if path.name == "report.html" and path.parent.name == "results" and path.parent != folder:
            raise PermissionError(13, "in use")
        return rename(path, goal)

    monkeypatch.setattr(Path, "rename", refuse_one)
    with pytest.raises(sr.InputError, match="in use"):
        assessed.save(folder, overwrite=True, maps=False)
    assert contents(folder) == before


def test_a_column_that_is_moved_aside_replaces_no_other(scene):
    layer = scene.plots[["geometry"]].assign(fold=1, fold_input=2)
    joined = with_columns(layer, layer[["fold"]] + 2)
    assert joined.drop(columns="geometry").iloc[0].to_dict() == {
        "fold_input_input": 1,
        "fold_input": 2,
        "fold": 3,
    }


@pytest.mark.parametrize("name", ["low.tif", "probability.tif", "zones.gpkg", "tables/lcf_mine.parquet"])
def test_a_file_that_the_manifest_does_not_list_stays_though_we_made_it(name, saved, assessed, tmp_path):
    folder = assessed.save(tmp_path / "results", maps=["prediction"])
    shutil.copy(saved / ("samples.gpkg" if name.endswith("gpkg") else "low.tif"), folder / name)
    assessed.save(folder, overwrite=True, maps=False)
    assert (folder / name).exists()
    assert not (folder / "prediction.tif").exists()


def test_work_done_in_our_files_stops_the_save_but_looking_at_them_does_not(saved, assessed, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "results")
    with closing(sqlite3.connect(folder / "samples.gpkg")) as gis:
        gis.executescript("pragma journal_mode=wal; vacuum")
    assessed.save(folder, overwrite=True, maps=False)
    with closing(sqlite3.connect(folder / "samples.gpkg")) as gis:
        gis.execute("alter table samples add column remark text")
    with pytest.raises(sr.InputError, match=r"samples\.gpkg holds data"):
        assessed.save(folder, overwrite=True, maps=False)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_folder_loses_only_what_its_description_implies(version, root, saved, assessed, tmp_path):
    folder = shutil.copytree(root / f"tests/results/format_{version}", tmp_path / "results")
    shutil.copy(saved / "low.tif", folder / "low.tif")  # a map of classes has none
    (folder / "tables/candidates.csv").write_text("mine")
    assessed.save(folder, overwrite=True, maps=False)
    fresh = assessed.save(tmp_path / "fresh", maps=False)
    assert set(contents(folder)) - set(contents(fresh)) == {Path("low.tif"), Path("tables/candidates.csv")}


@pytest.mark.parametrize("name", ["tables.xlsx", "totals.csv", "samples.gpkg", "report.html"])
def test_work_done_in_an_old_folder_stops_the_save(name, root, assessed, tmp_path):
    folder = shutil.copytree(root / "tests/results/format_2", tmp_path / "results")
    path = folder / name
    if name == "tables.xlsx":
        with pd.ExcelWriter(path, mode="a") as book:
            pd.DataFrame({"price": [5]}).to_excel(book, sheet_name="mine")
    elif name == "totals.csv":
        pd.read_csv(path).assign(price=5).to_csv(path, index=False)
    elif name == "samples.gpkg":
        with closing(sqlite3.connect(path)) as gis:
            gis.execute("alter table samples add column remark text")
    else:
        path.write_text("mine")
    before = contents(folder)
    with pytest.raises(sr.InputError, match="did not write"):
        assessed.save(folder, overwrite=True, maps=False)
    assert contents(folder) == before


def test_a_folder_of_maps_is_replaced_only_by_its_own_list(scene, saved, tmp_path):
    found = sr.applicability(scene.plots, scene.predictors)
    for overwrite in (False, True):
        found.save(tmp_path / "maps", overwrite=overwrite)
    with pytest.raises(sr.InputError, match="not a folder of earlier maps"):
        found.save(shutil.copytree(saved, tmp_path / "results"), overwrite=True)


def test_what_another_run_wrote_meanwhile_is_kept(assessed, scene, tmp_path):
    def other_run(step, done):
        if not (tmp_path / "results").exists():
            assessed.save(tmp_path / "results", maps=False, title="first")

    with pytest.raises(sr.InputError, match="already exists"):
        assessed.save(tmp_path / "results", maps=False, progress=other_run)
    assert sr.load(tmp_path / "results").options["title"] == "first"

    adapted = sr.adapt(scene.plots, scene.predictors, label="biomass", model="linear")
    with pytest.raises(sr.InputError, match="already exists"):
        adapted.save(tmp_path / "a.tif", progress=lambda step, done: (tmp_path / "a.tif").write_text("first"))
    assert (tmp_path / "a.tif").read_text() == "first"
