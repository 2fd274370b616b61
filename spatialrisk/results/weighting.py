"""The results of weighing samples: the weights, a model trained with them, and a weighted mean loss."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np

from spatialrisk.arguments import (
    PathLike,
)
from spatialrisk.io.output.destinations import Destination
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import METHODS
from spatialrisk.results.base import LayerResult, plot_points
from spatialrisk.results.json_types import plain
from spatialrisk.results.report.notebook import Summarised
from spatialrisk.results.report.pictures.plots import new_axes
from spatialrisk.results.report.words import input_lines
from spatialrisk.scans.targets import Target
from spatialrisk.scans.writer import Mapper, map_layer, save_maps
from spatialrisk.study.study import Study
from spatialrisk.weights.shrinkage import shrinkage_notes
from spatialrisk.wording import readable

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Weights(LayerResult):
    """Every sample with its `weight`, which is empty for those that could not be used."""

    facts: dict[str, Any]

    def __repr__(self) -> str:
        return weighting_summary(self.facts)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return dict(self.facts)


def weighting_facts(study: Study, method: str, fitted: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {"method": method} | study.facts()
    for name in ("ess", "max_weight", "mmd_before", "mmd_after", "converged", "strength"):
        facts[name] = getattr(fitted, f"{name}_")
    facts["notes"] += shrinkage_notes(fitted)
    if hasattr(fitted, "feature_importances_"):
        shares = fitted.feature_importances_.groupby(study.encoder.owners_).sum()
        facts["n_components"] = fitted.n_components_
        facts["projection"] = shares.sort_values(ascending=False).to_dict()
        facts["projection_dropped"] = fitted.projection_dropped_
    return plain(facts)


@dataclass(frozen=True, repr=False, eq=False)
class Adaptation(Summarised):
    """A model trained on weighted samples. `save` writes its predictions for the target."""

    facts: dict[str, Any]
    _target: Target
    _mapper: Mapper
    _files: tuple[Path, ...]  # that it was read from

    def __repr__(self) -> str:
        return weighting_summary(self.facts)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return dict(self.facts)

    @property
    def layer(self) -> gpd.GeoDataFrame:
        """A point target with its `prediction`; for rasters, the sampled cells."""
        return map_layer(self._target, self._mapper)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the predictions, on `ax` or on new axes."""
        return plot_points(self.layer, "prediction", ax)

    def save(self, path: PathLike, *, overwrite: bool = False, progress: Progress = silent) -> None:
        """Write the predictions.

        Args:
            path: A GeoTIFF for a raster target, or else a layer.
            overwrite: Replace an earlier output.
            progress: A function of a step's name and the share of it that is done.
        """
        save_maps(self._target, self._mapper, Destination.at(path, overwrite, self._files), progress)


@dataclass(frozen=True, repr=False, eq=False)
class RiskEstimate(Summarised):
    """A weighted mean of losses, beside the `naive` one. Its `interval` allows for sampling noise only."""

    method: str
    estimate: float
    interval: tuple[float, float]
    naive: float
    weights: np.ndarray
    ess: float
    max_weight: float
    mmd_before: float
    mmd_after: float
    converged: bool

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"RiskEstimate({self.method}: {readable(self.estimate)}, from {readable(low)} to "
            f"{readable(high)}; unweighted {readable(self.naive)}; ess={self.ess:.0f}, "
            f"converged={self.converged})"
        )

    def to_dict(self) -> dict[str, Any]:
        """Its figures, without the weights."""
        return plain({name: value for name, value in vars(self).items() if name != "weights"})

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the share of the weight that the heaviest rows hold, on `ax` or on new axes."""
        ax = new_axes(ax)
        ax.plot(np.append(0, np.cumsum(np.sort(self.weights)[::-1]) / self.weights.sum()))
        ax.set_xlabel("Samples, heaviest first")
        ax.set_ylabel("Share of the total weight")
        ax.set_title(f"Effective size {self.ess:.0f}")
        return ax


def weighting_summary(facts: dict[str, Any]) -> str:
    name = "kmm" if facts["method"] == "auto" else facts["method"]
    method = METHODS[name].title if name in METHODS else name
    lines = [
        f"Weighted {facts['n_samples']:,} samples by {method}: effective size {facts['ess']:,.0f}, largest "
        f"weight {facts['max_weight']:.3g}, distance from the target (MMD) from "
        f"{readable(facts['mmd_before'], 3)} to {readable(facts['mmd_after'], 3)}."
    ]
    if "projection" in facts and not facts["projection_dropped"]:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in list(facts["projection"].items())[:8])
        lines.append(f"The projection has {facts['n_components']} dimensions, and uses {shares}.")
    if not facts["converged"]:
        lines.append("The method did not converge.")
    return "\n".join([*lines, *input_lines(facts)])
