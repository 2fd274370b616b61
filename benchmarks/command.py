"""The whole default command on three surveys, beside plain cross-validation of the same forest.

With `--loops`, also what each hand-written loop saves: the same command with a library in its place.

python benchmarks/command.py [--repeats 5] [--loops]
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from common import SHARED, show, timed
from rasterio.transform import from_origin
from scipy.ndimage import gaussian_filter
from sklearn.model_selection import KFold, cross_val_predict

from spatialrisk.models.named import forest
from spatialrisk.tasks.regression.task import Regression


class Survey(NamedTuple):
    samples: Path  # with the predictors' values as columns
    predictors: Path
    label: str


_CHILE = SHARED / "data/splot_chile"
CHILE = Survey(_CHILE / "splotdata.gpkg", _CHILE / "predictors_chile.tif", "Species_richness")

# Code that runs before the command, and puts a library in the place of one loop. These run for every fold.
OF_FOLDS = {
    "with scikit-learn's refits": """
from spatialrisk.models.forest import Forest
Forest.grow = lambda *arguments: None
""",
    "with scikit-learn's surrogate trees": """
from sklearn.ensemble import ExtraTreesRegressor
from spatialrisk.models.forest import join_trees
from spatialrisk.numerics.trees.randomised import Trees

def grow(X, Y, count, rng):
    fitted = ExtraTreesRegressor(count, min_samples_leaf=3, max_features=0.5, random_state=0)
    fitted.fit(X, Y.ravel())
    return Trees(join_trees(fitted), fitted.feature_importances_)

Trees.grow = grow
""",
    "with NumPy's kernel products": """
from spatialrisk.numerics.kernels import fused
fused.available = lambda: False
""",
}
# These run for every cell.
OF_CELLS = {
    "with scikit-learn's prediction": """
from spatialrisk.models.forest import Forest
Forest.of = lambda model: None
""",
    "with scikit-learn's neighbours in the features": """
from sklearn.neighbors import NearestNeighbors
from spatialrisk.numerics import neighbours
own = neighbours.scan

def scan(query, rows, k=1, **options):
    if any(options.values()):
        return own(query, rows, k, **options)
    distances, index = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(rows).kneighbors(query)
    return distances**2, index, None

neighbours.scan = scan
""",
}


def clustered(folder: Path, side: int) -> Survey:
    """1,000 plots in 50 clusters, and five smooth bands of `side` × `side` cells."""
    rng = np.random.default_rng(0)
    bands = 20 * gaussian_filter(rng.normal(size=(5, side, side)), (0, 6, 6)).astype("float32")
    names = [f"band{number}" for number in range(5)]
    transform = from_origin(500_000, 5_000_000, 30, 30)
    survey = Survey(folder / "plots.gpkg", folder / "predictors.tif", "biomass")
    with rasterio.open(
        survey.predictors, "w", "GTiff", side, side, 5, "EPSG:32632", transform, "float32", tiled=True
    ) as file:
        file.write(bands)
        file.descriptions = names

    centres = rng.uniform(10, side - 10, (50, 2)).repeat(20, axis=0)
    down, across = (centres + rng.normal(0, 3, centres.shape)).clip(0, side - 0.01).T
    plots = pd.DataFrame(bands[:, down.astype(int), across.astype(int)].T, columns=names)
    signal = 20 * plots["band0"] + 10 * np.sin(2 * plots["band1"]) + 5 * plots["band2"] * plots["band3"]
    plots["biomass"] = 100 + signal + rng.normal(0, 5, len(plots))
    places = gpd.points_from_xy(*(transform @ (across, down)), crs=32632)
    gpd.GeoDataFrame(plots, geometry=places).to_file(survey.samples)
    return survey


def read(survey: Survey) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    plots = gpd.read_file(survey.samples)
    with rasterio.open(survey.predictors) as file:
        cells = pd.DataFrame(file.read(masked=True).reshape(file.count, -1).T, columns=file.descriptions)
    return plots[cells.columns], plots[survey.label], cells.dropna()


def plain(survey: Survey) -> None:
    """Ten folds, a fit on all plots and a prediction of every valid cell, with the libraries loaded."""
    X, y, cells = read(survey)
    model = forest(Regression(), n=len(X), seed=0)
    cross_val_predict(model, X, y, cv=KFold(10, shuffle=True, random_state=0))
    model.fit(X, y).predict(cells)


def command(survey: Survey, before: str) -> None:
    """From the start of Python to its end, with the comparison, the maps and the report."""
    with tempfile.TemporaryDirectory() as folder:
        line = [
            "assess",
            "--samples",
            survey.samples,
            "--predictors",
            survey.predictors,
            "--label",
            survey.label,
        ]
        code = f"{before}\nfrom spatialrisk.cli import main\nraise SystemExit(main())"
        out = Path(folder, "results")
        subprocess.run([sys.executable, "-c", code, *line, "--out", out], check=True, capture_output=True)


def measure(title: str, survey: Survey, variants: dict[str, str], repeats: int) -> None:
    command(survey, "")  # the first use compiles a few loops
    rounds = [
        {"plain cross-validation": timed(plain, survey)[1]}
        | {
            name: timed(command, survey, before)[1]
            for name, before in {"the command": "", **variants}.items()
        }
        for _ in range(repeats)
    ]
    table = pd.DataFrame(rounds).agg(["median", "min", "max"]).T.add_suffix(" s")
    show(title, table.assign(ratio=table["median s"] / table["median s"].iloc[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--loops", action="store_true")
    asked = parser.parse_args()
    measure("The Chile survey", CHILE, {}, asked.repeats)
    with tempfile.TemporaryDirectory() as folder:
        small = clustered(Path(folder), 200)
        measure("1,000 plots in 50 clusters", small, OF_FOLDS if asked.loops else {}, asked.repeats)
        if asked.loops:
            measure("The same on 1,500 × 1,500 cells", clustered(Path(folder), 1500), OF_CELLS, asked.repeats)


if __name__ == "__main__":
    main()
