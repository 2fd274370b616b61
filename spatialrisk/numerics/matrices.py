"""Arrays and DataFrames as checked matrices, with columns matched by name."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError


def as_matrix(table: Any, name: str, columns: Any = None) -> np.ndarray:
    """Finite floats, a row per point. A DataFrame is put in the order of `columns`."""
    if columns is not None and isinstance(table, pd.DataFrame):
        missing = [str(column) for column in columns if column not in table]
        if missing:
            raise InputError(f"{name} lacks the columns {', '.join(missing)}; give it every column of X.")
        table = table[list(columns)]
    try:
        matrix = np.asarray(table.astype(float) if isinstance(table, pd.DataFrame) else table, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must hold only numbers ({error}); encode text and fill gaps first."
        ) from error
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(
            f"{name} has the shape {matrix.shape}; give a table with at least one row and column."
        )
    bad = ~np.isfinite(matrix).all(axis=1)
    if bad.any():
        raise InputError(f"{name} has NaN or infinite values in {bad.sum()} rows; remove or fill them.")
    return matrix


def as_matrices(X: Any, X_target: Any) -> tuple[np.ndarray, np.ndarray]:
    source = as_matrix(X, "X")
    target = as_matrix(X_target, "X_target", getattr(X, "columns", None))
    if source.shape[1] != target.shape[1]:
        raise InputError(
            f"X has {source.shape[1]} columns and X_target {target.shape[1]}; give both the same."
        )
    if len(source) < 2:
        raise InputError("Too few samples: weights need at least 2 rows in X.")
    return source, target


def subsample(rows: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    return rows if len(rows) <= most else rows[np.sort(rng.choice(len(rows), most, replace=False))]


def principal_axes(X: np.ndarray, X_target: np.ndarray, kept: float) -> np.ndarray:
    """Both domains' leading principal axes, as rows: `kept` of them, or that share of the variance."""
    if not (0 < kept < 1 or (kept % 1 == 0 and 1 <= kept <= X.shape[1])):
        raise InputError(
            f"pca= is {kept:g}; give a number of components from 1 to {X.shape[1]}, or a share below 1."
        )
    both = np.vstack([X, subsample(X_target, max(len(X), 20_000), np.random.default_rng(0))])
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(both.T)))
    count = (
        int(kept)
        if kept >= 1
        else 1 + int(np.searchsorted(np.cumsum(variances[::-1].clip(0)), kept * variances.sum()))
    )
    axes = axes.T[::-1][:count]
    return axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
