"""Write layers and tables."""

from __future__ import annotations

import csv
import re
import warnings
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyogrio
from pyproj import CRS
from pyproj.exceptions import CRSError

from spatialrisk.cancelling import last_chance
from spatialrisk.errors import InputError
from spatialrisk.io.output import geopackage
from spatialrisk.io.output.destinations import Destination
from spatialrisk.io.tables.column_types import MISSING
from spatialrisk.io.tables.delimited import FORMULA

LAYER_SUFFIXES = (".gpkg", ".geojson", ".parquet", ".csv")
RASTER_SUFFIXES = (".tif", ".tiff")


def with_columns(
    layer: gpd.GeoDataFrame, columns: pd.DataFrame, *, any_case: bool = True
) -> gpd.GeoDataFrame:
    """`layer` and `columns`, row by row. A column that is in the way is kept, as NAME_input."""
    fold = str.lower if any_case else str
    new = set(map(fold, columns))
    taken = new | set(map(fold, layer))
    renamed = {}
    for name in layer:
        if fold(name) in new:
            renamed[name] = name
            while fold(renamed[name]) in taken:
                renamed[name] += "_input"
    joined = pd.concat([layer.rename(columns=renamed), columns.set_axis(layer.index)], axis=1)
    joined.attrs = layer.attrs
    return joined


def _inert(cell: object) -> object:
    """Text that a spreadsheet will not run as a formula. Our reader takes the apostrophe off again."""
    if isinstance(cell, str) and re.match(FORMULA, cell) and not re.fullmatch(r"-\d+(\.\d+)?", cell):
        return f"'{cell}"
    return cell


def _write_csv(layer: gpd.GeoDataFrame, path: Path) -> None:
    table = pd.DataFrame(layer.drop(columns="geometry"))
    shapes = layer.geometry
    if shapes.notna().any() and not set(layer.attrs.get("coords", ["geometry"])) <= set(table):
        points = (shapes.dropna().geom_type == "Point").all()
        table = with_columns(
            table,
            pd.DataFrame(
                {"x": shapes.x, "y": shapes.y} if points else {"wkt": shapes.to_wkt(rounding_precision=-1)}
            ),
        )
    write_table(table, path)


def write_table(table: pd.DataFrame, path: Path) -> None:
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool", "datetime"]):
        table[name] = table[name].astype(object).map(_inert).astype(object)
    # Quotation marks tell a class named NA from a gap.
    quoting = (
        csv.QUOTE_NONNUMERIC
        if table.select_dtypes(object).isin(MISSING).any(axis=None)
        else csv.QUOTE_MINIMAL
    )
    table.rename(columns=_inert).to_csv(path, index=False, encoding="utf-8", quoting=quoting)


def without_job_attrs(table: pd.DataFrame) -> pd.DataFrame:
    """Parquet stores `attrs`, where a job keeps the paths and notes of its own reading."""
    bare = table.copy(deep=False)
    bare.attrs = {
        key: value
        for key, value in table.attrs.items()
        if key not in ("files", "notes", "guesses", "as_given")
    }
    return bare


def _fits_wkt1(crs: CRS) -> bool:
    try:
        return bool(crs.to_wkt("WKT1_GDAL"))
    except CRSError:
        return False


def _write_with_wkt2(layer: gpd.GeoDataFrame, path: Path, options: dict[str, str]) -> None:
    """GeoPandas would hand GDAL the CRS as WKT1, which cannot describe a rotated pole."""
    untyped = [name for name, column in layer.items() if column.dtype == object and column.isna().all()]
    kinds = layer.geom_type.dropna().unique()
    pyogrio.write_arrow(
        layer.astype(dict.fromkeys(untyped, "string")).to_arrow(index=False),
        path,
        geometry_name="geometry",
        geometry_type=kinds[0] if len(kinds) == 1 else "Unknown",
        crs=layer.crs.to_wkt(),
        layer_options=options,
    )


def _write_with_gdal(layer: gpd.GeoDataFrame, path: Path) -> None:
    is_geopackage = path.suffix.lower() == ".gpkg"
    options = {"FID": geopackage.OWN_KEY} if is_geopackage else {}
    if layer.crs and layer.crs.geodetic_crs and not layer.crs.to_epsg():
        if not is_geopackage:
            layer = layer.to_crs(4326)  # GeoJSON names a CRS only by its code, and is in degrees without one
        elif not _fits_wkt1(layer.crs):
            _write_with_wkt2(layer, path, options)
            return
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        layer.to_file(path, index=False, layer_options=options)


def write_layer(layer: gpd.GeoDataFrame, path: Path) -> None:
    """Write in the format that the suffix names."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        _write_csv(layer, path)
    elif suffix == ".parquet":
        without_job_attrs(layer).to_parquet(path, index=False)
    else:
        # GeoPackage ignores case in names, and reserves two of them.
        names: list[str] = []
        for name in layer:
            while name.lower() in (*map(str.lower, names), geopackage.OWN_KEY, "geom"):
                name += "_"
            names.append(name)
        _write_with_gdal(layer.set_axis(names, axis=1), path)


def _holds_more(path: Path) -> bool:
    """Whether `path` is a GeoPackage with more than the one layer that an output of its name replaces."""
    if not geopackage.is_geopackage(path):
        return False
    tables = geopackage.tables(path)
    foreign = [name.lower() for name in geopackage.foreign_tables(path)]
    if len(tables) > 1 and path.stem.lower() in foreign:
        raise InputError(
            f"{path} has a layer {path.stem!r} that spatialrisk did not write; choose another path=."
        )
    return len(tables) > 1 or foreign not in ([], [path.stem.lower()])


def save_layer(layer: gpd.GeoDataFrame, destination: Destination) -> None:
    """A GeoPackage gets a layer named as the file is, and keeps its others."""
    destination.check(LAYER_SUFFIXES)
    with destination.scratch() as copy:
        if _holds_more(destination.path):
            geopackage.copy_database(destination.path, copy)
            write_layer(layer, copy)
            last_chance()
            geopackage.copy_database(copy, destination.path)
            return
    with destination.file() as path:
        write_layer(layer, path)


def save_table(table: pd.DataFrame, destination: Destination) -> None:
    destination.check((".csv",))
    with destination.file() as path:
        write_table(table, path)
