"""The default estimator, `auto`: regress the pooled losses on their descriptors, and correct by matching."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spatialrisk.metrics.losses import squared_error
from spatialrisk.metrics.metric import Metric
from spatialrisk.numerics.kernels.gaussian import median_distance
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.numerics.parallel import serial_blas
from spatialrisk.risk.estimate import Estimate, on_all_rows
from spatialrisk.risk.fitted import SETTINGS, Settings
from spatialrisk.risk.matched.coverage import Coverage, measure_coverage
from spatialrisk.risk.matched.local_loss import LocalLoss, describe_losses
from spatialrisk.risk.matched.loss_model import LossModel, RandomFoldPrior, Scaler, regress_losses
from spatialrisk.risk.matched.uncertainty import Terms, sampling_error
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM, spatial_blocks
from spatialrisk.validation.splitter import row_codes
from spatialrisk.validation.survey import Survey
from spatialrisk.weights.base import effective_size
from spatialrisk.weights.kmm import KMM

_MATCHED_ON = (
    "sparseness",
    "feature_distance",
    "time_gap",
    "level",
    "margin",
    "neighbour_disagreement",
    "ground_disagreement",
    "local_variance",
    "ground_variance",
    "off_target",
)
_FINE_SCALES = (RANDOM, "spatial 150", "spatial 40")
_MATCHED_ROWS = 10_000  # on each side


@dataclass(frozen=True, kw_only=True, eq=False)
class MatchedEstimate(Estimate):
    """An estimate with what the maps and the further figures need."""

    model: LossModel
    local_loss: LocalLoss
    pooled: pd.DataFrame  # the pool's rows, with their losses
    cells: pd.DataFrame  # their descriptors
    shares: np.ndarray  # of the pool's rows, half matched and half even: for any regression on them
    coverage: Coverage
    terms: Terms
    blocks: np.ndarray  # of the units


def match_descriptors(
    survey: Survey, scaler: Scaler, rows: pd.DataFrame, cells: pd.DataFrame, settings: Settings
) -> tuple[np.ndarray, KMM]:
    """Step 3 of `auto`: weights under which the descriptors of `rows` resemble those of `cells`."""
    rng = np.random.default_rng(survey.seed)
    names = (*_MATCHED_ON, "local_loss") if survey.given else _MATCHED_ON
    axes = np.isin(scaler.names, names)
    # Replicates are matched as one row: a place must not count for more because its labels disagree.
    splits = rows.groupby(["scale", "fold"]).ngroup()
    replicate = row_codes(np.column_stack([splits, survey.replicates[rows["sample"]]]))
    X = scaler(rows.iloc[np.unique(replicate, return_index=True)[1]])[:, axes]
    solved = subsample(X, _MATCHED_ROWS, rng)
    rows_per_unit = (survey.replicates.max() + 1) / survey.n_units
    matcher = KMM(
        ridge=settings.kernel_ridge * np.sqrt(rows_per_unit) * len(solved) / len(X),
        bandwidth=settings.bandwidth * median_distance(solved, rng) or 1.0,
        random_state=survey.seed,
    )
    matcher.fit(solved, X_target=subsample(scaler.clipped(cells)[:, axes], _MATCHED_ROWS, rng))
    weights = matcher.weights_
    if len(solved) < len(X):  # with a ridge the weights are smooth, so a neighbour's will do
        weights = weights[nearest(X, solved)[1][:, 0]]
    return weights[replicate] * survey.frequencies[rows["sample"]], matcher


def _observed_and_fitted(model: LossModel, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The losses of `rows` and their fits, on the regression's scale."""
    observed = (rows["loss"].to_numpy() - model.base) / (model.unit or 1)
    return observed, model.fitted(rows)


def correct_by_matching(model: LossModel, rows: pd.DataFrame, weights: np.ndarray, trust: float) -> LossModel:
    """Step 5 of `auto`: scale the regression by weighted loss over weighted fit, to the power `trust`."""
    observed, fitted = _observed_and_fitted(model, rows)
    smoothing = fitted.mean() / len(rows)  # additive, in case no weighted row has a loss
    ratio = (weights @ observed + smoothing) / (weights @ fitted + smoothing)
    return replace(model, correction=float(ratio) ** trust)


def nearness_gain(
    scaler: Scaler, rows: pd.DataFrame, cells: pd.DataFrame, weights: np.ndarray, *, squared: bool
) -> float:
    """How far the log loss falls because cells are nearer to samples than any fold gets.

    On a grid of plots a held-out plot is a whole step from the rest, and a cell under half a step. The
    slope compares each sample with itself across scales, so hard ground that was sampled densely cannot
    hide it.
    """
    fine = rows["scale"].isin(_FINE_SCALES).to_numpy()
    if "distance" not in rows or rows["scale"][fine].nunique() < 2 or rows["loss"].min() < 0:
        return 0.0
    of_rows = np.log(rows["distance"] + scaler.floors["distance"])
    of_cells = np.log(cells["distance"] + scaler.floors["distance"])
    excess = float(weights @ of_rows - of_cells.mean())

    power = 2 if squared else 1
    paired = pd.DataFrame({"distance": of_rows, "size": rows["loss"] ** (1 / power)})[fine]
    own = paired.groupby(rows["sample"][fine]).transform("mean")
    offsets = paired["distance"] - own["distance"]
    information = float(offsets**2 @ own["size"])
    if information < 1e-12 * own["size"].sum() or not information:
        return 0.0
    slope = power * float(offsets @ paired["size"]) / information  # one Poisson step from a slope of 0
    # No variogram rises faster than the square of the distance, so a steeper slope is noise.
    return max(excess, 0) * float(np.clip(slope, 0, power))


