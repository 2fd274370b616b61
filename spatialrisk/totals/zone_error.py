"""A zone's error: from its own probability sample, or else from the error map and the joint model."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from spatialrisk.cells.error import Surfaces
from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.estimate import Estimate
from spatialrisk.risk.figures.margins import Margins
from spatialrisk.risk.figures.scoring import as_scored, shortfall_factor
from spatialrisk.risk.fitted import FIELD
from spatialrisk.study.study import Study
from spatialrisk.totals.joint import Expansion, JointModel, Probes
from spatialrisk.totals.marginals import CHANCES, NODES, SCORES, expand, expand_chances
from spatialrisk.totals.means import from_angle, to_angle
from spatialrisk.totals.model_means import Cells
from spatialrisk.totals.zones import Region
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM

_FARTHEST = 20  # of a margin on the log scale


def _log(losses: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(losses, 1e-300))


def loss_variance(
    joint: JointModel, losses: np.ndarray, xy: np.ndarray | None, weights: np.ndarray, *, binary: bool
) -> float:
    """The joint model's variance of the mean loss of cells that are expected to have these `losses`."""
    squares = np.interp(NODES, SCORES, joint.field.shape) ** 2

    def expansion(at: np.ndarray) -> Expansion:
        if binary:
            return expand_chances(losses[at, None])
        return expand(np.outer(losses[at], squares / (squares @ CHANCES)))

    probes = Probes.choose(losses[:, None], expansion, xy, weights)
    return float(joint.variances(probes, overall=np.zeros(1)).total[0])


@dataclass(frozen=True, kw_only=True)
class ZoneLoss:
    mean: float  # of the error map over the zone
    variance: float  # from `loss_variance`
    whole: tuple[float, float, float]  # the target's mean loss, and the ends of its interval
    part: float  # the zone's share of the target
    binary: bool

    def interval(self, level: float, hardness: float = FIELD.hardness) -> tuple[float, float]:
        """The whole target's margins, and more for how far one part of it can stray."""
        variance = hardness * self.variance * (1 - self.part)
        if self.binary:
            variance /= 4 * max(self.mean * (1 - self.mean), 1e-12)
        else:
            variance = np.log1p(variance / max(self.mean**2, 1e-300))
        scaled, unscaled = (to_angle, from_angle) if self.binary else (_log, np.exp)
        centre, *ends = scaled(np.array(self.whole))
        margins = np.hypot(np.array(ends) - centre, ndtri((1 + level) / 2) * np.sqrt(variance))
        low, high = unscaled(scaled(np.array(self.mean)) + margins.clip(max=_FARTHEST) * [-1, 1])
        return min(float(low), self.mean), max(float(high), self.mean)


@dataclass(frozen=True, kw_only=True)
class ZoneErrors:
    study: Study
    held: HeldOut
    shown: Estimate  # of the whole target's error
    surfaces: Surfaces
    joint: JointModel
    metric: Metric
    level: float

    def _by_design(self, zone: Region) -> tuple[float, tuple[float, float]]:
        design = self.study.design
        assert design is not None
        if self.metric.score is not None:
            margins = Margins(held=self.held, estimate=self.shown, level=self.level, design=design)
            scored = as_scored(margins.within(zone.inside), self.metric)
            return scored.mean, scored.interval
        losses = self.metric.losses(self.held)[self.held.rows_of(RANDOM)]
        found = design.ratio(losses * zone.inside, 1.0 * zone.inside, level=self.level)
        return found.estimate, found.interval

    @cached_property
    def _shortfall_factor(self) -> float:
        assert self.surfaces.classes is not None
        return shortfall_factor(self.held, self.shown, self.metric, self.surfaces.classes)

    def _shortfall(self, zone: Region, cells: Cells, error_rate: float) -> float:
        """One minus a zone's score. It is scaled to `error_rate`, since the error map knows the ground."""
        mapped = cells.predicted
        if mapped is None:
            return np.nan
        chances = cells.table[list(self.joint.marginals.columns)].to_numpy()
        implied_rate = 1 - np.average(chances[np.arange(len(chances)), mapped.values], weights=zone.weights)
        shortfall = (1 - self.metric.score_cells(mapped, chances)) * self._shortfall_factor
        return min(shortfall * (error_rate / implied_rate if implied_rate > 0 else 1), 1)

    def _by_model(self, zone: Region, cells: Cells) -> tuple[float, tuple[float, float]]:
        base = self.surfaces.matched.model.base  # below 0 only for a user's own signed loss
        losses = cells.table["expected_loss"].to_numpy() - base
        mean = float(np.average(losses, weights=zone.weights))
        variance = loss_variance(self.joint, losses, cells.xy, zone.weights, binary=self.metric.binary)
        if self.metric.score is not None:
            shortfall = self._shortfall(zone, cells, error_rate=mean)
            # On the angular scale it is as uncertain as the error rate.
            variance *= shortfall * (1 - shortfall) / max(mean * (1 - mean), 1e-12)
            mean = shortfall
        low, high = self.shown.interval
        loss = ZoneLoss(
            mean=mean,
            variance=variance,
            whole=(self.shown.mean - base, low - base, high - base),
            part=min(max(zone.size, 1) / self.study.target.size, 1),
            binary=self.metric.binary,
        )
        low, high = loss.interval(self.level)
        return base + mean, (base + low, base + high)

    def __call__(self, zone: Region, cells: Cells | None, *, by_design: bool) -> dict[str, float]:
        if cells is None:
            return dict.fromkeys(("estimate", "low", "high", "outside_share"), np.nan)
        mean, ends = self._by_design(zone) if by_design else self._by_model(zone, cells)
        low, high = self.metric.interval(ends)
        applicable = np.average(cells.table["applicability"].to_numpy(float), weights=zone.weights)
        return {
            "estimate": self.metric.figure(mean),
            "low": low,
            "high": high,
            "outside_share": 1 - applicable,
        }
