"""The audit trail of an assessment's totals, rounded for a reader."""

from __future__ import annotations

import pandas as pd

from spatialrisk.results.record import Record
from spatialrisk.results.report.words import figure, number, titled
from spatialrisk.wording import readable

_STRATA = {
    "area_ha": "area (ha)",
    "n_samples": "samples",
    "ha_per_sample": "ha per sample",
    "label_mean": "mean label",
    "residual_mean": "mean residual",
    "residual_variance": "its variance",
}
_PARTS = {
    "overall": "the map's overall level",
    "spatial": "errors that neighbours share",
    "cells": "single cells",
}


def strata_caption(record: Record) -> str:
    strata = record.strata
    assert strata is not None
    labels = "checked labels" if record.checked is not None else "probability sample"
    text = f"The strata of the {labels}. A sample's weight is its stratum's share over its number of samples."
    if "map_slope" not in strata:
        return f"{text} The last columns count the samples of each true class."
    slope, mean = strata[["map_slope", "map_mean"]].iloc[0]
    if not slope:
        return f"{text} The design-based mean is the sum of each share times its mean label."
    return (
        f"{text} A residual is the label minus {readable(slope)} times the mapped value. The design-based "
        f"mean is {readable(slope)} times the map's ({readable(mean)}), plus the sum of each share times its "
        "mean residual."
    )


def strata_table(record: Record) -> pd.DataFrame:
    assert record.strata is not None
    strata = record.strata.set_index("stratum")
    shown = {"share": strata["share"].map("{:.2%}".format), "weight": strata["weight"].map(number)}
    shown |= {title: strata[name].map(readable) for name, title in _STRATA.items() if name in strata}
    counts = strata.filter(regex="^true_").map("{:,}".format)
    return pd.DataFrame(shown).join(counts.rename(columns=lambda name: name.replace("true_", "true: ", 1)))


def correlogram_table(record: Record) -> pd.DataFrame:
    assert record.correlogram is not None
    distances = [readable(distance, 2) for distance in record.correlogram["distance"]]
    correlations = record.correlogram["correlation"].map("{:.2f}".format).tolist()
    return pd.DataFrame({"correlation": correlations}, distances)


def distance_title(record: Record) -> str:
    return titled("distance", record.facts.unit)


def variance_table(record: Record) -> pd.DataFrame:
    """Each part, as a share of the variance."""
    parts = record.variances
    assert parts is not None
    names = parts["zone"] if parts["class"].isna().all() else parts["zone"] + ": " + parts["class"]
    shares = parts[list(_PARTS)].div(parts["variance"], axis="index").map(figure, metric="accuracy")
    return shares.rename(columns=_PARTS).set_axis(list(names))
