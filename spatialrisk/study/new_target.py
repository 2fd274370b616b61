"""Another target for a study that has been read, in that study's terms."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import as_crs, fallback_crs, reprojected, seem_swapped
from spatialrisk.geo.grid import overlap
from spatialrisk.io.layers.opening import is_layer
from spatialrisk.io.layers.polygons import outline_of, read_polygons
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.models.encoding import level_positions
from spatialrisk.numerics.matrices import subsample
from spatialrisk.risk.verdict import CAUTION
from spatialrisk.scans.targets import LayerTarget, RasterTarget
from spatialrisk.study.checks import agreement, suspects
from spatialrisk.study.checks.band_names import check_class_names
from spatialrisk.study.columns.values import is_text
from spatialrisk.study.inputs import beside_samples, own_shapes
from spatialrisk.study.request import MAPPED
from spatialrisk.study.samples import with_raster_values
from spatialrisk.study.target import read_layer_target
from spatialrisk.study.template import Template

_GLIMPSED_CHUNKS = 24
_GLIMPSED_CELLS = 5000


@dataclass(frozen=True, kw_only=True)
class NewRaster:
    stack: Stack
    area: shapely.Geometry | None
    cells: pd.DataFrame  # a few of the valid ones
    xy: np.ndarray  # theirs, in the raster's own CRS


Cells: TypeAlias = RasterTarget | LayerTarget | NewRaster


def _require(template: Template, offered: Collection[str]) -> None:
    missing = [name for name in template.needed if name not in offered]
    if missing:
        have = [name for name in offered if name != "geometry"]
        raise InputError(
            f"The new target lacks {', '.join(map(repr, missing[:8]))}, which the assessed one had; it has "
            f"{', '.join(have[:30]) or 'no columns'}. They are matched by name, so add or rename them."
        )


def _check_width(new: pd.DataFrame, n_columns: int | None) -> None:
    """An array's columns have no names, so only their number shows that they are the same."""
    if n_columns not in (None, new.shape[1] - 1):
        raise InputError(
            f"The new array has {new.shape[1] - 1} columns, and the assessed one {n_columns}; give the same "
            "columns, in the same order."
        )


def _check_categories(template: Template, cells: pd.DataFrame) -> None:
    samples = template.features
    agreement.check_levels(samples, cells, template.schema.categorical)
    for name in template.schema.categorical:
        known = level_positions(cells[name], samples[name].unique()) >= 0
        if is_text(samples[name]) != is_text(cells[name]) and not known.any():
            raise InputError(
                f"The feature {name!r} is {samples[name].iloc[0]} and the like in the samples, but "
                f"{cells[name].iloc[0]} in the new target; write its categories the same way in both."
            )


def _fallback(template: Template, layers: dict[str, Any], crs: Any) -> CRS | None:
    """The CRS of those `layers` that have none."""
    in_degrees = all(getattr(layer, "attrs", {}).get("degrees") for layer in layers.values())
    if in_degrees and template.schema.plane.crs == CRS.from_epsg(4326):  # as such a table of samples is read
        return fallback_crs(layers, crs)
    corner = shapely.Point(template.bounds[:2]) if np.isfinite(template.bounds).all() else None
    assessed = gpd.GeoDataFrame(geometry=[corner], crs=template.schema.plane.crs)
    return fallback_crs(layers | {"the assessed samples": assessed}, crs)


def _open(template: Template, rasters: Any, alias: str, crs: Any) -> Stack:
    stack = Stack.open_map(rasters) if alias == "map" else Stack.open(rasters, template.schema.categorical)
    return template.request.nodata.in_stack(stack.with_crs(_fallback(template, stack.layers(), crs)), alias)


def _with_map(template: Template, stack: Stack | None, map_raster: Any, crs: Any) -> Stack | None:
    if not template.has_map:
        if map_raster is not None:
            raise InputError("No finished map was assessed, so there is none to replace; omit map_raster=.")
        return stack
    finished = template.map if map_raster is None else _open(template, map_raster, "map", crs)
    if finished is None:
        raise InputError("A finished map was assessed, which a saved result does not hold; pass map_raster=.")
    empty = Stack((), ())
    check_class_names(template.class_names, empty.with_classes(MAPPED, finished))
    return (stack or empty).with_map(MAPPED, finished)


def _outline(
    template: Template, area: Any, goal: CRS | None, crs: Any, extent: Any
) -> shapely.Geometry | None:
    if area is None:
        return None
    polygons = read_polygons(area, "the area", template.request.encoding)
    return outline_of(polygons, _fallback(template, {"the area": polygons}, crs), goal, extent=extent)


