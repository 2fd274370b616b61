"""The classes that are plausible at any cell, and the probability of each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.numerics.quantiles import weighted_quantile
from spatialrisk.registry import PER_CLASS
from spatialrisk.risk.figures.class_model import ClassFit, ClassModel
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.descriptors import Surrogates, View
from spatialrisk.validation.heldout import HeldOut


def class_columns(kind: str, names: list[str]) -> list[str]:
    """`kind` is one of `registry.PER_CLASS`."""
    return [f"{kind}_{name}" for name in names]


def map_columns(maps: Sequence[str], names: list[str]) -> list[str]:
    """The columns of these maps, for classes of these `names`."""
    return [
        column for each in maps for column in (class_columns(each, names) if each in PER_CLASS else [each])
    ]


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
    thresholds: np.ndarray  # of each class's probability, from which it is plausible

    def __call__(
        self, surrogates: Surrogates, view: View, predicted: Predictions, error_rates: np.ndarray
    ) -> pd.DataFrame:
        probabilities = self.model(surrogates.predict(view), predicted, error_rates)
        plausible = _claims(probabilities, predicted.values) >= self.thresholds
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


def class_thresholds(claims: np.ndarray, y: np.ndarray, shares: np.ndarray, missed: float) -> np.ndarray:
    """For each class, the highest threshold that leaves out under the share `missed` of its own rows.

    A class without rows is plausible only where it is mapped or likeliest.
    """
    thresholds = np.ones(claims.shape[1])
    for label in np.unique(y):
        own = y == label
        thresholds[label] = weighted_quantile(claims[own, label], shares[own], missed)
    return thresholds


def fit_sets(
    held: HeldOut, classes: ClassFit, *, names: list[str], level: float, extrapolation: float
) -> ClassSets:
    """Mondrian conformal prediction (Vovk 2013), with the held-out rows weighted toward the target.

    One threshold for all classes would give smaller sets, but would leave the rare classes out of them.
    """
    claims = _claims(classes.at_rows, held.predicted.values[classes.rows])
    missed = (1 - level) * np.exp(-extrapolation)  # the target may be a standard error harder than the rows
    thresholds = class_thresholds(claims, held.observed[classes.rows], classes.shares, missed)
    # Cells that tie with a threshold must not fall to either side by rounding.
    return ClassSets(model=classes.model, names=names, level=level, thresholds=thresholds * (1 - 1e-9))
