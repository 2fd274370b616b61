"""Try every candidate on the same folds, and blend them if that really gains."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from spatialrisk.errors import InputError
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.own.blend import Blend, Member
from spatialrisk.progress import Progress
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.tuning.blending import blend_fairly
from spatialrisk.tuning.candidates import DEFAULT, Candidate
from spatialrisk.tuning.scorer import CandidateScorer
from spatialrisk.validation.heldout import Predictor, as_model
from spatialrisk.validation.plan import Split

REAL_GAIN = 1.0  # standard errors, as in the one-standard-error rule


@dataclass(frozen=True)
class Trials:
    predicted: dict[str, Predictions]  # at the held-out rows
    failures: dict[str, str]
    fits: int


@dataclass(frozen=True, kw_only=True)
class Choice:
    shares: dict[str, float]  # the largest first
    predicted: Predictions  # at the held-out rows, with the choice made anew for each split
    blended: Predictions  # the same for the blend, whether or not it won
    is_kept: bool  # the first candidate, since the blend gained too little


def try_candidates(
    candidates: list[Candidate],
    scorer: CandidateScorer,
    splits: list[Split],
    *,
    parallel: bool,
    progress: Progress,
) -> Trials:
    """One that fails on any fold is out, since errors on different rows could not be compared."""
    survey = scorer.held.survey
    predicted = {}
    failures = {}
    fits = 0
    for done, candidate in enumerate(candidates):
        if candidate.model == DEFAULT and splits is scorer.held.splits:
            predicted[candidate.name] = scorer.held.predicted
            continue

        def report(step: str, share: float, done: int = done) -> None:
            progress("Trying models", (done + share) / len(candidates))

        predictor = Predictor(candidate.model, parallel=parallel, progress=report)
        try:
            fits += predictor.check_as_given(survey)
            outcomes = predictor.refit(survey, splits, step="")
        except InputError as error:
            failures[candidate.name] = str(error)
            continue
        fits += len(splits)
        if causes := [outcome for outcome in outcomes if isinstance(outcome, str)]:
            failures[candidate.name] = f"It failed on {len(causes)} of {len(splits)} folds ({causes[0]})."
        else:
            predicted[candidate.name] = Predictions.concatenate(
                [each for each in outcomes if not isinstance(each, str)]
            )
    if not predicted:
        name, reason = next(iter(failures.items()))
        raise InputError(f"Every candidate failed. {name}: {reason}")
    return Trials(predicted, failures, fits)


def choose(trials: Trials, scorer: CandidateScorer, metric: Metric) -> Choice:
    task = scorer.held.survey.task
    observed = scorer.held.observed
    truth = task.truth(observed)
    shares, blended = blend_fairly(list(trials.predicted.values()), scorer)
    first, incumbent = next(iter(trials.predicted.items()))
    # Squares show a gain more surely than a count of errors does, but the metric must not lose by it.
    before, after = (((task.outputs(each) - truth) ** 2).sum(axis=1) for each in (incumbent, blended))
    is_real = scorer.standard_errors_gained(before, after) > REAL_GAIN
    is_real &= (
        scorer.standard_errors_gained(metric.loss(observed, incumbent), metric.loss(observed, blended)) > 0
    )
    if not is_real or shares[0] == 1:
        return Choice(shares={first: 1.0}, predicted=incumbent, blended=blended, is_kept=True)
    ranked = sorted(zip(trials.predicted, shares.tolist(), strict=True), key=lambda pair: -pair[1])
    return Choice(
        shares={name: share for name, share in ranked if share},
        predicted=blended,
        blended=blended,
        is_kept=False,
    )


def winning_model(
    choice: Choice, candidates: list[Candidate], scorer: CandidateScorer, features: tuple[str, ...] | None
) -> Any:
    """The winner, unfitted."""
    survey = scorer.held.survey
    models = {candidate.name: candidate.model for candidate in candidates}
    members = [Member(name, as_model(models[name], survey), share) for name, share in choice.shares.items()]
    if len(members) == 1 and features is None:
        return members[0].model
    return Blend(members, features=features, is_classes=survey.task.is_classes)
