"""What every task must say of its labels, from reading them to their maps and totals.

The steps of the pipeline ask these methods, and never which task they have. A task's answers use those steps
in turn, so this file names their types but does not import them, and `registry.TASKS` finds the tasks.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from spatialrisk.registry import TASKS, resolve
from spatialrisk.tasks.predictions import Predictions

if TYPE_CHECKING:
    from spatialrisk.cells.error import Calibration, Surfaces, Uncertainty
    from spatialrisk.risk.figures.class_model import ClassFit
    from spatialrisk.risk.figures.margins import Margins
    from spatialrisk.risk.verdict import Doubt
    from spatialrisk.scans.writer import Output
    from spatialrisk.study.legends.given import Decoder, Legend
    from spatialrisk.study.request import Request
    from spatialrisk.study.study import Study
    from spatialrisk.totals.correlogram import Residuals
    from spatialrisk.totals.estimator import Whole
    from spatialrisk.totals.joint import ErrorField
    from spatialrisk.totals.marginals import Marginals
    from spatialrisk.totals.means import Quantities, Scale
    from spatialrisk.validation.descriptors import LocalLabels, Surrogates
    from spatialrisk.validation.heldout import HeldOut
    from spatialrisk.validation.survey import Survey


class Task(ABC):
    """In its methods, `y` holds the labels as numbers: amounts, or positions among the classes."""

    name: ClassVar[str]
    is_classes: ClassVar[bool]  # whether scikit-learn calls its models classifiers
    learners: ClassVar[Mapping[str, Callable[..., Any]]]  # scikit-learn's, for each family of named models
    distance_unit: ClassVar[str]  # that of `distance`, as it follows a percentage

    @property
    def default_metric(self) -> str:
        return TASKS[self.name].default_metric

    @property
    def names(self) -> list[str]:
        """The names of its classes, if it has any."""
        return []

    @property
    def codes(self) -> dict[str, int] | None:
        """Each class's value in a raster."""
        return None

    @property
    def width(self) -> int:
        """How many numbers there are in a prediction."""
        return 1

    # Reading the input.

    @classmethod
    @abstractmethod
    def read(
        cls, labels: pd.Series, used: np.ndarray, request: Request
    ) -> tuple[Task, np.ndarray, list[str]]:
        """The task, its `y` at the `used` rows, and the classes that only the other rows have."""

    @classmethod
    @abstractmethod
    def of_array(cls, labels: Any) -> tuple[Task, np.ndarray]:
        """The task and its `y`, from labels that are already clean."""

    @abstractmethod
    def decoder(
        self, at_samples: pd.Series, values: pd.Series, legend: Legend | None, own_names: Mapping[int, str]
    ) -> Decoder:
        """What reads predictions that were made elsewhere, whose distinct `values` are known everywhere.

        `own_names` are those that a map's file gives its classes.
        """

    def is_categorical(self, mapped: pd.Series) -> bool:
        """Whether a finished map's values, as a feature, are codes."""
        return False

    @abstractmethod
    def is_copy(self, feature: pd.Series, y: np.ndarray) -> bool:
        """Whether a feature gives the label away."""

    @abstractmethod
    def doubts_of_predictions(self, y: np.ndarray, predicted: np.ndarray, *, filled: bool) -> Iterable[Doubt]:
        """Whether given predictions may not be of these labels. `filled` says that either has fill values."""

    # Fitting and asking models.

    @abstractmethod
    def labels(self, y: np.ndarray) -> np.ndarray:
        """The labels as the user wrote them."""

    def for_learner(self, y: np.ndarray) -> np.ndarray:
        """The labels as a model is fitted on them."""
        return self.labels(y)

    def for_table(self, y: np.ndarray) -> np.ndarray:
        """The labels as a stored table holds them."""
        return y

    @abstractmethod
    def predict(self, model: Any, X: Any) -> Predictions:
        """Ask a fitted model, through its own methods."""

    @abstractmethod
    def truth(self, y: np.ndarray) -> np.ndarray:
        """The `outputs` of a perfect model."""

    @abstractmethod
    def outputs(self, predicted: Predictions) -> np.ndarray:
        """Rows × numbers that can be averaged over models."""

    @abstractmethod
    def blend(self, members: Sequence[Predictions], shares: np.ndarray) -> Predictions:
        """The predictions of a weighted mean of models."""

    @abstractmethod
    def distance(self, one: Predictions, other: Predictions, y: np.ndarray) -> float:
        """The root mean square by which two models differ at the samples."""

    # Estimating the error.

    @abstractmethod
    def tree_outputs(self, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """What the surrogate trees are grown on at `rows`."""

    @abstractmethod
    def local_labels(self, surrogates: Surrogates, X: np.ndarray, y: np.ndarray) -> LocalLabels:
        """What the `surrogates` predict from their training rows."""

    def typical_squared_error(self, held: HeldOut) -> float | None:
        """The scale of any descriptors that are in the label's squared unit."""
        return None

    def tail_weight(self, losses: np.ndarray, size: float) -> float:
        """How far rare, huge errors may raise the mean loss, beyond those in `size` effective samples."""
        return 0.0

    def purity(self, survey: Survey) -> float:
        """How far the samples were picked in patches that hide the map's errors, from 0 to 1."""
        return 0.0

    @abstractmethod
    def doubts_of_labels(self, held: HeldOut) -> Iterable[Doubt]:
        """Whether the labels allow a fair test of the model."""

    def doubts_of_map(self, held: HeldOut) -> Iterable[Doubt]:
        """Whether the map holds values for which no sample speaks."""
        return ()

    def best_guess(self, predicted: Predictions) -> np.ndarray:
        """The values that would be mapped if the map did not lean one way on purpose."""
        return predicted.values

    def mapping_notes(self) -> Iterable[str]:
        """How the map follows from the model, if not by its own `predict`."""
        return ()

    def notes(self, held: HeldOut, weights: np.ndarray) -> Iterable[str]:
        """What a reader of the predictions should know. `weights` are those of the held-out rows."""
        return ()

    # Each cell's outputs.

    @abstractmethod
    def fit_cells(
        self, held: HeldOut, calibration: Calibration
    ) -> tuple[Uncertainty | None, ClassFit | None]:
        """Each cell's interval or set, if the cells have predictions, and any model of their true classes."""

    @abstractmethod
    def prediction_map(self, colours: Mapping[str, str] | None) -> Output:
        """How the predictions are stored."""

    @abstractmethod
    def uncertainty_maps(self, level: float) -> dict[str, Output]:
        """How the columns of its `Uncertainty` are stored."""

    @abstractmethod
    def cell_facts(self, study: Study, cells: pd.DataFrame) -> dict[str, Any]:
        """The fields of `Facts` that sum up those columns at the sampled `cells`."""

    @abstractmethod
    def cell_notes(self, study: Study, cells: pd.DataFrame) -> Iterable[str]:
        """What a reader of those columns should know."""

    # Totals and further figures.

    @abstractmethod
    def quantities(self, held: HeldOut) -> Quantities:
        """What the map has a mean of."""

    @abstractmethod
    def scale(self, study: Study) -> Scale:
        """The values that such a mean can take."""

    @abstractmethod
    def residuals(self, held: HeldOut, surfaces: Surfaces, scale: Scale) -> Residuals:
        """The held-out errors, from which the joint model learns how alike those of neighbours are."""

    @classmethod
    @abstractmethod
    def marginals(
        cls, names: Sequence[str], field: ErrorField, level: float, limits: tuple[float, float]
    ) -> Marginals:
        """Each cell's distribution. It needs no instance, since a stored result has none."""

    @abstractmethod
    def figures(
        self, study: Study, margins: Margins, surfaces: Surfaces | None, whole: Whole | None
    ) -> dict[str, Any]:
        """The fields of a `Record` that show what one mean loss hides. They agree with any `whole`."""


def task_type(name: str) -> type[Task]:
    return resolve(TASKS[name].task)
