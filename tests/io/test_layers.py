import datetime
import gzip
import json
import shutil
from decimal import Decimal
from zipfile import ZipFile

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet
import pyogrio
import pytest
import rasterio
import shapely
from pyproj import CRS

import spatialrisk as sr
from spatialrisk.geo.crs import reprojected, seem_swapped
from spatialrisk.io.layers.opening import as_layer, is_layer, single_points
from spatialrisk.io.layers.polygons import as_polygons
from spatialrisk.io.output.destinations import Destination
from spatialrisk.io.output.layers import save_layer

pytestmark = pytest.mark.filterwarnings("error")
XY = [[15.5, 45.25], [16.0, 46.0], [17.0, 44.5]]


@pytest.fixture
def plots():
    return gpd.GeoDataFrame({"v": [1.5, 2.5, 4.0]}, geometry=shapely.points(XY), crs=4326)


def xy(layer):
    return layer.get_coordinates().to_numpy().tolist()


def geojson(point, **members):
    return json.dumps(members | shapely.geometry.mapping(point))


@pytest.mark.parametrize(
    ("name", "write", "epsg"),
    [
        (".geo", lambda point: geojson(point, geodesic=False), 4326),
        (
            ".geo",
            lambda point: geojson(point, crs={"type": "name", "properties": {"name": "EPSG:3035"}}),
            3035,
        ),
        ("WKT", lambda point: point.wkt, None),
        ("geom", lambda point: f"SRID=4258;{point.wkt}", 4258),
        ("geometry", lambda point: point.wkb_hex, None),
        (
            "the_geom",
            lambda point: shapely.to_wkb(shapely.set_srid(point, 4258), True, include_srid=True),
            4258,
        ),
    ],
)
def test_a_column_of_geometries_locates_the_rows(name, write, epsg, plots, tmp_path):
    pd.DataFrame({"v": plots["v"], name: map(write, plots.geometry)}).to_csv(tmp_path / "a.csv", index=False)
    layer = sr.read_points(tmp_path / "a.csv")
    assert list(layer) == ["v", "geometry"]
    assert xy(layer) == XY
    assert (layer.crs and layer.crs.to_epsg()) == epsg


def test_earth_engines_empty_multipoints_are_no_geometry():
    table = pd.DataFrame({"v": [1, 2], ".geo": '{"type":"MultiPoint","coordinates":[]}'})
    layer = as_layer(table, "it")
    assert list(layer) == ["v", "geometry"]
    assert layer.geometry.isna().all()
    assert layer.crs is None
    table.loc[0, ".geo"] = geojson(shapely.Point(1, 2))
    assert list(as_layer(table, "it").geometry) == [shapely.Point(1, 2), None]


def test_a_column_that_is_only_called_geometry_is_kept(plots, tmp_path):
    table = pd.DataFrame({"x": [1, 2], "y": [3, 4], "geometry": ["round", "square"]})
    assert list(as_layer(table, "it")["geometry_input"]) == ["round", "square"]
    content = json.loads(plots.to_json(drop_id=True))
    for feature in content["features"]:
        feature["properties"]["geometry"] = "round"
    (tmp_path / "a.geojson").write_text(json.dumps(content))
    layer = as_layer(tmp_path / "a.geojson", "it")
    assert list(layer["geometry_input"]) == ["round"] * 3
    assert xy(layer) == XY


@pytest.mark.parametrize(("name", "driver"), [("a.shp", None), ("a.gdb", "OpenFileGDB"), ("a.gpkg", None)])
def test_folders_and_zips_are_read(name, driver, plots, tmp_path):
    folder = tmp_path / "packed" / "survey"
    folder.mkdir(parents=True)
    plots.to_file(folder / name, driver=driver)
    (folder / "README.txt").write_text("Our plots")
    archive = shutil.make_archive(tmp_path / "survey", "zip", folder.parent)
    with ZipFile(archive, "a") as file:
        file.writestr(f"__MACOSX/survey/._{name}", "x")
    for source in (folder, folder / name, archive):
        assert is_layer(source)
        np.testing.assert_allclose(xy(sr.read_points(source)), XY)
    assert sr.read_points(archive).attrs == {"files": (archive,), "notes": ()}


def test_a_shapefile_lists_its_sidecars(plots, tmp_path):
    plots.to_file(tmp_path / "a.shp")
    assert set(sr.read_points(tmp_path / "a.shp").attrs["files"]) == set(map(str, tmp_path.iterdir()))


