"""The samples and the target as the methods see them: clean arrays, with no files or CRS."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spatialrisk.models.encoding import Encoder
from spatialrisk.models.rows import Rows
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.predictions import Predictions


@dataclass(frozen=True)
class Given:
    """Predictions that were made elsewhere."""

    at_samples: Predictions
    at_cells: Predictions | None
    training_xy: np.ndarray | None  # where their model was trained
    by_design: bool = False  # the samples are a probability sample


@dataclass(frozen=True, kw_only=True, eq=False)
class Survey:
    samples: Rows
    cells: Rows  # drawn from the target, to stand for it
    y: np.ndarray  # amounts, or positions in the task's classes
    task: Task
    units: np.ndarray  # rows of one unit are not independent, and stay in one fold
    replicates: np.ndarray  # rows with one number measured the same thing, and together count once
    frequencies: np.ndarray  # each row's share of its replicates
    encoder: Encoder
    X: np.ndarray  # the samples' standardised features
    X_target: np.ndarray  # the cells'
    given: Given | None  # in place of a model to refit
    seed: int
    n_left_out: int = 0  # of the user's samples

    @property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @property
    def width(self) -> int:
        """About how many numbers it takes to describe a row and its prediction."""
        return self.X.shape[1] + self.task.width

    def positions(self, importances: np.ndarray | float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """The samples and the cells on the ground or, without coordinates, in their weighted features."""
        if self.samples.xy is None or self.cells.xy is None:
            return self.X * importances, self.X_target * importances
        return self.samples.xy, self.cells.xy
