"""Bring cells to another grid with GDAL's warper.

GDAL cannot read a lazy array, nor apply a valid range before it blends cells. So it is handed the decoded
cells under one window at a time, with settings that make the result the same whatever the window.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from affine import Affine
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.io import MemoryFile
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

from spatialrisk.geo.grid import Grid
from spatialrisk.io.stacks.alignment import centres_in, footprint

Reader = Callable[[Window], np.ndarray]  # gives bands × rows × columns, with NaN for nodata

_PLANE = CRS.from_epsg(3857)  # GDAL warps only with a CRS; within one planar CRS, it changes nothing
_MOST_VALUES = 16_000_000  # of the source, in memory at once
_LATTICE_SIDE = 33
_EXACT = 1e-9  # of a cell. By default GDAL is up to an eighth of a cell off, depending on the window.
_TIE = 1e-6  # of a cell: it settles a centre that lies on an edge, which rounding would otherwise do


def _lattice(target: Grid, source: Grid) -> np.ndarray:
    """Rows × columns × (x, y): where some of the target's cells lie in the source's CRS, or NaN."""
    for most in (_LATTICE_SIDE, max(target.height, target.width)):
        rows, columns = (np.linspace(0, size - 1, min(size, most)) for size in (target.height, target.width))
        xy = centres_in(target, *np.meshgrid(rows, columns, indexing="ij"), source.crs)
        if np.isfinite(xy).all():
            break  # otherwise the edge of the projection crosses the target, and every cell must be tried
    return np.where(np.isfinite(xy), xy, np.nan)


def _bounds(xy: np.ndarray) -> np.ndarray:
    """West, south, east and north of a lattice, which may bulge between its points by up to one step."""
    steps = np.concatenate([np.diff(xy, axis=axis).reshape(-1, 2) for axis in (0, 1)])
    bulge = np.nan_to_num(np.abs(steps)).max(axis=0, initial=0)
    return np.concatenate([np.nanmin(xy, axis=(0, 1)) - bulge, np.nanmax(xy, axis=(0, 1)) + bulge])


def _bounds_on_globe(xy: np.ndarray, turn: float) -> tuple[np.ndarray, np.ndarray]:
    """The bounds of longitudes that may jump at the antimeridian, and each amount by which they may jump."""
    longitudes = xy[..., 0]
    latitudes = xy[..., 1]
    jumps = np.round((longitudes - np.nanmax(longitudes)) / turn)
    bounds = _bounds(np.dstack([longitudes - jumps * turn, latitudes]))
    west, south, east, north = bounds
    if east - west > turn / 2:  # around a pole, or much of the globe
        west = min(np.nanmin(longitudes), -turn / 2)
        east = max(np.nanmax(longitudes), turn / 2)
        return np.array([west, south, east, north]), np.zeros(1)
    usual_jumps = -np.round(np.array([west, east]) / turn)
    return bounds, turn * np.union1d(jumps[~np.isnan(jumps)], usual_jumps)


def _windows_under(target: Grid, source: Grid, margin: int) -> list[tuple[Window, np.ndarray]]:
    """The windows of `source` that `target` needs, each with the longitudes to add to bring it there.

    Where the source circles the globe, the window runs on past its edge, so that there is no seam. GDAL looks
    for a cell at whichever longitude PROJ gives, so a window on the antimeridian is offered on both sides.
    """
    xy = _lattice(target, source)
    if np.isnan(xy).all():
        return []
    if source.geographic and source.crs != target.crs:
        (west, south, east, north), jumps = _bounds_on_globe(xy, source.turn)
    else:
        (west, south, east, north) = _bounds(xy)
        jumps = np.zeros(1)
    shifts = [0.0]
    if source.geographic:  # the source may count longitude from 0 to 360
        turns = round(((west + east) / 2 - source.outline().centroid.x) / source.turn)
        others = () if source.periodic else (turns - 1, turns + 1)
        shifts = [count * source.turn for count in (turns, *others)]
    windows = []
    for shift in shifts:
        corners = np.array([west, east, east, west]) - shift, np.array([south, south, north, north])
        columns, rows = np.floor(np.clip(~source.transform @ corners, -1e9, 1e9)).astype(int)
        top, bottom = np.clip([rows.min() - margin, rows.max() + margin + 1], 0, source.height)
        left = columns.min() - margin
        right = columns.max() + margin + 1
        if not source.periodic:
            left, right = np.clip([left, right], 0, source.width)
        if right > left and bottom > top:
            window = Window(int(left), int(top), int(right - left), int(bottom - top))
            windows.append((window, shift + jumps))
    return windows


def _read_around(read: Reader, window: Window, width: int) -> np.ndarray:
    """`read`, where the columns beyond one edge of a raster of `width` come from the other."""
    parts = []
    column = window.col_off
    end = window.col_off + window.width
    while column < end:
        left = column % width
        count = min(end - column, width - left)
        parts.append(read(Window(left, window.row_off, count, window.height)))
        column += count
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


def _by_gdal(
    values: np.ndarray, source: Grid, target: Grid, *, nearest: bool, span: tuple[float, float]
) -> np.ndarray:
    """`span` is the source's rows and columns in a target cell, which bilinear weights then spread over."""
    if source.crs == target.crs or not (source.crs and target.crs):
        source = replace(source, crs=_PLANE)
        target = replace(target, crs=_PLANE)
    tie = -_TIE if nearest else 0
    layout = {"count": len(values), "height": source.height, "width": source.width, "interleave": "band"}
    with MemoryFile() as memory:
        # Any transform serves the file, since the warp is given the true one.
        with memory.open(driver="GTiff", dtype="float64", transform=Affine.scale(2), **layout) as file:
            file.write(values)
        with (
            memory.open() as file,
            WarpedVRT(
                file,
                src_crs=source.crs,
                src_transform=source.transform @ Affine.translation(tie, tie),
                src_nodata=np.nan,
                crs=target.crs,
                transform=target.transform,
                height=target.height,
                width=target.width,
                nodata=np.nan,
                resampling=Resampling.nearest if nearest else Resampling.bilinear,
                tolerance=_EXACT,
                YSCALE=1 / max(span[0], 1),
                XSCALE=1 / max(span[1], 1),
                SOURCE_EXTRA=max(source.height, source.width),  # all of it, as it is cut to size already
                SAMPLE_GRID="YES",  # the edges of the target alone may miss it
                UNIFIED_SRC_NODATA="YES",
            ) as view,
        ):
            # GDAL leaves the array as it is where it can place no cell, so it must not be empty.
            return view.read(out=np.full((len(values), target.height, target.width), np.nan))


