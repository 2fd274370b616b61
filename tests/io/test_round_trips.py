"""Whatever we write, we can read again."""

import csv

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from pyproj import CRS

from spatialrisk.io.layers.opening import as_layer
from spatialrisk.io.output import geopackage
from spatialrisk.io.output.layers import write_layer

ROTATED_POLE = CRS.from_cf(
    {
        "grid_mapping_name": "rotated_latitude_longitude",
        "grid_north_pole_latitude": 40,
        "grid_north_pole_longitude": -170,
    }
)


def layer_of(columns, crs=None):
    return gpd.GeoDataFrame(columns, geometry=gpd.points_from_xy([1.5, -2, 3], [-4, 5, 6.125]), crs=crs)


@pytest.mark.parametrize(
    "cells",
    [
        ["=1+1", "@home", "+"],
        ["-x", "'=1", "'t Veld"],
        ["-", "- dry", "bog"],
        ["007", "-12", "010"],
        ["+4412345678", "+4412345679", None],
        ["NA", None, "EU"],
        ["NA", "null", "bog"],
        ["1,3", "2,3", "1"],
        ['a "b", c', "d;e\nf", "ž|\t°"],
        [-0.1 - 0.2, 1e-300, np.nan],
        [5.037, 990.0, 1.01],
    ],
)
def test_a_csv_gives_back_its_values(cells, tmp_path):
    write_layer(layer_of({"=v": cells}), tmp_path / "out.csv")
    found = as_layer(tmp_path / "out.csv", "it")
    assert found["=v"].dropna().to_dict() == pd.Series(cells).dropna().to_dict()
    assert found.geometry.geom_equals(layer_of({"v": cells}).geometry).all()
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        written = [row[0] for row in csv.reader(file)]
    assert not any(cell.startswith(("=", "+", "@", "-x", "- ")) for cell in written)


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "parquet"])
@pytest.mark.parametrize("crs", [ROTATED_POLE, "+proj=laea +lat_0=50 +lon_0=10"], ids=["rotated", "no code"])
def test_points_stay_in_place_in_any_crs(crs, suffix, tmp_path):
    layer = layer_of({"cover": pd.Categorical(["a", None, "b"]), "n": pd.array([1, None, 3])}, crs)
    layer["remark"] = None
    write_layer(layer, tmp_path / f"out.{suffix}")
    found = as_layer(tmp_path / f"out.{suffix}", "it")
    np.testing.assert_allclose(found.to_crs(4326).get_coordinates(), layer.to_crs(4326).get_coordinates())
    assert found[["cover", "n"]].dropna().to_numpy().tolist() == [["a", 1], ["b", 3]]
    if suffix == "gpkg":
        assert geopackage.tables(tmp_path / "out.gpkg") == {"out": True}
