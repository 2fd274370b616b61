"""What a species' model says of any cell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.cells.applicability import ApplicabilityModel
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.matrices import subsample
from spatialrisk.species.fit import SpeciesFit
from spatialrisk.species.records import resampled
from spatialrisk.validation.splitter import clusters

_TRAINING_ROWS = 2000
_REGIONS = 10


def applicability_of(
    rows: Rows, n_sites: int, effort: np.ndarray, categorical: Sequence[str], seed: int
) -> ApplicabilityModel:
    """The model has seen where people looked, whether they found the species there or not.

    As in spatial cross-validation, the threshold is how unlike the rest a region of those rows is.
    """
    rng = np.random.default_rng(seed)
    sites = subsample(np.arange(n_sites), _TRAINING_ROWS, rng)
    rows = rows[np.union1d(sites, resampled(effort, _TRAINING_ROWS, rng))]
    folds = np.arange(len(rows)) if rows.xy is None else clusters(rows.xy, _REGIONS, rng)
    return ApplicabilityModel(rows.features, categorical=categorical, importance=None, folds=folds)


@dataclass(frozen=True, kw_only=True)
class SpeciesSurface:
    fit: SpeciesFit
    cuts: np.ndarray  # the threshold, and then its values with other such records
    applicability: ApplicabilityModel
    level: float

    @property
    def threshold(self) -> float:
        return float(self.cuts[0])

    def __call__(self, rows: Rows) -> pd.DataFrame:
        found = pd.DataFrame(self.fit.with_interval(rows, self.level))
        found["in_range"] = (found["suitability"] >= self.threshold).astype(int)
        return found.join(self.applicability.locate(rows.features))
