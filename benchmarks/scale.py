"""`assess` and `save` on large rasters of ten bands, beside reading them and calling the model's `predict`.

python benchmarks/scale.py [--millions 10 100] [--model forest] [--classes 7]
"""

from __future__ import annotations

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from common import isolated, show, timed
from rasterio.windows import Window

import spatialrisk as sr
from spatialrisk.models.fitting import make_model
from spatialrisk.numerics.parallel import cores, serial_blas
from spatialrisk.registry import CLASSIFICATION, REGRESSION
from spatialrisk.tasks.classification.task import Classification
from spatialrisk.tasks.regression.task import Regression

BANDS = [f"b{number}" for number in range(10)]
GRID = Affine(10, 0, 400_000, 0, -10, 5_000_000)


def landscape(rows: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    waves = [
        np.sin(rows / (150 + 40 * band) + band) + np.cos(columns / (500 - 30 * band)) for band in range(10)
    ]
    return (1000 * np.array(waves) + rng.normal(0, 200, (10, *waves[0].shape))).astype("int16")


def write(path: Path, side: int) -> None:
    rng = np.random.default_rng(0)
    with rasterio.open(
        path, "w", "GTiff", side, side, 10, "EPSG:32632", GRID, "int16", tiled=True, bigtiff="yes"
    ) as file:
        file.descriptions = BANDS
        for top in range(0, side, 256):
            rows = np.arange(top, min(top + 256, side))
            file.write(landscape(rows[:, None], np.arange(side), rng), window=Window(0, top, side, len(rows)))


def plots(side: int, classes: int) -> tuple[pd.DataFrame, gpd.GeoDataFrame]:
    rng = np.random.default_rng(1)
    rows, columns = rng.integers(100, side - 100, (2, 40)).repeat(25, axis=1) + rng.integers(
        -99, 99, (2, 1000)
    )
    X = pd.DataFrame(landscape(rows, columns, rng).T, columns=BANDS, dtype=float)
    label = X["b0"] + X["b1"] * X["b2"] / 1000 + rng.normal(0, 300, 1000)
    if classes:
        label = pd.qcut(label, classes, labels=False)
    return X, gpd.GeoDataFrame(
        {"label": label}, geometry=gpd.points_from_xy(*(GRID @ (columns + 0.5, rows + 0.5))), crs=32632
    )


def whole_run(path: Path, side: int, model: str, classes: int) -> dict[str, float]:
    task = CLASSIFICATION if classes else REGRESSION
    found, estimating = timed(sr.assess, plots(side, classes)[1], path, label="label", model=model, task=task)
    saving = timed(found.save, path.with_suffix(""))[1]
    return {"s": estimating + saving, "of which assess": estimating, "estimate": found.estimate}


def root_mean_square(path: Path) -> float:
    with rasterio.open(path) as file:
        total = sum(
            np.square(file.read(1, window=block), dtype=float).sum() for _, block in file.block_windows()
        )
        return np.sqrt(total / (file.height * file.width))


def read_and_predict(path: Path, side: int, name: str, classes: int) -> float:
    X, samples = plots(side, classes)
    task = Classification(np.arange(classes)) if classes else Regression()
    model = make_model(name, task, categorical=(), n=len(X), seed=0).fit(X, samples["label"])

    def strip(top: int) -> None:
        with rasterio.open(path) as file:
            values = file.read(window=Window(0, top, side, min(32, side - top)))
        model.predict(pd.DataFrame(values.reshape(10, -1).T, columns=BANDS))

    with serial_blas(), ThreadPoolExecutor(cores()) as pool:
        return timed(lambda: list(pool.map(strip, range(0, side, 32))))[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", nargs="+", type=float, default=[10, 100])
    parser.add_argument("--model", default="forest")
    parser.add_argument("--classes", type=int, default=0, help="map this many classes, not an amount")
    options, rows = parser.parse_args(), {}
    for millions in options.millions:
        with tempfile.TemporaryDirectory() as folder:
            path, side = Path(folder, "predictors.tif"), int(1000 * millions**0.5)
            write(path, side)
            run, peak = isolated(whole_run, path, side, options.model, options.classes)
            floor = isolated(read_and_predict, path, side, options.model, options.classes)[0]
            mapped = root_mean_square(path.with_suffix("") / "expected_error.tif")
        rows[f"{millions:g} million cells"] = run | {
            "error map": mapped,
            "GB": peak,
            "read and predict, s": floor,
            "ratio": run["s"] / floor,
        }
    show("Whole runs", pd.DataFrame(rows).T, ".4g")


if __name__ == "__main__":
    main()
