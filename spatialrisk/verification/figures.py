"""An assessment's figures and tables, as the checked labels change them."""

from __future__ import annotations

from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.io.output.layers import with_columns
from spatialrisk.metrics.metric import Metric, loss_of_figure
from spatialrisk.results.record import Record
from spatialrisk.risk.figures import breakdown
from spatialrisk.sampling.frames import guide_of
from spatialrisk.totals.conditioning import Update
from spatialrisk.totals.means import Scale
from spatialrisk.totals.table import by_zone
from spatialrisk.verification.checked import Checked
from spatialrisk.verification.joining import Evidence, MeanLoss, loss_evidence
from spatialrisk.verification.totals import JoinedMeans
from spatialrisk.weights.base import effective_size


def scale_of(first: Record, sample: Checked) -> Scale:
    if sample.classes:
        return Scale(is_share=True)
    low, high = first.facts.limits or (None, None)
    # Limits that were guessed from the first labels give way to the new ones.
    low = low if low is not None and low <= sample.y.min() else -np.inf
    high = high if high is not None and high >= sample.y.max() else np.inf
    return Scale(is_share=False, limits=(low, high))


def evidence_of(
    first: Record, sample: Checked, losses: np.ndarray, metric: Metric
) -> tuple[Evidence, Evidence]:
    """The labels' evidence for the ground that was sampled, and as the error map carries it to the target."""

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


def method_table(
    first: Record, metric: Metric, sample: Checked, figures: dict[str, MeanLoss]
) -> pd.DataFrame:
    rows = {
        name: [metric.figure(figure.mean), *metric.interval((figure.low, figure.high))]
        for name, figure in figures.items()
    }
    table = pd.DataFrame(rows, ["estimate", "low", "high"]).T.rename_axis("method")
    before = first.table["ess"].iloc[0]
    labels = effective_size(sample.design.shares)
    return table.assign(ess=[before + labels, labels, before]).reindex(columns=first.table.columns)


def moved_zones(
    first: Record,
    update: Update,
    joined: MeanLoss,
    totals: pd.DataFrame,
    contradicted: bool,
) -> gpd.GeoDataFrame | None:
    """Each zone's error moves as the whole target's did, and is no surer than that."""
    if first.zones is None:
        return None

    metric = update.metric

    def moved(figures: np.ndarray) -> np.ndarray:
        return update.losses(loss_of_figure(figures, metric.name))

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


def checked_table(first: Record, sample: Checked, losses: np.ndarray) -> gpd.GeoDataFrame:
    used = np.flatnonzero(sample.ledger.used)
    predicted = np.array(sample.classes)[sample.predicted] if sample.classes else sample.predicted
    added = pd.DataFrame({"prediction": predicted, "loss": losses}, used).reindex(range(len(sample.layer)))
    table = with_columns(sample.layer, added.assign(cause=sample.ledger.causes))
    return pd.concat([first.checked, table], ignore_index=True)


def further_figures(
    first: Record,
    sample: Checked,
    whole: JoinedMeans,
    before: MeanLoss,
    joined: MeanLoss,
    contradicted: bool,
) -> dict[str, Any]:
    """The bias and R², or the classes' accuracies, moved so that they agree with the joined figures."""
    if not sample.classes:
        found: dict[str, Any] = {"r2": None, "r2_interval": None}
        if first.r2 is not None and first.r2_interval and before.mean and not contradicted:
            factor = (joined.mean / before.mean) ** (2 if first.metric == "mae" else 1)
            r2, *ends = (1 - (1 - figure) * factor for figure in (first.r2, *first.r2_interval))
            found = {"r2": r2, "r2_interval": tuple(ends)}
        bias, above, below = (float(whole.mapped[0] - mean[0]) for mean in whole.means[:3])
        return found | {"bias": bias, "bias_interval": (below, above)}

    names = sample.classes
    assert first.confusion is not None
    size = len(names)
    counted = breakdown.weighted_confusion(sample.y, sample.predicted, sample.design.shares, size)
    earlier = first.confusion.reindex(index=names, columns=names, fill_value=0).to_numpy()
    weight = 0.999 if contradicted else len(sample.y) / (len(sample.y) + first.facts.ess)
    blended = (1 - weight) * earlier + weight * counted
    matrix = breakdown.labelled(
        breakdown.raked(blended, mapped=whole.mapped, real=whole.means.value, error_rate=joined.mean), names
    )
    own = breakdown.design_class_accuracies(sample.design, sample.y, sample.predicted, names, first.level)
    assert first.classes is not None
    classes = breakdown.moved_accuracies(matrix, own if contradicted else first.classes)
    return {
        "confusion": matrix,
        "confusion_intervals": None,
        "counts": breakdown.sample_counts(sample.y, sample.predicted, names),
        "classes": classes.assign(**whole.means.columns("area_share")),
    }
