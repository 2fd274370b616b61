"""The package's functions as R sees them, from reticulate or from the embedded R."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import spatialrisk as sr
from spatialrisk.report.record import plain

FUNCTIONS = {
    "sr_weights": "sample_weights",
    **{
        f"sr_{name}": name
        for name in (
            *(
                "assess",
                "adapt",
                "select_models",
                "suggest_samples",
                "estimate_risk",
                "lcf",
                "applicability",
                "folds",
            ),
            *("split_by_clustering", "split_by_time", "split_by_region", "read_points", "read_stack", "load"),
        )
    },
}
_COUNTS = ("n", "n_splits", "random_state", "max_refits", "simulations")  # R passes 5 as a double
_PARTS = (
    *(
        "table",
        "weights",
        "samples",
        "confusion",
        "classes",
        "zones",
        "layer",
        "labels",
        "source",
        "target",
        "groups",
    ),
    *("r", "k", "lcf", "di", "inside", "lpd", "train_di"),
)


def run(name: str, positional: list[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """{"value", "warnings"}, or {"error"} with the message of an `InputError`. `save` is a name too."""
    arguments = {
        key: int(value) if key in _COUNTS and isinstance(value, float) and value.is_integer() else value
        for key, value in dict(named).items()
    }
    function = positional.pop(0).save if name == "save" else getattr(sr, FUNCTIONS[name])
    with warnings.catch_warnings(record=True) as caught:
        try:
            return {
                "value": function(*positional, **arguments),
                "warnings": [str(warning.message) for warning in caught],
            }
        except sr.InputError as error:
            return {"error": str(error)}


def fields(result: Any) -> dict[str, Any]:
    """A result's figures, vectors and tables by name."""
    facts = (
        result.to_dict()
        if hasattr(result, "to_dict")
        else plain({k: v for k, v in vars(result).items() if k not in _PARTS})
    )
    parts = {name: getattr(result, name, None) for name in _PARTS}
    return (
        facts
        | {name: part for name, part in parts.items() if isinstance(part, pd.DataFrame | np.ndarray)}
        | {"summary": repr(result)}
    )
