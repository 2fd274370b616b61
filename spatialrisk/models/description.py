"""A model and its settings, in a line."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from spatialrisk.models.forest import is_named
from spatialrisk.models.libraries import AtCoordinates, Recoded, libraries_of
from spatialrisk.models.outputs import OutputModel

_LONGEST = 1500  # characters


def _call(model: Any) -> str:
    """As Python code, without the settings that were left alone."""
    if libraries_of(model) & {"xgboost", "catboost"}:  # one prints every setting, and the other none
        stated = {
            name: value
            for name, value in model.get_params().items()
            if value is not None and value is not np.nan
        }
        return f"{type(model).__name__}({', '.join(f'{name}={value!r}' for name, value in stated.items())})"
    if type(model).__repr__ is BaseEstimator.__repr__:
        return model.__repr__(N_CHAR_MAX=_LONGEST)
    return type(model).__name__ if type(model).__repr__ is object.__repr__ else repr(model)


def describe(model: Any, unit: str) -> str:
    """`model` is fitted, and `unit` is that of distances."""
    if hasattr(model, "description_"):
        return model.description_
    if isinstance(model, OutputModel):
        return model.describe(unit)
    if isinstance(model, AtCoordinates):
        return f"{_call(model.estimator)}, on the coordinates"
    inner = model.estimator if isinstance(model, Recoded) else model[1] if is_named(model) else model
    return " ".join(_call(inner).split())[:_LONGEST]
