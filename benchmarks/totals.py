"""Model-based means and class shares, and zones' errors, against the truth.

python benchmarks/totals.py [development | aside | calibrate]

"calibrate" prints the last constants of `risk/fitted.py` anew, from the development areas.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import pandas as pd
from cases import SEEDS, Case, assessed, held_out, truth_of, wide_cases, zone_numbers
from common import by_area, each, remembered, show
from scipy.optimize import brentq, minimize

from spatialrisk.cells.error import fit_surfaces
from spatialrisk.metrics.metric import Metric
from spatialrisk.models.encoding import level_name
from spatialrisk.risk.fitted import MeanMultipliers
from spatialrisk.risk.matched.estimator import MatchedMean
from spatialrisk.totals.means import Scale
from spatialrisk.totals.model_means import Cells, MeanTerms, ModelMeans, effective_units
from spatialrisk.totals.zone_error import ZoneLoss

LEVEL = 0.9
_SIDES = {"whole": 1, "3 × 3": 3, "12 × 12": 12}  # of the grids of zones that the constants are fitted on
_ZONES, _ZONE_CELLS = 9, 3000


def _parts(xy: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    for kind, side in _SIDES.items():
        numbers = zone_numbers(xy, side)
        for number in rng.permutation(np.unique(numbers))[:_ZONES]:
            yield kind, np.flatnonzero(numbers == number)


def _terms(case: Case) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of each zone's means, in units of the labels' SD for amounts; and of its error."""
    held = held_out(case)
    study = held.survey
    truth = truth_of(case)
    y = truth.as_seen_by(study.task)
    metric = Metric.for_task(None, study.task)
    estimate = MatchedMean(level=LEVEL, metric=metric).mean(held, metric.losses(held))
    surfaces = fit_surfaces(held, estimate, metric, level=LEVEL, threshold_folds="random")
    model = ModelMeans.fit(held, surfaces, scale=Scale(is_share=metric.binary), level=LEVEL)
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
        facts = {"area": truth.area, "kind": kind, "binary": metric.binary}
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


def calibrate() -> None:
    found = each(partial(remembered, _terms), wide_cases(set_aside=False, seeds=SEEDS), "Measuring")
    means, errors = (pd.concat(tables, ignore_index=True) for tables in zip(*found, strict=True))
    for binary, name in ((False, "OF_AMOUNTS"), (True, "OF_SHARES")):
        table = means[means["binary"] == binary]
        left_out = [
            own.assign(
                covered=100.0 * own["truth"].between(*_ends(own, fit_multipliers(table.drop(own.index))))
            )
            for _, own in table.groupby("area")
        ]
        coverage = {kind: by_area(own, "covered") for kind, own in pd.concat(left_out).groupby("kind")}
        print(f"{name} = {fit_multipliers(table)}\n# With each area left out: {coverage}")
        zones = errors[errors["binary"] == binary]
        spread = _covering(lambda spread, zones=zones: _zones_covered(zones, spread).mean())
        coverage = _zones_covered(zones, spread).groupby(zones["kind"]).mean().round(2).to_dict()
        print(f"ZONE_SPREAD[{'rate' if binary else 'amount'!r}] = {spread:.2g}  # covers {coverage}")


def scored(case: Case) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The totals and the zones of `assess`, with the truth. Amounts are in units of the labels' SD."""
    task = case.task()
    found = assessed(case)
    labels = task.target["label"]
    zones = pd.Series(zone_numbers(task.target[["x", "y"]].to_numpy(), 3).astype(str), labels.index)
    if task.classification:
        values = pd.get_dummies(labels.map(level_name)).reindex(columns=found.classes.index, fill_value=0)
        losses = found.cells["prediction"].to_numpy() != labels.map(level_name)
    else:
        values = labels.to_frame()
        losses = (found.cells["prediction"].to_numpy() - labels) ** 2
    true = pd.concat([values.mean().to_frame("all").T, values.groupby(zones).mean()])
    totals = found.totals.dropna(subset="mean")
    totals = totals.assign(truth=true.loc[totals["zone"].unique()].to_numpy(float).ravel())
    # A task's classes share one part: half their summed misses is the share of the area that is misplaced.
    unit = 2 if task.classification else labels.std()
    facts = {"area": task.name, "design": task.design, "task": found.task}
    table = totals.assign(
        off=100 * (totals["mean"] - totals["truth"]).abs() / unit,
        mapped_off=100 * (totals["mapped"] - totals["truth"]).abs() / unit,
        covered=100.0 * totals["truth"].between(totals["low"] - 1e-9, totals["high"] + 1e-9),
    )
    table = table.groupby("zone").agg({"off": "sum", "mapped_off": "sum", "covered": "mean", "note": "first"})
    errors = found.zones.set_index("zone").dropna(subset="estimate")
    true_errors = losses.groupby(zones).mean()[errors.index] ** (1 if task.classification else 0.5)
    covered = 100.0 * true_errors.between(errors["low"], errors["high"])
    kinds = np.where(table.index == "all", "whole", "3 × 3")
    return table.assign(kind=kinds, **facts), covered.to_frame("covered").assign(**facts)


def _summary(table: pd.DataFrame) -> pd.Series:
    by = table.groupby("area")[["off", "mapped_off"]].mean()
    ratio = table["off"].mean() / table["mapped_off"].mean()
    error = (by["off"] - ratio * by["mapped_off"]).sem() / by["mapped_off"].mean()
    return pd.Series(
        {
            "off": f"{table['off'].mean():.1f}",
            "the map alone": f"{table['mapped_off'].mean():.1f}",
            "ratio": f"{ratio:.2f} ± {error:.2f}",
            "covered, %": by_area(table, "covered"),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part", nargs="?", choices=("development", "aside", "calibrate"), default="development"
    )
    part = parser.parse_args().part
    if part == "calibrate":
        calibrate()
        return
    found = each(scored, wide_cases(set_aside=part == "aside", seeds=SEEDS), "Assessing")
    totals, errors = (pd.concat(tables, ignore_index=True) for tables in zip(*found, strict=True))
    for keys in (["kind"], ["kind", "task"], ["kind", "design"], ["kind", "task", "design"], ["note"]):
        show(f"By {' and '.join(keys)}", totals.groupby(keys)[list(totals)].apply(_summary))
    print(f"\nThe zones' errors are covered in {by_area(errors, 'covered')}%.")
    show("By task", errors.groupby("task")[["covered"]].mean())


if __name__ == "__main__":
    main()
