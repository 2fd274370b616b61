"""An assessment's totals, updated by a labelled probability sample."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from spatialrisk.geo.areas import members
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.layers.polygons import shapes_in
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.registry import WHOLE
from spatialrisk.results import lookup
from spatialrisk.results.record import Record
from spatialrisk.risk.estimate import JUDGED_LEVEL
from spatialrisk.totals import audit
from spatialrisk.totals.design_means import LEAST_DRAWS, DesignMeans
from spatialrisk.totals.joint import Variances
from spatialrisk.totals.means import Mapped, Means, Scale
from spatialrisk.totals.table import DESIGN, FEW_SAMPLES, JOINED, hectare_factor, table_of_totals, total_rows
from spatialrisk.totals.verdict import TotalsJudge
from spatialrisk.verification.cells import Sampled
from spatialrisk.verification.checked import Checked
from spatialrisk.verification.joining import Noisy, variance_of

_LEAST_CELLS = 3  # a zone with fewer of the sampled cells is judged by the nearest ones


class _Zone(NamedTuple):
    rows: pd.DataFrame  # of the first totals
    cells: np.ndarray  # among the sampled ones
    labels: np.ndarray  # among the checked ones


@dataclass(frozen=True, kw_only=True)
class JoinedMeans:
    """Those of the whole target."""

    means: Means
    judged: Means  # the same at `JUDGED_LEVEL`
    first: np.ndarray
    mapped: np.ndarray  # winsorised, as the first estimate's was
    basis: str
    conflict: bool
    strata: pd.DataFrame  # of the labels
    zones: list[_Zone]
    decided: dict[int, tuple[Means, Means]]  # like the first two, for zones in which the labels alone decide


def _column(rows: pd.DataFrame, name: str, checked: Checked, fill: float = 0) -> np.ndarray:
    """A column of a zone's rows, with `fill` for any class that only the new labels have."""
    values = np.full(len(checked.classes) or 1, float(fill))
    values[: len(rows)] = rows[name].to_numpy(float)
    return values


def _first(rows: pd.DataFrame, checked: Checked, level: float) -> Noisy:
    """The first estimate. Of a class that it lacks it knows nothing, so that the labels decide."""
    variance = variance_of(_column(rows, "low", checked), _column(rows, "high", checked, fill=1), level)
    return Noisy(_column(rows, "mean", checked), variance)


def _first_table(record: Record) -> pd.DataFrame:
    """For a folder of format 1, what the sampled cells say of the map, and no estimate."""
    if record.totals is not None:
        return record.totals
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
        verdicts=None,
    )
    return table_of_totals(rows, factor=None)


def _zones(record: Record, checked: Checked) -> list[_Zone]:
    if record.zones is None or record.totals is None:
        return []
    crs = record.cells.crs
    shapes = shapes_in(record.zones, crs, record.cells.total_bounds, "the zones")
    xy = coordinates(record.cells)
    middles = np.nan_to_num(shapely.bounds(shapely.point_on_surface(shapes))[:, :2])
    near = nearest(record.plane.metric(middles), record.plane.metric(xy), _LEAST_CELLS)[1]
    labels = members(shapes, coordinates(checked.layer[checked.ledger.used]), crs)
    by_zone = record.totals[record.totals["zone"] != WHOLE].groupby("zone", sort=False, dropna=False)
    return [
        _Zone(rows, cells if len(cells) >= _LEAST_CELLS else nearby, own)
        for (_, rows), cells, nearby, own in zip(by_zone, members(shapes, xy, crs), near, labels, strict=True)
    ]


@dataclass(frozen=True, kw_only=True)
class _Labels:
    """What the checked labels say alone."""

    record: Record
    checked: Checked
    scale: Scale

    def estimator(self, level: float) -> DesignMeans:
        checked = self.checked
        lowest, highest = self.record.facts.credible
        return DesignMeans(
            design=checked.design,
            y=checked.y,
            predicted=checked.predicted if checked.classes else np.clip(checked.predicted, lowest, highest),
            n_classes=len(checked.classes) or None,
            scale=self.scale,
            level=level,
        )

    def mapped(self, rows: pd.DataFrame) -> np.ndarray:
        """Winsorised, as the first estimate's was."""
        return _column(rows, "mapped", self.checked) - self.record.facts.strays.get(rows["zone"].iloc[0], 0)

    def aid(self, rows: pd.DataFrame) -> Mapped | None:
        mapped = self.mapped(rows)
        return None if np.isnan(mapped).any() else Mapped(mapped, 0 * mapped)

    def means(self, rows: pd.DataFrame, labels: np.ndarray) -> tuple[Means, Means]:
        """Those of the ground that holds these `labels`, at the result's level and at `JUDGED_LEVEL`."""
        inside = np.isin(np.arange(len(self.checked.y)), labels)
        means, judged = (
            self.estimator(level)(self.aid(rows), inside) for level in (self.record.level, JUDGED_LEVEL)
        )
        return means, judged

    def of_zones(self, zones: list[_Zone]) -> dict[int, tuple[Means, Means]]:
        """By their positions, for the zones that have enough."""
        design = self.checked.design
        return {
            position: self.means(zone.rows, zone.labels)
            for position, zone in enumerate(zones)
            if design.cover == 1
            and len(np.unique(design.units[zone.labels])) >= LEAST_DRAWS
            and zone.rows["mean"].notna().any()
        }


def _as_noisy(judged: Means) -> Noisy:
    return Noisy(judged.value, variance_of(judged.low, judged.high, JUDGED_LEVEL))


def _overruled(first: Noisy, labels: Noisy, cover: float) -> Noisy:
    """Ground that was not sampled may have changed as the sampled part did, or not at all."""
    doubt = (labels.value - first.value) * (1 - cover) / 2
    return Noisy(labels.value - doubt, labels.variance + doubt**2)


