"""Importance weights for a layer of samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.arguments import AreaLike, CRSLike, LayerLike, NodataLike, RasterLike, TargetLike, as_seed
from spatialrisk.declarations.weighting import SAMPLE_WEIGHTS
from spatialrisk.io.output.layers import with_columns
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import METHODS, choice, make_weighter
from spatialrisk.results.weighting import Weights, weighting_facts
from spatialrisk.study.inputs import open_inputs
from spatialrisk.study.request import Request
from spatialrisk.study.study import Study, read_study
from spatialrisk.weights.shrinkage import without_shrinkage_warnings


def weighter_for(study: Study, method: str, pca: float | None) -> Any:
    weighter = make_weighter(method, study.seed, pca)
    if "task" in weighter.get_params():
        weighter.set_params(task=study.task.name)
    return weighter


@SAMPLE_WEIGHTS.documents
def sample_weights(
    samples: LayerLike,
    target: TargetLike | None = None,
    *,
    method: str = "kmm",
    label: str | None = None,
    pca: float | None = None,
    area: AreaLike | None = None,
    sample_predictors: RasterLike | Sequence[RasterLike] | None = None,
    sample_values: str | None = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    task: str | None = None,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    nodata: NodataLike | None = None,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> Weights:
    """Weigh `samples` so that their standardised features resemble the target's.

    Example:
        >>> samples = pd.DataFrame({"rain": [1.0] * 8 + [2.0] * 2})
        >>> found = sample_weights(samples, pd.DataFrame({"rain": [1.0, 2.0]}))
        >>> found.layer["weight"].round(1).unique()
        array([0.6, 2.5])
    """
    method = choice(method, METHODS, "method")
    labelled = method == "kmm-w" and label is not None
    request = Request.of(locals(), labelled=labelled)
    inputs = open_inputs(samples, target, request)
    study = read_study(inputs, request, seed=as_seed(random_state), progress=progress)
    progress("Weighing", 0)
    fitted = weighter_for(study, method, pca)
    with without_shrinkage_warnings():
        fitted.fit(study.X, study.y if labelled else None, X_target=study.X_target)
    weights = np.full(len(study.layer), np.nan)
    weights[study.ledger.used] = fitted.weights_
    return Weights(
        layer=with_columns(study.layer, pd.DataFrame({"weight": weights})).reset_index(drop=True),
        column="weight",
        _files=study.files,
        facts=weighting_facts(study, "kmm" if method == "auto" else method, fitted),
    )
