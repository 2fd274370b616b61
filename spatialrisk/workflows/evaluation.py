"""The steps of `assess` between clean rows and the result."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spatialrisk import __version__
from spatialrisk.errors import InputError
from spatialrisk.geodata.layers import coordinates
from spatialrisk.report.record import plain
from spatialrisk.risk.area import Area
from spatialrisk.risk.auto import Matched, match
from spatialrisk.risk.descriptors import Context, importances
from spatialrisk.risk.design import Design
from spatialrisk.risk.encoding import level_name
from spatialrisk.risk.estimate import RiskEstimate
from spatialrisk.risk.heldout import HeldOut
from spatialrisk.risk.metrics import Metric
from spatialrisk.risk.rivals import Rivals, named_folds
from spatialrisk.risk.scales import RANDOM, plan
from spatialrisk.risk.survey import Survey
from spatialrisk.risk.verdict import Evidence, judge, judge_design
from spatialrisk.workflows import estimates
from spatialrisk.workflows.assessment import Assessment
from spatialrisk.workflows.findings import Findings, sample_pattern
from spatialrisk.workflows.inputs import Inputs
from spatialrisk.workflows.mapping import Mapper, Maps, class_codes
from spatialrisk.workflows.predictions import Given, Refitted
from spatialrisk.workflows.progress import Progress
from spatialrisk.workflows.samples import OFF_AREA
from spatialrisk.workflows.study import Study

_THRESHOLD_ROWS = 5000
_FOLD_NAMES = {"knndm": "kNNDM", "blocks": "spatial block", "random": "random"}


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

    def _notes(self, design: Design | None) -> list[str]:
        notes = list(self.study.notes)
        if isinstance(self.source, Given) and self.inputs.training is None:
            notes.append(
                "The training locations are unknown, so independence is assumed: no sample helped to make "
                "the predictions (see --training)."
            )
        if design:
            notes.append(f"The figures are design-based, for a {design.kind} probability sample.")
        return notes

    def _evidence(self, risk: RiskEstimate, outside_share: float) -> Evidence:
        survey, matched, rare = self.survey, self.matched, list[str]()
        if survey.classes is not None and self.held.final:
            folds = (np.setdiff1d(survey.y, survey.y[split.train]) for split, _ in self.held.parts(RANDOM))
            rare = list(map(level_name, survey.classes[np.unique(np.concatenate(list(folds)))]))
        return Evidence(
            risk=risk,
            accuracy=self.metric.name == "accuracy",
            coverage=matched.coverage,
            outside_share=outside_share,
            n_units=matched.n_units,
            lossless=not matched.pooled["loss"].any(),
            lost_classes=self.study.lost_classes,
            rare_classes=rare,
            failures=self.held.failures,
            unit=self.study.schema.plane.unit,
        )

    def result(self, design: Design | None, strata: list[str]) -> Assessment:
        study, matched, held, options, level = (
            self.study,
            self.matched,
            self.held,
            self.options,
            self.options["level"],
        )
        rivals = Rivals(self.survey, held, self.metric, level, self.seed)
        headline = estimates.headline(
            options["method"], options["pca"], design, rivals, matched, self.source.rows
        )
        risk = headline.risk
        others = (
            estimates.others(rivals, self.source, matched, self.knndm, self.progress, risk.method)
            if options["compare"]
            else []
        )
        self.progress("Finding the area of applicability", 0)
        maps = Maps(self.mapper(headline.mean_loss), study.target, self.survey.width)
        measured = maps.mapper.at_rows(self.survey.target, held.target)
        inside = measured["expected_loss"][measured["applicability"] == 1]
        evidence = self._evidence(risk, 1 - len(inside) / len(measured))
        verdict, reasons = (
            judge_design(
                evidence, design, strata, int((~study.ledger.used & (study.ledger.causes != OFF_AREA)).sum())
            )
            if design
            else judge(evidence)
        )
        findings = Findings(study, self.survey, self.source.rows, matched, headline, self.metric, held.target)
        pattern, pattern_notes = sample_pattern(study, self.seed)
        diagnostics = self._diagnostics(evidence, headline, maps.mapper.area, design)
        return Assessment(
            task="regression" if self.survey.classes is None else "classification",
            metric=self.metric.name,
            method=risk.method,
            level=level,
            estimate=risk.estimate,
            interval=risk.interval,
            naive=matched.risk.naive,
            verdict=verdict,
            reasons=reasons,
            notes=(*self._notes(design), *pattern_notes),
            n_samples=len(study.used),
            n_dropped=len(study.layer) - len(study.used),
            dropped=study.ledger.counts(),
            estimate_inside=float(self.metric.finish(inside.mean())) if len(inside) else None,
            diagnostics=plain(diagnostics),
            options=describe_options(options),
            seed=self.seed,
            spatialrisk_version=__version__,
            table=estimates.as_table([risk, *others]),
            samples=findings.samples(),
            pooled=findings.pooled(),
            cells=findings.cells(measured),
            cell_descriptors=matched.target,
            left_out=findings.left_out(),
            zones=None
            if self.inputs.zones is None
            else maps.by_zone(self.inputs.zones, coordinates(study.used), self.seed, self.progress),
            **findings.spaces(self.context.weights),
            **findings.breakdown(design, level),
            **pattern,
            _maps=maps,
        )

    def _diagnostics(
        self, evidence: Evidence, headline: estimates.Headline, area: Area, design: Design | None
    ) -> dict[str, Any]:
        study, splits = self.study, self.context.splits
        return {
            name: getattr(headline.risk, name)
            for name in ("ess", "max_weight", "mmd_before", "mmd_after", "converged")
        } | {
            "n_units": self.matched.n_units,
            "outside_share": evidence.outside_share,
            "far_share": evidence.coverage.far,
            "gap_share": evidence.coverage.gap,
            "threshold": area.threshold,
            "threshold_folds": _FOLD_NAMES[self.options["threshold_folds"]],
            "mean_loss": headline.mean_loss,
            "weighted_loss": float(headline.pooled_weights @ self.matched.pooled["loss"]),
            "refits": len(splits) + 1 if self.held.final else 0,
            "scales": list(dict.fromkeys(split.scale for split in splits)),
            "design": design and design.kind,
            "target_size": study.target.size,
            "nodata_share": study.target.nodata_share,
            "lost_classes": study.lost_classes,
            "importance": self.importance,
            "categorical": self.survey.categorical,
            "class_codes": class_codes(self.survey.classes),
            "unit": study.schema.plane.unit,
        }


def describe_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options as JSON can hold them: data in memory by its type, a model by its `repr`."""

    def describe(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(key): describe(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [describe(item) for item in value]
        if value is None or isinstance(value, str | int | float | np.number):
            return plain(value)
        if hasattr(value, "__fspath__") or hasattr(value, "isoformat") or hasattr(value, "get_params"):
            return " ".join(str(value).split())
        return getattr(value, "__name__", None) or f"<{type(value).__name__}>"

    return describe(options)
