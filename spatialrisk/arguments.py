"""The types of the public functions' arguments, and the checks that several of them share."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely
import xarray as xr
from numpy.typing import ArrayLike
from rasterio.io import DatasetReader

from spatialrisk.errors import InputError


class Model(Protocol):
    """A model in scikit-learn's style."""

    def fit(self, X: Any, y: Any, /) -> Any: ...

    def predict(self, X: Any, /) -> Any: ...


PathLike: TypeAlias = str | os.PathLike[str]
LayerLike: TypeAlias = PathLike | pd.DataFrame | gpd.GeoSeries | np.ndarray
RasterLike: TypeAlias = PathLike | xr.DataArray | xr.Dataset | DatasetReader
TargetLike: TypeAlias = LayerLike | RasterLike | Sequence[RasterLike]
AreaLike: TypeAlias = PathLike | gpd.GeoDataFrame | gpd.GeoSeries | shapely.Geometry | Sequence[float]
PairsLike: TypeAlias = PathLike | Mapping[Any, Any] | pd.Series | pd.DataFrame
LegendsLike: TypeAlias = PairsLike | Sequence[PairsLike]  # one for several maps, or one for each
NodataLike: TypeAlias = float | str | Sequence[float | str] | Mapping[str, float | str | Sequence[float]]
CRSLike: TypeAlias = str | int | pyproj.CRS
Loss: TypeAlias = Callable[[np.ndarray, np.ndarray], ArrayLike]


def as_seed(random_state: int | None) -> int:
    """The seed, or a new one for None, so that a result can always record its own."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if not isinstance(random_state, int | np.integer) or not 0 <= random_state < 2**32:
        raise InputError(f"random_state= must be a whole number from 0 to 4294967295, not {random_state!r}.")
    return int(random_state)


def as_names(value: str | Sequence[str] | None) -> list[str]:
    """One name or several, as a list."""
    if value is None:
        return []
    return [value] if isinstance(value, str) else [str(name) for name in value]
