"""Which columns and bands are the features, and why the others are not."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.io.layers.opening import require_columns
from spatialrisk.io.layers.positions import coordinate_columns
from spatialrisk.io.tables.dates import is_date
from spatialrisk.study.columns.values import FEW_LEVELS, folded, is_text, odd_number, tidy
from spatialrisk.study.inputs import Inputs
from spatialrisk.study.request import MAPPED, Request

AXES = ("x", "y")
_IDENTIFIER = re.compile(
    r"(?i:(.*[_ .-])?(o?fid|[og]?id|uu?id|guid|objectid)|id[_ .-].*|unnamed: \d+|(system:)?index)"
    r"|.*[a-z](ID|Id)|(SOURCE|PLOT|SITE|POINT|SAMPLE|STATION)ID"
)
_ROW_NAME = "it names each row"
_SHAPEFILE_LETTERS = 10


@dataclass(frozen=True, kw_only=True)
class Features:
    names: list[str]
    reason: str  # why these
    axes: list[str] = field(default_factory=list)  # those that are the coordinates
    unused: dict[str, str] = field(default_factory=dict)  # columns that the user may have meant, and why not

    @property
    def stored(self) -> list[str]:
        return [name for name in self.names if name not in self.axes]


def why_unusable(column: pd.Series) -> str | None:
    """Why a column is no feature unless the user says so."""
    filled = tidy(column).dropna()
    if filled.empty:
        return "it is empty"
    if is_date(filled):
        return "it holds dates"
    if not is_text(filled) and (filled % 1 != 0).any():
        return None  # a measurement, whatever it is called
    if _IDENTIFIER.fullmatch(str(column.name)):
        return _ROW_NAME if filled.is_unique else "its name is that of an identifier"
    if len(filled) > FEW_LEVELS and filled.is_unique and is_text(filled):
        padded = filled.astype(str).str.match(r"0\d").any()
        return _ROW_NAME if padded or not odd_number(filled) else None
    return None


def _counts_rows(column: pd.Series) -> bool:
    """Whether a column counts the rows, as R's and pandas' row numbers do under any name."""
    if is_text(column) or len(column) <= FEW_LEVELS or column.hasnans:
        return False
    return bool(column.iloc[0] in (0, 1) and (column.diff().iloc[1:] == 1).all())


def _cut_from(short: str, full: str) -> bool:
    """Whether a Shapefile would give `full` that name. It numbers those that then clash."""
    stem = re.sub(r"_?\d{1,2}$", "", short) or short
    return len(short) == _SHAPEFILE_LETTERS < len(full) and folded(full).startswith(folded(stem))


def _check_near_misses(only_samples: Iterable[str], only_target: Iterable[str]) -> None:
    others = {folded(name): name for name in only_target}
    for name in only_samples:
        cut = (other for other in others.values() if _cut_from(name, other) or _cut_from(other, name))
        if other := others.get(folded(name)) or next(cut, None):
            raise InputError(
                f"The samples have a column {name!r} and the target {other!r}. Features are matched by name, "
                "so give both the same one, or leave them out with features=."
            )


def _shared_columns(inputs: Inputs, request: Request) -> Features:
    samples = inputs.samples
    target = pd.DataFrame() if inputs.points is None else inputs.points
    reserved = {*request.columns().values(), "geometry", MAPPED}
    reserved |= coordinate_columns(samples)
    if inputs.points is not None:
        reserved |= coordinate_columns(inputs.points)
    offered = {name: why_unusable(target[name]) for name in target if name not in reserved}
    own = {name: why_unusable(samples[name]) for name in samples if name not in reserved}
    usable = [name for name, reason in offered.items() if not reason]
    _check_near_misses(
        only_samples=[name for name, reason in own.items() if not reason and name not in offered],
        only_target=[name for name in usable if name not in own],
    )
    reasons = {name: own[name] or offered[name] for name in own if name in offered}
    names = [name for name, reason in reasons.items() if not reason]
    for name in list(names):
        if len(names) > 1 and _counts_rows(samples[name]) and _counts_rows(target[name]):
            names.remove(name)
            reasons[name] = "it counts the rows"
    unused = {name: reason for name, reason in reasons.items() if reason and reason != _ROW_NAME}
    unused |= {name: "the samples lack it" for name in usable if name not in own}
    if not usable:
        names = [MAPPED, *AXES] if inputs.map else list(AXES)
        return Features(names=names, reason="the target has no predictors", axes=list(AXES), unused=unused)
    if not names:
        raise InputError(
            f"The samples have none of the target's columns ({', '.join(usable[:8])}); features are "
            "matched by name."
        )
    return Features(names=names, reason="the samples and the target both have it", unused=unused)


def _stated(inputs: Inputs, stated: list[str], label: str | None) -> Features:
    if label in stated or not stated:
        raise InputError(f"features= must name at least one column, and never the label ({label!r}).")
    offered = [] if inputs.points is None else list(inputs.points)
    if inputs.predictors:
        offered = inputs.predictors.names
    if inputs.map:
        offered.append(MAPPED)
    axes = [name for name in stated if name in AXES and name not in offered]
    stored = [name for name in stated if name not in axes]
    require_columns(offered, stored, "the target", "features")
    if inputs.predictors is None and inputs.sample_predictors is None:
        own = [name for name in stored if name != MAPPED]
        require_columns(inputs.samples, own, "the samples", "features")
    return Features(names=list(dict.fromkeys(stated)), reason="it was named as a feature", axes=axes)


def choose_features(inputs: Inputs, request: Request) -> Features:
    if request.features is not None:
        return _stated(inputs, list(request.features), request.label)
    if not inputs.predictors:
        return _shared_columns(inputs, request)
    names = [name for name in inputs.predictors.names if name != request.label]
    if not names:
        raise InputError(
            f"The only band is the label, {request.label!r}; pass predictors, or a finished map as "
            "map_raster=."
        )
    unused = {name: "it has the label's name" for name in inputs.predictors.names if name == request.label}
    return Features(names=names, reason="it is a band of the predictors", unused=unused)
