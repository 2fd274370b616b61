"""A probability sample's design, from the ways that users can state it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from spatialrisk.errors import InputError
from spatialrisk.geo.areas import HECTARE
from spatialrisk.geo.crs import Plane
from spatialrisk.io.layers.opening import coordinates
from spatialrisk.models.encoding import level_name, level_positions
from spatialrisk.risk.design import Design, Nonresponse
from spatialrisk.scans.targets import Target
from spatialrisk.study.columns.values import as_numbers
from spatialrisk.study.design.sheet import ID, STRATUM, TAG, Frame, is_sheet, named_rows, read_sheet
from spatialrisk.study.legends.pair_tables import hectares_in
from spatialrisk.study.legends.pairs import read_pairs
from spatialrisk.study.request import Request, StatedDesign
from spatialrisk.study.samples import COPY, NO_WEIGHT, OFF_AREA, OFF_RASTER, ON_NODATA, Ledger
from spatialrisk.wording import readable

_UNCOVERED = 0.005  # the share of the target that may lack a stratum: a ragged edge
_SAME_GROUND = 0.02  # by which two counts of one area may differ
_EVEN_WEIGHTS = 1.25  # the ratio of weights that rounding, and the sizes of cells, can explain
_OFF_TARGET = (OFF_AREA, OFF_RASTER, ON_NODATA)


def _stated_areas(stated: StatedDesign, layer: pd.DataFrame, encoding: str | None) -> pd.Series:
    if stated.area_column:
        by_stratum = layer.groupby(stated.column, observed=True)[stated.area_column]
        if (by_stratum.nunique() > 1).any():
            raise InputError(
                f"{stated.area_column!r} varies within a stratum; give each row its whole stratum's area."
            )
        areas = as_numbers(by_stratum.first(), "stratum_areas=") * hectares_in(stated.area_column)
    else:
        areas = pd.Series(
            read_pairs(
                stated.areas, "stratum_areas", keys=layer[stated.column].dropna().unique(), encoding=encoding
            ),
            name="area",
        )
    areas = as_numbers(areas, "stratum_areas=")
    if not (areas >= 0).all():
        raise InputError("A stratum's area is negative or missing; correct stratum_areas=.")
    return areas[areas > 0]


def _counted_areas(target: Target) -> pd.Series:
    areas = target.class_areas
    if areas.empty:
        raise InputError(
            "Strata from a raster or from the map need a raster target; pass map_raster=, or name a column "
            "in strata=."
        )
    uncovered = areas[areas.index.isna()].sum() / areas.sum()
    if uncovered > _UNCOVERED:
        raise InputError(
            f"The strata do not cover {uncovered:.1%} of the target; extend them, or cut the target with "
            "area=."
        )
    return areas[areas.index.notna()] / HECTARE


def design_of_sheet(table: pd.DataFrame, time: str | None) -> StatedDesign:
    """`table` must have a column of design weights."""
    sheet = read_sheet(table, time)
    return StatedDesign(strata=STRATUM if STRATUM in table else None, weights=sheet.weights, sheet=sheet)


def _check_even_weights(samples: pd.DataFrame, weights: str, stated: StatedDesign) -> None:
    """A stated design without weights gives all the points of a stratum one chance."""
    strata = samples.get(stated.column, np.zeros(len(samples)))
    by_stratum = as_numbers(samples[weights], "the samples").groupby(strata, observed=True)
    if (by_stratum.max() > _EVEN_WEIGHTS * by_stratum.min()).any():
        option = "simple_random=" if stated.simple_random else "strata="
        raise InputError(
            f"The sheet's column {weights!r} shows unequal chances, where {option} states equal ones; leave "
            "that out, since the sheet holds its own design."
        )


def with_own_design(request: Request, samples: pd.DataFrame) -> Request:
    """A sheet from `design_sample` needs no design stated, and no statement takes its frame from it."""
    if not is_sheet(samples):
        return request
    stated = request.design
    own = design_of_sheet(samples, request.time)
    sheet = own.sheet
    assert sheet is not None
    if not stated or (
        stated.band and not stated.weights
    ):  # the sheet knows the map's strata, and their ground
        return replace(request, design=own)
    if stated.weights == sheet.weights:
        strata = own.strata if stated.strata is None else stated.strata
        return replace(
            request, design=replace(stated, strata=strata, sheet=replace(sheet, is_unstated=False))
        )
    if sheet.frame is None:  # the user's own table, as far as anything shows
        return request
    if not stated.weights:
        _check_even_weights(samples, sheet.weights, stated)
    if stated.simple_random:
        return replace(request, design=own)
    return replace(request, design=replace(stated, sheet=replace(sheet, inflation=None)))


def _no_sample(names: list[str]) -> InputError:
    return InputError(
        f"There is no usable sample in the stratum {', '.join(names[:8])}, so its error is unknown; "
        "sample it, merge it with another, or cut it from the target. A point with a blank label is not "
        "usable. If the stratum is a fill value, declare it with nodata=."
    )


def _weights(stated: StatedDesign, layer: pd.DataFrame, ledger: Ledger) -> pd.Series:
    """Each row's. Those that were labelled also stand for the rest of their stratum."""
    if not stated.weights:
        return pd.Series(1.0, layer.index)
    weights = as_numbers(layer[stated.weights], "the samples")
    if (bad := (weights <= 0) & ledger.used).any():
        raise InputError(
            f"{stated.weights!r} has negative or zero weights ({named_rows(layer, bad)}); a design weight is "
            "1 / inclusion probability."
        )
    if stated.sheet and stated.sheet.inflation is not None:
        weights = weights * stated.sheet.inflation.reindex(layer.index).to_numpy()
    weights = weights.mask(ledger.causes == COPY, 0)
    if stated.column is None:
        return weights
    strata = layer[stated.column].to_numpy()
    answered = ledger.used | np.isin(ledger.causes, _OFF_TARGET)
    sums = pd.DataFrame({"all": weights.clip(0), "answered": weights.clip(0) * answered}).groupby(strata)
    by_stratum = sums.sum().query("all > 0 and answered == 0")
    if len(by_stratum):
        raise _no_sample([level_name(name) for name in by_stratum.index])
    totals = sums.transform("sum")
    return weights * (totals["all"] / totals["answered"]).to_numpy()


