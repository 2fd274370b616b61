"""The reported estimate, by whichever method, and the table of all methods."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.registry import METHODS
from spatialrisk.risk.auto import Matched
from spatialrisk.risk.design import Design
from spatialrisk.risk.estimate import RiskEstimate
from spatialrisk.risk.rivals import COMPARED_ROWS, Rivals
from spatialrisk.risk.scales import RANDOM, splits_of
from spatialrisk.weights.base import effective_size, measured
from spatialrisk.workflows.predictions import Given, Refitted
from spatialrisk.workflows.progress import Progress


@dataclass(frozen=True)
class Headline:
    risk: RiskEstimate
    mean_loss: float
    pooled_weights: np.ndarray  # for each of the matched pool's rows; they sum to 1


def _from_random_folds(risk: RiskEstimate, matched: Matched) -> Headline:
    random = np.flatnonzero(matched.pooled["scale"] == RANDOM)
    weights = np.zeros(len(matched.pooled))
    weights[random[np.argsort(matched.pooled["sample"].to_numpy()[random])]] = (
        risk.weights / risk.weights.sum()
    )
    return Headline(risk, float(weights @ matched.pooled["loss"]), weights)


def _design_based(rivals: Rivals, design: Design, rows: np.ndarray) -> RiskEstimate:
    predicted, losses = rivals.losses(rivals.held, RANDOM)
    if len(predicted) <= rows.max():
        raise InputError(
            f"The model failed on a fold ({rivals.held.failures[0]}), and a design-based estimate needs "
            f"every sample; use another model."
        )
    figure, metric = design.ratio(losses[rows], None, rivals.level), rivals.metric
    weights = np.bincount(rows, design.shares) * len(losses)
    size, estimate = (
        effective_size(np.bincount(design.units, design.shares)),
        float(metric.finish(figure.estimate)),
    )
    before, after = measured(*rivals.survey.encoded, weights, rivals.seed)
    naive = float(metric.finish(losses.mean()))
    return RiskEstimate(
        "design",
        estimate,
        metric.interval(figure.interval),
        naive,
        weights,
        size,
        float(weights.max()),
        before,
        after,
        True,
    )


def headline(
    method: Any, pca: float | None, design: Design | None, rivals: Rivals, matched: Matched, rows: np.ndarray
) -> Headline:
    if design:
        return _from_random_folds(_design_based(rivals, design, rows), matched)
    if method == "auto":
        return Headline(matched.risk, matched.mean_loss, matched.pooled["weight"].to_numpy())
    return _from_random_folds(
        rivals.weighted(method if isinstance(method, str) else type(method).__name__, method, pca), matched
    )


def others(
    rivals: Rivals,
    source: Refitted | Given,
    matched: Matched,
    knndm: tuple[np.ndarray, bool],
    progress: Progress,
    done: str,
) -> list[RiskEstimate]:
    """Every estimate that users would otherwise reach for, but for the method that is `done`."""
    progress("Comparing methods", 0)
    names = [name for name, method in METHODS.items() if method.compared and name not in (done, "nw")]
    plain = rivals.weighted("nw", "nw", most=COMPARED_ROWS)
    plain = replace(rivals.cross_validated("nw", rivals.held, RANDOM, plain), ess=matched.n_units)
    found = [matched.risk]
    if isinstance(source, Refitted):
        folds, random = knndm
        scales = {"random_cv": (rivals.held, RANDOM), "spatial_cv": (rivals.held, "spatial 10")}
        scales["knndm"] = (
            (rivals.held, RANDOM) if random else (source.extra(splits_of("knndm", folds)), "knndm")
        )
        found += [
            rivals.cross_validated(name, held, scale, plain)
            for name, (held, scale) in scales.items()
            if held.parts(scale)
        ]
    found += [plain, *(rivals.weighted(name, name, most=COMPARED_ROWS) for name in names)]
    return [risk for risk in found if risk.method != done]


def as_table(risks: list[RiskEstimate]) -> pd.DataFrame:
    facts = ("ess", "max_weight", "mmd_before", "mmd_after", "converged")
    rows = [
        {"estimate": r.estimate, "low": r.interval[0], "high": r.interval[1]}
        | {name: getattr(r, name) for name in facts}
        for r in risks
    ]
    return pd.DataFrame(rows, pd.Index([risk.method for risk in risks], name="method"))
