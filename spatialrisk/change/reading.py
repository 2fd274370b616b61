"""From two maps and two columns of labels to the study of one map: that of their change."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from spatialrisk.errors import InputError
from spatialrisk.geo.areas import HECTARE
from spatialrisk.io.layers.opening import require_columns
from spatialrisk.io.output.layers import with_columns
from spatialrisk.io.stacks.stack import Band
from spatialrisk.models.encoding import level_name
from spatialrisk.models.limits import Limits
from spatialrisk.progress import Progress
from spatialrisk.risk.verdict import CAUTION, RELIABLE, UNRELIABLE, Doubt
from spatialrisk.scans.census import Census
from spatialrisk.scans.dates import ARROW, DATES, Dates
from spatialrisk.study.checks.agreement import doubts_of_axes
from spatialrisk.study.checks.suspects import doubts_of_fill
from spatialrisk.study.columns.cleaning import clean_samples
from spatialrisk.study.columns.labels import check_not_row_numbers, read_labels
from spatialrisk.study.columns.values import as_numbers
from spatialrisk.study.inputs import Inputs
from spatialrisk.study.legends.colours import class_colours, transition_colours
from spatialrisk.study.legends.given import Decoder, Legend, translated, unnamed
from spatialrisk.study.legends.pairs import read_pairs
from spatialrisk.study.legends.several import check_codes_agree, legend_of_each
from spatialrisk.study.request import MAPPED, Request
from spatialrisk.study.samples import with_raster_values
from spatialrisk.study.study import Study, read_study
from spatialrisk.tasks.base import Task
from spatialrisk.wording import listed, readable

_SHIFTED = 0.1  # of the disagreement. Between maps that are in register, no move takes any away.
_LEAST_IN_ORDER = 0.35  # of the samples. A useless map has half, give or take what clusters add.
_LEAST_AGREEMENT = 0.15
_UNLIKELY = 0.01
_ONE_DATE = 0.005  # of the ground: a ragged edge


@dataclass(frozen=True, kw_only=True)
class _Date:
    band: Band
    census: Census
    legend: Legend | None
    labels: pd.Series
    at_samples: pd.Series  # the map's values

    @property
    def name(self) -> str:
        return self.band.name

    @property
    def values(self) -> pd.Series:
        return pd.concat([pd.Series(self.census.distinct), self.at_samples.dropna()]).drop_duplicates()

    def decoder(self, task: Task) -> Decoder:
        try:
            decoder = task.decoder(self.at_samples.dropna(), self.values, self.legend, self.band.classes)
        except InputError as error:
            raise InputError(f"In the map {self.name}: {error}") from error
        if task.is_classes and not decoder.has_codes:
            raise InputError(f"The map {self.name} holds probabilities; turn them into classes first.")
        if self.legend and not task.is_classes:
            raise InputError("legend= is for classes; leave it out, or set task= to classification.")
        return decoder

    def class_names(self, decoder: Decoder) -> dict[float, str]:
        positions = decoder(self.values.to_frame(decoder.column)).values
        return dict(zip(self.values, np.array(decoder.task.names)[positions].tolist(), strict=True))

    def doubts(self, decoder: Decoder, y: pd.Series) -> list[Doubt]:
        """Those that `assess` would have of this date's map, for the labels `y` as the task reads them."""
        known = y.notna() & self.at_samples.notna()
        if not known.any():
            return []
        mapped = self.at_samples[known]
        observed = y[known].to_numpy(int if decoder.task.is_classes else float)
        cells = pd.concat([self.census.values[self.name], self.values.agg(["min", "max"])])
        doubts = [
            *doubts_of_fill(
                f"the label {self.labels.name!r}",
                self.labels[known],
                None,
                verdict=UNRELIABLE,
                zero_is_data=True,
            ),
            *doubts_of_fill(
                "the map",
                mapped,
                cells,
                verdict=UNRELIABLE,
                zero_is_data=bool((self.labels == 0).any() or self.legend or self.band.classes),
                labels=None if decoder.task.is_classes else observed,
            ),
        ]
        predicted = decoder(mapped.to_frame(decoder.column)).values
        doubts += decoder.task.doubts_of_predictions(observed, predicted, filled=bool(doubts))
        doubts = doubts or list(_doubts_of_rows(observed, predicted, decoder.task))
        return [Doubt(doubt.verdict, f"At the date {self.name}: {doubt.reason}") for doubt in doubts]


