"""The results that describe where points lie, or that divide them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.arguments import PathLike
from spatialrisk.colours import BLUE, ORANGE
from spatialrisk.io.layers.opening import (
    coordinates,
)
from spatialrisk.io.output.destinations import Destination, FolderKind
from spatialrisk.io.output.layers import save_table, write_layer
from spatialrisk.io.output.manifest import write_description
from spatialrisk.patterns.curve import Curve
from spatialrisk.results.base import LayerResult
from spatialrisk.results.json_types import plain
from spatialrisk.results.report.notebook import Summarised
from spatialrisk.results.report.pictures.plots import lcf_curve as draw_curve
from spatialrisk.results.report.pictures.plots import map_axes, new_axes
from spatialrisk.wording import readable

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class LCF(Curve, Summarised):
    """Ripley's `k` and the `lcf` at the radii `r`, and `auc`: the LCF's mean from r_max/10 to r_max."""

    unit: str = "units"
    _files: tuple[Path, ...] = ()  # that it was read from

    @property
    def table(self) -> pd.DataFrame:
        """A row for each radius, with the envelope's `low` and `high` if there were simulations."""
        table = pd.DataFrame({"r": self.r, "k": self.k, "lcf": self.lcf})
        if self.envelope is not None:
            table["low"], table["high"] = self.envelope
        return table

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        facts = {
            "auc": self.auc,
            "pattern": self.pattern,
            "n": self.n,
            "correction": self.correction,
            "auc_envelope": self.auc_envelope,
            "unit": self.unit,
            "r_max": self.r[-1],
        }
        return plain(facts)

    def __repr__(self) -> str:
        text = (
            f"The {self.n:,} points are {self.description}: LCF AUC {self.auc:.3f}, over distances up to "
            f"{readable(self.r[-1])} {self.unit}."
        )
        if self.auc_envelope is not None:
            low, high = self.auc_envelope
            text += f" Random patterns gave {low:.2f} to {high:.2f}."
        return text

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the curve, on `ax` or on new axes."""
        return draw_curve(new_axes(ax), self.r, self.lcf, self.unit, f"AUC {self.auc:.2f}", self.envelope)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the curve to `path` as CSV. `overwrite` replaces an earlier output."""
        save_table(self.table, Destination.at(path, overwrite, self._files))


@dataclass(frozen=True, repr=False, eq=False)
class GroupLCF(Summarised):
    """Each group's `LCF` in `groups`, and a row for each in `table`, with a reason where it has none."""

    groups: dict[Any, LCF]
    table: pd.DataFrame
    _files: tuple[Path, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"groups": plain(self.table)}

    def __repr__(self) -> str:
        return self.table.to_string(float_format="{:.3f}".format, na_rep="-")

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each group's curve, on `ax` or on new axes."""
        ax = new_axes(ax)
        for name, curve in self.groups.items():
            draw_curve(ax, curve.r, curve.lcf, curve.unit, f"{name}: {curve.auc:.2f}", colour=None)
        if legend := ax.get_legend():
            legend.set_visible(len(self.groups) <= 10)
        return ax

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the table to `path` as CSV. `overwrite` replaces an earlier output."""
        save_table(self.table.reset_index(), Destination.at(path, overwrite, self._files))


_FOLDER = FolderKind("folder of an earlier split", "split.json")


@dataclass(frozen=True, repr=False, eq=False)
class DomainSplit(Summarised):
    """Two layers that `assess` reads, with each side's LCF AUC (None if it has too few places)."""

    source: gpd.GeoDataFrame
    target: gpd.GeoDataFrame
    source_auc: float | None
    target_auc: float | None
    n_left_out: int
    groups: pd.DataFrame | None = None
    _files: tuple[Path, ...] = ()  # that it was read from

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        facts = {
            "n_source": len(self.source),
            "n_target": len(self.target),
            "source_auc": self.source_auc,
            "target_auc": self.target_auc,
            "n_left_out": self.n_left_out,
            "groups": self.groups,
        }
        return plain(facts)

    def __repr__(self) -> str:
        lines = [
            _describe_side("Source", self.source, self.source_auc),
            _describe_side("Target", self.target, self.target_auc),
        ]
        if self.n_left_out:
            lines.append(f"{self.n_left_out:,} points belong to neither side.")
        return "\n".join(lines)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw both sides' points, on `ax` or on new axes."""
        ax = new_axes(ax)
        for side, label, colour in ((self.target, "target", BLUE), (self.source, "source", ORANGE)):
            x, y = coordinates(side).T
            ax.scatter(x, y, s=5, linewidths=0, color=colour, label=label)
        map_axes(ax, self.source)
        ax.legend()
        return ax

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write source.gpkg, target.gpkg and split.json in the folder `path`. `overwrite` replaces them."""
        with Destination.at(path, overwrite, self._files).folder(_FOLDER) as folder:
            write_layer(self.source, folder / "source.gpkg")
            write_layer(self.target, folder / "target.gpkg")
            write_description(folder / _FOLDER.description, self.to_dict())


def _describe_side(name: str, side: gpd.GeoDataFrame, auc: float | None) -> str:
    score = "not scored" if auc is None else f"{auc:.3f}"
    return f"{name}: {len(side):,} points, LCF AUC {score}."


@dataclass(frozen=True, repr=False, eq=False)
class Folds(LayerResult):
    """The samples with their `fold`, from 1."""

    method: str
    wasserstein: float | None  # for kNNDM: how far held-out distances are from the target's

    @property
    def labels(self) -> np.ndarray:
        """Each sample's fold."""
        return self.layer["fold"].to_numpy()

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "method": self.method,
            "n_samples": len(self.layer),
            "fold_sizes": np.bincount(self.labels)[1:].tolist(),
            "wasserstein": self.wasserstein,
        }

    def __repr__(self) -> str:
        sizes = self.to_dict()["fold_sizes"]
        text = f"{len(sizes)} {self.method} folds, of {min(sizes):,} to {max(sizes):,} samples."
        if self.wasserstein is not None:
            text += f" Wasserstein distance to the target's distances: {readable(self.wasserstein)}."
        return text
