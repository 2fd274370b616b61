"""A labelled point counts once, never verifies a model that it trained, and keeps its design."""

import numpy as np
import pandas as pd
import pytest

import spatialrisk as sr

QUICK = {"label": "biomass", "compare": False, "max_refits": 4, "threshold_folds": "random"}
WEST = (500_000, 5_000_000, 503_000, 5_006_000)


@pytest.fixture(scope="module")
def sheet(scene, labelled):
    return labelled(sr.design_sample(scene.class_map, n=80, allocation="equal"))


def of_classes(samples, scene, **options):
    return sr.assess(
        samples, label="cover", map_raster=scene.class_map, legend="1=grass,2=forêt", compare=False, **options
    )


def n_shared(one, other):
    return one.geometry.isin(other.geometry).sum()


@pytest.mark.parametrize("stored", [False, True])
def test_no_labelled_cell_is_drawn_or_suggested_again(stored, assessed, scene, labelled, tmp_path):
    first = labelled(sr.design_sample(assessed, n=300))
    verified = sr.verify(assessed, first, label="biomass")
    source = verified.save(tmp_path / "out", maps=False) if stored else verified
    second = sr.design_sample(source, n=1000)
    assert n_shared(first, scene.plots) == n_shared(second, scene.plots) == n_shared(second, first) == 0
    assert second["design_weight"].sum() == pytest.approx(scene.valid.sum(), rel=0.05)
    assert n_shared(sr.suggest_samples(source, n=100), first) == 0


def test_points_of_an_earlier_sample_are_not_counted_again(scene, labelled):
    first = sr.assess(scene.plots[:20], map_raster=scene.map, **QUICK)
    one, other = (labelled(sr.design_sample(scene.map, n=400, random_state=seed)) for seed in (0, 1))
    twice = sr.verify(sr.verify(first, one, label="biomass"), other, label="biomass")
    places = pd.concat([one, other]).geometry.drop_duplicates()
    assert n_shared(one, other) > 10
    assert twice.diagnostics["n_checked"] == (~places.isin(scene.plots.geometry[:20])).sum()


@pytest.mark.parametrize("moved_by", [0, 20])
def test_training_points_verify_nothing(moved_by, scene, sheet):
    plots = pd.concat([scene.plots, sheet.assign(geometry=sheet.translate(moved_by, 0))])[
        ["biomass", "geometry"]
    ]
    fitted = sr.assess(plots, scene.predictors, model="linear", **QUICK)
    elsewhere = sr.assess(scene.plots, map_raster=scene.map, training=sheet[["geometry"]], **QUICK)
    for found in (fitted, elsewhere):
        with pytest.raises(sr.InputError, match="80 of the checked points are where the model was trained"):
            sr.verify(found, sheet, label="biomass")


def test_a_repeat_visit_is_another_point(scene, sheet):
    plots = pd.concat([scene.plots, sheet])[["biomass", "geometry"]].assign(year=2020)
    found = sr.assess(plots, scene.predictors, model="linear", time="year", target_time=2024, **QUICK)
    for undated in (sheet, sheet.assign(year=2020), sheet.assign(year=None)):
        with pytest.raises(sr.InputError, match="where the model was trained"):
            sr.verify(found, undated, label="biomass")
    assert sr.verify(found, sheet.assign(year=2024), label="biomass").diagnostics["n_checked"] == 80

    both = pd.concat([sheet.assign(year=2020), sheet[:30].assign(year=2024)])
    assert of_classes(both, scene, time="year").estimate == pytest.approx(of_classes(sheet, scene).estimate)
    with pytest.raises(sr.InputError, match="more than once"):
        of_classes(both, scene)


def test_rows_of_a_table_that_trained_the_model_are_not_drawn(rng):
    cells = pd.DataFrame({"a": rng.random(300), "b": rng.random(300)})
    found = sr.assess(
        cells[:100].assign(biomass=cells["a"] + rng.random(300)), cells, model="linear", **QUICK
    )
    assert sorted(sr.design_sample(found, n=200)["target_row"]) == list(range(101, 301))


