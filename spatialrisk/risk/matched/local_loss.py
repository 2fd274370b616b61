"""The one descriptor that depends on the metric: the mean loss, in random folds, of similar training rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.numerics.trees.descent import over_trees
from spatialrisk.numerics.trees.randomised import Trees
from spatialrisk.validation.descriptors import TREES, Surrogates, View
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.pool import Pool
from spatialrisk.validation.survey import Survey


@dataclass(frozen=True)
class LocalLoss:
    own_trees: Trees | None  # None where the surrogates' trees serve
    leaf_losses: np.ndarray

    @classmethod
    def fit(cls, survey: Survey, surrogates: Surrogates, sample_losses: np.ndarray) -> LocalLoss:
        sizes = sample_losses[surrogates.rows] - min(sample_losses.min(), 0)
        if not survey.given:
            return cls(None, surrogates.trees.means(surrogates.leaves, sizes))
        # A model made elsewhere may fail where the label shows nothing, so grow trees on its losses.
        X = survey.X[surrogates.rows]
        roots = np.sqrt(sizes)
        trees = Trees.grow(
            X, (roots / (roots.std() or 1))[:, None], TREES, np.random.default_rng(survey.seed)
        )
        return cls(trees, trees.means(trees.leaves(X), sizes))

    def __call__(self, view: View, X: np.ndarray) -> np.ndarray:
        return over_trees(self.leaf_losses, self.own_trees.leaves(X) if self.own_trees else view.leaves)


def describe_losses(
    held: HeldOut, pool: Pool, losses: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame, LocalLoss]:
    """The pool's rows with their `loss`, both they and its cells with `local_loss`, and the cells' model."""
    survey = held.survey
    sample_losses = held.by_sample(losses)
    by_fold = [
        LocalLoss.fit(survey, viewed.surrogates, sample_losses)(
            viewed.view, survey.X[split.test[viewed.kept]]
        )
        for split, viewed in zip(held.splits, pool.fold_views, strict=True)
    ]
    rows = pool.rows.assign(loss=losses[pool.rows.index], local_loss=np.concatenate(by_fold))
    of_cells = LocalLoss.fit(survey, pool.cell_view.surrogates, sample_losses)
    cells = pool.cells.assign(local_loss=of_cells(pool.cell_view.view, survey.X_target))
    return rows, cells, of_cells
