"""What an auditor needs to follow the totals: the strata, or the correlogram and the parts of variance."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from spatialrisk.registry import MOST_CLASS_BANDS
from spatialrisk.totals.correlogram import correlations
from spatialrisk.totals.design_means import DesignMeans
from spatialrisk.totals.joint import ErrorField, Variances
from spatialrisk.totals.means import Mapped, Means
from spatialrisk.wording import readable

_NOTABLE = 0.1  # of a figure
_MOST_NOTES = 3
_ADVICE = "more samples there would narrow it"


def strata_table(means: DesignMeans, mapped: Mapped | None, classes: list[str]) -> pd.DataFrame:
    """A row for each stratum. `mapped` is what aided the mean of an amount."""
    design = means.design
    everywhere = np.ones(len(design.shares), bool)
    table = pd.DataFrame({"stratum": list(design.names), "share": np.bincount(design.strata, design.shares)})
    if design.hectares:
        table["area_ha"] = table["share"] * design.hectares
    table["n_samples"] = np.bincount(design.strata)
    table["n_units"] = design.n_draws(everywhere)
    table["weight"] = table["share"] / table["n_samples"]
    if design.hectares:
        table["ha_per_sample"] = table["weight"] * design.hectares
    if len(classes) > MOST_CLASS_BANDS:
        return table
    if classes:
        counts = {
            f"true_{name}": np.bincount(design.strata, means.y == at) for at, name in enumerate(classes)
        }
        return pd.concat([table, pd.DataFrame(counts).astype(int)], axis="columns")
    slope = float(means.coefficients(mapped)[0, 0])

    def by_stratum(values: np.ndarray) -> np.ndarray:
        return np.bincount(design.strata, design.shares * values) / table["share"].to_numpy()

    residuals = means.y - slope * means.predicted
    return table.assign(
        label_mean=by_stratum(means.y),
        map_slope=slope,
        map_mean=mapped.value[0] if mapped else by_stratum(means.predicted) @ table["share"],
        residual_mean=by_stratum(residuals),
        residual_variance=pd.Series(residuals).groupby(design.strata).var(),
    )


def hidden_notes(means: DesignMeans, whole: Means, classes: list[str]) -> list[str]:
    """Which stratum could hide much of a class or of the amount, and how much."""
    design = means.design
    everywhere = np.ones(len(design.shares), bool)

    def notes() -> Iterator[tuple[float, str]]:
        worths = np.eye(len(classes) or 1)
        for position, name in enumerate(classes or [""]):
            above = means.hidden(worths[position], everywhere).above
            stratum = int(above.argmax())
            if above[stratum] <= _NOTABLE * abs(whole.value[position]):
                continue
            where = f"the stratum {design.names[stratum]!r}" if len(design.names) > 1 else "the target"
            mapped = [classes[own] for own in set(means.predicted[design.strata == stratum]) if classes]
            if len(mapped) == 1 and mapped[0] not in where:  # a blind sheet's strata have only numbers
                where += f", which is mapped as {mapped[0]!r},"
            count = design.n_draws(everywhere)[stratum]
            seen = f"Most of the {count:,} samples in {where} have the same label"
            size = f"add up to {readable(above[stratum], 2)} to the mean"
            if classes:
                seen = f"None of the {count:,} samples in {where} is {name!r}"
                size = f"hide up to {above[stratum]:.2%} of the target"
                if design.hectares:
                    size = f"hide up to {readable(above[stratum] * design.hectares, 2)} ha of it"
            rank = above[stratum] / (abs(whole.value[position]) + 1e-100)
            yield rank, f"{seen}, yet it could {size}. The interval allows for that; {_ADVICE}."

    return [note for _, note in sorted(notes(), reverse=True)[:_MOST_NOTES]]


def correlogram_table(field: ErrorField, sills: np.ndarray) -> pd.DataFrame | None:
    """A row for each range, with the held-out errors' own `sills` beside the model's, far from any label."""
    if not len(sills):
        return None
    ranges = np.array(field.ranges)
    table = pd.DataFrame(
        {
            "distance": ranges,
            "correlation": sills @ correlations(ranges, ranges),
            "sill": sills,
            "model_sill": np.array(field.sills) / max(sum(field.sills), 1),
        }
    )
    return table.iloc[::-1].reset_index(drop=True)


def variance_rows(zone: str, classes: list[str], variances: Variances) -> list[dict[str, Any]]:
    """The parts of each mean's variance, which add up to the square of its standard error."""
    names: list[Any] = classes or [None]
    parts = variances._asdict() | {"variance": variances.total}
    return [
        {"zone": zone, "class": name} | {part: own[at] for part, own in parts.items()}
        for at, name in enumerate(names)
    ]


def variance_table(rows: list[dict[str, Any]]) -> pd.DataFrame | None:
    return pd.DataFrame(rows).astype({"class": object}) if rows else None
