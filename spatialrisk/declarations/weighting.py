"""The verbs that weigh samples toward a target."""

from __future__ import annotations

from dataclasses import replace

from spatialrisk import registry
from spatialrisk.declarations import kinds, shared
from spatialrisk.declarations.parts import Command, Option, Verb, saving

_FIELDS = {
    **shared.WEIGHT_FIELDS,
    "strength": "1, or less where the weights were shrunk toward equal because the samples are too few.",
    "n_components, projection": "For \"kmm-w\", the projection's dimension, and each feature's share of it.",
    "projection_dropped": 'For "kmm-w", whether all the features were kept, since no projection did clearly '
    "better.",
    **shared.INPUT_FIELDS,
}

SAMPLE_WEIGHTS = Verb(
    name="sample_weights",
    title="Weigh samples",
    description="Weigh the samples so that their standardised features resemble the target's.",
    options=(
        shared.SAMPLES,
        shared.TARGET,
        shared.AREA,
        shared.WEIGHTER,
        replace(
            shared.LABEL,
            kind=kinds.COLUMN,
            details='It is what "kmm-w" projects for, and is never a feature.',
            required=False,
        ),
        shared.TASK,
        shared.PCA,
        *shared.FEATURES,
        *shared.PLACE,
        shared.SEED,
        shared.PROGRESS,
    ),
    returns="The weighted samples. In R, `weights` holds the weights as a vector.",
    fields={"layer": "The samples with their `weight`, which is empty for an unusable one.", **_FIELDS},
    see_also="`adapt()` trains a built-in model with the weights, and `estimate_risk()` applies them to "
    "losses.",
    r_name="weights",
    r_class="sr_weights",
    r_positional=("samples", "target", "method"),
)

ADAPT = Verb(
    name="adapt",
    title="Train for the target",
    description="Train a model on samples weighted toward the target, and predict the target. Where the "
    "samples are too few for the full weights or for a projection, it moves toward the unweighted model, and "
    "says so.",
    options=(
        shared.SAMPLES,
        replace(shared.LABEL, kind=kinds.COLUMN),
        shared.TARGET,
        shared.AREA,
        Option(
            "model",
            replace(
                kinds.CHOICE,
                python="A model whose `fit` takes `sample_weight` will do too.",
                r="To train an R model, pass it the weights of `sample_weights()`.",
            ),
            "Model to fit",
            "It gets the standardised features.",
            choices=tuple(name for name, row in registry.MODELS.items() if not row.spatial),
            default="forest",
            manual="methods.md#weights-for-training",
        ),
        shared.WEIGHTER,
        shared.TASK,
        shared.PCA,
        shared.COLOURS,
        shared.THRESHOLD,
        *shared.FEATURES,
        *shared.PLACE,
        shared.SEED,
        shared.PROGRESS,
    ),
    returns="The trained model's predictions.",
    fields={
        "layer": "A point target with its `prediction`, or a sample of a raster's cells.",
        "classes": "For classes, the code of each in a saved map.",
        **_FIELDS,
    },
    see_also="`save()` writes the whole map.",
    r_class="sr_adaptation",
    r_positional=("samples", "target", "label", "model"),
)

ESTIMATE_RISK = Verb(
    name="estimate_risk",
    title="Estimate the mean loss over a target",
    description="Weigh held-out losses that you computed yourself, so that their mean stands for the target. "
    "The features are used as they are, so put them on one scale first.",
    options=(
        Option("losses", kinds.VALUES, "A held-out loss for each row of `X`", required=True),
        Option("X", kinds.MATRIX, "The samples' numeric features", required=True),
        Option("X_target", kinds.MATRIX, "The same features in the target", required=True),
        replace(shared.WEIGHTER, kind=kinds.METHOD),
        Option(
            "metric",
            kinds.TEXT,
            "What the losses are",
            '"rmse" takes squared errors and reports the root. "accuracy" takes errors of 0 or 1 and reports '
            "one minus their mean. By default the mean itself is reported.",
        ),
        Option(
            "groups",
            kinds.VALUES,
            "A label for each row",
            "Rows that share one are not independent, which widens the interval.",
        ),
        shared.PCA,
        replace(shared.LEVEL, details=""),
        shared.SEED,
    ),
    returns="The weighted figure.",
    fields={
        "estimate, interval": "The figure, and its low and high ends. They allow for sampling noise only.",
        "naive": "The same figure without weights.",
        "weights": "A weight for each row of `X`.",
        **shared.WEIGHT_FIELDS,
    },
    see_also="`assess()` computes the losses too, and allows for spatial dependence.",
    r_class="sr_risk",
    r_positional=("losses", "X", "X_target", "method"),
)

VERBS = (SAMPLE_WEIGHTS, ADAPT, ESTIMATE_RISK)
COMMANDS = (
    Command.of(
        SAMPLE_WEIGHTS,
        "weights",
        adds=saving(kinds.LAYER_FILE, "Samples with their weight"),
        guidance=(
            "You get the samples with a weight, whose mean is 1. A large one stands for much of the target. "
            "Use them to train a model elsewhere. They are not design weights, and do not prove an accuracy.",
        ),
        style="weight",
        numbers={"ESS": ("ess",)},
    ),
    Command.of(
        ADAPT,
        "adapt",
        adds=saving(kinds.MAP_FILE, "Predictions: a .tif for rasters, else a layer", required=True),
        guidance=(
            "You get a map of predictions, and no estimate of its error. For the best map with its error, "
            "use Find the best model.",
        ),
        style="prediction",
    ),
)
