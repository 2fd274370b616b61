"""What the surrogates predict of the classes, and the descriptors that follow."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spatialrisk.numerics.trees.descent import over_trees
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.descriptors import Columns, Surrogates, View


class LocalClasses:
    """The shares of the classes in each leaf, and at each place."""

    trend: Callable[[np.ndarray], np.ndarray] | None = None

    def __init__(self, surrogates: Surrogates, y: np.ndarray, n_classes: int) -> None:
        trees = surrogates.trees
        places = surrogates.places
        self.shares = np.empty((len(trees.nodes.cuts), n_classes), np.float32)
        self.ground_shares = np.empty((len(places.xy) if places else 0, n_classes), np.float32)
        for label in range(n_classes):
            self.shares[:, label] = trees.means(surrogates.leaves, y == label)
            if places:
                self.ground_shares[:, label] = places.means(y == label)
        self.purities = np.einsum("ij,ij->i", self.shares, self.shares, dtype=float)

    def predict(self, view: View) -> Columns:
        """Each surrogate's probabilities."""
        found = {"tree": over_trees(self.shares, view.leaves)}
        if view.nearby is not None:
            found["ground"] = over_trees(self.ground_shares, view.nearby)
        return found

    def describe(self, view: View, predicted: Predictions | None) -> Columns:
        by_surrogate = self.predict(view)
        shares = by_surrogate["tree"]
        purity = np.vecdot(shares, shares)
        found = {
            "local_variance": 1 - purity,  # the Gini impurity
            "tree_spread": np.sqrt((over_trees(self.purities, view.leaves) - purity).clip(0)),
        }
        if "ground" in by_surrogate:
            found["ground_variance"] = 1 - np.vecdot(by_surrogate["ground"], by_surrogate["ground"])
        if predicted is not None:
            found["tree_disagreement"] = 1 - shares[np.arange(len(shares)), predicted.values]
            found["neighbour_disagreement"] = (view.neighbours != predicted.values[:, None]).mean(axis=1)
            found["twin_disagreement"] = view.neighbours[:, 0] != predicted.values
            if view.nearby is not None:
                found["ground_disagreement"] = 1 - self.ground_shares[view.nearby[0], predicted.values]
            if predicted.probabilities is not None:
                top = np.partition(predicted.probabilities, -2, axis=1)
                found["margin"] = top[:, -1] - top[:, -2]
        return found
