"""From the values in a dialog to the engine's command line."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Union

from qgis.core import (
    QgsFeatureRequest,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)
from qgis.PyQt.QtCore import QVariant

from .parameters import key
from .rasters import Raster

Value = Union[str, Callable[[], str]]

ROW_NUMBER = "spatialrisk_row"  # a name that no column of the user's has
_PAIRS = ("pair", "dates")
_TABLES = (".csv", ".tsv", ".txt", ".xlsx")


def _exported(source: Any, name: str, transforms: Any) -> str:
    """What the user sees of a layer (its filter, selection and edits) as a file of its own."""
    path = QgsProcessingUtils.generateTempFilename(f"{name.lower()}.gpkg")
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    options.layerOptions = [f"FID={ROW_NUMBER}", "GEOMETRY_NAME=spatialrisk_shape"]
    writer = QgsVectorFileWriter.create(
        path, source.fields(), source.wkbType(), source.sourceCrs(), transforms, options
    )
    features = source.getFeatures(
        QgsFeatureRequest(), QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    )
    if writer.hasError() != QgsVectorFileWriter.WriterError.NoError or not all(
        map(writer.addFeature, features)
    ):
        raise QgsProcessingException(f"Cannot pass {name} to the engine: {writer.errorMessage()}")
    del writer  # which closes the file
    return path


def _layer(algorithm: Any, parameters: dict[str, Any], name: str, context: Any) -> Value:
    source = algorithm.parameterAsSource(parameters, name, context)
    layer = algorithm.parameterAsVectorLayer(parameters, name, context)
    if source is None:
        raise QgsProcessingException(algorithm.invalidSourceError(parameters, name))
    if (
        layer is not None
        and layer.providerType() == "ogr"
        and not layer.isSpatial()
        and not layer.isModified()
    ):
        parts = QgsProviderRegistry.instance().decodeUri("ogr", layer.source())
        whole = not layer.subsetString() and source.featureCount() == layer.featureCount()
        if whole and Path(parts["path"]).suffix.lower() in _TABLES:  # QGIS would read every column as text
            return parts["path"] + (f"|layername={parts['layerName']}" if parts.get("layerName") else "")
    return partial(_exported, source, name, context.transformContext())


def _values(algorithm: Any, option: dict[str, Any], parameters: dict[str, Any], context: Any) -> list[Value]:
    kind = option["kind"]
    asked = (parameters, key(option), context)
    if kind in ("layer", "polygons"):
        return [_layer(algorithm, *asked)]
    if kind == "rasters":
        return [Raster.of(layer).path for layer in algorithm.parameterAsLayerList(*asked) or [None]]
    if kind == "raster":
        return [Raster.of(algorithm.parameterAsRasterLayer(*asked)).path]
    if kind in _PAIRS:
        return algorithm.parameterAsStrings(*asked)
    if kind in ("choice", "choices"):  # by name, or by position as older models store them
        given = parameters[key(option)]
        names = [
            part
            for value in (given if isinstance(given, list) else [given])
            for part in str(value).split(",")
        ]
        return [option["choices"][int(name)] if name.isdigit() else name for name in names]
    if kind in ("names", "values"):
        return [name.strip() for name in algorithm.parameterAsString(*asked).split(";") if name.strip()]
    if kind == "crs":
        crs = algorithm.parameterAsCrs(*asked)
        return [crs.toWkt()] if crs.isValid() else []
    if kind in ("integer", "number"):
        return [
            repr((algorithm.parameterAsInt if kind == "integer" else algorithm.parameterAsDouble)(*asked))
        ]
    return [algorithm.parameterAsString(*asked)]


def resolved(value: Value) -> str:
    return value if isinstance(value, str) else value()


def _assigned(flag: str, value: Value) -> str:
    return f"{flag}={resolved(value)}"


def arguments(
    algorithm: Any, option: dict[str, Any], parameters: dict[str, Any], context: Any
) -> list[Value]:
    """One input's part of the command line. `--flag=value` keeps a value from being read as a flag.

    This touches live layers, and so belongs in the main thread. What is slow comes back as a function, which
    does not.
    """
    given = parameters.get(key(option))
    flag = f"--{option['flag']}"
    if given is None or given in ("", []) or (isinstance(given, QVariant) and given.isNull()):
        return []
    if option["kind"] == "switch":
        return [flag] if algorithm.parameterAsBoolean(parameters, key(option), context) else []
    values = _values(algorithm, option, parameters, context)
    return (
        [flag, *values] if option["kind"] in _PAIRS else [partial(_assigned, flag, value) for value in values]
    )
