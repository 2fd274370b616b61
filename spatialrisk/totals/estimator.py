"""How much there is, in the whole target and in each zone; and each zone's error."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.cells.class_sets import class_columns
from spatialrisk.cells.error import Surfaces
from spatialrisk.geo.areas import overlap_much
from spatialrisk.io.output.layers import with_columns
from spatialrisk.metrics.metric import Metric
from spatialrisk.progress import Progress
from spatialrisk.risk.estimate import Estimate
from spatialrisk.risk.figures.margins import Margins
from spatialrisk.risk.figures.scoring import as_scored, shortfall_factor
from spatialrisk.scans.tally import Tally
from spatialrisk.study.study import Study
from spatialrisk.study.zones import Zones
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.totals.design_means import LEAST_DRAWS, DesignMeans
from spatialrisk.totals.means import Mapped, Means
from spatialrisk.totals.model_means import Cells, Expected, ModelMeans, effective_units
from spatialrisk.totals.table import (
    DESIGN,
    FEW_SAMPLES,
    MODEL,
    NO_CELL,
    NO_SAMPLES,
    by_zone,
    hectare_factor,
    table_of_totals,
    total_rows,
)
from spatialrisk.totals.zone_error import ZoneLoss
from spatialrisk.totals.zones import Region, read_map, whole_region, zone_regions
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM
from spatialrisk.weights.base import effective_size
from spatialrisk.wording import listed, readable

_NOTABLE_EXCESS = 0.01  # of the labels' standard deviation


class Whole(NamedTuple):
    """The target's model-based means, which the bias and the confusion matrix must agree with."""

    mapped: Mapped
    means: Means


class Totals(NamedTuple):
    table: pd.DataFrame | None
    zones: gpd.GeoDataFrame | None
    whole: Whole | None
    notes: list[str]
    excesses: dict[str, float]  # by zone: what winsorising took off the map's mean


