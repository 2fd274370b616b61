"""Held-out losses from every scale in one table, and the target's cells described in the same terms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.numerics.descent import over_trees
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.numerics.trees import Trees
from spatialrisk.risk.descriptors import Context, StandIns, View
from spatialrisk.risk.heldout import HeldOut
from spatialrisk.risk.metrics import Metric
from spatialrisk.risk.scales import LATER, RANDOM
from spatialrisk.risk.survey import Predictions, Rows, Survey
from spatialrisk.weights.inputs import subsample

BOOKKEEPING = ["sample", "scale", "fold", "predicted", "loss"]
_LOSS_TREES = 24
_LOCAL_UNITS, _LEAST_INSIDE = 80, 10


@dataclass(frozen=True)
class Describer:
    """Adds to the stand-ins' descriptors the mean loss, in random folds, of similar training rows."""

    stand_ins: StandIns
    own_trees: Trees | None
    leaf_losses: np.ndarray

    @classmethod
    def fit(cls, stand_ins: StandIns, context: Context, losses: np.ndarray) -> Describer:
        sizes = losses[stand_ins.rows] - min(losses.min(), 0)
        if stand_ins.refitted:
            return cls(stand_ins, None, stand_ins.trees.means(stand_ins.leaves, sizes))
        # A model made elsewhere may fail where the label shows nothing, so grow trees on its losses.
        X, roots = context.survey.encoded[0][stand_ins.rows], np.sqrt(sizes)
        trees = Trees.grow(
            X, (roots / (roots.std() or 1))[:, None], _LOSS_TREES, np.random.default_rng(context.seed)
        )
        return cls(stand_ins, trees, trees.means(trees.leaves(X), sizes))

    def __call__(self, rows: Rows, predicted: Predictions | None, view: View | None = None) -> pd.DataFrame:
        view = view or self.stand_ins.view(rows)
        leaves = (
            self.own_trees.leaves(self.stand_ins.encoder.transform(rows.features))
            if self.own_trees
            else view.leaves
        )
        return self.stand_ins.describe(view, predicted).assign(
            local_loss=over_trees(self.leaf_losses, leaves)
        )


@dataclass(frozen=True)
class Pool:
    rows: pd.DataFrame  # BOOKKEEPING, and the descriptors
    target: pd.DataFrame
    describer: Describer
    counted: np.ndarray  # whether each row is of a kind that the target has


def _off_target(survey: Survey) -> np.ndarray | None:
    """From 0 in the target to 1 far from it, if the target is a small part of the sampled ground."""
    if survey.samples.xy is None or survey.target.xy is None:
        return None
    cells = np.unique(survey.target.xy, axis=0)
    spacing = np.quantile(nearest(subsample(cells, 2000, np.random.default_rng(0)), cells, 2)[0][:, -1], 0.95)
    beyond = (nearest(survey.samples.xy, cells)[0][:, 0] - 2 * spacing).clip(0)
    by_unit = np.sort(beyond[np.unique(survey.units, return_index=True)[1]])
    if np.mean(by_unit == 0) > 0.5 or np.sum(by_unit == 0) < _LEAST_INSIDE:
        return None
    reach = max(by_unit[min(_LOCAL_UNITS, len(by_unit) // 2)], spacing) or by_unit[-1]
    return -np.expm1(-((beyond / reach) ** 2))


def _counted(rows: pd.DataFrame, target: pd.DataFrame, survey: Survey) -> np.ndarray:
    """With dates, the target decides which losses count: at new places, later at known ones, or both."""
    forward = rows["scale"].str.startswith(LATER).to_numpy()
    if not forward.any() or survey.samples.time is None or survey.target.time is None:
        return np.ones(len(rows), bool)
    later = np.mean(survey.target.time > survey.samples.time.max()) > 0.01
    if "distance" not in rows:
        return ~forward | later
    known, wanted = (rows["distance"] == 0).to_numpy(), np.mean(target["distance"] == 0)
    counted = np.where(known, wanted > 0.01, (wanted < 0.99) & (~forward | later))
    return counted if counted.any() else ~counted


def make_pool(context: Context, held: HeldOut, metric: Metric) -> Pool:
    survey, (tested, guesses) = context.survey, held.at(RANDOM)
    known = metric.losses(survey.y[tested], guesses, survey.classes)
    losses = np.full(len(survey.y), known.mean())  # for the rows of any fold on which the model failed
    losses[tested] = known
    tables = []
    for split, part, predicted in zip(context.splits, context.parts, held.predictions, strict=True):
        if predicted is not None:
            rows, predicted = split.test[part.kept], predicted[part.kept]
            describer = Describer.fit(part.stand_ins, context, losses)
            table = describer(survey.samples[rows], None if held.target is None else predicted, part.view)
            facts = (
                rows,
                split.scale,
                split.fold,
                predicted.values,
                metric.losses(survey.y[rows], predicted, survey.classes),
            )
            tables.append(table.assign(**dict(zip(BOOKKEEPING, facts, strict=True))))
    pooled = pd.concat(tables, ignore_index=True, join="inner")
    describer = Describer.fit(context.whole, context, losses)
    target = describer(survey.target, held.target, context.target)
    pooled = pooled[BOOKKEEPING + [name for name in target if name in pooled]]
    if (off_target := _off_target(survey)) is not None:
        pooled = pooled.assign(off_target=off_target[pooled["sample"]])
    return Pool(pooled, target, describer, _counted(pooled, target, survey))
