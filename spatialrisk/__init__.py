"""The real error of a map made from clustered or biased field samples.

Start with `assess`. The names in `__all__` are the whole public surface; each loads on first use.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "errors": ["InputError"],
    "geodata.layers": ["read_points"],
    "geodata.stack": ["read_stack"],
    "risk.estimate": ["estimate_risk"],
    "splits.blocks": ["SpatialBlocks"],
    "splits.knndm": ["KNNDM"],
    "weights.adapted": ["ShiftAdapted"],
    "weights.classifier": ["ClassifierRatio"],
    "weights.kde": ["KDERatio"],
    "weights.kliep": ["KLIEP"],
    "weights.kmm": ["KMM"],
    "weights.kmmw": ["KMMW"],
    "weights.lhss": ["LHSS"],
    "weights.rulsif": ["RuLSIF"],
    "workflows.applicable": ["applicability"],
    "workflows.assess": ["assess"],
    "workflows.assessment": ["Assessment", "load"],
    "workflows.clustering": ["lcf"],
    "workflows.domains": ["split_by_clustering", "split_by_region", "split_by_time"],
    "workflows.folding": ["folds"],
    "workflows.selection": ["select_models"],
    "workflows.suggestion": ["suggest_samples"],
    "workflows.weigh": ["adapt", "sample_weights"],
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}

__all__ = [*_MODULES, "synthetic"]


def __getattr__(name: str) -> Any:
    if name == "synthetic":
        return import_module("spatialrisk.synthetic")
    if name not in _MODULES:
        raise AttributeError(f"module 'spatialrisk' has no attribute {name!r}")
    return getattr(import_module(f"spatialrisk.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
