"""A legend, stratum areas, colours or importances: a value for each name, however the user gives them."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.layers.files import read_file
from spatialrisk.io.layers.opening import is_layer
from spatialrisk.models.encoding import level_name
from spatialrisk.study.legends.pair_tables import table_pairs


def _from_text(text: str, option: str) -> list[tuple[str, str]]:
    """Read pairs from "1=forest,2=water".

    Names may hold commas: a legend's follow their "=", others come before it.
    """
    text = text.strip(",; \n")
    if option == "legend":
        pairs = [piece.partition("=")[::2] for piece in re.split(r"[,;\n](?=[^,;\n]*=)", text)]
    elif comma := re.search(r"=\s*(\d+,[\d.]+)([,;\n]|$)", text):
        raise InputError(
            f"The comma in {comma[1]} in {option}= is ambiguous; write numbers with a decimal point and no "
            "thousands marks."
        )
    else:
        pieces = re.sub(r"((?<![<>])=[^,;=\n]*)[,;]", r"\1\n", text).splitlines()
        pairs = [piece.rpartition("=")[::2] for piece in pieces if piece.strip()]
    for key, value in pairs:
        if not (key.strip() and value.strip()):
            raise InputError(f"{key or value!r} in {option}= is half a pair; write them as a=1,b=2.")
    return [(key.strip(), value.strip()) for key, value in pairs]


def lookup_table(source: Any, encoding: str | None) -> pd.DataFrame:
    if not isinstance(source, pd.DataFrame):
        table = read_file(source, lookup=True, encoding=encoding)
    elif source.index.name not in (None, *source) or not pd.api.types.is_numeric_dtype(source.index):
        table = source.reset_index()  # as groupby leaves it
    else:
        table = source
    shapes = [name for name in table if table[name].dtype == "geometry"]
    plain = pd.DataFrame(table.drop(columns=shapes)).rename(columns=str).reset_index(drop=True)
    for note in () if isinstance(source, pd.DataFrame) else table.attrs.get("notes", ()):
        warnings.warn(note, stacklevel=3)
    return plain


def read_pairs(
    source: Any, option: str, *, keys: Collection[Any] = (), encoding: str | None = None
) -> dict[str, Any]:
    """A mapping, from itself, from a table's headers, or from "1=forest,2=water".

    `option` is "legend", "stratum_areas" (given back in hectares), "colours", "importance", "accuracy" or
    "counts".
    The `keys` that will be looked up settle which column holds them, where a table has both codes and names.
    What had to be decided in reading a file is given as warnings.
    """
    pairs: list[tuple[Any, Any]]
    if isinstance(source, Mapping | pd.Series):
        pairs = list(source.items())
    elif isinstance(source, str) and "=" in source and not is_layer(source):
        pairs = _from_text(source, option)
    elif isinstance(source, str | os.PathLike | pd.DataFrame):
        table = lookup_table(source, encoding)
        pairs = table_pairs(table, option, {level_name(key) for key in keys})
    else:
        raise InputError(
            f"Cannot use a {type(source).__name__} as {option}=; give a mapping or a two-column table."
        )
    found: dict[str, Any] = {}
    for key, value in pairs:
        name = level_name(key)
        # A legend may say the same thing twice, but two areas may be parts that were never added up.
        if name in found and (option != "legend" or found[name] != value):
            raise InputError(f"{name!r} is listed twice in {option}=; give it once.")
        found[name] = value
    return found
