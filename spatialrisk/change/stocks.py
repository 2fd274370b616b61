"""An emission factor from an assessed map of a stock such as biomass: its mean on the ground that changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spatialrisk.cells.class_sets import class_columns
from spatialrisk.change.factors import Factor
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import moved
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.results import lookup
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.report.words import unit_of
from spatialrisk.results.simulation import joint_model
from spatialrisk.risk.verdict import RELIABLE, Doubt
from spatialrisk.scans.dates import ARROW
from spatialrisk.study.study import Study
from spatialrisk.totals.design_means import beyond_chance
from spatialrisk.totals.joint import JointModel
from spatialrisk.totals.sums import RegionTotals
from spatialrisk.units import per_area
from spatialrisk.weights.base import effective_size

_UNCOVERED = 0.1  # of the ground that is mapped as changed


def _mean_and_variance(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    mean = np.average(values, weights=weights)
    return float(mean), float(np.average((values - mean) ** 2, weights=weights))


@dataclass(frozen=True, kw_only=True)
class Stock:
    assessment: Assessment
    study: Study  # of the change
    maps: lookup.RasterLookup
    joint: JointModel

    @classmethod
    def of(cls, assessment: Assessment, study: Study) -> Stock:
        field = assessment.facts.error_field
        if assessment.facts.class_names or assessment.facts.is_change or not per_area(unit_of(assessment)):
            raise InputError(
                "An assessment in factors= must be of an amount per area at the first date; assess it with a "
                "unit= such as t/ha."
            )
        joint = field and joint_model(assessment, field)
        maps = joint and lookup.of_maps(assessment, joint.marginals.maps)
        if not (joint and isinstance(maps, lookup.RasterLookup) and assessment.cells.crs):
            raise InputError(
                "The assessment in factors= has no rasters of its stock and their errors; assess it again on "
                "rasters with a CRS, and save all its maps."
            )
        return cls(assessment=assessment, study=study, maps=maps, joint=joint)

    def _at(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which places the map has; and at those the cells' distributions, and their places in metres."""
        marginals = self.joint.marginals
        xy = moved(xy, self.study.schema.plane.crs, self.assessment.cells.crs)
        cells = self.maps.at(xy, None)[list(marginals.columns)].to_numpy(float)
        known = ~np.isnan(cells).any(axis=1)
        cells = marginals.moved(cells[known], np.array(self.joint.field.offsets))
        return known, cells, self.assessment.plane.metric(xy[known])

    def _amounts(self, xy: np.ndarray) -> np.ndarray:
        known, cells, _ = self._at(xy)
        amounts = np.full(len(xy), np.nan)
        amounts[known] = self.joint.marginals.means(cells)[:, 0]
        return amounts

    def _at_target(self, mapped: np.ndarray) -> np.ndarray:
        """The stock at the target's sampled cells that are mapped as one of these transitions."""
        given = self.study.given
        assert given and given.at_cells and self.study.target.xy is not None
        return self._amounts(self.study.target.xy[mapped[given.at_cells.values]])

    def losses_of_richest_class(self, transitions: Sequence[str]) -> tuple[str, ...]:
        """The transitions that a stock stands for, where the user names none."""
        before = np.array([name.split(ARROW)[0] for name in self.study.task.names])
        stocks = {name: np.nan_to_num(self._at_target(before == name)) for name in sorted(set(before))}
        richest = max(stocks, key=lambda name: stocks[name].mean() if len(stocks[name]) else -np.inf)
        pairs = (name.split(ARROW) for name in transitions)
        return tuple(ARROW.join(pair) for pair in pairs if pair[0] == richest != pair[1])

    def check_covers(self, chosen: np.ndarray) -> None:
        missing = np.isnan(self._at_target(chosen))
        if len(missing) and missing.mean() > _UNCOVERED:
            raise InputError(
                f"The map in factors= has no value on {missing.mean():.0%} of the ground that is mapped as "
                "changed. Give a map of the stock at the first date, which covers the whole target."
            )

    def doubts(self) -> list[Doubt]:
        verdict = self.assessment.totals_verdict
        if verdict is None or verdict == RELIABLE:
            return []
        reasons = " ".join(self.assessment.totals_reasons or ())
        return [Doubt(verdict, f"The verdict on the stock's own totals is {verdict}. {reasons}")]

    def mapped_factor(self, found: RegionTotals, chosen: np.ndarray) -> tuple[Factor, float] | None:
        """The mean over the cells, each by its chance of a `chosen` transition; and their variance."""
        region = found.region
        if found.cells is None or region.xy is None:
            return None
        columns = np.array(class_columns("probability", self.study.task.names))
        known, cells, xy = self._at(region.xy)
        chances = found.cells.table[columns[chosen]].sum(axis="columns").to_numpy()
        weights = (region.weights * (chances + 1e-9))[known]
        if not known.any():
            return None
        mean, spread = _mean_and_variance(self.joint.marginals.means(cells)[:, 0], weights)
        of_map = self.joint.variances(self.joint.probes(cells, xy, weights)).total[0]
        of_drawing = spread / effective_size(weights) * max(1 - len(region.xy) / region.size, 0)
        return Factor(mean, float(np.sqrt(of_map + of_drawing))), spread

    def mismatch(self, chosen: np.ndarray, mapped_mean: float, spread: float) -> Factor:
        """How much more the ground holds where the samples really changed, than where the map expects it.

        Missed change often lies on thin stock. The difference counts as far as chance cannot explain it.
        """
        study = self.study
        changed = chosen[study.y[study.rows]]
        amounts = self._amounts(coordinates(study.used)[changed])
        weights = study.design.shares[changed] if study.design else np.ones(len(amounts))
        known = ~np.isnan(amounts)
        if not known.any():
            return Factor(0, np.sqrt(spread))
        excess = np.average(amounts[known], weights=weights[known]) - mapped_mean
        variance = spread / effective_size(weights[known])
        return Factor(beyond_chance(excess, variance), np.sqrt(variance))


@dataclass(frozen=True, kw_only=True)
class StockFactor:
    stock: Stock
    chosen: np.ndarray  # among the study's transitions
    whole: Factor
    mismatch: Factor

    @classmethod
    def of(cls, stock: Stock, chosen: np.ndarray, target: RegionTotals) -> StockFactor:
        stock.check_covers(chosen)
        found = stock.mapped_factor(target, chosen)
        if found is None:
            raise InputError("The map in factors= does not overlap the maps of change; check their CRS.")
        whole, spread = found
        return cls(
            stock=stock, chosen=chosen, whole=whole, mismatch=stock.mismatch(chosen, whole.value, spread)
        )

    def __call__(self, found: RegionTotals) -> Factor:
        own = self.stock.mapped_factor(found, self.chosen)
        mapped = own[0] if own else self.whole
        return Factor(mapped.value + self.mismatch.value, float(np.hypot(mapped.se, self.mismatch.se)))
