"""Colours for the layers that the algorithms add to the project."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from qgis import core
from qgis.PyQt.QtGui import QColor

Classes = dict[str, tuple[int, str]]  # by name: the code and the colour

_RAMPS = {
    "expected_error": "Reds",
    "estimate": "Reds",
    "dissimilarity": "Cividis",
    "lpd": "Blues",
    "probability": "Blues",
}
_APPLICABILITY = {"outside": (0, "#D55E00"), "inside": (1, "#0072B2")}
_RANGE = {"unsuitable": (0, "#E8E8E8"), "suitable": (1, "#0072B2")}
_DIRECTION = {"fall": (-1, "#D55E00"), "not clear": (0, "#E8E8E8"), "rise": (1, "#0072B2")}


def _ramp(name: str) -> Any:
    return core.QgsStyle.defaultStyle().colorRamp(name) or core.QgsGradientColorRamp(
        QColor("#f7fbff"), QColor("#08306b")
    )


def _legend(layer: Any, name: str, classes: Classes) -> Classes:
    """The classes of a map, of which a map of amounts has none."""
    if name == "plausible":  # in words that hold for whichever band the user goes on to choose
        return {"not plausible": (0, "#E8E8E8"), "plausible": (1, "#0072B2")}
    if name == "n_plausible":
        most = max(int(layer.dataProvider().bandStatistics(1).maximumValue), 2)
        ramp = _ramp("Magma")
        return {str(n): (n, ramp.color(1 - (n - 1) / (most - 1)).name()) for n in range(1, most + 1)}
    return {
        "applicability": _APPLICABILITY,
        "in_range": _RANGE,
        "direction": _DIRECTION,
        "prediction": classes,
    }.get(name, {})


def _value_range(layer: Any, name: str) -> tuple[float, float]:
    if name == "probability":
        return 0, 1
    layers = [layer]
    if name in ("low", "high"):  # one scale for both, so that they compare
        other = Path(layer.source()).with_name("high.tif" if name == "low" else "low.tif")
        if other.exists():
            layers.append(core.QgsRasterLayer(str(other)))
    cuts = [each.dataProvider().cumulativeCut(1, 0.01, 0.99, sampleSize=250_000) for each in layers]
    return min(low for low, _ in cuts), max(high for _, high in cuts)


def _rounded_legend(span: float) -> Any:
    """QGIS would write the ends of a ramp to six decimals."""
    digits = core.QgsBasicNumericFormat()
    digits.setNumberDecimalPlaces(max(2 - math.floor(math.log10(span)), 0) if 0 < span < math.inf else 2)
    settings = core.QgsColorRampLegendNodeSettings()
    settings.setNumericFormat(digits)
    return settings


def _style_raster(layer: Any, name: str, classes: Classes) -> None:
    """Of a map with a band for each class, the first is shown."""
    provider = layer.dataProvider()
    if legend := _legend(layer, name, classes):
        entries = [
            core.QgsPalettedRasterRenderer.Class(code, QColor(colour), label)
            for label, (code, colour) in legend.items()
        ]
        layer.setRenderer(core.QgsPalettedRasterRenderer(provider, 1, entries))
        return
    low, high = _value_range(layer, name)
    renderer = core.QgsSingleBandPseudoColorRenderer(provider, 1)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    renderer.createShader(_ramp(_RAMPS.get(name, "Viridis")))
    renderer.shader().rasterShaderFunction().setLegendSettings(_rounded_legend(high - low))
    layer.setRenderer(renderer)


def _class_categories(symbol: Any, classes: Classes) -> list[Any]:
    categories = []
    for label, (_, colour) in classes.items():
        coloured = symbol.clone()
        coloured.setColor(QColor(colour))
        categories.append(core.QgsRendererCategory(label, coloured, label))
    return categories


def _style_vector(layer: Any, field: str, classes: Classes) -> None:
    index = layer.fields().indexOf(field)
    symbol = core.QgsSymbol.defaultSymbol(layer.geometryType())
    if index < 0 or symbol is None:
        return
    if field == "prediction" and classes:
        renderer = core.QgsCategorizedSymbolRenderer(field, _class_categories(symbol, classes))
    elif field == "fold" or not layer.fields()[index].isNumeric():
        values = sorted(layer.uniqueValues(index), key=str)
        renderer = core.QgsCategorizedSymbolRenderer(
            field, [core.QgsRendererCategory(value, symbol.clone(), str(value)) for value in values]
        )
        renderer.updateColorRamp(_ramp("Viridis"))
    else:
        renderer = core.QgsGraduatedSymbolRenderer(field)
        renderer.setSourceSymbol(symbol)
        renderer.setClassificationMethod(core.QgsClassificationQuantile())
        renderer.updateClasses(layer, 5)
        renderer.updateColorRamp(_ramp(_RAMPS.get(field, "Viridis")))
    layer.setRenderer(renderer)


def style(layer: Any, name: str, classes: Classes) -> None:
    """Colour a raster as the map `name`, or a vector layer by the field `name`."""
    if isinstance(layer, core.QgsRasterLayer):
        _style_raster(layer, name, classes)
    else:
        _style_vector(layer, name, classes)
    layer.triggerRepaint()
