"""The learners of `registry.MODELS`, each for a task with `n` rows, standardised unless it is spatial."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, neighbors, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from spatialrisk.models.encoding import Encoder
from spatialrisk.models.pipeline import NamedPipeline
from spatialrisk.models.spatial import Kriged, Process
from spatialrisk.models.task import Classification, Task

_ROWS_PER_TREE = 10_000


def forest(task: Task, n: int, seed: int) -> Any:
    rows = _ROWS_PER_TREE if n > 2 * _ROWS_PER_TREE else None
    if isinstance(task, Classification):
        return ensemble.RandomForestClassifier(max_samples=rows, random_state=seed)
    return ensemble.RandomForestRegressor(
        max_features=0.34, min_samples_leaf=3, max_samples=rows, random_state=seed
    )


def boosting(task: Task, n: int, seed: int) -> Any:
    settings = {"min_samples_leaf": int(np.clip(n // 20, 2, 20)), "early_stopping": False}
    if isinstance(task, Classification):
        return ensemble.HistGradientBoostingClassifier(**settings, random_state=seed)
    return ensemble.HistGradientBoostingRegressor(**settings, random_state=seed)


def linear(task: Task, n: int, seed: int) -> Any:
    if isinstance(task, Classification):
        return linear_model.LogisticRegression(max_iter=1000)
    return linear_model.Ridge()


def knn(task: Task, n: int, seed: int) -> Any:
    k = int(np.clip(n // 8, 1, 10))
    if isinstance(task, Classification):
        return neighbors.KNeighborsClassifier(k, weights="distance")
    return neighbors.KNeighborsRegressor(k, weights="distance")


def mlp(task: Task, n: int, seed: int) -> Any:
    settings = {"hidden_layer_sizes": (64,), "alpha": 0.1, "learning_rate_init": 0.005, "random_state": seed}
    if isinstance(task, Classification):
        return neural_network.MLPClassifier(**settings)
    return TransformedTargetRegressor(neural_network.MLPRegressor(**settings), transformer=StandardScaler())


def kriging(task: Task, n: int, seed: int, categorical: Sequence[str]) -> Any:
    return Kriged(is_classes=isinstance(task, Classification))


def forest_kriging(task: Task, n: int, seed: int, categorical: Sequence[str]) -> Any:
    trend = NamedPipeline.of(Encoder(categorical), forest(task, n, seed))
    return Kriged(trend, is_classes=isinstance(task, Classification))


def gaussian_process(task: Task, n: int, seed: int, categorical: Sequence[str]) -> Any:
    return Process(categorical, is_classes=isinstance(task, Classification), random_state=seed)
