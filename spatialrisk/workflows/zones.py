"""The target and each of its zones: their cells, their samples, and what the map alone says of them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from spatialrisk.errors import InputError
from spatialrisk.estimators.means import Mapped, Quantities, as_mapped
from spatialrisk.geodata.areas import HECTARE, within
from spatialrisk.geodata.layers import coordinates
from spatialrisk.geodata.tally import Summer
from spatialrisk.models.task import Classification, Predictions
from spatialrisk.progress import Progress
from spatialrisk.report.record import WHOLE
from spatialrisk.study.columns import is_text
from spatialrisk.study.study import Study
from spatialrisk.surfaces.error import Surfaces
from spatialrisk.surfaces.model_means import Cells
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.workflows.mapping import Source

MOST_PREDICTED = 200_000  # cells on which a model is run for the map's mean. A finished map is read whole.
_ZONE_CELLS = 3000


@dataclass(frozen=True, kw_only=True)
class Ground:
    name: str
    inside: np.ndarray  # whether each used sample lies there
    n_cells: int
    cells: Cells | None = None  # None where there is no valid one, or no error map
    mapped: Mapped | None = None
    hectares: float | None = None


def quantities_of(held: HeldOut) -> Quantities:
    task = held.survey.task
    if isinstance(task, Classification):
        return Quantities(n_classes=task.width)
    low, high = held.tested_range()
    return Quantities(n_classes=None, credible=(2 * low - high, 2 * high - low))


def _sums(
    table: pd.DataFrame, xy: np.ndarray | None, weights: np.ndarray, *, source: Source, quantities: Quantities
) -> np.ndarray:
    predicted = source.decoder.checked(table) if source.decoder else source(table, xy)[1]
    assert predicted is not None
    return quantities.sums(predicted, weights)


def _read_map(
    study: Study, held: HeldOut, zone: shapely.Geometry | None, drawn: Predictions | None, n_cells: int
) -> tuple[Mapped | None, float | None]:
    """What the map says of some valid cells, and their hectares. `drawn` is what it says of a sample."""
    if drawn is None or not study.has_target:
        return None, None
    source = Source.of(study, held)
    quantities = quantities_of(held)
    summer = Summer(
        sums=partial(_sums, source=source, quantities=quantities),
        width=study.width if source.model else 1,
        chance=max(MOST_PREDICTED / study.target.size, _ZONE_CELLS / n_cells) if source.model else 1,
        seed=study.seed,
        thread_safe=source.thread_safe,
    )
    try:
        tally = study.target.tally(zone, summer)
        mapped = as_mapped(tally.means, n_read=tally.n_read, n_cells=n_cells)
    except InputError as error:  # a model that fails on a rare cell has no map, but it still has an estimate
        warnings.warn(f"The totals rest on the sampled cells alone. {error}", stacklevel=2)
        tally = study.target.tally(zone, replace(summer, sums=_no_sums))
        mapped = quantities.of_cells(drawn, n_cells)
    return mapped, tally.square_metres and tally.square_metres / HECTARE


def _no_sums(table: pd.DataFrame, xy: np.ndarray | None, weights: np.ndarray) -> np.ndarray:
    return np.zeros(1)


def whole_ground(study: Study, held: HeldOut) -> Ground:
    n_cells = study.target.size
    mapped, hectares = _read_map(study, held, None, held.at_cells, n_cells)
    return Ground(
        name=WHOLE,
        inside=np.ones(len(study.rows), bool),
        n_cells=n_cells,
        cells=Cells.of_target(held, n_cells) if held.pool else None,
        mapped=mapped,
        hectares=study.design.hectares if study.design else hectares,
    )


def _names(zones: gpd.GeoDataFrame) -> list[str]:
    """The first column of text that tells the zones apart, or else their numbers."""
    for _, column in zones.drop(columns="geometry").items():
        if is_text(column) and column.astype(str).is_unique:
            return [f"{name} (zone)" if name == WHOLE else name for name in column.astype(str)]
    return [str(number) for number in range(1, len(zones) + 1)]


def zone_grounds(study: Study, held: HeldOut, surfaces: Surfaces, progress: Progress) -> Iterator[Ground]:
    assert study.zones is not None
    source = Source.of(study, held)
    samples_xy = coordinates(study.used)
    for done, (name, shape) in enumerate(zip(_names(study.zones), study.zones.make_valid(), strict=True)):
        progress("Estimating the zones", done / len(study.zones))
        inside = within(shape, samples_xy, study.schema.plane)
        table, xy, n_cells = study.target.draw(shape, _ZONE_CELLS, study.seed)
        if not len(table):
            yield Ground(name=name, inside=inside, n_cells=n_cells)
            continue
        cells = Cells.of(surfaces.at, *source(table, xy), n_cells=n_cells)
        mapped, hectares = _read_map(study, held, shape, cells.predicted, n_cells)
        yield Ground(name=name, inside=inside, n_cells=n_cells, cells=cells, mapped=mapped, hectares=hectares)


def overlap(zones: gpd.GeoDataFrame) -> bool:
    """By more than the slivers that digitising leaves."""
    shapes = zones.make_valid().values
    return bool(shapely.area(shapes).sum() > 1.001 * shapely.union_all(shapes).area)
