import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import spatialrisk as sr
from spatialrisk.cells.intervals import _independent_size, conformal_offset
from spatialrisk.models.limits import Limits, plain_limits, read_limits
from spatialrisk.numerics.quantiles import quantile_regression

QUICK = {"label": "label", "compare": False, "max_refits": 16}


def field(rng, n, noise, reach=1.0):
    """Points with x up to `reach`, and a label that is linear in `a`."""
    table = pd.DataFrame({"x": reach * rng.random(n), "y": rng.random(n), "a": rng.random(n)})
    return table.assign(b=table["x"] + rng.normal(0, 0.02, n), label=lambda t: 10 * t["a"] + noise(t, rng))


def normal(table, rng):
    return rng.normal(0, 1, len(table))


def intervals(samples, target, **options):
    found = sr.assess(samples, target.drop(columns="label"), **QUICK | options)
    return found, found.predict().assign(truth=target["label"])


def coverage(cells):
    return cells["truth"].between(cells["low"], cells["high"]).mean()


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.9])
def test_quantile_regression_agrees_with_cvxpy(rng, quantile):
    X = rng.normal(size=(300, 3))
    y = X @ [0.5, -0.3, 0] + rng.standard_t(4, 300) / 2
    shares = rng.dirichlet(np.full(300, 2))
    b = cp.Variable(4)
    residuals = y - b[0] - X @ b[1:]
    pinball = shares @ cp.maximum(quantile * residuals, (quantile - 1) * residuals)
    cp.Problem(cp.Minimize(pinball + 0.05 / 2 * cp.sum_squares(b[1:]))).solve()
    found = quantile_regression(X, y, shares, quantile=quantile, ridge=0.05, smoothing=0.02)
    assert found == pytest.approx(b.value, abs=0.03)


@pytest.mark.parametrize("level", [0.5, 0.9, 0.95])
def test_intervals_have_the_normal_width_where_errors_are_normal(rng, level):
    _, cells = intervals(field(rng, 1500, normal), field(rng, 4000, normal), model="linear", level=level)
    assert coverage(cells) == pytest.approx(level, abs=0.03)
    assert (cells["high"] - cells["low"]).mean() == pytest.approx(
        2 * stats.norm.ppf(0.5 + level / 2), rel=0.08
    )
    assert cells["prediction"].between(cells["low"], cells["high"]).all()


@pytest.mark.long
def test_small_surveys_are_not_overconfident():
    covered = []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        _, cells = intervals(field(rng, 40, normal), field(rng, 500, normal), model="linear", max_refits=12)
        covered.append(coverage(cells))
    assert 0.88 < np.mean(covered) < 0.97


def test_neighbours_that_err_alike_count_for_less():
    """Sixteen equal scores to a block have a design effect of 16."""
    units = np.arange(320)
    blocks = units // 16
    shares = np.full(320, 1 / 320)
    assert _independent_size((-1.0) ** blocks, shares, units=units, blocks=blocks) == pytest.approx(320 / 4)
    assert _independent_size((-1.0) ** units, shares, units=units, blocks=blocks) == pytest.approx(320)


def test_a_level_beyond_the_samples_widens_the_tail(rng):
    misses = rng.normal(size=50)
    shares = np.full(50, 1 / 50)
    ends = [conformal_offset(misses, shares, quantile=q, size=50) for q in (0.0005, 0.995, 0.9995)]
    assert ends[0] < misses.min() - 2
    assert misses.max() < ends[1] < ends[2]


def test_they_are_lopsided_where_the_errors_are(rng):
    def skewed(table, rng):
        return rng.exponential(1, len(table)) - 20

    _, cells = intervals(field(rng, 1000, skewed), field(rng, 3000, skewed), model="linear")
    assert (cells["prediction"] - cells["low"]).mean() == pytest.approx(1 + np.log(0.95), rel=0.2)
    assert (cells["high"] - cells["prediction"]).mean() == pytest.approx(-np.log(0.05) - 1, rel=0.2)


def test_they_widen_with_the_noise(rng):
    def growing(table, rng):
        return rng.normal(0, 0.2 + 3 * table["x"])

    _, cells = intervals(field(rng, 1000, growing), field(rng, 4000, growing), model="linear")
    calm, noisy = (cells[side] for side in (cells["x"] < 0.2, cells["x"] > 0.8))
    assert (noisy["high"] - noisy["low"]).mean() > 3 * (calm["high"] - calm["low"]).mean()
    assert min(coverage(calm), coverage(noisy)) > 0.84


def test_they_lean_to_where_the_model_is_wrong(rng):
    def bent(table, rng):
        return 3 * np.sin(9 * table["a"]) + rng.normal(0, 0.2, len(table))

    found, cells = intervals(field(rng, 800, bent), field(rng, 3000, bent), model="linear")
    assert coverage(cells) > 0.87
    assert (cells["high"] - cells["low"]).mean() < 0.5 * 2 * 1.645 * found.estimate


@pytest.mark.long
def test_clustered_samples_still_cover_the_far_cells():
    ours, usual = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        waves = rng.normal(0, 12, (2, 40))
        phases = rng.uniform(0, 7, 40)
        centres = rng.random((40, 2)).repeat(10, axis=0)
        tables = []
        for xy in (centres + rng.normal(0, 0.015, centres.shape), rng.random((2000, 2))):
            label = np.cos(xy @ waves + phases).sum(axis=1) + rng.normal(0, 0.3, len(xy))
            tables.append(pd.DataFrame({"x": xy[:, 0], "y": xy[:, 1], "label": label}))
        found, cells = intervals(*tables, model="knn", max_refits=40)
        ours.append(coverage(cells))
        margin = np.quantile(found.samples["loss"] ** 0.5, 0.9)
        usual.append(np.mean((cells["truth"] - cells["prediction"]).abs() <= margin))
    assert np.mean(usual) < 0.6
    assert np.mean(ours) == pytest.approx(0.9, abs=0.06)


