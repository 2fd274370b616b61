"""A biased survey of a real scene, where the true error is known."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import geopandas as gpd
import numpy as np

from spatialrisk.api.assess import assess
from spatialrisk.io.stacks.stack import read_stack
from spatialrisk.progress import Progress
from spatialrisk.results.assessment import Assessment
from spatialrisk.results.report.words import compared, method_title, number, ranged

_SITES = 30
_PLOTS = 20
_SITE_RADIUS = 200.0
_LABEL = "infrared"
_ELEVATION = "elevation"
_BANDS = {
    "L7_ETMs_1": "blue",
    "L7_ETMs_2": "green",
    "L7_ETMs_3": "red",
    "L7_ETMs_4": _LABEL,
    "olinda_dem_utm25s": _ELEVATION,
}


@dataclass(frozen=True, repr=False)
class Demo:
    assessment: Assessment
    truth: float
    true_mean: float
    covered: float  # the share of the cells whose interval holds their true value

    def to_dict(self) -> dict[str, Any]:
        return self.assessment.to_dict() | {
            "truth": self.truth,
            "true_mean": self.true_mean,
            "covered": self.covered,
        }

    def __repr__(self) -> str:
        found = self.assessment
        assert found.totals is not None
        whole = found.totals.iloc[0]
        methods = (
            f"{method_title(name, found):<44}{number(value):>8}{value / self.truth - 1:>+9.0%}"
            for name, value in compared(found)["estimate"].items()
        )
        means = {
            "the map alone": (whole["mapped"], np.nan, np.nan),
            "corrected, with its 90% interval": tuple(whole[["mean", "low", "high"]]),
            "true, over every cell": (self.true_mean, np.nan, np.nan),
        }
        missed = []
        if not whole["low"] <= self.true_mean <= whole["high"]:
            missed = [
                "This interval misses the truth, as a model-based one can. A probability sample would "
                "check it."
            ]
        return "\n".join(
            [
                "Landsat 7 over Olinda, Brazil. A forest predicts near-infrared brightness from the visible",
                f"bands and elevation, trained on {found.n_samples} plots at {_SITES} sites, mostly on the "
                "higher ground.",
                f"\n{'How wrong is the map?':<44}{'RMSE':>8}{'off by':>9}",
                *methods,
                f"{'true error, over every cell':<44}{number(self.truth):>8}",
                f"\nThe 90% interval of matched errors is {number(found.interval[0])} to "
                f"{number(found.interval[1])}. Verdict: {found.verdict}.",
                f"\nHow wrong here? The cells' 90% intervals hold the truth in {self.covered:.0%} of them.",
                f"\n{'How bright on average?':<34}{'mean':>20}",
                *(f"{name:<34}{ranged(*mean):>20}" for name, mean in means.items()),
                f"\nVerdict on the mean: {found.totals_verdict}.",
                *missed,
            ]
        )


def demo(seed: int, progress: Progress) -> Demo:
    data = files("spatialrisk_data")
    scene = (
        read_stack([str(data / name) for name in ("L7_ETMs.tif", "olinda_dem_utm25s.tif")])[list(_BANDS)]
        .rename(_BANDS)
        .load()
    )
    cells = scene.to_dataframe().drop(columns="spatial_ref").dropna().reset_index()
    rng = np.random.default_rng(seed)
    odds = cells[_ELEVATION].clip(lower=0) + 5
    sites = cells.iloc[rng.choice(len(cells), _SITES, replace=False, p=odds / odds.sum())]
    near = (
        np.flatnonzero(np.hypot(cells["x"] - site.x, cells["y"] - site.y) < _SITE_RADIUS)
        for site in sites.itertuples()
    )
    plots = cells.iloc[np.unique([rng.choice(rows, _PLOTS, replace=False) for rows in near])]
    samples = gpd.GeoDataFrame(
        plots[[_LABEL]], geometry=gpd.points_from_xy(plots["x"], plots["y"]), crs=scene.rio.crs
    )
    found = assess(
        samples,
        scene.drop_vars(_LABEL),
        label=_LABEL,
        task="regression",
        random_state=seed,
        progress=progress,
    )
    maps = found.predict()
    mapped = {name: (("y", "x"), maps[name].to_numpy()) for name in ("prediction", "low", "high")}
    cells = scene.assign(mapped).to_dataframe().dropna()
    return Demo(
        found,
        truth=float(np.sqrt(np.mean((cells["prediction"] - cells[_LABEL]) ** 2))),
        true_mean=float(cells[_LABEL].mean()),
        covered=float(cells[_LABEL].between(cells["low"], cells["high"]).mean()),
    )
