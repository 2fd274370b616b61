"""Figures pinned on varied runs, so that a change meant to move none can show that it moved none.

After a change that is meant to move them, run `pytest tests/release/test_numbers.py --record`, and say why
in the commit.
"""

import json
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.ensemble import RandomForestRegressor

import spatialrisk as sr

PINNED = Path(__file__).with_name("numbers.json")
TOLERANCE = 3e-3  # the solver stops at a tolerance, so rounding that depends on the processor shows
LEGEND = "1=grass,2=forêt"


def clusters():
    rng = np.random.default_rng(2)
    xy = rng.random((30, 2)).repeat(8, axis=0) + rng.normal(0, 0.01, (240, 2))
    samples = pd.DataFrame(xy, columns=["x", "y"])
    samples["v"] = np.sin(9 * xy[:, 0]) * np.cos(7 * xy[:, 1]) + rng.normal(0, 0.1, 240)
    return samples, pd.DataFrame(rng.random((900, 2)), columns=["x", "y"])


def tables(columns=("a", "b", "c")):
    rng = np.random.default_rng(3)
    rows = pd.DataFrame(rng.random((700, 3)), columns=columns)
    rows["soil"] = rng.choice(["clay", "sand", "silt"], 700)
    rows["v"] = rows[columns[2]] + (rows["soil"] == "clay") + rng.normal(0, 0.1 + rows[columns[0]] / 3)
    rows["kind"] = np.digitize(rows["v"], [0.5, 1.0])
    return rows[:400].query(f"{columns[0]} < 0.8"), rows[400:].drop(columns=["v", "kind"])


def loggers():
    rng = np.random.default_rng(4)
    sites = pd.DataFrame(rng.random((40, 3)), columns=["x", "y", "offset"]).assign(site=range(40))
    rows = sites.merge(pd.DataFrame({"year": range(2000, 2012)}), how="cross")
    rows["v"] = rows.pop("offset") + (rows["year"] - 2000) / 20 + rng.normal(0, 0.1, len(rows))
    return rows.query("year < 2009 and site < 30"), rows.query("year >= 2009").drop(columns="v")


def squares():
    corners = [(x, y) for x in range(500_900, 507_000, 1000) for y in range(5_000_500, 5_005_000, 1100)]
    kinds = ["east" if x > 503_000 + y % 2000 else "west" for x, y in corners]
    boxes = [shapely.box(x, y, x + 300, y + 200) for x, y in corners]
    return gpd.GeoDataFrame({"kind": kinds}, geometry=boxes, crs=32632)


def halves():
    boxes = [shapely.box(x, 5_000_000, x + 4000, 5_006_000) for x in (500_000, 504_000)]
    return gpd.GeoSeries(boxes, crs=32632)


RUNS = {
    "every default": lambda s: sr.assess(s.plots, s.predictors, label="biomass"),
    "classes by the default forest": lambda s: sr.assess(
        s.plots, s.predictors, label="cover", max_refits=12, compare=False, random_state=5
    ),
    "own forest on clusters": lambda s: sr.assess(
        *clusters(), label="v", model=RandomForestRegressor(15), level=0.8
    ),
    "no coordinates": lambda s: sr.assess(*tables(), label="v", model="knn", metric="mae"),
    "degrees and Brier": lambda s: sr.assess(
        *tables(("lon", "lat", "c")), label="kind", model="linear", metric="brier", compare=False
    ),
    "groups and time": lambda s: sr.assess(
        *loggers(), label="v", model="knn", features=["x", "y"], group="site", time="year", compare=False
    ),
    "polygons and accuracy": lambda s: sr.assess(
        squares(), s.predictors, label="kind", model="linear", metric="accuracy", threshold_folds="blocks"
    ),
    "small area and zones": lambda s: sr.assess(
        s.plots,
        s.predictors,
        label="biomass",
        model="linear",
        area=(501_000, 5_000_000, 504_500, 5_002_000),
        zones=halves(),
        unit="t/ha",
        compare=False,
    ),
    "kmm": lambda s: sr.assess(s.plots, s.predictors, label="biomass", model="knn", method="kmm", pca=1),
    "predictions and training": lambda s: sr.assess(
        s.plots, s.predictors, label="biomass", predicted="guess", training=s.plots[:60]
    ),
    "finished class map": lambda s: sr.assess(s.plots, label="cover", map_raster=s.class_map, legend=LEGEND),
    "stratified": lambda s: sr.assess(
        s.plots, label="cover", map_raster=s.class_map, legend=LEGEND, strata="map"
    ),
    "design weights": lambda s: sr.assess(
        s.plots.assign(w=np.exp(s.at[1] / 25)), label="biomass", map_raster=s.map, design_weights="w"
    ),
    "signed loss": lambda s: sr.assess(
        s.plots, label="biomass", map_raster=s.map, metric=lambda y, guess: y - guess, compare=False
    ),
    "ranking": lambda s: sr.select_models(
        ["knn", "linear"], s.plots, s.predictors, label="biomass", method="kmm"
    ),
    "weights": lambda s: sr.sample_weights(s.plots, s.predictors, method="iw"),
    "adapt": lambda s: sr.adapt(s.plots, s.predictors, label="biomass", model="linear"),
    "applicability": lambda s: sr.applicability(s.plots, s.predictors, folds="knndm"),
}


def digest(name, table):
    """Each column's mean size, and a mean that also depends on the rows' order."""
    numbers = table.select_dtypes("number").astype(float).abs()
    figures = {f"{name}.{column}": mean for column, mean in numbers.mean().items()}
    ramp = np.linspace(0, 2, len(table))
    ordered = numbers.mul(ramp, axis=0).mean()
    return figures | {f"{name}.{column} in order": mean for column, mean in ordered.items()}


def figures(result):
    if isinstance(result, pd.DataFrame):
        return digest("table", result)
    found = pd.json_normalize(result.to_dict()).iloc[0].to_dict()
    if "verdict" in found:
        found["verdict"] = ["reliable", "caution", "unreliable"].index(found["verdict"])
    found = {key: value for key, value in found.items() if isinstance(value, float | int)}
    for name in ("samples", "cells", "pooled", "zones", "layer"):
        if getattr(result, name, None) is not None:
            found |= digest(name, getattr(result, name))
    if isinstance(result, sr.Assessment) and result.cells.geometry.notna().all():
        found |= digest("suggested", sr.suggest_samples(result, n=3).get_coordinates())
    return found


@pytest.mark.parametrize("name", RUNS)
def test_the_figures_have_not_moved(name, scene, request):
    found = figures(RUNS[name](scene))
    pinned = json.loads(PINNED.read_text(encoding="utf-8"))
    if request.config.getoption("--record"):
        pinned[name] = found
        PINNED.write_text(json.dumps(pinned, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    kept = {key: found.get(key) for key in pinned[name]}
    assert kept == pytest.approx(pinned[name], rel=TOLERANCE, abs=1e-9)
