"""Change, emissions and paired maps, against the textbook's stratified estimator."""

import json
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine
from scipy.ndimage import binary_dilation, gaussian_filter

import spatialrisk as sr
from spatialrisk.cli import main

LEGEND = {1: "forest", 2: "other"}
LOSS = "forest -> other"


@pytest.fixture(scope="module")
def dates(scene, write_raster, tmp_path_factory):
    """Cells of about a hectare. The second map misses the edges of the loss, and adds false loss and gain."""
    folder, rng = tmp_path_factory.mktemp("dates"), np.random.default_rng(3)
    wooded, pressure, noise = (gaussian_filter(rng.normal(size=(60, 80)), width) for width in (5, 2, 1))
    before = np.where(wooded > np.quantile(wooded, 0.3), 1, 2).astype("uint8")
    true = np.where(pressure > np.quantile(pressure, 0.9), 2, before)
    after = np.where(pressure > np.quantile(pressure, 0.93), 2, before)
    after = np.where(noise > np.quantile(noise, 0.98), 3 - after, after).astype("uint8")

    def at(points, values):
        return values[rasterio.transform.rowcol(scene.transform, points.geometry.x, points.geometry.y)]

    maps = {
        name: write_raster(folder / f"{name}.tif", {name: own})
        for name, own in {"before": before, "after": after}.items()
    }
    points = sr.design_sample(maps["before"], after=maps["after"], legend=LEGEND, focus=LOSS, buffer=1, n=400)
    points = points.assign(
        then=pd.Series(at(points, before)).map(LEGEND), now=pd.Series(at(points, true)).map(LEGEND)
    )
    return SimpleNamespace(before=before, after=after, true=true, maps=maps, points=points, at=at)


def changed(dates, points=None, **options):
    points = dates.points if points is None else points
    return sr.assess_change(points, labels=["then", "now"], **dates.maps | {"legend": LEGEND} | options)


def stratified(points, values):
    """The mean and its standard error (Cochran 1977)."""
    groups = pd.Series(values, points.index, float).groupby(points["stratum"])
    shares = points.groupby("stratum")["design_weight"].sum() / points["design_weight"].sum()
    return shares @ groups.mean(), np.sqrt(shares**2 @ (groups.var() / groups.size()))


def test_the_buffer_is_the_forest_beside_mapped_loss_and_counts_are_kept(dates):
    loss = (dates.before == 1) & (dates.after == 2)
    buffer = binary_dilation(loss, np.ones((3, 3))) & ~loss & (dates.before == 1)
    points = dates.points
    assert list(points["stratum"] == "buffer") == list(dates.at(points, buffer))
    assert points.groupby("stratum")["design_weight"].sum()["buffer"] == pytest.approx(buffer.sum(), 1e-3)
    counts = dict.fromkeys(points["stratum"], 7) | {LOSS: 31}
    drawn = sr.design_sample(
        dates.maps["before"], after=dates.maps["after"], legend=LEGEND, focus=LOSS, buffer=1, counts=counts
    )
    assert drawn["stratum"].value_counts().to_dict() == counts


def test_areas_and_emissions_are_the_textbooks_and_zones_add_up(dates, halves, tmp_path):
    found = changed(dates, factors={LOSS: (350, 40)}, unit="t CO2/ha", zones=halves)
    share, se = stratified(
        dates.points, (dates.points["then"] == "forest") & (dates.points["now"] == "other")
    )
    rows = found.change.set_index(["zone", "class", "figure"])
    loss = rows.loc["all", "forest", "loss"]
    assert loss["mean"] == pytest.approx(share)
    assert loss["se"] == pytest.approx(se, rel=0.1)
    assert loss["low"] < np.mean(dates.true > dates.before) < loss["high"]
    assert rows.loc[("all", "other", "net"), "total"] == pytest.approx(
        -rows.loc[("all", "forest", "net"), "total"]
    )

    whole, *zones = found.emissions.to_dict("records")
    area, area_se = loss["total"], loss["total_se"]
    of_factor = 40**2 * (area**2 + area_se**2)
    assert whole["total"] == pytest.approx(350 * area)
    assert whole["total_se"] == pytest.approx(np.sqrt((350 * area_se) ** 2 + of_factor), rel=0.02)
    assert whole["variance_from_factors"] == pytest.approx(of_factor / whole["total_se"] ** 2)
    assert sum(zone["total"] for zone in zones) == pytest.approx(whole["total"], rel=0.05)

    folder = found.save(tmp_path / "change")
    pd.testing.assert_frame_equal(sr.load(folder).emissions, found.emissions)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.index(" t CO2</p>") < page.index('id="map"')


