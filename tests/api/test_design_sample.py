import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine
from scipy.spatial import cKDTree

import spatialrisk as sr

LEGEND = "1=grass,2=forêt"


@pytest.fixture(scope="module")
def points(scene, labelled):
    return labelled(sr.design_sample(scene.class_map, n=120, allocation="equal"))


@pytest.fixture(scope="module")
def assess(scene):
    def assess(samples, **options):
        return sr.assess(
            samples, label="cover", map_raster=scene.class_map, legend=LEGEND, compare=False, **options
        )

    return assess


@pytest.fixture(scope="module")
def clean(assess, points):
    return assess(points)


def test_olofssons_example_from_a_map(write_raster, tmp_path):
    classes = np.repeat([1, 2, 3, 4], [800, 600, 12_800, 25_800]).reshape(200, 200).astype("uint8")
    path = write_raster(tmp_path / "map.tif", {"change": classes})
    drawn = sr.design_sample(path, precision=0.01, accuracy="1=0.7,2=0.6,3=0.9,4=0.95", minimum=50)
    assert len(drawn) == 641
    assert list(drawn["stratum"].value_counts().sort_index())[:2] == [50, 50]
    np.testing.assert_allclose(
        drawn.groupby("stratum")["design_weight"].sum(), np.bincount(classes.ravel())[1:], 1e-4
    )
    assert 0.01 < drawn.attrs["precision"] < 0.0105
    assert "standard error of 1.03 percentage points" in drawn.attrs["summary"]


def test_a_sample_is_seeded_spread_and_in_random_order(scene, points, monkeypatch, rng):
    assert list(points["id"]) == list(range(1, 121))
    assert 30 < (points["stratum"].to_numpy()[1:] != points["stratum"].to_numpy()[:-1]).sum() < 90
    assert points.geometry.is_unique
    np.testing.assert_allclose(
        points.to_crs(4326).get_coordinates(), points[["longitude", "latitude"]], atol=1e-8
    )
    monkeypatch.setattr("spatialrisk.io.stacks.stack._CHUNK_VALUES", 1)
    assert sr.design_sample(scene.class_map, n=120, allocation="equal").geometry.equals(points.geometry)
    assert not sr.design_sample(scene.class_map, n=120, random_state=1).geometry.equals(points.geometry)
    cells = np.column_stack(scene.transform @ (np.argwhere(scene.valid)[:, ::-1].T + 0.5))
    spread = sr.design_sample(scene.map, n=100, strata="none").get_coordinates()
    at_random = [cKDTree(rng.choice(cells, 100)).query(cells)[0].mean() for _ in range(20)]
    assert cKDTree(spread).query(cells)[0].mean() < min(at_random)


def test_weights_in_degrees_stand_for_ground(write_raster, tmp_path):
    latitude = np.repeat(np.arange(79.75, 0, -0.5), 40).reshape(160, 40)
    path = write_raster(tmp_path / "map.tif", {"v": latitude}, Affine(0.5, 0, 170, 0, -0.5, 80), crs=4326)
    truth = np.average(latitude, weights=np.cos(np.radians(latitude)))
    for strata in (None, "none"):
        drawn = sr.design_sample(path, n=400, strata=strata)
        assert np.average(drawn["mapped"], weights=drawn["design_weight"]) == pytest.approx(truth, abs=0.6)
    assert drawn["longitude"].abs().max() <= 180


def test_amounts_get_strata_by_value(scene):
    drawn = sr.design_sample(scene.map, n=100)
    ranges = drawn.groupby("stratum")["mapped"].agg(["min", "max", "size"])
    assert list(ranges["size"]) == [20] * 5
    assert (ranges["max"].to_numpy()[:-1] < ranges["min"].to_numpy()[1:]).all()
    values = scene.mapped[scene.valid]
    assert len(sr.design_sample(scene.map, precision=0.05)) == np.ceil(
        (values.std() / values.mean() / 0.05) ** 2
    )


def test_maps_of_mostly_zeros_and_about_zero(write_raster, tmp_path, rng):
    sparse = write_raster(tmp_path / "sparse.tif", {"v": rng.random((40, 40)) * (rng.random((40, 40)) > 0.9)})
    assert list(sr.design_sample(sparse, n=60).groupby("stratum")["mapped"].min() > 0) == [False, True]
    drawn = sr.design_sample(
        write_raster(tmp_path / "change.tif", {"v": rng.normal(size=(40, 40))}), precision=0.1
    )
    assert (len(drawn), "of the map's standard deviation" in drawn.attrs["summary"]) == (100, True)