def _glimpse(stack: Stack, area: shapely.Geometry | None, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Valid cells from a few chunks, so that a raster of any size opens at once."""
    rng = np.random.default_rng(seed)
    windows = stack.grid.cropped(stack.windows(), area)
    parts = []
    for number in rng.permutation(len(windows)):
        grid = stack.grid.part(windows[number])
        values = stack.read(windows[number])
        valid = np.argwhere((grid.coverage(area) > 0) & ~np.isnan(values).any(axis=0))
        if len(valid):
            rows, columns = subsample(valid, _GLIMPSED_CELLS, rng).T
            weights = np.full(len(rows), len(valid) / len(rows))
            parts.append(np.column_stack([weights, grid.centres(rows, columns), values[:, rows, columns].T]))
        if len(parts) == _GLIMPSED_CHUNKS:
            break
    if not parts:
        raise InputError(
            f"No cell of the new target has a value in each of {', '.join(stack.names[:8])}; check that they "
            "and any area= overlap, and their CRS."
        )
    drawn = np.vstack(parts)
    size = min(len(drawn), _GLIMPSED_CELLS)
    drawn = drawn[rng.choice(len(drawn), size, replace=False, p=drawn[:, 0] / drawn[:, 0].sum())]
    return pd.DataFrame(drawn[:, 3:], columns=stack.names), drawn[:, 1:3]


def _read_rasters(template: Template, target: Any, *, map_raster: Any, area: Any, crs: Any) -> NewRaster:
    predictors = None
    if template.has_map and not template.needed and map_raster is None:  # a map alone was assessed
        map_raster = target
    elif target is not None:
        predictors = _open(template, target, "predictors", crs)
    elif template.needed and isinstance(template.target, RasterTarget):
        predictors = template.target.stack
    _require(template, predictors.names if predictors else [])
    if predictors:
        predictors = predictors.select(template.needed or predictors.names[:1])  # one band gives the grid
        check_class_names(template.class_names, predictors)
    stack = _with_map(template, predictors, map_raster, crs)
    assert stack is not None
    outline = _outline(template, area, stack.grid.crs, crs, stack.grid.outline().bounds)
    if target is None and map_raster is None and template.target and template.target.area is not None:
        outline = overlap(outline, template.target.area, stack.grid.crs)  # a part of what was assessed
    cells, xy = _glimpse(stack, outline, template.seed)
    return NewRaster(stack=stack, area=outline, cells=cells, xy=xy)


def _read_points(
    template: Template, target: Any, *, map_raster: Any, area: Any, coords: Sequence[str] | None, crs: Any
) -> LayerTarget:
    goal = template.schema.plane.crs
    layer = beside_samples(
        target, "the new target", coords, list(template.request.columns().values()), template.request.encoding
    )
    _require(template, list(layer))
    if isinstance(target, np.ndarray):
        _check_width(layer, template.n_columns)
    if template.is_located and layer.geometry.isna().all():
        raise InputError(
            "The new target has no coordinates, and the error depends on the distance to the samples; name "
            "its columns with coords=."
        )
    fallback = _fallback(template, {"the new target": layer}, crs)
    shapes = own_shapes(layer, target, fallback)
    layer = reprojected(layer, fallback, goal, "the new target")
    if template.is_located and seem_swapped(layer, template.bounds, goal):
        raise InputError(
            "The new target seems to have east and north swapped; name the east first in coords=."
        )
    stack = _with_map(template, None, map_raster, crs)
    if stack:
        layer = with_raster_values(layer, stack)
    outline = _outline(
        template, area, goal, crs, layer.total_bounds if layer.geometry.notna().any() else None
    )
    found = read_layer_target(layer, template.request, template.schema, area=outline, seed=template.seed)
    return replace(found, own_shapes=shapes)


def open_target(
    template: Template,
    target: Any = None,
    *,
    map_raster: Any = None,
    area: Any = None,
    coords: Sequence[str] | None = None,
    crs: Any = None,
    encoding: str | None = None,
) -> Cells:
    """Another target, or else the study's own. `coords`, `crs` and `encoding` default to the study's."""
    own = template.target
    if target is None and isinstance(own, RasterTarget):
        own.check_unchanged()
    if target is None and map_raster is None and own is None:
        raise InputError(
            "A saved result does not hold its first predictors; pass rasters or points as target=."
        )
    if target is None and map_raster is None and area is None and own:
        return own
    if target is None and isinstance(own, LayerTarget):
        raise InputError("area= and map_raster= need a target here, since points were assessed; pass one.")
    template = replace(
        template, stated={**template.stated, "encoding": encoding or template.stated["encoding"]}
    )
    if isinstance(target, list | tuple) and len(target) == 1:
        target = target[0]
    crs = as_crs(crs) or template.request.crs
    found: NewRaster | LayerTarget
    if is_layer(target):
        coords = coords or template.request.coords
        found = _read_points(template, target, map_raster=map_raster, area=area, coords=coords, crs=crs)
    else:
        found = _read_rasters(template, target, map_raster=map_raster, area=area, crs=crs)
    _check_categories(template, found.cells)
    return found


def fill_notes(template: Template, cells: pd.DataFrame) -> Iterator[str]:
    schema = template.schema
    for name in schema.features:
        if name not in (*schema.categorical, *schema.axes, MAPPED):
            title = f"the feature {name!r}"
            doubts = suspects.doubts_of_fill(title, template.features[name], cells[name], verdict=CAUTION)
            yield from (doubt.reason for doubt in doubts)