def test_a_stock_gives_its_mean_where_the_ground_changed(dates, scene, write_raster, tmp_path):
    rng = np.random.default_rng(0)
    stock = np.where(dates.before == 1, 100 + 4 * np.arange(80.0), 5) + np.zeros((60, 1))
    path = write_raster(tmp_path / "stock.tif", {"stock": stock + rng.normal(0, 5, stock.shape)})
    plots = sr.design_sample(path, n=150)
    biomass = sr.assess(plots, label=dates.at(plots, stock), map_raster=path, unit="t/ha")
    found = changed(dates, factors=biomass.save(tmp_path / "biomass"))
    lost = dates.true > dates.before
    (factor,) = found.factors.to_dict("records")
    assert factor["transition"] == LOSS
    assert factor["factor"] == pytest.approx(stock[lost].mean(), abs=2 * factor["factor_se"])
    assert found.emissions["total_low"][0] < stock[lost].sum() < found.emissions["total_high"][0]


def test_the_change_of_an_amount_is_corrected_and_mapped(dates, scene, write_raster, tmp_path):
    rng = np.random.default_rng(0)
    old = 100 + rng.normal(0, 20, (60, 80))
    new = old - 50 * (np.arange(80) < 20)
    maps = {
        "before": write_raster(tmp_path / "old.tif", {"old": old + rng.normal(0, 3, old.shape)}),
        "after": write_raster(tmp_path / "new.tif", {"new": new + rng.normal(2, 3, old.shape)}),
    }
    points = sr.design_sample(maps["before"], after=maps["after"], n=200)
    points = points.assign(then=dates.at(points, old), now=dates.at(points, new))
    found = sr.assess_change(points, labels=["then", "now"], unit="t/ha", **maps)
    assert found.totals["mean"][0] == pytest.approx(-12.5, abs=0.7)
    assert found.totals["mapped"][0] == pytest.approx(-10.5, abs=0.2)
    with pytest.raises(sr.InputError, match="first date first"):
        sr.assess_change(points, labels=["now", "then"], **maps)
    direction = found.predict()["direction"].to_numpy()
    assert (direction[:, :20] == -1).all()
    assert np.mean(direction[:, 20:] == 0) > 0.8


def test_a_shift_of_one_cell_is_named(dates, write_raster, tmp_path):
    shifted = write_raster(tmp_path / "shifted.tif", {"after": np.roll(dates.before, 1, axis=1)})
    points = sr.design_sample(dates.maps["before"], after=shifted, legend=LEGEND, n=120)
    stable = pd.Series(dates.at(points, dates.before)).map(LEGEND)
    found = changed(dates, points.assign(then=stable, now=stable), after=shifted)
    assert found.change_verdict != "reliable"
    assert "shifted by a cell" in " ".join(found.change_reasons)
    loss = found.change.query("figure == 'loss'").iloc[0]
    assert loss["mean"] == 0 < loss["high"]


def test_labels_in_the_wrong_rows_and_a_false_design_are_not_trusted(dates):
    shuffled = dates.points.assign(now=np.random.default_rng(0).permutation(dates.points["now"]))
    bare = dates.points[["then", "now", "geometry"]]
    for found, reason in [
        (changed(dates, shuffled), "right rows"),
        (changed(dates, bare, simple_random=True), "more than chance allows"),
    ]:
        assert found.change_verdict == "unreliable"
        assert reason in found.change_reasons[0]


def test_each_date_may_have_its_own_legend(dates, write_raster, tmp_path):
    recoded = write_raster(tmp_path / "recoded.tif", {"after": 10 * (3 - dates.after)})
    found = changed(dates, after=recoded, legend=[LEGEND, {20: "forest", 10: "other"}])
    pd.testing.assert_frame_equal(found.change, changed(dates).change)
    with pytest.raises(sr.InputError, match="map after"):
        changed(dates, after=recoded)


