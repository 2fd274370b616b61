"""Each metric as a loss per row, and the way from a mean loss to the reported figure."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.registry import METRICS, REGRESSION_METRICS, choice
from spatialrisk.risk.survey import Predictions

_LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn


@dataclass(frozen=True)
class Metric:
    name: str
    function: Callable[..., Any] | None = None  # a user's own loss(y, predicted)

    @classmethod
    def resolve(cls, metric: Any, classification: bool) -> Metric:
        if callable(metric):
            return cls("custom", metric)
        name = choice(metric or ("error_rate" if classification else "rmse"), METRICS, "--metric")
        if (name in REGRESSION_METRICS) == classification:
            task = "classification" if classification else "regression"
            fitting = ", ".join(other for other in METRICS if (other in REGRESSION_METRICS) != classification)
            raise InputError(
                f"The metric {name} does not fit a {task} task; choose from {fitting}, or set --task."
            )
        return cls(name)

    @property
    def binary(self) -> bool:
        """Whether each loss is 0 or 1."""
        return self.name in ("error_rate", "accuracy")

    @property
    def needs_probabilities(self) -> bool:
        return self.name in ("log_loss", "brier")

    def losses(self, y: np.ndarray, predicted: Predictions, classes: np.ndarray | None) -> np.ndarray:
        if self.function is not None:
            return self._custom(
                self.function, *(v if classes is None else classes[v] for v in (y, predicted.values))
            )
        if self.binary:
            return (y != predicted.values).astype(float)
        if not self.needs_probabilities:
            return np.abs(y - predicted.values) ** (1 if self.name == "mae" else 2)
        if predicted.probabilities is None:
            raise InputError(
                f"{self.name} needs class probabilities; use a model with predict_proba, predictions "
                "between 0 and 1 for two classes, or --metric error_rate."
            )
        chances = predicted.probabilities
        right = chances[np.arange(len(y)), y]
        if self.name == "log_loss":
            return -np.log(right.clip(_LEAST_PROBABILITY, 1))
        return ((chances**2).sum(axis=1) - 2 * right + 1).clip(0) / (2 if chances.shape[1] == 2 else 1)

    @staticmethod
    def _custom(function: Callable[..., Any], y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        losses = np.asarray(function(y, predicted), float)
        if losses.shape != y.shape or not np.isfinite(losses).all():
            raise InputError(
                "A metric function takes arrays (y, predicted) and must return a finite loss for each row."
            )
        return losses

    def finish(self, mean_loss: Any) -> Any:
        """The figure that users read, from a mean loss."""
        if self.name == "rmse":
            return np.sqrt(np.maximum(mean_loss, 0))
        return 1 - mean_loss if self.name == "accuracy" else mean_loss

    def interval(self, ends: tuple[float, float]) -> tuple[float, float]:
        """An interval of mean losses, in the metric's own units."""
        low, high = sorted(float(self.finish(np.clip(end, 0, 1) if self.binary else end)) for end in ends)
        return low, high
