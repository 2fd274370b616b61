"""Two maps of one ground at two dates, read together as a map of their change."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely
from rasterio.windows import Window

from spatialrisk.errors import InputError
from spatialrisk.io.rasters.packing import Packing
from spatialrisk.io.rasters.sources import Source, SourceBand
from spatialrisk.io.stacks.stack import Band, Stack
from spatialrisk.progress import Progress
from spatialrisk.scans.census import Bands, Census, take_census
from spatialrisk.scans.targets import CELLS
from spatialrisk.wording import listed

DATES = ("before", "after")
ARROW = " -> "
_MOST_CLASSES = 100
_SLIP = 0.01  # of a cell, by which two grids may part anywhere
_COMPARED_CHUNKS = 12
_STEPS = [step for step in product((-1, 0, 1), repeat=2) if any(step)]


def as_transition(name: object) -> str:
    """The name of a transition as we spell it, from a pair of classes or from text with any arrow."""
    parts = name if isinstance(name, tuple) else re.split(r"[-=]+>|→", str(name))
    return ARROW.join(str(part).strip() for part in parts)


def _sides(transition: str) -> list[str]:
    """macOS writes an accent as a character of its own."""
    return unicodedata.normalize("NFC", transition).split(ARROW)


def matching(pattern: object, transitions: Sequence[str]) -> list[str]:
    """The `transitions` that a name stands for. A star on one side means every other class."""
    wanted = _sides(as_transition(pattern))
    if "*" not in wanted or len(wanted) != 2:
        return [name for name in transitions if _sides(name) == wanted]
    pairs = {name: _sides(name) for name in transitions}
    return [
        name
        for name, pair in pairs.items()
        if len(set(pair)) == 2 and all(side in ("*", own) for side, own in zip(wanted, pair, strict=True))
    ]


class Shift(NamedTuple):
    direction: str  # in which the second map would have to move
    share: float  # of the maps' disagreement that would go


def _check_same_cells(before: Stack, after: Stack) -> None:
    """Resampling one of the maps would make change along every edge."""
    step = ~before.grid.transform @ after.grid.transform
    size = max(after.grid.width, after.grid.height)
    slips = [
        *(size * error for error in (abs(step.a) - 1, step.b, step.d, abs(step.e) - 1)),
        *(offset - round(offset) for offset in (step.c, step.f)),
    ]
    if before.grid.crs != after.grid.crs or np.abs(slips).max() > _SLIP:
        cause = "CRS" if before.grid.crs != after.grid.crs else "cells' size or position"
        raise InputError(
            f"The maps {before.sources[0].label} and {after.sources[0].label} differ in their {cause}, so "
            "their cells cannot be compared. Bring one to the other's grid, with gdalwarp or QGIS's Align "
            "Rasters, and for classes by the nearest neighbour. Their extents may differ."
        )


def _positions(values: np.ndarray, by_code: Mapping[float, int]) -> np.ndarray:
    codes = np.array(sorted(by_code))
    at = np.searchsorted(codes, values).clip(max=len(codes) - 1)
    return np.where(codes[at] == values, np.array([by_code[code] for code in codes])[at], np.nan)


@dataclass(frozen=True)
class Dates:
    stack: Stack  # a band for each date, on the grid of the first
    classes: tuple[str, ...] = ()  # none for amounts
    by_code: tuple[Mapping[float, int], ...] = ()  # each date's positions among those

    @classmethod
    def of(cls, before: Stack, after: Stack) -> Dates:
        _check_same_cells(before, after)
        if not before.grid.outline().intersection(after.grid.outline()).area:
            raise InputError("The two maps do not overlap; check that they cover the same place.")
        return cls(Stack((), ()).with_classes(DATES[0], before).with_classes(DATES[1], after))

    def censuses(self, area: shapely.Geometry | None, seed: int, progress: Progress) -> list[Census]:
        return [
            take_census(
                self.stack.select([date]),
                area,
                CELLS,
                seed,
                partial(progress, f"Reading the map {date}"),
                Bands(listed=date),
            )
            for date in DATES
        ]

    def with_classes(self, names: Sequence[Mapping[float, str]], others: Sequence[str] = ()) -> Dates:
        """`names` holds the class of each code at each date. The `others` are classes that neither maps."""
        first, second = (set(own.values()) for own in names)
        if not first & second:
            raise InputError(
                f"The maps share no class: the first has {listed(sorted(first))}, and the second "
                f"{listed(sorted(second))}. Give each its own legend=, with the same names."
            )
        classes = tuple(dict.fromkeys([*(own[code] for own in names for code in sorted(own)), *others]))
        if len(classes) > _MOST_CLASSES:
            raise InputError(
                f"The maps have {len(classes):,} classes, over the limit of {_MOST_CLASSES} for change; join "
                "some with legend=."
            )
        if odd := [name for name in classes if ARROW in as_transition(name)]:
            raise InputError(f"The class {odd[0]!r} is a transition already; give the class at each date.")
        by_code = tuple({code: classes.index(name) for code, name in own.items()} for own in names)
        return replace(self, classes=classes, by_code=by_code)

    @property
    def transitions(self) -> dict[int, str]:
        """Every possible one, by its code in the map of change."""
        return dict(enumerate(map(ARROW.join, product(self.classes, repeat=2)), 1))

    def read(self, window: Window) -> np.ndarray:
        """Dates × rows × columns, of amounts or of positions among the classes."""
        values = self.stack.read(window)
        return np.array(list(map(_positions, values, self.by_code))) if self.classes else values

    def as_map(self) -> Stack:
        """The transitions, or the second amount minus the first."""
        name = "transition" if self.classes else "change"
        packing = Packing(dtype=np.dtype("uint16" if self.classes else "float64"))
        origin = " and ".join(source.label for source in self.stack.sources)
        source = _Change(
            dates=self,
            title=name,
            origin=origin,
            location=origin,
            grid=self.stack.grid,
            bands=(SourceBand(name=name, described=True, packing=packing),),
            georeferenced=self.stack.sources[0].georeferenced,
            striped=self.stack.sources[0].striped,
        )
        band = Band(name, 0, 0, nearest=True, thematic=bool(self.classes), classes=self.transitions)
        return replace(self.stack, sources=(source,), bands=(band,))

    def check_changed(self, values: np.ndarray) -> None:
        """`values` are the distinct ones of `as_map`."""
        is_stable = (values - 1) % (len(self.classes) + 1) == 0 if self.classes else values == 0
        if is_stable.all():
            raise InputError(
                "The two maps are the same in every cell that both have. Check that they are of two dates, "
                "and that nodata does not stand for a class."
            )

    def _disagreements(self, window: Window) -> np.ndarray | None:
        """Sums over the cells: as the maps lie, and with the second read one of the `_STEPS` away."""
        before, after = self.read(window)
        height, width = before.shape
        moved = [
            after[1 + down : height - 1 + down, 1 + across : width - 1 + across]
            for down, across in ((0, 0), *_STEPS)
        ]
        differences = np.array(moved) - before[1:-1, 1:-1] if min(height, width) > 2 else np.empty((0, 0, 0))
        differences = differences[:, ~np.isnan(differences).any(axis=0)]
        if not differences.size:
            return None
        return (
            (differences != 0).sum(axis=1) if self.classes else differences.var(axis=1) * differences[0].size
        )

    def likeliest_shift(self, area: shapely.Geometry | None, seed: int) -> Shift:
        """The move of one cell under which the maps agree best, judged in a few random chunks."""
        windows = self.stack.grid.cropped(self.stack.windows(), area)
        parts: list[np.ndarray] = []
        for number in np.random.default_rng(seed).permutation(len(windows)):
            if (part := self._disagreements(windows[number])) is not None:
                parts.append(part)
            if len(parts) == _COMPARED_CHUNKS:
                break
        as_they_lie, *moved = sum(parts, np.zeros(1 + len(_STEPS)))
        down, across = _STEPS[int(np.argmin(moved))]
        transform = self.stack.grid.transform
        north = {1: "south", -1: "north"}.get(int(np.sign(down * transform.e)))
        east = {1: "west", -1: "east"}.get(int(np.sign(across * transform.a)))
        return Shift(
            "-".join(filter(None, [north, east])), 1 - min(moved) / as_they_lie if as_they_lie else 0
        )


@dataclass(frozen=True, kw_only=True)
class _Change(Source):
    dates: Dates

    def stored(self, window: Window, bands: list[int]) -> np.ndarray:
        before, after = self.dates.read(window)
        count = len(self.dates.classes)
        return (before * count + after + 1 if count else after - before)[None]