@dataclass(frozen=True, kw_only=True)
class _Estimator:
    study: Study
    held: HeldOut
    shown: Estimate  # of the whole target's error
    surfaces: Surfaces | None
    metric: Metric
    by_design: DesignMeans | None
    by_model: ModelMeans | None
    level: float

    def n_units(self, region: Region) -> int:
        return len(np.unique(self.study.units[self.study.rows[region.samples]]))

    def inside(self, region: Region) -> np.ndarray:
        """Whether each used sample lies there."""
        return np.bincount(region.samples, minlength=len(self.study.rows)) > 0

    def basis(self, zone: Region) -> str:
        design = self.study.design
        return DESIGN if design and design.fits_target and self.n_units(zone) >= LEAST_DRAWS else MODEL

    def expect(self, cells: Cells | None) -> Expected | None:
        return self.by_model.expect(cells) if self.by_model and cells else None

    def means(self, region: Region, basis: str, expected: Expected | None) -> Means | None:
        if self.by_design and basis == DESIGN:
            return self.by_design(region.mapped, self.inside(region))
        if self.by_model and expected and region.mapped:
            return self.by_model(expected.at(region.drawn), region.mapped, region.weights)
        return None

    def rows(self, region: Region, means: Means | None, basis: str, note: str = "") -> list[dict[str, Any]]:
        return total_rows(
            region.name,
            self.study.task.names,
            mapped=region.mapped and region.mapped.as_it_stands,
            means=means,
            hectares=region.hectares,
            basis=basis,
            n_samples=len(region.samples),
            note=note,
        )

    def note(self, zone: Region) -> str:
        if not zone.size:
            return NO_CELL
        if not len(zone.samples):
            return NO_SAMPLES
        return FEW_SAMPLES if self.n_units(zone) < LEAST_DRAWS else ""

    @cached_property
    def _shortfall_factor(self) -> float:
        assert self.surfaces is not None and self.surfaces.classes is not None
        return shortfall_factor(self.held, self.shown, self.metric, self.surfaces.classes)

    def _shortfall(
        self, predicted: Predictions | None, probabilities: np.ndarray | None, zone: Region, error_rate: float
    ) -> float:
        """One minus a zone's score. It is scaled to `error_rate`, since the error map knows the ground."""
        if predicted is None or probabilities is None:
            return np.nan
        mapped = predicted[zone.drawn]
        chances = probabilities[zone.drawn]
        implied_rate = 1 - np.average(chances[np.arange(len(chances)), mapped.values], weights=zone.weights)
        shortfall = (1 - self.metric.score_cells(mapped, chances)) * self._shortfall_factor
        return min(shortfall * (error_rate / implied_rate if implied_rate > 0 else 1), 1)

    def errors(self, zones: list[Region], cells: Cells | None) -> Iterator[dict[str, Any]]:
        """The error of each zone of a batch."""
        unknown = dict.fromkeys(("estimate", "low", "high", "outside_share"), np.nan)
        if cells is None:
            yield from (unknown for _ in zones)
            return
        assert self.surfaces is not None
        metric = self.metric
        surface = self.surfaces.at
        if metric.score is None:  # only a score needs the classes' probabilities
            surface = replace(surface, uncertainty=None)
        measured = surface.table(cells.rows, cells.X, cells.view, cells.predicted)
        figures = measured[["expected_loss", "applicability"]].to_numpy(float)
        nearest_units = cells.nearest_units(self.study)
        probabilities = None
        if cells.predicted is not None and metric.score is not None:
            probabilities = measured[class_columns("probability", self.study.task.names)].to_numpy()
        for zone in zones:
            if not zone.size:
                yield unknown
                continue
            mean, applicable = np.average(figures[zone.drawn], axis=0, weights=zone.weights)
            if metric.score is not None:
                mean = self._shortfall(cells.predicted, probabilities, zone, error_rate=mean)
            mean, ends = self._loss(zone, mean, effective_units(nearest_units[zone.drawn]))
            low, high = metric.interval(ends)
            yield {"estimate": metric.figure(mean), "low": low, "high": high, "outside_share": 1 - applicable}

    def _loss(self, zone: Region, mapped_loss: float, n_nearest: float) -> tuple[float, tuple[float, float]]:
        """The mean loss and its interval: by the zone's own probability sample, or else by the error map."""
        metric = self.metric
        if self.study.design and self.basis(zone) == DESIGN:
            inside = self.inside(zone)
            if metric.score is not None:
                margins = Margins(
                    held=self.held, estimate=self.shown, level=self.level, design=self.study.design
                )
                scored = as_scored(margins.within(inside), metric)
                return scored.mean, scored.interval
            losses = metric.losses(self.held)[self.held.rows_of(RANDOM)]
            found = self.study.design.ratio(losses * inside, 1.0 * inside, level=self.level)
            return found.estimate, found.interval
        assert self.surfaces is not None and zone.weights is not None
        base = self.surfaces.matched.model.base  # below 0 only for a user's own signed loss
        loss = ZoneLoss(
            mean=mapped_loss - base,
            whole=self.shown.mean - base,
            low=self.shown.interval[0] - base,
            high=self.shown.interval[1] - base,
            effective_units=n_nearest,
            part=min(max(zone.size, 1) / self.study.target.size, 1),
            n_cells=effective_size(zone.weights),
            binary=metric.binary,
        )
        below, above = loss.interval(self.level)
        return mapped_loss, (base + float(below), base + float(above))


def _zone_notes(zones: Zones, facts: pd.DataFrame, *, by_design: bool) -> Iterator[str]:
    yield from zones.notes
    if len(thin := facts["zone"][facts["note"].isin([NO_SAMPLES, FEW_SAMPLES])]):
        rest = "are model-based" if by_design else "rest on samples elsewhere"
        yield (
            f"Zones with few or no samples (under {LEAST_DRAWS}): {listed(thin)}. Their figures {rest}, and "
            "their intervals are wide."
        )
    if len(empty := facts["zone"][facts["note"] == NO_CELL]):
        yield f"Zones with no cell of the target, and so no figures: {listed(empty)}."
    if overlap_much(zones.shapes[facts["note"] != NO_CELL]):
        yield "The zones overlap. Each has its own figures, and their totals must not be added up."


