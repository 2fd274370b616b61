"""What an assessment of change has beyond that of any map."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from spatialrisk.change.areas import ClassChanges, clear_change
from spatialrisk.change.emissions import Emissions
from spatialrisk.change.factors import read_factors
from spatialrisk.errors import InputError
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.report.change import greatest_loss
from spatialrisk.scans.dates import Dates
from spatialrisk.study.study import Study
from spatialrisk.totals.sums import RegionTotals


@dataclass(frozen=True)
class ChangeFigures:
    study: Study
    classes: ClassChanges | None
    emissions: Emissions | None

    @classmethod
    def of(cls, study: Study, dates: Dates, factors: Any, *, unit: str | None, level: float) -> ChangeFigures:
        if not dates.classes:
            if factors is not None:
                raise InputError(
                    "factors= is for maps of classes. For a stock at two dates, state its unit=, such as "
                    "t/ha, and the total is its change."
                )
            return cls(study, None, None)
        classes = ClassChanges(classes=dates.classes, transitions=study.task.names, level=level)
        if factors is None:
            if unit is not None:
                raise InputError("For classes, unit= is that of factors=; give those, or leave it out.")
            return cls(study, classes, None)
        possible = list(dates.transitions.values())
        stated = read_factors(factors, possible, study.request.encoding)
        return cls(study, classes, Emissions.of(stated, study, possible, unit=unit, level=level))

    def add(self, found: RegionTotals) -> None:
        if self.classes:
            self.classes.add(found)
        if self.emissions:
            self.emissions.add(found)

    def joined_to(self, found: Assessment) -> Assessment:
        found = replace(found, facts=found.facts.updated(is_change=True))
        if self.classes is None:
            return replace(
                found,
                change=clear_change(self.study, found),
                change_verdict=found.totals_verdict,
                change_reasons=found.totals_reasons,
            )
        change = pd.DataFrame(self.classes.rows)
        verdict = self.classes.verdicts[greatest_loss(change).name]
        if emissions := self.emissions:
            verdict = emissions.verdicts[0]
            found = replace(
                found,
                emissions=pd.DataFrame(emissions.rows),
                factors=pd.DataFrame(emissions.parts),
                notes=(*emissions.notes(), *found.notes),
            )
        return replace(found, change=change, change_verdict=verdict.word, change_reasons=verdict.reasons)
