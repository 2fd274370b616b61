"""The samples with their predictors, and an account of those that cannot be used."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import moved
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.output.layers import with_columns
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.scans.extract import as_pixels, values_at
from spatialrisk.study.columns.values import MOST_SAMPLES
from spatialrisk.study.inputs import Inputs
from spatialrisk.study.request import MAPPED, STRATUM, Request

LEAST_SAMPLES = 10
OFF_RASTER = "outside the rasters"
OFF_AREA = "outside the area"
ON_TRAINING = "on a training location"
ON_NODATA = "on nodata or infinite cells"
NO_WEIGHT = "with no design weights"
COPY = "that copy an earlier row"
COUNTED = "already counted in the result"


@dataclass
class Ledger:
    """Why each row is left out: the first cause found, or "" if it is used."""

    causes: np.ndarray
    details: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, count: int) -> Ledger:
        if count > MOST_SAMPLES:
            raise InputError(f"There are {count:,} samples, over the limit of {MOST_SAMPLES:,}; thin them.")
        return cls(np.full(count, "", object))

    def drop(self, rows: np.ndarray | pd.Series, cause: str) -> None:
        self.causes[np.asarray(rows) & self.used] = cause

    def drop_gaps(self, table: pd.DataFrame, cause: str) -> None:
        gaps = table[self.used].isna().sum()
        if gaps.any():
            self.details[cause] = f"most often {gaps.idxmax()!r}"
        self.drop(table.isna().any(axis=1), cause)

    @property
    def used(self) -> np.ndarray:
        return self.causes == ""

    def counts(self) -> dict[str, int]:
        return {
            str(cause): int(count)
            for cause, count in pd.Series(self.causes[~self.used]).value_counts().items()
        }

    def describe(self) -> str:
        hints = {cause: f" ({detail})" for cause, detail in self.details.items()}
        return ", ".join(f"{count:,} {cause}{hints.get(cause, '')}" for cause, count in self.counts().items())

    def notes(self) -> list[str]:
        return [f"Samples left out: {self.describe()}."] if self.counts() else []

    def check_enough(self, least: int) -> None:
        if OFF_RASTER in self.counts() and not self.used.any():
            raise InputError(
                f"The samples and the rasters do not overlap ({self.describe()}); check that they cover the "
                "same place, and their CRS (crs=, coords=)."
            )
        if self.used.sum() < least:
            lost = f" (left out: {self.describe()})" if self.counts() else ""
            raise InputError(
                f"Too few samples: {self.used.sum()} can be used{lost}, and at least {least} are needed."
            )


def with_raster_values(
    layer: gpd.GeoDataFrame, stack: Stack, ledger: Ledger | None = None
) -> gpd.GeoDataFrame:
    """`layer` with a column for each band. Rows off the grid or on nodata go into the ledger."""
    if layer.geometry.isna().all():
        raise InputError(
            "The table has no coordinates to read the rasters at; name its columns with coords=."
        )
    values, on_grid = values_at(stack, moved(coordinates(layer), layer.crs, stack.grid.crs))
    if ledger:
        ledger.drop(~on_grid, OFF_RASTER)
        ledger.drop_gaps(values, ON_NODATA)
    return with_columns(layer, values, any_case=False)


def read_samples(
    inputs: Inputs, request: Request, *, stack: Stack | None, bands: Sequence[str], seed: int
) -> tuple[gpd.GeoDataFrame, Ledger, list[str]]:
    """Every sample with its rasters' values (a row per pixel, for polygons); which are usable; and notes."""
    layer = inputs.samples
    notes = []
    stack = stack or inputs.sample_predictors
    if layer.index.has_duplicates:
        notes.append(f"The samples' MultiPoints were taken apart, which gave {len(layer):,} rows.")
    if lines := layer.geom_type.isin(["LineString", "MultiLineString", "GeometryCollection"]).sum():
        notes.append(f"{lines:,} samples are lines or mixed shapes, and each counts as one point on it.")
    if stack and (inputs.map or bands):
        layer = as_pixels(layer, stack.grid, np.random.default_rng(seed))
        if len(layer) != len(inputs.samples):
            notes.append(f"The samples' {len(inputs.samples):,} shapes gave {len(layer):,} pixels.")

    ledger = Ledger.of(len(layer))
    placed = np.isfinite(coordinates(layer)).all(axis=1)
    if placed.any():
        ledger.drop(~placed, "with no coordinates")
    if request.design.weights:  # first, since such rows are no part of the design, whatever else they lack
        ledger.drop(layer[request.design.weights].isna(), NO_WEIGHT)
    for option, name in request.columns().items():
        if option != "label" or request.labelled:
            ledger.drop(layer[name].isna(), f"with no {option.replace('_', ' ')}")
    if stack and bands:
        layer = with_raster_values(layer, (inputs.sample_predictors or stack).select(bands), ledger)
    for name, raster in ((MAPPED, inputs.map), (STRATUM, inputs.strata)):
        if raster:  # on its own grid: the value at the very point
            layer = with_raster_values(layer, Stack((), ()).with_classes(name, raster), ledger)
    for raster in inputs.maps.values():
        with_raster_values(layer, raster, ledger)
    return layer, ledger, notes
