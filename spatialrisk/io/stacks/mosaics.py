"""Rasters that share their cells, as one source. No cell is resampled."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from rasterio.windows import Window, intersect, union

from spatialrisk.errors import InputError
from spatialrisk.io.rasters.sources import Source, numbered

_EARTH_ENGINE = re.compile(r"-?\d{10}-\d{10}$")  # what it adds to the name of each tile of an export


class Tile(NamedTuple):
    source: Source
    place: Window  # in the columns and rows that it shares with the other tiles

    @property
    def title(self) -> str:
        return _EARTH_ENGINE.sub("", self.source.title)

    def read(self, window: Window, bands: list[int]) -> np.ndarray:
        return self.source.read(_relative(window, self.place), bands)


@dataclass(frozen=True, kw_only=True)
class Mosaic(Source):
    """Where tiles overlap, the first that has data gives the value.

    It is no VRT, since a tile may be a lazy array, and each has a scale and a valid range of its own.
    """

    tiles: tuple[Tile, ...]

    def read(self, window: Window, bands: list[int]) -> np.ndarray:
        out = np.full((len(bands), window.height, window.width), np.nan)
        for tile in self.tiles:
            if intersect(window, tile.place):
                shared = window.intersection(tile.place)
                rows, columns = _relative(shared, window).toslices()
                part = out[:, rows, columns]
                np.copyto(part, tile.read(shared, bands), where=np.isnan(part))
        return out

    def colours(self, band: int) -> dict[int, tuple[int, ...]]:
        return self.tiles[0].source.colours(band)

    def with_nodata(self, values: Mapping[int, Sequence[float]]) -> Self:
        tiles = (Tile(source.with_nodata(values), place) for source, place in self.tiles)
        return replace(self, tiles=tuple(tiles))


def _relative(window: Window, frame: Window) -> Window:
    left = window.col_off - frame.col_off
    top = window.row_off - frame.row_off
    return Window(int(left), int(top), int(window.width), int(window.height))


def _title(tiles: Sequence[Tile]) -> str:
    """What the tiles' names have in common, or else their folder's name."""
    if len({tile.title for tile in tiles}) == 1 and tiles[0].title:
        return tiles[0].title
    first, *others = (re.findall(r"[^\W_]+", tile.title) for tile in tiles)
    common = [word for word in first if all(word in words for words in others)]
    return "_".join(common) or Path(tiles[0].source.location).parent.name or "mosaic"


def _classes(sources: Sequence[Source], band: int) -> dict[int, str] | None:
    legends = [legend for source in sources if (legend := source.bands[band].classes) is not None]
    classes = {code: name for legend in legends for code, name in legend.items()}
    if any(classes[code] != name for legend in legends for code, name in legend.items()):
        raise InputError(
            f"The tiles beside {sources[0].location} give one code to different classes; recode them alike."
        )
    return classes if legends else None


def mosaic(tiles: Sequence[Tile]) -> Source:
    sources = [tile.source for tile in tiles]
    first = sources[0]
    if len(tiles) == 1:
        return first
    whole = union(*(tile.place for tile in tiles))
    title = _title(tiles)
    bands = (
        replace(band, name=band.name if band.described else default, classes=_classes(sources, index))
        for index, (band, default) in enumerate(
            zip(first.bands, numbered(title, len(first.bands)), strict=True)
        )
    )
    note = f"{len(sources)} tiles of one image, from {first.label} to {sources[-1].label}, were joined."
    return Mosaic(
        title=title,
        origin=first.origin,
        location=first.location,
        grid=first.grid.part(_relative(whole, tiles[0].place)),
        bands=tuple(bands),
        files=tuple(file for source in sources for file in source.files),
        skipped=tuple(band for source in sources for band in source.skipped),
        notes=(note, *(note for source in sources for note in source.notes)),
        tiles=tuple(Tile(source, _relative(place, whole)) for source, place in tiles),
    )
