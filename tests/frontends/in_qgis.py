"""Run by QGIS's own Python: what `qgis_process` cannot show."""

import json
import os
import subprocess
import sys
from pathlib import Path

from qgis import core

app = core.QgsApplication([], False)
app.initQgis()
sys.path += [str(Path(core.QgsApplication.pkgDataPath(), "python/plugins")), os.environ["QGIS_PLUGINPATH"]]

import processing  # noqa: E402
import spatialrisk_qgis  # noqa: E402
from processing.core.Processing import Processing  # noqa: E402

Processing.initialize()
plugin = spatialrisk_qgis.classFactory(None)
plugin.initProcessing()
samples, predictors, scratch = sys.argv[1:]
project, plots = core.QgsProject.instance(), core.QgsVectorLayer(samples, "plots")
quick = {
    "LABEL": "biomass",
    "MODEL": "linear",
    "NO_COMPARE": True,
    "MAX_REFITS": 3,
    "PREDICTORS": [predictors],
}

# A filtered memory layer, of which only the selected features count; the outputs come styled.
memory = plots.materialize(core.QgsFeatureRequest())
project.addMapLayer(memory)
memory.setSubsetString("plot_id >= 100")
memory.selectByExpression("plot_id < 220")
selected = core.QgsProcessingFeatureSourceDefinition(memory.id(), True)
results = processing.runAndLoadResults(
    "spatialrisk:assess", quick | {"SAMPLES": selected, "OUT": "TEMPORARY_OUTPUT"}
)
assert json.loads(results["JSON"])["n_samples"] == 120
assert project.mapLayersByName("totals")[0].featureCount() == 1
styles = {
    layer.name(): layer.renderer().type() for layer in project.mapLayers().values() if layer.isSpatial()
}
assert (styles["expected_error"], styles["applicability"], styles["samples"]) == (
    "singlebandpseudocolor",
    "paletted",
    "graduatedSymbol",
), styles

assert styles["low"] == styles["high"] == "singlebandpseudocolor"
low, high = (project.mapLayersByName(name)[0].renderer() for name in ("low", "high"))
assert abs(low.classificationMax() - high.classificationMax()) < 1e-6
assert low.classificationMax() > low.classificationMin()

# Classes have their names and colours, from the plugin and in a QGIS without it.
classes = quick | {"SAMPLES": samples, "LABEL": "cover", "COLOURS": "grass=gold", "OUT": "TEMPORARY_OUTPUT"}
project.clear()
results = processing.runAndLoadResults("spatialrisk:assess", classes)
layers = {layer.name(): layer for layer in project.mapLayers().values()}
for layer in (layers["prediction"], core.QgsRasterLayer(results["PREDICTION"])):
    legend = {each.label: each.color.name() for each in layer.renderer().classes()}
    assert legend == {"forêt": "#cc6677", "grass": "#ffd700"}, legend
assert [each.label for each in layers["n_plausible"].renderer().classes()] == ["1", "2"]
assert layers["plausible"].renderer().type() == "paletted"
assert layers["probability"].renderer().classificationMax() == 1
assert layers["probability"].bandName(2).endswith("grass")
chosen = quick | {"SAMPLES": samples, "MAPS": ["low"], "LIMITS": "-5;none", "OUT": "TEMPORARY_OUTPUT"}
results = processing.run("spatialrisk:assess", chosen)
assert "LOW_MAP" in results
assert "HIGH_MAP" not in results
assert json.loads(results["JSON"])["diagnostics"]["limits"] == [-5, None]

# In the model designer, after an algorithm whose output is in memory.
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

# Cancelling ends the engine, and leaves nothing.
feedback, out = core.QgsProcessingFeedback(), Path(scratch, "cancelled")
feedback.progressChanged.connect(lambda done: done and feedback.cancel(), type=1)
job = quick | {"SAMPLES": samples, "MODEL": "forest", "MAX_REFITS": 40, "OUT": str(out)}
assert (
    not core.QgsApplication.processingRegistry()
    .algorithmById("spatialrisk:assess")
    .run(job, context, feedback)[1]
)
assert feedback.isCanceled()
assert not out.exists()
assert subprocess.run(["pgrep", "-f", str(out)], check=False).returncode == 1
print("all passed", flush=True)
os._exit(0)  # QGIS can crash as its objects are torn down in Python's order