def join_means(record: Record, checked: Checked, scale: Scale, *, distrusted: bool) -> JoinedMeans:
    """`distrusted` says that the labels contradict the first error, on which the first totals rest."""
    cover = checked.design.cover
    table = _first_table(record)
    rows = table[table["zone"] == WHOLE]
    alone = _Labels(record=record, checked=checked, scale=scale)
    means, judged = alone.means(rows, np.arange(len(checked.y)))
    zones = _zones(record, checked)
    of_zones = alone.of_zones(zones)
    first = _first(rows, checked, record.level)
    basis = DESIGN
    conflict = False
    if record.totals is not None:
        labels = Noisy(means.value, _as_noisy(judged).variance + first.variance * (1 - cover) / cover)
        conflict = first.conflicts_with(labels) or any(
            _first(zones[at].rows, checked, record.level).conflicts_with(_as_noisy(own[1]), len(of_zones))
            for at, own in of_zones.items()
        )
        if cover < 1 or not (distrusted or conflict):
            joined = _overruled(first, labels, cover) if distrusted or conflict else first.joined(labels)
            means, judged = (joined.as_means(scale, level) for level in (record.level, JUDGED_LEVEL))
            basis = JOINED
    aid = alone.aid(rows) if cover == 1 else None  # the map's mean is not that of the sampled part
    return JoinedMeans(
        means=means,
        judged=judged,
        first=first.value,
        mapped=alone.mapped(rows),
        basis=basis,
        conflict=conflict,
        strata=audit.strata_table(alone.estimator(record.level), aid, checked.classes),
        zones=zones,
        decided=of_zones if basis == DESIGN else {},
    )


@dataclass(frozen=True, kw_only=True)
class TotalsUpdater:
    """Each zone moves as its cells do, and its variance as the joint model's does."""

    record: Record
    checked: Checked
    whole: JoinedMeans
    cells: tuple[Sampled, Sampled] | None  # before and after
    scale: Scale
    judge: TotalsJudge

    def _moved(self, rows: pd.DataFrame, at: np.ndarray) -> tuple[Noisy, Variances]:
        assert self.cells is not None
        means = []
        variances = []
        for cells in self.cells:
            values = cells.joint.marginals.moved(cells.values[at], np.array(cells.joint.field.offsets))
            means.append(cells.joint.marginals.means(cells.values[at]).mean(axis=0))
            variances.append(
                cells.joint.variances(cells.joint.probes(values, None if cells.xy is None else cells.xy[at]))
            )
        first = _first(rows, self.checked, self.record.level)
        known = len(means[0])
        own = np.maximum(_column(rows, "se", self.checked) ** 2 if "se" in rows else 0, first.variance)[
            :known
        ]
        variance = variances[1].total * (own + 1e-300) / (variances[0].total + 1e-300)
        # Where the labels have overturned the first estimate, its own variance is no yardstick.
        variance = np.maximum(variance, variances[1].total) if self.whole.basis == DESIGN else variance
        value = first.value[:known] + means[1] - means[0]
        # The classes that have no map share what the others leave, and may be anywhere.
        new = self.whole.means.value[known:]
        new = new / (new.sum() or 1) * max(1 - value.sum(), 0)
        unmapped = new**2 + self.whole.means.se[known:] ** 2
        variance += unmapped.sum() * value**2
        return Noisy(np.append(value, new), np.append(variance, unmapped)), variances[1]

    def _rows(
        self, rows: pd.DataFrame, means: Means, judged: Means, basis: str, n_labels: int
    ) -> list[dict[str, Any]]:
        first = rows.iloc[0]
        return total_rows(
            first["zone"],
            self.checked.classes,
            mapped=_column(rows, "mapped", self.checked),
            means=means,
            hectares=first.get("area_ha"),
            basis=basis,
            n_samples=int(first["n_samples"] + n_labels),
            note=first["note"] and (FEW_SAMPLES if n_labels else first["note"]),
            verdicts=self.judge.of_each(judged),
        )

    def _parts(self, zone: str, parts: Variances, se: np.ndarray) -> list[dict[str, Any]]:
        factors = se[: len(parts.total)] ** 2 / (parts.total + 1e-300)
        return audit.variance_rows(zone, self.record.facts.class_names, Variances(*(factors * parts)))

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """The totals, and the parts of the variances of those that the model has a share in."""
        record = self.record
        whole = self.whole
        table = _first_table(record)
        found = self._rows(
            table[table["zone"] == WHOLE], whole.means, whole.judged, whole.basis, len(self.checked.y)
        )
        parts = []
        if self.cells and whole.basis == JOINED:
            after = self.cells[1]
            parts += self._parts(
                WHOLE, after.joint.variances(after.joint.probes(after.values, after.xy)), whole.means.se
            )
        for position, (rows, at, labels) in enumerate(whole.zones):
            n_labels = len(labels)
            if rows["mean"].isna().all():
                found += rows.to_dict("records")
                continue
            if position in whole.decided:
                found += self._rows(rows, *whole.decided[position], DESIGN, n_labels)
                continue
            zone, variances = self._moved(rows, at)
            means, judged = (zone.as_means(self.scale, level) for level in (record.level, JUDGED_LEVEL))
            found += self._rows(rows, means, judged, JOINED, n_labels)
            parts += self._parts(rows["zone"].iloc[0], variances, means.se)
        # Before format 3 every amount had totals, as if it were per hectare. Those stay.
        factor = hectare_factor(record.task, record.options.get("unit")) or (
            1.0 if "total" in table else None
        )
        return table_of_totals(found, factor), audit.variance_table(parts)
