import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import spatialrisk as sr
from spatialrisk.patterns.window import uniform_points

CASES = [
    "clusters_l_shape",
    "cross_attracted",
    "cross_segregated",
    "duplicated_points",
    "hardcore",
    "jittered_grid",
    "matern_tight",
]
CASES += ["poisson_polygon_hole", "poisson_square", "poisson_utm_rectangle", "thomas_loose"]
ISLANDS = shapely.box(0, 0, 6, 10) - shapely.box(2, 2, 4, 5) | shapely.Polygon([(7, 0), (10, 1), (9, 10)])


@pytest.mark.parametrize("case", CASES)
def test_matches_r(case, shared):
    folder = shared / "reference/lcf" / case
    expected, curve, points = (
        json.loads((folder / "expected.json").read_text()),
        *(pd.read_csv(folder / f"{name}.csv") for name in ("curve", "points")),
    )
    options = {"window": shapely.from_wkt((folder / "window.wkt").read_text())}
    if "type" in points:
        points, options["other"] = (points[points["type"] == expected[side]] for side in ("type_i", "type_j"))
    found, compared = sr.lcf(points, **options), curve["r"] >= expected["from"]
    np.testing.assert_allclose(found.r, curve["r"], 1e-9)
    np.testing.assert_allclose(found.k, curve["K_isotropic"], 1e-7)
    assert abs(found.auc - expected["auc"]) < expected["auc_tolerance"]
    assert np.abs(found.lcf - curve["lcf"])[compared].mean() < expected["curve_mean_abs_tolerance"]
    moved = sr.lcf(points, correction="translation", **options).k
    np.testing.assert_allclose(
        moved, curve["K_translation"], 1e-7 if expected["window_type"] == "rectangle" else 0.01
    )


@pytest.mark.parametrize(
    "window", [ISLANDS, shapely.Point(5, 5).buffer(5, quad_segs=100), shapely.box(0, 0, 10, 10)]
)
@pytest.mark.parametrize("correction", ["isotropic", "translation"])
def test_k_equals_clipped_geometry(window, correction, rng):
    xy = rng.uniform(0, 10, (45, 2))
    xy = np.vstack(
        [xy[shapely.contains_xy(window, *xy.T)], shapely.get_coordinates(window)[:1]]
    )  # one on the edge
    found = sr.lcf(xy, window=window, correction=correction)
    total = 0
    for a, b in ((a, b) for a in xy for b in xy if 0 < np.hypot(*(a - b)) <= found.r[-1]):
        circle = shapely.Point(a).buffer(np.hypot(*(a - b)), quad_segs=200).exterior
        moved = shapely.transform(window, lambda points, shift=b - a: points + shift)
        total += (
            circle.length / (circle & window).length
            if correction == "isotropic"
            else window.area / (moved & window).area
        )
    assert found.k[-1] == pytest.approx(total * window.area / (len(xy) * (len(xy) - 1)), rel=3e-3)


@pytest.mark.parametrize("dimensions", [1, 2, 3, 5])
def test_random_is_zero_and_clusters_are_high_in_any_dimension(dimensions, rng):
    assert abs(sr.lcf(rng.random((6000, dimensions))).auc) < 0.15 * (dimensions > 3) + 0.03
    clusters = np.repeat(rng.random((4, dimensions)), 100, axis=0) + rng.normal(0, 0.002, (400, dimensions))
    assert sr.lcf(clusters).auc > 0.5


def test_degrees_across_the_antimeridian_score_like_metres(rng):
    metres = np.repeat(rng.uniform(-3e5, 3e5, (30, 2)), 15, axis=0) + rng.normal(0, 1e4, (450, 2))
    crs, box = "+proj=laea +lon_0=180 +lat_0=65", shapely.box(-4e5, -4e5, 4e5, 4e5)
    points = gpd.GeoSeries(shapely.points(metres), crs=crs).to_crs(4326)
    window = shapely.transform(
        gpd.GeoSeries([box.segmentize(1e4)], crs=crs).to_crs(4326)[0], lambda xy: xy % 360
    )
    assert sr.lcf(points, window=window, r_max=1e5).auc == pytest.approx(
        sr.lcf(metres, window=box, r_max=1e5).auc, abs=0.005
    )
    assert sr.lcf(points).r[-1] == pytest.approx(1.6e5, rel=0.25)


