"""The verbs that describe where samples lie, and that divide them."""

from __future__ import annotations

from dataclasses import replace

from spatialrisk import registry
from spatialrisk.declarations import kinds, shared
from spatialrisk.declarations.parts import Command, File, Option, Verb, advanced, saving

_POINTS = Option("points", kinds.LAYER, "Points", required=True, spellings=("points", "samples"))
_WINDOW = Option("window", kinds.POLYGONS, "Window in which points could have been (default: their bounds)")

FIND_APPLICABILITY = Verb(
    name="applicability",
    title="Area of applicability",
    description="Map the dissimilarity index, the area of applicability and the local point density. They "
    "show where the target's features resemble the samples' (Meyer and Pebesma 2021).",
    options=(
        Option("train", kinds.LAYER, "Training samples", required=True, spellings=("samples", "train")),
        replace(shared.TARGET, required=True),
        shared.AREA,
        Option("label", kinds.COLUMN, "Column that is not a feature"),
        Option(
            "folds",
            replace(
                kinds.TEXT,
                python="A fold label for each training row will do too.",
                r="A fold label for each training row, or the result of `folds()`, will do too.",
            ),
            "Folds behind the threshold: a column, knndm, blocks or random",
            "The threshold comes from distances between folds. By default each row is left out in turn with "
            "its repeats, which are rows of the same polygon or location, or with the same features.",
        ),
        Option(
            "importance",
            kinds.PAIRS,
            "Feature weights: a=2,b=1, or a two-column table",
            "By default they are equal.",
        ),
        *shared.FEATURES,
        *shared.PLACE,
        shared.SEED,
    ),
    returns="The figures for each row of a point target, or for each sampled cell of a raster.",
    fields={
        "di": "The dissimilarity index, which is missing where a feature is.",
        "inside": "Whether each is inside the area of applicability.",
        "lpd": "The local point density: how many training rows lie within the threshold.",
        "layer": "The points or cells, with those three as `dissimilarity`, `applicability` and `lpd`.",
        "threshold, inside_share": "The largest dissimilarity that counts as inside, and the share of the "
        "target that is inside.",
        "train_di, folds": "The training rows' own dissimilarity across folds, and the kind of those folds.",
        **shared.INPUT_FIELDS,
    },
    see_also="`save()` writes whole maps for a raster target.",
    r_class="sr_applicability",
    r_positional=("train", "target", "importance", "folds"),
)

FOLDS = Verb(
    name="folds",
    title="Make spatial folds",
    description="Deal the samples into cross-validation folds.",
    options=(
        shared.SAMPLES,
        replace(shared.TARGET, details="It is the rasters or points that kNNDM needs."),
        replace(shared.AREA, details="Alone, it stands for the target."),
        Option(
            "method",
            kinds.CHOICE,
            "Method",
            '"knndm" puts held-out samples as far from the training samples as the target is. "blocks" deals '
            'out square blocks, and "random" ignores location.',
            choices=registry.SPLITTERS,
            default="knndm",
        ),
        Option("n_splits", kinds.INTEGER, "Number of folds", default=10),
        Option(
            "block_size",
            kinds.NUMBER,
            "Side of a block, in the CRS's units (metres for degrees)",
            "By default it is the largest that gives each fold about three blocks.",
        ),
        replace(shared.GROUP, advanced=False),
        *shared.PLACE,
        shared.SEED,
    ),
    returns="The folds. In R, `index` and `indexOut` hold each fold's training and test rows for "
    "`caret::trainControl`, and `sr_rsample` makes resamples for tidymodels.",
    fields={
        "labels": "Each sample's fold, from 1.",
        "layer": "The samples, with the column `fold`.",
        "method, n_samples, fold_sizes": "The method, and the number of samples in all and in each fold.",
        "wasserstein": "For kNNDM, how far the held-out distances are from the target's. Lower is better.",
    },
    see_also="`applicability()` takes these folds.",
    r_class="sr_folds",
    r_positional=("samples", "target", "method", "n_splits"),
)

