"""Condition the joint model on checked labels, so that the cells agree with the joined figures."""

from __future__ import annotations

from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.cells.class_sets import class_columns, map_columns
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.models.encoding import level_name
from spatialrisk.models.limits import Limits
from spatialrisk.numerics.glm import raking_offsets
from spatialrisk.numerics.quantiles import weighted_quantile
from spatialrisk.results.record import Record
from spatialrisk.results.simulation import joint_model
from spatialrisk.totals.conditioning import AmountUpdate, ClassUpdate, Kriged, Update, centres
from spatialrisk.totals.correlogram import fit_sills
from spatialrisk.totals.joint import ErrorField, JointModel
from spatialrisk.totals.model_means import unfitted_field
from spatialrisk.verification.checked import Checked

_ROUNDS = 8  # of finding the shift, since the limits hold some cells back
_EVERYWHERE = 1e6  # a reach with which no sample makes a place better known
_STRETCHES = (0.1, 100)


@dataclass(frozen=True, kw_only=True)
class Sampled:
    """The target's sampled cells, with every column that the joint model reads. A class is its position."""

    table: pd.DataFrame
    xy: np.ndarray | None
    joint: JointModel

    @property
    def values(self) -> np.ndarray:
        return self.table[list(self.joint.marginals.columns)].to_numpy(float)


def field_of(record: Record, xy: np.ndarray | None) -> ErrorField:
    return record.facts.error_field or unfitted_field(xy, len(record.facts.class_names) or 1)


def _places(record: Record, xy: np.ndarray) -> np.ndarray | None:
    return record.plane.metric(xy) if np.isfinite(xy).all() else None


def sampled_cells(record: Record) -> Sampled | None:
    """None for a result of format 1, which has neither totals nor the cells' intervals."""
    if record.totals is None:
        return None
    maps = record.facts.possible_maps
    names = record.facts.class_names
    table = pd.DataFrame(
        record.cells[["prediction", *(name for name in ("low", "high", "adjusted") if name in maps)]]
    )
    if names:
        assert record.confusion is not None
        table["prediction"] = pd.Index(names).get_indexer(table["prediction"].map(level_name))
        columns = [*class_columns("probability", names), *class_columns("plausible", names)]
        if set(columns) <= set(record.cells):
            table = table.join(record.cells[columns])
        else:  # too many classes to keep, so each cell is taken to be like any other of its mapped class
            rows = record.confusion.loc[names, names].to_numpy() + 1e-12 * np.eye(len(names))
            chances = (rows / rows.sum(axis=1, keepdims=True))[table["prediction"]]
            table = table.join(pd.DataFrame(chances, table.index, columns[: len(names)]))
    else:
        table["adjusted"] = centres(table)
    xy = _places(record, coordinates(record.cells))
    return Sampled(table=table, xy=xy, joint=joint_model(record, field_of(record, xy)))


