"""An assessment in plain words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spatialrisk.registry import METHODS, METRICS, MODELS, TASKS, mapped_metric
from spatialrisk.results.record import Record
from spatialrisk.units import per_area
from spatialrisk.wording import readable, supported

RATES = [name for name, row in METRICS.items() if row.loss == "zero_one" and not row.score]  # in percent
RISING = [name for name, row in METRICS.items() if row.transform == "complement"]  # higher is better
LCF_TITLE = "LCF (−1 regular, 0 random, 1 clustered)"
_OF_PROBABILITIES = [name for name, row in METRICS.items() if row.of_probabilities]
_NAMED_FEATURES = 30
_TITLES = {name: method.title for name, method in METHODS.items()} | {
    "joined": "first estimate and labels, joined",
    "first": "first estimate, without the labels",
    "design": "design-based",
    "random_cv": "random cross-validation",
    "nw": "random cross-validation",
    "spatial_cv": "spatial cross-validation",
    "knndm": "distance-matched cross-validation (kNNDM)",
}
_UNWEIGHTED = ("random_cv", "nw")  # one figure under two keys
_DIFFERENT = 0.1


class Section(NamedTuple):
    title: str
    text: str
    table: pd.DataFrame | None = None


def metric_name(metric: str) -> str:
    return "mean loss" if metric == "custom" else METRICS[metric].title


def method_title(name: str, record: Record) -> str:
    """Beside a probability sample, no other method is to be recommended."""
    title = _TITLES.get(name, name)
    if name in _UNWEIGHTED and not record.facts.refits:
        return "plain mean over the samples"
    return title.removesuffix(" (recommended)") if "design" in record.table.index else title


def shows_applicability(record: Record) -> bool:
    """A probability sample of a finished map has no predictors for a place to be unlike."""
    return record.facts.has_predictors or not record.facts.design


def number(value: float) -> str:
    """Three significant digits, or the whole number."""
    if 0 < abs(value) < 1e-4:
        return readable(value, 3)
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:#.3g}".rstrip(".")


def figure(value: float, metric: str) -> str:
    if not np.isfinite(value):
        return "-"
    return f"{value:.1%}" if metric in RATES else number(value)


def unit_of(record: Record, metric: str | None = None) -> str:
    """The label's unit, or that of a `metric` of it. It is empty if the user stated none."""
    unit = record.options.get("unit")
    pattern = "{}" if metric is None else METRICS[metric].unit if metric in METRICS else None
    return pattern.format(unit) if unit and pattern else ""


def with_unit(text: str, record: Record, metric: str | None = None) -> str:
    return f"{text} {unit_of(record, metric)}".rstrip()


def titled(title: str, unit: str) -> str:
    """The heading of a column or an axis."""
    return f"{title} ({unit})" if unit else title


def error_label(metric: str, record: Record) -> str:
    """The title of an axis that shows `metric`, which names the label where that has no unit."""
    pattern = METRICS[metric].unit if metric in METRICS else None
    unit = unit_of(record) or f"units of {record.options['label']}"
    return titled(metric_name(metric), pattern.format(unit) if pattern else "")


def metric_title(record: Record) -> str:
    return titled(metric_name(record.metric), unit_of(record, record.metric))


def response_title(record: Record) -> str:
    return "probability" if record.facts.class_names else titled(record.options["label"], unit_of(record))


def total_unit(record: Record) -> str:
    density = per_area(record.options.get("unit"))
    return density.total if density else ""


def error_figure(value: float, record: Record) -> str:
    """A value of the record's metric, with its unit."""
    return with_unit(figure(value, record.metric), record, record.metric)


def _estimate(record: Record) -> list[str]:
    """The estimate and its interval's ends, with the unit after the first and the last."""
    value, low, high = rounded(record.estimate, *record.interval, metric=record.metric)
    return [with_unit(value, record, record.metric), low, with_unit(high, record, record.metric)]


def answer(record: Record) -> str:
    value, low, high = _estimate(record)
    return (
        f"The map's {metric_name(record.metric)} over the target is about {value} "
        f"({record.level * 100:g}% interval: {low} to {high})."
    )


def unweighted(record: Record) -> str:
    source = "The plain mean over the samples"
    if record.facts.refits:
        grouped = record.facts.n_units < record.n_samples
        whole = ", with polygons, groups and shared places kept whole," if grouped else ""
        source = f"Random cross-validation{whole}"
    return f"{source} would report {error_figure(record.naive, record)} for the {metric_name(record.metric)}."