SCORE_CLUSTERING = Verb(
    name="lcf",
    title="Score clustering (LCF)",
    description="Score how clustered points are: -1 is regular, 0 random, 1 tightly clustered. The score is "
    "the local correlation function.",
    options=(
        replace(_POINTS, details="A matrix with any number of columns will do too."),
        replace(_WINDOW, details="In any number of dimensions, it can be a box's lows and then its highs."),
        Option("by", kinds.COLUMN, "Column whose groups are scored apart"),
        Option(
            "other",
            kinds.LAYER,
            "Second set of points, for the cross-type LCF",
            "It is measured from the first points to these.",
        ),
        Option("simulations", kinds.INTEGER, "Random patterns for an envelope (39 for 95%)", default=0),
        *advanced(
            Option(
                "features",
                kinds.NAMES,
                "Columns to score in place of the coordinates",
                "They are standardised first.",
            ),
            Option(
                "correction",
                kinds.CHOICE,
                "Edge correction",
                'In two dimensions it is "isotropic" by default.',
                choices=registry.CORRECTIONS,
            ),
            Option(
                "r_max",
                kinds.NUMBER,
                "Largest distance",
                "By default it is a quarter of the window's shortest side, or the radius that holds 1,000 "
                "points if that is less. In a window of islands, it stops before the gaps between them.",
            ),
        ),
        *shared.PLACE,
        shared.SEED,
    ),
    returns="The curve and its score. With `by`, it holds only `table` and `groups`.",
    fields={
        "auc": "The LCF's mean from `r_max / 10` to `r_max`.",
        "pattern": '"clustered" if that is above 0.15, or if at some distance points have twice the '
        'neighbours that chance would give. It is "regular" below -0.15, and otherwise "close to random". '
        "An `auc` within `auc_envelope` counts as random; without simulations, one within ±7/n for n points.",
        "r, k, lcf": "The distances, and Ripley's K and the LCF at each.",
        "table": "Those three, with the envelope's `low` and `high`. With `by`, a row for each group, with "
        "its `n`, `auc` and `pattern`.",
        "groups": "With `by`, each group's figures.",
        "auc_envelope": "With `simulations`, the range of the random patterns' `auc`. Python has the range "
        "of their curves in `envelope`.",
        "n, correction, r_max, unit": "The number of points, the edge correction, the largest distance and "
        "its unit.",
    },
    see_also="`split_by_clustering()` splits groups by this score.",
    r_class="sr_lcf",
    r_positional=("points", "window", "other"),
)

_BY_CLUSTERING = (
    Option("by", kinds.COLUMN, "By clustering: the column of groups", required=True),
    *advanced(
        Option(
            "threshold",
            kinds.NUMBER,
            "By clustering: the AUC above which a group is source",
            default=registry.CLUSTERED,
        ),
        Option(
            "rule",
            kinds.CHOICE,
            "By clustering: the rule",
            'With "above", every other group is the target. With "paper", as in Serov et al., the source has '
            "an absolute AUC above the threshold, and the target has an AUC from 0 to the threshold.",
            choices=registry.SPLIT_RULES,
            default="above",
        ),
        replace(_WINDOW, details="By default each group has its own."),
    ),
)
_BY_TIME = (
    Option("time", kinds.COLUMN, "By time: the column of dates or years", required=True),
    Option("at", kinds.TEXT, "By time: the target's first date or year", required=True),
)
_BY_REGION = (Option("area", kinds.POLYGONS, "By region: the source's polygons", required=True),)
_OF_ANY_SPLIT = (
    Option("features", kinds.NAMES, "Columns to standardise for both sides", advanced=True),
    replace(shared.PCA, details="They replace the features, and are named pc1, pc2 and so on."),
    *shared.PLACE,
)


