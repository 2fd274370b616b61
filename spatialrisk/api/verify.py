"""Check an assessment with a few labels from a probability sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.arguments import CRSLike, LayerLike, NodataLike, PathLike
from spatialrisk.declarations.sampling import VERIFY
from spatialrisk.errors import InputError
from spatialrisk.io.output.layers import with_columns
from spatialrisk.metrics.metric import Metric, loss_of_figure
from spatialrisk.registry import METRICS
from spatialrisk.results import lookup
from spatialrisk.results.assessment import Assessment, load
from spatialrisk.results.record import Record
from spatialrisk.results.report import words
from spatialrisk.risk import verdict as rules
from spatialrisk.risk.figures import breakdown
from spatialrisk.sampling.frames import guide_of
from spatialrisk.study.inputs import with_label
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.totals.means import Scale
from spatialrisk.totals.table import by_zone
from spatialrisk.verification.checked import Checked, CheckedMap, read_checked
from spatialrisk.verification.joining import Evidence, MeanLoss, join_losses, loss_evidence
from spatialrisk.verification.totals import UpdatedTotals, update_totals
from spatialrisk.version import __version__
from spatialrisk.weights.base import effective_size

# The others need the model's own probabilities, or the user's function, and a result keeps neither.
_METRICS = [name for name, row in METRICS.items() if row.loss not in ("log_loss", "brier") and not row.score]


@VERIFY.documents
def verify(
    assessment: Assessment | PathLike,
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
        estimate they win, and `diagnostics["contradicted"]` is true. The maps are those of `assessment`.

    Example:
        >>> import spatialrisk as sr
        >>> drawn = sr.synthetic.scenario("focusing", n=200)
        >>> found = sr.assess(drawn.X, drawn.X_target, label=drawn.y, model="knn", compare=False)
        >>> points = sr.design_sample(found, n=30)
        >>> points["truth"] = drawn.y_target[points["target_row"] - 1]
        >>> list(sr.verify(found, points, label="truth").table.index)
        ['joined', 'design', 'first']
    """
    first = assessment if isinstance(assessment, Assessment) else load(assessment)
    _check_verifiable(first)
    checked, label = with_label(checked, label, encoding)
    known = CheckedMap(
        cells=first.cells,
        task=first.task,
        classes=first.facts.class_names,
        hectares=first.facts.hectares,
        n_cells=first.facts.target_size,
        fingerprint=lookup.fingerprint(first),
        sheets=list(first.facts.sheets),
        labelled=lookup.labelled_in(first),
        time=first.options.get("time"),
        at=lookup.of_maps(first).at,
    )
    sample = read_checked(
        checked, known, label=label, coords=coords, crs=crs, nodata=nodata, encoding=encoding
    )

    metric = Metric.named(first.metric)
    losses = metric.loss(sample.y, Predictions(sample.predicted))
    ends = sorted(loss_of_figure(end, metric.name) for end in first.interval)
    before = MeanLoss(loss_of_figure(first.estimate, metric.name), *ends)
    own, for_target = _evidence(first, sample, losses, metric)
    joined, conflict = join_losses(before, for_target, cover=sample.design.cover, level=first.level)
    totals = update_totals(first, sample, _scale(first, sample), distrusted=conflict)
    if totals.conflict and sample.design.cover == 1:
        # A first estimate that missed a bias missed its error too.
        joined = own.figure
    contradicted = conflict or totals.conflict

    table = _table(first, metric, sample, {"joined": joined, "design": own.figure, "first": before})
    # New labels cannot clear a doubt about the data.
    suspects = [*(rules.Doubt(*doubt) for doubt in first.facts.suspects), *sample.doubts]
    verdict = _judge(
        first, sample, suspects, joined, metric, _comparison(first, table, sample, conflict, totals)
    )
    facts = first.facts.updated(
        mean_loss=joined.mean,
        typical_miss=None,
        sheets=[*known.sheets, *filter(None, [sample.sample])],
        suspects=suspects,
        first_method=first.facts.first_method or first.method,
        n_checked=first.facts.n_checked + len(sample.y),
        contradicted=contradicted,
    )
    return replace(
        first,
        method="joined",
        estimate=float(metric.figure(joined.mean)),
        interval=metric.interval((joined.low, joined.high)),
        verdict=verdict.word,
        reasons=verdict.reasons,
        notes=tuple(dict.fromkeys(_notes(first, sample, contradicted))),
        estimate_inside=None,
        facts=facts,
        spatialrisk_version=__version__,
        table=table,
        totals=totals.table,
        zones=_zones(first, metric, before, joined, totals.table, contradicted),
        labelled=pd.concat([known.labelled.layer, sample.labelled], ignore_index=True),
        checked=_checked_table(first, sample, losses),
        **_further_figures(first, sample, totals, before, joined, contradicted),
        _files=(*first._files, *sample.files),
    )


