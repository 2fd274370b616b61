"""No column is dropped or retyped unannounced."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio

import spatialrisk as sr


def test_every_column_is_on_record_and_a_clean_file_gains_no_note(field, quick, roles, tmp_path):
    samples = field.table.assign(
        id=range(150), site=np.arange(150) // 2, crew="A", soil=["clay", "sand"] * 75
    )
    found = quick(samples, field.cells.assign(id=range(900), soil="clay"), group="site")
    places = {"x": "coordinate", "y": "coordinate", "a": "feature", "b": "feature", "id": "unused"}
    own = {"v": "label", "site": "group", "crew": "unused", "soil": "category"}
    assert roles(found, "samples") == places | own
    assert roles(found, "target") == places | {"soil": "category"}
    assert "Features: a, b, soil (categorical)." in repr(found)
    assert [note for note in found.notes if "LCF" not in note] == []
    saved = sr.load(found.save(tmp_path / "out"))
    assert saved.to_dict()["inputs"] == found.inputs.to_dict("records")
    assert "crew" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["wetness_index", "site index", "lipid_id", "ID"])
def test_a_measurement_is_a_feature_whatever_its_name(name, field, quick):
    renamed = (table.rename(columns={"a": name}) for table in (field.table, field.cells))
    assert quick(*renamed).estimate == pytest.approx(quick(field.table, field.cells).estimate)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("soil_id", lambda n: np.arange(n) % 4),
        ("X.1", lambda n: np.arange(n) + 1),
        ("visited", lambda n: "2020-05-01"),
        ("cover", lambda n: np.nan),
    ],
)
def test_a_shared_column_that_is_left_out_is_named(name, values, field):
    sides = [table.assign(**{name: values(len(table))}) for table in (field.table, field.cells)]
    for found in (sr.sample_weights(*sides, method="nw"), sr.applicability(*sides)):
        assert "Features: a, b." in repr(found)
        assert f"Not used as features: {name!r}" in repr(found)


def test_a_predictor_that_the_samples_lack_is_named(field, quick):
    found = quick(field.table.drop(columns="b"), field.cells)
    assert "Not used as features: 'b' (the samples lack it)." in found.notes


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("precipitat", "precipitation"),
        ("precipit_1", "precipitation_max"),
        ("NDVI", "ndvi"),
        ("soil.pH", "soil pH"),
    ],
)
def test_a_near_miss_of_names_is_refused_with_both(own, other, field, quick):
    samples, target = field.table.rename(columns={"b": own}), field.cells.rename(columns={"b": other})
    with pytest.raises(sr.InputError, match=f"'{own}'.*'{other}'.*features="):
        quick(samples, target)
    assert quick(samples, target, features=["a"]).diagnostics["features"] == ["a"]


def test_a_near_miss_of_levels_is_refused(field, quick):
    with pytest.raises(sr.InputError, match="'Clay' and 'clay'"):
        quick(field.table.assign(soil=["Clay", "sand"] * 75), field.cells.assign(soil="clay"))


def test_a_label_named_y_is_no_coordinate(field, quick, roles):
    sides = (
        table.assign(lon=table.pop("x") / 1e5, lat=table.pop("y") / 1e5).rename(columns={"a": "x", "v": "y"})
        for table in (field.table, field.cells)
    )
    found = quick(*sides, label="y")
    assert roles(found, "samples") == {
        "x": "feature",
        "b": "feature",
        "y": "label",
        "lon": "coordinate",
        "lat": "coordinate",
    }


@pytest.mark.parametrize(
    ("values", "odd"),
    [
        (lambda t: ["<4.0", *(4 + t["v"][1:] / 50).round(1)], "<4.0"),
        (lambda t: [">5", *(t.index[1:] % 5)], ">5"),
        (lambda t: [f"({-a})" if a < 0 else str(a) for a in t["a"]], r"\("),
        (lambda t: [f"{v} %" for v in t["v"]], "%"),
    ],
)
@pytest.mark.parametrize(("name", "option"), [("v", "task="), ("a", "categorical=")])
def test_numbers_with_odd_cells_never_become_classes(values, odd, name, option, field, quick):
    with pytest.raises(sr.InputError, match=f"{odd}.*{option}"):
        quick(field.table.assign(**{name: values(field.table)}), field.cells)


def test_amounts_stored_as_text_are_amounts_and_come_back_as_text(field, quick, tmp_path):
    samples = field.table.assign(a=" " + field.table["a"].astype(str))
    found = quick(samples, field.cells.astype({"a": str}))
    assert found.estimate == pytest.approx(quick(field.table, field.cells).estimate)
    assert "'a' holds numbers as text" in found.notes[0]
    pd.testing.assert_series_equal(found.samples["a"], samples["a"])
    assert (found.save(tmp_path / "out") / "report.html").exists()


def test_decimal_commas_in_a_column_of_text_are_refused(field, quick):
    samples = field.table.assign(a=field.table["a"].astype(str).str.replace(".", ","))
    with pytest.raises(sr.InputError, match="with a decimal point"):
        quick(samples, field.cells)


@pytest.mark.parametrize(
    ("word", "share", "levels"), [("ND", 0.1, 99), ("n.d.", 0.9, 99), ("BDL", 0.5, 2), ("u.NG", 0.8, 99)]
)
@pytest.mark.parametrize("name", ["v", "a"])
def test_an_amount_that_was_not_detected_is_refused(word, share, levels, name, field, quick, tmp_path):
    cells = (np.arange(150) % levels + 1).astype(str).astype(object)
    cells[: int(share * 150)] = word
    field.table.assign(**{name: cells}).to_csv(tmp_path / "plots.csv", index=False)
    with pytest.raises(sr.InputError, match=f"'{word}'.*nodata="):
        quick(tmp_path / "plots.csv", field.cells)


@pytest.mark.parametrize("decimals", [0, 3])
def test_a_word_that_is_declared_missing_leaves_numbers(decimals, field, quick, tmp_path):
    gaps = field.table.assign(v=field.table["v"].round(decimals).mask(np.arange(150) < 30))
    written = {"sep": ";", "decimal": ",", "na_rep": "ND", "float_format": "%.12g", "index": False}
    gaps.to_csv(tmp_path / "plots.csv", **written)
    found = quick(tmp_path / "plots.csv", field.cells, nodata="ND")
    wanted = quick(gaps, field.cells)
    assert (found.n_samples, found.notes) == (120, wanted.notes)
    assert found.estimate == pytest.approx(wanted.estimate)


@pytest.mark.parametrize(("names", "crs"), [(("E", "N"), 32632), (("Easting", "Northing"), 4326)])
def test_saved_coordinates_do_not_become_features(names, crs, field, quick, roles, tmp_path):
    for name, table in (("plots", field.table), ("cells", field.cells)):
        table = table.rename(columns=dict(zip("xy", names, strict=True)))
        layer = gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(*table[list(names)].T.values), crs=32632)
        layer.to_crs(crs).to_file(tmp_path / f"{name}.gpkg")
    found = roles(quick(tmp_path / "plots.gpkg", tmp_path / "cells.gpkg"), "samples")
    assert [name for name, role in found.items() if role == "feature"] == ["a", "b"]


def test_a_scale_of_codes_stays_classes(field, quick):
    cover = np.array(["r", "+", "1", "2a", "2b", "3", "4", "5"])[np.arange(150) % 8]
    assert quick(field.table.assign(v=cover), field.cells).task == "classification"


def test_a_thematic_band_is_a_category_and_a_coloured_one_is_named(field, quick, roles):
    cover = np.array([11, 41, 90], "uint8")[np.arange(900).reshape(30, 30) % 3]
    rasters = [field.raster("p", a=field.a, b=field.b), field.raster("cover", cover=cover)]
    plots = field.plots.assign(v=field.plots["v"] + 30 * (cover.flat[field.at] == 41))
    with rasterio.open(rasters[1], "r+") as file:
        file.write_colormap(1, {11: (0, 0, 255), 41: (0, 99, 0)})
    assert "'cover' has a colour table" in quick(plots, rasters).notes[0]
    with rasterio.open(rasters[1], "r+") as file:
        file.update_tags(1, LAYER_TYPE="thematic")
    found = quick(plots, rasters)
    assert roles(found, "cover.tif") == {"cover": "category"}
    assert found.estimate == pytest.approx(3, rel=0.15)


def test_a_band_replaces_neither_the_label_nor_held_out_predictions(field, quick):
    plots = field.plots.assign(guess=field.plots["v"] + 2)
    found = quick(plots, field.raster("p", V=field.a, guess=field.v), predicted="guess")
    assert found.estimate == pytest.approx(2)
    assert list(found.samples["v"]) == list(plots["v"])


def test_every_point_of_a_multipoint_is_a_sample(field, quick):
    plots = field.plots.assign(v=np.where(field.plots["v"] > 50, "wood", "heath"))
    found = quick(plots.dissolve("v").reset_index(), field.raster("p", a=field.a))
    assert (found.n_samples, found.diagnostics["n_units"], set(found.samples["input_row"])) == (
        150,
        150,
        {1, 2},
    )


def test_swapped_coordinates_are_noticed(field, quick):
    def in_degrees(table):
        return table.assign(lon=table["x"] / 1e5, lat=table["y"] / 1e5).drop(columns=["x", "y"])

    found = quick(
        in_degrees(field.table).rename(columns={"lon": "lat", "lat": "lon"}), in_degrees(field.cells)
    )
    assert (found.verdict, "swapped" in found.reasons[0]) == ("unreliable", True)
    with pytest.raises(sr.InputError, match=r"swapped.*coords="):
        quick(field.table[["x", "y", "v"]], field.raster("p", a=field.a), coords=("y", "x"), crs=32632)


def test_rs_row_numbers_are_no_coordinate_and_a_prj_gives_the_crs(field, tmp_path):
    field.table.assign(X=range(150)).to_csv(tmp_path / "plots.csv", index=False)
    (tmp_path / "plots.prj").write_text(field.plots.crs.to_wkt("WKT1_ESRI"))
    layer = sr.read_points(tmp_path / "plots.csv")
    assert (layer.crs.to_epsg(), list(layer.geometry)) == (32632, list(field.plots.geometry))
