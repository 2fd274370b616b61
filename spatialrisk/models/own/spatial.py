"""Models that use where a row is: kriging, two kinds of forest, and a Gaussian process."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import clone, is_classifier

from spatialrisk.models.description import describe
from spatialrisk.models.encoding import Encoder
from spatialrisk.models.forest import Forest
from spatialrisk.models.own.outputs import OutputModel, refuse_weights
from spatialrisk.models.rows import Rows
from spatialrisk.models.scaling import LabelScale
from spatialrisk.numerics.gaussian_process import GaussianProcess
from spatialrisk.numerics.kriging import Kriging
from spatialrisk.numerics.trees.randomised import Trees
from spatialrisk.wording import readable

MOST_PROCESS_ROWS = 1500
_NORMAL_SCORE = 0.7  # its share in a feature's scale: outliers are drawn in, and gaps partly kept
_IMPORTANCE_TREES = 24


def _fit_forest(named: Any, features: pd.DataFrame, y: np.ndarray, weights: Any, **settings: Any) -> Any:
    """A `Forest` where that can be grown, and else scikit-learn's pipeline."""
    if grown := Forest.grow(named, features, y, weights):
        return grown
    pipeline = clone(named)
    if pipeline.is_as_named():
        pipeline.variant(**settings)
    else:
        pipeline[-1].set_params(**settings)
    return pipeline.fit(features, y, sample_weight=weights)


def _forest_outputs(fitted: Any, features: pd.DataFrame) -> np.ndarray:
    """A column of amounts, or a column of probabilities for each class."""
    if hasattr(fitted, "predict_proba"):
        return fitted.predict_proba(features)
    return fitted.predict(features)[:, None]


def _out_of_bag(fitted: Any, features: pd.DataFrame) -> np.ndarray:
    """A forest's own fit follows the samples too closely to leave residuals."""
    if isinstance(fitted, Forest):
        return fitted.out_of_bag(features)
    forest = fitted[-1]
    if is_classifier(forest):
        outputs = forest.oob_decision_function_.copy()
    else:
        outputs = fitted.scale_.restore(forest.oob_prediction_[:, None])
    # Every tree may have drawn a sample of great weight. scikit-learn then gives 0, so ask all the trees.
    always_drawn = reduce(np.intersect1d, forest.estimators_samples_)
    if len(always_drawn):
        outputs[always_drawn] = _forest_outputs(fitted, features.iloc[always_drawn])
    return outputs


class Kriged(OutputModel):
    """`forest` is the named one, unfitted. Without it, this is ordinary kriging."""

    def __init__(self, forest: Any = None, is_classes: bool = False) -> None:
        self.forest = forest
        self.is_classes = is_classes

    def _fit_outputs(self, rows: Rows, y: np.ndarray, outputs: np.ndarray) -> None:
        places = rows.places()
        self.forest_ = None
        if self.forest is None:
            refuse_weights(rows, "Ordinary kriging")
        else:
            fitted = _fit_forest(self.forest, rows.features, y, rows.weights, oob_score=True)
            self.forest_ = Forest.of(fitted) or fitted
            outputs = outputs - _out_of_bag(fitted, rows.features)
        self.kriging_ = Kriging.fit(places, outputs)

    def _outputs(self, rows: Rows) -> np.ndarray:
        kriged = self.kriging_.predict(rows.places())
        return kriged if self.forest_ is None else kriged + _forest_outputs(self.forest_, rows.features)

    def describe(self, unit: str) -> str:
        covariance = self.kriging_.covariance
        distance = readable(covariance.range, 3)
        fitted = (
            f"a Matérn covariance of range {distance} {unit}, nugget {covariance.nugget:.0%} of the sill and "
            f"smoothness {0.5 + covariance.smoothness:.2g}"
        )
        if self.forest is None:
            return f"ordinary kriging, which uses no features, with {fitted}"
        return f"{describe(self.forest, unit)}, and its residuals kriged with {fitted}"


