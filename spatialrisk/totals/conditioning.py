"""What new labels change in each cell's figures: the joint model, conditioned on them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from spatialrisk.cells.class_sets import class_columns
from spatialrisk.metrics.metric import Metric, loss_of_figure
from spatialrisk.models.limits import Limits
from spatialrisk.numerics.glm import tilted
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.numerics.parallel import spans
from spatialrisk.totals.joint import JointModel

_MOST_PLACES = 300  # more labels than this are averaged with their neighbours
_MOST_PAIRS = 200_000  # of cells and labels, at a time
_LINEAR_PART = 2 / np.pi  # of the scores' correlation, which is left between two even chances
_FARTHEST = 3  # of a residual in standard deviations, and of a change in log odds


@dataclass(frozen=True, kw_only=True)
class Kriged:
    """The simple kriging of the labels' standardised residuals, with the joint model's correlations."""

    joint: JointModel
    places: np.ndarray
    weights: np.ndarray  # places × quantities
    left_out: np.ndarray  # labels × quantities: what the other places say of each

    @classmethod
    def fit(cls, joint: JointModel, xy: np.ndarray, residuals: np.ndarray) -> Kriged:
        bound = _FARTHEST * np.sqrt(np.mean(residuals**2))
        centres = subsample(xy, _MOST_PLACES, np.random.default_rng(0))
        groups = nearest(xy, centres)[1][:, 0]
        means = pd.DataFrame(residuals.clip(-bound, bound)).groupby(groups).mean()
        places = centres[means.index]
        shared = _LINEAR_PART * joint.correlations(places, places)
        noise = (1 - np.diag(shared)) / np.bincount(groups)[means.index]
        precision = np.linalg.inv(shared + np.diag(noise))
        weights = precision @ means.to_numpy()
        left_out = means - weights / np.diag(precision)[:, None]  # Dubrule (1983)
        return cls(joint=joint, places=places, weights=weights, left_out=left_out.loc[groups].to_numpy())

    def __call__(self, xy: np.ndarray) -> np.ndarray:
        parts = spans(len(xy), _MOST_PAIRS // len(self.places))
        # Not a matrix product, whose rounding would depend on the rows that come together.
        return _LINEAR_PART * np.vstack(
            [
                np.einsum("ij,jk->ik", self.joint.correlations(xy[at], self.places), self.weights)
                for at in parts
            ]
        )


class ValueUpdate(Protocol):
    @property
    def needs(self) -> Sequence[str]:
        """The columns without which it cannot be applied."""

    @property
    def local(self) -> Kriged | None:
        """What the labels say of the places around them."""

    def __call__(self, cells: pd.DataFrame, xy: np.ndarray | None) -> dict[str, np.ndarray]:
        """The columns that change."""


def centres(cells: pd.DataFrame) -> np.ndarray:
    """The amount to expect. Results before format 3 have only the interval."""
    return (cells["adjusted"] if "adjusted" in cells else (cells["low"] + cells["high"]) / 2).to_numpy(float)


@dataclass(frozen=True, kw_only=True)
class AmountUpdate:
    shift: float
    stretch: float  # of each interval, about the amount to expect
    local: Kriged | None  # in widths of the interval
    limits: Limits
    holds_prediction: bool  # it does not where the labels have shown the map to be off
    needs = ("low", "high")

    def __call__(self, cells: pd.DataFrame, xy: np.ndarray | None) -> dict[str, np.ndarray]:
        ends = cells[["low", "high"]].to_numpy(float)
        before = centres(cells)
        after = before + self.shift
        if self.local and xy is not None:
            after += np.diff(ends)[:, 0] * self.local(xy)[:, 0]
        moved = after[:, None] + self.stretch * (ends - before[:, None])
        # A cell that could be 0 still can, however the others move.
        low, high = np.where(np.isclose(ends, self.limits, rtol=1e-6, atol=0), self.limits, moved).T
        if self.holds_prediction and "prediction" in cells:
            low = np.minimum(low, cells["prediction"].to_numpy(float))
            high = np.maximum(high, cells["prediction"].to_numpy(float))
        found = {"adjusted": after, "low": low, "high": high}
        return {name: values.clip(*self.limits) for name, values in found.items()}


@dataclass(frozen=True, kw_only=True)
class ClassUpdate:
    names: list[str]
    offsets: np.ndarray  # of the log odds: mapped class × true class
    local: Kriged | None  # in standard deviations of each class's indicator
    sums: np.ndarray  # of a cell's probabilities, by its mapped class
    thresholds: np.ndarray  # of each class's probability, from which it joins a cell's set

    @property
    def needs(self) -> list[str]:
        return ["prediction", *class_columns("probability", self.names)]

    def __call__(self, cells: pd.DataFrame, xy: np.ndarray | None) -> dict[str, np.ndarray]:
        columns = self.needs[1:]
        mapped = cells["prediction"].to_numpy(int)
        chances = tilted(cells[columns].to_numpy(float), self.offsets[mapped])
        if self.local and xy is not None:
            relative = np.sqrt((1 - chances) / chances) * self.local(xy)
            chances = tilted(chances, relative.clip(-_FARTHEST, _FARTHEST))
        found = dict(zip(columns, chances.T * self.sums[mapped], strict=True))
        sets = class_columns("plausible", self.names)
        if sets[0] in cells:
            plausible = cells[sets].to_numpy(bool) | (chances >= self.thresholds)
            found |= dict(zip(sets, plausible.T.astype(np.uint8), strict=True))
            found["n_plausible"] = plausible.sum(axis=1)
        return found


@dataclass(frozen=True, kw_only=True)
class Update:
    metric: Metric
    mean_losses: tuple[float, float]  # over the target, before and after
    values: ValueUpdate | None

    def losses(self, before: np.ndarray) -> np.ndarray:
        """Any cell's or zone's moves as the whole target's did."""
        first, joined = self.mean_losses
        after = before * joined / first if first else before + joined
        return after.clip(max=1 if self.metric.binary else np.inf)

    def __call__(self, cells: pd.DataFrame, xy: np.ndarray | None) -> pd.DataFrame:
        """`cells` with those of their columns updated that can be. A class is its position."""
        found = {}
        if "expected_loss" in cells:
            found["expected_loss"] = self.losses(cells["expected_loss"].to_numpy(float))
        if "expected_error" in cells:
            before = loss_of_figure(cells["expected_error"].to_numpy(float), self.metric.name)
            found["expected_error"] = self.metric.figure(self.losses(before))
        if self.values and set(self.values.needs) <= set(cells):
            found |= self.values(cells, xy)
        return cells.assign(**{name: values for name, values in found.items() if name in cells})
