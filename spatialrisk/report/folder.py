"""The results folder: its files, and reading them back."""

from __future__ import annotations

import json
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geodata.destinations import Destination
from spatialrisk.geodata.output import without_job_attrs, write_layer
from spatialrisk.geodata.writer import POINT_MAPS
from spatialrisk.registry import MAPS
from spatialrisk.report import sheets
from spatialrisk.report.record import Record, plain

FORMAT_VERSION = 2
_LAYERS = ("samples", "zones", "left_out", "checked")
_TUPLES = ("interval", "bias_interval", "r2_interval", "reasons", "notes")
FILES = (
    "result.json",
    "report.html",
    *sheets.FILES,
    *(f"{name}.tif" for name in MAPS),
    POINT_MAPS,
    *(f"{name}.gpkg" for name in _LAYERS),
    *(f"tables/{field.name}.parquet" for field in fields(Record)),
)


def _description(path: Path) -> dict[str, Any]:
    stored = json.loads((path / "result.json").read_text(encoding="utf-8"))
    if not (isinstance(stored, dict) and {"format_version", "estimate", "tables"} <= set(stored)):
        raise ValueError("result.json is not from spatialrisk")
    return stored


def own_files(path: Path) -> list[str]:
    """Those that an earlier result at `path` wrote. Users may have given theirs the names of newer ones."""
    try:
        stored = _description(path)
    except (OSError, ValueError):
        return list(FILES)
    unwritten = set(sheets.FILES) - set(stored.get("sheets", ()))
    if "checked" not in stored["tables"]:
        unwritten.add("checked.gpkg")
    return [file for file in FILES if file not in unwritten]


def check_folder(destination: Destination) -> None:
    """Refuse a destination that is unwritable, or taken by anything but results to overwrite."""
    replace(destination, overwrite=True).check()
    if destination.is_taken():
        try:
            _description(destination.path)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{destination.path} exists and is not a results folder, so even overwrite=True will not "
                "replace it; choose another path=."
            ) from error
    destination.check()


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """A column that mixes types, which no file format takes, as text."""
    mixed = [
        name for name in table if table[name].dtype == object and table[name].dropna().map(type).nunique() > 1
    ]
    return table.assign(**{name: table[name].map(str, na_action="ignore") for name in mixed})


def write_record(record: Record, path: Path) -> None:
    """Each table goes into Parquet, which keeps its types; the layers also into GeoPackage, for GIS."""
    (path / "tables").mkdir(parents=True)
    tables = {
        name: _storable(value) for name, value in vars(record).items() if isinstance(value, pd.DataFrame)
    }
    for name, table in tables.items():
        without_job_attrs(table).to_parquet(path / "tables" / f"{name}.parquet")
    for name in set(_LAYERS) & set(tables):
        write_layer(tables[name], path / f"{name}.gpkg")
    stored = {
        "format_version": FORMAT_VERSION,
        "spatialrisk_version": record.spatialrisk_version,
        **record.to_dict(),
    }
    stored |= {
        "options": plain(record.options),
        "seed": record.seed,
        "sheets": sheets.write_sheets(record, path),
    }
    stored["tables"] = {
        name: "layer" if isinstance(table, gpd.GeoDataFrame) else "table" for name, table in tables.items()
    }
    (path / "result.json").write_text(json.dumps(stored, indent=2, ensure_ascii=False), encoding="utf-8")


def read_fields(path: Path) -> dict[str, Any]:
    """The fields of the `Record` stored at `path`."""
    try:
        stored = _description(path)
        if stored["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"its format version is {stored['format_version']}, from a newer spatialrisk: upgrade"
            )
        found = {field.name: stored.get(field.name) for field in fields(Record)}
        for name, kind in stored["tables"].items():
            found[name] = (gpd.read_parquet if kind == "layer" else pd.read_parquet)(
                path / "tables" / f"{name}.parquet"
            )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot open {path} as a results folder ({error}); give the folder that assess wrote."
        ) from error
    return found | {name: tuple(stored[name]) for name in _TUPLES if stored.get(name) is not None}
