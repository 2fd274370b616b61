"""The verbs that say where to sample, and that use the new labels."""

from __future__ import annotations

from dataclasses import replace

from spatialrisk import registry
from spatialrisk.declarations import kinds, shared
from spatialrisk.declarations.parts import Command, File, Option, Verb, saving

SUGGEST_SAMPLES = Verb(
    name="suggest_samples",
    title="Suggest new samples",
    description="Suggest the places whose labels would most reduce the uncertainty of an estimate. They are "
    "no probability sample.",
    options=(
        shared.RESULTS,
        Option("n", kinds.INTEGER, "Number of places", "It can be up to 2,000.", default=30),
        Option("area", kinds.POLYGONS, "Area that can be reached", "By default it is the whole target."),
        shared.CRS,
        shared.ENCODING,
    ),
    returns="A layer of points, the best first.",
    fields={
        "rank": "The order in which to visit them, from 1.",
        "variance_reduction": "The modelled share of the estimate's variance that is gone with that many "
        "labels.",
        "expected_error": "The error to expect there, in the metric's units.",
        "dissimilarity, applicability": "The dissimilarity index, and 1 inside the area of applicability.",
    },
    see_also="`design_sample()` draws a probability sample.",
    r_positional=("assessment", "n", "area"),
)

DESIGN_SAMPLE = Verb(
    name="design_sample",
    title="Draw a probability sample",
    description="Draw a probability sample to label, spread over the ground. Its source is a map, a results "
    "folder or an area. Give either the number of points or a precision.",
    options=(
        Option(
            "source",
            kinds.RASTERS_OR_LAYER,
            "A map, an area, or an assessment or its folder",
            "An assessment's error map guides the sample.",
            required=True,
            manual="totals.md#a-probability-sample",
            flags=(
                Option("map_raster", kinds.RASTER, "Map of classes or amounts", spellings=("map", "source")),
                replace(
                    shared.RESULTS,
                    label="In place of a map, results whose error map guides the sample",
                    required=False,
                ),
            ),
        ),
        Option(
            "area",
            kinds.POLYGONS,
            "Area that can be reached",
            "Conclusions then hold only there.",
            flags=(Option("area", kinds.POLYGONS, "Area that can be reached, or alone the area to sample"),),
        ),
        Option("n", kinds.INTEGER, "Number of points", "It can be up to 100,000."),
        Option(
            "precision",
            kinds.NUMBER,
            "In place of a number, the standard error to aim for, such as 0.02",
            "For classes it is that of the overall accuracy, and with a focus a share of that area. For "
            "amounts it is a share of the map's mean, or of the assessed error.",
        ),
        Option(
            "after",
            kinds.RASTER,
            "Map of a second date, to sample the change",
            "The strata are then the transitions, or ranges of the difference.",
            manual="change.md#a-sample-for-one-area",
        ),
        Option(
            "focus",
            kinds.TEXT,
            "Class or transition whose area matters most, such as forest -> other",
            "The points go where they make that area most precise. A star stands for any other class.",
        ),
        Option(
            "buffer",
            kinds.INTEGER,
            "Width in cells of a stratum around the focus, such as 2",
            "Most of what a map misses lies there.",
        ),
        Option(
            "counts",
            kinds.PAIRS,
            "In place of a number, the points in each stratum: forest=200,buffer=100, or a table",
            advanced=True,
        ),
        Option(
            "strata",
            replace(kinds.TEXT, whole=True),
            "Strata of a map: classes, none, or a number of strata by value",
            "By default, up to 50 distinct whole numbers are classes, and other maps get five strata.",
        ),
        Option(
            "allocation",
            kinds.CHOICE,
            "Allocation to the strata",
            choices=registry.ALLOCATIONS,
            default="neyman",
        ),
        Option(
            "minimum",
            kinds.INTEGER,
            "Fewest points in a stratum (default: up to 30)",
            "The default is lower where those points would take half the sample, or a sixth with a focus.",
        ),
        shared.LEGENDS,
        Option(
            "blind",
            kinds.SWITCH,
            "Hide the mapped value from the labeller",
            "The strata and the weights, which would betray it, are hidden too.",
            default=False,
        ),
        Option(
            "accuracy",
            kinds.PAIRS,
            "User's accuracy to expect: 0.8, forest=0.9,water=0.7, or a table",
            "By default it is 0.8.",
            advanced=True,
        ),
        Option("nodata", kinds.VALUES, "Values of the map that mean missing", advanced=True),
        shared.CRS,
        shared.ENCODING,
        shared.SEED,
        shared.PROGRESS,
    ),
    returns="A layer of points in random order, whose attribute `precision` is the standard error to expect. "
    "Add the labels, and keep these columns.",
    fields={
        "id": "The order in which to label them.",
        "stratum, design_weight, design": "The design. A weight is the number of cells that a point stands "
        "for.",
        "mapped": "What the map says there.",
        "longitude, latitude": "Where it is, in WGS84.",
    },
    see_also="Once labelled, the points go to `assess()` or `verify()`, with no design to state.",
    r_positional=("source", "n", "precision", "area"),
)

