"""Where the target resembles the training samples."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geodata.layers import coordinates, is_layer, require_columns
from spatialrisk.geodata.maps import Layer, Painter, save_maps
from spatialrisk.geodata.output import save_layer, with_columns
from spatialrisk.registry import SPLITTERS
from spatialrisk.report.charts import BLUE, ORANGE, new_axes
from spatialrisk.risk.area import Area
from spatialrisk.risk.rivals import named_folds
from spatialrisk.workflows.columns import as_numbers
from spatialrisk.workflows.inputs import as_seed
from spatialrisk.workflows.labels import read_pairs
from spatialrisk.workflows.progress import Progress, silent
from spatialrisk.workflows.schema import Roles, Schema
from spatialrisk.workflows.study import Study, open_study

_LAYERS = {
    "dissimilarity": Layer("float32", np.nan),
    "applicability": Layer("uint8", 255),
    "lpd": Layer("int32", -1),
}


def _measure(schema: Schema, area: Area, table: pd.DataFrame, xy: np.ndarray | None) -> pd.DataFrame:
    return pd.DataFrame(
        dict(zip(_LAYERS, area.measure(schema.rows(table, xy).features), strict=True))
    ).astype({"applicability": int})


@dataclass(frozen=True, repr=False, eq=False)
class Applicability:
    """For each row of a point target, or each sampled cell of a raster (`save` maps them all).

    `di` and `lpd` are NaN, and `inside` is False, where a feature is missing.
    """

    layer: Any
    threshold: float
    train_di: np.ndarray
    folds: str
    _study: Study
    _area: Area

    @property
    def di(self) -> np.ndarray:
        """The dissimilarity index."""
        return self.layer["dissimilarity"].to_numpy()

    @property
    def inside(self) -> np.ndarray:
        return (self.layer["applicability"] == 1).to_numpy()

    @property
    def lpd(self) -> np.ndarray:
        """The local point density: how many training rows lie within the threshold."""
        return self.layer["lpd"].to_numpy()

    def to_dict(self) -> dict[str, Any]:
        study = self._study
        counts = {
            "n_samples": len(study.used),
            "n_dropped": len(study.layer) - len(study.used),
            "notes": list(study.notes),
        }
        return {
            "threshold": self.threshold,
            "folds": self.folds,
            "inside_share": float(self.layer["applicability"].mean()),
        } | counts

    def __repr__(self) -> str:
        share = self.to_dict()["inside_share"]
        first = (
            f"{share:.1%} of the target is inside the area of applicability (threshold "
            f"{self.threshold:.3g}, from {self.folds} folds)."
        )
        return "\n".join([first, *self._study.notes])

    def plot(self, ax: Any = None) -> Any:
        """The dissimilarity of the training rows and of the target, and the threshold."""
        ax, di = new_axes(ax), self.di[np.isfinite(self.di)]
        edges = np.histogram_bin_edges(np.append(di, self.train_di), 60)
        for values, label, colour in ((self.train_di, "training rows", BLUE), (di, "target", ORANGE)):
            ax.hist(values, edges, density=True, alpha=0.5, color=colour, label=label)
        ax.axvline(self.threshold, color="black", label="threshold")
        ax.set(xlabel="Dissimilarity index", ylabel="Density")
        ax.legend()
        return ax

    def save(
        self, path: str | os.PathLike[str], *, overwrite: bool = False, progress: Progress = silent
    ) -> None:
        """Write a layer for a point target. For rasters, write a folder of three maps."""
        target = self._study.target
        if not target.stack:
            return save_layer(self.layer, path, overwrite)
        measure = partial(_measure, self._study.schema, self._area)
        painter = Painter(target.stack, target.area, measure, _LAYERS, self._study.survey.width)
        return save_maps(Path(path), overwrite, painter, progress)


def _importance(importance: Any) -> Mapping[str, float] | None:
    if importance is None:
        return None
    values = as_numbers(pd.Series(read_pairs(importance, "--importance"), name="importance"), "--importance")
    if not ((values >= 0).all() and values.any()):
        raise InputError("Importances must be 0 or more, and not all 0; set negative ones to 0.")
    return values.to_dict()


def _fold_labels(folds: Any, study: Study, seed: int) -> tuple[np.ndarray | None, str]:
    survey = study.survey
    if folds is None:
        return None, "leave-one-out"
    if isinstance(folds, str) and folds not in study.layer and folds in SPLITTERS:
        return named_folds(folds, *survey.positions(), survey.units, seed)[0], folds
    if isinstance(folds, str):
        require_columns(study.layer, [folds], "the samples", "--folds")
        labels = study.used[folds].to_numpy()
    elif np.shape(folds) == (study.layer.index.max() + 1,):
        labels = np.asarray(folds)[study.used.index]
    else:
        raise InputError(
            "folds must hold a fold label for each training row, or name a column, knndm, blocks or random."
        )
    if pd.isna(labels).any():
        raise InputError("Some training rows have no fold; give each a fold label.")
    return labels, "the given"


def applicability(
    train: Any,
    target: Any,
    *,
    importance: Any = None,
    folds: Any = None,
    categorical: Sequence[str] = (),
    features: Sequence[str] | None = None,
    label: str | None = None,
    area: Any = None,
    coords: Sequence[str] | None = None,
    crs: Any = None,
    random_state: int | None = 0,
) -> Applicability:
    """The dissimilarity index, area of applicability and local point density (Meyer and Pebesma 2021).

    importance: each feature's weight, by name; equal by default.
    folds: a fold label per training row, a column of them, or "knndm", "blocks" or "random". The
        threshold comes from distances between folds; by default, between single rows.
    label: a column that must not be taken for a feature.

    >>> train = pd.DataFrame({"rain": [1.0, 2, 3, 4]})
    >>> applicability(train, pd.DataFrame({"rain": [2.5, 9]})).inside
    array([ True, False])
    """
    weights, seed = _importance(importance), as_seed(random_state)
    if features is None and weights and is_layer(target):
        features = list(weights)
    reserved = {"folds": folds} if isinstance(folds, str) and folds not in SPLITTERS else {}
    roles = Roles(label, features, categorical, reserved=reserved, labelled=False)
    study = open_study(train, target, roles, coords=coords, crs=crs, area=area, seed=seed, least=2)
    missing = [name for name in study.schema.features if weights and name not in weights]
    if missing:
        raise InputError(
            f"There is no importance for {', '.join(missing)}; give every feature one, or name the features."
        )
    labels, source = _fold_labels(folds, study, seed)
    fitted = Area.fit(study.survey.samples.features, study.survey.categorical, weights, labels)
    layer, valid = study.target.as_layer(study.schema.plane.crs)
    found = _measure(
        study.schema, fitted, layer[valid], None if study.target.xy is None else coordinates(layer[valid])
    )
    layer = with_columns(layer, found.set_axis(np.flatnonzero(valid)).reindex(range(len(layer))))
    return Applicability(layer, fitted.threshold, fitted.train_di, source, study, fitted)
