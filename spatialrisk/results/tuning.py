"""The result of `tune`, and the figures of its search."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import pandas as pd

from spatialrisk.arguments import PathLike
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.explaining import importances, probe_cells
from spatialrisk.progress import Progress, silent
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.facts import SearchFacts
from spatialrisk.results.report import tuning as words
from spatialrisk.results.report.notebook import Summarised
from spatialrisk.results.report.pictures import intervals, plots
from spatialrisk.risk.estimate import Estimate
from spatialrisk.risk.fitted import GAIN_WIDENING
from spatialrisk.risk.ranking import paired_difference
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.tuning.candidates import Budget
from spatialrisk.tuning.scorer import CandidateScorer
from spatialrisk.tuning.search import Choice, Trials
from spatialrisk.tuning.selection import Selection
from spatialrisk.validation.heldout import HeldOut

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BLEND = "blend"
_YARDSTICK = "default forest"
_FIGURES = ["estimate", "difference", "difference_low", "difference_high"]


@dataclass(frozen=True, kw_only=True)
class Search:
    """A finished search. `held` and `estimate` are the winner's."""

    budget: Budget
    scorer: CandidateScorer
    trials: Trials
    choice: Choice
    held: HeldOut
    estimate: Estimate
    metric: Metric
    level: float
    selection: Selection
    select_features: bool

    @property
    def winner(self) -> str:
        return next(iter(self.choice.shares)) if len(self.choice.shares) == 1 else _BLEND

    def _against_winner(self, predicted: Predictions) -> dict[str, float]:
        """The shared weights give ratios between models; the winner's own estimate gives their level."""
        own, winners = (
            self.metric.loss(self.held.observed, each) for each in (predicted, self.choice.predicted)
        )
        weighted = self.scorer.mean(winners).mean
        scale = self.estimate.mean / weighted if min(weighted, self.estimate.mean) > 0 else 1.0
        one, other = (
            self.scorer.mean(self.estimate.mean + scale * (losses - weighted)) for losses in (own, winners)
        )
        difference = paired_difference(
            one,
            other,
            self.metric,
            blocks=self.scorer.matched.blocks,
            level=self.level,
            widening=GAIN_WIDENING,
        )
        figure = float(self.metric.figure(self.estimate.mean)) + difference[0]
        return dict(zip(_FIGURES, (figure, *difference), strict=True))

    def _table(self) -> pd.DataFrame:
        """The winner first, then the others by their error."""
        predicted = dict(self.trials.predicted)
        if not any(each is self.scorer.held.predicted for each in predicted.values()):
            predicted[_YARDSTICK] = self.scorer.held.predicted
        if len(self.trials.predicted) > 1 and self.choice.is_kept:
            predicted[_BLEND] = self.choice.blended
        predicted[self.winner] = self.choice.predicted
        table = pd.DataFrame({name: self._against_winner(each) for name, each in predicted.items()}).T
        order = table["difference"].mul(self.metric.derivative(1.0)).sort_values(kind="stable").index
        table = table.reindex([self.winner, *order.drop(self.winner), *self.trials.failures])
        table["share"] = pd.Series(self.choice.shares | {self.winner: 1.0}).reindex(
            table.index, fill_value=0.0
        )
        table["error"] = [self.trials.failures.get(name, "") for name in table.index]
        return table.rename_axis("model")

    def notes(self) -> Iterator[str]:
        for name, reason in self.trials.failures.items():
            yield f"The candidate {name} was left out. {reason}"
        if self.select_features and not self.selection.fits:
            yield "There is only one predictor, so there was none to choose."

    def facts(self) -> SearchFacts:
        assert self.held.final is not None
        survey = self.held.survey
        default = self._against_winner(self.scorer.held.predicted)
        sign = self.metric.derivative(1.0) > 0  # a gain is positive, whichever way the metric runs
        gain, *ends = (default[name] if sign else -default[name] for name in _FIGURES[1:])
        default_fits = len(self.held.splits) + 1
        return SearchFacts(
            winner=self.winner,
            shares=self.choice.shares,
            kept=self.choice.is_kept,
            is_default=self.choice.predicted is self.scorer.held.predicted,
            gain=gain,
            gain_interval=sorted(ends),
            default_estimate=default["estimate"],
            features=list(self.held.survey.samples.features),
            n_offered=self.scorer.held.survey.samples.features.shape[1],
            selected=bool(self.selection.fits),
            importance=importances(self.held.final.outputs, probe_cells(survey.cells, survey.seed)),
            candidates=self._table().reset_index().to_dict("records"),
            n_candidates=len(self.budget.candidates),
            untried=self.budget.untried,
            n_fits=default_fits + self.selection.fits + self.trials.fits + len(self.choice.shares),
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Tuning(Summarised):
    """The winner of a search. Print it for a summary.

    Attributes:
        model: Unfitted, for `assess`.
        features: Those that it uses.
        winner: Its name in `table`.
        gain: How much better its figure is than the default forest's, in the metric's units.
        gain_interval: The low and high ends of that, from paired losses.
        table: A row for the winner and each candidate: its `estimate`, its `difference` from the winner's
            with a paired interval, its `share` of the winner, and any `error`.
        importance: Each predictor's share in moving the map over the target.
        n_fits: How many fits the search took.
        assessment: Of the winner, with its maps.
    """

    model: Any
    features: list[str]
    winner: str
    gain: float
    gain_interval: tuple[float, float]
    table: pd.DataFrame
    importance: pd.Series
    n_fits: int
    assessment: Assessment

    @classmethod
    def of(cls, model: Any, assessment: Assessment) -> Tuning:
        facts = assessment.facts.search
        table = pd.DataFrame(facts.candidates).set_index("model")
        return cls(
            model=model,
            features=list(facts.features),
            winner=facts.winner,
            gain=facts.gain,
            gain_interval=(facts.gain_interval[0], facts.gain_interval[1]),
            table=table.astype(dict.fromkeys(_FIGURES, float)),
            importance=pd.Series(facts.importance, name="importance"),
            n_fits=facts.n_fits,
            assessment=assessment,
        )

    def __repr__(self) -> str:
        record = self.assessment
        lines = [*words.outcome(record), words.importance_line(record)]
        parts = [
            "\n".join(fill(line, 100, break_on_hyphens=False) for line in lines),
            f"Candidates, after {self.n_fits:,} fits:\n{words.candidate_table(record).to_string()}",
            repr(record),
        ]
        return "\n\n".join(parts)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: the winner's assessment, and the search's main figures."""
        facts = asdict(self.assessment.facts.search)
        keys = ("winner", "shares", "gain", "gain_interval", "features", "importance", "candidates", "n_fits")
        return self.assessment.to_dict() | {key: facts[key] for key in keys}

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each candidate's error beside the winner's, on `ax` or on new axes."""
        return plots.intervals(plots.new_axes(ax), intervals.of_candidates(self.assessment))

    def save(
        self,
        path: PathLike,
        *,
        overwrite: bool = False,
        maps: bool | str | Sequence[str] = True,
        title: str | None = None,
        progress: Progress = silent,
    ) -> Path:
        """Write the winner's results folder, whose report shows the search, and return its path.

        Args:
            path: The folder.
            overwrite: Replace earlier results there. Files of your own in the folder stay.
            maps: Whether to write the maps, or which of them, as for `Assessment.save`.
            title: The report's heading. It is kept with the results.
            progress: A function of a step's name and the share of it that is done.
        """
        return self.assessment.save(path, overwrite=overwrite, maps=maps, title=title, progress=progress)
