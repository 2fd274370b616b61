"""Design-based estimates from a probability sample (Olofsson et al. 2014; Stehman 2014)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.risk.estimate import Estimate, on_all_rows
from spatialrisk.risk.intervals import mean_interval, t_quantile, wilson_interval
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM
from spatialrisk.validation.splitter import row_codes
from spatialrisk.weights.base import default_discrepancy, effective_size, measured

# Of an interval, for each unit of skewness. Johnson's (1978) factor is about 0.65, but a sample understates
# its own skewness, and most of all that of squared errors.
_STRETCH = 2.5
_SIGNED_STRETCH = 1.0


@dataclass(frozen=True)
class Ratio:
    estimate: float
    standard_error: float
    interval: tuple[float, float]
    quantile: float = np.nan  # of Student's t
    skewness: float = 0.0  # of the estimate: 1 where one sample makes all of its variance

    def around(self, mean: float, error: float, *, signed: bool) -> tuple[float, float]:
        """It reaches further toward the long tail, of which a sample mostly holds too little."""
        stretch = _SIGNED_STRETCH if signed else _STRETCH
        margin = self.quantile * error
        below = margin * (1 + stretch * max(-self.skewness, 0) * signed)
        above = margin * (1 + stretch * max(self.skewness, 0))
        return mean_interval(mean, below, signed=signed)[0], mean_interval(mean, above, signed=signed)[1]


@dataclass(frozen=True)
class Nonresponse:
    """The points of a design that could not be used."""

    counts: dict[str, int] = field(default_factory=dict)  # by cause
    unreached: bool = False  # they are the last of a sheet in random order


@dataclass(frozen=True, eq=False)
class Design:
    """Each row's share of the target, its stratum (a position in `names`), and its sampling unit."""

    kind: str
    _: KW_ONLY
    shares: np.ndarray
    strata: np.ndarray
    names: Sequence[str]
    units: np.ndarray
    hectares: float | None = None
    nonresponse: Nonresponse = field(default_factory=Nonresponse)
    cover: float = 1.0  # the share of the target that could be drawn
    fits_target: bool = True  # it was drawn from the target's very ground
    places: np.ndarray | None = None  # of the rows, if they were drawn to be spread over the ground

    @cached_property
    def _draws(self) -> np.ndarray:
        """Rows that were drawn together."""
        return row_codes(np.column_stack([self.strata, self.units]))

    @cached_property
    def _draw_strata(self) -> np.ndarray:
        return self.strata[np.unique(self._draws, return_index=True)[1]]

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self._draw_strata)

    def singleton_strata(self) -> list[str]:
        """The strata with a single draw, whose variance cannot be estimated."""
        return [name for name, size in zip(self.names, self._sizes, strict=True) if size == 1]

    def _deviations(self, residuals: np.ndarray) -> np.ndarray:
        """Each draw's part in Σ share·residual, about its stratum's mean."""
        # A singleton is measured from the overall mean, which errs on the wide side.
        several = self._sizes > 1
        if self.kind == "stratified":
            # A stratum's area is fixed however many rows its units have, so its mean is a ratio too.
            means = np.bincount(self.strata, self.shares * residuals) / np.bincount(self.strata, self.shares)
            residuals = residuals - np.where(several, means, 0)[self.strata]
        totals = np.bincount(self._draws, self.shares * residuals)
        centres = np.where(several, np.bincount(self._draw_strata, totals) / self._sizes, 0)
        return totals - centres[self._draw_strata]

    def _stratum_variances(self, deviations: np.ndarray) -> np.ndarray:
        return np.bincount(self._draw_strata, deviations**2) * self._sizes / np.maximum(self._sizes - 1, 1)

    def local_error(self, residuals: np.ndarray) -> float | None:
        """The standard error of a spread sample's mean, from nearest neighbours (Grafström and Schelin 2014).

        The textbook's is too large where neighbours are alike. None where this does not apply.
        """
        if self.places is None or len(self._draw_strata) < len(self.shares) or self.singleton_strata():
            return None
        variance = 0.0
        for stratum in range(len(self.names)):
            own = self.strata == stratum
            parts = (self.shares * residuals)[own]
            others = nearest(self.places[own], self.places[own], 2)[1][:, 1]
            variance += np.sum((parts - parts[others]) ** 2) / 2
        return float(np.sqrt(variance))

    def n_draws(self, inside: np.ndarray) -> np.ndarray:
        """In each stratum, among the rows `inside`."""
        return np.bincount(self._draw_strata[np.unique(self._draws[inside])], minlength=len(self._sizes))

    def ratio(self, numerator: np.ndarray, denominator: np.ndarray | float = 1.0, *, level: float) -> Ratio:
        """Σ share·numerator / Σ share·denominator, with the linearised variance within strata."""
        total = np.sum(self.shares * denominator)
        if not total:
            return Ratio(estimate=np.nan, standard_error=np.nan, interval=(np.nan, np.nan))
        estimate = float(self.shares @ numerator / total)
        deviations = self._deviations((numerator - estimate * denominator) / total)
        variances = self._stratum_variances(deviations)
        error = float(np.sqrt(variances.sum()))
        terms = (variances**2 / np.maximum(self._sizes - 1, 1)).sum()
        satterthwaite = error**4 / terms if terms else max((self._sizes - 1).sum(), 1)
        found = Ratio(
            estimate=estimate,
            standard_error=error,
            interval=(estimate, estimate),
            quantile=t_quantile(level, satterthwaite),
            skewness=float(np.sum(deviations**3) / (np.sum(deviations**2) ** 1.5 or 1)),
        )
        if np.isin(numerator, (0, 1)).all() and (numerator <= denominator).all():
            if error > 1e-12 and 0 < estimate < 1:
                size = estimate * (1 - estimate) / error**2
            else:
                size = effective_size(np.bincount(self._draws, self.shares * denominator))
            return replace(found, interval=wilson_interval(min(estimate, 1), size, level))
        return replace(found, interval=found.around(estimate, error, signed=numerator.min() < 0))


@dataclass(frozen=True, kw_only=True)
class DesignMean:
    design: Design
    level: float

    def mean(self, held: HeldOut, values: np.ndarray) -> Estimate:
        survey = held.survey
        shares = self.design.shares
        rows = held.rows_of(RANDOM)
        if len(rows) < len(shares):
            raise InputError(
                f"The model failed on a fold ({held.failures[0]}), and a design-based estimate needs "
                "every sample; use another model."
            )
        found = self.design.ratio(values[rows], level=self.level)
        weights = shares * len(shares)
        before, after = measured(default_discrepancy(survey.X, survey.X_target, survey.seed), weights)
        return Estimate(
            method="design",
            mean=found.estimate,
            level=self.level,
            interval_at=lambda level: self.design.ratio(values[rows], level=level).interval,
            weights=on_all_rows(held, rows, shares),
            influence=np.bincount(survey.units, shares * (values[rows] - found.estimate)),
            ess=effective_size(np.bincount(survey.units, shares)),
            max_weight=float(weights.max()),
            mmd_before=before,
            mmd_after=after,
        )
