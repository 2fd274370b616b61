"""The Gaussian kernel exp(−d²/2σ²), evaluated in cache-sized blocks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist

from spatialrisk.numerics.kernels.fused import LOWEST_EXPONENT, ROWS, accumulate, available, lanes, packed
from spatialrisk.numerics.parallel import spans, thread_map

Precision = type[np.floating]

_ROWS = 256
_COLUMNS = 768
_MEDIAN_ROWS = 1000
_SHARPENING_ROWS = 2500
# Single precision loses about 1e-7·|x/σ|² of the exponent, so only rows this near the centre use it.
_SINGLE_PRECISION_REACH = 100.0
# NumPy's exp2 is over twice as fast as its exp, so rows are scaled to give the exponent in base 2.
_BASE_TWO = float(np.sqrt(np.log(2)))


def median_distance(X: np.ndarray, rng: np.random.Generator) -> float:
    """The median non-zero distance between rows, from a subsample; 0 if all rows are equal."""
    for distinct in (False, True):
        rows = np.unique(X, axis=0) if distinct else X
        if len(rows) > _MEDIAN_ROWS:
            rows = rows[rng.choice(len(rows), _MEDIAN_ROWS, replace=False)]
        squares = pdist(rows, "sqeuclidean")
        if squares.any():
            return float(np.sqrt(np.median(squares[squares > 0])))
    return 0.0


@dataclass(frozen=True)
class Points:
    """Rows in units of the bandwidth, padded so that one matrix product gives the exponent."""

    left: np.ndarray
    reach: float  # the distance from the centre that holds all but a few rows

    @classmethod
    def scaled(cls, X: np.ndarray, centre: np.ndarray | float, bandwidth: float) -> Points:
        left = np.ones((len(X), X.shape[1] + 2))
        body = left[:, :-2]
        np.subtract(X, centre, out=body)
        body /= bandwidth * _BASE_TWO
        left[:, -2] = -0.5 * np.einsum("ij,ij->i", body, body)
        return cls(left, float(np.sqrt(-2 * np.quantile(left[:, -2], 0.02))))

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, rows: np.ndarray | slice) -> Points:
        return Points(self.left[rows], self.reach)

    @property
    def features(self) -> int:
        return self.left.shape[1] - 2

    @property
    def right(self) -> np.ndarray:
        width = self.left.shape[1]
        return self.left.T[[*range(width - 2), width - 1, width - 2]]

    def precision(self) -> Precision:
        """The cheapest float type that is accurate for kernel values at these rows."""
        return np.float32 if -2 * self.left[:, -2].mean() < _SINGLE_PRECISION_REACH else np.float64


def exponentiate(block: np.ndarray, reach: float) -> np.ndarray:
    """Kernel values from their exponents, in place, for rows that are at most about `reach` apart."""
    if -0.5 * reach**2 < LOWEST_EXPONENT:
        block.clip(LOWEST_EXPONENT, 0, out=block)
    return np.exp2(block, out=block)


def gram(rows: Points, columns: Points) -> np.ndarray:
    """The whole kernel matrix in double precision. One side must be short."""
    out = np.empty((len(rows), len(columns)))
    right = columns.right

    def fill(task: slice) -> None:
        left = rows.left[task]
        part = out[task]
        for span in spans(len(left), max(1, 65_536 // len(columns))):
            exponentiate(np.matmul(left[span], right, out=part[span]), rows.reach + columns.reach)

    thread_map(fill, spans(len(rows), max(1, 524_288 // len(columns))))
    return out


def _by_blocks(rows: Points, columns: Points, matrix: np.ndarray, dtype: Precision) -> np.ndarray:
    tiles = [
        (columns[span].right.astype(dtype), matrix[span].astype(dtype))
        for span in spans(len(columns), _COLUMNS)
    ]

    def add(span: slice) -> np.ndarray:
        left = rows.left[span].astype(dtype)
        total = np.zeros((len(left), *matrix.shape[1:]))
        for right, part in tiles:
            total += exponentiate(left @ right, rows.reach + columns.reach) @ part
        return total

    return np.concatenate(thread_map(add, spans(len(rows), _ROWS)))


def _side(points: Points) -> int:
    """Rows in a block of the fused loop: few enough for the cache, and for single-precision sums."""
    return 96 * int(np.clip(1000 // points.left.shape[1], 1, 16))


def _tiles(points: Points, vector: np.ndarray, blocks: list[slice]) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(packed(points[span].right.T, 2 * lanes()), packed(vector[span], 2 * lanes())) for span in blocks]


def kernel_product(rows: Points, columns: Points, vector: np.ndarray, dtype: Precision) -> np.ndarray:
    """K(rows, columns) @ vector, without holding K."""
    if dtype is not np.float32 or vector.ndim > 1 or not available():
        return _by_blocks(rows, columns, vector, dtype)
    tiles = _tiles(columns, vector, spans(len(columns), _side(columns)))

    def add(span: slice) -> np.ndarray:
        left = packed(rows.left[span], ROWS)
        total = np.zeros(len(left) * ROWS)
        for tile in tiles:
            total += accumulate(left, *tile)[0]
        return total[: span.stop - span.start]

    return np.concatenate(thread_map(add, spans(len(rows), 960)))


def self_product(points: Points, vector: np.ndarray, dtype: Precision) -> np.ndarray:
    """K(points, points) @ vector, in single precision from the upper triangle alone."""
    if dtype is not np.float32 or not available():
        return _by_blocks(points, points, vector, dtype)
    side = min(_side(points), 96 * (1 + len(points) // 1500))
    blocks = spans(len(points), side)
    tiles = _tiles(points, vector, blocks)
    strands = min(len(blocks), 16)  # fixed, so that the order of the sums does not depend on the cores

    def add(strand: int) -> np.ndarray:
        total = np.zeros((len(blocks), side))
        for first in range(strand, len(blocks), strands):
            left, own = (packed(part[blocks[first]], ROWS) for part in (points.left, vector))
            for other in range(first, len(blocks)):
                forth, back = accumulate(left, *tiles[other], own)
                total[first, : len(forth)] += forth
                if other > first:
                    total[other, : len(back)] += back
        return total

    return np.sum(thread_map(add, range(strands)), axis=0).ravel()[: len(points)]


def pivoted_cholesky(points: Points, rank: int, tolerance: float, rng: np.random.Generator) -> np.ndarray:
    """A factor Φ, of at most `rank` columns, with K − ΦΦᵀ positive semidefinite.

    It stops once the mean of that residual's diagonal is below `tolerance`. Pivots are drawn in
    blocks, in proportion to the diagonal, so that the work is matrix products.
    """
    from scipy.linalg import lapack

    n = len(points)
    rank = min(rank, n)
    factor = np.empty((n, rank))
    residual = np.ones(n)
    used = 0
    while used < rank and residual.mean() > tolerance:
        drawn = np.unique(rng.choice(n, min(96, rank - used + 8), p=residual / residual.sum()))
        known = factor[drawn, :used]
        core = gram(points[drawn], points[drawn]) - known @ known.T
        lower, order, found, _ = lapack.dpstrf(core, lower=1, tol=max(0.01 * core.diagonal().max(), 1e-13))
        if found == 0:
            break
        found = min(found, rank - used)
        kept = order[:found] - 1
        inverse = np.linalg.inv(np.tril(lower[:found, :found])).T
        new = gram(points, points[drawn[kept]])
        new -= factor[:, :used] @ known[kept].T
        new = new @ inverse
        factor[:, used : used + found] = new
        residual = np.maximum(residual - np.einsum("ij,ij->i", new, new), 0)
        used += found
    return np.ascontiguousarray(factor[:, :used])


def sharpened(points: Points, factor: np.ndarray, dtype: Precision, rng: np.random.Generator) -> np.ndarray:
    """A factor nearer K's leading eigenvectors: Nyström's, on the span of `factor` at some of the rows.

    A quarter of the rows serve about as well as all, and K − ΦΦᵀ stays positive semidefinite.
    """
    rows = rng.permutation(len(points))[: max(_SHARPENING_ROWS, len(points) // 4)]
    basis = factor[rows].astype(dtype)
    basis /= np.linalg.norm(factor, axis=0)  # over all rows, since a column may be zero at the drawn ones
    image = kernel_product(points, points[rows], basis, dtype).astype(dtype)
    values, vectors = np.linalg.eigh((basis.T @ image[rows]).astype(float))
    clear = values > 1e-5 * values[-1]  # the rest is rounding error
    return image @ (vectors[:, clear] / np.sqrt(values[clear])).astype(dtype)
