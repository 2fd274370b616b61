import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import spatialrisk as sr

QUICK = {"model": "linear", "compare": False, "max_refits": 8}


@pytest.fixture(scope="module")
def first(scene, halves):
    return sr.assess(scene.plots, scene.predictors, label="biomass", zones=halves, unit="t/ha", **QUICK)


@pytest.fixture(scope="module")
def of_classes(scene, halves):
    return sr.assess(scene.plots, scene.predictors, label="cover", zones=halves, metric="accuracy", **QUICK)


@pytest.fixture(scope="module")
def points(first, labelled):
    return labelled(sr.design_sample(first, n=60))


def true_rmse(found, truth):
    return float(np.sqrt(((found.predict()["prediction"] - truth) ** 2).mean()))


def test_labels_that_agree_narrow_the_intervals(first, points, scene, labelled):
    found = sr.verify(first, points, label="biomass")
    table = found.table
    assert (found.method, found.estimate) == ("joined", table["estimate"]["joined"])
    assert table["estimate"]["first"] == pytest.approx(first.estimate)
    tables = (
        sr.verify(first, labelled(sr.design_sample(first, n=60, random_state=seed)), label="biomass").table
        for seed in range(5)
    )
    widths = sum(each["high"] - each["low"] for each in tables)
    assert widths["joined"] < min(widths["design"], widths["first"])
    assert found.interval[0] < true_rmse(first, scene.biomass) < found.interval[1]
    assert not found.diagnostics["contradicted"]
    assert "60 labels agree" in " ".join(found.reasons)
    assert ((found.totals["high"] - found.totals["low"]) < (first.totals["high"] - first.totals["low"]))[0]
    assert found.totals["low"][0] < scene.biomass[scene.valid].mean() < found.totals["high"][0]
    np.testing.assert_allclose(found.zones["total"], found.totals["total"][1:])
    np.testing.assert_allclose(found.checked["prediction"], points["mapped"])


@pytest.mark.long
def test_the_design_based_figure_is_unbiased_whatever_the_error_map_expected(first, labelled, scene):
    """The west, which the error map takes for easy, is made as noisy as the east."""
    noise = np.random.default_rng(0).normal(0, 1.5, scene.valid.shape) * (np.arange(80) < 30)
    figures = []
    for seed in range(40):
        drawn = labelled(sr.design_sample(first, n=100, random_state=seed))
        columns, rows = np.array(~scene.transform @ drawn.get_coordinates().to_numpy().T, int)
        figures.append(
            sr.verify(first, drawn, label=drawn["biomass"] + noise[rows, columns]).table.loc["design"]
        )
    table = pd.DataFrame(figures)
    truth = true_rmse(first, scene.biomass + noise)
    assert (table["estimate"] ** 2).mean() == pytest.approx(truth**2, rel=0.08)
    assert ((table["low"] < truth) & (truth < table["high"])).mean() >= 0.8


def test_a_changed_relation_contradicts_and_the_labels_win(first, points, scene):
    found = sr.verify(first, points.assign(biomass=points["biomass"] + 5), label="biomass")
    assert found.diagnostics["contradicted"]
    assert found.verdict != "reliable"
    assert "contradict" in " ".join(found.reasons)
    assert found.estimate == found.table["estimate"]["design"]
    assert found.interval[0] < true_rmse(first, scene.biomass + 5) < found.interval[1]
    truths = [
        np.nanmean(np.where(scene.valid, scene.biomass, np.nan)[:, at]) + 5 for at in np.s_[:, :40, 40:]
    ]
    np.testing.assert_allclose(found.totals["mean"], truths, atol=0.7)
    assert found.bias == pytest.approx(-5, abs=0.5)
    assert found.r2 is None
    assert found.zones["estimate"].min() > 2 * first.zones["estimate"].min()


def test_one_wild_label_does_not_overturn_the_estimate(first, points):
    wild = points.assign(biomass=points["biomass"].mask(points["id"] == 1, points["biomass"] + 25))
    found = sr.verify(first, wild, label="biomass")
    assert found.table["estimate"]["design"] > 1.5 * first.estimate
    assert found.estimate < 1.3 * first.estimate


