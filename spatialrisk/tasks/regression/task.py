"""The task whose labels are amounts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neighbors, neural_network
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from spatialrisk.cells.correction import Correction, credible_range
from spatialrisk.cells.error import Calibration, Surfaces
from spatialrisk.cells.intervals import CellIntervals, fit_intervals
from spatialrisk.errors import InputError
from spatialrisk.io.output.maps import BandFormat
from spatialrisk.metrics.losses import squared_error
from spatialrisk.models.limits import Limits, plain_limits
from spatialrisk.registry import REGRESSION
from spatialrisk.risk.estimate import naive_mean
from spatialrisk.risk.figures.margins import Margins
from spatialrisk.risk.matched.uncertainty import tail_weight
from spatialrisk.risk.verdict import CAUTION, Doubt
from spatialrisk.scans.writer import Output
from spatialrisk.study.columns.values import as_numbers, is_text
from spatialrisk.study.legends.given import Decoder, Legend
from spatialrisk.study.request import Request
from spatialrisk.study.study import Study
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.tasks.regression import reading
from spatialrisk.tasks.regression.figures import bias_and_r2
from spatialrisk.tasks.regression.surrogates import LocalAmounts
from spatialrisk.totals.correlogram import Residuals, normal_scores
from spatialrisk.totals.estimator import Whole
from spatialrisk.totals.hurdle import Hurdle, HurdleAmounts
from spatialrisk.totals.joint import ErrorField
from spatialrisk.totals.marginals import Amounts, error_shape
from spatialrisk.totals.means import Quantities, Scale
from spatialrisk.validation.descriptors import Surrogates
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.wording import readable


def _network(**settings: Any) -> TransformedTargetRegressor:
    return TransformedTargetRegressor(neural_network.MLPRegressor(**settings), transformer=StandardScaler())


def _limits(study: Study) -> Limits:
    return study.request.limits or plain_limits(study.y, study.units)


@dataclass(frozen=True)
class Regression(Task):
    is_change: bool = False  # each amount is the difference between two dates

    name = REGRESSION
    is_classes = False
    learners: ClassVar[Mapping[str, Callable[..., Any]]] = {
        "forest": partial(ensemble.RandomForestRegressor, max_features=0.34, min_samples_leaf=3),
        "boosting": ensemble.HistGradientBoostingRegressor,
        "linear": linear_model.Ridge,
        "knn": neighbors.KNeighborsRegressor,
        "mlp": _network,
    }
    distance_unit = "of the label's standard deviation"

    # Reading the input.

    @classmethod
    def read(
        cls, labels: pd.Series, used: np.ndarray, request: Request
    ) -> tuple[Task, np.ndarray, list[str]]:
        y = as_numbers(labels[used], "the samples").to_numpy()
        for option, value in (("colours", request.colours), ("threshold", request.threshold)):
            if value is not None:
                raise InputError(f"{option}= is for classes; leave it out, or set task= to classification.")
        if request.limits:
            reading.check_limits(request.limits, y)
        return cls(is_change=bool(request.labels)), y, []

    @classmethod
    def of_array(cls, labels: Any) -> tuple[Task, np.ndarray]:
        return cls(), np.asarray(labels, float)

    def decoder(
        self, at_samples: pd.Series, values: pd.Series, legend: Legend | None, own_names: Mapping[int, str]
    ) -> Decoder:
        if legend:
            reading.check_legend(values, legend)
        return reading.AmountDecoder(column=str(at_samples.name), task=self, legend=legend or {})

    def is_copy(self, feature: pd.Series, y: np.ndarray) -> bool:
        if is_text(feature) or feature.nunique() < 3 or not np.ptp(y):
            return False
        is_linear = abs(np.corrcoef(feature.to_numpy(float), y)[0, 1]) > 0.9999
        return is_linear or feature.rank().equals(pd.Series(y, feature.index).rank())

    def doubts_of_predictions(self, y: np.ndarray, predicted: np.ndarray, *, filled: bool) -> Iterator[Doubt]:
        if not filled:  # a fill value would shift the means too
            reading.check_scale(y, predicted)
        return reading.doubts_of_scale(y, predicted)

    # Fitting and asking models.

    def labels(self, y: np.ndarray) -> np.ndarray:
        return y

    def predict(self, model: Any, X: Any) -> Predictions:
        values = np.asarray(model.predict(X), float).reshape(len(X))
        if not np.isfinite(values).all():
            raise ValueError("it predicted NaN or infinite values")
        return Predictions(values)

    def truth(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def outputs(self, predicted: Predictions) -> np.ndarray:
        return predicted.values[:, None]

    def blend(self, members: Sequence[Predictions], shares: np.ndarray) -> Predictions:
        return Predictions(np.tensordot(shares, [member.values for member in members], axes=1))

    def distance(self, one: Predictions, other: Predictions, y: np.ndarray) -> float:
        squares = ((one.values - other.values) / (y.std() or 1)) ** 2
        return float(np.sqrt(squares.mean()))

    # Estimating the error.

    def tree_outputs(self, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return ((y[rows] - y.mean()) / (y.std() or 1))[:, None]

    def local_labels(self, surrogates: Surrogates, X: np.ndarray, y: np.ndarray) -> LocalAmounts:
        return LocalAmounts(surrogates, X, y)

    def typical_squared_error(self, held: HeldOut) -> float:
        return naive_mean(held, squared_error(held.observed, held.predicted))

    def tail_weight(self, losses: np.ndarray, size: float) -> float:
        return tail_weight(losses, size)

    def doubts_of_labels(self, held: HeldOut) -> Iterator[Doubt]:
        if np.ptp(held.survey.y) == 0:
            yield Doubt(CAUTION, "The label is constant. Check that it is the right column.")

    def doubts_of_map(self, held: HeldOut) -> Iterator[Doubt]:
        """A few predictions far beyond every label can outweigh the whole map."""
        if held.at_cells is None:
            return
        y = held.survey.y
        low, high = held.tested_range()
        mapped = held.at_cells.values
        excess = np.abs(mapped - mapped.clip(low, high))
        if np.any(excess > high - low):
            yield Doubt(
                CAUTION,
                f"The map reaches {readable(mapped[excess.argmax()])}, far beyond the labels "
                f"({readable(y.min())} to {readable(y.max())}), and the figures cannot allow for such cells. "
                "Check the map and its predictors there.",
            )

    # Each cell's outputs.

    def fit_cells(self, held: HeldOut, calibration: Calibration) -> tuple[CellIntervals | None, None]:
        if held.at_cells is None:
            return None, None
        standard = calibration.standard
        intervals = fit_intervals(
            held,
            squared_error=calibration.loss_model.expected(standard.pooled),
            shares=standard.shares,
            blocks=standard.blocks,
            level=calibration.level,
            limits=calibration.limits or plain_limits(held.survey.y, held.survey.units),
            correction=Correction.fit(held, standard),
        )
        return replace(intervals, with_direction=self.is_change), None

    def prediction_map(self, colours: Mapping[str, str] | None) -> Output:
        return Output()

    def uncertainty_maps(self, level: float) -> dict[str, Output]:
        ends = Output(BandFormat(tags={"level": f"{level:g}"}))
        maps = {"low": ends, "high": ends, "adjusted": Output()}
        direction = Output(replace(ends.format, dtype="int16", nodata=-(2**15)))
        return maps | {"direction": direction} if self.is_change else maps

    def cell_facts(self, study: Study, cells: pd.DataFrame) -> dict[str, Any]:
        return {"limits": _limits(study), "median_width": (cells["high"] - cells["low"]).median()}

    def cell_notes(self, study: Study, cells: pd.DataFrame) -> Iterator[str]:
        if np.ptp(study.y) == 0:
            yield "Every label is the same, so the cells' intervals cannot show how the true values vary."
            return
        limits = _limits(study)
        reached = [f"{limit:g}" for end, limit in limits._asdict().items() if limit in cells[end].values]
        if reached and study.request.limits is None:
            yield (
                f"The cells' intervals stop at {' and at '.join(reached)}, as the labels do. If true values "
                "go further, set the limits option."
            )
        if beyond := np.mean(cells["prediction"] != cells["prediction"].clip(*limits)):
            share = f"{beyond:.1%}" if beyond >= 0.001 else "under 0.1%"
            yield f"In {share} of the target the prediction passes a limit, and lies outside its interval."

    # Totals and further figures.

    def quantities(self, held: HeldOut) -> Quantities:
        return Quantities(n_classes=None, credible=credible_range(held))

    def scale(self, study: Study) -> Scale:
        return Scale(is_share=False, limits=_limits(study))

    def residuals(self, held: HeldOut, surfaces: Surfaces, scale: Scale) -> Residuals:
        standard = surfaces.standard
        rows = standard.pooled.index.to_numpy()
        errors = np.sqrt(standard.model.expected(standard.pooled).clip(1e-300))
        residuals = held.observed - held.predicted.values
        bias = float(standard.weights @ residuals)
        residuals = (residuals[rows] - bias) / errors
        residuals -= standard.shares @ residuals
        scores = normal_scores(residuals, standard.shares)[:, None]
        hurdle = Hurdle.fit(
            held.observed[rows], held.predicted.values[rows], standard.shares, Limits(*scale.limits)
        )
        return Residuals(rows, standard.shares, scores, error_shape(residuals, standard.shares), bias, hurdle)

    @classmethod
    def marginals(
        cls, names: Sequence[str], field: ErrorField, level: float, limits: tuple[float, float]
    ) -> Amounts:
        kind = partial(HurdleAmounts, hurdle=field.hurdle) if field.hurdle else Amounts
        return kind(shape=field.shape, level=level, limits=Limits(*limits))

    def figures(
        self, study: Study, margins: Margins, surfaces: Surfaces | None, whole: Whole | None
    ) -> dict[str, Any]:
        return bias_and_r2(margins, whole)
