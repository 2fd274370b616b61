"""The time that many zones add to an assessment, beside exactextract's own mean of the map in each.

python benchmarks/zones.py
"""

from __future__ import annotations

from functools import partial

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
import xarray as xr
from common import show, timed
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource
from scipy.ndimage import gaussian_filter

import spatialrisk as sr

SIDE, CELL, CRS = 1000, 30, 32632
WEST, SOUTH = 500_000, 5_000_000
FRAME = shapely.box(WEST, SOUTH, WEST + SIDE * CELL, SOUTH + SIDE * CELL)


def landscape(rng: np.random.Generator) -> tuple[xr.Dataset, gpd.GeoDataFrame]:
    """Five smooth bands, and 1,000 plots."""
    steps = CELL * (np.arange(SIDE) + 0.5)
    bands = {
        f"band{number}": (("y", "x"), 30 * gaussian_filter(rng.normal(size=(SIDE, SIDE)), 8))
        for number in range(5)
    }
    rasters = xr.Dataset(bands, {"y": SOUTH + steps[::-1], "x": WEST + steps})
    rows, columns = rng.integers(SIDE, size=(2, 1000))
    biomass = 100 + 10 * rasters["band0"].to_numpy()[rows, columns] + rng.normal(0, 5, 1000)
    places = gpd.points_from_xy(rasters["x"][columns], rasters["y"][rows], crs=CRS)
    return rasters, gpd.GeoDataFrame({"biomass": biomass}, geometry=places)


def parcels(count: int, rng: np.random.Generator) -> gpd.GeoDataFrame:
    seeds = shapely.multipoints(rng.uniform(FRAME.bounds[:2], FRAME.bounds[2:], (count, 2)))
    shapes = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), FRAME)
    return gpd.GeoDataFrame(geometry=shapes, crs=CRS)


def main() -> None:
    rng = np.random.default_rng(0)
    rasters, plots = landscape(rng)
    finished = 100 + 10 * rasters["band0"]
    source = NumPyRasterSource(finished.to_numpy(), *FRAME.bounds)
    rows = []
    for name, job in {
        "a finished map": {"map_raster": finished},
        "the default forest": {"target": rasters},
    }.items():
        assess = partial(sr.assess, plots, label="biomass", crs=CRS, compare=False, **job)
        alone = min(timed(assess)[1] for _ in range(2))  # the first use compiles a few loops
        for count in (1000, 10_000):
            zones = parcels(count, rng)
            seconds = timed(partial(assess, zones=zones))[1]
            peer = timed(exact_extract, source, zones, ["mean"])[1]
            figures = {"in all s": seconds, "for the zones s": seconds - alone, "exactextract s": peer}
            rows.append({"job": name, "zones": count} | figures | {"ratio": (seconds - alone) / peer})
    show("Zones on a million cells", pd.DataFrame(rows).set_index(["job", "zones"]))


if __name__ == "__main__":
    main()
