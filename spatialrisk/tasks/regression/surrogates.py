"""What the surrogates predict of an amount, and the descriptors that follow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spatialrisk.numerics.trees.descent import over_trees
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.descriptors import Columns, Surrogates, View

_TREND_FEATURES = 32
_TREND_RIDGE = 10.0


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


class LocalAmounts:
    """The mean and the mean square of the centred labels in each leaf, and at each place."""

    def __init__(self, surrogates: Surrogates, X: np.ndarray, y: np.ndarray) -> None:
        trees = surrogates.trees
        leaves = surrogates.leaves
        places = surrogates.places
        self.trend: Callable[[np.ndarray], np.ndarray] | None = _Trend.fit(X, y, surrogates.importances)
        self.centre = y.mean()
        centred = y - self.centre
        self.means = trees.means(leaves, centred)
        self.squared_means = self.means**2
        self.mean_squares = trees.means(leaves, centred**2)
        self.moments = None
        if places:
            self.moments = np.column_stack([places.means(centred), places.means(centred**2)])

    def predict(self, view: View) -> Columns:
        """Each surrogate's prediction."""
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
        by_surrogate = self.predict(view)
        offset = by_surrogate["tree"] - self.centre
        found = {
            "local_variance": (over_trees(self.mean_squares, view.leaves) - offset**2).clip(0),
            "tree_spread": (over_trees(self.squared_means, view.leaves) - offset**2).clip(0),
            "level": by_surrogate["tree"] if predicted is None else predicted.values,
        }
        if view.nearby is not None and self.moments is not None:
            mean, mean_square = over_trees(self.moments, view.nearby).T
            found["ground_variance"] = (mean_square - mean**2).clip(0)
        if predicted is not None:
            for name in ("tree", "neighbour", "trend"):
                found[f"{name}_disagreement"] = (by_surrogate[name] - predicted.values) ** 2
            found["twin_disagreement"] = (view.neighbours[:, 0] - predicted.values) ** 2
            if view.nearby is not None and self.moments is not None:
                at_nearest_place = self.centre + self.moments[view.nearby[0], 0]
                found["ground_disagreement"] = (at_nearest_place - predicted.values) ** 2
        return found
