"""An assessment's totals, updated by a labelled probability sample."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.geo.areas import members
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.layers.polygons import shapes_in
from spatialrisk.registry import WHOLE
from spatialrisk.results import lookup
from spatialrisk.results.record import Record
from spatialrisk.totals.design_means import DesignMeans
from spatialrisk.totals.means import Mapped, Means, Scale
from spatialrisk.totals.table import DESIGN, FEW_SAMPLES, JOINED, hectare_factor, table_of_totals, total_rows
from spatialrisk.verification.checked import Checked
from spatialrisk.verification.joining import Noisy, variance_of
from spatialrisk.weights.base import effective_size

_LEAST_LABELS = 3  # in a zone, for them to count on their own


@dataclass(frozen=True, kw_only=True)
class UpdatedTotals:
    table: pd.DataFrame
    mapped: np.ndarray  # of the whole target
    whole: Means
    conflict: bool


@dataclass(frozen=True, kw_only=True)
class _Updater:
    record: Record
    checked: Checked
    by_design: DesignMeans

    def column(self, rows: pd.DataFrame, name: str, fill: float = 0) -> np.ndarray:
        """A column of the rows, with `fill` for any class that only the new labels have."""
        values = np.full(len(self.checked.classes) or 1, float(fill))
        values[: len(rows)] = rows[name].to_numpy(float)
        return values

    def first(self, rows: pd.DataFrame) -> Noisy:
        """The first estimate. Of a class that it lacks it knows nothing, so that the labels decide."""
        means = Means(self.column(rows, "mean"), self.column(rows, "low"), self.column(rows, "high", fill=1))
        return Noisy(means.value, variance_of(means, self.record.level))

    def mapped(self, rows: pd.DataFrame) -> np.ndarray:
        """The map's mean, winsorised as the first estimate's was."""
        excess = self.record.facts.strays.get(rows["zone"].iloc[0], 0)
        return self.column(rows, "mapped") - excess

    def labelled(self, rows: pd.DataFrame, inside: np.ndarray) -> Means:
        mapped = self.mapped(rows)
        return self.by_design(None if np.isnan(mapped).any() else Mapped(mapped, 0 * mapped), inside)

    def rows(self, rows: pd.DataFrame, means: Means, basis: str, inside: np.ndarray) -> list[dict[str, Any]]:
        first = rows.iloc[0]
        return total_rows(
            first["zone"],
            self.checked.classes,
            mapped=self.column(rows, "mapped"),
            means=means,
            hectares=first.get("area_ha"),
            basis=basis,
            n_samples=int(first["n_samples"] + inside.sum()),
            note=first["note"] and (FEW_SAMPLES if inside.any() else first["note"]),
        )


def _without_totals(record: Record) -> pd.DataFrame:
    """Totals for a folder of format 1: what the sampled cells say of the map, and no estimate."""
    predicted = lookup.of_cells(record).draw(None, seed=0)[0]["prediction"].to_numpy()
    names = record.facts.class_names
    mapped = (
        np.bincount(predicted.astype(int), minlength=len(names)) / len(predicted)
        if names
        else predicted.mean()
    )
    rows = total_rows(
        WHOLE,
        names,
        mapped=np.atleast_1d(mapped),
        means=None,
        hectares=None,
        basis=DESIGN,
        n_samples=0,
        note="",
    )
    return table_of_totals(rows, factor=None)


def _zones(record: Record, checked: Checked) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Each zone's rows of the first totals, and whether each new label lies in it."""
    if record.zones is None or record.totals is None:
        return
    crs = record.cells.crs
    shapes = shapes_in(record.zones, crs, record.cells.total_bounds, "the zones")
    xy = coordinates(checked.layer[checked.ledger.used])
    by_zone = record.totals[record.totals["zone"] != WHOLE].groupby("zone", sort=False, dropna=False)
    for (_, rows), inside in zip(by_zone, members(shapes, xy, crs), strict=True):
        yield rows, np.bincount(inside, minlength=len(xy)) > 0


def update_totals(record: Record, checked: Checked, scale: Scale, *, distrusted: bool) -> UpdatedTotals:
    """`distrusted` says that the labels contradict the first error, on which the first totals rest."""
    level = record.level
    design = checked.design
    least, most = record.facts.credible
    by_design = DesignMeans(
        design=design,
        y=checked.y,
        predicted=checked.predicted if checked.classes else np.clip(checked.predicted, least, most),
        n_classes=len(checked.classes) or None,
        scale=scale,
        level=level,
    )
    updater = _Updater(record=record, checked=checked, by_design=by_design)
    table = _without_totals(record) if record.totals is None else record.totals
    rows = table[table["zone"] == WHOLE]
    everywhere = np.ones(len(checked.y), bool)
    own = updater.labelled(rows, everywhere)
    own_variance = variance_of(own, level)
    first = updater.first(rows)

    conflict = False
    whole = own
    if record.totals is not None:
        labels = Noisy(own.value, own_variance + first.variance * (1 - design.cover) / design.cover)
        conflict = first.conflicts_with(labels)
        distrusted = distrusted or conflict
        if not (distrusted and design.cover == 1):
            whole = (labels if distrusted else first.joined(labels)).as_means(scale, level)
    parts = updater.rows(rows, whole, DESIGN if whole is own else JOINED, everywhere)

    for rows, inside in _zones(record, checked):
        if rows["mean"].isna().all():
            parts += rows.to_dict("records")
            continue
        # What the labels show of the map's overall bias holds in every zone.
        before = updater.first(rows)
        shift = whole.value - first.value
        if scale.is_share:  # in proportion to how much of a class there is
            shift = shift * (before.value + 0.01) / (first.value + 0.01)
        added_variance = shift**2 + own_variance if distrusted else 0
        zone = Noisy(before.value + shift, before.variance + added_variance)
        if inside.sum() >= _LEAST_LABELS and design.cover == 1:
            # So few labels cannot show their own variance: that of all of them serves.
            fewer = effective_size(design.shares) / effective_size(design.shares[inside])
            found = updater.labelled(rows, inside)
            zone = zone.joined(
                Noisy(found.value, np.maximum(own_variance * fewer, variance_of(found, level)))
            )
        parts += updater.rows(rows, zone.as_means(scale, level), JOINED, inside)
    # Before format 3 every amount had totals, as if it were per hectare. Those stay.
    factor = hectare_factor(record.task, record.options.get("unit")) or (1.0 if "total" in table else None)
    updated = table_of_totals(parts, factor)
    mapped = updater.mapped(table[table["zone"] == WHOLE])
    return UpdatedTotals(table=updated, mapped=mapped, whole=whole, conflict=conflict)
