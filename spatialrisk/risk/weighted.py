"""The importance-weighted mean: the values of random folds, weighted on the standardised features."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from spatialrisk.numerics.matrices import subsample
from spatialrisk.registry import METHODS, make_weighter
from spatialrisk.risk.estimate import Estimate, on_all_rows
from spatialrisk.risk.intervals import sampling_interval
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM
from spatialrisk.validation.splitter import codes
from spatialrisk.weights.base import Weighter, effective_size
from spatialrisk.weights.kmmw import KMMW, CrossFitted


def loss_weighter(method: Any, units: np.ndarray, *, pca: float | None, seed: int | None) -> Weighter:
    """KMM-W is cross-fitted, so that no loss chooses its own weight."""
    weighter = make_weighter(method, seed, pca)
    return CrossFitted(weighter, units) if isinstance(weighter, KMMW) else weighter


@dataclass(frozen=True, kw_only=True)
class WeightedMean:
    method: Any  # a name, or a weighter
    level: float
    pca: float | None = None
    most_rows: int | None = None  # on each side
    _shared: dict[bytes, Weighter] = field(default_factory=dict)  # between models, by the samples weighed

    def _fit(self, held: HeldOut, samples: np.ndarray, values: np.ndarray) -> Weighter:
        survey = held.survey
        if samples.tobytes() in self._shared:
            return self._shared[samples.tobytes()]
        most = self.most_rows or len(survey.X_target)
        cells = subsample(survey.X_target, most, np.random.default_rng(survey.seed))
        weighter = loss_weighter(self.method, codes(survey.units[samples]), pca=self.pca, seed=survey.seed)
        fitted = weighter.fit(survey.X[samples], values, X_target=cells)
        if isinstance(self.method, str) and not METHODS[self.method].uses_losses:
            self._shared[samples.tobytes()] = fitted
        return fitted

    def mean(self, held: HeldOut, values: np.ndarray) -> Estimate:
        survey = held.survey
        rows = held.rows_of(RANDOM)
        rows = subsample(rows, self.most_rows or len(rows), np.random.default_rng(survey.seed))
        samples = held.samples[rows]
        values = values[rows]

        # Replicates are weighed as one row, and share that weight by their frequencies.
        _, first, replicate = np.unique(survey.replicates[samples], return_index=True, return_inverse=True)
        frequencies = survey.frequencies[samples]
        frequencies = frequencies / np.bincount(replicate, frequencies)[replicate]
        fitted = self._fit(held, samples[first], np.bincount(replicate, frequencies * values))
        weights = fitted.weights_[replicate] * frequencies * (len(rows) / len(first))

        units = survey.units[samples]
        mean = float(np.mean(weights * values))
        return Estimate(
            method=self.method if isinstance(self.method, str) else type(self.method).__name__,
            mean=mean,
            level=self.level,
            interval_at=partial(sampling_interval, values, weights, units),
            weights=on_all_rows(held, rows, weights),
            influence=np.bincount(units, weights * (values - mean), survey.n_units) / len(rows),
            ess=effective_size(np.bincount(units, weights / weights.max())),
            max_weight=fitted.max_weight_,
            mmd_before=fitted.mmd_before_,
            mmd_after=fitted.mmd_after_,
            converged=bool(fitted.converged_),
        )
