"""Stacking (Wolpert 1992; Breiman 1996), with the held-out rows weighted toward the target."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from spatialrisk.tasks.predictions import Predictions
from spatialrisk.tuning.scorer import CandidateScorer
from spatialrisk.validation.plan import held_out_spans

_RIDGE = 0.3  # of the best candidate's loss: candidates that are about as good share the blend
_LEAST_SHARE = 0.05


def simplex_minimum(matrix: np.ndarray) -> np.ndarray:
    """The shares, none negative and summing to 1, that minimise sᵀ·matrix·s."""
    # A penalty on the sum only rescales the solution of this homogeneous problem.
    system = np.vstack([np.linalg.cholesky(matrix).T, np.ones(len(matrix))])
    shares = nnls(system, np.append(np.zeros(len(matrix)), 1))[0]
    return shares / shares.sum()


def blend_shares(errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`errors` is candidates × rows × outputs. The loss is the squared error, or for classes Brier's."""
    weighted = (errors * np.sqrt(weights)[:, None]).reshape(len(errors), -1)
    products = weighted @ weighted.T
    losses = np.diag(products)
    shares = np.zeros(len(errors))
    if losses.min() <= 1e-12 * np.median(losses):
        shares[losses.argmin()] = 1
        return shares
    kept = np.flatnonzero(losses < 1e8 * losses.min())
    while True:  # small shares cost a whole model and add little, so they go, one at a time
        found = simplex_minimum(products[np.ix_(kept, kept)] / losses.min() + _RIDGE * np.eye(len(kept)))
        if found.min() >= _LEAST_SHARE:
            shares[kept] = found
            return shares
        kept = np.delete(kept, found.argmin())


def blend_fairly(
    candidates: Sequence[Predictions], scorer: CandidateScorer
) -> tuple[np.ndarray, Predictions]:
    """The shares; and the held-out predictions of blending, which each split repeats on its own samples."""
    held = scorer.held
    task = held.survey.task
    errors = np.array([task.outputs(predicted) for predicted in candidates]) - task.truth(held.observed)
    blended = []
    for split, rows in zip(held.splits, held_out_spans(held.splits), strict=True):
        shares = blend_shares(errors, scorer.known_to(split))
        blended.append(task.blend([predicted[rows] for predicted in candidates], shares))
    return blend_shares(errors, scorer.weights), Predictions.concatenate(blended)
