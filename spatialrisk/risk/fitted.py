"""Every constant that is fitted on the benchmark. `benchmarks/calibrate.py` refits them all."""

from __future__ import annotations

from typing import NamedTuple


class Settings(NamedTuple):
    """The settings of the default estimator."""

    kernel_ridge: float  # of the matching
    bandwidth: float  # of its kernel, as a share of the median distance between rows
    alike: float  # standard deviations by which the descriptors' means may differ, and be about the same
    prior_rows: float  # the regression's ridge weighs as much as this many rows without a slope
    floor: float  # added to a variance before its logarithm, as a share of the mean squared error
    edge: float  # no slope is followed into this share of the rows, over the root of the sample's size
    half_trust: float  # the effective sample size at which half of the matching's correction is applied


SETTINGS = Settings(
    kernel_ridge=20.0,
    bandwidth=0.5,
    alike=0.3,
    prior_rows=12.0,
    floor=0.2,
    edge=0.2,
    half_trust=150.0,
)


class Multipliers(NamedTuple):
    """The multipliers of the terms in `uncertainty.Terms` that have the same names."""

    sampling: float
    skew: float  # of `sampling` again, and upward only
    shift: float
    correction: float
    nearer: float
    far: float
    gap: float
    tail: float


MULTIPLIERS = Multipliers(
    sampling=1.17, skew=0.72, shift=0.19, correction=0.16, nearer=0.51, far=0.61, gap=0.34, tail=3.11
)

# What each further figure's standard error gains from a unit of `Terms.extrapolation`.
FIGURE_MULTIPLIERS = {
    "area_share": 1.94,
    "auc": 1.07,
    "bias": 0.42,
    "f1": 0.85,
    "producers_accuracy": 3.69,
    "r2": 0.7,
    "users_accuracy": 4.0,
}

# Of the paired interval of a search's gain, since the target is not quite like the folds.
GAIN_WIDENING = 2.08


class Widths(NamedTuple):
    """Of the 90% interval."""

    narrow: float  # up to which an estimate can be reliable
    wide: float  # beyond which it is unreliable


# For an error they are ratios of the interval's ends. For AUC and F1 they are differences.
WIDTHS = {
    "error": Widths(narrow=1.51, wide=2.89),
    "auc": Widths(narrow=0.1, wide=0.19),
    "f1": Widths(narrow=0.1, wide=0.23),
}

# By verdict, the median miss and its ninth decile. The miss of an error is |estimate/truth − 1|, and that of
# AUC or F1 is |estimate − truth|.
TYPICAL_MISS = {
    "error": {"reliable": (0.04, 0.14), "caution": (0.1, 0.32), "unreliable": (0.22, 0.54)},
    "auc": {"reliable": (0.008, 0.033), "caution": (0.024, 0.076), "unreliable": (0.049, 0.135)},
    "f1": {"reliable": (0.01, 0.037), "caution": (0.028, 0.108), "unreliable": (0.037, 0.119)},
}


class FieldSettings(NamedTuple):
    """The settings of the joint model of a map's errors."""

    spread: float  # every range gains this share of all the sills, since few folds show a long one well
    reach: float  # see `ErrorField.reach`
    correction: float  # the variance of the map's level gains this share of its correction's square
    far: float  # this share of a cell's variance, if no fold reached any of the target
    picked: float  # and this share of it, where the samples were picked by class
    hardness: float  # multiplies the variance of a zone's error, since the error map errs too


FIELD = FieldSettings(spread=1.0, reach=3.0, correction=0.17, far=0.15, picked=0.8, hardness=1.3)


class SurveyLine(NamedTuple):
    """From a species' cross-validated AUC to a survey's, on the angular scale."""

    slope: float  # the share of the gain over chance that a survey finds too
    spread: float  # the standard deviation about that, however many the records
    of_few: float  # and what is added to it, over the root of their number


# By whether anything says where people looked. `benchmarks/presences.py` refits these.
SURVEY_AUC = {
    "corrected": SurveyLine(slope=0.912, spread=0.035, of_few=0.872),
    "uncorrected": SurveyLine(slope=0.514, spread=0.169, of_few=0.546),
}
