"""How much of a weighting the samples can support, and the words for it."""

from __future__ import annotations

import warnings
from typing import Any

RIDGE = 1.0  # the least that kernel mean matching uses, when its weights are for training
# A learner's loss from uneven weights, per unit of MMD² that they remove. Chosen with `RIDGE` on the
# development sets of benchmarks/adapt.py, where 8 does about as well.
_VARIANCE_PRICE = 4.0
_WORTH_SAYING = 0.9


class ShrinkageWarning(UserWarning):
    """The samples were too few for a projection or for the full weights."""


def supported_strength(n: int, effective_size: float, mmd_before: float, mmd_after: float) -> float:
    """The s for which the weights 1 − s + s·w best trade the shift that is left against their variance.

    It minimises (1 − s)²·removed + s²·price·added.
    """
    added = 1 / effective_size - 1 / n
    if added < 1e-9 / n:  # they are equal already
        return 1.0
    # Samples from the target itself are up to 1/n away from it by chance, and correcting that gains nothing.
    removed = max(0.0, mmd_before**2 - mmd_after**2 - 1 / n)
    return removed / (removed + _VARIANCE_PRICE * added)


def shrinkage_notes(fitted: Any) -> list[str]:
    """What a fitted weighter gave up, and why."""
    notes = []
    strength = fitted.strength_
    if getattr(fitted, "projection_dropped_", False):
        notes.append(
            "No projection is used: on held-out samples, none predicted clearly better than all the features."
        )
    if strength == 0:
        notes.append(
            "All samples count the same: weights would remove no more of their difference from the target "
            "than chance explains."
        )
    elif strength < _WORTH_SAYING:
        notes.append(
            f"The weights are shrunk toward equal, to {strength:.0%} of their strength: the samples are too "
            "few for sharper ones."
        )
    return notes


def warn_of_shrinkage(fitted: Any) -> None:
    for note in shrinkage_notes(fitted):
        warnings.warn(note, ShrinkageWarning, stacklevel=3)


def without_shrinkage_warnings() -> warnings.catch_warnings[None]:
    """Hide the warnings of shrinking, for a caller that says it in its own way."""
    return warnings.catch_warnings(action="ignore", category=ShrinkageWarning)
