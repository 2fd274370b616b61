"""Importance weights for a layer of samples, and a model trained with them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.geodata.layers import coordinates
from spatialrisk.geodata.maps import Painter, save_maps
from spatialrisk.geodata.output import save_layer, with_columns
from spatialrisk.registry import METHODS, choice, make_weighter
from spatialrisk.report.record import plain
from spatialrisk.risk.learners import Fitted, named_learner, quiet_learners
from spatialrisk.weights.adapted import ShiftAdapted
from spatialrisk.workflows.inputs import as_seed
from spatialrisk.workflows.mapping import class_codes, prediction_layer
from spatialrisk.workflows.progress import Progress, silent
from spatialrisk.workflows.results import LayerResult, plot_points
from spatialrisk.workflows.schema import Roles, Schema
from spatialrisk.workflows.study import Study, open_study


def _facts(method: str, study: Study, fitted: Any) -> dict[str, Any]:
    facts = {"method": method, "n_samples": len(study.used), "n_dropped": len(study.layer) - len(study.used)}
    facts |= {
        name: getattr(fitted, f"{name}_")
        for name in ("ess", "max_weight", "mmd_before", "mmd_after", "converged")
    }
    if hasattr(fitted, "feature_importances_"):
        shares = (
            fitted.feature_importances_.groupby(study.survey.encoder.owners_)
            .sum()
            .sort_values(ascending=False)
        )
        facts |= {"n_components": fitted.n_components_, "projection": shares.to_dict()}
    return plain(facts | {"notes": study.notes})


def _describe(facts: dict[str, Any]) -> str:
    lines = [
        f"Weighted {facts['n_samples']:,} samples by {facts['method']}: effective size "
        f"{facts['ess']:,.0f}, largest weight "
        f"{facts['max_weight']:.3g}, MMD from {facts['mmd_before']:.3g} to {facts['mmd_after']:.3g}."
    ]
    if "projection" in facts:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in list(facts["projection"].items())[:8])
        lines.append(f"The projection has {facts['n_components']} dimensions, and uses {shares}.")
    return "\n".join([*lines, *["The method did not converge."] * (not facts["converged"]), *facts["notes"]])


def _weighter(method: str, study: Study, seed: int, pca: float | None) -> Any:
    weighter = make_weighter(method, seed, pca)
    if "task" in weighter.get_params():
        weighter.set_params(task="regression" if study.survey.classes is None else "classification")
    return weighter


@dataclass(frozen=True, repr=False, eq=False)
class Weights(LayerResult):
    """Every sample with its `weight`, which is empty for those that could not be used."""

    facts: dict[str, Any]

    def __repr__(self) -> str:
        return _describe(self.facts)

    def to_dict(self) -> dict[str, Any]:
        return dict(self.facts)


def sample_weights(
    samples: Any,
    target: Any = None,
    *,
    method: str = "kmm",
    label: str | None = None,
    pca: float | None = None,
    area: Any = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    task: str | None = None,
    coords: Sequence[str] | None = None,
    crs: Any = None,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> Weights:
    """Weigh `samples` so that their standardised features resemble the target's. kmm-w needs `label`."""
    method, seed = choice(method, METHODS, "--method"), as_seed(random_state)
    labelled = method == "kmm-w"
    roles = Roles(label, features, categorical, labelled=labelled)
    study = open_study(
        samples, target, roles, coords=coords, crs=crs, area=area, task=task, seed=seed, progress=progress
    )
    progress("Weighing", 0)
    X, X_target = study.survey.encoded
    fitted = _weighter(method, study, seed, pca).fit(
        X, study.survey.y if labelled and label else None, X_target=X_target
    )
    weights = np.full(len(study.layer), np.nan)
    weights[study.ledger.used] = fitted.weights_
    layer = with_columns(study.layer, pd.DataFrame({"weight": weights})).reset_index(drop=True)
    return Weights(layer, "weight", _facts("kmm" if method == "auto" else method, study, fitted))


@dataclass(frozen=True)
class _Predictor:
    schema: Schema
    encoder: Any
    fitted: Fitted

    def __call__(self, names: Any, table: pd.DataFrame, xy: np.ndarray | None) -> pd.DataFrame:
        values = self.fitted.predict_target(
            self.encoder.transform(self.schema.rows(table, xy).features)
        ).values
        return pd.DataFrame({"prediction": values if names is None else np.asarray(names)[values]})


@dataclass(frozen=True, repr=False, eq=False)
class Adaptation:
    """A model trained on weighted samples. `save` writes its predictions for the target."""

    facts: dict[str, Any]
    _study: Study
    _predictor: _Predictor

    def __repr__(self) -> str:
        return _describe(self.facts)

    def to_dict(self) -> dict[str, Any]:
        return dict(self.facts)

    @property
    def layer(self) -> Any:
        """A point target with its `prediction`; for rasters, the sampled cells."""
        target = self._study.target
        layer, valid = target.as_layer(self._study.schema.plane.crs)
        found = self._predictor(
            self._predictor.fitted.classes,
            layer[valid],
            None if target.xy is None else coordinates(layer[valid]),
        )
        return with_columns(layer, found.set_axis(np.flatnonzero(valid)).reindex(range(len(layer))))

    def plot(self, ax: Any = None) -> Any:
        return plot_points(self.layer, "prediction", ax)

    def save(
        self, path: str | os.PathLike[str], *, overwrite: bool = False, progress: Progress = silent
    ) -> None:
        """Write a GeoTIFF for a raster target, or else a layer."""
        target, classes = self._study.target, self._predictor.fitted.classes
        if not target.stack:
            return save_layer(self.layer, path, overwrite)
        codes = class_codes(classes)
        measure = partial(self._predictor, codes and list(codes.values()))
        layers, width = {"prediction": prediction_layer(classes)}, self._study.survey.width
        painter = Painter(target.stack, target.area, measure, layers, width)
        return save_maps(Path(path), overwrite, painter, progress)


def adapt(
    samples: Any,
    target: Any = None,
    *,
    label: str,
    model: Any = "forest",
    method: str = "kmm",
    pca: float | None = None,
    area: Any = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    task: str | None = None,
    coords: Sequence[str] | None = None,
    crs: Any = None,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> Adaptation:
    """Train `model` with `ShiftAdapted`, on the standardised features of `samples`."""
    method, seed = choice(method, METHODS, "--method"), as_seed(random_state)
    roles = Roles(label, features, categorical)
    study = open_study(
        samples,
        target,
        roles,
        coords=coords,
        crs=crs,
        area=area,
        task=task,
        model=model,
        seed=seed,
        progress=progress,
    )
    survey = study.survey
    learner = (
        named_learner(model, survey.classes is not None, len(survey.y), seed)
        if isinstance(model, str)
        else model
    )
    progress("Training", 0)
    with quiet_learners():
        adapted = ShiftAdapted(learner, _weighter(method, study, seed, pca)).fit(
            survey.encoded[0], survey.labels, X_target=survey.encoded[1]
        )
    facts = _facts(method, study, adapted.weighter_) | {"classes": class_codes(survey.classes)}
    return Adaptation(facts, study, _Predictor(study.schema, survey.encoder, Fitted(adapted, survey.classes)))
