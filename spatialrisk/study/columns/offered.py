"""The record of each column and band that was offered: the role that it got, and why."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pandas as pd

from spatialrisk.io.stacks.stack import Band, Stack
from spatialrisk.study.columns.features import Features, why_unusable
from spatialrisk.study.inputs import Inputs
from spatialrisk.study.request import MAPPED, Request

Decision = tuple[str, str]  # a role, and the reason
_ROLES = {
    "predicted": "prediction",
    "case_weights": "weight",
    "strata": "design",
    "stratum_areas": "design",
    "design_weights": "design",
}


@dataclass(frozen=True, kw_only=True)
class Offered:
    inputs: Inputs
    request: Request
    features: Features
    categorical: Collection[str]
    from_rasters: Collection[str]  # the features that were read there at the samples

    def _feature(self, name: str, why_classes: str) -> Decision:
        if name not in self.categorical:
            return "feature", self.features.reason
        return "category", "it was named as categorical" if name in self.request.categorical else why_classes

    def _column(self, layer: pd.DataFrame, name: str, is_samples: bool) -> Decision:
        if name == self.request.label and self.request.labels:
            return "label", "it was worked out from the labels of the two dates"
        for option, column in self.request.columns().items():
            if column == name and (is_samples or option in ("predicted", "time")):
                if self.request.design.sheet and _ROLES.get(option) == "design":
                    return "design", "it holds the design of the sheet"
                return _ROLES.get(option, option), f"it was named by the option {option.replace('_', ' ')}"
        if name in self.request.labels and is_samples:
            return "label", "it was named by the option labels"
        if name in self.from_rasters:
            return "unused", "the band of that name was read instead"
        if name in self.features.stored:
            return self._feature(name, "it holds text, or true and false")
        if name in layer.attrs.get("coords", ()):
            return "coordinate", "it locates the rows"
        if name == self.request.label:
            return "unused", "it has the label's name"
        if self.request.features is not None:
            return "unused", "it is not among the named features"
        reason = self.features.unused.get(name) or why_unusable(layer[name])
        return "unused", reason or "it is not a predictor of both the samples and the target"

    def _band(self, band: Band) -> Decision:
        if band.name in self.features.stored:
            return self._feature(band.name, "its file says that its values are classes")
        return "unused", self.features.unused.get(band.name, "it is not among the named features")

    def _layer_rows(self, source: str, layer: pd.DataFrame) -> Iterator[tuple[str, ...]]:
        for name in layer:
            if name != "geometry":
                yield name, source, *self._column(layer, name, is_samples=source == "samples")
            elif "coords" not in layer.attrs and layer[name].notna().any():
                yield name, source, "coordinate", "it locates the rows"

    def _stack_rows(
        self, stack: Stack, decision: Decision | None = None, *, at_samples: bool = False
    ) -> Iterator[tuple[str, ...]]:
        for band in stack.bands:
            role, reason = decision or self._band(band)
            if at_samples and role != "unused":
                reason = "it is read at the samples, in place of the target's"
            yield band.name, stack.origin(band), role, reason
        for skipped in stack.skipped:
            yield skipped.name, skipped.origin, skipped.role, skipped.reason

    def table(self) -> pd.DataFrame:
        inputs = self.inputs
        rows = list(self._layer_rows("samples", inputs.samples))
        if inputs.points is not None and inputs.points is not inputs.samples:
            rows += self._layer_rows("target", inputs.points)
        if inputs.predictors:
            rows += self._stack_rows(inputs.predictors)
        if inputs.sample_predictors:
            rows += self._stack_rows(inputs.sample_predictors, at_samples=True)
        if inputs.map:
            also = f", and the feature {MAPPED}" if MAPPED in self.features.names else ""
            rows += self._stack_rows(inputs.map, ("prediction", f"it is the finished map{also}"))
        if inputs.strata:
            rows += self._stack_rows(inputs.strata, ("design", "it holds the strata"))
        if inputs.zones and inputs.zones.column:
            rows.append((inputs.zones.column, "zones", "zone", inputs.zones.reason))
        rows += [(name, "coordinates", "feature", self.features.reason) for name in self.features.axes]
        return pd.DataFrame(rows, columns=["name", "source", "role", "reason"])
