import numpy as np
import pytest
import shapely
from affine import Affine
from pyproj import CRS, Geod, Transformer

from spatialrisk.geo.areas import spread_over
from spatialrisk.geo.crs import Plane
from spatialrisk.geo.grid import Grid
from spatialrisk.geo.ground import cell_areas
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.scans.census import Bands, take_census

HALVES = np.repeat([1, 2], 800).reshape(40, 40).astype("uint8")


def ground(shape, crs):
    to_degrees = Transformer.from_crs(crs, 4326, always_xy=True).transform
    dense = shape.segmentize(shape.length / 4000)
    outline = shapely.transform(dense, to_degrees, interleaved=False)
    return abs(Geod(ellps="WGS84").geometry_area_perimeter(outline)[0])


def census(path, size=5000, area=None):
    stack = Stack.open(path)
    return take_census(stack, area, size, 0, lambda done: None, Bands(tallied=stack.names[0]))


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        (3857, Affine(30, 0, 1.6e6, 0, -30, 8.4e6)),
        (3857, Affine(1e5, 0, 0, 0, -1e5, 1.2e7)),
        (3857, Affine(2e4, 0, 0, 0, -2e4, 9e6) @ Affine.rotation(30)),
        (3413, Affine(5e4, 0, -1e6, 0, -5e4, 1.5e6)),
        (2264, Affine(100, 0, 2e6, 0, -100, 7e5)),
        (32660, Affine(5000, 0, 6e5, 0, -5000, 6e6)),
        (27572, Affine(1000, 0, 6e5, 0, -1000, 2.4e6)),
        (4807, Affine(0.1, 0, 0, 0, -0.1, 55)),
        (4326, Affine(0.5, 0, 0, 0, -0.5, 60) @ Affine.rotation(20)),
    ],
)
def test_class_areas_are_those_on_the_ground(crs, transform, write_raster, tmp_path):
    found = census(write_raster(tmp_path / "map.tif", {"map": HALVES}, transform, crs))
    for code, top in ((1, 0), (2, 20)):
        half = Grid(None, transform @ Affine.translation(0, top), 20, 40).outline()
        assert found.class_areas[code] == pytest.approx(ground(half, crs), rel=2e-4)
    assert found.nodata_share == 0


def test_a_site_grid_is_taken_at_its_word():
    site = CRS('LOCAL_CS["site",UNIT["foot",0.3048],AXIS["X",EAST],AXIS["Y",NORTH]]')
    areas = cell_areas(Grid(site, Affine.scale(10, -10), 5, 5)).at(np.arange(5), np.arange(5))
    np.testing.assert_allclose(areas, 3.048**2)


def test_a_world_map_may_have_corners_off_the_globe():
    grid = Grid(CRS("ESRI:54009"), Affine(1e5, 0, -1.81e7, 0, -1e5, 9.1e6), 182, 362)
    np.testing.assert_allclose(cell_areas(grid).at(np.arange(182), np.arange(362)), 1e10, rtol=0.01)


@pytest.mark.parametrize("crs", [32632, 3035])
def test_every_cell_is_drawn_where_the_scale_barely_varies(crs, write_raster, tmp_path):
    path = write_raster(tmp_path / "map.tif", {"map": HALVES}, Affine(15e3, 0, 2e5, 0, -15e3, 5e6), crs)
    assert len(census(path).xy) == HALVES.size


def test_cells_and_points_are_drawn_by_ground_area(write_raster, tmp_path, rng):
    values = np.kron(HALVES, np.ones((8, 8), "uint8"))
    path = write_raster(tmp_path / "map.tif", {"map": values}, Affine(25e3, 0, 0, 0, -25e3, 1.2e7), 3857)
    whole = shapely.box(0, 4e6, 8e6, 1.2e7)
    north = ground(shapely.box(0, 8e6, 8e6, 1.2e7), 3857) / ground(whole, 3857)
    points = spread_over(whole, 8000, Plane(CRS(3857), None), rng)
    assert len(points) == 8000
    for xy in (census(path, 8000).xy, points):
        assert np.mean(xy[:, 1] > 8e6) == pytest.approx(north, abs=0.015)
    assert len(census(path, area=shapely.box(0, 1.195e7, 1e5, 1.2e7)).xy) == 8


def test_points_are_even_in_grads(rng):
    plane = Plane.around(CRS(4807), np.array([[5.0, 50.0]]))
    xy = spread_over(shapely.box(0, 0, 10, 100), 8000, plane, rng)
    assert np.mean(xy[:, 1] < 100 / 3) == pytest.approx(0.5, abs=0.02)
