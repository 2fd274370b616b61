"""The tables of an assessment, in the user's own rows and labels."""

from __future__ import annotations

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from spatialrisk.cells.class_sets import class_columns
from spatialrisk.cells.error import Surfaces
from spatialrisk.errors import InputError
from spatialrisk.geo.areas import within
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.output.layers import with_columns
from spatialrisk.metrics.metric import Metric
from spatialrisk.numerics.matrices import principal_axes, subsample
from spatialrisk.patterns.curve import check_points, lcf_curve
from spatialrisk.patterns.window import Window
from spatialrisk.registry import MOST_CLASS_BANDS, PER_CLASS
from spatialrisk.risk.estimate import Estimate
from spatialrisk.scans.targets import LayerTarget
from spatialrisk.study.design.identity import days_of, labelled_points, rows_among
from spatialrisk.study.design.sheet import TARGET_ROW
from spatialrisk.study.study import Study
from spatialrisk.tasks.base import Task
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM

_SPACE_AXES = 8
_SPACE_ROWS = 5000
_LCF_POINTS = 20_000
_MEANINGS = {
    "clustered": "so in random cross-validation neighbours vouch for each other",
    "regular": "more evenly spaced than chance would put them",
    "close to random": "though they may still favour one part of it",
}


def weight_facts(estimate: Estimate) -> dict[str, Any]:
    names = ("ess", "max_weight", "mmd_before", "mmd_after", "converged")
    return {name: getattr(estimate, name) for name in names}


def method_table(estimates: list[Estimate], metric: Metric) -> pd.DataFrame:
    rows = []
    for estimate in estimates:
        low, high = metric.interval(estimate.interval)
        figure = float(metric.figure(estimate.mean))
        rows.append({"estimate": figure, "low": low, "high": high} | weight_facts(estimate))
    return pd.DataFrame(rows, pd.Index([estimate.method for estimate in estimates], name="method"))


def pooled_table(
    study: Study, held: HeldOut, estimate: Estimate, surfaces: Surfaces | None, losses: np.ndarray
) -> pd.DataFrame:
    first_samples = np.unique(study.rows, return_index=True)[1]
    table = held.table.assign(
        sample=first_samples[held.samples], predicted=study.task.labels(held.predicted.values), loss=losses
    )
    if surfaces is None:
        return table.assign(weight=estimate.weights, expected_loss=np.nan)
    described = surfaces.matched.pooled
    table = table.join(described.drop(columns=table.columns, errors="ignore"), how="right")
    table["weight"] = estimate.weights[table.index]
    table["expected_loss"] = surfaces.matched.model.expected(described)
    return table.reset_index(drop=True)


def sample_table(study: Study, held: HeldOut, estimate: Estimate, losses: np.ndarray) -> gpd.GeoDataFrame:
    """The used samples, with their prediction, loss and fold in random cross-validation, and total weight."""
    used = study.used
    random = held.rows_of(RANDOM)
    tested = {
        "prediction": study.task.labels(held.predicted.values[random]),
        "loss": losses[random],
        "fold": held.table["fold"].to_numpy()[random] + 1,
    }
    if held.predicted.probabilities is not None and study.task.width <= MOST_CLASS_BANDS:
        names = class_columns("probability", study.task.names)
        tested |= dict(zip(names, held.predicted.probabilities[random].T, strict=True))
    added = study.samples.features[list(study.schema.axes)].reset_index(drop=True)
    added = added.join(pd.DataFrame(tested, index=held.samples[random]))
    totals = np.bincount(held.samples, estimate.weights, len(study.y))
    added["weight"] = totals / np.bincount(study.rows) * len(used)
    added["unit"] = study.units
    added = added.iloc[study.rows].assign(input_row=used.index + 1)
    return with_columns(used, added).reset_index(drop=True)


def left_out_table(study: Study) -> gpd.GeoDataFrame | None:
    unused = ~study.ledger.used
    layer = study.layer[unused]
    added = pd.DataFrame({"cause": study.ledger.causes[unused], "input_row": layer.index + 1})
    return with_columns(layer, added).reset_index(drop=True) if len(layer) else None


def _crowd(task: Task) -> list[str]:
    """The columns for each class, if they are too many to keep."""
    if task.width <= MOST_CLASS_BANDS:
        return []
    return [column for kind in PER_CLASS for column in class_columns(kind, task.names)]


def has_rows(study: Study) -> bool:
    """Whether the target is the user's own points or table."""
    return isinstance(study.target, LayerTarget) and study.target.own_shapes is not None


