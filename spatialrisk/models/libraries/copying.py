"""Unfitted copies of a user's model, with the seeds that a run needs."""

from __future__ import annotations

from typing import Any

from sklearn.base import clone

from spatialrisk.errors import InputError
from spatialrisk.models.failures import cause
from spatialrisk.models.libraries.boosters import with_adapters, without_adapters


def unfitted_copy(model: Any) -> Any:
    try:
        return without_adapters(clone(with_adapters(model), safe=False))  # adapters can copy any booster
    except Exception as error:  # a user's model may raise anything
        raise InputError(
            f"The model cannot be copied ({cause(error)}), and each fold needs a copy of its own. Give a "
            "model that keeps its constructor's arguments unchanged under their own names, and holds no "
            "open file, connection or lock."
        ) from error


def _seeds(model: Any) -> dict[str, Any]:
    """The settings that seed `model` and its parts."""
    if not (hasattr(model, "get_params") and hasattr(model, "set_params")):
        return {}
    return {
        key: value
        for key, value in model.get_params().items()
        if key.endswith(("random_state", "random_seed"))
    }


def seeded(model: Any, seed: int) -> Any:
    """A copy that has `seed` wherever the user set none."""
    copy = unfitted_copy(model)
    if unset := [key for key, value in _seeds(copy).items() if value is None]:
        copy.set_params(**dict.fromkeys(unset, seed))
    return copy


def reseeded(model: Any, seed: int) -> Any:
    """A copy that has `seed` in place of all its own."""
    copy = unfitted_copy(model)
    if seeds := _seeds(copy):
        copy.set_params(**dict.fromkeys(seeds, seed))
    return copy
