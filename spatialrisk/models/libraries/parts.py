"""The estimators inside a user's model, such as the steps of a pipeline, and the libraries they are from."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any

from sklearn.frozen import FrozenEstimator


def libraries_of(model: Any) -> set[str]:
    """The packages that its class and its ancestors come from."""
    return {kind.__module__.partition(".")[0] for kind in type(model).__mro__}


def _children(value: Any) -> dict[Any, Any]:
    """The items of a collection, or the settings of an estimator."""
    if type(value) in (list, tuple):
        return dict(enumerate(value))
    if type(value) is dict:
        return value
    if isinstance(value, type | FrozenEstimator):  # a frozen part is never fitted again
        return {}
    if hasattr(value, "get_params") and hasattr(value, "set_params") and "sklearn" in libraries_of(value):
        return value.get_params(deep=False)
    return {}


def find_parts(model: Any, wanted: Callable[[Any], bool]) -> list[Any]:
    """The `wanted` ones among `model` and all that is in it, down to the candidates in a search's grid."""
    if wanted(model):
        return [model]
    return [part for child in _children(model).values() for part in find_parts(child, wanted)]


def replace_parts(model: Any, wanted: Callable[[Any], bool], replacement: Callable[[Any], Any]) -> Any:
    """`model` with those parts replaced. It stays as it was, and shares its other parts with the result."""
    if wanted(model):
        return replacement(model)
    children = _children(model)
    replaced = {key: replace_parts(child, wanted, replacement) for key, child in children.items()}
    changed = {key: child for key, child in replaced.items() if child is not children[key]}
    if not changed:
        return model
    if type(model) is dict:
        return replaced
    if type(model) in (list, tuple):
        return type(model)(replaced.values())
    rebuilt = copy(model)
    rebuilt.set_params(**changed)
    return rebuilt
