"""The report's maps: an image of the cells, inside axes and beside a key."""

from __future__ import annotations

import base64
import io
from textwrap import wrap

import geopandas as gpd
import numpy as np
from markupsafe import Markup
from PIL import Image, ImageColor, ImageDraw

from spatialrisk.colours import BLUE, ORANGE
from spatialrisk.io.output.maps import Thumbnail
from spatialrisk.results.record import Record
from spatialrisk.results.report.pictures import shading
from spatialrisk.results.report.pictures.shading import Key, Ramp
from spatialrisk.results.report.pictures.svg import LINE, Axis, Panel, text_width
from spatialrisk.wording import short

_SIDE = 270  # the longer one of a map
_SMALL_SIDE = 170
_SHARPNESS = 2  # an image's pixels for each of the page's, for print and fine screens
_GAP = 14  # between a map and its key
_SWATCH = 11


def _colours(values: np.ma.MaskedArray, key: Key) -> np.ndarray:
    """Red, green, blue and opacity, on a new last axis. A class's value is its position in the key."""
    known = np.ma.masked_invalid(values.astype(float))
    stops = key.stops if isinstance(key, Ramp) else key.values()
    palette = np.array([ImageColor.getrgb(colour) for colour in stops])
    low, high = (key.low, key.high) if isinstance(key, Ramp) else (0, len(palette) - 1)
    places = np.linspace(low, high, len(palette))
    channels = [np.interp(known.filled(low), places, channel) for channel in palette.T]
    return np.stack([*channels, 255 * ~np.ma.getmaskarray(known)], axis=-1).round().astype(np.uint8)


def _embed(panel: Panel, image: Image.Image, x: float, width: float, height: float) -> None:
    file = io.BytesIO()
    image.save(file, "png", compress_level=3)
    source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    panel.add("image", href=source, x=x, width=width, height=height, preserveAspectRatio="none")


class _Map(Panel):
    """A panel on the ground, with an image to paint on."""

    def __init__(self, cells: gpd.GeoDataFrame, bounds: tuple[float, ...], side: float) -> None:
        west, east, south, north = bounds
        self.cells = cells
        shape = np.array([east - west, (north - south) * shading.aspect(cells)])
        width, height = np.maximum(side * shape / shape.max(), 8)
        super().__init__(Axis(west, east, width), Axis(south, north, height))
        self.image = Image.new("RGBA", (round(_SHARPNESS * width), round(_SHARPNESS * height)))

    @classmethod
    def around(cls, cells: gpd.GeoDataFrame, xy: np.ndarray, side: float) -> _Map:
        margin = 0.03 * (np.ptp(xy, axis=0).max() or 1)
        west, south = xy.min(axis=0) - margin
        east, north = xy.max(axis=0) + margin
        return cls(cells, (west, east, south, north), side)

    def pixels(self, xy: np.ndarray) -> np.ndarray:
        return _SHARPNESS * np.column_stack([self.x(xy[:, 0]), self.down(xy[:, 1])])

    def dots(self, xy: np.ndarray, radii: np.ndarray | float, colours: np.ndarray) -> None:
        """Translucent dots mix with the colours beneath them."""
        paper = Image.new("RGB", self.image.size, "white")
        paper.paste(self.image, mask=self.image)
        pen = ImageDraw.Draw(paper, "RGBA")
        radii = _SHARPNESS * np.broadcast_to(radii, len(xy))
        colours = np.broadcast_to(colours, (len(xy), 4))
        for centre, radius, colour in zip(self.pixels(xy).tolist(), radii, colours.tolist(), strict=True):
            pen.circle(centre, radius, tuple(colour))
        self.image = paper.convert("RGBA")

    def paint_cells(self, colours: np.ndarray) -> None:
        """The target's sampled cells, as dots that about fill the map."""
        xy = shading.places(self.cells, self.cells)
        radius = np.clip(0.7 * np.sqrt(self.x.length * self.y.length / len(xy)), 1, 4)
        self.dots(xy, radius, colours)

    def show(self, *, axes: bool = True) -> None:
        _embed(self, self.image, 0, self.x.length, self.y.length)
        if axes:
            east, north = shading.axis_titles(self.cells.crs)
            self.x_axis(east)
            self.y_axis(north, turned=True)

    def add_key(self, key: Key) -> None:
        # A key may be taller than the map, and so must clear the labels below that.
        left = max(self.x.length + _GAP, self.right() + 4)
        if isinstance(key, Ramp):
            self._add_bar(key, left)
            return
        for row, (name, colour) in enumerate(list(key.items())[: shading.LISTED]):
            self.add("rect", x=left, y=row * LINE + 2, width=_SWATCH, height=_SWATCH, fill=colour)
            self.text(short(name, 25), left + LINE + 2, (row + 0.5) * LINE, "start")
        if len(key) > shading.LISTED:
            self.text(f"and {len(key) - shading.LISTED} more", left, (shading.LISTED + 0.5) * LINE, "start")

    def _add_bar(self, ramp: Ramp, left: float) -> None:
        bar = Axis(ramp.low, ramp.high, max(self.y.length, 150), percent=ramp.percent, whole=ramp.whole)
        values = np.ma.array(np.linspace(ramp.high, ramp.low, 128))[:, None]
        if ramp.whole:
            values = values.round()
        _embed(self, Image.fromarray(_colours(values, ramp)), left, _SWATCH, bar.length)
        if ramp.open_ended:
            across = left + _SWATCH * np.array([0, 0.5, 1])
            self.line(across, [0, -_SWATCH, 0], "none", fill=ramp.stops[-1])
            self.line(across, bar.length + np.array([0, _SWATCH, 0]), "none", fill=ramp.stops[0])
        self.hold(left, -_SWATCH)
        self.hold(left, bar.length + _SWATCH)
        ticks = bar.ticks(along=False)
        for value, label in ticks.items():
            self.text(label, left + LINE, bar.length - bar(value), "start")
        right = left + LINE + max(map(text_width, ticks.values()), default=0)
        for number, line in enumerate(wrap(ramp.title, int((bar.length + 40) / text_width("x")))):
            self.text(line, right + (number + 1) * LINE, bar.length / 2, turned=True)