def _halves(window: Window) -> tuple[Window, Window]:
    left, top, width, height = window.flatten()
    if height >= width:
        cut = height // 2
        return Window(left, top, width, cut), Window(left, top + cut, width, height - cut)
    cut = width // 2
    return Window(left, top, cut, height), Window(left + cut, top, width - cut, height)


def warped(read: Reader, source: Grid, nearest: Sequence[bool], grid: Grid, window: Window) -> np.ndarray:
    """The bands that `read` gives on `source`, in a window of `grid`.

    Each is warped by nearest neighbour where `nearest` says so, and otherwise bilinearly.
    """
    target = grid.part(window)
    span = footprint(grid, source).span
    margin = 2 if all(nearest) else 2 + int(max(span))
    needed = _windows_under(target, source, margin)
    cells = sum(part.width * part.height for part, _ in needed)
    if cells * len(nearest) > _MOST_VALUES and target.height * target.width > 1:  # a much finer source
        halves = [warped(read, source, nearest, grid, half) for half in _halves(window)]
        return np.concatenate(halves, axis=1 if target.height >= target.width else 2)
    out = np.full((len(nearest), target.height, target.width), np.nan)
    for part, shifts in needed:
        values = _read_around(read, part, source.width)
        # GDAL keeps a band's gaps open only if they are the gaps of all the bands that it warps together.
        alike = defaultdict(list)
        for band, cells_of_band in enumerate(values):
            alike[nearest[band], np.packbits(np.isnan(cells_of_band)).tobytes()].append(band)
        for shift in shifts:
            under = source.part(part)
            under = replace(under, transform=Affine.translation(shift, 0) @ under.transform)
            for (is_nearest, _), bands in alike.items():
                found = _by_gdal(values[bands], under, target, nearest=is_nearest, span=span)
                out[bands] = np.where(np.isnan(found), out[bands], found)
    return out
