"""The names that every front end offers. Importing this loads nothing heavy."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from spatialrisk.errors import InputError


@dataclass(frozen=True)
class Method:
    title: str
    weighter: str | None  # "module.Class" under spatialrisk.weights
    uses_losses: bool = False  # its weights depend on the model, through the losses
    compared: bool = False  # `assess` computes it unasked


METHODS = {
    "auto": Method("matched losses (recommended)", None, uses_losses=True),
    "nw": Method("no weighting", "base.Unweighted", compared=True),
    "iw": Method("density ratio", "kde.KDERatio", compared=True),
    "classifier": Method("classifier ratio", "classifier.ClassifierRatio", compared=True),
    "kmm": Method("kernel mean matching", "kmm.KMM", compared=True),
    "kmm-w": Method("low-dimensional kernel mean matching", "kmmw.KMMW", uses_losses=True),
    "kliep": Method("KLIEP", "kliep.KLIEP"),
    "rulsif": Method("RuLSIF", "rulsif.RuLSIF"),
    "lhss": Method("LHSS", "lhss.LHSS"),
}
MODELS = ("forest", "boosting", "linear", "knn", "mlp")
CORRECTIONS = ("isotropic", "translation")
SPLITTERS = ("knndm", "blocks", "random")
TASKS = ("regression", "classification")
REGRESSION_METRICS = ("rmse", "mse", "mae")
METRICS = (*REGRESSION_METRICS, "error_rate", "accuracy", "log_loss", "brier")


def choice(name: Any, known: Any, flag: str) -> str:
    """`name`, if it is one of `known`."""
    if not isinstance(name, str) or name.lower() not in known:
        raise InputError(f"Unknown {flag} {name!r}; choose from {', '.join(known)}.")
    return name.lower()


def make_weighter(method: Any, random_state: int | None, pca: float | None = None) -> Any:
    """A new weighter, from its name or as a copy. With no losses to match on, `auto` is KMM."""
    if hasattr(method, "fit"):
        return import_module("sklearn.base").clone(method).set_params(**({} if pca is None else {"pca": pca}))
    module, name = (METHODS[choice(method, METHODS, "--method")].weighter or "kmm.KMM").split(".")
    return getattr(import_module(f"spatialrisk.weights.{module}"), name)(random_state=random_state, pca=pca)