def _doubts_of_rows(observed: np.ndarray, predicted: np.ndarray, task: Task) -> Iterator[Doubt]:
    """Few maps of one date are no better than chance, but labels in the wrong rows are.

    The agreement is Lin's concordance, which for classes is Cohen's kappa.
    """
    sides = [task.truth(observed), task.truth(predicted)]
    by_chance = np.sum(np.var(sides, axis=1)) + np.sum(np.diff(np.mean(sides, axis=1), axis=0) ** 2)
    disagreement = np.sum(np.diff(sides, axis=0) ** 2) / len(observed)
    if np.ptp(observed) and np.ptp(predicted) and disagreement > (1 - _LEAST_AGREEMENT) * by_chance:
        yield Doubt(
            UNRELIABLE,
            "The labels agree with the map hardly better than chance, so every disagreement counts as missed "
            "change. Check that they are in the right rows, and that the points are in the right place.",
        )


def _named(labels: pd.Series, legend: Legend | None) -> pd.Series:
    """Labels that are the map's codes get the legend's names."""
    own = set(map(level_name, labels.dropna().unique()))
    if legend and own & set(legend) and not own & set(map(level_name, legend.values())):
        return translated(labels, legend)
    return labels


def _read_dates(
    inputs: Inputs, request: Request, dates: Dates, censuses: Sequence[Census]
) -> Iterator[_Date]:
    require_columns(inputs.samples, request.labels, "the samples", "labels")
    places = inputs.samples[["geometry"]]
    at_samples = with_raster_values(places, dates.stack)
    legends = legend_of_each(request.legend, DATES)
    for band, census, column, stated in zip(
        dates.stack.bands, censuses, request.labels, legends, strict=True
    ):
        legend = None
        if stated is not None:
            legend = read_pairs(stated, "legend", keys=census.distinct, encoding=request.encoding)
        labels = clean_samples(inputs.samples, replace(request, label=column), [])[0][column]
        check_not_row_numbers(labels)
        if labels.isna().all():
            raise InputError(f"The column {column!r} is empty; fill in what was observed at that date.")
        yield _Date(
            band=band,
            census=census,
            legend=legend,
            labels=_named(labels, legend).reset_index(drop=True),
            at_samples=at_samples[band.name].reset_index(drop=True),
        )


def _read_task(each: Sequence[_Date], request: Request) -> tuple[Task, list[pd.Series]]:
    """The task of one date, and each date's labels as numbers. A class may occur at only one of them."""
    name = " and ".join(request.labels)
    both = pd.concat([date.labels for date in each], ignore_index=True).to_frame(name)
    used = both[name].notna().to_numpy()
    task, y, _ = read_labels(both, used, replace(request, label=name, unit=None, colours=None))
    numbers = pd.Series(y, both.index[used]).reindex(both.index).to_numpy()
    return task, [pd.Series(half) for half in np.split(numbers, 2)]


def _check_order(each: Sequence[_Date], decoders: Sequence[Decoder], labels: Sequence[pd.Series]) -> None:
    """Refuse labels that clearly fit the maps better the other way round, by a sign test."""
    known = pd.concat([*labels, *(date.at_samples for date in each)], axis=1).notna().all(axis=1)
    if not known.any():
        return
    observed = np.array([y[known] for y in labels])
    mapped = np.array(
        [
            decoder(date.at_samples[known].to_frame(decoder.column)).values
            for date, decoder in zip(each, decoders, strict=True)
        ]
    )
    if decoders[0].task.is_classes:
        votes = (mapped == observed).sum(axis=0) - (mapped == observed[::-1]).sum(axis=0)
    else:  # a map's bias or scale says nothing of the order
        mapped = mapped * observed.std(axis=1, keepdims=True) / mapped.std(axis=1, keepdims=True).clip(1e-100)
        changes = np.diff([observed, mapped], axis=1)[:, 0]
        votes = np.prod(changes - np.median(changes, axis=1, keepdims=True), axis=0)
    if bdtr((votes > 0).sum(), (votes != 0).sum(), _LEAST_IN_ORDER) < _UNLIKELY:
        first, second = (date.labels.name for date in each)
        raise InputError(
            f"The labels {first!r} fit the map after, and {second!r} the map before, so losses would be read "
            "as gains. Give the first date first, in labels= and in before=."
        )


