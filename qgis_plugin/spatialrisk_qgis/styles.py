"""Colours for the layers that the algorithms add to the project."""

from __future__ import annotations

from typing import Any

from qgis import core
from qgis.PyQt.QtGui import QColor

_RAMPS = {"prediction": "Viridis", "expected_error": "Reds", "dissimilarity": "Cividis", "lpd": "Blues"}
_APPLICABILITY = {0: ("outside", "#D55E00"), 1: ("inside", "#0072B2")}
_alive: list[Any] = []  # QGIS does not own a post-processor, so Python must keep it


def _ramp(name: str) -> Any:
    return core.QgsStyle.defaultStyle().colorRamp(name) or core.QgsGradientColorRamp(
        QColor("#f7fbff"), QColor("#08306b")
    )


def _style_raster(layer: Any, name: str, classes: dict[str, int] | None) -> None:
    provider = layer.dataProvider()
    legend = _APPLICABILITY if name == "applicability" else None
    if name == "prediction" and classes:
        ramp = _ramp("Viridis")
        legend = {
            code: (label, ramp.color(place / max(len(classes) - 1, 1)))
            for place, (label, code) in enumerate(classes.items())
        }
    if legend:
        entries = [
            core.QgsPalettedRasterRenderer.Class(code, QColor(colour), label)
            for code, (label, colour) in legend.items()
        ]
        layer.setRenderer(core.QgsPalettedRasterRenderer(provider, 1, entries))
        return
    low, high = provider.cumulativeCut(1, 0.01, 0.99, sampleSize=250_000)
    renderer = core.QgsSingleBandPseudoColorRenderer(provider, 1)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    renderer.createShader(_ramp(_RAMPS[name]))
    layer.setRenderer(renderer)


def _style_vector(layer: Any, field: str) -> None:
    index, symbol = layer.fields().indexOf(field), core.QgsSymbol.defaultSymbol(layer.geometryType())
    if index < 0 or symbol is None:
        return
    if field == "fold" or not layer.fields()[index].isNumeric():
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


class Styler(core.QgsProcessingLayerPostProcessorInterface):
    """Colours a raster as the map `name`, or a vector layer by the field `name`."""

    def __init__(self, name: str, classes: dict[str, int] | None) -> None:
        super().__init__()
        self.name, self.classes = name, classes
        _alive.append(self)

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        if isinstance(layer, core.QgsRasterLayer):
            _style_raster(layer, self.name, self.classes)
        else:
            _style_vector(layer, self.name)
        layer.triggerRepaint()
