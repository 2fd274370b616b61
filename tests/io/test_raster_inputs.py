"""Rasters as other programs save them: each is read right, or refused with the cause."""

import pickle
import shutil
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import rasterio.shutil
import xarray as xr
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from pyproj import CRS, Transformer
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp
from rasterio.io import MemoryFile
from rasterio.vrt import WarpedVRT
from rasterio.windows import Window

import spatialrisk as sr
from spatialrisk.io.output.maps import write_bands
from spatialrisk.io.output.palettes import colour_table
from spatialrisk.io.rasters.gdal import open_quietly
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.scans.extract import values_at

pytestmark = pytest.mark.filterwarnings("error", "ignore:numpy.ndarray size changed")

GRID = Affine(30, 0, 500_000, 0, -30, 5_000_000)
A, B = np.random.default_rng(0).random((2, 20, 30), "float32")
BYTES = (A * 250 + 1).astype("uint8")
CODES = BYTES % 3 + 1
NAN = np.nan


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, bands, transform=GRID, crs="EPSG:32633", driver="GTiff", set=None, tags=None, **options):
    bands = np.array(bands, ndmin=3)
    Path(path).parent.mkdir(exist_ok=True)
    shape = {"count": len(bands), "height": bands.shape[1], "width": bands.shape[2], "dtype": bands.dtype}
    with open_quietly(path, "w", driver=driver, crs=crs, transform=transform, **shape, **options) as file:
        for name, value in (set or {}).items():
            setattr(file, name, value)
        file.write(bands)
        file.update_tags(1, **(tags or {}))
    return path


def cells(rasters):
    stack = rasters if isinstance(rasters, Stack) else Stack.open(rasters)
    return pickle.loads(pickle.dumps(stack)).read(Window(0, 0, stack.grid.width, stack.grid.height))


def zipped(path, *names):
    with ZipFile(path, "w") as archive:
        for name in names:
            archive.write(name)
    return path


def lonlat(values=A, lon=None, **attributes):
    rows, columns = np.shape(values)
    axes = {"lat": 50.5 - np.arange(rows), "lon": np.arange(columns) + 0.5 if lon is None else lon}
    return xr.DataArray(values, axes, ("lat", "lon"), name="a", attrs=attributes)


@pytest.mark.parametrize("nodata", [None, 999])
@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_alpha_masks_at_any_band_count(count, nodata):
    alpha = np.where(A < 0.3, 0, 65535).astype("uint16")
    colours = [ColorInterp.gray, *[ColorInterp.undefined] * (count - 1), ColorInterp.alpha]
    stack = Stack.open(save("a.tif", [*[BYTES] * count, alpha], set={"colorinterp": colours}, nodata=nodata))
    assert_array_equal(cells(stack), [np.where(A < 0.3, NAN, BYTES)] * count)
    assert [(band.name, band.origin, band.role) for band in stack.skipped] == [
        (f"a_{count + 1}", "a.tif", "mask")
    ]
    assert not stack.notes


@pytest.mark.parametrize("fourth", [np.where(A < 0.8, 0, BYTES), CODES % 2])
def test_data_tagged_as_alpha_is_kept_and_does_not_mask(fourth):
    stack = Stack.open(save("a.tif", [BYTES, BYTES, BYTES, fourth]))
    assert_array_equal(cells(stack), [BYTES, BYTES, BYTES, fourth])
    assert "kept as data" in stack.notes[0]


