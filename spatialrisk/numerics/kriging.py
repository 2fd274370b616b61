"""Ordinary kriging with a Matérn covariance that is fitted by Vecchia's (1988) likelihood.

Each value is conditioned on a few near ones, so time and memory grow in line with the samples.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from spatialrisk.numerics.parallel import spans

MOST_EXACT = 2000  # samples; beyond this, each cell is kriged from its nearest ones
NEIGHBOURS = 40
_CONDITIONED_ON = 10
_MOST_TERMS = 800  # of the likelihood
_COARSE_TERMS = 200  # the first of them, whose neighbours are far apart and so show the range
_MOST_SEARCHED = 100_000
_LEAST_NUGGET = 1e-3  # it keeps the systems solvable where samples share a place
_PAIRS = 2**18  # at a time


@dataclass(frozen=True)
class Covariance:
    """A covariance function with a sill of 1.

    The nugget is noise in the samples, so the map need not pass through them.
    """

    range: float
    nugget: float  # its share of the sill
    smoothness: float  # from 0 for the exponential (Matérn 1/2) to 1 for Matérn 3/2: a mixture of the two

    def __call__(self, distances: np.ndarray) -> np.ndarray:
        """The covariance at `distances`, without the nugget."""
        scaled = distances / self.range
        return (1 - self.nugget) * (1 + self.smoothness * scaled) * np.exp(-scaled)


@njit(nogil=True, cache=True)
def _earlier_neighbours(xy: np.ndarray, terms: np.ndarray, most: int) -> np.ndarray:
    """For each of `terms`: the nearest rows before it, after a −1 for each that is lacking, then itself."""
    blocks = np.full((len(terms), most + 1), -1)
    for term, row in enumerate(terms):
        squares = np.full(most, np.inf)  # the farthest first
        for other in range(row):
            square = 0.0
            for axis in range(xy.shape[1]):
                square += (xy[row, axis] - xy[other, axis]) ** 2
            if square >= squares[0]:
                continue
            place = 0
            while place + 1 < most and squares[place + 1] > square:
                squares[place] = squares[place + 1]
                blocks[term, place] = blocks[term, place + 1]
                place += 1
            squares[place] = square
            blocks[term, place] = other
        blocks[term, most] = row
    return blocks


@njit(nogil=True, cache=True, fastmath=True)
def _last_row_of_inverse(lower: np.ndarray, out: np.ndarray) -> None:
    """Of the Cholesky factor of `lower`, a lower triangle, which is overwritten."""
    size = len(out)
    for i in range(size):
        for j in range(i + 1):
            rest = lower[i, j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            lower[i, j] = np.sqrt(rest) if i == j else rest / lower[j, j]
    out[:] = 0.0
    out[-1] = 1.0
    for i in range(size - 1, -1, -1):
        out[i] /= lower[i, i]
        for j in range(i):
            out[j] -= lower[i, j] * out[i]


@njit(nogil=True, cache=True)
def _contrasts(covariances: np.ndarray, size: int) -> np.ndarray:
    """For each block, what turns its values into the last one's standardised error given the others.

    A row of `covariances` holds a block's pairs, in the order of `np.tril_indices(size, -1)`.
    """
    out = np.empty((len(covariances), size))
    lower = np.empty((size, size))
    for block in range(len(covariances)):
        pair = 0
        for i in range(size):
            for j in range(i):
                lower[i, j] = covariances[block, pair]
                pair += 1
            lower[i, i] = 1.0
        _last_row_of_inverse(lower, out[block])
    return out


def _pair_distances(blocks: np.ndarray) -> np.ndarray:
    """The distances from blocks × rows × axes, in the order that `_contrasts` takes."""
    one, other = np.tril_indices(blocks.shape[1], -1)
    return np.sqrt(sum((axis[:, one] - axis[:, other]) ** 2 for axis in np.moveaxis(blocks, 2, 0)))


@dataclass(frozen=True)
class _Likelihood:
    distances: np.ndarray  # terms × pairs
    paired: np.ndarray  # false where a block lacks one of the pair
    values: np.ndarray  # terms × rows × (a column of ones, then the outputs)

    @classmethod
    def of(cls, xy: np.ndarray, Y: np.ndarray) -> _Likelihood:
        rng = np.random.default_rng(0)
        # A random order approximates best (Guinness 2018). Sorting makes it the same for any input order.
        order = np.lexsort([*Y.T, *xy.T])[rng.permutation(len(xy))[:_MOST_SEARCHED]]
        later = rng.permutation(np.arange(_COARSE_TERMS, len(order)))
        terms = np.append(np.arange(min(len(order), _COARSE_TERMS)), later)[:_MOST_TERMS]
        blocks = _earlier_neighbours(np.array(xy[order], float, order="C"), terms, _CONDITIONED_ON)
        _, earlier = np.tril_indices(blocks.shape[1], -1)
        return cls(
            distances=_pair_distances(xy[order[blocks]]),
            paired=blocks[:, earlier] >= 0,
            values=np.insert(Y[order[blocks]], 0, 1.0, axis=2),
        )

    def profile(self, covariance: Covariance) -> tuple[float, np.ndarray]:
        """The restricted deviance of a term, with the best sill; and the generalised least-squares means."""
        contrasts = _contrasts(covariance(self.distances) * self.paired, self.values.shape[1])
        whitened = (contrasts[:, None, :] @ self.values)[:, 0]
        ones = whitened[:, 0]
        means = ones @ whitened[:, 1:] / (ones @ ones)
        squares = np.sum((whitened[:, 1:] - np.outer(ones, means)) ** 2)
        deviance = (len(ones) - 1) * np.log(squares + 1e-300) + np.log(ones @ ones)
        return float(deviance - 2 * np.log(contrasts[:, -1]).sum()) / len(ones), means

    def best(self, extent: float) -> Covariance:
        def covariance(point: np.ndarray) -> Covariance:
            return Covariance(
                range=extent * float(np.exp(point[0])),
                nugget=float(np.exp(point[1])),
                smoothness=float(point[2]),
            )

        def deviance(point: np.ndarray) -> float:
            return self.profile(covariance(point))[0]

        starts = [np.array([np.log(share), np.log(0.3), 0.3]) for share in (0.003, 0.02, 0.15)]
        bounds = [(np.log(1e-5), 0), (np.log(_LEAST_NUGGET), 0), (0, 1)]
        found = minimize(
            deviance, min(starts, key=deviance), method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-5}
        )
        return covariance(found.x)


@dataclass(frozen=True)
class Kriging:
    """Several outputs share one covariance, as the indicators of classes do."""

    covariance: Covariance
    xy: np.ndarray
    means: np.ndarray
    values: np.ndarray  # the dual weights; with a `tree`, the samples less their means
    tree: KDTree | None

    @classmethod
    def fit(cls, xy: np.ndarray, Y: np.ndarray, covariance: Covariance | None = None) -> Kriging:
        """`Y` has a column for each output."""
        centre = Y.mean(axis=0)
        spread = np.abs(Y - centre).max() or 1.0
        likelihood = _Likelihood.of(xy, (Y - centre) / spread)
        covariance = covariance or likelihood.best(extent=float(np.linalg.norm(np.ptp(xy, axis=0))) or 1.0)
        if len(xy) > MOST_EXACT:
            means = centre + spread * likelihood.profile(covariance)[1]
            return cls(covariance, xy, means=means, values=Y - means, tree=KDTree(xy))
        matrix = covariance(cdist(xy, xy))
        np.fill_diagonal(matrix, 1.0)
        factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
        of_ones = cho_solve(factor, np.ones(len(xy)), check_finite=False)
        means = of_ones @ Y / of_ones.sum()
        return cls(
            covariance, xy, means=means, values=cho_solve(factor, Y - means, check_finite=False), tree=None
        )

    def _from_neighbours(self, xy: np.ndarray) -> np.ndarray:
        assert self.tree is not None
        near = self.tree.query(xy, NEIGHBOURS)[1]
        blocks = np.concatenate([self.xy[near], xy[:, None]], axis=1)
        contrasts = _contrasts(self.covariance(_pair_distances(blocks)), NEIGHBOURS + 1)
        weights = -contrasts[:, :-1] / contrasts[:, -1:]
        return (weights[:, None, :] @ self.values[near])[:, 0]

    def _from_all(self, xy: np.ndarray) -> np.ndarray:
        return self.covariance(cdist(xy, self.xy)) @ self.values

    def predict(self, xy: np.ndarray) -> np.ndarray:
        krige = self._from_neighbours if self.tree else self._from_all
        pairs = NEIGHBOURS**2 if self.tree else len(self.xy)
        out = np.empty((len(xy), len(self.means)))
        for span in spans(len(xy), _PAIRS // pairs):
            out[span] = self.means + krige(xy[span])
        return out