def test_packed_tables(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x;y\n1,5;2\n"))
    with ZipFile(tmp_path / "a.zip", "w") as file:
        file.writestr("data/plots.csv", "x,y\n1.5,2\n")
    for source in (tmp_path / "a.csv.gz", tmp_path / "a.zip"):
        assert is_layer(source)
        assert xy(sr.read_points(source)) == [[1.5, 2]]
    with ZipFile(tmp_path / "a.zip", "a") as file:
        file.writestr("data/cells.csv", "x,y\n3,4\n")
    with pytest.raises(sr.InputError, match="layers cells, plots"):
        sr.read_points(tmp_path / "a.zip")
    assert xy(sr.read_points(f"{tmp_path}/a.zip|layername=cells")) == [[3, 4]]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.gpx", {"driver": "GPX", "GPX_USE_EXTENSIONS": "YES"}),
        ("a.kmz", {"driver": "LIBKML"}),
        ("a.tab", {"driver": "MapInfo File"}),
        ("a.geojsonl", {"driver": "GeoJSONSeq"}),
    ],
)
def test_whatever_gdal_opens_as_vectors_is_a_layer(name, options, plots, tmp_path):
    plots.to_file(tmp_path / name, **options)
    assert is_layer(tmp_path / name)
    np.testing.assert_allclose(xy(sr.read_points(tmp_path / name)), XY, atol=1e-5)


@pytest.mark.parametrize("name", ["a.ods", "a.dbf"])
def test_tables_that_gdal_reads(name, tmp_path):
    table = pd.DataFrame(XY, columns=["x", "y"]).assign(code=["007", "008", "009"])
    pyogrio.write_dataframe(table, tmp_path / name, driver="ODS" if "ods" in name else "ESRI Shapefile")
    assert is_layer(tmp_path / name)
    pd.testing.assert_frame_equal(pd.DataFrame(sr.read_points(tmp_path / name)[list(table)]), table)


def test_rasters_in_containers_are_not_layers(plots, scene, tmp_path):
    path = tmp_path / "a.gpkg"
    grid = {"width": 2, "height": 2, "crs": "EPSG:4326", "transform": rasterio.Affine(1, 0, 5, 0, -1, 5)}
    with rasterio.open(path, "w", driver="GPKG", count=1, dtype="float32", **grid) as file:
        file.write(np.ones((1, 2, 2), "float32"))
    with ZipFile(tmp_path / "a.zip", "w") as file:
        file.write(scene.class_map, "map.tif")
        file.writestr("legend.csv", "code,name\n1,a\n")
    for source in (path, tmp_path / "a.zip", scene.class_map, "a=1," * 200, "ha"):
        assert not is_layer(source)
    with pytest.raises(sr.InputError, match="not a raster"):
        sr.read_points(path)
    plots.to_file(path, layer="plots")
    pyogrio.write_dataframe(pd.DataFrame({"style": ["x"]}), path, layer="layer_styles")
    assert is_layer(f"{path}|layername=plots")
    assert not is_layer(f"{path}|layername=a")
    assert xy(sr.read_points(path)) == XY
    assert is_layer(tmp_path / "absent.gpkg")


def test_integer_identifiers_survive(plots, tmp_path):
    ids = [10**17 + 1, None, 12]
    plots.assign(fid=[3, 7, 20], tag=pd.array(ids, "Int64")).to_file(tmp_path / "a.gpkg")
    layer = sr.read_points(tmp_path / "a.gpkg")
    assert list(layer["fid"]) == [3, 7, 20]
    assert list(layer["tag"].dropna()) == [10**17 + 1, 12]
    pyarrow.parquet.write_table(pyarrow.table({"tag": ids}), tmp_path / "a.parquet")
    assert list(sr.read_points(tmp_path / "a.parquet")["tag"].dropna()) == [10**17 + 1, 12]


@pytest.mark.parametrize("suffix", ["gpkg", "parquet", "csv", "geojson"])
def test_odd_columns_become_plain_and_can_be_written(suffix, plots, tmp_path):
    odd = plots.assign(
        meta=[{"k": np.int64(1)}, None, [1, "é"]],
        blob=[b"\x00\xff", None, b"a"],
        took=pd.to_timedelta([60, None, 1.5], unit="s"),
        at=[datetime.time(9, 30)] * 3,
        exact=[Decimal("1.50"), None, Decimal(2)],
        mixed=[1.0, "a", None],
        band=pd.cut(plots["v"], [0, 2, 5]),
        second=plots.geometry,
    )
    layer = as_layer(odd, "it")
    wanted = ['{"k": 1}', "00ff", 60, "09:30:00", 1.5, "1", "(0, 2]", "POINT (15.5 45.25)"]
    assert list(layer.drop(columns=["v", "geometry"]).iloc[0]) == wanted
    assert layer["meta"].isna().tolist() == [False, True, False]
    assert odd["meta"][2] == [1, "é"]
    save_layer(layer, Destination(tmp_path / f"a.{suffix}", overwrite=False, inputs=()))


