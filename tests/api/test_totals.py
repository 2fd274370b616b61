import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Geod

import spatialrisk as sr

QUICK = {"model": "linear", "compare": False, "max_refits": 8}
LEGEND = "1=grass,2=forêt"
HECTARES = 1 / 0.9996**2  # of a cell on UTM's central meridian


@pytest.fixture(scope="module")
def zoned(scene, halves):
    extra = {"corner": shapely.box(507_600, 5_000_000, 508_000, 5_000_400), "all": shapely.box(0, 0, 9, 9)}
    zones = pd.concat(
        [halves, gpd.GeoDataFrame({"name": list(extra)}, geometry=list(extra.values()), crs=32632)]
    )
    return sr.assess(
        scene.plots, scene.predictors, label="biomass", zones=zones.assign(area_ha=7), unit="t/ha", **QUICK
    )


def test_amounts_beside_the_map_and_the_truth(zoned, scene):
    totals = zoned.totals.set_index("zone")
    assert list(totals.index) == ["all", "west", "east", "corner", "all (zone)"]
    mapped = zoned.predict()["prediction"].to_numpy()
    truth = np.where(scene.valid, scene.biomass, np.nan)
    for name, cells in {
        "all": np.s_[:],
        "west": np.s_[:, :40],
        "east": np.s_[:, 40:],
        "corner": np.s_[56:, 76:],
    }.items():
        row = totals.loc[name]
        assert row["mapped"] == pytest.approx(np.nanmean(mapped[cells]), rel=1e-6)
        assert row["area_ha"] == pytest.approx(scene.valid[cells].sum() * HECTARES, rel=1e-5)
        assert row["total_low"] < np.nansum(truth[cells]) < row["total_high"]
    assert zoned.bias == pytest.approx(totals["mapped"]["all"] - totals["mean"]["all"])
    assert zoned.bias_interval[0] == pytest.approx(totals["mapped"]["all"] - totals["high"]["all"])
    assert set(totals["basis"]) == {"model"}
    text = " ".join(repr(zoned).split())
    assert "model-based" in text
    assert "total (t)" in text


def test_odd_zones_get_wide_intervals_and_notes(zoned):
    totals = zoned.totals.set_index("zone")
    widths = totals["high"] - totals["low"]
    assert widths["corner"] > 2 * widths["east"] > 2 * widths["west"]
    assert list(totals["note"]) == ["", "", "", "no samples", "no cell of the target"]
    notes = " ".join(zoned.notes)
    assert "few or no samples (under 15): corner" in notes
    assert "no figures: all (zone)" in notes
    assert "The zones overlap" in notes


def test_the_zones_errors_have_intervals(zoned, scene):
    squares = (zoned.predict()["prediction"].to_numpy() - scene.biomass) ** 2
    for row, cells in zip(zoned.zones.itertuples(), (np.s_[:, :40], np.s_[:, 40:]), strict=False):
        assert row.low < np.nanmean(squares[cells]) ** 0.5 < row.high < 3 * row.low


def test_the_totals_are_written_and_read_again(zoned, tmp_path):
    folder = zoned.save(tmp_path / "out", maps=False)
    np.testing.assert_allclose(pd.read_csv(folder / "totals.csv")["total"], zoned.totals["total"])
    zones = gpd.read_file(folder / "zones.gpkg")
    np.testing.assert_allclose(zones["total_high"], zoned.totals["total_high"][1:])
    assert list(zones["area_ha"]) == [7] * 4
    assert f"{round(zoned.totals['total'][0], -2):,.0f} t<" in (folder / "report.html").read_text(
        encoding="utf-8"
    )
    assert sr.load(folder).to_dict() == zoned.to_dict()


def test_a_users_file_with_a_newer_name_is_kept(zoned, root, tmp_path):
    folder = sr.load(root / "tests/results/format_1").save(tmp_path / "old")
    (folder / "totals.csv").write_text("mine")
    with pytest.raises(sr.InputError, match=r"totals\.csv holds data that spatialrisk did not write"):
        zoned.save(folder, overwrite=True, maps=False)
    assert (folder / "totals.csv").read_text() == "mine"


def test_class_areas_correct_the_pixel_count(scene, halves, write_raster, tmp_path):
    too_wooded = (scene.valid * (1 + (scene.mapped > 2.5))).astype("uint8")
    path = write_raster(tmp_path / "map.tif", {"cover": too_wooded}, nodata=0)
    found = sr.assess(scene.plots, label="cover", map_raster=path, legend=LEGEND, zones=halves, compare=False)
    whole = found.totals.query("zone == 'all'").set_index("class")
    truth = np.mean(scene.biomass[scene.valid] > 4)
    forest = whole.loc["forêt"]
    assert forest["mapped"] == pytest.approx(np.mean(too_wooded[scene.valid] == 2), rel=1e-5)
    assert forest["low"] < truth < forest["high"]
    assert abs(forest["mean"] - truth) < abs(forest["mapped"] - truth) / 2
    np.testing.assert_allclose(found.totals.groupby("zone")["mean"].sum(), 1)
    np.testing.assert_allclose(found.classes["area_share"], whole["mean"])
    np.testing.assert_allclose(found.confusion.sum(), whole["mean"], atol=2e-3)
    assert 1 - np.trace(found.confusion) == pytest.approx(found.estimate)
    assert found.zones["total_forêt"].sum() == pytest.approx(forest["total"], rel=0.02)


