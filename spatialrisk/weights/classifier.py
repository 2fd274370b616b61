"""Importance weights from a classifier that tells the target from the source."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingClassifier

from spatialrisk.errors import InputError
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.parallel import serial_libraries
from spatialrisk.weights.base import Weighter

_FOLDS = 3


class ClassifierRatio(Weighter):
    """(n/m)·P(target | x)/P(source | x), from a classifier that never saw the row it weighs.

    Args:
        classifier: Any with `predict_proba`; gradient boosting by default.
        clip: Probabilities are kept between `clip` and 1 − `clip`.
        pca: Weigh on this many principal components of both domains, or this share of the variance.
        normalize: Scale the weights to a mean of 1.
        random_state: The seed.

    Example:
        >>> X = np.random.default_rng(0).normal(size=(200, 1))
        >>> weights = ClassifierRatio().fit(X, X_target=X + 1).weights_
        >>> bool(np.average(X[:, 0], weights=weights) > 0.5)
        True
    """

    def __init__(
        self,
        *,
        classifier: BaseEstimator | None = None,
        clip: float = 1e-3,
        pca: float | None = None,
        normalize: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.classifier = classifier
        self.clip = clip
        self.pca = pca
        self.normalize = normalize
        self.random_state = random_state

    def _ratio(self, X: np.ndarray, y: Any, X_target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not 0 < self.clip < 0.5:
            raise InputError(f"clip must lie between 0 and 0.5, not {self.clip}.")
        classifier = self.classifier
        if classifier is None:
            rounds = int(np.clip(len(X) // 10, 10, 100))  # on few rows, more would learn noise
            classifier = HistGradientBoostingClassifier(
                max_iter=rounds, max_depth=3, early_stopping=False, random_state=self.random_state
            )
        target = subsample(X_target, max(2 * len(X), 5000), rng)
        folds = rng.permutation(len(X)) % _FOLDS
        ratio = np.empty(len(X))
        with serial_libraries():
            for fold in np.unique(folds):
                source = X[folds != fold]
                domain = np.repeat([0, 1], [len(source), len(target)])
                fitted = clone(classifier).fit(np.vstack([source, target]), domain)
                chance = fitted.predict_proba(X[folds == fold])[:, 1].clip(self.clip, 1 - self.clip)
                ratio[folds == fold] = len(source) / len(target) * chance / (1 - chance)
        return ratio
