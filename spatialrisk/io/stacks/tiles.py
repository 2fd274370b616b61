"""Tell the tiles of one image from layers over one place, by where they lie and what they hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import shapely
from rasterio.windows import Window, subdivide
from scipy.sparse.csgraph import connected_components

from spatialrisk.errors import InputError
from spatialrisk.io.rasters.sources import Source, middle
from spatialrisk.io.stacks.mosaics import Tile, mosaic

# Overlaps are shares of the smaller raster.
SLIGHT = 0.2  # the most that tiles overlap, unless their values agree
STACKED = 0.9  # rasters that overlap by this much are layers over one place
_MISALIGNED = 0.01  # of a cell
_ROUNDING = float(np.finfo("float32").eps)
_BLOCK_SIDE = 1024  # of the cells that are compared at once


def own_names(source: Source) -> tuple[str | None, ...]:
    """The names of the bands, where they are not made from the file's. Tiles share them."""
    return tuple(band.name if band.described else None for band in source.bands)


def _whole(source: Source) -> Tile:
    return Tile(source, Window(0, 0, source.grid.width, source.grid.height))


def _place(source: Source, first: Source) -> Window | None:
    """The window of `source` in the columns and rows of `first`, if the two share their cells."""
    grid = source.grid
    frame = first.grid
    if not (source.georeferenced and first.georeferenced and grid.crs == frame.crs):
        return None
    corners = np.array([[0, grid.width, 0], [0, 0, grid.height]])
    x, y = grid.transform @ tuple(corners)
    found = np.array(~frame.transform @ (x, y))
    corner = found[:, :1].round()
    if np.abs(found - corner - corners).max() > _MISALIGNED:
        return None
    if grid.periodic and corner[0, 0]:  # it lies over the other, whichever way they count longitude
        return None
    return Window(int(corner[0, 0]), int(corner[1, 0]), grid.width, grid.height)


def _short_way_round(tiles: list[Tile]) -> list[Tile]:
    """Tiles on both sides of the antimeridian, side by side."""
    frame = tiles[0].source.grid
    if not frame.geographic or frame.transform.b or frame.transform.d:
        return tiles
    turn = frame.turn / abs(frame.transform.a)
    if abs(turn - round(turn)) > _MISALIGNED:
        return tiles
    lefts, _, widths, _ = np.array([tile.place.flatten() for tile in tiles]).T
    middles = lefts + widths / 2
    turned = lefts - round(turn) * np.round((middles - middles[widths.argmax()]) / turn).astype(int)
    if np.ptp([turned, turned + widths]) >= 0.99 * np.ptp([lefts, lefts + widths]):
        return tiles
    return [
        Tile(source, Window(int(left), place.row_off, place.width, place.height))
        for (source, place), left in zip(tiles, turned, strict=True)
    ]


def _boxes(tiles: Sequence[Tile]) -> np.ndarray:
    left, top, width, height = np.array([tile.place.flatten() for tile in tiles]).T
    return shapely.box(left, top, left + width, top + height)


def _overlapping(tiles: Sequence[Tile]) -> list[tuple[int, int, float]]:
    """Each pair of tiles that share cells, with their overlap."""
    starts, sizes = np.split(np.array([tile.place.flatten() for tile in tiles]), 2, axis=1)
    boxes = _boxes(tiles)
    one, other = shapely.STRtree(boxes).query(boxes)
    sides = np.minimum(starts[one] + sizes[one], starts[other] + sizes[other])
    sides -= np.maximum(starts[one], starts[other])
    overlaps = sides.prod(axis=1) / np.minimum(sizes[one].prod(axis=1), sizes[other].prod(axis=1))
    kept = (one < other) & (overlaps > 0)
    return list(zip(one[kept].tolist(), other[kept].tolist(), overlaps[kept].tolist(), strict=True))


