"""Held-out rows from every scale in one table, and the target's cells described in the same terms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.plan import LATER, Viewed
from spatialrisk.validation.survey import Survey

_LOCAL_UNITS = 80
_LEAST_INSIDE = 10


@dataclass(frozen=True)
class Pool:
    """It depends on the model, but on neither the metric nor the estimator."""

    rows: pd.DataFrame  # held-out rows, under their index among all of them, with their descriptors
    cells: pd.DataFrame
    counted: np.ndarray  # whether each row is of a kind that the target has
    fold_views: list[Viewed]  # behind `rows`, in order
    cell_view: Viewed


def _off_target(survey: Survey) -> np.ndarray | None:
    """A score from 0 in the target to 1 far from it, if the target is a small part of the sampled ground."""
    if survey.samples.xy is None or survey.cells.xy is None:
        return None
    cells = np.unique(survey.cells.xy, axis=0)
    probes = subsample(cells, 2000, np.random.default_rng(0))
    spacing = np.quantile(nearest(probes, cells, 2)[0][:, -1], 0.95)
    beyond = (nearest(survey.samples.xy, cells)[0][:, 0] - 2 * spacing).clip(0)
    by_unit = np.sort(beyond[np.unique(survey.units, return_index=True)[1]])
    if np.mean(by_unit == 0) > 0.5 or np.sum(by_unit == 0) < _LEAST_INSIDE:
        return None
    reach = max(by_unit[min(_LOCAL_UNITS, len(by_unit) // 2)], spacing) or by_unit[-1]
    return -np.expm1(-((beyond / reach) ** 2))


def _counted(rows: pd.DataFrame, cells: pd.DataFrame, survey: Survey) -> np.ndarray:
    """With dates, the target decides which losses count: at new places, later at known ones, or both."""
    forward = rows["scale"].str.startswith(LATER).to_numpy()
    if not forward.any() or survey.samples.time is None or survey.cells.time is None:
        return np.ones(len(rows), bool)
    target_is_later = np.mean(survey.cells.time > survey.samples.time.max()) > 0.01
    in_period = ~forward | target_is_later
    if "distance" not in rows:
        return in_period
    known_share = np.mean(cells["distance"] == 0)
    counted = np.where(rows["distance"] == 0, known_share > 0.01, (known_share < 0.99) & in_period)
    return counted if counted.any() else ~counted


def describe_rows(
    survey: Survey,
    table: pd.DataFrame,
    predicted: Predictions,
    at_cells: Predictions | None,
    views: list[Viewed],
) -> Pool:
    """Step 2 of `auto`. `views` has one for each split in `table`, then the cells'."""
    *fold_views, cell_view = views
    parts = []
    for viewed, (_, fold) in zip(fold_views, table.groupby(["scale", "fold"], sort=False), strict=True):
        kept = fold.index[viewed.kept].to_numpy()
        # A descriptor that needs a prediction is of use only if the cells have one too.
        described = viewed.surrogates.describe(viewed.view, None if at_cells is None else predicted[kept])
        parts.append(described.set_axis(kept))
    descriptors = pd.concat(parts)
    cells = cell_view.surrogates.describe(cell_view.view, at_cells)
    rows = table.loc[descriptors.index].join(descriptors[[name for name in cells if name in descriptors]])
    off_target = _off_target(survey)
    if off_target is not None:
        rows["off_target"] = off_target[rows["sample"]]
    counted = _counted(rows, cells, survey)
    return Pool(rows=rows, cells=cells, counted=counted, fold_views=fold_views, cell_view=cell_view)
