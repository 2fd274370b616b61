"""From the steps of `assess` to its result: the verdict, the diagnostics and the record."""

from __future__ import annotations

from typing import Any

import numpy as np

from spatialrisk import __version__
from spatialrisk.geodata.layers import coordinates
from spatialrisk.report.record import plain
from spatialrisk.risk.design import Design
from spatialrisk.risk.encoding import level_name
from spatialrisk.risk.estimate import RiskEstimate
from spatialrisk.risk.scales import RANDOM
from spatialrisk.risk.verdict import Evidence, judge, judge_design
from spatialrisk.workflows.assessment import Assessment
from spatialrisk.workflows.estimates import Headline, as_table
from spatialrisk.workflows.evaluation import Evaluation
from spatialrisk.workflows.findings import Findings, sample_pattern
from spatialrisk.workflows.mapping import Maps, class_codes
from spatialrisk.workflows.predictions import Given
from spatialrisk.workflows.samples import OFF_AREA

_FOLD_NAMES = {"knndm": "kNNDM", "blocks": "spatial block", "random": "random"}


def _notes(run: Evaluation, design: Design | None) -> list[str]:
    notes = list(run.study.notes)
    if isinstance(run.source, Given) and run.inputs.training is None:
        notes.append(
            "The training locations are unknown, so independence is assumed: no sample helped to make "
            "the predictions (see --training)."
        )
    if design:
        notes.append(f"The figures are design-based, for a {design.kind} probability sample.")
    return notes


def _evidence(run: Evaluation, risk: RiskEstimate, outside_share: float) -> Evidence:
    survey, matched, rare = run.survey, run.matched, list[str]()
    if survey.classes is not None and run.held.final:
        folds = (np.setdiff1d(survey.y, survey.y[split.train]) for split, _ in run.held.parts(RANDOM))
        rare = list(map(level_name, survey.classes[np.unique(np.concatenate(list(folds)))]))
    return Evidence(
        risk=risk,
        accuracy=run.metric.name == "accuracy",
        coverage=matched.coverage,
        outside_share=outside_share,
        n_units=matched.n_units,
        lossless=not matched.pooled["loss"].any(),
        lost_classes=run.study.lost_classes,
        rare_classes=rare,
        failures=run.held.failures,
        unit=run.study.schema.plane.unit,
    )


def _diagnostics(
    run: Evaluation, evidence: Evidence, headline: Headline, threshold: float, design: Design | None
) -> dict[str, Any]:
    study, splits = run.study, run.context.splits
    of_weights = ("ess", "max_weight", "mmd_before", "mmd_after", "converged")
    return {name: getattr(headline.risk, name) for name in of_weights} | {
        "n_units": run.matched.n_units,
        "outside_share": evidence.outside_share,
        "far_share": evidence.coverage.far,
        "gap_share": evidence.coverage.gap,
        "threshold": threshold,
        "threshold_folds": _FOLD_NAMES[run.options["threshold_folds"]],
        "mean_loss": headline.mean_loss,
        "weighted_loss": float(headline.pooled_weights @ run.matched.pooled["loss"]),
        "refits": len(splits) + 1 if run.held.final else 0,
        "scales": list(dict.fromkeys(split.scale for split in splits)),
        "design": design and design.kind,
        "target_size": study.target.size,
        "nodata_share": study.target.nodata_share,
        "lost_classes": study.lost_classes,
        "importance": run.importance,
        "categorical": run.survey.categorical,
        "class_codes": class_codes(run.survey.classes),
        "unit": study.schema.plane.unit,
    }


def _described(value: Any) -> Any:
    """Options as JSON can hold them: data in memory by its type, a model by its `repr`."""
    if isinstance(value, dict):
        return {str(key): _described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if value is None or isinstance(value, str | int | float | np.number):
        return plain(value)
    if hasattr(value, "__fspath__") or hasattr(value, "isoformat") or hasattr(value, "get_params"):
        return " ".join(str(value).split())
    return getattr(value, "__name__", None) or f"<{type(value).__name__}>"


def conclude(run: Evaluation, design: Design | None, strata: list[str]) -> Assessment:
    headline, others = run.estimates(design)
    study, survey, risk, zones = run.study, run.survey, headline.risk, run.inputs.zones
    run.progress("Finding the area of applicability", 0)
    maps = Maps(run.mapper(headline.mean_loss), study.target, survey.width)
    measured = maps.mapper.at_rows(survey.target, run.held.target)
    inside = measured["expected_loss"][measured["applicability"] == 1]
    evidence = _evidence(run, risk, 1 - len(inside) / len(measured))
    lost = int((~study.ledger.used & (study.ledger.causes != OFF_AREA)).sum())
    verdict, reasons = judge_design(evidence, design, strata, lost) if design else judge(evidence)
    findings = Findings(study, survey, run.source.rows, run.matched, headline, run.metric, run.held.target)
    pattern, pattern_notes = sample_pattern(study, run.seed)
    return Assessment(
        task="regression" if survey.classes is None else "classification",
        metric=run.metric.name,
        method=risk.method,
        level=run.options["level"],
        estimate=risk.estimate,
        interval=risk.interval,
        naive=run.matched.risk.naive,
        verdict=verdict,
        reasons=reasons,
        notes=(*_notes(run, design), *pattern_notes),
        n_samples=len(study.used),
        n_dropped=len(study.layer) - len(study.used),
        dropped=study.ledger.counts(),
        estimate_inside=float(run.metric.finish(inside.mean())) if len(inside) else None,
        diagnostics=plain(_diagnostics(run, evidence, headline, maps.mapper.area.threshold, design)),
        options=_described(run.options),
        seed=run.seed,
        spatialrisk_version=__version__,
        table=as_table([risk, *others]),
        samples=findings.samples(),
        pooled=findings.pooled(),
        cells=findings.cells(measured),
        cell_descriptors=run.matched.target,
        left_out=findings.left_out(),
        zones=None if zones is None else maps.by_zone(zones, coordinates(study.used), run.seed, run.progress),
        **findings.spaces(run.context.weights),
        **findings.breakdown(design, run.options["level"]),
        **pattern,
        _maps=maps,
    )
