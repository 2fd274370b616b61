import json
import shutil
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import spatialrisk as sr


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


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


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_format_opens_whole(version, tmp_path):
    folder = Path(__file__).parent / f"format_{version}"
    stored, loaded = json.loads((folder / "result.json").read_text(encoding="utf-8")), sr.load(folder)
    assert stored["format_version"] == version
    assert (loaded.inputs is None) == (version == 1)
    figures = loaded.to_dict().keys() & stored.keys() - {"answer", "layer_titles"}  # which are worded anew
    assert {key: loaded.to_dict()[key] for key in figures} == {key: stored[key] for key in figures}
    power = 2 if loaded.metric == "rmse" else 1
    assert loaded.cells["expected_loss"].mean() == pytest.approx(stored["estimate"] ** power)
    assert len(sr.suggest_samples(loaded, n=2)) == 2
    assert {path.name for path in loaded.save(tmp_path / "copy").iterdir()} >= {
        path.name for path in folder.iterdir()
    }


def test_only_results_are_replaced_and_only_on_request(saved, assessed, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(sr.InputError, match="overwrite=True"):
        assessed.save(saved)
    with pytest.raises(sr.InputError, match="not a results folder"):
        assessed.save(tmp_path, overwrite=True)
    with pytest.raises(sr.InputError, match="results folder"):
        sr.load(tmp_path)
    shutil.copytree(saved, tmp_path / "again")
    assert not (assessed.save(tmp_path / "again", overwrite=True, maps=False) / "prediction.tif").exists()


@pytest.mark.parametrize("room", [2_000, 100_000, 250_000])
def test_a_full_disk_leaves_earlier_results_whole(room, saved, assessed):
    resource = pytest.importorskip("resource")  # Windows has none
    before, limits = contents(saved.parent), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(sr.InputError, match="Cannot write"):
            assessed.save(saved, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(saved.parent) == before


def test_a_result_saved_again_keeps_the_version_that_made_it(assessed, tmp_path):
    folder = replace(assessed, spatialrisk_version="0.0.7").save(tmp_path / "old", maps=False)
    again = sr.load(folder).save(folder, overwrite=True)
    assert json.loads((again / "result.json").read_text(encoding="utf-8"))["spatialrisk_version"] == "0.0.7"
    assert "spatialrisk 0.0.7" in (again / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_loaded_result_notices_that_its_maps_are_another_runs(version, saved, scene, tmp_path):
    origin = saved if version == 3 else Path(__file__).parent / f"format_{version}"
    folder = shutil.copytree(origin, tmp_path / "results")
    loaded = sr.load(folder)
    other = sr.assess(scene.plots, label="biomass", map_raster=scene.map, compare=False)
    other.save(folder, overwrite=True, maps=["prediction", "expected_error"])
    uses = (
        lambda: loaded.save(tmp_path / "copy"),
        lambda: loaded.plot("prediction"),
        lambda: sr.verify(loaded, scene.plots, label="biomass"),
    )
    for use in uses:
        with pytest.raises(sr.InputError, match="no longer belongs to this result"):
            use()
    if version < 3:  # which have no model to lose
        assert sr.load(loaded.save(tmp_path / "copy", maps=False)).estimate == loaded.estimate


def test_a_map_or_table_from_another_run_is_not_taken_for_the_folders_own(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "results")
    shutil.copy(folder / "low.tif", folder / "prediction.tif")
    with pytest.raises(sr.InputError, match=r"prediction\.tif has been changed"):
        sr.load(folder).plot("prediction")
    shutil.copy(Path(__file__).parent / "format_2/tables/cells.parquet", folder / "tables")
    with pytest.raises(sr.InputError, match=r"cells\.parquet has been changed"):
        sr.load(folder)


def test_a_live_result_notices_that_its_rasters_were_replaced(scene, write_raster, tmp_path):
    path = write_raster(tmp_path / "map.tif", {"biomass": scene.mapped})
    found = sr.assess(scene.plots, label="biomass", map_raster=path, compare=False)
    write_raster(path, {"biomass": scene.mapped}, compress="deflate")
    np.testing.assert_allclose(found.predict()["prediction"], scene.mapped, atol=1e-5)
    write_raster(path, {"biomass": scene.mapped + 1})
    for use in (found.predict, lambda: found.save(tmp_path / "results")):
        with pytest.raises(sr.InputError, match=r"map\.tif has changed since"):
            use()


def test_damage_to_any_entry_of_the_description_is_refused_or_harmless(saved, tmp_path):
    folder = shutil.copytree(saved, tmp_path / "results")
    stored = json.loads((folder / "result.json").read_text(encoding="utf-8"))
    texts = [json.dumps(stored | {key: wrong}) for key in stored for wrong in (None, "2", {})]
    n_refused = 0
    for text in [*texts, "", "[]", "[" * 100_000]:
        (folder / "result.json").write_text(text)
        try:
            assert "Verdict" in repr(sr.load(folder))
        except sr.InputError:
            n_refused += 1
    assert n_refused > len(texts) / 2


@pytest.mark.parametrize("version", [1, 2])
def test_diagnostics_are_shown_as_they_were_stored(version):
    folder = Path(__file__).parent / f"format_{version}"
    stored = json.loads((folder / "result.json").read_text(encoding="utf-8"))
    assert sr.load(folder).diagnostics == stored["diagnostics"]
