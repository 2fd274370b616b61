"""Totals that an auditor can recompute, and that are not corrected without evidence."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats

import spatialrisk as sr
from spatialrisk.risk.design import Design
from spatialrisk.totals.design_means import DesignMeans
from spatialrisk.totals.means import Mapped, Scale

QUICK = {"model": "linear", "compare": False, "max_refits": 8}
LEGEND = "1=grass,2=forêt"


def sheets(found, folder):
    return pd.read_excel(found.save(folder, maps=False) / "tables.xlsx", sheet_name=None)


def test_an_area_follows_from_the_workbooks_strata(scene, labelled, tmp_path):
    points = labelled(sr.design_sample(scene.class_map, n=120))
    found = sr.assess(points, label="cover", map_raster=scene.class_map, legend=LEGEND, compare=False)
    book = sheets(found, tmp_path / "out")
    strata = book["strata"]
    shares = strata["true_forêt"] / strata["n_samples"]
    area = strata["area_ha"] @ shares
    error = np.sqrt(strata["area_ha"] ** 2 @ (shares * (1 - shares) / (strata["n_samples"] - 1)))
    row = book["totals"].set_index("class").loc["forêt"]
    assert (row["total"], row["total_se"]) == pytest.approx((area, error))
    interval = row[["total", "total_se", "total_low", "total_high"]].tolist()
    for table, name in ((found.classes, "area_ha"), (book["areas"].set_index("class"), "adjusted_ha")):
        assert table.filter(like=name).loc["forêt"].tolist() == pytest.approx(interval)
    assert "ha per sample" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_mean_follows_from_the_workbooks_strata(scene, labelled, tmp_path):
    points = labelled(sr.design_sample(scene.map, n=120))
    found = sr.assess(points, label="biomass", map_raster=scene.map, compare=False)
    strata = sheets(found, tmp_path / "out")["strata"]
    mean = strata["map_slope"][0] * strata["map_mean"][0] + strata["share"] @ strata["residual_mean"]
    error = np.sqrt(strata["share"] ** 2 @ (strata["residual_variance"] / strata["n_samples"]))
    assert found.totals.loc[0, ["mean", "se"]].tolist() == pytest.approx([mean, error], rel=1e-4)


def test_the_parts_of_a_model_based_variance_add_up(scene, halves, tmp_path):
    found = sr.assess(scene.plots, scene.predictors, label="biomass", zones=halves, **QUICK)
    book = sheets(found, tmp_path / "out")
    parts = book["variances"][["overall", "spatial", "cells"]]
    np.testing.assert_allclose(parts.sum(axis=1), found.totals["se"] ** 2)
    between_cells = book["correlogram"].query("distance > 100")
    assert between_cells["correlation"].between(0, 0.1).all()  # the scene's errors are independent
    assert "errors that neighbours share" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_a_large_stratum_is_named_with_what_it_could_hide(write_raster, tmp_path):
    mapped = np.ones((100, 100), "uint8")
    mapped[:10, :10] = 2
    path = write_raster(tmp_path / "map.tif", {"cover": mapped})
    points = sr.design_sample(path, n=100, allocation="equal")
    points["seen"] = points["mapped"]
    found = sr.assess(points, label="seen", task="classification", map_raster=path, compare=False)
    loss = found.totals.set_index("class").loc["2"]
    hidden = 0.99 * loss["area_ha"] * stats.beta.ppf(0.95, 0.5, 50.5)
    assert loss["total_se"] == 0
    assert loss["total_high"] - loss["total"] == pytest.approx(hidden, rel=1e-3)
    assert loss["total_low"] > 0.95 * loss["total"]
    note = f"50 samples in the stratum '1' is '2', yet it could hide up to {round(hidden, -1):.0f} ha"
    assert note in " ".join(found.notes)
    assert (loss["verdict"], found.totals_verdict) == ("unreliable", "caution")


@pytest.mark.long
@pytest.mark.parametrize("missed", [0.05, 0.3])
def test_totals_of_an_amount_that_is_nearly_always_zero_cover_in_zones(missed, rng):
    size = 100_000
    y = np.where(rng.random(size) < 0.02, rng.lognormal(5, 0.6, size), 0)
    is_mapped = np.where(y > 0, rng.random(size) > missed, rng.random(size) < 0.004)
    mapped = is_mapped * np.where(y > 0, y, 150) * rng.lognormal(0, 0.3, size)
    strata = np.repeat([0, 1], [300, 100])
    design = Design(
        "stratified",
        shares=(np.bincount(is_mapped) / size / [300, 100])[strata],
        strata=strata,
        names="ab",
        units=np.arange(400),
    )
    covered = []
    for _ in range(100):
        at = np.r_[rng.choice(np.flatnonzero(~is_mapped), 300), rng.choice(np.flatnonzero(is_mapped), 100)]
        means = DesignMeans(
            design=design,
            y=y[at],
            predicted=mapped[at],
            n_classes=None,
            scale=Scale(is_share=False),
            level=0.95,
        )
        for zone in (np.ones(size, bool), *(np.arange(size) % 5 == np.arange(5)[:, None])):
            found = means(Mapped(mapped[zone].mean(keepdims=True), np.zeros(1)), zone[at])
            covered.append(found.low[0] <= y[zone].mean() <= found.high[0])
    assert np.reshape(covered, (-1, 6)).mean(axis=0).min() >= 0.9


@pytest.mark.parametrize("side", [1, 4])
def test_samples_picked_by_class_leave_a_rare_class_as_it_is_mapped(side, write_raster, tmp_path, rng):
    """As many squares of each class, whose `side` is in cells."""
    blocks = rng.choice(3, (30, 30), p=[0.6, 0.37, 0.03])
    truth = np.kron(blocks, np.ones((4, 4), int))
    bands = {f"band{label}": (truth == label) + rng.normal(0, 0.25, truth.shape) for label in range(3)}
    corners = np.vstack([rng.permutation(np.argwhere(blocks == label))[:20] for label in range(3)])
    west, north = 500_000 + 400 * corners[:, 1], 5_006_000 - 400 * corners[:, 0]
    squares = shapely.box(west + 1, north - 100 * side + 1, west + 100 * side - 1, north - 1)
    samples = gpd.GeoDataFrame(
        {"cover": np.repeat(["grass", "trees", "water"], 20)},
        geometry=squares if side > 1 else shapely.centroid(squares),
        crs=32632,
    )
    found = sr.assess(samples, write_raster(tmp_path / "bands.tif", bands), label="cover", **QUICK)
    np.testing.assert_allclose(found.totals["mean"], found.totals["mapped"], rtol=0.02)
    water = found.totals.iloc[2]
    assert water["low"] <= np.mean(truth == 2) <= water["high"]
    assert "picked by class" in " ".join(found.totals_reasons)


def test_the_totals_have_a_verdict_of_their_own(scene, labelled):
    points = labelled(sr.design_sample(scene.map, n=300))
    found = sr.assess(points, label="biomass", map_raster=scene.map, compare=False)
    assert found.totals_verdict == "reliable"
    mostly_zero = points["biomass"].where(points["id"] % 50 == 0, 0).clip(0)
    rare = sr.assess(
        points.assign(biomass=mostly_zero, mapped=mostly_zero.sample(frac=1, random_state=0).to_numpy()),
        label="biomass",
        predicted="mapped",
        compare=False,
    )
    assert rare.totals_verdict == "unreliable"
    assert "very wide" in repr(rare)


@pytest.mark.parametrize("by_class", [True, False])
def test_unequal_numbers_of_each_class_are_told_from_a_liking_for_some_habitat(by_class, rng):
    rows = pd.DataFrame(rng.normal(size=(8000, 4)), columns=["rain", "heat", "x", "y"])
    rows["cover"] = np.where(rows["rain"] + rows["heat"] + rng.normal(0, 0.4, 8000) > 2, "bog", "heath")
    odds = np.where(rows["cover"] == "bog", 6, 1) if by_class else np.exp(0.8 * rows["rain"])
    samples = rows.sample(300, weights=odds, random_state=0, replace=True).drop_duplicates()
    found = sr.assess(samples, rows.drop(columns="cover"), label="cover", **QUICK)
    assert ("picked by class" in " ".join(found.totals_reasons)) == by_class
    bog = found.totals.iloc[0]
    assert bog["low"] < np.mean(rows["cover"] == "bog") < bog["high"]


@pytest.mark.parametrize(("n_sites", "verdict"), [(10, "caution"), (300, "reliable")])
def test_a_narrow_total_from_a_few_clusters_is_not_called_reliable(n_sites, verdict, rng):
    def rows(xy):
        return pd.DataFrame({"x": xy[:, 0], "y": xy[:, 1], "rain": rng.normal(size=len(xy))})

    samples = rows(rng.random((n_sites, 2)).repeat(300 // n_sites, axis=0) + rng.normal(0, 0.005, (300, 2)))
    samples["mass"] = 100 + 20 * samples["rain"] + rng.normal(size=300)
    found = sr.assess(samples, rows(rng.random((2000, 2))), label="mass", **QUICK)
    assert found.totals_verdict == verdict
    assert ("too high or too low" in " ".join(found.totals_reasons)) == (verdict == "caution")
