"""Regression or classification: all that depends on what kind of thing the label is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.registry import CLASSIFICATION, REGRESSION

_GROWN_CLASSES = 20


@dataclass(frozen=True)
class Predictions:
    """Amounts, or positions in the task's classes, with probabilities where there are any."""

    values: np.ndarray
    probabilities: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray | slice) -> Predictions:
        return Predictions(
            self.values[rows], None if self.probabilities is None else self.probabilities[rows]
        )

    @classmethod
    def likeliest(cls, probabilities: np.ndarray) -> Predictions:
        """The rule of this package's own models. A user's model may have another."""
        return cls(probabilities.argmax(axis=1), probabilities)

    @classmethod
    def concatenate(cls, parts: Sequence[Predictions]) -> Predictions:
        values = np.concatenate([part.values for part in parts])
        known = [part.probabilities for part in parts if part.probabilities is not None]
        return cls(values, np.vstack(known) if len(known) == len(parts) else None)


class OnePassModel:
    """A base for this package's classes that find the classes and their probabilities together."""

    def predictions(self, X: Any) -> Predictions:
        """Classes are positions in the model's own `classes_`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Regression:
    name = REGRESSION
    default_metric = "rmse"
    width = 1  # numbers in a prediction
    codes = None

    def labels(self, values: np.ndarray) -> np.ndarray:
        return values

    for_learner = labels

    def tree_outputs(self, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """What stand-in trees are grown on at `rows`: the standardised label."""
        return ((y[rows] - y.mean()) / (y.std() or 1))[:, None]

    def truth(self, y: np.ndarray) -> np.ndarray:
        """The outputs of a perfect model."""
        return y[:, None]

    def outputs(self, predicted: Predictions) -> np.ndarray:
        """Rows × numbers that can be averaged over models."""
        return predicted.values[:, None]

    def blend(self, members: Sequence[Predictions], shares: np.ndarray) -> Predictions:
        return Predictions(np.tensordot(shares, [member.values for member in members], axes=1))

    def predict(self, model: Any, X: Any) -> Predictions:
        values = np.asarray(model.predict(X), float).reshape(len(X))
        if not np.isfinite(values).all():
            raise ValueError("it predicted NaN or infinite values")
        return Predictions(values)


@dataclass(frozen=True, eq=False)
class Classification:
    classes: np.ndarray  # the methods see a class as its position here
    name = CLASSIFICATION
    default_metric = "error_rate"

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def names(self) -> list[str]:
        return [level_name(label) for label in self.classes]

    @property
    def codes(self) -> dict[str, int]:
        """Each class's value in a raster: its own if all are whole numbers, or else 1, 2, 3, …"""
        if self.classes.dtype.kind in "biuf":
            numbers = self.classes.astype(float)
            if ((numbers % 1 == 0) & (np.abs(numbers) < 2**31 - 1)).all():
                return dict(zip(self.names, map(int, numbers), strict=True))
        return {name: code for code, name in enumerate(self.names, start=1)}

    def labels(self, values: np.ndarray) -> np.ndarray:
        """Positions in `classes`, as the user wrote them."""
        return self.classes[values]

    def for_learner(self, values: np.ndarray) -> np.ndarray:
        """The labels, but for codes such as 1.1 as text, since learners take fractions for amounts."""
        fractions = self.classes.dtype.kind == "f" and (self.classes % 1 != 0).any()
        return (np.array(self.names, object) if fractions else self.classes)[values]

    def tree_outputs(self, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """What stand-in trees are grown on at `rows`: indicators of the commonest classes."""
        commonest = np.argsort(-np.bincount(y))[:_GROWN_CLASSES]
        return (y[rows, None] == commonest).astype(float)

    def truth(self, y: np.ndarray) -> np.ndarray:
        return np.eye(self.width)[y]

    def outputs(self, predicted: Predictions) -> np.ndarray:
        return self.truth(predicted.values) if predicted.probabilities is None else predicted.probabilities

    def _votes(self, predicted: Predictions) -> np.ndarray:
        """The probabilities; but where the model chose a less likely class, a whole vote for its choice."""
        outputs = self.outputs(predicted)
        chose_likeliest = outputs.argmax(axis=1) == predicted.values
        return np.where(chose_likeliest[:, None], outputs, self.truth(predicted.values))

    def blend(self, members: Sequence[Predictions], shares: np.ndarray) -> Predictions:
        """The mean of the probabilities, and the class with most votes. A lone member keeps its classes."""
        votes = np.tensordot(shares, [self._votes(member) for member in members], axes=1)
        probabilities = np.tensordot(shares, [self.outputs(member) for member in members], axes=1)
        return Predictions(votes.argmax(axis=1), probabilities)

    def _positions(self, labels: Any) -> np.ndarray:
        labels = np.ravel(labels)
        positions = level_positions(labels, self.classes)
        if (positions < 0).any():
            raise ValueError(f"it predicted {labels[positions < 0][0]}, which is not one of the classes")
        return positions

    def predict(self, model: Any, X: Any) -> Predictions:
        if not (hasattr(model, "predict_proba") and hasattr(model, "classes_")):
            return Predictions(self._positions(model.predict(X)))
        known = self._positions(model.classes_)
        probabilities = np.zeros((len(X), len(self.classes)))  # a class that the fold lacked has none
        if isinstance(model, OnePassModel):
            own = model.predictions(X)
            probabilities[:, known] = own.probabilities
            values = known[own.values]
        else:
            probabilities[:, known] = model.predict_proba(X)
            values = self._positions(model.predict(X))
        if not np.isfinite(probabilities).all():
            raise ValueError("it predicted NaN or infinite probabilities")
        return Predictions(values, probabilities)


Task: TypeAlias = Regression | Classification
