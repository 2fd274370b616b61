"""The tasks, methods, metrics and models that every front end offers, a row each.

A row names its code by a path under `spatialrisk`, so that `--help` imports nothing heavy.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from spatialrisk.errors import InputError

REGRESSION = "regression"
CLASSIFICATION = "classification"


@dataclass(frozen=True)
class TaskRow:
    task: str  # a subclass of `Task`
    default_metric: str


@dataclass(frozen=True)
class MethodRow:
    title: str
    weighter: str
    uses_losses: bool = False  # its weights depend on the model, through the losses
    compared: bool = False  # `assess` computes it unasked


@dataclass(frozen=True)
class MetricRow:
    title: str
    task: str
    loss: str  # a function in `metrics.losses`
    transform: str = "identity"  # from the mean loss to the figure: a key of `metrics.metric.TRANSFORMS`
    unit: str | None = None  # with {} for the label's
    score: str | None = None  # a function in `metrics.scores`, where the figure is no mean of the loss
    of_probabilities: bool = False  # the model's own, and not the mapped classes


@dataclass(frozen=True)
class ModelRow:
    title: str
    learner: str  # a function of (task, number of samples, seed)
    spatial: bool = False  # then also of the categorical features, which it encodes itself
    needs_location: bool = False
    takes_weights: bool = True


TASKS = {
    REGRESSION: TaskRow("tasks.regression.task.Regression", default_metric="rmse"),
    CLASSIFICATION: TaskRow("tasks.classification.task.Classification", default_metric="error_rate"),
}
METHODS = {
    # Where only weights are asked for, there are no losses to match on, and `auto` is KMM.
    "auto": MethodRow("matched errors (recommended)", "weights.kmm.KMM", uses_losses=True),
    "nw": MethodRow("no weighting", "weights.base.Unweighted", compared=True),
    "iw": MethodRow("density ratio", "weights.kde.KDERatio", compared=True),
    "classifier": MethodRow("classifier ratio", "weights.classifier.ClassifierRatio", compared=True),
    "kmm": MethodRow("kernel mean matching", "weights.kmm.KMM", compared=True),
    "kmm-w": MethodRow("low-dimensional kernel mean matching", "weights.kmmw.KMMW", uses_losses=True),
    "kliep": MethodRow("KLIEP", "weights.kliep.KLIEP"),
    "rulsif": MethodRow("RuLSIF", "weights.rulsif.RuLSIF"),
    "lhss": MethodRow("LHSS", "weights.lhss.LHSS"),
}
METRICS = {
    "rmse": MetricRow("RMSE", REGRESSION, "squared_error", transform="root", unit="{}"),
    "mse": MetricRow("MSE", REGRESSION, "squared_error", unit="squared {}"),
    "mae": MetricRow("MAE", REGRESSION, "absolute_error", unit="{}"),
    "error_rate": MetricRow("error rate", CLASSIFICATION, "zero_one"),
    "accuracy": MetricRow("accuracy", CLASSIFICATION, "zero_one", transform="complement"),
    "log_loss": MetricRow("log loss", CLASSIFICATION, "log_loss", of_probabilities=True),
    "brier": MetricRow("Brier score", CLASSIFICATION, "brier", of_probabilities=True),
    "auc": MetricRow(
        "AUC", CLASSIFICATION, "zero_one", transform="complement", score="auc", of_probabilities=True
    ),
    "f1": MetricRow("macro F1", CLASSIFICATION, "zero_one", transform="complement", score="f1"),
}
MODELS = {
    "forest": ModelRow("a random forest", "models.named.forest"),
    "boosting": ModelRow("gradient-boosted trees", "models.named.boosting"),
    "linear": ModelRow("a penalised linear model", "models.named.linear"),
    "knn": ModelRow("k nearest neighbours", "models.named.knn", takes_weights=False),
    "mlp": ModelRow("a neural network with one hidden layer", "models.named.mlp"),
    "kriging": ModelRow(
        "ordinary kriging", "models.named.kriging", spatial=True, needs_location=True, takes_weights=False
    ),
    "forest-kriging": ModelRow(
        "a random forest with kriged residuals",
        "models.named.forest_kriging",
        spatial=True,
        needs_location=True,
    ),
    "gaussian-process": ModelRow(
        "a Gaussian process", "models.named.gaussian_process", spatial=True, takes_weights=False
    ),
}
CORRECTIONS = ("isotropic", "translation")
MAPS = (
    "prediction",
    "low",
    "high",
    "probability",
    "plausible",
    "n_plausible",
    "expected_error",
    "dissimilarity",
    "applicability",
    "model_probability",
    "adjusted",
    "direction",
)
SPECIES_MODELS = {
    "ensemble": "the mean of a smooth logistic regression and a forest of balanced trees",
    "maxent": "Maxent, with the defaults of maxnet",
}
THRESHOLDS = {
    "max_sss": "the greatest sum of sensitivity and specificity",
    "p10": "a tenth of the records omitted",
    "minimum": "no record omitted",
}
MOST_SPECIES = 500
MOST_CLASSES = 1000
MOST_DRAWS = 10_000  # of simulated maps at a time
PER_CLASS = ("probability", "plausible", "model_probability")  # the maps with a band for each class
MOST_CLASS_BANDS = 30  # with more classes, those are written only when they are asked for
WHOLE = "all"  # the zone that is the whole target
COLUMNS, RASTERS = SAMPLE_VALUES = ("columns", "rasters")
ALLOCATIONS = ("neyman", "proportional", "equal")
SPLITTERS = ("knndm", "blocks", "random")
SPLIT_RULES = ("above", "paper")
CLUSTERED = 0.15  # the AUC above which Serov et al. call a pattern clustered


def mapped_metric(metric: str) -> str:
    """What the error map shows. A single cell has no F1 or AUC, but a chance of being right."""
    return "accuracy" if metric in METRICS and METRICS[metric].score else metric


def choice(name: object, known: Collection[str], option: str) -> str:
    """`name` in lower case, if it is one of `known`."""
    if not isinstance(name, str) or name.lower() not in known:
        raise InputError(f"{option}= cannot be {name!r}; choose from {', '.join(known)}.")
    return name.lower()


def resolve(path: str) -> Any:
    """The function or class that a row names."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(f"spatialrisk.{module}"), name)


def make_weighter(method: Any, random_state: int | None, pca: float | None = None) -> Any:
    """A new weighter, from its name or as a copy."""
    if not hasattr(method, "fit"):
        row = METHODS[choice(method, METHODS, "method")]
        return resolve(row.weighter)(random_state=random_state, pca=pca)
    copy = import_module("sklearn.base").clone(method)
    return copy if pca is None else copy.set_params(pca=pca)
