"""A few numbers that say how hard a row is to predict, measured against a set of training rows.

A held-out sample is measured against its fold's training rows, and a target cell against all the
samples, so the two can be compared. None of it looks inside the user's model.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from spatialrisk.models.rows import Rows
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.numerics.trees.descent import over_trees
from spatialrisk.numerics.trees.randomised import Trees
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.survey import Survey

TREES = 24
_NEIGHBOURS = 15
_PLACES = 8
_NEIGHBOUR_ROWS = 10_000
_TREE_ROWS = 30_000

Columns = dict[str, np.ndarray]


def feature_importances(survey: Survey) -> np.ndarray:
    """A weight for each encoded column: the root of its share in predicting the label."""
    outputs = survey.task.tree_outputs(survey.y, np.arange(len(survey.y)))
    shares = Trees.grow(survey.X, outputs, 2 * TREES, np.random.default_rng(survey.seed)).importances
    return np.sqrt(shares + 1e-3 / len(shares))  # so that far out on any feature is far


@dataclass(frozen=True)
class View:
    """All about some rows that does not depend on the user's model."""

    distances: Columns
    neighbours: np.ndarray  # the labels of the nearest training rows in the features, the twin first
    leaves: np.ndarray
    nearby: np.ndarray | None  # rank × rows: the nearest places on the ground that have samples
    trend: np.ndarray | None  # what a linear model makes of an amount


@dataclass(frozen=True)
class Places:
    """The distinct locations of some training rows."""

    xy: np.ndarray
    of_rows: np.ndarray

    @classmethod
    def of(cls, xy: np.ndarray) -> Places:
        distinct, of_rows = np.unique(xy, axis=0, return_inverse=True)
        return cls(distinct, of_rows.ravel())

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each place's mean of the rows' `values`."""
        return np.bincount(self.of_rows, values) / np.bincount(self.of_rows)


class LocalLabels(Protocol):
    """What a task makes of the labels in each leaf, among the neighbours, and at each place."""

    trend: Callable[[np.ndarray], np.ndarray] | None

    def predict(self, view: View) -> Columns:
        """Each surrogate's amounts, or its probabilities of the classes."""

    def describe(self, view: View, predicted: Predictions | None) -> Columns:
        """The descriptors that depend on the labels."""


class Surrogates:
    """Cheap models of the label, fitted on the survey's rows at `train`.

    They are a small forest, the neighbours in the features, those on the ground, and a linear trend.
    """

    def __init__(self, survey: Survey, train: np.ndarray, importances: np.ndarray) -> None:
        rng = np.random.default_rng(survey.seed)
        self.importances = importances
        self.rows = subsample(train, _TREE_ROWS, rng)
        neighbour_rows = subsample(train, _NEIGHBOUR_ROWS, rng)
        self.space = survey.X[neighbour_rows] * importances
        self.space_y = survey.y[neighbour_rows]

        X = survey.X[self.rows]
        y = survey.y[self.rows]
        xy = survey.samples.xy
        self.trees = Trees.grow(X, survey.task.tree_outputs(survey.y, self.rows), TREES, rng)
        self.leaves = self.trees.leaves(X)
        self.places = None if xy is None else Places.of(xy[self.rows])
        self.labels = survey.task.local_labels(self, X, y)

        # Distances are to where and when the user's model was trained, as far as that is known.
        self.trained_xy = None
        self.trained_times = None
        if survey.given:
            self.trained_xy = survey.given.training_xy
            return
        if xy is not None and self.places:
            self.trained_xy = self.places.xy if len(self.rows) == len(train) else Places.of(xy[train]).xy
        if survey.samples.time is not None:
            self.trained_times = np.unique(survey.samples.time[train])[:, None]

    def view(self, rows: Rows, X: np.ndarray) -> View:
        """`X` is the standardised features of `rows`."""
        apart, index = nearest(X * self.importances, self.space, _NEIGHBOURS)
        distances = {"feature_distance": apart[:, 0]}
        nearby = None
        if self.places and rows.xy is not None:
            ground, nearby = nearest(rows.xy, self.places.xy, _PLACES)
            if self.trained_xy is not None:
                if self.trained_xy is not self.places.xy:
                    ground = nearest(rows.xy, self.trained_xy, _PLACES)[0]
                distances["distance"] = ground[:, 0]
                distances["sparseness"] = ground.mean(axis=1)
        if self.trained_times is not None and rows.time is not None:
            distances["time_gap"] = nearest(rows.time[:, None], self.trained_times)[0][:, 0]
        return View(
            distances=distances,
            neighbours=self.space_y[index],
            leaves=self.trees.leaves(X),
            nearby=None if nearby is None else np.ascontiguousarray(nearby.T, np.uint32),
            trend=self.labels.trend(X) if self.labels.trend else None,
        )

    def predict(self, view: View) -> Columns:
        return self.labels.predict(view)

    def local_means(self, view: View, sample_values: np.ndarray) -> Columns:
        """The mean of any value per sample over the like training rows, and over the near ones."""
        values = sample_values[self.rows]
        found = {"tree": over_trees(self.trees.means(self.leaves, values), view.leaves)}
        if self.places and view.nearby is not None:
            found["ground"] = over_trees(self.places.means(values), view.nearby)
        return found

    def describe(self, view: View, predicted: Predictions | None) -> pd.DataFrame:
        return pd.DataFrame(view.distances | self.labels.describe(view, predicted), dtype=float)