def _weighted(stated: StatedDesign, layer: pd.DataFrame, ledger: Ledger, units: np.ndarray) -> Design:
    weights = _weights(stated, layer, ledger).to_numpy()[ledger.used]
    column = stated.band or stated.column
    strata, levels = pd.factorize(layer[column][ledger.used] if column else pd.Series(["all"] * len(weights)))
    kind = "weighted" if stated.weights else "simple random"
    return Design(
        kind,
        shares=weights / weights.sum(),
        strata=strata,
        names=[level_name(level) for level in levels],
        units=units,
    )


def _stratified(labels: pd.Series, areas: pd.Series, units: np.ndarray, hectares: float | None) -> Design:
    if len(areas) > 2 * len(labels):
        raise InputError(
            f"There are {len(areas):,} strata for {len(labels):,} samples. If they are a map's amounts or "
            "probabilities, give strata= a raster of the classes that the sample was drawn from."
        )
    names = [level_name(level) for level in areas.index]
    strata = level_positions(labels, areas.index)
    if (strata < 0).any():
        raise InputError(
            f"The stratum {level_name(labels[strata < 0].iloc[0])} has samples but no area; check strata= "
            "and stratum_areas=."
        )
    sizes = np.bincount(strata, minlength=len(names))
    if not sizes.all():
        raise _no_sample([name for name, size in zip(names, sizes, strict=True) if not size])
    shares = (areas.to_numpy(float) / areas.sum() / sizes)[strata]
    return Design("stratified", shares=shares, strata=strata, names=names, units=units, hectares=hectares)


def _nonresponse(stated: StatedDesign, layer: pd.DataFrame, ledger: Ledger) -> Nonresponse:
    counts = {cause: count for cause, count in ledger.counts().items() if cause not in (OFF_AREA, COPY)}
    sheet = stated.sheet
    if not (sheet and sheet.frame):
        return Nonresponse(counts)
    counts.pop(NO_WEIGHT, None)  # the tags show which rows are of the design
    if sheet.n_deleted:
        counts["missing from the sheet"] = sheet.n_deleted
    last = pd.to_numeric(layer[ID][ledger.used], errors="coerce").max() if ID in layer else np.nan
    return Nonresponse(counts, unreached=bool(last == ledger.used.sum()))


def _fit_to_frame(design: Design, frame: Frame, on_target: float, *, is_cut: bool) -> Design:
    """Mark a sample that was drawn from only a part of the target. `on_target` is a share of its weight."""
    cover = 1.0 if is_cut else frame.cover
    if frame.hectares and design.hectares:
        chance = 3 * np.sqrt(on_target * (1 - on_target) / len(design.shares))
        could_be_whole = frame.hectares * min(on_target + chance, 1) > (1 - _SAME_GROUND) * design.hectares
        cover = 1.0 if could_be_whole else frame.hectares * on_target / design.hectares
    hectares = design.hectares if cover == 1 and design.hectares else frame.hectares * on_target or None
    return replace(design, hectares=hectares, cover=cover, fits_target=cover == 1)


