import json
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import spatialrisk as sr
from spatialrisk.cli import main

HECTARES = 1 / 0.9996**2  # of a cell on UTM's central meridian


def true_auc(found, land):
    return roc_auc_score(land.is_beech.ravel(), found.predict()["suitability"].to_numpy().ravel())


def counts(found, source="presences"):
    return found.left_out.query("source == @source").set_index("cause")["records"].to_dict()


def test_a_target_group_or_a_raster_of_effort_takes_the_towns_out_of_the_map(beech, land):
    blind = sr.map_species(land.beech, land.predictors)
    by_effort = sr.map_species(land.beech, land.predictors, effort=land.effort)
    for found in (beech, by_effort):
        assert true_auc(found, land) > true_auc(blind, land) + 0.03
    assert beech.interval[0] < true_auc(beech, land) < beech.interval[1]
    assert blind.verdict == "caution"
    assert "cannot be told from habitat" in blind.reasons[0]
    assert "cannot be told" not in repr(beech)


def test_the_maps_agree_with_the_table_of_thresholds(beech):
    maps = beech.predict().load()
    assert list(maps) == ["suitability", "low", "high", "in_range", "dissimilarity", "applicability"]
    assert ((maps["low"] <= maps["suitability"]) & (maps["suitability"] <= maps["high"])).all()
    assert float(maps["in_range"].sum()) * HECTARES == pytest.approx(
        beech.thresholds["area_ha"]["max_sss"], 1e-3
    )
    for row in beech.thresholds.itertuples():
        assert float((maps["suitability"] >= row.threshold).mean()) == pytest.approx(row.share, abs=1e-3)
    assert beech.thresholds["omission"][["p10", "minimum"]].tolist() == pytest.approx([0.1, 0], abs=0.01)
    assert beech.boyce > 0.7
    assert "accuracy" not in beech.to_dict()


def test_a_scenario_moves_the_range_as_far_as_the_climate_moves(beech, land):
    change = beech.range_change(land.warmer)
    before, after = (beech.predict(each).load() for each in (None, land.warmer))
    was, will = (each["in_range"].to_numpy() == 1 for each in (before, after))
    for name, cells in {"kept": was & will, "gained": will & ~was, "lost": was & ~will}.items():
        assert change["area_ha"][name] == pytest.approx(cells.sum() * HECTARES, rel=5e-3)
        outside = cells & (after["applicability"].to_numpy() == 0)
        assert change["outside_ha"][name] == pytest.approx(outside.sum() * HECTARES, abs=2)
    assert land.heat[was].mean() - land.heat[will].mean() == pytest.approx(0.5, abs=0.1)
    assert beech.range_change(land.predictors)["share"][["gained", "lost"]].tolist() == [0, 0]


def test_a_scenario_must_have_every_band_and_the_same_ground(beech, land, write_raster, tmp_path):
    with pytest.raises(sr.InputError, match="lacks 'towns'"):
        beech.range_change(write_raster(tmp_path / "heat.tif", {"heat": land.heat}))
    half = write_raster(tmp_path / "half.tif", {"heat": land.heat[:30], "towns": land.towns[:30]})
    with pytest.raises(sr.InputError, match="no value in 50% of the target"):
        beech.range_change(half)


def test_a_table_of_cells_serves_as_the_target(land):
    everywhere = np.nonzero(np.ones_like(land.heat))
    cells = land.points(everywhere, heat=land.heat.ravel(), towns=land.towns.ravel())
    records = land.records.sjoin_nearest(cells).drop(columns="index_right")
    found = sr.map_species(records.loc[land.beech.index], cells, target_group=records, species="name")
    assert true_auc(found, land) > 0.88
    change = found.range_change(cells.assign(heat=cells["heat"] + 0.5))
    assert change["share"][["kept", "lost"]].sum() == pytest.approx(found.thresholds["share"]["max_sss"])
    assert "area_ha" not in change
    with pytest.raises(sr.InputError, match="same rows in the same order"):
        found.range_change(cells[::-1])
    survey = cells.assign(seen=land.is_beech.ravel()).sample(300, random_state=0)
    occupied = sr.verify(found, survey, label="seen").totals.iloc[1]
    assert occupied["low"] < land.is_beech.mean() < occupied["high"]