def test_cells_in_degrees_count_by_their_true_area(write_raster, tmp_path, rng):
    latitude = np.repeat(np.arange(79.5, 0, -1), 10).reshape(80, 10)
    path = write_raster(tmp_path / "map.tif", {"v": latitude}, Affine(1, 0, 0, 0, -1, 80), crs=4326)
    lon, lat = rng.uniform(0, [10, 80], (60, 2)).T
    plots = gpd.GeoDataFrame(
        {"v": lat + rng.normal(size=60)}, geometry=gpd.points_from_xy(lon, lat), crs=4326
    )
    row = sr.assess(plots, label="v", map_raster=path, compare=False).totals.iloc[0]
    strips = [shapely.box(0, south, 10, south + 1).segmentize(0.05) for south in range(80)]
    areas = np.array([Geod(ellps="WGS84").geometry_area_perimeter(strip)[0] for strip in strips])
    assert row["area_ha"] == pytest.approx(areas.sum() / 1e4, rel=1e-4)
    assert row["mapped"] == pytest.approx(np.average(np.arange(0.5, 80), weights=areas), rel=1e-4)


def test_one_stray_cell_does_not_move_the_estimate(scene, labelled, write_raster, tmp_path):
    values = np.where(scene.valid, scene.mapped, np.nan)
    values[59, 79] = 1e7
    path = write_raster(tmp_path / "map.tif", {"v": values}, nodata=np.nan)
    found = sr.assess(scene.plots, label="biomass", map_raster=path, compare=False)
    assert found.totals["mapped"][0] == pytest.approx(np.nanmean(values), rel=1e-4)
    assert any("far beyond the labels add" in note for note in found.notes)
    checked = sr.verify(found, labelled(sr.design_sample(scene.map, n=40)), label="biomass")
    for result in (found, checked):
        assert result.totals["mean"][0] == pytest.approx(scene.biomass[scene.valid].mean(), abs=0.3)


def test_a_large_target_is_read_in_part_and_says_so(scene, monkeypatch):
    exact = sr.assess(scene.plots, scene.predictors, label="biomass", **QUICK).totals.iloc[0]
    monkeypatch.setattr("spatialrisk.totals.zones._MOST_PREDICTED", 300)
    monkeypatch.setattr("spatialrisk.scans.targets.CELLS", 200)
    found = sr.assess(scene.plots, scene.predictors, label="biomass", **QUICK)
    row = found.totals.iloc[0]
    assert re.search(r"read from [23]\d\d random cells", " ".join(found.notes))
    assert row["area_ha"] == pytest.approx(exact["area_ha"])
    assert row["low"] < exact["mean"] < row["high"]
    assert row["high"] - row["low"] > 1.2 * (exact["high"] - exact["low"])


def test_what_is_known_depends_on_the_target(scene, halves):
    cells = pd.DataFrame({"rain": scene.rain[scene.valid], "heat": scene.heat[scene.valid]})
    plots = pd.DataFrame(scene.plots.drop(columns="geometry")).assign(
        rain=scene.rain[scene.at], heat=scene.heat[scene.at]
    )
    assert "total" not in sr.assess(plots, cells, label="biomass", **QUICK).totals
    assert sr.assess(plots, cells, label="biomass", predicted="guess", compare=False).totals is None
    over_area = sr.assess(scene.plots, area=halves, zones=halves, label="biomass", **QUICK)
    np.testing.assert_allclose(
        over_area.totals["area_ha"], np.array([4800, 2400, 2400]) * HECTARES, rtol=1e-5
    )


def test_design_based_totals_say_which_zones_are_not(scene, labelled, halves):
    corner = gpd.GeoDataFrame(
        {"name": ["corner"]}, geometry=[shapely.box(507_000, 5e6, 508_000, 5_001_000)], crs=32632
    )
    points = labelled(sr.design_sample(scene.map, n=150))
    found = sr.assess(
        points, label="biomass", map_raster=scene.map, zones=pd.concat([halves, corner]), compare=False
    )
    assert list(found.totals["basis"]) == ["design", "design", "design", "model"]
    row = found.totals.iloc[0]
    assert row["low"] < scene.biomass[scene.valid].mean() < row["high"]
    alone = sr.assess(points, label="biomass", predicted="mapped", compare=False).totals.iloc[0]
    assert alone["mean"] == pytest.approx(np.average(points["biomass"], weights=points["design_weight"]))
    assert alone["area_ha"] == pytest.approx(row["area_ha"])
    assert np.isnan(alone["mapped"])
    east = points[points.geometry.x > 504_000]
    squares = (east["mapped"] - east["biomass"]) ** 2
    assert found.zones["estimate"].iloc[1] ** 2 == pytest.approx(
        np.average(squares, weights=east["design_weight"])
    )


def test_a_design_based_report_recommends_nothing_else(scene, labelled, tmp_path):
    points = labelled(sr.design_sample(scene.class_map, n=60))
    found = sr.assess(points, label="cover", map_raster=scene.class_map, legend=LEGEND)
    page = (found.save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")
    labels = " ".join(tick.get_text() for tick in found.plot().get_yticklabels())
    assert "matched errors" in labels
    for text in (page, repr(found), labels):
        assert "recommended" not in text
        assert "applicability" not in text
    with rasterio.open(tmp_path / "out/applicability.tif") as released:
        assert released.shape == scene.valid.shape
    with pytest.warns(UserWarning, match="not part of a probability design"):
        sr.suggest_samples(found, n=2)
