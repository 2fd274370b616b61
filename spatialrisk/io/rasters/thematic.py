"""Whether a raster says that its numbers are classes, and what it calls them.

Each reader gives names by code, or None if what it reads does not make the band thematic.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

import pandas as pd
import pyogrio
import rasterio.shutil
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.io import DatasetReader, MemoryFile

from spatialrisk.io.rasters.packing import Packing, numbers

_NAME = "2"  # GDALRATFieldUsage
_MINIMUM = "3"  # GDALRATFieldUsage
_VALUE = "5"  # GDALRATFieldUsage
_TEXT = "2"  # GDALRATFieldType


def classes_in_tags(tags: Mapping[str, Any], packing: Packing) -> dict[int, str] | None:
    """The classes' names from the `class_<code>` tags of our own maps, CF flags, or LAYER_TYPE."""
    own = {int(key[6:]): str(name) for key, name in tags.items() if re.fullmatch(r"class_-?\d+", str(key))}
    if own:
        return own
    codes = [packing.value_of(code) for code in numbers(tags.get("flag_values"))]
    # A quantity may have flags too, for cloud or sea, but it is scaled or they lie outside its range.
    if not packing.scaled and any(packing.low <= code <= packing.high for code in codes):
        meanings = tags.get("flag_meanings", "")
        names = meanings.split() if isinstance(meanings, str) else list(map(str, meanings))
        return dict(zip(map(int, codes), names, strict=True)) if len(names) == len(codes) else {}
    return {} if str(tags.get("LAYER_TYPE")).lower() == "thematic" else None


def _named(codes: Any, names: Any) -> dict[int, str]:
    return {
        int(float(code)): name.strip()
        for code, name in zip(codes, names, strict=True)
        if isinstance(name, str) and name.strip()
    }


def _likeliest(columns: list[str]) -> str:
    return next((name for name in columns if re.search("name|class|label", name.lower())), columns[0])


def _from_attribute_table(table: ElementTree.Element) -> dict[int, str] | None:
    fields = table.findall("FieldDefn")
    titles = [field.findtext("Name", "") for field in fields]
    uses = [field.findtext("Usage") for field in fields]
    if table.get("tableType") == "athematic" or _MINIMUM in uses:  # a histogram, or ranges of a quantity
        return None
    rows = [[cell.text for cell in row] for row in table.findall("Row")]
    values = [at for at, title in enumerate(titles) if uses[at] == _VALUE or title.lower() == "value"]
    texts = [titles[at] for at, field in enumerate(fields) if field.findtext("Type") == _TEXT]
    if not texts:
        return {} if values else None
    name = uses.index(_NAME) if _NAME in uses else titles.index(_likeliest(texts))
    first = float(table.get("Row0Min", 0))
    step = float(table.get("BinSize", 1))
    codes = [row[values[0]] if values else first + step * number for number, row in enumerate(rows)]
    return _named(codes, [row[name] for row in rows])


def _from_description(band: ElementTree.Element) -> dict[int, str] | None:
    categories = [category.text for category in band.findall("CategoryNames/Category")]
    table = band.find("GDALRasterAttributeTable")
    tabled = None if table is None else _from_attribute_table(table)
    return tabled or _named(range(len(categories)), categories) or tabled


def _from_dbase(path: str) -> dict[int, str] | None:
    """ArcGIS counts the values of any raster of whole numbers, heights too, so only names mark classes."""
    try:
        table = pyogrio.read_dataframe(path, read_geometry=False).rename(columns=str.lower)
    except (DataSourceError, DataLayerError):
        return None
    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    if "value" not in table or not texts:
        return None
    return _named(table["value"], table[_likeliest(texts)]) or None


def classes_in_tables(file: DatasetReader, dbase: str | None) -> list[dict[int, str] | None]:
    """The classes' names for each band, from its attribute table or category names.

    `dbase` is its .vat.dbf, if it has one.
    """
    if dbase and file.count == 1 and (classes := _from_dbase(dbase)):
        return [classes]
    # rasterio has no call for either, but GDAL writes both into a VRT, from any format.
    try:
        with MemoryFile(ext=".vrt") as copy:
            rasterio.shutil.copy(file, copy.name, driver="VRT")
            description = ElementTree.fromstring(copy.read().decode(errors="replace"))
    except Exception:  # GDAL's errors have no public class
        return [None] * file.count
    found = [_from_description(band) for band in description.findall("VRTRasterBand")]
    return [classes or None for classes in found] if dbase else found
