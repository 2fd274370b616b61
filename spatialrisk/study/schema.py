"""How a table of cells becomes the rows that the methods take."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import Plane
from spatialrisk.models.rows import Rows
from spatialrisk.study.columns.features import AXES
from spatialrisk.study.columns.values import as_days, as_moment, is_text
from spatialrisk.study.request import Request


@dataclass(frozen=True, kw_only=True)
class Schema:
    features: tuple[str, ...]
    axes: tuple[str, ...]  # the features that are the coordinates
    categorical: tuple[str, ...]
    plane: Plane
    time: str | None = None
    target_time: float | None = None

    def rows(self, table: pd.DataFrame, xy: np.ndarray | None) -> Rows:
        values = {name: table[name].array for name in self.features if name not in self.axes}
        if self.axes and xy is not None:
            flat = self.plane.flat(xy)
            values |= {name: flat[:, AXES.index(name)] for name in self.axes}
        time = None if self.target_time is None else np.full(len(table), self.target_time)
        if self.time in table:
            time = as_days(table[self.time], "the data").to_numpy()
        features = pd.DataFrame({name: values[name] for name in self.features})
        return Rows(features, xy=None if xy is None else self.plane.metric(xy), time=time)


def with_time(schema: Schema, request: Request, samples: pd.DataFrame, cells: pd.DataFrame) -> Schema:
    """`schema`, with the time if the target has one too."""
    if request.time is None:
        if request.target_time is not None:
            raise InputError("target_time= needs time=, the column of the samples' dates.")
        return schema
    dates = is_text(samples[request.time])
    if request.time in cells:
        if is_text(cells[request.time]) != dates:
            raise InputError(
                f"{request.time!r} is a date on one side and a number on the other; write both the same way."
            )
        return replace(schema, time=request.time)
    if request.target_time is not None:
        moment = as_moment(request.target_time, samples[request.time], "target_time")
        return replace(schema, time=request.time, target_time=moment)
    as_days(samples[request.time], "the samples")  # unused, but refused if it cannot be read
    return schema
