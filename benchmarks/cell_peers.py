"""The intervals and class sets of the real MAPIE, quantile-forest and geoconformal packages."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from cases import HOLDING_OUT, Case, held_out
from common import remembered
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import KFold

from spatialrisk.models.fitting import make_model
from spatialrisk.numerics.matrices import subsample
from spatialrisk.tasks.classification.task import Classification
from spatialrisk.validation.heldout import HeldOut

BASELINE = "MAPIE"
LEVELS = (0.9, 0.5, 0.95)
_CELLS = 4000  # MAPIE's CV+ holds a number for each pair of a cell and a sample
_BANDWIDTH = 0.15  # of standardised coordinates: the figure in geoconformal's example

Answers = dict[float, np.ndarray]  # by level: cells × 2 ends, or cells × classes


def scored_cells(held: HeldOut) -> np.ndarray:
    """Those on which every method is scored."""
    return subsample(np.arange(len(held.survey.cells)), _CELLS, np.random.default_rng(0))


class _AsGiven(RegressorMixin, BaseEstimator):
    """A finished map, whose one feature is its prediction."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.fitted_ = True
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0]


def _cross_conformal(conformal: Any, case: Case, held: HeldOut) -> Any:
    survey = held.survey
    categorical = survey.encoder.categorical
    model = make_model(case.model(), survey.task, categorical=categorical, n=len(survey.y), seed=0)
    folds = KFold(5, shuffle=True, random_state=0)
    wrapped = conformal(model, confidence_level=LEVELS, cv=folds, random_state=0)
    return wrapped.fit_conformalize(survey.samples.features, survey.y)


def _by_level(answers: np.ndarray) -> Answers:
    return {level: answers[..., place] for place, level in enumerate(LEVELS)}


def _mapie_intervals(case: Case, held: HeldOut, cells: np.ndarray) -> Answers:
    """CV+ on five folds, its default. A finished map gets split conformal prediction."""
    from mapie.regression import CrossConformalRegressor, SplitConformalRegressor

    survey = held.survey
    if not survey.given:
        fitted = _cross_conformal(CrossConformalRegressor, case, held)
        return _by_level(fitted.predict_interval(survey.cells.features.iloc[cells])[1])
    mapped = survey.given.at_samples.values[:, None]
    split = SplitConformalRegressor(_AsGiven().fit(mapped, survey.y), confidence_level=LEVELS)
    split.conformalize(mapped, survey.y)
    return _by_level(split.predict_interval(held.at_cells.values[cells, None])[1])


def _mapie_sets(case: Case, held: HeldOut, cells: np.ndarray) -> Answers:
    from mapie.classification import CrossConformalClassifier

    fitted = _cross_conformal(CrossConformalClassifier, case, held)
    return _by_level(fitted.predict_set(held.survey.cells.features.iloc[cells])[1])


def _quantile_forest(held: HeldOut, cells: np.ndarray) -> Answers:
    """It is a model of its own, whatever made the map. Its settings are those of our default forest."""
    from quantile_forest import RandomForestQuantileRegressor

    survey = held.survey
    ours = make_model("forest", survey.task, categorical=(), n=len(survey.y), seed=0)[-1].get_params()
    settings = {name: ours[name] for name in ("n_estimators", "max_features", "min_samples_leaf")}
    forest = RandomForestQuantileRegressor(**settings, max_samples_leaf=None, random_state=0)
    quantiles = [(1 + side * level) / 2 for side in (-1, 1) for level in LEVELS]
    ends = forest.fit(survey.X, survey.y).predict(survey.X_target[cells], quantiles=quantiles)
    return _by_level(ends.reshape(len(cells), 2, len(LEVELS)))


def _geoconformal(held: HeldOut, cells: np.ndarray) -> Answers:
    """Calibrated on the residuals of random folds, so that no sample is lost to the model."""
    from geoconformal import GeoConformalSpatialRegression

    survey = held.survey
    centre = survey.cells.xy.mean(axis=0)
    spread = survey.cells.xy.std(axis=0)
    mapped = held.at_cells.values[cells]
    answers = {}
    for level in LEVELS:
        local = GeoConformalSpatialRegression(
            predict_f=np.ravel,
            miscoverage_level=1 - level,
            bandwidth=_BANDWIDTH,
            coord_calib=(survey.samples.xy - centre) / spread,
            coord_test=(survey.cells.xy[cells] - centre) / spread,
            X_calib=held.by_sample(held.predicted.values),
            y_calib=survey.y,
        )
        local.predict_geoconformal_uncertainty()
        # Far from every sample its weights vanish and its interval is infinite: give it the plain one.
        margin = np.where(np.isfinite(local.geo_uncertainty), local.geo_uncertainty, local.uncertainty)
        answers[level] = np.column_stack([mapped - margin, mapped + margin])
    return answers


def _answers(case: Case) -> dict[str, Answers]:
    held = held_out(case)
    cells = scored_cells(held)
    if not isinstance(held.survey.task, Classification):
        return {
            BASELINE: _mapie_intervals(case, held, cells),
            "quantile-forest": _quantile_forest(held, cells),
            "geoconformal": _geoconformal(held, cells),
        }
    # MAPIE needs probabilities, which a finished map of classes lacks.
    return {} if held.survey.given else {BASELINE: _mapie_sets(case, held, cells)}


def answers(case: Case) -> dict[str, Answers]:
    return remembered(_answers, case, until=(*HOLDING_OUT, "benchmarks/cell_peers.py"))
