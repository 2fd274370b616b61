"""A labelled probability sample, read against the map that it is to check."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS

from spatialrisk.errors import InputError
from spatialrisk.geo.crs import fallback_crs, reprojected
from spatialrisk.io.layers.opening import coordinates, require_columns, single_points
from spatialrisk.models.encoding import level_name
from spatialrisk.risk.design import Design
from spatialrisk.risk.verdict import CAUTION, UNRELIABLE, Doubt
from spatialrisk.study.checks import suspects
from spatialrisk.study.columns.cleaning import clean_samples
from spatialrisk.study.columns.labels import check_not_row_numbers
from spatialrisk.study.columns.nodata import Nodata
from spatialrisk.study.columns.values import as_numbers, near_miss
from spatialrisk.study.design import sheet
from spatialrisk.study.design.identity import SAME_PLOT, TIME, Labelled, copies, days_of, labelled_points
from spatialrisk.study.design.stated import design_notes, design_of_sheet, read_weighted
from spatialrisk.study.request import Request
from spatialrisk.study.samples import COPY, COUNTED, LEAST_SAMPLES, NO_WEIGHT, OFF_AREA, ON_TRAINING, Ledger
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.classification.task import Classification
from spatialrisk.tasks.regression.task import Regression

_WHAT = "the checked sample"


@dataclass(frozen=True, kw_only=True)
class CheckedMap:
    """What is known of the map."""

    cells: gpd.GeoDataFrame  # for their CRS
    task: str
    classes: list[str]  # none, for amounts
    hectares: float | None
    n_cells: int
    fingerprint: str
    sheets: list[str]  # the samples that it already counts
    labelled: Labelled
    time: str | None  # the column in which its samples were dated
    at: Callable[[np.ndarray, np.ndarray | None], pd.DataFrame]  # from places, or from rows of its target


@dataclass(frozen=True, kw_only=True)
class Checked:
    layer: gpd.GeoDataFrame  # every row
    ledger: Ledger
    design: Design  # of the rows in use, as are the arrays
    y: np.ndarray
    predicted: np.ndarray
    expected: np.ndarray
    at_maps: pd.DataFrame  # all that `CheckedMap.at` gave
    classes: list[str]  # the map's, and then any that only the labels have
    labelled: gpd.GeoDataFrame  # as `Labelled` keeps them
    sample: str | None
    notes: list[str]
    doubts: list[Doubt]
    files: tuple[Path, ...]


def _open(
    source: Any, label: str, cells: gpd.GeoDataFrame, coords: Any, crs: Any, encoding: str | None
) -> gpd.GeoDataFrame:
    layer = single_points(sheet.open_samples(source, _WHAT, coords, reserved=[label], encoding=encoding))
    require_columns(layer, [label], _WHAT, "label")
    if sheet.weight_column(layer) is None:
        raise InputError(
            f"The checked sample has no column {sheet.WEIGHT!r}, so it is no probability sample; draw one "
            "with sample (design_sample). Suggested points, and any others, go with the samples of assess."
        )
    fallback: CRS | None = fallback_crs({"the results": cells, _WHAT: layer}, crs)
    return reprojected(layer, fallback, cells.crs, _WHAT)


def _positions(labels: pd.Series, classes: list[str]) -> tuple[np.ndarray, list[str]]:
    """A class that the map lacks is a true error, unless the labels are of other classes altogether."""
    names = labels.map(level_name)
    new = sorted(set(names) - set(classes))
    if pair := near_miss(new, [*classes, *new]):
        raise InputError(f"The labels have {pair[0]!r}, and there is a class {pair[1]!r}; spell them alike.")
    if names.isin(new).mean() > 0.5:
        raise InputError(
            f"Most labels ({', '.join(new[:8])}) are no class of this map ({', '.join(classes[:8])}), so "
            "they seem to be for another; check label=, and use the names of the assessed labels."
        )
    return pd.Index([*classes, *new]).get_indexer(names), [*classes, *new]


def _check_on_target(ledger: Ledger, *, is_own: bool) -> None:
    off = ledger.counts().get(OFF_AREA, 0)
    if off > ledger.used.sum() or (off and is_own and off > ledger.used.sum() / 10):
        raise InputError(
            f"{off:,} of the {off + ledger.used.sum():,} labelled points are on no cell of this result's "
            "target, so they seem to be for another map. Give the result that they were drawn for, with its "
            "maps saved, and check their coordinates."
        )


def _check_new(ledger: Ledger, *, is_known_sheet: bool) -> None:
    n_trained, n_counted = (ledger.counts().get(cause, 0) for cause in (ON_TRAINING, COUNTED))
    if n_trained > ledger.used.sum():
        raise InputError(
            f"{n_trained:,} of the checked points are where the model was trained, and would count twice, so "
            "they cannot verify it; draw new ones with sample (design_sample), or assess again without them."
        )
    if is_known_sheet or n_counted > ledger.used.sum():
        raise InputError(
            "These labels are already part of that result, and would count twice; give the result that was "
            "made without them."
        )


def _doubts(labels: pd.Series, y: np.ndarray, predicted: np.ndarray, task: Task) -> Iterator[Doubt]:
    fills: list[Doubt] = []
    if not task.names:
        title = f"the label {labels.name!r}"
        fills += suspects.doubts_of_fill(title, pd.Series(y), None, verdict=UNRELIABLE, zero_is_data=True)
    yield from fills
    yield from task.doubts_of_predictions(y, predicted, filled=bool(fills))
    yield from suspects.doubts_of_class_names(task.names)


def read_checked(
    source: Any,
    checked_map: CheckedMap,
    *,
    label: str,
    coords: Any,
    crs: Any,
    nodata: Any,
    encoding: str | None,
) -> Checked:
    layer = _open(source, label, checked_map.cells, coords, crs, encoding)
    stated = design_of_sheet(layer, checked_map.time)
    frame = stated.sheet and stated.sheet.frame
    request = Request(label=label, task=checked_map.task, nodata=Nodata.read(nodata))
    cleaned, notes = clean_samples(layer, request, [])
    labels = cleaned[label]
    check_not_row_numbers(labels)

    is_own = bool(frame and frame.map == checked_map.fingerprint)
    xy = coordinates(layer)
    by_row = sheet.TARGET_ROW in layer and (is_own or not np.isfinite(xy).any())
    rows = as_numbers(layer[sheet.TARGET_ROW], _WHAT).to_numpy() if by_row else None
    at_points = checked_map.at(xy, rows)
    ledger = Ledger.of(len(layer))
    ledger.drop(layer[stated.weights].isna(), NO_WEIGHT)
    ledger.drop(copies(layer, checked_map.time), COPY)
    ledger.drop(labels.isna(), "with no label")
    if stated.column:
        ledger.drop(layer[stated.column].isna(), "with no stratum")
    if not by_row:
        ledger.drop(~np.isfinite(xy).all(axis=1), "with no coordinates")
    ledger.drop(at_points["prediction"].isna(), OFF_AREA)
    is_of_more_ground = frame and checked_map.hectares and frame.hectares > 1.5 * checked_map.hectares
    if not (is_of_more_ground and ledger.used.any()):
        _check_on_target(ledger, is_own=is_own)
    times = days_of(layer, checked_map.time)
    points = at_points.assign(**{TIME: times})
    ledger.drop(checked_map.labelled.holds(points, trained_only=True, reach=SAME_PLOT), ON_TRAINING)
    ledger.drop(checked_map.labelled.holds(points, reach=SAME_PLOT), COUNTED)
    _check_new(ledger, is_known_sheet=bool(frame and frame.sample in checked_map.sheets and times is None))
    ledger.check_enough(LEAST_SAMPLES)

    used = ledger.used
    predicted = at_points["prediction"].to_numpy()[used]
    classes = checked_map.classes
    if classes:
        y, classes = _positions(labels[used], classes)
        task: Task = Classification(np.array(classes, object))
        predicted = predicted.astype(int)
    else:
        y = as_numbers(labels[used], _WHAT).to_numpy()
        task = Regression()
    units = pd.factorize(layer.index[used])[0]
    doubts = list(_doubts(labels, y, predicted, task))
    if frame and frame.map != sheet.NO_MAP and not is_own:
        reason = (
            "The sample was drawn for another map. It holds for this one too if its labels are of the same "
            "quantity, on the same ground; check that."
        )
        doubts.append(Doubt(CAUTION, reason))
    notes = [*layer.attrs["notes"], *notes, *design_notes(stated, layer, ledger)]
    if ledger.counts():
        notes.append(f"Checked points left out: {ledger.describe()}.")
    if new := classes[len(checked_map.classes) :]:
        notes.append(f"The checked labels have classes that the map lacks: {', '.join(new[:8])}.")
    return Checked(
        layer=layer,
        ledger=ledger,
        design=read_weighted(
            stated,
            layer,
            ledger=ledger,
            units=units,
            hectares=checked_map.hectares,
            n_cells=checked_map.n_cells,
            is_cut=False,
        ),
        y=y,
        predicted=predicted,
        expected=at_points["expected_loss"].to_numpy()[used],
        at_maps=at_points[used],
        classes=classes,
        labelled=labelled_points(
            layer.geometry[used],
            trained=False,
            times=None if times is None else times[used],
            rows=points[sheet.TARGET_ROW].to_numpy()[used] if sheet.TARGET_ROW in points else None,
        ),
        sample=frame.sample if frame else None,
        notes=notes,
        doubts=doubts,
        files=tuple(map(Path, layer.attrs["files"])),
    )
