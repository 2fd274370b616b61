"""Cross-validation folds for a layer of samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geodata.crs import Plane
from spatialrisk.geodata.layers import located, require_columns
from spatialrisk.geodata.output import with_columns
from spatialrisk.registry import SPLITTERS, choice
from spatialrisk.splits.blocks import SpatialBlocks
from spatialrisk.splits.folds import RandomFolds
from spatialrisk.splits.knndm import KNNDM
from spatialrisk.workflows import target as targets
from spatialrisk.workflows.inputs import Inputs, as_seed, open_inputs
from spatialrisk.workflows.progress import silent
from spatialrisk.workflows.results import LayerResult


@dataclass(frozen=True, repr=False, eq=False)
class Folds(LayerResult):
    """The samples with their `fold`, from 1."""

    method: str
    wasserstein: float | None  # for kNNDM: how far held-out distances are from the target's

    @property
    def labels(self) -> np.ndarray:
        return self.layer["fold"].to_numpy()

    def to_dict(self) -> dict[str, Any]:
        sizes = np.bincount(self.labels)[1:].tolist()
        return {
            "method": self.method,
            "n_samples": len(self.layer),
            "fold_sizes": sizes,
            "wasserstein": self.wasserstein,
        }

    def __repr__(self) -> str:
        sizes = self.to_dict()["fold_sizes"]
        match = (
            ""
            if self.wasserstein is None
            else f" Wasserstein distance to the target's distances: {self.wasserstein:.4g}."
        )
        return f"{len(sizes)} {self.method} folds, of {min(sizes):,} to {max(sizes):,} samples.{match}"


def _target_points(inputs: Inputs, plane: Plane, seed: int) -> np.ndarray:
    if inputs.predictors:
        found = targets.from_rasters(inputs.predictors, inputs.area, seed, silent).xy
    elif inputs.points is not None or inputs.area is not None:
        layer = targets.points_over(inputs.area, plane, seed) if inputs.points is None else inputs.points
        found = targets.from_layer(layer, [], inputs.area, plane, seed).xy
    else:
        found = None
    if found is None:
        raise InputError(
            "kNNDM needs to know where the target is; pass --predictors, --target or --area, or use "
            "--method blocks."
        )
    return found


def folds(
    samples: Any,
    target: Any = None,
    *,
    method: str = "knndm",
    n_splits: int = 10,
    block_size: float | None = None,
    group: str | None = None,
    area: Any = None,
    coords: Sequence[str] | None = None,
    crs: Any = None,
    random_state: int | None = 0,
) -> Folds:
    """Deal `samples` into folds by "knndm", "blocks" or "random". `block_size` is in metres for degrees."""
    method, seed = choice(method, SPLITTERS, "--method"), as_seed(random_state)
    if block_size is not None and method != "blocks":
        raise InputError("--block-size is for --method blocks.")
    inputs = open_inputs(samples, target, coords=coords, crs=crs, area=area)
    layer, xy = inputs.samples, located(inputs.samples, "the samples")
    require_columns(layer, [group] if group else [], "the samples", "--group")
    plane, groups = Plane.around(inputs.crs, xy), layer[group] if group else None
    if method == "knndm":
        splitter = KNNDM(
            n_splits, target=plane.metric(_target_points(inputs, plane, seed)), random_state=seed
        )
        labels = splitter.labels(plane.metric(xy), groups)
        return Folds(
            with_columns(layer, pd.DataFrame({"fold": labels + 1})), "fold", method, splitter.wasserstein_
        )
    plain = (
        SpatialBlocks(n_splits, block_size=block_size, random_state=seed)
        if method == "blocks"
        else RandomFolds(n_splits, seed)
    )
    return Folds(
        with_columns(layer, pd.DataFrame({"fold": plain.labels(plane.flat(xy), groups) + 1})),
        "fold",
        method,
        None,
    )
