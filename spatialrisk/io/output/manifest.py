"""The list of the files that one run wrote into a folder, each with a digest of its content."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any, TypeAlias

from spatialrisk.io.output import geopackage

Manifest: TypeAlias = dict[str, str]  # digests, by each file's path within the folder

KEY = "files"  # in the JSON file that describes the folder
SIDECARS = (".aux.xml", ".ovr", "-wal", "-shm")  # a GIS writes these by itself, and they go with their file


def digest(path: Path) -> str:
    """A GeoPackage's is of its rows, since a GIS changes its bytes just by opening it."""
    if geopackage.is_geopackage(path):
        return geopackage.digest(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[str]:
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def read_description(path: Path) -> dict[str, Any]:
    """The JSON object at `path`. Anything else is a `ValueError`."""
    try:
        description = json.loads(path.read_bytes())
    except RecursionError as error:
        raise ValueError(f"{path.name} is nested too deeply") from error
    if not isinstance(description, dict):
        raise ValueError(f"{path.name} holds no JSON object")
    return description


def write_description(path: Path, description: dict[str, Any]) -> None:
    """Write `description` with the manifest of everything beside it. So it must be the last file written."""
    folder = path.parent
    manifest = {name: digest(folder / name) for name in files_in(folder) if not name.endswith(SIDECARS)}
    text = json.dumps(description | {KEY: manifest}, indent=2, ensure_ascii=False)
    path.write_text(text, encoding="utf-8")


def read_manifest(path: Path) -> Manifest:
    """Those of the files that the description at `path` lists which are still in its folder."""
    listed = read_description(path).get(KEY)
    if not isinstance(listed, dict):
        raise ValueError(f"{path.name} lists no files")
    return {name: listed[name] for name in files_in(path.parent) if name in listed}
