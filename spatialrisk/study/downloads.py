"""What the columns of GBIF's and iNaturalist's downloads say against a record."""

from __future__ import annotations

from collections.abc import Iterator

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import as_crs, moved
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.study.columns.values import folded
from spatialrisk.wording import listed

_NAMES = ("species", "scientific_name", "scientificname")
_PRESENCE = ("occurrencestatus", "presence", "present", "pa", "p/a", "occ", "occurrence", "detected")
_ABSENT = (
    "absent",
    "absence",
    "a",
    "false",
    "f",
    "no",
    "n",
    "notdetected",
    "notfound",
    "doubtful",
    "excluded",
)
_PRESENT = (
    "present",
    "presence",
    "p",
    "true",
    "t",
    "yes",
    "y",
    "detected",
    "found",
    "common",
    "rare",
    "irregular",
)
_UNCERTAINTIES = ("coordinateuncertaintyinmeters", "positional_accuracy", "public_positional_accuracy")
_KEPT_OR_FOSSIL = ("fossil_specimen", "fossilspecimen", "living_specimen", "livingspecimen")
_SHAPEFILE_LETTERS = 10


def _columns(layer: pd.DataFrame, names: tuple[str, ...]) -> list[pd.Series]:
    """Those of these `names`, in any case and spacing, and also as a Shapefile cuts them."""
    own = {folded(str(name)): name for name in layer}
    found = (own.get(folded(name)) or own.get(folded(name[:_SHAPEFILE_LETTERS])) for name in names)
    return [layer[name] for name in found if name]


def _holds(layer: pd.DataFrame, names: tuple[str, ...], words: tuple[str, ...]) -> np.ndarray:
    found = [each.astype(str).str.strip().str.lower().isin(words) for each in _columns(layer, names)]
    return np.any([np.zeros(len(layer), bool), *found], axis=0)


def presence(column: pd.Series) -> pd.Series:
    """1 where `column` says that the species was found, 0 where it was not, and NaN where it is empty."""
    words = column.astype("string").str.lower().str.replace(r"[\s_]", "", regex=True).replace("", None)
    found = words.map(dict.fromkeys(_ABSENT, 0.0) | dict.fromkeys(_PRESENT, 1.0)).astype(float)
    found = found.fillna(np.sign(pd.to_numeric(words, errors="coerce").astype(float)).clip(0))
    if (unknown := words.notna() & found.isna()).any():
        raise InputError(
            f"The column {column.name!r} holds {listed(column[unknown].unique(), 4)}; write 1 or present "
            "where the species was found, and 0 or absent where it was not."
        )
    return found


def _at_origin(layer: gpd.GeoDataFrame) -> np.ndarray:
    """Zeros often stand for coordinates that were missing."""
    if columns := [name for name in layer.attrs.get("coords", ()) if name in layer]:
        return (layer[columns].apply(pd.to_numeric, errors="coerce") == 0).all(axis=1).to_numpy()
    return (np.abs(moved(coordinates(layer), layer.crs, layer.crs and as_crs(4326))) < 1e-7).all(axis=1)


def flaws(layer: gpd.GeoDataFrame, cell_metres: float | None) -> Iterator[tuple[str, np.ndarray]]:
    """Each cause for leaving records out, with the rows that have it."""
    for column in _columns(layer, _PRESENCE):
        yield "marked absent", (presence(column) == 0).to_numpy()
    for column in _columns(layer, ("individualcount",)):
        yield "marked absent", (pd.to_numeric(column, errors="coerce") == 0).to_numpy(bool, na_value=False)
    is_kept = _holds(layer, ("captive_cultivated",), ("true", "1", "1.0"))
    yield "captive, cultivated or fossil", is_kept | _holds(layer, ("basisofrecord",), _KEPT_OR_FOSSIL)
    yield "at 0, 0", _at_origin(layer)
    for column in _columns(layer, _UNCERTAINTIES) if cell_metres else ():
        yield (
            "vaguer than a cell",
            (pd.to_numeric(column, errors="coerce") > cell_metres).to_numpy(bool, na_value=False),
        )


def species_column(layer: pd.DataFrame) -> pd.Series | None:
    """The download's own column of names, without any subspecies or author."""
    columns = _columns(layer, _NAMES)
    return columns[0].astype("string").str.split().str[:2].str.join(" ") if columns else None


def check_one_species(names: pd.Series) -> None:
    if names.nunique() > 1:
        raise InputError(
            f"The presences are of {names.nunique():,} species ({listed(names.value_counts().index, 4)}). "
            "Give those of one, or map each with map_all_species (--all). To map them as one, remove the "
            f"column {names.name!r}."
        )
