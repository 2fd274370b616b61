"""Whether rasters can be brought to the grid of the first, and what is lost on the way."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from spatialrisk.errors import InputError
from spatialrisk.geo.grid import Grid
from spatialrisk.io.rasters.sources import Source
from spatialrisk.io.stacks.tiles import SLIGHT, STACKED, own_names

_LATTICE_SIDE = 64
_STEP = 0.01  # of a cell, for derivatives
_FINER = 2  # cells in one of the first grid, from which the loss of detail is worth a note
_JOIN_THEM = (
    "If they are tiles, join them into one raster for each variable first, with gdalwarp or QGIS's Warp and "
    "Merge: tiles are joined here only if they share their bands, CRS and cells."
)


class Footprint(NamedTuple):
    """How one grid lies on another."""

    overlap: float  # as a share of the smaller grid
    cells: float  # of the other grid, in a typical cell of the one
    span: tuple[float, float]  # the other grid's rows and columns in that cell


def not_georeferenced(source: Source) -> InputError:
    return InputError(
        f"The raster {source.location} is not georeferenced: nothing says where its cells lie. Put its world "
        "file (such as .tfw) beside it, or export it again with its coordinates."
    )


@lru_cache
def _transformer(source: CRS, target: CRS) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


def centres_in(grid: Grid, rows: np.ndarray, columns: np.ndarray, crs: CRS | None) -> np.ndarray:
    """The centres of cells of `grid` in `crs`, with x and y along a last axis."""
    x, y = grid.transform @ (columns + 0.5, rows + 0.5)
    if grid.crs and crs and grid.crs != crs:
        x, y = _transformer(grid.crs, crs).transform(x, y)
    return np.stack([x, y], axis=-1)


def _seen_from(grid: Grid, other: Grid) -> tuple[float, np.ndarray]:
    """The share of `grid` that lies on `other`, and Jacobians there of the other's cells by its own."""
    steps = (np.arange(_LATTICE_SIDE) + 0.5) / _LATTICE_SIDE
    rows, columns = (axis.ravel() - 0.5 for axis in np.meshgrid(steps * grid.height, steps * grid.width))
    here, below, beside = (
        np.column_stack(other.position(centres_in(grid, rows + down, columns + across, other.crs)))
        for down, across in ((0, 0), (_STEP, 0), (0, _STEP))
    )
    held = other.holds(*here.T)
    return float(held.mean()), np.stack([below - here, beside - here], axis=2)[held] / _STEP


@lru_cache
def footprint(grid: Grid, other: Grid) -> Footprint:
    share, jacobians = _seen_from(grid, other)
    reverse_share, reverse_jacobians = _seen_from(other, grid)
    if reverse_share > share:
        share = reverse_share
        jacobians = np.linalg.pinv(reverse_jacobians)
    if not share:
        return Footprint(overlap=0.0, cells=1.0, span=(1.0, 1.0))
    rows, columns = np.median(np.linalg.norm(jacobians, axis=2), axis=0).round(4).tolist()
    cells = float(np.median(np.abs(np.linalg.det(jacobians))))
    return Footprint(overlap=share, cells=cells, span=(rows, columns))


def _compare(one: Source, other: Source) -> Footprint:
    try:
        return footprint(one.grid, other.grid)
    except ProjError as error:
        raise InputError(
            f"The CRS of {other.location} cannot be converted to that of {one.location}; give both in one."
        ) from error


def _in_two_zones(one: CRS | None, other: CRS | None) -> bool:
    """Whether two systems are one projection with different parameters, as the zones of UTM are."""
    first, second = (crs.to_2d().coordinate_operation if crs else None for crs in (one, other))
    if not (first and second and first.method_name == second.method_name):
        return False
    return [each.value for each in first.params] != [each.value for each in second.params]


def _refuse_loose_tiles(one: Source, other: Source) -> None:
    """Tiles that could not be joined must not pass as two variables, of which only the overlap is used."""
    if own_names(one) != own_names(other) or one.grid == other.grid:
        return
    is_named = any(own_names(one))
    in_two_zones = _in_two_zones(one.grid.crs, other.grid.crs)
    overlap, cells, _ = _compare(one, other)
    if is_named and in_two_zones:  # at the edge of a region, one zone's tile may lie within the other's
        overlap = min(_seen_from(one.grid, other.grid)[0], _seen_from(other.grid, one.grid)[0])
    has_like_cells = np.isclose(cells, 1, rtol=0.01)
    if (overlap < STACKED and (is_named or in_two_zones)) or (overlap <= SLIGHT and has_like_cells):
        how_far = "barely overlap each other" if overlap <= SLIGHT else f"overlap by only {overlap:.0%}"
        raise InputError(
            f"The rasters {one.location} and {other.location} have like bands, and {how_far}. {_JOIN_THEM} "
            "If they are different variables, cut them to one extent."
        )


def check_alignment(sources: Sequence[Source]) -> list[str]:
    """Refuse rasters that cannot be laid over the first. Returns notes on those that can."""
    first = sources[0]
    comparable = {(first.grid, own_names(first)): first}
    finer = {}
    for source in sources:
        aligned = source.grid.matches(first.grid)
        if not source.georeferenced and (source.grid.crs or not aligned):
            raise not_georeferenced(source)
        if not (aligned or first.georeferenced):
            raise not_georeferenced(first)
        if (source.grid.crs is None) != (first.grid.crs is None):  # known once both have a CRS
            continue
        comparable.setdefault((first.grid if aligned else source.grid, own_names(source)), source)
        if aligned:
            continue
        overlap, cells, _ = _compare(first, source)
        if not overlap:
            raise InputError(
                f"The rasters {first.location} and {source.location} barely overlap each other, if at all; "
                f"check that they cover the same place, and their CRS. {_JOIN_THEM}"
            )
        if cells > _FINER:
            finer[source.label] = cells
    if len({grid for grid, _ in comparable}) > 1:
        for one, other in combinations(comparable.values(), 2):
            _refuse_loose_tiles(one, other)
    if not first.georeferenced:
        return [f"As {first.label} is not georeferenced, its columns and rows were taken as x and y."]
    if not finer:
        return []
    finest = max(finer, key=finer.__getitem__)
    others = f" (and {len(finer) - 1} more)" if len(finer) > 1 else ""
    return [
        f"All rasters were brought to the grid of the first, {first.label}, whose cells are "
        f"{finer[finest] ** 0.5:,.1f} times as wide as those of {finest}{others}. To keep the finer detail, "
        f"put {finest} first."
    ]
