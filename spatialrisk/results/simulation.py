"""Plausible true maps: draws of the joint model, at every cell of a target."""

from __future__ import annotations

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr
from pandas.api.types import is_numeric_dtype

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import Plane, moved
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.output.destinations import Destination
from spatialrisk.io.output.layers import RASTER_SUFFIXES, save_layer
from spatialrisk.io.output.maps import BandFormat
from spatialrisk.numerics.parallel import spans
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import MOST_DRAWS
from spatialrisk.results.maps import RasterMaps
from spatialrisk.results.record import Record
from spatialrisk.risk.verdict import UNRELIABLE
from spatialrisk.scans.lazy import lazy_bands, write_lazy_bands
from spatialrisk.scans.writer import Output
from spatialrisk.tasks.base import task_type
from spatialrisk.totals.joint import ErrorField, JointModel
from spatialrisk.totals.marginals import Marginals
from spatialrisk.wording import listed

DRAW = "draw"
_BATCH_VALUES = 2_000_000
_MOST_VALUES = 250_000_000  # for points, which are held in memory
_MOST_COLUMNS = 1990  # of a GeoPackage


def marginals_of(record: Record, field: ErrorField) -> Marginals:
    low, high = record.facts.limits or (None, None)
    limits = (-np.inf if low is None else low, np.inf if high is None else high)
    return task_type(record.task).marginals(record.facts.class_names, field, record.level, limits)


def joint_model(record: Record, field: ErrorField) -> JointModel:
    """Samples that later labels have contradicted make no place better known.

    Nor do checked classes beside the samples, since one tells too little of the ground around it.
    """
    layers = [] if record.facts.contradicted else [record.samples]
    if record.checked is not None and not (layers and record.facts.class_names):
        layers.append(record.checked[record.checked["cause"] == ""])
    xy = np.vstack([coordinates(layer) for layer in layers])
    xy = np.unique(xy[np.isfinite(xy).all(axis=1)], axis=0)
    places = record.plane.metric(xy) if len(xy) else None
    return JointModel(field=field, marginals=marginals_of(record, field), places=places)


def caveats(record: Record) -> list[str]:
    """Why the draws may mislead, if they may."""
    found = []
    if record.facts.error_field and not record.facts.error_field.ranges:
        found.append(
            "Without coordinates nothing shows which rows err together, so the draws vary too little in "
            "any part of the target. Name the coordinates with coords= in assess."
        )
    if record.totals is not None and np.isnan(record.totals["mapped"].iloc[0]):
        found.append(
            "The totals are for the sampled part, and these draws for the whole target, where the samples "
            "prove nothing. Give assess the sampled part with area=."
        )
    if record.totals_verdict == UNRELIABLE:
        reasons = " ".join(record.totals_reasons or ())
        found.append(f"The verdict on the totals is unreliable, and so on these draws. {reasons}")
    return found


