import geopandas as gpd
import pandas as pd
import pytest

import spatialrisk as sr

pytestmark = pytest.mark.filterwarnings("error")
NAMES = {"cp1250": ["orná půda", "les"], "gbk": ["林地", "草地"], "cp1251": ["лес", "луг"]}


@pytest.fixture(params=["csv", "shp"])
def write(request, tmp_path):
    """Write a file that does not state its encoding, with a column named as its first class."""

    def write(names, encoding):
        path = tmp_path / f"plots.{request.param}"
        table = pd.DataFrame({names[0][:4]: [*names, None], "count": pd.array([1, None, 3]), "x": 1, "y": 2})
        if request.param == "csv":
            table.to_csv(path, index=False, encoding=encoding)
        else:
            layer = gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table["x"], table["y"]), crs=4326)
            layer.to_file(path, encoding=encoding)
            path.with_suffix(".cpg").unlink()
        return path

    return write


@pytest.mark.parametrize("encoding", NAMES)
def test_a_stated_encoding_gives_the_names(encoding, write):
    names = NAMES[encoding]
    layer = sr.read_points(write(names, encoding), encoding=encoding)
    assert list(layer[names[0][:4]].dropna()) == names
    assert list(layer["count"].dropna()) == [1, 3]


def test_an_assumed_code_page_is_noted_with_a_name_as_it_was_read(write):
    with pytest.warns(UserWarning, match="'orná pùda'.*encoding="):
        sr.read_points(write(["kind", "orná půda"], "cp1250"))


@pytest.mark.parametrize("names", [*NAMES.values(), ["bog", "fen"], ["m²", "°C"], ["ÉTÉ", "×"]])
def test_utf8_needs_no_note(names, write):
    assert list(sr.read_points(write(names, "utf-8"))[names[0][:4]].dropna()) == names


def test_utf8_is_not_garbled_by_the_encoding_of_another_file(write):
    with pytest.warns(UserWarning, match="is UTF-8.*not read as cp1250"):
        layer = sr.read_points(write(["kind", "křoví"], "utf-8"), encoding="cp1250")
    assert layer["kind"][1] == "křoví"


def test_an_encoding_that_cannot_be_the_files_is_refused(write):
    with pytest.raises(sr.InputError, match="not in utf-8, as encoding= says"):
        sr.read_points(write(NAMES["cp1250"], "cp1250"), encoding="UTF8")


@pytest.mark.parametrize("name", ["czech", "hex", ""])
def test_an_unknown_encoding_is_refused(name, write):
    with pytest.raises(sr.InputError, match="unknown"):
        sr.read_points(write(["a", "b"], "ascii"), encoding=name)


@pytest.mark.parametrize(
    ("suffix", "own"), [("csv", "utf-8-sig"), ("csv", "utf-16"), ("shp", "cp1251"), ("gpkg", "utf-8")]
)
def test_a_file_that_states_its_encoding_keeps_it(suffix, own, tmp_path):
    path = tmp_path / f"plots.{suffix}"
    layer = gpd.GeoDataFrame({"cover": ["лес"]}, geometry=gpd.points_from_xy([1], [2]), crs=4326)
    (layer.to_csv if suffix == "csv" else layer.to_file)(path, index=False, encoding=own)
    assert list(sr.read_points(path, encoding="cp1250")["cover"]) == ["лес"]


def test_utf16_without_its_mark_must_be_stated(tmp_path):
    (tmp_path / "plots.csv").write_text("k,cover\n1,bog\n", encoding="utf-16-le")
    assert list(sr.read_points(tmp_path / "plots.csv", encoding="utf-16le")["cover"]) == ["bog"]
    with pytest.raises(sr.InputError, match="encoding="):
        sr.read_points(tmp_path / "plots.csv")


@pytest.mark.parametrize(
    ("language_driver", "stated"), [(0xC8, "cp1251"), (0x57, "cp1250"), (0xFE, "cp1250")], ids=str
)
def test_a_dbase_header_counts_only_if_it_names_a_code_page(language_driver, stated, tmp_path):
    layer = gpd.GeoDataFrame({"cover": ["půda"]}, geometry=gpd.points_from_xy([1], [2]), crs=4326)
    layer.to_file(tmp_path / "plots.shp", encoding="cp1250")
    (tmp_path / "plots.cpg").unlink()
    content = bytearray((tmp_path / "plots.dbf").read_bytes())
    content[29] = language_driver
    (tmp_path / "plots.dbf").write_bytes(content)
    assert list(sr.read_points(tmp_path / "plots.shp", encoding=stated)["cover"]) == ["půda"]


def test_a_wrong_cpg_is_named(tmp_path):
    layer = gpd.GeoDataFrame({"cover": ["půda"]}, geometry=gpd.points_from_xy([1], [2]), crs=4326)
    layer.to_file(tmp_path / "plots.shp", encoding="cp1250")
    (tmp_path / "plots.cpg").write_text("UTF-8")
    with pytest.raises(sr.InputError, match=r"delete its \.cpg file and give encoding="):
        sr.read_points(tmp_path / "plots.shp")
