from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from spatialrisk.risk.design import Design
from spatialrisk.totals.design_means import DesignMeans
from spatialrisk.totals.means import Mapped, Scale
from spatialrisk.totals.zone_error import ZoneLoss
from spatialrisk.verification.joining import AmountEvidence, MeanLoss, Noisy, RateEvidence, join_losses

Z = stats.norm.ppf(0.95)


def simple(n, **options):
    rows = np.arange(n)
    return Design(
        "simple random", shares=np.full(n, 1 / n), strata=0 * rows, names=["all"], units=rows, **options
    )


def means_of(design, y, predicted, mapped, inside=None):
    classes = len(mapped) if len(mapped) > 1 else None
    estimator = DesignMeans(
        design=design,
        y=y,
        predicted=predicted,
        n_classes=classes,
        scale=Scale(is_share=bool(classes)),
        level=0.9,
    )
    return estimator(Mapped(mapped, 0 * mapped), np.ones(len(y), bool) if inside is None else inside)


def test_olofssons_areas():
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    shares = np.array([0.02, 0.015, 0.32, 0.645])
    predicted, y = np.divmod(np.repeat(np.arange(16), counts.ravel()), 4)
    weights = (shares / counts.sum(axis=1))[predicted]
    design = Design("stratified", shares=weights, strata=predicted, names="abcd", units=np.arange(640))
    found = means_of(design, y, predicted, shares)
    np.testing.assert_allclose(900_000 * found.value, [21_158, 11_686, 285_770, 581_386], atol=1)
    np.testing.assert_allclose(900_000 * 1.96 * found.se, [6158, 3756, 15_510, 16_282], atol=1)


@pytest.mark.parametrize("slope", [1, 0.3, 0])
def test_a_mean_covers_and_a_poor_map_costs_little(slope, rng):
    mapped = rng.gamma(2, 2, 20_000)
    y = 3 + slope * mapped + rng.normal(0, 2, len(mapped))
    draws = rng.integers(0, len(y), (500, 80))
    found = np.array([means_of(simple(80), y[at], mapped[at], mapped.mean(keepdims=True)) for at in draws])[
        ..., 0
    ]
    assert np.mean((found[:, 1] <= y.mean()) & (y.mean() <= found[:, 2])) == pytest.approx(0.9, abs=0.035)
    assert np.mean((found[:, 0] - y.mean()) ** 2) == pytest.approx(4 / 80, rel=0.2)


def test_shares_add_up_and_cover_in_a_zone(rng):
    predicted = rng.choice(3, 20_000, p=[0.6, 0.3, 0.1])
    y = np.where(rng.random(len(predicted)) < 0.85, predicted, rng.integers(0, 3, len(predicted)))
    zone = np.arange(len(y)) < 4000
    truth = np.bincount(y[zone]) / 4000
    mapped = np.bincount(predicted[zone]) / 4000
    draws = rng.integers(0, len(y), (300, 200))
    found = np.array([means_of(simple(200), y[at], predicted[at], mapped, zone[at]) for at in draws])
    np.testing.assert_allclose(found[:, 0].sum(axis=1), 1, atol=0.03)
    assert np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) == pytest.approx(0.91, abs=0.04)


def test_a_share_that_comes_out_near_0_keeps_an_interval_of_its_errors_size():
    predicted = np.repeat([0, 1], [90, 10])
    y = np.repeat([0, 1], [95, 5])
    found = means_of(simple(100), y, predicted, np.array([0.9999, 0.0001]), np.arange(100) >= 40)
    assert found.value[1] < 0.001
    assert 0.01 < found.high[1] < 0.1


def test_the_interval_of_a_heavy_tailed_loss_covers(rng):
    ends = np.array([simple(60).ratio(row, level=0.9).interval for row in rng.standard_t(4, (800, 60)) ** 2])
    assert np.mean((ends[:, 0] <= 2) & (ends[:, 1] >= 2)) == pytest.approx(0.9, abs=0.035)


def test_a_share_near_0_has_an_interval_of_its_errors_size():
    found = Scale(is_share=True).around(np.array([0, 1e-5, 0.5, 1]), np.full(4, 0.01), 0.9)
    np.testing.assert_allclose(found.high - found.low, Z * 0.01 * np.array([1, 1, 2, 1]), rtol=0.06)


@pytest.mark.parametrize("binary", [False, True])
def test_a_zones_interval_widens_with_its_own_variance(binary):
    whole = ZoneLoss(mean=0.2, variance=0.001, whole=(0.2, 0.15, 0.3), part=1, binary=binary)
    assert whole.interval(0.9) == pytest.approx((0.15, 0.3))
    zones = [whole, replace(whole, part=0.1), replace(whole, part=0.1, variance=0.005)]
    assert (np.diff([np.ptp(zone.interval(0.9)) for zone in zones]) > 0.005).all()


def test_joining_two_narrow_figures_weighs_them_by_precision():
    first = MeanLoss(1.0, *np.exp([-0.02 * Z, 0.02 * Z]))
    labels = AmountEvidence(figure=MeanLoss(1.03, 1.01, 1.05), below=0.01**2, above=0.01**2)
    joined, conflict = join_losses(first, labels, cover=1, level=0.9)
    assert not conflict
    assert np.log(joined.mean) == pytest.approx(0.8 * np.log(1.03), abs=0.001)
    assert np.log(joined.high / joined.low) == pytest.approx(2 * Z * 0.01 * 0.8**0.5, rel=0.05)
    assert join_losses(first, labels, cover=0.01, level=0.9)[0].mean == pytest.approx(1, abs=0.002)
    both = Noisy(np.array([0.0]), np.array([4.0])).joined(Noisy(np.array([1.0]), np.array([1.0])))
    assert both.value == pytest.approx(0.8)


def test_labels_that_conflict_win():
    labels = RateEvidence(figure=MeanLoss(0.6, 0.48, 0.71), size=50)
    assert join_losses(MeanLoss(0.1, 0.08, 0.13), labels, cover=1, level=0.9) == (labels.figure, True)
    flawless = RateEvidence(figure=MeanLoss(0, 0, 0.05), size=50)
    joined, conflict = join_losses(MeanLoss(0.02, 0.01, 0.04), flawless, cover=1, level=0.9)
    assert not conflict
    assert 0.01 < joined.mean < 0.02