def _sampled_rows(study: Study) -> np.ndarray | None:
    """The numbers of the target's rows that are samples too, where their places alone would not show it."""
    target = study.target
    if not (isinstance(target, LayerTarget) and has_rows(study)):
        return None
    valid = np.flatnonzero(target.valid)
    xy = None if study.cells.xy is None else target.layer_xy[valid]
    if xy is not None and study.schema.time is None and not pd.DataFrame(xy).duplicated().any():
        return None
    return 1 + valid[rows_among(study.samples, study.schema.rows(target.layer.iloc[valid], xy))]


def labelled_table(study: Study, *, trained: bool) -> gpd.GeoDataFrame:
    """The samples and any training locations, by which no point is used again."""
    used = study.used
    rows = _sampled_rows(study)
    times = None if rows is not None else days_of(used, study.request.time)
    parts = [labelled_points(used.geometry, trained=trained, times=times, rows=rows)]
    if study.training is not None:
        parts.append(labelled_points(study.training.geometry, trained=True))
    return pd.concat(parts, ignore_index=True)


def cell_table(study: Study, held: HeldOut, surfaces: Surfaces | None) -> gpd.GeoDataFrame:
    features = study.cells.features
    xy = study.target.xy
    shapes = [None] * len(features) if xy is None else shapely.points(xy)
    layer = gpd.GeoDataFrame(features, geometry=gpd.GeoSeries(shapes, crs=study.schema.plane.crs))
    if surfaces:
        measured = surfaces.cells.drop(columns=_crowd(study.task), errors="ignore")
    else:
        names = ["expected_loss", "expected_error", "dissimilarity", "applicability"]
        measured = pd.DataFrame(np.nan, index=layer.index, columns=names)
    if held.at_cells is not None:
        measured["prediction"] = study.task.for_table(held.at_cells.values)
    if isinstance(study.target, LayerTarget) and has_rows(study):
        measured = measured.assign(**{TARGET_ROW: study.target.drawn + 1})
    return with_columns(layer, measured)


def descriptor_tables(study: Study, surfaces: Surfaces | None) -> dict[str, pd.DataFrame]:
    """The cells' descriptors, and both sides on the leading axes of the importance-weighted features."""
    if surfaces is None:
        return {name: pd.DataFrame() for name in ("cell_descriptors", "sample_space", "cell_space")}
    importances = surfaces.at.surrogates.importances
    X = study.X * importances
    X_target = study.X_target * importances
    drawn = subsample(X, _SPACE_ROWS, np.random.default_rng(0))
    axes = principal_axes(drawn, X_target[:_SPACE_ROWS], min(_SPACE_AXES, X.shape[1]))
    return {
        "cell_descriptors": surfaces.matched.cells,
        "sample_space": pd.DataFrame(X[study.rows] @ axes.T, dtype="float32").add_prefix("axis"),
        "cell_space": pd.DataFrame(X_target @ axes.T, dtype="float32").add_prefix("axis"),
    }


def sample_pattern(study: Study) -> tuple[dict[str, Any], list[str]]:
    """The LCF of the samples' distinct locations within the target's valid area, and what it means."""
    plane = study.schema.plane
    target = study.target
    if study.samples.xy is None or target.xy is None:
        return {}, []
    xy = np.unique(coordinates(study.used), axis=0)
    if target.window is None:
        shape = shapely.multipoints(plane.flat(target.xy)).convex_hull
        inside = shapely.intersects_xy(shape, *plane.flat(xy).T)
    else:
        shape = plane.flat_shape(target.window)
        inside = within(target.window, xy, plane)
    notes = []
    if not inside.all():
        notes.append(f"{(~inside).sum():,} of the {len(xy):,} sample locations lie outside the target.")
    points = subsample(plane.flat(xy[inside]), _LCF_POINTS, np.random.default_rng(study.seed))
    try:
        check_points(points)
        curve = lcf_curve(points, Window.of(shape))
    except InputError:
        notes.append(
            "Too few sample locations are spread over the target to score their clustering by the local "
            "correlation function (LCF)."
        )
        return {}, notes
    notes.append(
        f"The samples in the target are {curve.description}, {_MEANINGS[curve.pattern]}. Their local "
        f"correlation function (LCF) averages {curve.auc:.2f}, where 0 is random and 1 is tightly clustered."
    )
    return {"lcf_auc": curve.auc, "lcf": pd.DataFrame({"r": curve.r, "k": curve.k, "lcf": curve.lcf})}, notes
