"""The options, outputs and fields that several verbs share."""

from __future__ import annotations

from dataclasses import replace

from spatialrisk import registry
from spatialrisk.declarations import kinds
from spatialrisk.declarations.parts import File, Option, advanced, saving

SAMPLES = Option("samples", kinds.LAYER, "Samples, as points, polygons or a table", required=True)
LABEL = Option("label", kinds.LABEL, "Label, the column with the true value", required=True)
TARGET = Option(
    "target",
    kinds.RASTERS_OR_LAYER,
    "What is to be mapped",
    "It is predictor rasters, or points or a table with the same feature columns as the samples.",
    flags=(
        Option("predictors", kinds.RASTERS, "Predictor rasters that cover the target"),
        Option("target", kinds.LAYER, "Target as points or a table, in place of rasters"),
    ),
)
AREA = Option("area", kinds.POLYGONS, "Area to cut the target to", "It never cuts the samples.")
TASK = Option(
    "task",
    kinds.CHOICE,
    "Task, where the label could mean either",
    "A few distinct whole numbers can be classes or amounts.",
    choices=tuple(registry.TASKS),
)
RESULTS = Option(
    "assessment",
    kinds.RESULTS,
    "Results folder from assess",
    required=True,
    spellings=("results", "assessment"),
)

_, CRS, ENCODING = PLACE = advanced(
    Option(
        "coords",
        kinds.TWO_COLUMNS,
        "Coordinate columns of a plain table: east, then north",
        "Usual names, such as x and y, are found without it.",
    ),
    Option("crs", kinds.CRS, "CRS of any input that has none"),
    Option(
        "encoding",
        kinds.TEXT,
        "Encoding of a table or Shapefile that does not state its own, such as cp1250",
        manual="tables.md",
    ),
)
NODATA = Option(
    "nodata",
    replace(kinds.VALUES, python='By name, give {"depth": 0}.', r="By name, give `c(depth = 0)`."),
    "Values that mean missing: -9999 in every band and column, or NAME=0 in one",
    manual="inputs.md#missing-and-suspect-data",
    advanced=True,
)
FEATURES = advanced(
    Option(
        "sample_predictors",
        kinds.RASTERS,
        "Rasters to read at the samples, where the target is another date or a scenario",
        manual="inputs.md#another-date-or-a-scenario",
    ),
    Option(
        "sample_values",
        kinds.CHOICE,
        "Values to use, where the samples' columns differ from the rasters",
        choices=registry.SAMPLE_VALUES,
    ),
    Option(
        "features",
        kinds.NAMES,
        "Features to use (default: all bands, or all shared columns)",
        "The label, coordinates, identifiers and dates are not taken unasked.",
    ),
    Option(
        "categorical",
        kinds.NAMES,
        "Features whose numbers are class codes",
        "Text and factors are categorical already.",
    ),
    NODATA,
)

_, GROUP, _ = STRUCTURE = advanced(
    Option(
        "case_weights",
        replace(kinds.COLUMN, r="A fitted R model's own weights are repeated without it."),
        "Column of weights to fit the model with",
        "They do not weigh its errors.",
        manual="models.md",
    ),
    Option(
        "group",
        kinds.COLUMN,
        "Column of the unit that was measured repeatedly",
        "A unit, such as a plot, stays in one fold.",
        manual="surveys.md",
    ),
    Option("time", kinds.COLUMN, "Column of dates or years", "Some folds then test on later dates."),
)
TARGET_TIME = Option(
    "target_time", kinds.TEXT, "Date or year of a target that has no time column", advanced=True
)

TOTALS = (
    Option("zones", kinds.POLYGONS, "Zones that each get an estimate and totals", manual="totals.md#zones"),
    Option(
        "zone_name",
        kinds.COLUMN,
        "Column of the zones' names",
        "Polygons that share a name are one zone.",
        parent="zones",
    ),
    Option(
        "unit",
        kinds.TEXT,
        "Unit of the label, such as t/ha; an amount has totals only if it is per area",
        manual="totals.md",
    ),
)
_, COLOURS = MAPS = advanced(
    Option(
        "limits",
        replace(kinds.VALUES, python="An example is (0, None).", r="An example is `c(0, NA)`."),
        "Least and greatest possible value of the label, or none for either",
        "By default they are those that the labels plainly have.",
        manual="cells.md#limits-of-an-amount",
    ),
    Option(
        "colours",
        kinds.PAIRS,
        "Colours of the classes: forest=#117733,water=blue, or a two-column table",
        "By default a finished map keeps its own.",
        manual="cells.md#colours-of-classes",
    ),
)
THRESHOLD = Option(
    "threshold",
    kinds.NUMBER,
    "For two classes, the probability from which the second is mapped",
    "The classes are in sorted order, and the probability is the model's own. Without it, the map is the "
    "model's own choice of class.",
    manual="cells.md#rare-classes",
    advanced=True,
)
LEGEND = Option(
    "legend",
    kinds.PAIRS,
    "The map's classes: 1=forest,2=water, or a two-column table",
    "By default they are those in its file, or the levels of a factor raster in R.",
    manual="inputs.md#maps-and-legends",
)
LEGENDS = replace(
    LEGEND,
    details=f'{LEGEND.details} One serves all the maps. For one each, put " | " between them.',
    manual="change.md#the-maps",
)
STRATA = Option(
    "strata",
    kinds.TEXT,
    "Strata of a probability sample: a column, a raster, or map",
    'The word "map" stands for the map\'s classes. Samples from `design_sample()` carry their own design.',
    manual="surveys.md",
)
TRAINING = Option(
    "training",
    kinds.LAYER,
    "Where a model made elsewhere was trained",
    "Samples there are left out.",
    advanced=True,
)
DESIGN = advanced(
    Option(
        "stratum_areas",
        kinds.PAIRS,
        "Hectares of each stratum: a column, a=10,b=20, or a two-column table",
        "It goes with strata that are a column.",
    ),
    Option("design_weights", kinds.COLUMN, "Column of design weights (1 / inclusion probability)"),
    Option(
        "simple_random", kinds.SWITCH, "The samples are a simple random sample of the target", default=False
    ),
)

