"""What a map shows: a raster where there is one, and else the target's sampled cells, and their colours."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from spatialrisk.cells.class_sets import class_columns
from spatialrisk.colours import BLUE, CIVIDIS, MAGMA, ORANGE, VIRIDIS
from spatialrisk.errors import InputError
from spatialrisk.geo.grid import full_turn
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.layers.polygons import shapes_in
from spatialrisk.io.output.maps import Thumbnail, thumbnail
from spatialrisk.registry import PER_CLASS, mapped_metric
from spatialrisk.results.record import Record
from spatialrisk.results.report.words import RATES, error_label, titled, unit_of
from spatialrisk.study.legends.colours import with_defaults
from spatialrisk.wording import short

Rasters = Callable[[Record, str], Thumbnail | None]  # a column's picture, if it has a raster

LISTED = 20  # classes in a key
_ROUNDING = 1e-6  # of a value that was stored in single precision
_PALE = "#e8e8e8"


@dataclass(frozen=True)
class Ramp:
    """The colours of an amount. A value beyond its ends gets the colour of that end."""

    stops: tuple[str, ...]
    low: float
    high: float
    title: str
    percent: bool = False
    whole: bool = False  # the amount is a count
    open_ended: bool = False  # the map may hold values beyond its ends


Key: TypeAlias = Ramp | dict[str, str]  # or each class's colour, by its name

APPLICABLE = {"outside": ORANGE, "inside": BLUE}
PROBABILITY = Ramp(("#f4f9ff", BLUE, "#002742"), 0, 1, "probability", percent=True)


def _parts(record: Record, column: str) -> tuple[str, str | None]:
    """The map that holds `column`, and the class if it has a band for each."""
    for kind in PER_CLASS:
        name = column.removeprefix(f"{kind}_")
        if name != column and name in record.facts.class_names:
            return kind, name
    return column, None


def drawable(record: Record) -> list[str]:
    """The columns of the sampled cells that are maps."""
    columns = ["prediction", "expected_error", "dissimilarity", "applicability"]
    if record.facts.median_width is not None:  # or else "low" may be the name of a feature
        columns += [
            name for name in ("low", "high", "adjusted", "direction") if name in record.facts.possible_maps
        ]
    if record.facts.mean_plausible is not None:
        columns.append("n_plausible")
        columns += [column for kind in PER_CLASS for column in class_columns(kind, record.facts.class_names)]
    return [column for column in columns if column in record.cells and record.cells[column].notna().any()]


def stored_thumbnail(find: Callable[[str], Path | None], record: Record, column: str) -> Thumbnail | None:
    """`find` gives the path of a file of the record's run, if it wrote one of that name."""
    name, label = _parts(record, column)
    path = find(f"{name}.tif")
    if path is None or (name in PER_CLASS and label is None):
        return None
    band = 1 if label is None else 1 + record.facts.class_names.index(label)
    return thumbnail(path, coordinates(record.cells), band)


def values(record: Record, raster: Thumbnail | None, column: str) -> np.ma.MaskedArray:
    """The values of the `raster`, or else of the sampled cells. A class is its position among the classes."""
    found = raster.values if raster else np.ma.array(record.cells[column].to_numpy())
    codes = record.facts.class_codes if column == "prediction" else None
    if not codes:
        return found + 1 if column == "direction" else found
    stored = pd.Index(codes.values() if raster else codes)
    return np.ma.masked_less(stored.get_indexer(found.data.ravel()).reshape(found.shape), 0)


def usual_range(values: ArrayLike, tail: float) -> tuple[float, float]:
    """The range without a share `tail` at each end, unless only those values differ. It is never empty."""
    numbers = np.asarray(values, float)
    for share in (tail, 0):
        low, high = np.nanquantile(numbers, [share, 1 - share])
        if high - low > _ROUNDING * max(abs(low), abs(high), np.nanstd(numbers)):
            return low, high
    margin = 0.05 * abs(high) or 1
    return (low - margin if low else 0), high + margin