def test_reserved_columns_are_not_coordinates():
    table = pd.DataFrame({"x": [1, 2], "y": [3, 4], "lon": [5, 6], "lat": [7, 8]})
    layer = as_layer(table, "it", reserved=["y"])
    assert layer.attrs == {"coords": ("lon", "lat"), "degrees": True, "notes": (), "files": ()}
    assert "from x and y, not from lon and lat" in as_layer(table, "it").attrs["notes"][0]
    assert xy(as_layer(table, "it", ("x", "y"), reserved=["y"])) == [[1, 3], [2, 4]]
    assert table.attrs == {}


@pytest.mark.parametrize(
    ("names", "degrees"),
    [(("POINT_X", "POINT_Y"), False), (("X_coord", "Y_coord"), False), (("Lon_dd", "Lat_dd"), True)],
)
def test_rarer_names_count_if_they_leave_no_choice(names, degrees):
    table = pd.DataFrame(XY, columns=names)
    assert xy(as_layer(table, "it")) == XY
    assert as_layer(table, "it").attrs["degrees"] == degrees
    assert as_layer(table.assign(utm_x=1, utm_y=2), "it").geometry.isna().all()


def test_swapped_axes_are_noticed(plots):
    wgs84, utm = CRS(4326), CRS(32633)
    with pytest.raises(sr.InputError, match="swapped"):
        reprojected(as_layer(pd.DataFrame({"lon": [35.0], "lat": [139.0]}), "it"), wgs84, utm, "it")
    bounds = plots.to_crs(utm).buffer(1000).total_bounds
    swapped = plots.set_geometry(shapely.points(np.fliplr(XY)), crs=wgs84)
    elsewhere = plots.set_geometry(plots.translate(10, 10))
    for layer, wanted in ((plots, False), (swapped, True), (elsewhere, False)):
        moved = reprojected(as_layer(layer, "it"), None, utm, "it")
        assert seem_swapped(moved, bounds, utm) == seem_swapped(layer, shapely.box(*bounds), utm) == wanted
        json.dumps(moved.attrs)


def test_zeros_are_noted_only_far_from_the_rest(rng):
    table = pd.DataFrame(rng.uniform([-10, 36], [30, 70], (60, 2)), columns=["lon", "lat"])
    table[:2] = 0
    assert "2 of the rows are at exactly (0, 0)" in as_layer(table, "it").attrs["notes"][0]
    grid = pd.DataFrame(np.mgrid[:9, :9].reshape(2, -1).T, columns=["x", "y"])
    assert as_layer(grid, "it").attrs["notes"] == ()


def test_multipoints_give_a_row_for_each_point():
    points, box = shapely.points(XY), shapely.box(0, 0, 1, 1)
    shapes = [shapely.MultiPoint(points), None, shapely.GeometryCollection(list(points[:2])), box]
    layer = single_points(as_layer(gpd.GeoDataFrame({"v": list("abcd")}, geometry=shapes, crs=4326), "it"))
    assert list(layer.index) == [0, 0, 0, 1, 2, 2, 3]
    assert list(layer.geometry) == [*points, None, *points[:2], box]
    assert layer.crs == 4326
    assert "notes" in layer.attrs


def test_a_collection_of_polygons_is_an_area():
    parts = [shapely.box(0, 0, 2, 1), shapely.box(1, 0, 3, 1), shapely.LineString([(5, 5), (6, 6)])]
    assert as_polygons(shapely.GeometryCollection(parts), "it").area.sum() == 3


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.csv.zip", "a.parquet", "a.gpkg"])
def test_too_many_rows_are_refused_before_they_are_read(name, tmp_path, monkeypatch):
    layer = gpd.GeoDataFrame({"v": np.arange(500)}, geometry=shapely.points(np.ones((500, 2))), crs=4326)
    writers = {".parquet": layer.to_parquet, ".gpkg": layer.to_file}
    path = tmp_path / name
    writers.get(path.suffix, layer.to_csv)(path)
    assert len(as_layer(path, "it", most_rows=500)) == 500
    with pytest.raises(sr.InputError, match="limit of 499"):
        as_layer(path, "it", most_rows=499)
    for module, reader in ((pd, "read_csv"), (gpd, "read_parquet"), (pyogrio, "read_dataframe")):
        monkeypatch.delattr(module, reader)
    with pytest.raises(sr.InputError, match="limit of 100"):
        as_layer(path, "it", most_rows=100)
