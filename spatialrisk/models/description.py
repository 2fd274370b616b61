"""A model and its settings, in a line."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from spatialrisk.models.forest import is_named
from spatialrisk.models.kriged import KrigedAmounts, KrigedClasses
from spatialrisk.models.libraries import AtCoordinates, Recoded, libraries_of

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


def _kriging(model: KrigedAmounts | KrigedClasses, unit: str) -> str:
    covariance = model.kriging_.covariance
    distance = f"{covariance.range:,.0f}" if covariance.range >= 100 else f"{covariance.range:.3g}"
    fitted = (
        f"a Matérn covariance of range {distance} {unit}, nugget {covariance.nugget:.0%} of the sill and "
        f"smoothness {0.5 + covariance.smoothness:.2g}"
    )
    if model.forest is None:
        return f"ordinary kriging, which uses no features, with {fitted}"
    return f"{describe(model.forest, unit)}, and its residuals kriged with {fitted}"


def describe(model: Any, unit: str) -> str:
    """`model` is fitted, and `unit` is that of distances."""
    if hasattr(model, "description_"):
        return model.description_
    if isinstance(model, KrigedAmounts | KrigedClasses):
        return _kriging(model, unit)
    if isinstance(model, AtCoordinates):
        return f"{_call(model.estimator)}, on the coordinates"
    inner = model.estimator if isinstance(model, Recoded) else model[1] if is_named(model) else model
    return " ".join(_call(inner).split())[:_LONGEST]
