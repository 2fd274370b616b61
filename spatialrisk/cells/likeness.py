"""Whether a new target is like the one that was assessed, on which the figures were calibrated."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.models.encoding import Encoder
from spatialrisk.models.rows import Rows
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.validation.survey import Survey

_EDGE = 0.99  # the quantile of the assessed cells beyond which a new one is unusual
_UNUSUAL_SHARE = 0.1
_SHIFT = 0.75  # standard deviations of the assessed cells
_LOSS_RATIO = 1.5
_CHANCE = 3  # standard errors, by which a few rows may differ though they are of the same kind


def _distances(xy: np.ndarray, places: np.ndarray) -> np.ndarray:
    return nearest(xy, places)[0][:, 0]


@dataclass(frozen=True, kw_only=True)
class Likeness:
    """A sketch of the assessed cells."""

    encoder: Encoder
    means: np.ndarray  # of the features, in the samples' standard deviations
    deviations: np.ndarray
    dissimilarity: float  # at the edge, as the distance is
    distance: float | None
    places: np.ndarray | None  # of the samples
    period: tuple[float, float] | None
    loss: float
    loss_deviation: float

    @classmethod
    def of(cls, survey: Survey, measured: pd.DataFrame) -> Likeness:
        """`measured` is the error surface at the survey's cells."""
        cells = survey.cells
        places = None if cells.xy is None else survey.samples.xy
        return cls(
            encoder=survey.encoder,
            means=survey.X_target.mean(axis=0),
            deviations=np.maximum(survey.X_target.std(axis=0), 0.1),
            dissimilarity=np.quantile(measured["dissimilarity"], _EDGE),
            distance=None if places is None else np.quantile(_distances(cells.places(), places), _EDGE),
            places=places,
            period=None if cells.time is None else (cells.time.min(), cells.time.max()),
            loss=measured["expected_loss"].mean(),
            loss_deviation=measured["expected_loss"].std(ddof=0),
        )

    def _shifted_features(self, rows: Rows) -> list[str]:
        shift = np.abs(self.encoder.transform(rows.features).mean(axis=0) - self.means) / self.deviations
        shifted = [at for at in np.argsort(-shift) if shift[at] > _SHIFT + _CHANCE / np.sqrt(len(rows))]
        return list(dict.fromkeys(self.encoder.owners_[at] for at in shifted))

    def differences(self, rows: Rows, measured: pd.DataFrame) -> Iterator[str]:
        """The ways in which a new target's `rows` differ, in words."""
        if (share := np.mean(measured["dissimilarity"] > self.dissimilarity)) > _UNUSUAL_SHARE:
            yield f"{share:.0%} of it is less like the samples than nearly any cell before"
        if rows.xy is not None and self.places is not None:
            share = np.mean(_distances(rows.xy, self.places) > self.distance)
            if share > _UNUSUAL_SHARE:
                yield f"{share:.0%} of it lies farther from the samples than nearly any place before"
        if rows.time is not None and self.period is not None:
            share = np.mean(rows.time != rows.time.clip(*self.period))
            if share > _UNUSUAL_SHARE:
                yield f"{share:.0%} of it is from another period"
        if shifted := self._shifted_features(rows):
            yield f"it differs in {', '.join(shifted[:5])}"
        loss = measured["expected_loss"].mean()
        chance = _CHANCE * self.loss_deviation / np.sqrt(len(rows))
        if abs(loss - self.loss) > chance + (_LOSS_RATIO - 1) * min(abs(loss), abs(self.loss)):
            yield f"its expected error is much {'higher' if loss > self.loss else 'lower'}"