def _split(way: str, source: str, options: tuple[Option, ...]) -> Verb:
    return Verb(
        name=f"split_by_{way}",
        title=f"Split into domains by {way}",
        description="Split a layer into a source and a target, to test a method under a known shift. The "
        f"source is {source}.",
        options=(_POINTS, *options, *_OF_ANY_SPLIT),
        returns="The two sides.",
        fields={
            "source, target": "Their layers.",
            "source_auc, target_auc": "Each side's LCF AUC, unless it has too few places. By clustering, it "
            "is the mean of its groups'.",
            "n_source, n_target, n_left_out": "The number of points on each side, and on neither.",
            "groups": "By clustering, a row for each group, with its `n`, `auc`, `pattern` and `side`.",
        },
        see_also="`lcf()` explains the score, and `assess()` takes the two sides.",
        r_class="sr_split",
        r_positional=("points", *(option.name for option in options if option.required)),
    )


SPLIT_BY_CLUSTERING = _split("clustering", "the clustered groups", _BY_CLUSTERING)
SPLIT_BY_TIME = _split("time", "the earlier rows", _BY_TIME)
SPLIT_BY_REGION = _split("region", "the points in a region", _BY_REGION)
SPLITS = (SPLIT_BY_CLUSTERING, SPLIT_BY_TIME, SPLIT_BY_REGION)


def _optional(option: Option) -> Option:
    """The flags that are given choose the way to split, so none of a way's own can have a value unasked."""
    label = option.label if option.default is None else f"{option.label} (default: {option.default})"
    return replace(option, label=label, required=False, default=None)


VERBS = (FIND_APPLICABILITY, FOLDS, SCORE_CLUSTERING, *SPLITS)
COMMANDS = (
    Command.of(
        FIND_APPLICABILITY,
        "applicability",
        adds=saving(kinds.MAPS_OR_LAYER, "A folder of maps for rasters, else a layer"),
        guidance=(
            "A cell is inside the area where its predictors are no more unlike the samples' than held-out "
            "samples are. Outside it, cross-validation says little of the error. No model is fitted.",
        ),
        files={
            "LPD": File("lpd.tif", "lpd"),
            "DISSIMILARITY": File("dissimilarity.tif", "dissimilarity"),
            "APPLICABILITY": File("applicability.tif", "applicability"),
            "TARGET_POINTS": File("target.gpkg", "dissimilarity"),
        },
        numbers={"THRESHOLD": ("threshold",), "INSIDE_SHARE": ("inside_share",)},
    ),
    Command.of(
        FOLDS,
        "folds",
        adds=saving(kinds.LAYER_FILE, "Samples with their fold"),
        guidance=(
            "kNNDM needs the target, and makes test samples as far from the training ones as the map's cells "
            "are. Blocks need no target. You get the samples with a fold number from 1.",
        ),
        style="fold",
    ),
    Command.of(
        SCORE_CLUSTERING,
        "lcf",
        adds=(
            Option("plot", kinds.PICTURE_FILE, "Plot of the curve (PNG, PDF or SVG)"),
            *saving(kinds.TABLE_FILE, "Curve, or scores by group (CSV)"),
        ),
        guidance=(
            "Give the window in which points could have been, since empty ground outside it would look like "
            "clustering. You get the curve over distance, and its mean (AUC) in the log.",
        ),
        numbers={"AUC": ("auc",)},
    ),
    Command(
        name="split",
        title="Split into domains",
        description="Split a layer into a source and a target: by the clustering of groups, by time, or by "
        "region.",
        options=(
            _POINTS,
            *map(_optional, (*_BY_CLUSTERING, *_BY_TIME, *_BY_REGION)),
            *_OF_ANY_SPLIT,
            *saving(kinds.FOLDER, "Folder for source.gpkg and target.gpkg"),
        ),
        guidance=(
            "Fill in the fields of one way only. You get two layers, to train on one and test on the other.",
        ),
        files={"SOURCE": File("source.gpkg"), "TARGET": File("target.gpkg")},
    ),
)
