"""Classes, and predictions of them that were made elsewhere, as the user gives them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from spatialrisk.errors import InputError
from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.registry import MOST_CLASSES
from spatialrisk.risk.verdict import UNRELIABLE, Doubt
from spatialrisk.study.columns.values import as_numbers, near_miss
from spatialrisk.study.legends.given import Decoder, Legend, translated
from spatialrisk.tasks.classification.threshold import at_threshold
from spatialrisk.tasks.predictions import Predictions

_ROUNDING = 1e-4  # by which a stored probability may pass 0 or 1
# Of a class or its column, without marks between the words.
_BACKGROUND = re.compile(
    r"(pres(ence)?|occ(urrence)?|random)?(backgrounds?|bg|backg|bkg|pseudoabs(ent|ences?)?)(points?)?"
)


def plain_labels(labels: pd.Series) -> np.ndarray:
    """Labels in a type that sorts, and that any learner takes."""
    values = pd.Series(labels.astype(object).tolist())
    return values.to_numpy() if pd.api.types.is_numeric_dtype(values) else values.astype(str).to_numpy(object)


def distinct_classes(labels: pd.Series) -> np.ndarray:
    classes = np.unique(plain_labels(labels))
    if len(classes) < 2:
        raise InputError(
            f"The usable samples have only one class ({classes[0]}); at least two classes are needed."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The label {labels.name!r} has {len(classes):,} classes, over the limit of {MOST_CLASSES:,}; "
            "check label=, or set task= to regression."
        )
    names = [level_name(label) for label in classes]
    if pair := near_miss(names, names):
        raise InputError(
            f"The label {labels.name!r} has both {pair[0]!r} and {pair[1]!r}; spell one class one way, or "
            "give two classes distinct names."
        )
    return classes


def check_not_background(label: str, classes: list[str], *, is_probability_sample: bool) -> None:
    """Points that were drawn to contrast with a species' records say nothing of where it is absent."""
    names = [re.sub(r"[\W_]", "", name.lower()) for name in (label, *classes)]
    found = [
        name for name, plain in zip((label, *classes), names, strict=True) if _BACKGROUND.fullmatch(plain)
    ]
    if names[1:].count("bg") and not re.search("pres|occ", " ".join(names)):  # it may be bare ground
        return
    if found and len(classes) == 2 and not is_probability_sample:
        raise InputError(
            f"{found[0]!r} suggests background points or pseudo-absences. Those are no absences: any error, "
            "share or area would only reflect how many of them were drawn. Use places that were surveyed. If "
            "they all were, rename it."
        )


def codes_in_legend(legend: Legend, classes: Sequence[str]) -> dict[str, int]:
    """Each class's least whole number in `legend`, so that our maps can be laid beside the user's."""
    keys = pd.Series(list(legend), dtype=object)
    numbers = pd.to_numeric(keys, errors="coerce")
    is_code = (numbers % 1 == 0) & (numbers.abs() < 2**30)
    codes = numbers[is_code].groupby(translated(keys, legend, classes)[is_code]).min()
    return {name: int(codes[name]) for name in classes if name in codes}


@dataclass(frozen=True, kw_only=True)
class ClassDecoder(Decoder):
    classes: np.ndarray
    has_codes = True

    def __call__(self, table: pd.DataFrame) -> Predictions:
        return Predictions(level_positions(translated(table[self.column], self.legend), self.classes))

    def _is_unknown(self, predicted: Predictions) -> np.ndarray:
        return predicted.values < 0


@dataclass(frozen=True, kw_only=True)
class ProbabilityDecoder(Decoder):
    """The values are the probabilities of one of two classes."""

    probable: int  # the position of that class
    certain: int  # the value of a probability of 1
    threshold: float | None

    def __call__(self, table: pd.DataFrame) -> Predictions:
        chance = as_numbers(table[self.column], "the predictions").to_numpy() / self.certain
        probabilities = np.column_stack([1 - chance, chance] if self.probable else [chance, 1 - chance])
        likelier = np.where(chance > 0.5, self.probable, 1 - self.probable)
        return at_threshold(Predictions(likelier, probabilities), self.threshold)

    def _is_unknown(self, predicted: Predictions) -> np.ndarray:
        return self.task.outputs(predicted).min(axis=1) < -_ROUNDING


def doubts_of_codes(y: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> Iterator[Doubt]:
    """Whether the predictions would be far better with their classes renamed."""
    counts = np.zeros((len(classes), len(classes)))
    np.add.at(counts, (predicted, y), 1)
    mapped, real = linear_sum_assignment(counts, maximize=True)
    as_read = np.trace(counts) / len(y)
    renamed = counts[mapped, real].sum() / len(y)
    if renamed > 0.6 and renamed - as_read > max(0.3, 3 / np.sqrt(len(y))):
        worst = np.argmax(counts[mapped, real] * (mapped != real))
        yield Doubt(
            UNRELIABLE,
            f"The classes seem mixed up: what is mapped as {level_name(classes[mapped[worst]])} is mostly "
            f"{level_name(classes[real[worst]])}. As read, {as_read:.0%} of the samples are right, and "
            f"renamed {renamed:.0%}. Check the legend, or give one.",
        )
