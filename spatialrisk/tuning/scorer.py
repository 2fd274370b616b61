"""One set of weights toward the target, under which all candidates are compared row for row."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from spatialrisk.risk.estimate import Estimate
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.risk.ranking import block_standard_error
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import Split

_EVEN = 1e-3  # of the weight, so that any part of the samples has some


@dataclass(frozen=True, kw_only=True)
class CandidateScorer:
    held: HeldOut  # of the default forest
    matched: MatchedEstimate
    weights: np.ndarray  # of the held-out rows

    @classmethod
    def of(cls, held: HeldOut, matched: MatchedEstimate) -> CandidateScorer:
        weights = (1 - _EVEN) * matched.weights + _EVEN / len(matched.weights)
        return cls(held=held, matched=matched, weights=weights)

    def known_to(self, split: Split) -> np.ndarray:
        """The weights, but only on the samples that `split` trains on.

        A choice that is made by them has not seen the split's test rows, which can then score it fairly.
        """
        trained = np.zeros(len(self.held.survey.y), bool)
        trained[split.train] = True
        weights = self.weights * trained[self.held.samples]
        return weights / weights.sum()

    def mean(self, losses: np.ndarray) -> Estimate:
        """An estimate with the mean and influence of `losses`. The rest is the default forest's."""
        mean = float(self.weights @ losses)
        survey = self.held.survey
        influence = np.bincount(
            survey.units[self.held.samples], self.weights * (losses - mean), survey.n_units
        )
        return replace(self.matched, mean=mean, influence=influence)

    def standard_errors_gained(self, before: np.ndarray, after: np.ndarray) -> float:
        """By how many standard errors the mean loss falls, from one model's losses to another's."""
        gain = self.mean(before - after)
        return gain.mean / max(block_standard_error(gain.influence, self.matched.blocks), 1e-300)
