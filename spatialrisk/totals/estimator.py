"""How much there is, in the whole target and in each zone; and each zone's error."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.cells.error import Surfaces
from spatialrisk.geo.areas import overlap_much
from spatialrisk.io.output.layers import with_columns
from spatialrisk.metrics.metric import Metric
from spatialrisk.progress import Progress
from spatialrisk.risk import verdict as rules
from spatialrisk.risk.estimate import JUDGED_LEVEL, Estimate
from spatialrisk.risk.verdict import Doubt, Verdict
from spatialrisk.scans.tally import Tally
from spatialrisk.study.study import Study
from spatialrisk.study.zones import Zones
from spatialrisk.totals import audit
from spatialrisk.totals.design_means import LEAST_DRAWS, DesignMeans
from spatialrisk.totals.joint import ErrorField, Variances
from spatialrisk.totals.means import Mapped, Means
from spatialrisk.totals.model_means import Cells, ModelMeans
from spatialrisk.totals.sums import RegionTotals, Sums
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
from spatialrisk.totals.verdict import CONSTANT, PICKED, TotalsJudge, doubts_of_gaps
from spatialrisk.totals.zone_error import ZoneErrors
from spatialrisk.totals.zones import Region, read_map, whole_region, zone_regions
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM
from spatialrisk.wording import listed, readable

_NOTABLE_EXCESS = 0.01  # of the labels' standard deviation


class Whole(NamedTuple):
    """The target's means, which the bias, the confusion matrix and the classes' areas must agree with."""

    mapped: Mapped | None  # None where they are design-based
    means: Means


@dataclass(frozen=True, kw_only=True)
class Totals:
    table: pd.DataFrame | None
    zones: gpd.GeoDataFrame | None
    whole: Whole | None
    verdict: Verdict | None
    field: ErrorField | None  # whose draws agree with the table
    audit: dict[str, pd.DataFrame | None]  # by the names of the record's fields
    notes: list[str]
    excesses: dict[str, float]  # by zone: what winsorising took off the map's mean


class _Found(NamedTuple):
    means: Means
    judged: Means  # the same at `JUDGED_LEVEL`
    sums: Sums
    variances: Variances | None = None  # of model-based means


@dataclass(frozen=True, kw_only=True)
class _Estimator:
    study: Study
    by_design: DesignMeans | None
    by_model: ModelMeans | None
    judge: TotalsJudge
    level: float

    def of_design(self, region: Region, aid: Mapped | None) -> _Found:
        by_design = self.by_design
        assert by_design is not None

        def sums(worths: np.ndarray | None, level: float) -> Means:
            return replace(by_design, level=level)(aid, region.inside, worths)

        means = sums(None, self.level)
        return _Found(means, means if self.level == JUDGED_LEVEL else sums(None, JUDGED_LEVEL), sums)

    def of_model(self, region: Region, cells: Cells | None) -> _Found | None:
        model = self.by_model
        if not (model and cells and region.mapped):
            return None
        mean = model.mean(cells, region.mapped, region.weights)
        variances = model.variances(model.probes(cells, region.weights), region.mapped)
        around = partial(model.scale.around, mean, np.sqrt(variances.total))
        means = around(self.level)
        return _Found(
            means, around(JUDGED_LEVEL), partial(model.sums, cells, region.weights, means), variances
        )

    def totals(self, region: Region, cells: Cells | None, found: _Found, basis: str) -> RegionTotals:
        return RegionTotals(
            region=region, cells=cells, basis=basis, means=found.means, sums=found.sums, judge=self.judge
        )

    def rows(self, region: Region, found: _Found | None, basis: str, note: str = "") -> list[dict[str, Any]]:
        return total_rows(
            region.name,
            self.study.task.names,
            mapped=region.mapped and region.mapped.as_it_stands,
            means=found and found.means,
            hectares=region.hectares,
            basis=basis,
            n_samples=int(region.inside.sum()),
            note=note,
            verdicts=found and self.judge.of_each(found.judged),
        )

    def variance_rows(self, region: Region, found: _Found | None) -> list[dict[str, Any]]:
        if not (found and found.variances):
            return []
        return audit.variance_rows(region.name, self.study.task.names, found.variances)


def _basis_and_note(study: Study, zone: Region) -> tuple[str, str]:
    n_units = len(np.unique(study.units[study.rows[zone.inside]]))
    is_enough = n_units >= LEAST_DRAWS
    basis = DESIGN if study.design and study.design.fits_target and is_enough else MODEL
    if not zone.size:
        return basis, NO_CELL
    return basis, "" if is_enough else FEW_SAMPLES if n_units else NO_SAMPLES


def _doubts(study: Study, held: HeldOut, shown: Estimate, surfaces: Surfaces | None) -> Iterator[Doubt]:
    """Those that hold for every total."""
    yield from study.suspects
    yield from rules.doubts_of_precision(shown, study.n_units)
    if not np.ptp(study.y):
        yield CONSTANT
    if study.design:
        yield from rules.doubts_of_design(study.design)
    elif surfaces:
        yield from rules.doubts_of_reach(surfaces.standard.coverage, surfaces.outside_share)
        yield from doubts_of_gaps(surfaces.standard.coverage)
        yield from study.task.doubts_of_map(held)
        if surfaces.classes and surfaces.classes.picked:
            yield PICKED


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
    visit: Callable[[RegionTotals], None] | None = None,
) -> Totals:
    """`shown` is the estimate of the whole target's error.

    `visit` is shown the target and then each zone with figures, while their cells are at hand.
    """
    progress("Adding up the map", 0)
    tallies = read_map(study, held)
    target = whole_region(study, held, tallies[-1])
    names = study.task.names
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
    cells = Cells.of_target(held, surfaces) if surfaces else None
    by_model = ModelMeans.fit(held, surfaces, scale).settled(cells) if surfaces and cells else None
    judge = TotalsJudge(doubts=list(_doubts(study, held, shown, surfaces)), classes=names, labels=study.y)
    estimator = _Estimator(study=study, by_design=by_design, by_model=by_model, judge=judge, level=level)

    notes = list(_notes(study, held, target, tallies[-1]))
    field = by_model.joint.field if by_model and held.at_cells and study.has_target else None
    strata = None
    whole: _Found | None
    if by_design:
        # The classes' areas are the textbook's, and so are the sums of the confusion matrix.
        aid = None if names else target.mapped
        whole = estimator.of_design(target, aid)
        strata = audit.strata_table(by_design, aid, names)
        notes += audit.hidden_notes(by_design, whole.means, names)
        if by_model and cells and target.mapped:
            field = by_model.joint.anchored(
                by_model.values(cells), cells.xy, whole.means.value, whole.means.se
            )
    else:
        whole = estimator.of_model(target, cells)
    rows = estimator.rows(target, whole, DESIGN if by_design else MODEL)
    variances = estimator.variance_rows(target, whole)
    if visit and whole:
        visit(estimator.totals(target, cells, whole, DESIGN if by_design else MODEL))

    excesses = {target.name: target.mapped and target.mapped.excess}
    errors: list[dict[str, Any]] = []
    if study.zones and surfaces and by_model:
        progress("Estimating the zones", 0)
        zone_errors = ZoneErrors(
            study=study,
            held=held,
            shown=shown,
            surfaces=surfaces,
            joint=by_model.joint,
            metric=metric,
            level=level,
        )
        for zone, own in zone_regions(study, held, surfaces, tallies):
            basis, note = _basis_and_note(study, zone)
            found = (
                estimator.of_design(zone, zone.mapped) if basis == DESIGN else estimator.of_model(zone, own)
            )
            rows += estimator.rows(zone, found, basis, note)
            variances += estimator.variance_rows(zone, found)
            if visit and found:
                visit(estimator.totals(zone, own, found, basis))
            excesses[zone.name] = zone.mapped and zone.mapped.excess
            counts = {"n_cells": round(zone.size), "n_samples": int(zone.inside.sum())}
            error = zone_errors(zone, own, by_design=basis == DESIGN)
            errors.append(error | counts | {"zone": zone.name, "basis": basis, "note": note})
            progress("Estimating the zones", len(errors) / len(study.zones.names))
    table = whole and table_of_totals(rows, hectare_factor(study.task.name, study.request.unit))

    zones = None
    if study.zones and errors:
        facts = pd.DataFrame(errors)
        notes += _zone_notes(study.zones, facts, by_design=bool(study.design))
        facts = facts.drop(columns="note")
        zones = with_columns(
            study.zones.layer, facts if table is None else facts.join(by_zone(table), on="zone")
        )
    return Totals(
        table=table,
        zones=zones,
        whole=whole and Whole(None if by_design else target.mapped, whole.means),
        verdict=whole and judge.of_target(whole.judged),
        field=field,
        audit={
            "strata": strata,
            "correlogram": audit.correlogram_table(by_model.joint.field, by_model.sills)
            if by_model and variances
            else None,
            "variances": audit.variance_table(variances),
        },
        notes=notes,
        excesses={name: size for name, size in excesses.items() if size},
    )
