"""From whatever is to be sampled to its sampling frame."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import shapely

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import fallback_crs
from spatialrisk.io.layers.opening import is_layer
from spatialrisk.io.layers.polygons import is_bounds, outline_of, read_area, read_polygons
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.progress import Progress
from spatialrisk.results.assessment import Assessment, load_assessment
from spatialrisk.sampling.frames import SamplingFrame, frame_of_area, frame_of_assessment
from spatialrisk.sampling.map_frames import MapOptions, frame_of_map, map_of_change
from spatialrisk.scans.dates import DATES, Dates
from spatialrisk.study.columns.nodata import Nodata


def read_frame(
    source: Any,
    area: Any,
    options: MapOptions,
    *,
    after: Any,
    crs: Any,
    nodata: Any,
    seed: int,
    progress: Progress,
) -> SamplingFrame:
    encoding = options.encoding
    if isinstance(source, str | os.PathLike) and Path(source, "result.json").expanduser().exists():
        source = load_assessment(source)
    is_area = is_bounds(source) or isinstance(source, shapely.Geometry) or is_layer(source)
    if is_area or isinstance(source, Assessment):
        unused = {"strata=": None if options.strata == 1 else options.strata, "legend=": options.legend}
        unused |= {"nodata=": nodata, "after=": after, "focus=": options.focus}
        unused |= {} if is_area else {"accuracy=": options.accuracy}
        if given := [option for option, value in unused.items() if value is not None]:
            raise InputError(
                f"{given[0]} is for a sample of a map; leave it out, or give the map as the source."
            )
    if isinstance(source, Assessment):
        reached = None if area is None else read_area(area, source.cells, crs, encoding)
        return frame_of_assessment(source, reached, seed=seed)

    accessible = None if area is None else read_polygons(area, "the area", encoding)

    def accessible_part(fallback: Any, goal: Any, extent: Any) -> shapely.Geometry | None:
        return None if accessible is None else outline_of(accessible, fallback, goal, extent=extent)

    if is_area:
        polygons = read_polygons(source, "the source", encoding)
        fallback = fallback_crs({"the source": polygons, "the area": accessible}, crs)
        own = polygons.crs or fallback
        shape = outline_of(polygons, fallback, own, what="the source")
        reached = accessible_part(fallback, own, shape.bounds)
        return frame_of_area(shape, reached, crs=own, accuracy=options.accuracy, seed=seed)
    stacks = [Stack.open_map(raster) for raster in (source, after) if raster is not None]
    grids = {name: grid for stack in stacks for name, grid in stack.layers().items()}
    fallback = fallback_crs(grids | {"the area": accessible}, crs)
    first, *second = (
        Nodata.read(nodata).in_stack(stack.with_crs(fallback), "map", date)
        for stack, date in zip(stacks, DATES, strict=False)
    )
    reached = accessible_part(fallback, first.grid.crs, first.grid.outline().bounds)
    if not second:
        return frame_of_map(first, reached, options, seed=seed, progress=progress)
    dates = map_of_change(Dates.of(first, *second), reached, options, seed=seed, progress=progress)
    return frame_of_map(dates, reached, options, seed=seed, progress=progress)