@pytest.mark.parametrize(
    ("stored", "attributes", "expected"),
    [
        ([-1, 0, 100, 101], {"valid_range": [0, 100]}, [NAN, 0, 100, NAN]),
        ([-1, 0, 100, 101], {"valid_min": 0}, [NAN, 0, 100, 101]),
        ([-1, 0, 100, 101], {"valid_max": 100, "scale_factor": np.float32(0.1)}, [-0.1, 0, 10, NAN]),
        ([-1, 0, 100, 101], {"valid_max": 100, "scale_factor": -2.0}, [2, 0, -200, NAN]),
        ([-1, 0, 100, 101], {"valid_range": [0.0, 50.0], "scale_factor": 0.5}, [NAN, 0, 50, NAN]),
        ([-9, -8, 1, 2], {"missing_value": [-9, -8]}, [NAN, NAN, 1, 2]),
        ([-1, -2, -3, 2], {"_Unsigned": "true", "valid_range": [0, -3]}, [NAN, NAN, 65533, 2]),
        ([-1, -2, 1, 2], {"_Unsigned": "true", "missing_value": np.int16(-1)}, [NAN, 65534, 1, 2]),
        ([-1, -2, 1, 2], {"_Unsigned": "true", "_FillValue": np.int16(-1)}, [NAN, 65534, 1, 2]),
    ],
)
def test_cf_attributes_are_honoured_in_every_form(stored, attributes, expected):
    values = np.array([stored] * 2, "int16")
    array = lonlat(values, **attributes)
    array.to_netcdf("a.nc")
    scale = {"scales": [attributes.get("scale_factor", 1)]}
    save("a.tif", values, set=scale, tags=attributes, nodata=attributes.get("_FillValue"))
    for form in (array, "a.nc", "a.tif"):
        assert_allclose(cells(form)[0, 0], expected, rtol=1e-6, err_msg=str(form))


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize(("dtype", "scale"), [("i2", 0.001), ("i2", None), ("i4", 1e-6), ("f4", 0.001)])
def test_cells_that_a_netcdf_file_never_wrote_are_nodata(dtype, scale, kind, monkeypatch):
    netcdf4 = pytest.importorskip("netCDF4")
    lonlat().to_netcdf("a.nc", format=kind, engine="netcdf4")
    with netcdf4.Dataset("a.nc", "a") as file:
        heat = file.createVariable("heat", dtype, ("lat", "lon"))
        if scale:
            heat.scale_factor = scale
        heat[:5] = 7
    expected = np.where(np.arange(20) < 5, 7, NAN)[:, None].repeat(30, axis=1)
    with xr.open_dataset("a.nc") as opened:
        for form in ("a.nc|layername=heat", opened["heat"]):
            assert_allclose(cells(form)[0], expected)
    monkeypatch.setattr("spatialrisk.io.rasters.netcdf.find_spec", lambda name: False)
    assert_allclose(cells("a.nc|layername=heat")[0], expected)


def test_only_netcdf_has_a_default_fill_value_and_only_where_it_states_none():
    values = np.full((2, 2), -32767, "int16")
    lonlat(values, _FillValue=np.int16(-1)).to_netcdf("stated.nc")
    lonlat(values.astype("uint8") * 255).to_netcdf("bytes.nc")
    for form in (lonlat(values), "stated.nc", "bytes.nc"):
        assert not np.isnan(cells(form)).any()


def test_a_valid_range_that_no_value_meets_is_refused():
    with pytest.raises(sr.InputError, match="valid range"):
        Stack.open(lonlat(A, valid_range=[150.0, 350.0]))


def test_declared_nodata_is_masked_before_resampling():
    coarse = np.full((10, 15), 70, "int16")
    coarse[4:6, 4:6] = -9999
    save("b.tif", coarse, GRID @ Affine.scale(2), set={"scales": [0.1]})
    stack = Stack.open([save("a.tif", np.where(A < 0.2, np.float32(-99.9), A)), "b.tif"])
    for fill in (-9999, -999.9):
        declared = stack.with_nodata({"a": [-99.9], "b": [fill]})
        b, a = cells(declared.select(["b", "a"]))
        assert_array_equal(np.isnan(a), A < 0.2)
        assert np.isnan(b[8:12, 8:12]).all()
        assert_allclose(b[~np.isnan(b)], 7)
        assert np.isnan(cells(Stack((), ()).with_classes("map", declared))).sum() == (A < 0.2).sum()


