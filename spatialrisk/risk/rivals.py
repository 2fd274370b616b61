"""The usual estimates of a map's error, for comparison or by request."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatialrisk.risk.estimate import RiskEstimate, fit_weighter, weighted_risk
from spatialrisk.risk.heldout import HeldOut
from spatialrisk.risk.intervals import sampling_interval
from spatialrisk.risk.metrics import Metric
from spatialrisk.risk.scales import RANDOM
from spatialrisk.risk.survey import Survey
from spatialrisk.splits.blocks import SpatialBlocks
from spatialrisk.splits.folds import codes, deal
from spatialrisk.splits.knndm import KNNDM
from spatialrisk.weights.inputs import subsample

COMPARED_ROWS = 10_000


def named_folds(
    name: str, xy: np.ndarray, target_xy: np.ndarray, units: np.ndarray, seed: int
) -> tuple[np.ndarray, bool]:
    """Up to ten folds of one of `SPLITTERS`, and whether they turned out to be random."""
    k = int(min(10, units.max() + 1))
    if name == "random" or k < 2 or not np.ptp(xy, axis=0).any():
        return deal(units, max(k, 2), np.random.default_rng([seed, *RANDOM.encode()])), True
    if name == "blocks":
        return SpatialBlocks(k, random_state=seed).labels(xy, units), False
    splitter = KNNDM(k, target=target_xy, random_state=seed)
    return splitter.labels(xy, units), splitter.n_clusters_ is None


@dataclass(frozen=True)
class Rivals:
    survey: Survey
    held: HeldOut
    metric: Metric
    level: float
    seed: int

    def losses(self, held: HeldOut, scale: str) -> tuple[np.ndarray, np.ndarray]:
        rows, predicted = held.at(scale)
        return rows, self.metric.losses(self.survey.y[rows], predicted, self.survey.classes)

    def weighted(
        self, name: str, method: Any, pca: float | None = None, most: int | None = None
    ) -> RiskEstimate:
        """The losses of random folds, weighted on the standardised features of up to `most` rows."""
        rows, losses = self.losses(self.held, RANDOM)
        kept = subsample(np.arange(len(rows)), most or len(rows), np.random.default_rng(self.seed))
        (X, X_target), units = self.survey.encoded, codes(self.survey.units[rows[kept]])
        X_target = subsample(X_target, most or len(X_target), np.random.default_rng(self.seed))
        fitted = fit_weighter(method, losses[kept], X[rows[kept]], X_target, units, self.seed, pca)
        return weighted_risk(name, losses[kept], fitted, units, self.metric, self.level)

    def cross_validated(self, name: str, held: HeldOut, scale: str, unweighted: RiskEstimate) -> RiskEstimate:
        """The plain mean over one scale's folds. Its weights are `unweighted`'s."""
        rows, losses = self.losses(held, scale)
        ends = sampling_interval(losses, np.ones(len(rows)), codes(self.survey.units[rows]), self.level)
        return replace(
            unweighted,
            method=name,
            estimate=float(self.metric.finish(losses.mean())),
            interval=self.metric.interval(ends),
        )
