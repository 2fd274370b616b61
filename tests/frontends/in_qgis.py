"""Tests of what `qgis_process` cannot show.

QGIS's own Python, which has no pytest, runs them in one session. `test_qgis.py` reports each outcome.
"""

import json
import os
import struct
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from zipfile import ZipFile

from osgeo import gdal
from qgis import core

app = core.QgsApplication([], False)
app.initQgis()
sys.path += [str(Path(core.QgsApplication.pkgDataPath(), "python/plugins")), os.environ["QGIS_PLUGINPATH"]]

import processing  # noqa: E402
import spatialrisk_qgis  # noqa: E402
from processing.core.Processing import Processing  # noqa: E402
from spatialrisk_qgis import engine, environment, install  # noqa: E402

Processing.initialize()
plugin = spatialrisk_qgis.classFactory(None)
plugin.initProcessing()
samples, predictors, scratch = sys.argv[1:]
gdal.UseExceptions()
project = core.QgsProject.instance()
registry = core.QgsApplication.processingRegistry()
plots = core.QgsVectorLayer(samples, "plots")
quick = {
    "LABEL": "biomass",
    "MODEL": "linear",
    "NO_COMPARE": True,
    "MAX_REFITS": 3,
    "PREDICTORS": [predictors],
}


def assessed(*rasters):
    job = quick | {
        "SAMPLES": samples,
        "PREDICTORS": list(rasters),
        "NO_MAPS": True,
        "OUT": "TEMPORARY_OUTPUT",
    }
    return json.loads(processing.run("spatialrisk:assess", job)["JSON"])


def by_file():
    return {Path(layer.source()).stem: layer for layer in project.mapLayers().values()}


@cache
def plain():
    return assessed(predictors)


def test_only_the_selected_features_of_a_filtered_layer_count_and_outputs_are_styled():
    memory = plots.materialize(core.QgsFeatureRequest())
    project.addMapLayer(memory)
    memory.setSubsetString("plot_id >= 100")
    memory.selectByExpression("plot_id < 220")
    selected = core.QgsProcessingFeatureSourceDefinition(memory.id(), True)
    results = processing.runAndLoadResults(
        "spatialrisk:assess", quick | {"SAMPLES": selected, "OUT": "TEMPORARY_OUTPUT"}
    )
    assert json.loads(results["JSON"])["n_samples"] == 120
    assert by_file()["totals"].featureCount() == 1
    styles = {name: layer.renderer().type() for name, layer in by_file().items() if layer.isSpatial()}
    assert (styles["expected_error"], styles["applicability"], styles["samples"]) == (
        "singlebandpseudocolor",
        "paletted",
        "graduatedSymbol",
    ), styles

    assert styles["low"] == styles["high"] == "singlebandpseudocolor"
    low, high = (by_file()[name].renderer() for name in ("low", "high"))
    assert abs(low.classificationMax() - high.classificationMax()) < 1e-6
    assert low.classificationMax() > low.classificationMin()


def test_classes_have_their_names_and_colours_with_the_plugin_and_without():
    classes = quick | {
        "SAMPLES": samples,
        "LABEL": "cover",
        "COLOURS": "grass=gold",
        "OUT": "TEMPORARY_OUTPUT",
    }
    results = processing.runAndLoadResults("spatialrisk:assess", classes)
    layers = by_file()
    for layer in (layers["prediction"], core.QgsRasterLayer(results["PREDICTION"])):
        legend = {each.label: each.color.name() for each in layer.renderer().classes()}
        assert legend == {"forêt": "#117733", "grass": "#ffd700"}, legend
    assert [each.label for each in layers["n_plausible"].renderer().classes()] == ["1", "2"]
    assert layers["plausible"].renderer().type() == "paletted"
    assert layers["probability"].renderer().classificationMax() == 1
    assert layers["probability"].bandName(2).endswith("grass")


