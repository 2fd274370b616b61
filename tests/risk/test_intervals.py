"""Each interval, by how often it holds the truth over seeded draws, or against its closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor

import spatialrisk as sr
from spatialrisk.risk.design import Design
from spatialrisk.risk.intervals import sampling_interval, wilson_interval
from spatialrisk.risk.matched.uncertainty import Terms, sampling_error, tail_weight


def coverage(intervals, truth):
    low, high = np.transpose(intervals)
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("level", [0.5, 0.9])
@pytest.mark.parametrize(
    ("draw", "truth"),
    [
        (lambda rng: rng.normal(size=150) ** 2, 1),
        (lambda rng: rng.normal(-1, 2, 150), -1),
        (lambda rng: (rng.random(150) < 0.2) * 1.0, 0.2),
    ],
    ids=["squares", "signed", "binary"],
)
def test_a_weighted_mean_of_repeated_measures_covers(draw, truth, level, rng):
    units = np.arange(150).repeat(4)
    intervals = []
    for _ in range(1000):
        weights = rng.uniform(0.2, 1.8, 150)[units]
        intervals.append(sampling_interval(draw(rng)[units], weights / weights.mean(), units, level))
    assert coverage(intervals, truth) == pytest.approx(level, abs=0.045)


def test_a_few_units_get_students_t(rng):
    values = rng.normal(size=5)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    assert sampling_interval(values, np.ones(5), np.arange(5), 0.9) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("errors", [0, 3, 40])
def test_wilsons_interval_equals_scipys(errors):
    expected = stats.binomtest(errors, 40).proportion_ci(0.8, method="wilson")
    assert wilson_interval(errors / 40, 40, 0.8) == pytest.approx(tuple(expected))


def test_a_weighting_method_covers_under_shift(rng):
    intervals = []
    for _ in range(120):
        X = rng.normal(size=(200, 1))
        losses = rng.exponential(np.exp(X[:, 0] / 5))
        target = rng.normal(0.5, 0.8, (400, 1))
        intervals.append(sr.estimate_risk(losses, X, X_target=target, method="iw", level=0.8).interval)
    assert coverage(intervals, np.exp(0.1 + 0.16**2 / 2)) == pytest.approx(0.8, abs=0.1)


def test_assess_gives_a_weighting_method_the_interval_of_estimate_risk(places, assess_errors, rng):
    samples = places(rng, 300, site=np.arange(300) // 5)
    errors = rng.normal(size=60).repeat(5)
    found = assess_errors(
        samples, places(rng, 300), errors, method="nw", group="site", level=0.8, compare=True
    )
    alone = sr.estimate_risk(
        errors**2, samples["a"], X_target=[0.5], method="nw", metric="rmse", groups=samples["site"], level=0.8
    )
    assert found.interval == pytest.approx(alone.interval)
    assert found.diagnostics["ess"] == pytest.approx(60)
    beside_auto = assess_errors(samples, places(rng, 300), errors, group="site", level=0.8, compare=True)
    assert tuple(beside_auto.table.loc["nw", ["low", "high"]]) == pytest.approx(alone.interval)


@pytest.mark.parametrize(("level", "least", "most"), [(0.5, 0.4, 0.8), (0.9, 0.85, 1.0)])
@pytest.mark.long
def test_auto_covers_at_its_level(level, least, most, places, assess_errors, rng):
    target = places(rng, 300)
    found = [assess_errors(places(rng, 200), target, rng.normal(size=200), level=level) for _ in range(40)]
    assert least <= coverage([each.interval for each in found], 1) <= most
    # Its margin is no narrower than the textbook's for the root of a mean of 200 squares, nor twice as wide.
    margin = np.mean([np.log(each.interval[1] / each.interval[0]) / 2 for each in found])
    assert 1.1 < margin / (stats.norm.ppf((1 + level) / 2) / np.sqrt(2 * 200)) < 1.6


def test_errors_that_are_alike_by_district_widen_the_interval(places, assess_errors, rng):
    """The map is good or poor by district, and the target holds a hundred districts like the sampled ones."""
    samples = places(rng, 1500)
    district = (samples["x"] * 4).astype(int) * 4 + (samples["y"] * 4).astype(int)
    errors = rng.normal(0, rng.choice([0.3, 2], 16)[district])
    samples["guess"] = rng.normal(0, 100, 1500) - errors  # so that the labels give no district away
    target = places(rng, 500)
    patchy = assess_errors(samples, target, errors)
    mixed = assess_errors(samples, target, rng.permutation(errors))
    assert np.ptp(patchy.interval) > 1.5 * np.ptp(mixed.interval)


def terms(**given):
    nothing = dict.fromkeys(["shift", "correction", "nearer", "far", "gap", "tail"], 0)
    return Terms(**nothing | {"sampling": 0.1, "excess": 1, "size": 100, "binary": False} | given)


@pytest.mark.long
def test_log_normal_errors_are_covered(places, assess_errors, rng):
    """Most samples hold none of the few errors that make up most of the mean square."""
    target = places(rng, 100)
    intervals = []
    for _ in range(40):
        errors = rng.lognormal(sigma=1.3, size=14_000)
        errors = (errors - errors.mean()) / errors.std()
        intervals.append(assess_errors(places(rng, 150), target, errors[:150]).interval)
    assert coverage(intervals, 1) >= 0.8


def test_only_a_heavy_tail_counts(rng):
    assert tail_weight(rng.normal(size=2000) ** 2, 200) < 0.01
    pareto = rng.pareto(1 / 1.2, 20_000) + 1  # its Hill index is 1.2
    assert tail_weight(pareto, 200) == pytest.approx(0.8**2 / 200**0.25, rel=0.15)
    assert tail_weight(pareto, 3200) == pytest.approx(tail_weight(pareto, 200) / 2)


def test_a_small_sample_gets_few_degrees_of_freedom():
    ratio = np.log(terms(size=7).interval(0.9)) / np.log(terms(size=600).interval(0.9))
    assert ratio == pytest.approx(stats.t.ppf(0.95, 6) / stats.t.ppf(0.95, 599))


def test_the_sampling_error_is_the_textbooks_between_units_or_between_blocks(rng):
    blocks = np.arange(100) // 10
    alike = rng.normal(size=10)[blocks]
    opposed = rng.normal(size=50).repeat(2) * np.tile([1, -1], 50)
    assert sampling_error((alike - alike.mean()) / 100, blocks, 100) == pytest.approx(stats.sem(alike[::10]))
    assert sampling_error(opposed / 100, blocks, 100) == pytest.approx(stats.sem(opposed))


def test_a_handful_of_wrong_classes_gets_at_least_wilsons_interval():
    expected = stats.binomtest(2, 100).proportion_ci(0.9, method="wilson")
    assert terms(excess=0.02, sampling=0.01, binary=True).interval(0.9) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("cause", ["gap", "tail"])
def test_what_no_loss_speaks_for_raises_only_the_top(cause):
    tested, untested = (terms(**{cause: size}).interval(0.9) for size in (0, 0.8))
    assert (untested[0], untested[1] > 1.1 * tested[1]) == (tested[0], True)


@pytest.mark.parametrize("metric", ["mse", "rmse"])
@pytest.mark.long
def test_the_paired_interval_of_two_models_covers(metric, rng):
    """Against labels of mean 0 and SD 10, a constant c has the mean squared error 100 + c²."""
    models = {str(c): DummyRegressor(strategy="constant", constant=c) for c in (0, 10)}
    target = pd.DataFrame({"a": [0.0, 1.0]})
    intervals = []
    for _ in range(80):
        samples = pd.DataFrame({"a": rng.random(120), "v": rng.normal(0, 10, 120)})
        table = sr.select_models(
            models, samples, target, label="v", method="nw", metric=metric, level=0.7, max_refits=3
        )
        intervals.append(table.loc["10", ["difference_low", "difference_high"]].to_numpy(float))
    truth = 100 if metric == "mse" else np.sqrt(200) - 10
    assert coverage(intervals, truth) == pytest.approx(0.7, abs=0.13)


def test_autos_paired_interval_is_that_of_the_differences(places, rng):
    samples = places(rng, 800, v=rng.normal(0, 10, 800))
    models = {str(c): DummyRegressor(strategy="constant", constant=c) for c in (0, 3)}
    table = sr.select_models(models, samples, places(rng, 400), label="v", metric="mse", max_refits=3)
    margin = table.loc["3", "difference_high"] - table.loc["3", "difference"]
    differences = (samples["v"] - 3) ** 2 - samples["v"] ** 2
    # Each model has a regression and weights of its own, whose noise does not cancel.
    assert 1 < margin / (stats.t.ppf(0.95, 24) * stats.sem(differences)) < 3
    assert margin < 0.5 * np.ptp(table.loc["3", ["low", "high"]].to_numpy(float))


def test_strata_of_unequal_units_cover(rng):
    """Stratum means differ widely, but their areas are known, so only the spread within them counts."""
    strata = np.arange(60) // 30
    intervals = []
    for _ in range(600):
        units = np.arange(60).repeat(rng.integers(1, 12, 60))
        shares = np.array([0.3, 0.7])[strata[units]] / np.bincount(strata[units])[strata[units]]
        design = Design("stratified", shares=shares, strata=strata[units], names="ab", units=units)
        intervals.append(design.ratio(rng.normal(10 + 40 * strata, 1)[units], level=0.9).interval)
    assert coverage(intervals, 0.3 * 10 + 0.7 * 50) == pytest.approx(0.9, abs=0.04)


def test_a_small_stratum_sets_the_degrees_of_freedom():
    """Welch's interval for a difference is the stratified one for a mean, with one sample negated."""
    one, other = np.array([-4.0, 9, 1]), np.linspace(0, 1, 30)
    strata = np.repeat([0, 1], [3, 30])
    shares = 0.5 / np.bincount(strata)[strata]
    design = Design("stratified", shares=shares, strata=strata, names="ab", units=np.arange(33))
    expected = stats.ttest_ind(one, other, equal_var=False).confidence_interval(0.9)
    found = design.ratio(2 * np.append(one, -other), level=0.9)
    assert found.interval[0] == pytest.approx(expected.low)
    assert found.interval[1] == pytest.approx(expected.high + found.skewness * np.ptp(expected) / 2)
