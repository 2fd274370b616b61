"""Which labelled point is which. A point is a place at a time, so a repeat visit is another point.

In a raster target a place is a cell. Where places do not tell the rows of a target apart, a point is a row.
"""

from __future__ import annotations

from dataclasses import dataclass

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import Plane
from spatialrisk.geo.grid import Grid
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.study.columns.values import as_days, tidy
from spatialrisk.study.design.sheet import TARGET_ROW

TIME = "time"
TRAINED = "trained"
SAME_PLACE = 2.0  # metres: a spreadsheet may round degrees to five decimals
SAME_PLOT = 100.0  # metres: within a large cell, a point that is farther off is another plot
_SAME_SPOT = 0.1  # metres, or units


def at_places(
    xy: np.ndarray,
    places: gpd.GeoDataFrame,
    plane: Plane,
    grid: Grid | None,
    *,
    tolerance: float = _SAME_SPOT,
    reach: float = np.inf,
) -> np.ndarray:
    """Whether each point is at one of the `places`, in its polygon, or in its cell and within `reach`."""
    known = coordinates(places)
    placed = np.isfinite(xy).all(axis=1)
    if not (len(known) and placed.any()):
        return np.zeros(len(xy), bool)
    apart = np.full(len(xy), np.nan)
    apart[placed] = nearest(plane.metric(xy[placed]), plane.metric(known))[0][:, 0]
    found = apart <= (tolerance if plane.crs else 1e-9 * np.ptp(known))
    found[places.sindex.query(shapely.points(xy), predicate="within")[0]] = True
    if grid:
        own, theirs = (pd.MultiIndex.from_arrays(grid.locate(points)) for points in (xy, known))
        found |= own.isin(theirs) & (apart <= reach)
    return found


def on_training(xy: np.ndarray, training: gpd.GeoDataFrame, plane: Plane, grid: Grid | None) -> np.ndarray:
    if not (np.isfinite(coordinates(training)).all() and np.isfinite(xy).any()):
        raise InputError(
            "training= needs coordinates for the samples and for every training row; check coords=."
        )
    return at_places(xy, training, plane, grid)


def copies(layer: gpd.GeoDataFrame, time: str | None) -> np.ndarray:
    """Rows that repeat an earlier one in every column and in place, as when a file was appended twice.

    If some rows of one place and time differ, they are subplots that share their plot's coordinates, and
    then none is a copy.
    """
    table = pd.DataFrame(layer.drop(columns="geometry")).set_axis(range(layer.shape[1] - 1), axis=1)
    visits = pd.DataFrame({"place": layer.geometry.to_wkb(), "time": layer.get(time)})
    again = visits.duplicated().to_numpy() & layer.geometry.notna().to_numpy()
    if not again.any():
        return again
    alike = pd.concat([visits, table], axis=1).duplicated().to_numpy()
    return again if alike[again].all() else np.zeros(len(layer), bool)


def _keys(rows: Rows) -> pd.Series:
    """Numbers count to single precision, in which one side may have been stored."""
    features = rows.features.reset_index(drop=True)
    numbers = features.select_dtypes("number")
    parts = [part for part in (rows.xy, rows.time) if part is not None]
    rounded = pd.DataFrame(np.column_stack([numbers.to_numpy(float), *parts]).astype(np.float32))
    table = pd.concat([rounded, features.drop(columns=numbers.columns).astype(str)], axis=1)
    return pd.util.hash_pandas_object(table, index=False)


def rows_among(samples: Rows, target: Rows) -> np.ndarray:
    """Whether each row of a target has a sample's place, time and features, and no other row has them."""
    own = _keys(target)
    return (own.isin(_keys(samples)) & ~own.duplicated(keep=False)).to_numpy()


def days_of(table: pd.DataFrame, time: str | None) -> np.ndarray | None:
    """Each row's time, if the table has that column."""
    return as_days(tidy(table[time]), "the samples").to_numpy(float) if time in table else None


def labelled_points(
    shapes: gpd.GeoSeries, *, trained: bool, times: np.ndarray | None = None, rows: np.ndarray | None = None
) -> gpd.GeoDataFrame:
    """Rows for `Labelled.layer`. With `rows`, which are numbered from 1, the places are not needed."""
    places = shapes.to_numpy() if rows is None else [None] * len(rows)
    layer = gpd.GeoDataFrame(geometry=gpd.GeoSeries(places, crs=shapes.crs))
    unknown = np.full(len(layer), np.nan)
    numbers = unknown if rows is None else rows.astype(float)
    return layer.assign(**{TARGET_ROW: numbers, TIME: unknown if times is None else times, TRAINED: trained})


@dataclass(frozen=True, kw_only=True)
class Labelled:
    """The points whose labels trained a result's model, or count in its estimate."""

    layer: gpd.GeoDataFrame
    plane: Plane
    grid: Grid | None

    def holds(self, points: pd.DataFrame, *, trained_only: bool = False, reach: float = np.inf) -> np.ndarray:
        """Whether each of `points` is one. They have x and y, and perhaps their target row and time."""
        known = self.layer[self.layer[TRAINED]] if trained_only else self.layer
        points = points.reindex(columns=["x", "y", TARGET_ROW, TIME]).astype(float)
        found = points[TARGET_ROW].isin(known[TARGET_ROW].dropna()).to_numpy(copy=True)
        known = known[known.geometry.notna()]
        times = points[TIME].fillna(np.inf)
        tolerance = _SAME_SPOT if self.grid else SAME_PLACE
        for time, at in times.groupby(times).indices.items():
            # Only two dates that are a day or more apart show a repeat visit.
            is_other_visit = np.isfinite(time) & ((known[TIME] - time).abs() >= 1)
            visits = known[~is_other_visit]
            found[at] |= at_places(
                points[["x", "y"]].to_numpy()[at],
                visits,
                self.plane,
                self.grid,
                tolerance=tolerance,
                reach=reach,
            )
        return found
