"""A metric is a loss for each row, and a way from the mean loss to the figure that users read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.metrics import losses as loss_functions
from spatialrisk.metrics import scores
from spatialrisk.registry import METRICS, choice
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.heldout import HeldOut


class Transform(NamedTuple):
    figure: Callable[[Any], Any]
    derivative: Callable[[float], float]
    inverse: Callable[[Any], Any]


TRANSFORMS = {
    "identity": Transform(lambda mean: mean, lambda mean: 1.0, lambda figure: figure),
    "complement": Transform(lambda mean: 1 - mean, lambda mean: -1.0, lambda figure: 1 - figure),
    "root": Transform(
        lambda mean: np.sqrt(np.maximum(mean, 0)), lambda mean: 0.5 / np.sqrt(mean or 1), np.square
    ),
}


def loss_of_figure(figure: Any, metric: str) -> Any:
    """The mean loss behind a figure in the metric's own units."""
    return TRANSFORMS[METRICS[metric].transform if metric in METRICS else "identity"].inverse(figure)


def _own_loss(function: Callable[..., Any], task: Task, y: np.ndarray, predicted: Predictions) -> np.ndarray:
    values = np.asarray(function(task.labels(y), task.labels(predicted.values)), float)
    if values.shape != y.shape or not np.isfinite(values).all():
        raise InputError(
            "A metric function takes arrays (y, predicted) and must return a finite loss for each row."
        )
    return values


@dataclass(frozen=True)
class Metric:
    name: str
    loss: Callable[[np.ndarray, Predictions], np.ndarray]
    transform: str = "identity"
    score: Callable[[Predictions, np.ndarray, np.ndarray], scores.Score] | None = None

    @classmethod
    def named(cls, name: str) -> Metric:
        name = choice(name, METRICS, "metric")
        row = METRICS[name]
        score = getattr(scores, row.score) if row.score else None
        return cls(name, loss=getattr(loss_functions, row.loss), transform=row.transform, score=score)

    @classmethod
    def for_task(cls, metric: str | Callable[..., Any] | None, task: Task) -> Metric:
        if callable(metric):
            return cls("custom", loss=partial(_own_loss, metric, task))
        found = cls.named(metric or task.default_metric)
        fitting = [name for name, row in METRICS.items() if row.task == task.name]
        if found.name not in fitting:
            raise InputError(
                f"The metric {found.name} does not fit a {task.name} task; choose from "
                f"{', '.join(fitting)}, or set task=."
            )
        return found

    @property
    def binary(self) -> bool:
        """Whether each loss is 0 or 1."""
        return self.loss is loss_functions.zero_one

    def losses(self, held: HeldOut) -> np.ndarray:
        return self.loss(held.observed, held.predicted)

    def score_cells(self, predicted: Predictions, probabilities: np.ndarray) -> float:
        """The score over cells that count alike, from the `probabilities` of their true classes."""
        assert self.score is not None
        even = np.full(len(probabilities), 1 / len(probabilities))
        return self.score(predicted, probabilities, even).value

    def figure(self, mean_loss: Any) -> Any:
        return TRANSFORMS[self.transform].figure(mean_loss)

    def derivative(self, mean_loss: float) -> float:
        return TRANSFORMS[self.transform].derivative(mean_loss)

    def interval(self, ends: tuple[float, float]) -> tuple[float, float]:
        """An interval of mean losses, in the metric's own units."""
        bounded = np.clip(ends, 0, 1) if self.binary else np.array(ends)
        low, high = sorted(self.figure(bounded).tolist())
        return low, high
