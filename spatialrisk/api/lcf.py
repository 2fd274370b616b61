"""How clustered a layer's points are, on the ground or in feature space."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, overload

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from spatialrisk.arguments import AreaLike, CRSLike, LayerLike, as_names, as_seed
from spatialrisk.declarations.patterns import SCORE_CLUSTERING
from spatialrisk.errors import InputError
from spatialrisk.geo.areas import within
from spatialrisk.geo.crs import Plane, fallback_crs, reprojected
from spatialrisk.io.layers.opening import as_layer, located, require_columns, single_points, warn_of_notes
from spatialrisk.io.layers.polygons import outline_of, read_polygons
from spatialrisk.io.output.destinations import files_named
from spatialrisk.numerics.matrices import as_matrix
from spatialrisk.patterns.curve import check_points, lcf_curve
from spatialrisk.patterns.window import Window
from spatialrisk.results.patterns import LCF, GroupLCF

PointsLike: TypeAlias = LayerLike | list[Any]
WindowLike: TypeAlias = AreaLike | ArrayLike


@dataclass(frozen=True)
class PatternScorer:
    """Scores sets of points that share a CRS and, if one was given, a window."""

    plane: Plane
    window: shapely.Geometry | Window | None
    options: dict[str, Any]

    def _window(self, everything: np.ndarray) -> Window:
        if isinstance(self.window, Window):
            outside = ~self.window.holds(everything)
        elif self.window is not None:
            outside = ~within(self.window, everything, self.plane)
        elif self.plane.local is None:
            return Window(everything.min(axis=0), everything.max(axis=0))
        else:
            return Window.of(self.plane.flat_shape(self.plane.bounding_box(everything)))
        if outside.any():
            raise InputError(
                f"{outside.sum():,} of the {len(outside):,} points lie outside the window; enlarge it, "
                f"remove them, or check the CRS."
            )
        if isinstance(self.window, Window):
            return self.window
        return Window.of(self.plane.flat_shape(self.window))

    def __call__(self, points: np.ndarray, other: np.ndarray | None = None) -> LCF:
        sets = [points] if other is None else [points, other]
        for one in sets:
            check_points(one, spread=False)
        everything = np.vstack(sets)
        check_points(everything)
        window = self._window(everything)
        flat_other = None if other is None else self.plane.flat(other)
        curve = lcf_curve(self.plane.flat(points), window, flat_other, **self.options)
        return LCF(**vars(curve), unit=self.plane.unit)

    def by_group(self, points: np.ndarray, labels: pd.Series, other: np.ndarray | None = None) -> GroupLCF:
        if labels.isna().any():
            raise InputError(
                f"{labels.isna().sum():,} points have no {labels.name!r}; give each a group, or remove them."
            )
        groups = {}
        rows = {}
        for name, at in labels.groupby(labels.to_numpy()).indices.items():
            try:
                groups[name] = self(points[at], other)
                rows[name] = {"n": len(at), "auc": groups[name].auc, "pattern": groups[name].pattern}
            except InputError as error:
                rows[name] = {"n": len(at), "auc": np.nan, "pattern": f"not scored: {error}"}
        if not groups:
            first = next(iter(rows.values()))
            raise InputError(f"No group of {labels.name!r} can be scored; the first is {first['pattern']}")
        table = pd.DataFrame.from_dict(rows, "index").rename_axis(labels.name)
        return GroupLCF(groups=groups, table=table)


def _box(window: Any, dimensions: int) -> Window:
    """A box from (lows, highs), or the same as one flat list, as shapely gives bounds."""
    try:
        low, high = np.asarray(window, float).reshape(2, dimensions)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"In {dimensions} dimensions the window is a box: give {dimensions} lows, then {dimensions} "
            f"highs."
        ) from error
    if not (low < high).all():
        raise InputError(
            "The window's lows must all be below its highs; give the lows first, then the highs."
        )
    return Window(low, high)


def on_ground(
    layers: dict[str, gpd.GeoDataFrame],
    window: WindowLike | None,
    crs: CRSLike | None,
    encoding: str | None,
    **options: Any,
) -> tuple[list[np.ndarray], PatternScorer]:
    """Each layer's coordinates in the first one's CRS, and a scorer for them."""
    if isinstance(window, np.ndarray | list | tuple):
        box = _box(window, 2)
        window = shapely.box(*box.low, *box.high)
    outline = None if window is None else read_polygons(window, "the window", encoding)
    fallback = fallback_crs(layers | {"the window": outline}, crs)
    common = next(iter(layers.values())).crs or fallback
    sets = [located(reprojected(layer, fallback, common, name), name) for name, layer in layers.items()]
    shape = None
    if outline is not None:
        shape = outline_of(outline, fallback, common, what="the window")
    return sets, PatternScorer(plane=Plane.around(common, sets[0]), window=shape, options=options)


def _in_space(
    layers: dict[str, gpd.GeoDataFrame],
    features: list[str],
    standardize: bool,
    window: WindowLike | None,
    **options: Any,
) -> tuple[list[np.ndarray], PatternScorer]:
    for name, layer in layers.items():
        require_columns(layer, features, name, "features")
    sets = [as_matrix(layer[features], name.capitalize()) for name, layer in layers.items()]
    if standardize:
        both = np.vstack(sets)
        spread = np.where(np.ptp(both, axis=0) > 0, both.std(axis=0), 1)
        sets = [(one - both.mean(axis=0)) / spread for one in sets]
    box = None if window is None else _box(window, len(features))
    return sets, PatternScorer(plane=Plane(None, None), window=box, options=options)


def _is_xy(source: PointsLike) -> bool:
    return isinstance(source, np.ndarray | list) and np.ndim(source) == 2 and np.shape(source)[1] == 2


def _of_arrays(given: dict[str, PointsLike], window: WindowLike | None, **options: Any) -> LCF:
    """Plain coordinates need no layers, which are slow to build."""
    if window is None:
        shape = None
    elif isinstance(window, shapely.Geometry):
        shape = Window.of(window)
    else:
        shape = _box(window, 2)
    sets = [as_matrix(source, name.capitalize()) for name, source in given.items()]
    scorer = PatternScorer(plane=Plane(None, None), window=shape, options=options)
    return scorer(*sets)


@overload
def lcf(
    points: PointsLike,
    *,
    window: WindowLike | None = None,
    other: PointsLike | None = None,
    by: None = None,
    features: Sequence[str] | None = None,
    correction: str | None = None,
    r_max: float | None = None,
    simulations: int = 0,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    random_state: int | None = 0,
) -> LCF: ...
@overload
def lcf(
    points: PointsLike,
    *,
    window: WindowLike | None = None,
    other: PointsLike | None = None,
    by: str,
    features: Sequence[str] | None = None,
    correction: str | None = None,
    r_max: float | None = None,
    simulations: int = 0,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    random_state: int | None = 0,
) -> GroupLCF: ...
@SCORE_CLUSTERING.documents
def lcf(
    points: PointsLike,
    *,
    window: WindowLike | None = None,
    other: PointsLike | None = None,
    by: str | None = None,
    features: Sequence[str] | None = None,
    correction: str | None = None,
    r_max: float | None = None,
    simulations: int = 0,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    random_state: int | None = 0,
) -> LCF | GroupLCF:
    """The local correlation function: −1 for regular points, 0 for random ones, 1 for tight clusters.

    Example:
        >>> lcf(np.random.default_rng(0).random((500, 2))).pattern
        'close to random'
    """
    options = {
        "correction": correction,
        "r_max": r_max,
        "simulations": simulations,
        "seed": as_seed(random_state),
    }
    given = {"the points": points}
    if other is not None:
        given["the other points"] = other
    window_is_layer = isinstance(window, str | os.PathLike | gpd.GeoDataFrame | gpd.GeoSeries)
    if all(map(_is_xy, given.values())) and crs is None and by is None and not window_is_layer:
        return _of_arrays(given, window, **options)

    layers = {
        name: single_points(
            as_layer(source, name, ("x0", "x1") if _is_xy(source) else coords, encoding=encoding)
        )
        for name, source in given.items()
    }
    for layer in layers.values():
        warn_of_notes(layer)
    first = layers["the points"]
    require_columns(first, as_names(by), "the points", "by")
    if features is None and (first.geometry.notna().any() or isinstance(points, str | os.PathLike)):
        sets, scorer = on_ground(layers, window, crs, encoding, **options)
    else:
        columns = as_names(features) or [name for name in first if name not in ("geometry", by)]
        sets, scorer = _in_space(layers, columns, standardize=features is not None, window=window, **options)
    files = files_named(points, other, window)
    if by:
        return replace(scorer.by_group(sets[0], first[by], *sets[1:]), _files=files)
    return replace(scorer(*sets), _files=files)