def _shared_values(one: Tile, other: Tile) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The first band of each tile where both have data, a block at a time, starting with a small one."""
    shared = one.place.intersection(other.place)
    for block in chain([middle(shared)], subdivide(shared, _BLOCK_SIDE, _BLOCK_SIDE)):
        ours = one.read(block, [0])
        theirs = other.read(block, [0])
        both = ~np.isnan(ours) & ~np.isnan(theirs)
        if both.any():
            yield ours[both], theirs[both]


def _are_one_image(one: Tile, other: Tile, overlap: float) -> bool:
    """Whether two overlapping rasters with like bands are tiles, and not two variables."""
    if overlap >= STACKED:
        return False
    if overlap <= SLIGHT and any(own_names(one.source)):
        return True
    seen = set()
    for ours, theirs in _shared_values(one, other):
        same = np.isclose(ours, theirs, rtol=1e-3)
        if overlap <= SLIGHT:  # tiles that were made one by one may differ at their edges
            return bool(same.mean() > 0.5)
        if not same.all():  # two years of one map would agree in most cells
            return False
        seen |= {ours.min(), ours.max()}
    return len(seen) != 1  # any two rasters may agree on one value, such as 0 at sea


def _unclear(one: Tile, other: Tile) -> InputError:
    return InputError(
        f"It is not clear whether {one.source.location} and {other.source.location} are tiles of one image "
        "or different variables. Give each variable's tiles as a pattern or a list of their own, such as "
        '"rain_*.tif" and "heat_*.tif" (in a shell, with the quotes). Or join them first, with gdalbuildvrt '
        "or QGIS's Build Virtual Raster."
    )


def _check_adjoining(tiles: Sequence[Tile]) -> None:
    """Rasters that lie apart are tiles only if their bands' or files' names say that they are one thing."""
    if any(own_names(tiles[0].source)) or len({tile.title for tile in tiles}) == 1:
        return
    pieces = shapely.get_parts(shapely.union_all(shapely.buffer(_boxes(tiles), 0.1, quad_segs=1)))
    if len(pieces) > 1:
        one, other = (tiles[shapely.intersects(_boxes(tiles), piece).argmax()] for piece in pieces[:2])
        raise InputError(
            f"The rasters {one.source.location} and {other.source.location} barely overlap each other, if at "
            "all; check that they cover the same place. If they are tiles with gaps between them, join them "
            "first, with gdalbuildvrt or QGIS's Build Virtual Raster."
        )


def _images(tiles: Sequence[Tile]) -> list[list[int]]:
    """Rasters with like bands and cells, as images that lie over one another: the numbers of their tiles."""
    places = [tile.place.flatten() for tile in tiles]
    _, firsts, place_of, uses = np.unique(
        places, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    if len(firsts) == 1:
        return [[number] for number in range(len(tiles))]
    together = np.ones((len(tiles), len(tiles)), bool)  # rasters that share no cell cannot be layers
    for one, other, overlap in _overlapping(tiles):
        # Of hundreds of layers with two extents, not every pair need be read.
        is_tried = one in firsts or other in firsts
        together[one, other] = is_tried and _are_one_image(tiles[one], tiles[other], overlap)
        together[other, one] = together[one, other]
    count, labels = connected_components(together, directed=False)
    images = [np.flatnonzero(labels == label).tolist() for label in range(count)]
    for image in (image for image in images if len(image) > 1):
        clashes = np.argwhere(~together[np.ix_(image, image)])
        if len(clashes):
            raise _unclear(*(tiles[image[at]] for at in clashes[0]))
        if (uses[place_of[image]] > 1).any():
            raise _unclear(tiles[image[0]], tiles[image[1]])
        _check_adjoining([tiles[number] for number in image])
    return images


def join_tiles(sources: Sequence[Source]) -> list[Source]:
    """`sources`, with each set of tiles as one, in the place of its first."""
    kinds: dict[tuple[str | None, ...], list[dict[int, Tile]]] = {}
    for order, source in enumerate(sources):
        for kind in kinds.setdefault(own_names(source), []):
            if place := _place(source, sources[next(iter(kind))]):
                kind[order] = Tile(source, place)
                break
        else:
            kinds[own_names(source)].append({order: _whole(source)})
    joined = {}
    for kind in chain.from_iterable(kinds.values()):
        orders = list(kind)
        tiles = _short_way_round(list(kind.values()))
        for image in _images(tiles):
            joined[orders[image[0]]] = mosaic([tiles[number] for number in image])
    return [joined[order] for order in sorted(joined)]


def _check_one_band(sources: Sequence[Source]) -> None:
    """The variables of one file count as its bands."""
    bands: dict[str, dict[str, None]] = defaultdict(dict)
    for source in sources:
        bands[source.location] |= dict.fromkeys(band.name for band in source.bands)
    for location, names in bands.items():
        if len(names) > 1:
            raise InputError(f"The raster {location} has {len(names)} bands; give a raster of one band.")


def _not_one_map(one: Source, other: Source, cause: str) -> InputError:
    return InputError(
        f"The rasters {one.location} and {other.location} are not tiles of one map: {cause}. Give one map at "
        "a time. Or, if they are parts of one, join them first, with gdalwarp or QGIS's Merge."
    )


def join_map(sources: Sequence[Source]) -> list[Source]:
    """The one map that `sources` are tiles of. Anything else is refused, since a map must stay as it is."""
    if not sources:
        return []
    _check_one_band(sources)
    first, *others = sources
    tiles = [_whole(first)]
    for source in others:
        place = _place(source, first)
        if place is None:
            raise _not_one_map(first, source, "their cells or CRS differ, and a map is never resampled")
        if len({*own_names(first), *own_names(source)} - {None}) > 1:
            raise _not_one_map(first, source, "their bands have different names")
        tiles.append(Tile(source, place))
    tiles = _short_way_round(tiles)
    for one, other, _ in _overlapping(tiles):
        for ours, theirs in _shared_values(tiles[one], tiles[other]):
            if tiles[one].place == tiles[other].place:
                raise _not_one_map(sources[one], sources[other], "they cover the same ground")
            if not np.allclose(ours, theirs, rtol=_ROUNDING, atol=0):
                raise _not_one_map(sources[one], sources[other], "their values differ where they overlap")
    return [mosaic(tiles)]
