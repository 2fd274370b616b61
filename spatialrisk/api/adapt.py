"""A model trained on samples that are weighted toward the target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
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
    PathLike,
    RasterLike,
    TargetLike,
    as_seed,
)
from spatialrisk.declarations.weighting import ADAPT
from spatialrisk.io.output.destinations import Destination
from spatialrisk.models.encoding import Encoder
from spatialrisk.models.failures import model_failures
from spatialrisk.models.fitting import Fitted, named_learner, quiet_learners
from spatialrisk.models.libraries.boosters import adapted_to
from spatialrisk.models.pipeline import NamedPipeline
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import METHODS, choice
from spatialrisk.results.base import plot_points
from spatialrisk.results.report.notebook import Summarised
from spatialrisk.results.report.words import weighting_summary
from spatialrisk.scans.targets import Target
from spatialrisk.scans.writer import Mapper, map_layer, save_maps
from spatialrisk.study.inputs import open_inputs
from spatialrisk.study.request import Request
from spatialrisk.study.schema import Schema
from spatialrisk.study.study import Study, read_study
from spatialrisk.validation.heldout import as_model
from spatialrisk.weights.adapted import ShiftAdapted, weight_argument
from spatialrisk.weights.shrinkage import without_shrinkage_warnings

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Adaptation(Summarised):
    """A model trained on weighted samples. `save` writes its predictions for the target."""

    facts: dict[str, Any]
    _target: Target
    _mapper: Mapper
    _files: tuple[Path, ...]  # that it was read from

    def __repr__(self) -> str:
        return weighting_summary(self.facts)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return dict(self.facts)

    @property
    def layer(self) -> gpd.GeoDataFrame:
        """A point target with its `prediction`; for rasters, the sampled cells."""
        return map_layer(self._target, self._mapper)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the predictions, on `ax` or on new axes."""
        return plot_points(self.layer, "prediction", ax)

    def save(self, path: PathLike, *, overwrite: bool = False, progress: Progress = silent) -> None:
        """Write the predictions.

        Args:
            path: A GeoTIFF for a raster target, or else a layer.
            overwrite: Replace an earlier output.
            progress: A function of a step's name and the share of it that is done.
        """
        save_maps(self._target, self._mapper, Destination.at(path, overwrite, self._files), progress)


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
