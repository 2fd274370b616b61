"""One colour for each class, the same in every map, report and front end."""

from __future__ import annotations

import colorsys
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.output.palettes import colour_table
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.scans.dates import ARROW
from spatialrisk.scans.targets import Target
from spatialrisk.study.columns.values import near_miss
from spatialrisk.study.legends.given import Decoder
from spatialrisk.study.legends.pairs import read_pairs
from spatialrisk.tasks.base import Task

# Paul Tol's muted scheme, which the colour-blind can tell apart.
_MUTED = ("#cc6677", "#332288", "#ddcc77", "#117733", "#88ccee", "#882255", "#44aa99", "#999933", "#aa4499")
_FOREST = "#117733"
_MORE_GREENS = ("#5aae61", "#00441b", "#a6dba0")
# The first that a class's name matches decides, so "non-forest" is not green.
_NATURAL = (
    ("#d9d2c3", "non?|not|nonforest|other|absent|absence"),
    ("#cc3311", r"loss|lost|defor\w+|burn\w+"),
    (
        _FOREST,
        r"\w*forests?|wood\w*|trees?|conifer\w*|broadlea\w+|deciduous|\w*wald|for[eê]ts?|bosques?|floresta",
    ),
    ("#4477aa", "water|lakes?|rivers?|sea|ocean|wasser|eau|[aá]gua"),
    ("#882255", r"urban|built|settlements?|artificial|developed"),
    ("#ddcc77", r"crop\w*|arable|agri\w+|farm\w*"),
    ("#999933", r"grass\w*|pastures?|meadows?|savannah?"),
    ("#44aa99", "wetlands?|marsh|swamp|mangroves?|bog"),
    ("#a08060", "bare|barren|soil|rock|sand"),
)
_OF_CHANGE = ("#d7191c", "#f28e00", "#0077bb", "#7b3294", "#00a0a0", "#222222")
_GOLDEN_ANGLE = 0.381966  # of a turn: hues this far apart never repeat


def _default_colours() -> Iterator[str]:
    yield from _MUTED
    from matplotlib.colors import to_hex  # slow to load, and most jobs never get this far

    for number in count():
        lightness = (0.55, 0.3, 0.78)[number % 3]
        yield to_hex(colorsys.hls_to_rgb((0.08 + number * _GOLDEN_ANGLE) % 1, lightness, 0.7))


def _natural_colour(name: str) -> str | None:
    """The colour that a reader of maps expects of a class with this name."""
    words = " ".join(re.findall(r"[^\W\d_]+", name.casefold()))
    return next((colour for colour, names in _NATURAL if re.search(rf"\b({names})\b", words)), None)


def with_defaults(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """A colour for each of `names`, in their order."""
    colours = dict(chosen)
    for name in names:
        if name not in colours and (natural := _natural_colour(name)) and natural not in colours.values():
            colours[name] = natural
    kinds_of_forest = [name for name in names if name not in colours and _natural_colour(name) == _FOREST]
    colours |= dict(zip(kinds_of_forest, _MORE_GREENS, strict=False))
    spare = (colour for colour in _default_colours() if colour not in colours.values())
    return {name: colours.get(name) or next(spare) for name in names}


def transition_colours(transitions: Sequence[str]) -> dict[str, str]:
    """Ground that stayed as it was is pale, so that the change stands out. Lost forest is red."""
    pairs = {name: name.split(ARROW) for name in transitions}
    stable = {name: first for name, (first, second) in pairs.items() if first == second}
    of_class = with_defaults(list(stable.values()), {})
    colours = {
        name: "#" + bytes(round(0.4 * part + 153) for part in bytes.fromhex(of_class[own][1:])).hex()
        for name, own in stable.items()
    }
    changes = [name for name in pairs if name not in stable]
    changes.sort(key=lambda name: _natural_colour(pairs[name][0]) != _FOREST)
    return colours | dict(zip(changes, chain(_OF_CHANGE, _default_colours()), strict=False))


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
