"""The named forest as plain arrays, which are grown and asked faster than scikit-learn's trees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from spatialrisk.models.encoding import Encoder
from spatialrisk.models.pipeline import NamedPipeline
from spatialrisk.models.scaling import LabelScale, relative_weights
from spatialrisk.numerics.trees.cart import grow_forest
from spatialrisk.numerics.trees.descent import Nodes, over_trees
from spatialrisk.tasks.predictions import OnePassModel, Predictions

_MOST_GROWN_FEATURES = 1000  # beyond this, keeping them all in order costs more than sorting a few


def _is_named_forest(model: Any) -> bool:
    """Whether the model is the named forest unchanged. Only then does `Forest` honour all its settings."""
    if type(model) is not NamedPipeline or not model.is_as_named():
        return False
    return isinstance(model[-1], RandomForestRegressor | RandomForestClassifier)


def join_trees(forest: Any) -> Nodes:
    """The nodes of a fitted scikit-learn forest that splits on numbers alone."""
    trees = [member.tree_ for member in forest.estimators_]
    return Nodes.join(
        links=[np.column_stack([tree.feature, tree.children_left, tree.children_right]) for tree in trees],
        cuts=[tree.threshold for tree in trees],
    )


@dataclass(frozen=True)
class Forest(OnePassModel):
    encoder: Encoder
    nodes: Nodes
    values: np.ndarray  # each node's mean, or its shares of `classes_`
    classes_: np.ndarray | None
    in_bag: np.ndarray | None = None  # trees × training rows, where it was grown here

    @classmethod
    def of(cls, model: Any) -> Forest | None:
        """The fitted named forest, with the same predictions. None for any other model."""
        if not _is_named_forest(model):
            return None
        encoder, forest = model
        values = np.vstack([member.tree_.value[:, 0] for member in forest.estimators_])
        return cls(
            encoder=encoder,
            nodes=join_trees(forest),
            values=model.scale_.restore(values),
            classes_=getattr(forest, "classes_", None),
        )

    @classmethod
    def grow(cls, model: Any, X: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None) -> Forest | None:
        """The unfitted named forest, as another seed would grow it. None where scikit-learn must fit it."""
        if not _is_named_forest(model) or model[1].max_samples is not None:
            return None
        if relative_weights(weights) is not None:
            return None
        settings = model[1]
        encoder = Encoder(model[0].categorical).fit(X)
        columns = encoder.transform(X).astype(np.float32)
        n, width = columns.shape
        if width > _MOST_GROWN_FEATURES:
            return None
        if is_classifier(settings):
            classes, outputs = np.unique(y, return_inverse=True)
            scale = LabelScale()
            values = np.ones(n)
        else:
            classes = None
            outputs = np.zeros(n, int)
            scale = LabelScale.of(y)
            values = scale.standardise(y)
        tried = np.sqrt(width) if settings.max_features == "sqrt" else settings.max_features * width
        rng = np.random.default_rng(settings.random_state)
        draws = rng.integers(n, size=(settings.n_estimators, n))
        counts = np.array([np.bincount(drawn, minlength=n) for drawn in draws])
        nodes, means = grow_forest(
            columns,
            outputs=outputs,
            values=values,
            counts=counts,
            tried=max(1, int(tried)),
            least=settings.min_samples_leaf,
            rng=rng,
        )
        means = scale.restore(means)
        return cls(encoder=encoder, nodes=nodes, values=means, classes_=classes, in_bag=counts > 0)

    def _leaves(self, X: pd.DataFrame) -> np.ndarray:
        columns = self.encoder.transform(X).astype(np.float32)  # as in fitting
        return self.nodes.leaves(columns)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """The mean over the trees of each row's leaf. The rows are complete."""
        return over_trees(self.values, self._leaves(X))

    def out_of_bag(self, X: pd.DataFrame) -> np.ndarray:
        """The same for the training rows `X`, each from the trees that did not draw it."""
        assert self.in_bag is not None
        votes = ~self.in_bag | self.in_bag.all(axis=0)
        total = sum(
            self.values[leaves] * vote[:, None] for leaves, vote in zip(self._leaves(X), votes, strict=True)
        )
        return total / votes.sum(axis=0)[:, None]

    def predictions(self, X: pd.DataFrame) -> Predictions:
        means = self.predict_proba(X)
        return Predictions(means[:, 0]) if self.classes_ is None else Predictions.likeliest(means)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        values = self.predictions(X).values
        return values if self.classes_ is None else self.classes_[values]
