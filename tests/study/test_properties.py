"""One survey, however it is written, gives the same rows and figure, and is left as it was."""

import json
import shutil

import geopandas as gpd
import numpy as np
import pytest
import rasterio.shutil

import spatialrisk as sr
from spatialrisk.cli import main

SPELLINGS = [("x", "y"), ("X", "Y"), ("Easting", "Northing")], [("lon", "lat"), ("Longitude", "Latitude")]


def pick(rng, options):
    return options[rng.integers(len(options))]


def write_samples(plots, folder, rng):
    """The path, and the CRS if the file cannot hold it."""
    crs = pick(rng, [32632, 4326, 3857, 3035])
    layer = plots.to_crs(crs)[list(rng.permutation(plots.columns))]
    path = folder / f"plöts 1.{pick(rng, ['gpkg', 'shp', 'geojson', 'parquet', 'zip', 'csv', 'csv', 'xlsx'])}"
    if path.suffix in (".csv", ".xlsx"):
        east, north = pick(rng, SPELLINGS[int(crs == 4326)])
        table = layer.drop(columns="geometry").assign(**{east: layer.geometry.x, north: layer.geometry.y})
        table = table[list(rng.permutation(table.columns))]
        separator, decimal = pick(rng, [",.", ";,", "\t.", "\t,"])
        encoding = pick(rng, ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
        if path.suffix == ".xlsx":
            table.to_excel(path, index=False)
        else:
            table.to_csv(path, sep=separator, decimal=decimal, encoding=encoding, index=bool(rng.integers(2)))
        return path, crs
    if path.suffix == ".parquet":
        layer.to_parquet(path)
    elif path.suffix == ".zip":
        (folder / "inner/field").mkdir(parents=True)
        layer.to_file(folder / "inner/field/plots.shp")
        shutil.make_archive(path.with_suffix(""), "zip", folder / "inner")
    else:
        layer.to_file(path)
    return path, None


@pytest.mark.parametrize("seed", range(24))
def test_any_format_gives_the_same_rows_and_figure(seed, field, quick, tmp_path):
    rng = np.random.default_rng(seed)
    plots = field.plots.assign(code=[f"{row:04d}" for row in range(150)], crew=["Müller", "Éa"] * 75)
    plots.loc[rng.choice(150, 4, replace=False), "v"] = np.nan
    plots.loc[7, "geometry"] = plots.translate(9000)[7]
    predictors = field.raster("p", a=np.where(np.arange(30) < 2, np.nan, field.a), b=field.b)
    clean = quick(plots, predictors)
    driver, suffix = pick(rng, [("COG", "tif"), ("ENVI", "dat"), ("HFA", "img"), ("VRT", "vrt")])
    rasterio.shutil.copy(predictors, tmp_path / f"copy.{suffix}", driver)
    path, crs = write_samples(plots, tmp_path, rng)

    found = quick(path, tmp_path / f"copy.{suffix}", crs=crs)
    assert found.estimate == pytest.approx(clean.estimate, rel=1e-3)
    assert (found.naive, found.dropped) == (pytest.approx(clean.naive), clean.dropped)
    assert len([note for note in found.notes if "Windows-1252" not in note]) == len(clean.notes)
    assert (
        found.samples[["code", "crew"]].to_numpy().tolist()
        == clean.samples[["code", "crew"]].to_numpy().tolist()
    )
    assert found.n_samples + sum(found.dropped.values()) == 150
    assert sorted([*found.samples["input_row"], *found.left_out["input_row"]]) == list(range(1, 151))


QUICK = "--label v --predictors p.tif --model linear"
COMMANDS = {
    f"assess --samples in/source.gpkg {QUICK} --no-compare --max-refits 3 --no-maps": "results",
    f"adapt --samples in/source.gpkg {QUICK} --method nw": "map.tif",
    "weights --samples plots.csv --crs EPSG:32632 --predictors p.vrt --method nw": "weights.csv",
    "select --samples plots.csv --label v --target plots.csv --models linear --max-refits 3": "ranks.csv",
    "applicability --samples in/source.gpkg --predictors in/lpd.tif": "maps",
    "folds --samples in/source.gpkg --method random": "folds.gpkg",
    "lcf --points plots.csv": "curve.csv",
    "split --points in/source.gpkg --time v --at 50": "sides",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_changes_its_input(command, field, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    field.plots.to_file("in/source.gpkg")
    field.table.to_csv("plots.csv", index=False)
    shutil.copy(field.raster("p", a=field.a, b=field.b), "in/lpd.tif")
    rasterio.shutil.copy("p.tif", "p.vrt", "VRT")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    inputs = [word for word in command.split() if (tmp_path / word).is_file()]
    for out in [*inputs, ".", *(["in"] if "in/" in command else [])]:
        assert main([*command.split(), "--out", out, "--overwrite"]) == 2
    capsys.readouterr()
    for _ in range(2):
        assert main([*command.split(), "--out", COMMANDS[command], "--overwrite", "--json"]) == 0
        printed = capsys.readouterr()
        assert (printed.err, bool(json.loads(printed.out))) == ("", True)
    assert {path: path.read_bytes() for path in before} == before


def test_a_result_is_not_saved_over_what_it_was_read_from(field, tmp_path):
    member = field.raster("p", a=field.a)
    rasterio.shutil.copy(member, tmp_path / "p.vrt", "VRT")
    field.plots.to_file(tmp_path / "plots.gpkg")
    (tmp_path / "link.gpkg").symlink_to(tmp_path / "plots.gpkg")
    adapted = sr.adapt(tmp_path / "plots.gpkg", tmp_path / "p.vrt", label="v", model="linear", method="nw")
    dealt = sr.folds(tmp_path / "plots.gpkg", method="random")
    for result, path in ((adapted, member), (dealt, tmp_path / "link.gpkg")):
        with pytest.raises(sr.InputError, match="is an input"):
            result.save(path, overwrite=True)
    assert "fold" not in gpd.read_file(tmp_path / "plots.gpkg")
