"""Predictions for samples that the model did not see: by refitting it, or as the user gave them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from spatialrisk.errors import InputError
from spatialrisk.numerics.parallel import thread_map
from spatialrisk.risk.learners import Fitted, cause, quiet_learners
from spatialrisk.risk.scales import RANDOM, Split
from spatialrisk.risk.survey import Predictions, Survey


@dataclass(frozen=True)
class HeldOut:
    splits: Sequence[Split]
    predictions: Sequence[Predictions | None]  # for each split's test rows; None where the model failed
    target: Predictions | None = None  # at the target's sampled cells
    final: Fitted | None = None  # the model on all samples
    failures: tuple[str, ...] = ()

    @classmethod
    def given(cls, splits: Sequence[Split], samples: Predictions, target: Predictions | None) -> HeldOut:
        return cls(splits, [samples[split.test] for split in splits], target)

    def parts(self, scale: str | None = None) -> list[tuple[Split, Predictions]]:
        pairs = zip(self.splits, self.predictions, strict=True)
        return [
            (split, found) for split, found in pairs if found is not None and scale in (None, split.scale)
        ]

    def at(self, scale: str) -> tuple[np.ndarray, Predictions]:
        """The rows that one scale predicted, in their order, and those predictions."""
        splits, found = zip(*self.parts(scale), strict=True)
        rows = np.concatenate([split.test for split in splits])
        chances = [part.probabilities for part in found]
        joined = Predictions(
            np.concatenate([part.values for part in found]),
            None if any(c is None for c in chances) else np.vstack(chances),
        )
        return np.sort(rows), joined[np.argsort(rows)]


def cross_predict(
    survey: Survey, model: Any, splits: Sequence[Split], parallel: bool, progress: Callable[[float], None]
) -> HeldOut:
    """Refit on each split. A split on which the model fails is recorded, not fatal."""
    features, labels, done = survey.samples.features, survey.labels, count(1)

    def run(split: Split) -> Predictions | str:
        try:
            with threadpool_limits(1 if parallel else None, "openmp"):
                fitted = Fitted.fit(model, features.iloc[split.train], labels[split.train], survey.classes)
                return fitted.predict(features.iloc[split.test])
        except Exception as error:  # a user's model may raise anything
            return cause(error)
        finally:
            progress(next(done) / len(splits))

    parallel = parallel and getattr(model, "thread_safe", True)
    with quiet_learners():
        results = thread_map(run, splits) if parallel else list(map(run, splits))
    failures = tuple(result for result in results if isinstance(result, str))
    return HeldOut(
        splits, [None if isinstance(result, str) else result for result in results], failures=failures
    )


def refit(
    survey: Survey, model: Any, splits: Sequence[Split], parallel: bool, progress: Callable[[float], None]
) -> HeldOut:
    """Fit on all samples to predict the target, then on each split."""
    try:
        with quiet_learners():
            final = Fitted.fit(model, survey.samples.features, survey.labels, survey.classes).for_many_rows()
            target = final.predict(survey.target.features)
    except Exception as error:
        hint = (
            "encode its categorical columns in a Pipeline"
            if survey.categorical
            else "check that it suits these features and labels"
        )
        raise InputError(
            f"The model failed on the full data ({cause(error)}); {hint}, or name a --model."
        ) from error
    held = cross_predict(survey, model, splits, parallel, progress)
    if 2 * len(held.parts(RANDOM)) < sum(split.scale == RANDOM for split in splits):
        raise InputError(
            f"The model failed on most folds ({held.failures[0]}); use a model that can be refitted on "
            f"part of the samples."
        )
    return HeldOut(splits, held.predictions, target, final, held.failures)
