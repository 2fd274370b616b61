"""An R model as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from spatialrisk.rbridge.callback import RemoteModel
from spatialrisk.rbridge.convert import to_r
from spatialrisk.rbridge.session import call, plain_to_r, through_r


class RModel(RemoteModel):
    """An R model for `assess` and `select_models`.

    Args:
        model: "ranger", "lm" or "caret", or R code for a `function(x, y)` that fits one.
        predict_with: R code for a `function(model, x)` that gives values, classes, or a column of
            probabilities per class. By default, R's `predict`.
        options: More arguments for the fitting function, such as {"num.trees": 200}.
        task: "classification" passes the labels as a factor; by default only text and booleans are.
        random_state: R's seed for each fit and prediction.

    Example:
        >>> RModel("lm").fit([[0], [1], [2]], [1, 3, 5]).predict([[3]])  # doctest: +SKIP
        array([7.])
    """

    def __init__(
        self,
        model: str = "ranger",
        predict_with: str | None = None,
        *,
        options: Mapping[str, Any] | None = None,
        task: str | None = None,
        random_state: int = 1,
    ) -> None:
        self.model = model
        self.predict_with = predict_with
        self.options = options
        self.task = task
        self.random_state = random_state

    def _fit_in_r(self) -> Callable[..., Any]:
        def as_function(code: str) -> Any:
            return call("function(code) eval(parse(text = code), globalenv())", code)

        model = self.model if self.model.isidentifier() else as_function(self.model)
        options = {name: to_r(value) for name, value in (self.options or {}).items()}
        functions = call("model_functions", model, **options)
        if self.predict_with:
            functions = call(
                "utils::modifyList", functions, plain_to_r({"predict": as_function(self.predict_with)})
            )
        return partial(through_r, call("model_callback", functions))
