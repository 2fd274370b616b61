"""The default model: the mean of a smooth logistic regression and a forest of balanced trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.tree import ExtraTreeRegressor

from spatialrisk.models.encoding import Encoder
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.matrices import subsample
from spatialrisk.numerics.trees.descent import Nodes, over_trees
from spatialrisk.species.records import Records, resampled

_BACKGROUND = 5000  # draws, for the regression
_FARTHEST = 4  # standard deviations of a feature, beyond which the response is level
_BUMPS = np.array([-1.5, -0.75, 0, 0.75, 1.5])  # along each feature
_PLACE_RANGES = (0.08, 0.25)  # of the target's radius
# The prior standard deviations of the regression's terms.
_INTERCEPT, _LINEAR, _SQUARE, _BUMP, _JOINT = 10, 0.3, 0.1, 0.3, 2
_NEWTON_STEPS = 20
_LONGEST_STEP = 4  # in any row's log odds
_TREES, _FOLD_TREES = 200, 50
_MOST_PRESENCES = 1000  # in a tree


@dataclass(frozen=True)
class _Kernel:
    """Nyström's features of a Gaussian kernel."""

    centres: np.ndarray
    bandwidth: float
    projection: np.ndarray

    @classmethod
    def over(cls, points: np.ndarray, bandwidth: float, count: int, rng: np.random.Generator) -> _Kernel:
        centres = subsample(points, count, rng)
        variances, axes = np.linalg.eigh(np.exp(-cdist(centres, centres, "sqeuclidean") / (2 * bandwidth**2)))
        kept = variances > 1e-3
        return cls(centres, bandwidth, axes[:, kept] / np.sqrt(variances[kept]))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        squares = cdist(points, self.centres, "sqeuclidean")
        return np.exp(-squares / (2 * self.bandwidth**2)) @ self.projection


@dataclass(frozen=True, kw_only=True)
class _Basis:
    encoder: Encoder
    joint: _Kernel
    of_place: list[_Kernel]

    @classmethod
    def fit(cls, records: Records, background: np.ndarray, rng: np.random.Generator) -> _Basis:
        cells = records.rows[records.is_cell]
        encoder = Encoder(records.categorical).fit(cells.features)
        looked = records.rows[background]
        X = encoder.transform(looked.features).clip(-_FARTHEST, _FARTHEST)
        joint = _Kernel.over(X, np.sqrt(cells.features.shape[1]), 80, rng)
        of_place = []
        if cells.xy is not None and looked.xy is not None and (radius := np.sqrt(cells.xy.var(axis=0).sum())):
            of_place = [_Kernel.over(looked.xy, share * radius, 60, rng) for share in _PLACE_RANGES]
        return cls(encoder=encoder, joint=joint, of_place=of_place)

    def standardised(self, rows: Rows) -> np.ndarray:
        return self.encoder.transform(rows.features).clip(-_FARTHEST, _FARTHEST)

    def habitat(self, X: np.ndarray) -> np.ndarray:
        amounts = X[:, ~np.isin(self.encoder.owners_, list(self.encoder.levels_))]
        bumps = np.exp(-2 * (amounts[:, :, None] - _BUMPS) ** 2).reshape(len(X), -1)
        terms = [_LINEAR * X, _SQUARE * (amounts**2 - 1), _BUMP * bumps, _JOINT * self.joint(X)]
        return np.column_stack([np.full(len(X), _INTERCEPT), *terms])

    def place(self, rows: Rows) -> np.ndarray:
        terms = [kernel(rows.xy) for kernel in self.of_place if rows.xy is not None]
        return np.hstack([np.empty((len(rows), 0)), *terms])


