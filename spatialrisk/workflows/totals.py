"""How much there is, in the whole target and in each zone; and each zone's error."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.estimators.design_means import LEAST_DRAWS, DesignMeans
from spatialrisk.estimators.estimate import Estimate
from spatialrisk.estimators.means import Mapped, Means, Scale
from spatialrisk.estimators.metrics import Metric
from spatialrisk.estimators.zone_error import ZoneLoss
from spatialrisk.geodata.output import with_columns
from spatialrisk.models.task import Classification
from spatialrisk.progress import Progress
from spatialrisk.report.totals import DESIGN, MODEL, by_zone, total_rows, with_totals
from spatialrisk.study.study import Study
from spatialrisk.surfaces.class_sets import ClassSets, class_columns
from spatialrisk.surfaces.error import Surfaces
from spatialrisk.surfaces.limits import plain_limits
from spatialrisk.surfaces.model_means import ModelMeans, witnesses
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM
from spatialrisk.wording import readable
from spatialrisk.workflows.zones import (
    MOST_PREDICTED,
    Ground,
    overlap,
    quantities_of,
    whole_ground,
    zone_grounds,
)

_LISTED = 8
_STRAYS = 0.01  # of the labels' standard deviation


class Whole(NamedTuple):
    """The target's model-based means, which the bias and the confusion matrix must agree with."""

    mapped: Mapped
    means: Means


class Totals(NamedTuple):
    table: pd.DataFrame | None
    zones: gpd.GeoDataFrame | None
    whole: Whole | None
    notes: list[str]
    facts: dict[str, Any]  # what `verify` needs to tell the stray cells from the rest


def scale_of(study: Study) -> Scale:
    if isinstance(study.task, Classification):
        return Scale(is_share=True)
    return Scale(is_share=False, limits=study.roles.limits or plain_limits(study.y, study.units))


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

    def n_units(self, ground: Ground) -> int:
        return len(np.unique(self.study.units[self.study.rows][ground.inside]))

    def basis(self, zone: Ground) -> str:
        design = self.study.design
        return DESIGN if design and design.fits_target and self.n_units(zone) >= LEAST_DRAWS else MODEL

    def means(self, ground: Ground, basis: str) -> Means | None:
        if self.by_design and basis == DESIGN:
            return self.by_design(ground.mapped, ground.inside)
        if self.by_model and ground.cells and ground.mapped:
            return self.by_model(ground.cells, ground.mapped)
        return None

    def rows(self, ground: Ground, means: Means | None, basis: str, note: str = "") -> pd.DataFrame:
        task = self.study.task
        return total_rows(
            ground.name,
            task.names if isinstance(task, Classification) else None,
            mapped=ground.mapped and ground.mapped.as_it_stands,
            means=means,
            hectares=ground.hectares,
            basis=basis,
            n_samples=int(ground.inside.sum()),
            note=note,
        )

    def note(self, zone: Ground) -> str:
        if zone.cells is None:
            return "no cell of the target"
        if not zone.inside.any():
            return "no samples"
        return "few samples" if self.n_units(zone) < LEAST_DRAWS else ""

    def error(self, zone: Ground) -> dict[str, Any]:
        """By the zone's own probability sample, or else the error map's mean there."""
        cells = zone.cells
        if cells is None or self.surfaces is None:
            return dict.fromkeys(("estimate", "low", "high", "outside_share"), np.nan)
        metric = self.metric
        surface = self.surfaces.at
        if metric.score is None:  # only a score needs the classes' probabilities
            surface = replace(surface, uncertainty=None)
        measured = surface.table(cells.rows, cells.X, cells.view, cells.predicted)
        mean = measured["expected_loss"].mean() if metric.score is None else np.nan
        if cells.predicted is not None and isinstance(surface.uncertainty, ClassSets):
            probabilities = measured[class_columns("probability", surface.uncertainty.names)]
            mean = 1 - metric.score_cells(cells.predicted, probabilities.to_numpy())

        if self.study.design and self.basis(zone) == DESIGN and metric.score is None:
            losses = metric.losses(self.held)[self.held.rows_of(RANDOM)]
            found = self.study.design.ratio(losses * zone.inside, 1.0 * zone.inside, level=self.level)
            mean, ends = found.estimate, found.interval
        else:
            base = self.surfaces.matched.model.base  # below 0 only for a user's own signed loss
            loss = ZoneLoss(
                mean=mean - base,
                whole=self.shown.mean - base,
                low=self.shown.interval[0] - base,
                high=self.shown.interval[1] - base,
                witnesses=witnesses(self.study, cells),
                part=zone.n_cells / self.study.target.size,
                n_cells=len(cells.rows),
                binary=metric.binary,
            )
            below, above = loss.interval(self.level)
            ends = (base + float(below), base + float(above))
        low, high = metric.interval(ends)
        outside = 1 - measured["applicability"].mean()
        return {"estimate": metric.figure(mean), "low": low, "high": high, "outside_share": outside}


