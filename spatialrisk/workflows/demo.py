"""A biased survey of a real scene, where the true error is known."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import geopandas as gpd
import numpy as np

from spatialrisk.geodata.stack import read_stack
from spatialrisk.models.fitting import make_model
from spatialrisk.models.task import Regression
from spatialrisk.progress import Progress
from spatialrisk.report.words import method_title, number
from spatialrisk.workflows.assess import assess
from spatialrisk.workflows.assessment import Assessment

_SITES, _PLOTS, _SITE_RADIUS = 30, 20, 200.0
_LABEL, _ELEVATION = "infrared", "elevation"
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

    def to_dict(self) -> dict[str, Any]:
        return self.assessment.to_dict() | {"truth": self.truth}

    def __repr__(self) -> str:
        found = self.assessment
        rows = {"naive (random cross-validation)": found.naive}
        rows |= {
            f"{name}: {method_title(name, found)}": value
            for name, value in found.table["estimate"].items()
            if name not in ("random_cv", "nw")
        }
        return "\n".join(
            [
                "Landsat 7 over Olinda, Brazil. A forest predicts near-infrared brightness from the visible",
                f"bands and elevation, trained on {found.n_samples} plots at {_SITES} sites, mostly on the "
                f"higher ground.",
                f"\n{'':<40}{'RMSE':>8}{'off by':>9}",
                *(
                    f"{name:<40}{number(value):>8}{value / self.truth - 1:>+9.0%}"
                    for name, value in rows.items()
                ),
                f"{'true error, over every cell':<40}{number(self.truth):>8}",
                f"\nThe 90% interval of auto is {number(found.interval[0])} to "
                f"{number(found.interval[1])}. Verdict: {found.verdict}.",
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
    rng, odds = np.random.default_rng(seed), cells[_ELEVATION].clip(lower=0) + 5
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
    features = [name for name in _BANDS.values() if name != _LABEL]
    model = make_model("forest", Regression(), categorical=(), n=len(plots), seed=seed)
    model.fit(plots[features], plots[_LABEL])
    return Demo(found, float(np.sqrt(np.mean((model.predict(cells[features]) - cells[_LABEL]) ** 2))))