def class_labels(record: Record) -> np.ndarray | None:
    """The classes, as numbers if the user's labels are."""
    names = record.facts.class_names
    return (
        np.array(names, float if is_numeric_dtype(record.pooled["predicted"]) else object) if names else None
    )


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """Holds all that it needs, and no more, since it is sent to the workers of a cluster."""

    joint: JointModel
    plane: Plane
    class_codes: dict[str, int]
    n: int
    seed: int

    @classmethod
    def of(cls, record: Record, n: int, seed: int) -> Simulation:
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or not 1 <= n <= MOST_DRAWS:
            raise InputError(f"n= must be a whole number of maps from 1 to {MOST_DRAWS:,}, not {n!r}.")
        if record.facts.error_field is None:
            has_map = "prediction" in record.cells and record.facts.has_target
            raise InputError(
                "This result is from an earlier spatialrisk, which kept no model of the map's errors; "
                "assess again."
                if has_map
                else "This result has no map of its target to simulate around; assess again with a target "
                "and a model, a finished map, or a target that holds the predictions."
            )
        if record.classes is not None and len(new := record.classes.index[len(record.facts.class_names) :]):
            raise InputError(
                f"The checked labels have classes that the map lacks ({listed(new)}), and nothing shows "
                "where those lie. To simulate, assess again with those labels among the samples."
            )
        joint = joint_model(record, record.facts.error_field)
        codes = dict(record.facts.class_codes or {})
        return cls(joint=joint, plane=record.plane, class_codes=codes, n=int(n), seed=seed)

    def _draw(self, cells: pd.DataFrame, xy: np.ndarray | None, numbers: np.ndarray) -> np.ndarray:
        # As a results folder holds them, so that it gives the same draws.
        values = cells[list(self.joint.marginals.columns)].to_numpy(np.float32).astype(float)
        places = None if xy is None else self.plane.metric(xy)
        return self.joint.draw(values, places, numbers, draws=range(self.n), seed=self.seed)

    def _attrs(self) -> dict[str, Any]:
        return {f"class_{code}": name for name, code in self.class_codes.items()}

    def of_raster(self, maps: RasterMaps) -> xr.DataArray:
        codes = np.array(list(self.class_codes.values()))
        # Single precision would round a large class code.
        dtype = "float64" if np.abs(codes).max(initial=0) > 2**24 else "float32"
        output = Output(BandFormat(dtype, tags=self._attrs(), bands=tuple(map(str, range(1, self.n + 1)))))
        columns = pd.Index(output.columns(DRAW))
        grid = maps.stack.grid
        measure_cells = maps.mapper.measure

        def measure(table: pd.DataFrame, xy: np.ndarray | None) -> pd.DataFrame:
            assert xy is not None
            down, across = grid.locate(xy)
            xy = grid.centres(down, across)  # to the last bit, whichever chunk the cell is in
            found = self._draw(
                measure_cells(table, xy), moved(xy, grid.crs, self.plane.crs), down * grid.width + across
            )
            return pd.DataFrame(codes[found] if len(codes) else found, columns=columns, copy=False)

        mapper = replace(
            maps.mapper, measure=measure, outputs={DRAW: output}, width=maps.mapper.width + self.n
        )
        return lazy_bands(maps.stack, maps.area, mapper)

    def of_layer(self, layer: gpd.GeoDataFrame, labels: np.ndarray | None) -> xr.DataArray:
        """`labels` are the classes as the user wrote them."""
        if self.n * len(layer) > _MOST_VALUES:
            raise InputError(
                f"{self.n:,} draws of {len(layer):,} points would not fit in memory; lower n= to "
                f"{_MOST_VALUES // len(layer):,}, and repeat with another random_state=."
            )
        rows = np.flatnonzero(layer[list(self.joint.marginals.columns)].notna().all(axis=1))
        xy = coordinates(layer)
        is_placed = np.isfinite(xy[rows]).all()
        is_text = labels is not None and labels.dtype == object
        values = np.full((self.n, len(layer)), None if is_text else np.nan)
        for batch in spans(len(rows), max(_BATCH_VALUES // self.n, 1)):
            at = rows[batch]
            found = self._draw(layer.iloc[at], xy[at] if is_placed else None, at).T
            values[:, at] = found if labels is None else labels[found]
        coords: dict[str, Any] = {DRAW: np.arange(1, self.n + 1)}
        if is_placed:
            coords |= {"x": ("row", xy[:, 0]), "y": ("row", xy[:, 1])}
        attrs = {"crs": layer.crs.to_wkt()} if is_placed and layer.crs else {}
        return xr.DataArray(values, coords, (DRAW, "row"), attrs=attrs)


def as_layer(draws: xr.DataArray) -> pd.DataFrame:
    """Draws at points, with a column for each."""
    table = pd.DataFrame(
        draws.to_numpy().T, columns=[f"{DRAW}_{number}" for number in draws[DRAW].to_numpy()]
    )
    if "x" not in draws.coords:
        return table
    return gpd.GeoDataFrame(
        table, geometry=gpd.points_from_xy(draws["x"], draws["y"]), crs=draws.attrs.get("crs")
    )


def _check_room(path: Path, size: int) -> None:
    free = shutil.disk_usage(next(parent for parent in path.resolve().parents if parent.exists())).free
    if size > free:
        raise InputError(
            f"These draws take {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free for {path}; "
            "lower n=, or choose another disk."
        )


def write_draws(draws: xr.DataArray, path: Path | str, progress: Progress = silent) -> None:
    """Draws of a raster, as one GeoTIFF with a band for each."""
    codes = [int(key.removeprefix("class_")) for key in draws.attrs if key.startswith("class_")]
    band = BandFormat(
        str(draws.dtype), tags=draws.attrs, bands=tuple(f"{DRAW}_{n}" for n in draws[DRAW].to_numpy())
    )
    if codes and min(codes) >= 0 and max(codes) < 255:
        band = replace(band, dtype="uint8", nodata=255)
    _check_room(Path(path), draws.size * np.dtype(band.dtype).itemsize)
    write_lazy_bands(draws, band, Path(path), progress)


def save_draws(draws: xr.DataArray, destination: Destination, progress: Progress) -> None:
    if "row" not in draws.dims:
        destination.check(RASTER_SUFFIXES)
        with destination.file() as path:
            write_draws(draws, path, progress)
        return
    if destination.path.suffix.lower() == ".gpkg" and draws.sizes[DRAW] > _MOST_COLUMNS:
        raise InputError(
            f"A GeoPackage holds up to {_MOST_COLUMNS:,} draws; lower n=, or write a .parquet or .csv file."
        )
    _check_room(destination.path, 8 * draws.size)
    table = as_layer(draws)
    save_layer(
        table if "geometry" in table else gpd.GeoDataFrame(table, geometry=[None] * len(table)), destination
    )
