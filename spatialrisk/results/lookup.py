"""An assessed map's prediction and expected loss at any of its cells, whether it is live or was stored.

A `Measure` here gives `prediction` (an amount, a class's position, or NaN), `expected_loss`, and any `extra`
columns.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256

import numpy as np
import pandas as pd
import shapely
from affine import Affine

from spatialrisk.cells.class_sets import map_columns
from spatialrisk.geo.areas import HECTARE, within
from spatialrisk.geo.crs import Plane
from spatialrisk.geo.grid import Grid, overlap
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.metrics.metric import loss_of_figure
from spatialrisk.models.encoding import level_name
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.registry import mapped_metric
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.maps import LiveMaps, RasterMaps
from spatialrisk.results.record import Record
from spatialrisk.results.stored_maps import StoredMaps
from spatialrisk.scans.census import Bands, NoCells, take_census
from spatialrisk.scans.extract import values_at
from spatialrisk.scans.targets import CELLS, LayerTarget
from spatialrisk.scans.writer import Measure
from spatialrisk.study.design.identity import SAME_PLACE, Labelled, labelled_points
from spatialrisk.study.design.sheet import TARGET_ROW

_OF_ERRORS = ("prediction", "expected_error")


def labelled_in(record: Record) -> Labelled:
    layer = record.labelled
    if layer is None:  # before format 3
        parts = [labelled_points(record.samples.geometry, trained=bool(record.facts.refits))]
        if record.checked is not None:
            parts.append(
                labelled_points(record.checked.geometry[record.checked["cause"] == ""], trained=False)
            )
        layer = pd.concat(parts, ignore_index=True)
    grid = None
    if cells := record.facts.grid:
        grid = Grid(record.cells.crs, Affine(*cells.transform), cells.height, cells.width)
    return Labelled(layer=layer, plane=record.plane, grid=grid)


def fingerprint(record: Record) -> str:
    """The same for a result that was saved and loaded, and another for another map or target."""
    table = of_cells(record).measured(np.arange(len(record.cells)))
    return sha256(table.drop(columns="expected_loss").to_numpy(np.float32).tobytes()).hexdigest()[:8]


def _cell_area(record: Record) -> float | None:
    hectares = record.facts.hectares
    return hectares and hectares * HECTARE / record.facts.target_size


def _framed(measured: pd.DataFrame, xy: np.ndarray, extra: Sequence[str]) -> pd.DataFrame:
    figures = measured.reindex(columns=["prediction", "expected_loss", *extra]).reset_index(drop=True)
    return figures.astype(float).assign(x=xy[:, 0], y=xy[:, 1])


@dataclass(frozen=True, kw_only=True)
class RasterLookup:
    stack: Stack
    area: shapely.Geometry | None
    measure: Measure
    cell_area: float | None  # the mean over the target, in square metres
    extra: Sequence[str] = ()

    def draw(self, area: shapely.Geometry, seed: int) -> tuple[pd.DataFrame, float]:
        """Random cells in `area`, and how many of the target's it stands for."""
        reached = overlap(area, self.area, self.stack.grid.crs)
        try:
            census = take_census(self.stack, reached, CELLS, seed, lambda done: None, Bands())
        except NoCells:
            return pd.DataFrame(), 0
        size = census.area / self.cell_area if self.cell_area else census.cells
        return _framed(self.measure(census.values, census.xy), census.xy, self.extra), size

    def at(self, xy: np.ndarray, rows: np.ndarray | None) -> pd.DataFrame:
        """The figures at the points `xy`, with NaN for one that is off the target."""
        table = values_at(self.stack, xy)[0]
        valid = table.notna().all(axis=1).to_numpy()
        if self.area is not None:
            valid = valid & self.stack.grid.touches(xy, self.area)
        found = self.measure(table[valid], xy[valid]) if valid.any() else table[valid]
        return _framed(found, xy[valid], self.extra).set_axis(np.flatnonzero(valid)).reindex(range(len(xy)))


