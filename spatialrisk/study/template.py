"""What it takes to read another target in a study's terms. It outlives the study's own files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.geo.crs import as_crs
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.scans.targets import LayerTarget, RasterTarget, Target
from spatialrisk.study.checks.band_names import class_names
from spatialrisk.study.columns.nodata import Nodata
from spatialrisk.study.request import MAPPED, Request
from spatialrisk.study.schema import Schema
from spatialrisk.study.study import Study

_STATED = ("coords", "encoding", "label", "predicted", "time", "group", "case_weights")


@dataclass(frozen=True, kw_only=True)
class Template:
    schema: Schema
    stated: Mapping[str, Any]  # the options that say how to read a target
    features: pd.DataFrame  # of the samples
    needed: tuple[str, ...]  # the columns or bands without which a cell cannot be described
    class_names: Mapping[str, Mapping[int, str]]  # as the rasters' files gave them, by band
    has_map: bool
    bounds: np.ndarray  # of the samples
    is_located: bool  # whether distances on the ground were used
    n_columns: int | None  # of a target that was a table
    seed: int
    # A result that was saved has neither of these.
    target: Target | None
    map: Stack | None

    @classmethod
    def of(cls, study: Study) -> Template:
        schema = study.schema
        request = study.request
        target = study.target
        predictors = [name for name in schema.features if name not in (*schema.axes, MAPPED)]
        others = [name for name in (request.predicted, schema.time) if name and name in target.cells]
        names = class_names(target.stack) if isinstance(target, RasterTarget) else {}
        stated = {name: getattr(request, name) for name in _STATED}
        return cls(
            schema=schema,
            stated=stated | {"crs": as_crs(request.crs), "nodata": request.nodata.by_name},
            features=study.samples.features,
            needed=tuple(dict.fromkeys([*predictors, *others])),
            class_names=names | ({MAPPED: study.map.bands[0].classes} if study.map else {}),
            has_map=study.map is not None,
            bounds=study.used.total_bounds,
            is_located=study.cells.xy is not None,
            n_columns=target.layer.shape[1] - 1 if isinstance(target, LayerTarget) else None,
            seed=study.seed,
            target=target,
            map=study.map,
        )

    @property
    def request(self) -> Request:
        return Request(**{**self.stated, "nodata": Nodata(self.stated["nodata"])})

    @property
    def level_names(self) -> dict[str, Mapping[int, str]]:
        """Those of the predictors that are categories."""
        return {name: self.class_names.get(name, {}) for name in self.schema.categorical if name != MAPPED}

    def without_files(self) -> Template:
        return replace(self, target=None, map=None)
