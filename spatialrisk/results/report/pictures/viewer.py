"""The report's one map. A layer is a table of a few hundred values, and each pixel's place in that table.

`page.js` paints a layer from those, and reads the value under the pointer.
"""

from __future__ import annotations

import base64
import io
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import shapely
from PIL import Image, ImageColor, ImageDraw

from spatialrisk.geo.crs import as_crs, moved
from spatialrisk.io.output.maps import THUMBNAIL_SIDE, Thumbnail
from spatialrisk.numerics.matrices import subsample
from spatialrisk.results.report.pictures import shading
from spatialrisk.results.report.pictures.bars import ticks_in_percent
from spatialrisk.results.report.pictures.shading import Key, Ramp
from spatialrisk.results.report.pictures.svg import Axis

_SIDE = 1000  # the longer one, in the units of the page's drawing
_MOST_POINTS = 10_000
_MOST_ZONES = 2000
_MOST_VALUES = 5000
_KEY_WIDTH = 260


class Layer(NamedTuple):
    title: str
    caption: str
    key: Key
    values: np.ma.MaskedArray  # on a `Frame`. A class is its position in the key.
    unit: str = ""


@dataclass(frozen=True)
class Frame:
    """The ground that the map shows, with north up."""

    cells: gpd.GeoDataFrame  # that stand for the target
    bounds: tuple[float, ...]  # west, south, east and north
    shape: tuple[int, int]

    @classmethod
    def of(cls, cells: gpd.GeoDataFrame, raster: Thumbnail | None) -> Frame:
        if raster:
            (west, east), (south, north) = sorted(raster.extent[:2]), sorted(raster.extent[2:])
            return cls(cells, (west, south, east, north), raster.values.shape)
        xy = shading.places(cells, cells)
        margin = 0.03 * (np.ptp(xy, axis=0).max() or 1)
        sides = (np.ptp(xy, axis=0) + 2 * margin) * [1, shading.aspect(cells)]
        width, height = (THUMBNAIL_SIDE * sides / sides.max()).round().astype(int).tolist()
        return cls(cells, (*xy.min(axis=0) - margin, *xy.max(axis=0) + margin), (height, width))

    @cached_property
    def size(self) -> np.ndarray:
        """Its width and height on the page."""
        west, south, east, north = self.bounds
        sides = np.array([east - west, (north - south) * shading.aspect(self.cells)])
        return _SIDE * sides / sides.max()

    def fractions(self, xy: np.ndarray) -> np.ndarray:
        """How far across and down each place lies."""
        west, south, east, north = self.bounds
        return (xy - [west, north]) / [east - west, south - north]

    def of_raster(self, raster: Thumbnail) -> np.ma.MaskedArray:
        """Its cell at the middle of each pixel."""
        west, south, east, north = self.bounds
        left, right, bottom, top = raster.extent
        sides = zip(
            ((north, south, top, bottom), (west, east, left, right)),
            self.shape,
            raster.values.shape,
            strict=True,
        )
        indices = []
        for (first, last, own_first, own_last), count, own_count in sides:
            middles = first + (last - first) * (np.arange(count) + 0.5) / count
            at = np.floor((middles - own_first) / (own_last - own_first) * own_count).astype(int)
            indices.append(at.clip(-1, own_count) + 1)
        padded = np.pad(np.ma.filled(raster.values.astype(float), np.nan), 1, constant_values=np.nan)
        return np.ma.masked_invalid(padded[np.ix_(*indices)])

    @cached_property
    def _dots(self) -> np.ndarray:
        """The cell at each pixel, or −1, where the cells are dots that about fill the map."""
        image = Image.new("I", self.shape[::-1], -1)
        pen = ImageDraw.Draw(image)
        radius = np.clip(0.7 * np.sqrt(np.prod(self.shape) / len(self.cells)), 1.5, 7)
        centres = self.fractions(shading.places(self.cells, self.cells)) * image.size
        for number, centre in enumerate(centres.tolist()):
            pen.circle(centre, radius, number)
        return np.array(image)

    def of_cells(self, values: np.ma.MaskedArray) -> np.ma.MaskedArray:
        return np.ma.masked_invalid(np.append(np.ma.filled(values.astype(float), np.nan), np.nan)[self._dots])

    def scale(self) -> tuple[float, str]:
        """How long a unit of the drawing is across its middle, in metres where those are known."""
        west, south, east, north = self.bounds
        step = (east - west) / self.size[0]
        crs = self.cells.crs
        if not (crs and crs.geodetic_crs):
            return step, "map units"
        ends = np.array([[0, 0], [step, 0]]) + np.array([west + east, south + north]) / 2
        return crs.get_geod().line_length(*moved(ends, crs, as_crs(4326)).T), "m"


