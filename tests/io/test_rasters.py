import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rioxarray
import shapely
import xarray as xr
from affine import Affine
from pyproj import Geod, Transformer
from rasterio.windows import Window, subdivide

import spatialrisk as sr
from spatialrisk.geo.crs import Plane, as_crs
from spatialrisk.io.stacks import warping
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.scans.census import Bands, take_census
from spatialrisk.scans.extract import values_at


def census(rasters, size=500, area=None):
    return take_census(Stack.open(rasters), area, size, 0, lambda done: None, Bands())


def test_nodata_masks_scale_offset_and_names(write_raster, tmp_path):
    path = write_raster(tmp_path / "t.tif", {"heat": np.array([[1, -9], [3, 4]], "int16")}, nodata=-9)
    masked = write_raster(tmp_path / "wet.tif", {"": np.array([[1, 2], [np.inf, 4]], "float32")})
    with rasterio.open(path, "r+") as file, rasterio.open(masked, "r+") as other:
        file.scales, file.offsets = [0.5], [10]
        other.write_mask(np.array([[0, 255], [255, 255]], "uint8"))
    stack = sr.read_stack([path, masked])
    assert stack["heat"].chunks
    np.testing.assert_array_equal(stack["heat"], [[10.5, np.nan], [11.5, 12]])
    np.testing.assert_array_equal(stack["wet"], [[np.nan, 2], [np.nan, 4]])
    np.testing.assert_array_equal(sr.read_stack(rioxarray.open_rasterio(path))["heat"], stack["heat"])


@pytest.mark.parametrize("fill", [-3.4028235e38, 3.4e38, 9.96921e36, -np.inf])
def test_an_undeclared_fill_value_is_nodata_and_is_never_blended(fill, scene, write_raster, tmp_path):
    coarse = np.full((30, 40), 7, "float32")
    coarse[10:20, 10:20] = fill
    path = write_raster(tmp_path / "f.tif", {"filled": coarse}, scene.transform @ Affine.scale(2))
    np.testing.assert_array_equal(sr.read_stack(path)["filled"], np.where(coarse == 7, 7, np.nan))
    aligned = sr.read_stack([scene.predictors, path])["filled"].to_numpy()
    assert np.isnan(aligned[20:40, 20:40]).all()
    np.testing.assert_allclose(aligned[~np.isnan(aligned)], 7)


@pytest.mark.parametrize("most_values", [warping._MOST_VALUES, 3000])
def test_other_grids_are_aligned_and_classes_never_blended(
    most_values, scene, write_raster, tmp_path, monkeypatch, rng
):
    monkeypatch.setattr(warping, "_MOST_VALUES", most_values)
    degrees = Affine(0.001, 0, 8.9, 0, -0.001, 45.3)
    longitude = np.tile(8.9005 + 0.001 * np.arange(300), (300, 1))
    other = write_raster(
        tmp_path / "other.tif",
        {"lon": longitude, "soil": rng.choice([10.0, 50.0], (300, 300))},
        degrees,
        4326,
    )
    stack = sr.read_stack([scene.predictors, other], categorical=["soil"])
    expected = Transformer.from_crs(32632, 4326, always_xy=True).transform(
        *np.meshgrid(stack["x"], stack["y"])
    )[0]
    np.testing.assert_allclose(stack["lon"], expected, atol=2e-4)
    assert set(np.unique(stack["soil"])) == {10, 50}


def in_pieces(stack, side):
    grid = stack.grid
    out = np.empty((len(stack.bands), grid.height, grid.width))
    for window in subdivide(Window(0, 0, grid.width, grid.height), side, side):
        out[(slice(None), *window.toslices())] = stack.read(window)
    return out


@pytest.mark.parametrize(
    ("crs", "cell", "side"), [(4326, 0.3, 8), (4326, 0.01, 130), (4326, 0.002, 650), (32632, 500, 200)]
)
def test_warping_is_the_same_whatever_the_chunks_and_the_other_bands(
    crs, cell, side, write_raster, tmp_path, rng
):
    target = Affine(1000, 0, 600_000, 0, -1000, 6_700_000)
    first = write_raster(tmp_path / "a.tif", {"a": np.zeros((90, 90))}, target, 32632)
    x, y = Transformer.from_crs(32632, crs, always_xy=True).transform(*target @ (5, 5))
    place = Affine(cell, 0, x, 0, -cell, y)
    noise, gappy, codes = rng.random((3, side, side))
    gappy[gappy < 0.2] = np.nan
    other = write_raster(tmp_path / "b.tif", {"noise": noise, "gappy": gappy, "codes": codes}, place, crs)
    stack = Stack.open([first, other], categorical=["codes"])
    whole = in_pieces(stack, 90)
    np.testing.assert_allclose(in_pieces(stack, 37), whole, atol=1e-7)
    np.testing.assert_array_equal(in_pieces(stack.select(["gappy"]), 90)[0], whole[2])

    # A class is that of the cell under the centre, and so is a gap.
    centres = target @ tuple(np.mgrid[:90, :90][::-1] + 0.5)
    columns, rows = np.floor(~place @ Transformer.from_crs(32632, crs, always_xy=True).transform(*centres))
    held = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < side)
    under = rows[held].astype(int), columns[held].astype(int)
    np.testing.assert_array_equal(whole[3][held], codes[under])
    np.testing.assert_array_equal(np.isnan(whole[2][held]), np.isnan(gappy[under]))
    assert np.isnan(whole[3][~held]).all()


