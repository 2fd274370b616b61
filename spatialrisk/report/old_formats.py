"""Which files belong to a results folder of format 1 or 2. Those have no manifest."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyogrio
from rasterio.errors import RasterioError

from spatialrisk.geodata.gdal import open_quietly
from spatialrisk.geodata.geopackage import foreign_tables, is_geopackage
from spatialrisk.geodata.manifest import Manifest, digest, files_in
from spatialrisk.registry import MAPS

_LAYERS = ("samples", "zones", "left_out", "checked")


def _possible_maps(stored: dict[str, Any]) -> Iterator[str]:
    yield from ("prediction", "expected_error", "dissimilarity", "applicability")
    if stored["diagnostics"].get("median_width") is not None:
        yield from ("low", "high")
    if stored["diagnostics"].get("mean_plausible") is not None:
        yield from ("probability", "plausible", "n_plausible")


def _bears_our_mark(path: Path, version: int) -> bool:
    """The description does not say whether the maps were saved, nor whether a layer was added since."""
    if path.suffix == ".gpkg":
        if not is_geopackage(path) or foreign_tables(path):
            return False
        # `split` writes a target.gpkg too.
        return path.stem != "target" or bool(set(MAPS) & set(pyogrio.read_info(path, path.stem)["fields"]))
    if path.suffix != ".tif":
        return True
    try:
        with open_quietly(path) as file:
            if version > 1:
                return file.tags().get("spatialrisk_map") == path.stem
            is_cog = file.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG"
            return is_cog and file.descriptions == (path.stem,)
    except RasterioError:
        return False


def implied_manifest(folder: Path, stored: dict[str, Any]) -> Manifest:
    """The files that its result.json, `stored`, implies, as they are now."""
    implied = {
        "report.html",
        "target.gpkg",
        *(stored.get("sheets") or ()),
        *(f"tables/{name}.parquet" for name in stored["tables"]),
        *(f"{name}.gpkg" for name in _LAYERS if name in stored["tables"]),
        *(f"{name}.tif" for name in _possible_maps(stored)),
    }
    return {
        name: digest(folder / name)
        for name in files_in(folder)
        if name in implied and _bears_our_mark(folder / name, stored["format_version"])
    }
