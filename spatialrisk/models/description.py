"""A model and its settings, in a line."""

from __future__ import annotations

from typing import Any

from sklearn.base import BaseEstimator

from spatialrisk.models.libraries.boosters import is_booster, with_adapters, without_adapters
from spatialrisk.models.libraries.pykrige import AtCoordinates
from spatialrisk.models.own.base import OwnModel
from spatialrisk.models.pipeline import NamedPipeline

_LONGEST = 1500  # characters


def _call(model: Any) -> str:
    """The model as Python code, without the settings that were left alone."""
    if is_booster(model):
        return repr(with_adapters(model))  # an adapter prints only the settings that were made
    model = without_adapters(model)
    if type(model).__repr__ is BaseEstimator.__repr__:
        return model.__repr__(N_CHAR_MAX=_LONGEST)
    return type(model).__name__ if type(model).__repr__ is object.__repr__ else repr(model)


def describe(model: Any, unit: str) -> str:
    """`model` is fitted, and `unit` is that of distances."""
    if hasattr(model, "description_"):
        return model.description_
    if isinstance(model, OwnModel):
        return model.describe(unit)
    if isinstance(model, AtCoordinates):
        return f"{_call(model.estimator)}, on the coordinates"
    if isinstance(model, NamedPipeline) and len(model) == 2:
        model = model[1]  # the first step only encodes the features
    return " ".join(_call(model).split())[:_LONGEST]
