import numpy as np
import pandas as pd
import pytest

import spatialrisk as sr
from spatialrisk.cli import main
from spatialrisk.study.checks.suspects import fill_values


@pytest.mark.parametrize(
    ("low", "high", "fills"),
    [
        (-50, 8000, [-9999]),
        (0, 3000, [-999]),
        (0, 100, [255]),
        (0, 20_000, [-32768, 32767]),
        (-5, 30, [-9999, -8888]),
        (-5, 30, [np.float32(-999.9)]),
        (-5, 30, [-3276.8]),
        (0, 1, [-3.4e38]),
        (270, 310, [0]),
        (0, 360, [-1]),
    ],
)
def test_fill_values_are_found(low, high, fills, rng):
    values = rng.uniform(low, high, 500)
    assert fill_values(values) == []
    assert fill_values(np.append(values, np.repeat(fills, 5))) == pytest.approx(fills)


def test_ordinary_values_are_no_fill(rng):
    columns = [
        rng.normal(200, 60, 5000).clip(0, 255).round(),  # a saturated band
        rng.lognormal(3, 2, 5000).round(),
        rng.exponential(50, 5000) * (rng.random(5000) < 0.3),
        rng.normal(0, 3000, 50_000).round(),
        rng.integers(0, 2, 500) * 255.0,
        rng.integers(-1, 2, 500) * 1.0,
        np.tanh(rng.normal(0, 3, 500)).round(2),
    ]
    assert [fill_values(column) for column in columns] == [[]] * len(columns)


@pytest.mark.parametrize("name", ["v", "a"])
def test_a_fill_in_a_table_is_named_and_can_be_declared(name, field, quick):
    samples = field.table.copy()
    samples.loc[:2, name] = -9999
    found = quick(samples, field.cells)
    assert found.verdict != "reliable"
    assert any(
        f"-9999 in the {'label' if name == 'v' else 'feature'} '{name}' (3 of" in r for r in found.reasons
    )
    for nodata in (-9999, ["-9999"], f"{name}=-9999", {name: [-9999, -1]}):
        declared = quick(samples, field.cells, nodata=nodata)
        assert declared.estimate == pytest.approx(quick(field.table[3:], field.cells).estimate)
        assert list(declared.left_out[name]) == [-9999] * 3


def test_a_word_can_be_declared_missing(field, quick):
    samples = field.table.astype({"v": str})
    samples.loc[0, "v"] = "lost"
    assert quick(samples, field.cells, nodata="lost").dropped == {"with no label": 1}
    with pytest.raises(sr.InputError, match=r"'vv' \(nodata=\).*did you mean 'v'"):
        quick(samples, field.cells, nodata="vv=lost")


def test_a_fill_in_a_point_target_comes_back_as_it_was(field, tmp_path):
    target = field.cells.assign(a=field.cells["a"].where(field.cells.index > 9, -999))
    assert "-999 in the feature 'a'" in repr(sr.applicability(field.table, target))
    found = sr.applicability(field.table, target, nodata=-999)
    assert np.isnan(found.di).sum() == 10
    pd.testing.assert_series_equal(found.layer["a"], target["a"])


def test_a_fill_in_a_band_is_named_and_can_be_declared(field, quick, tmp_path, capsys):
    filled = field.raster("p", a=np.where(np.arange(30) < 6, -9999, field.a), b=field.b)
    found = quick(field.plots, filled)
    assert any("-9999 in the feature 'a'" in reason for reason in found.reasons)
    masked = field.raster("q", a=np.where(np.arange(30) < 6, np.nan, field.a), b=field.b)
    assert quick(field.plots, filled, nodata=-9999).estimate == quick(field.plots, masked).estimate
    field.plots.to_file(tmp_path / "plots.gpkg")
    line = [
        "weights",
        "--samples",
        str(tmp_path / "plots.gpkg"),
        "--predictors",
        str(filled),
        "--method",
        "nw",
    ]
    assert main([*line, "--nodata", "-9999", "b=0"]) == 0
    assert "20.0% of the target has nodata" in capsys.readouterr().out


def test_an_unsampled_fill_in_a_map_is_named(field, quick):
    values = field.v + field.b
    values.flat[np.setdiff1d(range(900), field.at)[0]] = -9999
    path = field.raster("map", m=values)
    assert "-9999 in the map (1 of the sampled cells)" in quick(field.plots, map_raster=path).reasons[0]
    declared = quick(field.plots, map_raster=path, nodata={"map": -9999})
    assert (declared.verdict, declared.diagnostics["target_size"]) == ("reliable", 899)


def test_zero_in_every_band_is_named(field, quick):
    bands = {"a": field.a, "b": field.b, "c": field.a * field.b}
    path = field.raster("p", **{name: band * (np.arange(30) >= 3) for name, band in bands.items()})
    assert any("Every feature is 0 in 10.0%" in reason for reason in quick(field.plots, path).reasons)


@pytest.mark.parametrize("copy", [lambda v: v, lambda v: (v / 2.47).round(2), np.log])
def test_a_copy_of_the_label_is_named(copy, field, quick):
    found = quick(field.table.assign(c=copy(field.table["v"])), field.cells.assign(c=copy(field.v.ravel())))
    assert (found.verdict, "'c' is a copy of the label" in found.reasons[0]) == ("unreliable", True)


def test_the_code_of_a_class_is_a_copy(field, quick):
    code = np.digitize(field.table["v"], [45, 55])
    samples = field.table.assign(v=np.array(["low", "mid", "high"])[code], code=code)
    assert "'code' is a copy" in quick(samples, field.cells.assign(code=1)).reasons[0]


