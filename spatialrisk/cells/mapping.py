"""What an assessment says about any cell."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.cells.error import ErrorSurface
from spatialrisk.colours import BLUE, ORANGE
from spatialrisk.io.output.maps import BandFormat
from spatialrisk.io.output.palettes import Swatch
from spatialrisk.models.fitting import Fitted, is_thread_safe
from spatialrisk.models.rows import Rows
from spatialrisk.registry import mapped_metric
from spatialrisk.scans.writer import Output
from spatialrisk.study.legends.given import Decoder
from spatialrisk.study.schema import Schema
from spatialrisk.study.study import Study
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.heldout import HeldOut

# Without names, which would make terra read the map as a factor and no longer as 0 and 1.
_INSIDE = BandFormat("uint8", nodata=255, swatches={0: Swatch("", ORANGE), 1: Swatch("", BLUE)})
APPLICABILITY = {"dissimilarity": Output(), "applicability": Output(_INSIDE)}


@dataclass(frozen=True)
class PredictionSource:
    """Where the predictions at any cells come from: the fitted model, a column of theirs, or nowhere."""

    schema: Schema
    model: Fitted | None
    decoder: Decoder | None

    @classmethod
    def of(cls, study: Study, held: HeldOut) -> PredictionSource:
        return cls(study.schema, held.final, decoder=None if held.at_cells is None else study.decoder)

    @property
    def thread_safe(self) -> bool:
        return self.model is None or is_thread_safe(self.model.model)

    def __call__(self, table: pd.DataFrame, xy: np.ndarray | None) -> tuple[Rows, Predictions | None]:
        rows = self.schema.rows(table, xy)
        if self.model:
            return rows, self.model.predict_target(rows)
        return rows, self.decoder.checked(table) if self.decoder else None


def map_outputs(task: Task, colours: Mapping[str, str] | None, surface: ErrorSurface) -> dict[str, Output]:
    """Every map that `surface` can fill."""
    error = Output(BandFormat(tags={"metric": mapped_metric(surface.metric.name)}))
    outputs = {"expected_error": error, **APPLICABILITY}
    if surface.uncertainty is None:
        return outputs
    prediction = task.prediction_map(colours)
    return {"prediction": prediction, **outputs, **task.uncertainty_maps(surface.uncertainty.level)}
