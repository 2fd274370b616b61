import numpy as np
import pandas as pd
import pytest
import rasterio

import spatialrisk as sr
from spatialrisk.risk.design import Design

# The worked example of Olofsson et al. (2014): map classes in rows, and mapped hectares.
COUNTS = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
HECTARES = np.array([18_000, 13_500, 288_000, 580_500])


def worked_example(rng):
    mapped, real = np.repeat(np.indices((4, 4)).reshape(2, -1), COUNTS.ravel(), axis=1)
    names = np.array(list("abcd"))
    return pd.DataFrame(
        {
            "real": names[real],
            "mapped": names[mapped],
            "ha": HECTARES[mapped],
            "x": rng.random(640),
            "y": rng.random(640),
        }
    )


def test_worked_example_by_the_papers_formulas(rng):
    found = sr.assess(
        worked_example(rng),
        label="real",
        predicted="mapped",
        strata="mapped",
        stratum_areas="ha",
        metric="accuracy",
        compare=False,
    )
    n, W = COUNTS.sum(axis=1), HECTARES / HECTARES.sum()
    rates = COUNTS / n[:, None]
    shares, terms = W[:, None] * rates, W[:, None] ** 2 * rates * (1 - rates) / (n[:, None] - 1)
    producers = np.diag(shares) / shares.sum(axis=0)
    producers_variance = (
        (1 - producers) ** 2 * np.diag(terms) + producers**2 * (terms.sum(axis=0) - np.diag(terms))
    ) / shares.sum(axis=0) ** 2
    assert (found.method, found.estimate) == ("design", pytest.approx(np.trace(shares)))
    assert np.ptp(found.interval) == pytest.approx(2 * 1.645 * np.sqrt(np.trace(terms)), rel=0.02)
    np.testing.assert_allclose(found.confusion, shares, atol=1e-8)
    for column, expected in {
        "users_accuracy": np.diag(rates),
        "users_accuracy_se": np.sqrt(np.diag(terms)) / W,
        "producers_accuracy": producers,
        "producers_accuracy_se": np.sqrt(producers_variance),
        "area_ha": HECTARES.sum() * shares.sum(axis=0),
        "area_ha_se": HECTARES.sum() * np.sqrt(terms.sum(axis=0)),
    }.items():
        np.testing.assert_allclose(found.classes[column], expected)


def test_repeated_draws_are_unbiased_and_cover(shared, rng):
    with (
        rasterio.open(shared / "data/nc_landsat/landsat7_2000.tif") as image,
        rasterio.open(shared / "data/nc_landsat/landcover_1996.tif") as truth,
    ):
        bands, labels = image.read().astype(float), truth.read(1)
    valid = (bands > 0).all(axis=0) & (labels > 0)
    greenness, labels = (bands[3] - bands[2])[valid], labels[valid]
    strata = np.digitize(greenness, np.quantile(greenness, [0.1, 0.3, 0.9]))
    members = [np.flatnonzero(strata == stratum) for stratum in range(4)]
    drawn = np.repeat(range(4), 100)
    shares = np.bincount(strata)[drawn] / len(strata) / 100
    design = Design("stratified", shares=shares, strata=drawn, names="abcd", units=np.arange(400))
    for values in (
        (labels != np.array([1, 1, 5, 3])[strata]) * 1.0,
        (labels == 5) * 1.0,
        (bands[0] - bands[1])[valid] ** 2,
    ):
        draws = [
            design.ratio(values[np.concatenate([rng.choice(rows, 100) for rows in members])], level=0.9)
            for _ in range(1500)
        ]
        assert np.mean([draw.estimate for draw in draws]) == pytest.approx(values.mean(), rel=0.01)
        assert np.mean(
            [draw.interval[0] <= values.mean() <= draw.interval[1] for draw in draws]
        ) == pytest.approx(0.9, abs=0.03)


def test_strata_from_the_map_a_raster_or_weights_agree(scene):
    options = {"label": "cover", "map_raster": scene.class_map, "legend": "1=grass,2=forêt", "compare": False}
    forest = scene.mapped[scene.at] > 4
    share = np.mean(scene.mapped[scene.valid] > 4)
    weights = np.where(forest, share / forest.sum(), (1 - share) / (~forest).sum())
    for design in ({"strata": "map"}, {"strata": scene.class_map}, {"design_weights": "w"}):
        found = sr.assess(scene.plots.assign(w=weights), **options, **design)
        assert found.estimate == pytest.approx(weights @ (forest != (scene.plots["cover"] == "forêt")))
        # On UTM's central meridian, lengths are 0.9996 of those on the ground.
        assert found.classes["area_ha"].sum() == pytest.approx(scene.valid.sum() / 0.9996**2, rel=1e-5)
    plain = sr.assess(scene.plots, label="biomass", map_raster=scene.map, simple_random=True, compare=False)
    assert plain.estimate == pytest.approx(
        np.sqrt(np.mean((scene.plots["biomass"] - scene.plots["guess"]) ** 2))
    )