def test_rows_that_were_appended_twice_count_once_in_a_design(scene):
    once = of_classes(scene.plots, scene, strata="map")
    wrong = scene.plots[(scene.plots["guess"] > 4) != (scene.plots["cover"] == "forêt")]
    twice = of_classes(pd.concat([scene.plots, wrong]), scene, strata="map")
    assert (twice.estimate, twice.interval, twice.verdict) == (once.estimate, once.interval, once.verdict)
    assert twice.dropped == {"that copy an earlier row": len(wrong)}


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("spelling", ["pl_{}", "{}_x", "SMPL.{}", "Shapefile"])
def test_a_sheet_survives_what_another_tool_adds_to_its_names(spelling, blind, scene, labelled, tmp_path):
    with pytest.warns(UserWarning, match="only there"):
        drawn = labelled(sr.design_sample(scene.class_map, n=60, allocation="equal", area=WEST, blind=blind))
    own = ["id", "stratum", "design_weight", "design"]
    if spelling == "Shapefile":
        renamed = drawn.rename(columns={name: f"p_{name}"[:10] for name in own})
        renamed.to_file(source := tmp_path / "sheet.shp")
    else:
        source = drawn.rename(columns={name: spelling.format(name) for name in own}).assign(id=7)
    found, clean = of_classes(source, scene), of_classes(drawn, scene)
    assert found.interval == pytest.approx(clean.interval)
    assert found.reasons == clean.reasons


def test_a_sheets_area_holds_whatever_else_is_stated(scene, labelled):
    with pytest.warns(UserWarning, match="only there"):
        drawn = labelled(sr.design_sample(scene.class_map, n=200, allocation="equal", area=WEST))
    hectares = np.bincount(1 * (scene.mapped > 4)[scene.valid])
    statements = [
        {"strata": "map"},
        {"strata": scene.class_map},
        {"strata": "stratum", "stratum_areas": {"1": hectares[0], "2": hectares[1]}},
        {"design_weights": "own"},
    ]
    for stated in statements:
        found = of_classes(drawn.assign(own=drawn["design_weight"]), scene, **stated)
        assert "drawn from 37% of the target" in " ".join(found.reasons)
    with pytest.raises(sr.InputError, match="unequal chances"):
        of_classes(drawn, scene, simple_random=True)
    for stated in ({}, {"strata": "map"}):
        with pytest.raises(sr.InputError, match="lost its column 'design'"):
            of_classes(drawn.drop(columns="design"), scene, **stated)


def test_strata_may_be_a_column_named_map():
    table = pd.DataFrame({"map": ["a"] * 20 + ["b"] * 20, "seen": ["a"] * 15 + ["b"] * 24 + ["a"]})
    found = sr.assess(table, label="seen", predicted="map", strata="map", stratum_areas={"a": 100, "b": 900})
    assert found.classes["area_ha"]["a"] == pytest.approx(100 * 15 / 20 + 900 / 20)


@pytest.mark.parametrize("years", [[2020], [2020, 2021]])
def test_points_of_a_target_in_degrees_are_known_again_after_rounding(years, rng):
    places = pd.DataFrame({"lon": rng.uniform(9, 10, 200), "lat": rng.uniform(45, 46, 200)})
    cells = places.merge(pd.DataFrame({"year": years}), how="cross").assign(
        a=lambda rows: rng.random(len(rows))
    )
    plots = cells[: 50 * len(years)].query("year == 2020").round({"lon": 11, "lat": 11})
    options = {"time": "year"} if len(years) > 1 else {"features": ["a"]}
    found = sr.assess(plots.assign(biomass=rng.random(50)), cells, model="linear", **options, **QUICK)
    drawn = sr.design_sample(found, n=len(cells) - 50)
    assert set(drawn["target_row"] - 1) == set(cells.index) - set(plots.index)


def test_a_stated_design_that_the_points_contradict_is_not_reliable(scene, labelled, sheet):
    def doubts(samples, **design):
        return " ".join(of_classes(samples[["cover", "w", "geometry"]], scene, **design).reasons)

    weighted = sheet.assign(w=sheet["design_weight"])
    assert "than chance" not in doubts(weighted, design_weights="w")
    assert "in their eastings by far more than chance" in doubts(scene.plots.assign(w=1), simple_random=True)
    many = labelled(sr.design_sample(scene.class_map, n=900, accuracy={1: 0.999, 2: 0.5}))
    assert "than chance" in doubts(many.assign(w=1 / many["design_weight"]), design_weights="w")


def test_ids_verify_nothing(assessed):
    with pytest.raises(sr.InputError, match="only numbers the rows"):
        sr.verify(assessed, sr.design_sample(assessed, n=30), label="id")
