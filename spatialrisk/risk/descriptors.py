"""A few numbers that say how hard a row is to predict, measured against a set of training rows.

A held-out sample is measured against its fold's training rows, and a target cell against all the
samples, so the two can be compared. None of it looks inside the user's model.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from spatialrisk.numerics.descent import over_trees
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.numerics.parallel import thread_map
from spatialrisk.numerics.trees import Trees
from spatialrisk.risk.encoding import Encoder
from spatialrisk.risk.scales import RANDOM, Split
from spatialrisk.risk.survey import Predictions, Rows, Survey
from spatialrisk.splits.folds import centroids, clusters
from spatialrisk.weights.inputs import subsample

_TREES, _NEIGHBOURS, _PLACES = 24, 15, 8
_NEIGHBOUR_ROWS, _TREE_ROWS = 10_000, 30_000
_POOLED_ROWS = 8000  # for each scale but the random one
_BLOCKS = 25
_GROWN_CLASSES = 20


def _outputs(survey: Survey, rows: np.ndarray | slice) -> np.ndarray:
    """What the trees are grown on: the standardised label, or indicators of the commonest classes."""
    if survey.classes is None:
        return ((survey.y[rows] - survey.y.mean()) / (survey.y.std() or 1))[:, None]
    return (survey.y[rows, None] == np.argsort(-np.bincount(survey.y))[:_GROWN_CLASSES]) * 1.0


def importances(survey: Survey, seed: int) -> np.ndarray:
    """A weight for each encoded column: the root of its share in predicting the label."""
    shares = Trees.grow(
        survey.encoded[0], _outputs(survey, slice(None)), 2 * _TREES, np.random.default_rng(seed)
    ).importances
    return np.sqrt(shares + 1e-3 / len(shares))  # so that far out on any feature is far


@dataclass(frozen=True)
class View:
    """All about some rows that does not depend on the user's model."""

    distances: dict[str, np.ndarray]
    neighbours: np.ndarray  # the labels of the nearest training rows
    leaves: np.ndarray


