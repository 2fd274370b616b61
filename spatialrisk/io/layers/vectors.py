"""Layers that GDAL or Arrow read, with their identifiers intact."""

from __future__ import annotations

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pyogrio
from pandas.api.types import infer_dtype
from pyogrio.errors import DataSourceError

from spatialrisk.io.tables.decoding import decode

_ROW_NUMBERS = ("fid", "ogc_fid", "objectid")
_BYTES = "ISO-8859-1"
_ANY_CODE_PAGE = b"\x57"  # in a dBASE header: that of whichever computer wrote it. GDAL takes it for Latin-1


def vector_layers(path: Path | str) -> list[str]:
    """The names of the layers and tables that GDAL finds, without QGIS's styles."""
    try:
        return [name for name, _ in pyogrio.list_layers(path) if name != "layer_styles"]
    except DataSourceError:
        return []


def _with_integers(table: pd.DataFrame, exact: pyarrow.Table) -> pd.DataFrame:
    """Integers with gaps arrive as floats, which turn 12 into 12.0 and round long ones."""
    for name in exact.column_names:
        table[name] = pd.array(exact[name].to_pylist())
    return table


def count_features(path: Path, layer: str | None) -> int:
    return pyogrio.read_info(path, layer=layer, force_feature_count=True, encoding=_raw(path))["features"]


def _raw(path: Path) -> str | None:
    """For a Shapefile that states no encoding, one in which every byte comes through as it is."""
    dbf = [file for file in (path.with_suffix(".dbf"), path.with_suffix(".DBF")) if file.exists()]
    if path.suffix.lower() not in (".shp", ".dbf") or not dbf:
        return None
    if pyogrio.read_info(path)["encoding"] != "UTF-8":  # which it is wherever GDAL knows the file's encoding
        return _BYTES
    if path.with_suffix(".cpg").exists() or path.with_suffix(".CPG").exists():
        return None
    with dbf[0].open("rb") as file:
        language_driver = file.read(30)[29:]
    return _BYTES if language_driver == _ANY_CODE_PAGE else None


def _decoded(table: pd.DataFrame, encoding: str | None, file: str, notes: list[str]) -> pd.DataFrame:
    """`table`, whose text was read byte for byte, in the one encoding that all of it has."""
    texts = [name for name in table if infer_dtype(table[name], skipna=True) == "string"]
    cells = [cell for name in texts for cell in table[name].dropna().unique()]
    raw = [text for text in dict.fromkeys([*cells, *table]) if not text.isascii()]
    if not raw:
        return table
    # The cells are decoded together, parted by a control character that no name holds.
    joined = "".join(f"\t{text}\t\x01" for text in raw).encode(_BYTES)
    decoded = [text[1:-1] for text in decode(joined, encoding, file, notes).split("\x01")[:-1]]
    spelling = dict(zip(raw, decoded, strict=True))
    for name in texts:
        table[name] = table[name].map(lambda cell: spelling.get(cell, cell))
    return table.rename(columns=spelling)


def read_vector(path: Path, layer: str | None, encoding: str | None = None) -> pd.DataFrame:
    """The layer, with `attrs["notes"]`. The `encoding` is for a Shapefile that does not state its own."""
    raw = _raw(path)
    info = pyogrio.read_info(path, layer=layer, encoding=raw)
    table = pyogrio.read_dataframe(path, layer=layer, fid_as_index=True, encoding=raw)
    fields = dict(zip(info["fields"], info["dtypes"], strict=True))
    if "geometry" in fields and isinstance(table, gpd.GeoDataFrame):  # the shapes took this field's place
        table = table.rename_geometry("spatialrisk_shapes")
        field = pyogrio.read_dataframe(
            path, layer=layer, columns=["geometry"], read_geometry=False, encoding=raw
        )
        table["geometry"] = field["geometry"].array
    floated = [
        name for name, kind in fields.items() if kind.startswith("int") and table[name].dtype.kind == "f"
    ]
    if floated:
        _, exact = pyogrio.read_arrow(path, layer=layer, columns=floated, read_geometry=False, encoding=raw)
        table = _with_integers(table, exact.select(floated))
    # A database keeps one column apart as its key. It is the user's own unless it merely counts the rows.
    key = info["fid_column"]
    counts_rows = key.lower() in _ROW_NUMBERS and np.array_equal(table.index, np.arange(len(table)) + 1)
    if key and key not in table and key != "spatialrisk_fid" and not counts_rows:
        table.insert(0, key, table.index)
    notes: list[str] = []
    if raw:
        table = _decoded(table, encoding, path.name, notes)
    table.attrs["notes"] = tuple(notes)
    return table


def read_parquet(path: Path) -> pd.DataFrame:
    schema = pyarrow.parquet.read_schema(path)
    table = gpd.read_parquet(path) if b"geo" in (schema.metadata or {}) else pd.read_parquet(path)
    named = [name for name in table.index.names if name is not None and name not in table]
    if named:
        table = table.reset_index(named)
    integers = [field.name for field in schema if pyarrow.types.is_integer(field.type)]
    floated = [name for name in integers if name in table and table[name].dtype.kind == "f"]
    table.attrs.pop("notes", None)  # those are about the file that this one was made from
    return _with_integers(table, pyarrow.parquet.read_table(path, columns=floated))
