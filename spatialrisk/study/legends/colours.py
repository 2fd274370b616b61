"""One colour for each class, the same in every map, report and front end."""

from __future__ import annotations

import colorsys
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.output.palettes import colour_table
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.scans.targets import Target
from spatialrisk.study.columns.values import near_miss
from spatialrisk.study.legends.given import Decoder
from spatialrisk.study.legends.pairs import read_pairs
from spatialrisk.tasks.base import Task

# Paul Tol's muted scheme, which the colour-blind can tell apart.
_MUTED = ("#cc6677", "#332288", "#ddcc77", "#117733", "#88ccee", "#882255", "#44aa99", "#999933", "#aa4499")
_GOLDEN_ANGLE = 0.381966  # of a turn: hues this far apart never repeat


def _default_colours() -> Iterator[str]:
    yield from _MUTED
    from matplotlib.colors import to_hex  # slow to load, and most jobs never get this far

    for number in count():
        lightness = (0.55, 0.3, 0.78)[number % 3]
        yield to_hex(colorsys.hls_to_rgb((0.08 + number * _GOLDEN_ANGLE) % 1, lightness, 0.7))


def with_defaults(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """A colour for each of `names`, in their order."""
    taken = set(chosen.values())
    spare = (colour for colour in _default_colours() if colour not in taken)
    return {name: chosen.get(name) or next(spare) for name in names}


def _stated(source: Any, names: list[str], encoding: str | None) -> dict[str, str]:
    """A standard legend may list classes that are not here."""
    from matplotlib.colors import is_color_like, to_hex  # slow to load

    pairs = read_pairs(source, "colours", keys=names, encoding=encoding)
    if pair := near_miss([name for name in pairs if name not in names], names):
        raise InputError(f"colours= has {pair[0]!r} and the labels {pair[1]!r}; spell them alike.")
    if not set(pairs) & set(names):
        raise InputError(f"colours= names none of the classes ({', '.join(names[:8])}); give each a colour.")
    for name, colour in pairs.items():
        # Matplotlib would read a bare number as a shade of grey.
        if not is_color_like(colour) or str(colour).replace(".", "").isdigit():
            raise InputError(
                f"{colour!r} for {name!r} in colours= is not a colour; write it as #117733, or as a name "
                "such as darkgreen."
            )
    return {name: to_hex(colour) for name, colour in pairs.items() if name in names}


def map_colours(
    finished: Stack | None, decoder: Decoder | None, samples: pd.DataFrame, target: Target
) -> dict[str, str]:
    """The classes' colours, from the colour table of a map of classes.

    Where several values mean one class, the lowest's.
    """
    if not (finished and decoder and decoder.has_codes):
        return {}
    table = colour_table(finished)
    values = pd.concat([samples[decoder.column], target.distinct(decoder.column)]).drop_duplicates()
    coloured = values[values.isin(list(table))].sort_values(ascending=False)
    if coloured.empty:
        return {}
    names = np.array(decoder.task.names)[decoder(coloured.to_frame(decoder.column)).values]
    return {str(name): table[int(value)] for name, value in zip(names, coloured, strict=True)}


def class_colours(
    stated: Any, task: Task, *, of_map: Mapping[str, str], encoding: str | None
) -> dict[str, str] | None:
    """The colours that were `stated`, then those of the user's own map, then ours."""
    if not task.names:
        return None
    chosen = {} if stated is None else _stated(stated, task.names, encoding)
    return with_defaults(task.names, {**of_map, **chosen})
