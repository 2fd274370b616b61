"""Any classifier, trained to tell presences from the background."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.models.failures import model_failures
from spatialrisk.models.fitting import Fitted, make_model, quiet_learners
from spatialrisk.models.rows import Rows
from spatialrisk.species.records import Records, resampled
from spatialrisk.tasks.base import Task

_PER_PRESENCE = 3  # background rows: many more would make most learners map absence everywhere
_LEAST_BACKGROUND = 200


@dataclass(frozen=True)
class Classifiers:
    models: list[Fitted]
    odds: np.ndarray  # of the background, in each one's training rows

    @classmethod
    def fit(
        cls, records: Records, subsets: Sequence[np.ndarray], seed: int, *, model: Any, task: Task
    ) -> Classifiers:
        """`task` has the classes 0 and 1."""
        rng = np.random.default_rng(seed)
        models = []
        odds = []
        for subset in subsets:
            presences = np.flatnonzero(records.present & subset)
            size = max(_PER_PRESENCE * len(presences), _LEAST_BACKGROUND)
            rows = np.append(presences, resampled(records.background * subset, size, rng))
            y = np.repeat([1, 0], [len(presences), size])
            learner = make_model(model, task, categorical=records.categorical, n=len(y), seed=seed)
            with quiet_learners(), model_failures("the records", "check that it is a classifier"):
                models.append(Fitted.fit(learner, records.rows[rows], y, task).for_many_rows())
            odds.append(size / len(presences))
        return cls(models, np.array(odds))

    def __call__(self, rows: Rows) -> np.ndarray:
        """The probabilities as they would be with as many presences as background rows."""
        found = [model.predict_target(rows).probabilities for model in self.models]
        chances = np.array([each[:, 1] for each in found if each is not None]).T
        if not chances.size:
            raise InputError(
                "The model gives no probabilities, so it cannot rank cells; choose one that does."
            )
        return self.odds * chances / (self.odds * chances + 1 - chances)
