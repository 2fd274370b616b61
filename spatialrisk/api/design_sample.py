"""A probability sample, ready to label."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from spatialrisk.arguments import AreaLike, CRSLike, LegendsLike, NodataLike, PairsLike, RasterLike, as_seed
from spatialrisk.declarations.sampling import DESIGN_SAMPLE
from spatialrisk.errors import InputError
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import ALLOCATIONS, choice
from spatialrisk.results.assessment import Assessment
from spatialrisk.sampling.allocation import LEAST_PER_STRATUM
from spatialrisk.sampling.drawing import ONLY_THERE, as_sheet, draw_points, sample_facts
from spatialrisk.sampling.frames import SamplingFrame
from spatialrisk.sampling.map_frames import MapOptions, read_strata
from spatialrisk.sampling.source import read_frame
from spatialrisk.scans.dates import as_transition
from spatialrisk.study.design import sheet
from spatialrisk.study.legends.pairs import read_pairs
from spatialrisk.study.samples import LEAST_SAMPLES
from spatialrisk.wording import listed

MOST_POINTS = 100_000


@DESIGN_SAMPLE.documents
def design_sample(
    source: Assessment | RasterLike | AreaLike,
    *,
    n: int | None = None,
    precision: float | None = None,
    area: AreaLike | None = None,
    after: RasterLike | Sequence[RasterLike] | None = None,
    focus: str | float | None = None,
    buffer: int | None = None,
    counts: PairsLike | None = None,
    strata: int | str | None = None,
    allocation: str = "neyman",
    minimum: int | None = None,
    accuracy: float | PairsLike | None = None,
    legend: LegendsLike | None = None,
    blind: bool = False,
    crs: CRSLike | None = None,
    encoding: str | None = None,
    nodata: NodataLike | None = None,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> gpd.GeoDataFrame:
    """Draw a probability sample, spread over the ground, to label for `assess` or `verify`.

    Returns:
        Points in random order, with `id`, `stratum`, `design_weight`, `mapped`, `longitude`, `latitude`, and
        the text `design`. Keep those columns. `attrs` holds the `precision` to expect, and a `summary`.

    Example:
        >>> import spatialrisk as sr
        >>> points = sr.design_sample((500_000, 0, 501_000, 1000), n=50, crs=32632)
        >>> len(points), round(points["design_weight"].sum())
        (50, 100)
    """
    seed = as_seed(random_state)
    allocation = choice(allocation, ALLOCATIONS, "allocation")
    if counts is None:
        _check_sizes(n, precision, minimum)
    elif precision is not None or minimum is not None or allocation != "neyman":
        raise InputError(
            "counts= fixes each stratum's points; leave out precision=, minimum= and allocation=."
        )
    options = MapOptions(
        strata=read_strata(strata),
        accuracy=accuracy,
        legend=legend,
        focus=focus,
        buffer=buffer,
        encoding=encoding,
        n=n,
    )
    frame = read_frame(
        source, area, options, after=after, crs=crs, nodata=nodata, seed=seed, progress=progress
    )
    if counts is None:
        sizes = frame.strata.allocate(
            _sample_size(frame, n, precision, allocation, minimum), allocation, minimum
        )
    else:
        sizes = _stated_sizes(frame, counts, n, encoding)
    # Apart from the stream that drew the candidates, and from that of any earlier sample.
    rng = np.random.default_rng([seed + frame.n_checked, *b"points"])
    points = draw_points(frame, sizes, rng)
    layer = as_sheet(points, frame, sizes, blind=blind)
    layer.attrs = sample_facts(frame, sizes, seed)
    if precision and layer.attrs["precision"] > 1.02 * precision:
        layer.attrs["summary"] += (
            "\nThat is more than was asked, since points were moved to small strata. To reach it, ask for "
            "less, or lower the minimum."
        )
    layer.attrs["coords"] = sheet.DEGREES if sheet.DEGREES[0] in layer else ("x", "y")  # all that a CSV needs
    if frame.cover < 1:
        warnings.warn(ONLY_THERE, stacklevel=2)
    return layer


def _check_sizes(n: int | None, precision: float | None, minimum: int | None) -> None:
    if (n is None) == (precision is None):
        raise InputError("Give either n= for the number of points, or precision= for a standard error.")
    if n is not None and not (isinstance(n, int | np.integer) and 1 <= n <= MOST_POINTS):
        raise InputError(f"n= must be a whole number from 1 to {MOST_POINTS:,}, not {n}.")
    if precision is not None and not (isinstance(precision, float | np.floating) and 0 < precision < 1):
        raise InputError(f"precision= must lie between 0 and 1, such as 0.02, not {precision}.")
    if minimum is not None and not (isinstance(minimum, int | np.integer) and minimum >= LEAST_PER_STRATUM):
        raise InputError(f"minimum= must be a whole number of at least {LEAST_PER_STRATUM}, not {minimum}.")


def _stated_sizes(frame: SamplingFrame, counts: Any, n: int | None, encoding: str | None) -> np.ndarray:
    if isinstance(counts, Mapping):
        counts = {as_transition(key) if isinstance(key, tuple) else key: each for key, each in counts.items()}
    pairs = read_pairs(counts, "counts", keys=frame.names, encoding=encoding)
    stated = {name if name in frame.names else as_transition(name): count for name, count in pairs.items()}
    if odd := sorted(set(stated) ^ set(frame.names)):
        fault = "lacks the stratum" if odd[0] in frame.names else "has the unknown stratum"
        raise InputError(
            f"counts= {fault} {odd[0]!r}; give a number for each of {listed(map(repr, frame.names), 30)}."
        )
    sizes = pd.to_numeric([stated[name] for name in frame.names], errors="coerce")
    for name, size, cells in zip(frame.names, sizes, frame.strata.cells, strict=True):
        least = min(LEAST_PER_STRATUM, cells)
        if not (size % 1 == 0 and least <= size <= cells):
            raise InputError(
                f"The stratum {name!r} takes a whole number of points from {least:.0f} to {cells:,.0f}, not "
                f"{stated[name]}; correct counts=."
            )
    _check_sizes(int(sizes.sum()), None, None)
    if n not in (None, sizes.sum()):
        raise InputError(f"counts= adds up to {sizes.sum():,.0f} points, and n= is {n}; leave out n=.")
    return sizes.astype(int)


def _sample_size(
    frame: SamplingFrame, n: int | None, precision: float | None, allocation: str, minimum: int | None
) -> int:
    strata = frame.strata
    most = int(min(strata.cells.sum(), MOST_POINTS))
    if n is not None and n > most:
        raise InputError(f"There are only {most:,} cells to draw from, fewer than {n:,} points; lower n=.")
    if n is not None:
        return n
    assert precision is not None
    best = strata.shares @ strata.deviations / np.sqrt(most)
    if precision < best:
        raise InputError(
            f"A standard error of {precision:g} is out of reach: the most points that can be drawn, "
            f"{most:,}, give about {best:.2g}. Raise precision=, or give n=."
        )
    least = int(np.minimum(minimum or LEAST_PER_STRATUM, strata.cells).sum())
    n = min(max(strata.sample_size(precision), least, LEAST_SAMPLES), most)
    # Points that go to the other strata's minimum do little for a focus, so more are added.
    while frame.has_focus and n < most:
        if strata.standard_error(strata.allocate(n, allocation, minimum)) <= precision:
            break
        n = min(n + 1 + n // 100, most)
    return n