def test_a_probability_sample_is_cut_to_the_area_but_not_by_unused_columns(scene):
    plots, options = (
        scene.plots.assign(remark=["wet", None] * 150),
        {"label": "biomass", "predicted": "guess", "simple_random": True, "compare": False},
    )
    assert sr.assess(plots.drop(columns="geometry"), **options).n_samples == 300
    west, found = (
        plots[plots.geometry.x < 502_000],
        sr.assess(plots, area=(500_000, 5_000_000, 502_000, 5_006_000), **options),
    )
    assert found.estimate == pytest.approx(np.sqrt(np.mean((west["biomass"] - west["guess"]) ** 2)))
    assert (found.dropped, found.verdict) == ({"outside the area": 300 - len(west)}, "reliable")


def test_faulty_designs_are_named(scene, rng, write_raster, tmp_path):
    table, areas = worked_example(rng), dict(zip("abcd", HECTARES, strict=True))
    options = {"label": "real", "predicted": "mapped", "compare": False}
    assert "stratum a has only one" in " ".join(
        sr.assess(table[74:], strata="mapped", stratum_areas=areas, **options).reasons
    )
    for samples, design, message in [
        (table[75:], {"strata": "mapped", "stratum_areas": areas}, "no usable sample in the stratum a"),
        (table, {"strata": "mapped", "stratum_areas": "a=1,b=2"}, "no area"),
        (table, {"strata": "mapped"}, "stratum_areas="),
        (table.assign(w=-1.0), {"design_weights": "w"}, "negative"),
        (table.assign(site=1), {"target": table, "group": "site"}, "single group"),
        (table.assign(day="01/02/2020"), {"target": table, "time": "day"}, "ambiguous"),
    ]:
        with pytest.raises(sr.InputError, match=message):
            sr.assess(samples, **options, **design)
    half = write_raster(tmp_path / "half.tif", {"zone": np.ones((60, 40), "uint8")})
    with pytest.raises(sr.InputError, match="do not cover 50"):
        sr.assess(scene.plots, label="biomass", map_raster=scene.map, strata=half)
    with pytest.raises(sr.InputError, match="amounts or probabilities"):
        sr.assess(scene.plots, label="biomass", map_raster=scene.map, strata="map")


def test_training_locations_are_left_out_and_counted(scene):
    options = {"label": "biomass", "map_raster": scene.map, "compare": False}
    assert "independence is assumed" in repr(sr.assess(scene.plots, **options))
    found = sr.assess(scene.plots, training=scene.plots[:50].translate(20, 0).to_crs(4326), **options)
    assert (found.n_samples, found.dropped) == (250, {"on a training location": 50})
    assert "independence is assumed" not in repr(found)


@pytest.mark.parametrize("method", ["auto", "kmm"])
def test_copies_of_rows_change_nothing(scene, method):
    options = {
        "label": "biomass",
        "predicted": "guess",
        "group": "plot_id",
        "method": method,
        "compare": False,
    }
    once, tenfold = (
        sr.assess(pd.concat([scene.plots] * copies), scene.predictors, **options) for copies in (1, 10)
    )
    assert (tenfold.estimate, *tenfold.interval) == pytest.approx((once.estimate, *once.interval))
    assert (tenfold.n_samples, tenfold.diagnostics["n_units"], tenfold.weights.mean()) == (
        3000,
        300,
        pytest.approx(1),
    )


