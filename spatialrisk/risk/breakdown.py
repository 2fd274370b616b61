"""What one figure hides: the confusion between classes, or a regression's bias and R²."""

from __future__ import annotations

import numpy as np
import pandas as pd


def confusion(
    y: np.ndarray,
    predicted: np.ndarray,
    weights: np.ndarray,
    names: list[str],
    mapped: np.ndarray | None,
    error_rate: float | None,
) -> pd.DataFrame:
    """Shares of the target, with the predicted class in rows and the observed class in columns.

    The weighted counts are raked to what is known better: the target's `mapped` classes, and the
    estimated error rate.
    """
    size = len(names)
    table = np.bincount(predicted * size + y, weights + 1e-9 * weights.mean(), size**2).astype(float)
    table = table.reshape(size, size)
    wrong = ~np.eye(size, dtype=bool)
    for _ in range(50):
        if mapped is not None:
            rows = table.sum(axis=1)
            table *= (
                np.divide(np.bincount(mapped, minlength=size), rows, out=np.zeros(size), where=rows > 0)[
                    :, None
                ]
                + 1e-12
            )
        table /= table.sum()
        found = table[wrong].sum()
        if error_rate is not None and 0 < found < 1:
            table *= np.where(wrong, error_rate / found, (1 - error_rate) / (1 - found))
    return pd.DataFrame(table, pd.Index(names, name="predicted"), pd.Index(names, name="observed"))


def class_accuracies(matrix: pd.DataFrame) -> pd.DataFrame:
    """A class that is never predicted has no user's accuracy, and one never observed no producer's."""
    right, index = np.diag(matrix), matrix.index.rename("class")
    mapped, real = (pd.Series(matrix.to_numpy().sum(axis=axis), index) for axis in (1, 0))
    return pd.DataFrame(
        {"users_accuracy": right / mapped, "producers_accuracy": right / real, "area_share": real}
    )


def bias_and_r2(
    y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, mapped: np.ndarray | None, mse: float | None
) -> tuple[float, float | None]:
    """The mean of predicted − observed over the target, and 1 − MSE / the labels' variance there."""
    errors = predicted - y
    bias = float(np.average(errors, weights=weights))
    mse = float(np.average(errors**2, weights=weights)) if mse is None else mse
    moments = np.cov([y, predicted, errors], aweights=weights, ddof=0)
    if not np.ptp(y):
        return bias, None
    variance = moments[0, 0]
    if mapped is not None:  # the predictions' own spread over the target is known exactly
        variance = max(mapped.var() + mse - bias**2 - 2 * moments[1, 2], variance / 10)
    return bias, float(1 - mse / variance) if variance > 0 else None