def test_variables_off_the_grid_are_skipped():
    dataset = lonlat().expand_dims(time=[0.0]).to_dataset()
    dataset["time_bnds"] = ("time", "nv"), [[0.0, 1.0]]
    dataset["weight"] = "lat", np.ones(20)
    dataset.to_netcdf("a.nc")
    for stack in map(Stack.open, (dataset, "a.nc", zipped("a.zip", "a.nc"))):
        assert (stack.names, [band.name for band in stack.skipped]) == (["a"], ["time_bnds", "weight"])
        assert_array_equal(cells(stack)[0], A)


@pytest.mark.parametrize(
    "lon",
    [
        np.r_[170.5:180, -179.5:-160],
        np.r_[0.5:20, 350.5:360],
        np.r_[186:360:12, 6:180:12],
        np.r_[-160.5:-180:-1, 179.5:170:-1],
    ],
)
def test_an_axis_may_wrap(lon):
    xy = np.column_stack([(lon + 180) % 360 - 180, np.full(30, 50.5)])
    assert_array_equal(values_at(Stack.open(lonlat(lon=lon)), xy)[0]["a"], A[0])


def test_netcdf_is_known_by_its_content_and_may_have_groups():
    lonlat().to_netcdf("a.grd")
    lonlat().to_netcdf("grouped.nc", group="surface")
    for name in ("a.grd", "grouped.nc", "NETCDF:grouped.nc:/surface/a"):
        assert values_at(Stack.open(name), np.array([[2.5, 49.5]]))[0]["a"][0] == A[1, 2]


def test_axes_in_kilometres_are_placed():
    axes = {
        "y": ("y", 5000 - np.arange(20.0), {"units": "km"}),
        "x": ("x", 500 + np.arange(30.0), {"units": "km"}),
    }
    stack = Stack.open(xr.DataArray(A, axes, ("y", "x")).rio.write_crs(32633))
    assert values_at(stack, np.array([[502_000.0, 4_999_000.0]]))[0].iloc[0, 0] == A[1, 2]


def test_what_is_not_a_regular_grid_is_refused():
    lonlat(lon=np.arange(30.0) ** 1.2).to_netcdf("uneven.nc")
    swath = {"lon": (("y", "x"), A), "lat": (("y", "x"), B)}
    xr.Dataset({"a": (("y", "x"), A)} | swath).to_netcdf("swath.nc")
    ties = [GroundControlPoint(row, column, column, -row) for row, column in ((0, 0), (9, 0), (0, 9))]
    Path("junk.tif").write_text("junk")
    for raster, cause in [
        ("uneven.nc", "unevenly spaced"),
        ('NETCDF:"uneven.nc":a', "unevenly spaced"),
        ("swath.nc", "curvilinear"),
        (lonlat()[:1], "size of the cells"),
        (xr.DataArray(A, dims=("y", "x"), coords=swath).rename(y="j", x="i"), "curvilinear"),
        (save("tied.tif", A, None, gcps=ties), "ground control points"),
        (save("bare.tif", A, None), "not georeferenced"),
        ([save("a.tif", A), save("plain.tif", A, None, None)], "not georeferenced"),
        ("junk.tif", "GDAL says: .*not recognized"),
    ]:
        with pytest.raises(sr.InputError, match=cause):
            Stack.open(raster)


def test_a_plain_image_is_read_only_in_its_own_columns_and_rows():
    stack = Stack.open(save("plain.tif", A, None, None))
    assert values_at(stack, np.array([[2.5, 1.5]]))[0]["plain"][0] == A[1, 2]
    assert "not georeferenced" in stack.notes[0]
    write_bands("plain.tif", "copy.tif")
    with pytest.raises(sr.InputError, match="not georeferenced"):
        stack.with_crs(CRS(32633))
    with pytest.raises(sr.InputError, match="not georeferenced"):
        values_at(stack, np.array([[5e5, 5e6]]))


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:4269"])
@pytest.mark.parametrize(("source_west", "west"), [(0, -15), (-180, 165), (-180, 345), (0, -195)])
def test_a_global_raster_has_no_seam(source_west, west, crs, rng):
    world = rng.random((180, 360))
    first = save("a.tif", A, Affine(1, 0, west, 0, -1, 10), crs)
    second = save("b.tif", world, Affine(1, 0, source_west, 0, -1, 90), "EPSG:4326")
    assert_allclose(cells([first, second])[1], world[80:100, (np.arange(30) + west - source_west) % 360])


