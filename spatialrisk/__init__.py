"""The real error of a map made from clustered or biased field samples.

Start with `assess`. The names in `__all__` are the whole public surface; each loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from spatialrisk.proj_data import ignore_foreign_database

__version__ = "0.2.0"

ignore_foreign_database()
del ignore_foreign_database

if TYPE_CHECKING:  # editors and type checkers see each name, and no `__getattr__` that would accept any
    from spatialrisk import synthetic
    from spatialrisk.errors import InputError
    from spatialrisk.geodata.layers import read_points
    from spatialrisk.geodata.stack import read_stack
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
    from spatialrisk.workflows.adapt import adapt
    from spatialrisk.workflows.applicability import applicability
    from spatialrisk.workflows.assess import assess
    from spatialrisk.workflows.assessment import Assessment, load
    from spatialrisk.workflows.design_sample import design_sample
    from spatialrisk.workflows.estimate_risk import estimate_risk
    from spatialrisk.workflows.folds import folds
    from spatialrisk.workflows.lcf import lcf
    from spatialrisk.workflows.sample_weights import sample_weights
    from spatialrisk.workflows.select_models import select_models
    from spatialrisk.workflows.split import split_by_clustering, split_by_region, split_by_time
    from spatialrisk.workflows.suggest_samples import suggest_samples
    from spatialrisk.workflows.tune import tune
    from spatialrisk.workflows.verify import verify
else:
    _HOMES = {
        "InputError": "errors",
        "read_points": "geodata.layers",
        "read_stack": "geodata.stack",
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
        "adapt": "workflows.adapt",
        "applicability": "workflows.applicability",
        "assess": "workflows.assess",
        "Assessment": "workflows.assessment",
        "load": "workflows.assessment",
        "design_sample": "workflows.design_sample",
        "estimate_risk": "workflows.estimate_risk",
        "folds": "workflows.folds",
        "lcf": "workflows.lcf",
        "sample_weights": "workflows.sample_weights",
        "select_models": "workflows.select_models",
        "split_by_clustering": "workflows.split",
        "split_by_region": "workflows.split",
        "split_by_time": "workflows.split",
        "suggest_samples": "workflows.suggest_samples",
        "tune": "workflows.tune",
        "verify": "workflows.verify",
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