def overall_accuracy(record: Record) -> tuple[float, float, float] | None:
    """The overall accuracy, with its interval if the metric gives one. None for amounts."""
    if record.metric == "accuracy":
        return record.estimate, *record.interval
    if record.metric == "error_rate":
        return 1 - record.estimate, 1 - record.interval[1], 1 - record.interval[0]
    return None if record.confusion is None else (float(np.trace(record.confusion)), np.nan, np.nan)


def beside_trivial_map(record: Record, accuracy: float, low: float) -> str:
    """A rare class makes any map look accurate, so an accuracy is never given alone."""
    baseline = record.baseline_accuracy
    if baseline is None or record.confusion is None:
        return ""
    commonest = record.confusion.sum().idxmax()
    trivial = f"A map of the class {commonest!r} everywhere would be {baseline:.1%} accurate"
    if accuracy <= baseline + 5e-4:  # as the two are shown
        return f"{trivial}, so this one is no better."
    return f"{trivial}, so this one may be no better." if low <= baseline else f"{trivial}."


def headline(record: Record) -> str:
    sentences = [answer(record)]
    if accuracy := overall_accuracy(record):
        if record.metric != "accuracy":
            sentences.append(f"Its overall accuracy is {ranged(*accuracy, metric='accuracy')}.")
        sentences.append(beside_trivial_map(record, *accuracy[:2]))
    return " ".join(filter(None, sentences))


def verdict_meaning(record: Record) -> str:
    """What the verdict means, so that "reliable" is never taken for praise of the map."""
    shown = f"The figure of {_estimate(record)[0]}"
    meaning = {
        "reliable": f"{shown} can be trusted.",
        "caution": f"{shown} needs the cautions below.",
        "unreliable": f"{shown} may be far off.",
    }[record.verdict]
    return f"{meaning} This verdict is on the estimate, and does not say that the map is good or bad."


def compared(record: Record) -> pd.DataFrame:
    """The methods, each once."""
    table = record.table
    if set(_UNWEIGHTED) <= set(table.index):
        return table.drop("random_cv" if record.method == "nw" else "nw")
    return table


def why_methods_differ(record: Record) -> str:
    """Why the methods' estimates differ, or nothing if they agree."""
    estimates = compared(record)["estimate"]
    if record.metric in RISING:
        estimates = 1 - estimates
    if "joined" in estimates or np.ptp(estimates) <= _DIFFERENT * abs(estimates[record.method]):
        return ""
    if record.method == "design":
        return (
            "The methods differ because only the design-based one uses the chances with which the samples "
            "were drawn. Quote that one."
        )
    if not record.facts.refits:
        return (
            "The methods differ because the samples are not spread like the target. The plain mean counts "
            "each alike, and the others count more those that stand for much of the target."
        )
    return (
        "The methods differ because the samples are not spread like the target. Random folds test beside "
        "other samples, and spatial folds at one distance from them. Weighting allows for unlike "
        "predictors but not for distance; matched errors allow for both."
    )


def track_record(record: Record) -> str:
    """How far off such estimates have been, if that was measured."""
    is_score = bool(record.facts.typical_score_miss)
    typical = record.facts.typical_score_miss or record.facts.typical_miss
    if not typical:
        return ""
    name = metric_name(record.metric if is_score else TASKS[record.task].default_metric)
    median, decile = (format(miss, "g" if is_score else ".0%") for miss in typical)
    return (
        f"In our tests, estimates with this verdict were typically {median} off the true {name}, and one in "
        f"ten was over {decile} off."
    )


def _bias_and_r2(record: Record) -> Iterator[str]:
    if record.bias is not None:
        line = f"The bias (predicted minus observed) is {with_unit(number(record.bias), record)}"
        if record.bias_interval:
            low, high = record.bias_interval
            line += f" ({number(low)} to {number(high)})"
            line += ", so its sign is not known" if low < 0 < high else ""
        yield f"{line}."
    if record.r2 is not None:
        line = f"R-squared is {record.r2:.2f}"
        if record.r2_interval:
            low, high = record.r2_interval
            line += f" ({low:.2f} to {high:.2f})"
            if high < 0:
                line += ": the map is worse than one that gave every cell the target's true mean"
            elif low < 0:
                line += ": the map may be no better than one that gave every cell the target's true mean"
        yield f"{line}."


