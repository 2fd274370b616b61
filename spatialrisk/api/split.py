"""Cut one labelled layer into a source and a target domain, to test a method under a known shift."""

from __future__ import annotations

import datetime
from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from spatialrisk.api.lcf import PatternScorer, WindowLike, on_ground
from spatialrisk.arguments import AreaLike, CRSLike, LayerLike, as_names
from spatialrisk.declarations.patterns import SPLIT_BY_CLUSTERING, SPLIT_BY_REGION, SPLIT_BY_TIME
from spatialrisk.errors import InputError
from spatialrisk.geo.areas import within
from spatialrisk.geo.crs import Plane
from spatialrisk.geo.grid import overlap
from spatialrisk.io.layers.opening import coordinates, require_columns
from spatialrisk.io.output.destinations import files_named
from spatialrisk.io.output.layers import with_columns
from spatialrisk.numerics.matrices import as_matrix, principal_axes
from spatialrisk.registry import CLUSTERED, SPLIT_RULES, choice
from spatialrisk.results.json_types import plain
from spatialrisk.results.patterns import DomainSplit
from spatialrisk.study.columns.values import as_days, as_moment
from spatialrisk.study.inputs import open_inputs
from spatialrisk.study.request import Request


def _standardised(
    layer: gpd.GeoDataFrame, in_source: np.ndarray, features: Sequence[str] | None, pca: float | None
) -> gpd.GeoDataFrame:
    """One scaler and one PCA for both sides. Components, named pc1, pc2, …, replace the features."""
    columns = as_names(features)
    if not columns:
        if pca is not None:
            raise InputError("pca= needs features=, the columns to reduce.")
        return layer
    require_columns(layer, columns, "the points", "features")
    values = as_matrix(layer[columns], "features=")
    values = (values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
    if pca is not None:
        values = values @ principal_axes(values[in_source], values[~in_source], pca).T
    titles = columns if pca is None else [f"pc{number}" for number in range(1, values.shape[1] + 1)]
    return with_columns(layer.drop(columns=columns), pd.DataFrame(values, columns=titles))


def _cut(
    layer: gpd.GeoDataFrame,
    *,
    in_source: ArrayLike,
    in_target: ArrayLike,
    advice: str,
    features: Sequence[str] | None,
    pca: float | None,
) -> tuple[gpd.GeoDataFrame, gpd.GeoDataFrame]:
    in_source = np.asarray(in_source)
    in_target = np.asarray(in_target)
    for name, side in (("source", in_source), ("target", in_target)):
        if not side.any():
            raise InputError(f"The split leaves the {name} side empty: {advice}.")
    either = in_source | in_target
    kept = _standardised(layer[either], in_source[either], features, pca)
    return kept[in_source[either]], kept[in_target[either]]


def _auc(side: gpd.GeoDataFrame, window: shapely.Geometry | None = None) -> float | None:
    xy = coordinates(side)
    scorer = PatternScorer(plane=Plane.around(side.crs, xy), window=window, options={})
    placed = np.isfinite(xy).all(axis=1)
    try:
        return scorer(np.unique(xy[placed], axis=0)).auc
    except InputError:
        return None


@SPLIT_BY_CLUSTERING.documents
def split_by_clustering(
    points: LayerLike,
    *,
    by: str,
    threshold: float = CLUSTERED,
    rule: str = "above",
    window: WindowLike | None = None,
    features: Sequence[str] | None = None,
    pca: float | None = None,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
) -> DomainSplit:
    """Clustered groups are the source, and the rest the target. A side's AUC is the mean of its groups'.

    Example:
        >>> xy = np.random.default_rng(0).random((400, 2))
        >>> xy[:200] = xy[:200].round() + xy[200:] / 50  # four tight clusters
        >>> trees = pd.DataFrame(xy, columns=["x", "y"]).assign(kind=["oak"] * 200 + ["ash"] * 200)
        >>> split_by_clustering(trees, by="kind").groups["side"].to_dict()
        {'ash': 'target', 'oak': 'source'}
    """
    inputs = open_inputs(points, None, Request(coords=coords, crs=crs, encoding=encoding))
    inputs.warn()
    layer = inputs.samples.reset_index(drop=True)
    require_columns(layer, [by], "the points", "by")
    sets, scorer = on_ground({"the points": layer}, window, crs, encoding)
    table = scorer.by_group(sets[0], layer[by]).table
    auc = table["auc"]
    if choice(rule, SPLIT_RULES, "rule") == "paper":
        source_groups = auc.abs() > threshold
        target_groups = auc.between(0, threshold)
    else:
        source_groups = auc > threshold
        target_groups = ~source_groups
    advice = f"the groups' AUCs run from {auc.min():.2f} to {auc.max():.2f}, so set threshold= between them"
    source, target = _cut(
        layer,
        in_source=layer[by].isin(table.index[source_groups]),
        in_target=layer[by].isin(table.index[target_groups]),
        advice=advice,
        features=features,
        pca=pca,
    )
    sides = np.select([source_groups, target_groups], ["source", "target"], default="neither")
    return DomainSplit(
        source=source,
        target=target,
        source_auc=plain(auc[source_groups].mean()),
        target_auc=plain(auc[target_groups].mean()),
        n_left_out=len(layer) - len(source) - len(target),
        groups=table.assign(side=sides),
        _files=(*inputs.files, *files_named(window)),
    )


@SPLIT_BY_TIME.documents
def split_by_time(
    points: LayerLike,
    *,
    time: str,
    at: str | float | datetime.date,
    features: Sequence[str] | None = None,
    pca: float | None = None,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
) -> DomainSplit:
    """Earlier rows are the source, and the rest the target.

    Example:
        >>> plots = pd.DataFrame({"x": [0, 1, 2], "y": [0, 2, 1], "year": [2018, 2019, 2020]})
        >>> len(split_by_time(plots, time="year", at=2020).source)
        2
    """
    inputs = open_inputs(points, None, Request(coords=coords, crs=crs, encoding=encoding))
    inputs.warn()
    layer = inputs.samples.reset_index(drop=True)
    require_columns(layer, [time], "the points", "time")
    when = as_days(layer[time], "the points")
    moment = as_moment(at, layer[time], "at")
    advice = f"choose at= within the range of {time!r}, after its earliest value"
    source, target = _cut(
        layer, in_source=when < moment, in_target=when >= moment, advice=advice, features=features, pca=pca
    )
    return DomainSplit(
        source=source,
        target=target,
        source_auc=_auc(source),
        target_auc=_auc(target),
        n_left_out=len(layer) - len(source) - len(target),
        _files=inputs.files,
    )


@SPLIT_BY_REGION.documents
def split_by_region(
    points: LayerLike,
    *,
    area: AreaLike,
    features: Sequence[str] | None = None,
    pca: float | None = None,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
) -> DomainSplit:
    """Points in a region are the source, and those outside it the target.

    Example:
        >>> plots = pd.DataFrame({"x": [1, 2, 8], "y": [1, 3, 2]})
        >>> len(split_by_region(plots, area=(0, 0, 5, 5)).source)
        2
    """
    inputs = open_inputs(points, None, Request(area=area, coords=coords, crs=crs, encoding=encoding))
    inputs.warn()
    layer = inputs.samples.reset_index(drop=True)
    xy = coordinates(layer)
    plane = Plane.around(inputs.crs, xy)
    placed = np.isfinite(xy).all(axis=1)
    inside = within(inputs.area, xy, plane)
    advice = "area= must hold some of the points but not all; check it and its CRS"
    source, target = _cut(
        layer, in_source=inside, in_target=placed & ~inside, advice=advice, features=features, pca=pca
    )
    box = plane.bounding_box(xy[placed])
    region = overlap(inputs.area, box, inputs.crs)
    return DomainSplit(
        source=source,
        target=target,
        source_auc=_auc(source, region),
        target_auc=_auc(target, box - region),
        n_left_out=len(layer) - len(source) - len(target),
        _files=inputs.files,
    )
