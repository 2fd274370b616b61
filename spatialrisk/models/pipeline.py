"""The named models that use features alone, as scikit-learn pipelines."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline, make_pipeline

from spatialrisk.errors import InputError
from spatialrisk.models.scaling import LabelScale, relative_weights
from spatialrisk.weights.argument import weighted_part


def case_weight_keyword(model: Any) -> str:
    """The name under which the model's `fit` takes case weights."""
    part, keyword = weighted_part(model)
    if keyword is None:
        raise InputError(
            f"{type(part).__name__} takes no case weights; leave out case_weights=, or use a model whose "
            "fit takes sample_weight."
        )
    return keyword


class NamedPipeline(Pipeline):
    """A pipeline whose learner gets standardised amounts and relative weights. It answers in the user's unit.

    Users get it as `a.model`, and may change it and hand it back. So it remembers the settings that its name
    stood for: with any others it is the user's own model.
    """

    _named_settings: list[tuple[type, str]] | None = None

    @classmethod
    def of(cls, *steps: Any) -> NamedPipeline:
        return cls(make_pipeline(*steps).steps).variant()

    def variant(self, **settings: Any) -> Self:
        """Give the learner other settings of this package's own choice."""
        self[-1].set_params(**settings)
        self._named_settings = self._settings()
        return self

    def _settings(self) -> list[tuple[type, str]]:
        return [(type(step), repr(getattr(step, "get_params", dict)())) for _, step in self.steps]

    def is_as_named(self) -> bool:
        return self._settings() == self._named_settings

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()
        copy._named_settings = self._named_settings
        return copy

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **options: Any) -> Self:
        self.scale_ = LabelScale()
        if not is_classifier(self):
            amounts = np.asarray(y, float)
            self.scale_ = LabelScale.of(amounts)
            y = self.scale_.standardise(amounts)
        weights = relative_weights(sample_weight)
        if weights is not None:
            step, learner = self.steps[-1]
            options[f"{step}__{case_weight_keyword(learner)}"] = weights
        with config_context(enable_metadata_routing=False):  # the learner need not ask for its weights
            return super().fit(X, y, **options)

    def predict(self, X: Any) -> np.ndarray:
        predicted = super().predict(X)
        return predicted if is_classifier(self) else self.scale_.restore(predicted)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, or for amounts R². The learner's own score would compare two units."""
        measure = accuracy_score if is_classifier(self) else r2_score
        return float(measure(y, self.predict(X), sample_weight=sample_weight))
