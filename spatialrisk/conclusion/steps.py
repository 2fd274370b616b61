"""The last steps of `assess`: the other methods, the verdict, and the record of it all."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from spatialrisk.cells.error import Surfaces
from spatialrisk.conclusion import figures, tables
from spatialrisk.geo.areas import HECTARE
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.description import describe
from spatialrisk.progress import Progress
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.facts import Facts, GridFacts
from spatialrisk.results.maps import LiveMaps
from spatialrisk.risk import verdict as rules
from spatialrisk.risk.comparison import cross_validations, usual_estimates
from spatialrisk.risk.estimate import JUDGED_LEVEL, Estimate
from spatialrisk.risk.fitted import TYPICAL_MISS
from spatialrisk.risk.verdict import Verdict
from spatialrisk.scans.targets import RasterTarget
from spatialrisk.study.request import MAPPED
from spatialrisk.study.study import Study
from spatialrisk.totals.estimator import Totals, find_totals
from spatialrisk.totals.sums import RegionTotals
from spatialrisk.tuning.candidates import Recipe
from spatialrisk.validation.heldout import HeldOut, Predictor
from spatialrisk.validation.plan import named_folds
from spatialrisk.version import __version__

_FOLD_NAMES = {"knndm": "kNNDM", "blocks": "spatial block", "random": "random"}


def compare_methods(
    study: Study,
    held: HeldOut,
    estimate: Estimate,
    surfaces: Surfaces | None,
    metric: Metric,
    predictor: Predictor,
    *,
    level: float,
) -> list[Estimate]:
    """Every other usual estimate, as reported. Without surfaces there is no target to compare them on."""
    if surfaces is None:
        return []
    predictor.progress("Comparing methods", 0)
    scales = {}
    if not study.given:
        knndm = surfaces.threshold_folds
        if knndm.name != "knndm":
            knndm = named_folds("knndm", study, surfaces.at.surrogates.importances)
        scales = cross_validations(held, predictor, knndm)
    others = usual_estimates(held, scales, metric, level=level, skip=estimate.method)
    if estimate is surfaces.matched:
        return others
    return [figures.reported(study, held, surfaces.matched, surfaces, metric, level), *others]


def _doubts_of_width(
    study: Study, held: HeldOut, estimate: Estimate, surfaces: Surfaces | None, metric: Metric
) -> list[rules.Doubt]:
    if metric.score:
        scored = figures.reported(study, held, estimate, surfaces, metric, JUDGED_LEVEL)
        return list(rules.doubts_of_score(scored, metric))
    of_own = list(rules.doubts_of_own_width(estimate, metric))
    if study.design or surfaces is None:
        return of_own
    of_standard = list(rules.doubts_of_width(surfaces.standard, study.schema.plane.unit))
    return of_standard if of_standard or estimate is surfaces.standard else of_own


def judge(
    study: Study, held: HeldOut, estimate: Estimate, surfaces: Surfaces | None, metric: Metric
) -> Verdict:
    doubts = [
        *study.suspects,
        *rules.doubts_of_precision(estimate, study.n_units),
        *rules.doubts_of_losses(held, metric.losses(held), study.lost_classes),
    ]
    of_width = _doubts_of_width(study, held, estimate, surfaces, metric)
    if study.design:  # it speaks for its target by design, so distances do not matter
        doubts += rules.doubts_of_design(study.design)
        return rules.decide(
            doubts + of_width,
            otherwise=f"This is a {study.design.kind} probability sample, which is worth "
            f"{estimate.ess:,.0f} points of equal weight.",
        )
    assert surfaces is not None
    outside = surfaces.outside_share
    doubts += rules.doubts_of_reach(surfaces.standard.coverage, outside)
    doubts += study.task.doubts_of_map(held)
    doubts += rules.doubts_of_method(estimate, surfaces.matched)
    return rules.decide(
        doubts + of_width,
        otherwise=f"The interval is narrow, {1 - outside:.0%} of the target is like the samples, "
        f"and they are worth {estimate.ess:,.0f} well-placed ones.",
    )


def _notes(study: Study, surfaces: Surfaces | None) -> Iterator[str]:
    yield from study.notes
    if study.given and study.given.training_xy is None:
        yield (
            "The training locations were not given, so independence is assumed: no sample helped to make "
            "the predictions."
        )
    if study.design:
        yield f"The figures are design-based, for a {study.design.kind} probability sample."
    if surfaces and surfaces.at.uncertainty:
        yield from study.task.cell_notes(study, surfaces.cells)
    elif surfaces and not study.design:
        yield (
            f"The target has no column or band {study.request.predicted!r}, so its cells get an expected "
            "error but no interval or plausible classes."
        )


def _facts(
    study: Study,
    held: HeldOut,
    estimate: Estimate,
    surfaces: Surfaces | None,
    *,
    metric: Metric,
    losses: np.ndarray,
    totals: Totals,
    verdict: Verdict,
) -> Facts:
    sheet = study.request.design.sheet
    grid = study.target.stack.grid if isinstance(study.target, RasterTarget) else None
    predictors = set(study.schema.features) - {*study.schema.axes, MAPPED, study.request.predicted}
    of_cells = study.task.cell_facts(study, surfaces.cells) if surfaces and surfaces.at.uncertainty else {}
    # The benchmark is of the default method, on sound data. AUC and F1 share the default metric's loss.
    is_benchmarked = surfaces and estimate is surfaces.standard and not study.suspects
    misses = TYPICAL_MISS[metric.name if metric.score else "error"][verdict.word] if is_benchmarked else None
    return Facts(
        **tables.weight_facts(estimate),
        mean_loss=estimate.mean,
        weighted_loss=float(estimate.weights @ losses),
        typical_miss=None if metric.score else misses,
        typical_score_miss=misses if metric.score else None,
        suspects=study.suspects,
        n_units=study.n_units,
        design=study.design.kind if study.design else None,
        sheets=[sheet.frame.sample] if sheet and sheet.frame else [],
        refits=len(held.splits) + len(held.failures) + 1 if held.final else 0,
        model=describe(held.final.model, study.schema.plane.unit) if held.final else None,
        scales=list(held.table["scale"].unique()),
        features=study.schema.features,
        has_predictors=bool(predictors),
        categorical=study.schema.categorical,
        importance=surfaces.importance if surfaces else {},
        lost_classes=study.lost_classes,
        class_codes=study.task.codes,
        class_colours=study.colours,
        has_target=study.has_target,
        has_rows=tables.has_rows(study),
        target_size=study.target.size,
        hectares=study.target.square_metres and study.target.square_metres / HECTARE,
        grid=GridFacts(transform=grid.transform[:6], height=grid.height, width=grid.width) if grid else None,
        nodata_share=study.target.nodata_share,
        unit=study.schema.plane.unit,
        outside_share=surfaces.outside_share if surfaces else None,
        far_share=surfaces.matched.coverage.far if surfaces else None,
        gap_share=surfaces.matched.coverage.gap if surfaces else None,
        threshold=surfaces.at.applicability.threshold if surfaces else None,
        threshold_folds=_FOLD_NAMES[surfaces.threshold_folds.name] if surfaces else None,
        **of_cells,
        credible=study.task.quantities(held).credible,
        strays=totals.excesses,
        error_field=totals.field,
    )


def write_up(
    study: Study,
    held: HeldOut,
    estimate: Estimate,
    surfaces: Surfaces | None,
    metric: Metric,
    verdict: Verdict,
    others: list[Estimate],
    *,
    level: float,
    options: dict[str, Any],
    progress: Progress,
    recipe: Recipe | None = None,
    visit: Callable[[RegionTotals], None] | None = None,
) -> Assessment:
    losses = metric.losses(held)
    shown = figures.reported(study, held, estimate, surfaces, metric, level)
    pattern, pattern_notes = tables.sample_pattern(study)
    totals = find_totals(study, held, shown, surfaces, metric, level=level, progress=progress, visit=visit)
    return Assessment(
        task=study.task.name,
        metric=metric.name,
        method=estimate.method,
        level=level,
        estimate=float(metric.figure(shown.mean)),
        interval=metric.interval(shown.interval),
        naive=figures.naive_figure(held, metric),
        verdict=verdict.word,
        reasons=verdict.reasons,
        notes=(
            *_notes(study, surfaces),
            *study.task.notes(held, estimate.weights),
            *totals.notes,
            *pattern_notes,
        ),
        n_samples=len(study.rows),
        n_dropped=len(study.layer) - len(study.rows),
        dropped=study.ledger.counts(),
        estimate_inside=figures.inside_figure(held, shown, surfaces, metric),
        facts=_facts(
            study, held, estimate, surfaces, metric=metric, losses=losses, totals=totals, verdict=verdict
        ),
        options=options,
        seed=study.seed,
        spatialrisk_version=__version__,
        table=tables.method_table([shown, *others], metric),
        samples=tables.sample_table(study, held, estimate, losses),
        pooled=tables.pooled_table(study, held, estimate, surfaces, losses),
        cells=tables.cell_table(study, held, surfaces),
        inputs=study.inputs,
        labelled=tables.labelled_table(study, trained=held.final is not None),
        left_out=tables.left_out_table(study),
        zones=totals.zones,
        totals=totals.table,
        totals_verdict=totals.verdict and totals.verdict.word,
        totals_reasons=totals.verdict and totals.verdict.reasons,
        **totals.audit,
        **tables.descriptor_tables(study, surfaces),
        **figures.further_figures(study, held, estimate, surfaces, level, totals.whole),
        **pattern,
        _maps=LiveMaps.of(study, held, surfaces, recipe) if surfaces else None,
        _fitted=held.final,
        _files=study.files,
    )
