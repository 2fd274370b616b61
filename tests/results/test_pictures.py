"""The report's pictures put each value in its place and in its colour."""

import base64
import io
import subprocess
import sys
from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image

import spatialrisk as sr
from spatialrisk.io.output.maps import Thumbnail
from spatialrisk.results.report.pictures import bars, intervals, shading, svg_charts
from spatialrisk.results.report.pictures.svg import Axis, text_width
from spatialrisk.results.report.pictures.viewer import Frame, Layer, viewer


def as_number(label):
    return float(label.replace(",", "").replace(" M", "e6").replace(" bn", "e9"))


@pytest.mark.parametrize("upside_down", [False, True])
def test_north_is_up_and_the_colours_are_those_of_the_key(upside_down, assessed):
    key = shading.key_of(assessed, "prediction")
    north_first = np.ma.masked_invalid([[key.high + 5, np.nan], [(key.low + key.high) / 2, key.low]])
    raster = Thumbnail(north_first, (0, 200, 0, 100))
    if upside_down:
        raster = Thumbnail(north_first[::-1], (0, 200, 100, 0))
    frame = Frame.of(assessed.cells, raster)
    shown = viewer(frame, [Layer("Biomass", "", key, frame.of_raster(raster))], points={})
    picture = np.array(Image.open(io.BytesIO(base64.b64decode(shown["picture"].split(",")[1]))))
    assert shown["size"] == [1000, 500]
    expected = colormaps["viridis"]([1.0, 0.5, 0.0], bytes=True)
    np.testing.assert_allclose([picture[0, 0], picture[-1, 0], picture[-1, -1]], expected, atol=3)
    assert picture[0, -1, 3] == 0


def test_an_estimate_and_its_ends_stand_at_their_ticks():
    table = pd.DataFrame({"estimate": [0.2, 0.4], "low": [0.1, np.nan], "high": [0.3, np.nan]}, ["a", "b"])
    chart = bars.intervals(intervals.Intervals(table=table, chosen=0, title=("error",), percent=True))
    at = {label: place for place, label in chart.ticks.items()}
    assert [(row.start, row.dot, row.end) for row in chart.rows] == [
        (at["10%"], at["20%"], at["30%"]),
        (None, at["40%"], None),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_ticks_say_their_value_and_never_touch(seed):
    rng = np.random.default_rng(seed)
    size = 10 ** rng.uniform(-12, 12)
    low = size * rng.normal() * 10 ** rng.uniform(-1, 3)
    axis = Axis(low, low + size, 420)
    ticks = axis.ticks()
    assert len(ticks) >= 1
    assert list(map(as_number, ticks.values())) == pytest.approx(list(ticks), rel=1e-9)
    assert low <= min(ticks) <= max(ticks) <= low + size
    assert (np.diff(axis(np.array(list(ticks)))) > max(map(text_width, ticks.values()))).all()


def test_a_report_is_written_without_matplotlib(saved, tmp_path):
    code = "import sys, spatialrisk as sr; sr.load(sys.argv[1]).save(sys.argv[2]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, saved, tmp_path / "again"], capture_output=True, text=True
    )
    assert "PIL" in done.stdout.split()
    assert "matplotlib" not in done.stdout.split()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.arange(101), (1, 99)),
        (np.append(np.zeros(995), np.full(5, 80)), (0, 80)),  # only the tail differs
        (np.array([0.3, 0.3 + 1e-16, np.float32(0.3)]), (0.285, 0.315)),
        (np.zeros(3), (0, 1)),  # no error is below 0
    ],
)
def test_a_scale_shows_what_varies(values, expected):
    assert shading.usual_range(values, 0.01) == pytest.approx(expected)
    assert "polyline" in svg_charts.histogram("a", pd.Series(values), np.ones(len(values)), pd.Series(values))


@pytest.mark.parametrize("seed", range(20))
def test_a_colour_bar_has_two_labels_or_more(seed):
    low, size = np.random.default_rng(seed).uniform(1, 100, 2)
    assert len(Axis(low, low + size, 150).ticks(along=False)) >= 2


@pytest.mark.parametrize(
    ("of_cells", "expected"),
    [
        ([1, 90, 200, 359], [179, 181, 350]),
        ([178, -178], [179, 181, 350]),
        ([-170, 0, 170], [179, -179, -10]),
    ],
)
def test_longitudes_are_drawn_where_the_target_is(of_cells, expected):
    def layer(east):
        return gpd.GeoDataFrame(geometry=gpd.points_from_xy(east, np.zeros(len(east)), crs=4326))

    zones = gpd.GeoDataFrame(geometry=[shapely.box(-12, 0, -8, 1)], crs=4326)
    record = SimpleNamespace(cells=layer(of_cells), zones=zones)
    assert list(shading.places(record.cells, layer([179, -179, -10]))[:, 0]) == expected
    (ring,) = shading.outlines(record, "expected_error", middle=180)
    assert ring[:, 0].min() == 348


def test_a_rotated_raster_is_drawn_by_its_cells(write_raster, tmp_path, rng):
    grid = Affine.translation(500_000, 5_000_000) @ Affine.rotation(30) @ Affine.scale(100, -100)
    band = rng.normal(size=(20, 20))
    down, across = rng.integers(20, size=(2, 60))
    places = gpd.points_from_xy(*(grid @ (across + 0.5, down + 0.5)), crs=32632)
    plots = gpd.GeoDataFrame({"v": band[down, across] + rng.normal(size=60)}, geometry=places)
    raster = write_raster(tmp_path / "a.tif", {"a": band}, grid)
    found = sr.assess(plots, raster, label="v", model="linear", compare=False, max_refits=3)
    for result in (found, sr.load(found.save(tmp_path / "out"))):
        (dots,) = result.plot("prediction", Figure().subplots()).collections
        np.testing.assert_allclose(dots.get_offsets(), found.cells.get_coordinates())
