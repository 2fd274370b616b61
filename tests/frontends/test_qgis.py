import ast
import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio

import spatialrisk as sr

IN_QGIS = Path(__file__).with_name("in_qgis.py")
ODD = 'données d\'été "1"'
QUICK = {"LABEL": "biomass", "MODEL": "linear", "NO_COMPARE": True, "MAX_REFITS": 4}


@pytest.fixture(scope="module")
def qgis(root, tmp_path_factory, inside, command):
    """`qgis_process` in a clean profile, with the plugin from its zip."""
    home = tmp_path_factory.mktemp("qgis")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home],
        cwd=root,
        check=True,
        capture_output=True,
    )
    with ZipFile(
        runpy.run_path(str(root / "qgis_plugin/build.py"))["pack"](next(home.glob("*.whl")))
    ) as archive:
        archive.extractall(home / "plugins")
    profile = {
        "QGIS_CUSTOM_CONFIG_PATH": home / "profile",
        "QGIS_PLUGINPATH": home / "plugins",
        "SPATIALRISK_COMMAND": command,
    }
    inside("qgis", "qgis_process", "plugins", "enable", "spatialrisk_qgis", **profile)

    def run(name, succeeds=True, engine=command, variables=None, **parameters):
        values = [
            f"{key}={item}"
            for key, value in parameters.items()
            for item in (value if isinstance(value, list) else [value])
        ]
        line = ["qgis_process", "--json", "run", f"spatialrisk:{name}", "--", *values]
        text = inside(
            "qgis", *line, succeeds=succeeds, **profile | {"SPATIALRISK_COMMAND": engine} | (variables or {})
        )
        return json.JSONDecoder().raw_decode(text[text.index("{\n") :])[0]["results"] if succeeds else text

    run.profile = profile
    return run


