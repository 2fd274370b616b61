"""A search in plain words, from what its winner's record keeps of it."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from spatialrisk.results.facts import SearchFacts
from spatialrisk.results.record import Record
from spatialrisk.results.report.words import RATES, figure, metric_name, number, ranged

_NAMED = 8


def _differences(record: Record, *values: float) -> list[str]:
    return [f"{100 * value:.1f}" if record.metric in RATES else number(value) for value in values]


def _winner(search: SearchFacts) -> str:
    if search.kept:
        return f"The search keeps {search.winner}, since no other model or blend gained enough on it."
    if len(search.shares) == 1:
        return f"The winner is {search.winner}."
    members = (f"{share:.0%} {member}" for member, share in search.shares.items())
    return f"The winner is a blend: {'; '.join(members)}."


def _gain(record: Record, search: SearchFacts) -> str:
    sign = 1 if search.gain >= 0 else -1
    ends = sorted(sign * end for end in search.gain_interval)
    size, low, high = _differences(record, sign * search.gain, *ends)
    unit = " points" if record.metric in RATES else ""
    line = (
        f"Its {metric_name(record.metric)} is {size}{unit} {'better' if sign > 0 else 'worse'} than the "
        f"default forest's {figure(search.default_estimate, record.metric)} ({record.level * 100:g}% "
        f"paired interval: {low} to {high})"
    )
    if ends[0] <= 0:
        return f"{line}, so the difference is not certain."
    if sign < 0:
        return (
            f"{line}. That forest is only the yardstick here, and is the better model: add it to the models."
        )
    return f"{line}."


def outcome(record: Record) -> Iterator[str]:
    """The winner, and what it gained."""
    search = record.facts.search
    yield _winner(search)
    if search.n_offered > len(search.features):
        yield f"It uses {len(search.features)} of the {search.n_offered} predictors."
    elif search.selected:
        yield f"It keeps all {search.n_offered} predictors, since fewer did worse."
    if not search.is_default:
        yield _gain(record, search)


def importance_line(record: Record) -> str:
    shares = list(record.facts.search.importance.items())
    named = ", ".join(f"{name} {share:.0%}" for name, share in shares[:_NAMED])
    return f"What moves the map most over the target: {named}."


def candidate_table(record: Record) -> pd.DataFrame:
    table = pd.DataFrame(record.facts.search.candidates).set_index("model")
    figures = table.drop(columns="error").astype(float).dropna(subset="estimate")
    differences = figures[["difference", "difference_low", "difference_high"]].to_numpy()
    shown = {
        metric_name(record.metric): [figure(value, record.metric) for value in figures["estimate"]],
        "less the winner's": [ranged(*row, metric=record.metric) if row.any() else "" for row in differences],
        "share of the winner": [f"{share:.0%}" if share > 0 else "" for share in figures["share"]],
    }
    return pd.DataFrame(shown, list(figures.index))


def method(record: Record) -> Iterator[str]:
    """The sentences on a search for the methods paragraph."""
    if search := record.facts.tuning:
        chosen = ", and the predictors by backward elimination" if search.selected else ""
        yield (
            f"We chose the model from {search.n_candidates} candidates by stacking (Breiman 1996)"
            f"{chosen}, with held-out errors weighted toward the target. Each fold repeated that choice "
            "without its test samples."
        )