def _check_verifiable(first: Assessment) -> None:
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


def _scale(first: Record, sample: Checked) -> Scale:
    if sample.classes:
        return Scale(is_share=True)
    low, high = first.facts.limits or (None, None)
    # Limits that were guessed from the first labels give way to the new ones.
    low = low if low is not None and low <= sample.y.min() else -np.inf
    high = high if high is not None and high >= sample.y.max() else np.inf
    return Scale(is_share=False, limits=(low, high))


def _evidence(
    first: Record, sample: Checked, losses: np.ndarray, metric: Metric
) -> tuple[Evidence, Evidence]:
    """For the ground that was sampled, and carried to the whole target by the error map."""

    def evidence(mean_expected: float | None) -> Evidence:
        return loss_evidence(
            sample.design,
            losses,
            expected=sample.expected,
            mean_expected=mean_expected,
            usual_variances=guide_of(first, sample.expected).deviations ** 2,
            binary=metric.binary,
            level=first.level,
        )

    for_target = evidence(float(first.cells["expected_loss"].mean()))
    return for_target if sample.design.cover == 1 else evidence(None), for_target


def _table(first: Record, metric: Metric, sample: Checked, figures: dict[str, MeanLoss]) -> pd.DataFrame:
    rows = {
        name: [metric.figure(figure.mean), *metric.interval((figure.low, figure.high))]
        for name, figure in figures.items()
    }
    table = pd.DataFrame(rows, ["estimate", "low", "high"]).T.rename_axis("method")
    before = first.table["ess"].iloc[0]
    labels = effective_size(sample.design.shares)
    return table.assign(ess=[before + labels, labels, before]).reindex(columns=first.table.columns)


def _shown(table: pd.DataFrame, row: str, metric: str) -> str:
    value, low, high = table.loc[row, ["estimate", "low", "high"]]
    return words.ranged(value, low, high, metric=metric)


def _comparison(
    first: Record, table: pd.DataFrame, sample: Checked, conflict: bool, totals: UpdatedTotals
) -> rules.Doubt:
    own, before = (_shown(table, row, first.metric) for row in ("design", "first"))
    figures = f"alone they give {own}, and without them it was {before}"
    if not (conflict or totals.conflict):
        return rules.Doubt(
            rules.RELIABLE, f"The {len(sample.y):,} labels agree with the first estimate: {figures}."
        )
    subject = "the error" if conflict else "the areas" if sample.classes else "the mean"
    return rules.Doubt(
        rules.CAUTION,
        f"The {len(sample.y):,} labels contradict the first estimate of {subject}, so they decide. For the "
        f"{words.metric_name(first.metric)}, {figures}. The relation between predictors and label "
        "may differ in the target, or the labels may have been measured in another way; check which.",
    )


