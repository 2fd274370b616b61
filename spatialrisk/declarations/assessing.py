"""The verbs that estimate a model's or a map's error."""

from __future__ import annotations

from dataclasses import replace

from spatialrisk import registry
from spatialrisk.declarations import kinds, shared
from spatialrisk.declarations.parts import Command, File, Option, Verb, advanced, saving

_MODEL_NAMES = tuple(registry.MODELS)

ASSESS = Verb(
    name="assess",
    title="Assess a map's error",
    description="Estimate a map's real error, where it is worst, and how far to trust that. Give samples and "
    "predictors, samples with held-out predictions, or a finished map with reference points.",
    options=(
        shared.SAMPLES,
        shared.LABEL,
        replace(
            shared.TARGET,
            details=f"{shared.TARGET.details} Without it, it is the valid cells of the finished map or the "
            "inside of the area, with the coordinates and any mapped value as features. A probability "
            "sample needs none.",
        ),
        shared.AREA,
        Option(
            "model", kinds.MODEL, "Model to fit (default: forest)", choices=_MODEL_NAMES, manual="models.md"
        ),
        Option(
            "predicted",
            kinds.COLUMN,
            "Column of held-out predictions, in place of a model",
            "For two classes, values between 0 and 1 are the probability of the second in sorted order.",
        ),
        Option(
            "map_raster",
            kinds.RASTER,
            "Finished map, in place of a model",
            "It may be in tiles.",
            spellings=("map", "map-raster"),
        ),
        shared.LEGEND,
        shared.STRATA,
        *shared.TOTALS,
        shared.TASK,
        shared.THRESHOLD,
        replace(shared.METHOD, kind=kinds.METHOD),
        *advanced(
            shared.TRAINING,
            *shared.STRUCTURE,
            shared.TARGET_TIME,
            *shared.DESIGN,
            Option(
                "threshold_folds",
                kinds.CHOICE,
                "Folds behind the applicability threshold",
                choices=registry.SPLITTERS,
                default="knndm",
            ),
            Option(
                "compare",
                kinds.SWITCH,
                "Give the other methods too",
                "They are random, spatial and kNNDM cross-validation, which take up to ten more refits, and "
                "the usual weighting methods, on up to 10,000 rows a side.",
                default=True,
                off="Skip the other methods",
            ),
        ),
        *shared.MAPS,
        shared.PCA,
        shared.METRIC,
        shared.LEVEL,
        shared.MAX_REFITS,
        *shared.FEATURES,
        *shared.PLACE,
        *shared.RUNNING,
    ),
    returns="An assessment. Its plot shows each method's interval, and its fields are empty where they do "
    "not apply.",
    fields={
        "estimate, interval": "The `metric` over the target, and its low and high ends.",
        "naive": "The same figure from random folds, with every sample counted alike.",
        "verdict, reasons": '"reliable", "caution" or "unreliable", and why. It judges the estimate, not the '
        "map.",
        "task, metric, method, level": "The settings that were used.",
        "estimate_inside": "The estimate within the area of applicability.",
        "bias, bias_interval": "For amounts, the mean of predicted minus observed over the target.",
        "r2, r2_interval": "For amounts, R squared over the target.",
        "confusion": "For classes, shares of the target, with the mapped class in rows and the observed one "
        "in columns.",
        "baseline_accuracy": "For classes, the accuracy of a map that shows the commonest one everywhere.",
        "classes": "Each class's `users_accuracy`, `producers_accuracy` and `area_share`, with intervals.",
        "table": "A row for each method: its `estimate`, `low` and `high`, and the figures of its weights, "
        "as in `sample_weights()`. The JSON and R have the same by name in `methods`.",
        "samples": "The samples that were used, with `prediction`, `loss` and `fold` from random folds, "
        "any `probability_CLASS` from those, `weight`, `unit` and `input_row`.",
        "weights": "Those samples' weights, with mean 1.",
        "totals": "The mean and total of an amount, or each class's share and area, with standard errors and "
        'intervals, beside the map\'s own. It has rows for the whole target ("all") and for each zone.',
        "totals_verdict, totals_reasons": "How far to trust the whole target's totals, and why. Each row "
        "of `totals` has its own `verdict` too.",
        "strata": "For a probability sample, each stratum's area, counts and weight.",
        "correlogram, variances": "For model-based totals, how alike the errors are by distance, and the "
        "parts of each mean's variance.",
        "zones": "The zones, each with its `estimate`, `low`, `high`, `outside_share`, `n_cells`, "
        "`n_samples` and totals.",
        "lcf_auc, lcf": "How clustered the samples are, and the curve behind that score, as in `lcf()`.",
        "diagnostics": "The figures behind the verdict, such as `ess` (the effective sample size) and "
        "`outside_share` (the share of the target outside the area of applicability), and each feature's "
        "`importance`.",
        "dropped": "How many samples were left out, by cause.",
        **shared.INPUT_FIELDS,
    },
    see_also="`predict()` gives the maps, and `save()` writes them with the report. `explain()` says "
    "what moves them, `simulate()` gives plausible true maps, and `suggest_samples()` says where to sample "
    "next.",
    r_class="sr_assessment",
    r_positional=("samples", "target", "label", "model"),
)

