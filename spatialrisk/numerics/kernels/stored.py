"""A kernel matrix kept in memory, for solutions that multiply it many times."""

from __future__ import annotations

import numpy as np

from spatialrisk.numerics.kernels.fused import available
from spatialrisk.numerics.kernels.gaussian import Points, Precision, exponentiate
from spatialrisk.numerics.parallel import spans, thread_map

_MOST_BYTES = 400e6
_STRIP_ROWS = 64  # a strip is read twice, the second time from the cache
_STRANDS = 4  # fixed, so that the order of the sums does not depend on the cores
_CHEAP_FEATURES = 8  # up to here, the compiled loop computes an entry as fast as memory delivers it


def worth_storing(points: Points, dtype: Precision) -> bool:
    fits = len(points) ** 2 / 2 * np.dtype(dtype).itemsize <= _MOST_BYTES
    cheap = dtype is np.float32 and points.features <= _CHEAP_FEATURES and available()
    return fits and not cheap


class StoredKernel:
    """The upper triangle of K(points, points), in strips of rows."""

    def __init__(self, points: Points, dtype: Precision) -> None:
        left = points.left.astype(dtype)
        right = points.right.astype(dtype)

        def strip(rows: slice) -> tuple[slice, np.ndarray]:
            return rows, exponentiate(left[rows] @ right[:, rows.start :], reach=2 * points.reach)

        self.dtype = dtype
        self.strips = thread_map(strip, spans(len(points), _STRIP_ROWS))

    def product(self, vector: np.ndarray) -> np.ndarray:
        """K @ vector."""
        rounded = vector.astype(self.dtype)

        def add(strand: int) -> np.ndarray:
            total = np.zeros(len(vector))
            for rows, strip in self.strips[strand::_STRANDS]:
                # Unlike `@`, `dot` releases the GIL for so short a result.
                total[rows] += np.dot(strip, rounded[rows.start :])
                total[rows.stop :] += np.dot(rounded[rows], strip)[len(strip) :]
            return total

        return np.sum(thread_map(add, range(_STRANDS)), axis=0)
