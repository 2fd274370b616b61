"""A typed QGIS parameter for each of the command's flags."""

from __future__ import annotations

from typing import Any

from qgis import core

OUTPUTS = ("folder", "maps", "map-file", "layer-file", "table-file", "picture-file")
_FILTERS = {
    "map-file": "GeoTIFF, for rasters (*.tif);;GeoPackage, for points (*.gpkg);;CSV (*.csv)",
    "table-file": "CSV (*.csv)",
    "picture-file": "PNG (*.png);;PDF (*.pdf);;SVG (*.svg)",
}


def key(option: dict[str, Any]) -> str:
    return option["flag"].upper().replace("-", "_")


def _parameter(option: dict[str, Any]) -> Any:
    name = key(option)
    text = option["label"]
    kind = option["kind"]
    default = option["default"]
    optional = not option["required"]
    sources = core.QgsProcessing.SourceType
    if kind in ("layer", "polygons"):
        types = [sources.TypeVectorPolygon if kind == "polygons" else sources.TypeVector]
        return core.QgsProcessingParameterFeatureSource(name, text, types, optional=optional)
    if kind == "rasters":
        return core.QgsProcessingParameterMultipleLayers(name, text, sources.TypeRaster, optional=optional)
    if kind == "raster":
        return core.QgsProcessingParameterRasterLayer(name, text, optional=optional)
    if kind in ("field", "pair", "dates"):
        field = core.QgsProcessingParameterField(
            name,
            text,
            None,
            key({"flag": option["parent"]}),
            allowMultiple=kind != "field",
            optional=optional,
        )
        if kind == "field":
            field.setGuiDefaultValueOverride("")  # or the dialog picks the first column, which is often an id
        return field
    if kind in ("choice", "choices"):
        return core.QgsProcessingParameterEnum(
            name, text, option["choices"], kind == "choices", default, default is None, True
        )
    if kind in ("integer", "number"):
        number = core.QgsProcessingParameterNumber
        return number(
            name,
            text,
            number.Type.Integer if kind == "integer" else number.Type.Double,
            default,
            default is None,
        )
    if kind == "switch":
        return core.QgsProcessingParameterBoolean(name, text, False)
    if kind == "crs":
        return core.QgsProcessingParameterCrs(name, text, optional=True)
    if kind == "input-folder":
        return core.QgsProcessingParameterFile(
            name, text, core.QgsProcessingParameterFile.Behavior.Folder, optional=optional
        )
    if kind == "folder":
        return core.QgsProcessingParameterFolderDestination(name, text)
    if kind == "maps":
        return core.QgsProcessingParameterFolderDestination(name, "Folder for the maps")
    if kind == "layer-file":
        return core.QgsProcessingParameterVectorDestination(name, text)
    if kind in _FILTERS:
        return core.QgsProcessingParameterFileDestination(
            name, text, _FILTERS[kind], optional=name != "OUT", createByDefault=name != "BY_CLASS"
        )
    if kind in ("names", "values"):
        text += f"; separate {kind} with ;"
    return core.QgsProcessingParameterString(name, text, optional=True)


def make_parameter(option: dict[str, Any]) -> Any:
    parameter = _parameter(option)
    parameter.setHelp(option["details"])
    if option["advanced"]:
        parameter.setFlags(parameter.flags() | core.QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return parameter
