"""Bands on one grid that can be read a window at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
from rasterio.windows import Window

from spatialrisk.errors import InputError
from spatialrisk.geo.grid import Grid
from spatialrisk.io.rasters.packing import Packing

IN_MEMORY = "array"  # the origin of a band that is from no file
_MOST_FLAGS = 30  # more distinct values than this are data, and not codes for sea or cloud
_PROBE_SIDE = 256


@dataclass(frozen=True)
class Skipped:
    """A band or variable that was offered, and is not read as values."""

    name: str
    origin: str
    role: Literal["mask", "unused"]
    reason: str


@dataclass(frozen=True, kw_only=True)
class SourceBand:
    name: str
    described: bool  # the name is the band's own, and not made from the file's
    packing: Packing
    classes: Mapping[int, str] | None = None  # None unless the band is thematic
    paletted: bool = False


def middle(window: Window) -> Window:
    """A part of `window` that is quick to read."""
    width = min(window.width, _PROBE_SIDE)
    height = min(window.height, _PROBE_SIDE)
    left = window.col_off + (window.width - width) // 2
    top = window.row_off + (window.height - height) // 2
    return Window(left, top, width, height)


def numbered(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}_{number}" for number in range(1, count + 1)]


@dataclass(frozen=True, kw_only=True)
class Source:
    """Bands on one grid. Values come scaled, with NaN for nodata."""

    title: str  # tells its bands from others of the same name
    origin: str  # the file's name
    location: str  # its whole path, for errors
    grid: Grid
    bands: tuple[SourceBand, ...]
    georeferenced: bool = True  # otherwise its coordinates are its columns and rows
    striped: bool = False
    files: tuple[Path, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """What a note calls it."""
        return f"the array {self.title!r}" if self.origin == IN_MEMORY else self.origin

    def stored(self, window: Window, bands: list[int]) -> np.ndarray:
        """The numbers as they are stored, as floats, with NaN where a mask hides them."""
        raise NotImplementedError

    def colours(self, band: int) -> dict[int, tuple[int, ...]]:
        """The red, green, blue and alpha of each value of a paletted band."""
        return {}

    def read(self, window: Window, bands: list[int]) -> np.ndarray:
        values = self.stored(window, bands)
        for place, band in enumerate(bands):
            values[place] = self.bands[band].packing.unpack(values[place])
        return values

    def checked(self) -> Self:
        """Hold the metadata against some cells, since tags outlive the arithmetic that makes them false."""
        probe = middle(Window(0, 0, self.grid.width, self.grid.height))
        for index in [index for index, band in enumerate(self.bands) if band.packing.limited][:1]:
            self._check_valid_range(index, probe)
        bands = list(self.bands)
        for index, band in enumerate(self.bands):
            doubtful = band.classes is not None and not band.packing.whole_numbers
            if doubtful and (self.read(probe, [index]) % 1 > 0).any():
                bands[index] = replace(band, classes=None)
        return replace(self, bands=tuple(bands))

    def _check_valid_range(self, index: int, probe: Window) -> None:
        band = self.bands[index]
        stored = self.stored(probe, [index])
        if len(np.unique(stored)) > _MOST_FLAGS and np.isnan(band.packing.unpack(stored)).all():
            raise InputError(
                f"The values of {band.name!r} in {self.location} lie outside its valid range, "
                f"{band.packing.low:.6g} to {band.packing.high:.6g}; if its units were changed, remove its "
                "attributes valid_range, valid_min and valid_max."
            )

    def with_nodata(self, values: Mapping[int, Sequence[float]]) -> Self:
        bands = (
            replace(band, packing=band.packing.with_nodata(values[index])) if index in values else band
            for index, band in enumerate(self.bands)
        )
        return replace(self, bands=tuple(bands))
