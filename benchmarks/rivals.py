"""Short versions of the published estimators, on the held-out losses that `assess` pooled."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.stats import wasserstein_distance
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.preprocessing import StandardScaler

import spatialrisk as sr


def loss_regression(found: sr.Assessment, X: pd.DataFrame, cells: pd.DataFrame) -> float:
    """Boost the losses of random folds on the features, as NannyML does."""
    random = found.pooled[found.pooled["scale"] == "random"]
    model = HistGradientBoostingRegressor(max_iter=60, max_depth=4, learning_rate=0.05, early_stopping=False)
    return float(model.fit(X.iloc[random["sample"]], random["loss"]).predict(cells).clip(0).mean())


def nearest_scale(found: sr.Assessment) -> float:
    """The scale whose held-out distances are most like the target's, as kNNDM chooses."""
    wanted = found.cell_descriptors["distance"]
    scales = [rows for _, rows in found.pooled.groupby("scale")]
    return float(min(scales, key=lambda rows: wasserstein_distance(rows["distance"], wanted))["loss"].mean())


def raking(found: sr.Assessment, X: pd.DataFrame, cells: pd.DataFrame) -> float:
    """Rake the pooled losses to the target's quartiles of distance and five features, as TWCV does."""
    importance, pooled = found.diagnostics["importance"], found.pooled
    margins = [
        (X[name].to_numpy()[pooled["sample"]], cells[name])
        for name in sorted(importance, key=importance.get)[-5:]
    ]
    bins = []
    for own, wanted in [*margins, (pooled["distance"], found.cell_descriptors["distance"])]:
        edges = np.unique(np.quantile(wanted, [0.25, 0.5, 0.75]))
        bins.append((np.searchsorted(edges, own), np.bincount(np.searchsorted(edges, wanted), minlength=4)))
    weights = np.ones(len(pooled))
    for own, wanted in bins * 20:
        weights = weights * (wanted / np.maximum(np.bincount(own, weights, 4), 1e-9))[own]
        weights = np.minimum(weights / weights.mean(), 50)
    return float(np.average(pooled["loss"], weights=weights))


def _linear_disagreement(
    found: sr.Assessment, X: pd.DataFrame, y: pd.Series, cells: pd.DataFrame
) -> np.ndarray:
    scaler, classes = StandardScaler().fit(X), np.unique(y) if found.task == "classification" else None
    labels = y.to_numpy()[:, None] if classes is None else (y.to_numpy()[:, None] == classes) * 1.0

    def gap(train: np.ndarray, rows: pd.DataFrame, predicted: pd.Series) -> np.ndarray:
        guess = (
            Ridge(10)
            .fit(scaler.transform(X)[train], labels[train])
            .predict(scaler.transform(rows))
            .reshape(len(rows), -1)
        )
        if classes is None:
            return (guess[:, 0] - predicted.to_numpy()) ** 2
        return 1 - guess[np.arange(len(rows)), np.searchsorted(classes, predicted.astype(int))].clip(0, 1)

    everything, pooled = np.arange(len(X)), np.empty(len(found.pooled))
    for _, rows in found.pooled.groupby(["scale", "fold"]):
        pooled[rows.index] = gap(
            np.setdiff1d(everything, rows["sample"]), X.iloc[rows["sample"]], rows["predicted"]
        )
    return np.append(pooled, gap(everything, cells, found.cells["prediction"]))


def prototypes(
    found: sr.Assessment, X: pd.DataFrame, y: pd.Series, cells: pd.DataFrame
) -> tuple[float, float]:
    """The doubly robust estimator that `auto` grew from, with and without an ensemble's spread."""
    pooled, regression = found.pooled, found.task == "regression"
    names = [
        "tree_spread",
        "distance",
        "feature_distance",
        "level" if regression else "margin",
        "neighbour_disagreement",
    ]
    table = pd.concat([pooled[names], found.cell_descriptors[names]]).assign(
        linear=_linear_disagreement(found, X, y, cells)
    )
    random, n = pooled[pooled["scale"] == "random"], len(pooled)
    floors = {name: random[name].median() / 4 + 1e-3 * table[name].mean() for name in names[1:3]}
    if regression:
        floors |= {
            name: share * random["loss"].mean()
            for name, share in ((names[0], 0.02), (names[4], 0.25), ("linear", 0.25))
        }
    table = table.assign(**{name: np.log(table[name] + floor) for name, floor in floors.items()})
    both, losses, rng = (
        StandardScaler().fit(table[:n]).transform(table),
        pooled["loss"].to_numpy(),
        np.random.default_rng(0),
    )

    def estimate(Z: np.ndarray) -> float:
        if regression:
            fitted = PoissonRegressor(alpha=1e-3).fit(Z[:n], losses / losses.mean()).predict(Z)
        else:
            fitted = LogisticRegression().fit(Z[:n], losses).predict_proba(Z)[:, 1]
        rows = rng.permutation(n)[:12_000]
        weights = (
            sr.KMM(ridge=3, bandwidth=np.median(pdist(Z[rows[:500]])))
            .fit(Z[rows], X_target=Z[n:][:5000])
            .weights_
        )
        return float(fitted[n:].mean() * (weights @ losses[rows]) / (weights @ fitted[rows]))

    return estimate(both), estimate(both[:, 1:])
