"""The classes that are plausible at any cell, and the probability of each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.numerics.quantiles import weighted_quantile
from spatialrisk.risk.figures.class_model import ClassFit, ClassModel
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.descriptors import Surrogates, View

_CAUTION = 1.5  # the sets allow for an error rate that is higher by this many `Terms.extrapolation`


def class_columns(kind: str, names: list[str]) -> list[str]:
    """`kind` is one of `registry.PER_CLASS`."""
    return [f"{kind}_{name}" for name in names]


def _claims(probabilities: np.ndarray, mapped: np.ndarray) -> np.ndarray:
    """The probabilities, but 1 for the mapped class and the likeliest, which no set goes without."""
    claims = probabilities.copy()
    rows = np.arange(len(claims))
    claims[rows, mapped] = 1
    claims[rows, probabilities.argmax(axis=1)] = 1
    return claims


@dataclass(frozen=True, kw_only=True)
class ClassSets:
    model: ClassModel
    names: list[str]
    level: float
    threshold: float  # a class at least this probable is plausible

    def __call__(
        self, surrogates: Surrogates, view: View, predicted: Predictions, error_rate: np.ndarray
    ) -> pd.DataFrame:
        probabilities = self.model(surrogates.predict(view), predicted, error_rate)
        plausible = _claims(probabilities, predicted.values) >= self.threshold
        parts = [
            pd.DataFrame(probabilities, columns=class_columns("probability", self.names)),
            pd.DataFrame(plausible.astype(np.uint8), columns=class_columns("plausible", self.names)),
            pd.DataFrame({"n_plausible": plausible.sum(axis=1)}),
        ]
        if predicted.probabilities is not None:
            parts.append(
                pd.DataFrame(predicted.probabilities, columns=class_columns("model_probability", self.names))
            )
        return pd.concat(parts, axis=1)


def fit_sets(
    classes: ClassFit, mapped: np.ndarray, *, names: list[str], level: float, extrapolation: float
) -> ClassSets:
    """The smallest sets that leave out no more of the target's probability than `level` allows.

    `mapped` is the prediction at the sampled cells. One threshold for all cells gives the least mean size.
    """
    missed = (1 - level) * np.exp(-_CAUTION * extrapolation)
    claims = _claims(classes.at_cells, mapped)
    threshold = weighted_quantile(claims.ravel(), classes.at_cells.ravel(), missed)
    # Cells that tie with the threshold must not fall to either side by rounding.
    return ClassSets(model=classes.model, names=names, level=level, threshold=threshold * (1 - 1e-9))