@pytest.mark.parametrize(
    "model", ["maxent", "boosting", make_pipeline(PolynomialFeatures(), LogisticRegression())]
)
def test_other_models(model, land):
    found = sr.map_species(land.beech, land.predictors, effort=land.effort, model=model, threshold=0.5)
    assert true_auc(found, land) > 0.85
    assert (found.rule, found.threshold) == ("given", 0.5)


def test_gbifs_download_gives_the_map_of_its_sound_records(land, tmp_path):
    degrees = land.beech.to_crs(4326).get_coordinates()
    sound = pd.DataFrame(
        {
            "gbifID": range(150),
            "species": "Fagus sylvatica",
            "locality": 'the "Old Wood',
            "occurrenceStatus": "PRESENT",
            "decimalLatitude": degrees["y"],
            "decimalLongitude": degrees["x"],
            "coordinateUncertaintyInMeters": [30, np.nan] * 75,
            "heat": 7,
            "basisOfRecord": "HUMAN_OBSERVATION",
        }
    )
    cold = land.records[:9].to_crs(4326).get_coordinates().to_numpy()
    stray = sound[:9].assign(decimalLongitude=cold[:, 0], decimalLatitude=cold[:, 1])
    flawed = [
        sound[:4],
        stray[:3].assign(occurrenceStatus="ABSENT"),
        stray[3:8].assign(coordinateUncertaintyInMeters=5000),
        stray[8:].assign(basisOfRecord="FOSSIL_SPECIMEN"),
        sound[:2].assign(decimalLatitude=0, decimalLongitude=0),
        sound[:6].assign(decimalLatitude=np.nan, decimalLongitude=np.nan),
    ]
    with zipfile.ZipFile(tmp_path / "0012345.zip", "w") as archive:
        archive.writestr("0012345.csv", pd.concat([sound, *flawed]).to_csv(sep="\t", index=False, quoting=3))
    found = sr.map_species(tmp_path / "0012345.zip", land.predictors)
    assert counts(found) == {
        "repeats in a cell": 4,
        "marked absent": 3,
        "vaguer than a cell": 5,
        "captive, cultivated or fossil": 1,
        "at 0, 0": 2,
        "with no coordinates": 6,
    }
    assert (found.species, found.n_presences) == ("Fagus sylvatica", 150)
    assert found.estimate == pytest.approx(sr.map_species(land.beech, land.predictors).estimate)


def test_inaturalists_export(land, tmp_path):
    degrees = land.records.to_crs(4326).get_coordinates()
    export = pd.DataFrame(
        {
            "id": range(450),
            "captive_cultivated": ["true"] + ["false"] * 449,
            "latitude": degrees["y"],
            "longitude": degrees["x"],
            "positional_accuracy": 10,
            "public_positional_accuracy": [10] * 448 + [28_000] * 2,
            "coordinates_obscured": ["false"] * 448 + ["true"] * 2,
            "scientific_name": land.records["name"],
        }
    )
    export.to_csv(tmp_path / "observations.csv", index=False)
    found = sr.map_species(land.beech, land.predictors, target_group=tmp_path / "observations.csv")
    assert counts(found, "target group") == {"vaguer than a cell": 2, "captive, cultivated or fossil": 1}
    with pytest.raises(sr.InputError, match="presences are of 3 species"):
        sr.map_species(tmp_path / "observations.csv", land.predictors)


def test_an_area_cuts_the_records_and_the_background(land, halves):
    found = sr.map_species(land.beech, land.predictors, area=halves[:1])
    assert counts(found) == {"outside the area": (land.beech.geometry.x > 504_000).sum()}
    row = found.thresholds.iloc[0]
    assert row["area_ha"] / row["share"] == pytest.approx(2400 * HECTARES, rel=1e-4)


