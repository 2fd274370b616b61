"""Amounts, and predictions of them that were made elsewhere, as the user gives them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.models.limits import Limits
from spatialrisk.risk.verdict import UNRELIABLE, Doubt
from spatialrisk.study.columns.values import FEW_LEVELS, as_numbers
from spatialrisk.study.legends.given import Decoder, Legend, translated, unnamed
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.wording import readable

_LEAST_COMPARED = 10  # samples
_OTHER_SCALE = 5  # a factor: the nearest that a slip of units gives is 10


def check_limits(limits: Limits, y: np.ndarray) -> None:
    # Labels that were stored in single precision may pass a limit by their rounding.
    outside = y[~np.isclose(y, y.clip(*limits), rtol=1e-6, atol=0)]
    if len(outside):
        raise InputError(
            f"{len(outside):,} labels, such as {outside[0]:g}, lie outside limits= ({limits.low:g} to "
            f"{limits.high:g}); correct them, declare them with nodata=, or widen the limits."
        )


def check_legend(values: pd.Series, legend: Legend) -> None:
    if unnamed(values, list(legend)) or pd.to_numeric(pd.Series(legend), errors="coerce").hasnans:
        raise InputError(
            "The labels were read as amounts, so legend= must give an amount for every mapped value; correct "
            "it, leave it out, or set task= to classification."
        )


@dataclass(frozen=True, kw_only=True)
class AmountDecoder(Decoder):
    def __call__(self, table: pd.DataFrame) -> Predictions:
        values = table[self.column]
        amounts = translated(values, self.legend) if self.legend else values
        return Predictions(as_numbers(amounts, "the predictions").to_numpy())


def _differ_by_a_factor(y: np.ndarray, predicted: np.ndarray) -> bool:
    """Whether one mean is several times the other, for amounts that hardly change their sign."""
    small, large = sorted((abs(y.mean()), abs(predicted.mean())))
    is_steady = any(abs(side.mean()) == large > side.std() / 2 for side in (y, predicted))
    is_positive = min(np.mean(y >= 0), np.mean(predicted >= 0)) > 0.9
    return bool(is_steady and is_positive and large > _OTHER_SCALE * small)


def _two_scales(y: np.ndarray, predicted: np.ndarray) -> str:
    return (
        f"The predictions average {readable(predicted.mean())} and the labels {readable(y.mean())}, and they "
        f"vary {predicted.std() / y.std():.2g} times as much."
    )


def _are_comparable(y: np.ndarray, predicted: np.ndarray) -> bool:
    return len(y) >= _LEAST_COMPARED and bool(np.ptp(y) and np.ptp(predicted))


def _barely_overlap(y: np.ndarray, predicted: np.ndarray) -> bool:
    lows, highs = np.quantile([y, predicted], [0.05, 0.95], axis=1)
    return bool(lows.max() > highs.min())


def check_scale(y: np.ndarray, predicted: np.ndarray) -> None:
    """Refuse predictions that are plainly in another unit, however weakly they follow the labels."""
    if not (_are_comparable(y, predicted) and _differ_by_a_factor(y, predicted)):
        return
    if _barely_overlap(y, predicted) or np.corrcoef(y, predicted)[0, 1] >= 0.5:
        raise InputError(
            f"{_two_scales(y, predicted)} So they are on another scale; bring the labels to the map's unit, "
            "or apply the scale factor that its makers state."
        )


def doubts_of_scale(y: np.ndarray, predicted: np.ndarray) -> Iterator[Doubt]:
    """Whether the predictions may be in another unit."""
    if not _are_comparable(y, predicted):
        return
    ratio = predicted.std() / y.std()
    offset = abs(predicted.mean() - y.mean())
    shrunk = ratio < 0.15 and offset > abs(y.mean()) / 2  # a smooth map varies little too, but about the mean
    follows = len(y) >= FEW_LEVELS and np.corrcoef(y, predicted)[0, 1] >= 0.5
    if (follows and (ratio > 3 or shrunk)) or offset > 5 * y.std() or _differ_by_a_factor(y, predicted):
        yield Doubt(
            UNRELIABLE, f"{_two_scales(y, predicted)} Check that both are in one unit, and any scale factor."
        )
