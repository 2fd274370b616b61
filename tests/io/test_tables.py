import csv

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import spatialrisk as sr
from spatialrisk.io.output.destinations import Destination
from spatialrisk.io.output.layers import save_layer
from spatialrisk.io.tables.dates import as_dates

CLEAN = "x,y,mass,cover\n10.5,20.25,1234.5,forêt\n11,21,,None\n12,22.5,-0.75,grass\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", " , ").encode(),
        CLEAN.replace("\n", ",,\n\n").encode(),
        CLEAN.replace(",,", ",NA,").encode(),
        CLEAN.replace(",,", ",-,").replace("1234.5", '"1,234.5"').encode(),
        f"Plots, spring survey\nExported by:,Field team\n\n{CLEAN}".encode(),
        CLEAN.replace(",,", ",NA,").replace(",", "   ").encode(),
        f"My four word title\n{CLEAN.replace(',', ', ')}".encode(),
        CLEAN.replace("\n12,", "\n\ufeffx,y,mass,cover\n12,").encode("utf-8-sig"),
        CLEAN.replace("grass", "grass\0").encode(),
        SEMICOLONS.encode(),
        f"sep=;\n{SEMICOLONS}".replace("1234,5", "1.234,5").encode(),
        f"Relevés;;;\n;;;\n{SEMICOLONS}".replace("1234,5", "1\u00a0234,5").encode("cp1252"),
    ],
)
@pytest.mark.filterwarnings("ignore:The encoding of")
def test_csv_as_people_save_it(content, tmp_path):
    (tmp_path / "plots.csv").write_bytes(content)
    layer = sr.read_points(tmp_path / "plots.csv")
    assert list(layer) == ["x", "y", "mass", "cover", "geometry"]
    np.testing.assert_array_equal(layer["mass"], [1234.5, np.nan, -0.75])
    assert list(layer["cover"]) == ["forêt", "None", "grass"]
    assert layer.get_coordinates().to_numpy().tolist() == [[10.5, 20.25], [11, 21], [12, 22.5]]


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_r_row_names_do_not_shift_the_columns(separator, tmp_path):
    table = pd.DataFrame({"x": [1.5, 2, 3], "y": [7, 8, 9], "cover": ["wet bog", "fen", "fen"]}, list("123"))
    table.to_csv(tmp_path / "r.txt", sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC)
    pd.testing.assert_frame_equal(
        sr.read_points(tmp_path / "r.txt")[list(table)], table.reset_index(drop=True)
    )


@pytest.mark.parametrize(
    ("head", "names"),
    [
        ("x,y,\n", ["x", "y", "Unnamed: 2"]),
        ("x,,mass\n", ["x", "Unnamed: 1", "mass"]),
        ("Project:,Bogs\nx,y,2020\n", ["x", "y", "2020"]),
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(head, names, tmp_path):
    (tmp_path / "plots.csv").write_text(head + "1,2,3\n4,5,6\n7,8,9\n", encoding="utf-8")
    assert sr.read_points(tmp_path / "plots.csv")[names].to_numpy().ravel().tolist() == [*range(1, 10)]


def test_an_open_quotation_mark_does_not_swallow_rows(tmp_path):
    (tmp_path / "plots.csv").write_text(CLEAN.replace("None", '"None'), encoding="utf-8")
    with pytest.raises(sr.InputError, match=r"before 'None.*never closed"):
        sr.read_points(tmp_path / "plots.csv")
    (tmp_path / "plots.csv").write_text(CLEAN.replace("None", '5" moss'), encoding="utf-8")
    assert sr.read_points(tmp_path / "plots.csv")["cover"][1] == '5" moss'


def test_detailed_polygons_come_back_from_csv(tmp_path):
    layer = gpd.GeoDataFrame({"name": ["lake"]}, geometry=[shapely.Point(0, 0).buffer(1, 3000)])
    save_layer(layer, Destination(tmp_path / "lake.csv", overwrite=False, inputs=()))
    assert sr.read_points(tmp_path / "lake.csv").geom_equals_exact(layer.geometry, 1e-12).all()


def test_a_note_below_the_table_is_reported(tmp_path):
    (tmp_path / "plots.csv").write_text(CLEAN + "\nSource: our survey\n", encoding="utf-8")
    with pytest.warns(UserWarning, match="Source: our survey"):
        assert len(sr.read_points(tmp_path / "plots.csv")) == 3


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "parquet", "xlsx"])
def test_every_format_gives_the_same_rows(suffix, scene, tmp_path):
    path, plots = tmp_path / f"plots.{suffix}", scene.plots
    if suffix == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame([["Field plots"]]).to_excel(book, header=False, index=False)
            plots.drop(columns="geometry").assign(E=plots.geometry.x, N=plots.geometry.y).to_excel(
                book, startrow=2, startcol=1, index=False
            )
    else:
        (plots.to_parquet if suffix == "parquet" else plots.to_file)(path)
    layer = sr.read_points(path, coords=("E", "N"), crs=32632)
    assert layer.crs == plots.crs
    assert layer.geom_equals(plots.geometry).all()
    assert list(layer["cover"]) == list(plots["cover"])
    np.testing.assert_allclose(layer["biomass"], plots["biomass"])


def test_several_layers_need_a_name(scene, tmp_path):
    for name, rows in (("old", 5), ("new", 7)):
        scene.plots[:rows].to_file(tmp_path / "two.gpkg", layer=name)
    assert len(sr.read_points(f"{tmp_path}/two.gpkg|layername=new")) == 7
    with pytest.raises(sr.InputError, match="layers old, new"):
        sr.read_points(tmp_path / "two.gpkg")


@pytest.mark.parametrize(
    "dates",
    [
        ["2020-02-01", "2020-02-13"],
        ["01.02.2020", "13.02.2020"],
        ["2/1/2020", "2/13/2020"],
        ["1 Feb 2020", "13 Feb 2020"],
    ],
)
def test_dates_follow_the_whole_column(dates):
    assert list(as_dates(pd.Series(dates))) == [pd.Timestamp("2020-02-01"), pd.Timestamp("2020-02-13")]


def test_text_stays_text_in_spreadsheets_and_geopackages(tmp_path):
    layer = gpd.GeoDataFrame(
        {"=name": ["=1+1", "b"], "fid": ["a", "a"], "A": [-1, 2], "a": [3, 4]},
        geometry=gpd.points_from_xy([0, 1], [0, 1]),
    )
    save_layer(layer, Destination(tmp_path / "out.csv", overwrite=False, inputs=()))
    assert (tmp_path / "out.csv").read_text().splitlines()[:2] == [
        "'=name,fid,A,a,x,y",
        "'=1+1,a,-1,3,0.0,0.0",
    ]
    save_layer(layer, Destination(tmp_path / "out.gpkg", overwrite=False, inputs=()))
    assert gpd.read_file(tmp_path / "out.gpkg").iloc[0].tolist()[:4] == ["=1+1", "a", -1, 3]