def test_bad_input_gets_a_reason(land, write_raster, tmp_path):
    one_cell = land.beech.iloc[[0] * 30].translate(1, 1).to_frame("geometry")
    elsewhere = land.records.assign(geometry=land.records.translate(1e5, 0))
    for records, options, message in [
        (land.beech[:3], {}, "3 cells have one"),
        (one_cell, {}, r"1 cell has one \(left out: 29 repeats in a cell\)"),
        (land.beech, {"target_group": land.beech}, "0 usable sites without this species"),
        (land.beech, {"target_group": elsewhere}, "0 usable sites without this species"),
        (land.beech, {"target_group": land.records, "effort": land.effort}, "give one of them"),
        (land.beech, {"target_group": land.records, "species": "taxon"}, "taxon"),
        (
            land.beech,
            {"effort": write_raster(tmp_path / "none.tif", {"visits": 0 * land.heat})},
            "effort is 0",
        ),
        (land.beech, {"effort": write_raster(tmp_path / "heat.tif", {"visits": land.heat})}, "as low as"),
        (land.beech, {"threshold": 5}, "between 0 and 1"),
        (land.beech, {"model": "kriging"}, "choose from ensemble, maxent"),
        (land.beech, {"model": RidgeClassifier()}, "no probabilities"),
    ]:
        with pytest.raises(sr.InputError, match=message):
            sr.map_species(records, land.predictors, **options)


def test_few_records_or_a_group_from_other_ground_are_unreliable(land):
    assert sr.map_species(land.beech[:7], land.predictors, target_group=land.records).verdict == "unreliable"
    is_east = land.records.geometry.x > 504_000
    found = sr.map_species(
        land.beech[~is_east[land.beech.index]], land.predictors, target_group=land.records[is_east]
    )
    assert found.verdict == "unreliable"
    assert "target group lies elsewhere" in " ".join(found.reasons)


def test_a_survey_gives_the_occupied_area_from_a_result_or_its_folder(beech, land, scene, tmp_path):
    folder = beech.save(tmp_path / "beech")
    points = sr.design_sample(folder / "in_range.tif", n=300)
    at = rasterio.transform.rowcol(scene.transform, points.geometry.x, points.geometry.y)
    points["seen"] = np.where(land.is_beech[at], "Present", "absent")
    live, stored = (sr.verify(each, points, label="seen") for each in (beech, folder))
    occupied = stored.totals.iloc[1]
    assert (stored.method, occupied["class"]) == ("design", "1")
    assert occupied["total"] == pytest.approx(land.is_beech.sum() * HECTARES, abs=2.5 * occupied["total_se"])
    assert stored.n_samples == 300  # also in the cells that have a record
    assert live.estimate == pytest.approx(stored.estimate)
    assert float(stored.notes[0].split("AUC of ")[1][:4]) == pytest.approx(true_auc(beech, land), abs=0.04)
    with pytest.raises(sr.InputError, match="holds perhaps"):
        sr.verify(beech, points.assign(seen="perhaps"), label="seen")


