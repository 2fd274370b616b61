"""Another target for a study that has been read, in that study's terms."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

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
from spatialrisk.study.study import Study
from spatialrisk.study.target import read_layer_target

_GLIMPSED_CHUNKS = 24
_GLIMPSED_CELLS = 5000


@dataclass(frozen=True, kw_only=True)
class NewRaster:
    stack: Stack
    area: shapely.Geometry | None
    cells: pd.DataFrame  # a few of the valid ones
    xy: np.ndarray  # theirs, in the raster's own CRS


def _predictors(study: Study) -> list[str]:
    return [name for name in study.schema.features if name not in (*study.schema.axes, MAPPED)]


def _needed(study: Study) -> list[str]:
    """The columns or bands that the assessed target had, and without which a cell cannot be described."""
    others = (study.request.predicted, study.schema.time)
    used = [name for name in others if name and name in study.target.cells]
    return list(dict.fromkeys([*_predictors(study), *used]))


def _require(study: Study, offered: Collection[str]) -> None:
    missing = [name for name in _needed(study) if name not in offered]
    if missing:
        have = [name for name in offered if name != "geometry"]
        raise InputError(
            f"The new target lacks {', '.join(map(repr, missing[:8]))}, which the assessed one had; it has "
            f"{', '.join(have[:30]) or 'no columns'}. They are matched by name, so add or rename them."
        )


def _check_width(new: pd.DataFrame, assessed: pd.DataFrame) -> None:
    """An array's columns have no names, so only their number shows that they are the same."""
    if new.shape[1] != assessed.shape[1]:
        raise InputError(
            f"The new array has {new.shape[1] - 1} columns, and the assessed one {assessed.shape[1] - 1}; "
            "give the same columns, in the same order."
        )


def _check_categories(study: Study, cells: pd.DataFrame) -> None:
    samples = study.samples.features
    agreement.check_levels(samples, cells, study.schema.categorical)
    for name in study.schema.categorical:
        known = level_positions(cells[name], samples[name].unique()) >= 0
        if is_text(samples[name]) != is_text(cells[name]) and not known.any():
            raise InputError(
                f"The feature {name!r} is {samples[name].iloc[0]} and the like in the samples, but "
                f"{cells[name].iloc[0]} in the new target; write its categories the same way in both."
            )


def _fallback(study: Study, layers: dict[str, Any], crs: Any) -> CRS | None:
    """The CRS of those `layers` that have none."""
    in_degrees = all(getattr(layer, "attrs", {}).get("degrees") for layer in layers.values())
    if in_degrees and study.schema.plane.crs == CRS.from_epsg(4326):  # as such a table of samples is read
        return fallback_crs(layers, crs)
    assessed = gpd.GeoDataFrame(geometry=study.used.geometry.iloc[:1])
    return fallback_crs(layers | {"the assessed samples": assessed}, crs)


def _open(study: Study, rasters: Any, alias: str, crs: Any) -> Stack:
    stack = Stack.open_map(rasters) if alias == "map" else Stack.open(rasters, study.schema.categorical)
    return study.request.nodata.in_stack(stack.with_crs(_fallback(study, stack.layers(), crs)), alias)


def _with_map(study: Study, stack: Stack | None, map_raster: Any, crs: Any) -> Stack | None:
    if study.map is None:
        if map_raster is not None:
            raise InputError("No finished map was assessed, so there is none to replace; omit map_raster=.")
        return stack
    finished = study.map if map_raster is None else _open(study, map_raster, "map", crs)
    empty = Stack((), ())
    check_class_names(empty.with_classes(MAPPED, study.map), empty.with_classes(MAPPED, finished))
    return (stack or empty).with_map(MAPPED, finished)


def _outline(study: Study, area: Any, goal: CRS | None, crs: Any, extent: Any) -> shapely.Geometry | None:
    if area is None:
        return None
    polygons = read_polygons(area, "the area", study.request.encoding)
    return outline_of(polygons, _fallback(study, {"the area": polygons}, crs), goal, extent=extent)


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


