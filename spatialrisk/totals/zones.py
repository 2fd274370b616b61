"""The target and each of its zones: their cells, their samples, and what the map alone says of them."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from spatialrisk.cells.error import Surfaces
from spatialrisk.cells.mapping import PredictionSource
from spatialrisk.errors import InputError
from spatialrisk.geo.areas import HECTARE, members
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.registry import WHOLE
from spatialrisk.scans.tally import Drawn, MapReader, Tally
from spatialrisk.study.study import Study
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.totals.means import Mapped, as_mapped
from spatialrisk.totals.model_means import Cells
from spatialrisk.validation.heldout import HeldOut

_MOST_PREDICTED = 200_000  # cells on which a model is run for the map's mean
_ZONE_CELLS = (20, 3000)  # the least and the most to draw in a zone
_DRAWN_CELLS = 100_000  # in all zones, as far as that range allows
_BATCH_VALUES = 4_000_000


@dataclass(frozen=True, kw_only=True)
class Region:
    name: str
    inside: np.ndarray  # whether each used sample lies there
    size: float  # in cells
    hectares: float | None
    mapped: Mapped | None
    weights: np.ndarray  # the ground of each of its drawn cells
    xy: np.ndarray | None  # their places


def _predict(source: PredictionSource, table: pd.DataFrame, xy: np.ndarray | None) -> np.ndarray:
    predicted = source.decoder.checked(table) if source.decoder else source(table, xy)[1]
    assert predicted is not None
    return predicted.values


def read_map(study: Study, held: HeldOut) -> list[Tally]:
    """Sums of what the map says in each zone, and last in the whole target. They are empty without a map."""
    zones = study.zones.shapes if study.zones else np.empty(0, object)
    unread = [Tally()] * (len(zones) + 1)
    if held.at_cells is None or not study.has_target:
        return unread
    source = PredictionSource.of(study, held)
    # Zones add up to the whole only if every cell is read.
    is_sampled = source.model is not None and study.zones is None
    reader = MapReader(
        predict=partial(_predict, source),
        sums=study.task.quantities(held).sums,
        width=study.width if source.model else 1,
        chance=min(_MOST_PREDICTED / study.target.size, 1) if is_sampled else 1,
        seed=study.seed,
        thread_safe=source.thread_safe,
    )
    try:
        return study.target.tally(zones, reader)
    except InputError as error:  # a model that fails on a rare cell has no map, but it still has an estimate
        warnings.warn(f"The totals rest on the sampled cells alone. {error}", stacklevel=2)
        return unread


def _mapped(
    study: Study, held: HeldOut, tally: Tally, drawn: Predictions | None, weights: np.ndarray
) -> Mapped | None:
    """The map's mean, from the tally, or from the `drawn` cells where it has read fewer."""
    if drawn is None or not study.has_target or not len(weights):
        return None
    if tally.n_read >= len(weights):
        return as_mapped(np.asarray(tally.sums) / tally.weight, n_read=tally.n_read, n_cells=tally.n_cells)
    means = study.task.quantities(held).sums(drawn.values, weights / weights.sum())
    return as_mapped(means, n_read=len(weights), n_cells=np.inf)


def whole_region(study: Study, held: HeldOut, tally: Tally) -> Region:
    ground = study.target.square_metres
    return Region(
        name=WHOLE,
        inside=np.ones(len(study.rows), bool),
        size=study.target.size,
        hectares=study.design.hectares if study.design else ground and ground / HECTARE,
        mapped=_mapped(study, held, tally, held.at_cells, np.ones(len(study.cells))),
        weights=np.ones(len(study.cells)),
        xy=study.target.xy,
    )


def _together(source: PredictionSource, surfaces: Surfaces, batch: list[Drawn]) -> Cells | None:
    filled = [drawn for drawn in batch if len(drawn.xy)]
    if not filled:
        return None
    table = pd.concat([drawn.table for drawn in filled], ignore_index=True)
    rows, predicted = source(table, np.vstack([drawn.xy for drawn in filled]))
    return Cells(surfaces.judged(rows, predicted), rows.xy, predicted)


def zone_regions(
    study: Study, held: HeldOut, surfaces: Surfaces, tallies: list[Tally]
) -> Iterator[tuple[Region, Cells | None]]:
    """Each zone, with any cells that it has. They are measured in batches, since a model is slow to start."""
    zones = study.zones
    assert zones is not None
    source = PredictionSource.of(study, held)
    samples = members(zones.shapes, coordinates(study.used), study.schema.plane.crs)
    size = int(np.clip(_DRAWN_CELLS // len(zones.names), *_ZONE_CELLS))
    per_batch = max(min(_BATCH_VALUES // (study.width + study.task.width), _DRAWN_CELLS // 4) // size, 1)
    draws = study.target.draw(zones.shapes, size, study.seed)
    for first in range(0, len(zones.names), per_batch):
        batch = list(islice(draws, per_batch))
        cells = _together(source, surfaces, batch)
        start = 0
        for position, drawn in enumerate(batch, first):
            at = slice(start, start + len(drawn.xy))
            start = at.stop
            own = cells.at(at) if cells and len(drawn.xy) else None
            region = Region(
                name=zones.names[position],
                inside=np.bincount(samples[position], minlength=len(study.rows)) > 0,
                size=drawn.size,
                hectares=None if drawn.square_metres is None else drawn.square_metres / HECTARE,
                mapped=_mapped(study, held, tallies[position], own and own.predicted, drawn.weights),
                weights=drawn.weights,
                xy=drawn.xy,
            )
            yield region, own