def test_a_jobs_layers_arrive_in_a_group_with_only_the_map_on_and_the_log_ends_with_the_answer():
    job = quick | {"SAMPLES": samples, "UNIT": "t/ha", "OUT": "TEMPORARY_OUTPUT"}
    feedback = core.QgsProcessingFeedback()
    project.layerTreeRoot().addGroup("Map from field samples")  # from an earlier run
    results = processing.runAndLoadResults("spatialrisk:map", job, feedback=feedback)
    assert results["ESTIMATE"] == plain()["estimate"]
    nodes = project.layerTreeRoot().findGroup("Map from field samples (2)").findLayers()
    assert len(nodes) == len(project.mapLayers())
    assert [node.name() for node in nodes if node.isVisible()] == ["Map of biomass (t/ha)"]
    assert "Expected RMSE (t/ha)" in [node.name() for node in nodes]
    assert "diagnostics" not in feedback.textLog()
    assert feedback.textLog().strip().split("\n\n")[-1].startswith("Total biomass: "), feedback.textLog()


def test_a_jobs_dialog_is_short():
    advanced = core.QgsProcessingParameterDefinition.Flag.FlagAdvanced
    for name in ("map", "check", "totals", "change", "species"):
        algorithm = registry.algorithmById(f"spatialrisk:{name}")
        assert algorithm.group() == "1. Start here"
        assert sum(not each.flags() & advanced for each in algorithm.parameterDefinitions()) <= 10


def test_maps_and_limits_can_be_chosen():
    chosen = quick | {"SAMPLES": samples, "MAPS": ["low"], "LIMITS": "-5;none", "OUT": "TEMPORARY_OUTPUT"}
    results = processing.run("spatialrisk:assess", chosen)
    assert "LOW_MAP" in results
    assert "HIGH_MAP" not in results
    assert json.loads(results["JSON"])["diagnostics"]["limits"] == [-5, None]


def test_a_designed_model_can_pass_on_a_layer_in_memory():
    model, source = core.QgsProcessingModelAlgorithm("chain"), core.QgsProcessingModelChildParameterSource
    steps = {
        "some": (
            "native:extractbyexpression",
            {"INPUT": source.fromStaticValue(samples), "EXPRESSION": source.fromStaticValue("plot_id < 90")},
        ),
        "folds": (
            "spatialrisk:folds",
            {"SAMPLES": source.fromChildOutput("some", "OUTPUT"), "METHOD": source.fromStaticValue("blocks")},
        ),
    }
    for name, (algorithm, inputs) in steps.items():
        child = core.QgsProcessingModelChildAlgorithm(algorithm)
        child.setChildId(name)
        for key, value in inputs.items():
            child.addParameterSources(key, [value])
        model.addChildAlgorithm(child)
    context = core.QgsProcessingContext()
    results, succeeded = model.run({}, context, core.QgsProcessingFeedback())
    assert succeeded
    assert json.loads(results["CHILD_RESULTS"]["folds"]["JSON"])["n_samples"] == 90


def test_cancelling_ends_the_engine_and_leaves_nothing():
    feedback, out = core.QgsProcessingFeedback(), Path(scratch, "cancelled")
    feedback.progressChanged.connect(lambda done: done and feedback.cancel(), type=1)
    job = quick | {"SAMPLES": samples, "MODEL": "forest", "MAX_REFITS": 40, "OUT": str(out)}
    assert not registry.algorithmById("spatialrisk:assess").run(job, core.QgsProcessingContext(), feedback)[1]
    assert feedback.isCanceled()
    assert not out.exists()
    assert not list(Path(scratch).glob(".cancelled*"))
    assert subprocess.run(["pgrep", "-P", str(os.getpid())], check=False).returncode == 1


def test_a_crs_that_is_set_in_qgis_counts():
    gdal.Translate(f"{scratch}/mislabelled.tif", predictors, outputSRS="EPSG:32733")
    layer = core.QgsRasterLayer(f"{scratch}/mislabelled.tif")
    layer.setCrs(core.QgsRasterLayer(predictors).crs())
    assert assessed(layer)["estimate"] == plain()["estimate"]


