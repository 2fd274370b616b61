"""The estimates that users would otherwise reach for, beside the reported one."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from spatialrisk.metrics.metric import Metric
from spatialrisk.registry import METHODS
from spatialrisk.risk.estimate import Estimate, on_all_rows
from spatialrisk.risk.figures.margins import Margins
from spatialrisk.risk.figures.scoring import as_scored
from spatialrisk.risk.intervals import sampling_interval
from spatialrisk.risk.weighted import WeightedMean
from spatialrisk.validation.heldout import HeldOut, Predictor
from spatialrisk.validation.plan import RANDOM, NamedFolds, splits_of

_COMPARED_ROWS = 10_000


def cross_validations(
    held: HeldOut, predictor: Predictor, knndm: NamedFolds
) -> dict[str, tuple[HeldOut, str]]:
    """The held-out rows and the scale behind each usual kind of cross-validation."""
    found = {"random_cv": (held, RANDOM)}
    if len(held.rows_of("spatial 10")):
        found["spatial_cv"] = (held, "spatial 10")
    if knndm.random:
        found["knndm"] = (held, RANDOM)
    elif more := predictor.cross_predict(held.survey, splits_of("knndm", knndm.labels), "Comparing methods"):
        found["knndm"] = (more, "knndm")
    return found


def _plain_mean(name: str, held: HeldOut, scale: str, metric: Metric, nw: Estimate) -> Estimate:
    """The mean loss over all of one scale's rows. The facts about its weights are those of `nw`."""
    survey = held.survey
    rows = held.rows_of(scale)
    losses = metric.loss(held.observed[rows], held.predicted[rows])
    weights = survey.frequencies[held.samples[rows]]
    units = survey.units[held.samples[rows]]
    mean = float(np.average(losses, weights=weights))
    return replace(
        nw,
        method=name,
        mean=mean,
        interval_at=partial(sampling_interval, losses, weights / weights.mean(), units),
        weights=on_all_rows(held, rows, weights),
        influence=np.bincount(units, weights * (losses - mean), survey.n_units) / weights.sum(),
        ess=survey.n_units,
    )


def usual_estimates(
    held: HeldOut, scales: dict[str, tuple[HeldOut, str]], metric: Metric, *, level: float, skip: str
) -> list[Estimate]:
    """The plain means of `scales`, then the registry's compared methods but for `skip`."""
    losses = metric.losses(held)
    weighted = {
        name: WeightedMean(method=name, level=level, most_rows=_COMPARED_ROWS).mean(held, losses)
        for name, row in METHODS.items()
        if name == "nw" or (row.compared and name != skip)
    }
    nw = weighted.pop("nw")
    plain = [
        _plain_mean(name, rows, scale, metric, nw)
        for name, (rows, scale) in (scales | {"nw": (held, RANDOM)}).items()
        if name != skip
    ]
    on_rows = [
        (scales.get(estimate.method, (held,))[0], estimate) for estimate in (*plain, *weighted.values())
    ]
    return [
        as_scored(Margins(held=rows, estimate=estimate, level=level), metric, every_fold=True)
        for rows, estimate in on_rows
    ]
