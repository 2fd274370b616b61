import cvxpy as cp
import numpy as np
import pytest

import spatialrisk as sr
from spatialrisk.sampling.allocation import Strata
from spatialrisk.sampling.chances import Guide, inclusion_probabilities, pivotal_sample

SHARES = np.array([0.02, 0.015, 0.32, 0.645])
ACCURACIES = np.array([0.7, 0.6, 0.9, 0.95])
OLOFSSON = Strata(shares=SHARES, deviations=np.sqrt(ACCURACIES * (1 - ACCURACIES)), cells=1e7 * SHARES)


def test_the_sample_size_is_olofssons():
    assert OLOFSSON.sample_size(0.01) == 641


@pytest.mark.parametrize("minimum", [2, 50, 100])
def test_neymans_allocation_is_the_most_precise_that_keeps_the_minimum(minimum):
    sizes = cp.Variable(4)
    variance = (SHARES * OLOFSSON.deviations) ** 2 @ cp.inv_pos(sizes)
    cp.Problem(cp.Minimize(1e4 * variance), [cp.sum(sizes) == 641, sizes >= minimum]).solve()
    np.testing.assert_allclose(OLOFSSON.allocate(641, "neyman", minimum), sizes.value, atol=1)


def test_the_other_allocations():
    assert list(OLOFSSON.allocate(640, "equal", None)) == [160] * 4
    assert list(OLOFSSON.allocate(1000, "proportional", 2)) == [20, 15, 320, 645]
    with pytest.raises(sr.InputError, match=r"need 400 points, more than the 100 .* lower minimum="):
        OLOFSSON.allocate(100, "neyman", 100)


@pytest.mark.parametrize("seed", range(30))
def test_any_allocation_adds_up_and_fits_its_strata(seed):
    rng = np.random.default_rng(seed)
    cells = rng.integers(1, 10 ** rng.integers(1, 4, 6))
    strata = Strata(shares=cells / cells.sum(), deviations=rng.random(6) * rng.integers(0, 2, 6), cells=cells)
    n = rng.choice(
        [np.minimum(cells, 2).sum(), cells.sum(), rng.integers(min(12, cells.sum()), cells.sum() + 1)]
    )
    sizes = strata.allocate(n, rng.choice(["neyman", "proportional", "equal"]), None)
    assert sizes.sum() == n
    assert ((np.minimum(cells, 2) <= sizes) & (sizes <= cells)).all()


def test_each_cell_is_drawn_with_its_stated_chance_and_neighbours_seldom_together(rng):
    chances = inclusion_probabilities(np.append(rng.random(19), 50), 6)
    assert (chances.sum(), chances.max()) == pytest.approx((6, 1))
    draws = np.array([pivotal_sample(chances, rng) for _ in range(8000)])
    np.testing.assert_allclose(np.bincount(draws.ravel()) / len(draws), chances, atol=0.02)
    assert np.array_equal(np.sort(pivotal_sample(np.full(100, 0.1), rng)) // 10, np.arange(10))


def test_the_guide_leaves_every_cell_a_chance_and_states_its_precision(rng):
    guide = Guide(expected=np.append(rng.beta(0.5, 3, 999), 0), binary=True, dispersion=np.nan)
    assert guide.sizes.min() == pytest.approx(0.15)
    at = rng.choice(1000, 200_000, p=guide.sizes / 1000)
    misses = ((rng.random(len(at)) < guide.expected[at]) - guide.expected[at]) / guide.sizes[at]
    assert guide.deviation == pytest.approx(misses.std(), rel=0.02)
