"""A forest as plain arrays, which predict several times as fast as scikit-learn's trees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from spatialrisk.models.encoding import Encoder
from spatialrisk.numerics.cart import grow_forest
from spatialrisk.numerics.descent import Nodes, over_trees

_FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)
_MOST_GROWN_FEATURES = 1000  # beyond this, keeping them all in order costs more than sorting a few


def is_named(model: Any) -> bool:
    """Whether `model` is one of `named.py`'s, as opposed to the user's own."""
    return type(model) is Pipeline and len(model) == 2 and type(model[0]) is Encoder


@dataclass(frozen=True)
class Forest:
    encoder: Encoder | None
    nodes: Nodes
    values: np.ndarray  # each node's mean, or its shares of `classes_`
    classes_: np.ndarray | None
    in_bag: np.ndarray | None = None  # trees × training rows, where it was grown here

    @classmethod
    def of(cls, model: Any) -> Forest | None:
        """None for any other model. A subclass, or a user's own pipeline, may predict in its own way."""
        encoder = None
        if is_named(model):
            encoder, model = model
        if type(model) not in _FORESTS:
            return None
        trees = [member.tree_ for member in model.estimators_]
        nodes = Nodes.join(
            links=[
                np.column_stack([tree.feature, tree.children_left, tree.children_right]) for tree in trees
            ],
            cuts=[tree.threshold for tree in trees],
        )
        values = np.vstack([tree.value[:, 0] for tree in trees])
        return cls(encoder=encoder, nodes=nodes, values=values, classes_=getattr(model, "classes_", None))

    @classmethod
    def grow(cls, model: Any, X: pd.DataFrame, y: np.ndarray) -> Forest | None:
        """The unfitted named forest, as another seed would grow it, but faster. None for any other model."""
        if not (is_named(model) and type(model[1]) in _FORESTS and model[1].max_samples is None):
            return None
        settings = model[1]
        encoder = Encoder(model[0].categorical).fit(X)
        columns = encoder.transform(X).astype(np.float32)
        n, width = columns.shape
        if width > _MOST_GROWN_FEATURES:
            return None
        if is_classifier(settings):
            classes, outputs = np.unique(y, return_inverse=True)
            centre = 0.0
            values = np.ones(n)
        else:
            classes = None
            outputs = np.zeros(n, int)
            centre = y.mean()  # squares of a large mean would drown the differences between cuts
            values = y - centre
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
        return cls(encoder=encoder, nodes=nodes, values=centre + means, classes_=classes, in_bag=counts > 0)

    def _leaves(self, X: pd.DataFrame) -> np.ndarray:
        columns = np.asarray(self.encoder.transform(X) if self.encoder else X, np.float32)  # as in fitting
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

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        means = self.predict_proba(X)
        return means[:, 0] if self.classes_ is None else self.classes_[means.argmax(axis=1)]


def predicts_likeliest(model: Any) -> bool:
    """Whether its `predict` is known to do nothing but take the class of the highest probability."""
    last = model[-1] if isinstance(model, Pipeline) else model
    return type(last) in (*_FORESTS, Forest) or getattr(last, "predicts_likeliest", False) is True
