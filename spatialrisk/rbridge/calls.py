"""The package's functions as R sees them, from reticulate or from the embedded R."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

import spatialrisk as sr
from spatialrisk.declarations import COMMANDS, VERBS
from spatialrisk.declarations.shared import PLACE

FUNCTIONS = {verb.r_function: verb for verb in VERBS.values()}
_FIELDS = {name for verb in VERBS.values() for names in verb.fields for name in names.split(", ")}


def _hand_over(draws: Any, path: str) -> pd.DataFrame | None:
    """Simulated maps as a table, or for a raster in the file at `path`."""
    from spatialrisk.results.simulation import as_layer, write_draws

    if "row" in draws.dims:
        return as_layer(draws)
    write_draws(draws, path)
    return None


def run(name: str, positional: list[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """{"value", "warnings"}, or {"error"} with the message of an `InputError`. A method is a name too."""
    if name in FUNCTIONS:
        function = getattr(sr, FUNCTIONS[name].name)
        options = FUNCTIONS[name].options
    elif name == "hand_over":
        function = _hand_over
        options = ()
    else:
        result, *positional = positional
        function = getattr(result, name)
        options = (*PLACE, *COMMANDS["simulate"].options)
    arguments = dict(named)
    for option in options:
        number = arguments.get(option.name)
        if option.kind.whole and isinstance(number, float) and number.is_integer():
            arguments[option.name] = int(number)
    with warnings.catch_warnings(record=True) as caught:
        try:
            value = function(*positional, **arguments)
        except sr.InputError as error:
            return {"error": str(error)}
    return {"value": value, "warnings": [str(warning.message) for warning in caught]}


def fields(result: Any) -> dict[str, Any]:
    """A result's figures, vectors and tables by name."""
    facts = dict(result.to_dict())
    for name in sorted(_FIELDS):
        part = getattr(result, name, None)
        if isinstance(part, pd.DataFrame | np.ndarray):
            facts[name] = part
    if isinstance(facts.get("inputs"), list):
        facts["inputs"] = pd.DataFrame(facts["inputs"])
    facts["summary"] = repr(result)
    return facts