def _painted(record: Record, raster: Thumbnail | None, column: str, key: Key, side: float) -> _Map:
    return _coloured(record.cells, raster, _colours(shading.values(record, raster, column), key), side)


def _coloured(cells: gpd.GeoDataFrame, raster: Thumbnail | None, colours: np.ndarray, side: float) -> _Map:
    if raster is None:
        panel = _Map.around(cells, shading.places(cells, cells), side)
        panel.paint_cells(colours)
        return panel
    left, right, bottom, top = raster.extent
    panel = _Map(cells, (*sorted([left, right]), *sorted([bottom, top])), side)
    north_up = colours[:: 1 if top > bottom else -1, :: 1 if right > left else -1]
    panel.image = Image.fromarray(north_up).resize(panel.image.size, Image.Resampling.NEAREST)
    return panel


def one_map(record: Record, raster: Thumbnail | None, column: str) -> Markup:
    key = shading.key_of(record, column)
    panel = _painted(record, raster, column, key, _SIDE)
    pen = ImageDraw.Draw(panel.image)
    for ring in shading.outlines(record, column, (panel.x.low + panel.x.high) / 2):
        pen.line(panel.pixels(ring).ravel().tolist(), BLUE, _SHARPNESS)
    panel.show()
    panel.add_key(key)
    return panel.markup()


def plain_map(
    cells: gpd.GeoDataFrame,
    raster: Thumbnail | None,
    column: str,
    key: Key,
    points: gpd.GeoDataFrame | None = None,
) -> Markup:
    """The `raster`, or else that column of the `cells`, with any `points` over it."""
    values = raster.values if raster else np.ma.array(cells[column].to_numpy(float))
    panel = _coloured(cells, raster, _colours(values, key), _SIDE)
    if points is not None:
        panel.dots(shading.places(cells, points), 1.3, np.array([*ImageColor.getrgb(ORANGE), 255]))
    panel.show()
    panel.add_key(key)
    return panel.markup()


def small_map(record: Record, raster: Thumbnail | None, column: str, *, with_key: bool) -> Markup:
    """One class's probability, among those of the others."""
    key = shading.PROBABILITY
    panel = _painted(record, raster, column, key, _SMALL_SIDE)
    panel.show(axes=False)
    panel.text(short(column.partition("_")[2], 22), panel.x.length / 2, -LINE / 2 - 2)
    if with_key:
        panel.add_key(key)
    return panel.markup()


def weights_map(record: Record) -> Markup:
    """The samples over the target, each with an area in proportion to its weight."""
    xy = shading.places(record.cells, record.samples)
    panel = _Map.around(
        record.cells, np.vstack([xy, shading.places(record.cells, record.cells)]), 1.4 * _SIDE
    )
    heaviest = max(record.weights.max(), 2)

    def radius(weights: np.ndarray | float) -> np.ndarray:
        return np.sqrt(0.5 + 50 * weights / max(heaviest, 8))

    panel.paint_cells(np.array([221, 221, 221, 255]))
    # Of very many samples, the heaviest cover the map.
    shown = np.argsort(record.weights)[-50_000:]
    panel.dots(xy[shown], radius(record.weights[shown]), np.array([*ImageColor.getrgb(BLUE), 128]))
    panel.show()
    left = panel.x.length + _GAP
    for row, weight in enumerate((1, heaviest)):
        middle = (row + 0.5) * 1.4 * LINE
        panel.add("circle", cx=left + 7, cy=middle, r=float(radius(weight)), fill=BLUE, fill_opacity=0.5)
        panel.text(f"weight {weight:.0f}", left + LINE + 5, middle, "start")
    return panel.markup()