def test_the_command_writes_maps_tables_and_a_report(beech, land, tmp_path, capsys):
    land.beech.to_file(tmp_path / "beech.gpkg")
    land.records.to_file(tmp_path / "trees.gpkg")
    out = tmp_path / "out"
    line = ["species", "--records", tmp_path / "beech.gpkg", "--predictors", land.predictors, "--out", out]
    line += ["--target-group", tmp_path / "trees.gpkg", "--species", "name", "--scenario", land.warmer]
    assert main([*map(str, line), "--title", "<b>Beech</b>", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["estimate"] == pytest.approx(beech.estimate)
    with rasterio.open(out / "scenario_in_range.tif") as file:
        np.testing.assert_array_equal(file.read(1), beech.predict(land.warmer)["in_range"])
    assert pd.read_csv(out / "range_change.csv")["area_ha"][0] == pytest.approx(
        printed["range_change"]["kept"]["area_ha"]
    )
    assert gpd.read_file(out / "records.gpkg")["is_presence"].sum() == 150
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Beech" in page
    assert "<option>Change in the range</option>" in page
    assert main(list(map(str, line))) == 2
    assert main([*map(str, line), "--overwrite"]) == 0


def test_every_species_is_mapped_though_one_fails(beech, land, tmp_path):
    rare = gpd.GeoDataFrame(
        {"name": ["=Taxus"] * 2}, geometry=shapely.points([[500_150, 5e6 + 50]] * 2), crs=32632
    )
    found = sr.map_all_species(pd.concat([land.records, rare]), land.predictors, species="name")
    assert list(found) == ["Abies alba", "Fagus sylvatica", "Quercus ilex"]
    assert "Too few records" in found.table["error"]["=Taxus"]
    assert found["Fagus sylvatica"].estimate == pytest.approx(beech.estimate, abs=0.02)
    ranges = sum(each.predict()["in_range"] for each in found.values())
    folder = found.save(tmp_path / "all")
    with rasterio.open(folder / "n_species.tif") as file:
        np.testing.assert_array_equal(file.read(1), ranges)
    with rasterio.open(folder / "in_range.tif") as file:
        assert file.descriptions == tuple(found)
    assert "'=Taxus" in (folder / "species.csv").read_text(encoding="utf-8")
    assert "3 of 4 species" in repr(found)
    assert counts(found["Abies alba"]) == {}
    with pytest.raises(KeyError, match="Too few records"):
        found["=Taxus"]


@pytest.mark.long
def test_a_cluster_gives_the_same_species(land, tmp_path, capsys):
    from distributed import LocalCluster

    land.records.to_file(tmp_path / "trees.gpkg")
    line = ["species", "--records", tmp_path / "trees.gpkg", "--predictors", land.predictors, "--all"]
    line += ["--species", "name", "--json", "--out", tmp_path / "out"]
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1", "silence_logs": 50}
    with LocalCluster(n_workers=1, **options) as cluster:
        assert main([*map(str, line), "--scheduler", cluster.scheduler_address]) == 0
    table = pd.DataFrame(json.loads(capsys.readouterr().out)["table"]).T
    local = sr.map_all_species(land.records, land.predictors, species="name")
    assert table["estimate"].tolist() == pytest.approx(local.table["estimate"].tolist())


@pytest.mark.parametrize(
    "words", [("Y", "N"), ("P", "A"), (1, -1), (True, False), ("detected", "not detected")]
)
def test_absences_in_any_usual_coding_are_left_out(words, land):
    is_beech = land.records["name"] == "Fagus sylvatica"
    records = land.records.assign(Presence=np.where(is_beech, *words))
    found = sr.map_species(records, land.predictors, model="linear")
    assert (found.n_presences, counts(found)) == (150, {"marked absent": 300})
    with pytest.raises(sr.InputError, match="'Presence' holds maybe"):
        sr.map_species(records.assign(Presence="maybe"), land.predictors)


def test_a_darwin_core_archive_with_records_of_a_genus(land, tmp_path):
    degrees = land.records.to_crs(4326).get_coordinates()
    table = pd.DataFrame(
        {"gbifID": range(450), "decimalLatitude": degrees["y"], "decimalLongitude": degrees["x"]}
    )
    table["species"] = land.beech["name"]
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        for name in ("meta.xml", "citations.txt", "verbatim.txt"):
            archive.writestr(name, "a,b\n1,2")
        archive.writestr("occurrence.txt", table.to_csv(sep="\t", index=False))
    found = sr.map_species(tmp_path / "archive.zip", land.predictors, model="linear")
    assert (found.n_presences, counts(found)) == (150, {"not named to species": 300})


def test_what_would_flatter_a_map_is_named(beech, land, write_raster, tmp_path):
    assert beech.verdict == "caution"
    assert "only 3 species" in " ".join(beech.reasons)
    with pytest.warns(UserWarning, match="same units"):
        beech.range_change(
            write_raster(tmp_path / "f.tif", {"heat": 1.8 * land.heat + 32, "towns": land.towns})
        )
    reused = land.records.assign(seen=land.records["name"] == "Fagus sylvatica")
    with pytest.raises(sr.InputError, match="records that the map was trained on"):
        sr.verify(beech, reused, label="seen")
