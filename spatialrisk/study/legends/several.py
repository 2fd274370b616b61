"""The legends of several maps."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.output.destinations import files_named
from spatialrisk.io.stacks.stack import Band
from spatialrisk.study.columns.values import folded
from spatialrisk.wording import listed

_BETWEEN = " | "


def _is_legend(value: Any) -> bool:
    if isinstance(value, str):
        return "=" in value or bool(files_named(value))
    return isinstance(value, Mapping | pd.Series | pd.DataFrame | os.PathLike)


def legend_of_each(legend: Any, names: Sequence[str]) -> list[Any]:
    """One legend serves all the maps. Their own come by their `names`, as a list, or with " | " between."""
    if isinstance(legend, str) and _BETWEEN in legend:
        legend = [part.strip() for part in legend.split(_BETWEEN)]
    if isinstance(legend, Mapping) and any(map(_is_legend, legend.values())):
        by_name = {str(name): own for name, own in legend.items()}
        if unknown := [name for name in by_name if name not in names]:
            raise InputError(f"legend= has one for {unknown[0]!r}, but the maps are {listed(names)}.")
        return [by_name.get(name) for name in names]
    if not isinstance(legend, list | tuple):
        return [legend] * len(names)
    if len(legend) != len(names):
        raise InputError(
            f"legend= holds {len(legend)} legends for {len(names)} maps; give one for all, or one for each."
        )
    return list(legend)


def check_codes_agree(bands: Mapping[str, Band], read_as: Sequence[Mapping[float, str]]) -> None:
    """A code that two files name differently must not be `read_as` one class, unless the user says so."""
    for (one, first), (other, second) in combinations(zip(bands, read_as, strict=True), 2):
        for code in sorted(set(first) & set(second)):
            names = [bands[each].classes.get(int(code)) for each in (one, other)]
            if first[code] == second[code] and len({folded(name) for name in names if name}) > 1:
                raise InputError(
                    f"The value {code:g} is {names[0]!r} in the map {one!r} and {names[1]!r} in the map "
                    f"{other!r}, as their files say. Give each map its own legend=."
                )
