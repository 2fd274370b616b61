"""Samples or cells, with all that a model may ask of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError

_LOCATION = ("(location 1)", "(location 2)", "(location 3)")  # the columns in which a model gets `xy`


def uses_location(model: Any) -> bool:
    return getattr(model, "uses_location", False) is True


@dataclass(frozen=True)
class Rows:
    features: pd.DataFrame
    xy: np.ndarray | None = None  # in which straight lines measure distance: three, on the globe, for degrees
    time: np.ndarray | None = None
    weights: np.ndarray | None = None  # the user's case weights
    origins: np.ndarray | None = None  # each sample's position in the user's own table

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, rows: np.ndarray) -> Rows:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return Rows(self.features.iloc[rows], **{name: value[rows] for name, value in arrays.items()})

    def only(self, names: Sequence[str] | None) -> Rows:
        """The rows with just those features; None stands for all."""
        return self if names is None else replace(self, features=self.features[list(names)])

    def table_for(self, model: Any) -> pd.DataFrame:
        """The features, and for a spatial model the location too."""
        if self.xy is None or not uses_location(model):
            return self.features
        return self.features.assign(**dict(zip(_LOCATION, self.xy.T, strict=False)))

    @classmethod
    def from_table(cls, table: pd.DataFrame, weights: Any = None, origins: Any = None) -> Rows:
        """The reverse of `table_for`."""
        location = [name for name in _LOCATION if name in table]
        return cls(
            features=table.drop(columns=location),
            xy=table[location].to_numpy(float) if location else None,
            weights=None if weights is None else np.asarray(weights, float),
            origins=origins,
        )

    def places(self) -> np.ndarray:
        """`xy`, for a model that cannot do without."""
        if self.xy is None:
            raise InputError(
                "Kriging needs to know where the samples and the target are; give both coordinates, and "
                "name any unusual columns in coords=."
            )
        return self.xy
