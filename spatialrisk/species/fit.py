"""A species' model, with its held-out scores."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from spatialrisk.models.rows import Rows
from spatialrisk.risk.intervals import t_quantile
from spatialrisk.species.records import Learner, Records, Suitability
from spatialrisk.species.scores import placements

FOLDS = 5
_NEAREST_END = 0.005  # of a suitability, before its log odds


def jackknife_error(by_fold: np.ndarray) -> np.ndarray:
    """The standard error of a figure, from its values without each fold along the last axis."""
    return np.sqrt((FOLDS - 1) * by_fold.var(axis=-1))


@dataclass(frozen=True, kw_only=True)
class SpeciesFit:
    records: Records
    suitability: Suitability  # its first column is of all records, and the others each lack a fold
    folds: np.ndarray
    at_rows: np.ndarray

    @classmethod
    def of(cls, records: Records, learner: Learner, seed: int) -> SpeciesFit:
        rng = np.random.default_rng(seed)
        # Presences, other sites and cells are each dealt out evenly.
        order = np.lexsort(
            [rng.random(len(records.rows)), records.effort > 0, records.is_cell, records.present]
        )
        folds = np.argsort(order) % FOLDS
        suitability = learner(records, [folds != fold for fold in (-1, *range(FOLDS))], seed)
        return cls(records=records, suitability=suitability, folds=folds, at_rows=suitability(records.rows))

    @property
    def held_out(self) -> np.ndarray:
        return self.at_rows[np.arange(len(self.folds)), 1 + self.folds]

    def placements(self, weights: np.ndarray) -> np.ndarray:
        """Of each held-out presence, among the rows that have these `weights` and were held out with it."""
        scores = self.held_out
        folds = (self.folds == fold for fold in range(FOLDS))
        return np.concatenate(
            [
                placements(
                    scores[own & self.records.present], scores[own], weights[own] + 1e-12 * weights.max()
                )
                for own in folds
            ]
        )

    def with_interval(self, rows: Rows, level: float) -> dict[str, np.ndarray]:
        """How far the suitability would move with another set of such records."""
        found = self.suitability(rows)
        log_odds = logit(found.clip(_NEAREST_END, 1 - _NEAREST_END))
        margin = t_quantile(level, FOLDS - 1) * jackknife_error(log_odds[:, 1:])
        return {
            "suitability": found[:, 0],
            "low": np.minimum(expit(log_odds[:, 0] - margin), found[:, 0]),
            "high": np.maximum(expit(log_odds[:, 0] + margin), found[:, 0]),
        }
