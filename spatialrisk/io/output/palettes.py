"""The names and colours of a raster's classes, as GIS software reads them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

from spatialrisk.io.stacks.stack import Stack

# A raster attribute table's columns: the name, GDALRATFieldType and GDALRATFieldUsage.
_FIELDS = (("Value", 0, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8), ("Alpha", 0, 9))
_LISTED_CODES = range(1000)  # category names are listed by position, so a large code would need as many


class Swatch(NamedTuple):
    name: str
    colour: str  # as #rrggbb

    @property
    def rgba(self) -> tuple[int, ...]:
        return (*bytes.fromhex(self.colour[1:]), 255)


def write_class_names(raster: Path, swatches: Mapping[int, Swatch]) -> None:
    """A GeoTIFF has no place for them, so GDAL, QGIS, ArcGIS and terra look in RASTER.aux.xml."""
    dataset = Element("PAMDataset")
    band = SubElement(dataset, "PAMRasterBand", band="1")
    if all(code in _LISTED_CODES for code in swatches):
        names = SubElement(band, "CategoryNames")
        for code in range(max(swatches) + 1):
            SubElement(names, "Category").text = swatches[code].name if code in swatches else ""
    table = SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    for index, properties in enumerate(_FIELDS):
        field = SubElement(table, "FieldDefn", index=str(index))
        for tag, value in zip(("Name", "Type", "Usage"), properties, strict=True):
            SubElement(field, tag).text = str(value)
    for index, (code, swatch) in enumerate(swatches.items()):
        row = SubElement(table, "Row", index=str(index))
        for value in (code, swatch.name, *swatch.rgba):
            SubElement(row, "F").text = str(value)
    ElementTree(dataset).write(f"{raster}.aux.xml", encoding="utf-8", xml_declaration=False)


def colour_table(stack: Stack) -> dict[int, str]:
    """The colour of each value of the first band, if its file gives any."""
    band = stack.bands[0]
    table = stack.sources[band.source].colours(band.index) if band.paletted else {}
    return {code: f"#{bytes(rgba[:3]).hex()}" for code, rgba in table.items()}
