import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import spatialrisk as sr
from spatialrisk.cli import main
from spatialrisk.io.stacks.stack import Stack

QUICK = {"model": "linear", "compare": False, "max_refits": 4}


def colours_in(path):
    """By the names that GDAL reads in the attribute table."""
    with rasterio.open(path) as file:
        table = file.colormap(1)
    names = Stack.open(path).bands[0].classes
    return {name: "#{:02x}{:02x}{:02x}".format(*table[code]) for code, name in names.items()}


def rasters(folder):
    return sorted(path.stem for path in folder.glob("*.tif"))


def test_the_maps_of_classes(scene, tmp_path):
    plots = scene.plots.assign(
        cover=pd.cut(scene.plots["biomass"], [-99, 0, 3, 6, 99], labels=list("é<&d")).astype(str)
    )
    found = sr.assess(plots, scene.predictors, label="cover", **QUICK)
    folder = found.save(tmp_path / "results")
    names = list(found.diagnostics["class_codes"])
    maps = found.predict().compute()
    for kind in ("probability", "plausible"):
        with rasterio.open(folder / f"{kind}.tif") as file:
            assert list(file.descriptions) == names
            assert {each.name for each in file.colorinterp} <= {"gray", "undefined"}  # four bytes are no RGBA
            bands = file.read(masked=True).astype(float).filled(np.nan)
        np.testing.assert_array_equal(bands, [maps[f"{kind}_{name}"] for name in names])
    assert "calibrated for the target" in (folder / "report.html").read_text("utf-8")
    before = sorted(path.name for path in folder.iterdir())
    copy = sr.load(found.save(folder, overwrite=True)).save(tmp_path / "copy")
    assert sorted(path.name for path in copy.iterdir()) == before


def test_a_class_has_one_colour_everywhere(scene, tmp_path):
    stated = {"label": "cover", "model": "linear", "colours": {"grass": "gold", "absent": "red"}}
    found = sr.assess(scene.samples, scene.predictors, **stated | QUICK)
    colours = found.diagnostics["class_colours"]
    assert colours == {"forêt": "#117733", "grass": "#ffd700"}
    path = found.save(tmp_path / "results", maps="prediction") / "prediction.tif"
    assert colours_in(path) == colours
    sidecar = path.with_suffix(".tif.aux.xml").read_text("utf-8")
    assert "<Category>forêt</Category>" in sidecar
    assert "<F>2</F><F>grass</F><F>255</F><F>215</F><F>0</F>" in sidecar
    legend = found.plot("prediction", Figure().subplots()).get_legend()
    assert [to_hex(patch.get_facecolor()) for patch in legend.get_patches()] == list(colours.values())
    sr.adapt(scene.samples, scene.predictors, **stated).save(tmp_path / "adapted.tif")
    assert colours_in(tmp_path / "adapted.tif") == colours
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "adapted.tif",
        "adapted.tif.aux.xml",
        "results",
    ]


def test_the_users_own_map_gives_its_colours(scene, write_raster, tmp_path):
    codes = (scene.valid * np.where(scene.mapped > 4, 40, 10)).astype("uint8")
    path = write_raster(tmp_path / "map.tif", {"cover": codes}, nodata=0)
    with rasterio.open(path, "r+") as file:
        file.write_colormap(1, {10: (1, 2, 3, 255), 40: (0, 100, 0, 255)})
    given = {"label": "cover", "map_raster": path, "legend": "10=grass,40=forêt", "compare": False}
    found = sr.assess(scene.samples, **given)
    expected = {"forêt": "#006400", "grass": "#010203"}
    assert colours_in(found.save(tmp_path / "results") / "prediction.tif") == expected
    stated = sr.assess(scene.samples, **given, colours="grass=#abcdef")
    assert stated.diagnostics["class_colours"] == expected | {"grass": "#abcdef"}


