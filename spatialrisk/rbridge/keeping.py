"""What R needs to keep a result beyond its session."""

from __future__ import annotations

from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from spatialrisk.errors import InputError
from spatialrisk.io.output.manifest import write_description
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.species import SPECIES_FOLDER, SpeciesMap
from spatialrisk.results.storage.folder import RESULTS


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


def levels(result: Assessment | SpeciesMap) -> dict[str, list[list[Any]]]:
    """The codes and the names of each predictor whose raster named its classes."""
    return {name: [list(own), list(own.values())] for name, own in result._level_names.items() if own}
