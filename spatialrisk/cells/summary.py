"""What an assessment says of its cells' intervals or class sets."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from spatialrisk.cells.class_sets import ClassSets
from spatialrisk.cells.error import Surfaces
from spatialrisk.cells.intervals import CellIntervals
from spatialrisk.models.limits import Limits
from spatialrisk.registry import MOST_CLASS_BANDS
from spatialrisk.study.study import Study
from spatialrisk.wording import listed

_FEW_UNITS = 5


class Uncertainty(NamedTuple):
    limits: Limits | None = None
    median_width: float | None = None  # of the intervals
    mean_plausible: float | None = None  # classes in a set


def uncertainty(surfaces: Surfaces | None) -> Uncertainty:
    if surfaces is None or surfaces.at.uncertainty is None:
        return Uncertainty()
    if isinstance(surfaces.at.uncertainty, CellIntervals):
        widths = surfaces.cells["high"] - surfaces.cells["low"]
        return Uncertainty(limits=surfaces.at.uncertainty.limits, median_width=widths.median())
    return Uncertainty(mean_plausible=surfaces.cells["n_plausible"].mean())


def _of_intervals(study: Study, cells: pd.DataFrame, limits: Limits) -> Iterator[str]:
    if np.ptp(study.y) == 0:
        yield "Every label is the same, so the cells' intervals cannot show how the true values vary."
        return
    reached = [
        f"{limit:g}" for limit, end in zip(limits, ("low", "high"), strict=True) if limit in cells[end].values
    ]
    if reached and study.request.limits is None:
        yield (
            f"The cells' intervals stop at {' and at '.join(reached)}, as the labels do. If true values go "
            "further, set the limits option."
        )
    if beyond := np.mean(cells["prediction"] != cells["prediction"].clip(*limits)):
        share = f"{beyond:.1%}" if beyond >= 0.001 else "under 0.1%"
        yield f"In {share} of the target the prediction passes a limit, and lies outside its interval."


def _of_sets(study: Study, names: list[str]) -> Iterator[str]:
    counts = pd.Series(study.units).groupby(study.y).nunique()
    rare = [names[position] for position in counts.index[counts < _FEW_UNITS]]
    if rare:
        yield (
            f"Classes with under {_FEW_UNITS} independent samples ({listed(rare)}) have "
            "rough probabilities, and will often be missing from the plausible classes where they are true."
        )
    if len(names) > MOST_CLASS_BANDS:
        yield (
            f"With {len(names)} classes, the maps with a band for each (probability and plausible) are "
            "written only if the maps option names them."
        )


def notes(study: Study, surfaces: Surfaces | None) -> Iterator[str]:
    if surfaces is None:
        return
    fitted = surfaces.at.uncertainty
    if isinstance(fitted, CellIntervals):
        yield from _of_intervals(study, surfaces.cells, fitted.limits)
    elif isinstance(fitted, ClassSets):
        yield from _of_sets(study, fitted.names)
    elif not study.design:
        yield (
            f"The target has no column or band {study.request.predicted!r}, so its cells get an expected "
            "error but no interval or plausible classes."
        )
