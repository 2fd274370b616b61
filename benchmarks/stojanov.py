"""The experiments of Stojanov et al. (2019). They write stojanov.csv and docs/stojanov.png.

python benchmarks/stojanov.py [--rounds N] [--parts table1 toy office]

"KMM-W" is the paper's method, and "KMM-W, shrunk" the package's default. Rounds are kept on disk.
"""

from __future__ import annotations

from itertools import permutations, product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from common import SHARED
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from papers import COLOURS, DOCS, Part, Rows, against_paper, means, reproduce
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit, logsumexp
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import spatialrisk as sr
from spatialrisk.weights.base import effective_size

SETS = ("ailerons", "bank32nh", "bank8fm", "abalone", "elevators", "cpu_act", "california", "puma8nh")
DOMAINS = {"A": "amazon", "C": "caltech", "D": "dslr", "W": "webcam"}
WEIGHTERS = {"KMM": sr.KMM(), "KLIEP": sr.KLIEP(), "RuLSIF": sr.RuLSIF(), "LHSS": sr.LHSS()}
AFTER_PCA = {
    f"{name}-PCA": clone(WEIGHTERS[name]).set_params(pca=0.95) for name in ("KMM", "KLIEP", "RuLSIF")
}
PROJECTING = {"KMM-W": sr.KMMW(shrink=False), "KMM-W, shrunk": sr.KMMW()}
TOY_ROWS = 500
TOY_VARIANCES = (1, 0.5, 0.25, 0.1)  # the paper gives neither these nor the rows
TOY_DIMENSIONS = (1, 2, 3, 5, 10, 20)
SOURCE_MEANS, TARGET_MEANS = (0, 0.5), (1.5, 2)
GAIN = "gain on unweighted"


