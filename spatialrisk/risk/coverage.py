"""How much of the target the samples speak for, on the ground and in the features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.numerics.neighbours import nearest
from spatialrisk.risk.descriptors import Context
from spatialrisk.risk.pool import Pool
from spatialrisk.risk.scales import RANDOM


@dataclass(frozen=True)
class Coverage:
    """Shares of the target. A gap is farther from the samples than 95% of them are from each other.
    Far is farther than 99% of all held-out samples were from their training rows."""

    gap: float = 0.0
    far: float = 0.0
    feature_gap: float = 0.0
    feature_far: float = 0.0
    later: float = 0.0  # after the last sample, by more than any held-out sample was
    distances: tuple[float, float] | None = None  # the median cell's to a sample, and the median sample's
    untested: float = 0.0  # in gaps, where nothing says how the loss grows with distance

    @classmethod
    def of(cls, context: Context, pool: Pool) -> Coverage:
        rows, random = pool.rows, pool.rows[pool.rows["scale"] == RANDOM]

        def beyond(name: str, reference: np.ndarray, share: float) -> float:
            return float(np.mean(pool.target[name] > np.quantile(reference, share) * (1 + 1e-9)))

        features = (
            beyond("feature_distance", random["feature_distance"], 0.95),
            beyond("feature_distance", rows["feature_distance"], 0.99),
        )
        later = beyond("time_gap", rows["time_gap"], 1) if "time_gap" in rows else 0.0
        samples, target = context.survey.samples.xy, context.survey.target.xy
        if samples is None or target is None:
            return cls(0.0, 0.0, *features, later)
        if context.whole.refitted:
            cells, spacing, reach = (
                pool.target["distance"].to_numpy(),
                random["distance"].to_numpy(),
                rows["distance"].quantile(0.99),
            )
        else:  # nothing was held out at a distance, so the samples' own extent has to serve
            cells = nearest(target, samples)[0][:, 0]
            spacing = np.concatenate(
                [nearest(samples[split.test], samples[split.train])[0][:, 0] for split in context.splits]
            )
            reach = max(np.quantile(spacing, 0.99), np.linalg.norm(np.ptp(samples, axis=0)) / 4)
        medians = float(np.median(cells)), float(np.median(spacing))
        gap, far = (float(np.mean(cells > edge * (1 + 1e-9))) for edge in (np.quantile(spacing, 0.95), reach))
        return cls(gap, far, *features, later, medians, 0.0 if "distance" in rows else gap)