def _check_known(each: Sequence[_Date], mapped: Sequence[Mapping[float, str]]) -> None:
    """A label such as "cloud", or a slip of the pen, would count as a change of class."""
    listed_names = (level_name(name) for date in each for name in (date.legend or {}).values())
    classes = sorted({*listed_names, *(name for own in mapped for name in own.values())})
    for date in each:
        if strangers := unnamed(date.labels.dropna().drop_duplicates(), classes):
            raise InputError(
                f"The column {date.labels.name!r} has {listed(map(repr, strangers))}, which is none of the "
                f"classes ({listed(classes)}), and would count as change. Correct it, or leave it blank if "
                "the point could not be labelled. If it is a class that the maps lack, give it an unused "
                "code in legend=."
            )


def _doubts_of_pair(dates: Dates, censuses: Sequence[Census], study: Study) -> Iterator[Doubt]:
    shift = dates.likeliest_shift(study.target.area, study.seed)
    if shift.share > _SHIFTED:
        yield Doubt(
            CAUTION,
            f"The maps seem to be shifted by a cell: moving the second one {shift.direction} would take away "
            f"{shift.share:.0%} of their disagreement. That is no change on the ground; align them.",
        )
    ground = study.target.square_metres
    sizes = [census.area if ground else census.cells for census in censuses]
    shared = ground or study.target.size
    lone = sum(sizes) - 2 * shared
    if (share := lone / (lone + shared)) > 1e-9:
        size = f"{readable(lone / HECTARE, 3)} ha" if ground else f"{lone:,} cells"
        yield Doubt(
            CAUTION if share > _ONE_DATE else RELIABLE,
            f"{size} ({share:.1%} of the ground) are mapped at only one date, so any change there is not "
            "counted. If nodata stands for a class, give it a value.",
        )


def read_change(inputs: Inputs, request: Request, *, seed: int, progress: Progress) -> tuple[Study, Dates]:
    """`inputs.maps` holds the two dates."""
    dates = Dates.of(*inputs.maps.values())
    doubts_of_axes(inputs, dates.stack, needs_rasters=True)  # which refuses samples that lie elsewhere
    censuses = dates.censuses(inputs.area, seed, progress)
    each = list(_read_dates(inputs, request, dates, censuses))
    task, (before, after) = _read_task(each, request)
    decoders = [date.decoder(task) for date in each]
    _check_order(each, decoders, (before, after))
    doubts = [
        doubt
        for date, decoder, y in zip(each, decoders, (before, after), strict=True)
        for doubt in date.doubts(decoder, y)
    ]
    settled: dict[str, Any]
    if task.is_classes:
        names = [date.class_names(decoder) for date, decoder in zip(each, decoders, strict=True)]
        _check_known(each, names)
        if each[0].legend == each[1].legend:
            check_codes_agree({date.name: date.band for date in each}, names)
        dates = dates.with_classes(names, task.names)
        by_position = dict(enumerate(task.names))
        labels = before.map(by_position) + ARROW + after.map(by_position)
        settled = {"label": "transition", "unit": None, "colours": None}
    else:
        labels = as_numbers(after - before, "the samples")
        settled = {"label": "change", "limits": Limits(-np.inf, np.inf)}

    samples = with_columns(inputs.samples, labels.to_frame(settled["label"]))
    study = read_study(
        replace(inputs, samples=samples, map=dates.as_map(), maps={}),
        replace(request, task=task.name, legend=None, **settled),
        seed=seed,
        progress=progress,
    )
    dates.check_changed(study.target.distinct(MAPPED).to_numpy())
    doubts += _doubts_of_pair(dates, censuses, study)
    ours = transition_colours(study.task.names)
    study = replace(
        study,
        colours=class_colours(request.colours, study.task, of_map=ours, encoding=request.encoding),
        suspects=[*(doubt for doubt in doubts if doubt.verdict != RELIABLE), *study.suspects],
        notes=[*study.notes, *(doubt.reason for doubt in doubts if doubt.verdict == RELIABLE)],
    )
    return study, dates
