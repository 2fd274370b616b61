"""The whole default command on the Chile survey, beside plain cross-validation of the same forest.

Then what each hand-written tree loop saves: the same command with scikit-learn in its place.

python benchmarks/command.py [--repeats 5]
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import pandas as pd
import rasterio
from common import SHARED, show, timed
from sklearn.model_selection import KFold, cross_val_predict

from spatialrisk.models.fitting import make_model
from spatialrisk.models.forest import Forest
from spatialrisk.models.named import forest
from spatialrisk.models.task import Regression

SAMPLES = SHARED / "data/splot_chile/splotdata.gpkg"
PREDICTORS = SHARED / "data/splot_chile/predictors_chile.tif"
LABEL = "Species_richness"

# Code that runs before the command.
VARIANTS = {
    "the command": "",
    "with scikit-learn's refits": """
from spatialrisk.models.forest import Forest
Forest.grow = lambda *arguments: None
""",
    "with scikit-learn's stand-in trees": """
from sklearn.ensemble import ExtraTreesRegressor
from spatialrisk.models.forest import join_trees
from spatialrisk.numerics.trees import Trees

def grow(X, Y, count, rng):
    fitted = ExtraTreesRegressor(count, min_samples_leaf=3, max_features=0.5, random_state=0)
    fitted.fit(X, Y.ravel())
    return Trees(join_trees(fitted), fitted.feature_importances_)

Trees.grow = grow
""",
}


def read() -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    plots = gpd.read_file(SAMPLES)
    with rasterio.open(PREDICTORS) as file:
        cells = pd.DataFrame(file.read(masked=True).reshape(file.count, -1).T, columns=file.descriptions)
    return plots[cells.columns], plots[LABEL], cells.dropna()


def plain() -> None:
    """Ten folds, a fit on all plots and a prediction of every valid cell, with the libraries loaded."""
    X, y, cells = read()
    model = forest(Regression(), n=len(X), seed=0)
    cross_val_predict(model, X, y, cv=KFold(10, shuffle=True, random_state=0))
    model.fit(X, y).predict(cells)


def walkers(repeats: int) -> pd.DataFrame:
    """The map's own prediction, which is too short to show in the whole command's time."""
    X, y, cells = read()
    model = make_model("forest", Regression(), categorical=(), n=len(X), seed=0).fit(X, y)
    walks = {"ours": Forest.of(model).predict, "scikit-learn's": model.predict}
    seconds = {name: min(timed(walk, cells)[1] for _ in range(1 + repeats)) for name, walk in walks.items()}
    return pd.Series(seconds).to_frame("s")


def command(before: str) -> None:
    """From the start of Python to its end, with the comparison, the maps and the report."""
    with tempfile.TemporaryDirectory() as folder:
        line = ["assess", "--samples", SAMPLES, "--predictors", PREDICTORS, "--label", LABEL]
        code = f"{before}\nfrom spatialrisk.cli import main\nraise SystemExit(main())"
        out = Path(folder, "results")
        subprocess.run([sys.executable, "-c", code, *line, "--out", out], check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    command("")  # the first use compiles a few loops
    rounds = [
        {"plain cross-validation": timed(plain)[1]}
        | {name: timed(command, before)[1] for name, before in VARIANTS.items()}
        for _ in range(repeats)
    ]
    table = pd.DataFrame(rounds).agg(["median", "min", "max"]).T.add_suffix(" s")
    show("The Chile survey", table.assign(ratio=table["median s"] / table["median s"].iloc[0]))
    show("Predicting every cell", walkers(repeats))


if __name__ == "__main__":
    main()
