"""The experiments of Stojanov et al. (2019): Table 1, the toy example and Office-Caltech.

python benchmarks/stojanov.py [--repeats 10] [--parts table toy office]
"""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from common import SHARED, show
from scipy.spatial.distance import pdist
from scipy.special import expit
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import spatialrisk as sr

SETS = ("ailerons", "bank32nh", "bank8fm", "abalone", "elevators", "cpu_act", "california", "puma8nh")
WEIGHTERS = {"KMM": sr.KMM(), "KLIEP": sr.KLIEP(), "RuLSIF": sr.RuLSIF(), "LHSS": sr.LHSS()}
Rows = Iterator[dict[str, Any]]


def nmse(X: np.ndarray, y: np.ndarray, weights: Any, X_target: np.ndarray, y_target: np.ndarray) -> float:
    """Kernel ridge regression with the paper's width, σ = √(D/2), and scikit-learn's default penalty."""
    kept = np.ones(len(X), bool) if weights is None else weights > 0
    weights, level = None if weights is None else weights[kept], np.average(y, weights=weights)
    model = KernelRidge(kernel="rbf", gamma=1 / X.shape[1]).fit(X[kept], y[kept] - level, weights)
    return float(np.mean((level + model.predict(X_target) - y_target) ** 2) / y_target.var())


def biased_split(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of five random directions, the one on which ideal weights change the error most."""
    options = []
    for _ in range(5):
        along = X @ rng.uniform(-1, 1, X.shape[1])
        chance = expit(4 * (along - along.mean()) / along.std())
        seen = rng.random(len(X)) < chance
        plain, ideal = (
            nmse(X[seen], y[seen], weights, X[~seen], y[~seen])
            for weights in (None, 1 / chance[seen] / np.mean(1 / chance[seen]))
        )
        options.append((plain - ideal, seen))
    return max(options, key=lambda option: option[0])[1]


def table(seed: int) -> Rows:
    for name in SETS:
        data = pd.read_parquet(SHARED / f"data/torgo/{name}.parquet").sample(2000, random_state=seed)
        y, X = (
            data.pop("target").to_numpy(float),
            StandardScaler().fit_transform(data.select_dtypes("number")),
        )
        seen = biased_split(X, y, np.random.default_rng(seed))
        (source, labels), rest = (X[seen], y[seen]), (X[~seen], y[~seen])
        row = {"case": name, "Unweighted": nmse(source, labels, None, *rest)}
        reduced = {
            f"{title}-PCA": clone(WEIGHTERS[title]).set_params(pca=0.95)
            for title in ("KMM", "KLIEP", "RuLSIF")
        }
        for title, weighter in (WEIGHTERS | reduced).items():
            row[title] = nmse(source, labels, clone(weighter).fit(source, X_target=rest[0]).weights_, *rest)
        fit = sr.KMMW(task="regression").fit(source, labels, X_target=rest[0])
        for title, weights in (("KMM-W", fit.weights_), ("W alone", None)):
            row[title] = nmse(fit.transform(source), labels, weights, fit.transform(rest[0]), rest[1])
        yield row | {"d": fit.n_components_}


def toy(seed: int) -> Rows:
    """Only the first feature matters. The paper gives neither Σ nor n: here they are I and 500."""
    for dimensions in (1, 2, 5, 10, 20):
        rng = np.random.default_rng([seed, dimensions])
        X, X_target = (
            rng.normal(size=(500, dimensions)) + rng.choice(means, (500, 1)) for means in ([0, 0.5], [1.5, 2])
        )
        y, y_target = (rng.random(500) < expit(side[:, 0] + 5 * np.tan(side[:, 0])) for side in (X, X_target))
        row = {
            "case": f"{dimensions}-d",
            "Unweighted": 100 * LogisticRegression().fit(X, y).score(X_target, y_target),
        }
        for title, weighter in (("KMM", sr.KMM()), ("KMM-W", sr.KMMW())):
            model = sr.ShiftAdapted(LogisticRegression(), weighter).fit(X, y, X_target=X_target)
            row |= {
                title: 100 * model.score(X_target, y_target),
                f"{title} effective n": model.weighter_.ess_,
            }
        yield row


def accuracy(X: np.ndarray, y: np.ndarray, weights: Any, X_target: np.ndarray, y_target: np.ndarray) -> float:
    """The paper's fixed SVM: C = 10, with the median distance as its width."""
    gamma = 1 / np.median(pdist(np.vstack([X, X_target]), "sqeuclidean"))
    return 100 * SVC(C=10, gamma=gamma).fit(X, y, None if weights is None else weights + 1e-9).score(
        X_target, y_target
    )


def office(seed: int) -> Rows:
    names = ("amazon", "caltech", "dslr", "webcam")
    domains = {
        name[0].upper(): pd.read_parquet(SHARED / f"data/office_caltech_surf/{name}.parquet").sample(
            150, random_state=seed
        )
        for name in names
    }
    for first, second in permutations(domains, 2):
        both = pd.concat([domains[first], domains[second]])
        labels, counts = both.pop("label").to_numpy(), both.to_numpy(float)
        X, X_target = np.split(
            PCA(20, random_state=0).fit_transform(np.sqrt(counts / counts.sum(axis=1, keepdims=True))), 2
        )
        y, y_target = np.split(labels, 2)
        row = {"case": f"{first} → {second}", "Unweighted": accuracy(X, y, None, X_target, y_target)}
        row |= {
            title: accuracy(X, y, clone(one).fit(X, X_target=X_target).weights_, X_target, y_target)
            for title, one in WEIGHTERS.items()
        }
        fit = sr.KMMW().fit(X, y, X_target=X_target)
        yield row | {
            "KMM-W": accuracy(fit.transform(X), y, fit.weights_, fit.transform(X_target), y_target),
            "d": fit.n_components_,
        }


def main() -> None:
    parts = {"table": table, "toy": toy, "office": office}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.parts:
        rows = pd.DataFrame([row for seed in range(options.repeats) for row in parts[part](seed)]).groupby(
            "case", sort=False
        )
        digits = 2 if part == "table" else 1
        show(
            f"{part}, {options.repeats} repeats",
            rows.agg(lambda values, d=digits: f"{values.mean():.{d}f} ± {values.sem():.{d}f}"),
        )


if __name__ == "__main__":
    main()