@pytest.mark.parametrize(
    ("crs", "source_west", "width"), [(32630, 0, 360), (32660, -180, 360), (32660, 170, 30)]
)
def test_a_projected_target_crosses_the_seam(crs, source_west, width):
    wave = np.tile(np.sin(np.radians(source_west + 0.5 + np.arange(width)) * 20), (180, 1))
    first = save("a.tif", A, Affine(1e4, 0, 6e5, 0, -1e4, 5e6), f"EPSG:{crs}")
    found = sr.read_stack([first, save("b.tif", wave, Affine(1, 0, source_west, 0, -1, 90), "EPSG:4326")])
    lon = Transformer.from_crs(crs, 4326, always_xy=True).transform(*np.meshgrid(found["x"], found["y"]))[0]
    assert_allclose(found["b"], np.sin(np.radians(lon) * 20), atol=0.03)


def test_every_format_and_spelling_gives_the_same_cells(tmp_path):
    save("a.tif", BYTES)
    save("a.dat", BYTES, driver="ENVI")
    save("b.asc", BYTES, driver="AAIGrid")
    save("c.jp2", BYTES, driver="JP2OpenJPEG", reversible=True, quality=100)
    save("one.gpkg", BYTES, driver="GPKG")
    sr.read_stack("a.tif").to_netcdf("d.h5", engine="netcdf4")
    save("preview.png", BYTES, None, None, "PNG")
    Path("readme.txt").write_text("Heights")
    zipped("a.zip", "a.tif", "readme.txt", "preview.png")
    zipped("envi.zip", "a.dat", "a.hdr")
    names = ["a.dat", "a.hdr", "b.asc", "c.jp2", "one.gpkg", "one.gpkg|layername=one", "GPKG:one.gpkg:one"]
    names += ["d.h5", "NETCDF:d.h5:a", 'HDF5:"d.h5"://a', "GTIFF_DIR:1:a.tif", "envi.zip", "envi.zip/a.hdr"]
    names += [
        "a.zip",
        "a.zip/a.tif",
        "/vsizip/a.zip/a.tif",
        "zip://a.zip!a.tif",
        f"zip://{tmp_path}/a.zip!/a.tif",
    ]
    for name in [*names, Path(f"/vsizip/{tmp_path}/a.zip/a.tif")]:
        stack = Stack.open(name)
        assert_array_equal(cells(stack), [BYTES], err_msg=str(name))
        assert stack.grid.transform == GRID and not stack.notes, name
        assert stack.files and all(file.parent == tmp_path and file.is_file() for file in stack.files), name
    assert Stack.open("a.zip").origin("a") == "a.tif"
    with pytest.raises(sr.InputError, match=r"a\.tif"):
        Stack.open("a.zip/other.tif")


def test_an_open_dataset_is_a_raster():
    with rasterio.open(save("a.tif", A)) as file, WarpedVRT(file) as view:
        stacks = [Stack.open(file), Stack.open(view)]
    with MemoryFile(Path("a.tif").read_bytes()) as memory, memory.open() as file:
        stacks.append(Stack.open(file))
    for stack in stacks:
        assert_array_equal(cells(stack), [A])


def test_a_geopackage_may_hold_several_rasters():
    for table, values in {"rain": A, "heat": B, "cover": CODES}.items():
        save("all.gpkg", values, driver="GPKG", raster_table=table, append_subdataset=True)
    found = sr.read_stack("all.gpkg")
    assert sorted(found) == ["cover", "heat", "rain"]
    assert_array_equal(found["cover"], CODES)
    assert_array_equal(sr.read_stack("all.gpkg|layername=heat")["heat"], B)
    with pytest.raises(sr.InputError, match=r"holds .*rain"):
        Stack.open("all.gpkg|layername=wind")


