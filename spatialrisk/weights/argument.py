"""How weights reach a model's `fit`."""

from __future__ import annotations

from inspect import Parameter, signature
from typing import Any

from sklearn.base import MetaEstimatorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline


def weighted_part(model: Any) -> tuple[Any, str | None]:
    """The part of `model` that weights go to, and their keyword, which is None if that part takes none."""
    parameters = signature(model.fit).parameters
    if "sample_weight" in parameters:
        return model, "sample_weight"
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        part, keyword = weighted_part(last)
        return part, keyword and f"{step}__{keyword}"
    if isinstance(model, TransformedTargetRegressor) and model.regressor is not None:
        return weighted_part(model.regressor)
    takes_any_keyword = any(each.kind == Parameter.VAR_KEYWORD for each in parameters.values())
    is_wrapper = isinstance(model, MetaEstimatorMixin) or hasattr(model, "refit")
    if takes_any_keyword and is_wrapper and getattr(model, "estimator", None) is not None:
        return weighted_part(model.estimator)  # a search, for one, hands them on
    return model, None
