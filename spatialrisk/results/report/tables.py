"""An assessment's tables, rounded for a reader."""

from __future__ import annotations

import numpy as np
import pandas as pd

from spatialrisk.registry import REGRESSION
from spatialrisk.results.record import Record, zone_figures
from spatialrisk.results.report.words import (
    compared,
    figure,
    method_title,
    metric_title,
    ranged,
    rounded,
    shows_applicability,
    titled,
    total_unit,
    unit_of,
)
from spatialrisk.totals.table import DESIGN, JOINED, MODEL
from spatialrisk.wording import readable

_BASES = {
    DESIGN: "design-based: they rest on the probability sample",
    MODEL: "model-based: they correct the map by what the samples show of its errors, and only a probability "
    "sample can prove them",
    JOINED: "the first ones, joined with the design-based figures of the checked labels",
}


def count_table(record: Record) -> pd.DataFrame | None:
    """The samples by mapped and true class, with totals."""
    if record.counts is None:
        return None
    counts = pd.concat([record.counts, record.counts.sum(axis=1).rename("total")], axis=1)
    return pd.concat([counts, counts.sum().to_frame("total").T])


def method_table(record: Record) -> pd.DataFrame:
    table = compared(record)
    titles = [method_title(name, record) for name in table.index]
    names = ["estimate", "low", "high"]
    rows = (rounded(*row, metric=record.metric) for row in table[names].to_numpy(float))
    shown = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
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


def totals_title(record: Record) -> str:
    if record.task != REGRESSION:
        return "Shares and areas"
    return "Means and totals" if record.totals is not None and "total" in record.totals else "Means"


def totals_caption(record: Record) -> str:
    """What the totals rest on, and what they assume."""
    totals = record.totals
    assert totals is not None
    basis = _BASES[totals["basis"].iloc[0]]
    is_aided = record.task == REGRESSION or record.strata is None or record.checked is not None
    if totals["basis"].iloc[0] == DESIGN and totals["mapped"].notna().iloc[0] and is_aided:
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


def totals_table(record: Record, *, in_full: bool = False) -> pd.DataFrame:
    """The totals by zone and class, or by class alone where there are no zones. A page has room for more."""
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
        "mapped share" if is_classes else titled("mapped mean", unit_of(record)): [
            rounded(*row, metric=kind)[0] for row in totals[["mapped", "low", "high"]].to_numpy()
        ],
        mean: [ranged(*row, metric=kind) for row in totals[["mean", "low", "high"]].to_numpy()],
    }
    if "area_ha" in totals:
        ground = totals["area_ha"] * (totals["mapped"] if is_classes else 1)
        shown["mapped area (ha)" if is_classes else "area (ha)"] = [figure(area, "") for area in ground]
    if "total" in totals:
        ends = totals[["total", "total_low", "total_high"]]
        ends = ends.round(2) if is_classes else ends  # to a hundred square metres
        shown[total] = [ranged(*row) for row in ends.to_numpy()]
    if in_full and "se" in totals:
        errors = totals.get("total_se", totals["se"])
        is_share = is_classes and "total" not in totals
        shown["its standard error"] = [
            readable(100 * each, 2) + "%" if is_share else readable(each, 2) for each in errors
        ]
        shown["verdict"] = list(totals["verdict"])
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