def test_files_include_the_members_of_a_vrt(tmp_path):
    save("a.dat", A, driver="ENVI")
    rasterio.shutil.copy("a.dat", "a.vrt", "VRT")
    assert {"a.vrt", "a.dat", "a.hdr"} <= {file.name for file in Stack.open("a.vrt").files}


def halves(pattern, values, overlap=0, **options):
    west = save(pattern.format(0), values[..., : 15 + overlap], **options)
    return [west, save(pattern.format(1), values[..., 15:], GRID @ Affine.translation(15, 0), **options)]


@pytest.mark.parametrize("overlap", [0, 2, 6])
@pytest.mark.parametrize("names", [None, ("a", "b")])
def test_tiles_are_joined(names, overlap):
    described = {"descriptions": names} if names else {}
    stack = Stack.open(
        halves("image-0000000000-000000000{}.tif", np.array([A, B]), overlap, set=described)[::-1]
    )
    assert stack.names == list(names or ["image_1", "image_2"])
    assert_array_equal(cells(stack), [A, B])
    assert stack.grid.transform == GRID and len(stack.files) == 2 and "joined" in stack.notes[0]
    assert np.isnan(cells(stack.with_nodata({stack.names[0]: [A[0, 0], A[0, -1]]}))).sum() == 2


@pytest.mark.parametrize("overlap", [0, 2, 6])
@pytest.mark.parametrize("pattern", ["{}-0000000000-000000000{{}}.tif", "{}/t{{}}.tif", "t{{}}_{}.tif"])
def test_the_tiles_of_several_variables_must_be_told_apart(pattern, overlap):
    rain, heat = halves(pattern.format("rain"), A, overlap), halves(pattern.format("heat"), B, overlap)
    with pytest.raises(sr.InputError, match=r"not clear whether .* a pattern or a list"):
        Stack.open(rain + heat)
    for told in ([rain, heat], [pattern.format(name).format("*") for name in ("rain", "heat")]):
        assert Stack.open(told).names == ["rain", "heat"]
        assert_array_equal(cells(told), [A, B])