def test_the_target_decides_which_losses_count(rng):
    """Each logger has its own offset, which a model knows later at the same place but not elsewhere."""
    loggers = pd.DataFrame(rng.random((240, 2)), columns=["x", "y"]).assign(
        logger=range(240), offset=rng.normal(size=240)
    )
    rows = loggers.merge(
        pd.DataFrame({"date": pd.date_range("2020-01-01", periods=30, freq="MS")}), how="cross"
    )
    rows["value"] = rows["offset"] + rng.normal(0, 0.2, len(rows))
    known, early = rows["logger"] < 40, rows["date"] < "2021-09-01"
    for target, scales in (
        (known & ~early, {"later"}),
        (~known & early, {"random"}),
        (~known & ~early, {"random", "later, elsewhere"}),
    ):
        found = sr.assess(
            rows[known & early],
            rows[target],
            label="value",
            features=["x", "y"],
            model="knn",
            group="logger",
            time="date",
            compare=False,
        )
        truth = np.sqrt(np.mean((found.cells["prediction"] - rows["value"][target].to_numpy()) ** 2))
        assert found.estimate == pytest.approx(truth, rel=0.35)
        assert (
            set(found.pooled.query("weight > 0")["scale"]) & {"random", "later", "later, elsewhere"} == scales
        )
        assert found.samples.groupby("logger")["fold"].nunique().max() == 1
        assert found.diagnostics["ess"] <= found.diagnostics["n_units"] == 40


@pytest.mark.parametrize("method", ["auto", "nw", "kmm"])
def test_revisits_count_as_often_as_they_were_seen(method, places, rng):
    """Half of the sites are right on every visit, and half on 8 of 10: the error rate is 10%."""
    sites = places(rng, 200, site=range(200), guess=rng.choice(["wet", "dry"], 200))
    visits = sites.loc[sites.index.repeat(10)]
    wrong = (visits["site"] % 2 == 0) & (np.arange(2000) % 10 < 2)
    visits["seen"] = np.where((visits["guess"] == "wet") ^ wrong, "wet", "dry")
    options = {"label": "seen", "predicted": "guess", "group": "site", "method": method}
    target = sites[["x", "y", "a", "b"]]
    found = sr.assess(visits, target, **options)
    assert found.naive == pytest.approx(0.1)
    assert found.estimate == pytest.approx(0.1, abs=0.01)
    assert found.table["estimate"].to_numpy() == pytest.approx(0.1, abs=0.02)
    assert np.average(wrong, weights=found.weights) == pytest.approx(0.1, abs=0.01)
    more_copies = pd.concat([visits, *[visits[visits["site"] % 2 == 0]] * 3])
    assert sr.assess(more_copies, target, **options).estimate == pytest.approx(found.estimate)


def test_revisits_are_matched_as_one_place(places, rng):
    """Under a shift the weights come from matching, which must not favour places whose labels disagree."""
    sites = places(rng, 600, guess="wet")
    visits = sites.loc[sites.index.repeat(4)]
    wrong = (visits["a"] > 0.5) & (np.arange(2400) % 4 == 0)
    target = places(rng, 600, a=rng.beta(3, 1, 600))
    visits["seen"] = np.where(wrong, "dry", "wet")
    found = sr.assess(visits, target, label="seen", predicted="guess", compare=False)
    assert found.diagnostics["weighted_loss"] == pytest.approx(np.mean(target["a"] > 0.5) / 4, abs=0.02)


def test_the_worked_example_needs_no_coordinates_forest_or_matching(rng, monkeypatch, tmp_path):
    options = {"label": "real", "predicted": "mapped", "strata": "mapped", "stratum_areas": "ha"}
    table = worked_example(rng)
    located = sr.assess(table, compare=False, **options)
    monkeypatch.delattr("spatialrisk.numerics.trees.randomised.Trees.grow")
    monkeypatch.delattr("spatialrisk.weights.kmm.KMM._ratio")
    found = sr.assess(table.drop(columns=["x", "y"]), **options)
    assert (found.estimate, found.interval, found.verdict) == (located.estimate, located.interval, "reliable")
    pd.testing.assert_frame_equal(found.classes, located.classes)
    assert "applicability" not in repr(found)
    assert sr.load(found.save(tmp_path / "out")).to_dict() == found.to_dict()


def test_a_perfect_maps_areas_are_exact_however_many_rows_a_unit_has(places, rng):
    plot = np.arange(30).repeat(rng.integers(1, 20, 30))
    rows = places(rng, len(plot), plot=plot, mapped=plot % 3, seen=plot % 3)
    design = {"strata": "mapped", "stratum_areas": {0: 10, 1: 20, 2: 70}, "group": "plot"}
    found = sr.assess(rows, label="seen", predicted="mapped", task="classification", compare=False, **design)
    np.testing.assert_allclose(
        found.classes[["area_ha", "area_ha_se"]], [[10, 0], [20, 0], [70, 0]], atol=1e-9
    )
