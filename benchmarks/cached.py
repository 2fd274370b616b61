"""A model that remembers its predictions on disk, so that a second run refits nothing."""

from __future__ import annotations

import os
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from common import CACHE
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone


def _digest(X: pd.DataFrame, *more: Any) -> str:
    return joblib.hash((np.ascontiguousarray(X, float), *more))


class CachedRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.data_, self.fitted_ = (X, y), None
        self.key_ = _digest(X, np.asarray(y, float), repr(self.model))
        return self

    def _ask(self, method: str, X: pd.DataFrame) -> np.ndarray:
        path = CACHE / "predictions" / f"{_digest(X, self.key_, method)}.npy"
        if not path.exists():
            if self.fitted_ is None:
                self.fitted_ = clone(self.model).fit(*self.data_)
            path.parent.mkdir(parents=True, exist_ok=True)
            scratch = path.with_suffix(f".{os.getpid()}.{id(self)}.npy")
            np.save(scratch, getattr(self.fitted_, method)(X))
            scratch.replace(path)
        return np.load(path)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self._ask("predict", X)


class CachedClassifier(ClassifierMixin, CachedRegressor):
    @property
    def classes_(self) -> np.ndarray:
        return np.unique(self.data_[1])

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self._ask("predict_proba", X)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