@pytest.mark.parametrize(("scale", "offset"), [(10, 0), (0.01, 0), (1, 273)])
@pytest.mark.parametrize("weak", [False, True])
def test_a_map_on_another_scale_is_refused(scale, offset, weak, field, quick):
    mapped = 50 + 2 * field.b if weak else field.v + field.b
    with pytest.raises(sr.InputError, match="on another scale"):
        quick(field.plots, map_raster=field.raster("map", m=scale * mapped + offset))


@pytest.mark.parametrize(("scale", "offset", "suspect"), [(3.28, 0, True), (1, 100, True), (0.1, 45, False)])
def test_a_map_that_may_be_in_another_unit_is_named(scale, offset, suspect, field, quick):
    found = quick(field.plots, map_raster=field.raster("map", m=scale * (field.v + field.b) + offset))
    assert ("in one unit" in found.reasons[0]) == suspect


def test_flag_codes_in_a_map_are_named_under_any_design_and_after_new_labels(field, quick):
    mapped = (field.v + field.b).round()
    mapped.flat[np.setdiff1d(np.arange(90), field.at)] = 200
    mapped.flat[np.setdiff1d(np.arange(90, 100), field.at)] = 210
    found = quick(field.plots, map_raster=field.raster("map", m=mapped), simple_random=True)
    assert found.verdict == "unreliable"
    assert "value 200 in the map" in found.reasons[0]
    drawn = sr.design_sample(found, n=40)
    verified = sr.verify(found, drawn, label=drawn["mapped"] + np.resize([-2, 2], 40))
    assert verified.verdict == "unreliable"
    assert found.reasons[0] in verified.reasons


def test_a_fill_value_that_the_sampled_cells_miss_is_found(field, quick, monkeypatch):
    monkeypatch.setattr("spatialrisk.scans.targets.CELLS", 30)
    mapped = field.v + field.b
    mapped.flat[np.setdiff1d(np.arange(9), field.at)[0]] = 65535
    found = quick(field.plots, map_raster=field.raster("map", m=mapped))
    assert found.cells["prediction"].max() < 200
    assert "value 65535 in the map" in found.reasons[0]


@pytest.mark.parametrize("share", [0.3, 0.95])
def test_a_year_of_0_for_never_is_no_fill_value(share, field, quick, rng):
    year = rng.integers(1985, 2021, (30, 30)) * (rng.random((30, 30)) > share)
    found = quick(field.plots, field.raster("p", a=field.a, burnt=year.astype(float)))
    assert "fill value" not in " ".join(found.reasons)


@pytest.mark.parametrize(("name", "values"), [("fid", np.arange(150)[::-1] * 3), ("n", np.arange(1, 151))])
def test_a_label_that_numbers_the_rows_is_refused(name, values, field, quick):
    with pytest.raises(sr.InputError, match="only numbers the rows"):
        quick(field.plots.assign(**{name: values}), field.raster("p", a=field.a), label=name)


@pytest.mark.parametrize(
    ("label", "classes"),
    [("v", ["presence", "Background"]), ("v", ["oak", "pseudo-absence"]), ("pres_bg", [0, 1])],
)
def test_background_points_are_no_absences(label, classes, field, quick):
    with pytest.raises(sr.InputError, match="no absences"):
        quick(field.plots.assign(**{label: classes * 75}), field.raster("p", a=field.a), label=label)


def test_a_programs_word_for_a_gap_is_no_silent_class(field, quick):
    samples = field.table.assign(v=["<Null>", "oak", "elm"] * 50)
    assert "'<Null>' was read as a class" in quick(samples, field.cells).reasons[0]
    assert quick(samples, field.cells, nodata="<Null>").n_dropped == 50


def test_a_column_of_areas_is_read_by_its_header_and_checked_against_the_map(field, quick):
    plots = field.plots.assign(v=(field.plots["v"] > 50) * 1, half=np.arange(150) % 2)
    options = {
        "map_raster": field.raster("map", m=(field.v + field.b > 50).astype("uint8")),
        "strata": "half",
    }
    found = quick(plots.assign(area_km2=4.5), stratum_areas="area_km2", **options)
    assert found.classes["area_ha"].sum() == pytest.approx(900)
    assert "The strata's areas were read as 900 ha in all." in found.notes
    assert "add up to 9 ha" in quick(plots.assign(area=4.5), stratum_areas="area", **options).reasons[0]
    with pytest.raises(sr.InputError, match=r"'n_pixels'.*counts"):
        quick(plots.assign(n_pixels=450), stratum_areas="n_pixels", **options)


def test_misplaced_training_locations_are_noticed(field, quick):
    samples = field.table.assign(guess=50.0)
    with pytest.raises(sr.InputError, match="swapped"):
        quick(samples, field.cells, predicted="guess", training=samples.rename(columns={"x": "y", "y": "x"}))
    found = quick(samples, field.cells, predicted="guess", training=samples[["x", "y"]] / 1e5)
    assert any("far from the samples" in note for note in found.notes)


@pytest.mark.parametrize("moment", [2021, "2021-01-06"])
def test_day_numbers_are_not_compared_with_a_date(moment, field, quick):
    with pytest.raises(sr.InputError, match="plain numbers, such as 44000"):
        quick(field.table.assign(day=44_000 + np.arange(150)), field.cells, time="day", target_time=moment)
