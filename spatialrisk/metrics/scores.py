"""The metrics that are no mean of a loss: macro F1, and the macro area under the ROC curve.

Each takes the `truth` as rows × classes: an indicator for a sample, and probabilities for a cell.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spatialrisk.metrics.losses import probabilities_of
from spatialrisk.tasks.predictions import Predictions


class Score(NamedTuple):
    value: float
    influence: np.ndarray  # of each row, for a unit of its share; their weighted mean is 0


def f1(predicted: Predictions, truth: np.ndarray, shares: np.ndarray) -> Score:
    """The mean over the classes that are mapped or observed."""
    by_class = []
    influence = np.zeros(len(shares))
    for label, real in enumerate(truth.T):
        mapped = (predicted.values == label).astype(float)
        either = shares @ (mapped + real)
        if either > 0:
            by_class.append(2 * shares @ (mapped * real) / either)
            influence += (2 * mapped * real - by_class[-1] * (mapped + real)) / either
    return Score(float(np.mean(by_class)), influence / len(by_class))


def _share_below(ranks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of the `weights` that lies at ranks below each row's. Ties count half."""
    at_rank = np.bincount(ranks, weights)
    return ((np.cumsum(at_rank) - at_rank / 2) / at_rank.sum())[ranks]


def auc(
    predicted: Predictions, truth: np.ndarray, shares: np.ndarray, relevance: np.ndarray | float = 1.0
) -> Score:
    """The mean over the classes, each against the rest. Its influence is DeLong's.

    `relevance` multiplies each row's share, for each class.
    """
    by_class = []
    influence = np.zeros(len(shares))
    sides = (relevance * truth).T, (relevance * (1.0 - truth)).T
    for real, other, scores in zip(*sides, probabilities_of(predicted).T, strict=True):
        if shares @ real > 0 and shares @ other > 0:
            ranks = np.unique(scores, return_inverse=True)[1]
            beats = _share_below(ranks, shares * other)
            beaten = 1 - _share_below(ranks, shares * real)
            by_class.append(shares @ (real * beats) / (shares @ real))
            influence += real * (beats - by_class[-1]) / (shares @ real)
            influence += other * (beaten - by_class[-1]) / (shares @ other)
    return Score(float(np.mean(by_class)) if by_class else np.nan, influence / max(len(by_class), 1))