_WEIGHTERS = (
    '"kmm" is kernel mean matching, and "kmm-w" is the same in a projection that matters to the label or the '
    'losses. "iw" is a ratio of kernel densities, "nw" is no weighting, and the rest are other estimates of '
    "the density ratio."
)
METHOD = Option(
    "method",
    kinds.CHOICE,
    "Method",
    f'The recommended "auto" matches held-out errors to the target. The others weigh samples. {_WEIGHTERS}',
    choices=tuple(registry.METHODS),
    default="auto",
    manual="methods.md",
)
WEIGHTER = replace(METHOD, details=f'Here "auto" is "kmm". {_WEIGHTERS}', default="kmm")
PCA, METRIC, LEVEL, MAX_REFITS = advanced(
    Option(
        "pca",
        kinds.NUMBER,
        "Principal components to keep, or their share of the variance",
        "A weighting method then works on those in place of the features.",
    ),
    Option(
        "metric",
        kinds.METRIC,
        "Metric (default: rmse or error_rate)",
        "AUC and F1 are means over the classes.",
        choices=tuple(registry.METRICS),
    ),
    Option(
        "level",
        kinds.NUMBER,
        "Level of the intervals",
        "It holds for each cell's interval or set of classes too.",
        default=0.9,
    ),
    Option("max_refits", kinds.INTEGER, "Most fits of a model, from 3 to 40", default=40),
)

_, SEED, PROGRESS = RUNNING = advanced(
    Option(
        "parallel",
        replace(kinds.SWITCH, r="R models always run one fold at a time."),
        "Refit on several threads",
        default=True,
        off="Refit one fold at a time",
    ),
    Option(
        "random_state",
        kinds.SEED,
        "Seed: the same one gives the same numbers",
        default=0,
        spellings=("seed",),
    ),
    Option("progress", kinds.TEXT, "A function of a step's name and the share of it that is done", flags=()),
)

# The reference page describes these once, under these headings.
GROUPS = {
    "The samples and the target": (SAMPLES, LABEL, TARGET, AREA, TASK, RESULTS),
    "Reading files": PLACE,
    "Features": FEATURES,
    "The survey's structure": (*STRUCTURE, TARGET_TIME),
    "Totals and maps": (*TOTALS, *MAPS, THRESHOLD, LEGEND),
    "Probability samples": (STRATA, *DESIGN, TRAINING),
    "Estimating the error": (METHOD, METRIC, LEVEL, MAX_REFITS),
    "Weighing": (WEIGHTER, PCA),
    "Running": RUNNING,
}

SCHEDULER = Option("scheduler", kinds.TEXT, "Address of a Dask scheduler to run on", advanced=True)
TITLE = Option("title", kinds.TEXT, "Title of the report")
# QGIS loads the layers in this order, and so shows the last map on top.
MAP_FILES = {
    "ADJUSTED": File("adjusted.tif", "prediction"),
    "LOW_MAP": File("low.tif", "low"),
    "HIGH_MAP": File("high.tif", "high"),
    "MODEL_PROBABILITY": File("model_probability.tif", "probability"),
    "PROBABILITY": File("probability.tif", "probability"),
    "PLAUSIBLE": File("plausible.tif", "plausible"),
    "N_PLAUSIBLE": File("n_plausible.tif", "n_plausible"),
    "PREDICTION": File("prediction.tif", "prediction"),
    "DISSIMILARITY": File("dissimilarity.tif", "dissimilarity"),
    "APPLICABILITY": File("applicability.tif", "applicability"),
    "EXPECTED_ERROR": File("expected_error.tif", "expected_error"),
    "TARGET_POINTS": File("target.gpkg", "expected_error"),
    "ZONE_ESTIMATES": File("zones.gpkg", "estimate"),
}
REPORT_FILES = {"REPORT": File("report.html"), "TOTALS": File("totals.csv")}
SAVING_RESULTS = (
    *advanced(
        Option("maps", kinds.SWITCH, "Write the maps", off="Skip the maps"),
        Option(
            "map_names",
            kinds.CHOICES,
            "Maps to write (default: all, but with over 30 classes none with a band for each)",
            choices=registry.MAPS,
            spellings=("maps",),
        ),
        SCHEDULER,
    ),
    TITLE,
    *saving(kinds.FOLDER, "Results folder"),
)
RESULTS_FILES = {
    **MAP_FILES,
    "WEIGHTED_SAMPLES": File("samples.gpkg", "weight"),
    **REPORT_FILES,
}
ESTIMATE_NUMBERS = {"ESTIMATE": ("estimate",), "LOW": ("interval", 0), "HIGH": ("interval", 1)}

INPUT_FIELDS = {
    "n_samples, n_dropped": "How many samples were used, and how many could not be.",
    "inputs": "Each column and band that was offered: its `name` and `source`, the `role` that it got, and "
    "the `reason`.",
    "notes": "Remarks on the input and the methods.",
}
WEIGHT_FIELDS = {
    "method": "The method's name.",
    "ess, max_weight": "The effective sample size of the weights, and the largest weight.",
    "mmd_before, mmd_after": "How far the samples' features are from the target's, as the maximum mean "
    "discrepancy, without the weights and with them.",
    "converged": "Whether the solver converged.",
}
