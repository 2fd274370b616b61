"""The results folder: its files, and reading them back."""

from __future__ import annotations

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.output.destinations import FolderKind
from spatialrisk.io.output.layers import without_job_attrs, write_layer
from spatialrisk.io.output.manifest import Manifest, digest, read_description, read_manifest
from spatialrisk.results.facts import Facts
from spatialrisk.results.json_types import plain
from spatialrisk.results.record import LAYERS, Record
from spatialrisk.results.storage import sheets
from spatialrisk.results.storage.old_formats import implied_manifest

FORMAT_VERSION = 3
_TUPLES = ("interval", "bias_interval", "r2_interval", "reasons", "notes", "totals_reasons", "change_reasons")
_NUMBER = int | float
_TYPES: dict[str, Any] = {  # of the entries of result.json
    **dict.fromkeys(("task", "metric", "method", "verdict", "spatialrisk_version"), str),
    **dict.fromkeys(("n_samples", "n_dropped", "seed"), int),
    **dict.fromkeys(("interval", "reasons", "notes"), list),
    **dict.fromkeys(("dropped", "diagnostics", "options", "tables"), dict),
    **dict.fromkeys(("estimate", "level"), _NUMBER),
    **dict.fromkeys(("naive", "estimate_inside", "bias", "r2", "lcf_auc"), _NUMBER | None),
    **dict.fromkeys(("bias_interval", "r2_interval", "totals_reasons", "change_reasons"), list | None),
    **dict.fromkeys(("totals_verdict", "change_verdict"), str | None),
}


def _description(path: Path) -> dict[str, Any]:
    """The content of the result.json at `path`, or a `ValueError` that says what is wrong with it."""
    stored = read_description(path)
    version = stored.get("format_version")
    if not isinstance(version, int):
        raise ValueError(f"{path.name} is damaged, or not from spatialrisk")
    if version > FORMAT_VERSION:
        raise ValueError(f"its format version is {version}, from a newer spatialrisk: upgrade")
    for key, kind in _TYPES.items():
        if not isinstance(stored.get(key), kind):
            raise ValueError(f"{key!r} in {path.name} is damaged")
    return stored


def _facts(stored: dict[str, Any]) -> Facts:
    try:
        return Facts.from_dict(stored["diagnostics"])
    except TypeError as error:
        raise ValueError(f"its diagnostics are damaged: {error}") from error


def _manifest(path: Path) -> Manifest:
    stored = _description(path)
    if stored["format_version"] >= 3:
        return read_manifest(path)
    return implied_manifest(path.parent, stored, _facts(stored))


RESULTS = FolderKind("results folder", "result.json", _manifest)


def stored_files(folder: Path) -> list[Path]:
    """The files of the results there. There are none if it holds no results."""
    try:
        return [folder / name for name in (RESULTS.description, *_manifest(folder / RESULTS.description))]
    except (OSError, ValueError):
        return []


@dataclass(frozen=True)
class StoredRun:
    """The files of one run, as they were when its folder was opened."""

    folder: Path
    manifest: Manifest

    def file(self, name: str) -> Path | None:
        """The path of a file of the run, or None if it left no such file.

        It is an error if the file is no longer the run's own.
        """
        if name not in self.manifest:
            return None
        path = self.folder / name
        if not (path.is_file() and digest(path) == self.manifest[name]):
            raise InputError(
                f"{path} has been changed, replaced or removed, so it no longer belongs to this result. Load "
                "the folder again if it holds a newer run, or else put the file back or assess again."
            )
        return path


def storable(table: pd.DataFrame) -> pd.DataFrame:
    """A column that mixes types, which no file format takes, as text."""
    mixed = [
        name for name in table if table[name].dtype == object and table[name].dropna().map(type).nunique() > 1
    ]
    return table.assign(**{name: table[name].map(str, na_action="ignore") for name in mixed})


def write_tables(record: Record, folder: Path, *, for_people: bool) -> dict[str, Any]:
    """Write the record's tables, and return the description that belongs in result.json.

    Each table goes into Parquet, which keeps its types; `for_people` they go into GeoPackages and
    spreadsheets too.
    """
    (folder / "tables").mkdir(parents=True)
    tables = {
        name: storable(value) for name, value in vars(record).items() if isinstance(value, pd.DataFrame)
    }
    for name, table in tables.items():
        without_job_attrs(table).to_parquet(folder / "tables" / f"{name}.parquet")
    for name in set(LAYERS) & set(tables) if for_people else ():
        write_layer(tables[name], folder / f"{name}.gpkg")
    return {
        "format_version": FORMAT_VERSION,
        "spatialrisk_version": record.spatialrisk_version,
        **record.to_dict(),
        "options": plain(record.options),
        "seed": record.seed,
        "sheets": sheets.write_sheets(record, folder) if for_people else [],
        "tables": {
            name: "layer" if isinstance(table, gpd.GeoDataFrame) else "table"
            for name, table in tables.items()
        },
    }


def _read_table(run: StoredRun, name: str, kind: str) -> pd.DataFrame:
    file = run.file(f"tables/{name}.parquet")
    if file is None:
        raise ValueError(f"tables/{name}.parquet is missing")
    return gpd.read_parquet(file) if kind == "layer" else pd.read_parquet(file)


def read_folder(folder: Path) -> tuple[dict[str, Any], StoredRun]:
    """The fields of the `Record` that is stored there, and its files."""
    try:
        stored = _description(folder / RESULTS.description)
        run = StoredRun(folder, _manifest(folder / RESULTS.description))
        found = {
            field.name: stored.get(field.name) if field.name in _TYPES else None for field in fields(Record)
        }
        found["facts"] = _facts(stored)
        found |= {name: tuple(stored[name]) for name in _TUPLES if stored.get(name) is not None}
        found |= {
            name: _read_table(run, name, kind) for name, kind in stored["tables"].items() if name in found
        }
    except InputError:
        raise
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot open {folder} as a results folder ({error}); give the folder that assess wrote."
        ) from None  # the cause would be printed with any key that the path holds
    return found, run
