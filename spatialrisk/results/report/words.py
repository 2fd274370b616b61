"""An assessment in plain words."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.registry import METHODS, METRICS, MODELS, REGRESSION, TASKS
from spatialrisk.results.record import Record, zone_figures
from spatialrisk.totals.table import DESIGN, JOINED, MODEL
from spatialrisk.units import per_area
from spatialrisk.wording import readable

RATES = [name for name, row in METRICS.items() if row.loss == "zero_one" and not row.score]  # in percent
RISING = [name for name, row in METRICS.items() if row.transform == "complement"]  # higher is better
LCF_TITLE = "LCF (−1 regular, 0 random, 1 clustered)"
_NAMED_FEATURES = 30
_BASES = {
    DESIGN: "design-based: they rest on the probability sample",
    MODEL: "model-based: they correct the map by what the samples show of its errors, and only a probability "
    "sample can prove them (see sample)",
    JOINED: "the first ones, joined with the design-based figures of the checked labels",
}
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


def total_unit(record: Record) -> str:
    density = per_area(record.options.get("unit"))
    return density.total if density else ""


def error_figure(value: float, record: Record) -> str:
    """A value of the record's metric, with its unit."""
    return with_unit(figure(value, record.metric), record, record.metric)


def answer(record: Record) -> str:
    low, high = record.interval
    return (
        f"The map's {metric_name(record.metric)} over the target is about "
        f"{error_figure(record.estimate, record)} ({record.level * 100:g}% interval: "
        f"{figure(low, record.metric)} to {error_figure(high, record)})."
    )


def unweighted(record: Record) -> str:
    source = "The plain mean over the samples"
    if record.facts.refits:
        grouped = record.facts.n_units < record.n_samples
        whole = ", with polygons, groups and shared places kept whole," if grouped else ""
        source = f"Random cross-validation{whole}"
    return f"{source} would report {error_figure(record.naive, record)} for the {metric_name(record.metric)}."


def overall_accuracy(record: Record) -> tuple[float, float, float] | None:
    """With its interval, if the metric gives one. None for amounts."""
    if record.metric == "accuracy":
        return record.estimate, *record.interval
    if record.metric == "error_rate":
        return 1 - record.estimate, 1 - record.interval[1], 1 - record.interval[0]
    return None if record.confusion is None else (float(np.trace(record.confusion)), np.nan, np.nan)


def headline(record: Record) -> str:
    accuracy = overall_accuracy(record)
    if accuracy is None or record.metric == "accuracy":
        return answer(record)
    return f"{answer(record)} Its overall accuracy is {ranged(*accuracy, metric='accuracy')}."


def verdict_meaning(record: Record) -> str:
    """So that "reliable" is never taken for praise of the map."""
    shown = f"The figure of {error_figure(record.estimate, record)}"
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
    """Nothing, if they agree."""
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
        "predictors but not for distance; matched losses allow for both."
    )


def count_table(record: Record) -> pd.DataFrame | None:
    """The samples by mapped and true class, with totals."""
    if record.counts is None:
        return None
    counts = pd.concat([record.counts, record.counts.sum(axis=1).rename("total")], axis=1)
    return pd.concat([counts, counts.sum().to_frame("total").T])


