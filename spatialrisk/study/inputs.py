"""Open every layer and raster of a job, in one CRS."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from spatialrisk.errors import InputError
from spatialrisk.geodata.crs import as_crs, fallback_crs, reprojected
from spatialrisk.geodata.destinations import files_named
from spatialrisk.geodata.layers import as_layer, is_layer, single_points
from spatialrisk.geodata.polygons import as_polygons, dissolved
from spatialrisk.geodata.stack import Stack
from spatialrisk.study.roles import Roles
from spatialrisk.study.sheet import open_samples


class StatedPlace(NamedTuple):
    """What the user said of inputs that do not say where they are."""

    coords: Sequence[str] | None
    crs: CRS | None


@dataclass(frozen=True, kw_only=True)
class Inputs:
    stated: StatedPlace
    crs: CRS | None
    samples: gpd.GeoDataFrame
    points: gpd.GeoDataFrame | None  # the target, if it is a layer
    own_points: gpd.GeoSeries | None  # its shapes, in its own CRS and under its own index
    predictors: Stack | None  # the target, if it is rasters
    map: Stack | None
    strata: Stack | None
    area: shapely.Geometry | None
    training: gpd.GeoDataFrame | None
    zones: gpd.GeoDataFrame | None
    notes: tuple[str, ...]  # on what the readers decided
    files: tuple[Path, ...]

    @property
    def has_target(self) -> bool:
        return any(
            part is not None for part in (self.points, self.predictors, self.map, self.strata, self.area)
        )

    def warn(self) -> None:
        """Give the notes as warnings, for a result that has no notes of its own."""
        for note in self.notes:
            warnings.warn(note, stacklevel=3)


def beside_samples(
    source: Any, what: str, coords: Sequence[str] | None, reserved: Collection[str]
) -> gpd.GeoDataFrame:
    """A layer that may, unlike the samples, lack the named coordinate columns."""
    layer = as_layer(source, what, ())
    if layer.geometry.isna().all():
        own = coords if coords and set(coords) <= set(layer) else None
        layer = as_layer(layer.drop(columns="geometry"), what, own, reserved=reserved)
    return single_points(layer).reset_index(drop=True)


def own_shapes(layer: gpd.GeoDataFrame, source: Any, fallback: CRS | None) -> gpd.GeoSeries:
    """The shapes of `layer`, under the index of the table that it was made from."""
    shapes = layer.geometry if layer.crs else layer.geometry.set_crs(fallback)
    same_rows = isinstance(source, pd.DataFrame | pd.Series) and len(source) == len(layer)
    return shapes.set_axis(source.index) if same_rows else shapes


def open_inputs(
    samples: Any,
    target: Any,
    *,
    coords: Sequence[str] | None = None,
    crs: Any = None,
    roles: Roles | None = None,
    area: Any = None,
    map_raster: Any = None,
    training: Any = None,
    zones: Any = None,
) -> Inputs:
    """The CRS is the first raster's, or else the samples'."""
    if isinstance(target, list | tuple) and len(target) == 1:
        target = target[0]
    roles = roles or Roles()
    reserved = list(roles.columns().values())
    layer = open_samples(samples, "the samples", coords, reserved=reserved)
    layers = {"the samples": single_points(layer)}
    rasters = {"predictors": target, "map": map_raster, "strata": roles.design.raster}
    if is_layer(target):
        layers["the target"] = beside_samples(rasters.pop("predictors"), "the target", coords, reserved)
    if area is not None:
        layers["the area"] = as_polygons(area, "the area")
    if training is not None:
        layers["the training locations"] = beside_samples(
            training, "the training locations", coords, reserved
        )
    if zones is not None:
        layers["the zones"] = as_polygons(zones, "the zones")
    stacks = {
        name: Stack.open(raster, roles.categorical) for name, raster in rasters.items() if raster is not None
    }
    for name, option in (("map", "map_raster"), ("strata", "strata")):
        if name in stacks and len(stacks[name].bands) > 1:
            raise InputError(
                f"The {name} raster has {len(stacks[name].bands)} bands; give {option}= a raster of one band."
            )

    grids = {name: grid for stack in stacks.values() for name, grid in stack.layers().items()}
    fallback = fallback_crs(grids | layers, crs)
    stacks = {name: roles.nodata.in_stack(stack.with_crs(fallback), name) for name, stack in stacks.items()}
    columns = [name for layer in layers.values() for name in layer]
    roles.nodata.check_names(
        [*stacks, *(name for stack in stacks.values() for name in stack.names), *columns]
    )
    notes = [note for layer in layers.values() for note in layer.attrs["notes"]]
    notes += [note for stack in stacks.values() for note in stack.notes]
    files = [Path(file) for layer in layers.values() for file in layer.attrs["files"]]
    files += [file for stack in stacks.values() for file in stack.files]
    systems = [*(stack.grid.crs for stack in stacks.values()), *(layer.crs for layer in layers.values())]
    common = systems[0] or fallback or next(filter(None, systems), None)
    points = layers.get("the target")
    own_points = None if points is None else own_shapes(points, target, fallback)
    layers = {name: reprojected(layer, fallback, common, name) for name, layer in layers.items()}
    return Inputs(
        stated=StatedPlace(coords, as_crs(crs)),
        crs=common,
        samples=layers["the samples"],
        points=layers.get("the target"),
        own_points=own_points,
        predictors=stacks.get("predictors"),
        map=stacks.get("map"),
        strata=stacks.get("strata"),
        area=None if area is None else dissolved(layers["the area"]),
        training=layers.get("the training locations"),
        zones=layers.get("the zones"),
        notes=tuple(dict.fromkeys(notes)),
        files=(*files, *files_named(roles.legend, roles.colours, roles.design.areas)),
    )


def with_label(samples: Any, label: Any) -> tuple[Any, str]:
    """Labels that were given as an array become a column."""
    if isinstance(label, str):
        return samples, label
    table = as_layer(samples, "the samples", ())
    if np.shape(label) != (len(table),):
        raise InputError(f"label= must name a column, or hold a value for each of the {len(table)} samples.")
    table = table if table.geometry.notna().any() else table.drop(columns="geometry")
    name = "label"
    while name in table:
        name += "_"
    return table.assign(**{name: np.asarray(label)}), name
