"""Intervals for any smooth figure of the held-out rows, from each row's influence on it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from spatialrisk.risk.design import Design
from spatialrisk.risk.estimate import Estimate
from spatialrisk.risk.fitted import FIGURE_MULTIPLIERS
from spatialrisk.risk.intervals import t_quantile, wilson_interval
from spatialrisk.risk.matched.uncertainty import sampling_error
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM
from spatialrisk.weights.base import effective_size


@dataclass(frozen=True, kw_only=True)
class Margins:
    held: HeldOut
    estimate: Estimate  # whose weights the figure uses
    level: float
    design: Design | None = None
    blocks: np.ndarray | None = None  # of units whose errors may be alike
    extrapolation: float = 0.0  # see `Terms.extrapolation`

    def within(self, inside: np.ndarray) -> Margins:
        """For the part of the target that has the samples `inside`."""
        weights = self.estimate.weights * inside[self.held.samples]
        return replace(self, estimate=replace(self.estimate, weights=weights / weights.sum()))

    def by_unit(self, values: np.ndarray | float) -> np.ndarray:
        """The weighted sum of the rows' `values` in each unit."""
        survey = self.held.survey
        return np.bincount(survey.units[self.held.samples], self.estimate.weights * values, survey.n_units)

    def sampling_error(self, values: np.ndarray) -> float:
        """The standard error of the weighted mean of the rows' `values`."""
        if self.design:
            rows = self.held.rows_of(RANDOM)
            counted = 1.0 * (self.estimate.weights[rows] > 0)
            return self.design.ratio(counted * values[rows], counted, level=self.level).standard_error
        influence = self.by_unit(values - self.estimate.weights @ values)
        blocks = np.arange(len(influence)) if self.blocks is None else self.blocks
        return sampling_error(influence, blocks, self.estimate.ess)

    def margin(self, figure: str, error: float, scale: float = 1.0) -> float:
        """An interval's margin, from the sampling `error` and the extrapolation in units of `scale`."""
        quantile = t_quantile(self.level, max(self.estimate.ess - 1, 1))
        return quantile * float(np.hypot(error, FIGURE_MULTIPLIERS[figure] * self.extrapolation * scale))

    def of_share(
        self, figure: str, share: float, error: float, among: np.ndarray | float, unseen: float = 0.0
    ) -> tuple[float, float]:
        """Wilson's interval of a share of the rows `among`, widened on the logit scale for extrapolating.

        `unseen` is a further margin, for what the rows are too few to show.
        """
        weights = self.by_unit(among)
        if np.isnan(share):
            return np.nan, np.nan
        if not weights.any():
            return 0.0, 1.0
        size = effective_size(weights)
        if error > 1e-9 and min(share, 1 - share) * size >= 5:  # fewer cases show too little spread
            size = share * (1 - share) / error**2
        ends = np.array(wilson_interval(min(share, 1), size, self.level))
        ends = share + np.hypot(ends - share, unseen) * [-1, 1]
        centre = logit(np.clip(share, 1e-6, 1 - 1e-6))
        reach = np.hypot(logit(ends.clip(1e-9, 1 - 1e-9)) - centre, self.margin(figure, 0))
        return min(float(expit(centre - reach[0])), share), max(float(expit(centre + reach[1])), share)
