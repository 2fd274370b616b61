"""Whether two sets of rasters hold the same predictors, such as those of two dates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches

from spatialrisk.errors import InputError
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.wording import listed


def class_names(stack: Stack) -> dict[str, Mapping[int, str]]:
    return {band.name: band.classes for band in stack.bands}


def check_class_names(known: Mapping[str, Mapping[int, str]], new: Stack) -> None:
    for band in new.bands:
        for code, name in band.classes.items():
            if (before := known.get(band.name, {}).get(code, name)) != name:
                raise InputError(
                    f"In {new.origin(band)} the value {code} is {name!r}, but in the other rasters it is "
                    f"{before!r}; give both the same codes."
                )


def _has_own_names(stack: Stack) -> bool:
    return all(stack.sources[band.source].bands[band.index].described for band in stack.bands)


def named_like(stack: Stack, model: Stack) -> Stack:
    """`stack`, under the names of `model`, where bands are named after files such as rain_2020 and rain_2070.

    They are paired only if their order and the likeness of their names agree.
    """
    closest = [next(iter(get_close_matches(name, model.names, 1, 0)), None) for name in stack.names]
    if (
        set(stack.names) != set(model.names)
        and closest == model.names
        and not (_has_own_names(stack) and _has_own_names(model))
    ):
        pairs = [f"{own} for {name}" for own, name in zip(stack.names, closest, strict=True) if own != name]
        bands = tuple(replace(band, name=name) for band, name in zip(stack.bands, model.names, strict=True))
        stack = replace(
            stack, bands=bands, notes=(*stack.notes, f"The samples were read in {listed(pairs)}.")
        )
    check_class_names(class_names(model), stack)
    return stack