LOAD = Verb(
    name="load",
    title="Open a saved result",
    description="Open the folder of an assessment, or of one species. It can then map other targets, without "
    "the first rasters. No code is run from the folder.",
    options=(
        Option("path", kinds.TEXT, "Results folder", required=True),
        Option(
            "model",
            replace(kinds.MODEL, python="", r="An R model will do too."),
            "Your own model, if the result was made with one",
            "It may be fitted or not, and is checked against stored predictions. A named model comes back by "
            "itself.",
            manual="results.md#map-another-area",
        ),
    ),
    returns="The result, with the fields of `assess()` or `map_species()`.",
    see_also="`save()` writes the folder.",
    r_class="sr_assessment",
    r_positional=("path", "model"),
)

SELECT_MODELS = Verb(
    name="select_models",
    title="Rank models",
    description="Rank models by their estimated error over the target. They share their folds, and each "
    "estimate is that of assess.",
    options=(
        shared.SAMPLES,
        shared.LABEL,
        shared.TARGET,
        shared.AREA,
        Option(
            "candidates",
            kinds.MODELS,
            "Models to rank",
            choices=_MODEL_NAMES,
            required=True,
            flags=(
                Option(
                    "candidates",
                    kinds.CHOICES,
                    "Models to rank",
                    choices=_MODEL_NAMES,
                    default=_MODEL_NAMES[:4],
                    spellings=("candidates", "models"),
                ),
            ),
        ),
        shared.METHOD,
        shared.TASK,
        shared.THRESHOLD,
        *shared.STRUCTURE,
        shared.METRIC,
        shared.LEVEL,
        shared.MAX_REFITS,
        *shared.FEATURES,
        *shared.PLACE,
        *shared.RUNNING,
    ),
    returns="A table with a row for each candidate, the best first.",
    fields={
        "model, rank": "The candidate's name and place.",
        "estimate, low, high": "Its error over the target, and the ends of the interval.",
        "naive": "Its error from random folds, with every sample counted alike.",
        "difference, difference_low, difference_high": "Its estimate minus the best one, with a paired "
        "interval. If that holds 0, the two cannot be told apart.",
        "error": "The message of a candidate that failed. It comes last, without figures.",
        "verdict, reasons": "How far its estimate can be trusted, and why.",
    },
    see_also="`assess()` gives the chosen model's report and maps.",
    r_class="sr_ranking",
    r_positional=("candidates", "samples", "target", "label"),
)

TUNE = Verb(
    name="tune",
    title="Find the best model",
    description="Search models, settings and predictors by their error over the target, blend the best, and "
    "assess and map the winner.",
    options=(
        shared.SAMPLES,
        shared.LABEL,
        shared.TARGET,
        shared.AREA,
        Option(
            "models",
            kinds.MODELS,
            "Models to search, each with several settings (default: all)",
            "The forest, or else the first, is kept unless the others really gain on it.",
            choices=_MODEL_NAMES,
            manual="models.md#tune",
        ),
        Option("select_features", kinds.SWITCH, "Also choose among the features", default=False),
        Option(
            "max_fits",
            kinds.INTEGER,
            "Most fits in all (default: 400, and more to choose features)",
            "Choosing features takes up to 1,320 more. A smaller budget has fewer folds and candidates, and "
            "a larger one has more candidates.",
        ),
        shared.TASK,
        shared.THRESHOLD,
        *shared.TOTALS,
        *shared.STRUCTURE,
        shared.TARGET_TIME,
        *shared.MAPS,
        replace(
            shared.METRIC,
            details="A blend is fitted to the squared error, or for classes to the Brier score, and must "
            "gain in this metric too.",
            choices=tuple(name for name, row in registry.METRICS.items() if not row.score),
        ),
        shared.LEVEL,
        *shared.FEATURES,
        *shared.PLACE,
        *shared.RUNNING,
    ),
    returns="The winner of the search. Its plot shows the candidates, and saving it writes the winner's maps "
    "and report.",
    fields={
        "winner, shares": "Its name in `table`, and its members' shares.",
        "model, features": "The winner, unfitted, and its predictors. Both can go to `assess()`.",
        "gain, gain_interval": "How much better its figure is than the default forest's, with a paired "
        "interval.",
        "table": "A row for the winner and each candidate: its `estimate`, its `difference` from the "
        "winner's with a paired interval, its `share` of the winner, and any `error`.",
        "importance": "Each predictor's share in moving the map over the target.",
        "n_fits": "How many fits the search took.",
        "assessment": "The winner's assessment, which allows for the search.",
    },
    r_class="sr_tuning",
    r_positional=("samples", "target", "label", "models", "select_features"),
)