def _read_rasters(study: Study, target: Any, *, map_raster: Any, area: Any, crs: Any) -> NewRaster:
    predictors = None
    if study.map and not _needed(study) and map_raster is None:  # a map alone was assessed
        map_raster = target
    elif target is not None:
        predictors = _open(study, target, "predictors", crs)
    elif _needed(study) and isinstance(study.target, RasterTarget):
        predictors = study.target.stack
    _require(study, predictors.names if predictors else [])
    if predictors:
        predictors = predictors.select(_needed(study) or predictors.names[:1])  # one band gives the grid
        check_class_names(study.target.stack if isinstance(study.target, RasterTarget) else None, predictors)
    stack = _with_map(study, predictors, map_raster, crs)
    assert stack is not None
    outline = _outline(study, area, stack.grid.crs, crs, stack.grid.outline().bounds)
    if target is None and map_raster is None and study.target.area is not None:  # a part of what was assessed
        outline = overlap(outline, study.target.area, stack.grid.crs)
    cells, xy = _glimpse(stack, outline, study.seed)
    return NewRaster(stack=stack, area=outline, cells=cells, xy=xy)


def _read_points(
    study: Study, target: Any, *, map_raster: Any, area: Any, coords: Sequence[str] | None, crs: Any
) -> LayerTarget:
    goal = study.schema.plane.crs
    layer = beside_samples(
        target, "the new target", coords, list(study.request.columns().values()), study.request.encoding
    )
    _require(study, list(layer))
    if isinstance(target, np.ndarray) and isinstance(study.target, LayerTarget):
        _check_width(layer, study.target.layer)
    if study.cells.xy is not None and layer.geometry.isna().all():
        raise InputError(
            "The new target has no coordinates, and the error depends on the distance to the samples; name "
            "its columns with coords=."
        )
    fallback = _fallback(study, {"the new target": layer}, crs)
    shapes = own_shapes(layer, target, fallback)
    layer = reprojected(layer, fallback, goal, "the new target")
    if study.cells.xy is not None and seem_swapped(layer, study.used.total_bounds, goal):
        raise InputError(
            "The new target seems to have east and north swapped; name the east first in coords=."
        )
    stack = _with_map(study, None, map_raster, crs)
    if stack:
        layer = with_raster_values(layer, stack)
    outline = _outline(study, area, goal, crs, layer.total_bounds if layer.geometry.notna().any() else None)
    found = read_layer_target(layer, study.request, study.schema, area=outline, seed=study.seed)
    return replace(found, own_shapes=shapes)


def read_new_target(
    study: Study,
    target: Any,
    *,
    map_raster: Any,
    area: Any,
    coords: Sequence[str] | None,
    crs: Any,
    encoding: str | None,
) -> NewRaster | LayerTarget:
    """`coords`, `crs` and `encoding` default to those that the study was read with."""
    study = replace(study, request=replace(study.request, encoding=encoding or study.request.encoding))
    if isinstance(target, list | tuple) and len(target) == 1:
        target = target[0]
    crs = as_crs(crs) or as_crs(study.request.crs)
    if target is None and isinstance(study.target, LayerTarget):
        raise InputError("area= and map_raster= need a target here, since points were assessed; pass one.")
    found: NewRaster | LayerTarget
    if is_layer(target):
        coords = coords or study.request.coords
        found = _read_points(study, target, map_raster=map_raster, area=area, coords=coords, crs=crs)
    else:
        found = _read_rasters(study, target, map_raster=map_raster, area=area, crs=crs)
    _check_categories(study, found.cells)
    return found


def fill_notes(study: Study, cells: pd.DataFrame) -> Iterator[str]:
    for name in _predictors(study):
        if name not in study.schema.categorical:
            title = f"the feature {name!r}"
            doubts = suspects.doubts_of_fill(
                title, study.samples.features[name], cells[name], verdict=CAUTION
            )
            yield from (doubt.reason for doubt in doubts)