@dataclass(frozen=True, kw_only=True)
class Conditioner:
    first: Record
    before: Sampled
    sample: Checked
    contradicted: bool

    def _kriged(self, residuals: np.ndarray, usable: np.ndarray) -> Kriged | None:
        xy = _places(self.first, self.sample.at_maps[["x", "y"]].to_numpy(float))
        joint = self.before.joint
        if xy is None or not (joint.is_spatial(self.before.xy) and usable.any()):
            return None
        if self.contradicted:  # the first samples then say nothing of how the errors lie
            design = self.sample.design
            sills = fit_sills(
                xy[usable],
                residuals[usable],
                design.shares[usable],
                units=design.units[usable],
                groups=[np.arange(usable.sum())],
                ranges=np.array(joint.field.ranges),
            )
            joint = replace(joint, field=replace(joint.field, sills=sills.tolist(), reach=_EVERYWHERE))
        return Kriged.fit(joint, xy[usable], residuals[usable])

    def _stretch(self, labels: pd.DataFrame, shifts: np.ndarray) -> float:
        """That with which the intervals hold their level of the labels, as in conformal prediction."""
        centre = centres(labels)
        residuals = self.sample.y - centre - shifts
        room = np.where(residuals > 0, labels["high"] - centre, centre - labels["low"])
        scores = np.abs(residuals) / np.maximum(room, 1e-300)
        level = self.first.level * (1 + 1 / len(scores))
        return float(np.clip(weighted_quantile(scores, self.sample.design.shares, level), *_STRETCHES))

    def of_amounts(self, change: float, error_ratio: float, limits: Limits) -> AmountUpdate:
        """The target's mean moves by `change`, and its error by `error_ratio`."""
        labels = self.sample.at_maps.dropna(axis="columns")
        update = AmountUpdate(
            shift=change,
            stretch=error_ratio,
            local=None,
            limits=limits,
            holds_prediction=not self.contradicted,
        )
        if set(update.needs) <= set(labels):
            widths = (labels["high"] - labels["low"]).to_numpy()
            residuals = (self.sample.y - centres(labels) - change) / np.where(widths > 0, widths, 1)
            update = replace(update, local=self._kriged(residuals[:, None], widths > 0))
            if self.contradicted:
                shifts = np.full(len(labels), change)
                if update.local:
                    shifts[widths > 0] += widths[widths > 0] * update.local.left_out[:, 0]
                update = replace(update, stretch=self._stretch(labels, shifts))
        table = self.before.table
        wanted = table["adjusted"].mean() + change
        local = update.local(self.before.xy)[:, 0] if update.local and self.before.xy is not None else 0
        moved = table["adjusted"] + local * (table["high"] - table["low"])
        shift = change
        for _ in range(_ROUNDS):
            shift += wanted - (moved + shift).clip(*limits).mean()
        return replace(update, shift=shift)

    def _chances(self, update: ClassUpdate) -> np.ndarray:
        found = update(self.before.table, self.before.xy)
        return np.column_stack([found[name] for name in update.needs[1:]])

    def _raked(self, update: ClassUpdate, confusion: np.ndarray) -> ClassUpdate:
        """With the offsets under which the sampled cells have this `confusion` matrix."""
        mapped = self.before.table["prediction"].to_numpy()
        chances = self._chances(update)
        offsets = update.offsets.copy()
        for position in np.unique(mapped):
            if (row := confusion[position]).any():
                offsets[position] += raking_offsets(chances[mapped == position], row / row.sum())
        return replace(update, offsets=offsets)

    def _thresholds(self, update: ClassUpdate) -> np.ndarray:
        """The highest with which each class's set holds it at the level, by the new probabilities."""
        sets = class_columns("plausible", update.names)
        thresholds = update.thresholds.copy()
        if sets[0] not in self.before.table:
            return np.full(len(sets), 1 - self.first.level)
        found = update(self.before.table, self.before.xy)
        for position, (chances, held) in enumerate(zip(update.needs[1:], sets, strict=True)):
            claims = np.where(found[held], np.inf, found[chances])
            thresholds[position] = weighted_quantile(claims.clip(max=2), found[chances], 1 - self.first.level)
        return thresholds

    def of_classes(self, confusion: np.ndarray, shares: np.ndarray) -> ClassUpdate:
        """A class that only checked labels have gets no map, and so the others' chances add up to less."""
        names = self.first.facts.class_names
        size = len(names)
        mapped = confusion[:size].sum(axis=1)
        unmapped = confusion[:size, size:].sum(axis=1) / mapped.clip(1e-300)
        confusion = confusion[:size, :size]
        update = ClassUpdate(
            names=names,
            offsets=np.zeros((size, size)),
            local=None,
            sums=np.ones(size),
            thresholds=np.full(size, 2.0),
        )
        update = self._raked(update, confusion)
        labels = self.sample.at_maps.dropna(axis="columns")
        if set(update.needs) <= set(labels):
            chances = np.column_stack(list(update(labels, None).values())).clip(1e-6, 1 - 1e-6)
            residuals = (self.sample.y[:, None] == np.arange(size)) - chances
            local = self._kriged(residuals / np.sqrt(chances * (1 - chances)), self.sample.y < size)
            update = self._raked(replace(update, local=local), confusion)
        # The joined error rate may not allow the joined `shares`, and those matter more.
        offsets = raking_offsets(self._chances(update), shares[:size] / shares[:size].sum())
        update = replace(update, offsets=update.offsets + offsets)
        return replace(update, sums=1 - unmapped, thresholds=self._thresholds(update))


def updated_cells(first: Record, before: Sampled | None, update: Update) -> gpd.GeoDataFrame:
    """The record's table of cells."""
    errors = update(pd.DataFrame(first.cells[["expected_loss", "expected_error"]]), None)
    found = {} if before is None or update.values is None else update.values(before.table, before.xy)
    maps = map_columns(first.facts.possible_maps, first.facts.class_names)
    return first.cells.assign(
        **errors, **{name: found[name] for name in maps if name in found and name in first.cells}
    )