def test_given_predictions_get_them_if_the_target_has_predictions_too(rng):
    samples, target = (field(rng, n, normal).assign(mapped=lambda t: 10 * t["a"] + 0.5) for n in (600, 3000))
    found, cells = intervals(samples, target, predicted="mapped")
    assert found.model is None
    assert coverage(cells) == pytest.approx(0.9, abs=0.035)
    assert ((cells["low"] + cells["high"]) / 2 - cells["mapped"]).mean() == pytest.approx(-0.5, abs=0.15)
    found, cells = intervals(samples, target.drop(columns="mapped"), predicted="mapped")
    assert "low" not in cells
    assert "no column or band 'mapped'" in " ".join(found.notes)


def test_a_probability_sample_calibrates_by_its_design_weights(rng):
    """Nothing but the weights tells that the large errors were sampled ten times as densely."""

    def drawn(n, rough_share):
        rough = rng.random(n) < rough_share
        table = field(rng, n, lambda table, rng: rng.normal(0, np.where(rough, 8, 1)))
        return table.assign(mapped=10 * table["a"]), rough

    samples, rough = drawn(2000, 0.25)
    samples["w"] = np.where(rough, 1, 10)
    _, cells = intervals(samples, drawn(4000, 1 / 31)[0], predicted="mapped", design_weights="w")
    assert coverage(cells) == pytest.approx(0.9, abs=0.025)


def test_neither_the_unit_nor_the_metric_changes_them(rng):
    samples, target = field(rng, 200, normal), field(rng, 300, normal)
    ends = intervals(samples, target, model="linear")[1][["low", "high"]]
    for options in ({"metric": "mae"}, {"method": "kmm"}):
        again = intervals(samples, target, model="linear", **options)[1]
        assert again[["low", "high"]].to_numpy() == pytest.approx(ends.to_numpy(), abs=1e-3)
    scaled = intervals(samples.assign(label=samples["label"] * 1e-6), target, model="linear")[1]
    assert 1e6 * scaled[["low", "high"]].to_numpy() == pytest.approx(ends.to_numpy(), abs=1e-3)


def test_they_respect_limits_though_the_model_does_not(rng):
    samples, target = (field(rng, n, normal) for n in (400, 2000))
    for table in (samples, target):
        table["label"] = (table["label"] - 4).clip(0)
    found, cells = intervals(samples, target, model="linear")
    assert cells["prediction"].min() < 0
    assert cells["low"].min() == 0
    assert (cells["low"] <= cells["high"]).all()
    assert coverage(cells) > 0.88
    assert found.diagnostics["limits"] == [0, None]
    assert "stop at 0" in " ".join(found.notes)
    top = samples["label"].max()
    stated = intervals(samples, target, model="linear", limits=(None, top))[1]
    assert stated["low"].min() < 0
    assert stated["high"].max() <= top
    with pytest.raises(sr.InputError, match=r"lie outside limits= \(0 to 5\)"):
        intervals(samples, target, model="linear", limits=(0, 5))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (np.linspace(-3, 5, 200), Limits()),
        (np.linspace(2, 500, 200), Limits(low=0)),
        (np.linspace(-40, -1, 200), Limits(high=0)),
        (np.linspace(0.01, 0.99, 200), Limits(0, 1)),
        (np.linspace(0.01, 0.6, 200), Limits(low=0)),  # such as nitrogen, in percent
        (np.linspace(3, 100, 200), Limits(0, 100)),
        (np.append(np.linspace(1, 60, 199), 98), Limits(low=0)),  # one tall tree
        (np.linspace(-9, 300, 200).clip(20, 255), Limits(20, 255)),  # a sensor's range
        (np.repeat([3, 4, 5, 6, 7], [20, 45, 70, 45, 20]), Limits(low=0)),  # counts that taper
    ],
)
def test_the_limits_that_labels_plainly_have(labels, expected):
    assert plain_limits(labels, np.arange(len(labels))) == expected


def test_one_polygon_is_no_pile():
    labels = np.append(np.full(100, -7.0), np.linspace(-5, 5, 100))
    assert plain_limits(labels, np.append(np.zeros(100), np.arange(1, 101))) == Limits()


def test_limits_as_each_front_end_gives_them():
    for stated in ((0, None), ["0", "none"], np.array([0, np.nan]), (0, np.inf)):
        assert read_limits(stated) == Limits(low=0)
    for stated in (0, "01", (0,), (0, 1, 2), ("low", 1), (5, 5)):
        with pytest.raises(sr.InputError, match="limits="):
            read_limits(stated)


@pytest.mark.parametrize("value", [0.0, 7.5])
def test_constant_labels_get_an_answer_with_its_reason(rng, value):
    samples = field(rng, 60, normal).assign(label=value)
    found, cells = intervals(samples, field(rng, 100, normal), model="knn", task="regression")
    assert cells[["low", "high"]].to_numpy() == pytest.approx(np.full((100, 2), value))
    assert found.verdict != "reliable"
    assert "Every label is the same" in " ".join(found.notes)