def test_a_much_finer_quantity_is_averaged_a_part_at_a_time(write_raster, tmp_path, rng, monkeypatch):
    monkeypatch.setattr(warping, "_MOST_VALUES", 50_000)
    place = Affine(10, 0, 500_000, 0, -10, 5_000_000)
    coarse = write_raster(tmp_path / "a.tif", {"a": np.zeros((10, 10))}, place @ Affine.scale(40))
    fine = write_raster(tmp_path / "b.tif", {"b": np.arange(400) + rng.normal(0, 10, (400, 400))}, place)
    found = sr.read_stack([coarse, fine])["b"][1:-1, 1:-1]
    np.testing.assert_allclose(found, np.tile(np.arange(59.5, 360, 40), (8, 1)), atol=0.6)


@pytest.mark.parametrize(
    ("crs", "target"),
    [
        (3031, Affine(5e4, 0, -1.5e6, 0, -5e4, 1.5e6)),  # around a pole
        (6931, Affine(3.2e5, 0, -9.6e6, 0, -3.2e5, 9.6e6)),  # with corners beyond the globe
    ],
)
def test_a_global_raster_is_found_under_any_projection(crs, target, write_raster, tmp_path):
    lon, lat = np.radians(np.meshgrid(np.arange(0.5, 360), np.arange(89.5, -90, -1)))
    wave = {"wave": np.sin(lon) * np.cos(lat)}
    world = write_raster(tmp_path / "b.tif", wave, Affine(1, 0, 0, 0, -1, 90), 4326)
    found = sr.read_stack([write_raster(tmp_path / "a.tif", {"a": np.zeros((60, 60))}, target, crs), world])
    lon, lat = Transformer.from_crs(crs, 4326, always_xy=True).transform(*np.meshgrid(found["x"], found["y"]))
    on_globe = np.isfinite(lon + lat)
    expected = np.sin(np.radians(lon[on_globe])) * np.cos(np.radians(lat[on_globe]))
    np.testing.assert_allclose(found["wave"].to_numpy()[on_globe], expected, atol=0.01)


def test_cells_far_beyond_a_projection_are_nodata(write_raster, tmp_path):
    world = write_raster(tmp_path / "a.tif", {"a": np.zeros((180, 360))}, Affine(1, 0, 0, 0, -1, 90), 4326)
    arctic = Affine(9e4, 0, -4e6, 0, -9e4, 4e6)
    found = in_pieces(
        Stack.open([world, write_raster(tmp_path / "b.tif", {"b": np.ones((90, 90))}, arctic, 3413)]), 47
    )
    np.testing.assert_allclose(found[1, :30], 1)
    assert np.isnan(found[1, 60:]).all()


def test_vrt_netcdf_and_xarray_give_the_geotiffs_values(scene, tmp_path):
    expected = sr.read_stack(scene.predictors).load()
    rasterio.shutil.copy(scene.predictors, tmp_path / "p.vrt", "VRT")
    expected.sortby("y").to_netcdf(tmp_path / "p.nc", engine="scipy")
    xy = scene.plots.get_coordinates().to_numpy()
    for form in (
        tmp_path / "p.vrt",
        tmp_path / "p.nc",
        expected,
        expected.sortby("y").chunk(20),
        expected.to_dataarray("band"),
    ):
        stack = Stack.open(form)
        assert stack.grid.crs.equals(as_crs(32632))
        np.testing.assert_array_equal(values_at(stack, xy)[0]["heat"], scene.heat[scene.at])


def test_geographic_cells_count_by_area():
    latitude = np.arange(79.75, 0, -0.5)
    grid = xr.DataArray(
        np.tile(latitude[:, None], 200),
        {"lat": latitude, "lon": np.arange(130.25, 230, 0.5)},
        ("lat", "lon"),
        name="north",
    )
    found = census(grid, 8000)
    assert np.mean(found.values["north"] < 30) == pytest.approx(0.5 / np.sin(np.radians(80)), abs=0.02)
    assert found.area == pytest.approx(
        abs(Geod(ellps="WGS84").geometry_area_perimeter(shapely.box(0, 0, 100, 80).segmentize(0.1))[0]),
        rel=1e-4,
    )
    assert values_at(Stack.open(grid), np.array([[-170, 10.1]]))[0]["north"][0] == 10.25
    assert census(grid, area=shapely.box(-175, 0, -170, 5)).cells == 100


def test_distance_crosses_the_antimeridian():
    xy = np.array([[179.9, 60], [-179.9, 60]])
    plane = Plane.around(as_crs(4326), xy)
    for points in (plane.metric(xy), plane.flat(xy)):
        assert np.linalg.norm(points[0] - points[1]) == pytest.approx(
            Geod(ellps="WGS84").inv(*xy.ravel())[2], rel=0.005
        )


def test_the_sample_of_cells_does_not_depend_on_the_files_layout(write_raster, tmp_path, rng):
    values = rng.random((700, 600)).astype("float32")
    values[:70] = np.nan
    striped, tiled = (
        census(write_raster(tmp_path / f"{tiled}.tif", {"a": values}, tiled=tiled)) for tiled in (False, True)
    )
    np.testing.assert_array_equal(striped.xy, tiled.xy)
    assert (tiled.cells, tiled.nodata_share, len(tiled.xy)) == (630 * 600, pytest.approx(0.1), 500)