def _ramp_of(record: Record, column: str) -> Ramp:
    name, class_name = _parts(record, column)
    level = f"{record.level * 100:g}%"
    if name in ("probability", "model_probability"):
        return replace(PROBABILITY, title=f"{name.replace('_', ' ')} of {short(str(class_name), 30)}")
    if name == "n_plausible":
        most = max(int(record.cells[name].max()), 2)
        return Ramp(MAGMA[::-1], 0.5, most + 0.5, f"plausible classes, at {level}", whole=True)
    label = titled(record.options["label"], unit_of(record))
    metric = mapped_metric(record.metric)
    stops, title = {
        "prediction": (VIRIDIS, label),
        "adjusted": (VIRIDIS, f"{label}: the true value to expect"),
        "low": (VIRIDIS, f"{label}: low end of the {level} interval"),
        "high": (VIRIDIS, f"{label}: high end of the {level} interval"),
        "expected_error": (MAGMA if metric == "accuracy" else MAGMA[::-1], error_label(metric, record)),
        "dissimilarity": (CIVIDIS, "dissimilarity index (no unit)"),
    }[name]
    together = ["low", "high"] if name in ("low", "high") else [name]  # one scale, so that they compare
    percent = name == "expected_error" and metric in RATES
    return Ramp(stops, *usual_range(record.cells[together], 0.01), title, percent=percent, open_ended=True)


def key_of(record: Record, column: str) -> Key:
    name, label = _parts(record, column)
    colours = with_defaults(record.facts.class_names, record.facts.class_colours or {})
    if name == "applicability":
        return APPLICABLE
    if name == "direction":
        return {"clear fall": ORANGE, "not clear": _PALE, "clear rise": BLUE}
    if name == "plausible" and label is not None:
        return {f"not {label}": _PALE, f"may be {label}": colours[label]}
    return colours if name == "prediction" and colours else _ramp_of(record, column)


def _turns(crs: Any, east: Any, middle: float) -> Any:
    """What to add to longitudes, in whole turns, to bring them nearest to `middle`."""
    if not (crs and crs.is_geographic):
        return 0 * east
    return full_turn(crs) * np.round((middle - east) / full_turn(crs))


def places(cells: gpd.GeoDataFrame, layer: gpd.GeoDataFrame) -> np.ndarray:
    """Where to draw a layer's points. In degrees, they lie on the side of 180° where the `cells` are."""
    crs = cells.crs
    east = coordinates(cells)[:, 0]
    beside_180 = east + _turns(crs, east, east.max())
    if np.ptp(beside_180) < np.ptp(east) / 2:
        east = beside_180
    xy = coordinates(layer)
    xy[:, 0] += _turns(crs, xy[:, 0], (east.min() + east.max()) / 2)
    return xy


def zone_shapes(record: Record) -> np.ndarray:
    """In the target's CRS."""
    if record.zones is None:
        return np.empty(0, object)
    return shapes_in(record.zones, record.cells.crs, record.cells.total_bounds, "the zones")


def rings_of(shapes: Any, crs: Any, middle: float) -> list[np.ndarray]:
    """The lines to draw for polygons, over a map whose `middle` lies so far east."""
    rings = map(shapely.get_coordinates, shapely.get_parts(shapely.boundary(shapes)))
    return [np.add(ring, [_turns(crs, ring[:, 0].mean(), middle), 0]) for ring in rings if len(ring)]


def outlines(record: Record, column: str, middle: float) -> list[np.ndarray]:
    """The error map shows the zones."""
    return rings_of(zone_shapes(record), record.cells.crs, middle) if column == "expected_error" else []


def axis_titles(crs: Any) -> tuple[str, str]:
    unit = crs.axis_info[0].unit_name if crs else ""
    if crs and crs.is_geographic:
        return titled("Longitude", unit), titled("Latitude", unit)
    return titled("East", unit), titled("North", unit)


def aspect(layer: gpd.GeoDataFrame) -> float:
    """How much longer on the ground a unit to the north is than one to the east."""
    if not (layer.crs and layer.crs.is_geographic):
        return 1.0
    latitude = np.nanmean(coordinates(layer)[:, 1])
    return 1 / max(np.cos(np.radians(latitude)), 0.2)


def find_map(record: Record, rasters: Rasters, column: str) -> Thumbnail | None:
    """The picture of `column`, or None if the sampled cells must serve. It is an error if they cannot."""
    if record.cells.geometry.isna().any():
        raise InputError("The target has no coordinates, so there is no map to draw; assess with coords=.")
    raster = rasters(record, column)
    if raster is None and column not in drawable(record):
        raise InputError(f"There is no map {column!r} to draw; choose from {', '.join(drawable(record))}.")
    return raster
