"""What R needs to keep a result beyond its session."""

from __future__ import annotations

import json
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from spatialrisk.errors import InputError
from spatialrisk.io.output.manifest import read_description, write_description
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.species import SPECIES_FOLDER, SpeciesMap, is_species_folder
from spatialrisk.results.storage.folder import RESULTS

_LEVELS = "factor_levels"


def packed(result: Assessment | SpeciesMap) -> bytearray | None:
    """Its folder without maps or report, as a zip that `saveRDS` can hold. None if it cannot be stored."""
    kind = RESULTS if isinstance(result, Assessment) else SPECIES_FOLDER
    content = BytesIO()
    with TemporaryDirectory() as scratch, ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        folder = Path(scratch)
        try:
            write_description(folder / kind.description, result._store(folder, for_people=False))
        except InputError:
            return None
        for file in folder.rglob("*.*"):
            archive.write(file, file.relative_to(folder))
    return bytearray(content.getvalue())


def _description(folder: str) -> Path:
    return Path(folder, (SPECIES_FOLDER if is_species_folder(folder) else RESULTS).description)


def keep_levels(folder: str, levels: dict[str, Any]) -> None:
    """The engine knows a raster's factor by its codes alone, and another raster may code it otherwise."""
    path = _description(folder)
    path.write_text(json.dumps(read_description(path) | {_LEVELS: levels}, indent=2), encoding="utf-8")


def kept_levels(folder: str) -> dict[str, Any]:
    return read_description(_description(folder)).get(_LEVELS, {})
