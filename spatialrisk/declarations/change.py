"""The verbs that take several finished maps: of two dates, or of one."""

from __future__ import annotations

from dataclasses import replace

from spatialrisk import registry
from spatialrisk.declarations import kinds, shared
from spatialrisk.declarations.parts import Command, File, Option, Verb, advanced, saving

_READING = (
    shared.TRAINING,
    shared.GROUP,
    shared.LEVEL,
    shared.NODATA,
    *shared.PLACE,
    shared.SEED,
    shared.PROGRESS,
)

ASSESS_CHANGE = Verb(
    name="assess_change",
    title="Change between two dates",
    description="Estimate how much changed between two maps, and the emissions that go with it. Give samples "
    "that are labelled at both dates.",
    options=(
        shared.SAMPLES,
        Option(
            "labels",
            kinds.TWO_DATES,
            "Columns of the true values: before, then after",
            required=True,
            manual="change.md",
        ),
        Option("before", kinds.RASTER, "Map of the first date", "It may be in tiles.", required=True),
        Option(
            "after", kinds.RASTER, "Map of the second date", "It must have the same cells.", required=True
        ),
        shared.LEGENDS,
        Option(
            "factors",
            replace(
                kinds.TEXT,
                python='A mapping such as {"forest -> other": (350, 40)} will do too, and so will a '
                "DataFrame or an assessment.",
                r='So will `list("forest -> other" = c(350, 40))`, a data frame or an assessment.',
            ),
            "Emission factors: forest -> other=350+-40, a table, or the results folder of a stock",
            "Each factor is per hectare, and comes with its standard error.",
            manual="change.md#emissions",
        ),
        *shared.TOTALS[:2],
        Option("unit", kinds.TEXT, "Unit of the factors or of the maps' amounts, such as t CO2/ha"),
        shared.AREA,
        *advanced(shared.STRATA, shared.TASK),
        *shared.DESIGN,
        shared.COLOURS,
        *_READING,
    ),
    returns="The assessment of the map of change, with the fields of `assess()`. Its classes are "
    'named as "forest -> other", and its amount is the second minus the first.',
    fields={
        "totals": "Each transition's share and area, or the change in the mean and in the total.",
        "change": "For classes, each one's gain, loss and net change, in the columns of `totals`. For "
        "amounts, the shares of the ground with a clear rise and a clear fall.",
        "emissions": "A row for the whole target and for each zone: the `total` with its interval, its "
        "`half_width_percent`, and the shares of its variance that come from the areas and from the factors.",
        "factors": "The parts of those totals, each with its area, its factor and that factor's "
        "`variance_share`.",
        "change_verdict, change_reasons": "How far to trust the emissions, or else the greatest loss of a "
        "class, or the change in an amount; and why.",
    },
    see_also="`design_sample()` draws the sample.",
    r_class="sr_assessment",
    r_positional=("samples", "before", "after", "labels"),
)

COMPARE_MAPS = Verb(
    name="compare_maps",
    title="Compare finished maps",
    description="Rank finished maps by their error on one sample, with paired intervals for the differences.",
    options=(
        shared.SAMPLES,
        shared.LABEL,
        Option(
            "maps",
            kinds.NAMED_RASTERS,
            "Maps to compare",
            "A map without a name gets its file's. Their grids may differ.",
            required=True,
            manual="change.md#which-map-is-better",
            flags=(
                Option("rasters", kinds.RASTERS, "Maps to compare", required=True, spellings=("maps",)),
                Option("names", kinds.NAMES, "Their names (default: those of the files)", advanced=True),
            ),
        ),
        shared.LEGENDS,
        shared.AREA,
        replace(
            shared.STRATA,
            label="Strata of a probability sample: a column, a raster, or the name of a map",
            details="Samples from `design_sample()` carry their own design.",
        ),
        *shared.DESIGN,
        *advanced(shared.TASK),
        replace(
            shared.METRIC,
            details="",
            choices=tuple(name for name, row in registry.METRICS.items() if not row.score),
        ),
        *_READING,
    ),
    returns="A table as that of `select_models()`, with a row for each map, the best first. For classes, its "
    "attribute `classes` compares each one's user's and producer's accuracy in the same way.",
    see_also="`assess()` gives one map's report and areas.",
    r_class="sr_ranking",
    r_positional=("samples", "maps", "label"),
)

VERBS = (ASSESS_CHANGE, COMPARE_MAPS)
COMMANDS = (
    Command.of(
        ASSESS_CHANGE,
        "change",
        adds=shared.SAVING_RESULTS,
        files={
            "DIRECTION": File("direction.tif", "direction"),
            **shared.RESULTS_FILES,
            "CHANGE": File("tables/change.csv"),
            "EMISSIONS": File("tables/emissions.csv"),
        },
        words=("change_verdict", "verdict"),
    ),
    Command.of(
        COMPARE_MAPS,
        "compare",
        adds=(
            Option("by_class", kinds.TABLE_FILE, "Comparison by class (CSV)"),
            *saving(kinds.TABLE_FILE, "Ranking (CSV)"),
        ),
        guidance=(
            "You get a table, best first. Where the interval of a difference holds 0, the two maps cannot be "
            "told apart.",
        ),
        style="",
        words=("best",),
    ),
)
