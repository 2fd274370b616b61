"""The real error of a map made from clustered or biased field samples.

Start with `assess`. The names in `__all__` are the whole public surface; each loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from spatialrisk.proj_data import ignore_foreign_database
from spatialrisk.version import __version__ as __version__

ignore_foreign_database()
del ignore_foreign_database

if TYPE_CHECKING:  # editors and type checkers see each name, and no `__getattr__` that would accept any
    from spatialrisk import synthetic
    from spatialrisk.api.adapt import adapt
    from spatialrisk.api.applicability import applicability
    from spatialrisk.api.assess import assess
    from spatialrisk.api.design_sample import design_sample
    from spatialrisk.api.estimate_risk import estimate_risk
    from spatialrisk.api.folds import folds
    from spatialrisk.api.lcf import lcf
    from spatialrisk.api.sample_weights import sample_weights
    from spatialrisk.api.select_models import select_models
    from spatialrisk.api.split import split_by_clustering, split_by_region, split_by_time
    from spatialrisk.api.suggest_samples import suggest_samples
    from spatialrisk.api.tune import tune
    from spatialrisk.api.verify import verify
    from spatialrisk.errors import InputError
    from spatialrisk.io.layers.opening import read_points
    from spatialrisk.io.stacks.stack import read_stack
    from spatialrisk.results.assessment import Assessment, load
    from spatialrisk.validation.blocks import SpatialBlocks
    from spatialrisk.validation.knndm import KNNDM
    from spatialrisk.weights.adapted import ShiftAdapted
    from spatialrisk.weights.classifier import ClassifierRatio
    from spatialrisk.weights.kde import KDERatio
    from spatialrisk.weights.kliep import KLIEP
    from spatialrisk.weights.kmm import KMM
    from spatialrisk.weights.kmmw import KMMW
    from spatialrisk.weights.lhss import LHSS
    from spatialrisk.weights.rulsif import RuLSIF
else:
    _HOMES = {
        "InputError": "errors",
        "read_points": "io.layers.opening",
        "read_stack": "io.stacks.stack",
        "SpatialBlocks": "validation.blocks",
        "KNNDM": "validation.knndm",
        "ShiftAdapted": "weights.adapted",
        "ClassifierRatio": "weights.classifier",
        "KDERatio": "weights.kde",
        "KLIEP": "weights.kliep",
        "KMM": "weights.kmm",
        "KMMW": "weights.kmmw",
        "LHSS": "weights.lhss",
        "RuLSIF": "weights.rulsif",
        "adapt": "api.adapt",
        "applicability": "api.applicability",
        "assess": "api.assess",
        "Assessment": "results.assessment",
        "load": "results.assessment",
        "design_sample": "api.design_sample",
        "estimate_risk": "api.estimate_risk",
        "folds": "api.folds",
        "lcf": "api.lcf",
        "sample_weights": "api.sample_weights",
        "select_models": "api.select_models",
        "split_by_clustering": "api.split",
        "split_by_region": "api.split",
        "split_by_time": "api.split",
        "suggest_samples": "api.suggest_samples",
        "tune": "api.tune",
        "verify": "api.verify",
    }

    def __getattr__(name: str) -> object:
        if name == "synthetic":
            return import_module("spatialrisk.synthetic")
        if name not in _HOMES:
            raise AttributeError(f"module 'spatialrisk' has no attribute {name!r}")
        return getattr(import_module(f"spatialrisk.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(__all__)


__all__ = [
    "KLIEP",
    "KMM",
    "KMMW",
    "KNNDM",
    "LHSS",
    "Assessment",
    "ClassifierRatio",
    "InputError",
    "KDERatio",
    "RuLSIF",
    "ShiftAdapted",
    "SpatialBlocks",
    "adapt",
    "applicability",
    "assess",
    "design_sample",
    "estimate_risk",
    "folds",
    "lcf",
    "load",
    "read_points",
    "read_stack",
    "sample_weights",
    "select_models",
    "split_by_clustering",
    "split_by_region",
    "split_by_time",
    "suggest_samples",
    "synthetic",
    "tune",
    "verify",
]