def test_a_legend_names_the_classes(scene):
    drawn = sr.design_sample(scene.class_map, n=20, legend=LEGEND, accuracy={"grass": 0.5, "forêt": 0.99})
    assert drawn["mapped"].equals(drawn["stratum"])
    assert drawn["stratum"].value_counts().to_dict() == {"grass": 15, "forêt": 5}
    assert set(sr.design_sample(scene.class_map, n=20, legend="1=land,2=land")["stratum"]) == {
        "land (1)",
        "land (2)",
    }


def test_an_area_alone(halves):
    drawn = sr.design_sample(halves.to_crs(4326), n=40)
    assert drawn["design_weight"].sum() == pytest.approx(4800, rel=2e-3)
    assert 18 <= drawn.to_crs(32632).within(halves.geometry[0]).sum() <= 22


def test_a_blind_sheet_does_not_betray_the_map(scene, labelled, assess):
    blind = sr.design_sample(scene.class_map, n=60, blind=True)
    assert "mapped" not in blind
    for name in blind:  # no column sorts the points into groups
        assert blind[name].nunique() in (0, 1, 60) or name in ("longitude", "latitude")
    words = blind["design"].str.split(expand=True)
    assert list(words.nunique()) == [1] * (words.shape[1] - 1) + [60]
    assert blind["design"].str.len().nunique() == 1
    opened = sr.design_sample(scene.class_map, n=60)
    found = assess(labelled(blind))
    assert found.interval == assess(labelled(opened)).interval
    np.testing.assert_allclose(found.samples["design_weight"], opened["design_weight"])
    with pytest.raises(sr.InputError, match="blind sheet has lost its column 'design'"):
        assess(labelled(blind).drop(columns="design"))
    with pytest.raises(sr.InputError, match=r"was changed \(id 1, 2"):
        assess(labelled(blind).assign(design=blind["design"].str[:-1]))


def as_table(points):
    return pd.DataFrame(points.drop(columns="geometry"))


TRIPS = {
    "sheet.csv": lambda points, path: as_table(points).sort_values("cover").to_csv(path, index=False),
    "german.csv": lambda points, path: (
        as_table(points).round(6).to_csv(path, sep=";", decimal=",", encoding="cp1252")
    ),
    "with_shapes.csv": lambda points, path: points.to_csv(path),
    "with_xy.csv": lambda points, path: points.join(points.get_coordinates()).pipe(as_table).to_csv(path),
    "sheet.xlsx": lambda points, path: (
        as_table(points).round({"design_weight": 2}).to_excel(path, index=False)
    ),
    "capitals.csv": lambda points, path: (
        as_table(points).rename(columns=lambda name: name if name == "cover" else name.upper()).to_csv(path)
    ),
    "short_names.shp": lambda points, path: points.to_file(path),
}


@pytest.mark.filterwarnings("ignore:Column names longer", "ignore:Normalized")
@pytest.mark.parametrize("name", TRIPS)
def test_the_design_survives_a_trip(name, points, assess, clean, tmp_path):
    TRIPS[name](points, tmp_path / name)
    found = assess(tmp_path / name)
    assert (found.method, found.verdict) == ("design", clean.verdict)
    assert found.estimate == pytest.approx(clean.estimate, rel=1e-3)
    np.testing.assert_allclose(found.totals["total"], clean.totals["total"], rtol=1e-3)
    assert not any("taken from" in note for note in found.notes)


def test_a_sheet_without_its_tag_is_still_a_design(points, assess, clean):
    assert assess(points.drop(columns="design")).estimate == pytest.approx(clean.estimate)
    edited = points.assign(design=points["design"].mask(points["stratum"] == "1", "cloudy"))
    assert assess(edited).estimate == pytest.approx(clean.estimate)
    with pytest.raises(sr.InputError, match="'design_weight' is lost"):
        assess(points.drop(columns="design_weight"))


@pytest.mark.parametrize("deleted", [False, True])
def test_blank_or_deleted_rows_do_not_tilt_the_strata(deleted, points, assess):
    lost = (points["stratum"] == "1") & (points["id"] % 3 > 0)
    found = assess(points[~lost] if deleted else points.assign(cover=points["cover"].mask(lost)))
    kept = points[~lost].drop(columns=["design", "design_weight"])
    assert found.estimate == pytest.approx(assess(kept, strata="map").estimate, rel=1e-4)
    assert found.verdict != "reliable"
    assert f"{lost.sum()} samples were left out, of the design's 120" in " ".join(found.reasons)


def test_half_a_sheet_is_sound_only_if_it_was_filled_from_the_top(points, assess):
    from_the_top = assess(points.assign(cover=points["cover"].where(points["id"] <= 60)))
    assert from_the_top.verdict == "caution"
    assert "biases nothing" in " ".join(from_the_top.reasons)
    assert assess(points.assign(cover=points["cover"].where(points["id"] % 2 == 0))).verdict == "unreliable"