def _zone_notes(zones: gpd.GeoDataFrame, facts: pd.DataFrame, *, by_design: bool) -> Iterator[str]:
    def listed(names: pd.Series) -> str:
        more = f", and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
        return ", ".join(names[:_LISTED]) + more

    if len(thin := facts["zone"][facts["note"].isin(["no samples", "few samples"])]):
        rest = "are model-based" if by_design else "rest on samples elsewhere"
        yield (
            f"Zones with few or no samples (under {LEAST_DRAWS}): {listed(thin)}. Their figures {rest}, and "
            "their intervals are wide."
        )
    if len(empty := facts["zone"][facts["estimate"].isna() & (facts["n_cells"] == 0)]):
        yield f"Zones with no cell of the target, and so no figures: {listed(empty)}."
    if overlap(zones):
        yield "The zones overlap. Each has its own figures, and their totals must not be added up."


def _notes(study: Study, held: HeldOut, target: Ground) -> Iterator[str]:
    if target.mapped is None:
        return
    if held.final and study.target.size > MOST_PREDICTED:
        yield f"What the map alone says was read from about {MOST_PREDICTED:,} random cells."
    if abs(target.mapped.strays) > _STRAYS * study.y.std():
        low, high = quantities_of(held).credible
        yield (
            f"Cells that are mapped far beyond the labels add {readable(target.mapped.strays)} to the map's "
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
    target = whole_ground(study, held)
    scale = scale_of(study)
    by_design = None
    if study.design:
        by_design = DesignMeans(
            design=study.design,
            y=study.y,
            predicted=held.predicted.values[held.rows_of(RANDOM)],
            n_classes=quantities_of(held).n_classes,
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
    means = estimator.means(target, basis)
    parts = [estimator.rows(target, means, basis)]

    strays = {target.name: target.mapped and target.mapped.strays}
    errors = []
    if study.zones is not None and surfaces:
        for zone in zone_grounds(study, held, surfaces, progress):
            strays[zone.name] = zone.mapped and zone.mapped.strays
            basis = estimator.basis(zone)
            note = estimator.note(zone)
            parts.append(estimator.rows(zone, estimator.means(zone, basis), basis, note))
            counts = {"n_cells": zone.n_cells, "n_samples": int(zone.inside.sum())}
            errors.append(estimator.error(zone) | counts | {"zone": zone.name, "basis": basis, "note": note})

    table = None if means is None else with_totals(pd.concat(parts, ignore_index=True))
    notes = list(_notes(study, held, target))
    zones = None
    if study.zones is not None and errors:
        facts = pd.DataFrame(errors)
        notes += _zone_notes(study.zones, facts, by_design=bool(study.design))
        facts = facts.drop(columns="note")
        zones = with_columns(study.zones, facts if table is None else facts.join(by_zone(table), on="zone"))
    whole = Whole(target.mapped, means) if target.mapped and means and not study.design else None
    of_strays = {
        "credible": quantities_of(held).credible,
        "strays": {name: size for name, size in strays.items() if size},
    }
    return Totals(table=table, zones=zones, whole=whole, notes=notes, facts=of_strays)
