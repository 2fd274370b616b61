"""Predictions for samples that the model did not see: by refitting it, or as the user gave them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from spatialrisk.errors import InputError
from spatialrisk.models.failures import cause, model_failures
from spatialrisk.models.fitting import Fitted, is_thread_safe, make_model, quiet_learners
from spatialrisk.numerics.parallel import thread_map
from spatialrisk.progress import Progress, silent
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.faithful import check_refit, was_fitted
from spatialrisk.validation.plan import RANDOM, FoldPlan, Split, held_out_spans
from spatialrisk.validation.pool import Pool, describe_rows
from spatialrisk.validation.survey import Survey

Outcome = Predictions | str  # of one split: its test rows' predictions, or why the model failed


@dataclass(frozen=True, kw_only=True)
class HeldOut:
    """A row for each sample at each scale. Every estimate is a mean over these rows."""

    survey: Survey
    splits: list[Split]  # those on which the model did not fail
    table: pd.DataFrame  # sample, scale, fold
    predicted: Predictions
    at_cells: Predictions | None
    final: Fitted | None  # the model on all samples
    failures: tuple[str, ...]
    pool: Pool | None  # if the plan has surrogates

    @property
    def samples(self) -> np.ndarray:
        return self.table["sample"].to_numpy()

    @property
    def observed(self) -> np.ndarray:
        return self.survey.y[self.samples]

    def rows_of(self, scale: str) -> np.ndarray:
        """One scale's rows, in the order of their samples."""
        rows = np.flatnonzero(self.table["scale"] == scale)
        return rows[np.argsort(self.samples[rows])]

    def by_sample(self, values: np.ndarray) -> np.ndarray:
        """Each sample's value in the random folds. Where the model failed on its fold, their mean."""
        random = self.rows_of(RANDOM)
        found = np.full(len(self.survey.y), values[random].mean())
        found[self.samples[random]] = values[random]
        return found

    def tested_range(self) -> tuple[float, float]:
        """The range of the labels and the held-out predictions of an amount."""
        seen = np.append(self.survey.y, self.predicted.values)
        return float(seen.min()), float(seen.max())


def as_model(model: Any, survey: Survey) -> Any:
    """An unfitted copy of the model, made for this survey."""
    categorical = survey.encoder.categorical
    return make_model(model, survey.task, categorical=categorical, n=len(survey.y), seed=survey.seed)


def _collect(
    survey: Survey,
    plan: FoldPlan,
    outcomes: Sequence[Outcome],
    at_cells: Predictions | None = None,
    final: Fitted | None = None,
) -> HeldOut:
    succeeded = {at: outcome for at, outcome in enumerate(outcomes) if isinstance(outcome, Predictions)}
    splits = [plan.splits[at] for at in succeeded]
    folds = [
        pd.DataFrame({"sample": split.test, "scale": split.scale, "fold": split.fold}) for split in splits
    ]
    table = pd.concat(folds, ignore_index=True)
    predicted = Predictions.concatenate(list(succeeded.values()))
    pool = None
    if plan.views:
        pool = describe_rows(survey, table, predicted, at_cells, [plan.views[at] for at in (*succeeded, -1)])
    return HeldOut(
        survey=survey,
        splits=splits,
        table=table,
        predicted=predicted,
        at_cells=at_cells,
        final=final,
        failures=tuple(outcome for outcome in outcomes if isinstance(outcome, str)),
        pool=pool,
    )


@dataclass(frozen=True)
class Predictor:
    """The source of held-out predictions: the survey's given ones, or else `model`."""

    model: Any
    parallel: bool = True
    progress: Progress = silent

    def hold_out(self, survey: Survey, plan: FoldPlan) -> HeldOut:
        if survey.given:
            parts = [survey.given.at_samples[split.test] for split in plan.splits]
            return _collect(survey, plan, parts, at_cells=survey.given.at_cells)
        self.progress("Fitting the model", 0)
        final, at_cells = self.fit_on_all(survey)
        outcomes = self.refit(survey, plan.splits, step="Refitting on folds")
        random = [found for split, found in zip(plan.splits, outcomes, strict=True) if split.scale == RANDOM]
        failures = [found for found in random if isinstance(found, str)]
        if 2 * len(failures) > len(random):
            raise InputError(
                f"The model failed on most folds ({failures[0]}); use a model that can be refitted on "
                "part of the samples."
            )
        return _collect(survey, plan, outcomes, at_cells=at_cells, final=final)

    def with_predictions(self, survey: Survey, plan: FoldPlan, predicted: Predictions) -> HeldOut:
        """The same, where a search has already made the held-out predictions."""
        outcomes = [predicted[rows] for rows in held_out_spans(plan.splits)]
        final, at_cells = self.fit_on_all(survey)
        return _collect(survey, plan, outcomes, at_cells=at_cells, final=final)

    def check_as_given(self, survey: Survey) -> bool:
        """Refuse a fitted model that a refit does not reproduce. True if that took a fit."""
        as_model(self.model, survey)  # refuse what is no model, before looking into it
        if not was_fitted(self.model):
            return False
        self.fit_on_all(survey)
        return True

    def cross_predict(self, survey: Survey, splits: list[Split], step: str) -> HeldOut | None:
        """The same for further splits, without descriptors. None if the model fails on them all."""
        outcomes = self.refit(survey, splits, step)
        if all(isinstance(outcome, str) for outcome in outcomes):
            return None
        return _collect(survey, FoldPlan(splits), outcomes)

    def fit_on_all(self, survey: Survey) -> tuple[Fitted, Predictions]:
        """The final model, and its predictions at the cells."""
        model = as_model(self.model, survey)
        hint = "check that it suits these features and labels"
        if survey.encoder.categorical and not hasattr(model, "as_given"):  # R takes factors as they are
            hint = "encode its categorical columns in a Pipeline"
        with quiet_learners(), model_failures("the full data", f"{hint}, or give model= a name"):
            final = Fitted.fit(model, survey.samples, survey.y, survey.task).for_many_rows()
            check_refit(self.model, model, final, survey)
            return final, final.predict(survey.cells)

    def refit(self, survey: Survey, splits: list[Split], step: str) -> list[Outcome]:
        """A split on which the model fails is recorded, not fatal."""
        model = as_model(self.model, survey)
        parallel = self.parallel and is_thread_safe(model)
        libraries = ThreadpoolController()  # finding them is slow, so once for all folds
        done = count(1)

        def outcome(split: Split) -> Outcome:
            try:
                with libraries.limit(limits=1 if parallel else None, user_api="openmp"):
                    samples = survey.samples.only(split.features)
                    fitted = Fitted.refit(model, samples[split.train], survey.y[split.train], survey.task)
                    return fitted.predict(samples[split.test])
            except Exception as error:  # a user's model may raise anything
                return cause(error)
            finally:
                self.progress(step, next(done) / len(splits))

        with quiet_learners():
            return thread_map(outcome, splits) if parallel else [outcome(split) for split in splits]
