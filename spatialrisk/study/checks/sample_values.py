"""Whether the samples' predictors are their own columns or are read from rasters, and whether those agree."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import moved
from spatialrisk.io.layers.opening import coordinates, require_columns
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.io.tables.column_types import as_numbers_if_all
from spatialrisk.numerics.matrices import subsample
from spatialrisk.registry import COLUMNS
from spatialrisk.scans.extract import values_at
from spatialrisk.study.inputs import Inputs
from spatialrisk.study.request import MAPPED, Request
from spatialrisk.wording import listed, readable

_COMPARED = 200  # samples
_LEAST = 20  # samples, to judge how they differ as a whole
_ONE_WAY = 0.95  # of the samples: interpolation gives differences of both signs
_LEAST_CORRELATION = 0.3
# Values that were read from a finer raster stray beyond the nearby cells'. These are the most that may:
# by how many of the band's standard deviations, and in what share of the samples.
_MOST_BEYOND = {0.25: 0.3, 1.0: 0.05}


def _own_values(samples: pd.DataFrame, bands: Sequence[str], request: Request) -> dict[str, pd.Series]:
    """The samples' columns of numbers that are named as bands are."""
    columns = {
        name: as_numbers_if_all(request.nodata.in_column(samples[name])) for name in bands if name in samples
    }
    return {name: column for name, column in columns.items() if column is not None}


def _last_place(values: np.ndarray) -> float:
    """The last decimal place that `values` were written with, or 0 if they are not rounded."""
    is_rounded = (np.allclose(values, values.round(decimals), rtol=1e-7, atol=0) for decimals in range(5))
    return next((10.0**-decimals for decimals, found in enumerate(is_rounded) if found), 0.0)


def _around(band: Stack, xy: np.ndarray) -> np.ndarray:
    """The values in each point's cell and the eight next to it, which bound any interpolation."""
    rows, columns = band.grid.locate(xy)
    places = [
        band.grid.centres(rows + down, columns + across) for down, across in product((0, -1, 1), repeat=2)
    ]
    return values_at(band, np.vstack(places))[0].to_numpy().reshape(len(places), -1)


def _is_unrelated_or_rescaled(own: np.ndarray, around: np.ndarray) -> bool:
    """Interpolation can flatten values as far as the mean of the nine cells does, and cannot stretch them."""
    read = around[0]
    correlation = np.corrcoef(own, read)[0, 1]
    slope, flattest = np.cov([read, own, np.nanmean(around, axis=0)])[0, 1:] / read.var(ddof=1)
    is_rescaled = correlation > 0.98 and not 0.95 * flattest < slope < 1.05
    return bool(correlation < _LEAST_CORRELATION or is_rescaled)


def _differ(own: np.ndarray, around: np.ndarray) -> bool:
    """Whether no rounding or interpolation of the raster could give the samples' `own` values."""
    read = around[0]
    places = {_last_place(own), _last_place(read)}
    rounding = (max(places) if len(places) > 1 else 0) + 1e-6 * np.abs(read)
    spread = max(read.std(), own.std())
    if len(own) >= _LEAST:
        one_way = max(np.mean(sign * (own - read) > rounding + 0.02 * spread) for sign in (1, -1))
        varies = min(read.std(), own.std()) > 3 * np.max(rounding)
        if one_way >= _ONE_WAY or (varies and _is_unrelated_or_rescaled(own, around)):
            return True
    beyond = np.maximum(np.nanmin(around, axis=0) - own, own - np.nanmax(around, axis=0)) - rounding
    return any(
        np.sum(beyond > far * spread) > max(share * len(own), 2) for far, share in _MOST_BEYOND.items()
    )


def _check_agreement(samples: gpd.GeoDataFrame, own: dict[str, pd.Series], stack: Stack) -> None:
    """Refuse columns that are not the bands of their names."""
    if not own:
        return
    xy = coordinates(samples)
    in_stack = moved(xy, samples.crs, stack.grid.crs)
    on_grid = stack.grid.holds(*stack.grid.locate(in_stack))
    # A polygon's value may be any summary of its cells.
    rows = subsample(
        np.flatnonzero(on_grid & (samples.geom_type == "Point")), _COMPARED, np.random.default_rng(0)
    )
    if not len(rows):
        return
    at_once = values_at(stack.select(list(own)), in_stack[rows])[0]
    for name, column in own.items():
        values = column.to_numpy(float)[rows]
        if not (np.abs(values - at_once[name]) > 1e-5 * np.abs(values)).any():
            continue
        same = (other for other in own if np.allclose(values, at_once[other], rtol=1e-5, atol=0))
        is_another_band = np.ptp(values) > 0 and any(same)
        band = Stack((), ()).with_classes(name, stack.select([name]))  # on its own grid
        around = _around(band, moved(xy[rows], samples.crs, band.grid.crs))
        both = np.flatnonzero(np.isfinite(values + around[0]))
        if len(both) and (is_another_band or _differ(values[both], around[:, both])):
            worst = both[np.abs(values - around[0])[both].argmax()]
            raise InputError(
                f"The samples' column {name!r} differs from that band of {stack.origin(name)}: row "
                f"{samples.index[rows[worst]] + 1} has {readable(values[worst])} where the raster has "
                f"{readable(around[0, worst])}, and other rows differ too. If the rasters are another date "
                "or a scenario, set sample_values= to columns, or give the rasters of the samples' date as "
                "sample_predictors=. If the columns are out of date or in another unit, set sample_values= "
                "to rasters."
            )


def bands_to_read(inputs: Inputs, request: Request, features: Sequence[str]) -> tuple[list[str], list[str]]:
    """The features to read from rasters at the samples, and notes. The samples hold the others themselves."""
    # Held-out predictions must not be replaced by a band of the same name.
    bands = [name for name in features if name != MAPPED and name not in request.columns().values()]
    if request.sample_values == COLUMNS:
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
        if request.sample_values:
            raise InputError(
                "sample_values= is rasters, but there are none; give them as sample_predictors=."
            )
        return [], []
    if request.sample_values:
        return bands, []

    own = _own_values(inputs.samples, bands, request)
    if not request.time:  # then each sample may have the values of its own date
        _check_agreement(inputs.samples, own, inputs.predictors)
    if len(own) < len(bands):
        return bands, []
    return [], ["The samples hold every predictor by name, so their own values were used, not the rasters'."]
