from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

import spatialrisk as sr

OPTIMA = {"Abies alba": -0.8, "Fagus sylvatica": 0, "Quercus ilex": 0.9}


@pytest.fixture(scope="session")
def land(tmp_path_factory, write_raster, scene):
    """Three species that each like some heat, recorded mostly near the towns, which lie in the west."""
    folder = tmp_path_factory.mktemp("land")
    rng = np.random.default_rng(2)
    rows, columns = np.mgrid[:60, :80]
    heat = rows / 20 - 1.5 + 5 * gaussian_filter(rng.normal(size=rows.shape), 3)
    towns = np.exp(-columns / 15) + rng.normal(0, 0.02, rows.shape)
    effort = towns.clip(0.02)
    chances = {name: 0.9 * np.exp(-4 * (heat - best) ** 2) for name, best in OPTIMA.items()}

    def points(at, **columns):
        places = gpd.points_from_xy(*(scene.transform @ (at[1] + 0.5, at[0] + 0.5)))
        return gpd.GeoDataFrame(columns, geometry=places, crs=32632)

    def recorded(name):
        odds = (chances[name] * effort).ravel()
        at = np.unravel_index(rng.choice(odds.size, 150, replace=False, p=odds / odds.sum()), rows.shape)
        return points(at, name=[name] * 150)

    records = pd.concat(map(recorded, OPTIMA), ignore_index=True)
    return SimpleNamespace(
        predictors=write_raster(folder / "now.tif", {"heat": heat, "towns": towns}),
        warmer=write_raster(folder / "warmer.tif", {"heat": heat + 0.5, "towns": towns}),
        effort=write_raster(folder / "effort.tif", {"visits": effort}),
        heat=heat,
        towns=towns,
        records=records,
        beech=records[records["name"] == "Fagus sylvatica"],
        is_beech=rng.random(rows.shape) < chances["Fagus sylvatica"],
        points=points,
    )


@pytest.fixture(scope="session")
def beech(land):
    return sr.map_species(land.beech, land.predictors, target_group=land.records, species="name")