class Shifted(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_target: np.ndarray
    y_target: np.ndarray

    def projected(self, fit: sr.KMMW) -> Shifted:
        return self._replace(X=fit.transform(self.X), X_target=fit.transform(self.X_target))


class PapersRidge(RegressorMixin, BaseEstimator):
    """Kernel ridge regression with the paper's kernel, exp(−d²/σ²) at σ² = D/2, and a penalty of 1."""

    def __init__(self, centre: bool = True) -> None:
        self.centre = centre

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        kept = sample_weight > 0
        self.level_ = np.average(y, weights=sample_weight) if self.centre else 0
        self.model_ = KernelRidge(kernel="rbf", gamma=2 / X.shape[1])
        self.model_.fit(X[kept], y[kept] - self.level_, sample_weight[kept])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.level_ + self.model_.predict(X)


def nmse(data: Shifted, weights: np.ndarray | None = None, centre: bool = True) -> float:
    model = PapersRidge(centre).fit(data.X, data.y, np.ones(len(data.y)) if weights is None else weights)
    return float(np.mean((model.predict(data.X_target) - data.y_target) ** 2) / data.y_target.var())


def biased_draw(name: str, seed: int) -> Shifted:
    """2,000 rows, split along that of five random directions on which ideal weights gain most."""
    table = pd.read_parquet(SHARED / f"data/torgo/{name}.parquet").sample(2000, random_state=seed)
    y = table.pop("target").to_numpy(float)
    X = StandardScaler().fit_transform(table.select_dtypes("number"))
    rng = np.random.default_rng(seed)
    options = []
    for _ in range(5):
        along = X @ rng.uniform(-1, 1, X.shape[1])
        chance = expit(4 * (along - along.mean()) / along.std())
        seen = rng.random(len(X)) < chance
        data = Shifted(X[seen], y[seen], X[~seen], y[~seen])
        ideal = 1 / chance[seen]
        options.append((nmse(data) - nmse(data, ideal / ideal.mean()), data))
    return max(options, key=lambda option: option[0])[1]


def compared(case: str, data: Shifted, score: Any, weighters: dict[str, Any], task: str) -> Rows:
    """Each method's score, and the dimension that each KMM-W kept."""
    scores = {"Unweighted": score(data)}
    for name, weighter in weighters.items():
        scores[name] = score(data, clone(weighter).fit(data.X, X_target=data.X_target).weights_)
    fits = {
        name: clone(weighter).set_params(task=task).fit(data.X, data.y, X_target=data.X_target)
        for name, weighter in PROJECTING.items()
    }
    scores |= {name: score(data.projected(fit), fit.weights_) for name, fit in fits.items()}
    scores["W alone"] = score(data.projected(fits["KMM-W"]))
    if task == "regression":
        gains = {name: 100 * (1 - value / scores["Unweighted"]) for name, value in scores.items()}
        scores["Unweighted, label not centred"] = score(data, centre=False)
    else:
        gains = {name: value - scores["Unweighted"] for name, value in scores.items()}
    del gains["Unweighted"]
    yield {"case": case, "measure": "NMSE" if task == "regression" else "accuracy"} | scores
    yield {"case": case, "measure": GAIN} | gains
    yield {"case": case, "measure": "dimension"} | {name: fit.n_components_ for name, fit in fits.items()}


def table_1(seed: int) -> Rows:
    for name in SETS:
        yield from compared(name, biased_draw(name, seed), nmse, WEIGHTERS | AFTER_PCA, "regression")


def accuracy(data: Shifted, weights: np.ndarray | None = None) -> float:
    """The paper's fixed SVM: C = 10, with the median distance as its width."""
    gamma = 1 / np.median(pdist(np.vstack([data.X, data.X_target]), "sqeuclidean"))
    model = SVC(C=10, gamma=gamma).fit(data.X, data.y, None if weights is None else weights + 1e-9)
    return 100 * model.score(data.X_target, data.y_target)


def image_draw(source: str, target: str, seed: int) -> Shifted:
    """150 images of each domain, on 20 principal components."""
    both = pd.concat(
        pd.read_parquet(SHARED / f"data/office_caltech_surf/{DOMAINS[name]}.parquet").sample(
            150, random_state=seed
        )
        for name in (source, target)
    )
    y, y_target = np.split(both.pop("label").to_numpy(), 2)
    shares = both.div(both.sum(axis=1), axis=0)
    X, X_target = np.split(PCA(20, random_state=0).fit_transform(np.sqrt(shares.to_numpy(float))), 2)
    return Shifted(X, y, X_target, y_target)


def office(seed: int) -> Rows:
    for source, target in permutations(DOMAINS, 2):
        data = image_draw(source, target, seed)
        yield from compared(f"{source} → {target}", data, accuracy, WEIGHTERS, "classification")


def _chance(X: np.ndarray) -> np.ndarray:
    return expit(X[:, 0] + 5 * np.tan(X[:, 0]))


def _exact_weights(X: np.ndarray, variance: float) -> np.ndarray:
    source, target = (
        logsumexp(-cdist(X, np.outer(centres, np.ones(X.shape[1])), "sqeuclidean") / (2 * variance), axis=1)
        for centres in (SOURCE_MEANS, TARGET_MEANS)
    )
    ratio = np.exp(target - source - np.max(target - source))
    return ratio / ratio.mean()


def _expected_accuracy(data: Shifted, weights: np.ndarray) -> float:
    """Of logistic regression, where `y_target` is each row's chance of a 1."""
    says_one = LogisticRegression().fit(data.X, data.y, weights).predict(data.X_target)
    return 100 * np.where(says_one, data.y_target, 1 - data.y_target).mean()


def _best_cut(data: Shifted) -> float:
    """The accuracy of the best threshold on the first feature, chosen with the target's labels."""
    chances = data.y_target[np.argsort(data.X_target[:, 0])]
    ones_below = np.mean(1 - chances) + np.append(0, np.cumsum(2 * chances - 1)) / len(chances)
    return 100 * max(ones_below.max(), 1 - ones_below.min())


def toy(seed: int) -> Rows:
    """Two mixtures with Σ = variance · I, where only the first feature matters."""
    for variance, dimensions in product(TOY_VARIANCES, TOY_DIMENSIONS):
        rng = np.random.default_rng([seed, dimensions])
        X, X_target = (
            rng.normal(rng.choice(centres, (TOY_ROWS, 1)), np.sqrt(variance), (TOY_ROWS, dimensions))
            for centres in (SOURCE_MEANS, TARGET_MEANS)
        )
        data = Shifted(X, rng.random(TOY_ROWS) < _chance(X), X_target, _chance(X_target))
        weights = {
            "Unweighted": np.ones(TOY_ROWS),
            "exact weights": _exact_weights(X, variance),
            "KMM": sr.KMM().fit(X, X_target=X_target).weights_,
        }
        scores = {name: _expected_accuracy(data, values) for name, values in weights.items()}
        for name, weighter in PROJECTING.items():
            fit = clone(weighter).fit(X, data.y, X_target=X_target)
            scores[name] = _expected_accuracy(data.projected(fit), fit.weights_)
            weights[name] = fit.weights_
        case = f"Σ = {variance}, {dimensions}-d"
        yield {"case": case, "measure": "accuracy"} | scores | {"best cut": _best_cut(data)}
        yield {"case": case, "measure": "effective size"} | {
            name: effective_size(values) for name, values in weights.items()
        }


def by_measure(rounds: pd.DataFrame) -> pd.DataFrame:
    groups = rounds.groupby("measure", sort=False)
    return pd.concat(means(rows.drop(columns="measure"), measure) for measure, rows in groups)


PARTS = {
    "table1": Part(table_1, rounds=10, summarise=by_measure),
    "toy": Part(toy, rounds=10, summarise=by_measure),
    "office": Part(office, rounds=10, summarise=by_measure),
}
DRAWN = ["KMM", "KMM-W", "KMM-W, shrunk"]


def _gains(results: pd.DataFrame, part: str) -> pd.DataFrame:
    """Our gains on the unweighted model, and the paper's. Both of our KMM-Ws stand against its one."""
    rows = results[results["part"] == part]
    paper = rows[rows["measure"].isin(["NMSE", "accuracy"])].pivot_table("paper", "case", "method")
    gains = paper.sub(paper["Unweighted"], axis=0)
    if part == "table1":
        gains = -100 * gains.div(paper["Unweighted"], axis=0)
    ours = rows[(rows["measure"] == GAIN) & rows["method"].isin(DRAWN)]
    pairs = zip(ours["case"], ours["method"].str.removesuffix(", shrunk"), strict=True)
    return ours.assign(paper=[gains.loc[pair] for pair in pairs])


def _draw_toy(ax: Axes, results: pd.DataFrame) -> None:
    rows = results[(results["measure"] == "accuracy") & results["case"].str.startswith("Σ = 0.5,")]
    for colour, method in zip(COLOURS, [*DRAWN, "exact weights", "Unweighted"], strict=False):
        line = rows[rows["method"] == method]
        ax.errorbar(TOY_DIMENSIONS, line["ours"], line["standard_error"], color=colour, label=method)
    ax.set(xscale="log", xlabel="dimensions", title="Toy example, Σ = 0.5·I: percent correct")
    ax.set_xticks(TOY_DIMENSIONS, map(str, TOY_DIMENSIONS))
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)


def draw(results: pd.DataFrame) -> None:
    figure = Figure((13, 4), layout="constrained")
    regression, images, example = figure.subplots(1, 3)
    against_paper(regression, _gains(results, "table1"), by="method")
    regression.set(ylabel="ours", title="Table 1: percent of unweighted error saved")
    against_paper(images, _gains(results, "office"), by="method")
    images.set(ylabel="ours", title="Images: points of accuracy gained")
    images.axhline(0, color="grey", linewidth=0.7, linestyle=":")
    _draw_toy(example, results)
    figure.legend(*example.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(DOCS / "stojanov.png", dpi=80)


if __name__ == "__main__":
    draw(reproduce("stojanov", PARTS, __doc__))
