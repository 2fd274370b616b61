"""The result of `applicability`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np

from spatialrisk.arguments import (
    PathLike,
)
from spatialrisk.colours import BLUE, ORANGE
from spatialrisk.io.output.destinations import Destination
from spatialrisk.progress import Progress, silent
from spatialrisk.results.report.notebook import Summarised
from spatialrisk.results.report.pictures.plots import new_axes
from spatialrisk.results.report.words import input_lines
from spatialrisk.scans.writer import Mapper, save_maps
from spatialrisk.study.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Applicability(Summarised):
    """The dissimilarity and applicability for each row of a point target, or each sampled cell of a raster
    (`save` maps them all).

    `di` and `lpd` are NaN, and `inside` is False, where a feature is missing.
    """

    layer: gpd.GeoDataFrame
    threshold: float
    train_di: np.ndarray
    folds: str
    _study: Study
    _mapper: Mapper
    _files: tuple[Path, ...]  # that it was read from

    @property
    def di(self) -> np.ndarray:
        """The dissimilarity index."""
        return self.layer["dissimilarity"].to_numpy()

    @property
    def inside(self) -> np.ndarray:
        """Whether each is inside the area of applicability."""
        return (self.layer["applicability"] == 1).to_numpy()

    @property
    def lpd(self) -> np.ndarray:
        """The local point density: how many training rows lie within the threshold."""
        return self.layer["lpd"].to_numpy()

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "threshold": self.threshold,
            "folds": self.folds,
            "inside_share": float(self.layer["applicability"].mean()),
            **self._study.facts(),
        }

    def __repr__(self) -> str:
        first = (
            f"{self.layer['applicability'].mean():.1%} of the target is inside the area of applicability "
            f"(threshold {self.threshold:.3g}, from {self.folds} folds)."
        )
        return "\n".join([first, *input_lines(self._study.facts())])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the dissimilarity of the training rows and of the target, on `ax` or on new axes."""
        ax = new_axes(ax)
        di = self.di[np.isfinite(self.di)]
        edges = np.histogram_bin_edges(np.append(di, self.train_di), 60).tolist()
        for values, label, colour in ((self.train_di, "training rows", BLUE), (di, "target", ORANGE)):
            ax.hist(values, edges, density=True, alpha=0.5, color=colour, label=label)
        ax.axvline(self.threshold, color="black", label="threshold")
        ax.set(xlabel="Dissimilarity index", ylabel="Density")
        ax.legend()
        return ax

    def save(self, path: PathLike, *, overwrite: bool = False, progress: Progress = silent) -> None:
        """Write a layer for a point target. For rasters, write a folder of three maps.

        Args:
            path: The file or folder.
            overwrite: Replace an earlier output.
            progress: A function of a step's name and the share of it that is done.
        """
        save_maps(self._study.target, self._mapper, Destination.at(path, overwrite, self._files), progress)
