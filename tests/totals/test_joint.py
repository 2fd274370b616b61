from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from spatialrisk.models.limits import Limits
from spatialrisk.numerics.lattice import FieldSum
from spatialrisk.totals.conditioning import Kriged
from spatialrisk.totals.joint import ErrorField, JointModel
from spatialrisk.totals.marginals import SCORES, Amounts, Classes, error_shape

Z = stats.norm.ppf(0.95)
FREE = Limits(-np.inf, np.inf)
FAR = np.array([[1e6, 1e6]])  # a label that makes no cell better known


def field(n_quantities=1, **changes):
    plain = ErrorField(
        overall=[0.0] * n_quantities,
        ranges=[0.4, 0.05],
        sills=[0.4, 0.3],
        reach=3.0,
        scale=0.0,
        shape=SCORES.tolist(),
        hurdle=None,
        offsets=[0.0] * n_quantities,
    )
    return replace(plain, **changes)


def amounts(shape=SCORES, limits=FREE, **changes):
    marginals = Amounts(shape=shape, level=0.9, limits=limits)
    return JointModel(field=field(**changes), marginals=marginals, places=FAR)


def drawn(joint, cells, xy, n=4000):
    return joint.draw(cells, xy, np.arange(len(cells)), draws=range(n), seed=1)


@pytest.mark.parametrize("axes", [2, 3])
def test_a_lattice_field_is_standard_normal_with_a_gaussian_correlation(axes, rng):
    places = rng.uniform(-2, 1, (40, axes))
    scores = FieldSum(len(places), range(20_000))
    scores.add_smooth(places, 1.0, (0,))
    np.testing.assert_allclose(scores.values.std(axis=1), 1, atol=0.03)
    assert stats.kstest(scores.values[0], "norm").pvalue > 0.001
    misses = np.corrcoef(scores.values) - np.exp(-(cdist(places, places) ** 2))
    assert np.abs(misses).max() < 0.2  # a pair's depends a little on where it lies in the lattice
    assert np.abs(misses).mean() < 0.03
    assert abs(misses.mean()) < 0.015


def test_a_cells_draws_depend_on_neither_the_other_cells_nor_the_other_draws(rng):
    joint = amounts(overall=[0.1], scale=0.2)
    xy = rng.random((200, 2))
    cells = np.tile([0.0, -1, 1], (200, 1))
    whole = drawn(joint, cells, xy, 11)
    some = rng.permutation(200)[:30]
    np.testing.assert_array_equal(
        joint.draw(cells[some], xy[some], some, draws=range(3, 9), seed=1), whole[some, 3:9]
    )
    other = joint.draw(cells, xy, np.arange(200), draws=range(11), seed=2)
    assert abs(np.corrcoef(other.ravel(), whole.ravel())[0, 1]) < 0.3


def test_normal_errors_have_the_variance_of_wadoux_and_heuvelink(rng):
    xy = rng.random((120, 2))
    deviations = rng.uniform(0.5, 2, 120)
    cells = np.outer(deviations, [0, -Z, Z])
    squares = cdist(xy, xy) ** 2
    correlations = 0.4 * np.exp(-squares / 0.4**2) + 0.3 * np.exp(-squares / 0.05**2) + 0.3 * np.eye(120)
    expected = deviations @ correlations @ deviations / 120**2
    joint = amounts()
    assert joint.variances(joint.probes(cells, xy)).total[0] == pytest.approx(expected, rel=0.02)
    assert drawn(joint, cells, xy).mean(axis=0).var() == pytest.approx(expected, rel=0.08)


def test_skewed_amounts_keep_their_means_their_intervals_and_their_limit(rng):
    shape = error_shape(rng.gamma(2, size=5000), np.ones(5000))
    joint = amounts(shape, Limits(0, np.inf), overall=[0.05])
    cells = np.array([[0.3, 0, 2], [3, 1, 7], [5, 1, 7], [50, 45, 58]] * 100, float)
    xy = rng.random((400, 2))
    draws = drawn(joint, cells, xy)
    by_kind = draws.reshape(100, 4, -1).transpose(1, 0, 2).reshape(4, -1)
    assert draws.min() == 0
    np.testing.assert_allclose(by_kind.mean(axis=1), cells[:4, 0], atol=0.08)
    np.testing.assert_allclose(np.quantile(by_kind, [0.05, 0.95], axis=1).T, cells[:4, 1:], atol=0.25)
    variance = joint.variances(joint.probes(cells, xy)).total[0]
    assert draws.mean(axis=0).var() == pytest.approx(variance, rel=0.15)


def test_classes_are_drawn_with_their_chances_and_their_shares_vary_as_stated(rng):
    xy = rng.random((600, 2))
    chances = rng.dirichlet([3, 1, 0.2], 600)
    joint = JointModel(field=field(3, overall=[0.05] * 3), marginals=Classes("abc"), places=FAR)
    is_class = drawn(joint, chances, xy)[:, :, None] == np.arange(3)
    np.testing.assert_allclose(is_class.mean(axis=1), chances, atol=0.04)
    deviations = np.sqrt(joint.variances(joint.probes(chances, xy)).total)
    np.testing.assert_allclose(is_class.mean(axis=0).std(axis=0), deviations, rtol=0.1)


def test_errors_beside_a_label_are_not_shared(rng):
    xy = rng.random((200, 2))
    cells = np.tile([0.0, -Z, Z], (200, 1))
    joint = replace(amounts(), places=xy)
    assert joint.variances(joint.probes(cells, xy)).total[0] == pytest.approx(1 / 200, rel=0.02)


@pytest.mark.parametrize("se", [0.08, 0.6])
def test_anchored_draws_have_a_probability_samples_mean_and_standard_error(se, rng):
    xy = rng.random((2000, 2))
    cells = np.tile([5.0, 5 - Z, 5 + Z], (2000, 1))
    joint = amounts()
    anchored = replace(joint, field=joint.anchored(cells, xy, np.array([5.4]), np.array([se])))
    means = drawn(anchored, cells, xy, 2000).mean(axis=0)
    assert means.mean() == pytest.approx(5.4, abs=se / 10)
    assert means.std() == pytest.approx(se, rel=0.1)


def test_kriged_residuals_follow_the_labels_and_fade_with_distance(rng):
    xy = rng.random((150, 2))
    kriged = Kriged.fit(amounts(), xy, np.where(xy[:, :1] < 0.5, 1.0, -1.0))
    west, east, far = kriged(np.array([[0.2, 0.5], [0.8, 0.5], [5, 5]]))[:, 0]
    assert west == pytest.approx(1, abs=0.2)
    assert east == pytest.approx(-1, abs=0.2)
    assert far == pytest.approx(0, abs=1e-6)
