"""The default estimator: regress the pooled losses on their descriptors, and correct by matching."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatialrisk.numerics.kernels import median_distance
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.numerics.parallel import serial_blas
from spatialrisk.risk.coverage import Coverage
from spatialrisk.risk.descriptors import Context
from spatialrisk.risk.error_model import ErrorModel, toward_random_folds
from spatialrisk.risk.estimate import RiskEstimate
from spatialrisk.risk.heldout import HeldOut
from spatialrisk.risk.metrics import Metric
from spatialrisk.risk.pool import Pool, make_pool
from spatialrisk.risk.scales import RANDOM
from spatialrisk.risk.uncertainty import auto_interval
from spatialrisk.weights.base import effective_size
from spatialrisk.weights.inputs import subsample
from spatialrisk.weights.kmm import KMM

_MATCHED_ON = (
    "sparseness",
    "feature_distance",
    "time_gap",
    "level",
    "margin",
    "neighbour_disagreement",
    "local_variance",
    "off_target",
)
_RIDGE = 20.0
_MATCHED_ROWS, _MATCHED_CELLS = 10_000, 10_000
_HALF_TRUST = 150  # the effective sample size at which half of the matching's correction is applied


@dataclass(frozen=True)
class Matched:
    risk: RiskEstimate
    mean_loss: float
    pooled: pd.DataFrame
    target: pd.DataFrame  # the descriptors of its sampled cells
    model: ErrorModel
    influence: np.ndarray  # how far each block of samples moves the mean loss
    coverage: Coverage
    n_units: int

    def scaled_to(self, mean_loss: float) -> ErrorModel:
        """The error model, scaled so that it averages `mean_loss` over the target."""
        model = self.model
        for _ in range(20):  # once is exact, unless probabilities are capped at 1
            found = model.expected(self.target).mean() - model.base
            if found <= 0 or np.isclose(found, mean_loss - model.base, rtol=1e-9, atol=0):
                break
            model = replace(model, calibration=model.calibration * (mean_loss - model.base) / found)
        return model


def _matching(pool: Pool, model: ErrorModel, rows_per_loss: float, seed: int) -> tuple[np.ndarray, KMM]:
    """Weights, summing to 1, under which the counted rows' descriptors resemble the target's."""
    rng = np.random.default_rng(seed)
    axes = np.isin(
        model.scaler.names, _MATCHED_ON + ("local_loss",) * (not pool.describer.stand_ins.refitted)
    )
    X, cells = model.scaler(pool.rows[pool.counted])[:, axes], model.inputs(pool.target)[:, axes]
    solved = subsample(X, _MATCHED_ROWS, rng)
    matcher = KMM(
        ridge=_RIDGE * rows_per_loss * len(solved) / len(X),
        bandwidth=median_distance(solved, rng) or 1.0,
        random_state=seed,
    )
    weights = matcher.fit(solved, X_target=subsample(cells, _MATCHED_CELLS, rng)).weights_
    if len(solved) < len(X):  # with a ridge the weights are smooth, so a neighbour's will do
        weights = weights[nearest(X, solved)[1][:, 0]]
    return weights / weights.sum(), matcher


def match(context: Context, held: HeldOut, metric: Metric, level: float) -> Matched:
    with serial_blas():
        return _match(context, make_pool(context, held, metric), metric, level)


def _match(context: Context, pool: Pool, metric: Metric, level: float) -> Matched:
    survey, random, rows = context.survey, pool.rows[pool.rows["scale"] == RANDOM], pool.rows[pool.counted]
    squared_error = (
        float(np.mean((random["predicted"] - survey.y[random["sample"]]) ** 2))
        if survey.classes is None
        else None
    )
    model = ErrorModel.fit(pool, metric.binary, squared_error)
    units, n_units = survey.units[rows["sample"]], int(survey.units.max()) + 1
    weights, matcher = _matching(pool, model, np.sqrt(len(survey.y) / n_units), context.seed)

    X, cells = model.inputs(rows), model.inputs(pool.target)
    losses, fitted = (rows["loss"].to_numpy() - model.base) / (model.unit or 1), model.regression(X)
    weights = toward_random_folds(weights, rows, model.likeness)
    size = effective_size(np.bincount(units, weights))
    trust = 1 - (1 - model.likeness) * _HALF_TRUST / (size + _HALF_TRUST)
    # One imagined row that fits keeps the ratio finite where no weighted row has a loss.
    steady = fitted.mean() / len(rows)
    model = replace(
        model, correction=float((weights @ losses + steady) / (weights @ fitted + steady)) ** trust
    )
    mean_loss = float(model.expected(pool.target).mean())

    # Each row's pull on the logarithm of the estimate, through the regression and through the weights.
    leverage = model.regression.leverage(X, toward_random_folds(1 / len(rows), rows, model.likeness), cells)
    pull = (1 - trust) * leverage / model.regression(cells).mean() + trust * weights / (weights @ fitted)
    pull *= losses - fitted
    pull -= pull.sum() * weights
    by_block = np.bincount(context.blocks[rows["sample"]], pull, context.blocks.max() + 1)
    coverage, naive = Coverage.of(context, pool), float(random["loss"].mean())
    low, high = auto_interval(
        mean_loss - model.base,
        naive - model.base,
        np.bincount(units, pull),
        by_block,
        size,
        coverage,
        metric.binary,
        level,
    )
    all_weights = np.zeros(len(pool.rows))
    all_weights[pool.counted] = weights
    totals = np.bincount(pool.rows["sample"], all_weights, len(survey.y)) * len(survey.y)
    risk = RiskEstimate(
        method="auto",
        estimate=float(metric.finish(mean_loss)),
        interval=metric.interval((model.base + low, model.base + high)),
        naive=float(metric.finish(naive)),
        weights=totals,
        ess=size,
        max_weight=float(totals.max()),
        mmd_before=matcher.mmd_before_,
        mmd_after=matcher.mmd_after_,
        converged=matcher.converged_,
    )
    pooled = pool.rows.assign(weight=all_weights, expected_loss=model.expected(pool.rows))
    return Matched(
        risk, mean_loss, pooled, pool.target, model, by_block * (mean_loss - model.base), coverage, n_units
    )
