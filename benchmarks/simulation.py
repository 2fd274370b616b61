"""100 simulated maps, beside the assessment that they come from and gstools's generator of random fields.

uv run --group peers python benchmarks/simulation.py [--millions 1 4] [--classes 7]
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import gstools
import numpy as np
import pandas as pd
import scale
from common import isolated, show, timed

import spatialrisk as sr
from spatialrisk.cli import main as command
from spatialrisk.registry import CLASSIFICATION, REGRESSION

DRAWS = 100


def assessed(path: Path, side: int, classes: int) -> dict[str, float]:
    task = CLASSIFICATION if classes else REGRESSION
    found, assessing = timed(sr.assess, scale.plots(side, classes)[1], path, label="label", task=task)
    saving = timed(found.save, path.with_name("results"))[1]
    found.simulate(n=1)[:, :1, :1].load()  # the first use after installing compiles a few loops
    live = timed(found.simulate(n=DRAWS).mean(["y", "x"]).load)[1]
    return {"assess, s": assessing, "save, s": saving, "each draw's mean, s": live}


def written(folder: Path) -> float:
    line = ["simulate", "--results", folder / "results", "--n", DRAWS, "--out", folder / "draws.tif"]
    return timed(command, list(map(str, line)))[1]


def one_peer_field(side: int) -> float:
    """By its default, the randomisation method with 1,000 modes."""
    field = gstools.SRF(gstools.Exponential(dim=2, len_scale=side / 10), seed=0)
    return timed(field.structured, [np.arange(side)] * 2)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", nargs="+", type=float, default=[1, 4])
    parser.add_argument("--classes", type=int, default=0, help="map this many classes, not an amount")
    options = parser.parse_args()
    rows = {}
    for millions in options.millions:
        side = int(1000 * millions**0.5)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "predictors.tif")
            scale.write(path, side)
            row = isolated(assessed, path, side, options.classes)[0]
            seconds, peak = isolated(written, Path(folder))
        rows[f"{millions:g} million cells"] = row | {
            "the command, s": seconds,
            "its GB": peak,
            "ratio to assess": max(seconds, row["each draw's mean, s"]) / row["assess, s"],
        }
    show(f"{DRAWS} draws", pd.DataFrame(rows).T)
    print(f"\ngstools takes {one_peer_field(1000):.1f} s for one field of a million cells.")


if __name__ == "__main__":
    main()
