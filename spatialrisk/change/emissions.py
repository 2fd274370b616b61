"""Emissions: each transition's area times its factor, with the errors of both."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from spatialrisk.change.factors import Factor, Stated
from spatialrisk.change.stocks import Stock, StockFactor
from spatialrisk.errors import InputError
from spatialrisk.results.report.words import unit_of
from spatialrisk.risk.estimate import JUDGED_LEVEL
from spatialrisk.risk.verdict import Verdict
from spatialrisk.scans.dates import ARROW
from spatialrisk.study.columns.values import folded
from spatialrisk.study.study import Study
from spatialrisk.totals.means import Means
from spatialrisk.totals.sums import RegionTotals
from spatialrisk.units import PerArea, per_area
from spatialrisk.wording import listed


@dataclass(frozen=True, kw_only=True)
class _Term:
    name: str
    chosen: np.ndarray  # among the study's transitions
    factor: Factor | Stock


def _density(stated: Sequence[str | None], terms: Sequence[_Term]) -> PerArea:
    of_stocks = [unit_of(term.factor.assessment) for term in terms if isinstance(term.factor, Stock)]
    densities: dict[tuple[float, str], tuple[str, PerArea]] = {}
    for unit in filter(None, [*stated, *of_stocks]):
        density = per_area(unit)
        if density is None:
            raise InputError(f"The factors' unit must be per area, as t/ha is, and not {unit!r}.")
        densities.setdefault((density.per_hectare, folded(density.total)), (unit, density))
    if len(densities) > 1:
        first, second, *_ = (unit for unit, _ in densities.values())
        raise InputError(
            f"The factors are in {first} and in {second}; give all in one unit. None is converted."
        )
    return next((density for _, density in densities.values()), PerArea(1.0, total=""))


@dataclass(frozen=True, kw_only=True)
class Emissions:
    """It gathers rows as it is shown the target, and then its zones."""

    study: Study
    terms: list[_Term]
    density: PerArea
    level: float
    rows: list[dict[str, Any]] = field(default_factory=list)
    parts: list[dict[str, Any]] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    _of_stocks: dict[str, StockFactor] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        stated: Sequence[Stated],
        study: Study,
        possible: Sequence[str],
        *,
        unit: str | None,
        level: float,
    ) -> Emissions:
        if not study.target.square_metres:
            raise InputError("Emissions need hectares, and the maps have no CRS; state it with crs=.")
        terms = []
        for each in stated:
            factor = each.factor if isinstance(each.factor, Factor) else Stock.of(each.factor, study)
            names = each.transitions
            if not names and isinstance(factor, Stock):
                names = factor.losses_of_richest_class(possible)
            seen = [name for name in names if name in study.task.names]
            terms.append(
                _Term(name=", ".join(seen or names), chosen=np.isin(study.task.names, names), factor=factor)
            )
        density = _density([unit, *stated[0].units], terms)
        return cls(study=study, terms=terms, density=density, level=level)

    def notes(self) -> Iterator[str]:
        if not self.density.total:
            yield "The factors were read as amounts per hectare. To show their unit, state it, as t CO2/ha."
        for term in self.terms:
            if isinstance(term.factor, Stock):
                label = term.factor.assessment.options["label"]
                yield f"All of the stock {label!r} counts as emitted where the ground changed: {term.name}."
            elif not term.factor.se and term.factor.value:
                yield f"The factor of {term.name} is taken as exact, so the interval holds none of its error."
        counted = np.any([term.chosen for term in self.terms], axis=0)
        names = np.array(self.study.task.names)[~counted]
        if others := [name for name in names if len(set(name.split(ARROW))) > 1]:
            yield f"These transitions have no factor, and add nothing to the emissions: {listed(others)}."

    def _factor(self, term: _Term, found: RegionTotals) -> Factor:
        if isinstance(term.factor, Factor):
            return term.factor
        if term.name not in self._of_stocks:
            self._of_stocks[term.name] = StockFactor.of(term.factor, term.chosen, found)
        return self._of_stocks[term.name](found)

    def _total(self, found: RegionTotals, factors: np.ndarray, of_factors: float, level: float) -> Means:
        """For one hectare of the region. `of_factors` is the variance that their errors add."""
        weights = factors @ [term.chosen for term in self.terms]
        sizes = (factors.max(initial=0), -factors.min(initial=0))
        value, low, high, se = found.weighted(weights, sizes, level)
        margin = ndtri((1 + level) / 2) * np.sqrt(of_factors)
        low = (value - np.hypot(value - low, margin)).clip(-np.inf if sizes[1] else 0)
        high = (value + np.hypot(high - value, margin)).clip(max=np.inf if sizes[0] else 0)
        return Means(value, low, high, np.sqrt(se**2 + of_factors))

    def add(self, found: RegionTotals) -> None:
        region = found.region
        assert region.hectares is not None
        ground = region.hectares * self.density.per_hectare
        factors, errors = np.array([self._factor(term, found) for term in self.terms]).T
        shares = found.shares(np.array([term.chosen for term in self.terms], float), self.level)
        variances = errors**2 * (shares.value**2 + shares.se**2)  # a product of two estimates (Goodman 1960)
        total = self._total(found, factors, variances.sum(), self.level)
        judged = (
            total
            if self.level == JUDGED_LEVEL
            else self._total(found, factors, variances.sum(), JUDGED_LEVEL)
        )
        stocks = [term.factor for term in self.terms if isinstance(term.factor, Stock)]
        judge = replace(
            found.judge, doubts=[*found.judge.doubts, *(d for own in stocks for d in own.doubts())]
        )
        verdict = judge.of_sum((judged.high - judged.low)[0] / 2, np.abs(factors) @ shares.value)
        self.verdicts.append(verdict)

        figures = {name: values[0] for name, values in total.columns("total", ground).items()}
        half_width = (figures["total_high"] - figures["total_low"]) / 2
        variance_shares = variances / (total.se[0] ** 2 or np.nan)
        self.rows.append(
            {"zone": region.name, **figures, "unit": self.density.total}
            | {"half_width_percent": 100 * half_width / (abs(figures["total"]) or np.nan)}
            | {
                "variance_from_areas": 1 - variance_shares.sum(),
                "variance_from_factors": variance_shares.sum(),
            }
            | {"basis": found.basis, "verdict": verdict.word}
        )
        self.parts.extend(
            {"zone": region.name, "transition": term.name, "area_ha": share * region.hectares}
            | {"factor": factor, "factor_se": error, "total": share * ground * factor, "variance_share": part}
            | {"stock": term.factor.assessment.options["label"] if isinstance(term.factor, Stock) else ""}
            for term, share, factor, error, part in zip(
                self.terms, shares.value, factors, errors, variance_shares, strict=True
            )
        )