def test_groups_features_and_envelope(rng):
    tight = np.repeat(rng.random((5, 2)), 40, axis=0) + rng.normal(0, 0.004, (200, 2))
    table = pd.DataFrame(np.vstack([tight, rng.random((203, 2))]), columns=["x", "y"]).assign(
        image=["a"] * 200 + ["b"] * 200 + ["c"] * 3
    )
    found = sr.lcf(table, by="image", simulations=9)
    assert list(found.table["pattern"].str[:10]) == ["clustered", "close to r", "not scored"]
    assert found.groups["a"].auc_envelope[1] < 0.15 < found.groups["a"].auc
    assert len(found.plot().lines) == 4
    assert sr.lcf(table[:200].assign(a=tight[:, 0] * 1e6, b=tight[:, 1]), features=["a", "b"]).auc > 0.5


@pytest.mark.parametrize(
    ("points", "window", "message"),
    [
        (np.eye(9, 2), None, "at least 10"),
        (np.ones((20, 2)), None, "equal"),
        (np.arange(40.0).reshape(20, 2), None, "line"),
        (np.arange(40.0).reshape(20, 2) ** 2, shapely.box(0, 0, 9, 9), "outside the window"),
        (
            np.arange(40.0).reshape(20, 2) ** 2,
            shapely.Polygon([(0, 0), (1, 1), (1, 0), (0, 1)]),
            "invalid polygon",
        ),
    ],
)
def test_bad_input_is_named(points, window, message):
    with pytest.raises(sr.InputError, match=message):
        sr.lcf(points, window=window)


def test_small_tight_groups_are_clustered_though_the_mean_hides_them(rng):
    found = sr.lcf(rng.random((200, 2)).repeat(5, axis=0) + rng.normal(0, 0.004, (1000, 2)))
    assert found.auc < 0.15
    assert found.pattern == "clustered"
    assert "clustered at some distances" in " ".join(str(found).split())


@pytest.mark.parametrize("radius", [5, 30, 100])
def test_a_window_of_islands_does_not_make_points_clustered(radius, rng):
    islands = [shapely.Point(x, y).buffer(radius) for x in (0, 400, 1000) for y in (0, 500, 900)]
    window = shapely.union_all(islands)
    assert sr.lcf(uniform_points(window, 400, rng), window=window).pattern == "close to random"
    on_two = uniform_points(shapely.union_all(islands[:2]), 400, rng)
    assert sr.lcf(on_two, window=window).pattern == "clustered"


def test_scattered_fragments_keep_the_usual_radius(rng):
    corners = rng.random((1500, 2)) * 1000
    window = shapely.union_all(shapely.box(*corners.T, *(corners + 12).T))
    assert sr.lcf(uniform_points(window, 100, rng), window=window).r[-1] > 245


@pytest.mark.parametrize("n", [10, 30, 300])
def test_random_points_have_no_clumps_even_on_a_rasters_cells(n, rng):
    assert not any(sr.lcf(rng.integers(40, size=(n, 2)) + 0.5).has_clumps for _ in range(30))


def test_few_points_need_a_stronger_pattern(rng):
    window = shapely.box(0, 0, 1, 1)
    patterns = [sr.lcf(rng.random((12, 2)), window=window).pattern for _ in range(60)]
    assert patterns.count("close to random") >= 52
    assert sr.lcf(rng.normal(0.5, 0.01, (12, 2)), window=window).pattern == "clustered"


def test_a_triangular_lattice_has_no_clumps():
    row, column = np.mgrid[:20, :20].reshape(2, -1)
    assert not sr.lcf(np.column_stack([column + row % 2 / 2, row * 3**0.5 / 2])).has_clumps
