"""One set of weights toward the target, under which all candidates are compared row for row."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from spatialrisk.estimators.estimate import Estimate
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import Split, spatial_blocks

_EVEN = 1e-3  # of the weight, so that any part of the samples has some


@dataclass(frozen=True, kw_only=True)
class Scorer:
    held: HeldOut  # of the default forest
    matched: Estimate
    weights: np.ndarray  # of the held-out rows
    blocks: np.ndarray  # of the units

    @classmethod
    def of(cls, held: HeldOut, matched: Estimate) -> Scorer:
        weights = (1 - _EVEN) * matched.weights + _EVEN / len(matched.weights)
        return cls(held=held, matched=matched, weights=weights, blocks=spatial_blocks(held.survey))

    def spans(self) -> list[tuple[Split, slice]]:
        """Each split, with its held-out rows."""
        ends = np.cumsum([len(split.test) for split in self.held.splits])
        return [
            (split, slice(end - len(split.test), end))
            for split, end in zip(self.held.splits, ends, strict=True)
        ]

    def known_to(self, split: Split | None) -> np.ndarray:
        """The weights, but only on the samples that `split` trains on.

        A choice that is made by them has not seen the split's test rows, which can then score it fairly.
        """
        if split is None:
            return self.weights
        trained = np.zeros(len(self.held.survey.y), bool)
        trained[split.train] = True
        weights = self.weights * trained[self.held.samples]
        return weights / weights.sum()

    def mean(self, losses: np.ndarray) -> Estimate:
        """Its mean and influence are those of `losses`; the rest is the default forest's."""
        mean = float(self.weights @ losses)
        survey = self.held.survey
        influence = np.bincount(
            survey.units[self.held.samples], self.weights * (losses - mean), survey.n_units
        )
        return replace(self.matched, mean=mean, influence=influence)

    def standard_errors_gained(self, before: np.ndarray, after: np.ndarray) -> float:
        """From two models' losses."""
        gain = self.mean(before - after)
        by_block = np.bincount(self.blocks, gain.influence)
        error = np.linalg.norm(by_block) * np.sqrt(len(by_block) / max(len(by_block) - 1, 1))
        return gain.mean / max(float(error), 1e-300)