VERIFY = Verb(
    name="verify",
    title="Verify with a few labels",
    description="Join an estimate with the labels of a probability sample, and see whether they contradict "
    "it. If they do, the labels win. This is the only way to see that the relation between predictors and "
    "label has changed.",
    options=(
        Option(
            "checked",
            kinds.LAYER,
            "Probability sample, labelled",
            "It is the points from `design_sample()`, with their columns and the true values.",
            required=True,
            manual="totals.md#verify-an-estimate",
            spellings=("checked", "samples"),
        ),
        replace(shared.LABEL, kind=kinds.COLUMN, details="Rows where it is blank are accounted for."),
        shared.RESULTS,
        Option("nodata", kinds.VALUES, "Labels that mean missing", advanced=True),
        *shared.PLACE,
    ),
    returns="An assessment, as from `assess()`, with the joined estimate, its own verdict and updated "
    "totals. The errors, intervals and probabilities of its cells follow the labels too.",
    fields={
        "table": 'The rows "joined", "design" (the labels alone) and "first".',
        "checked": "The points, each with its `prediction` and `loss`, or the `cause` for leaving it out.",
        "diagnostics": "Its `contradicted` says whether the labels overturned the first estimate.",
    },
    r_class="sr_assessment",
    r_positional=("assessment", "checked", "label"),
)

VERBS = (SUGGEST_SAMPLES, DESIGN_SAMPLE, VERIFY)
COMMANDS = (
    Command.of(
        SUGGEST_SAMPLES,
        "suggest",
        adds=saving(kinds.LAYER_FILE, "Suggested places"),
        guidance=(
            "Choose the folder that an assessment wrote. Label the places in order, add them to your "
            "samples, and assess again. For a probability sample, use Draw a probability sample.",
        ),
        style="rank",
    ),
    Command.of(
        DESIGN_SAMPLE,
        "sample",
        adds=saving(kinds.LAYER_FILE, "Points to label: a layer, or a CSV sheet"),
        guidance=(
            "You get points in random order. Fill in the column observed from the top, and keep the other "
            "columns: they carry the design. Then give the layer to Check a finished map, or to Verify.",
            "With a second date, fill in observed_before and observed_after, and go on to Change between two "
            "dates.",
        ),
        style="stratum",
        numbers={"POINTS": ("n",), "EXPECTED_PRECISION": ("precision",)},
    ),
    Command.of(
        VERIFY,
        "verify",
        adds=(shared.TITLE, *saving(kinds.FOLDER, "Folder for the verified results")),
        guidance=(
            "Choose the labelled points from Draw a probability sample, and the folder of the assessment "
            "that they check. You get the joined estimate, that of the labels alone, new totals and maps.",
        ),
        files={
            **shared.MAP_FILES,
            "CHECKED_POINTS": File("checked.gpkg", "loss"),
            **shared.REPORT_FILES,
        },
        numbers={**shared.ESTIMATE_NUMBERS, "DESIGN_ESTIMATE": ("methods", "design", "estimate")},
        words=("verdict", "totals_verdict"),
    ),
)
