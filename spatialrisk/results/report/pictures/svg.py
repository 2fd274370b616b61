"""A panel with two linear axes, as SVG that stands inside a web page. Lengths are in pixels."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from spatialrisk.wording import readable

LINE = 15  # the height of a line of text
_LETTER = 7.0  # about the mean width of one, at the page's size of text in pictures
_TICK = 4


def text_width(text: str) -> float:
    """The browser chooses the font, so this is a guess. Letters of East Asian scripts are twice as wide."""
    return _LETTER * sum(2 if letter >= "\u2e80" else 1 for letter in text)


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    length: float
    percent: bool = False
    whole: bool = False  # only whole numbers get a tick

    @classmethod
    def around(cls, values: ArrayLike, length: float, *, percent: bool = False) -> Axis:
        """One that holds the finite `values`, with a little room at both ends."""
        finite = np.asarray(values, float)
        finite = finite[np.isfinite(finite)]
        margin = 0.04 * (np.ptp(finite) or abs(finite[0]) or 1)
        return cls(finite.min() - margin, finite.max() + margin, length, percent)

    def __call__(self, values: Any) -> Any:
        """The distance of `values` from the axis's start."""
        return (values - self.low) / (self.high - self.low) * self.length

    def _label(self, value: float) -> str:
        if self.percent:
            return f"{readable(100 * value, 10)}%"
        for size, word in ((1e9, " bn"), (1e6, " M")):
            if value and self.high - self.low >= size:
                return readable(value / size, 10) + word
        return readable(value, 10)

    def ticks(self, *, along: bool = True) -> dict[float, str]:
        """The finest round values whose labels do not touch. Those are written `along` the axis or across."""
        span = self.high - self.low
        power = 10.0 ** math.floor(math.log10(span) - 1)
        for step in (power * factor for factor in (1, 2, 5, 10, 20, 50, 100)):
            multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
            ticks = {multiple * step: self._label(multiple * step) for multiple in multiples}
            room = max(map(text_width, ticks.values()), default=0) if along else LINE
            if step / span * self.length >= room + (16 if along else 10) and (step >= 1 or not self.whole):
                break
        return ticks


class Panel:
    """Its origin is the top left corner of the axes. The picture grows to hold the text around them."""

    def __init__(self, x: Axis, y: Axis) -> None:
        self.x = x
        self.y = y
        self.root = ElementTree.Element("svg", role="img")
        self._corners = [(0.0, 0.0), (x.length, y.length)]

    def down(self, values: Any) -> Any:
        """The distance of `values` on the y axis from the top."""
        return self.y.length - self.y(values)

    def add(self, tag: str, **attributes: Any) -> ElementTree.Element:
        spelled = {
            name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
            for name, value in attributes.items()
        }
        return ElementTree.SubElement(self.root, tag, spelled)

    def line(self, across: ArrayLike, down: ArrayLike, stroke: str = "#333", **style: Any) -> None:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in np.column_stack(np.broadcast_arrays(across, down)))
        self.add("polyline", points=points, stroke=stroke, **{"fill": "none", **style})

    def text(self, text: str, x: float, y: float, anchor: str = "middle", *, turned: bool = False) -> None:
        """`y` is the height of its middle. Text that is `turned` reads upward."""
        place = f"translate({x:.1f} {y:.1f})" + (" rotate(-90)" if turned else "")
        self.add("text", transform=place, text_anchor=anchor, dy="0.35em").text = text
        width = text_width(text)
        start = {"start": 0, "middle": -width / 2, "end": -width}[anchor]
        if turned:
            self._corners += [(x - LINE / 2, y - start), (x + LINE / 2, y - start - width)]
        else:
            self._corners += [(x + start, y - LINE / 2), (x + start + width, y + LINE / 2)]

    def x_axis(self, *title: str, ticks: dict[float, str] | None = None) -> None:
        """Draw the x axis with round numbers, or else with the given `ticks`, whose labels are turned."""
        foot = self.y.length
        self.line([0, self.x.length], foot)
        for value, label in (ticks or self.x.ticks()).items():
            self.line(self.x(value), [foot, foot + _TICK])
            if ticks:
                self.text(label, self.x(value), foot + 2 * _TICK, "end", turned=True)
            else:
                self.text(label, self.x(value), foot + _TICK + LINE / 2)
        below = max(foot + LINE, *(y for _, y in self._corners))
        for number, line in enumerate(title):
            self.text(line, self.x.length / 2, below + (number + 0.6) * LINE)

    def y_axis(self, title: str = "") -> None:
        self.line(0, [0, self.y.length])
        ticks = self.y.ticks(along=False)
        for value, label in ticks.items():
            self.line([-_TICK, 0], self.down(value))
            self.text(label, -2 * _TICK, self.down(value), "end")
        room = max(map(text_width, ticks.values()), default=0)
        if title:
            self.text(title, -room - _TICK - LINE, self.y.length / 2, turned=True)

    def markup(self) -> Markup:
        left, top = np.min(self._corners, axis=0) - 2
        right, bottom = np.max(self._corners, axis=0) + 2
        self.root.set("viewBox", f"{left:.0f} {top:.0f} {right - left:.0f} {bottom - top:.0f}")
        self.root.set("width", f"{right - left:.0f}")
        return Markup(ElementTree.tostring(self.root, "unicode"))  # which has escaped every text
