"""The target in any of its forms, and the sample of its cells that stands for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from spatialrisk.errors import InputError
from spatialrisk.geodata.areas import spread_over, within
from spatialrisk.geodata.census import Bands, take_census
from spatialrisk.geodata.crs import Plane
from spatialrisk.geodata.layers import coordinates
from spatialrisk.geodata.stack import Stack
from spatialrisk.weights.inputs import subsample
from spatialrisk.workflows.progress import Progress

CELLS = 20_000
MAPPED, STRATUM = "map_value", "map_stratum"


@dataclass(frozen=True)
class Target:
    cells: pd.DataFrame  # the sampled cells or rows
    xy: np.ndarray | None
    size: int  # valid cells or rows in all
    nodata_share: float
    window: shapely.Geometry | None = None  # the valid area
    stack: Stack | None = None  # for rasters
    area: shapely.Geometry | None = None
    layer: gpd.GeoDataFrame | None = None  # for points or a table: every row
    valid: np.ndarray | None = None
    square_metres: float | None = None
    class_areas: pd.Series = field(default_factory=pd.Series)
    map_values: np.ndarray | None = None  # the distinct ones of the band that holds predictions

    def predictions(self, column: str) -> pd.Series | None:
        """The values that `column` takes anywhere in the target: the sampled cells may miss a rare class."""
        if column not in self.cells:
            return None
        if self.layer is not None:
            return self.layer[column][self.valid].drop_duplicates()
        return pd.Series(self.map_values)

    def as_layer(self, crs: Any) -> tuple[gpd.GeoDataFrame, np.ndarray]:
        """Every row of a point target, or a raster's sampled cells; and which can be assessed."""
        if self.layer is not None and self.valid is not None:
            return self.layer, self.valid
        return gpd.GeoDataFrame(self.cells, geometry=shapely.points(self.xy), crs=crs), np.ones(
            len(self.cells), bool
        )


def from_rasters(
    stack: Stack,
    area: shapely.Geometry | None,
    seed: int,
    progress: Progress,
    tally: str | None = None,
    predicted: str | None = None,
) -> Target:
    bands = Bands(tally, next((name for name in (MAPPED, predicted) if name in stack.names), None), STRATUM)
    census = take_census(stack, area, CELLS, seed, partial(progress, "Reading the target"), bands)
    return Target(
        census.values,
        census.xy,
        census.cells,
        census.nodata_share,
        window=census.footprint if area is None else (census.footprint & area) or census.footprint,
        stack=stack,
        area=area,
        square_metres=census.area if stack.grid.crs else None,
        class_areas=census.class_areas,
        map_values=census.distinct,
    )


def points_over(area: shapely.Geometry, plane: Plane, seed: int) -> gpd.GeoDataFrame:
    xy = spread_over(area, CELLS, plane, np.random.default_rng(seed))
    return gpd.GeoDataFrame(geometry=shapely.points(xy), crs=plane.crs)


def from_layer(
    layer: gpd.GeoDataFrame, needed: Sequence[str], area: shapely.Geometry | None, plane: Plane, seed: int
) -> Target:
    xy = coordinates(layer)
    placed = np.isfinite(xy).all(axis=1)
    if area is not None and not placed.any():
        raise InputError("The target has no coordinates, so --area cannot cut it; name them with --coords.")
    wanted = np.ones(len(layer), bool) if area is None else within(area, xy, plane)
    if not wanted.any():
        raise InputError("The area does not overlap the target; check --area and its CRS.")
    filled = layer[list(needed)].notna()
    valid = wanted & filled.all(axis=1).to_numpy() & (placed | ~placed.any())
    if not valid.any():
        raise InputError(
            f"No row of the target has every feature; {filled.sum().idxmin()!r} is the emptiest: leave it "
            f"out with --features."
        )
    rows = subsample(np.flatnonzero(valid), CELLS, np.random.default_rng(seed))
    cells = pd.DataFrame(layer.iloc[rows][list(needed)]).reset_index(drop=True)
    lost = float(1 - valid.sum() / wanted.sum())
    return Target(
        cells,
        xy[rows] if placed.any() else None,
        int(valid.sum()),
        lost,
        area,
        area=area,
        layer=layer,
        valid=valid,
    )
