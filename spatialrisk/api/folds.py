"""Cross-validation folds for a layer of samples."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from spatialrisk.arguments import AreaLike, CRSLike, LayerLike, TargetLike, as_names, as_seed
from spatialrisk.declarations.patterns import FOLDS
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import Plane
from spatialrisk.io.layers.opening import located, require_columns
from spatialrisk.io.output.layers import with_columns
from spatialrisk.progress import silent
from spatialrisk.registry import SPLITTERS, choice
from spatialrisk.results.patterns import Folds
from spatialrisk.scans.census import Bands
from spatialrisk.scans.targets import layer_target, points_over, raster_target
from spatialrisk.study.inputs import Inputs, open_inputs
from spatialrisk.study.request import Request
from spatialrisk.validation.blocks import SpatialBlocks
from spatialrisk.validation.knndm import KNNDM
from spatialrisk.validation.splitter import RandomFolds


def _target_points(inputs: Inputs, plane: Plane, seed: int) -> np.ndarray:
    xy = None
    if inputs.predictors:
        xy = raster_target(inputs.predictors, inputs.area, bands=Bands(), seed=seed, progress=silent).xy
    elif inputs.has_target:
        layer = points_over(inputs.area, plane, seed) if inputs.points is None else inputs.points
        xy = layer_target(layer, inputs.area, needed=[], plane=plane, seed=seed).xy
    if xy is None:
        raise InputError(
            "kNNDM needs to know where the target is; pass target= or area=, or set method= to blocks."
        )
    return xy


@FOLDS.documents
def folds(
    samples: LayerLike,
    target: TargetLike | None = None,
    *,
    method: str = "knndm",
    n_splits: int = 10,
    block_size: float | None = None,
    group: str | None = None,
    area: AreaLike | None = None,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    random_state: int | None = 0,
) -> Folds:
    """Deal `samples` into cross-validation folds.

    Example:
        >>> plots = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["x", "y"])
        >>> np.unique(folds(plots, area=(0, 0, 2, 2), n_splits=3).labels)
        array([1, 2, 3])
    """
    method = choice(method, SPLITTERS, "method")
    seed = as_seed(random_state)
    if block_size is not None and method != "blocks":
        raise InputError("block_size= applies only where method= is blocks.")
    inputs = open_inputs(samples, target, Request.of(locals()))
    inputs.warn()
    layer = inputs.samples.reset_index(drop=True)
    require_columns(layer, as_names(group), "the samples", "group")
    groups = layer[group] if group else None
    xy = located(layer, "the samples")
    plane = Plane.around(inputs.crs, xy)
    wasserstein = None
    if method == "knndm":
        knndm = KNNDM(n_splits, target=plane.metric(_target_points(inputs, plane, seed)), random_state=seed)
        labels = knndm.labels(plane.metric(xy), groups)
        wasserstein = knndm.wasserstein_
    elif method == "blocks":
        blocks = SpatialBlocks(n_splits, block_size=block_size, random_state=seed)
        labels = blocks.labels(plane.flat(xy), groups)
    else:
        labels = RandomFolds(n_splits, seed).labels(plane.flat(xy), groups)
    layer = with_columns(layer, pd.DataFrame({"fold": labels + 1}))
    return Folds(layer=layer, column="fold", method=method, wasserstein=wasserstein, _files=inputs.files)
