"""Layers that GDAL or Arrow read, with their identifiers intact."""

from __future__ import annotations

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pyogrio
from pyogrio.errors import DataSourceError

_ROW_NUMBERS = ("fid", "ogc_fid", "objectid")


def vector_layers(path: Path | str) -> list[str]:
    """The names of the layers and tables that GDAL finds, without QGIS's styles."""
    try:
        return [name for name, _ in pyogrio.list_layers(path) if name != "layer_styles"]
    except DataSourceError:
        return []


def is_empty(path: Path, layer: str | None) -> bool:
    return pyogrio.read_info(path, layer=layer, force_feature_count=True)["features"] == 0


def _with_integers(table: pd.DataFrame, exact: pyarrow.Table) -> pd.DataFrame:
    """Integers with gaps arrive as floats, which turn 12 into 12.0 and round long ones."""
    for name in exact.column_names:
        table[name] = pd.array(exact[name].to_pylist())
    return table


def read_vector(path: Path, layer: str | None, encoding: str | None = None) -> pd.DataFrame:
    if path.suffix.lower() not in (".shp", ".dbf") or path.with_suffix(".cpg").exists():
        encoding = None
    info = pyogrio.read_info(path, layer=layer, encoding=encoding)
    table = pyogrio.read_dataframe(path, layer=layer, fid_as_index=True, encoding=encoding)
    fields = dict(zip(info["fields"], info["dtypes"], strict=True))
    if "geometry" in fields and isinstance(table, gpd.GeoDataFrame):  # the shapes took this field's place
        table = table.rename_geometry("spatialrisk_shapes")
        field = pyogrio.read_dataframe(path, layer=layer, columns=["geometry"], read_geometry=False)
        table["geometry"] = field["geometry"].array
    floated = [
        name for name, kind in fields.items() if kind.startswith("int") and table[name].dtype.kind == "f"
    ]
    if floated:
        _, exact = pyogrio.read_arrow(path, layer=layer, columns=floated, read_geometry=False)
        table = _with_integers(table, exact.select(floated))
    # A database keeps one column apart as its key. It is the user's own unless it merely counts the rows.
    key = info["fid_column"]
    counts_rows = key.lower() in _ROW_NUMBERS and np.array_equal(table.index, np.arange(len(table)) + 1)
    if key and key not in table and key != "spatialrisk_fid" and not counts_rows:
        table.insert(0, key, table.index)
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
