"""What the smaller results share."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import geopandas as gpd

from spatialrisk.arguments import PathLike
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.io.output.destinations import Destination
from spatialrisk.io.output.layers import save_layer
from spatialrisk.results.report.notebook import Summarised
from spatialrisk.results.report.pictures.plots import literal, map_axes, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_points(layer: gpd.GeoDataFrame, column: str, ax: Axes | None) -> Axes:
    """The layer's points coloured by `column`; its histogram where they have no coordinates."""
    ax = new_axes(ax)
    shown = layer[layer[column].notna()]
    values = shown[column]
    names = []
    if values.dtype.kind not in "fiub":
        values, names = values.factorize(sort=True)
    if shown.geometry.isna().all():
        ax.hist(values, 30)
        ax.set(xlabel=literal(column), ylabel="Rows")
        return ax
    xy = coordinates(shown)
    dots = ax.scatter(xy[:, 0], xy[:, 1], c=values, s=12, linewidths=0)
    bar = ax.figure.colorbar(dots, label=literal(column))
    if len(names):
        bar.set_ticks(range(len(names)), labels=list(map(literal, names)))
    map_axes(ax, shown)
    return ax


@dataclass(frozen=True, repr=False, eq=False)
class LayerResult(Summarised):
    """A result that is the user's own layer with columns added."""

    layer: gpd.GeoDataFrame
    column: str  # the main one of them
    _files: tuple[Path, ...]  # that it was read from

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the layer to `path`: GeoPackage, GeoJSON, Parquet or CSV. `overwrite` replaces a file."""
        save_layer(self.layer, Destination.at(path, overwrite, self._files))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the points, coloured by `column`, on `ax` or on new axes."""
        return plot_points(self.layer, self.column, ax)
