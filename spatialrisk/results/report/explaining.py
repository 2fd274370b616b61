"""An explanation, as the report draws it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from spatialrisk.colours import BLUE
from spatialrisk.results.explanation import MEANING, Explanation
from spatialrisk.results.report.pictures import bars, svg_charts
from spatialrisk.results.report.pictures.svg import Axis

_MOST_BARS = 15
_MOST_CURVES = 9
_HEIGHT = 130


def drawn(explanation: Explanation, colours: Mapping[str, str] | None = None) -> dict[str, Any]:
    """`colours` are those of any classes."""
    panels = explanation.panels(_MOST_CURVES)
    shown = [own for by_class in panels.values() for own in by_class.items()]
    colours = {name: (colours or {}).get(name, BLUE) for name, _ in shown}
    responses = [value for _, curve in shown for value in curve["response"]]
    y = Axis.around(responses, _HEIGHT, percent="class" in explanation.curves)
    return {
        "meaning": MEANING,
        "importance": bars.shares(explanation.importance["importance"].head(_MOST_BARS), "Importance"),
        "curves": [svg_charts.response(name, by_class, colours, y) for name, by_class in panels.items()],
        "classes": {name: colour for name, colour in colours.items() if name},
        "title": explanation.title,
    }
