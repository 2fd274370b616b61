import geopandas as gpd
import pandas as pd
import pytest

import spatialrisk as sr

PLACES = gpd.GeoSeries.from_xy([13, 17.5, 18.5, 23], [46, 47, 46, 47], crs=4326)
WEST, EAST = (PLACES.to_crs(crs).get_coordinates() for crs in (32633, 32634))
MIXED = pd.concat([WEST[:2], EAST[2:]])


@pytest.fixture
def read(tmp_path):
    def read(table, crs=None):
        table.to_csv(tmp_path / "plots.csv", index=False)
        return sr.read_points(tmp_path / "plots.csv", crs=crs)

    return read


@pytest.mark.parametrize("crs", [None, 32633])
@pytest.mark.parametrize(
    ("name", "west", "east"), [("utm_zone", "33N", "34N"), ("Zone", 33, 34), ("UTM", "33 T", "34 T")]
)
def test_eastings_of_two_zones_are_refused(name, west, east, crs, read):
    with pytest.raises(sr.InputError, match=rf"several UTM zones \(33, 34\).*'{name}'"):
        read(MIXED.assign(**{name: [west, west, east, east]}), crs)


def test_coordinates_that_were_brought_into_one_zone_are_read(read):
    assert len(read(WEST.assign(utm_zone=[33, 33, 34, 34]), 32633)) == 4


@pytest.mark.parametrize("zones", [[1, 1, 2, 3], ["core", "core", "buffer", "edge"], ["33T"] * 4])
def test_other_zones_and_the_right_one_pass(zones, read):
    assert len(read(WEST.assign(zone=zones), 32633)) == 4


@pytest.mark.parametrize(("zone", "crs"), [("34N", 32633), ("33T", 32733), ("33K", 32633)])
def test_a_zone_that_is_not_the_crs_is_refused(zone, crs, read):
    with pytest.raises(sr.InputError, match=f"UTM zone {zone}, but their CRS"):
        read(WEST[:2].assign(utm_zone=zone), crs)
