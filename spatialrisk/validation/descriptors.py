"""A few numbers that say how hard a row is to predict, measured against a set of training rows.

A held-out sample is measured against its fold's training rows, and a target cell against all the
samples, so the two can be compared. None of it looks inside the user's model.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.models.rows import Rows
from spatialrisk.models.task import Classification, Predictions
from spatialrisk.numerics.descent import over_trees
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.numerics.trees import Trees
from spatialrisk.validation.survey import Survey

TREES = 24
_NEIGHBOURS = 15
_PLACES = 8
_NEIGHBOUR_ROWS = 10_000
_TREE_ROWS = 30_000
_TREND_FEATURES = 32
_TREND_RIDGE = 10.0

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
    neighbours: np.ndarray  # the labels of the nearest training rows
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


class _Amounts:
    """The mean and the mean square of the centred labels in each leaf, and at each place."""

    def __init__(self, trees: Trees, leaves: np.ndarray, places: Places | None, y: np.ndarray) -> None:
        self.centre = y.mean()
        centred = y - self.centre
        self.means = trees.means(leaves, centred)
        self.squared_means = self.means**2
        self.mean_squares = trees.means(leaves, centred**2)
        self.moments = None
        if places:
            self.moments = np.column_stack([places.means(centred), places.means(centred**2)])

    def guesses(self, view: View) -> Columns:
        """Each stand-in's prediction."""
        assert view.trend is not None
        found = {
            "tree": self.centre + over_trees(self.means, view.leaves),
            "neighbour": view.neighbours.mean(axis=1),
            "trend": view.trend,
        }
        if view.nearby is not None and self.moments is not None:
            found["ground"] = self.centre + over_trees(self.moments[:, 0], view.nearby)
        return found

    def describe(self, view: View, predicted: Predictions | None) -> Columns:
        guesses = self.guesses(view)
        offset = guesses["tree"] - self.centre
        found = {
            "local_variance": (over_trees(self.mean_squares, view.leaves) - offset**2).clip(0),
            "tree_spread": (over_trees(self.squared_means, view.leaves) - offset**2).clip(0),
            "level": guesses["tree"] if predicted is None else predicted.values,
        }
        if view.nearby is not None and self.moments is not None:
            mean, mean_square = over_trees(self.moments, view.nearby).T
            found["ground_variance"] = (mean_square - mean**2).clip(0)
        if predicted is not None:
            for name in ("tree", "neighbour", "trend"):
                found[f"{name}_disagreement"] = (guesses[name] - predicted.values) ** 2
        return found


class _Classes:
    """The shares of the classes in each leaf, and at each place."""

    def __init__(
        self, trees: Trees, leaves: np.ndarray, places: Places | None, y: np.ndarray, n_classes: int
    ) -> None:
        self.shares = np.empty((len(trees.nodes.cuts), n_classes), np.float32)
        self.ground_shares = np.empty((len(places.xy) if places else 0, n_classes), np.float32)
        for label in range(n_classes):
            self.shares[:, label] = trees.means(leaves, y == label)
            if places:
                self.ground_shares[:, label] = places.means(y == label)
        self.purities = np.einsum("ij,ij->i", self.shares, self.shares, dtype=float)

    def guesses(self, view: View) -> Columns:
        """Each stand-in's probabilities."""
        found = {"tree": over_trees(self.shares, view.leaves)}
        if view.nearby is not None:
            found["ground"] = over_trees(self.ground_shares, view.nearby)
        return found

    def describe(self, view: View, predicted: Predictions | None) -> Columns:
        guesses = self.guesses(view)
        shares = guesses["tree"]
        purity = np.vecdot(shares, shares)
        found = {
            "local_variance": 1 - purity,  # the Gini impurity
            "tree_spread": np.sqrt((over_trees(self.purities, view.leaves) - purity).clip(0)),
        }
        if "ground" in guesses:
            found["ground_variance"] = 1 - np.vecdot(guesses["ground"], guesses["ground"])
        if predicted is not None:
            found["tree_disagreement"] = 1 - shares[np.arange(len(shares)), predicted.values]
            found["neighbour_disagreement"] = (view.neighbours != predicted.values[:, None]).mean(axis=1)
            if predicted.probabilities is not None:
                top = np.partition(predicted.probabilities, -2, axis=1)
                found["margin"] = top[:, -1] - top[:, -2]
        return found


@dataclass(frozen=True)
class _Trend:
    """A ridge regression on the leading features: what the label would do if it kept its course."""

    columns: np.ndarray
    slopes: np.ndarray
    intercept: float

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, importances: np.ndarray) -> _Trend:
        columns = np.argsort(-importances)[:_TREND_FEATURES]
        centre = X[:, columns].mean(axis=0)
        centred = X[:, columns] - centre
        curvature = centred.T @ centred + _TREND_RIDGE * np.eye(len(columns))
        slopes = np.linalg.solve(curvature, centred.T @ (y - y.mean()))
        return cls(columns=columns, slopes=slopes, intercept=float(y.mean() - centre @ slopes))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self.intercept + X[:, self.columns] @ self.slopes


class StandIns:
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
        self.labels: _Classes | _Amounts
        self.trend = None
        if isinstance(survey.task, Classification):
            self.labels = _Classes(self.trees, self.leaves, self.places, y, n_classes=survey.task.width)
        else:
            self.labels = _Amounts(self.trees, self.leaves, self.places, y)
            self.trend = _Trend.fit(X, y, importances)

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
            trend=self.trend(X) if self.trend else None,
        )

    def local_means(self, view: View, sample_values: np.ndarray) -> Columns:
        """The mean of any value per sample over the like training rows, and over the near ones."""
        values = sample_values[self.rows]
        found = {"tree": over_trees(self.trees.means(self.leaves, values), view.leaves)}
        if self.places and view.nearby is not None:
            found["ground"] = over_trees(self.places.means(values), view.nearby)
        return found

    def describe(self, view: View, predicted: Predictions | None) -> pd.DataFrame:
        return pd.DataFrame(view.distances | self.labels.describe(view, predicted), dtype=float)
