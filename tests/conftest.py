import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

os.environ |= {"PROJ_NETWORK": "OFF", "MPLBACKEND": "Agg"}

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

SHARED = Path(os.environ.get("SPATIALRISK_SHARED", Path(__file__).resolve().parents[2] / "shared"))
TOOLS = Path(os.environ.get("SPATIALRISK_TOOLS", Path.home() / ".cache/spatialrisk-tools"))
ORIGIN = Affine(100, 0, 500_000, 0, -100, 5_006_000)


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="write what tests/release expects")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the real data and R references are absent; set SPATIALRISK_SHARED to their folder")
    return SHARED


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def write_raster():
    def write(path, bands, transform=ORIGIN, crs=32632, **options):
        values = np.stack(list(bands.values()))
        with rasterio.open(
            path,
            "w",
            "GTiff",
            *values.shape[:0:-1],
            len(values),
            crs and f"EPSG:{crs}",
            transform,
            values.dtype,
            **options,
        ) as file:
            file.write(values)
            file.descriptions = tuple(bands)
        return path

    return write


@pytest.fixture(scope="session")
def scene(tmp_path_factory, write_raster):
    """A landscape whose every label is known: noisier to the east, and sampled mostly in the west."""
    folder, rng = tmp_path_factory.mktemp("scene"), np.random.default_rng(1)
    rows, columns = np.mgrid[:60, :80]
    rain, heat = (
        columns / 80 + rng.normal(0, 0.03, rows.shape),
        np.sin(rows / 9) + rng.normal(0, 0.1, rows.shape),
    )
    mapped = 10 * rain + 2 * heat
    biomass = mapped + rng.normal(0, 0.3 + 2 * rain.clip(0))
    rain[:5, :8] = np.nan
    valid = np.isfinite(rain)
    odds = (valid * np.exp(-columns / 25)).ravel()
    at = np.unravel_index(rng.choice(odds.size, 300, replace=False, p=odds / odds.sum()), rows.shape)
    table = {
        "plot_id": range(300),
        "biomass": biomass[at],
        "cover": np.where(biomass[at] > 4, "forêt", "grass"),
        "guess": mapped[at],
    }
    plots = gpd.GeoDataFrame(
        table, geometry=gpd.points_from_xy(*(ORIGIN @ (at[1] + 0.5, at[0] + 0.5))), crs=32632
    )
    plots.to_file(folder / "plots.gpkg")
    return SimpleNamespace(
        plots=plots,
        samples=folder / "plots.gpkg",
        predictors=write_raster(folder / "predictors.tif", {"rain": rain, "heat": heat}, nodata=np.nan),
        map=write_raster(folder / "map.tif", {"biomass": np.where(valid, mapped, np.nan)}, nodata=np.nan),
        class_map=write_raster(
            folder / "classes.tif", {"cover": (valid * (1 + (mapped > 4))).astype("uint8")}, nodata=0
        ),
        **{
            "rain": rain,
            "heat": heat,
            "biomass": biomass,
            "mapped": mapped,
            "valid": valid,
            "at": at,
            "transform": ORIGIN,
        },
    )


@pytest.fixture(scope="session")
def labelled(scene):
    """Points with the scene's true values, as a labeller would fill them in."""

    def label(points):
        at = rasterio.transform.rowcol(scene.transform, *points.to_crs(32632).get_coordinates().to_numpy().T)
        biomass = scene.biomass[at]
        return points.assign(biomass=biomass, cover=np.where(biomass > 4, "forêt", "grass"))

    return label


@pytest.fixture(scope="session")
def halves():
    boxes = [shapely.box(west, 5_000_000, west + 4000, 5_006_000) for west in (500_000, 504_000)]
    return gpd.GeoDataFrame({"name": ["west", "east"]}, geometry=boxes, crs=32632)


@pytest.fixture(scope="session")
def assessed(scene):
    import spatialrisk as sr

    return sr.assess(scene.samples, scene.predictors, label="biomass", model="linear", unit="t/ha")


@pytest.fixture(scope="session")
def need():
    """Pass on a tool that was found. Without it the test skips, except in CI."""

    def check(found, name):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(
                f"{name} is not installed; .ci/run installs it"
            )
        return found

    return check


@pytest.fixture(scope="session")
def command():
    return str(Path(sys.executable).with_name("spatialrisk"))


@pytest.fixture(scope="session")
def saved(assessed, tmp_path_factory):
    return assessed.save(tmp_path_factory.mktemp("saved") / "results")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def inside(need):
    """Run a command in the conda environment "qgis" or "r", and return all that it printed."""

    def run(tool, *line, succeeds=True, cwd=None, **variables):
        need((TOOLS / tool / "ready").exists() and shutil.which("micromamba"), tool)
        libraries = (
            {"LD_LIBRARY_PATH": str(TOOLS / "r/lib")} if tool == "r" else {"QT_QPA_PLATFORM": "offscreen"}
        )
        settings = [f"{name}={value}" for name, value in (libraries | variables).items()]
        command = ["micromamba", "run", "-p", str(TOOLS / tool), "env", *settings, *map(str, line)]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=cwd, timeout=1200
        )
        assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
        return done.stdout

    return run