def allow_for_nearness(
    model: LossModel, rows: pd.DataFrame, cells: pd.DataFrame, weights: np.ndarray, gain: float
) -> LossModel:
    """Step 6 of `auto`: lower the log loss by as much of the `gain` as the regression has not yet given."""
    given = np.log(weights @ model.fitted(rows) / model.fitted(cells).mean())
    return replace(model, correction=model.correction * np.exp(np.clip(given, 0, gain) - gain))


def trust_in_matching(size: float, likeness: float, half_trust: float) -> float:
    """How much of the correction to apply: one from few effective samples is mostly noise."""
    return 1 - (1 - likeness) * half_trust / (size + half_trust)


def log_influence(
    model: LossModel,
    rows: pd.DataFrame,
    cells: pd.DataFrame,
    *,
    weights: np.ndarray,
    shares: np.ndarray,
    trust: float,
) -> np.ndarray:
    """Each row's influence on the logarithm of the estimate, through both the regression and its correction.

    The regression was fitted with `shares`, and corrected with `weights`. The farther the cells are from
    the rows, the more its slopes count.
    """
    observed, fitted = _observed_and_fitted(model, rows)
    if not weights @ observed:
        return np.zeros(len(rows))
    regression = model.regression
    X = model.scaler.clipped(rows)
    at_cells = regression.log_gradient(model.scaler.clipped(cells), np.ones(len(cells)))
    gradient = at_cells - trust * regression.log_gradient(X, weights)
    leverages = regression.leverages(X, shares, gradient) + trust * weights / (weights @ observed)
    influence = leverages * (observed - fitted * (weights @ observed) / (weights @ fitted))
    return influence - influence.sum() * weights


@dataclass(frozen=True, kw_only=True)
class MatchedMean:
    level: float
    metric: Metric  # whose losses the values are
    settings: Settings = SETTINGS

    def mean(self, held: HeldOut, values: np.ndarray) -> MatchedEstimate:
        with serial_blas():
            return self._mean(held, values)

    def _mean(self, held: HeldOut, losses: np.ndarray) -> MatchedEstimate:
        survey = held.survey
        pool = held.pool
        assert pool is not None
        pooled, cells, local_loss = describe_losses(held, pool, losses)
        rows = pooled[pool.counted]
        units = survey.units[rows["sample"]]
        frequencies = survey.frequencies[rows["sample"]]
        squared = self.metric.loss is squared_error
        settings = self.settings

        scaler = Scaler.fit(pooled, pool.counted, survey.task.typical_squared_error(held), settings)
        prior = RandomFoldPrior.fit(scaler, rows, cells, frequencies, alike=settings.alike)
        weights, matcher = match_descriptors(survey, scaler, rows, cells, settings)
        weights = prior.shrink(weights)
        shares = (weights + prior.shrink(frequencies)) / 2
        model = regress_losses(
            rows,
            scaler,
            shares,
            binary=self.metric.binary,
            squared=squared,
            prior_rows=settings.prior_rows,
        )
        size = effective_size(np.bincount(units, weights))
        trust = trust_in_matching(size, prior.likeness, settings.half_trust)
        model = correct_by_matching(model, rows, weights, trust)
        gain = nearness_gain(scaler, rows, cells, weights, squared=squared)
        model = allow_for_nearness(model, rows, cells, weights, gain)
        excess = float(model.expected(cells).mean()) - model.base

        influence = log_influence(model, rows, cells, weights=weights, shares=shares, trust=trust)
        by_unit = np.bincount(units, influence, survey.n_units)
        blocks = spatial_blocks(survey)
        coverage = measure_coverage(held, pool)
        moved = model.fitted(cells).mean() / (prior.shares @ model.fitted(rows))
        terms = Terms(
            sampling=sampling_error(by_unit, blocks, size),
            shift=prior.shift,
            correction=abs(float(np.log(moved))),
            nearer=gain,
            far=max(coverage.far, coverage.feature_far, coverage.later),
            gap=coverage.gap,
            tail=survey.task.tail_weight(losses[held.rows_of(RANDOM)], size),
            excess=excess,
            size=size,
            binary=self.metric.binary,
        )

        def interval_at(level: float) -> tuple[float, float]:
            low, high = terms.interval(level)
            return model.base + low, model.base + high

        pool_shares = np.zeros(len(pooled))
        pool_shares[pool.counted] = shares
        return MatchedEstimate(
            method="auto",
            mean=model.base + excess,
            level=self.level,
            interval_at=interval_at,
            weights=on_all_rows(held, rows.index.to_numpy(), weights),
            influence=by_unit * excess,
            ess=size,
            max_weight=float(np.bincount(rows["sample"], weights).max() * len(survey.y)),
            mmd_before=matcher.mmd_before_,
            mmd_after=matcher.mmd_after_,
            converged=matcher.converged_,
            model=model,
            local_loss=local_loss,
            pooled=pooled,
            cells=cells,
            shares=pool_shares,
            coverage=coverage,
            terms=terms,
            blocks=blocks,
        )