def test_points_on_training_locations_are_in_the_verdict(points, assess):
    assert "2 on a training location), too few" in " ".join(assess(points, training=points[:2]).reasons)
    many = assess(points, training=points[:12])
    assert many.verdict == "caution"
    assert "12 on a training location), which biases" in " ".join(many.reasons)


def test_rows_without_a_weight_are_set_aside_by_name(points, assess, clean, scene):
    extra = scene.plots[["cover", "geometry"]][:3].assign(id=["a", "b", "c"])
    found = assess(pd.concat([points, extra], ignore_index=True))
    assert found.estimate == pytest.approx(clean.estimate)
    assert "were set aside: id a, b, c." in " ".join(found.notes)


def test_a_spoilt_sheet_is_refused(points, assess, scene, labelled):
    other = labelled(sr.design_sample(scene.class_map, n=20))
    faults = {
        "no usable sample in the stratum 2": points.assign(
            cover=points["cover"].where(points["stratum"] == "1")
        ),
        "Every row of a stratum has gone": points[points["stratum"] == "1"],
        r"more than once \(id 5\)": pd.concat([points, points[4:5]]),
        r"not drawn with it \(id 500\)": pd.concat([points, other[:1].assign(id=500, design=None)]),
        "2 different samples": pd.concat([points, other]),
    }
    for message, sheet in faults.items():
        with pytest.raises(sr.InputError, match=message):
            assess(sheet)


def test_conclusions_hold_only_in_the_accessible_area(scene, labelled, halves, assess):
    with pytest.warns(UserWarning, match="hold only there"):
        drawn = labelled(sr.design_sample(scene.class_map, n=100, area=halves[1:].to_crs(4326)))
    assert drawn.geometry.x.min() > 504_000
    truth = np.sum(scene.biomass[:, 40:] > 4)
    uncut = assess(drawn)
    assert "drawn from 50% of the target" in " ".join(uncut.reasons)
    for found in (uncut, assess(drawn, area=halves[1:])):
        forest = found.totals.iloc[0]
        assert forest["area_ha"] == pytest.approx(2400, rel=2e-3)
        assert forest["total"] == pytest.approx(truth, rel=0.08)
        assert "hold only there" in " ".join(found.notes)
    assert "of the target" not in " ".join(found.reasons)


def test_an_assessment_guides_the_sample_live_or_saved(assessed, saved):
    drawn = sr.design_sample(assessed, n=400)
    pd.testing.assert_frame_equal(drawn, sr.design_sample(saved, n=400))
    assert drawn.geometry.x.mean() > 505_000  # the east is noisy
    assert np.average(drawn.geometry.x, weights=drawn["design_weight"]) == pytest.approx(504_030, abs=150)
    assert len(sr.design_sample(assessed, precision=drawn.attrs["precision"])) == 400


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either n="),
        ({"n": 10, "precision": 0.1}, "either n="),
        ({"n": 5000}, "only 4,760 cells"),
        ({"n": 10**6}, "from 1 to 100,000"),
        ({"n": 3}, "need 4 points"),
        ({"precision": 0.001}, r"out of reach: .* 4,760, give about 0.0058"),
        ({"precision": 5}, "between 0 and 1"),
        ({"n": 50, "minimum": 1}, "at least 2"),
        ({"n": 50, "allocation": "best"}, "choose from neyman"),
        ({"n": 50, "strata": "many"}, "strata= is classes"),
        ({"n": 50, "accuracy": {1: 0.9}}, "no value for the class 2"),
        ({"n": 50, "legend": "1=grass"}, "no name for the map's value 2"),
        ({"n": 50, "accuracy": 85}, "between 0 and 1"),
        ({"n": 50, "area": shapely.box(0, 0, 9, 9)}, "does not overlap"),
    ],
)
def test_bad_options(scene, options, message):
    with pytest.raises(sr.InputError, match=message):
        sr.design_sample(scene.class_map, **options)


def test_bad_sources(scene, assessed):
    with pytest.raises(sr.InputError, match="2 bands"):
        sr.design_sample(scene.predictors, n=20)
    with pytest.raises(sr.InputError, match="must be a polygon"):
        sr.design_sample(scene.samples, n=20)
    with pytest.raises(sr.InputError, match="strata= is for a sample of a map"):
        sr.design_sample(assessed, n=20, strata=3)
    with pytest.raises(sr.InputError, match="holds no cell"):
        sr.design_sample(assessed, n=20, area=gpd.GeoSeries([shapely.box(0, 0, 9, 9)], crs=32632))