def track_record(record: Record) -> str:
    """How far off such estimates have been, if that was measured."""
    typical = record.facts.typical_miss
    if not typical:
        return ""
    name = metric_name(TASKS[record.task].default_metric)
    return (
        f"On maps with a known truth, estimates with this verdict were typically {typical[0]:.0%} off "
        f"the true {name}, and one in ten was over {typical[1]:.0%} off."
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
    caveat = "That level is not guaranteed, and is for the target as a whole"
    if (width := facts.median_width) is not None:
        yield f"A cell's {level} interval is typically {with_unit(number(width), record)} wide. {caveat}."
    if (size := facts.mean_plausible) is not None:
        yield (
            f"A cell's {level} set of plausible classes holds {size:.1f} of them on average. {caveat}: a "
            "rare class is held less often."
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
    """None for predictions that were made elsewhere, and in a folder of format 1."""
    described = record.facts.model
    name = record.options["model"]
    if described and name in MODELS and not MODELS[name].spatial:
        described = f"{MODELS[name].title}, {described}"
    if described and (weights := record.options.get("case_weights")):
        described += f", with the case weights in {weights!r}"
    return described


def details(record: Record) -> list[str]:
    facts, lines = record.facts, []
    if record.estimate_inside is not None and shows_applicability(record):
        assert facts.outside_share is not None
        lines.append(
            f"Inside the area of applicability ({1 - facts.outside_share:.0%} of the target; threshold "
            f"from "
            f"{facts.threshold_folds} folds) it is {error_figure(record.estimate_inside, record)}."
        )
    lines += _bias_and_r2(record)
    lines += _each_cell(record)
    if model := model_and_settings(record):
        lines.append(f"Model: {model}.")
    if record.inputs is not None and (facts.refits or not facts.design):
        lines.append(feature_line(facts.features, record.inputs.to_dict("records")))
    return lines + list(record.notes)


def method_table(record: Record) -> pd.DataFrame:
    table = compared(record)
    titles = [method_title(name, record) for name in table.index]
    shown = {
        name: [figure(value, record.metric) for value in table[name]] for name in ("estimate", "low", "high")
    }
    return pd.DataFrame(shown | {"effective n": [f"{size:,.0f}" for size in table["ess"]]}, titles).rename(
        columns={"estimate": metric_title(record)}
    )


def class_table(record: Record) -> pd.DataFrame:
    classes = record.classes
    assert classes is not None

    def cell(row: pd.Series, name: str) -> str:
        kind = "" if name == "area_ha" else "accuracy"
        return ranged(row[name], row.get(f"{name}_low", np.nan), row.get(f"{name}_high", np.nan), metric=kind)

    titles = {"users_accuracy": "user's accuracy", "producers_accuracy": "producer's accuracy"}
    if record.totals is None:
        titles |= {"area_ha": "area (ha)"} if "area_ha" in classes else {"area_share": "share of the area"}
    return pd.DataFrame(
        {title: [cell(row, name) for _, row in classes.iterrows()] for name, title in titles.items()},
        list(classes.index),
    )


def ranged(value: float, low: float, high: float, *, metric: str = "") -> str:
    ends = f" ({figure(low, metric)} to {figure(high, metric)})" if np.isfinite(low) else ""
    return figure(value, metric) + ends


def totals_title(record: Record) -> str:
    if record.task != REGRESSION:
        return "Shares and areas"
    return "Means and totals" if record.totals is not None and "total" in record.totals else "Means"


def totals_caption(record: Record) -> str:
    """What the totals rest on, and what they assume."""
    totals = record.totals
    assert totals is not None
    basis = _BASES[totals["basis"].iloc[0]]
    if totals["basis"].iloc[0] == DESIGN and totals["mapped"].notna().iloc[0]:
        basis += ", with the map as an aid"
    text = f"{totals_title(record)}, with {record.level * 100:g}% intervals. They are {basis}."
    if record.task != REGRESSION or "area_ha" not in totals:
        return text
    if "total" in totals and not unit_of(record):  # as stored before format 3
        return f"{text} A total is the mean times the hectares, so it holds only for an amount per hectare."
    if not unit_of(record):
        return f"{text} For totals of an amount per area, state its unit, such as t/ha."
    if "total" not in totals:
        return f"{text} There are no totals, since the unit was not read as an amount per area."
    return text


def totals_table(record: Record) -> pd.DataFrame:
    """By zone and class, or by class alone where there are no zones."""
    assert record.totals is not None
    totals = record.totals.dropna(subset="mean")
    is_classes = record.task != REGRESSION
    kind = "accuracy" if is_classes else ""
    mean, total = (
        ("adjusted share", "adjusted area (ha)")
        if is_classes
        else (titled("mean", unit_of(record)), titled("total", total_unit(record)))
    )
    shown = {
        "mapped share" if is_classes else "mapped mean": [figure(value, kind) for value in totals["mapped"]],
        mean: [ranged(*row, metric=kind) for row in totals[["mean", "low", "high"]].to_numpy()],
    }
    if "area_ha" in totals:
        ground = totals["area_ha"] * (totals["mapped"] if is_classes else 1)
        shown["mapped area (ha)" if is_classes else "area (ha)"] = [figure(area, "") for area in ground]
    if "total" in totals:
        ends = totals[["total", "total_low", "total_high"]]
        ends = ends.round(2) if is_classes else ends  # to a hundred square metres
        shown[total] = [ranged(*row) for row in ends.to_numpy()]
    if totals["basis"].nunique() > 1:
        shown["basis"] = list(totals["basis"])
    names = totals["zone"]
    if is_classes:
        names = totals["class"] if record.zones is None else names + ": " + totals["class"]
    return pd.DataFrame(shown, list(names))


def zone_table(record: Record) -> pd.DataFrame:
    assert record.zones is not None
    zones = zone_figures(record.zones).set_index("zone")
    ends = zones.reindex(columns=["estimate", "low", "high"]).astype(float).to_numpy()
    shown = {metric_title(record): [ranged(*row, metric=record.metric) for row in ends]}
    if shows_applicability(record):
        outside = zones["outside_share"].astype(float)
        shown["outside the area of applicability"] = [figure(share, "accuracy") for share in outside]
    return pd.DataFrame(shown | {"samples": [f"{count:,}" for count in zones["n_samples"]]}, zones.index)


def weighting_summary(facts: dict[str, Any]) -> str:
    name = "kmm" if facts["method"] == "auto" else facts["method"]
    method = METHODS[name].title if name in METHODS else name
    lines = [
        f"Weighted {facts['n_samples']:,} samples by {method}: effective size {facts['ess']:,.0f}, largest "
        f"weight {facts['max_weight']:.3g}, distance from the target (MMD) from "
        f"{readable(facts['mmd_before'], 3)} to {readable(facts['mmd_after'], 3)}."
    ]
    if "projection" in facts and not facts["projection_dropped"]:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in list(facts["projection"].items())[:8])
        lines.append(f"The projection has {facts['n_components']} dimensions, and uses {shares}.")
    if not facts["converged"]:
        lines.append("The method did not converge.")
    return "\n".join([*lines, *input_lines(facts)])


def task_line(record: Record) -> str:
    facts = record.facts
    checked = f", joined with {facts.n_checked:,} checked labels" if facts.n_checked else ""
    return (
        f"Task: {record.task} of {record.options['label']!r} from {record.n_samples:,} samples. Method: "
        f"{method_title(facts.first_method or record.method, record)}{checked}."
    )


def worst_zones(record: Record) -> str:
    assert record.zones is not None
    ranked = record.zones.sort_values("estimate", ascending=record.metric in RISING)
    figures = zone_table(record).iloc[:, 0]
    worst = ranked.dropna(subset="estimate")["zone"][:5]
    return "\n".join(
        [f"Worst zones, by {metric_title(record)}:", *(f"  {zone}: {figures[zone]}" for zone in worst)]
    )


def summary(record: Record) -> str:
    def bullets(lines: list[str] | tuple[str, ...]) -> str:
        return "\n".join(
            fill(line, 100, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False)
            for line in lines
        )

    parts = [
        f"{fill(headline(record), 100)}\n{fill(unweighted(record), 100)}",
        f"Verdict: {record.verdict}\n{fill(verdict_meaning(record), 100)}\n"
        f"{bullets(record.reasons)}\n{fill(track_record(record), 100)}",
        f"{fill(task_line(record), 100)}\n{bullets(details(record))}",
    ]
    if len(record.table) > 1:
        parts.append(f"{method_table(record).to_string()}\n{fill(why_methods_differ(record), 100)}")
    if record.classes is not None:
        parts.append(class_table(record).to_string(max_rows=30))
    if record.totals is not None:
        parts.append(f"{fill(totals_caption(record), 100)}\n{totals_table(record).to_string(max_rows=30)}")
    if record.zones is not None:
        parts.append(worst_zones(record))
    return "\n\n".join(part.rstrip() for part in parts)
