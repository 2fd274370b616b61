"""A fitted scikit-learn forest in a form that gives the same predictions several times as fast."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.pipeline import Pipeline

from spatialrisk.numerics.descent import Nodes, over_trees
from spatialrisk.risk.encoding import Encoder

FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)


@dataclass(frozen=True)
class Forest:
    encoder: Encoder | None
    nodes: Nodes
    values: np.ndarray  # each node's mean, or its shares of the model's classes

    @classmethod
    def of(cls, model: Any) -> Forest | None:
        """None for any other model. A subclass, or a user's own pipeline, may predict in its own way."""
        encoder = None
        if type(model) is Pipeline and len(model) == 2 and type(model[0]) is Encoder:
            encoder, model = model
        if type(model) not in FORESTS:
            return None
        trees = [member.tree_ for member in model.estimators_]
        nodes = Nodes.join(
            [np.column_stack([tree.feature, tree.children_left, tree.children_right]) for tree in trees],
            [tree.threshold for tree in trees],
        )
        return cls(encoder, nodes, np.vstack([tree.value[:, 0] for tree in trees]))

    def __call__(self, X: pd.DataFrame) -> np.ndarray:
        """Rows × 1 for a regression, and else rows × classes. The rows are complete."""
        columns = np.asarray(self.encoder.transform(X) if self.encoder else X, np.float32)  # as in fitting
        return over_trees(self.values, self.nodes.leaves(columns))
