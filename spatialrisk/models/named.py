"""The learners of `registry.MODELS`, each for a task with `n` rows, standardised unless it is spatial."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from spatialrisk.models.encoding import Encoder
from spatialrisk.models.own.spatial import Kriged, Process
from spatialrisk.models.pipeline import NamedPipeline
from spatialrisk.tasks.base import Task

_ROWS_PER_TREE = 10_000


def forest(task: Task, n: int, seed: int) -> Any:
    rows = _ROWS_PER_TREE if n > 2 * _ROWS_PER_TREE else None
    return task.learners["forest"](max_samples=rows, random_state=seed)


def boosting(task: Task, n: int, seed: int) -> Any:
    leaf = int(np.clip(n // 20, 2, 20))
    return task.learners["boosting"](min_samples_leaf=leaf, early_stopping=False, random_state=seed)


def linear(task: Task, n: int, seed: int) -> Any:
    return task.learners["linear"]()


def knn(task: Task, n: int, seed: int) -> Any:
    return task.learners["knn"](int(np.clip(n // 8, 1, 10)), weights="distance")


def mlp(task: Task, n: int, seed: int) -> Any:
    return task.learners["mlp"](
        hidden_layer_sizes=(64,), alpha=0.1, learning_rate_init=0.005, random_state=seed
    )


def kriging(task: Task, n: int, seed: int, categorical: Sequence[str]) -> Any:
    return Kriged(is_classes=task.is_classes)


def forest_kriging(task: Task, n: int, seed: int, categorical: Sequence[str]) -> Any:
    trend = NamedPipeline.of(Encoder(categorical), forest(task, n, seed))
    return Kriged(trend, is_classes=task.is_classes)


def gaussian_process(task: Task, n: int, seed: int, categorical: Sequence[str]) -> Any:
    return Process(categorical, is_classes=task.is_classes, random_state=seed)