def test_named_bands_say_which_tiles_belong_together_also_across_a_gap():
    files = []
    for name, values in {"rain": A, "heat": B}.items():
        for left in (0, 20):
            place = GRID @ Affine.translation(left, 0)
            files.append(
                save(f"{len(files)}.tif", values[:, left : left + 10], place, set={"descriptions": [name]})
            )
    assert Stack.open(files).names == ["rain", "heat"]
    assert_array_equal(cells(files), np.where(np.arange(30) // 10 == 1, NAN, [A, B]))


@pytest.mark.parametrize("beside_a_whole_raster", [False, True])
@pytest.mark.parametrize("names", [{}, {"descriptions": ["height"]}])
@pytest.mark.parametrize("column", [10, 22, 29])
def test_tiles_in_two_zones_are_never_two_predictors(column, names, beside_a_whole_raster):
    west = Affine(30, 0, 733_000, 0, -30, 5_000_000)
    x, y = Transformer.from_crs(32633, 32634, always_xy=True).transform(*west @ (column, 0))
    east = Affine(30, 0, x, 0, -30, y)
    tiles = [save("33.tif", A, west, set=names), save("34.tif", B, east, "EPSG:32634", set=names)]
    whole = [save("rain.tif", A, west @ Affine.scale(3))] * beside_a_whole_raster
    with pytest.raises(sr.InputError, match=r"33\.tif and .*34\.tif .* tiles.* gdalwarp"):
        Stack.open(whole + tiles)


def test_layers_in_two_zones_are_two_predictors():
    x, y = Transformer.from_crs(32633, 32634, always_xy=True).transform(*GRID @ (-15, -10))
    around = save("heat.tif", B, Affine(60, 0, x, 0, -60, y), "EPSG:32634")
    assert Stack.open([save("rain.tif", A), around]).names == ["rain", "heat"]


@pytest.mark.parametrize("overlap", [0, 1, 14])
def test_a_map_may_come_in_tiles_that_agree(overlap):
    files = halves("map_{}.tif", CODES, overlap)
    with rasterio.open(files[1], "r+") as file:
        file.write_colormap(1, {1: (0, 0, 255, 255)})
    stack = Stack.open_map(files[::-1])
    assert (stack.names, stack.grid.transform, colour_table(stack)[1]) == (["map"], GRID, "#0000ff")
    assert_array_equal(cells(stack), [CODES])


def test_the_tiles_of_a_map_may_each_be_blank_beyond_a_border():
    is_west = np.arange(30) + np.arange(20)[:, None] < 25
    parts = [save(f"{side}.tif", CODES * (is_west == side), nodata=0) for side in (True, False)]
    assert_array_equal(cells(Stack.open_map(parts)), [CODES])


def test_what_is_not_one_map_is_refused(monkeypatch):
    monkeypatch.setattr("spatialrisk.io.rasters.sources._PROBE_SIDE", 2)
    first = save("map.tif", CODES, set={"descriptions": ["cover"]})
    edge = CODES[:, -2:].copy()
    edge[0, 0] += 1
    for other, cause in [
        (save("b.tif", CODES[::-1]), "the same ground"),
        (
            save("c.tif", edge, GRID @ Affine.translation(28, 0), set={"descriptions": ["cover"]}),
            "values differ",
        ),
        (save("d.tif", CODES, GRID @ Affine.translation(30.5, 0)), "never resampled"),
        (save("e.tif", CODES, GRID @ Affine(2, 0, 30, 0, 2, 0)), "never resampled"),
        (save("f.tif", CODES, GRID @ Affine.translation(30, 0), "EPSG:32634"), "never resampled"),
        (save("g.tif", CODES, GRID @ Affine.translation(30, 0), set={"descriptions": ["soil"]}), "names"),
    ]:
        with pytest.raises(sr.InputError, match=rf"map\.tif and .*{other} are not tiles of one map.*{cause}"):
            Stack.open_map([first, other])
    xr.Dataset({"a": lonlat(A), "b": lonlat(B)}).to_netcdf("two.nc")
    for several in (save("two.tif", [A, B]), "two.nc"):
        with pytest.raises(sr.InputError, match=f"{several} has 2 bands"):
            Stack.open_map(several)


def test_tiles_may_stand_beside_a_whole_raster_or_cross_the_antimeridian():
    assert_array_equal(cells([save("heat.tif", B), *halves("rain_{}.tif", A)]), [B, A])
    west = save("w.tif", A[:, :15], Affine(1, 0, 165, 0, -1, 0), "EPSG:4326")
    east = save("e.tif", A[:, 15:], Affine(1, 0, -180, 0, -1, 0), "EPSG:4326")
    assert_array_equal(cells([east, west]), [A])


def test_rasters_that_are_not_tiles_are_not_joined():
    first = save("rain.tif", A)
    assert Stack.open([first, save("heat.tif", B, GRID @ Affine.translation(15, 0))]).names == [
        "rain",
        "heat",
    ]
    for moved in (Affine.translation(28, 0), Affine.translation(300, 0), Affine(2, 0, 30, 0, 2, 0)):
        with pytest.raises(sr.InputError, match="barely overlap"):
            Stack.open([first, save("heat.tif", B, GRID @ moved)])


def test_a_coarse_first_raster_is_noted():
    fine, coarse = save("fine.tif", A), save("coarse.tif", B, GRID @ Affine.scale(3))
    (note,) = Stack.open([coarse, fine]).notes
    assert "coarse.tif" in note and "3.0 times" in note and "put fine.tif first" in note
    assert not Stack.open([fine, coarse]).notes


def attribute_table(kind):
    fields = "".join(
        f'<FieldDefn index="{at}"><Name>{name}</Name><Type>{type}</Type><Usage>{use}</Usage></FieldDefn>'
        for at, (name, type, use) in enumerate([("value", 0, 5), ("class", 2, 2)])
    )
    rows = '<Row index="0"><F>1</F><F>water</F></Row><Row index="1"><F>2</F><F>forêt</F></Row>'
    return f'<GDALRasterAttributeTable tableType="{kind}">{fields}{rows}</GDALRasterAttributeTable>'


def with_sidecar(path, xml):
    text = f'<PAMDataset><PAMRasterBand band="1">{xml}</PAMRasterBand></PAMDataset>'
    Path(f"{path}.aux.xml").write_text(text, encoding="utf-8")
    return save(path, CODES.astype("float32"))


def with_dbase(path, **columns):
    pyogrio.write_dataframe(pd.DataFrame({"Value": [1, 2], "Count": [5, 6]} | columns), f"{path}.vat.dbf")
    return save(path, CODES)


def test_a_file_may_say_that_its_numbers_are_classes():
    categories = (
        "<CategoryNames><Category/><Category>water</Category><Category>forêt</Category></CategoryNames>"
    )
    for raster in (
        with_sidecar("table.tif", attribute_table("thematic")),
        with_sidecar("names.tif", categories),
        with_dbase("esri.tif", Cover=["water", "forêt"]),
        zipped("esri.zip", *Path().glob("esri.tif*")),
        save("own.tif", CODES, tags={"class_1": "water", "class_2": "forêt"}),
        lonlat(CODES, flag_values=[1, 2], flag_meanings="water forêt"),
        sr.read_stack("table.tif"),
    ):
        (band,) = Stack((), ()).with_classes("map", Stack.open(raster)).bands
        assert band.thematic and band.classes == {1: "water", 2: "forêt"}, raster
    assert Stack.open("table.tif").bands[0].nearest
    assert Stack.open(save("erdas.tif", CODES, tags={"LAYER_TYPE": "thematic"})).bands[0].thematic


def test_a_quantity_with_a_table_flags_or_colours_is_not_thematic():
    with rasterio.open(save("colours.tif", CODES), "r+") as file:
        file.write_colormap(1, {1: (0, 0, 255, 255)})
    for raster in (
        "colours.tif",
        with_sidecar("table.tif", attribute_table("athematic")),
        with_dbase("heights.tif"),
        lonlat(A, class_1="water"),
        lonlat(CODES, flag_values=[254, 255], flag_meanings="cloud sea", valid_range=[0, 100]),
    ):
        assert not Stack.open(raster).bands[0].thematic, raster
    assert Stack.open("colours.tif").bands[0].paletted


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("kind", "encoding", "has_netcdf4"),
    [
        ("NETCDF4", {"compression": "zstd"}, True),
        ("NETCDF3_64BIT_DATA", {}, True),
        ("NETCDF4", {"zlib": True}, False),  # as on Apple silicon
        ("NETCDF3_CLASSIC", {}, False),
    ],
)
def test_every_kind_of_netcdf_gives_the_same_cells(
    kind, encoding, has_netcdf4, zipped, scene, tmp_path, monkeypatch
):
    pytest.importorskip("netCDF4")
    written = sr.read_stack(scene.predictors).compute()
    for band in written.values():
        band.encoding |= encoding
    path = tmp_path / "climate.nc"
    written.to_netcdf(path, format=kind, engine="netcdf4")
    if zipped:
        path = shutil.make_archive(tmp_path / "packed", "zip", tmp_path, path.name)
    monkeypatch.setattr("spatialrisk.io.rasters.netcdf.find_spec", lambda name: has_netcdf4)
    monkeypatch.setattr("spatialrisk.io.rasters.opening._from_file", None)  # GDAL must not stand in
    found = sr.read_stack(path)
    assert found.rio.crs == written.rio.crs
    np.testing.assert_allclose([*found["x"], *found["y"]], [*written["x"], *written["y"]], atol=1e-6, rtol=0)
    np.testing.assert_array_equal(found[list(written)].to_dataarray(), written.to_dataarray())
