"""Check an assessment with a few labels from a probability sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from spatialrisk.api.verify_species import verify_species
from spatialrisk.arguments import CRSLike, LayerLike, NodataLike, PathLike
from spatialrisk.declarations.sampling import VERIFY
from spatialrisk.errors import InputError
from spatialrisk.metrics.metric import Metric, loss_of_figure
from spatialrisk.registry import METRICS
from spatialrisk.results import lookup
from spatialrisk.results.assessment import Assessment, load_assessment
from spatialrisk.results.report import words
from spatialrisk.results.species import SpeciesMap, is_species_folder
from spatialrisk.results.species_set import SpeciesMaps
from spatialrisk.risk import verdict as rules
from spatialrisk.study.inputs import with_label
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.totals.conditioning import Update
from spatialrisk.totals.verdict import TotalsJudge
from spatialrisk.verification.checked import CheckedMap, read_checked
from spatialrisk.verification.figures import (
    checked_table,
    evidence_of,
    further_figures,
    method_table,
    moved_zones,
    scale_of,
)
from spatialrisk.verification.joining import MeanLoss, join_losses
from spatialrisk.verification.totals import join_means
from spatialrisk.verification.updating import conditioned, distribution_maps
from spatialrisk.verification.verdict import compare_with_first, doubts_of_totals, joined_notes, judge
from spatialrisk.version import __version__

# The others need the model's own probabilities, or the user's function, and a result keeps neither.
_METRICS = [name for name, row in METRICS.items() if row.loss not in ("log_loss", "brier") and not row.score]


@VERIFY.documents
def verify(
    assessment: Assessment | SpeciesMap | PathLike,
    checked: LayerLike,
    *,
    label: str,
    coords: Sequence[str] | None = None,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    nodata: NodataLike | None = None,
) -> Assessment:
    """Join an estimate with a few labels from a probability sample, which can show a changed relation.

    Returns:
        The assessment, with the joined estimate, its own verdict and updated totals. Its `table` has the
        rows "joined", "design" (the labels alone) and "first". Where the labels contradict the first
        estimate they win, and `diagnostics["contradicted"]` is true. The errors, intervals and
        probabilities of its cells follow the labels too. For a result of `map_species`, `checked` is a survey
        of presence and absence, and this is the assessment of its range as a finished map.

    Example:
        >>> import spatialrisk as sr
        >>> drawn = sr.synthetic.scenario("focusing", n=200)
        >>> found = sr.assess(drawn.X, drawn.X_target, label=drawn.y, model="knn", compare=False)
        >>> points = sr.design_sample(found, n=30)
        >>> points["truth"] = drawn.y_target[points["target_row"] - 1]
        >>> list(sr.verify(found, points, label="truth").table.index)
        ['joined', 'design', 'first']
    """
    checked, label = with_label(checked, label, encoding)
    if isinstance(assessment, SpeciesMap) or is_species_folder(assessment):
        reading = {"coords": coords, "crs": crs, "encoding": encoding, "nodata": nodata}
        return verify_species(assessment, checked, label=label, **reading)
    if isinstance(assessment, SpeciesMaps):
        raise InputError("A survey checks one species; take its map from these by its name.")
    first = assessment if isinstance(assessment, Assessment) else load_assessment(assessment)
    _check_verifiable(first)
    known = CheckedMap(
        cells=first.cells,
        task=first.task,
        classes=[] if first.classes is None else list(first.classes.index),  # with any that labels added
        hectares=first.facts.hectares,
        n_cells=first.facts.target_size,
        fingerprint=lookup.fingerprint(first),
        sheets=list(first.facts.sheets),
        labelled=lookup.labelled_in(first),
        time=first.options.get("time"),
        at=lookup.of_maps(first, distribution_maps(first)).at,
    )
    sample = read_checked(
        checked, known, label=label, coords=coords, crs=crs, nodata=nodata, encoding=encoding
    )

    metric = Metric.named(first.metric)
    losses = metric.loss(sample.y, Predictions(sample.predicted))
    ends = sorted(loss_of_figure(end, metric.name) for end in first.interval)
    before = MeanLoss(loss_of_figure(first.estimate, metric.name), *ends)
    own, for_target = evidence_of(first, sample, losses, metric)
    joined, conflict = join_losses(before, for_target, cover=sample.design.cover, level=first.level)
    scale = scale_of(first, sample)
    whole = join_means(first, sample, scale, distrusted=conflict)
    if whole.conflict and sample.design.cover == 1:
        # A first estimate that missed a bias missed its error too.
        joined = own.figure
    contradicted = conflict or whole.conflict

    table = method_table(first, metric, sample, {"joined": joined, "design": own.figure, "first": before})
    # New labels cannot clear a doubt about the data.
    suspects = [*(rules.Doubt(*doubt) for doubt in first.facts.suspects), *sample.doubts]
    verdict = judge(
        first, sample, suspects, joined, metric, compare_with_first(first, table, sample, conflict, whole)
    )
    facts = first.facts.updated(
        mean_loss=joined.mean,
        typical_miss=None,
        typical_score_miss=None,
        sheets=[*known.sheets, *filter(None, [sample.sample])],
        suspects=suspects,
        first_method=first.facts.first_method or first.method,
        n_checked=first.facts.n_checked + len(sample.y),
        contradicted=contradicted,
    )
    found = replace(
        first,
        method="joined",
        estimate=float(metric.figure(joined.mean)),
        interval=metric.interval((joined.low, joined.high)),
        verdict=verdict.word,
        reasons=verdict.reasons,
        notes=joined_notes(first, sample),
        estimate_inside=None,
        facts=facts,
        spatialrisk_version=__version__,
        table=table,
        labelled=pd.concat([known.labelled.layer, sample.labelled], ignore_index=True),
        checked=checked_table(first, sample, losses),
        **further_figures(first, sample, whole, before, joined, contradicted),
        _files=(*first._files, *sample.files),
    )
    update, fields = conditioned(
        first,
        found,
        sample,
        errors=Update(metric=metric, mean_losses=(before.mean, joined.mean), values=None),
        whole=whole,
        scale=scale,
        judge=TotalsJudge(
            doubts=doubts_of_totals(first, sample, suspects), classes=sample.classes, labels=sample.y
        ),
    )
    zones = moved_zones(first, update, joined, fields["totals"], contradicted)
    return replace(found, **fields, zones=zones, _maps=first._maps and first._maps.updated(update))


def _check_verifiable(first: Assessment) -> None:
    if first.facts.is_change:
        raise InputError(
            "A result of change cannot be verified; give the labelled probability sample to assess_change."
        )
    if first.metric not in _METRICS:
        raise InputError(
            f"The {words.metric_name(first.metric)} cannot be verified; assess again with one of "
            f"{', '.join(_METRICS)}, or give the labelled sample to assess."
        )
    has_map = "prediction" in first.cells and first.facts.has_target
    if not has_map or first.cells["expected_loss"].isna().any():
        raise InputError(
            "This result has no map of its target to compare the labels with; assess again with a model, a "
            "finished map, or a target that holds the predictions."
        )
