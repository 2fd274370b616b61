"""Whether the samples and the target make sense together."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import shapely

from spatialrisk.errors import InputError
from spatialrisk.geo.areas import HECTARE
from spatialrisk.geo.crs import seem_swapped
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.models.encoding import level_name
from spatialrisk.risk.design import Design
from spatialrisk.risk.verdict import CAUTION, UNRELIABLE, Doubt
from spatialrisk.scans.targets import Target
from spatialrisk.study.checks import suspects
from spatialrisk.study.columns.values import is_text, near_miss
from spatialrisk.study.inputs import Inputs
from spatialrisk.study.legends.given import Decoder
from spatialrisk.study.request import MAPPED, Request
from spatialrisk.study.schema import Schema
from spatialrisk.tasks.base import Task
from spatialrisk.weights.base import effective_size
from spatialrisk.wording import readable

_UNBALANCED = 5  # standard errors
_MOST_NAMED = 5  # fill values: a hundred bands may all have the same one


def doubts_of_axes(inputs: Inputs, stack: Stack | None, *, needs_rasters: bool) -> list[Doubt]:
    """Samples that miss the target, but would meet it with their coordinates exchanged."""
    outline = stack.grid.outline() if stack else inputs.area
    if inputs.points is not None and inputs.points.geometry.notna().any():
        outline = inputs.points.total_bounds
    if outline is None or inputs.samples.geometry.isna().all():
        return []
    if not seem_swapped(inputs.samples, outline, inputs.crs):
        return []
    finding = (
        "The samples miss the target, but would lie in it with east and north exchanged: they seem swapped"
    )
    if needs_rasters:
        raise InputError(f"{finding}. Exchange them, or name the east column first in coords=.")
    return [Doubt(UNRELIABLE, f"{finding}. Check which column is the longitude, on both sides.")]


def doubts_of_areas(design: Design | None, target: Target) -> list[Doubt]:
    """Stated areas that cannot be those of the raster target, in hectares."""
    if not (design and design.kind == "stratified" and design.hectares and target.square_metres):
        return []
    covered = target.square_metres / HECTARE
    if covered / 2 < design.hectares < 2 * covered:
        return []
    reason = (
        f"The strata's areas add up to {readable(design.hectares, 6)} ha, but the target covers "
        f"{readable(covered, 6)} ha. Check their unit, and name it in the header."
    )
    return [Doubt(CAUTION, reason)]


def _ranks(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The ranks of `values` among others, from 0 to 1.

    On that scale a skewed variable's mean is as well behaved as any other.
    """
    ordered = np.sort(among)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / (
        2 * len(among)
    )


def doubts_of_balance(
    design: Design | None, sides: dict[str, tuple[np.ndarray, np.ndarray]]
) -> Iterator[Doubt]:
    """A probability sample must give back what is known of its target.

    `sides` holds some variables, each at the samples and at the target's cells.
    """
    if design is None or not design.fits_target:
        return
    size = effective_size(design.shares)
    for title, (at_samples, at_cells) in sides.items():
        found = design.ratio(_ranks(at_samples, at_cells), level=0.9)
        error = max(found.standard_error, np.sqrt((1 / size + 1 / len(at_cells)) / 12))
        if abs(found.estimate - 0.5) > _UNBALANCED * error:
            yield Doubt(
                UNRELIABLE,
                f"Weighted by the stated design, the samples differ from the target in {title} by far more "
                "than chance allows. Check that they were drawn from the whole target, and that any "
                "weights are 1 / inclusion probability.",
            )
            return


def training_notes(inputs: Inputs) -> list[str]:
    """A model may come from elsewhere, but so do locations in the wrong CRS, which match no sample."""
    if inputs.training is None:
        return []
    if seem_swapped(inputs.training, inputs.samples.total_bounds, inputs.crs):
        raise InputError("The training locations seem to have east and north swapped; exchange them.")
    corners = inputs.samples.total_bounds
    near = shapely.box(*corners).buffer(np.hypot(*(corners[2:] - corners[:2])))
    if inputs.training.intersects(near).any():
        return []
    return ["Every training location is far from the samples. If that is wrong, check their CRS."]


def check_levels(samples: pd.DataFrame, cells: pd.DataFrame, categorical: Sequence[str]) -> None:
    for name in categorical:
        own, wanted = ({level_name(level) for level in side[name].unique()} for side in (samples, cells))
        if pair := near_miss(sorted(own), sorted(own | wanted)):
            raise InputError(f"The feature {name!r} has both {pair[0]!r} and {pair[1]!r}; spell them alike.")


def _with_extremes(target: Target, column: str) -> pd.Series | None:
    """The sampled cells' predictions, and the least and greatest of the whole map, however rare."""
    drawn = target.cells.get(column)
    if drawn is None or is_text(drawn):
        return drawn
    extremes = target.distinct(column).agg(["min", "max"])
    return pd.concat([drawn, extremes[~extremes.isin(drawn)]])


def _fills(
    samples: pd.DataFrame,
    target: Target,
    *,
    label: str | None,
    given: str | None,
    amounts: list[str],
    is_classes: bool,
) -> Iterator[Doubt]:
    if label:
        title = f"the label {label!r}"
        yield from suspects.doubts_of_fill(title, samples[label], None, verdict=UNRELIABLE, zero_is_data=True)
    if label and given:
        yield from suspects.doubts_of_fill(
            "the map" if given == MAPPED else f"the predictions {given!r}",
            samples[given],
            _with_extremes(target, given),
            verdict=UNRELIABLE,
            zero_is_data=bool((samples[label] == 0).any()),
            labels=None if is_text(samples[label]) or is_classes else samples[label].to_numpy(float),
        )
    for name in amounts:
        yield from suspects.doubts_of_fill(
            f"the feature {name!r}", samples[name], target.cells[name], verdict=CAUTION
        )


def doubts_of_data(
    samples: pd.DataFrame,
    target: Target,
    *,
    request: Request,
    schema: Schema,
    task: Task,
    y: np.ndarray,
    decoder: Decoder | None,
) -> list[Doubt]:
    if request.labels:  # each date's own values were checked
        return []
    cells = target.cells
    label = request.label if request.labelled else None
    given = decoder.column if decoder else None
    stored = [name for name in schema.features if name not in (*schema.axes, given)]
    amounts = [name for name in stored if name not in schema.categorical]
    doubts = list(
        _fills(
            samples,
            target,
            label=label,
            given=given,
            amounts=amounts,
            is_classes=bool(task.names),
        )
    )
    if len(doubts) > _MOST_NAMED:
        doubts[_MOST_NAMED:] = [
            Doubt(CAUTION, f"{len(doubts) - _MOST_NAMED} more fill values are not listed.")
        ]
    doubts += suspects.doubts_of_blank_cells(cells[amounts])
    if decoder:
        filled = any(doubt.verdict == UNRELIABLE for doubt in doubts)
        doubts += decoder.task.doubts_of_predictions(y, decoder(samples).values, filled=filled)
    doubts += suspects.doubts_of_class_names(task.names)
    if label and not decoder:
        doubts += suspects.doubts_of_copies(samples[stored], y, task)
    return doubts
