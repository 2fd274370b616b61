"""Rasters as named bands on the grid of the first."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
import xarray as xr
from pyproj import CRS
from rasterio.windows import Window

from spatialrisk.arguments import CRSLike, RasterLike
from spatialrisk.declarations.reading import READ_STACK
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import fallback_crs
from spatialrisk.geo.grid import Grid
from spatialrisk.io.rasters.axes import load_rioxarray
from spatialrisk.io.rasters.opening import open_sources
from spatialrisk.io.rasters.sources import Skipped, Source
from spatialrisk.io.stacks import chunks  # noqa: F401  It makes Dask's threads safe to fork.
from spatialrisk.io.stacks.alignment import check_alignment
from spatialrisk.io.stacks.tiles import join_map, join_tiles
from spatialrisk.io.stacks.warping import warped
from spatialrisk.numerics.parallel import spans

Item = TypeVar("Item")

_CHUNK_VALUES = 4_000_000
_BANDS_TOGETHER = 64  # in one lazy read, so that asking for one band does not read them all


@dataclass(frozen=True)
class Band:
    name: str
    source: int
    index: int
    nearest: bool
    thematic: bool = False  # the file says that its numbers are classes
    paletted: bool = False  # it has a colour table, as a quantity may too
    classes: Mapping[int, str] = field(default_factory=dict, hash=False)  # names, where the file gives them


def _named_bands(sources: Sequence[Source], categorical: set[str]) -> tuple[Band, ...]:
    uses = Counter(band.name for source in sources for band in source.bands)
    bands: dict[str, Band] = {}
    for number, source in enumerate(sources):
        for index, band in enumerate(source.bands):
            name = band.name if uses[band.name] == 1 else f"{source.title}_{band.name}"
            while name in bands:
                name = f"{name}_{len(bands) + 1}"
            thematic = band.classes is not None
            bands[name] = Band(
                name=name,
                source=number,
                index=index,
                # Whole numbers may be class codes that nobody declared, so they are never blended.
                nearest=thematic or band.packing.whole_numbers or name in categorical,
                thematic=thematic,
                paletted=band.paletted,
                classes=band.classes or {},
            )
    return tuple(bands.values())


def _joined(rasters: Any, join: Callable[[list[Source]], list[Source]]) -> list[Source]:
    """The sources in `rasters`. A pattern or inner list says what belongs together, so it is joined first."""
    if isinstance(rasters, list | tuple):
        return join([source for item in rasters for source in _joined(item, join)])
    return join([source.checked() for source in open_sources(rasters)])


def _distinct(items: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(items))


@dataclass(frozen=True)
class Stack:
    """Reads lazily, and can be sent to another process."""

    sources: tuple[Source, ...]
    bands: tuple[Band, ...]
    skipped: tuple[Skipped, ...] = ()  # the bands and variables that were offered, and are not in `bands`
    notes: tuple[str, ...] = ()  # sentences for the user, on what was decided in reading
    files: tuple[Path, ...] = ()  # every local file that is read

    @classmethod
    def open(cls, rasters: Any, categorical: Iterable[str] = ()) -> Stack:
        return cls._of(_joined(rasters, join_tiles), categorical)

    @classmethod
    def open_map(cls, rasters: Any, categorical: Iterable[str] = ()) -> Stack:
        """One raster of one band, or its tiles. No cell of it is resampled."""
        return cls._of(_joined(rasters, join_map), categorical)

    @classmethod
    def _of(cls, sources: Sequence[Source], categorical: Iterable[str]) -> Stack:
        if not sources:
            raise InputError("The rasters hold no bands; give at least one raster, such as a GeoTIFF.")
        notes = [note for source in sources for note in source.notes]
        return cls(
            sources=tuple(sources),
            bands=_named_bands(sources, set(categorical)),
            skipped=tuple(band for source in sources for band in source.skipped),
            notes=_distinct([*notes, *check_alignment(sources)]),
            files=_distinct(file for source in sources for file in source.files),
        )

    @property
    def grid(self) -> Grid:
        return self.sources[0].grid

    @property
    def names(self) -> list[str]:
        return [band.name for band in self.bands]

    @cached_property
    def _by_name(self) -> dict[str, Band]:
        return {band.name: band for band in reversed(self.bands)}

    def origin(self, band: Band | str) -> str:
        """The name of the file that `band` comes from (the first, of tiles), or "array"."""
        band = self._by_name[band] if isinstance(band, str) else band
        return self.sources[band.source].origin

    def layers(self) -> dict[str, Grid]:
        """Each source's grid, under the name that an error would use."""
        remarks = {True: "", False: " (not georeferenced)"}
        return {
            f"the raster {each.location}{remarks[each.georeferenced]}": each.grid for each in self.sources
        }

    def with_crs(self, fallback: CRS | None) -> Stack:
        if fallback is None or all(source.grid.crs for source in self.sources):
            return self
        placed = tuple(
            replace(source, grid=replace(source.grid, crs=source.grid.crs or fallback))
            for source in self.sources
        )
        return replace(self, sources=placed, notes=_distinct([*self.notes, *check_alignment(placed)]))

    def select(self, names: Sequence[str]) -> Stack:
        return replace(self, bands=tuple(self._by_name[name] for name in names))

    def with_classes(self, name: str, other: Stack) -> Stack:
        """This stack and, under `name`, the first band of `other`, which is never blended."""
        band = other.bands[0]
        return Stack(
            sources=(*self.sources, other.sources[band.source]),
            bands=(*self.bands, replace(band, name=name, source=len(self.sources), nearest=True)),
            skipped=_distinct(self.skipped + other.skipped),
            notes=_distinct(self.notes + other.notes),
            files=_distinct(self.files + other.files),
        )

    def with_map(self, name: str, finished: Stack) -> Stack:
        """The same, on the grid of the `finished` map, since what is assessed is never resampled."""
        joined = self.with_classes(name, finished)
        *others, own = joined.sources
        bands = (replace(band, source=(band.source + 1) % len(joined.sources)) for band in joined.bands)
        return replace(joined, sources=(own, *others), bands=tuple(bands))

    def with_nodata(self, values: Mapping[str, Sequence[float]]) -> Stack:
        """The stack with further nodata values, stored or scaled, by band name.

        Names of no band are passed over.
        """
        declared: dict[int, dict[int, Sequence[float]]] = defaultdict(dict)
        for band in self.bands:
            if band.name in values:
                declared[band.source][band.index] = values[band.name]
        sources = (
            source.with_nodata(declared[number]) if number in declared else source
            for number, source in enumerate(self.sources)
        )
        return replace(self, sources=tuple(sources))

    def chunk_shape(self, n_outputs: int = 0) -> tuple[int, int]:
        """Small enough for its own bands, and for `n_outputs` that are made from them."""
        depth = max(len(self.bands), n_outputs)
        side = int(np.clip(2 ** np.floor(np.log2(_CHUNK_VALUES / depth) / 2), 64, 512))
        if self.sources[0].striped and self.grid.width <= side**2:  # a strip is decoded whole
            return side**2 // self.grid.width, self.grid.width
        return side, side

    def windows(self, n_outputs: int = 0) -> list[Window]:
        (rows, columns) = self.chunk_shape(n_outputs)
        grid = self.grid
        return [
            Window(left, top, min(columns, grid.width - left), min(rows, grid.height - top))
            for top in range(0, grid.height, rows)
            for left in range(0, grid.width, columns)
        ]

    def _unwarped(self, bands: Sequence[Band], window: Window) -> np.ndarray:
        """`bands`, in a window of the grid that they share."""
        out = np.empty((len(bands), window.height, window.width))
        by_source = defaultdict(list)
        for place, band in enumerate(bands):
            by_source[band.source].append(place)
        for number, places in by_source.items():
            out[places] = self.sources[number].read(window, [bands[place].index for place in places])
        return out

    def read(self, window: Window) -> np.ndarray:
        """Bands × rows × columns, with NaN for nodata."""
        # The bands of one grid are warped together, since finding where each cell lies is the slow part.
        grids = {number: self.sources[number].grid for number in {band.source for band in self.bands}}
        if all(grid.matches(self.grid) for grid in grids.values()):
            return self._unwarped(self.bands, window)
        by_grid = defaultdict(list)
        for place, band in enumerate(self.bands):
            by_grid[grids[band.source]].append(place)
        out = np.empty((len(self.bands), window.height, window.width))
        for grid, places in by_grid.items():
            bands = [self.bands[place] for place in places]
            read = partial(self._unwarped, bands)
            if grid.matches(self.grid):
                out[places] = read(window)
            else:
                out[places] = warped(read, grid, [band.nearest for band in bands], self.grid, window)
        return out


