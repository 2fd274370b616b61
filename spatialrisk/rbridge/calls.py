"""The package's functions as R sees them, from reticulate or from the embedded R."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import spatialrisk as sr
from spatialrisk.results.json_types import plain

FUNCTIONS = {
    "sr_weights": "sample_weights",
    "sr_assess": "assess",
    "sr_adapt": "adapt",
    "sr_select_models": "select_models",
    "sr_tune": "tune",
    "sr_suggest_samples": "suggest_samples",
    "sr_design_sample": "design_sample",
    "sr_verify": "verify",
    "sr_estimate_risk": "estimate_risk",
    "sr_lcf": "lcf",
    "sr_applicability": "applicability",
    "sr_folds": "folds",
    "sr_split_by_clustering": "split_by_clustering",
    "sr_split_by_time": "split_by_time",
    "sr_split_by_region": "split_by_region",
    "sr_read_points": "read_points",
    "sr_read_stack": "read_stack",
    "sr_load": "load",
}
# R passes 5 as a double.
_INTEGERS = (
    "n",
    "n_splits",
    "random_state",
    "max_refits",
    "max_fits",
    "simulations",
    "crs",
    "minimum",
    "strata",
)
_PARTS = (
    "table",
    "weights",
    "samples",
    "confusion",
    "classes",
    "zones",
    "totals",
    "checked",
    "inputs",
    "layer",
    "labels",
    "source",
    "target",
    "groups",
    "r",
    "k",
    "lcf",
    "di",
    "inside",
    "lpd",
    "train_di",
)


def run(name: str, positional: list[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """{"value", "warnings"}, or {"error"} with the message of an `InputError`. A method is a name too."""
    arguments = dict(named)
    for key in _INTEGERS:
        number = arguments.get(key)
        if isinstance(number, float) and number.is_integer():
            arguments[key] = int(number)
    if name in ("save", "predict"):
        result, *positional = positional
        function = getattr(result, name)
    else:
        function = getattr(sr, FUNCTIONS[name])
    with warnings.catch_warnings(record=True) as caught:
        try:
            value = function(*positional, **arguments)
        except sr.InputError as error:
            return {"error": str(error)}
    return {"value": value, "warnings": [str(warning.message) for warning in caught]}


def fields(result: Any) -> dict[str, Any]:
    """A result's figures, vectors and tables by name."""
    if hasattr(result, "to_dict"):
        facts = dict(result.to_dict())
    else:
        facts = plain({name: value for name, value in vars(result).items() if name not in _PARTS})
    for name in _PARTS:
        part = getattr(result, name, None)
        if isinstance(part, pd.DataFrame | np.ndarray):
            facts[name] = part
    if isinstance(facts.get("inputs"), list):
        facts["inputs"] = pd.DataFrame(facts["inputs"])
    facts["summary"] = repr(result)
    return facts