def test_classes_and_a_class_that_the_map_lacks(of_classes, labelled, scene, tmp_path):
    drawn = labelled(sr.design_sample(of_classes, n=80))
    found = sr.verify(of_classes, drawn, label="cover")
    right = of_classes.predict()["prediction"].to_numpy() == np.where(scene.biomass > 4, 1, 2)
    assert found.interval[0] < right[scene.valid].mean() < found.interval[1]
    assert np.trace(found.confusion) == pytest.approx(found.estimate)
    np.testing.assert_allclose(found.totals.groupby("zone")["mean"].sum(), 1)

    burnt = sr.verify(
        of_classes, drawn.assign(cover=drawn["cover"].mask(drawn["id"] % 3 == 0, "ash")), label="cover"
    )
    assert burnt.diagnostics["contradicted"]
    assert burnt.totals.query("zone == 'all'").set_index("class")["mean"]["ash"] == pytest.approx(
        1 / 3, abs=0.12
    )
    assert "ash" in (burnt.save(tmp_path / "out") / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("maps", [True, False])
def test_from_a_folder_and_a_sheet(maps, first, points, tmp_path):
    pd.DataFrame(points.drop(columns="geometry")).round(5).to_csv(
        tmp_path / "sheet.csv", sep=";", decimal=","
    )
    found = sr.verify(first.save(tmp_path / "first", maps=maps), tmp_path / "sheet.csv", label="biomass")
    live = sr.verify(first, points, label="biomass")
    np.testing.assert_allclose(found.table.iloc[:, :3], live.table.iloc[:, :3], rtol=1e-4)
    np.testing.assert_allclose(found.totals["total"], live.totals["total"], rtol=1e-4)
    folder = found.save(tmp_path / "first", overwrite=True)
    assert sr.load(folder).to_dict() == found.to_dict()
    assert (folder / "prediction.tif").exists() == maps
    assert "60 new labels" in (folder / "report.html").read_text(encoding="utf-8")


def test_a_sample_of_the_map_or_of_a_small_area_finds_cells_beyond_the_sampled_ones(
    scene, labelled, halves, monkeypatch, tmp_path
):
    monkeypatch.setattr("spatialrisk.scans.targets.CELLS", 300)
    found = sr.assess(scene.plots, scene.predictors, label="cover", **QUICK)
    folder = found.save(tmp_path / "out")
    of_map = labelled(sr.design_sample(folder / "prediction.tif", n=50))
    assert set(of_map["stratum"]) == {"forêt", "grass"}
    for source in (found, folder):
        checked = sr.verify(source, of_map, label="cover").checked
        trained = of_map.geometry.isin(scene.plots.geometry)
        assert list(checked["prediction"].fillna("")) == list(of_map["mapped"].mask(trained, ""))
        with pytest.warns(UserWarning, match="only there"):
            drawn = sr.design_sample(source, n=250, area=halves[:1])
        assert drawn["design_weight"].sum() == pytest.approx(2360, rel=0.1)
    with pytest.raises(sr.InputError, match="with its maps saved"):
        sr.verify(found.save(tmp_path / "bare", maps=False), of_map, label="cover")


def test_labels_from_a_part_do_not_speak_for_the_whole(first, labelled, halves, scene):
    with pytest.warns(UserWarning, match="only there"):
        drawn = labelled(sr.design_sample(first, n=200, area=halves[:1]))
    found = sr.verify(first, drawn, label="biomass")
    west = true_rmse(first, np.where(np.arange(80) < 40, scene.biomass, np.nan))
    assert found.table["estimate"]["design"] == pytest.approx(west, rel=0.15)
    assert found.interval[0] < true_rmse(first, scene.biomass) < found.interval[1]
    assert found.verdict != "reliable"
    assert "drawn from 50% of the target" in " ".join(found.reasons)


def test_rows_of_a_table_that_share_a_place(scene, tmp_path, rng):
    cells = pd.DataFrame({"x": rng.integers(0, 9, 900), "y": rng.integers(0, 9, 900), "a": rng.random(900)})
    truth = 10 * cells["a"] + rng.normal(size=900)
    found = sr.assess(
        cells[:100].assign(v=truth), cells.assign(a=cells["a"].mask(cells.index < 50)), label="v", **QUICK
    )
    drawn = sr.design_sample(found, n=30)
    drawn["v"] = truth.to_numpy()[drawn["target_row"] - 1]
    for source in (found, found.save(tmp_path / "out"), found.save(tmp_path / "bare", maps=False)):
        assert sr.verify(source, drawn, label="v").table["estimate"]["design"] == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_first_estimate_of_no_error_gives_way(task, rng):
    cells = pd.DataFrame({"x": rng.random(400), "y": rng.random(400), "guess": rng.integers(0, 2, 400)})
    zones = gpd.GeoSeries([shapely.box(0, 0, 0.5, 1)])
    plots = cells[:60].assign(v=cells["guess"])
    found = sr.assess(plots, cells, label="v", predicted="guess", task=task, zones=zones, compare=False)
    drawn = sr.design_sample(found, n=20)
    mapped = drawn["mapped"].astype(int)
    assert sr.verify(found, drawn, label=mapped).estimate < 0.01
    flipped = sr.verify(found, drawn, label=1 - mapped)
    assert (flipped.estimate, flipped.zones["estimate"][0]) == pytest.approx((1, 1))


def test_a_model_over_an_area_is_checked_anywhere_in_it(scene, labelled, halves):
    found = sr.assess(scene.plots, area=halves, label="biomass", **QUICK)
    checked = sr.verify(found, labelled(sr.design_sample(halves, n=30)), label="biomass").checked
    expected = found.model.predict(checked.get_coordinates())
    np.testing.assert_allclose(checked["prediction"], expected)


def test_a_second_sample_adds_and_the_same_one_is_refused(first, points, labelled):
    once = sr.verify(first, points, label="biomass")
    twice = sr.verify(once, labelled(sr.design_sample(once, n=60, random_state=1)), label="biomass")
    assert np.ptp(twice.interval) < np.ptp(once.interval)
    assert len(twice.checked) == twice.diagnostics["n_checked"] == 120
    with pytest.raises(sr.InputError, match="count twice"):
        sr.verify(twice, points, label="biomass")


def test_a_folder_of_format_1(root):
    folder = root / "tests/results/format_1"
    drawn = sr.design_sample(folder, n=10)
    found = sr.verify(folder, drawn, label=drawn["mapped"])
    assert found.table["estimate"]["design"] == 0
    assert found.totals["mean"].to_numpy() == pytest.approx(found.totals["mapped"].to_numpy())


def test_half_the_sheet_left_blank(first, points):
    found = sr.verify(
        first, points.assign(biomass=points["biomass"].where(points["id"] % 2 == 0)), label="biomass"
    )
    assert found.verdict == "unreliable"
    assert "30 samples were left out" in found.reasons[0]
    assert (found.checked["cause"] == "with no label").sum() == 30


def test_labels_for_another_map(first, of_classes, points):
    other = sr.verify(of_classes, points, label="cover")
    assert other.verdict != "reliable"
    assert "drawn for another map" in " ".join(other.reasons)
    with pytest.raises(sr.InputError, match="on another scale"):
        sr.verify(first, points, label=points["biomass"] / 100)
    faults = {
        "on no cell of this result's target": (first, points.set_geometry(points.translate(9000)), "biomass"),
        "no class of this map": (of_classes, points.assign(cover=points["id"] % 3), "cover"),
        "'Grass', and there is a class 'grass'": (of_classes, points.replace("grass", "Grass"), "cover"),
        "must hold numbers": (first, points, "cover"),
        "no probability sample": (first, sr.suggest_samples(first, n=20), "rank"),
        "Too few samples: 5": (first, points[:5], "biomass"),
    }
    for message, (result, sheet, label) in faults.items():
        with pytest.raises(sr.InputError, match=message):
            sr.verify(result, sheet, label=label)


def test_results_that_cannot_be_verified(scene, points):
    brier = sr.assess(scene.plots, scene.predictors, label="cover", metric="brier", **QUICK)
    with pytest.raises(sr.InputError, match="Brier score cannot be verified"):
        sr.verify(brier, points, label="cover")
    area = gpd.GeoSeries([shapely.box(*scene.plots.total_bounds)], crs=32632)
    unmapped = sr.assess(scene.plots, area=area, label="biomass", predicted="guess", compare=False)
    with pytest.raises(sr.InputError, match="no map of its target"):
        sr.verify(unmapped, points, label="biomass")


def test_the_maps_follow_the_labels(first, labelled, scene, tmp_path):
    def changed(x):
        return np.where(x > 504_000, 6.0, 0)

    points = labelled(sr.design_sample(first, n=120))
    points["biomass"] += changed(points.to_crs(32632).geometry.x)
    found = sr.verify(first, points, label="biomass")
    before, after = first.predict(), found.predict()
    truth = scene.biomass + changed(after["x"])

    def covered(maps):
        return ((maps["low"] <= truth) & (truth <= maps["high"])).to_numpy()[scene.valid].mean()

    assert covered(before) < 0.65
    assert covered(after) == pytest.approx(0.9, abs=0.07)
    assert after["prediction"].equals(before["prediction"])
    assert float((after["expected_error"] ** 2).mean() ** 0.5) == pytest.approx(found.estimate, rel=0.01)
    moved = (after["adjusted"] - before["adjusted"]).to_numpy()
    assert np.nanmean(moved[:, 50:]) - np.nanmean(moved[:, :30]) > 3
    from_folder = sr.verify(first.save(tmp_path / "first"), points, label="biomass")
    for result, folder in ((found, "live"), (from_folder, "stored")):
        with rasterio.open(result.save(tmp_path / folder) / "high.tif") as file:
            np.testing.assert_allclose(file.read(1, masked=True).filled(np.nan), after["high"], atol=1e-3)


def test_the_probabilities_follow_the_labels(of_classes, labelled):
    points = labelled(sr.design_sample(of_classes, n=150))
    points["cover"] = points["cover"].where(points["id"] % 2 == 0, "grass")
    found = sr.verify(of_classes, points, label="cover")
    share = found.totals.query("zone == 'all'").set_index("class")["mean"]["forêt"]
    maps = found.predict()
    assert share < 0.4
    assert float(maps["probability_forêt"].mean()) == pytest.approx(share, abs=0.02)
    assert float(maps["plausible_grass"].mean()) > 0.8 > float(of_classes.predict()["plausible_grass"].mean())


def test_a_folder_of_format_2_gets_new_probabilities(root, tmp_path):
    first = sr.load(root / "tests/results/format_2")
    name = first.classes.index[0]
    points = sr.design_sample(first, n=60)
    points["truth"] = points["mapped"].where(points["id"] % 5 == 0, name)
    found = sr.verify(first, points, label="truth")
    assert found.cells[f"probability_{name}"].mean() == pytest.approx(found.totals["mean"][0], abs=0.02)
    assert found.totals["mean"][0] > 0.8
    again = sr.load(found.save(tmp_path / "out"))
    assert again.to_dict() == found.to_dict()


def test_labels_that_contradict_one_zone_decide_there(first, labelled, scene):
    points = labelled(sr.design_sample(first, n=80))
    points["biomass"] += np.where(points.to_crs(32632).geometry.x > 504_000, 0, -2.0)
    west = sr.verify(first, points, label="biomass").totals.set_index("zone").loc["west"]
    assert west["basis"] == "design"
    assert west["mean"] == pytest.approx(scene.biomass[:, :40][scene.valid[:, :40]].mean() - 2, abs=0.4)


def test_a_change_in_the_sampled_part_may_or_may_not_hold_beyond_it(first, labelled, halves, scene):
    points = labelled(sr.design_sample(first, n=60, area=halves[:1]))
    found = sr.verify(first, points.assign(biomass=points["biomass"] + 8), label="biomass")
    whole = found.totals.iloc[0]
    before = scene.biomass[scene.valid].mean()
    assert before + 2 < whole["low"] < before + 4
    assert before + 8 < whole["high"] < before + 10
    assert not found.strata["map_slope"].any()


def test_a_class_that_labels_added_keeps_its_share_through_a_second_sample(of_classes, labelled):
    found = of_classes
    for seed in (0, 1):
        points = labelled(sr.design_sample(found, n=100, random_state=seed))
        points["cover"] = points["cover"].where(points["id"] % 4 > 0, "burnt")
        found = sr.verify(found, points, label="cover")
        shares = found.totals.pivot(index="zone", columns="class", values="mean")
        np.testing.assert_allclose(shares["burnt"], 0.25, atol=0.12)
        np.testing.assert_allclose(shares.sum(axis=1), 1, atol=0.05)
        chances = found.predict()["probability_forêt"]
        assert float(chances.mean()) == pytest.approx(shares["forêt"]["all"], abs=0.03)
    with pytest.raises(sr.InputError, match=r"classes that the map lacks \(burnt\)"):
        found.simulate()


def test_true_and_false_beside_a_gap_are_verified_from_a_folder(rng, tmp_path):
    rows = pd.DataFrame({"rain": rng.normal(size=600)})
    seen = rows["rain"] + rng.normal(0, 0.5, 600) > 0
    target = rows[100:].assign(rain=rows["rain"].where(rows.index != 103))
    found = sr.assess(rows[:100].assign(seen=seen), target, label="seen", model="linear", compare=False)
    points = sr.design_sample(found, n=40)
    points["seen"] = seen.to_numpy()[points["target_row"] + 99]
    live, stored = (sr.verify(each, points, label="seen") for each in (found, found.save(tmp_path / "out")))
    assert stored.estimate == pytest.approx(live.estimate)
