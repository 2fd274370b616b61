"""The target's cells, with the columns that a job needs of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import geopandas as gpd
import shapely

from spatialrisk.errors import InputError
from spatialrisk.geo.areas import square_metres
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.progress import Progress
from spatialrisk.scans.census import Bands
from spatialrisk.scans.targets import LayerTarget, Target, layer_target, points_over, raster_target
from spatialrisk.study.columns.cleaning import clean_target, with_values
from spatialrisk.study.columns.values import as_numbers
from spatialrisk.study.inputs import Inputs
from spatialrisk.study.request import MAPPED, STRATUM, Request
from spatialrisk.study.samples import with_raster_values
from spatialrisk.study.schema import Schema


def joint_stack(inputs: Inputs, features: Sequence[str]) -> Stack | None:
    """One stack of the predictors in use, the map and the strata."""
    stack = inputs.predictors
    if stack:
        bands = set(stack.names)
        stack = stack.select([name for name in features if name in bands])
    if inputs.map:
        stack = (stack or Stack((), ())).with_map(MAPPED, inputs.map)
    if inputs.strata:
        stack = (stack or Stack((), ())).with_classes(STRATUM, inputs.strata)
    return stack


def read_target(
    inputs: Inputs, request: Request, schema: Schema, *, stack: Stack | None, seed: int, progress: Progress
) -> Target:
    if stack and inputs.points is None:
        listed = next((name for name in (MAPPED, request.predicted) if name in stack.names), None)
        bands = Bands(tallied=request.design.band, listed=listed, optional=STRATUM)
        return raster_target(stack, inputs.area, bands=bands, seed=seed, progress=progress)

    layer = points_over(inputs.area, schema.plane, seed) if inputs.points is None else inputs.points
    if stack:
        layer = with_raster_values(layer, stack)
    target = read_layer_target(layer, request, schema, area=inputs.area, seed=seed)
    if target.xy is None and inputs.zones is not None:
        raise InputError("zones= needs a target with coordinates; name them with coords=.")
    # Points that were spread over an area stand for its ground. The user's own may stand for anything.
    covered = square_metres(inputs.area, schema.plane) if inputs.points is None else None
    return replace(target, own_shapes=inputs.own_points, square_metres=covered)


def read_layer_target(
    layer: gpd.GeoDataFrame, request: Request, schema: Schema, *, area: shapely.Geometry | None, seed: int
) -> LayerTarget:
    needed = [name for name in schema.features if name not in schema.axes]
    amounts = [name for name in needed if name not in schema.categorical]
    cleaned = clean_target(layer, request, needed, amounts)
    cleaned |= {name: as_numbers(cleaned[name], "the target") for name in amounts}
    as_given = {name: layer[name] for name in cleaned if not cleaned[name].equals(layer[name])}
    layer = with_values(layer, cleaned)
    for name in filter(None, (MAPPED, request.predicted, request.time)):
        if name not in needed and name in layer and layer[name].notna().any():
            needed.append(name)
    target = layer_target(layer, area, needed=needed, plane=schema.plane, seed=seed)
    if target.xy is None and schema.axes:
        raise InputError("The features would be the coordinates, but the target has none; pass coords=.")
    return replace(target, as_given=as_given)
