"""What one figure hides: the confusion between classes, and each class's accuracies and area."""

from __future__ import annotations

import numpy as np
import pandas as pd

from spatialrisk.risk.design import Design, Ratio
from spatialrisk.risk.figures.margins import Margins

_RAKING_ROUNDS = 50


def sample_counts(observed: np.ndarray, predicted: np.ndarray, names: list[str]) -> pd.DataFrame:
    """The samples' confusion matrix, with the mapped class in rows."""
    size = len(names)
    return labelled(np.bincount(predicted * size + observed, minlength=size**2).reshape(size, size), names)


def labelled(matrix: np.ndarray, names: list[str]) -> pd.DataFrame:
    """Shares of the target, with the predicted class in rows and the observed class in columns."""
    return pd.DataFrame(matrix, pd.Index(names, name="predicted"), pd.Index(names, name="observed"))


def weighted_confusion(
    y: np.ndarray,
    predicted: np.ndarray,
    weights: np.ndarray,
    size: int,
    *,
    mapped: np.ndarray | None = None,
    error_rate: float | None = None,
) -> np.ndarray:
    """The weighted counts, raked to what is known better: the `mapped` classes, and the `error_rate`."""
    smoothed = weights + 1e-9 * weights.mean()  # so that raking can reach a class without weight
    table = np.bincount(predicted * size + y, smoothed, size**2).astype(float).reshape(size, size)
    shares = None if mapped is None else np.bincount(mapped, minlength=size)
    return raked(table, mapped=shares, error_rate=error_rate)


def _factors(wanted: np.ndarray, found: np.ndarray) -> np.ndarray:
    return np.divide(wanted, found, out=np.zeros(len(found)), where=found > 0) + 1e-12


def raked(
    table: np.ndarray,
    *,
    mapped: np.ndarray | None,
    error_rate: float | None,
    real: np.ndarray | None = None,
) -> np.ndarray:
    """A confusion matrix, scaled toward these shares of the `mapped` and the `real` classes and of errors."""
    table = table.copy()
    wrong = ~np.eye(len(table), dtype=bool)
    for _ in range(_RAKING_ROUNDS):
        if mapped is not None:
            table *= _factors(mapped, table.sum(axis=1))[:, None]
        if real is not None:
            table *= _factors(real, table.sum(axis=0))
        table /= table.sum()
        found = table[wrong].sum()
        if error_rate is not None and 0 < found < 1:
            table *= np.where(wrong, error_rate / found, (1 - error_rate) / (1 - found))
    return table


def _accuracies(matrix: pd.DataFrame) -> pd.DataFrame:
    """A class that is never predicted has no user's accuracy, and one never observed no producer's."""
    right = np.diag(matrix)
    mapped_share = matrix.sum(axis="columns").rename_axis("class")
    real_share = matrix.sum(axis="index").rename_axis("class")
    return pd.DataFrame(
        {
            "users_accuracy": right / mapped_share,
            "producers_accuracy": right / real_share,
            "area_share": real_share,
        }
    )


def moved_accuracies(matrix: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The accuracies of `matrix`, with the intervals of the `other` table, stretched to hold them."""
    table = _accuracies(matrix)
    other = other.reindex(table.index)
    for name in ("users_accuracy", "producers_accuracy"):
        ends = other.reindex(columns=[f"{name}_low", f"{name}_high"]).to_numpy(float)
        table[f"{name}_low"] = np.minimum(np.nan_to_num(ends[:, 0], nan=0), table[name])
        table[f"{name}_high"] = np.maximum(np.nan_to_num(ends[:, 1], nan=1), table[name])
    return table


def class_accuracies(matrix: pd.DataFrame, margins: Margins) -> pd.DataFrame:
    table = _accuracies(matrix)
    weights = margins.estimate.weights
    rows = []
    for position, (_, figures) in enumerate(table.iterrows()):
        real = (margins.held.observed == position).astype(float)
        mapped = (margins.held.predicted.values == position).astype(float)
        ratios = {
            "users_accuracy": (real * mapped, mapped),
            "producers_accuracy": (real * mapped, real),
            "area_share": (real, np.ones(len(real))),
        }
        row = {}
        for name, (hits, among) in ratios.items():
            total = max(weights @ among, 1e-300)
            error = margins.sampling_error(hits - among * (weights @ hits) / total) / total
            row[f"{name}_low"], row[f"{name}_high"] = margins.of_share(name, figures[name], error, among)
        rows.append(row)
    return table.join(pd.DataFrame(rows, table.index))


def _columns(name: str, ratio: Ratio) -> dict[str, float]:
    return {
        name: ratio.estimate,
        f"{name}_se": ratio.standard_error,
        f"{name}_low": ratio.interval[0],
        f"{name}_high": ratio.interval[1],
    }


def design_class_accuracies(
    design: Design, y: np.ndarray, predicted: np.ndarray, names: list[str], level: float
) -> pd.DataFrame:
    """Each class's accuracies, with standard errors and intervals."""
    rows = []
    for position in range(len(names)):
        real = (y == position).astype(float)
        mapped = (predicted == position).astype(float)
        row = _columns("users_accuracy", design.ratio(real * mapped, mapped, level=level))
        row |= _columns("producers_accuracy", design.ratio(real * mapped, real, level=level))
        rows.append(row)
    return pd.DataFrame(rows, pd.Index(names, name="class"))


def design_confusion_intervals(
    design: Design, y: np.ndarray, predicted: np.ndarray, names: list[str], level: float
) -> pd.DataFrame:
    """The interval of each filled cell of the confusion matrix."""
    rows = []
    for mapped, real in np.unique(np.column_stack([predicted, y]), axis=0):
        share = design.ratio(((predicted == mapped) & (y == real)).astype(float), level=level)
        rows.append({"predicted": names[mapped], "observed": names[real]} | _columns("share", share))
    return pd.DataFrame(rows)
