"""The verbs that map species from records of their presence."""

from __future__ import annotations

from dataclasses import replace

from spatialrisk import registry
from spatialrisk.declarations import kinds, shared
from spatialrisk.declarations.parts import Command, File, Option, Verb, saving

_RECORDS = "Points, or a download from GBIF or iNaturalist as it is."
_TARGET = replace(shared.TARGET, required=True)
# It is typed and not picked, since with `--all` it is a column of another layer.
_SPECIES = Option("species", kinds.TEXT, "Column of the species' names")
_CHOICES = (
    Option(
        "model",
        replace(
            kinds.MODEL,
            python="A classifier with `predict_proba` will do too. It gets the features as a DataFrame.",
            r="An R classifier will do too, as `?sr_models` describes. It gets the classes 0 and 1.",
        ),
        "Model (default: ensemble)",
        choices=(
            *registry.SPECIES_MODELS,
            *(name for name, row in registry.MODELS.items() if not row.spatial),
        ),
        manual="species.md#models",
    ),
    Option(
        "threshold",
        kinds.TEXT,
        "Suitability from which a cell is in the range: max_sss, p10, minimum or a number",
        default="max_sss",
        manual="species.md#the-range",
    ),
    replace(shared.AREA, details="The background is drawn within it, and records outside it are left out."),
    *(option for option in shared.FEATURES if not option.name.startswith("sample_")),
    replace(shared.LEVEL, details=""),
    *shared.PLACE,
    shared.SEED,
    shared.PROGRESS,
)

MAP_SPECIES = Verb(
    name="map_species",
    title="Map a species",
    description="Map a species' relative suitability from records of its presence, allow for where people "
    "looked, and estimate the AUC that an independent survey would find.",
    options=(
        Option(
            "presences",
            kinds.LAYER,
            "Records of the species",
            _RECORDS,
            required=True,
            spellings=("records", "presences"),
        ),
        _TARGET,
        Option(
            "target_group",
            kinds.LAYER,
            "Records of other species that the same people collect",
            "They show where people looked, and may hold this species too.",
            manual="species.md#where-people-looked",
        ),
        replace(
            _SPECIES, details="It is a column of the target group. A download's own is found without it."
        ),
        Option("effort", kinds.RASTER, "Raster of how much people looked, in place of a target group"),
        *_CHOICES,
    ),
    returns="The species' map, with its figures.",
    fields={
        "estimate, interval": "The AUC that an independent survey of the target would find, and its ends.",
        "verdict, reasons": "How far to trust that estimate, and why.",
        "naive": "The AUC that the usual cross-validation claims: held-out records against random cells.",
        "held_out_auc": "The same against where people looked, from which the estimate follows.",
        "boyce": "The Boyce index of the held-out records, against where people looked.",
        "thresholds": "A row for each rule: its `threshold`, the `omission` of held-out records, and the "
        "`share` and `area_ha` of suitable ground, with their intervals.",
        "rule, threshold, omission": "Those of the range that is mapped.",
        "n_presences": "How many cells have a record that was used.",
        "outside_share": "The share of the target outside the area of applicability.",
        "layer": "Every record, with its `source`, its `species` and any `cause` for leaving it out.",
        "left_out": "Those causes, counted.",
        "inputs, notes": "Each band or column with its role; remarks on the input.",
    },
    see_also="`map_all_species()` maps many species, and `verify()` checks the range with a survey.",
    r_class="sr_species",
    r_positional=("presences", "target"),
)

MAP_ALL_SPECIES = Verb(
    name="map_all_species",
    title="Map many species",
    description="Map each species of a file, with the rest as its target group, and count their ranges.",
    options=(
        Option(
            "records", kinds.LAYER, "Records of species that the same people collect", _RECORDS, required=True
        ),
        _TARGET,
        replace(_SPECIES, required=True),
        *_CHOICES,
    ),
    returns="A map for each species, by its name. One that fails does not stop the others.",
    fields={
        "table": "A row for each species, with its figures, or with the `error` that left it without a map."
    },
    see_also="`map_species()` maps one.",
    r_class="sr_species_set",
    r_positional=("records", "target"),
)

VERBS = (MAP_SPECIES, MAP_ALL_SPECIES)
_SCENARIO = Option(
    "scenario", kinds.RASTERS, "Predictors of another date or climate, for the change in range"
)
_ALL = Option("all", kinds.SWITCH, "Map each species of the records, with the rest as its target group")
COMMANDS = (
    Command.of(
        MAP_SPECIES,
        "species",
        adds=(
            _SCENARIO,
            _ALL,
            shared.TITLE,
            shared.SCHEDULER,
            *saving(kinds.FOLDER, "Folder for the maps and the report"),
        ),
        files={
            "LOW_MAP": File("low.tif", "low"),
            "HIGH_MAP": File("high.tif", "high"),
            "APPLICABILITY": File("applicability.tif", "applicability"),
            "SCENARIO_RANGE": File("scenario_in_range.tif", "in_range"),
            "RANGE": File("in_range.tif", "in_range"),
            "SUITABILITY": File("suitability.tif", "probability"),
            "N_SPECIES": File("n_species.tif", "n_species"),
            "TARGET_POINTS": File("target.gpkg", "suitability"),
            "REPORT": File("report.html"),
        },
        numbers=shared.ESTIMATE_NUMBERS,
        words=("verdict",),
    ),
)
