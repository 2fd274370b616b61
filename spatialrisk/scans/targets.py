"""The target, as rasters or as a layer, and the sample of its cells that stands for it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from spatialrisk.errors import InputError
from spatialrisk.geo.areas import members, spread_over, square_metres, within
from spatialrisk.geo.crs import Plane
from spatialrisk.geo.grid import clipped, overlap
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.numerics.matrices import subsample
from spatialrisk.progress import Progress
from spatialrisk.scans.census import Bands, take_census
from spatialrisk.scans.extract import values_at
from spatialrisk.scans.tally import Drawn, MapReader, Tally, draw_raster, tally_raster

CELLS = 20_000
_LEAST_POINTS = 20  # in a zone of a target that is an area


def _stamp(file: Path) -> tuple[int, int] | None:
    if not file.exists():
        return None
    status = file.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, kw_only=True)
class _Sampled:
    cells: pd.DataFrame
    xy: np.ndarray | None
    size: int  # valid cells or rows in all
    nodata_share: float
    area: shapely.Geometry | None  # that it was cut to
    window: shapely.Geometry | None  # where it is valid, if that is known
    empty_share: float = 0.0  # the part of `nodata_share` that has no data in any band
    square_metres: float | None = None
    class_areas: pd.Series = field(default_factory=pd.Series)
    as_given: dict[str, pd.Series] = field(default_factory=dict)  # a layer's columns that had to be cleaned


@dataclass(frozen=True, kw_only=True)
class RasterTarget(_Sampled):
    stack: Stack
    listed: np.ndarray  # the distinct values of the band that holds predictions
    stamps: dict[Path, tuple[int, int] | None]  # of its files, when the cells were read

    def check_unchanged(self) -> None:
        """Rasters are read again for every map, which must be of the values that were assessed."""
        touched = [file for file, stamp in self.stamps.items() if _stamp(file) != stamp]
        if not touched or self.xy is None:
            return
        values = values_at(self.stack, self.xy)[0]
        if not np.allclose(values, self.cells[self.stack.names], rtol=1e-6, atol=0, equal_nan=True):
            raise InputError(
                f"{touched[0]} has changed since it was read; put it back, or run the job again."
            )

    def distinct(self, column: str) -> pd.Series:
        """The predictions anywhere in the target: the sampled cells may miss a rare class."""
        return pd.Series(self.listed)

    def _cut(self, zones: np.ndarray) -> np.ndarray:
        return zones if self.area is None else clipped(zones, self.area, self.stack.grid.crs)

    def draw(self, zones: np.ndarray, size: int, seed: int) -> Iterator[Drawn]:
        """Draw up to `size` of the valid cells in each zone."""
        return draw_raster(self.stack, self._cut(zones), size, seed)

    def tally(self, zones: np.ndarray, reader: MapReader) -> list[Tally]:
        """Tally the map over the valid cells of each zone, and last over them all."""
        return tally_raster(self.stack, self.area, self._cut(zones), reader)

    def as_layer(self) -> tuple[gpd.GeoDataFrame, np.ndarray]:
        """The sampled cells, and which are valid."""
        layer = gpd.GeoDataFrame(self.cells, geometry=shapely.points(self.xy), crs=self.stack.grid.crs)
        return layer, np.ones(len(layer), bool)


@dataclass(frozen=True, kw_only=True)
class LayerTarget(_Sampled):
    layer: gpd.GeoDataFrame  # every row
    layer_xy: np.ndarray
    drawn: np.ndarray  # the rows that are the sampled cells
    valid: np.ndarray
    plane: Plane
    own_shapes: gpd.GeoSeries | None = None  # in the user's CRS, and under the user's index

    def distinct(self, column: str) -> pd.Series:
        return self.layer[column][self.valid].drop_duplicates()

    def draw(self, zones: np.ndarray, size: int, seed: int) -> Iterator[Drawn]:
        valid = np.flatnonzero(self.valid)
        rng = np.random.default_rng(seed)
        for zone, inside in zip(zones, members(zones, self.layer_xy[valid], self.plane.crs), strict=True):
            rows = valid[subsample(inside, size, rng)]
            table = self.layer[list(self.cells)].iloc[rows]
            drawn = Drawn(table, self.layer_xy[rows], np.ones(len(rows)), len(inside), None)
            yield self._with_ground(drawn, zone, rng) if self.square_metres else drawn

    def _with_ground(self, drawn: Drawn, zone: shapely.Geometry, rng: np.random.Generator) -> Drawn:
        """Where the rows are points that stand for the area, a zone too small for them gets its own."""
        shape = overlap(zone, self.area, self.plane.crs)
        if not shape.area:
            return drawn
        ground = square_metres(shape, self.plane, n_points=max(len(drawn.xy), _LEAST_POINTS))
        assert ground is not None and self.square_metres is not None
        if len(drawn.xy) >= _LEAST_POINTS:
            return drawn._replace(square_metres=ground)
        xy = spread_over(shape, _LEAST_POINTS, self.plane, rng)
        size = self.size * ground / self.square_metres
        return Drawn(pd.DataFrame(index=range(len(xy))), xy, np.ones(len(xy)), size, ground)

    def tally(self, zones: np.ndarray, reader: MapReader) -> list[Tally]:
        valid = np.flatnonzero(self.valid)
        read = subsample(valid, round(reader.chance * len(valid)), np.random.default_rng(reader.seed))
        predicted = reader.read(self.layer.iloc[read], None if self.xy is None else self.layer_xy[read])
        in_zones = members(zones, self.layer_xy[read], self.plane.crs) if len(zones) else []
        return [
            Tally(
                reader.sums(predicted[rows], np.ones(len(rows))),
                weight=len(rows),
                n_read=len(rows),
                n_cells=round(len(rows) * len(valid) / len(read)),
            )
            for rows in (*in_zones, np.arange(len(read)))
        ]

    def as_layer(self) -> tuple[gpd.GeoDataFrame, np.ndarray]:
        return self.layer, self.valid


Target: TypeAlias = RasterTarget | LayerTarget


def raster_target(
    stack: Stack, area: shapely.Geometry | None, *, bands: Bands, seed: int, progress: Progress
) -> RasterTarget:
    census = take_census(stack, area, CELLS, seed, partial(progress, "Reading the target"), bands)
    needed = [name for name in stack.names if name != bands.optional]
    return RasterTarget(
        cells=census.values,
        xy=census.xy,
        size=census.cells,
        nodata_share=census.nodata_share,
        empty_share=census.empty_share,
        area=area,
        window=census.footprint
        if area is None
        else overlap(area, census.footprint, stack.grid.crs) or census.footprint,
        square_metres=census.area if stack.grid.crs else None,
        class_areas=census.class_areas,
        stack=stack.select(needed or stack.names),
        listed=census.distinct,
        stamps={file: _stamp(file) for file in stack.files},
    )


def points_over(area: shapely.Geometry, plane: Plane, seed: int) -> gpd.GeoDataFrame:
    xy = spread_over(area, CELLS, plane, np.random.default_rng(seed))
    return gpd.GeoDataFrame(geometry=shapely.points(xy), crs=plane.crs)


def layer_target(
    layer: gpd.GeoDataFrame, area: shapely.Geometry | None, *, needed: Sequence[str], plane: Plane, seed: int
) -> LayerTarget:
    xy = coordinates(layer)
    placed = np.isfinite(xy).all(axis=1)
    if area is not None and not placed.any():
        raise InputError("The target has no coordinates, so area= cannot cut it; name them with coords=.")
    wanted = np.ones(len(layer), bool) if area is None else within(area, xy, plane)
    if not wanted.any():
        raise InputError("The area does not overlap the target; check area= and its CRS.")
    filled = layer[list(needed)].notna()
    valid = wanted & filled.all(axis=1).to_numpy() & (placed | ~placed.any())
    if not valid.any():
        raise InputError(
            f"No row of the target has every feature; {filled.sum().idxmin()!r} is the emptiest: leave it "
            "out with features=."
        )
    rows = subsample(np.flatnonzero(valid), CELLS, np.random.default_rng(seed))
    return LayerTarget(
        cells=pd.DataFrame(layer.iloc[rows][list(needed)]).reset_index(drop=True),
        xy=xy[rows] if placed.any() else None,
        size=int(valid.sum()),
        nodata_share=float(1 - valid.sum() / wanted.sum()),
        area=area,
        window=area,
        layer=layer,
        layer_xy=xy,
        drawn=rows,
        valid=valid,
        plane=plane,
    )