class LocatedForest(OutputModel):
    """The named forest, given the coordinates too. Their diagonals soften the boxes that it would map."""

    def __init__(self, forest: Any, is_classes: bool = False) -> None:
        self.forest = forest
        self.is_classes = is_classes

    @staticmethod
    def _features(rows: Rows) -> pd.DataFrame:
        axes = list(rows.places().T)
        axes += [one + sign * other for one, other in combinations(axes, 2) for sign in (1, -1)]
        return rows.features.assign(**{f"(axis {number})": axis for number, axis in enumerate(axes)})

    def _fit_outputs(self, rows: Rows, y: np.ndarray, outputs: np.ndarray) -> None:
        fitted = _fit_forest(self.forest, self._features(rows), y, rows.weights)
        self.forest_ = Forest.of(fitted) or fitted

    def _outputs(self, rows: Rows) -> np.ndarray:
        return _forest_outputs(self.forest_, self._features(rows))

    def describe(self, unit: str) -> str:
        return f"{describe(self.forest, unit)}, given the coordinates too"


def _drawn_in(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values of a standardised feature, and where each goes."""
    values, counts = np.unique(column, return_counts=True)
    if len(values) <= 2:
        return values, values
    scores = ndtri((np.cumsum(counts) - counts / 2) / len(column))
    scores -= np.average(scores, weights=counts)
    return values, _NORMAL_SCORE * scores + (1 - _NORMAL_SCORE) * values


class Process(OutputModel):
    """A Gaussian process on features that are scaled by their importance, and held to the samples' range.

    With `root` it models the label's square root, which suits amounts that vary more where they are larger.
    """

    def __init__(
        self,
        categorical: Sequence[str] = (),
        is_classes: bool = False,
        root: bool = False,
        random_state: int = 0,
    ) -> None:
        self.categorical = categorical
        self.is_classes = is_classes
        self.root = root
        self.random_state = random_state

    def _scale(self, amounts: np.ndarray) -> LabelScale:
        return LabelScale.of(amounts, keep_zero=self.root)

    def _scaled(self, rows: Rows) -> np.ndarray:
        columns = self.encoder_.transform(rows.features).T
        return np.column_stack(
            [np.interp(column, *knots) for column, knots in zip(columns, self.knots_, strict=True)]
        )

    def _places(self, rows: Rows) -> np.ndarray | None:
        return rows.places() / self.extent_ if self.located_ else None

    def _fit_outputs(self, rows: Rows, y: np.ndarray, outputs: np.ndarray) -> None:
        refuse_weights(rows, "The Gaussian process")
        rng = np.random.default_rng(self.random_state)
        self.encoder_ = Encoder(self.categorical).fit(rows.features)
        X = self.encoder_.transform(rows.features)
        self.knots_ = [_drawn_in(column) for column in X.T]
        if rows.xy is not None:
            self.extent_ = np.linalg.norm(np.ptp(rows.xy, axis=0)) or 1.0
        if self.root:
            outputs = np.sqrt(outputs)
        self.centre_ = outputs.mean(axis=0)
        self.spread_ = outputs.std() or 1.0
        used = rng.permutation(len(rows))[:MOST_PROCESS_ROWS]
        Y = (outputs[used] - self.centre_) / self.spread_
        X = self._scaled(rows[used])
        self.importances_ = np.sqrt(Trees.grow(X, Y, _IMPORTANCE_TREES, rng).importances)
        self.process_ = GaussianProcess.fit(X * self.importances_, self._places(rows[used]), Y)

    def _outputs(self, rows: Rows) -> np.ndarray:
        standardised = self.process_.predict(self._scaled(rows) * self.importances_, self._places(rows))
        outputs = self.centre_ + self.spread_ * standardised
        if self.root:  # the mean of a square is the square of the mean, plus the variance
            return outputs.clip(0) ** 2 + self.process_.noise * self.spread_**2
        return outputs

    def describe(self, unit: str) -> str:
        inputs = "the features and the location" if self.located_ else "the features"
        scale = ", for the label's square root" if self.root else ""
        return f"a Gaussian process on {inputs}{scale}, from {len(self.process_.X):,} samples"
