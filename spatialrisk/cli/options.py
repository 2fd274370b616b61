"""Every command and flag, as data. The parser and the QGIS plugin's dialogs are both made from it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from spatialrisk.registry import (
    ALLOCATIONS,
    CORRECTIONS,
    MAPS,
    METHODS,
    METRICS,
    MODELS,
    SAMPLE_VALUES,
    SPLITTERS,
    TASKS,
)


@dataclass(frozen=True)
class Option:
    flag: str
    kind: str  # what a dialog asks for; the parser derives its type from it
    help: str
    keyword: str | None = None  # in Python, where that differs from the flag
    choices: tuple[str, ...] = ()
    default: Any = None
    required: bool = False
    alias: str | None = None
    advanced: bool = False
    parent: str | None = None  # the layer that a column is in, if not the first

    @property
    def name(self) -> str:
        return self.keyword or self.flag.replace("-", "_")


@dataclass(frozen=True)
class Command:
    title: str
    help: str
    options: tuple[Option, ...]


def _out(kind: str, text: str, required: bool = False) -> tuple[Option, ...]:
    return Option("out", kind, text, required=required), Option(
        "overwrite", "switch", "Replace an earlier output"
    )


def _advanced(*options: Option) -> tuple[Option, ...]:
    return tuple(replace(option, advanced=True) for option in options)


_SAMPLES = Option("samples", "layer", "Samples: points, polygons or a table", required=True)
_POINTS = Option("points", "layer", "Points", required=True, alias="samples")
_LABEL = Option("label", "field", "Label: the column with the true value", required=True)
_AREA = Option("area", "polygons", "Area to cut the target to")
_TARGET = (
    Option("predictors", "rasters", "Predictor rasters that cover the target"),
    Option("target", "layer", "Target as points or a table, in place of rasters"),
    _AREA,
)
_PLACE = _advanced(
    Option("coords", "pair", "Coordinate columns of a plain table: east, then north"),
    Option("crs", "crs", "CRS of any input that has none"),
    Option(
        "encoding", "text", "Encoding of a table or Shapefile that does not state its own, such as cp1250"
    ),
)
_SEED = Option(
    "seed", "integer", "Seed: the same one gives the same numbers", "random_state", default=0, advanced=True
)
_COLUMNS = _advanced(
    Option(
        "sample-predictors",
        "rasters",
        "Rasters to read at the samples, where the target is another date or a scenario",
    ),
    Option(
        "sample-values",
        "choice",
        "Values to use, where the samples' columns differ from the rasters",
        choices=SAMPLE_VALUES,
    ),
    Option("features", "names", "Features to use (default: all bands, or all shared columns)"),
    Option("categorical", "names", "Features whose numbers are class codes"),
    Option("nodata", "values", "Values that mean missing: -9999 in every band and column, or NAME=0 in one"),
)
_TASK = Option("task", "choice", "Task, where the label could mean either", choices=TASKS)
_MODEL = Option("model", "choice", "Model to fit (default: forest)", choices=tuple(MODELS))
_METHOD = Option("method", "choice", "Method", choices=tuple(METHODS), default="auto")
_WEIGHTER = replace(_METHOD, default="kmm")
_PCA = Option("pca", "number", "Principal components to keep, or their share of the variance", advanced=True)
_GROUP = Option("group", "field", "Column of the unit that was measured repeatedly")
_CASE_WEIGHTS = Option("case-weights", "field", "Column of weights to fit the model with")
_TIME = Option("time", "field", "Column of dates or years")
_SCORING = _advanced(
    Option("metric", "choice", "Metric (default: rmse or error_rate)", choices=tuple(METRICS)),
    Option("level", "number", "Level of the intervals", default=0.9),
    Option("max-refits", "integer", "Most fits of a model, from 3 to 40", default=40),
    Option("no-parallel", "switch", "Refit one fold at a time", "parallel"),
)
_METRIC, _LEVEL, _, _NO_PARALLEL = _SCORING
_WINDOW = Option("window", "polygons", "Window in which points could have been (default: their bounds)")
_COLOURS = Option(
    "colours",
    "text",
    "Colours of the classes: forest=#117733,water=blue, or a two-column table",
    advanced=True,
)
_RESULTS = Option(
    "results", "input-folder", "Results folder from assess", "assessment", required=True, alias="assessment"
)
_LEGEND = Option("legend", "text", "The map's classes: 1=forest,2=water, or a two-column table")
_TITLE = Option("title", "text", "Title of the report")
_TOTALS = (
    Option("zones", "polygons", "Zones that each get an estimate and totals"),
    Option("zone-name", "field", "Column of the zones' names", parent="zones"),
    Option("unit", "text", "Unit of the label, such as t/ha; an amount has totals only if it is per area"),
)
_TARGET_TIME = Option("target-time", "text", "Date or year of a target that has no time column")
_OF_MAPS = (
    Option("limits", "values", "Least and greatest possible value of the label, or none for either"),
    _COLOURS,
    Option("no-maps", "switch", "Skip the maps", "maps"),
    Option(
        "maps",
        "choices",
        "Maps to write (default: all, but with over 30 classes none with a band for each)",
        "map_names",
        choices=MAPS,
    ),
    Option("scheduler", "text", "Address of a Dask scheduler to run on"),
)
_COMMON = (*_COLUMNS, *_PLACE, _SEED)

COMMANDS = {
    "demo": Command(
        "Demo",
        "Assess a biased sample of a real Landsat scene, beside the true error.",
        (_SEED, *_out("folder", "Results folder")),
    ),
    "assess": Command(
        "Assess a map's error",
        "Estimate a map's real error, where it is worst, and how far to trust that. Give samples and "
        "predictors, "
        "samples with held-out predictions, or a finished map with reference points.",
        (
            _SAMPLES,
            _LABEL,
            *_TARGET,
            _MODEL,
            Option("predicted", "field", "Column of held-out predictions, in place of a model"),
            Option("map", "raster", "Finished map, in place of a model", "map_raster", alias="map-raster"),
            _LEGEND,
            Option("strata", "text", "Strata of a probability sample: a column, a raster, or map"),
            *_TOTALS,
            _TASK,
            _METHOD,
            *_advanced(
                Option("training", "layer", "Where a model made elsewhere was trained"),
                _CASE_WEIGHTS,
                _GROUP,
                _TIME,
                _TARGET_TIME,
                Option(
                    "stratum-areas",
                    "text",
                    "Hectares of each stratum: a column, a=10,b=20, or a two-column table",
                ),
                Option("design-weights", "field", "Column of design weights (1 / inclusion probability)"),
                Option("simple-random", "switch", "The samples are a simple random sample of the target"),
                Option(
                    "threshold-folds",
                    "choice",
                    "Folds behind the applicability threshold",
                    choices=SPLITTERS,
                    default="knndm",
                ),
                Option("no-compare", "switch", "Skip the other methods", "compare"),
                *_OF_MAPS,
            ),
            _PCA,
            *_SCORING,
            *_COMMON,
            _TITLE,
            *_out("folder", "Results folder"),
        ),
    ),
    "weights": Command(
        "Weigh samples",
        "Weigh the samples so that they resemble the target.",
        (
            _SAMPLES,
            *_TARGET,
            _WEIGHTER,
            replace(_LABEL, required=False),
            _TASK,
            _PCA,
            *_COMMON,
            *_out("layer-file", "Samples with their weight"),
        ),
    ),
    "adapt": Command(
        "Train for the target",
        "Train a model on samples weighted toward the target, and write its predictions.",
        (
            _SAMPLES,
            _LABEL,
            *_TARGET,
            replace(_MODEL, choices=tuple(name for name, row in MODELS.items() if not row.spatial)),
            _WEIGHTER,
            _TASK,
            _PCA,
            _COLOURS,
            *_COMMON,
            *_out("map-file", "Predictions: a .tif for rasters, else a layer", True),
        ),
    ),
    "select": Command(
        "Rank models",
        "Rank models by their estimated error over the target.",
        (
            _SAMPLES,
            _LABEL,
            *_TARGET,
            Option(
                "candidates",
                "choices",
                "Models to rank",
                choices=tuple(MODELS),
                default=tuple(MODELS)[:4],
                alias="models",
            ),
            *(_METHOD, _TASK, *_advanced(_CASE_WEIGHTS, _GROUP, _TIME), *_SCORING, *_COMMON),
            *_out("table-file", "Ranking (CSV)"),
        ),
    ),
    "tune": Command(
        "Find the best model",
        "Search models, settings and predictors by their error over the target, blend the best, and "
        "assess and map the winner.",
        (
            _SAMPLES,
            _LABEL,
            *_TARGET,
            Option(
                "models",
                "choices",
                "Models to search, each with several settings (default: all)",
                choices=tuple(MODELS),
            ),
            Option("select-features", "switch", "Also choose among the features"),
            Option("max-fits", "integer", "Most fits in all (default: 400, and more to choose features)"),
            _TASK,
            *_TOTALS,
            *_advanced(_CASE_WEIGHTS, _GROUP, _TIME, _TARGET_TIME, *_OF_MAPS),
            replace(_METRIC, choices=tuple(name for name, row in METRICS.items() if not row.score)),
            _LEVEL,
            _NO_PARALLEL,
            *_COMMON,
            _TITLE,
            *_out("folder", "Results folder"),
        ),
    ),
    "lcf": Command(
        "Score clustering (LCF)",
        "Score how clustered points are: -1 is regular, 0 random, 1 tightly clustered.",
        (
            _POINTS,
            _WINDOW,
            Option("by", "field", "Column whose groups are scored apart"),
            Option("other", "layer", "Second set of points, for the cross-type LCF"),
            Option("simulations", "integer", "Random patterns for an envelope (39 for 95%)", default=0),
            *_advanced(
                Option("features", "names", "Columns to score in place of the coordinates"),
                Option("correction", "choice", "Edge correction", choices=CORRECTIONS),
                Option("r-max", "number", "Largest distance"),
            ),
            *_PLACE,
            _SEED,
            Option("plot", "picture-file", "Plot of the curve (PNG, PDF or SVG)"),
            *_out("table-file", "Curve, or scores by group (CSV)"),
        ),
    ),
    "split": Command(
        "Split into domains",
        "Split a layer into a source and a target: by the clustering of groups, by time, or by region.",
        (
            _POINTS,
            Option("by", "field", "By clustering: the column of groups"),
            replace(_TIME, help="By time: the column of dates or years"),
            Option("at", "text", "By time: the target's first date or year"),
            replace(_AREA, help="By region: the source's polygons"),
            *_advanced(
                Option(
                    "threshold",
                    "number",
                    "By clustering: the AUC above which a group is source (default: 0.15)",
                ),
                Option(
                    "rule", "choice", "By clustering: the rule (default: above)", choices=("above", "paper")
                ),
                _WINDOW,
                Option("features", "names", "Columns to standardise for both sides"),
            ),
            _PCA,
            *_PLACE,
            *_out("folder", "Folder for source.gpkg and target.gpkg"),
        ),
    ),
    "folds": Command(
        "Make spatial folds",
        "Deal the samples into cross-validation folds.",
        (
            _SAMPLES,
            *_TARGET,
            Option("method", "choice", "Method", choices=SPLITTERS, default="knndm"),
            Option("n-splits", "integer", "Number of folds", default=10),
            Option("block-size", "number", "Side of a block, in the CRS's units (metres for degrees)"),
            *(_GROUP, *_PLACE, _SEED),
            *_out("layer-file", "Samples with their fold"),
        ),
    ),
    "applicability": Command(
        "Area of applicability",
        "Map the dissimilarity index, the area of applicability and the local point density.",
        (
            Option("samples", "layer", "Training samples", "train", required=True, alias="train"),
            *_TARGET,
            Option("label", "field", "Column that is not a feature"),
            Option("folds", "text", "Folds behind the threshold: a column, knndm, blocks or random"),
            Option("importance", "text", "Feature weights: a=2,b=1, or a two-column table"),
            *_COMMON,
            *_out("maps", "A folder of maps for rasters, else a layer"),
        ),
    ),
    "suggest": Command(
        "Suggest new samples",
        "Suggest the places whose labels would most reduce the uncertainty of an estimate.",
        (
            _RESULTS,
            Option("n", "integer", "Number of places", default=30),
            replace(_AREA, help="Area that can be reached"),
            *_PLACE[1:],
            *_out("layer-file", "Suggested places"),
        ),
    ),
    "sample": Command(
        "Draw a probability sample",
        "Draw a probability sample to label, spread over the ground. Give a map, a results folder or only an "
        "area, and either the number of points or a precision.",
        (
            Option("map", "raster", "Map of classes or amounts", "map_raster", alias="source"),
            replace(
                _RESULTS, help="In place of a map, results whose error map guides the sample", required=False
            ),
            replace(_AREA, help="Area that can be reached, or alone the area to sample"),
            Option("n", "integer", "Number of points"),
            Option(
                "precision", "number", "In place of a number, the standard error to aim for, such as 0.02"
            ),
            Option("strata", "text", "Strata of a map: classes, none, or a number of strata by value"),
            Option("allocation", "choice", "Allocation to the strata", choices=ALLOCATIONS, default="neyman"),
            Option("minimum", "integer", "Fewest points in a stratum (default: up to 30)"),
            _LEGEND,
            Option("blind", "switch", "Hide the mapped value from the labeller"),
            *_advanced(
                Option(
                    "accuracy", "text", "User's accuracy to expect: 0.8, forest=0.9,water=0.7, or a table"
                ),
                Option("nodata", "values", "Values of the map that mean missing"),
            ),
            *_PLACE[1:],
            _SEED,
            *_out("layer-file", "Points to label: a layer, or a CSV sheet"),
        ),
    ),
    "verify": Command(
        "Verify with a few labels",
        "Join an estimate with the labels of a probability sample, and see whether they contradict it.",
        (
            Option("checked", "layer", "Probability sample, labelled", required=True, alias="samples"),
            _LABEL,
            _RESULTS,
            *_advanced(Option("nodata", "values", "Labels that mean missing")),
            *_PLACE,
            _TITLE,
            *_out("folder", "Folder for the verified results"),
        ),
    ),
}
