"""The tables and facts of an assessment, from its estimates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from spatialrisk.errors import InputError
from spatialrisk.geodata.areas import within
from spatialrisk.geodata.layers import coordinates
from spatialrisk.geodata.output import with_columns
from spatialrisk.patterns.curve import check_points, lcf_curve
from spatialrisk.patterns.window import Window
from spatialrisk.risk import breakdown
from spatialrisk.risk.auto import Matched
from spatialrisk.risk.design import Design, cell_figures, class_figures
from spatialrisk.risk.encoding import level_name
from spatialrisk.risk.metrics import Metric
from spatialrisk.risk.scales import RANDOM
from spatialrisk.risk.survey import Predictions, Survey
from spatialrisk.weights.inputs import principal_axes, subsample
from spatialrisk.workflows.estimates import Headline
from spatialrisk.workflows.study import Study

_SPACE_AXES, _LCF_POINTS = 8, 20_000
_MEANINGS = {
    "clustered": "so in random cross-validation neighbours vouch for each other",
    "regular": "more evenly spaced than chance would put them",
    "close to random": "though they may still favour one part of it",
}


def sample_pattern(study: Study, seed: int) -> tuple[dict[str, Any], list[str]]:
    """The LCF of the samples' distinct locations within the target's valid area, and what it means."""
    plane, target = study.schema.plane, study.target
    if not study.survey.located or target.xy is None:
        return {"lcf_auc": None}, []
    xy = np.unique(coordinates(study.used), axis=0)
    if target.window is None:
        shape = shapely.multipoints(plane.flat(target.xy)).convex_hull
        inside = shapely.intersects_xy(shape, *plane.flat(xy).T)
    else:
        shape, inside = plane.flat_shape(target.window), within(target.window, xy, plane)
    notes = [f"{(~inside).sum():,} of the {len(xy):,} sample locations lie outside the target."] * (
        not inside.all()
    )
    points = subsample(plane.flat(xy[inside]), _LCF_POINTS, np.random.default_rng(seed))
    try:
        check_points(points)
        curve = lcf_curve(points, Window.of(shape))
    except InputError:
        return {"lcf_auc": None}, [
            *notes,
            "Too few sample locations are spread over the target to score their clustering (LCF).",
        ]
    notes.append(
        f"The samples in the target are {curve.pattern} (LCF {curve.auc:.2f}), {_MEANINGS[curve.pattern]}."
    )
    return {"lcf_auc": curve.auc, "lcf": pd.DataFrame({"r": curve.r, "k": curve.k, "lcf": curve.lcf})}, notes


@dataclass(frozen=True)
class Findings:
    study: Study
    survey: Survey
    rows: np.ndarray  # each used sample's row in `survey`
    matched: Matched
    headline: Headline
    metric: Metric
    mapped: Predictions | None

    def _labelled(self, predicted: pd.Series) -> Any:
        return predicted if self.survey.classes is None else self.survey.classes[predicted]

    def pooled(self) -> pd.DataFrame:
        pooled, first = self.matched.pooled, np.unique(self.rows, return_index=True)[1]
        changes = {"sample": first[pooled["sample"]], "predicted": self._labelled(pooled["predicted"])}
        return pooled.assign(**changes, weight=self.headline.pooled_weights)

    def samples(self) -> gpd.GeoDataFrame:
        """The samples, with their prediction, loss and fold in random cross-validation, and total weight."""
        pooled, used = self.matched.pooled, self.study.used
        random = pooled[pooled["scale"] == RANDOM].set_index("sample")[["predicted", "loss", "fold"]]
        added = random.assign(predicted=self._labelled(random["predicted"]), fold=random["fold"] + 1).reindex(
            self.rows
        )
        totals = np.bincount(
            pooled["sample"], self.headline.pooled_weights, len(self.survey.y)
        ) / np.bincount(self.rows)
        added = added.assign(
            weight=totals[self.rows] * len(used), unit=self.study.survey.units, input_row=used.index + 1
        )
        added = added.rename(columns={"predicted": "prediction"})
        features = self.study.survey.samples.features[list(self.study.schema.from_coordinates)]
        return with_columns(used, pd.concat([features, added.reset_index(drop=True)], axis=1)).reset_index(
            drop=True
        )

    def left_out(self) -> gpd.GeoDataFrame | None:
        ledger = self.study.ledger
        layer = self.study.layer[~ledger.used]
        added = pd.DataFrame({"cause": ledger.causes[~ledger.used], "input_row": layer.index + 1})
        return with_columns(layer, added).reset_index(drop=True) if len(layer) else None

    def cells(self, measured: pd.DataFrame) -> gpd.GeoDataFrame:
        xy, features = self.study.target.xy, self.survey.target.features
        shapes = gpd.GeoSeries(
            [None] * len(features) if xy is None else shapely.points(xy), crs=self.study.schema.plane.crs
        )
        if "prediction" in measured and self.survey.classes is not None:
            measured = measured.assign(
                prediction=np.array(list(map(level_name, self.survey.classes)))[measured["prediction"]]
            )
        return with_columns(gpd.GeoDataFrame(features, geometry=shapes), measured)

    def spaces(self, weights: np.ndarray) -> dict[str, pd.DataFrame]:
        """The leading axes of the importance-weighted features."""
        X, X_target = (side * weights for side in self.survey.encoded)
        axes = principal_axes(
            subsample(X, 5000, np.random.default_rng(0)), X_target[:5000], min(_SPACE_AXES, X.shape[1])
        )
        sides = {"sample_space": X[self.rows], "cell_space": X_target}
        return {
            name: pd.DataFrame(side @ axes.T, dtype="float32").add_prefix("axis")
            for name, side in sides.items()
        }

    def breakdown(self, design: Design | None, level: float) -> dict[str, Any]:
        pooled, weights = self.matched.pooled, self.headline.pooled_weights
        y, predicted = self.survey.y[pooled["sample"]], pooled["predicted"].to_numpy()
        mapped = None if self.mapped is None or design else self.mapped.values
        if self.survey.classes is None:
            mse = self.headline.mean_loss if self.metric.name in ("rmse", "mse") else None
            return dict(
                zip(("bias", "r2"), breakdown.bias_and_r2(y, predicted, weights, mapped, mse), strict=True)
            )
        names, rate = (
            list(map(level_name, self.survey.classes)),
            self.headline.mean_loss if self.metric.binary and not design else None,
        )
        matrix = breakdown.confusion(y, predicted, weights, names, mapped, rate)
        found = {"bias": None, "r2": None, "confusion": matrix, "classes": breakdown.class_accuracies(matrix)}
        if design:
            at_samples = (
                pooled[pooled["scale"] == RANDOM].set_index("sample")["predicted"][self.rows].to_numpy()
            )
            arguments = (design, self.survey.y[self.rows], at_samples, names, level)
            found |= {"classes": class_figures(*arguments), "confusion_intervals": cell_figures(*arguments)}
        return found