def test_the_plugin_has_the_version_and_imports_only_qgis(root):
    plugin = root / "qgis_plugin/spatialrisk_qgis"
    for file in (plugin / "metadata.txt", root / "r/DESCRIPTION", root / "pyproject.toml"):
        assert sr.__version__ in file.read_text()
    trees = [ast.parse(file.read_text(), feature_version=(3, 9)) for file in plugin.glob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    assert {name.split(".")[0] for name in modules} - sys.stdlib_module_names == {
        "qgis",
        "processing",
        "osgeo",
    }


def test_assess_and_suggest_agree_with_python_under_odd_names(qgis, scene, assessed, tmp_path):
    folder = tmp_path / ODD
    folder.mkdir()
    scene.plots[:3].to_file(folder / "two.gpkg", layer="old")
    scene.plots.rename(columns={"biomass": f"-{ODD}"}).to_file(folder / "two.gpkg", layer="new plots")
    inputs = {
        "SAMPLES": f"{folder}/two.gpkg|layername=new plots",
        "PREDICTORS": shutil.copy(scene.predictors, folder),
    }
    results = qgis("assess", **inputs, LABEL=f"-{ODD}", MODEL="linear", OUT=folder / "out")
    assert (results["ESTIMATE"], results["LOW"], results["HIGH"]) == pytest.approx(
        (assessed.estimate, *assessed.interval), rel=1e-6
    )
    assert all(Path(results[name]).exists() for name in ("REPORT", "EXPECTED_ERROR", "WEIGHTED_SAMPLES"))
    places = gpd.read_file(qgis("suggest", RESULTS=folder / "out", N=5, OUT=folder / "next.gpkg")["OUT"])
    assert places.geom_equals(sr.suggest_samples(assessed, n=5)).all()


def test_sample_verify_and_simulate_agree_with_python(qgis, scene, labelled, assessed, saved, tmp_path):
    of_map = qgis("sample", MAP=scene.class_map, PRECISION=0.05, BLIND=True, OUT=tmp_path / "blind.gpkg")
    assert (of_map["POINTS"], "mapped" in gpd.read_file(of_map["OUT"])) == (64, False)
    drawn = qgis("sample", RESULTS=saved, N=40, OUT=tmp_path / "sheet.csv")
    points = labelled(sr.design_sample(assessed, n=40))
    sheet = pd.read_csv(drawn["OUT"]).assign(observed=points["biomass"])
    sheet.to_csv(tmp_path / "labelled.csv", index=False)
    results = qgis(
        "verify", RESULTS=saved, CHECKED=tmp_path / "labelled.csv", LABEL="observed", OUT=tmp_path / "v"
    )
    expected = sr.verify(assessed, points, label="biomass")
    assert [results["ESTIMATE"], results["DESIGN_ESTIMATE"]] == pytest.approx(
        list(expected.table["estimate"][:2]), 1e-5
    )
    assert pd.read_csv(results["TOTALS"])["mean"][0] == pytest.approx(expected.totals["mean"][0], 1e-5)
    assert results["TOTALS_VERDICT"] == expected.totals_verdict
    draws = qgis("simulate", RESULTS=tmp_path / "v", N=3, SEED=4, OUT=tmp_path / "draws.tif")["OUT"]
    for path, values in (
        (results["HIGH_MAP"], expected.predict()["high"].expand_dims("band")),
        (draws, expected.simulate(n=3, random_state=4)),
    ):
        with rasterio.open(path) as file:
            np.testing.assert_allclose(file.read(masked=True).filled(np.nan), values, atol=1e-3)


def test_species_agrees_with_python(qgis, scene, tmp_path):
    forest = scene.plots[scene.plots["cover"] == "forêt"]
    forest.to_file(tmp_path / "forest.gpkg")
    inputs = {"PREDICTORS": scene.predictors, "SPECIES": "cover"}
    results = qgis(
        "species",
        RECORDS=tmp_path / "forest.gpkg",
        TARGET_GROUP=scene.samples,
        SCENARIO=scene.predictors,
        OUT=tmp_path / "one",
        **inputs,
    )
    expected = sr.map_species(forest, scene.predictors, target_group=scene.plots, species="cover")
    assert (results["ESTIMATE"], results["VERDICT"]) == (
        pytest.approx(expected.estimate, 1e-3),
        expected.verdict,
    )
    assert {"SUITABILITY", "RANGE", "SCENARIO_RANGE", "REPORT"} <= set(results)
    assert "N_SPECIES" in qgis("species", RECORDS=scene.samples, ALL=True, OUT=tmp_path / "all", **inputs)


def test_change_compare_and_predict_agree_with_python(qgis, scene, assessed, saved, tmp_path):
    amounts = scene.plots.assign(later=scene.plots["biomass"] + 1)
    amounts.to_file(tmp_path / "twice.gpkg")
    with (
        rasterio.open(scene.map) as first,
        rasterio.open(tmp_path / "later.tif", "w", **first.profile) as later,
    ):
        later.write((first.read(masked=True) + 1).filled())
    maps = {"BEFORE": scene.map, "AFTER": tmp_path / "later.tif"}
    inputs = {"SAMPLES": tmp_path / "twice.gpkg", "SIMPLE_RANDOM": True}
    change = qgis("change", **inputs, **maps, LABELS="biomass;later", OUT=tmp_path / "c")
    assert pd.read_csv(change["TOTALS"])["mean"][0] == pytest.approx(1, 1e-3)
    ranking = qgis("compare", **inputs, MAPS=list(maps.values()), LABEL="later", OUT=tmp_path / "r.csv")
    assert ranking["BEST"] == "later"
    again = qgis("predict", RESULTS=saved, PREDICTORS=scene.predictors, OUT=tmp_path / "p")
    np.testing.assert_allclose(sr.read_stack(again["HIGH_MAP"])["high"], assessed.predict()["high"], 1e-5)


def test_tune_agrees_with_python(qgis, scene, tmp_path):
    inputs = {"SAMPLES": scene.samples, "PREDICTORS": scene.predictors, "LABEL": "biomass"}
    results = qgis(
        "tune", **inputs, MODELS="linear,kriging", SELECT_FEATURES=True, MAX_FITS=80, OUT=tmp_path / "t"
    )
    expected = sr.tune(
        scene.plots,
        scene.predictors,
        label="biomass",
        models=["linear", "kriging"],
        select_features=True,
        max_fits=80,
    )
    assert [results["ESTIMATE"], results["GAIN"]] == pytest.approx(
        [expected.assessment.estimate, expected.gain], 1e-5
    )
    assert results["WINNER"] == expected.winner
    assert Path(results["PREDICTION"]).exists()


def test_the_other_algorithms_agree_with_python(qgis, scene, tmp_path):
    both, pair = {"SAMPLES": scene.samples, "PREDICTORS": scene.predictors}, (scene.plots, scene.predictors)
    weights = gpd.read_file(qgis("weights", **both, METHOD="iw", OUT=tmp_path / "w.gpkg")["OUT"])["weight"]
    np.testing.assert_allclose(weights, sr.sample_weights(*pair, method="iw").layer["weight"])
    folds = gpd.read_file(qgis("folds", **both, N_SPLITS=4, OUT=tmp_path / "f.gpkg")["OUT"])["fold"]
    np.testing.assert_array_equal(folds, sr.folds(*pair, n_splits=4).labels)
    adapted = sr.read_stack(
        qgis("adapt", **both, LABEL="biomass", MODEL="linear", OUT=tmp_path / "a.tif")["OUT"]
    )
    assert float(adapted["prediction"].mean()) == pytest.approx(
        sr.adapt(*pair, label="biomass", model="linear").layer["prediction"].mean(), 1e-5
    )
    assert (
        qgis(
            "select",
            **both,
            LABEL="biomass",
            CANDIDATES=["knn", "linear"],
            MAX_REFITS=4,
            OUT=tmp_path / "r.csv",
        )["BEST"]
        == sr.select_models(["knn", "linear"], *pair, label="biomass", max_refits=4).index[0]
    )
    assert qgis("lcf", POINTS=scene.samples, OUT=tmp_path / "c.csv")["AUC"] == pytest.approx(
        sr.lcf(scene.plots).auc
    )
    assert qgis("applicability", **both, OUT=tmp_path / "m")["THRESHOLD"] == pytest.approx(
        sr.applicability(*pair).threshold
    )
    assert (
        len(
            gpd.read_file(
                qgis("split", POINTS=scene.samples, TIME="plot_id", AT=70, OUT=tmp_path / "s")["SOURCE"]
            )
        )
        == 70
    )


def test_faults_say_what_to_do(qgis, scene, tmp_path):
    job = {"SAMPLES": scene.samples, "OUT": tmp_path / "out", **QUICK}
    assert "Install the engine" in qgis("assess", succeeds=False, engine="", **job)
    assert "needs the engine's version" in qgis("assess", succeeds=False, engine=sys.executable, **job)
    message = qgis("assess", succeeds=False, **job)
    assert "There is no target; pass “Predictor rasters that cover the target” or “Target as" in message
    assert "--area" not in message


@pytest.mark.long
def test_install_builds_a_working_engine_and_leaves_qgiss_python_alone(qgis, inside, tmp_path):
    own = Path(inside("qgis", "python", "-c", "import sys; print(sys.executable)").strip())
    packages = next(own.parents[1].glob("lib/python3.*/site-packages"))
    before = set(packages.iterdir())
    engine = qgis("install", engine="", variables={"PYTHONEXECUTABLE": own})["COMMAND"]  # as OSGeo4W sets it
    assert set(packages.iterdir()) == before
    assert not Path(engine).with_name("python").resolve().is_relative_to(own.parents[1])
    demo = json.loads(
        subprocess.run([engine, "demo", "--json"], cwd=tmp_path, capture_output=True, check=True).stdout
    )
    assert demo["interval"][0] < demo["estimate"] < demo["interval"][1]
    assert Path(engine).is_relative_to(qgis.profile["QGIS_CUSTOM_CONFIG_PATH"])


@pytest.mark.long
def test_a_rasters_options_and_keys_reach_the_engine_and_stay_nowhere(qgis, inside, scene, tmp_path):
    script = Path(__file__).with_name("keys_in_qgis.py")
    printed = inside("qgis", "python", script, scene.samples, scene.predictors, tmp_path, **qgis.profile)
    assert "all passed" in printed
    assert "s3cr3t" not in printed


@pytest.fixture(scope="module")
def failures_in_qgis(qgis, inside, scene, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("in_qgis")
    sr.read_stack(scene.predictors).to_netcdf(scratch / "climate.nc")
    inside("qgis", "python", IN_QGIS, scene.samples, scene.predictors, scratch, **qgis.profile)
    return json.loads((scratch / "failures.json").read_text())


@pytest.mark.parametrize("name", re.findall(r"^def (test_\w+)", IN_QGIS.read_text("utf-8"), re.MULTILINE))
def test_in_qgis(name, failures_in_qgis):
    assert not failures_in_qgis[name], failures_in_qgis[name]
