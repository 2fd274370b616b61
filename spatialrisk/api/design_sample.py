"""A probability sample, ready to label."""

from __future__ import annotations

import os
import warnings
from hashlib import sha256
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from spatialrisk.arguments import AreaLike, CRSLike, NodataLike, PairsLike, RasterLike, as_seed
from spatialrisk.declarations.sampling import DESIGN_SAMPLE
from spatialrisk.errors import InputError
from spatialrisk.geo.crs import fallback_crs
from spatialrisk.io.layers.opening import is_layer, warn_of_notes
from spatialrisk.io.layers.polygons import as_polygons, is_bounds, outline_of, read_area
from spatialrisk.io.stacks.stack import Stack
from spatialrisk.progress import Progress, silent
from spatialrisk.registry import ALLOCATIONS, choice
from spatialrisk.results.assessment import Assessment, load
from spatialrisk.sampling.allocation import LEAST_PER_STRATUM
from spatialrisk.sampling.chances import inclusion_probabilities, pivotal_sample
from spatialrisk.sampling.frames import (
    SamplingFrame,
    frame_of_area,
    frame_of_assessment,
    frame_of_map,
    read_strata,
)
from spatialrisk.study.columns.nodata import Nodata
from spatialrisk.study.design import sheet
from spatialrisk.study.design.blinding import Hidden
from spatialrisk.study.samples import LEAST_SAMPLES

MOST_POINTS = 100_000
_ONLY_THERE = (
    "The sample was drawn where the target is accessible and not yet labelled, so conclusions from it hold "
    "only there."
)


