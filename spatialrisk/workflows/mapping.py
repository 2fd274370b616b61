"""What an assessment says about any cell: on the whole grid, at points, and by zone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.geodata.areas import within
from spatialrisk.geodata.census import sample_zone
from spatialrisk.geodata.layers import coordinates
from spatialrisk.geodata.maps import Layer, Painter, batches, write_maps
from spatialrisk.geodata.output import with_columns, write_layer
from spatialrisk.geodata.stack import Stack
from spatialrisk.report.folder import POINT_MAPS
from spatialrisk.risk.area import Area
from spatialrisk.risk.encoding import level_name
from spatialrisk.risk.error_model import ErrorModel
from spatialrisk.risk.learners import Fitted
from spatialrisk.risk.metrics import Metric
from spatialrisk.risk.survey import Predictions, Rows
from spatialrisk.weights.inputs import subsample
from spatialrisk.workflows.columns import is_text
from spatialrisk.workflows.labels import Reading
from spatialrisk.workflows.progress import Progress
from spatialrisk.workflows.schema import Schema
from spatialrisk.workflows.target import STRATUM, Target

_ZONE_CELLS = 3000


def class_codes(classes: np.ndarray | None) -> dict[str, int] | None:
    """Each class's value in prediction.tif: its own if it is a whole number, or else 1, 2, 3, …"""
    if classes is None:
        return None
    own = classes.dtype.kind in "biuf" and bool(
        ((classes * 1.0 % 1 == 0) & (np.abs(classes * 1.0) < 2**31 - 1)).all()
    )
    return {level_name(name): int(name) if own else place for place, name in enumerate(classes, 1)}


def prediction_layer(classes: np.ndarray | None) -> Layer:
    codes = class_codes(classes)
    return (
        Layer("int32", -(2**31), {f"class_{code}": name for name, code in codes.items()})
        if codes
        else Layer("float32", np.nan)
    )


@dataclass(frozen=True)
class Mapper:
    """Holds all that it needs, and no more, since it is sent to the workers of a cluster."""

    schema: Schema
    final: Fitted | None
    given: tuple[str, Reading] | None  # the column that holds the predictions, and how to read it
    error_model: ErrorModel
    area: Area
    metric: Metric
    classes: np.ndarray | None

    @cached_property
    def _one_search(self) -> bool:
        """Unless there are categories or very many samples, the area and the descriptors share their rows."""
        return np.array_equal(self.area.rows, self.error_model.describer.stand_ins.space)

    def at_rows(self, rows: Rows, predicted: Predictions | None) -> pd.DataFrame:
        described = self.error_model.describer(rows, predicted)
        loss = self.error_model.expected(described)
        apart = described["feature_distance"].to_numpy() if self._one_search else None
        dissimilarity, inside = self.area.locate(rows.features, apart)
        out = {
            "expected_loss": loss,
            "expected_error": self.metric.finish(loss),
            "dissimilarity": dissimilarity,
            "applicability": inside * 1,
        }
        return pd.DataFrame(out if predicted is None else {"prediction": predicted.values} | out)

    def __call__(self, table: pd.DataFrame, xy: np.ndarray | None) -> pd.DataFrame:
        rows, predicted = self.schema.rows(table, xy), None
        if self.final:
            predicted = self.final.predict_target(rows.features)
        elif self.given:
            predicted = self.given[1](table[self.given[0]])
        return self.at_rows(rows, predicted)

    def named(self, measured: pd.DataFrame, names: Any) -> pd.DataFrame:
        """`measured`, with each predicted class as its entry in `names`."""
        if self.classes is None or "prediction" not in measured:
            return measured
        return measured.assign(prediction=np.asarray(list(names))[measured["prediction"]])

    def for_raster(self, table: pd.DataFrame, xy: np.ndarray) -> pd.DataFrame:
        return self.named(self(table, xy), (class_codes(self.classes) or {}).values())

    def layers(self) -> dict[str, Layer]:
        layers = {
            "expected_error": Layer("float32", np.nan, {"metric": self.metric.name}),
            "dissimilarity": Layer("float32", np.nan),
        }
        return (
            ({"prediction": prediction_layer(self.classes)} if self.final or self.given else {})
            | layers
            | {"applicability": Layer("uint8", 255)}
        )


def _predictors(stack: Stack) -> Stack:
    return stack.select([name for name in stack.names if name != STRATUM] or stack.names)


def _at_layer(mapper: Mapper, target: Target, rows: np.ndarray) -> pd.DataFrame:
    assert target.layer is not None
    part = target.layer.iloc[rows]
    return mapper(part, None if target.xy is None else coordinates(part)).set_axis(rows)


@dataclass(frozen=True)
class Maps:
    mapper: Mapper
    target: Target
    width: int  # the survey's

    def __call__(self, folder: Path, progress: Progress) -> None:
        mapper, target = self.mapper, self.target
        if target.stack:
            serial = mapper.final is not None and not getattr(mapper.final.model, "thread_safe", True)
            painter = Painter(
                _predictors(target.stack), target.area, mapper.for_raster, mapper.layers(), self.width
            )
            write_maps(folder, painter, progress, serial)
        elif target.layer is not None and target.valid is not None:
            rows = np.flatnonzero(target.valid)
            measured = pd.concat(
                [_at_layer(mapper, target, rows[span]) for span in batches(len(rows), self.width)]
            )
            measured = mapper.named(measured, () if mapper.classes is None else mapper.classes).drop(
                columns="expected_loss"
            )
            write_layer(
                with_columns(target.layer, measured.reindex(range(len(target.layer)))), folder / POINT_MAPS
            )

    def _in_zone(self, shape: Any, xy: np.ndarray | None, seed: int) -> tuple[pd.DataFrame | None, int]:
        target = self.target
        if target.stack:
            cells, centres, count = sample_zone(
                _predictors(target.stack),
                shape if target.area is None else shape & target.area,
                _ZONE_CELLS,
                seed,
            )
            return self.mapper(cells, centres) if len(cells) else None, count
        assert xy is not None
        rows = np.flatnonzero(target.valid & within(shape, xy, self.mapper.schema.plane))
        drawn = subsample(rows, _ZONE_CELLS, np.random.default_rng(seed))
        return _at_layer(self.mapper, target, drawn) if len(rows) else None, len(rows)

    def by_zone(
        self, zones: gpd.GeoDataFrame, samples_xy: np.ndarray, seed: int, progress: Progress
    ) -> gpd.GeoDataFrame:
        """The error map's mean in each polygon. One without a valid cell has no estimate."""
        xy, rows = None if self.target.layer is None else coordinates(self.target.layer), []
        for done, shape in enumerate(zones.make_valid()):
            progress("Estimating the zones", done / len(zones))
            measured, count = self._in_zone(shape, xy, seed)
            row = {"estimate": np.nan, "outside_share": np.nan}
            if measured is not None:
                row = {
                    "estimate": self.mapper.metric.finish(measured["expected_loss"].mean()),
                    "outside_share": 1 - measured["applicability"].mean(),
                }
            rows.append(
                row
                | {
                    "n_cells": count,
                    "n_samples": int(within(shape, samples_xy, self.mapper.schema.plane).sum()),
                }
            )
        titles = [
            name
            for name in zones
            if name != "geometry" and is_text(zones[name]) and zones[name].astype(str).is_unique
        ]
        names = (
            zones[titles[0]].astype(str) if titles else [str(number) for number in range(1, len(zones) + 1)]
        )
        return with_columns(zones, pd.DataFrame(rows).assign(zone=list(names)))
