"""Whether a learner does better on KMM-W's projection than on all the features."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from spatialrisk.errors import InputError
from spatialrisk.numerics.matrices import subsample
from spatialrisk.weights.kmmw import KMMW
from spatialrisk.weights.sufficient import FOLDS

_MOST_ROWS = 4000
Train = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]  # from features, labels and weights to a model


def _folds(y: np.ndarray, classes: bool) -> np.ndarray:
    """Each row's fold, stratified by label. A class's only row is in none, so every model knows it."""
    codes = pd.factorize(y, sort=not classes)[0]
    folds = np.empty(len(y), int)
    folds[np.argsort(codes, kind="stable")] = np.arange(len(y)) % FOLDS
    if classes:
        folds[np.bincount(codes)[codes] == 1] = -1
    return folds


def projection_helps(train: Train, fitted: KMMW, X: np.ndarray, y: np.ndarray, X_target: np.ndarray) -> bool:
    """Whether its weighted held-out loss is lower by a standard error. Each fold finds its own projection."""
    rng = np.random.default_rng(fitted.random_state)
    rows = rng.permutation(len(X))[:_MOST_ROWS]
    classes = fitted._response(y, len(y))[1]
    X = X[rows]
    y = y[rows]
    shares = fitted.weights_[rows]
    X_target = subsample(X_target, _MOST_ROWS, rng)

    def losses(model: Any, features: np.ndarray, truth: np.ndarray) -> np.ndarray:
        predicted = np.ravel(model.predict(features))
        return (predicted != truth).astype(float) if classes else (predicted - truth) ** 2

    folds = _folds(y, classes)
    gains = np.zeros(len(y))
    finder = clone(fitted).set_params(n_components=fitted.n_components_)
    for fold in np.unique(folds[folds >= 0]):
        held = folds == fold
        try:
            finder.fit(X[~held], y[~held], X_target=X_target)
        except InputError:  # without this fold there is too little to find a projection from
            return False
        plain = train(X[~held], y[~held], np.ones(np.count_nonzero(~held)))
        projected = train(finder.transform(X[~held]), y[~held], finder.weights_)
        gains[held] = losses(plain, X[held], y[held]) - losses(projected, finder.transform(X[held]), y[held])
    shares = shares / shares.sum()
    gain = shares @ gains
    standard_error = np.sqrt(shares**2 @ (gains - gain) ** 2)
    return bool(gain > standard_error)
