"""Design-based estimates from a probability sample (Olofsson et al. 2014; Stehman 2014)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from spatialrisk.risk.intervals import lopsided, wilson
from spatialrisk.splits.folds import row_codes
from spatialrisk.weights.base import effective_size


@dataclass(frozen=True)
class Figure:
    estimate: float
    error: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Design:
    """Each row's share of the target, its stratum (from 0), and its sampling unit."""

    kind: str
    shares: np.ndarray
    strata: np.ndarray
    units: np.ndarray
    hectares: float | None = None

    @classmethod
    def stratified(
        cls, strata: np.ndarray, areas: np.ndarray, units: np.ndarray, hectares: float | None
    ) -> Design:
        return cls("stratified", (areas / areas.sum() / np.bincount(strata))[strata], strata, units, hectares)

    @cached_property
    def _draws(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's independent draw, and each draw's stratum."""
        draws = row_codes(np.column_stack([self.strata, self.units]))
        return draws, self.strata[np.unique(draws, return_index=True)[1]]

    def lonely(self) -> np.ndarray:
        """The strata with a single draw, whose variance cannot be estimated."""
        return np.flatnonzero(np.bincount(self._draws[1]) == 1)

    def ratio(self, top: np.ndarray, bottom: np.ndarray | None, level: float) -> Figure:
        """Σ share·top / Σ share·bottom, with the linearised variance within strata."""
        bottom = np.ones(len(top)) if bottom is None else bottom
        total = self.shares @ bottom
        if not total:
            return Figure(np.nan, np.nan, (np.nan, np.nan))
        estimate = float(self.shares @ top / total)
        draws, strata = self._draws
        parts, counts = (
            np.bincount(draws, self.shares * (top - estimate * bottom) / total),
            np.bincount(strata),
        )
        # A lonely draw is measured from the overall mean, which errs on the wide side.
        centres = np.where(counts > 1, np.bincount(strata, parts) / counts, 0)
        spreads = np.bincount(strata, (parts - centres[strata]) ** 2) * counts / np.maximum(counts - 1, 1)
        error = float(np.sqrt(spreads.sum()))
        if np.isin(top, (0, 1)).all() and (top <= bottom).all():
            inner = error > 1e-12 and 0 < estimate < 1
            size = (
                estimate * (1 - estimate) / error**2
                if inner
                else effective_size(np.bincount(draws, self.shares * bottom))
            )
            return Figure(estimate, error, wilson(min(estimate, 1), size, level))
        freedom = (
            error**4 / (spreads**2 / np.maximum(counts - 1, 1)).sum() if error**4 else 1
        )  # Satterthwaite
        quantile = stats.t.ppf((1 + level) / 2, freedom)
        if top.min() < 0:
            return Figure(estimate, error, (estimate - quantile * error, estimate + quantile * error))
        return Figure(estimate, error, lopsided(estimate, error, quantile))


def _columns(name: str, figure: Figure, scale: float = 1) -> dict[str, float]:
    ends = {
        name: figure.estimate,
        f"{name}_se": figure.error,
        f"{name}_low": figure.interval[0],
        f"{name}_high": figure.interval[1],
    }
    return {key: scale * value for key, value in ends.items()}


def class_figures(
    design: Design, y: np.ndarray, predicted: np.ndarray, names: list[str], level: float
) -> pd.DataFrame:
    """Each class's accuracies and error-adjusted area, with standard errors and intervals."""
    rows = []
    for position in range(len(names)):
        real, mapped = (y == position) * 1.0, (predicted == position) * 1.0
        area = design.ratio(real, None, level)
        row = _columns("users_accuracy", design.ratio(real * mapped, mapped, level))
        row |= _columns("producers_accuracy", design.ratio(real * mapped, real, level)) | _columns(
            "area_share", area
        )
        rows.append(row | (_columns("area_ha", area, design.hectares) if design.hectares else {}))
    return pd.DataFrame(rows, pd.Index(names, name="class"))


def cell_figures(
    design: Design, y: np.ndarray, predicted: np.ndarray, names: list[str], level: float
) -> pd.DataFrame:
    """The interval of each filled cell of the confusion matrix."""
    rows = [
        {"predicted": names[mapped], "observed": names[real]}
        | _columns("share", design.ratio(((predicted == mapped) & (y == real)) * 1.0, None, level))
        for mapped, real in np.unique(np.column_stack([predicted, y]), axis=0)
    ]
    return pd.DataFrame(rows)
