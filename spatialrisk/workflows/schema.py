"""What each column is for, and how a table of cells becomes the rows that the methods take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geodata.crs import Plane
from spatialrisk.geodata.layers import require_columns
from spatialrisk.risk.survey import Rows
from spatialrisk.workflows import columns
from spatialrisk.workflows.inputs import Inputs
from spatialrisk.workflows.target import MAPPED, Target

_AXES = ("x", "y")


@dataclass(frozen=True)
class Roles:
    """What the samples' columns are for."""

    label: str | None = None
    features: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    predicted: str | None = None
    group: str | None = None
    time: str | None = None
    target_time: Any = None
    reserved: Mapping[str, str | None] = field(default_factory=dict)  # other columns with a job, by flag
    labelled: bool = True  # if not, the label is only kept from being a feature

    def __post_init__(self) -> None:
        """A single name may stand for a list of one."""
        object.__setattr__(self, "features", None if self.features is None else columns.names(self.features))
        object.__setattr__(self, "categorical", columns.names(self.categorical))

    def named(self) -> dict[str, str | None]:
        return {
            "label": self.label,
            "predicted": self.predicted,
            "group": self.group,
            "time": self.time,
            **self.reserved,
        }


@dataclass(frozen=True)
class Schema:
    """Turns any table of cells into the rows that the methods take."""

    features: tuple[str, ...]
    from_coordinates: tuple[str, ...]
    categorical: tuple[str, ...]
    plane: Plane
    time: str | None = None
    target_time: float | None = None

    def rows(self, table: pd.DataFrame, xy: np.ndarray | None) -> Rows:
        flat = (
            dict(zip(_AXES, self.plane.flat(xy).T, strict=True))
            if self.from_coordinates and xy is not None
            else {}
        )
        values = {
            name: flat[name] if name in self.from_coordinates else table[name].array for name in self.features
        }
        time = None if self.target_time is None else np.full(len(table), self.target_time)
        if self.time in table:
            time = columns.as_days(table[self.time], "the data").to_numpy()
        return Rows(pd.DataFrame(values), None if xy is None else self.plane.metric(xy), time)


def choose_features(inputs: Inputs, roles: Roles) -> tuple[list[str], list[str]]:
    """The features, and those of them that are the coordinates."""
    columns_of_target = [] if inputs.points is None else list(inputs.points)
    offered = [
        *(inputs.predictors.names if inputs.predictors else columns_of_target),
        *[MAPPED] * bool(inputs.map),
    ]
    if roles.features is not None:
        if roles.label in roles.features or not roles.features:
            raise InputError(
                f"--features must name at least one column, and never the label ({roles.label!r})."
            )
        axes = [name for name in roles.features if name in _AXES and name not in offered]
        stored = [name for name in roles.features if name not in axes]
        require_columns(offered, stored, "the target", "--features")
        if inputs.predictors is None:
            require_columns(
                inputs.samples, [name for name in stored if name != MAPPED], "the samples", "--features"
            )
        return list(dict.fromkeys(roles.features)), axes
    reserved = [*roles.named().values(), *inputs.samples.attrs.get("coords", ())]
    if inputs.predictors:
        features = [name for name in inputs.predictors.names if name != roles.label]
        if not features:
            raise InputError(
                f"The only band is the label, {roles.label!r}; pass predictors, or a finished map as --map."
            )
        return features, []
    candidates = [] if inputs.points is None else columns.default_features(inputs.points, [*reserved, MAPPED])
    shared = [
        name
        for name in columns.default_features(inputs.samples, reserved)
        if name in offered and name in candidates
    ]
    if candidates and not shared:
        raise InputError(
            f"The samples have none of the target's columns ({', '.join(candidates[:8])}); features are "
            f"matched by name."
        )
    return (shared, []) if shared else ([MAPPED] * bool(inputs.map) + list(_AXES), list(_AXES))


def with_time(
    schema: Schema, roles: Roles, samples: pd.DataFrame, target: Target, notes: list[str]
) -> Schema:
    if roles.time is None:
        if roles.target_time is not None:
            raise InputError("--target-time needs --time, the column of the samples' dates.")
        return schema
    dates = columns.is_text(samples[roles.time])
    if roles.time in target.cells:
        if columns.is_text(target.cells[roles.time]) != dates:
            raise InputError(
                f"{roles.time!r} is a date on one side and a number on the other; write both the same way."
            )
        return replace(schema, time=roles.time)
    if roles.target_time is not None:
        return replace(
            schema, time=roles.time, target_time=columns.as_moment(roles.target_time, dates, "--target-time")
        )
    columns.as_days(samples[roles.time], "the samples")
    notes.append(
        f"The target has no {roles.time!r} and no --target-time, so it is taken to share the samples' period."
    )
    return schema
