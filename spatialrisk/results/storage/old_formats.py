"""Which files belong to a results folder of format 1 or 2. Those have no manifest."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyogrio
from rasterio.errors import RasterioError

from spatialrisk.io.output.geopackage import foreign_tables, is_geopackage, tables
from spatialrisk.io.output.manifest import Manifest, digest, files_in
from spatialrisk.io.rasters.gdal import open_quietly
from spatialrisk.registry import MAPS
from spatialrisk.results.facts import Facts
from spatialrisk.results.record import LAYERS
from spatialrisk.results.storage.sheets import WORKBOOK


def _alike(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether two copies of a table have one shape and the same numbers. Formats spell text differently."""
    if one.shape != other.shape:
        return False
    columns = ((one.iloc[:, place], other.iloc[:, place]) for place in range(one.shape[1]))
    numeric = [pair for pair in columns if all(column.dtype.kind in "if" for column in pair)]
    return all(np.allclose(own.astype(float), copy.astype(float), equal_nan=True) for own, copy in numeric)


def _unedited_sheets(folder: Path, names: list[str]) -> list[str]:
    """The workbook and the CSV files were written with the same tables, so each vouches for the other."""
    present = [name for name in names if (folder / name).is_file()]
    if WORKBOOK not in present:
        return present
    try:
        book = pd.read_excel(folder / WORKBOOK, sheet_name=None)
        copies = {name: pd.read_csv(folder / name) for name in present if name != WORKBOOK}
    except (BadZipFile, KeyError, ValueError):
        return []
    differing = [
        name for name, table in copies.items() if not _alike(table, book.get(Path(name).stem, pd.DataFrame()))
    ]
    if differing or len(book) != len(names) - 1:
        differing.append(WORKBOOK)
    return [name for name in present if name not in differing]


def _is_our_layer(path: Path) -> bool:
    if not is_geopackage(path) or foreign_tables(path) or path.stem not in tables(path):
        return False
    if path.stem == "target":  # `split` writes one of that name too
        return bool(set(MAPS) & set(pyogrio.read_info(path, path.stem)["fields"]))
    copy = path.parent / "tables" / f"{path.stem}.parquet"
    layer = pyogrio.read_dataframe(path, path.stem, read_geometry=False)
    return copy.is_file() and _alike(layer, pd.read_parquet(copy).drop(columns="geometry"))


def _is_our_map(path: Path, version: int) -> bool:
    """The description does not say whether the maps were saved."""
    try:
        with open_quietly(path) as file:
            if version > 1:
                return file.tags().get("spatialrisk_map") == path.stem
            is_cog = file.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG"
            return is_cog and file.descriptions == (path.stem,)
    except RasterioError:
        return False


def _bears_our_mark(path: Path, version: int) -> bool:
    if path.suffix == ".gpkg":
        return _is_our_layer(path)
    if path.suffix == ".tif":
        return _is_our_map(path, version)
    return path.suffix != ".html" or b"spatialrisk" in path.read_bytes()


def implied_manifest(folder: Path, stored: dict[str, Any], facts: Facts) -> Manifest:
    """The files that its result.json, `stored`, implies, as they are now."""
    implied = {
        "report.html",
        "target.gpkg",
        *_unedited_sheets(folder, stored.get("sheets") or []),
        *(f"tables/{name}.parquet" for name in stored["tables"]),
        *(f"{name}.gpkg" for name in LAYERS if name in stored["tables"]),
        *(f"{name}.tif" for name in facts.possible_maps),
    }
    return {
        name: digest(folder / name)
        for name in files_in(folder)
        if name in implied and _bears_our_mark(folder / name, stored["format_version"])
    }
