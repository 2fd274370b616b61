import numpy as np
import pytest
from scipy.spatial.distance import cdist

from spatialrisk.numerics.kernels import fused, stored
from spatialrisk.numerics.kernels.gaussian import (
    Points,
    kernel_product,
    pivoted_cholesky,
    self_product,
    sharpened,
)
from spatialrisk.numerics.matching import problem as matching


def gaussian(X, bandwidth):
    return np.exp(-cdist(X, X, "sqeuclidean") / (2 * bandwidth**2))


@pytest.mark.parametrize("refusal", [None, RuntimeError("no such target"), OSError("no executable memory")])
def test_the_plain_kernel_serves_where_the_compiled_one_cannot_be_built(refusal, rng, monkeypatch, request):
    def refuse(both_ways):
        raise refusal

    if refusal:
        monkeypatch.setattr(fused, "_compiled", refuse)
    fused.available.cache_clear()
    request.addfinalizer(fused.available.cache_clear)
    assert fused.available() == (refusal is None)
    X = rng.normal(size=(300, 3))
    vector = rng.random(300)
    points = Points.scaled(X, 0.0, 1.5)
    expected = gaussian(X, 1.5) @ vector
    np.testing.assert_allclose(self_product(points, vector, np.float32), expected, rtol=1e-4)
    np.testing.assert_allclose(
        kernel_product(points[:7], points, vector, np.float32), expected[:7], rtol=1e-4
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-12)])
@pytest.mark.parametrize("n", [2, 64, 333])
def test_a_stored_kernel_multiplies_as_the_whole_matrix_does(n, dtype, tolerance, rng):
    X = rng.normal(size=(n, 12))
    vector = rng.random(n)
    kernel = stored.StoredKernel(Points.scaled(X, 0.0, 3.0), dtype)
    np.testing.assert_allclose(kernel.product(vector), gaussian(X, 3.0) @ vector, rtol=tolerance)


@pytest.mark.parametrize(("room", "copies"), [(200_000, 1), (170_000, 0)])
def test_a_kernel_is_stored_once_and_only_if_it_fits(room, copies, rng, monkeypatch):
    built = []

    def counted(points, dtype):
        built.append(dtype)
        return stored.StoredKernel(points, dtype)

    monkeypatch.setattr(matching, "StoredKernel", counted)
    monkeypatch.setattr(stored, "_MOST_BYTES", room)
    X = rng.normal(size=(300, 12))  # a triangle of 180,000 bytes
    vector = rng.random(300)
    discrepancy = matching.Discrepancy(X, X + 1, 3.0, rng)
    assert not built
    discrepancy.expect_many_products()
    for _ in range(2):
        np.testing.assert_allclose(discrepancy.product(vector), gaussian(X, 3.0) @ vector, rtol=1e-4)
    assert len(built) == copies


def test_sharpening_on_some_rows_leaves_less_out_and_never_overshoots(rng, monkeypatch):
    monkeypatch.setattr("spatialrisk.numerics.kernels.gaussian._SHARPENING_ROWS", 200)
    X = np.vstack([rng.normal(size=(590, 10)), rng.normal(0, 100, (10, 10))])
    points = Points.scaled(X, 0.0, 2.0)
    plain = pivoted_cholesky(points, 40, 0, rng)
    sharp = sharpened(points, plain, np.float64, rng)
    before, after = (np.linalg.eigvalsh(gaussian(X, 2.0) - factor @ factor.T) for factor in (plain, sharp))
    assert after[0] > -1e-8
    assert after[-1] < 0.7 * before[-1]