def _decimals(ramp: Ramp) -> int:
    """Enough to tell a few hundred values apart along the `ramp`."""
    if ramp.whole:
        return 0
    if ramp.percent and ramp.high == 1:
        return 2
    return 2 - int(np.floor(np.log10(ramp.high - ramp.low)))


def _tabled(layer: Layer) -> tuple[np.ndarray, list[str], np.ndarray]:
    """Each pixel's place in a table, from 1; and that table's labels and colours."""
    key = layer.key
    known = ~np.ma.getmaskarray(layer.values)
    values = layer.values.data[known]
    if isinstance(key, Ramp):
        decimals = _decimals(key)
        while len(table := np.unique(values.round(decimals))) > _MOST_VALUES:
            decimals -= 1
        places = np.searchsorted(table, values.round(decimals))
        style = f",.{max(decimals - 2, 0)}%" if key.percent else f",.{max(decimals, 0)}f"
        labels = [f"{value + 0.0:{style}} {layer.unit}".rstrip() for value in table]
        stops = np.array([ImageColor.getrgb(colour) for colour in key.stops])
        steps = np.linspace(key.low, key.high, len(stops))
        colours = np.column_stack([np.interp(table, steps, channel) for channel in stops.T]).round()
    else:
        places = values.astype(int)
        labels = list(key)
        colours = np.array([ImageColor.getrgb(colour) for colour in key.values()])
    index = np.zeros(known.shape, "<u2")
    index[known] = places + 1
    return index, labels, colours.astype(np.uint8)


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _picture(index: np.ndarray, colours: np.ndarray) -> str:
    """For a reader whose program runs no scripts."""
    palette = np.vstack([np.zeros(4), np.column_stack([colours, np.full(len(colours), 255)])]).astype(
        np.uint8
    )
    file = io.BytesIO()
    Image.fromarray(palette[index]).save(file, "png", compress_level=2)
    return f"data:image/png;base64,{_encoded(file.getvalue())}"


def _key(key: Key) -> dict[str, Any]:
    if not isinstance(key, Ramp):
        return {"classes": key}
    ticks = ticks_in_percent(Axis(key.low, key.high, _KEY_WIDTH, percent=key.percent, whole=key.whole))
    return {
        "classes": None,
        "title": key.title,
        "stops": key.stops,
        "ticks": ticks,
        "open_ended": key.open_ended,
    }


def _outline(frame: Frame, shape: shapely.Geometry) -> str:
    middle = (frame.bounds[0] + frame.bounds[2]) / 2
    rings = (frame.size * frame.fractions(ring) for ring in shading.rings_of(shape, frame.cells.crs, middle))
    simple = (shapely.get_coordinates(shapely.LineString(ring).simplify(0.3)) for ring in rings)
    return "".join("M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in ring) + "Z" for ring in simple)


def _points(frame: Frame, layer: gpd.GeoDataFrame) -> str:
    xy = frame.size * frame.fractions(shading.places(frame.cells, layer))
    xy = np.unique(xy[((xy >= 0) & (xy <= frame.size)).all(axis=1)].round(1), axis=0)
    return "".join(f"M{x:g} {y:g}h0" for x, y in subsample(xy, _MOST_POINTS, np.random.default_rng(0)))


def viewer(
    frame: Frame,
    layers: Sequence[Layer],
    *,
    points: Mapping[str, gpd.GeoDataFrame],
    zones: Sequence[tuple[str, shapely.Geometry]] = (),
) -> dict[str, Any]:
    """What the page needs. `points` are by their title, and each zone comes with what to say of it."""
    tabled = [_tabled(layer) for layer in layers]
    length, unit = frame.scale()
    return {
        "size": frame.size.round(1).tolist(),
        "picture": _picture(tabled[0][0], tabled[0][2]),
        "layers": [
            {"title": layer.title, "caption": layer.caption, "key": _key(layer.key)} for layer in layers
        ],
        "points": {title: _points(frame, layer) for title, layer in points.items()},
        "zones": [(text, _outline(frame, shape)) for text, shape in zones[:_MOST_ZONES]],
        "is_reduced": max(frame.shape) >= THUMBNAIL_SIDE,
        "data": {
            "shape": list(frame.shape),
            "length": length if np.isfinite(length) else 0,
            "unit": unit,
            "layers": [
                {
                    "index": _encoded(zlib.compress(index.tobytes(), 2)),
                    "labels": labels,
                    "colours": _encoded(colours.tobytes()),
                }
                for index, labels, colours in tabled
            ],
        },
    }