def _each_cell(record: Record) -> Iterator[str]:
    facts = record.facts
    level = f"{record.level * 100:g}%"
    caveat = "That level holds on average over the target, and not in each part of it"
    if (width := facts.median_width) is not None:
        yield f"A cell's {level} interval is typically {with_unit(number(width), record)} wide. {caveat}."
    if record.metric in _OF_PROBABILITIES:
        yield (
            f"The {metric_name(record.metric)} scores the model's own probabilities (model_probability), "
            "and not the calibrated ones (probability)."
        )
    if (size := facts.mean_plausible) is not None:
        yield (
            f"A cell's {level} set of plausible classes holds {size:.1f} of them on average. {caveat}. A "
            "rare class is in its cells' sets less often."
        )


def feature_line(features: Sequence[str], inputs: Sequence[Mapping[str, str]]) -> str:
    classes = {row["name"] for row in inputs if row["role"] == "category"}
    names = [f"{name} (categorical)" if name in classes else name for name in features]
    more = f", and {len(names) - _NAMED_FEATURES:,} more" if len(names) > _NAMED_FEATURES else ""
    return f"Features: {', '.join(names[:_NAMED_FEATURES])}{more}."


def input_lines(facts: Mapping[str, Any]) -> list[str]:
    """What a smaller result says of its input."""
    return [feature_line(facts["features"], facts["inputs"]), *facts["notes"]]


def model_and_settings(record: Record) -> str | None:
    """The model in words. It is None for predictions made elsewhere, and in a folder of format 1."""
    described = record.facts.model
    name = record.options["model"]
    if described and name in MODELS and not MODELS[name].spatial:
        described = f"{MODELS[name].title}, {described}"
    if described and (weights := record.options.get("case_weights")):
        described += f", with the case weights in {weights!r}"
    return described


def details(record: Record) -> list[str]:
    facts = record.facts
    lines = []
    if record.estimate_inside is not None and shows_applicability(record):
        assert facts.outside_share is not None
        lines.append(
            f"Inside the area of applicability, where the predictors are like the samples' "
            f"({1 - facts.outside_share:.0%} of the target), the {metric_name(record.metric)} is "
            f"{error_figure(record.estimate_inside, record)}. Its limit was set by "
            f"cross-validation with {facts.threshold_folds} folds."
        )
    lines += _bias_and_r2(record)
    lines += _each_cell(record)
    if model := model_and_settings(record):
        lines.append(f"Model: {model}.")
    if record.inputs is not None and (facts.refits or not facts.design):
        lines.append(feature_line(facts.features, record.inputs.to_dict("records")))
    return lines + list(record.notes)


def rounded(value: float, low: float, high: float, *, metric: str = "") -> list[str]:
    """A figure and its interval's ends, with only the digits that the interval supports."""
    if not (np.isfinite([value, low, high]).all() and high > low):
        return [figure(each, metric) for each in (value, low, high)]
    if metric in RATES:
        return [f"{each}%" for each in supported(100 * value, 100 * low, 100 * high)]
    return list(supported(value, low, high))


def ranged(value: float, low: float, high: float, *, metric: str = "") -> str:
    shown, start, end = rounded(value, low, high, metric=metric)
    return f"{shown} ({start} to {end})" if np.isfinite(low) else shown


def layer_titles(record: Record) -> dict[str, str]:
    """What each map and layer is called for a reader, with its unit."""
    label = record.options["label"]
    unit = unit_of(record)
    level = f"{record.level * 100:g}%"
    subject = f"Map of {label}" if record.facts.refits else "The finished map"
    subject = "Map of change" if record.facts.is_change else subject
    metric = mapped_metric(record.metric)
    error = titled(metric_name(metric), unit_of(record, metric))
    return {
        "prediction": titled(subject, unit),
        "adjusted": titled("The map, corrected by the samples", unit),
        "low": titled(f"Low end of the {level} interval", unit),
        "high": titled(f"High end of the {level} interval", unit),
        "direction": "Where the change is clear",
        "expected_error": f"Expected {error}",
        "probability": "Probability",
        "model_probability": "The model's own probability",
        "plausible": f"Plausible classes, at {level}",
        "n_plausible": f"Number of plausible classes, at {level}",
        "dissimilarity": "How unlike the samples",
        "applicability": "Area of applicability",
        "target": f"Target points: expected {error}",
        "zones": f"Zones: {metric_title(record)}",
        "samples": "Samples, by their weight",
        "checked": "Checked points, by their error",
    }
