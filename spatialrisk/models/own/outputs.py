"""The base of the spatial models, which treat a standardised amount and the indicators of classes alike."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.models.own.base import OwnModel
from spatialrisk.models.rows import Rows
from spatialrisk.models.scaling import LabelScale, relative_weights
from spatialrisk.tasks.predictions import Predictions


class OutputModel(OwnModel):
    def _fit_outputs(self, rows: Rows, y: np.ndarray, outputs: np.ndarray) -> None:
        """`outputs` is `y` as a column, or as a column of 0 and 1 for each class."""
        raise NotImplementedError

    def _outputs(self, rows: Rows) -> np.ndarray:
        raise NotImplementedError

    def _scale(self, amounts: np.ndarray) -> LabelScale:
        return LabelScale.of(amounts)

    def _fit(self, rows: Rows, y: np.ndarray) -> None:
        if not self.is_classes:
            self.scale_ = self._scale(y)
            y = self.scale_.standardise(y)
        self._fit_outputs(replace(rows, weights=relative_weights(rows.weights)), y, self.task_.truth(y))

    def _predict(self, rows: Rows) -> Predictions:
        outputs = self._outputs(rows)
        if not self.is_classes:
            return Predictions(self.scale_.restore(outputs[:, 0]))
        shares = outputs.clip(0)  # they sum to 1, but negative kriging weights can take one below 0
        return Predictions.likeliest(shares / shares.sum(axis=1, keepdims=True))


def refuse_weights(rows: Rows, name: str) -> None:
    if rows.weights is not None:
        raise InputError(f"{name} takes no case weights; leave out case_weights=, or use forest-kriging.")
