"""Whether the samples' predictors are their own columns or are read from rasters, and whether those agree."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geodata.column_types import as_numbers_if_all
from spatialrisk.geodata.crs import moved
from spatialrisk.geodata.extract import values_at
from spatialrisk.geodata.layers import coordinates, require_columns
from spatialrisk.geodata.stack import Stack
from spatialrisk.numerics.matrices import subsample
from spatialrisk.registry import COLUMNS
from spatialrisk.study.inputs import Inputs
from spatialrisk.study.roles import MAPPED, Roles
from spatialrisk.wording import listed, readable

_COMPARED = 200  # samples
_SLIGHT = 0.02  # of a band's standard deviation
_STRAY = 0.1  # the share of the samples that may differ, as those that were moved to a better position do
_ONE_WAY = 0.95  # the share of the differences that have one sign, from which interpolation is no excuse
_LEAST = 20  # samples, to judge that


def _own_values(samples: pd.DataFrame, bands: Sequence[str], roles: Roles) -> dict[str, pd.Series]:
    """The samples' columns of numbers that are named as bands are."""
    columns = {
        name: as_numbers_if_all(roles.nodata.in_column(samples[name])) for name in bands if name in samples
    }
    return {name: column for name, column in columns.items() if column is not None}


def _rounding(own: np.ndarray, read: np.ndarray) -> float:
    """The last decimal place that the samples were written with, unless the raster has no more."""
    for decimals in range(7):
        if np.allclose(own, own.round(decimals), rtol=1e-7, atol=0):
            return 0.0 if np.allclose(read, read.round(decimals), rtol=1e-7, atol=0) else 10.0**-decimals
    return 0.0


def _around(band: Stack, xy: np.ndarray) -> np.ndarray:
    """The values in each point's cell and the eight next to it, which bound any interpolation."""
    rows, columns = band.grid.locate(xy)
    places = [
        band.grid.centres(rows + down, columns + across) for down, across in product((0, -1, 1), repeat=2)
    ]
    return values_at(band, np.vstack(places))[0].to_numpy().reshape(len(places), -1)


def _count_differing(own: np.ndarray, around: np.ndarray) -> int:
    """How many of the samples' `own` values no rounding or interpolation of the raster could give."""
    read = around[0]
    slack = _rounding(own, read) + _SLIGHT * read.std() + 1e-6 * np.abs(read)
    n_one_way = max(np.sum(own > read + slack), np.sum(own < read - slack))
    if len(own) >= _LEAST and n_one_way >= _ONE_WAY * len(own):
        return int(n_one_way)
    return int(np.sum((own < np.nanmin(around, axis=0) - slack) | (own > np.nanmax(around, axis=0) + slack)))


def _compare(samples: gpd.GeoDataFrame, own: dict[str, pd.Series], stack: Stack) -> list[str]:
    """Refuse columns that are not the bands of their names. Returns notes on a few values that are not."""
    points = np.flatnonzero(samples.geom_type == "Point")  # a polygon's value may be any summary of its cells
    rows = subsample(points, _COMPARED, np.random.default_rng(0))
    if not (own and len(rows) and stack.sources[0].georeferenced):
        return []
    xy = coordinates(samples.iloc[rows])
    at_once = values_at(stack.select(list(own)), moved(xy, samples.crs, stack.grid.crs))[0]
    strays = []
    for name, column in own.items():
        values = column.to_numpy(float)[rows]
        both = np.isfinite(values + at_once[name].to_numpy())
        if np.allclose(values[both], at_once[name][both], rtol=1e-5, atol=0):
            continue
        band = Stack((), ()).with_classes(name, stack.select([name]))  # on its own grid
        around = _around(band, moved(xy[both], samples.crs, band.grid.crs))
        known = np.isfinite(around[0])
        values, around = values[both][known], around[:, known]
        n_differing = _count_differing(values, around) if known.any() else 0
        if n_differing > _STRAY * len(values):
            worst = np.argsort(np.abs(values - around[0]))[-n_differing // 2 :][0]
            raise InputError(
                f"The samples' column {name!r} differs from that band of {stack.origin(name)} at "
                f"{n_differing} of the {len(values)} places compared: it has {readable(values[worst])} "
                f"where the raster has {readable(around[0, worst])}. If the rasters are another date or a "
                "scenario, set sample_values= to columns, or give the rasters of the samples' date as "
                "sample_predictors=. If the columns are out of date or in another unit, set sample_values= "
                "to rasters."
            )
        if n_differing:
            strays.append(f"{name!r} ({n_differing} of {len(values)} compared)")
    return [f"A few of the samples' own values differ from the rasters': {listed(strays)}."] if strays else []


def bands_to_read(inputs: Inputs, roles: Roles, features: Sequence[str]) -> tuple[list[str], list[str]]:
    """The features to read from rasters at the samples, and notes. The samples hold the others themselves."""
    # Held-out predictions must not be replaced by a band of the same name.
    bands = [name for name in features if name != MAPPED and name not in roles.columns().values()]
    if roles.sample_values == COLUMNS:
        if inputs.sample_predictors:
            raise InputError(
                "sample_predictors= says to read rasters at the samples, and sample_values= to use their "
                "columns; give only one."
            )
        require_columns(inputs.samples, bands, "the samples", "sample_values")
        return [], []
    if inputs.sample_predictors:
        if lacking := [name for name in bands if name not in inputs.sample_predictors.names]:
            raise InputError(
                f"The rasters in sample_predictors= lack {listed(map(repr, lacking))}, which the target "
                f"has; they have {listed(inputs.sample_predictors.names)}. Give the bands the same names on "
                "both sides."
            )
        return bands, []
    if not inputs.predictors:
        if roles.sample_values:
            raise InputError(
                "sample_values= is rasters, but there are none; give them as sample_predictors=."
            )
        return [], []
    if roles.sample_values:
        return bands, []

    own = _own_values(inputs.samples, bands, roles)
    notes = [] if roles.time else _compare(inputs.samples, own, inputs.predictors)
    if len(own) < len(bands):
        return bands, notes
    return [], [
        "The samples hold every predictor by name, so their own values were used, not the rasters'.",
        *notes,
    ]