@dataclass(frozen=True, kw_only=True)
class LayerLookup:
    table: pd.DataFrame  # the valid rows
    xy: np.ndarray
    rows: np.ndarray | None  # their numbers in the user's target, if they come from one
    measure: Measure
    plane: Plane
    n_cells: int  # that they stand for
    anywhere: shapely.Geometry | None = None  # where `measure` needs only a place
    extra: Sequence[str] = ()

    def measured(self, positions: np.ndarray) -> pd.DataFrame:
        xy = self.xy[positions]
        table = self.table.iloc[positions]
        found = _framed(
            self.measure(table, xy if np.isfinite(xy).all() else None) if len(xy) else table, xy, self.extra
        )
        return found if self.rows is None else found.assign(**{TARGET_ROW: self.rows[positions]})

    def draw(self, area: shapely.Geometry | None, seed: int) -> tuple[pd.DataFrame, float]:
        inside = (
            np.arange(len(self.xy)) if area is None else np.flatnonzero(within(area, self.xy, self.plane))
        )
        drawn = subsample(inside, CELLS, np.random.default_rng(seed))
        return self.measured(drawn), self.n_cells * len(inside) / len(self.xy)

    def _positions(self, xy: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
        """Find rows by their numbers if any, since several rows may share a place. −1 is no match."""
        if rows is not None and self.rows is not None:
            return pd.Index(self.rows).get_indexer(rows)
        positions = np.full(len(xy), -1)
        placed = np.isfinite(xy).all(axis=1)
        if placed.any() and np.isfinite(self.xy).all():
            apart, index = nearest(self.plane.metric(xy[placed]), self.plane.metric(self.xy))
            tolerance = SAME_PLACE if self.plane.crs else 1e-5 * np.ptp(self.xy, axis=0).max()
            positions[placed] = np.where(apart[:, 0] <= tolerance, index[:, 0], -1)
        return positions

    def at(self, xy: np.ndarray, rows: np.ndarray | None) -> pd.DataFrame:
        if self.anywhere is not None and (inside := within(self.anywhere, xy, self.plane)).any():
            found = _framed(
                self.measure(pd.DataFrame(index=range(inside.sum())), xy[inside]), xy[inside], self.extra
            )
        else:
            positions = self._positions(xy, rows)
            inside = positions >= 0
            found = self.measured(positions[inside])
        return found.set_axis(np.flatnonzero(inside)).reindex(range(len(xy)))


def _from_columns(table: pd.DataFrame, xy: np.ndarray | None, *, record: Record, coded: bool) -> pd.DataFrame:
    """The prediction and the expected loss from stored maps or cells.

    A raster holds a class's code, and a layer its name.
    """
    found = table.reindex(columns=table.columns.union(_OF_ERRORS))
    if codes := record.facts.class_codes:
        stored = found["prediction"] if coded else found["prediction"].map(level_name, na_action="ignore")
        found["prediction"] = stored.map(
            {key: at for at, key in enumerate(codes.values() if coded else codes)}
        )
    return found.assign(expected_loss=loss_of_figure(found["expected_error"], mapped_metric(record.metric)))


def of_cells(record: Record) -> LayerLookup:
    """The target's sampled cells, which every result holds."""
    cells = record.cells
    return LayerLookup(
        table=cells,
        xy=coordinates(cells),
        rows=cells[TARGET_ROW].to_numpy() if record.facts.has_rows else None,
        measure=partial(_from_columns, record=record, coded=False),
        plane=record.plane,
        n_cells=record.facts.target_size,
    )


def _of_live(record: Record, maps: LiveMaps, names: Sequence[str]) -> RasterLookup | LayerLookup:
    target = maps.target
    plane = maps.template.schema.plane
    if not isinstance(target, LayerTarget):
        target.check_unchanged()
        return RasterLookup(
            stack=target.stack, area=target.area, measure=maps.measure(names), cell_area=_cell_area(record)
        )
    has_rows = record.facts.has_rows
    return LayerLookup(
        table=target.layer[target.valid],
        xy=target.layer_xy[target.valid],
        rows=np.flatnonzero(target.valid) + 1 if has_rows else None,
        measure=maps.measure(names),
        plane=plane,
        n_cells=target.size,
        anywhere=None if has_rows else target.area,
    )


def _of_stored(record: Record, maps: StoredMaps, names: Sequence[str]) -> RasterLookup | LayerLookup | None:
    layer = maps.find([*_OF_ERRORS, *names])
    if layer is None:
        return _of_stored(record, maps, ()) if names else None
    if isinstance(layer, RasterMaps):
        read = layer.mapper.measure

        def measure(table: pd.DataFrame, xy: np.ndarray | None) -> pd.DataFrame:
            return _from_columns(read(table, xy), xy, record=record, coded=True)

        return RasterLookup(stack=layer.stack, area=None, measure=measure, cell_area=_cell_area(record))
    layer = layer.dropna(subset="expected_error")
    return LayerLookup(
        table=layer,
        xy=coordinates(layer),
        rows=layer.index.to_numpy() + 1 if record.facts.has_rows else None,
        measure=partial(_from_columns, record=record, coded=False),
        plane=record.plane,
        n_cells=len(layer),
    )


def of_maps(assessment: Assessment, names: Sequence[str] = ()) -> RasterLookup | LayerLookup:
    """Every cell of the target, or only the sampled ones where its maps were not saved.

    It gives the maps of these `names` too, as NaN if they were not saved.
    """
    maps = assessment._maps
    if isinstance(maps, LiveMaps):
        found = _of_live(assessment, maps, names)
    else:
        found = (maps and _of_stored(assessment, maps, names)) or of_cells(assessment)
    return replace(found, extra=map_columns(names, assessment.facts.class_names))
