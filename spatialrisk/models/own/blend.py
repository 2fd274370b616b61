"""A weighted mean of models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from spatialrisk.models.description import describe
from spatialrisk.models.fitting import Fitted, is_thread_safe
from spatialrisk.models.own.base import OwnModel
from spatialrisk.models.rows import Rows, uses_location
from spatialrisk.tasks.predictions import Predictions


class Member(NamedTuple):
    name: str
    model: Any  # as `make_model` gives it
    share: float


class Blend(OwnModel):
    """The members get the labels and weights as they are. With `features`, they see only those."""

    def __init__(
        self, members: Sequence[Member], features: Sequence[str] | None = None, is_classes: bool = False
    ) -> None:
        self.members = members
        self.features = features
        self.is_classes = is_classes

    def __sklearn_clone__(self) -> Blend:
        return Blend(self.members, self.features, self.is_classes)  # fitting copies each member

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"Blend({', '.join(f'{member.share:.0%} {member.name}' for member in self.members)})"

    @property
    def thread_safe(self) -> bool:
        return all(is_thread_safe(member.model) for member in self.members)

    @property
    def uses_location(self) -> bool:  # type: ignore[override]
        return any(uses_location(member.model) for member in self.members)

    def _fit(self, rows: Rows, y: np.ndarray) -> None:
        self.fitted_ = [
            Fitted.fit(member.model, rows.only(self.features), y, self.task_).for_many_rows()
            for member in self.members
        ]

    def _predict(self, rows: Rows) -> Predictions:
        predicted = [fitted.predict(rows.only(self.features)) for fitted in self.fitted_]
        return self.task_.blend(predicted, np.array([member.share for member in self.members]))

    def describe(self, unit: str) -> str:
        described = [describe(fitted.model, unit) for fitted in self.fitted_]
        if len(described) == 1:
            return described[0]
        parts = (f"{member.share:.0%} {text}" for member, text in zip(self.members, described, strict=True))
        return f"a blend of {'; '.join(parts)}"
