"""The embedded R, started on first use."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, partial
from importlib import import_module
from importlib.resources import files
from typing import Any

import numpy as np

from spatialrisk.errors import InputError


@cache
def robjects() -> Any:
    try:
        return import_module("rpy2.robjects")
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise ImportError(
            f"spatialrisk.rbridge needs R and rpy2 ({error}). Install R, then the r extra: pip install "
            'rpy2, or pip install ".[r]" in the spatialrisk source.'
        ) from error


@cache
def _helpers() -> Any:
    r = robjects().r
    environment = r["new.env"]()
    for name in ("wire.R", "models.R"):
        r["sys.source"](str(files("spatialrisk_data") / name), environment)
    return environment


def call(code: str, *arguments: Any, **named: Any) -> Any:
    """Call the R function `code`, which can use those of `wire.R` and `models.R`."""
    r = robjects().r
    from rpy2.rinterface_lib.embedded import RRuntimeError

    try:
        return r["eval"](r["parse"](text=code), _helpers())(*arguments, **named)
    except RRuntimeError as error:
        advice = "; install it in R with install.packages()" if "no package called" in str(error) else ""
        raise InputError(f"R said: {' '.join(str(error).split())}{advice}") from error


def plain_to_r(value: Any) -> Any:
    """Mappings, lists, vectors of doubles and scalars."""
    ro = robjects()
    if isinstance(value, Mapping):
        return call("stats::setNames", plain_to_r(list(value.values())), ro.StrVector(list(map(str, value))))
    if isinstance(value, list | tuple):
        return ro.r["list"](*map(plain_to_r, value))
    if isinstance(value, np.ndarray):
        return ro.rinterface.FloatSexpVector.from_memoryview(np.ascontiguousarray(value, float).data)
    return ro.NULL if value is None else value


def wire_from_r(wire: Any) -> dict[str, Any]:
    parts = dict(zip(wire.names, wire, strict=True))
    return {
        "names": [item[0] for item in parts["names"]],
        "kinds": [item[0] for item in parts["kinds"]],
        "values": [np.array(column.memoryview()) for column in parts["values"]],
        "levels": [[item[0] for item in levels] for levels in parts["levels"]],
        "crs": parts["crs"][0],
    }


def through_r(function: Any, *arguments: Any) -> Any:
    """Call one of the callbacks of `models.R`, which answer with a message, a function or a packed table."""
    answer = function(*map(plain_to_r, arguments))
    if isinstance(answer, robjects().StrVector):
        return answer[0]
    return partial(through_r, answer) if callable(answer) else wire_from_r(answer)