def _read_block(stack: Stack, block_info: dict[Any, Any]) -> np.ndarray:
    return stack.read(Window.from_slices(*block_info[None]["array-location"][1:]))


def _lazy_bands(stack: Stack) -> dict[str, xr.Variable]:
    import dask.array  # slow to load, and no workflow needs it

    grid = stack.grid
    shape = (len(stack.bands), grid.height, grid.width)
    values = dask.array.map_blocks(
        partial(_read_block, stack),
        name=f"read-{uuid4().hex}",  # or Dask would hash the whole stack
        chunks=dask.array.core.normalize_chunks((-1, *stack.chunk_shape()), shape),
        meta=np.empty((0, 0, 0)),
    )
    return {
        band.name: xr.Variable(("y", "x"), cells, attrs=class_tags(band))
        for band, cells in zip(stack.bands, values, strict=True)
    }


def class_tags(band: Band) -> dict[str, str]:
    """The tags that keep a band thematic, with its names, in a copy."""
    if not band.thematic:
        return {}
    return {"LAYER_TYPE": "thematic"} | {f"class_{code}": name for code, name in band.classes.items()}


@READ_STACK.documents
def read_stack(
    paths: RasterLike | Sequence[RasterLike], *, categorical: Iterable[str] = (), crs: CRSLike | None = None
) -> xr.Dataset:
    """Open one or more rasters lazily, with a variable per band, on the grid of the first.

    Nodata is NaN, and scale and offset are applied.

    Example:
        >>> rain = xr.DataArray(np.ones((2, 3)), {"y": [15, 5], "x": [5, 15, 25]}, name="rain")
        >>> list(read_stack([rain, rain.rename("heat")], crs=32632))
        ['rain', 'heat']
    """
    stack = Stack.open(paths, list(categorical))
    stack = stack.with_crs(fallback_crs(stack.layers(), crs))
    variables: dict[str, xr.Variable] = {}
    for group in spans(len(stack.bands), _BANDS_TOGETHER):
        variables |= _lazy_bands(replace(stack, bands=stack.bands[group]))
    return on_grid(variables, stack.grid)


def on_grid(variables: Mapping[str, xr.Variable], grid: Grid) -> xr.Dataset:
    """`variables`, with the grid's coordinates and CRS."""
    axes = {
        "y": grid.centres(np.arange(grid.height), np.zeros(grid.height))[:, 1],
        "x": grid.centres(np.zeros(grid.width), np.arange(grid.width))[:, 0],
    }
    # rioxarray copies a dataset for each variable that it marks, so it is given the coordinates alone.
    load_rioxarray()
    frame = xr.Dataset(coords=axes).rio.write_transform(grid.transform)
    if grid.crs:
        frame = frame.rio.write_crs(grid.crs).rio.write_coordinate_system()
    for variable in variables.values():
        variable.encoding["grid_mapping"] = frame.rio.grid_mapping
    return xr.Dataset(variables, frame.coords)