def _judge(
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


def _note_on_maps(contradicted: bool) -> str:
    if contradicted:
        return "The maps are still those of the first estimate: do not rely on its errors or intervals."
    return "The maps are those of the first estimate."


def _notes(first: Record, sample: Checked, contradicted: bool) -> list[str]:
    outdated = _note_on_maps(first.facts.contradicted)
    return [*sample.notes, _note_on_maps(contradicted), *(note for note in first.notes if note != outdated)]


def _zones(
    first: Record,
    metric: Metric,
    before: MeanLoss,
    joined: MeanLoss,
    totals: pd.DataFrame,
    contradicted: bool,
) -> gpd.GeoDataFrame | None:
    """Each zone's error moves as the whole target's did, and is no surer than that."""
    if first.zones is None:
        return None

    def moved(figures: np.ndarray) -> np.ndarray:
        losses = loss_of_figure(figures, metric.name)
        losses = losses * joined.mean / before.mean if before.mean else losses + joined.mean
        return losses.clip(max=1 if metric.binary else np.inf)

    mean = moved(first.zones["estimate"].to_numpy())
    zones = first.zones.assign(estimate=metric.figure(mean))
    if first.totals is None:
        return zones
    low, high = np.sort(moved(first.zones[["low", "high"]].to_numpy()), axis=1).T
    low = np.minimum(low, mean * joined.low / (joined.mean or 1))
    high = np.maximum(high, mean * joined.high / joined.mean if joined.mean else joined.high)
    if contradicted:  # the error map may be wrong about which zones are hard, too
        low = np.minimum(low, joined.low)
        high = np.maximum(high, joined.high)
    zones[["low", "high"]] = [metric.interval(pair) for pair in zip(low, high, strict=True)]
    figures = by_zone(totals).loc[zones["zone"]].set_axis(zones.index)
    return zones.assign(**figures, basis="joined")


def _checked_table(first: Record, sample: Checked, losses: np.ndarray) -> gpd.GeoDataFrame:
    used = np.flatnonzero(sample.ledger.used)
    predicted = np.array(sample.classes)[sample.predicted] if sample.classes else sample.predicted
    added = pd.DataFrame({"prediction": predicted, "loss": losses}, used).reindex(range(len(sample.layer)))
    table = with_columns(sample.layer, added.assign(cause=sample.ledger.causes))
    return pd.concat([first.checked, table], ignore_index=True)


def _further_figures(
    first: Record,
    sample: Checked,
    totals: UpdatedTotals,
    before: MeanLoss,
    joined: MeanLoss,
    contradicted: bool,
) -> dict[str, Any]:
    """So that none of them disagrees with the joined figures."""
    value, low, high = totals.whole
    if not sample.classes:
        found: dict[str, Any] = {"r2": None, "r2_interval": None}
        if first.r2 is not None and first.r2_interval and before.mean and not contradicted:
            factor = (joined.mean / before.mean) ** (2 if first.metric == "mae" else 1)
            r2, *ends = (1 - (1 - figure) * factor for figure in (first.r2, *first.r2_interval))
            found = {"r2": r2, "r2_interval": tuple(ends)}
        bias, above, below = (float(totals.mapped[0] - mean[0]) for mean in totals.whole)
        return found | {"bias": bias, "bias_interval": (below, above)}

    names = sample.classes
    assert first.confusion is not None
    size = len(names)
    counted = breakdown.weighted_confusion(sample.y, sample.predicted, sample.design.shares, size)
    earlier = first.confusion.reindex(index=names, columns=names, fill_value=0).to_numpy()
    weight = 0.999 if contradicted else len(sample.y) / (len(sample.y) + first.facts.ess)
    blended = (1 - weight) * earlier + weight * counted
    matrix = breakdown.labelled(
        breakdown.raked(blended, mapped=totals.mapped, real=value, error_rate=joined.mean), names
    )
    own = breakdown.design_class_accuracies(sample.design, sample.y, sample.predicted, names, first.level)
    assert first.classes is not None
    classes = breakdown.moved_accuracies(matrix, own if contradicted else first.classes)
    shares = {"area_share": value, "area_share_low": low, "area_share_high": high}
    return {
        "confusion": matrix,
        "confusion_intervals": None,
        "counts": breakdown.sample_counts(sample.y, sample.predicted, names),
        "classes": classes.assign(**shares),
    }
