"""The multipliers of the intervals of model-based means, and the spread of the zones' errors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
from cases import zone_numbers
from common import by_area
from scipy.optimize import brentq, minimize

from spatialrisk.cells.error import Surfaces
from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.fitted import MeanMultipliers
from spatialrisk.totals.means import Scale
from spatialrisk.totals.model_means import Cells, MeanTerms, ModelMeans, effective_units
from spatialrisk.totals.zone_error import ZoneLoss
from spatialrisk.validation.heldout import HeldOut

LEVEL = 0.9
_SIDES = {"whole": 1, "3 × 3": 3, "12 × 12": 12}  # of the grids of zones that the constants are fitted on
_ZONES, _ZONE_CELLS = 9, 3000


def _parts(xy: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    for kind, side in _SIDES.items():
        numbers = zone_numbers(xy, side)
        for number in rng.permutation(np.unique(numbers))[:_ZONES]:
            yield kind, np.flatnonzero(numbers == number)


def zone_terms(
    held: HeldOut, surfaces: Surfaces, model: ModelMeans, y: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of each zone's means, in units of the labels' SD for amounts; and of its error."""
    study = held.survey
    metric = Metric.for_task(None, study.task)
    estimate = surfaces.standard
    classes = study.task.width if metric.binary else None
    values = y[:, None] == np.arange(classes) if classes else y[:, None]
    unit = 1 if classes else y.std()
    means = []
    errors = []
    for kind, at in _parts(study.cells.xy):
        drawn = at[:_ZONE_CELLS] if kind != "whole" else at
        cells = Cells.of(surfaces.at, study.cells[drawn], held.at_cells[drawn])
        value, terms = model.measure(
            model.expect(cells), held.survey.task.quantities(held).of_cells(held.at_cells[at], len(at))
        )
        facts = {"kind": kind, "binary": metric.binary}
        figures = {"value": value / unit, "truth": values[at].mean(axis=0) / unit, "weight": 1 / len(value)}
        means.append(pd.DataFrame(asdict(terms)).div(unit**2).assign(**facts, **figures))
        loss = ZoneLoss(
            mean=surfaces.cells["expected_loss"].iloc[at].mean(),
            whole=estimate.mean,
            low=estimate.interval[0],
            high=estimate.interval[1],
            effective_units=effective_units(cells.nearest_units(study)),
            part=len(at) / len(y),
            n_cells=len(drawn),
            binary=metric.binary,
        )
        errors.append(asdict(loss) | facts | {"truth": metric.loss(y[at], held.at_cells[at]).mean()})
    return pd.concat(means), pd.DataFrame(errors).query("kind != 'whole'")


def _ends(table: pd.DataFrame, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    terms = MeanTerms(**{name: table[name].to_numpy() for name in (*MeanMultipliers._fields, "known")})
    scale = Scale(is_share=table["binary"].iloc[0])
    return scale.around(table["value"].to_numpy(), terms.error(MeanMultipliers(*multipliers)), LEVEL)[1:]


def _covering(coverage: Callable[[float], float]) -> float:
    return brentq(lambda factor: coverage(factor) - LEVEL, 0.01, 10)


def fit_multipliers(table: pd.DataFrame) -> MeanMultipliers:
    """The least interval score, with each size of zone counted alike; then one factor for the coverage."""
    weights = table["weight"] / table.groupby("kind")["weight"].transform("sum")
    truth = table["truth"].to_numpy()

    def score(logs: np.ndarray) -> float:
        low, high = _ends(table, np.exp(logs))
        return np.log(weights @ (high - low + 2 / (1 - LEVEL) * np.abs(truth - truth.clip(low, high))))

    def coverage(factor: float) -> float:
        low, high = _ends(table, factor * best)
        return np.average((low <= truth) & (truth <= high), weights=weights)

    best = np.exp(minimize(score, np.full(len(MeanMultipliers._fields), -1.0), method="Powell").x)
    return MeanMultipliers(*(_covering(coverage) * best).round(2).tolist())


def _zones_covered(table: pd.DataFrame, spread: float) -> pd.Series:
    loss = ZoneLoss(**{name: table[name].to_numpy() for name in ZoneLoss.__dataclass_fields__})
    return table["truth"].between(*replace(loss, binary=table["binary"].iloc[0]).interval(LEVEL, spread))


def fit_zone_spread(zones: pd.DataFrame) -> float:
    return round(_covering(lambda spread: _zones_covered(zones, spread).mean()), 3)


def _stacked(results: pd.DataFrame, part: int) -> pd.DataFrame:
    tables = [case.zones[part].assign(area=case.area, fold=case.fold) for case in results.itertuples()]
    return pd.concat(tables, ignore_index=True)


def report(results: pd.DataFrame) -> None:
    """Print the constants, and how often each fold is covered under those of the other folds."""
    for power, name, kind in ((2, "OF_AMOUNTS", "amount"), (1, "OF_SHARES", "rate")):
        means, errors = (_stacked(results[results["power"] == power], part) for part in (0, 1))
        for _, own in means.groupby("fold"):
            ends = _ends(own, fit_multipliers(means.drop(own.index)))
            means.loc[own.index, "covered"] = 100.0 * own["truth"].between(*ends)
        for _, own in errors.groupby("fold"):
            spread = fit_zone_spread(errors.drop(own.index))
            errors.loc[own.index, "covered"] = 100.0 * _zones_covered(own, spread)
        for line, table in (
            (f"{name} = {fit_multipliers(means)}", means),
            (f"ZONE_SPREAD[{kind!r}] = {fit_zone_spread(errors)}", errors),
        ):
            coverage = {zones: by_area(own, "covered") for zones, own in table.groupby("kind")}
            print(f"{line}  # covers {coverage}")
