"""Several models on the same folds, and paired intervals for their differences."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from spatialrisk.errors import InputError
from spatialrisk.registry import METHODS
from spatialrisk.risk.auto import match
from spatialrisk.risk.descriptors import Context
from spatialrisk.risk.estimate import RiskEstimate, fit_weighter, weighted_risk
from spatialrisk.risk.heldout import refit
from spatialrisk.risk.metrics import Metric
from spatialrisk.risk.scales import RANDOM


@dataclass(frozen=True)
class Score:
    risk: RiskEstimate
    influence: np.ndarray  # how far each spatial block moves the mean loss; they sum to 0
    mean_loss: float


@dataclass(frozen=True)
class Contest:
    context: Context
    method: str
    metric: Metric
    level: float
    parallel: bool

    def _weigh(self, losses: np.ndarray) -> Any:
        survey = self.context.survey
        return fit_weighter(self.method, losses, *survey.encoded, survey.units, self.context.seed, None)

    @cached_property
    def _shared_weights(self) -> Any:
        return self._weigh(np.zeros(len(self.context.survey.y)))

    def score(self, model: Any) -> Score:
        survey = self.context.survey
        held = refit(survey, model, self.context.splits, self.parallel, lambda done: None)
        if held.failures:  # scores from different folds could not be compared
            raise InputError(f"The model failed on {len(held.failures)} folds ({held.failures[0]}).")
        if self.method == "auto":
            # Without each model's own predictions all are matched alike, which steadies the differences.
            matched = match(self.context, replace(held, target=None), self.metric, self.level)
            return Score(matched.risk, matched.influence, matched.mean_loss)
        losses = self.metric.losses(survey.y, held.at(RANDOM)[1], survey.classes)
        fitted = self._weigh(losses) if METHODS[self.method].uses_losses else self._shared_weights
        mean = float(np.mean(fitted.weights_ * losses))
        influence = np.bincount(self.context.blocks, fitted.weights_ * (losses - mean)) / len(losses)
        return Score(
            weighted_risk(self.method, losses, fitted, survey.units, self.metric, self.level), influence, mean
        )

    @staticmethod
    def order(scores: Mapping[str, Score]) -> list[str]:
        return sorted(scores, key=lambda name: scores[name].mean_loss)

    def _in_units(self, score: Score) -> np.ndarray:
        slope = 0.5 / np.sqrt(score.mean_loss or 1) if self.metric.name == "rmse" else 1
        return slope * score.influence

    def ranking(self, scores: Mapping[str, Score]) -> pd.DataFrame:
        order, rows = self.order(scores), []
        best = scores[order[0]]
        blocks = len(best.influence)
        for rank, name in enumerate(order, 1):
            risk = scores[name].risk
            error = np.linalg.norm(self._in_units(scores[name]) - self._in_units(best)) * np.sqrt(
                blocks / (blocks - 1)
            )
            gap, reach = (
                risk.estimate - best.risk.estimate,
                stats.t.ppf((1 + self.level) / 2, blocks - 1) * error,
            )
            rows.append((rank, risk.estimate, *risk.interval, risk.naive, gap, gap - reach, gap + reach))
        return pd.DataFrame(
            rows,
            order,
            ["rank", "estimate", "low", "high", "naive", "difference", "difference_low", "difference_high"],
        )
