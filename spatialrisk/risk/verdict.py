"""How far an estimate can be trusted, why, and what to do about it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from spatialrisk.metrics.losses import squared_error
from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.design import Design
from spatialrisk.risk.estimate import JUDGED_LEVEL, Estimate
from spatialrisk.risk.fitted import WIDTHS, Widths
from spatialrisk.risk.matched.coverage import Coverage
from spatialrisk.risk.matched.estimator import MatchedEstimate
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.wording import readable

RELIABLE, CAUTION, UNRELIABLE = VERDICTS = ("reliable", "caution", "unreliable")
# Shares of the target, from which the verdict notes them.
_OUTSIDE = 0.15
_GAP = 0.125
_MOST = 0.5
_HEAVY_TAIL = 0.13  # of `Terms.tail`: a Hill index of 1.1 among 200 samples
# Effective sample sizes.
_FEW = 50
_TOO_FEW = 10
_REACH = 0.4  # how far any other interval than the default one may reach above the error, as a share of it
# An interval of error rates that is no wider than this is of use, whatever the ratio of its ends.
_SLIGHT = 0.05
_OF_WIDTH = {
    CAUTION: "The interval is wide, so quote it with the estimate.",
    UNRELIABLE: "The interval is very wide, so quote its ends and not the estimate alone.",
}
# Shares of a probability sample.
_SOME_LOST = 0.05
_MANY_LOST = 1 / 3


class Doubt(NamedTuple):
    verdict: str
    reason: str


class Verdict(NamedTuple):
    word: str
    reasons: tuple[str, ...]
    doubts: tuple[Doubt, ...] = ()


def decide(doubts: Iterable[Doubt], otherwise: str) -> Verdict:
    """The gravest doubt decides. One whose verdict is "reliable" is only a remark."""
    ranked = sorted(doubts, key=lambda doubt: -VERDICTS.index(doubt.verdict))
    if not ranked or ranked[0].verdict == RELIABLE:
        return Verdict(RELIABLE, tuple(dict.fromkeys([otherwise, *(doubt.reason for doubt in ranked)])))
    return Verdict(ranked[0].verdict, tuple(doubt.reason for doubt in ranked), doubts=tuple(ranked))


def _length(distance: float, unit: str) -> str:
    if unit == "m" and distance >= 2000:
        return _length(distance / 1000, "km")
    return f"{readable(distance, 2)} {unit}"


def doubts_of_applicability(outside_share: float) -> Iterator[Doubt]:
    if outside_share > _OUTSIDE:
        yield Doubt(
            UNRELIABLE if outside_share > _MOST else CAUTION,
            f"{outside_share:.0%} of the target is outside the area of applicability: its predictors are "
            "unlike any sample's. Mask it with the applicability map, or add samples there.",
        )


def doubts_of_reach(coverage: Coverage, outside_share: float) -> Iterator[Doubt]:
    yield from doubts_of_applicability(outside_share)
    if coverage.far > _GAP:
        yield Doubt(
            UNRELIABLE if coverage.far > _MOST else CAUTION,
            f"{coverage.far:.0%} of the target is farther from the samples than any distance that could be "
            "tested, and the relation between predictors and label may differ there. Collect samples in the "
            "target, or cut it to the sampled region.",
        )
    if coverage.untested > _MOST:
        yield Doubt(
            CAUTION,
            f"{coverage.untested:.0%} of the target lies in gaps between the samples, and nothing "
            "shows how large the map's error is there. Add samples in the gaps; spatialrisk can suggest "
            "where.",
        )
    if coverage.later > _GAP:
        yield Doubt(
            CAUTION,
            f"{coverage.later:.0%} of the target is further in time from the samples than could be tested. "
            "Add samples nearer those dates.",
        )


def _judged_interval(matched: MatchedEstimate) -> tuple[float, float]:
    """The interval of the RMSE or the error rate at one level, so that no option moves the verdict."""
    low, high = matched.judged_interval
    return (low, min(high, 1)) if matched.terms.binary else (low**0.5, high**0.5)


def verdict_of_width(low: float, high: float, *, rate: bool, by: Widths = WIDTHS["error"]) -> str:
    """The ratio of an interval's ends is the best single sign of how far off its estimate will be."""
    if high <= by.narrow * low:
        return RELIABLE
    slight = rate and high - low <= _SLIGHT
    return CAUTION if high <= by.wide * low or slight else UNRELIABLE


def verdict_of_score(low: float, high: float, by: Widths) -> str:
    """AUC and F1 lie between 0 and 1, and are judged by how much of that range their interval spans."""
    if high - low <= by.narrow:
        return RELIABLE
    return CAUTION if high - low <= by.wide else UNRELIABLE


def _causes_of_width(matched: MatchedEstimate, unit: str) -> Iterator[str]:
    coverage = matched.coverage
    if coverage.gap > _GAP and coverage.distances and coverage.untested <= _MOST:
        to_samples, spacing = (_length(distance, unit) for distance in coverage.distances)
        yield (
            f"{coverage.gap:.0%} of the target lies in gaps between the samples: a typical cell is "
            f"{to_samples} from one, while they are {spacing} from each other. The estimate allows for that, "
            "but samples in the gaps would make it firmer."
        )
    if coverage.feature_gap > _GAP:
        yield (
            f"{coverage.feature_gap:.0%} of the target has predictor values that the samples cover only "
            "thinly. Add samples where the dissimilarity is high."
        )
    if matched.terms.tail > _HEAVY_TAIL:
        yield "A few samples have huge errors, and the target may hold worse. Check their labels."
    if coverage.patches > _MOST:
        yield (
            "The samples lie in patches of one class, as training areas do, and so leave out the mixed "
            "ground where maps err most. Add samples at random places."
        )


