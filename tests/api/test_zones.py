"""A zone's name, ground and hectares, against geometry alone."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine
from pyproj import Geod

import spatialrisk as sr
from spatialrisk.geo.grid import Grid
from spatialrisk.geo.ground import cell_areas
from spatialrisk.io.layers.polygons import as_polygons, shapes_in
from spatialrisk.units import per_area

QUICK = {"label": "biomass", "compare": False, "max_refits": 3, "threshold_folds": "random"}
HECTARES = 1 / 0.9996**2  # of a cell on UTM's central meridian
STRIPS = shapely.box([501_000, 502_000, 504_000], 5_000_000, [502_000, 504_000, 507_000], 5_001_000)


def totals_of(scene, zones, **options):
    return sr.assess(scene.plots, map_raster=scene.map, zones=zones, **QUICK, **options).totals.set_index(
        "zone"
    )


def hectares_by_zone(scene, columns, shapes=STRIPS, **options):
    totals = totals_of(scene, gpd.GeoDataFrame(columns, geometry=list(shapes), crs=32632), **options)
    return (totals["area_ha"][1:] / HECTARES).round().to_dict()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"district": [3, 1, 2]}, {"3": 100, "1": 200, "2": 300}),
        ({"area_ha": [100, 200, 300], "code": [30.0, 10.0, 20.0]}, {"30": 100, "10": 200, "20": 300}),
        ({"id": [1, 2, 3], "name": ["A", "B", "A "]}, {"A": 400, "B": 200}),
        ({"country": ["Peru"] * 3, "region": [7, 5, 5]}, {"7": 100, "5": 500}),
        ({"name": ["A", " ", "C"]}, {"A": 100, "unnamed (row 2)": 200, "C": 300}),
        ({}, {"1": 100, "2": 200, "3": 300}),
    ],
)
def test_a_zone_keeps_its_own_name(columns, expected, scene):
    assert hectares_by_zone(scene, columns) == expected


def test_the_column_of_names_can_be_chosen_and_must_be_where_it_is_unclear(scene):
    columns = {"owner": ["x", "x", "y"], "use": ["wood", "crop", "wood"]}
    assert hectares_by_zone(scene, columns, zone_name="use") == {"wood": 400, "crop": 200}
    with pytest.raises(sr.InputError, match="choose one with zone_name="):
        hectares_by_zone(scene, columns)
    with pytest.raises(sr.InputError, match="both 'Wood' and 'wood'"):
        hectares_by_zone(scene, {"name": ["Wood", "wood", "wood"]})
    with pytest.raises(sr.InputError, match="pass them with zones="):
        totals_of(scene, None, zone_name="use")


def test_broken_polygons_are_mended_and_named(scene):
    bow_tie = shapely.Polygon([(501e3, 5000e3), (503e3, 5002e3), (503e3, 5000e3), (501e3, 5002e3)])
    zones = gpd.GeoDataFrame({"name": ["gone", "bow"]}, geometry=[None, bow_tie], crs=32632)
    found = sr.assess(scene.plots, map_raster=scene.map, zones=zones, **QUICK)
    assert found.totals["area_ha"][1] == pytest.approx(200 * HECTARES, rel=1e-4)
    assert "no geometry were left out: row 1" in " ".join(found.notes)
    assert "were repaired: row 2" in " ".join(found.notes)


@pytest.mark.parametrize("seed", range(3))
def test_each_cells_share_is_its_overlap_on_a_rotated_grid(seed):
    rng = np.random.default_rng(seed)
    grid = Grid(None, Affine.rotation(20 * seed) @ Affine(3, 0, -10, 0, -2, 10), 9, 7)
    shape = shapely.multipoints(rng.normal(0, 9, (6, 2))).convex_hull - shapely.Point(0, 0).buffer(2)
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    cells = [
        shapely.Polygon([grid.transform @ (column + x, row + y) for x, y in corners])
        for row, column in np.ndindex(9, 7)
    ]
    np.testing.assert_allclose(
        grid.coverage(shape).ravel(), shapely.area(shapely.intersection(cells, shape)) / 6, atol=1e-5
    )


@pytest.mark.parametrize("area", [None, shapely.Point(503_000, 5_003_000).buffer(2777)])
@pytest.mark.parametrize("crs", [32632, 4326])
def test_zones_that_tile_the_target_add_up_to_it(crs, area, scene, monkeypatch, rng):
    monkeypatch.setattr("spatialrisk.totals.zones._MOST_PREDICTED", 300)
    monkeypatch.setattr("spatialrisk.io.stacks.stack.Stack.chunk_shape", lambda *_: (32, 32))
    frame = shapely.box(499e3, 4999e3, 509e3, 5007e3)
    seeds = shapely.multipoints(rng.uniform(frame.bounds[:2], frame.bounds[2:], (60, 2)))
    tiles = (
        gpd.GeoSeries(shapely.get_parts(shapely.voronoi_polygons(seeds)), crs=32632).clip(frame).to_crs(crs)
    )
    found = sr.assess(scene.plots, scene.predictors, model="linear", zones=tiles, area=area, **QUICK)
    whole, zones = found.totals.iloc[0], found.totals[1:]
    assert zones["area_ha"].sum() == pytest.approx(whole["area_ha"], rel=1e-6)
    assert (zones["mapped"] * zones["area_ha"]).sum() == pytest.approx(
        whole["mapped"] * whole["area_ha"], rel=1e-6
    )
    assert zones["n_samples"].sum() == 300
    assert found.zones.crs == crs


def test_a_sample_on_a_border_is_in_one_zone(scene):
    west, south = np.mgrid[499_950:508_100:1000, 4_999_950:5_006_100:1000].reshape(2, -1)
    tiles = gpd.GeoSeries(shapely.box(west, south, west + 1000, south + 1000), crs=32632)
    assert totals_of(scene, tiles)["n_samples"][1:].sum() == 300


def test_a_strip_between_the_cells_centres_has_its_own_ground(scene):
    strip = shapely.box(502_080, 5_001_000, 502_110, 5_004_000)
    mean = scene.mapped[20:50, 20:22].mean(axis=0) @ [2 / 3, 1 / 3]
    as_zone = totals_of(scene, gpd.GeoSeries([strip], crs=32632)).iloc[1]
    as_area = totals_of(scene, None, area=strip).iloc[0]
    for row in (as_zone, as_area):
        assert (row["area_ha"], row["mapped"]) == pytest.approx((9 * HECTARES, mean), rel=1e-5)
    with pytest.warns(UserWarning, match="only there"):
        drawn = sr.design_sample(scene.map, n=20, area=strip)
    assert drawn.within(strip).all()
    assert drawn["design_weight"].sum() == pytest.approx(9, rel=0.1)


def test_a_parcel_has_figures_in_a_target_that_is_only_an_area(scene, halves):
    parcel = gpd.GeoSeries([shapely.box(501_000, 5_001_000, 501_005, 5_001_010)], crs=32632)
    row = sr.assess(scene.plots, area=halves, zones=parcel, model="linear", **QUICK).totals.iloc[1]
    assert row["area_ha"] == pytest.approx(0.005 * HECTARES, rel=1e-4)
    assert row["low"] < scene.mapped[49, 10] < row["high"]


def lonlat(*bounds):
    return gpd.GeoSeries([shapely.box(*bounds).segmentize(0.05)], crs=4326)


FIJI = lonlat(179.5, -18, 180.5, -17)
CAP = lonlat(-180, 80, 180, 90)
WORLD = gpd.GeoSeries([shapely.box(-180, -90, 180, 90)], crs=4326)
CUT_FIJI = gpd.GeoSeries([lonlat(179.5, -18, 180, -17)[0] | lonlat(-180, -18, -179.5, -17)[0]], crs=4326)
ROUND_THE_POLE = gpd.GeoSeries.from_xy(np.arange(0, 360, 0.25), np.full(1440, 80), crs=4326).to_crs(3413)
FIJI_GRIDS = [
    (4326, Affine(0.1, 0, 178, 0, -0.1, -15), 40, 40),
    (4326, Affine(1, 0, -180, 0, -1, 90), 180, 360),
    (4326, Affine(1, 0, 0, 0, -1, 90), 180, 360),
    (3460, Affine(1e4, 0, 1.9e6, 0, -1e4, 4.1e6), 40, 40),
    (32701, Affine(1e4, 0, 0, 0, -1e4, 8.2e6), 40, 40),
    (6933, Affine(34735.0608, 0, -17367530.4, 0, -36e3, 7.2e6), 400, 1000),
]
POLAR_GRIDS = [
    (4326, Affine(1, 0, -180, 0, -0.25, 90), 60, 360),
    (4326, Affine(1, 0, 0, 0, -0.25, 90), 60, 360),
    (3413, Affine(5e4, 0, -2e6, 0, -5e4, 2e6), 80, 80),
    (6931, Affine(5e4, 0, -9e6, 0, -5e4, 9e6), 360, 360),
]


def ground_on(grid, shapes):
    grid = Grid(gpd.GeoSeries(crs=grid[0]).crs, *grid[1:])
    shape = shapes_in(as_polygons(shapes, "it"), grid.crs, grid.outline().bounds, "it")[0]
    areas = cell_areas(grid).at(np.arange(grid.height), np.arange(grid.width))
    return (grid.coverage(shape) * areas).sum(), areas.sum()


@pytest.mark.parametrize("grid", FIJI_GRIDS)
def test_ground_across_180_degrees(grid):
    expected = abs(Geod(ellps="WGS84").geometry_area_perimeter(FIJI[0])[0])
    uncut = FIJI.to_crs(3460).to_crs(4326)
    dense = FIJI.to_crs(3460).segmentize(90).to_crs(4326)
    four_corners = gpd.GeoSeries([shapely.box(179.5, -18, -179.5, -17)], crs=4326)
    for shapes in (FIJI, CUT_FIJI, uncut, dense, four_corners, FIJI.to_crs(3460), FIJI.to_crs(3832)):
        assert ground_on(grid, shapes)[0] == pytest.approx(expected, rel=2e-3)
    covered, whole = ground_on(grid, WORLD)
    assert covered == pytest.approx(whole, rel=1e-4)
    assert ground_on(grid, WORLD.scale(0.9999, 0.9))[0] == pytest.approx(whole, rel=0.02)


@pytest.mark.parametrize("grid", POLAR_GRIDS)
def test_ground_around_a_pole(grid):
    expected = abs(Geod(ellps="WGS84").polygon_area_perimeter(np.arange(0, 360, 0.25), np.full(1440, 80))[0])
    disc = gpd.GeoSeries([shapely.Polygon(ROUND_THE_POLE)], crs=3413)
    for shapes in (CAP, disc, disc.to_crs(4326)):
        assert ground_on(grid, shapes)[0] == pytest.approx(expected, rel=2e-3)
    ring = disc.difference(disc.scale(0.5, 0.5))
    assert ground_on(grid, ring)[0] == pytest.approx(0.75 * expected, rel=0.01)


def test_a_column_at_both_ends_of_the_world_counts_once(write_raster, tmp_path, rng):
    path = write_raster(
        tmp_path / "map.tif", {"m": rng.random((18, 37))}, Affine(10, 0, -185, 0, -10, 90), 4326
    )
    plots = pd.DataFrame({"lon": np.arange(30), "lat": 5, "biomass": rng.random(30)})
    totals = sr.assess(plots, map_raster=path, crs=4326, zones=WORLD, **QUICK).totals
    assert list(totals["area_ha"]) == pytest.approx([5.10066e10] * 2, rel=1e-3)


def test_bounds_may_cross_180_degrees():
    assert (
        as_polygons((179.5, -18, -179.5, -17), "it").geometry[0].equals(shapely.box(179.5, -18, 180.5, -17))
    )


def test_of_a_worldwide_layer_only_the_zone_at_the_map_gets_any(scene, labelled, tmp_path):
    west, south = np.mgrid[-180:180:30, -90:90:30].reshape(2, -1)
    world = gpd.GeoDataFrame(
        {"name": pd.Series(west).astype(str) + "/" + south.astype(str)},
        geometry=shapely.box(west, south, west + 30, south + 30),
        crs=4326,
    )
    found = sr.assess(scene.plots, map_raster=scene.map, zones=world, **QUICK)
    verified = sr.verify(
        found.save(tmp_path / "out"), labelled(sr.design_sample(found, n=30)), label="biomass"
    )
    for result, n_samples in ((found, 300), (verified, 330)):
        totals = result.totals.set_index("zone").query("area_ha > 0")
        assert list(totals.index) == ["all", "0/30"]
        assert totals["area_ha"]["0/30"] == pytest.approx(totals["area_ha"]["all"])
        assert totals["n_samples"]["0/30"] == n_samples


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("t/ha", (1, "t")),
        ("Mg C ha⁻¹ yr⁻¹", (1, "Mg C yr-1")),
        ("m²/ha", (1, "m2")),
        ("kg/m²", (1e4, "kg")),
        ("g C m-2 d-1", (1e4, "g C d-1")),
        ("t/(ha·yr)", (1, "t/yr")),
        ("people per sq km", (0.01, "people")),
        ("stems / 400 m^2", (25, "stems")),
        ("people/sq mi", (0.00386102, "people")),
        *((unit, None) for unit in ("log(t/ha)", "ln t/ha", "(t/ha)^2", "% per ha", "ind/1.000 m2")),
        ("bu/acre", (2.4710538, "bu")),
        *(
            (unit, None)
            for unit in ("pH", "%", "kg/m3", "mm", "m2", "ha", "mg/kg", "m/s", "kg m-3", "t/harvest")
        ),
    ],
)
def test_units_per_area(unit, expected):
    assert per_area(unit) == (expected and (pytest.approx(expected[0]), expected[1]))


def test_an_amount_has_a_total_only_in_a_unit_per_area(scene, labelled):
    for unit in (None, "pH"):
        assert "total" not in totals_of(scene, None, unit=unit)
    found = sr.assess(scene.plots, map_raster=scene.map, unit="kg/m2", **QUICK)
    verified = sr.verify(found, labelled(sr.design_sample(found, n=30)), label="biomass")
    for result in (found, verified):
        row = result.totals.iloc[0]
        assert row["total"] == pytest.approx(row["mean"] * scene.valid.sum() * HECTARES * 1e4, rel=1e-4)
        assert "total (kg)" in repr(result)
        assert " kg/m2 (90% interval" in repr(result)
        assert repr(result).isascii()  # so that any console can print it
    with pytest.raises(sr.InputError, match="unit= is for amounts"):
        sr.assess(scene.plots, scene.predictors, label="cover", unit="ha")
