"""What moves a model's map over the target, and how. Nothing here looks inside the model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from spatialrisk.models.encoding import level_name
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.matrices import subsample

LOCATION = "(location)"
MOST_CURVES = 30
_PREDICTIONS = 20_000  # for the importances, and again for the curves
_CELLS = (100, 2000)
_STEPS = 20
_TAIL = 0.005  # of the target's values, at each end, that a curve leaves out

Outputs = Callable[[Rows], np.ndarray]  # with a column for an amount, or for each class's probability


def probe_cells(cells: Rows, seed: int) -> Rows:
    """As many of the target's cells as an explanation needs, in random order."""
    size = int(np.clip(_PREDICTIONS // cells.features.shape[1], *_CELLS))
    return cells[np.random.default_rng(seed).permutation(len(cells))[:size]]


def importances(outputs: Outputs, cells: Rows) -> dict[str, float]:
    """Sobol's total effects (by Jansen's formula), as shares of their sum. The largest comes first.

    Each of the `probe_cells` takes one predictor from the next.
    """
    others = cells[np.roll(np.arange(len(cells)), 1)]
    mapped = outputs(cells)

    def effect(shuffled: Rows) -> float:
        return float(np.mean((outputs(shuffled) - mapped) ** 2))

    effects = {}
    for name in cells.features:
        features = cells.features.assign(**{name: others.features[name].array})
        effects[name] = effect(replace(cells, features=features))
    if cells.xy is not None and (of_place := effect(replace(cells, xy=others.xy))) > 1e-12 * sum(
        effects.values()
    ):
        effects[LOCATION] = of_place
    total = sum(effects.values()) or 1.0
    return {name: effects[name] / total for name in sorted(effects, key=lambda name: -effects[name])}


def _steps(at_cells: pd.Series, at_samples: pd.Series, is_category: bool) -> tuple[pd.Series, pd.DataFrame]:
    """The values to try, and the columns that describe them."""
    if is_category:
        values = pd.Series(at_cells.value_counts().loc[lambda counts: counts > 0].index[:_STEPS])
        levels = values.astype(object).map(level_name)
        sampled = levels.isin(set(map(level_name, at_samples.unique())))
        return values, pd.DataFrame({"value": np.nan, "level": levels, "sampled": sampled})
    distinct = np.unique(at_cells)
    low, high = at_samples.min(), at_samples.max()
    if len(distinct) > _STEPS:
        first, last = np.quantile(distinct, [_TAIL, 1 - _TAIL])
        distinct = np.unique([*np.linspace(first, last, _STEPS), *np.clip([low, high], first, last)])
    values = pd.Series(distinct)
    described = {"value": values.astype(float), "level": "", "sampled": values.between(low, high)}
    return values, pd.DataFrame(described).assign(sample_low=float(low), sample_high=float(high))


def response_curves(
    outputs: Outputs,
    cells: Rows,
    samples: pd.DataFrame,
    *,
    names: Sequence[str],
    categorical: Sequence[str],
    classes: Sequence[str],
) -> pd.DataFrame:
    """The map's mean if one predictor had the same value in every cell (Friedman's partial dependence)."""
    size = int(np.clip(_PREDICTIONS // (_STEPS * max(len(names), 1)), 40, 200))
    few = cells[subsample(np.arange(len(cells)), size, np.random.default_rng(0))]
    parts = []
    for name in names:
        values, described = _steps(cells.features[name], samples[name], name in categorical)
        rows = few[np.tile(np.arange(len(few)), len(values))]
        features = rows.features.reset_index(drop=True).assign(**{name: values.repeat(len(few)).array})
        means = outputs(replace(rows, features=features)).reshape(len(values), len(few), -1).mean(axis=1)
        parts += [
            described.assign(predictor=name, response=column, **({"class": own} if classes else {}))
            for own, column in zip(classes or [""], means.T, strict=True)
        ]
    order = ["predictor", "class", "value", "level", "response", "sampled", "sample_low", "sample_high"]
    return pd.concat(parts, ignore_index=True).reindex(
        columns=[each for each in order if classes or each != "class"]
    )