@DESIGN_SAMPLE.documents
def design_sample(
    source: Assessment | RasterLike | AreaLike,
    *,
    n: int | None = None,
    precision: float | None = None,
    area: AreaLike | None = None,
    strata: int | str | None = None,
    allocation: str = "neyman",
    minimum: int | None = None,
    accuracy: float | PairsLike | None = None,
    legend: PairsLike | None = None,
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
    _check_sizes(n, precision, minimum)
    frame = _read_frame(
        source,
        area,
        strata=read_strata(strata),
        accuracy=accuracy,
        legend=legend,
        crs=crs,
        nodata=nodata,
        encoding=encoding,
        n=n,
        seed=seed,
        progress=progress,
    )
    n = _sample_size(frame, n, precision, minimum)
    sizes = frame.strata.allocate(n, allocation, minimum)
    # Apart from the stream that drew the candidates, and from that of any earlier sample.
    rng = np.random.default_rng([seed + frame.n_checked, *b"points"])
    points = _draw(frame, sizes, rng)
    layer = _as_sheet(points, frame, sizes, blind=blind)
    layer.attrs = _facts(frame, sizes, seed)
    if precision and layer.attrs["precision"] > 1.02 * precision:
        layer.attrs["summary"] += (
            "\nThat is more than was asked, since points were moved to small strata. To reach it, ask for "
            "less, or lower the minimum."
        )
    layer.attrs["coords"] = sheet.DEGREES if sheet.DEGREES[0] in layer else ("x", "y")  # all that a CSV needs
    if frame.cover < 1:
        warnings.warn(_ONLY_THERE, stacklevel=2)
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


def _polygons(source: Any, what: str, encoding: str | None) -> gpd.GeoDataFrame | None:
    if source is None:
        return None
    polygons = as_polygons(source, what, encoding)
    warn_of_notes(polygons)
    return polygons


def _read_frame(
    source: Any,
    area: Any,
    *,
    strata: int | str | None,
    accuracy: Any,
    legend: Any,
    crs: Any,
    nodata: Any,
    encoding: str | None,
    n: int | None,
    seed: int,
    progress: Progress,
) -> SamplingFrame:
    if isinstance(source, str | os.PathLike) and Path(source, "result.json").expanduser().exists():
        source = load(source)
    is_area = is_bounds(source) or isinstance(source, shapely.Geometry) or is_layer(source)
    if is_area or isinstance(source, Assessment):
        unused = {"strata=": None if strata == 1 else strata, "legend=": legend, "nodata=": nodata}
        unused |= {} if is_area else {"accuracy=": accuracy}
        if options := [option for option, value in unused.items() if value is not None]:
            raise InputError(
                f"{options[0]} is for a sample of a map; leave it out, or give the map as the source."
            )
    if isinstance(source, Assessment):
        reached = None if area is None else read_area(area, source.cells, crs, encoding)
        return frame_of_assessment(source, reached, seed=seed)

    accessible = _polygons(area, "the area", encoding)

    def accessible_part(fallback: Any, goal: Any, extent: Any) -> shapely.Geometry | None:
        return None if accessible is None else outline_of(accessible, fallback, goal, extent=extent)

    if is_area:
        polygons = _polygons(source, "the source", encoding)
        assert polygons is not None
        fallback = fallback_crs({"the source": polygons, "the area": accessible}, crs)
        own = polygons.crs or fallback
        shape = outline_of(polygons, fallback, own, what="the source")
        reached = accessible_part(fallback, own, shape.bounds)
        return frame_of_area(shape, reached, crs=own, accuracy=accuracy, seed=seed)
    stack = Stack.open_map(source)
    fallback = fallback_crs(stack.layers() | {"the area": accessible}, crs)
    stack = Nodata.read(nodata).in_stack(stack.with_crs(fallback), "map")
    return frame_of_map(
        stack,
        accessible_part(fallback, stack.grid.crs, stack.grid.outline().bounds),
        strata=strata,
        accuracy=accuracy,
        legend=legend,
        encoding=encoding,
        n=n,
        seed=seed,
        progress=progress,
    )


def _sample_size(frame: SamplingFrame, n: int | None, precision: float | None, minimum: int | None) -> int:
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
    return min(max(strata.sample_size(precision), least, LEAST_SAMPLES), most)


def _draw(frame: SamplingFrame, sizes: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Along a Hilbert curve, on which cells that follow each other are neighbours on the ground."""
    cells = frame.candidates(sizes)
    places = gpd.GeoSeries.from_xy(cells["x"], cells["y"])
    along = places.hilbert_distance() if cells["x"].notna().all() else rng.random(len(cells))
    cells = cells.iloc[np.lexsort([along, cells.get("band", np.zeros(len(cells)))])]
    parts = []
    for stratum, own in cells.groupby("stratum"):
        chances = inclusion_probabilities(own["size"].to_numpy(), sizes[stratum])
        weights = frame.weight * frame.strata.shares[stratum] * own["area"] / own["area"].sum() / chances
        parts.append(own.assign(weight=weights).iloc[pivotal_sample(chances, rng)])
    return pd.concat(parts).sample(frac=1, random_state=rng).reset_index(drop=True)


def _as_sheet(
    points: pd.DataFrame, frame: SamplingFrame, sizes: np.ndarray, *, blind: bool
) -> gpd.GeoDataFrame:
    strata = points["stratum"].to_numpy()
    drawn = sheet.Frame(
        sample=sha256(points.select_dtypes(float).to_numpy().tobytes()).hexdigest()[:8],
        n=len(points),
        cover=frame.cover,
        hectares=frame.hectares or 0,
        map=frame.map,
    )
    table = pd.DataFrame(
        {
            sheet.ID: points.index + 1,
            sheet.STRATUM: sheet.HIDDEN if blind else np.array(frame.names, object)[strata],
            sheet.WEIGHT: np.nan if blind else points["weight"],
        }
    )
    shown = (sheet.TARGET_ROW,) if blind else ("mapped", sheet.TARGET_ROW)
    table = table.join(points[[name for name in shown if name in points]])
    placed = points["x"].notna().all()
    shapes = gpd.GeoSeries(
        shapely.points(points[["x", "y"]]) if placed else [None] * len(points), crs=frame.crs
    )
    if frame.crs and frame.crs.geodetic_crs:
        degrees = shapes.to_crs(4326)
        longitude = degrees.x.where(degrees.x.abs() <= 180, (degrees.x + 180) % 360 - 180)
        table[list(sheet.DEGREES)] = np.column_stack([longitude, degrees.y]).round(8)
    elif placed:
        table = table.join(points[["x", "y"]])
    rows = zip(table[sheet.ID], strata + 1, sizes[strata], points["weight"], strict=True)
    designs = [Hidden(*row) for row in rows]
    table[sheet.TAG] = [drawn.blind_tag(row) if blind else drawn.tag(row.part, row.quota) for row in designs]
    return gpd.GeoDataFrame(table, geometry=shapes)


def _facts(frame: SamplingFrame, sizes: np.ndarray, seed: int) -> dict[str, Any]:
    precision = frame.strata.standard_error(sizes)
    amount = f"{100 * precision:.2f}" + (
        f"% of {frame.relative_to}" if frame.relative_to else " percentage points"
    )
    lines = [
        f"A probability sample of {sizes.sum():,} points, {frame.kind}.",
        f"Expect the {frame.figure} to have a standard error of {amount}, {frame.assumption}.",
    ]
    if frame.cover < 1:
        lines.append(_ONLY_THERE)
    if sizes.sum() < LEAST_SAMPLES:
        lines.append(f"An estimate needs at least {LEAST_SAMPLES} labels.")
    strata = [
        {"stratum": name, "share": float(share), "n": int(size)}
        for name, share, size in zip(frame.names, frame.strata.shares, sizes, strict=True)
    ]
    return {
        "n": int(sizes.sum()),
        "precision": precision,
        "hectares": frame.hectares and float(frame.hectares),
        "strata": strata,
        "seed": seed,
        "summary": "\n".join(lines),
    }
