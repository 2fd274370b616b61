"""Open every layer and raster of a job, in one CRS."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS

from spatialrisk.errors import InputError
from spatialrisk.geodata.crs import fallback_crs, reprojected
from spatialrisk.geodata.layers import as_layer, as_polygons, is_layer
from spatialrisk.geodata.stack import Stack


@dataclass(frozen=True)
class Inputs:
    crs: CRS | None
    samples: gpd.GeoDataFrame
    points: gpd.GeoDataFrame | None  # the target, if it is a layer
    predictors: Stack | None  # the target, if it is rasters
    map: Stack | None
    strata: Stack | None
    area: shapely.Geometry | None
    training: gpd.GeoDataFrame | None
    zones: gpd.GeoDataFrame | None


def _beside_samples(source: Any, what: str, coords: Sequence[str] | None) -> gpd.GeoDataFrame:
    """A layer that may, unlike the samples, lack the named coordinate columns."""
    layer = as_layer(source, what, ())
    if layer.geometry.notna().any():
        return layer
    return as_layer(
        layer.drop(columns="geometry"), what, coords if coords and set(coords) <= set(layer) else None
    )


def open_inputs(
    samples: Any,
    target: Any,
    *,
    coords: Sequence[str] | None = None,
    crs: Any = None,
    categorical: Sequence[str] = (),
    area: Any = None,
    map_raster: Any = None,
    strata: Any = None,
    training: Any = None,
    zones: Any = None,
) -> Inputs:
    """The CRS is the first raster's, or else the samples'."""
    if isinstance(target, list | tuple) and len(target) == 1:
        target = target[0]
    points = _beside_samples(target, "the target", coords) if is_layer(target) else None
    layers = {
        "the samples": as_layer(samples, "the samples", coords),
        "the target": points,
        "the area": None if area is None else as_polygons(area, "the area"),
        "the training locations": None
        if training is None
        else _beside_samples(training, "the training locations", coords),
        "the zones": None if zones is None else as_polygons(zones, "the zones"),
    }
    rasters = [target if points is None else None, map_raster, strata]
    stacks = [None if raster is None else Stack.open(raster, categorical) for raster in rasters]
    grids = {name: grid for stack in stacks if stack for name, grid in stack.layers().items()}
    fallback = fallback_crs(grids | layers, crs)
    stacks = [stack and stack.with_crs(fallback) for stack in stacks]
    owners = [
        *(stack.grid for stack in stacks if stack),
        *(layer for layer in layers.values() if layer is not None),
    ]
    common = owners[0].crs or fallback or next((owner.crs for owner in owners if owner.crs), None)
    placed = {
        name: None if layer is None else reprojected(layer, fallback, common, name)
        for name, layer in layers.items()
    }
    samples, points, outline, training, zones = placed.values()
    if stacks[1] and len(stacks[1].bands) > 1:
        raise InputError(f"The map has {len(stacks[1].bands)} bands; give --map a raster of one band.")
    region = None if outline is None else shapely.union_all(outline.make_valid().values)
    return Inputs(common, samples, points, stacks[0], stacks[1], stacks[2], region, training, zones)


def with_label(samples: Any, label: Any) -> tuple[Any, str]:
    """Labels that were given as an array become a column."""
    if isinstance(label, str):
        return samples, label
    table = as_layer(samples, "the samples", ())
    if np.shape(label) != (len(table),):
        raise InputError(f"label must name a column, or hold a value for each of the {len(table)} samples.")
    table = table if table.geometry.notna().any() else table.drop(columns="geometry")
    return table.assign(label=np.asarray(label)), "label"


def as_seed(random_state: Any) -> int:
    """The seed, or a new one for None, so that a result can always record its own."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(random_state, int | np.integer) or not 0 <= random_state < 2**32:
        raise InputError(f"The seed must be a whole number from 0 to 2³² − 1, not {random_state!r}.")
    return int(random_state)
