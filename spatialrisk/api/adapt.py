"""A model trained on samples that are weighted toward the target."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.api.sample_weights import weighter_for, weighting_facts
from spatialrisk.arguments import (
    AreaLike,
    CRSLike,
    LayerLike,
    Model,
    NodataLike,
    PairsLike,
    RasterLike,
    TargetLike,
    as_seed,
)
from spatialrisk.declarations.weighting import ADAPT
from spatialrisk.models.encoding import Encoder
from spatialrisk.models.failures import model_failures
from spatialrisk.models.fitting import Fitted, named_learner, quiet_learners
from spatialrisk.models.libraries.boosters import adapted_to
from spatialrisk.models.pipeline import NamedPipeline
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import METHODS, choice
from spatialrisk.results.weighting import Adaptation
from spatialrisk.scans.writer import Mapper
from spatialrisk.study.inputs import open_inputs
from spatialrisk.study.request import Request
from spatialrisk.study.schema import Schema
from spatialrisk.study.study import Study, read_study
from spatialrisk.validation.heldout import as_model
from spatialrisk.weights.adapted import ShiftAdapted, weight_argument
from spatialrisk.weights.shrinkage import without_shrinkage_warnings


@ADAPT.documents
def adapt(
    samples: LayerLike,
    target: TargetLike | None = None,
    *,
    label: str,
    model: str | Model = "forest",
    method: str = "kmm",
    pca: float | None = None,
    area: AreaLike | None = None,
    sample_predictors: RasterLike | Sequence[RasterLike] | None = None,
    sample_values: str | None = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    task: str | None = None,
    threshold: float | None = None,
    colours: PairsLike | None = None,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    nodata: NodataLike | None = None,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> Adaptation:
    """Train `model` on the standardised features of `samples`, weighted toward the target.

    Where the samples are too few for the full weights, or for the projection of "kmm-w", it moves toward the
    unweighted model, and its notes say so.

    Example:
        >>> samples = pd.DataFrame({"rain": range(30), "height": np.arange(30) % 7 / 2})
        >>> adapt(samples, pd.DataFrame({"rain": [20, 25]}), label="height").layer["prediction"].size
        2
    """
    method = choice(method, METHODS, "method")
    request = Request.of(locals())
    inputs = open_inputs(samples, target, request)
    study = read_study(inputs, request, seed=as_seed(random_state), progress=progress)
    labels = study.task.for_learner(study.y)
    progress("Training", 0)
    adapted = ShiftAdapted(_learner(model, study, labels), weighter_for(study, method, pca), shrink=True)
    fix = "check that it suits these labels, and takes an array of standardised features without names"
    with quiet_learners(), without_shrinkage_warnings(), model_failures("the samples", fix):
        adapted.fit(study.X, labels, X_target=study.X_target)
    mapper = Mapper(
        measure=partial(_predict, study.schema, study.encoder, Fitted(adapted, study.task)),
        outputs={"prediction": study.task.prediction_map(study.colours)},
        width=study.width,
    )
    facts = weighting_facts(study, method, adapted.weighter_)
    facts |= {"classes": study.task.codes, "class_colours": study.colours}
    return Adaptation(facts=facts, _target=study.target, _mapper=mapper, _files=study.files)


def _learner(model: str | Model, study: Study, labels: np.ndarray) -> Any:
    """The unfitted model, for the standardised features."""
    if not isinstance(model, str):
        return adapted_to(as_model(model, study), study.X, labels)
    learner = named_learner(model, study.task, len(labels), study.seed)
    weight_argument(learner)  # refuse one that takes no weights, in the words of this verb
    return NamedPipeline.of(learner)


def _predict(
    schema: Schema, encoder: Encoder, fitted: Fitted, table: pd.DataFrame, xy: np.ndarray | None
) -> pd.DataFrame:
    X = encoder.transform(schema.rows(table, xy).features)
    return pd.DataFrame({"prediction": fitted.predict_target(X).values})
