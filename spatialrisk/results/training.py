"""What a model was fitted on, from which it is made again. A results folder holds no model itself."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import Encoder
from spatialrisk.models.explaining import probe_cells
from spatialrisk.models.fitting import Fitted
from spatialrisk.models.rows import Rows
from spatialrisk.tasks.base import Task
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.tuning.candidates import Recipe, from_recipe
from spatialrisk.validation.faithful import NEGLIGIBLE, as_fitted
from spatialrisk.validation.heldout import HeldOut, Predictor, as_model
from spatialrisk.validation.survey import Survey

_ANOTHER_SEED = 0.25  # about how far apart two seeds can put a named model's predictions


def needs_own_model() -> InputError:
    return InputError(
        "This result was made with your own model, which a results folder does not hold. Open it in Python "
        "or R, and give load that model too, fitted or not."
    )


def check_same_model(gap: float, unit: str, *, is_named: bool) -> None:
    """`gap` is how far a model's predictions are from the stored ones."""
    if gap <= NEGLIGIBLE:
        return
    finding = f"differ from those that were saved by {gap:.1%} {unit}"
    if not is_named:
        raise InputError(
            f"This is not the model that was assessed: its predictions {finding}. Give model= the same "
            "model, with the same settings."
        )
    finding = f"Fitted again here, the model's predictions {finding}, as other versions of its libraries can."
    if not gap <= _ANOTHER_SEED:
        raise InputError(f"{finding} Use the versions that made the result, or run the job again.")
    warnings.warn(f"{finding} That is as much as another seed would change.", stacklevel=2)


@dataclass(frozen=True, kw_only=True)
class Training:
    samples: Rows
    y: np.ndarray
    task: Task
    categorical: tuple[str, ...]
    seed: int
    n_left_out: int
    recipe: Recipe | None  # none for a user's own model
    probes: Rows  # some of the target's cells
    at_probes: Predictions

    @classmethod
    def of(cls, held: HeldOut, recipe: Recipe | None) -> Training | None:
        survey = held.survey
        if held.final is None:
            return None
        probes = probe_cells(survey.cells, survey.seed)
        return cls(
            samples=survey.samples,
            y=survey.y,
            task=survey.task,
            categorical=tuple(survey.encoder.categorical),
            seed=survey.seed,
            n_left_out=survey.n_left_out,
            recipe=recipe,
            probes=probes,
            at_probes=held.final.predict_target(probes),
        )

    def _survey(self) -> Survey:
        encoder = Encoder(self.categorical).fit(self.samples.features)
        return Survey(
            samples=self.samples,
            cells=self.probes,
            y=self.y,
            task=self.task,
            units=np.arange(len(self.y)),
            replicates=np.arange(len(self.y)),
            frequencies=np.ones(len(self.y)),
            encoder=encoder,
            X=encoder.transform(self.samples.features),
            X_target=encoder.transform(self.probes.features),
            given=None,
            seed=self.seed,
            n_left_out=self.n_left_out,
        )

    def _gap(self, predicted: Predictions) -> float:
        other_classes = np.mean(predicted.values != self.at_probes.values) if self.task.is_classes else 0
        return max(self.task.distance(predicted, self.at_probes, self.y), other_classes)

    def fitted(self, model: Any) -> Fitted:
        """The assessed model: the named one, or the user's `model` as it is or as `assess` refitted it."""
        survey = self._survey()
        is_named = model is None
        if model is None:
            if self.recipe is None:
                raise needs_own_model()
            model = from_recipe(self.recipe, survey)
        with suppress(InputError):  # the refit says why it cannot predict
            own = as_fitted(model, as_model(model, survey), survey)
            if own and self._gap(own.predict_target(self.probes)) <= NEGLIGIBLE:
                return own
        fitted, predicted = Predictor(model).fit_on_all(survey)
        check_same_model(self._gap(predicted), self.task.distance_unit, is_named=is_named)
        return fitted
