"""How much of the target the samples speak for, on the ground and in the features."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from spatialrisk.numerics.neighbours import nearest
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import GIVEN_FOLDS, RANDOM, random_splits, ranked_units
from spatialrisk.validation.pool import Pool
from spatialrisk.validation.survey import Survey

_PURE = 0.8  # the agreement of neighbouring samples' classes, beyond chance, from which they form patches
_PATCH_MATES = 3


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """Shares of the target. A gap is farther from the samples than 95% of them are from each other.
    Far is farther than 99% of all held-out samples were from their training rows."""

    gap: float = 0.0
    far: float = 0.0
    feature_gap: float = 0.0
    feature_far: float = 0.0
    later: float = 0.0  # after the last sample, by more than any held-out sample was
    untested: float = 0.0  # without refits: where nothing says how the loss grows with distance
    patches: float = 0.0  # in gaps between patches of one class, such as training areas
    distances: tuple[float, float] | None = None  # the median cell's to a sample, and the median sample's


def _share_beyond(distances: Any, edge: float) -> float:
    return float(np.mean(distances > edge * (1 + 1e-9)))


def class_purity(survey: Survey) -> float:
    """A score from 0 where neighbouring units often differ in class, to 1 where they never do."""
    assert survey.samples.xy is not None
    first = np.unique(survey.units, return_index=True)[1]
    xy = survey.samples.xy[first]
    y = survey.y[first]
    shares = np.bincount(y) / len(y)
    if shares.max() == 1:
        return 0.0
    mates = nearest(xy, xy, _PATCH_MATES + 1)[1][:, 1:]
    kappa = 1 - np.mean(y[mates] != y[:, None]) / (1 - shares @ shares)
    return max(float(kappa - _PURE) / (1 - _PURE), 0)


def measure_coverage(held: HeldOut, pool: Pool) -> Coverage:
    rows = pool.rows
    random = rows[rows["scale"] == RANDOM]
    in_features = pool.cells["feature_distance"]
    coverage = Coverage(
        feature_gap=_share_beyond(in_features, random["feature_distance"].quantile(0.95)),
        feature_far=_share_beyond(in_features, rows["feature_distance"].quantile(0.99)),
        later=_share_beyond(pool.cells["time_gap"], rows["time_gap"].max()) if "time_gap" in rows else 0.0,
    )
    samples = held.survey.samples.xy
    cells = held.survey.cells.xy
    if samples is None or cells is None:
        return coverage
    if held.survey.given:  # nothing was held out at a distance, so the samples' own extent has to serve
        to_samples = nearest(cells, samples)[0][:, 0]
        folds = random_splits(ranked_units(held.survey), GIVEN_FOLDS, held.survey.seed)
        spacing = np.vstack([nearest(samples[split.test], samples[split.train])[0] for split in folds])
        reach = max(np.quantile(spacing, 0.99), np.linalg.norm(np.ptp(samples, axis=0)) / 4)
    else:
        to_samples = pool.cells["distance"].to_numpy()
        spacing = random["distance"].to_numpy()
        reach = rows["distance"].quantile(0.99)
    gap = _share_beyond(to_samples, np.quantile(spacing, 0.95))
    untested = 0.0
    if held.survey.given:
        untested = gap
        if "distance" in rows:  # to where the map was trained
            untested = _share_beyond(pool.cells["distance"], rows["distance"].quantile(0.95))
    return replace(
        coverage,
        gap=gap,
        far=_share_beyond(to_samples, reach),
        untested=untested,
        patches=gap * held.survey.task.purity(held.survey),
        distances=(float(np.median(to_samples)), float(np.median(spacing))),
    )