def _ridge_logistic(
    terms: np.ndarray, ones: np.ndarray, zeros: np.ndarray, offset: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The coefficients under a standard normal prior. Each row weighs `ones` as a 1, and `zeros` as a 0."""
    coefficients = start.copy()
    rough = terms.astype(np.float32)  # the curvature only steers the steps
    for _ in range(_NEWTON_STEPS if len(start) else 0):
        chances = expit(offset + terms @ coefficients)
        root = rough * np.sqrt((ones + zeros) * chances * (1 - chances), dtype=np.float32)[:, None]
        gradient = (ones - (ones + zeros) * chances) @ terms - coefficients
        step = solve(root.T @ root + np.eye(len(start)), gradient, assume_a="sym")
        coefficients += step / max(np.abs(terms @ step).max() / _LONGEST_STEP, 1)
        if step @ gradient < 0.3:
            break
    return coefficients


@dataclass(frozen=True)
class _Forest:
    nodes: Nodes
    values: np.ndarray

    @classmethod
    def grow(
        cls,
        X: np.ndarray,
        presences: np.ndarray,
        background: np.ndarray,
        count: int,
        rng: np.random.Generator,
    ) -> _Forest:
        """Each tree gets as many rows of `background` as of `presences`, which are positions in `X`."""
        size = min(len(presences), _MOST_PRESENCES)
        y = np.repeat([1.0, 0.0], size)
        learner = ExtraTreeRegressor(
            max_features=1 / 3,
            min_samples_leaf=max(round(np.sqrt(size) / 4), 1),
            random_state=np.random.RandomState(rng.integers(2**31)),
        )
        trees = [
            learner.fit(X[np.append(rng.choice(presences, size), rng.choice(background, size))], y).tree_
            for _ in range(count)
        ]
        links = [np.column_stack([tree.feature, tree.children_left, tree.children_right]) for tree in trees]
        nodes = Nodes.join(links, [tree.threshold for tree in trees])
        return cls(nodes, np.concatenate([tree.value.ravel() for tree in trees]))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return over_trees(self.values, self.nodes.leaves(X))


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    """The place explains only what the predictors leave, so that a scenario can still move the range."""

    basis: _Basis
    of_habitat: np.ndarray  # terms × fits
    of_place: np.ndarray
    forests: list[_Forest]

    @classmethod
    def fit(cls, records: Records, subsets: Sequence[np.ndarray], seed: int) -> Ensemble:
        rng = np.random.default_rng(seed)
        drawn = resampled(records.background, _BACKGROUND, rng)
        basis = _Basis.fit(records, np.unique(drawn), rng)
        counts = np.bincount(drawn, minlength=len(records.rows))
        used = np.flatnonzero(records.present | (counts > 0))
        X = basis.standardised(records.rows[used])
        terms = basis.habitat(X), basis.place(records.rows[used])
        fits: list[list[np.ndarray]] = []
        forests: list[_Forest] = []
        for subset in subsets:
            ones = (records.present & subset)[used].astype(float)
            zeros = (counts * subset)[used]
            background = np.repeat(np.arange(len(used)), zeros)
            count = _FOLD_TREES if forests else _TREES
            forests.append(_Forest.grow(X, np.flatnonzero(ones), background, count, rng))
            zeros = zeros * ones.sum() / zeros.sum()
            starts = fits[0] if fits else [np.zeros(each.shape[1]) for each in terms]
            habitat = _ridge_logistic(terms[0], ones, zeros, 0 * ones, starts[0])
            fits.append([habitat, _ridge_logistic(terms[1], ones, zeros, terms[0] @ habitat, starts[1])])
        of_habitat, of_place = (np.column_stack(each) for each in zip(*fits, strict=True))
        return cls(basis=basis, of_habitat=of_habitat, of_place=of_place, forests=forests)

    def __call__(self, rows: Rows) -> np.ndarray:
        X = self.basis.standardised(rows)
        smooth = expit(self.basis.habitat(X) @ self.of_habitat + self.basis.place(rows) @ self.of_place)
        return (smooth + np.column_stack([forest(X) for forest in self.forests])) / 2
