"""The task whose labels are classes. The methods see a class as its position among them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neighbors, neural_network

from spatialrisk.cells.class_sets import ClassSets, class_columns, fit_sets
from spatialrisk.cells.error import Calibration, Surfaces
from spatialrisk.errors import InputError
from spatialrisk.io.output.maps import BandFormat
from spatialrisk.io.output.palettes import Swatch
from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.registry import CLASSIFICATION, MOST_CLASS_BANDS
from spatialrisk.risk.figures.class_model import ClassFit, fit_classes
from spatialrisk.risk.figures.margins import Margins
from spatialrisk.risk.figures.picking import picked_by_class
from spatialrisk.risk.matched.coverage import class_purity
from spatialrisk.risk.verdict import CAUTION, Doubt
from spatialrisk.scans.writer import Output
from spatialrisk.study.columns.values import FEW_LEVELS
from spatialrisk.study.legends.given import Decoder, Legend, translated
from spatialrisk.study.request import Request
from spatialrisk.study.study import Study
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.classification import legend as legends
from spatialrisk.tasks.classification import reading
from spatialrisk.tasks.classification.figures import confusion_and_accuracies
from spatialrisk.tasks.classification.surrogates import LocalClasses
from spatialrisk.tasks.classification.threshold import (
    at_threshold,
    check_threshold,
    needs_probabilities,
    suggestion,
)
from spatialrisk.tasks.predictions import OnePassModel, Predictions
from spatialrisk.totals.correlogram import Residuals
from spatialrisk.totals.estimator import Whole
from spatialrisk.totals.joint import ErrorField
from spatialrisk.totals.marginals import SCORES, Classes
from spatialrisk.totals.means import Quantities, Scale
from spatialrisk.validation.descriptors import Surrogates
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.validation.plan import RANDOM
from spatialrisk.validation.survey import Survey
from spatialrisk.wording import listed

_GROWN_CLASSES = 20  # the commonest, which the surrogate trees tell apart
_NEGLIGIBLE_SHARE = 0.01  # of the samples, whose class may differ between two fits without probabilities
_LEAST_IMPURITY = 0.02  # added to a row's variance, so that one sure and wrong row does not set the scale
_FEW_UNITS = 5


def _class_storage(codes: Collection[int]) -> tuple[str, int]:
    """The smallest type that holds `codes`, and its nodata value."""
    for dtype in ("uint8", "uint16"):
        if min(codes) >= 0 and max(codes) < np.iinfo(dtype).max:
            return dtype, int(np.iinfo(dtype).max)
    return "int32", -(2**31)


@dataclass(frozen=True, eq=False)
class Classification(Task):
    classes: np.ndarray
    threshold: float | None = None  # see `at_threshold`
    mapped_codes: Mapping[str, int] | None = None  # of a finished map, by class

    name = CLASSIFICATION
    is_classes = True
    learners: ClassVar[Mapping[str, Callable[..., Any]]] = {
        "forest": ensemble.RandomForestClassifier,
        "boosting": ensemble.HistGradientBoostingClassifier,
        "linear": partial(linear_model.LogisticRegression, max_iter=1000),
        "knn": neighbors.KNeighborsClassifier,
        "mlp": neural_network.MLPClassifier,
    }
    distance_unit = "in probability"

    @property
    def names(self) -> list[str]:
        return [level_name(label) for label in self.classes]

    @property
    def codes(self) -> dict[str, int]:
        """Each class's value in a raster: its own if all are whole numbers, or else a finished map's.

        The other classes count on from those, or from 1.
        """
        if self.classes.dtype.kind in "biuf":
            numbers = self.classes.astype(float)
            if ((numbers % 1 == 0) & (np.abs(numbers) < 2**31 - 1)).all():
                return dict(zip(self.names, map(int, numbers), strict=True))
        kept = self.mapped_codes or {}
        further = count(max([0, *kept.values()]) + 1)
        return {name: kept[name] if name in kept else next(further) for name in self.names}

    @property
    def width(self) -> int:
        return len(self.classes)

    # Reading the input.

    @classmethod
    def read(
        cls, labels: pd.Series, used: np.ndarray, request: Request
    ) -> tuple[Task, np.ndarray, list[str]]:
        task = cls(reading.distinct_classes(labels[used]), request.threshold)
        check_threshold(task.threshold, task.names)
        reading.check_not_background(str(labels.name), task.names, is_probability_sample=bool(request.design))
        for option, value in (("unit", request.unit), ("limits", request.limits)):
            if value:
                raise InputError(f"{option}= is for amounts; leave it out, or set task= to regression.")
        every = np.unique(reading.plain_labels(labels.dropna()))
        lost = [level_name(label) for label in every[level_positions(every, task.classes) < 0]]
        return task, level_positions(reading.plain_labels(labels[used]), task.classes), lost

    @classmethod
    def of_array(cls, labels: Any) -> tuple[Task, np.ndarray]:
        classes, y = np.unique(labels, return_inverse=True)
        return cls(classes), y

    def _with_classes(self, names: list[str]) -> Classification:
        if not names:
            return self
        numbers = pd.to_numeric(pd.Series(names), errors="coerce")
        if self.classes.dtype.kind in "if" and numbers.notna().all():
            return Classification(np.append(self.classes, numbers))
        return Classification(np.array([*self.classes, *names], object))

    def decoder(
        self, at_samples: pd.Series, values: pd.Series, legend: Legend | None, own_names: Mapping[int, str]
    ) -> Decoder:
        column = str(at_samples.name)
        names = self.names
        pairs = legend or {}
        are_codes = set(translated(values, pairs, names)) <= set(names)
        if not are_codes and (certain := legends.probability_scale(values, pairs, names)):
            probable = legends.probable_class(pairs, names, certain)
            note = f"The predictions were read as the probability of the class {names[probable]}."
            return reading.ProbabilityDecoder(
                column=column,
                task=self,
                legend=pairs,
                probable=probable,
                certain=certain,
                threshold=self.threshold,
                notes=(note,),
            )
        if self.threshold is not None:
            raise needs_probabilities()
        pairs = pairs or legends.legend_of_file(values, own_names, names)
        only_mapped, notes = legends.match_classes(
            names, at_samples=at_samples, everywhere=values, legend=pairs, stated=legend is not None
        )
        task = self._with_classes(only_mapped)
        task = replace(task, mapped_codes=reading.codes_in_legend(pairs, task.names))
        return reading.ClassDecoder(
            column=column, task=task, legend=pairs, classes=task.classes, notes=tuple(notes)
        )

    def is_categorical(self, mapped: pd.Series) -> bool:
        may_be_percent = mapped.nunique() > max(FEW_LEVELS, 2 * self.width)
        return (mapped % 1 == 0).all() and not may_be_percent

    def is_copy(self, feature: pd.Series, y: np.ndarray) -> bool:
        pairs = pd.DataFrame({"feature": feature.to_numpy(), "y": y}).drop_duplicates()
        return len(pairs) == pairs["feature"].nunique() == pairs["y"].nunique() <= len(y) / 5

    def doubts_of_predictions(self, y: np.ndarray, predicted: np.ndarray, *, filled: bool) -> Iterator[Doubt]:
        return reading.doubts_of_codes(y, predicted, self.names)

    # Fitting and asking models.

    def labels(self, y: np.ndarray) -> np.ndarray:
        return self.classes[y]

    def for_learner(self, y: np.ndarray) -> np.ndarray:
        """Codes such as 1.1 become text, since learners take fractions for amounts."""
        fractions = self.classes.dtype.kind == "f" and (self.classes % 1 != 0).any()
        return (np.array(self.names, object) if fractions else self.classes)[y]

    def for_table(self, y: np.ndarray) -> np.ndarray:
        return np.array(self.names)[y]

    def _positions(self, labels: Any) -> np.ndarray:
        labels = np.ravel(labels)
        positions = level_positions(labels, self.classes)
        if (positions < 0).any():
            raise ValueError(f"it predicted {labels[positions < 0][0]}, which is not one of the classes")
        return positions

    def predict(self, model: Any, X: Any) -> Predictions:
        return at_threshold(self._own_predictions(model, X), self.threshold)

    def _own_predictions(self, model: Any, X: Any) -> Predictions:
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
        return at_threshold(Predictions(votes.argmax(axis=1), probabilities), self.threshold)

    def distance(self, one: Predictions, other: Predictions, y: np.ndarray) -> float:
        if one.probabilities is None or other.probabilities is None:
            return float(np.sqrt(max(np.mean(one.values != other.values) - _NEGLIGIBLE_SHARE, 0)))
        return float(np.sqrt(((one.probabilities - other.probabilities) ** 2).sum(axis=1).mean() / 2))

    # Estimating the error.

    def tree_outputs(self, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
        commonest = np.argsort(-np.bincount(y))[:_GROWN_CLASSES]
        return (y[rows, None] == commonest).astype(float)

    def local_labels(self, surrogates: Surrogates, X: np.ndarray, y: np.ndarray) -> LocalClasses:
        return LocalClasses(surrogates, y, self.width)

    def purity(self, survey: Survey) -> float:
        return class_purity(survey)

    def doubts_of_labels(self, held: HeldOut) -> Iterator[Doubt]:
        if held.final is None:
            return
        y = held.survey.y
        untrained = [np.setdiff1d(y, y[split.train]) for split in held.splits if split.scale == RANDOM]
        if rare := self.for_table(np.unique(np.concatenate(untrained))).tolist():
            yield Doubt(
                CAUTION,
                f"The class {' or '.join(rare[:8])} is missing from the training rows of a fold, which then "
                "cannot map it. Add samples of it at other places, or merge it with another.",
            )

    def best_guess(self, predicted: Predictions) -> np.ndarray:
        return predicted.values if self.threshold is None else self.outputs(predicted).argmax(axis=1)

    def mapping_notes(self) -> Iterator[str]:
        if self.threshold is not None:
            mapped = self.names[1]
            yield f"The class {mapped!r} is mapped wherever its probability is {self.threshold:g} or more."

    def notes(self, held: HeldOut, weights: np.ndarray) -> Iterator[str]:
        if self.threshold is None:
            yield from suggestion(held, weights, self.names)

    # Each cell's outputs.

    def fit_cells(self, held: HeldOut, calibration: Calibration) -> tuple[ClassSets | None, ClassFit]:
        standard = calibration.standard
        picked = not calibration.by_design and picked_by_class(held, standard.coverage)
        classes = fit_classes(held, standard, calibration.loss_model, picked=picked)
        if held.at_cells is None:
            return None, classes
        sets = fit_sets(
            held,
            classes,
            names=self.names,
            level=calibration.level,
            extrapolation=calibration.extrapolation,
        )
        return sets, classes

    def prediction_map(self, colours: Mapping[str, str] | None) -> Output:
        assert colours is not None
        swatches = {code: Swatch(name, colours[name]) for name, code in self.codes.items()}
        tags = {f"class_{code}": name for name, code in self.codes.items()}
        dtype, nodata = _class_storage(swatches)
        return Output(BandFormat(dtype, nodata=nodata, tags=tags, swatches=swatches), classes=self)

    def uncertainty_maps(self, level: float) -> dict[str, Output]:
        tags = {"level": f"{level:g}"}
        bands = tuple(self.names)
        return {
            "probability": Output(BandFormat(bands=bands)),
            "plausible": Output(BandFormat("uint8", nodata=255, tags=tags, bands=bands)),
            "n_plausible": Output(BandFormat("int16", nodata=-1, tags=tags)),
            "model_probability": Output(BandFormat(bands=bands)),
        }

    def cell_facts(self, study: Study, cells: pd.DataFrame) -> dict[str, Any]:
        return {"mean_plausible": cells["n_plausible"].mean()}

    def cell_notes(self, study: Study, cells: pd.DataFrame) -> Iterator[str]:
        counts = pd.Series(study.units).groupby(study.y).nunique()
        if rare := self.for_table(counts.index[counts < _FEW_UNITS].to_numpy()).tolist():
            yield (
                f"Classes with under {_FEW_UNITS} independent samples ({listed(rare)}) have rough "
                "probabilities, and the plausible classes may miss them more often than the level says."
            )
        if self.width > MOST_CLASS_BANDS:
            yield (
                f"With {self.width} classes, the maps with a band for each, such as probability, are "
                "written only if the maps option names them."
            )

    # Totals and further figures.

    def quantities(self, held: HeldOut) -> Quantities:
        return Quantities(n_classes=self.width)

    def scale(self, study: Study) -> Scale:
        return Scale(is_share=True)

    def residuals(self, held: HeldOut, surfaces: Surfaces, scale: Scale) -> Residuals:
        classes = surfaces.classes
        assert classes is not None
        impurity = 1 - np.vecdot(classes.at_rows, classes.at_rows)
        residuals = self.truth(held.observed[classes.rows]) - classes.at_rows
        scores = residuals / np.sqrt(impurity + _LEAST_IMPURITY)[:, None]
        return Residuals(classes.rows, classes.shares, scores, shape=SCORES)

    @classmethod
    def marginals(
        cls, names: Sequence[str], field: ErrorField, level: float, limits: tuple[float, float]
    ) -> Classes:
        return Classes(class_columns("probability", list(names)))

    def figures(
        self, study: Study, margins: Margins, surfaces: Surfaces | None, whole: Whole | None
    ) -> dict[str, Any]:
        return confusion_and_accuracies(study, margins, surfaces, whole)
