"""The losses that `registry.METRICS` names: one for each row, from its label and its prediction."""

from __future__ import annotations

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.tasks.predictions import Predictions

_LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn


def squared_error(y: np.ndarray, predicted: Predictions) -> np.ndarray:
    return (y - predicted.values) ** 2


def absolute_error(y: np.ndarray, predicted: Predictions) -> np.ndarray:
    return np.abs(y - predicted.values)


def zero_one(y: np.ndarray, predicted: Predictions) -> np.ndarray:
    return (y != predicted.values).astype(float)


def probabilities_of(predicted: Predictions) -> np.ndarray:
    if predicted.probabilities is None:
        raise InputError(
            "This metric needs class probabilities; use a model with predict_proba, or predictions between "
            "0 and 1 for two classes, or set metric= to error_rate."
        )
    return predicted.probabilities


def log_loss(y: np.ndarray, predicted: Predictions) -> np.ndarray:
    of_truth = probabilities_of(predicted)[np.arange(len(y)), y]
    return -np.log(of_truth.clip(_LEAST_PROBABILITY, 1))


def brier(y: np.ndarray, predicted: Predictions) -> np.ndarray:
    probabilities = probabilities_of(predicted)
    of_truth = probabilities[np.arange(len(y)), y]
    score = ((probabilities**2).sum(axis=1) - 2 * of_truth + 1).clip(0)
    return score / 2 if probabilities.shape[1] == 2 else score  # the usual binary score counts one class