def doubts_of_width(matched: MatchedEstimate, unit: str) -> Iterator[Doubt]:
    """`matched` is the estimate of the task's default metric."""
    verdict = verdict_of_width(*_judged_interval(matched), rate=matched.terms.binary)
    if verdict == RELIABLE:
        return
    yield Doubt(verdict, _OF_WIDTH[verdict])
    for cause in list(_causes_of_width(matched, unit)) or ["More samples would narrow the interval."]:
        yield Doubt(CAUTION, cause)


def doubts_of_ends(figure: tuple[float, float, float], metric: Metric, level: float) -> Iterator[Doubt]:
    """The same rule for any mean loss and the ends of its interval."""
    mean, *ends = figure
    power = ndtri((1 + JUDGED_LEVEL) / 2) / ndtri((1 + level) / 2)
    low, high = mean * (np.array(ends) / mean) ** power if mean else ends
    if metric.loss is squared_error:
        low = low**0.5
        high = high**0.5
    if high and (verdict := verdict_of_width(low, high, rate=metric.binary)) != RELIABLE:
        yield Doubt(verdict, f"{_OF_WIDTH[verdict]} More labels would narrow it.")


def doubts_of_own_width(estimate: Estimate, metric: Metric) -> Iterator[Doubt]:
    """Judge the width for the methods and metrics whose errors the benchmark has not measured."""
    error = estimate.mean
    top = estimate.judged_interval[1]
    if metric.transform == "root":
        error = metric.figure(error)
        top = metric.figure(top)
    if metric.binary:
        top = min(top, 1)
    if top - error > _REACH * abs(error) > 0:
        yield Doubt(
            CAUTION, "The interval is wide, so quote it with the estimate. More samples would narrow it."
        )


def doubts_of_score(scored: Estimate, metric: Metric) -> Iterator[Doubt]:
    verdict = verdict_of_score(*scored.judged_interval, WIDTHS[metric.name])
    if verdict != RELIABLE:
        yield Doubt(verdict, f"{_OF_WIDTH[verdict]} More samples of the rarest classes would narrow it.")


def doubts_of_method(estimate: Estimate, matched: MatchedEstimate) -> Iterator[Doubt]:
    """Weights on random folds cannot see a loss that grows with distance, nor can their interval."""
    low, high = matched.judged_interval
    if estimate is not matched and not low <= estimate.mean <= high:
        yield Doubt(
            CAUTION,
            f"The estimate by {estimate.method} lies outside the 90% interval of the default method, which "
            "also tests the model at a distance. Compare the two.",
        )


def doubts_of_precision(estimate: Estimate, n_units: int) -> Iterator[Doubt]:
    if estimate.ess < _FEW:
        fix = "Draw a larger sample" if estimate.method == "design" else "Add samples at new places"
        yield Doubt(
            UNRELIABLE if estimate.ess < _TOO_FEW else CAUTION,
            f"The {n_units:,} independent samples are worth only {estimate.ess:.0f} well-placed ones (their "
            f"effective sample size). {fix}.",
        )
    if not estimate.converged:
        yield Doubt(
            CAUTION,
            "The search for the weights stopped early, so they are approximate. Compare with another method.",
        )


def doubts_of_losses(held: HeldOut, losses: np.ndarray, lost_classes: Sequence[str]) -> Iterator[Doubt]:
    if not losses.any():
        yield Doubt(
            CAUTION,
            "Every held-out error is zero. Check that the label is not constant, and that no feature or "
            "prediction is a copy of it.",
        )
    if held.failures:
        yield Doubt(
            CAUTION,
            f"The model failed on {len(held.failures)} folds of the cross-validation, which were left out "
            f"({held.failures[0]}). Check the model.",
        )
    if lost_classes:
        yield Doubt(
            CAUTION,
            f"Every sample of the class {', '.join(lost_classes[:8])} was left out, so errors on that class "
            "are not counted. Add samples of it where the predictors have data.",
        )
    if losses.any():
        yield from held.survey.task.doubts_of_labels(held)


def _doubts_of_nonresponse(design: Design) -> Iterator[Doubt]:
    counts = design.nonresponse.counts
    lost = sum(counts.values())
    planned = lost + len(design.shares)
    causes = ", ".join(f"{count:,} {cause}" for cause, count in counts.items())
    opening = f"{lost:,} samples were left out, of the design's {planned:,} ({causes})"
    if lost > _SOME_LOST * planned and design.nonresponse.unreached:
        yield Doubt(
            CAUTION,
            f"{opening}. By their ids they are the last in the sheet's random order, which costs precision "
            "and biases nothing. Label them to narrow the interval.",
        )
    elif lost > _SOME_LOST * planned:
        yield Doubt(
            UNRELIABLE if lost > _MANY_LOST * planned else CAUTION,
            f"{opening}, which biases the estimate unless they are missing at random. Recover them.",
        )
    elif lost:
        yield Doubt(RELIABLE, f"{opening}, too few to matter much.")


def doubts_of_design(design: Design) -> Iterator[Doubt]:
    if singletons := design.singleton_strata():
        yield Doubt(
            CAUTION,
            f"The stratum {' and '.join(singletons[:8])} has only one sample, so its variance is a guess. "
            "Add a second, or merge it with another.",
        )
    if design.cover < 1:
        yield Doubt(
            CAUTION,
            f"The probability sample was drawn from {design.cover:.0%} of the target, and its figures hold "
            "only there. Cut the target to that area, or sample the rest.",
        )
    yield from _doubts_of_nonresponse(design)
