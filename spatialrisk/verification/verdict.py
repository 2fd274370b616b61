"""The verdict and the notes on an estimate that was joined with checked labels."""

from __future__ import annotations

import pandas as pd

from spatialrisk.metrics.metric import Metric
from spatialrisk.results.record import Record
from spatialrisk.results.report import words
from spatialrisk.risk import verdict as rules
from spatialrisk.verification.checked import Checked
from spatialrisk.verification.joining import MeanLoss
from spatialrisk.verification.totals import JoinedMeans

_ON_MAPS = (
    "The maps of errors, intervals and probabilities follow the labels too. The prediction is as it was."
)
_OUTDATED = (  # what a verified result of format 2 says
    "The maps are still those of the first estimate: do not rely on its errors or intervals.",
    "The maps are those of the first estimate.",
)


def _shown(table: pd.DataFrame, row: str, metric: str) -> str:
    value, low, high = table.loc[row, ["estimate", "low", "high"]]
    return words.ranged(value, low, high, metric=metric)


def compare_with_first(
    first: Record, table: pd.DataFrame, sample: Checked, conflict: bool, totals: JoinedMeans
) -> rules.Doubt:
    own, before = (_shown(table, row, first.metric) for row in ("design", "first"))
    figures = f"alone they give {own}, and without them it was {before}"
    if not (conflict or totals.conflict):
        return rules.Doubt(
            rules.RELIABLE, f"The {len(sample.y):,} labels agree with the first estimate: {figures}."
        )
    subject = "the error" if conflict else "the areas" if sample.classes else "a mean"
    return rules.Doubt(
        rules.CAUTION,
        f"The {len(sample.y):,} labels contradict the first estimate of {subject}, so they decide. For the "
        f"{words.metric_name(first.metric)}, {figures}. The relation between predictors and label "
        "may differ in the target, or the labels may have been measured in another way; check which.",
    )


def judge(
    first: Record,
    sample: Checked,
    suspects: list[rules.Doubt],
    joined: MeanLoss,
    metric: Metric,
    comparison: rules.Doubt,
) -> rules.Verdict:
    doubts = [
        comparison,
        *suspects,
        *rules.doubts_of_design(sample.design),
        *rules.doubts_of_ends(joined, metric, first.level),
    ]
    if sample.design.cover < 1 and first.verdict != rules.RELIABLE:  # the rest has only the first estimate
        doubts += [rules.Doubt(first.verdict, reason) for reason in first.reasons]
    return rules.decide(dict.fromkeys(doubts), otherwise=comparison.reason)


def doubts_of_totals(first: Record, sample: Checked, suspects: list[rules.Doubt]) -> list[rules.Doubt]:
    doubts = [*suspects, *rules.doubts_of_design(sample.design)]
    if sample.design.cover < 1 and first.totals_verdict not in (None, rules.RELIABLE):
        doubts += [rules.Doubt(first.totals_verdict, reason) for reason in first.totals_reasons or ()]
    return list(dict.fromkeys(doubts))


def joined_notes(first: Record, sample: Checked) -> tuple[str, ...]:
    kept = (note for note in first.notes if note not in _OUTDATED)
    return tuple(dict.fromkeys([*sample.notes, _ON_MAPS, *kept]))
