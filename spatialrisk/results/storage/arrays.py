"""Fitted objects as JSON and plain arrays, in one NumPy archive.

Unlike a pickle, it can name only the classes below, and only set their attributes. Those are part of the
folder's format: to change one, convert the old form as it is read.
"""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS

from spatialrisk.errors import InputError
from spatialrisk.io.output.layers import without_job_attrs
from spatialrisk.metrics.metric import Metric
from spatialrisk.registry import METRICS, resolve
from spatialrisk.results.storage.folder import storable

MODEL_FILE = "model.npz"
_INDEX = "index"
_CLASSES = {
    "cells.applicability": "ApplicabilityModel",
    "cells.class_sets": "ClassSets",
    "cells.correction": "Correction",
    "cells.error": "ErrorSurface ExpectedLoss",
    "cells.intervals": "CellIntervals _Basis _End",
    "cells.likeness": "Likeness",
    "cells.mapping": "PredictionSource",
    "geo.crs": "Plane",
    "models.encoding": "Encoder",
    "models.limits": "Limits",
    "models.rows": "Rows",
    "numerics.glm": "GLM",
    "numerics.trees.descent": "Nodes",
    "numerics.trees.randomised": "Trees",
    "results.maps": "LiveMaps",
    "results.species_cells": "Setting",
    "results.training": "Training",
    "risk.figures.class_model": "ClassModel",
    "risk.matched.local_loss": "LocalLoss",
    "risk.matched.loss_model": "LossModel Scaler",
    "species.ranges": "Ground",
    "species.records": "Records",
    "study.schema": "Schema",
    "study.template": "Template",
    "tasks.classification.reading": "ClassDecoder ProbabilityDecoder",
    "tasks.classification.surrogates": "LocalClasses",
    "tasks.classification.task": "Classification",
    "tasks.predictions": "Predictions",
    "tasks.regression.reading": "AmountDecoder",
    "tasks.regression.surrogates": "LocalAmounts _Trend",
    "tasks.regression.task": "Regression",
    "totals.conditioning": "AmountUpdate ClassUpdate Kriged Update",
    "totals.hurdle": "Hurdle HurdleAmounts",
    "totals.joint": "ErrorField JointModel",
    "totals.marginals": "Amounts Classes",
    "tuning.candidates": "Variant",
    "validation.descriptors": "Places Surrogates",
}
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, frozenset)}


@cache
def _classes() -> dict[str, type]:
    return {name: resolve(f"{module}.{name}") for module, names in _CLASSES.items() for name in names.split()}


def _own(kind: type, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Those that stand in for no method, and for nothing that the class works out itself."""
    return {
        name: part for name, part in attributes.items() if not hasattr(getattr(kind, name, None), "__get__")
    }


def _no_loss(*arguments: Any) -> Any:
    raise InputError("A saved result does not hold your own metric; assess again.")


class _Writer:
    """A value becomes a JSON scalar, or its kind and its content. A shared one is written once."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._seen: dict[int, tuple[int, Any]] = {}  # holding a value keeps its id from being used again

    def _array(self, values: np.ndarray) -> str:
        name = str(len(self.arrays))
        self.arrays[name] = values
        return name

    def _content(self, value: Any) -> tuple[str, Any]:
        kind = type(value).__name__
        if _classes().get(kind) is type(value):
            attributes = value._asdict() if hasattr(value, "_asdict") else _own(type(value), vars(value))
            return kind, {name: self(part) for name, part in attributes.items()}
        if isinstance(value, np.ndarray):
            return (
                ("objects", self(value.tolist())) if value.dtype == object else ("array", self._array(value))
            )
        if isinstance(value, pd.DataFrame):
            file = io.BytesIO()
            without_job_attrs(storable(value)).to_parquet(file)
            kind = "layer" if isinstance(value, gpd.GeoDataFrame) else "table"
            return kind, self._array(np.frombuffer(file.getvalue(), np.uint8))
        if isinstance(value, Mapping):
            return "dict", [[self(key), self(part)] for key, part in value.items()]
        if isinstance(value, CRS):
            return "crs", value.to_wkt()
        if isinstance(value, Metric):
            return "metric", value.name
        return kind if kind in _COLLECTIONS else "list", [self(part) for part in value]

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if id(value) in self._seen:
            return ["same", self._seen[id(value)][0]]
        self._seen[id(value)] = len(self._seen), value
        return self._content(value)


class _Reader:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = arrays
        self._seen: list[Any] = []

    def _object(self, kind: type, content: dict[str, Any]) -> Any:
        attributes = {name: self(part) for name, part in content.items()}
        if issubclass(kind, tuple):
            return kind(**attributes)
        found: Any = object.__new__(kind)
        vars(found).update(_own(kind, attributes))
        return found

    def _value(self, kind: str, content: Any) -> Any:
        match kind:
            case "array":
                return self._arrays[content]
            case "objects":
                return np.array(self(content), object)
            case "layer" | "table":
                return (gpd if kind == "layer" else pd).read_parquet(
                    io.BytesIO(self._arrays[content].tobytes())
                )
            case "dict":
                return {self(key): self(part) for key, part in content}
            case "crs":
                return CRS.from_wkt(content)
            case "metric":
                return Metric.named(content) if content in METRICS else Metric(content, _no_loss)
            case _ if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](map(self, content))
        return self._object(_classes()[kind], content)

    def __call__(self, stored: Any) -> Any:
        if not isinstance(stored, list):
            return stored
        kind, content = stored
        if kind == "same":
            return self._seen[content]
        place = len(self._seen)
        self._seen.append(None)
        self._seen[place] = self._value(kind, content)
        return self._seen[place]


def write_arrays(value: Any, path: Path) -> None:
    writer = _Writer()
    index = json.dumps(writer(value)).encode()
    arrays: dict[str, Any] = writer.arrays | {_INDEX: np.frombuffer(index, np.uint8)}
    np.savez_compressed(path, **arrays)


def read_arrays(path: Path) -> Any:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return _Reader(arrays)(json.loads(arrays[_INDEX].tobytes()))
    except (
        BadZipFile,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        raise InputError(
            f"{path} is damaged ({error!r}); copy the folder again, or run the job again."
        ) from error
