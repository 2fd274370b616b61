"""Open every layer and raster of a job, in one CRS."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import fallback_crs, reprojected, with_crs
from spatialrisk.io.layers.opening import as_layer, is_layer, single_points
from spatialrisk.io.layers.polygons import as_polygons, outline_of
from spatialrisk.io.output.destinations import files_named
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.study.checks.band_names import named_like
from spatialrisk.study.columns.values import MOST_SAMPLES
from spatialrisk.study.design.sheet import open_samples
from spatialrisk.study.request import Request
from spatialrisk.study.zones import Zones, read_zones

_OF_SEVERAL = "map "  # before the name of one of several


@dataclass(frozen=True, kw_only=True)
class Inputs:
    crs: CRS | None
    samples: gpd.GeoDataFrame
    points: gpd.GeoDataFrame | None  # the target, if it is a layer
    own_points: gpd.GeoSeries | None  # its shapes, in its own CRS and under its own index
    predictors: Stack | None  # the target, if it is rasters
    sample_predictors: Stack | None  # to read at the samples in their place
    map: Stack | None
    maps: dict[str, Stack]
    strata: Stack | None
    area: shapely.Geometry | None
    training: gpd.GeoDataFrame | None
    target_group: gpd.GeoDataFrame | None
    zones: Zones | None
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
    source: Any, what: str, coords: Sequence[str] | None, reserved: Collection[str], encoding: str | None
) -> gpd.GeoDataFrame:
    """A layer that may, unlike the samples, lack the named coordinate columns."""
    layer = as_layer(source, what, (), encoding=encoding)
    if layer.geometry.isna().all():
        own = coords if coords and set(coords) <= set(layer) else None
        layer = as_layer(layer.drop(columns="geometry"), what, own, reserved=reserved)
    return single_points(layer).reset_index(drop=True)


def own_shapes(layer: gpd.GeoDataFrame, source: Any, fallback: CRS | None) -> gpd.GeoSeries:
    """The shapes of `layer`, under the index of the table that it was made from."""
    shapes = layer.geometry if layer.crs else layer.geometry.set_crs(fallback)
    same_rows = isinstance(source, pd.DataFrame | pd.Series) and len(source) == len(layer)
    return shapes.set_axis(source.index) if same_rows else shapes


def _open_rasters(target: Any, request: Request) -> dict[str, Stack]:
    """Open the rasters, in the order in which they would give the target its grid."""
    rasters = {
        "map": (Stack.open_map, request.map_raster),
        **{_OF_SEVERAL + name: (Stack.open_map, raster) for name, raster in request.maps.items()},
        "predictors": (Stack.open, target),
        "strata": (Stack.open_map, request.design.raster),
        "sample_predictors": (Stack.open, request.sample_predictors),
    }
    stacks = {
        name: read(raster, request.categorical)
        for name, (read, raster) in rasters.items()
        if raster is not None
    }
    if {"predictors", "map"} <= set(stacks):  # their first no longer gives the grid, as a note may say
        own_notes = (note for source in stacks["predictors"].sources for note in source.notes)
        stacks["predictors"] = replace(stacks["predictors"], notes=tuple(own_notes))
    if {"predictors", "sample_predictors"} <= set(stacks):
        stacks["sample_predictors"] = named_like(stacks["sample_predictors"], stacks["predictors"])
    return stacks


def _extent(points: gpd.GeoDataFrame | None, stacks: dict[str, Stack]) -> tuple[float, ...] | None:
    """The bounds of a target that is points or rasters."""
    if points is not None:
        return tuple(points.total_bounds) if np.isfinite(points.total_bounds).all() else None
    of_target = (stack for name, stack in stacks.items() if name != "sample_predictors")
    return next((stack.grid.outline().bounds for stack in of_target), None)


def open_inputs(samples: Any, target: Any, request: Request) -> Inputs:
    """The CRS is the finished map's, the first raster's, or else the samples'."""
    if isinstance(target, list | tuple) and len(target) == 1:
        target = target[0]
    coords = request.coords
    encoding = request.encoding
    if request.zone_name is not None and request.zones is None:
        raise InputError("zone_name= names a column of the zones; pass them with zones=.")
    reserved = [*request.columns().values(), *request.labels]
    layer = open_samples(samples, "the samples", coords, reserved=reserved, encoding=encoding)
    layers = {"the samples": single_points(layer)}
    tables = {
        "the target": target if is_layer(target) else None,
        "the training locations": request.training,
        "the target group": request.target_group,
    }
    for name, source in tables.items():
        if source is not None:
            layers[name] = beside_samples(source, name, coords, reserved, encoding)
    for name, source in {"the area": request.area, "the zones": request.zones}.items():
        if source is not None:
            layers[name] = as_polygons(source, name, encoding)
    stacks = _open_rasters(None if "the target" in layers else target, request)

    grids = {name: grid for stack in stacks.values() for name, grid in stack.layers().items()}
    fallback = fallback_crs(grids | layers, request.crs)
    aliases = {name: name.split(" ", 1) for name in stacks}
    stacks = {
        name: request.nodata.in_stack(stack.with_crs(fallback), *aliases[name])
        for name, stack in stacks.items()
    }
    columns = [name for layer in layers.values() for name in layer]
    request.nodata.check_names(
        [*(name for own, stack in stacks.items() for name in (*aliases[own], *stack.names)), *columns]
    )
    notes = [note for layer in layers.values() for note in layer.attrs["notes"]]
    notes += [note for stack in stacks.values() for note in stack.notes]
    files = [Path(file) for layer in layers.values() for file in layer.attrs["files"]]
    files += [file for stack in stacks.values() for file in stack.files]
    systems = [*(stack.grid.crs for stack in stacks.values()), *(layer.crs for layer in layers.values())]
    common = systems[0] or fallback or next(filter(None, systems), None)
    points = layers.get("the target")
    own_points = None if points is None else own_shapes(points, target, fallback)
    outline = layers.pop("the area", None)
    polygons = layers.pop("the zones", None)
    layers = {name: reprojected(layer, fallback, common, name) for name, layer in layers.items()}
    extent = _extent(layers.get("the target"), stacks)
    shape = None if outline is None else outline_of(outline, fallback, common, extent=extent)
    named = None
    if polygons is not None:
        extent = extent or (shape and shape.bounds) or _extent(layers["the samples"], {})
        named = read_zones(
            with_crs(polygons, fallback, common, "the zones"), request.zone_name, common, extent
        )
    return Inputs(
        crs=common,
        samples=layers["the samples"],
        points=layers.get("the target"),
        own_points=own_points,
        predictors=stacks.get("predictors"),
        sample_predictors=stacks.get("sample_predictors"),
        map=stacks.get("map"),
        maps={name: stacks[_OF_SEVERAL + name] for name in request.maps},
        strata=stacks.get("strata"),
        area=shape,
        training=layers.get("the training locations"),
        target_group=layers.get("the target group"),
        zones=named,
        notes=tuple(dict.fromkeys(notes)),
        files=(*files, *files_named(request.legend, request.colours, request.design.areas)),
    )


def with_label(samples: Any, label: Any, encoding: str | None) -> tuple[Any, str]:
    """Labels that were given as an array become a column."""
    if isinstance(label, str):
        return samples, label
    table = as_layer(samples, "the samples", (), encoding=encoding, most_rows=MOST_SAMPLES)
    if np.shape(label) != (len(table),):
        raise InputError(f"label= must name a column, or hold a value for each of the {len(table)} samples.")
    table = table if table.geometry.notna().any() else table.drop(columns="geometry")
    name = "label"
    while name in table:
        name += "_"
    return table.assign(**{name: np.asarray(label)}), name
