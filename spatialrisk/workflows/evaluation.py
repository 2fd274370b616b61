"""The steps of `assess` after its rows are clean, each done once and only if it is needed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.geodata.layers import coordinates
from spatialrisk.risk.area import Area
from spatialrisk.risk.auto import Matched, match
from spatialrisk.risk.descriptors import Context, importances
from spatialrisk.risk.design import Design
from spatialrisk.risk.estimate import RiskEstimate
from spatialrisk.risk.heldout import HeldOut
from spatialrisk.risk.metrics import Metric
from spatialrisk.risk.rivals import Rivals, named_folds
from spatialrisk.risk.scales import plan
from spatialrisk.risk.survey import Survey
from spatialrisk.workflows.estimates import Headline, headline, others
from spatialrisk.workflows.inputs import Inputs
from spatialrisk.workflows.mapping import Mapper
from spatialrisk.workflows.predictions import Given, Refitted
from spatialrisk.workflows.progress import Progress
from spatialrisk.workflows.study import Study

_THRESHOLD_ROWS = 5000


def build_context(
    survey: Survey,
    refits: int,
    all_scales: bool,
    seed: int,
    training: np.ndarray | None = None,
    refitted: bool = True,
) -> Context:
    """The folds, and all about them that does not depend on the model."""
    if not survey.units.any():
        raise InputError(
            "All samples are in a single group or at one location, so none can be held out from the others; "
            "add samples from other places, or check --group and --coords."
        )
    weights = importances(survey, seed)
    splits = plan(survey, survey.encoded[0] * weights, refits, seed, all_scales and refitted)
    return Context.build(survey, splits, weights, refitted, training, seed)


@dataclass(frozen=True)
class Evaluation:
    inputs: Inputs
    study: Study
    source: Refitted | Given
    metric: Metric
    options: dict[str, Any]
    progress: Progress

    @property
    def survey(self) -> Survey:
        return self.source.survey

    @property
    def seed(self) -> int:
        return self.options["random_state"]

    @cached_property
    def context(self) -> Context:
        self.progress("Making folds", 0)
        known, plane = self.inputs.training, self.study.schema.plane
        training = None if known is None else plane.metric(coordinates(known))
        everything = self.options["method"] == "auto" or self.options["compare"]
        return build_context(
            self.survey,
            self.options["max_refits"],
            everything,
            self.seed,
            training,
            isinstance(self.source, Refitted),
        )

    @cached_property
    def held(self) -> HeldOut:
        return self.source.hold_out(self.context.splits)

    @cached_property
    def matched(self) -> Matched:
        held = self.held
        self.progress("Matching losses to the target", 0)
        return match(self.context, held, self.metric, self.options["level"])

    def _folds(self, name: str) -> tuple[np.ndarray, bool]:
        return named_folds(name, *self.survey.positions(self.context.weights), self.survey.units, self.seed)

    @cached_property
    def knndm(self) -> tuple[np.ndarray, bool]:
        return self._folds("knndm")

    @cached_property
    def importance(self) -> dict[str, float]:
        """By feature: a category's is that of its levels together."""
        owners, weights = np.array(self.survey.encoder.owners_), self.context.weights
        return {
            str(name): float(np.sqrt(np.mean(weights[owners == name] ** 2))) for name in dict.fromkeys(owners)
        }

    def mapper(self, mean_loss: float) -> Mapper:
        """The maps, scaled so that the expected loss averages `mean_loss` over the target."""
        name, source = self.options["threshold_folds"], self.source
        folds = (self.knndm if name == "knndm" else self._folds(name))[0]
        area = Area.fit(
            self.survey.samples.features, self.survey.categorical, self.importance, folds, _THRESHOLD_ROWS
        )
        given = (source.column, source.reading) if isinstance(source, Given) and source.at_target else None
        return Mapper(
            self.study.schema,
            self.held.final,
            given,
            self.matched.scaled_to(mean_loss),
            area,
            self.metric,
            self.survey.classes,
        )

    def estimates(self, design: Design | None) -> tuple[Headline, list[RiskEstimate]]:
        """The reported estimate, and those that it is compared with."""
        matched, options = self.matched, self.options
        rivals = Rivals(self.survey, self.held, self.metric, options["level"], self.seed)
        first = headline(options["method"], options["pca"], design, rivals, matched, self.source.rows)
        if not options["compare"]:
            return first, []
        return first, others(rivals, self.source, matched, self.knndm, self.progress, first.risk.method)