def with_nodata_set_in_qgis():
    filled = gdal.Translate(f"{scratch}/filled.tif", predictors)
    filled.GetRasterBand(1).WriteRaster(
        0, 10, 30, 3, struct.pack("90h", *[-77] * 45, *[-88] * 45), buf_type=gdal.GDT_Int16
    )
    filled = None
    layer = core.QgsRasterLayer(f"{scratch}/filled.tif")
    layer.dataProvider().setUserNoDataValue(1, [core.QgsRasterRange(-77, -77), core.QgsRasterRange(-88, -88)])
    return layer


def test_nodata_that_is_set_in_qgis_counts():
    found = assessed(with_nodata_set_in_qgis())["diagnostics"]
    assert plain()["diagnostics"]["target_size"] - found["target_size"] == 90
    assert found["features"] == plain()["diagnostics"]["features"]


def test_a_zipped_raster_is_read():
    with ZipFile(f"{scratch}/packed.zip", "w") as archive:
        archive.write(predictors, "in here/predictors.tif")
    assert (
        assessed(core.QgsRasterLayer(f"/vsizip/{scratch}/packed.zip/in here/predictors.tif"))["estimate"]
        == plain()["estimate"]
    )


def test_netcdf_variables_are_read():
    variables = [core.QgsRasterLayer(f'NETCDF:"{scratch}/climate.nc":{name}') for name in ("rain", "heat")]
    assert abs(assessed(*variables)["naive"] - plain()["naive"]) < 1e-4
    variables[1].dataProvider().setUserNoDataValue(1, [core.QgsRasterRange(-77, -77)])
    assert assessed(*variables)["diagnostics"]["features"] == ["rain", "heat"]


def test_a_prepared_algorithm_needs_no_layer_of_the_project_and_runs_in_another_thread():
    algorithm = registry.createAlgorithmById("spatialrisk:assess")
    layer = with_nodata_set_in_qgis()
    job = quick | {"SAMPLES": plots, "PREDICTORS": [layer], "NO_MAPS": True, "OUT": f"{scratch}/threaded"}
    context, feedback = core.QgsProcessingContext(), core.QgsProcessingFeedback()
    assert algorithm.prepare(job, context, feedback)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(algorithm.runPrepared, {}, context, feedback).result()["ESTIMATE"] > 0


def test_each_dialog_has_its_own_help_and_shows_what_a_probability_sample_needs():
    algorithms = registry.providerById("spatialrisk").algorithms()
    assert len({each.shortHelpString().rsplit("\n", 1)[0] for each in algorithms}) == len(algorithms)
    for name in ("STRATA", "LEGEND"):
        flags = registry.algorithmById("spatialrisk:assess").parameterDefinition(name).flags()
        assert not flags & core.QgsProcessingParameterDefinition.Flag.FlagAdvanced


def test_the_installer_has_a_build_for_each_platform():
    wheels = json.loads((engine.HERE / "uv.json").read_text())
    for system, machine, ending in [
        ("win32", "AMD64", "win_amd64.whl"),
        ("darwin", "arm64", "arm64.whl"),
        ("darwin", "x86_64", "x86_64.whl"),
    ]:
        assert install.uv_wheel(wheels, system, machine)["url"].endswith(ending)


def test_the_engines_processes_get_qgiss_proxy():
    settings = core.QgsSettings()
    proxy = {
        "Enabled": True,
        "Host": "127.0.0.1",
        "Port": "3128",
        "Type": "HttpProxy",
        "User": "a b",
        "Password": "p@ss",
    }
    for name, value in proxy.items():
        settings.setValue(f"proxy/proxy{name}", value)
    core.QgsNetworkAccessManager.instance().setupDefaultProxyAndCache()
    seen = environment.variables()
    settings.remove("proxy")
    settings.sync()
    assert seen["HTTPS_PROXY"] == seen["http_proxy"] == "http://a%20b:p%40ss@127.0.0.1:3128"


def failure(test):
    project.clear()
    try:
        test()
    except Exception:
        return traceback.format_exc()
    return ""


tests = {name: function for name, function in globals().items() if name.startswith("test_")}
failures = {name: failure(test) for name, test in tests.items()}
Path(scratch, "failures.json").write_text(json.dumps(failures))
os._exit(0)  # QGIS can crash as its objects are torn down in Python's order
