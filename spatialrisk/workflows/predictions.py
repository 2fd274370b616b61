"""Where the losses come from: a model to refit, a column of predictions, or a finished map."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.risk.heldout import HeldOut, cross_predict, refit
from spatialrisk.risk.learners import make_model
from spatialrisk.risk.scales import RANDOM, Split
from spatialrisk.risk.survey import Predictions, Survey
from spatialrisk.splits.folds import codes, row_codes
from spatialrisk.workflows.labels import Reading
from spatialrisk.workflows.progress import Progress
from spatialrisk.workflows.study import Study


@dataclass(frozen=True)
class Refitted:
    survey: Survey
    model: Any
    parallel: bool
    progress: Progress

    @classmethod
    def of(cls, study: Study, model: Any, seed: int, parallel: bool, progress: Progress) -> Refitted:
        survey = study.survey
        ready = make_model(model, survey.classes is not None, survey.categorical, len(survey.y), seed)
        return cls(survey, ready, parallel, progress)

    @property
    def rows(self) -> np.ndarray:
        """Each used sample's row in `survey`."""
        return np.arange(len(self.survey.y))

    def hold_out(self, splits: list[Split]) -> HeldOut:
        self.progress("Fitting the model", 0)
        return refit(
            self.survey, self.model, splits, self.parallel, partial(self.progress, "Refitting on folds")
        )

    def extra(self, splits: list[Split]) -> HeldOut:
        return cross_predict(
            self.survey, self.model, splits, self.parallel, partial(self.progress, "Comparing methods")
        )


@dataclass(frozen=True)
class Given:
    survey: Survey
    rows: np.ndarray
    column: str
    reading: Reading
    at_samples: Predictions
    at_target: Predictions | None

    @classmethod
    def of(cls, study: Study, column: str, legend: Any) -> Given:
        survey, values, mapped = study.survey, study.used[column], study.target.cells.get(column)
        reading = Reading.of(survey.classes, pd.concat([values, study.target.predictions(column)]), legend)
        # A row that repeats another of its unit in everything adds nothing, so only one is kept.
        parts = [survey.samples.features[name] for name in survey.samples.features] + [
            survey.units,
            survey.y,
            values,
        ]
        parts += [] if survey.samples.time is None else [survey.samples.time]
        parts += [] if survey.samples.xy is None else list(survey.samples.xy.T)
        rows = row_codes(np.column_stack([codes(part) for part in parts]))
        first = np.unique(rows, return_index=True)[1]
        distinct = replace(
            survey,
            samples=survey.samples[first],
            y=survey.y[first],
            units=survey.units[first],
            classes=reading.classes,
        )
        return cls(
            distinct,
            rows,
            column,
            reading,
            reading(values)[first],
            None if mapped is None else reading(mapped),
        )

    def hold_out(self, splits: list[Split]) -> HeldOut:
        return HeldOut.given(
            [split for split in splits if split.scale == RANDOM], self.at_samples, self.at_target
        )