VERBS = (ASSESS, LOAD, SELECT_MODELS, TUNE)
COMMANDS = (
    Command(
        name="demo",
        title="Demo",
        description="Assess a biased sample of a real Landsat scene, beside the true error.",
        options=(shared.SEED, *saving(kinds.FOLDER, "Results folder")),
    ),
    Command.of(
        ASSESS,
        "assess",
        adds=shared.SAVING_RESULTS,
        guidance=(
            "<b>Your own plots and predictors:</b> choose the samples, the label and the rasters. A model is "
            "fitted, and you get its map too.",
            "<b>A finished map:</b> choose it, and the reference points. If they were drawn by stratum, say "
            "so under Strata (type map for the map's own classes). If the labels are names and the map has "
            "codes, give the legend.",
            "The log gives the estimate and a verdict on how far to trust it. The report opens from the "
            "Results Viewer.",
        ),
        files=shared.RESULTS_FILES,
        numbers={**shared.ESTIMATE_NUMBERS, "NAIVE": ("naive",)},
        words=("verdict", "totals_verdict"),
    ),
    Command(
        name="predict",
        title="Map another area",
        description="Map other rasters or points with a saved result, and its error there. It needs a named "
        "model, and the same predictors.",
        options=(
            shared.RESULTS,
            *shared.TARGET.in_shell(),
            Option(
                "map_raster",
                kinds.RASTER,
                "Another finished map, if one was assessed",
                spellings=("map",),
                advanced=True,
            ),
            shared.AREA,
            *shared.PLACE,
            shared.SCHEDULER,
            *saving(kinds.MAPS_OR_LAYER, "Folder for the maps, or a layer for points", required=True),
        ),
        guidance=(
            "Choose the folder that an assessment or a species' map wrote, and rasters whose bands have the "
            "same names. The log says if the new area is unlike the first. The first estimate then does not "
            "hold.",
        ),
        files={
            **{name: file for name, file in shared.MAP_FILES.items() if name != "ZONE_ESTIMATES"},
            "RANGE": File("in_range.tif", "in_range"),
            "SUITABILITY": File("suitability.tif", "probability"),
        },
    ),
    Command(
        name="simulate",
        title="Simulate true maps",
        description="Draw plausible true maps from a results folder. Work out any figure on each, and "
        "its spread is that figure's uncertainty.",
        options=(
            shared.RESULTS,
            Option("n", kinds.INTEGER, "Number of maps", "It can be up to 10,000.", default=100),
            shared.SEED,
            shared.SCHEDULER,
            *saving(kinds.MAP_FILE, "Simulated maps: a .tif for rasters, else a layer", required=True),
        ),
        guidance=(
            "Choose the folder that an assessment wrote, with its maps. You get a raster with a band for "
            "each plausible true map, or points with a column for each. Sum a parcel in every band, "
            "for one: the middle 90% of those sums is its interval.",
        ),
        style="prediction",
    ),
    Command.of(
        SELECT_MODELS,
        "select",
        adds=saving(kinds.TABLE_FILE, "Ranking (CSV)"),
        guidance=(
            "You get a table, best first. Where the interval of a difference holds 0, the two models cannot "
            "be told apart. To search settings and blend models too, use Find the best model.",
        ),
        style="",
        words=("best",),
    ),
    Command.of(
        TUNE,
        "tune",
        adds=shared.SAVING_RESULTS,
        guidance=(
            "It takes about five times as long as one assessment. The random forest is kept unless others "
            "really gain on it. You get the winner's maps, and a report that shows every candidate and which "
            "predictors matter.",
        ),
        files=shared.RESULTS_FILES,
        numbers={**shared.ESTIMATE_NUMBERS, "NAIVE": ("naive",), "GAIN": ("gain",)},
        words=("winner", "verdict", "totals_verdict"),
    ),
)