def test_colours_from_a_table_and_bad_ones(scene, tmp_path):
    def colours(stated, label="cover"):
        return sr.adapt(scene.samples, scene.predictors, label=label, model="linear", colours=stated).facts[
            "class_colours"
        ]

    (tmp_path / "legend.csv").write_text("code;name;hex\n1;grass;#00FF00\n2;forêt;#003300\n", "utf-8")
    assert colours(tmp_path / "legend.csv") == {"forêt": "#003300", "grass": "#00ff00"}
    assert colours(pd.DataFrame({"class": ["grass"], "colour": ["red"]}))["grass"] == "#ff0000"
    refusals = {
        "Grass=red": "has 'Grass' and the labels 'grass'",
        "1=red": "names none of the classes",
        "grass=gren": "'gren' for 'grass' in colours= is not a colour",
        "grass=0.5": "is not a colour",
    }
    for stated, message in refusals.items():
        with pytest.raises(sr.InputError, match=message):
            colours(stated)
    with pytest.raises(sr.InputError, match="colours= is for classes"):
        colours("grass=red", label="biomass")


@pytest.mark.parametrize(
    ("codes", "dtype"), [((0, 254), "uint8"), ((255, 4110), "uint16"), ((-1, 2**24 + 1), "int32")]
)
def test_any_codes_are_kept(scene, tmp_path, codes, dtype):
    plots = scene.plots.assign(cover=np.where(scene.plots["cover"] == "grass", *codes))
    found = sr.assess(plots, scene.predictors, label="cover", task="classification", **QUICK)
    with rasterio.open(found.save(tmp_path / "results", maps=["prediction"]) / "prediction.tif") as file:
        assert file.dtypes == (dtype,)
        values = file.read(1, masked=True)
    assert (values.count(), set(values.compressed())) == (scene.valid.sum(), set(codes))
    assert set(found.predict()["prediction"].values[scene.valid]) == set(codes)


def test_two_hundred_classes_get_a_sensible_default(scene, tmp_path):
    plots = pd.concat([scene.plots] * 2).assign(cover=[f"c{n % 200}" for n in range(600)])
    found = sr.assess(
        plots, scene.predictors, label="cover", task="classification", **QUICK | {"model": "knn"}
    )
    assert len(set(found.diagnostics["class_colours"].values())) == 200
    folder = found.save(tmp_path / "results")
    assert rasters(folder) == [
        "applicability",
        "dissimilarity",
        "expected_error",
        "n_plausible",
        "prediction",
    ]
    assert sum(path.stat().st_size for path in folder.rglob("*") if path.suffix != ".npz") < 6e6
    assert "With 200 classes" in " ".join(found.notes)
    with rasterio.open(found.save(tmp_path / "all", maps=["probability"]) / "probability.tif") as file:
        assert file.count == 200
        assert file.read().sum(axis=0)[scene.valid] == pytest.approx(1, abs=1e-5)


def test_options_choose_the_maps(assessed, saved, scene, tmp_path, capsys):
    assert rasters(assessed.save(tmp_path / "a", maps=["high", "low"])) == ["high", "low"]
    assert rasters(sr.load(saved).save(tmp_path / "b", maps="low")) == ["low"]
    for found in (assessed, sr.load(saved)):
        with pytest.raises(sr.InputError, match=r"no map 'probability'; give maps= some of these: .*low"):
            found.save(tmp_path / "c", maps=["probability"])
    assert not (tmp_path / "c").exists()

    line = ["assess", "--samples", scene.samples, "--predictors", scene.predictors, "--label", "biomass"]
    line += ["--model", "linear", "--max-refits", 4, "--limits", -5, "none", "--maps", "low", "--json"]
    assert main([*map(str, line), "--out", str(tmp_path / "d")]) == 0
    assert json.loads(capsys.readouterr().out)["diagnostics"]["limits"] == [-5, None]
    assert rasters(tmp_path / "d") == ["low"]
    assert main(list(map(str, line))) == 2
    assert "needs --out" in capsys.readouterr().err


def test_a_point_target_gets_columns(scene, tmp_path):
    plots = scene.plots.assign(rain=scene.rain[scene.at])
    found = sr.assess(plots, plots[["rain", "geometry"]], label="cover", **QUICK)
    folder = found.save(tmp_path / "results")
    assert {"probability_forêt", "plausible_grass", "n_plausible"} <= set(
        gpd.read_file(folder / "target.gpkg")
    )
    for name, result in {"live": found, "loaded": sr.load(folder)}.items():
        layer = gpd.read_file(result.save(tmp_path / name, maps="plausible") / "target.gpkg")
        assert list(layer) == ["rain", "plausible_forêt", "plausible_grass", "geometry"]