def _notes(study: Study, held: HeldOut, target: Region, tally: Tally) -> Iterator[str]:
    if target.mapped is None:
        return
    if tally.n_read < tally.n_cells:
        yield f"What the map alone says was read from {tally.n_read:,} random cells."
    if abs(target.mapped.excess) > _NOTABLE_EXCESS * study.y.std():
        low, high = study.task.quantities(held).credible
        yield (
            f"Cells that are mapped far beyond the labels add {readable(target.mapped.excess)} to the map's "
            f"mean. The estimated means take them as no less than {readable(low)} and no more than "
            f"{readable(high)}."
        )


def find_totals(
    study: Study,
    held: HeldOut,
    shown: Estimate,
    surfaces: Surfaces | None,
    metric: Metric,
    *,
    level: float,
    progress: Progress,
) -> Totals:
    """`shown` is the estimate of the whole target's error."""
    progress("Adding up the map", 0)
    tallies = read_map(study, held)
    target = whole_region(study, held, tallies[-1])
    scale = study.task.scale(study)
    by_design = None
    if study.design:
        by_design = DesignMeans(
            design=study.design,
            y=study.y,
            predicted=held.predicted.values[held.rows_of(RANDOM)],
            n_classes=study.task.quantities(held).n_classes,
            scale=scale,
            level=level,
        )
        if not study.design.fits_target:  # the map's mean is then that of other ground
            target = replace(target, mapped=None)
    by_model = None
    if surfaces and held.at_cells is not None and (study.zones is not None or not study.design):
        by_model = ModelMeans.fit(held, surfaces, scale=scale, level=level)
    estimator = _Estimator(
        study=study,
        held=held,
        shown=shown,
        surfaces=surfaces,
        metric=metric,
        by_design=by_design,
        by_model=by_model,
        level=level,
    )
    basis = DESIGN if study.design else MODEL
    expected = estimator.expect(Cells.of_target(held)) if by_model and basis == MODEL else None
    means = estimator.means(target, basis, expected)
    rows = estimator.rows(target, means, basis)

    excesses = {target.name: target.mapped and target.mapped.excess}
    errors: list[dict[str, Any]] = []
    if study.zones and surfaces:
        progress("Estimating the zones", 0)
        for batch, cells in zone_regions(study, held, surfaces, tallies):
            expected = estimator.expect(cells)
            for zone, error in zip(batch, estimator.errors(batch, cells), strict=True):
                excesses[zone.name] = zone.mapped and zone.mapped.excess
                basis = estimator.basis(zone)
                note = estimator.note(zone)
                rows += estimator.rows(zone, estimator.means(zone, basis, expected), basis, note)
                counts = {"n_cells": round(zone.size), "n_samples": len(zone.samples)}
                errors.append(error | counts | {"zone": zone.name, "basis": basis, "note": note})
            progress("Estimating the zones", len(errors) / len(study.zones.names))
    table = (
        None if means is None else table_of_totals(rows, hectare_factor(study.task.name, study.request.unit))
    )

    notes = list(_notes(study, held, target, tallies[-1]))
    zones = None
    if study.zones and errors:
        facts = pd.DataFrame(errors)
        notes += _zone_notes(study.zones, facts, by_design=bool(study.design))
        facts = facts.drop(columns="note")
        zones = with_columns(
            study.zones.layer, facts if table is None else facts.join(by_zone(table), on="zone")
        )
    whole = Whole(target.mapped, means) if target.mapped and means and not study.design else None
    moved = {name: size for name, size in excesses.items() if size}
    return Totals(table=table, zones=zones, whole=whole, notes=notes, excesses=moved)
