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
styles = {layer.name(): layer.renderer().type() for layer in project.mapLayers().values()}
assert (styles["expected_error"], styles["applicability"], styles["samples"]) == (
    "singlebandpseudocolor",
    "paletted",
    "graduatedSymbol",
), styles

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
