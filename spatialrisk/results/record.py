"""Everything that an assessment found, as plain data."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.geo.crs import Plane
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.keys import safe_address, without_keys
from spatialrisk.results.facts import Facts
from spatialrisk.results.json_types import plain

LAYERS = ("samples", "zones", "left_out", "checked")  # the tables that a folder also holds for a GIS
_JSON_KEYS = (
    "task metric method level estimate interval naive verdict reasons notes n_samples n_dropped dropped "
    "estimate_inside bias bias_interval r2 r2_interval lcf_auc diagnostics confusion classes "
    "baseline_accuracy totals_verdict totals_reasons"
)
_ZONE_KEYS = ["zone", "estimate", "low", "high", "outside_share", "n_cells", "n_samples"]


def zone_figures(zones: pd.DataFrame) -> pd.DataFrame:
    """Zones without a basis have no interval either, so any "low" among them is the user's own."""
    return pd.DataFrame(zones[[key for key in _ZONE_KEYS if "basis" in zones or key not in ("low", "high")]])


def _described(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, str | os.PathLike):
        return safe_address(os.fspath(value))
    if value is None or isinstance(value, int | float | np.number):
        return plain(value)
    if hasattr(value, "isoformat") or hasattr(value, "get_params"):
        with suppress(AttributeError):  # of a model that does not keep its arguments, which is refused later
            return without_keys(" ".join(str(value).split()))
    return getattr(value, "__name__", None) or f"<{type(value).__name__}>"


def describe_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """A call's arguments as JSON can hold them: data in memory by its type, a model by its `repr`."""
    return {name: _described(value) for name, value in arguments.items() if name != "progress"}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Record:
    task: str
    metric: str
    method: str
    level: float
    estimate: float
    interval: tuple[float, float]
    naive: float
    verdict: str
    reasons: tuple[str, ...]
    notes: tuple[str, ...]
    n_samples: int
    n_dropped: int
    dropped: dict[str, int]  # by cause
    estimate_inside: float | None  # within the area of applicability
    bias: float | None = None
    bias_interval: tuple[float, float] | None = None
    r2: float | None = None
    r2_interval: tuple[float, float] | None = None
    lcf_auc: float | None = None
    facts: Facts
    options: dict[str, Any]
    seed: int
    spatialrisk_version: str  # that made the result
    table: pd.DataFrame  # a row per method
    samples: gpd.GeoDataFrame  # those that were used
    pooled: pd.DataFrame  # the held-out losses and their weights
    cells: gpd.GeoDataFrame  # the target's sampled cells
    cell_descriptors: pd.DataFrame  # their counterparts of the descriptors in `pooled`
    sample_space: pd.DataFrame  # where `suggest_samples` sees the samples
    cell_space: pd.DataFrame
    confusion: pd.DataFrame | None = None
    confusion_intervals: pd.DataFrame | None = None
    counts: pd.DataFrame | None = None  # of the samples, by mapped and true class
    classes: pd.DataFrame | None = None
    lcf: pd.DataFrame | None = None
    zones: gpd.GeoDataFrame | None = None
    totals: pd.DataFrame | None = None  # a row for each zone and class
    totals_verdict: str | None = None  # on those of the whole target
    totals_reasons: tuple[str, ...] | None = None
    change: pd.DataFrame | None = None  # between two dates: each class's gain and loss, or where it is clear
    emissions: pd.DataFrame | None = None  # a row for each zone
    factors: pd.DataFrame | None = None  # the parts of those
    change_verdict: str | None = None  # on the emissions, or else on the greatest loss of a class
    change_reasons: tuple[str, ...] | None = None
    strata: pd.DataFrame | None = None  # from which design-based totals can be recomputed
    correlogram: pd.DataFrame | None = None  # of the held-out errors
    variances: pd.DataFrame | None = None  # the parts of each model-based mean's
    importance: pd.DataFrame | None = None  # with the curves, what `explain` gave when the result was saved
    curves: pd.DataFrame | None = None
    checked: gpd.GeoDataFrame | None = None  # the labels that `verify` added
    labelled: gpd.GeoDataFrame | None = None  # every point that trained the model or counts in the estimate
    left_out: gpd.GeoDataFrame | None = None
    inputs: pd.DataFrame | None = None  # each column and band that was offered, its role, and why

    @property
    def diagnostics(self) -> dict[str, Any]:
        """Further facts about the samples, the target and the weights, by name."""
        return self.facts.to_dict()

    @property
    def baseline_accuracy(self) -> float | None:
        """For classes, the accuracy of a map that shows the commonest one everywhere."""
        return None if self.confusion is None else float(self.confusion.sum().max())

    @property
    def plane(self) -> Plane:
        return Plane.around(self.cells.crs, coordinates(self.cells))

    @property
    def weights(self) -> np.ndarray:
        """Each used sample's total weight, in input order, with mean 1."""
        return self.samples["weight"].to_numpy()

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        entries = {key: getattr(self, key) for key in _JSON_KEYS.split()}
        entries["methods"] = self.table
        entries["zones"] = None if self.zones is None else zone_figures(self.zones).to_dict("records")
        entries["totals"] = None if self.totals is None else self.totals.to_dict("records")
        entries["inputs"] = None if self.inputs is None else self.inputs.to_dict("records")
        if self.change is not None:
            tables = {name: getattr(self, name) for name in ("change", "emissions", "factors")}
            entries |= {name: table.to_dict("records") for name, table in tables.items() if table is not None}
            entries |= {"change_verdict": self.change_verdict, "change_reasons": self.change_reasons}
        return plain(entries)