def test_bad_input_is_named(dates, scene, write_raster, tmp_path):
    moved = write_raster(
        tmp_path / "moved.tif", {"a": dates.after}, scene.transform @ Affine.translation(0.5, 0)
    )
    in_carbon = {"transition": LOSS, "factor": 95, "se": 9, "unit": "t C/ha"}
    for options, message in [
        ({"after": moved}, "cells|grid"),
        ({"after": dates.maps["before"]}, "same"),
        ({"factors": {"forest -> crops": (1, 1)}}, "unknown transition"),
        ({"before": dates.maps["after"], "after": dates.maps["before"]}, "first date first"),
        ({"factors": pd.DataFrame(columns=["transition", "factor", "se"])}, "empty"),
        ({"factors": pd.DataFrame([in_carbon]), "unit": "t CO2/ha"}, "t CO2/ha and in t C/ha"),
        ({"points": dates.points.assign(now=["cloud", *dates.points["now"][1:]])}, "'cloud', which is none"),
        ({"factors": {LOSS: 350}}, "standard error"),
    ]:
        with pytest.raises(sr.InputError, match=message):
            changed(dates, **options)
    with pytest.raises(sr.InputError, match="crops"):
        sr.design_sample(
            dates.maps["before"], after=dates.maps["after"], legend=LEGEND, focus="forest -> crops", n=99
        )


def test_a_paired_interval_finds_a_difference_that_separate_ones_hide(scene, dates, write_raster, tmp_path):
    rng = np.random.default_rng(0)
    chance = rng.random(dates.true.shape)
    maps = {
        name: write_raster(
            tmp_path / f"{name}.tif", {name: np.where(chance < share, 3 - dates.true, dates.true)}
        )
        for name, share in {"worse": 0.24, "better": 0.2}.items()
    }
    cells = rng.choice(4800, 600, replace=False)
    places = gpd.points_from_xy(*(scene.transform @ (cells % 80 + 0.5, cells // 80 + 0.5)), crs=32632)
    points = gpd.GeoDataFrame(
        {"now": dates.true.ravel()[cells], "stratum": 0, "design_weight": 1}, geometry=places
    )
    table = sr.compare_maps(
        points[["now", "geometry"]], maps, label="now", simple_random=True, task="classification"
    )
    assert list(table.index) == ["better", "worse"]
    assert table["high"].iloc[0] > table["low"].iloc[1]
    difference, se = stratified(points, (chance.ravel()[cells] - 0.22) ** 2 < 0.02**2)
    worse = table.loc["worse"]
    assert worse["difference"] == pytest.approx(difference)
    assert worse["difference_low"] > 0
    assert worse["difference_high"] - worse["difference_low"] == pytest.approx(2 * 1.645 * se, rel=0.15)
    twice = sr.compare_maps(
        dates.points, {"a": maps["worse"], "b": maps["worse"]}, label="now", legend=LEGEND
    )
    assert "agree at every sample" in twice.attrs["notes"][0]


def test_the_commands_agree_with_python(dates, tmp_path, capsys):
    dates.points.to_file(tmp_path / "points.gpkg")
    (tmp_path / "factors.csv").write_text("From;To;Emission factor (t/ha);SE\nforest;other;350,5;40\n")
    both = ["--samples", tmp_path / "points.gpkg", "--legend", "1=forest,2=other", "--json"]
    maps = [f"--{name}={path}" for name, path in dates.maps.items()]
    assert (
        main(
            list(
                map(
                    str,
                    [
                        "change",
                        *both,
                        *maps,
                        "--labels",
                        "then",
                        "now",
                        "--factors",
                        tmp_path / "factors.csv",
                    ],
                )
            )
        )
        == 0
    )
    expected = changed(dates, factors={LOSS: (350.5, 40)}, unit="t/ha")
    assert json.loads(capsys.readouterr().out)["answer"] == expected.to_dict()["answer"]
    by_class = tmp_path / "classes.csv"
    assert (
        main(
            list(
                map(
                    str,
                    [
                        "compare",
                        *both,
                        "--maps",
                        *dates.maps.values(),
                        "--label",
                        "then",
                        "--by-class",
                        by_class,
                    ],
                )
            )
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["best"] == "before"
    assert set(pd.read_csv(by_class)["class"]) == {"forest", "other"}
