"""Whether a new target is like the one that was assessed, on which the figures were calibrated."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from spatialrisk.models.rows import Rows
from spatialrisk.numerics.neighbours import nearest
from spatialrisk.validation.survey import Survey

_EDGE = 0.99  # the quantile of the assessed cells beyond which a new one is unusual
_UNUSUAL_SHARE = 0.1
_SHIFT = 0.75  # standard deviations of the assessed cells
_LOSS_RATIO = 1.5
_CHANCE = 3  # standard errors, by which a few rows may differ though they are of the same kind


def _share_beyond(new: np.ndarray, assessed: np.ndarray) -> float:
    """The share of `new` past the edge of `assessed`, or 0 if that is too small to mention."""
    share = float(np.mean(new > np.quantile(assessed, _EDGE)))
    return share if share > _UNUSUAL_SHARE else 0.0


def _shifted_features(survey: Survey, X: np.ndarray) -> list[str]:
    spread = np.maximum(survey.X_target.std(axis=0), 0.1)  # `X` is in the samples' standard deviations
    shift = np.abs(X.mean(axis=0) - survey.X_target.mean(axis=0)) / spread
    shifted = [at for at in np.argsort(-shift) if shift[at] > _SHIFT + _CHANCE / np.sqrt(len(X))]
    return list(dict.fromkeys(survey.encoder.owners_[at] for at in shifted))


def differences(survey: Survey, assessed: pd.DataFrame, rows: Rows, measured: pd.DataFrame) -> Iterator[str]:
    """The ways in which a new target differs, in words.

    `assessed` and `measured` are the error surface at the survey's cells and at `rows`.
    """
    if share := _share_beyond(measured["dissimilarity"].to_numpy(), assessed["dissimilarity"].to_numpy()):
        yield f"{share:.0%} of it is less like the samples than nearly all of that was"
    if rows.xy is not None and survey.samples.xy is not None and survey.cells.xy is not None:
        new, old = (nearest(xy, survey.samples.xy)[0][:, 0] for xy in (rows.xy, survey.cells.xy))
        if share := _share_beyond(new, old):
            yield f"{share:.0%} of it lies farther from the samples"
    if rows.time is not None and survey.cells.time is not None:
        share = np.mean((rows.time < survey.cells.time.min()) | (rows.time > survey.cells.time.max()))
        if share > _UNUSUAL_SHARE:
            yield f"{share:.0%} of it is from another period"
    if shifted := _shifted_features(survey, survey.encoder.transform(rows.features)):
        yield f"it differs in {', '.join(shifted[:5])}"
    new, old = (side["expected_loss"] for side in (measured, assessed))
    chance = _CHANCE * old.std(ddof=0) / np.sqrt(len(new))
    if abs(new.mean() - old.mean()) > chance + (_LOSS_RATIO - 1) * min(abs(new.mean()), abs(old.mean())):
        yield f"its expected error is much {'higher' if new.mean() > old.mean() else 'lower'}"
