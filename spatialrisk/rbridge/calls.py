"""The package's functions as R sees them, from reticulate or from the embedded R."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

import spatialrisk as sr
from spatialrisk.declarations import COMMANDS, VERBS
from spatialrisk.declarations.shared import PLACE
from spatialrisk.models.rows import uses_location
from spatialrisk.results.explanation import Explanation
from spatialrisk.results.report.words import compared, method_title
from spatialrisk.results.training import needs_own_model

FUNCTIONS = {verb.r_function: verb for verb in VERBS.values()}
_FIELDS = {name for verb in VERBS.values() for names in verb.fields for name in names.split(", ")}
_FIELDS.remove("model")  # which a loaded result would have to fit


def _hand_over(draws: Any, path: str) -> pd.DataFrame | None:
    """Simulated maps as a table, or for a raster in the file at `path`."""
    from spatialrisk.results.simulation import as_layer, write_draws

    if "row" in draws.dims:
        return as_layer(draws)
    write_draws(draws, path)
    return None


def _ask_model(result: sr.Assessment, table: pd.DataFrame) -> pd.DataFrame:
    """The model's own predictions, which unlike the maps may need no coordinates."""
    model = result.model
    if model is None:
        raise needs_own_model()
    if uses_location(model):
        raise sr.InputError("This model uses the location too; give newdata as sf points or as a raster.")
    features = list(result.facts.features)
    if lacking := [name for name in features if name not in table]:
        raise sr.InputError(
            f"newdata lacks {', '.join(lacking)}; add a column for each of the model's features."
        )
    known = table[features].dropna()
    predicted = pd.Series(model.predict(known) if len(known) else np.nan, known.index)
    return predicted.reindex(table.index).to_frame("prediction")


_HELPERS: dict[str, Callable[..., Any]] = {"hand_over": _hand_over, "ask_model": _ask_model}


def run(name: str, positional: list[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    """{"value", "warnings"}, or {"error"} with the message of an `InputError`. A method is a name too."""
    if name in FUNCTIONS:
        function = getattr(sr, FUNCTIONS[name].name)
        options = FUNCTIONS[name].options
    elif name in _HELPERS:
        function = _HELPERS[name]
        options = ()
    else:
        result, *positional = positional
        if not hasattr(result, name):
            return {"error": f"This kind of result cannot {name.replace('_', ' ')}; give one that has maps."}
        function = getattr(result, name)
        options = (*PLACE, *COMMANDS["simulate"].options)
        if unknown := set(named) - set(signature(function).parameters):
            return {"error": f"{min(unknown)}= does not apply to this kind of result; leave it out."}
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
    if isinstance(result, sr.Assessment):
        facts["method_titles"] = {name: method_title(name, result) for name in compared(result).index}
    if isinstance(result, Explanation):
        facts |= {"importance": result.importance.reset_index(), "curves": result.curves}
    facts["summary"] = repr(result)
    return facts
