from types import SimpleNamespace

import numpy as np
import pytest

import spatialrisk as sr
from spatialrisk.metrics.metric import Metric
from spatialrisk.risk.ranking import paired_difference
from spatialrisk.risk.verdict import verdict_of_width


@pytest.mark.parametrize(("share", "verdict"), [(0, "reliable"), (0.3, "caution"), (0.7, "unreliable")])
def test_cells_outside_the_area_of_applicability(share, verdict, places, assess_errors, rng):
    samples = places(rng, 500, soil=rng.choice(["clay", "sand"], 500))
    target = places(rng, 1000, soil=np.where(np.arange(1000) < 1000 * share, "peat", "clay"))
    found = assess_errors(samples, target, rng.normal(size=500), features=["a", "b", "soil"])
    assert found.diagnostics["outside_share"] == pytest.approx(share, abs=0.06)
    assert found.verdict == verdict
    assert ("outside the area of applicability" in found.reasons[0]) == (share > 0)


@pytest.mark.parametrize(("sites", "verdict"), [(8, "unreliable"), (40, "caution"), (200, "reliable")])
def test_few_independent_samples(sites, verdict, places, assess_errors, rng):
    samples = places(rng, 400, site=np.arange(400) % sites)
    found = assess_errors(samples, places(rng, 500), rng.normal(size=400), group="site")
    assert found.verdict == verdict
    assert (f"The {sites} independent samples" in found.reasons[0]) == (sites < 50)


def test_a_wide_interval(places, assess_errors, rng):
    found = assess_errors(places(rng, 300), places(rng, 500), np.append(rng.normal(size=299), 40))
    assert found.verdict == "unreliable"
    assert "interval is very wide" in found.reasons[0]


def test_gaps_between_clusters_are_named_with_their_distances(places, assess_errors, rng):
    xy = 100 * (rng.random((20, 2)).repeat(20, axis=0) + rng.normal(0, 0.005, (400, 2)))
    target = places(rng, 500, x=100 * rng.random(500), y=100 * rng.random(500))
    found = assess_errors(places(rng, 400, x=xy[:, 0], y=xy[:, 1]), target, rng.normal(size=400))
    assert found.diagnostics["gap_share"] > 0.9
    assert found.verdict == "caution"
    assert "nothing shows how large the map's error is there" in found.reasons[0]

    samples = places(rng, 400, x=xy[:, 0], y=xy[:, 1], v=np.sin(xy[:, 0] / 5) + rng.normal(0, 0.1, 400))
    refitted = sr.assess(samples, target, label="v", model="knn", features=["x", "y"], compare=False)
    assert any("lies in gaps between the samples: a typical cell" in reason for reason in refitted.reasons)


def test_a_target_further_in_time_than_any_fold(places, rng):
    samples = places(rng, 400, year=rng.integers(2000, 2010, 400), v=rng.normal(size=400))
    options = {"label": "v", "model": "linear", "time": "year", "max_refits": 12, "compare": False}
    target = places(rng, 300)
    soon, late = (sr.assess(samples, target, target_time=year, **options) for year in (2010, 2040))
    assert ["further in time" in " ".join(found.reasons) for found in (soon, late)] == [False, True]
    assert np.ptp(np.log(late.interval)) > 2 * np.ptp(np.log(soon.interval))


def test_a_probability_sample_that_lost_many_points(places, assess_errors, rng):
    errors = np.where(np.arange(300) < 60, np.nan, rng.normal(size=300))
    found = assess_errors(places(rng, 300), None, errors, simple_random=True)
    assert found.verdict == "caution"
    assert "60 samples were left out" in found.reasons[0]


@pytest.mark.parametrize(
    ("ends", "rate", "verdict"),
    [
        ((1, 1.2), False, "reliable"),
        ((1, 1.9), False, "caution"),
        ((1, 5), False, "unreliable"),
        ((0.1, 0.5), True, "unreliable"),
        ((0.004, 0.02), True, "caution"),  # 98 to 99.6% right
    ],
)
def test_the_ratio_of_the_intervals_ends(ends, rate, verdict):
    assert verdict_of_width(*ends, rate=rate) == verdict


def test_the_verdict_depends_on_neither_the_level_nor_the_square(places, assess_errors, rng):
    arguments = (places(rng, 200), places(rng, 300), rng.normal(size=200))
    found = [assess_errors(*arguments, **options) for options in ({}, {"level": 0.9999}, {"metric": "mse"})]
    assert {each.verdict for each in found} == {"reliable"}


def test_the_summary_gives_the_track_record_only_where_it_was_measured(places, assess_errors, rng):
    arguments = (places(rng, 200), places(rng, 300), rng.normal(size=200))
    found = [
        assess_errors(*arguments, **options) for options in ({}, {"method": "nw"}, {"simple_random": True})
    ]
    assert ["estimates with this verdict were" in str(each) for each in found] == [True, False, False]


def test_samples_in_patches_of_one_class(places, rng):
    """The same places and labels, but for whether a patch shares its class."""
    xy = rng.random((40, 2)).repeat(10, axis=0) + rng.normal(0, 0.002, (400, 2))
    pure = places(rng, 400, x=xy[:, 0], y=xy[:, 1], seen=["oak"] * 200 + ["elm"] * 200)
    pure["guess"] = np.where(rng.random(400) < 0.3, rng.permutation(pure["seen"]), pure["seen"])
    mixed = pure.sample(frac=1, random_state=0).assign(x=xy[:, 0], y=xy[:, 1])
    target = places(rng, 400, guess=["oak", "elm"] * 200)
    options = {"label": "seen", "predicted": "guess", "features": ["a", "b"], "compare": False}
    found = [sr.assess(samples, target, **options) for samples in (pure, mixed)]
    assert ["patches of one class" in " ".join(each.reasons) for each in found] == [True, False]


def test_a_method_that_the_default_contradicts(places, assess_errors, rng):
    samples = places(rng, 2000)
    target = places(rng, 500, a=rng.uniform(0.7, 0.9, 500))
    found = assess_errors(samples, target, rng.normal(0, np.exp(-3 * samples["a"])), method="nw")
    assert found.verdict != "reliable"
    assert any("outside the 90% interval of the default method" in reason for reason in found.reasons)


@pytest.mark.parametrize("options", [{"simple_random": True}, {"method": "nw"}, {"metric": "mae"}, {}])
def test_the_verdict_is_the_same_at_every_level(options, places, assess_errors, rng):
    samples = places(rng, 60)
    errors = rng.normal(size=60)
    target = places(rng, 300)
    found = [assess_errors(samples, target, errors, level=level, **options) for level in (0.5, 0.999)]
    assert found[0].reasons == found[1].reasons


def test_two_rates_differ_by_no_more_than_one():
    one = SimpleNamespace(mean=0.8, influence=np.array([0.2, -0.2]))
    other = SimpleNamespace(mean=0.2, influence=np.zeros(2))
    rates, amounts = (
        paired_difference(one, other, Metric.named(name), blocks=np.arange(2), level=0.9)
        for name in ("error_rate", "mae")
    )
    assert np.abs(rates) == pytest.approx([0.6, 1, 1])
    assert amounts == pytest.approx((0.6, 0.6 - 6.314 * 0.4, 0.6 + 6.314 * 0.4), rel=1e-3)