def _check_whole_frame(stated: StatedDesign, layer: pd.DataFrame, ledger: Ledger, sizes: list[float]) -> None:
    """Without its tags, only its weights can show that a sheet was drawn from the whole target.

    `sizes` holds the target's cells and hectares, either of which they add up to.
    """
    counted = ledger.used | np.isin(ledger.causes, _OFF_TARGET)
    on_target = _weights(stated, layer, ledger).where(ledger.used, 0)[counted]
    by_stratum = on_target.groupby(layer[STRATUM].to_numpy()[counted])
    chance = 3 * np.sqrt((by_stratum.var() * by_stratum.size()).sum())
    if sizes and not any(abs(on_target.sum() - size) <= chance + _SAME_GROUND * size for size in sizes):
        raise InputError(
            f"The sheet has lost its column {TAG!r}, which says in what area it was drawn, and its weights "
            f"add up to {readable(on_target.sum())}, where the target has {readable(sizes[0])} cells. Copy "
            "that column from the sheet as it was drawn. If the sample is your own and covers the whole "
            "target, scale its weights to the cells or hectares that each point stands for, or give assess "
            "design_weights=."
        )


def read_weighted(
    stated: StatedDesign,
    layer: pd.DataFrame,
    *,
    ledger: Ledger,
    units: np.ndarray,
    hectares: float | None,
    n_cells: int | None,
    is_cut: bool,
) -> Design:
    """A design that is given by weights. `is_cut` says that the user cut the target to an area."""
    design = _weighted(stated, layer, ledger, units)
    design = replace(design, hectares=hectares, nonresponse=_nonresponse(stated, layer, ledger))
    if stated.sheet and stated.sheet.is_unstated:
        _check_whole_frame(stated, layer, ledger, [size for size in (n_cells, hectares) if size])
    if stated.sheet and stated.sheet.frame:
        if np.isfinite(xy := coordinates(layer[ledger.used])).all():
            kind = "spatially balanced" + (", stratified" if len(design.names) > 1 else "")
            design = replace(design, kind=kind, places=Plane.around(layer.crs, xy).metric(xy))
        weights = _weights(stated, layer, ledger)
        off_target = weights[np.isin(ledger.causes, _OFF_TARGET)].sum()
        on_target = 1 - off_target / (off_target + weights[ledger.used].sum())
        return _fit_to_frame(design, stated.sheet.frame, on_target, is_cut=is_cut)
    return design


def read_design(
    stated: StatedDesign,
    layer: pd.DataFrame,
    *,
    ledger: Ledger,
    units: np.ndarray,
    target: Target,
    has_target: bool,
    encoding: str | None,
) -> Design:
    """The design of the rows of `layer` that are in use."""
    hectares = target.square_metres and target.square_metres / HECTARE
    if stated.weights or stated.simple_random:
        is_cut = target.area is not None
        return read_weighted(
            stated,
            layer,
            ledger=ledger,
            units=units,
            hectares=hectares,
            n_cells=target.size if has_target else None,
            is_cut=is_cut,
        )
    if stated.band:
        design = _stratified(layer[stated.band][ledger.used], _counted_areas(target), units, hectares)
    else:
        areas = _stated_areas(stated, layer, encoding)
        design = _stratified(layer[stated.column][ledger.used], areas, units, float(areas.sum()))
        if stated.sheet and stated.sheet.frame:
            design = _fit_to_frame(design, stated.sheet.frame, 1.0, is_cut=False)
        if hectares and abs(areas.sum() / hectares - 1) >= _SAME_GROUND:
            design = replace(design, fits_target=False)
    return replace(design, nonresponse=_nonresponse(stated, layer, ledger))


def design_notes(stated: StatedDesign, layer: pd.DataFrame, ledger: Ledger) -> Iterator[str]:
    if stated.sheet and stated.weights:
        yield f"The design was read from the samples' own columns, with the weights in {stated.weights!r}."
    if stated.sheet and stated.sheet.frame and stated.sheet.frame.cover < 1:
        yield "The sample was drawn in an accessible area, so design-based conclusions hold only there."
    if (unweighted := ledger.causes == NO_WEIGHT).any():
        yield (
            f"Rows with no design weight are no part of the probability sample, and were set aside: "
            f"{named_rows(layer, unweighted)}."
        )
