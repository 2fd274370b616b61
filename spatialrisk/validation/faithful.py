"""A refit is the user's model, or it is refused."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from spatialrisk.errors import InputError
from spatialrisk.models.failures import cause
from spatialrisk.models.fitting import Fitted
from spatialrisk.models.libraries.boosters import has_xgboost, with_adapters
from spatialrisk.models.libraries.copying import reseeded
from spatialrisk.models.libraries.parts import libraries_of
from spatialrisk.models.libraries.pykrige import with_usual_interface
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.survey import Survey

NEGLIGIBLE = 0.003  # of the label's standard deviation, or in probability
_MOST_TWINS = 6
_MOST_LEFT_OUT = 0.1
_FIX = (
    "It may have been fitted on other rows or columns, or with weights. Give the samples, features= and "
    "case_weights= that it was fitted with; or give it unfitted, to assess it as fitted on these samples."
)


def _is_fitted(model: Any) -> bool:
    model = with_adapters(model)  # scikit-learn cannot tell whether CatBoost is fitted
    if "pykrige" in libraries_of(model):
        return model.model is not None
    if not isinstance(model, BaseEstimator):
        return any(name.endswith("_") for name in getattr(model, "__dict__", ()))
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def _own_task(model: Any, task: Task) -> Task:
    """The task in the fitted model's own labels. To fit XGBoost, its user had to number the classes."""
    numbers = np.arange(task.width)
    if has_xgboost(model) and np.array_equal(getattr(model, "classes_", ()), numbers):
        return task.of_array(numbers)[0]
    return task


def _own_predictions(model: Any, unfitted: Any, survey: Survey) -> Predictions | None:
    """The predictions at the samples of the user's model as they fitted it. None if they did not."""
    if not was_fitted(model):
        return None
    if hasattr(unfitted, "as_given"):  # it lives in R
        return Fitted.fit(unfitted.as_given(), survey.samples, survey.y, survey.task).predict(survey.samples)
    rows = survey.samples
    names = list(getattr(model, "feature_names_in_", ()))
    if names and set(names) <= set(rows.features):
        rows = rows.only(names)
    try:
        return Fitted(with_usual_interface(with_adapters(model)), _own_task(model, survey.task)).predict(rows)
    except Exception as error:  # a user's model may raise anything
        if not hasattr(model, "n_features_in_"):  # it only looked fitted
            return None
        raise InputError(
            f"The fitted model cannot predict these samples ({cause(error)}), so a refit would be another "
            f"model. {_FIX}"
        ) from error


def _own_randomness(unfitted: Any, survey: Survey, refitted: Predictions) -> Iterator[float]:
    """How far twins of the refit are from it.

    Each has another seed and order of rows. It also lacks as many rows as were left out in reading, since
    the user's own fit may have had those.
    """
    n = len(survey.y)
    size = n - min(survey.n_left_out, int(_MOST_LEFT_OUT * n))
    for number in range(_MOST_TWINS):
        rng = np.random.default_rng([survey.seed, number])
        rows = rng.permutation(n)[:size]
        model = reseeded(unfitted, int(rng.integers(2**31)))
        try:
            twin = Fitted.fit(model, survey.samples[rows], survey.y[rows], survey.task)
            yield survey.task.distance(twin.predict(survey.samples[rows]), refitted[rows], survey.y)
        except Exception:  # as on a fold, such a failure is not fatal
            yield 0.0


def was_fitted(model: Any) -> bool:
    if hasattr(model, "as_given"):
        return model.as_given() is not None
    return not isinstance(model, str) and _is_fitted(model)


def as_fitted(model: Any, unfitted: Any, survey: Survey) -> Fitted | None:
    """The user's model as they fitted it. None if they did not."""
    if not was_fitted(model):
        return None
    if hasattr(unfitted, "as_given"):  # it lives in R
        return Fitted.fit(unfitted.as_given(), survey.samples, survey.y, survey.task)
    return Fitted(with_usual_interface(with_adapters(model)), survey.task)


def check_refit(given: Any, unfitted: Any, final: Fitted, survey: Survey) -> None:
    """Stop if `given` was fitted, and `final` differs from it by more than its own randomness."""
    own = _own_predictions(given, unfitted, survey)
    if own is None:
        return
    refitted = final.predict(survey.samples)
    gap = survey.task.distance(own, refitted, survey.y)
    if gap <= NEGLIGIBLE:
        return
    spreads = []
    for spread in _own_randomness(unfitted, survey, refitted):
        spreads.append(spread)
        if gap <= 1.3 * spread:
            return
    if gap <= np.mean(spreads) + 6 * np.std(spreads, ddof=1):  # some models, such as networks, vary widely
        return
    raise InputError(
        f"Refitted on these samples, the model is not the one that you fitted: their predictions differ by "
        f"{gap:.1%} {survey.task.distance_unit}, and its own randomness explains {np.mean(spreads):.1%}. "
        f"{_FIX}"
    )
