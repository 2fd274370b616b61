"""The probability from which the second of two classes is mapped."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import roc_curve

from spatialrisk.errors import InputError
from spatialrisk.tasks.predictions import Predictions
from spatialrisk.validation.heldout import HeldOut
from spatialrisk.wording import listed, readable

_ROUNDING = 1e-7  # of a probability that was stored in single precision
_RARE = 0.15  # of the target
_WORTH_SAYING = 0.1  # of the sum of sensitivity and specificity


def check_threshold(threshold: float | None, names: list[str]) -> None:
    if threshold is None:
        return
    if len(names) != 2:
        raise InputError(
            f"threshold= is for two classes, and there are {len(names)} ({listed(names)}); leave it out."
        )
    if not (isinstance(threshold, float | np.floating) and 0 < threshold < 1):
        raise InputError(f"threshold= must be a probability between 0 and 1, such as 0.2, not {threshold!r}.")


def needs_probabilities() -> InputError:
    return InputError(
        "threshold= needs probabilities, and these predictions are only classes; leave it out, or use a "
        "model with predict_proba or a map of probabilities."
    )


def at_threshold(predicted: Predictions, threshold: float | None) -> Predictions:
    """The same probabilities, with the classes that the threshold makes of them if there is one."""
    if threshold is None:
        return predicted
    if predicted.probabilities is None:
        raise needs_probabilities()
    is_second = predicted.probabilities[:, 1] >= threshold - _ROUNDING
    return Predictions(is_second.astype(int), predicted.probabilities)


def suggestion(held: HeldOut, weights: np.ndarray, names: list[str]) -> Iterator[str]:
    """Where one of two classes is rare, the threshold with the greatest sensitivity plus specificity.

    `weights` are those of the held-out rows, toward the target.
    """
    probabilities = held.predicted.probabilities
    if len(names) != 2 or probabilities is None:
        return
    shares = np.bincount(held.observed, weights, 2)
    rare = int(shares.argmin())
    if not 0 < shares[rare] < _RARE:
        return

    def rates(mapped: np.ndarray) -> tuple[float, float]:
        """The shares of the rare class and of the other that are mapped as the rare one."""
        as_rare = np.bincount(held.observed, weights * (mapped == rare), 2) / shares
        return as_rare[rare], as_rare[1 - rare]

    false_rates, true_rates, cuts = roc_curve(held.observed, probabilities[:, 1], sample_weight=weights)
    best = cuts[np.argmax(true_rates - false_rates)]
    # Two digits of the distance from the nearer end, since a useful threshold may be 0.004 or 0.996.
    threshold = float(f"{best:.2g}") if best < 0.5 else 1 - float(f"{1 - best:.2g}")
    if not 0 < threshold < 1:
        return
    found, confused = rates(held.predicted.values)
    would_find, would_confuse = rates(at_threshold(held.predicted, threshold).values)
    if would_find - would_confuse > found - confused + _WORTH_SAYING and would_find > found:
        yield (
            f"The class {names[rare]!r} is rare, and the map misses much of it. If you set threshold= to "
            f"{readable(threshold, 8)}, it would find more, but also give that class to more of the other "
            "ground. Compare the two runs' accuracies for that class."
        )
