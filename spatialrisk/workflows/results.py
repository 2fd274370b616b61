"""What the smaller results share."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import geopandas as gpd

from spatialrisk.geodata.layers import coordinates
from spatialrisk.geodata.output import save_layer
from spatialrisk.report.charts import literal, map_axes, new_axes


def plot_points(layer: gpd.GeoDataFrame, column: str, ax: Any) -> Any:
    """The layer's points coloured by `column`; its histogram where they have no coordinates."""
    ax, shown = new_axes(ax), layer[layer[column].notna()]
    values, names = (
        (shown[column], []) if shown[column].dtype.kind in "fiub" else shown[column].factorize(sort=True)
    )
    if shown.geometry.isna().all():
        ax.hist(values, 30)
        ax.set(xlabel=literal(column), ylabel="Rows")
        return ax
    xy = coordinates(shown)
    bar = ax.figure.colorbar(ax.scatter(*xy.T, c=values, s=12, linewidths=0), label=literal(column))
    if len(names):
        bar.set_ticks(range(len(names)), labels=list(map(literal, names)))
    map_axes(ax, layer.crs, float(xy[:, 1].mean()))
    return ax


@dataclass(frozen=True, repr=False, eq=False)
class LayerResult:
    """A result that is the user's own layer with columns added."""

    layer: gpd.GeoDataFrame
    column: str  # the main one of them

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the layer as GeoPackage, GeoJSON, Parquet or CSV."""
        save_layer(self.layer, path, overwrite)

    def plot(self, ax: Any = None) -> Any:
        return plot_points(self.layer, self.column, ax)