@dataclass(frozen=True)
class StandIns:
    """Cheap models of the label, fitted on one set of training rows."""

    encoder: Encoder
    weights: np.ndarray
    rows: np.ndarray  # the survey's rows that the trees have seen
    y: np.ndarray
    classes: int
    trees: Trees
    leaves: np.ndarray
    space: np.ndarray
    space_y: np.ndarray
    places: np.ndarray | None
    times: np.ndarray | None
    refitted: bool

    @classmethod
    def fit(
        cls,
        survey: Survey,
        train: np.ndarray,
        weights: np.ndarray,
        refitted: bool,
        training: np.ndarray | None,
        seed: int,
    ) -> StandIns:
        """`training` is where a model that is not refitted was trained, if that is known."""
        rng, (X, _), samples = np.random.default_rng(seed), survey.encoded, survey.samples
        rows, near = subsample(train, _TREE_ROWS, rng), subsample(train, _NEIGHBOUR_ROWS, rng)
        trees = Trees.grow(X[rows], _outputs(survey, rows), _TREES, rng)
        places = training
        if refitted and samples.xy is not None:
            places = samples.xy[train[np.unique(survey.places[train], return_index=True)[1]]]
        times = np.unique(samples.time[train])[:, None] if refitted and samples.time is not None else None
        classes = 0 if survey.classes is None else len(survey.classes)
        fitted = (trees, trees.leaves(X[rows]), X[near] * weights, survey.y[near])
        return cls(survey.encoder, weights, rows, survey.y[rows], classes, *fitted, places, times, refitted)

    def view(self, rows: Rows) -> View:
        X = self.encoder.transform(rows.features)
        apart, index = nearest(X * self.weights, self.space, _NEIGHBOURS)
        distances = {"feature_distance": apart[:, 0]}
        if self.places is not None and rows.xy is not None:
            ground = nearest(rows.xy, self.places, _PLACES)[0]
            distances |= {"distance": ground[:, 0], "sparseness": ground.mean(axis=1)}
        if self.times is not None and rows.time is not None:
            distances["time_gap"] = nearest(rows.time[:, None], self.times)[0][:, 0]
        return View(distances, self.space_y[index], self.trees.leaves(X))

    @cached_property
    def _leaf_means(self) -> tuple[np.ndarray, np.ndarray]:
        """Each leaf's shares of the classes, or its mean; and the squared length of that."""
        if self.classes:
            shares = np.empty((len(self.trees.nodes.cuts), self.classes), np.float32)
            for label in range(self.classes):
                shares[:, label] = self.trees.means(self.leaves, self.y == label)
            return shares, np.einsum("ij,ij->i", shares, shares, dtype=float)
        means = self.trees.means(self.leaves, self.y - self.y.mean())
        return means, means**2

    @cached_property
    def _leaf_squares(self) -> np.ndarray:
        return self.trees.means(self.leaves, (self.y - self.y.mean()) ** 2)

    def _of_classes(self, view: View, predicted: Predictions | None) -> dict[str, np.ndarray]:
        shares, squares = (over_trees(values, view.leaves) for values in self._leaf_means)
        purity = np.vecdot(shares, shares)
        found = {"local_variance": 1 - purity, "tree_spread": np.sqrt((squares - purity).clip(0))}
        if predicted is not None:
            found["tree_disagreement"] = 1 - shares[np.arange(len(shares)), predicted.values]
            found["neighbour_disagreement"] = (view.neighbours != predicted.values[:, None]).mean(axis=1)
            if predicted.probabilities is not None:
                top = np.partition(predicted.probabilities, -2, axis=1)
                found["margin"] = top[:, -1] - top[:, -2]
        return found

    def _of_numbers(self, view: View, predicted: Predictions | None) -> dict[str, np.ndarray]:
        offset, between, whole = (
            over_trees(values, view.leaves) for values in (*self._leaf_means, self._leaf_squares)
        )
        found = {"local_variance": (whole - offset**2).clip(0), "tree_spread": (between - offset**2).clip(0)}
        middle = self.y.mean() + offset
        if predicted is None:
            return found | {"level": middle}
        found |= {"level": predicted.values, "tree_disagreement": (middle - predicted.values) ** 2}
        return found | {"neighbour_disagreement": (view.neighbours.mean(axis=1) - predicted.values) ** 2}

    def describe(self, view: View, predicted: Predictions | None) -> pd.DataFrame:
        return pd.DataFrame(
            view.distances | (self._of_classes if self.classes else self._of_numbers)(view, predicted),
            dtype=float,
        )


@dataclass(frozen=True)
class Part:
    """One split's stand-ins, and their view of its test rows at `kept`."""

    stand_ins: StandIns
    kept: np.ndarray
    view: View


@dataclass(frozen=True)
class Context:
    """The folds and their stand-ins, which every candidate model can share."""

    survey: Survey
    splits: list[Split]
    weights: np.ndarray
    parts: list[Part]
    whole: StandIns
    target: View
    seed: int

    @classmethod
    def build(
        cls,
        survey: Survey,
        splits: list[Split],
        weights: np.ndarray,
        refitted: bool,
        training: np.ndarray | None,
        seed: int,
    ) -> Context:
        def part(split: Split) -> Part:
            most = (
                len(split.test)
                if split.scale == RANDOM
                else -(-len(split.test) * _POOLED_ROWS // len(survey.y))
            )
            kept = subsample(np.arange(len(split.test)), most, np.random.default_rng(seed))
            stand_ins = StandIns.fit(survey, split.train, weights, refitted, training, seed)
            return Part(stand_ins, kept, stand_ins.view(survey.samples[split.test[kept]]))

        whole = StandIns.fit(survey, np.arange(len(survey.y)), weights, refitted, training, seed)
        return cls(survey, splits, weights, thread_map(part, splits), whole, whole.view(survey.target), seed)

    @cached_property
    def blocks(self) -> np.ndarray:
        """Neighbouring units, whose losses may be alike by chance. Without coordinates, the units."""
        survey = self.survey
        if survey.samples.xy is None:
            return survey.units
        blocks = clusters(
            centroids(survey.samples.xy, survey.units), _BLOCKS, np.random.default_rng(self.seed)
        )[survey.units]
        return blocks if blocks.any() else survey.units
