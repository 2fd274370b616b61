"""Every constant that is fitted on a benchmark. `benchmarks/calibrate.py` prints the first ones anew."""

from __future__ import annotations

from typing import NamedTuple


class Multipliers(NamedTuple):
    """The multipliers of the terms in `uncertainty.Terms` that have the same names."""

    independent: float
    spatial: float
    shift: float
    beyond: float
    nearer: float
    gap: float
    far: float
    untested: float
    tail: float
    purity: float
    bounded: float  # losses of 0 or 1 cannot run away, so a shift or a gap weighs less with them


MULTIPLIERS = Multipliers(
    independent=1.13,
    spatial=1.3,
    shift=0.21,
    beyond=0.49,
    nearer=0.54,
    gap=0.2,
    far=0.29,
    untested=0.3,
    tail=1.04,
    purity=0.26,
    bounded=0.41,
)

# What each further figure's standard error gains from a unit of `Terms.extrapolation`.
FIGURE_MULTIPLIERS = {
    "area_share": 4.06,
    "auc": 5.39,
    "bias": 0.59,
    "f1": 3.58,
    "producers_accuracy": 2.44,
    "r2": 0.8,
    "users_accuracy": 5.55,
}

# The ratio of the ends of the 90% interval, up to which an estimate can be reliable, and from which it
# is unreliable.
NARROW = 1.55
WIDE = 2.49

# By verdict: the median of |estimate/truth − 1|, and its ninth decile.
TYPICAL_MISS = {"reliable": (0.06, 0.18), "caution": (0.1, 0.31), "unreliable": (0.23, 0.59)}


# The rest come from `benchmarks/totals.py calibrate`.


class MeanMultipliers(NamedTuple):
    """The multipliers of the terms in `model_means.MeanTerms` that have the same names."""

    spatial: float
    local: float
    overall: float
    extrapolation: float
    correction: float


OF_AMOUNTS = MeanMultipliers(spatial=0.55, local=0.46, overall=0.75, extrapolation=0.33, correction=0.49)
OF_SHARES = MeanMultipliers(spatial=0.6, local=0.43, overall=0.0, extrapolation=1.18, correction=0.47)

# Of a zone's mean loss about the error map's: on the log scale, or for a rate on the angular one.
ZONE_SPREAD = {"amount": 0.41, "rate": 0.084}
