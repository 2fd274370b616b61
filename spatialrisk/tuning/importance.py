"""Which predictors matter over the target: how far the map moves when each is shuffled among its cells."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spatialrisk.models.fitting import Fitted
from spatialrisk.models.rows import Rows, uses_location
from spatialrisk.validation.survey import Survey

LOCATION = "(location)"
_PREDICTIONS = 30_000  # in all
_LEAST_CELLS = 50
_MOST_CELLS = 2000


def importances(model: Fitted, survey: Survey) -> dict[str, float]:
    """Sobol's total effects (by Jansen's formula), as shares of their sum. The largest comes first."""
    rng = np.random.default_rng(survey.seed)
    names = list(survey.cells.features)
    size = int(np.clip(_PREDICTIONS // len(names), _LEAST_CELLS, _MOST_CELLS))
    cells, others = (survey.cells[rng.integers(len(survey.cells), size=size)] for _ in range(2))
    mapped = survey.task.outputs(model.predict_target(cells))

    def effect(shuffled: Rows) -> float:
        return float(np.mean((survey.task.outputs(model.predict_target(shuffled)) - mapped) ** 2))

    effects = {}
    for name in names:
        features = cells.features.assign(**{name: others.features[name].array})
        effects[name] = effect(replace(cells, features=features))
    if uses_location(model.model) and cells.xy is not None:
        effects[LOCATION] = effect(replace(cells, xy=others.xy))
    total = sum(effects.values()) or 1.0
    return {name: effects[name] / total for name in sorted(effects, key=lambda name: -effects[name])}
